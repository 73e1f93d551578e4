"""The steps of a job that go through the rows, for a table that is not in memory."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.randomness import Randomness
from reticent.engine.draws import sample, shuffled
from reticent.engine.engine import alone
from reticent.engine.pieces import Piece
from reticent.engine.sources import size_note
from reticent.engine.table import Arrays, Found, LargeTable, unlisted
from reticent.io.table import Column, Table
from reticent.privacy.conclusions import SAMPLE_ROWS, Conclusions, check_conclusions
from reticent.privacy.models import Model
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.labels import Labelled, label_nodes
from reticent.tables.generalize.meanings import discreet
from reticent.tables.generalize.protect import Protection, Redactor
from reticent.tables.generalize.protected import Protected
from reticent.tables.generalize.treatment import PERSON, Generalized, person_column
from reticent.tables.large.census import count_rows, distributions, singled_out, take_census
from reticent.tables.large.people import by_people
from reticent.tables.large.placing import KEPT, Placed, cell_field, ends_of, place

_NO_ROWS = np.zeros(0, np.int64)
#: Python's own texts and lists take so many times a row's size.
_REDACTING_BYTES = 50
_IS_KEPT = "\0kept"


@dataclass(frozen=True)
class LargeProtected(Protected):
    """``generalized`` has no rows: what is known of them is counted."""

    checked: LargeTable
    cells: Mapping[str, Ints] = field(kw_only=True)
    sampled: Conclusions | None = field(kw_only=True)

    def conclusions(self) -> Conclusions | None:
        return self.sampled

    def cell_counts(self, name: str) -> tuple[Ints, int]:
        return self.cells[name], len(self.job.table)

    def singled_out(self, *names: str) -> float:
        alone = singled_out(self.checked, [*self.job.having("quasi"), *names])
        return alone / (self.checked.distinct(PERSON) if self.job.people else len(self.table))

    def on_sample(self, rows: int, work: Callable[[Table], Found]) -> Found:
        table = self.job.table
        assert isinstance(table, LargeTable)
        posed = table.select(self.job.treatment.posed_columns(table))
        return sample(posed, rows, Randomness(0)).whole(work)


class LargeProtection(Protection):
    #: Each cell's rows, and each sensitive column's distribution before rows were left out.
    _cells: dict[str, Ints]
    _before: Mapping[Model, Column]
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
        job = self.job
        assert isinstance(table, LargeTable)
        table.engine.begin("Reading")
        return _redacted(table, job, self.redactor) if job.having("redact") else table.kept()

    def generalize(self, table: Table) -> tuple[Table, Generalized]:
        job, started = self.job, time.perf_counter()
        assert isinstance(table, LargeTable)
        _check_kinds(table, job.treatment.checked_columns)
        placed = place(table, job.treatment, self.suppress, self.randomness)
        facts = {**placed.facts, "search_seconds": time.perf_counter() - started}
        self._before, self._notes = distributions(table, job.treatment.models), placed.notes
        self._splits_people = _partly_suppressed(job, placed)
        raw = kept = placed.table.where(lambda piece: piece.extra(KEPT) > 0).recounted()
        labelled, self._cells = {}, {}
        for number, name in enumerate(placed.trees):
            kept, labelled[name], self._cells[name] = _with_cells(
                job, kept, placed, name, cell_field(number)
            )
        self._conclusions = _sampled_conclusions(job, raw, kept, labelled)
        return kept, Generalized(_NO_ROWS, labelled, facts)

    def verify(self, table: Table, generalized: Generalized) -> Protected:
        job, models = self.job, self.job.treatment.models
        assert isinstance(table, LargeTable)
        # Shuffling stores the rows, so those that are verified are the very ones that leave.
        table = shuffled(table.plain(), self.randomness, len(job.table))
        table.engine.begin("Verifying")
        counts = count_rows(table, [*job.terms.quasi, *job.treatment.checked_columns])
        wholes = [self._before, distributions(table, models)]
        census, found = take_census(counts, job.terms.quasi, models, wholes)
        self.breaches += [breach for each in found for breach in each]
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


def _with_cells(
    job: Job, kept: LargeTable, placed: Placed, name: str, stored: str
) -> tuple[LargeTable, Labelled, Ints]:
    """The column as it is released; its cells; and how many rows have each."""
    tree = placed.trees[name]

    def count(piece: Piece) -> tuple[Ints, Ints]:
        return np.unique(piece.extra(stored)[piece.extra(KEPT) > 0], return_counts=True)

    found, rows = zip(*placed.table.select([]).plain(stored, KEPT).gather(count), strict=True)
    cells, same = np.unique(np.concatenate(found), return_inverse=True)
    counts = np.bincount(same, np.concatenate(rows)).astype(np.int64)
    released = np.zeros(len(tree.leaves), bool)
    released[tree.leaf_of_value[kept[name].places_in(placed.table[name])]] = True
    labelled = discreet(job, name, label_nodes(tree, *ends_of(cells, tree), released))
    column = labelled.column(name, np.arange(len(cells))).weighted(counts)
    return (
        kept.adding(column, [], lambda piece: np.searchsorted(cells, piece.extra(stored))),
        replace(labelled, codes=_NO_ROWS),
        np.bincount(labelled.codes, counts).astype(np.int64),
    )


def _sampled_conclusions(
    job: Job, raw: LargeTable, kept: LargeTable, labelled: Mapping[str, Labelled]
) -> Conclusions | None:
    """On a sample of the rows that are kept, each with its values beside its cells."""
    names = job.having("quasi", "sensitive", "keep")
    if len(names) < 2 or not labelled:
        return None
    both, labels = (
        kept.select(names).plain(),
        {name: cells.meanings for name, cells in labelled.items()},
    )
    for name in labelled:
        both = both.beside(raw, name, f"\0{name}")

    def check(rows: Table) -> Conclusions | None:
        original = rows.select(f"\0{n}" if n in labels else n for n in names).renamed(names)
        return check_conclusions(original, rows.select(names), labels)

    return sample(both, SAMPLE_ROWS, Randomness(0)).whole(check)


def _partly_suppressed(job: Job, placed: Placed) -> bool:
    if not (job.treatment.linked and job.people):
        return False
    flags = Column.from_codes(_IS_KEPT, ["0", "1"], np.arange(2)).weighted(np.ones(2, np.int64))
    pairs = count_rows(placed.table.adding(flags, [], lambda piece: piece.extra(KEPT)), [_IS_KEPT])
    return len(pairs) > job.people.enough_for(job.people.count)
