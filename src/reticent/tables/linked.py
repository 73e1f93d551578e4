"""Tables about the same people, such as patients and their visits, seen as one.

The stack has every row of every table, and in the other tables' columns each row repeats its
person's first row there. It shows what the join shows, without multiplying the rows.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.options import Names, split_names
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.models import Model
from reticent.privacy.people import identity
from reticent.tables.links import with_keys

Found = TypeVar("Found")


@dataclass(frozen=True)
class Cohort:
    """The rows of the people who appear in the same tables. No group can span two cohorts."""

    rows: Ints
    #: The stack's columns that these people have.
    names: Sequence[str]

    def applicable(self, models: Sequence[Model]) -> list[Model]:
        return [model for model in models if set(model.columns) <= set(self.names)]


@dataclass(frozen=True)
class Stack:
    #: The person column, and then each other column as ``TABLE.COLUMN``.
    table: Table
    person: str
    parts: Mapping[str, Table]
    #: For each part, the stack's name for each of its columns.
    names: Mapping[str, Mapping[str, str]]
    #: The part that each row comes from.
    part_of_row: Ints

    @classmethod
    def of(
        cls, parts: Mapping[str, Table], person: str, links: Mapping[str, str] | None = None
    ) -> "Stack":
        parts, named = with_keys(parts, person, links or {})
        keys = [table[named[stem]] for stem, table in parts.items()]
        people = identity(_joined(keys)).coded
        part_of_row = np.repeat(np.arange(len(keys)), [len(key) for key in keys])
        columns, names = [people], {}
        for part, ((stem, table), key) in enumerate(zip(parts.items(), keys, strict=True)):
            own = np.flatnonzero(part_of_row == part)
            first = np.full(len(people.missing), -1)
            first[people.codes[own[::-1]]] = np.arange(len(own))[::-1]
            source = first[people.codes]
            source[own] = np.arange(len(own))
            names[stem] = {n: people.name if n == key.name else f"{stem}.{n}" for n in table.names}
            columns += [
                _spread(column, names[stem][column.name], source)
                for column in table.columns
                if column is not key
            ]
        notes = [f"{stem}: {note}" for stem, table in parts.items() for note in table.notes]
        return cls(Table(columns, notes=notes), people.name, parts, names, part_of_row)

    def find(self, names: Names | None, flag: str) -> list[str]:
        """A bare name means that column in every table that has it."""
        pairs = [pair for part in self.names.values() for pair in part.items()]
        found = []
        for name in split_names(names, [own for own, _ in pairs]):
            everywhere = [stacked for own, stacked in pairs if own.casefold() == name.casefold()]
            found += everywhere or self.table.find([name], flag)
        return list(dict.fromkeys(found))

    @property
    def keys(self) -> dict[str, str]:
        """Each part's own name for the person column."""
        return {
            stem: next(own for own, stacked in names.items() if stacked == self.person)
            for stem, names in self.names.items()
        }

    def part_of(self, name: str) -> int:
        return next(n for n, names in enumerate(self.names.values()) if name in names.values())

    def each_part(self, names: Sequence[str], work: Callable[["Stack"], Found]) -> Iterable[Found]:
        """The results of work on these columns, for some of the people at a time."""
        return [work(self)]

    def by_person(self, quasi: Sequence[str]) -> Table:
        """The stack after a first column that is equal where people have the same set of cells."""
        people, cells = self.table[self.person].codes, self.table.count(quasi).of_row
        _, once = group_codes([people, cells], len(people))
        alike = multisets(people[once], cells[once])[people].astype(np.float64)
        return Table([Column.from_numbers("\0cells", alike), *self.table.columns])

    def cohorts(self) -> Iterator[Cohort]:
        people = self.table[self.person].codes
        present = np.zeros((len(self.parts), people.max() + 1), np.int64)
        present[self.part_of_row, people] = 1
        cohort, firsts = group_codes(list(present), present.shape[1])
        for number, first in enumerate(firsts):
            parts = (part for n, part in enumerate(self.names.values()) if present[n, first])
            names = dict.fromkeys(name for part in parts for name in part.values())
            yield Cohort(np.flatnonzero(cohort[people] == number), list(names))

    def split(self, released: Table, rows: Ints) -> dict[str, Table]:
        """The parts again, given some of the stack's columns for some of its ``rows``."""
        parts = {}
        for number, (stem, part) in enumerate(self.parts.items()):
            own = np.flatnonzero(self.part_of_row[rows] == number)
            names = {name: n for name, n in self.names[stem].items() if n in released.names}
            columns = [released[n].take(own).renamed(name) for name, n in names.items()]
            parts[stem] = replace(part, columns=columns)
        return parts


def multisets(owners: Ints, items: Ints) -> Ints:
    """A number for each owner, equal where they hold the same items equally often."""
    order = np.lexsort((items, owners))
    runs = np.split(items[order], np.flatnonzero(np.diff(owners[order])) + 1)
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(run.tobytes(), len(numbers)) for run in runs])


def _joined(keys: Sequence[Column]) -> Column:
    offsets = np.cumsum([0, *(len(key.values) for key in keys)])
    codes = np.concatenate([key.codes + at for key, at in zip(keys, offsets, strict=False)])
    return Column.from_codes(keys[0].name, [value for key in keys for value in key.values], codes)


def _spread(column: Column, name: str, source: Ints) -> Column:
    codes = np.append(column.codes, len(column.values))[source]
    spread = Column.from_codes(name, [*column.values, ""], codes)
    spread.origin = column.origin
    return spread.described(column.entry)
