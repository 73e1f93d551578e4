"""Whose each row is. Every model counts people, so this decides what k means."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Ints
from reticent.io import arrow
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.roles import Suggestion

_SURELY = 3


@dataclass(frozen=True)
class People:
    #: The columns that tell people apart.
    columns: list[str]
    of_row: Ints

    @property
    def count(self) -> int:
        return int(self.of_row.max()) + 1


def person_key(table: Table, roles: Mapping[str, Suggestion]) -> str | None:
    """The best-filled column that surely names a person, and among those the one that repeats."""
    keys = [table[name] for name, role in roles.items() if role.names_person == _SURELY]
    keys = [key for key in keys if not key.missing.all()]
    if len(keys) > 1:
        keys.sort(key=lambda key: (key.counts[key.missing].sum(), table.distinct(key.name)))
    return keys[0].name if keys else None


def find_people(
    table: Table,
    roles: Mapping[str, Suggestion],
    person: str | None = None,
    repeating: Callable[[list[str], bool], People | None] | None = None,
) -> People | None:
    """The people, by the named column or by an identifier that repeats; None if each has one row.

    Taking two people for one only makes groups larger, so doubts are settled that way.
    ``repeating`` gives the people that some columns name, and whether blanks are all one person.
    """
    repeating = repeating or partial(_repeating, table)
    if key := person or person_key(table, roles):
        return repeating([key], True)
    ranked = sorted(roles, key=lambda name: -roles[name].names_person)
    candidates = [[name] for name in ranked if roles[name].names_person]
    if len(parts := [name for name in ranked if roles[name].name_part]) > 1:
        candidates.append(parts)
    return next(filter(None, (repeating(columns, False) for columns in candidates)), None)


def identity(column: Column) -> Column:
    """An identifier without the differences of letter case that do not make another person."""
    return column.respelled(pc.utf8_lower)


def once_each(column: Column, people: People | None) -> Column:
    """The column with one row for each person who holds a value, however often they do."""
    if people is None:
        return column
    return column.take(group_codes([column.codes, people.of_row], len(column))[1])


def _repeating(table: Table, names: list[str], blanks_alike: bool) -> People | None:
    codes, blank = [], np.ones(len(table), bool)
    for column in table.select(names).columns:
        missing = column.missing[column.codes]
        blank &= missing
        # As ``identity`` would merge them, without sorting a million identifiers a second time.
        alike = arrow.to_numpy(pc.utf8_lower(column.dictionary).dictionary_encode().indices)
        codes.append(np.where(missing, 0, alike[column.codes] + 1))
    if not blanks_alike:
        codes.append(np.cumsum(blank) * blank)
    of_row, first = group_codes(codes, len(table))
    return People(names, of_row) if len(first) < len(table) else None


def links_rows(column: Column, people: People) -> bool:
    """Whether a released identifier would show that some rows are the same person's."""
    known = np.flatnonzero(~column.missing[column.codes])
    values, owners = column.codes[known], people.of_row[known]
    pairs = len(group_codes([values, owners], len(known))[1])
    return column.name in people.columns or shows_owner(pairs, len(known), len(column.missing))


def shows_owner(pairs: int, rows: int, values: int) -> bool:
    """A doctor's code has many patients; a person's own has one, give or take a namesake."""
    return pairs < min(rows, 2 * values)
