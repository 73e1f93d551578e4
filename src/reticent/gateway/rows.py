"""Rows as a query sees them: their values, and whose they are."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.randomness import Randomness
from reticent.gateway.fields import Field
from reticent.gateway.values import Values, Words, places
from reticent.privacy.noise.aggregates import cap_rows

#: Where a database has merged rows: the column with how many each was made from, and the column
#: with how many of those count, once a cap has dropped some.
MERGED, _COUNTED = "\0\0merged", "\0\0counted"


@dataclass(frozen=True)
class Rows:
    fields: Mapping[str, Field]
    #: Of the whole source, as are ``owners`` and ``total``. Only the ``chosen`` rows may be used.
    #: Beside names, an expression or a summary may name what a database has computed.
    columns: Mapping[Hashable, Values]
    #: None where each row is a different person, or nobody's.
    owners: Words | None
    total: int
    chosen: Ints
    #: Changes with these columns, and with consent and retention. It is as private as they are.
    version: Callable[[], str] = str

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def people(self) -> Ints:
        if self.owners is not None:
            return self.owners.codes[self.chosen]
        assert self.counts is None, "a merged row with no owner is several people"
        return self.chosen

    @property
    def counts(self) -> Floats | None:
        """How many rows each stands for. None where that is one."""
        held = [name for name in (_COUNTED, MERGED) if name in self.columns]
        return self.numbers(held[0]) if held else None

    def values(self, name: Hashable) -> Values:
        return self.columns[name][self.chosen]

    def numbers(self, name: Hashable) -> Floats:
        numbers = self.values(name)
        assert not isinstance(numbers, Words)
        return numbers

    def words(self, name: str) -> Words:
        words = self.values(name)
        assert isinstance(words, Words)
        return words

    def codes(self, name: str) -> Ints:
        """Each row's place among the column's categories, or -1."""
        return places(self.values(name), self.fields[name].categories or ())

    def take(self, rows: Ints | Bools) -> "Rows":
        return replace(self, chosen=self.chosen[rows])

    def bounded(self, most: float) -> "Rows":
        """A random ``most`` of each person's rows."""
        rows, kept = self.capped(most)
        return rows if kept is None else rows.take(kept)

    def capped(self, most: float) -> tuple["Rows", Ints | None]:
        """These rows with their counts lowered, and those to take of them, if not all."""
        if most == math.inf or self.owners is None:
            return self, None
        if (counts := self.counts) is None:
            return self, cap_rows(self.people, int(most), Randomness())
        counts = _cap_counts(self.people, counts, int(most), Randomness())
        return self.counted(counts), None if counts.all() else np.flatnonzero(counts)

    def counted(self, counts: Floats | float) -> "Rows":
        """Merged rows, each standing for so many."""
        column = np.zeros(self.total)
        column[self.chosen] = counts
        return replace(self, columns={**self.columns, _COUNTED: column})


def _cap_counts(people: Ints, counts: Floats, most: int, randomness: Randomness) -> Floats:
    """``most`` rows of each person who has more, at even steps from a random start."""
    sizes = np.bincount(people, counts).astype(np.int64)
    crowded = np.flatnonzero((sizes > most)[people])
    # The rows' order may depend on other people's.
    crowded = crowded[np.lexsort((randomness.words(len(crowded)), people[crowded]))]
    owners, own = people[crowded], counts[crowded].astype(np.int64)
    firsts, ends, size = np.searchsorted(owners, owners), np.cumsum(own), sizes[owners]
    ends -= (ends - own)[firsts]
    start = (randomness.words(len(own)) >> np.uint64(1)).astype(np.int64)[firsts] % size
    kept = counts.copy()
    kept[crowded] = (start + ends * most) // size - (start + (ends - own) * most) // size
    return kept


def key_name(column: str) -> str:
    """What a key is called among the columns, where the same column may also stand as a value."""
    return f"\0{column}"
