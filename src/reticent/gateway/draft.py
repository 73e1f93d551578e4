"""A first policy. It opens no column, and lists no value, that the steward did not name."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import Findings, Grid, Note, Section, counted
from reticent.core.options import Names, split_names, split_settings
from reticent.gateway import fields, fit
from reticent.gateway.policy import POLICY
from reticent.gateway.sources import Reader, Source, opened
from reticent.gateway.values import shown
from reticent.io.databases.postgres import Address
from reticent.privacy.domains import parse_bounds, parse_categories
from reticent.privacy.policy import Entries


@dataclass(frozen=True)
class Wishes:
    """The steward's say."""

    person: str | None
    one_row_each: bool
    rows_per_person: int | None
    columns: Names | None
    bounds: Any
    categories: Any
    purposes: Sequence[str]
    analysts: Sequence[str]
    budget: float


class Draft:
    def __init__(self, source: Source, wishes: Wishes) -> None:
        self.source, self.wishes = fit.with_encoding(source), wishes
        with opened(self.source) as reader:
            self.person = wishes.person and _named(reader, wishes.person, "``person``")
            named = split_names(wishes.columns, reader.names)
            self.open = {_named(reader, name, "``columns``") for name in named}
            self.columns = {name: {"type": reader.type_of(name)} for name in reader.names}
            for key in ("bounds", "categories"):
                for name, given in split_settings(getattr(wishes, key), f"``{key}``").items():
                    self._declare(_named(reader, name, f"``{key}``"), key, given)
        if (self.open or wishes.analysts) and not wishes.purposes:
            raise UsageError("Say what the data may be used for, with ``purpose``.")
        if source.engine == "file":
            for name, keys in fit.spellings(self.source, self._fields(self.columns)).items():
                self.columns[name] |= keys
        self.misfits = fit.misfits(self.source, self._fields(sorted(self.open)))

    def _declare(self, name: str, key: str, given: Any) -> None:
        column: dict[str, Any] = self.columns[name]
        if key == "categories":
            items = list(parse_categories(name, given).values)
        else:
            bounds = parse_bounds(name, given)
            items = [str(shown(end, bounds.kind)) for end in (bounds.low, bounds.high)]
            if bounds.decimals:
                items = [str(bounds.low), str(bounds.high)]
        numbers = list(map(_number, items))
        if None in numbers or column["type"] == "date":
            column[key] = items
            column["type"] = "date" if key == "bounds" or column["type"] == "date" else "text"
        elif key == "categories" and column["type"] == "text":
            column[key] = items
        else:
            is_whole = column["type"] == "integer" and all(type(n) is int for n in numbers)
            column[key], column["type"] = numbers, "integer" if is_whole else "number"
        self.open.add(name)

    def _fields(self, names: Iterable[str]) -> list[fields.Field]:
        """This also refuses what the steward typed wrongly now, and not at the first question."""
        entries = ((n, Entries(self.columns[n], "query init", f"columns.{n}", None)) for n in names)
        return [fields.read_field(name, own, ()) for name, own in entries]

    def findings(self) -> Findings:
        wishes = self.wishes
        steps = {
            "Say whose a row is, in [data].": not (self.person or wishes.one_row_each),
            "Give columns their purposes, and public bounds or categories.": not self.open,
            "Add analysts.": not wishes.analysts,
            "Only one row of each person counts. Raise rows_per_person if they have more.": bool(
                self.person and not wishes.rows_per_person
            ),
            "Check each type, the budget, retention and consent. Then audit the policy.": True,
        }
        rows = [
            (n, c["type"], "open" if n in self.open else "closed") for n, c in self.columns.items()
        ]
        sections = [
            Section("Columns", [Grid(rows, ("Column", "Type", "To analysts")), *self.misfits]),
            Section("Next", [Note(step) for step, due in steps.items() if due]),
        ]
        verdict = Note(f"Drafted a policy that opens {counted(len(self.open), 'column')}.")
        types = {name: column["type"] for name, column in self.columns.items()}
        return Findings("Policy", verdict, sections, {"columns": types, "open": sorted(self.open)})

    def text(self, path: Path) -> str:
        top: dict[str, Any] = {"format": f"reticent-{POLICY.name}", "version": POLICY.version}
        own = [word for word in self.wishes.purposes if word.casefold() not in fields.PURPOSES]
        top |= {"ledger": path.with_suffix(".ledger").name, "other_purposes": own}
        budget = {"epsilon": self.wishes.budget, "delta": 1e-5}
        analyst = {"recipient": "ours", "purposes": self.wishes.purposes, **budget}
        parts = [
            _INTRODUCTION + _lines(top),
            "[data]\n" + self._data(path.parent),
            "[budget]  # For all analysts together, for good.\n" + _lines(budget),
            *(f"[analysts.{_key(name)}]\n{_lines(analyst)}" for name in self.wishes.analysts),
            _CONSENT if self.wishes.analysts else _ANALYST + _CONSENT,
            *(
                self._column(name)
                for name in self.columns
                if name != self.person or name in self.open
            ),
        ]
        return "\n".join(parts)

    def _data(self, folder: Path) -> str:
        source, wishes = self.source, self.wishes
        if isinstance(source.place, Address):
            place = f"{source.place.server}#{source.place.target}"
        else:
            place = Path(os.path.relpath(source.place.resolve(), folder.resolve())).as_posix()
        given = {
            "source": place,
            "table": source.table,
            "encoding": source.encoding,
        }
        text = _lines({key: value for key, value in given.items() if value})
        if source.read:
            pairs = (setting.split("=", 1) for setting in source.read)
            text += f"read = {{ {', '.join(f'{_key(k)} = {_toml(v)}' for k, v in pairs)} }}\n"
        if self.person:
            text += _lines({"person": self.person, "rows_per_person": wishes.rows_per_person or 1})
        else:
            text += "person = false\n" if wishes.one_row_each else _PERSON
        return text + _MORE_DATA

    def _column(self, name: str) -> str:
        column = self.columns[name]
        purposes = self.wishes.purposes if name in self.open else []
        uses = {"purposes": purposes, "recipients": ["ours"], "retention": "indefinitely"}
        is_told = "bounds" in column or "categories" in column
        hint = "" if is_told else _HINTS.get(column["type"], "# bounds = [LOW, HIGH]\n")
        return f"[columns.{_key(name)}]\n{_lines(column)}{hint}{_lines(uses)}"


def _named(reader: Reader, name: str, flag: str) -> str:
    try:
        return reader.require(name)
    except InputError as error:
        raise UsageError(f"{flag}: {error.message}") from None


def _number(text: str) -> float | None:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return None


def _lines(content: Mapping[str, Any]) -> str:
    return "".join(f"{key} = {_toml(value)}\n" for key, value in content.items())


def _toml(value: Any) -> str:
    """JSON's texts, numbers and lists are also TOML's, but for infinity and one character."""
    if value == math.inf:
        return "inf"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml(name)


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
# rows_per_person = 1
"""
_MORE_DATA = """\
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
