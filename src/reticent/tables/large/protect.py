"""Carry out a job on a large table: place, label, shuffle, and verify the rows that are kept."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.randomness import Randomness
from reticent.engine.draws import sample, shuffled
from reticent.engine.engine import alone
from reticent.engine.pieces import Piece
from reticent.engine.table import Arrays, Found, LargeTable, unlisted
from reticent.io.table import Column, Table
from reticent.privacy.models import Diversity, OwnK
from reticent.tables.generalize.labels import Labelled, label_nodes
from reticent.tables.generalize.meanings import discreet
from reticent.tables.generalize.methods import PERSON, Generalized, person_column
from reticent.tables.generalize.protect import (
    IN_SEVERAL_GROUPS,
    PARTLY_SUPPRESSED,
    Protected,
    Redactor,
    owner_column,
    refuse_faults,
)
from reticent.tables.generalize.steward import Job
from reticent.tables.identifiers import pseudonyms, shifted_dates
from reticent.tables.large.census import Census, count_rows, distributions, singled_out, take_census
from reticent.tables.large.people import by_people
from reticent.tables.large.placing import KEPT, Placed, cell_field, ends_of, place
from reticent.tables.verify import columns_of

_NO_ROWS = np.zeros(0, np.int64)
#: Python's own texts and lists take so many times a row's size.
_REDACTING_BYTES = 50
_IS_KEPT = "\0kept"


@dataclass(frozen=True, kw_only=True)
class LargeProtected(Protected):
    """``rows`` and ``groups`` are empty: what is known of them is counted."""

    table: LargeTable
    #: The same rows, with the columns that the verifier needs and that never leave.
    checked: LargeTable
    census: Census
    cells: Mapping[str, Ints]
    notes: Sequence[str]

    @property
    def k(self) -> int:
        return self.census.k

    @property
    def sizes(self) -> tuple[int, int]:
        return self.census.groups, self.census.squares

    def cell_counts(self, name: str) -> tuple[Ints, int]:
        return self.cells[name], len(self.job.table)

    def singled_out(self, name: str) -> float:
        alone = singled_out(self.checked, [*self.job.having("quasi"), name])
        return alone / (self.checked.distinct(PERSON) if self.job.people else len(self.table))

    def on_sample(self, rows: int, work: Callable[[Table], Found]) -> Found:
        table = self.job.table
        assert isinstance(table, LargeTable)
        posed = table.select(self.job.treatment.posed_columns(table))
        return sample(posed, rows, Randomness(0)).whole(work)


def protect(
    job: Job,
    suppress: int,
    key: bytes | None,
    max_shift: int,
    randomness: Randomness,
    harbor: bool,
    redactor: Redactor | None,
) -> LargeProtected:
    """Raises unless the guarantee holds on the rows that will be written."""
    source, treatment, started = job.table, job.treatment, time.perf_counter()
    assert isinstance(source, LargeTable)
    shown = [name for name, decision in job.fates.items() if decision.fate != "drop"]
    _refuse_unlisted(job, source, shown if harbor else [])
    hidden = [*treatment.checked_columns, *filter(None, [person_column(source)])]
    owner = [owner_column(job)] if job.having("shift-dates") else []
    source.engine.begin("Reading")
    source = source.select(dict.fromkeys([*shown, *hidden, *owner]))
    source = _redacted(source, job, redactor) if redactor else source.kept()
    _check_kinds(source, treatment.checked_columns)
    placed = place(source, treatment, suppress, randomness)
    facts = {**placed.facts, "search_seconds": time.perf_counter() - started}
    before, faults = distributions(source, treatment.models), _partly_suppressed(job, placed)
    del source

    kept = placed.table.where(lambda piece: piece.extra(KEPT) > 0).recounted()
    kept = _with_identifiers(
        kept, job, key or randomness.branch("identifiers").words(4).tobytes(), max_shift
    )
    labelled, counts = {}, {}
    for number, name in enumerate(placed.trees):
        kept, labelled[name], counts[name] = _with_cells(
            job, kept, placed, name, cell_field(number)
        )
    notes, kept = placed.notes, kept.select(dict.fromkeys([*shown, *hidden])).plain()
    final = shuffled(kept, len(job.table), randomness)
    del placed, kept

    census = _verify(job, final, before, faults, suppress)
    generalized = Generalized(_NO_ROWS, labelled, facts)
    return LargeProtected(
        job=job, generalized=generalized, table=final.select(shown), rows=_NO_ROWS, groups=[],
        checked=final, census=census, cells=counts, notes=notes,
    )  # fmt: skip


def _refuse_unlisted(job: Job, table: LargeTable, screened: list[str]) -> None:
    """A hierarchy, a distribution and Safe Harbor's screening need all of a column's values."""
    models = (m for m in job.treatment.models if not isinstance(m, Diversity | OwnK))
    needs = {name: "to measure closeness or guard it" for m in models for name in columns_of(m)}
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


def _with_identifiers(table: LargeTable, job: Job, secret: bytes, max_shift: int) -> LargeTable:
    for name in job.having("shift-dates"):
        inputs = [name, owner_column(job)]

        def shift(piece: Piece, inputs: list[str] = inputs) -> Column:
            return shifted_dates(
                piece.column(inputs[0]), piece.column(inputs[1]), secret, max_shift
            )

        table = table.adding(unlisted(name, table[name].origin), inputs, shift)
    for name in job.having("pseudonymize"):
        table = table.adding(
            unlisted(name), [name], lambda p: pseudonyms(p.table().columns[0], secret)
        )
    return table


def _with_cells(
    job: Job, kept: LargeTable, placed: Placed, name: str, field: str
) -> tuple[LargeTable, Labelled, Ints]:
    """The column as it is released; its cells; and how many rows have each."""
    tree = placed.trees[name]

    def count(piece: Piece) -> tuple[Ints, Ints]:
        return np.unique(piece.extra(field)[piece.extra(KEPT) > 0], return_counts=True)

    found, rows = zip(*placed.table.select([]).plain(field, KEPT).gather(count), strict=True)
    cells, same = np.unique(np.concatenate(found), return_inverse=True)
    counts = np.bincount(same, np.concatenate(rows)).astype(np.int64)
    released = np.zeros(len(tree.leaves), bool)
    released[tree.leaf_of_value[kept[name].places_in(placed.table[name])]] = True
    labelled = discreet(job, name, label_nodes(tree, *ends_of(cells, tree), released))
    column = labelled.column(name, np.arange(len(cells))).weighted(counts)
    return (
        kept.adding(column, [], lambda piece: np.searchsorted(cells, piece.extra(field))),
        replace(labelled, codes=_NO_ROWS),
        np.bincount(labelled.codes, counts).astype(np.int64),
    )


def _partly_suppressed(job: Job, placed: Placed) -> list[str]:
    if not (job.treatment.linked and job.people):
        return []
    flags = Column.from_codes(_IS_KEPT, ["0", "1"], np.arange(2)).weighted(np.ones(2, np.int64))
    fates = count_rows(placed.table.adding(flags, [], lambda piece: piece.extra(KEPT)), [_IS_KEPT])
    return [PARTLY_SUPPRESSED] * (len(fates) > job.people.count)


def _verify(
    job: Job, final: LargeTable, before: Mapping[str, Column], faults: list[str], suppress: int
) -> Census:
    final.engine.begin("Verifying")
    quasi, models = job.having("quasi"), job.treatment.models
    counts = count_rows(final, [*quasi, *job.treatment.checked_columns])
    census = take_census(counts, quasi, models, [before, distributions(final, models)])
    faults = [*faults, *(fault for found in census.each(models) for fault in found)]
    if not len(job.table) - suppress <= census.rows == len(final) <= len(job.table):
        faults.append("Rows were lost or repeated.")
    if job.treatment.linked and census.people > final.distinct(PERSON):
        faults.append(IN_SEVERAL_GROUPS)
    refuse_faults(faults)
    return census
