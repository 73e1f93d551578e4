"""The real rows, as training looks at them: only by counts, so that they may stay on disk."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.randomness import Randomness
from reticent.engine.sources import is_large
from reticent.io.table import Column, Table
from reticent.privacy.domains import Domain
from reticent.privacy.noise.aggregates import cap_rows


def added_up(table: Table, count: Callable[[Table], Ints]) -> Ints:
    """The sum of some counts over the table's parts."""
    return np.asarray(sum(found.astype(np.int64) for found in table.each_part(count)))


@dataclass(frozen=True)
class Values:
    """One column: a weighted list of its values, or its rows where those are too many."""

    table: Any

    @classmethod
    def of(cls, table: Any, name: str) -> "Values":
        if is_large(table) and not table.is_listed(name):
            return cls(table.select([name]))
        return cls(Table([_listed(table[name])]))

    @property
    def column(self) -> Column:
        """Tells the name and the kind. Its values may be a sample."""
        return self.table.columns[0]  # type: ignore[no-any-return]

    def histogram(self, place: Callable[[Column], Ints], size: int) -> Ints:
        """How many rows are in each place, of which -1 is none."""

        def count(part: Table) -> Ints:
            column = part.columns[0]
            return np.bincount(place(column) + 1, column.weights, size + 1)[1:]

        return added_up(self.table, count)

    def common(self, respell: Callable[[Column], Column], floor: int) -> Column:
        """A list of the texts that more than ``floor`` rows are respelled as, blanks aside."""
        name = self.column.name
        if is_large(self.table):
            counts = self.table.derived([name], respell).counted()
            found = _listed(counts.where(lambda piece: piece.weights > floor).collect()[name])
        else:
            found = _listed(respell(self.column).weighted(self.column.weights))
        return found.take((found.counts > floor) & np.not_equal(found.values, ""))


def _listed(column: Column) -> Column:
    return column.with_cells(column.dictionary, np.arange(len(column.dictionary)), column.counts)


@dataclass(frozen=True)
class Source:
    """A table to learn from."""

    file: str
    #: The columns to model.
    table: Table
    #: The columns to write: those, and in linked tables the key.
    names: Sequence[str]
    key: str | None
    domains: Mapping[str, Domain]
    #: Whose each row is, if a person may have several. In linked tables, a row of the first.
    people: Ints | None
    max_rows: int | None = None
    target: str | None = None

    def people_by_rows(self, count: Callable[[Ints], Ints]) -> Iterable[Ints]:
        """Counts that add up, each of how many rows some of the people have."""
        assert self.people is not None
        sizes = np.bincount(self.people)
        return [count(sizes[sizes > 0])]

    def capped(self, most: int, randomness: Randomness) -> Self:
        """With a random ``most`` of each person's rows."""
        assert self.people is not None
        rows = cap_rows(self.people, most, randomness)
        return replace(self, table=self.table.take(rows), people=self.people[rows])
