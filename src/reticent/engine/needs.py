"""Which columns' values a job needs to know, so that a cluster's driver is spared the others."""

from collections.abc import Iterable
from dataclasses import dataclass

from reticent.core.options import Names, as_list, split_names
from reticent.io.table import Column

_UNRELEASED = ("identifier", "free text")


@dataclass(frozen=True)
class Needs:
    #: The names that the options give, in any letter case, perhaps with their table's before them.
    named: frozenset[str]
    #: Whether the job also takes columns that nobody named, unless they are identifiers or text.
    guesses: bool

    @classmethod
    def of(cls, options: Iterable[Names | None], *, guesses: bool) -> "Needs":
        names = (n for option in options for n in (*as_list(option), *split_names(option)))
        return cls(frozenset(str(name).casefold() for name in names), guesses)

    def include(self, column: Column, role: str) -> bool:
        name, entry = column.name.casefold(), column.entry
        if entry.categories or entry.bounds or entry.hierarchy:
            return True
        if any(each == name or each.endswith(f".{name}") for each in self.named):
            return True
        return self.guesses and role not in _UNRELEASED
