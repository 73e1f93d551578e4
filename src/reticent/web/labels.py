"""How the page names an option in a message: by the label of its control, with a button for it."""

import re
import shlex
from collections.abc import Collection, Mapping
from contextlib import suppress

from reticent.core.errors import ReticentError
from reticent.core.mentions import Spelling, mentions_in
from reticent.privacy.codebook import RECODINGS
from reticent.web.store import Message

#: What the command line has a flag for, and the page a download.
_DOWNLOADS = {"output": "Save as", "report": "Steward's report", "json": "Figures"}
#: A value that ends so only shows what to type.
_TO_FILL_IN = re.compile(
    r"(?:^|=)(?:COLS?|NAME|FILE|TABLE|LINES?|ROW|MARK|N|LOW:HIGH|X|A,B|A,B,C|)$"
)


def _by_label(own: Mapping[str, str], also: Collection[str] | None = None) -> Spelling:
    """A screen has controls for ``own`` and ``also``. A form, which gives no ``also``, has all."""

    def spell(name: str, value: str = "") -> str:
        if whole := own.get(f"{name} {value}"):
            return f"“{whole}”"
        usual = name.replace("_", " ").capitalize() if len(name) > 1 else name
        label = own.get(name) or _DOWNLOADS.get(name, usual)
        words = f"“{label}”" if _TO_FILL_IN.fullmatch(value) else f"“{label}: {value}”"
        is_here = also is None or name in (*own, *also, *_DOWNLOADS)
        return words if is_here else f"{words} (under More methods)"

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
    },
    {
        *("k", "l", "t", "method", "key", "sensitive", "pseudonymize", "shift_dates", "household"),
        *("sampling_weight", "encoding", "codebook", "type", "bounds", "categories", *RECODINGS),
    },
)
on_text_screen = _by_label(
    {
        "deny": "Mark everywhere",
        "spans": "Which is which",
        "keep pictures": "Keep pictures",
        "replace": "Replace by",
        "keep names": "Keep the files' names",
        "language en": "Review it anyway",
    },
    {"column", "read"},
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
