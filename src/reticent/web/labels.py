"""How the page names an option in a message: by the label of its control, with a button for it."""

import re
import shlex
from collections.abc import Mapping
from contextlib import suppress

from reticent.core.errors import ReticentError
from reticent.core.mentions import Spelling, mentions_in
from reticent.web.store import Message

#: What the command line has a flag for, and the page a download.
_DOWNLOADS = {"output": "Save as", "report": "Steward's report", "json": "Figures"}
#: A value that ends so only shows what to type.
_TO_FILL_IN = re.compile(
    r"(?:^|=)(?:COLS?|NAME|FILE|TABLE|LINES?|ROW|MARK|N|LOW:HIGH|X|A,B|A,B,C|)$"
)


def _by_label(own: Mapping[str, str]) -> Spelling:
    def spell(name: str, value: str = "") -> str:
        if whole := own.get(f"{name} {value}"):
            return f"“{whole}”"
        usual = name.replace("_", " ").capitalize() if len(name) > 1 else name
        label = own.get(name) or _DOWNLOADS.get(name, usual)
        return f"“{label}: {value}”" if value else f"“{label}”"

    return spell


as_label = _by_label({})
on_table_screen = _by_label(
    {
        "quasi": "Generalize",
        "keep": "Keep as is",
        "redact": "Redact text",
        "drop": "Leave out",
        "person": "Whose row it is",
        "suppress": "Rows that may be left out",
        "cells values": "Plain values",
        "relative_dates": "Days from the first",
        "epsilon": "Privacy budget ε",
        "missing": "Codes for no value",
        "read": "How the file is read",
        "link": "Refers to",
        "hierarchies": "Hierarchy",
        "rows": "Down the side",
        "cols": "Across the top",
        "sum": "Add up",
        "counts": "Counts people",
        "min_count": "Fewest people in a cell",
    }
)
on_text_screen = _by_label(
    {
        "deny": "Mark everywhere",
        "spans": "Review",
        "keep names": "Keep the files' names",
        "language en": "Review it anyway",
        "model": "Model, in Text redact under More methods",
    }
)


def offers(error: ReticentError) -> list[Message]:
    """The settings that an error proposes, each of which the page can apply with one click."""
    return [
        {"option": name, "value": _unquoted(value)}
        for name, value in mentions_in(error.message)
        if not _TO_FILL_IN.search(value)
    ]


def _unquoted(value: str) -> str:
    """A message quotes a column's name as a shell would need it."""
    with suppress(ValueError):
        if value.startswith("'") and shlex.join(words := shlex.split(value)) == value:
            return words[0]
    return value
