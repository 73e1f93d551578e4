"""A large table under audit. Its guarantee and its risk are measured on every row."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from reticent.core.arrays import Bools
from reticent.core.errors import UsageError
from reticent.core.findings import Note, Section
from reticent.core.options import Names
from reticent.core.randomness import Randomness
from reticent.engine.draws import sample
from reticent.engine.pieces import Piece
from reticent.engine.table import Found, LargeTable
from reticent.engine.together import together
from reticent.io.table import Table
from reticent.privacy.cells import ANY
from reticent.privacy.models import Model
from reticent.privacy.people import People
from reticent.privacy.roles import Suggestion
from reticent.tables.audit.case import Case
from reticent.tables.audit.spread import Spread
from reticent.tables.large.census import (
    as_whole,
    by_groups,
    count_rows,
    distribution,
    distributions,
    groups_in,
    take_census,
)
from reticent.tables.large.people import LargePeople, large_people

SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class LargeCase(Case):
    release: LargeTable
    original: LargeTable | None = None

    def find_people(
        self, table: Table, roles: Mapping[str, Suggestion], person: Names | None = None
    ) -> People | None:
        assert isinstance(table, LargeTable)
        return large_people(table, roles, person)

    def without_suppressed(self) -> Case:
        release, quasi = self.release, self.quasi
        if not all(release.is_listed(name) and ANY in release[name].values for name in quasi):
            return self
        stars = {name: release[name].values.index(ANY) for name in quasi}

        def shown(piece: Piece) -> Bools:
            return np.asarray(np.any([piece.codes(n) != code for n, code in stars.items()], axis=0))

        rest = _with_people(release, self.people).where(shown).kept()
        if len(rest) in (0, len(release)):
            return self
        people = self.people and replace(self.people, table=rest)  # type: ignore[call-arg]
        rest, gone = rest.select(release.names).recounted(), len(release) - len(rest)
        return replace(self, release=rest, people=people, suppressed=gone)

    def breaches(self, quasi: Sequence[str], models: Sequence[Model]) -> list[list[str]]:
        for model in models:
            if model.needs_all_values and not self.release.is_listed(model.columns[0]):
                raise UsageError(
                    f"{model.protected} has too many different values to check {model.name} within "
                    f"{self.release.engine.memory}. Raise ``memory``."
                )
        if not models:
            return []
        self.release.engine.begin("Verifying")
        table = _with_people(self.release, self.people)
        counts = count_rows(table, [*quasi, *(n for model in models for n in model.columns)])
        return take_census(counts, quasi, models, [distributions(table, models)])[1]

    @cached_property
    def spread(self) -> Spread:
        return self._spread_of(self.release, self.people)

    @cached_property
    def spread_before(self) -> Spread:
        assert self.original is not None
        return self._spread_of(self.original, self.original_people)

    def _spread_of(self, table: LargeTable, people: People | None) -> Spread:
        table.engine.begin("Measuring risk")
        quasi, sensitive, models = self.quasi, self.shared(table, self.sensitive), self.models
        table = _with_people(table, people)
        wholes = {name: as_whole(distribution(table, name)) for name in sensitive}

        def measure(piece: Piece) -> Spread:
            return Spread.of(groups_in(piece, quasi), sensitive, models, wholes)

        counts = by_groups(count_rows(table, [*quasi, *sensitive]), quasi)
        return reduce(Spread.__add__, counts.gather(measure, by_part=True))

    def on_samples(
        self, randomness: Randomness, work: Callable[[Case], Found]
    ) -> tuple[Found, int]:
        """Work on as many rows of the original as of the release; and how many that was."""
        assert self.original is not None
        shared = self.shared(self.original, self.release.names)
        tables = self.release.select(shared), self.original.select(shared)
        samples = [sample(table, SAMPLE_ROWS, randomness) for table in tables]
        rows, rng = min(map(len, samples)), self.rng
        fields = {name: getattr(self, name) for name in Case.__dataclass_fields__}
        # Only the columns that name people are of use there.
        people = self.people and People(self.people.columns, self.people.of_row)
        fields |= {"release": None, "original": None, "people": people, "original_people": None}

        def run(*both: Table) -> Found:
            release, original = (t.take(rng.permutation(len(t))[:rows]) for t in both)
            return work(Case(**{**fields, "release": release, "original": original}))

        return together(samples, run), rows

    def coverage(self, sampled: int) -> Section:
        """``sampled`` is how many rows of each table the loss was measured on."""
        skipped = "the search for the columns that single people out"
        if sampled:
            skipped += ", and the attacks that link the original to the release"
        notes = [
            f"The table is past {self.release.engine.memory} (``memory``). Its guarantee, its risk "
            "and its homogeneous groups were measured on every row.",
            f"Not run: {skipped}. They need the table in memory.",
        ]
        if sampled:
            notes.append(
                f"What was lost was measured on {sampled:,} random rows of the release and as many "
                "of the original. It leaves out suppression, and includes sampling error."
            )
        if vague := [name for name in self.sensitive if not self.release.is_listed(name)]:
            notes.append(f"t for {', '.join(vague)} is against a sample of the values.")
        return Section("What was sampled", [Note(text, shareable=True) for text in notes])


def _with_people(table: LargeTable, people: People | None) -> LargeTable:
    return people.mark(table) if isinstance(people, LargePeople) else table
