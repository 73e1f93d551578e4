"""What each column is, as the steward declared it. ``privacy.codebook`` reads and drafts files."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

ColumnType = Literal["number", "category", "date", "text"]


@dataclass(frozen=True)
class Entry:
    """One column. None stands for what is not declared."""

    type: ColumnType | None = None
    #: What the column asks or measures, in words.
    label: str | None = None
    role: str | None = None
    #: The option of ``anonymize`` that names the column.
    treatment: str | None = None
    #: Codes for "no value", each one text or a range LOW:HIGH. Empty says that there are none.
    missing: tuple[str, ...] | None = None
    #: Values that only look missing, such as Namibia's NA.
    not_missing: tuple[str, ...] | None = None
    #: How the source writes numbers and dates, in the words of ``Settings``.
    unit: str | None = None
    decimal: str | None = None
    dates: str | None = None
    years: int | None = None
    days: str | None = None
    #: The word for each code.
    labels: Mapping[str, str] | None = None
    #: The public domain, as ``privacy.domains`` takes it.
    bounds: Any = None
    categories: Any = None
    #: A file in ARX's format, or its rows.
    hierarchy: Any = None
    #: As the options of ``anonymize`` that have these names take them for one column.
    top_code: float | str | None = None
    bottom_code: float | str | None = None
    bands: float | str | None = None

    # The rest is the reader's own, and in no file.

    #: Whether equal cells must stay equal from one file to the next, as ids must.
    is_key: bool | None = None
    #: Which kind of cell is respelled. "text" respells none.
    respell: Literal["number", "date", "text"] | None = None
    #: Whether 7.0 keeps its zero, and a date its midnight.
    keep_zeros: bool | None = None

    def over(self, other: "Entry") -> "Entry":
        """With what this entry leaves open taken from another."""
        return replace(other, **{k: v for k, v in vars(self).items() if v is not None})


UNDECLARED = Entry()


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


@dataclass(frozen=True)
class Codebook:
    #: By the column's name, or by TABLE.COLUMN.
    columns: Mapping[str, Entry] = field(default_factory=dict)
    #: As the options of these names take them.
    person: str | None = None
    household: str | None = None
    sampling_weight: str | None = None
    #: From each foreign key to the key that it refers to, both as TABLE.COLUMN.
    links: Mapping[str, str] = field(default_factory=dict)
    #: The reading settings of the whole file, and its encoding.
    read: Mapping[str, Any] = field(default_factory=dict)
    #: The options that it was made from, as the user gave them.
    options: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    #: The name of the table being read, where its source does not tell it.
    table: str = ""
    #: The names in ``columns`` that some table turned out to have, to catch mistyped ones.
    matched: set[str] = field(default_factory=set, compare=False, repr=False)
    #: The columns of the tables that were read.
    seen: set[str] = field(default_factory=set, compare=False, repr=False)

    def entry(self, name: str, table: str = "") -> Entry:
        """A column's entry, in any letter case. One for that table alone goes first."""
        self.seen.add(name)
        found, table = UNDECLARED, self.table or table
        spellings = [f"{table}.{name}", name] if table else [name]
        for wanted in spellings:
            alike = self._spellings.get(_plain(wanted), [])
            for own in sorted(alike, key=lambda own: own != wanted):
                self.matched.add(own)
                found = found.over(self.columns[own])
        return found

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.columns:
            found[_plain(name)].append(name)
        return found

    def with_entries(self, entries: Mapping[str, Entry]) -> "Codebook":
        """With these entries going before its own."""
        spelled = {_plain(name): name for name in self.columns}
        columns = dict(self.columns)
        for given, entry in entries.items():
            name = given if given in columns else spelled.get(_plain(given), given)
            columns[name] = entry.over(columns.get(name, UNDECLARED))
        return replace(self, columns=columns)

    def with_keys(self, names: Iterable[str]) -> "Codebook":
        return self.with_entries(dict.fromkeys(names, Entry(is_key=True)))
