"""A table under audit: what each column is, whose each row is, and what its labels mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.options import Names
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.cells import ANY
from reticent.privacy.cover import Cover
from reticent.privacy.labels import Labels
from reticent.privacy.models import Model
from reticent.privacy.people import People, find_people
from reticent.privacy.roles import Suggestion
from reticent.tables.audit.spread import Spread, band_of
from reticent.tables.verify import Groups, breaches, group_table

#: A name that no file's column has.
_PERSON = "\0person"


@dataclass(frozen=True)
class Case:
    #: The file's rows, less any that are suppressed in place.
    release: Table
    rng: np.random.Generator
    quasi: Sequence[str] = ()
    sensitive: Sequence[str] = ()
    #: True where neither an option nor a manifest names the sensitive columns.
    sensitive_guessed: bool = False
    #: Whose each row is, where some people have several and the release tells.
    people: People | None = None
    #: True where some people have several rows and the release does not tell.
    rows_overstate: bool = False
    #: The models that the owners found for such rows do not meet, though others might.
    undecided: Sequence[Model] = ()
    #: Columns that name people, or hold free text, each with the reason to think so.
    identifiers: Mapping[str, str] = field(default_factory=dict)
    #: Where a manifest tells: the columns that left outside the groups, and the shifted among them.
    kept: Sequence[str] | None = None
    shifted: Sequence[str] = ()
    labels: Labels = field(default_factory=dict)
    models: Sequence[Model] = ()
    original: Table | None = None
    original_people: People | None = None
    outside: Table | None = None
    #: Each row's place in the file, where some were suppressed.
    places: Ints | None = None
    suppressed: int = 0

    @cached_property
    def groups(self) -> Groups:
        return group_people(self.release, self.quasi, self.sensitive, self.people)

    @property
    def others(self) -> list[str]:
        return [name for name in self.release.names if name not in [*self.quasi, *self.sensitive]]

    def band(self, name: str) -> float | None:
        return band_of(self.models, name)

    # What follows looks at whole rows, so a table that is not in memory has its own way.

    @cached_property
    def spread(self) -> Spread:
        return Spread.of(self.groups, self.sensitive, self.models, {})

    @cached_property
    def spread_before(self) -> Spread:
        assert self.original is not None
        sensitive = self.shared(self.original, self.sensitive)
        before = group_people(self.original, self.quasi, sensitive, self.original_people)
        return Spread.of(before, sensitive, self.models, {})

    def breaches(self, quasi: Sequence[str], models: Sequence[Model]) -> list[list[str]]:
        """For each model, a sentence if some group breaks it."""
        needed = [name for model in models for name in model.columns]
        same = quasi == self.quasi and set(needed) <= {*self.sensitive}
        groups = self.groups if same else group_people(self.release, quasi, needed, self.people)
        return [breaches(groups, [model]) for model in models]

    def find_people(
        self, table: Table, roles: Mapping[str, Suggestion], person: Names | None = None
    ) -> People | None:
        return find_people(table, roles, person)

    def without_suppressed(self) -> "Case":
        """Other tools leave a suppressed row in place, all stars. Such rows are no group."""
        hidden = np.ones(len(self.release), bool)
        for column in self.release.select(self.quasi).columns:
            if column.kind != "text" or ANY not in column.values:
                return self
            hidden &= column.codes == column.values.index(ANY)
        if hidden.all() or not hidden.any():
            return self
        rows = np.flatnonzero(~hidden)
        return replace(
            self,
            release=self.release.take(rows),
            people=self.people and replace(self.people, of_row=self.people.of_row[rows]),
            places=rows,
            suppressed=int(hidden.sum()),
        )

    def cover(self, name: str, raw: Table) -> Cover:
        return Cover.of(self.release[name], raw[name], self.labels.get(name))

    def shared(self, raw: Table, names: Sequence[str]) -> list[str]:
        return [name for name in names if name in raw.names]


def group_people(
    table: Table, quasi: Sequence[str], others: Sequence[str], people: People | None
) -> Groups:
    if people is None:
        return group_table(table, quasi, others)
    owner = Column.from_numbers(_PERSON, people.numbers)
    return group_table(table.with_columns([*table.columns, owner]), quasi, others, _PERSON)


def common_codes(first: Table, second: Table, names: Sequence[str]) -> tuple[Ints, Ints]:
    """Number the rows of two tables so that rows which agree in these columns share a number."""
    codes = []
    for name in names:
        ours, theirs = first[name], second[name]
        both = Column.from_texts("", [value.casefold() for value in ours.values + theirs.values])
        rows = np.concatenate([ours.codes, len(ours.values) + theirs.codes])
        codes.append(both.codes[rows])
    numbers, _ = group_codes(codes, len(first) + len(second))
    return numbers[: len(first)], numbers[len(first) :]
