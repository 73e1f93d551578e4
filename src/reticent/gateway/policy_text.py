"""A drafted policy as TOML, with the comments that a steward needs to edit it."""

import json
import math
from collections.abc import Mapping
from typing import Any

from reticent.gateway import fields
from reticent.gateway.policy import POLICY

_INTRODUCTION = f"""\
# A column is closed until it has a purpose. Bounds and categories are told to analysts, so take
# them from what is public, and never from the rows.
# Purposes: {", ".join(fields.PURPOSES[:6])},
#   {", ".join(fields.PURPOSES[6:])}.
# Recipients: {", ".join(fields.RECIPIENTS)}.
# Retention: {", ".join(fields.RETENTIONS)}.
"""
_PERSON = """\
# Nothing is answered until this says whose a row is. If nobody has two rows: person = false
# person = "COLUMN"
"""
_ROWS = "# rows_per_person = 10  # Without it, each answer spends a little to find its own bound.\n"
_MORE_DATA = """\
# people = 10000  # A public upper bound. A question that needs more is then refused, free.
# collected = "COLUMN"  # The date from which retention runs.
# edition = 1  # Change it with the data: until then, a repeated question gets its old answer.
"""
_ANALYST = """\
# [analysts.NAME]
# recipient = "ours"
# purposes = ["develop"]
# epsilon = 1
# delta = 1e-5
"""
_CONSENT = """\
# [consent]  # Without this, everyone's rows count.
# source = "consent.csv"  # The person column, and a yes or no column for each purpose.
"""
_HINTS = {"text": '# categories = ["A", "B"]\n', "boolean": ""}


def policy_text(content: Mapping[str, Any]) -> str:
    top = {key: value for key, value in content.items() if not isinstance(value, Mapping)}
    data = content["data"]
    hints = "" if "person" in data else _PERSON
    hints += "" if "rows_per_person" in data or data.get("person") is False else _ROWS
    parts = [
        _INTRODUCTION
        + _lines({"format": f"reticent-{POLICY.name}", "version": POLICY.version} | top),
        f"[data]\n{_lines(data)}{hints}{_MORE_DATA}",
        *_tables("tables", content),
    ]
    if "links" in content:
        parts.append(f"[links]  # From a foreign key to its key.\n{_lines(content['links'])}")
    parts.append(f"[budget]  # For all analysts together, for good.\n{_lines(content['budget'])}")
    parts += [*(_tables("analysts", content) or [_ANALYST]), _CONSENT]
    for name, column in content["columns"].items():
        is_told = "bounds" in column or "categories" in column
        hint = "" if is_told else _HINTS.get(column["type"], "# bounds = [LOW, HIGH]\n")
        parts.append(f"[columns.{_key(name)}]\n{_lines(column)}{hint}")
    return "\n".join(parts)


def _tables(key: str, content: Mapping[str, Any]) -> list[str]:
    return [f"[{key}.{_key(name)}]\n{_lines(own)}" for name, own in content.get(key, {}).items()]


def _lines(content: Mapping[str, Any]) -> str:
    return "".join(f"{_key(key)} = {_toml(value)}\n" for key, value in content.items())


def _toml(value: Any) -> str:
    """JSON's texts, numbers and lists are also TOML's, but for infinity and one character."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_key(key)} = {_toml(own)}' for key, own in value.items())} }}"
    if value == math.inf:
        return "inf"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml(name)
