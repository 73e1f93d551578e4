"""Whose each row is. Every guarantee counts people, so this decides what k and epsilon mean."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import UsageError
from reticent.core.findings import counted
from reticent.core.options import Names
from reticent.io import arrow
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.roles import PersonClue, Suggestion

#: As ``person``, says that every row is a person of its own.
NO_PERSON = "none"


@dataclass(frozen=True)
class People:
    #: The columns that tell people apart.
    columns: list[str]
    of_row: Ints
    #: How many rows have a blank id. They may be anybody's, so they add nobody to a group. Where
    #: one person's influence is bounded, they are bounded together: ``of_row`` gives them all 0.
    blank_rows: int = 0

    @property
    def is_blank(self) -> Bools:
        """For each row, whether its id is blank."""
        return np.equal(self.of_row, 0 if self.blank_rows else -1)

    @property
    def count(self) -> int:
        return int(self.of_row.max(initial=-1)) + 1 - min(self.blank_rows, 1)

    @property
    def numbers(self) -> Floats:
        """``of_row`` for a column of its own, in which a blank id is blank."""
        return np.where(self.is_blank, np.nan, self.of_row)

    def enough_for(self, k: int) -> int:
        """So many different values of ``of_row`` are k people, even with the blank among them."""
        return k + min(self.blank_rows, 1)


#: The people that some columns tell, or None if each has one row; given whether a row with a blank
#: there may be anybody's, and is not just a person without, say, an e-mail address.
Repeating = Callable[[list[str], bool], People | None]


def person_columns(table: Table, person: Names | None) -> list[str] | None:
    """The columns that the user named: none for ``none``, and None if nothing was said."""
    if person is None:
        return None
    if isinstance(person, str) and person.casefold() == NO_PERSON and person not in table.names:
        return []
    return table.find(person, "``person``")


def person_key(table: Table, roles: Mapping[str, Suggestion]) -> str | None:
    """The best-filled column that surely tells a person, and among those the one that repeats."""
    keys = [table[name] for name, role in roles.items() if role.person == PersonClue.SURE]
    keys = [key for key in keys if not key.blank.all()]
    if len(keys) > 1:
        keys.sort(key=lambda key: (key.counts[key.blank].sum(), table.distinct(key.name)))
    return keys[0].name if keys else None


def find_people(
    table: Table,
    roles: Mapping[str, Suggestion],
    person: Names | None = None,
    repeating: Repeating | None = None,
) -> People | None:
    """The people, as the user named them or as the roles show; None if each has one row.

    Taking two people for one only makes groups larger, so small doubts are settled that way.
    Where a column may as well be a school as a person, the user is asked.
    """
    repeating = repeating or partial(_repeating, table)
    if (named := person_columns(table, person)) is not None:
        if named and all(table[name].blank.all() for name in named):
            raise UsageError(f"``person``: {named[0]} is blank in every row. Name another column.")
        return repeating(named, True) if named else None
    if key := person_key(table, roles):
        within = roles[key].person_with
        people = repeating([key, within] if within else [key], _mostly_filled(table[key]))
        return people or _ask_if_doubtful(roles)
    ranked = sorted(roles, key=lambda name: -roles[name].person)
    candidates = [[name] for name in ranked if roles[name].person >= PersonClue.WEAK]
    if len(parts := [name for name in ranked if roles[name].topic == "name part"]) > 1:
        candidates.append(parts)
    for columns in candidates:
        if people := repeating(columns, _is_panel_key(table[columns[0]])):
            return people
    return _ask_if_doubtful(roles)


def _mostly_filled(column: Column) -> bool:
    return bool(column.counts[column.blank].sum() < column.counts.sum() / 2)


def _is_panel_key(column: Column) -> bool:
    """Whether people commonly have several rows, so that a blank is likely one of theirs."""
    counts = column.counts[~column.blank]
    return _mostly_filled(column) and bool(counts[counts > 1].sum() > counts.sum() / 10)


def question(roles: Mapping[str, Suggestion]) -> str | None:
    """What to ask the user, if some column may or may not tell the person."""
    for name, role in roles.items():
        if role.person == PersonClue.DOUBTFUL:
            return (
                f"Are rows with the same {name} one person's? I{role.reason[1:]}. If so, pass "
                f"``person {shlex.quote(name)}``. If every row is a different person's, pass "
                "``person none``."
            )
    return None


def without_doubt(roles: Mapping[str, Suggestion], names: Iterable[str]) -> dict[str, Suggestion]:
    """The roles, where these columns raise no question."""
    doubtful = [name for name in names if roles[name].person == PersonClue.DOUBTFUL]
    return {**roles, **{name: replace(roles[name], person=PersonClue.NONE) for name in doubtful}}


def _ask_if_doubtful(roles: Mapping[str, Suggestion]) -> People | None:
    if asked := question(roles):
        raise UsageError(asked)
    return None


def who_was_counted(people: People | None, row: str = "row", blanks: str = "nobody's") -> str:
    """The sentence that stands beside every verdict."""
    if people is None:
        return f"Each {row} was taken for a different person's (``person`` changes that)."
    told = (
        f"The {row}s belong to {counted(people.count, 'person', 'people')}, told apart by "
        f"{' and '.join(people.columns)} (``person`` changes that)."
    )
    if people.blank_rows:
        return f"{told} {counted(people.blank_rows, row)} with a blank id counted as {blanks}."
    return told


def identity(column: Column) -> Column:
    """An identifier without the differences of letter case that do not make another person."""
    return column.respelled(pc.utf8_lower)


def once_each(column: Column, people: People | None) -> Column:
    """The column with one row for each person who holds a value, however often they do."""
    if people is None:
        return column
    return column.take(group_codes([column.codes, people.of_row], len(column))[1])


def _repeating(table: Table, names: list[str], anybodys: bool) -> People | None:
    codes, blanks = [], []
    for column in table.select(names).columns:
        blanks.append(column.blank[column.codes])
        # As ``identity`` would merge them, without sorting a million identifiers a second time.
        alike = arrow.to_numpy(pc.utf8_lower(column.dictionary).dictionary_encode().indices)
        codes.append(np.where(blanks[-1], 0, alike[column.codes] + 1))
    # Half a key tells nobody, but half a name is still compared.
    blank = np.any(blanks, axis=0) if anybodys else np.all(blanks, axis=0)
    if anybodys:
        codes = [np.where(blank, 0, part) for part in codes]
    else:
        codes.append(np.cumsum(blank) * blank)
    of_row, _ = group_codes(codes, len(table))
    people = People(names, of_row, int(blank.sum()) if anybodys else 0)
    return people if people.count < len(table) else None


def links_rows(column: Column, people: People) -> bool:
    """Whether a released identifier would show that some rows are the same person's."""
    known = np.flatnonzero(~column.blank[column.codes])
    values, owners = column.codes[known], people.of_row[known]
    pairs = len(group_codes([values, owners], len(known))[1])
    return column.name in people.columns or shows_owner(pairs, len(known), len(column.blank))


def shows_owner(pairs: int, rows: int, values: int) -> bool:
    """A doctor's code has many patients; a person's own has one, give or take a namesake."""
    return pairs < min(rows, 2 * values)
