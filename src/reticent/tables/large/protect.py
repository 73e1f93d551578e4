"""The steps of a job that go through the rows, for a table that is not in memory."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError, InputError, UsageError
from reticent.core.randomness import Randomness
from reticent.engine.draws import sample, shuffled
from reticent.engine.engine import alone
from reticent.engine.hashing import hash_rows, part_of
from reticent.engine.pieces import Piece
from reticent.engine.sources import size_note
from reticent.engine.table import Arrays, Found, LargeTable, unlisted
from reticent.io.table import Column, Table
from reticent.privacy.conclusions import SAMPLE_ROWS, Conclusions, check_conclusions
from reticent.privacy.models import Model
from reticent.privacy.people import identity
from reticent.tables.generalize.cohorts import share_to_spare, treatment_of
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.labels import Labelled
from reticent.tables.generalize.protect import Protection, Redactor
from reticent.tables.generalize.protected import Protected
from reticent.tables.generalize.requirements import unreachable
from reticent.tables.generalize.treatment import PERSON, Generalized, Treatment, person_column
from reticent.tables.identifiers import days_from_index
from reticent.tables.large.cells import IS_KEPT, TRUE, UNCHANGED, with_cells
from reticent.tables.large.census import (
    ROW_BYTES,
    count_rows,
    distributions,
    singled_out,
    take_census,
)
from reticent.tables.large.linked import COHORT, SIDE, LargeStack, with_value
from reticent.tables.large.people import by_people
from reticent.tables.large.placing import place
from reticent.tables.linked import Cohort
from reticent.tables.verify import group_table

_NO_ROWS = np.zeros(0, np.int64)
#: Python's own texts and lists take so many times a row's size.
_REDACTING_BYTES = 50


@dataclass(frozen=True)
class LargeProtected(Protected):
    """``generalized`` has no rows: what is known of them is counted."""

    checked: LargeTable
    cells: Mapping[str, Ints] = field(kw_only=True)
    sampled: Conclusions | None = field(kw_only=True)

    def conclusions(self) -> Conclusions | None:
        return self.sampled

    def cell_counts(self, name: str) -> tuple[Ints, int]:
        return self.cells[name], len(self.job.source.own_names[name][0])

    def split(self) -> dict[str, Table]:
        stack, tables = self.job.source.stack, {}
        assert stack is not None
        for side, (stem, names) in enumerate(stack.names.items()):
            shown = {own: name for own, name in names.items() if name in self.job.released}
            rows = with_value(self.checked.select([*shown.values(), SIDE]), SIDE, str(side))
            rows = rows.select(shown.values()).recounted().renamed(list(shown))
            # Each table's rows are in an order of their own, since the stack's are shuffled.
            tables[stem] = replace(rows, mixed=True)
        return dict(tables)

    def singled_out(self, *names: str) -> float:
        alone = singled_out(self.checked, [*self.job.having("quasi"), *names])
        return alone / (self.checked.distinct(PERSON) if self.job.people else len(self.table))

    def on_sample(self, rows: int, work: Callable[[Table], Found]) -> Found:
        table = self.job.table
        assert isinstance(table, LargeTable)
        posed = table.select(self.job.treatment.posed_columns(table))
        return sample(posed, rows, Randomness(0)).whole(work)


class LargeProtection(Protection):
    #: Each cell's rows; and each cohort's distributions, before rows were left out.
    _cells: dict[str, Ints]
    _before: dict[str, Mapping[Model, Column]]
    _notes: Sequence[str]
    _splits_people: bool
    _conclusions: Conclusions | None

    def run(self) -> Protected:
        job, history, table = self.job, self.history, self.job.table
        assert isinstance(table, LargeTable)
        if job.treatment.target or history.previous:
            table.require_memory("``target``" if job.treatment.target else "``previous``")
        if history.latest:
            table.require_memory("Keeping to the recipe's [chosen.groups]")
        _refuse_unlisted(job, table, job.released if job.screened else [])
        return super().run()

    def redact(self, table: Table) -> Table:
        job, source = self.job, self.job.source
        assert isinstance(table, LargeTable) and isinstance(source.table, LargeTable)
        table.engine.begin("Reading")
        if isinstance(source.stack, LargeStack):
            table = table.beside(source.stack.marked, SIDE).beside(source.stack.marked, COHORT)
        for name in (name for name in job.recodings if name not in job.harbor):
            table = table.beside(source.table, name, UNCHANGED + name)
        return _redacted(table, job, self.redactor) if job.having("redact") else table.kept()

    def relative_dates(self, table: Table, names: list[str], owner: str) -> Table:
        assert isinstance(table, LargeTable)
        parts = -(-len(self.job.table) // table.engine.memory.rows_in_part(8 * table.row_bytes))

        def part(piece: Piece) -> Ints:
            return part_of(hash_rows(Table([identity(piece.column(owner))]), len(piece)), parts)

        def days(piece: Piece) -> Arrays:
            return days_from_index(piece.table(names).columns, piece.column(owner))

        changed = list(map(unlisted, names))
        return table.in_parts(part).rewritten(days, changed, table.names, by_part=True)

    def generalize(self, table: Table) -> tuple[Table, Generalized]:
        job, started = self.job, time.perf_counter()
        assert isinstance(table, LargeTable)
        _check_kinds(table, job.treatment.checked_columns)
        cohorts, spare = self._reachable(table)
        placed, self._before = [], {}
        for cohort, rows, treatment in cohorts:
            limit = int(spare * len(rows)) if job.source.stack else self.suppress
            placed.append(place(rows, treatment, limit, self.randomness))
            self._before[cohort] = distributions(rows, treatment.models)
        facts = dict(max(placed, key=lambda each: len(each.table)).facts)
        facts["search_seconds"] = time.perf_counter() - started
        if "optimal" in facts:
            facts["optimal"] = len(placed) == 1 and facts["optimal"]
        self._notes = list(dict.fromkeys(note for each in placed for note in each.notes))

        every, labelled, self._cells = with_cells(job, placed)
        self._splits_people = _partly_suppressed(job, every)
        self._conclusions = None if job.plain_values else _conclusions(job, every, labelled)
        if job.plain_values:
            names = [*table.names, *(TRUE + name for name in labelled)]
        else:
            names = [name for name in table.names if not name.startswith(UNCHANGED)]
        kept = with_value(every.select([*names, IS_KEPT]), IS_KEPT, "1").select(names)
        return kept.recounted(), Generalized(_NO_ROWS, labelled, facts)

    def _cohorts(self, table: LargeTable) -> Iterator[tuple[str, LargeTable, Treatment]]:
        """The sets of rows that no group may span."""
        stack = self.job.source.stack
        if not isinstance(stack, LargeStack):
            yield "", table, self.job.treatment
            return
        for cohort in (cohorts := table[COHORT].values):
            rows = with_value(table, COHORT, cohort).kept().recounted() if cohorts[1:] else table
            yield cohort, rows, treatment_of(self.job, Cohort(_NO_ROWS, stack.names_in(cohort)))

    def _reachable(
        self, table: LargeTable
    ) -> tuple[list[tuple[str, LargeTable, Treatment]], float]:
        """The cohorts that can meet the models, and the share of their rows that may go."""
        found, lost, reason = [], 0, None
        for cohort, rows, treatment in self._cohorts(table):
            # A larger one's search says itself why it fails.
            few = cohort and len(rows) <= rows.engine.memory.rows_in_part(ROW_BYTES)
            posed = rows.select(treatment.posed_columns(rows))
            if few and posed.columns and (error := posed.whole(partial(_obstacle, treatment))):
                lost, reason = lost + len(rows), error
            else:
                found.append((cohort, rows, treatment))
        if reason and not found:
            raise reason
        return found, share_to_spare(self.job, self.suppress, lost)

    def verify(self, table: Table, generalized: Generalized) -> Protected:
        job, counted = self.job, []
        assert isinstance(table, LargeTable)
        # Shuffling stores the rows, so those that are verified are the very ones that leave.
        table = shuffled(table.plain(), self.randomness, len(job.table))
        table.engine.begin("Verifying")
        checked = [*job.terms.quasi, *job.verified_columns, *filter(table.names.count, [COHORT])]
        seen = table.select(dict.fromkeys(checked or table.names[:1]))
        for cohort, rows, treatment in self._cohorts(seen):
            counts = count_rows(rows, [*job.terms.quasi, *treatment.checked_columns])
            wholes = [self._before[cohort], distributions(rows, treatment.models)]
            census, found = take_census(counts, job.terms.quasi, treatment.models, wholes)
            self.breaches += [breach for each in found for breach in each]
            counted.append(census)
        census = reduce(add, counted)
        if not len(job.table) - self.suppress <= census.rows == len(table) <= len(job.table):
            self.breaches.append("Rows were lost or repeated.")
        notes = [size_note(table), *self._notes]
        return LargeProtected(
            job, generalized, table, census, notes, cells=self._cells, sampled=self._conclusions
        )

    def splits_people(self, protected: Protected) -> bool:
        return self._splits_people


def _refuse_unlisted(job: Job, table: LargeTable, screened: list[str]) -> None:
    """A hierarchy, a distribution and Safe Harbor's screening need all of a column's values."""
    models = (m for m in job.treatment.models if m.needs_all_values)
    needs = {name: "to measure closeness or guard it" for m in models for name in m.columns}
    needs |= dict.fromkeys(job.having("quasi"), "to generalize it")
    needs |= dict.fromkeys(screened, "to screen it for ``safe_harbor``")
    for name, purpose in needs.items():
        if not table.is_listed(name):
            raise UsageError(
                f"{name} has too many different values {purpose} within {table.engine.memory}. "
                f"Round it first, raise ``memory``, or leave it out with ``drop {name}``."
            )


def _redacted(table: LargeTable, job: Job, redactor: Redactor) -> LargeTable:
    """A person's rows come together, since the values of any of them may stand in their text."""
    source, shown, person = job.source.table, table.names, person_column(table)
    assert isinstance(source, LargeTable)
    names = source.names
    for name in names:
        table = table.beside(source, name, f"\0{name}")

    def redact(piece: Piece) -> Arrays:
        rows = Table([piece.column(f"\0{name}").renamed(name) for name in names])
        with alone():
            return redactor(rows, piece.column(PERSON).codes if person else None)

    table.engine.begin("Redacting")
    table = by_people(table, _REDACTING_BYTES * table.row_bytes)
    return table.rewritten(redact, list(map(unlisted, job.having("redact"))), shown, by_part=True)


def _check_kinds(table: LargeTable, names: Sequence[str]) -> None:
    """Bands were chosen on a sample of the values, so the others must be of the same kind."""
    kinds = {n: table[n].kind for n in names if not table.is_listed(n) and table[n].kind != "text"}

    def check(piece: Piece) -> None:
        for column in piece.table().columns:
            if column.kind != kinds[column.name] and not column.stock_missing.all():
                raise InputError(
                    f"A few cells of {column.name} are not {kinds[column.name]}s. Blank them."
                )

    list(table.select(kinds).gather(check) if kinds else ())


def _obstacle(treatment: Treatment, rows: Table) -> GuaranteeError | None:
    whole = group_table(rows, [], treatment.checked_columns, person_column(rows))
    return unreachable(whole, treatment.models)


def _conclusions(
    job: Job, every: LargeTable, labelled: Mapping[str, Labelled]
) -> Conclusions | None:
    """On a sample of each table's rows, with their values beside their cells."""
    analyzed, stack = job.having("quasi", "sensitive", "keep"), job.source.stack
    labels = {name: cells.meanings for name, cells in labelled.items()}
    found = []
    for side, own in enumerate(stack.names.values() if stack else [{n: n for n in analyzed}]):
        names = [n for n in own.values() if n in analyzed and not (stack and n == stack.person)]
        true = [next(filter(every.names.count, [UNCHANGED + n, TRUE + n, n])) for n in names]
        rows = every.select(dict.fromkeys([*names, *true, IS_KEPT, *([SIDE] if stack else [])]))
        if len(names) > 1:
            rows = with_value(rows, SIDE, str(side)).kept() if stack else rows
            size = len(rows) if stack else len(job.table)
            sampled = sample(rows, SAMPLE_ROWS, Randomness(0), size)
            found.append(sampled.whole(partial(_compare, names, true, labels)))
    checked = list(filter(None, found))
    return reduce(add, checked) if checked else None


def _compare(
    names: list[str], true: list[str], labels: Mapping[str, Any], rows: Table
) -> Conclusions | None:
    release = rows.select(names).take(np.flatnonzero(rows[IS_KEPT].numbers))
    return check_conclusions(rows.select(true).renamed(names), release, labels)


def _partly_suppressed(job: Job, every: LargeTable) -> bool:
    if not (job.treatment.linked and job.people):
        return False
    people = every.distinct(PERSON) if job.source.stack else job.people.enough_for(job.people.count)
    return len(count_rows(every, [IS_KEPT])) > people
