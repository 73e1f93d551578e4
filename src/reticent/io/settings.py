"""``--read`` and ``--encoding``: what the user settles where a file leaves it open."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from reticent.core.errors import UsageError, suggest
from reticent.core.options import as_list, split_names, split_settings
from reticent.io.codebook import Codebook, Entry
from reticent.io.files import UNICODE

_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_CHOICES = {
    "decimal": ("comma", "point"),
    "dates": ("day-first", "month-first", "text"),
    "days": ("excel", "sas", "unix", "none"),
    "cells": ("as-is",),
}


_NAMES = (
    *("table", "sheet", "separator", "header", "skip", "fill"),
    *("decimal", "dates", "years", "days", "missing", "cells"),
)
#: A source that has no use for the first has none for the others.
_ALONG_WITH = {"header": ("skip", "fill"), "years": ("days",)}
_LINES = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


@dataclass(frozen=True)
class CellByCell:
    """Asks that no row change how another is read, as a guarantee for each person needs."""

    #: In folded case. None stands for all columns.
    names: frozenset[str] | None = None
    #: Whether to stop where the settings leave many cells open. Otherwise those are strays.
    ask: bool = True


@dataclass(frozen=True)
class Settings:
    encoding: str | None = None
    #: In a SQLite or DuckDB file.
    table: str | None = None
    sheet: str | None = None
    separator: str | None = None
    #: The header's line, from 1; 0 where there is none.
    header: int | None = None
    #: The first and last line of each run of rows that are no data. Given, none are guessed.
    skip: tuple[tuple[int, int], ...] | None = None
    #: The columns in which a blank means the same as above.
    fill: tuple[str, ...] | None = None
    decimal: str | None = None
    dates: str | None = None
    #: The first of the hundred years that two digits can mean.
    years: int | None = None
    #: Whose count of days a date's number is.
    days: str | None = None
    #: "as-is" turns off the reading of numbers and dates.
    cells: str | None = None
    #: Codes for "no value" in every column.
    missing: tuple[str, ...] | None = None
    codebook: Codebook = field(default_factory=Codebook)
    cell_by_cell: CellByCell | None = None

    @classmethod
    def parse(cls, read: Any, encoding: str | None) -> "Settings":
        given = {name.lower(): _checked(name.lower(), v) for name, v in as_mapping(read).items()}
        return cls(encoding, **given)

    @property
    def are_given(self) -> bool:
        """Whether the user says how the file is written, so that it is no release of ours."""
        return any(getattr(self, name) not in (None, ()) for name in _NAMES)

    @property
    def entry(self) -> Entry:
        """What holds for every column that does not say otherwise."""
        return Entry(
            decimal=self.decimal,
            dates=self.dates,
            years=self.years,
            days=self.days,
            missing=self.missing,
        )

    @property
    def text_encoding(self) -> str | None:
        """Where no row may change how another is read, none may tip a guess at the encoding."""
        return self.encoding or (UNICODE if self.cell_by_cell else None)

    def reads_alone(self, name: str) -> bool:
        asked = self.cell_by_cell
        return asked is not None and (asked.names is None or name.casefold() in asked.names)

    def refuse(self, names: list[str], source: str) -> None:
        """Stop at a setting that this kind of source would ignore."""
        for name in [*names, *(other for each in names for other in _ALONG_WITH.get(each, ()))]:
            if getattr(self, name) is not None:
                flag = "``encoding``" if name == "encoding" else f"``read {name}=``"
                raise UsageError(f"{flag} does not apply to {source}. Leave it out.")


def as_mapping(read: Any) -> dict[str, Any]:
    if not isinstance(read, Mapping) and not all("=" in str(item) for item in as_list(read)):
        raise UsageError("``read`` takes NAME=VALUE, such as ``read dates=day-first``.")
    return {str(name): value for name, value in split_settings(read, "``read``").items()}


def codebook_of(read: Any) -> Codebook:
    """A command gets its codebook inside its ``read`` option, which reaches every reader."""
    return Settings.parse({"codebook": as_mapping(read).get("codebook", Codebook())}, None).codebook


def as_typed(read: Any) -> dict[str, Any]:
    """``read`` with only what a user gave."""
    return {k: v for k, v in as_mapping(read).items() if not isinstance(v, Codebook | CellByCell)}


def for_table(read: Any, name: str) -> Any:
    """``read`` for one of several tables, whose columns the codebook may give as TABLE.COLUMN."""
    given = as_mapping(read)
    return (
        given | {"codebook": replace(given["codebook"], table=name)}
        if "codebook" in given
        else read
    )


def cell_by_cell(
    read: Any,
    names: Collection[str] | None = None,
    *,
    entries: Mapping[str, Entry] | None = None,
    ask: bool = True,
) -> dict[str, Any]:
    """``read``, so that each cell of these columns is read by its entry alone."""
    folded = None if names is None else frozenset(name.casefold() for name in names)
    codebook = codebook_of(read).with_entries(entries or {})
    return as_mapping(read) | {"codebook": codebook, "cell_by_cell": CellByCell(folded, ask)}


def missing_codes(given: Any) -> tuple[str, ...]:
    """``A,B`` or a list of codes. "none" says that there are no codes."""
    codes = split_names(given) if isinstance(given, str) else list(map(str, as_list(given)))
    return () if given == "none" else tuple(codes)


def _checked(name: str, given: Any) -> Any:
    if isinstance(given, Codebook | CellByCell):
        return given
    if name not in _NAMES:
        raise UsageError(
            f"``read`` knows {', '.join(_NAMES)}; not '{name}'.{suggest(name, _NAMES)}"
        )
    if name in ("missing", "fill"):
        return missing_codes(given)
    value = ",".join(map(str, as_list(given)))
    if name in ("table", "sheet"):
        return value
    word = value.lower()
    if name == "separator":
        separator = _SEPARATORS.get(word, value)
        if len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0':
            return separator
        expected = "one ASCII character, or tab"
    elif name == "header":
        if word == "none" or (word.isdecimal() and len(word) < 10):
            return 0 if word == "none" else int(word)
        expected = "a line number, or none"
    elif name == "skip":
        runs = [] if word == "none" else [_LINES.fullmatch(run.strip()) for run in word.split(",")]
        if all(runs):
            return tuple((int(run[1]), int(run[2] or run[1])) for run in runs if run)
        expected = "lines such as 2,40-42, or none"
    elif name == "years":
        if word.isdecimal() and len(word) == 4 and 1000 <= int(word) <= 9900:
            return int(word)
        expected = "a year such as 1930"
    else:
        if word in _CHOICES[name]:
            return word
        expected = " or ".join(_CHOICES[name])
    raise UsageError(f"``read {name}=`` takes {expected}, not '{value}'.")
