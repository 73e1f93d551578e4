"""Rows as a query sees them: their values, and whose they are."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.randomness import Randomness
from reticent.gateway.fields import Field
from reticent.gateway.values import Values, Words, places
from reticent.privacy.noise.aggregates import cap_rows


@dataclass(frozen=True)
class Rows:
    fields: Mapping[str, Field]
    #: Of the whole source, as are ``owners`` and ``total``. Only the ``chosen`` rows may be used.
    columns: Mapping[str, Values]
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
        return self.chosen if self.owners is None else self.owners.codes[self.chosen]

    def values(self, name: str) -> Values:
        return self.columns[name][self.chosen]

    def numbers(self, name: str) -> Floats:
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
        if most == math.inf:
            return self
        return self.take(cap_rows(self.people, int(most), Randomness()))


def key_name(column: str) -> str:
    """What a key is called among the columns, where the same column may also stand as a value."""
    return f"\0{column}"
