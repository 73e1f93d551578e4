"""Carry out a job: generalize, assemble the rows in random order, and verify what would leave."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import counted
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.models import TCloseness
from reticent.tables.generalize.methods import (
    PERSON,
    Generalized,
    combine,
    generalize,
    person_column,
)
from reticent.tables.generalize.requirements import unreachable
from reticent.tables.generalize.steward import Job
from reticent.tables.generalize.targeted.verify import join_breaches, projection_terms
from reticent.tables.identifiers import pseudonyms, shifted_dates
from reticent.tables.verify import Groups, Terms, breaches, group_table

Found = TypeVar("Found")
#: From the source's columns and each row's person, the columns whose fate is ``redact``.
Redactor = Callable[[Table, Ints | None], dict[str, Column]]

PARTLY_SUPPRESSED = "Someone has only some of their rows suppressed."
IN_SEVERAL_GROUPS = "Someone's rows are in several groups."


@dataclass(frozen=True)
class Protected:
    job: Job
    generalized: Generalized
    #: What leaves; for linked tables, still as a stack.
    table: Table
    #: The source's row behind each row of ``table``. It never leaves.
    rows: Ints
    #: The groups as the verifier found them, for each cohort.
    groups: Sequence[Groups]
    #: Where a table is decomposed, these leave, and ``table``, which is their true join, never.
    projections: Sequence[Table] = ()

    @property
    def k(self) -> int:
        return min(groups.k for groups in self.groups)

    @property
    def sizes(self) -> tuple[int, int]:
        """How many groups there are, and the sum of their squared rows."""
        rows = np.concatenate([groups.rows for groups in self.groups])
        return len(rows), int(rows @ rows)

    def cell_counts(self, name: str) -> tuple[Ints, int]:
        """The released rows with each of a quasi-identifier's cells, and its table's rows."""
        stack, labelled = self.job.source.stack, self.generalized.columns[name]
        codes, total = labelled.codes, len(self.job.table)
        if stack:
            own = stack.part_of_row == stack.part_of(name)
            codes, total = codes[own[self.generalized.rows]], int(own.sum())
        return np.bincount(codes, minlength=len(labelled.cells)), total

    def singled_out(self, name: str) -> float:
        """The share of people who are alone in their group with some value of this column."""
        job, size = self.job, len(self.table)
        beside = self.projections[0] if self.projections else self.table
        known = [*(quasi for quasi in job.having("quasi") if quasi in beside.names), name]
        alike, _ = group_codes([self.table[column].codes for column in known], size)
        if not job.people:
            return float((np.bincount(alike) == 1).sum() / size)
        owner = job.people.of_row[self.rows]
        _, holders = group_codes([alike, owner], size)
        alone = holders[np.bincount(alike[holders])[alike[holders]] == 1]
        return len(np.unique(owner[alone])) / len(np.unique(owner))

    def on_sample(self, rows: int, work: Callable[[Table], Found]) -> Found:
        """The result of some work on at most about so many of the job's rows."""
        table = self.job.table
        if len(table) > rows:
            table = table.take(np.random.default_rng(0).choice(len(table), rows, replace=False))
        return work(table)


def generalize_job(
    job: Job, suppress: int, randomness: Randomness, only: Ints | None = None
) -> Generalized:
    """Generalize the job's table, or ``only`` some of its rows."""
    if job.source.stack is None and only is None:
        return generalize(job.table, job.treatment, suppress, randomness)
    # Which tables hold a person shows in the join, so it must be the same throughout a group.
    work, lost, reason = [], 0, None
    for cohort in job.cohorts():
        rows = cohort.rows if only is None else np.intersect1d(cohort.rows, only)
        if not len(rows):
            continue
        table = job.table.take(rows)
        schemes = {name: s for name, s in job.treatment.schemes.items() if name in cohort.names}
        models = cohort.applicable(job.treatment.models)
        treatment = replace(job.treatment, schemes=schemes, models=models)
        whole = group_table(table, [], treatment.checked_columns, person_column(table))
        if error := unreachable(whole, models):
            lost, reason = lost + len(table), error
        else:
            work.append((rows, table, treatment))
    if reason and not work:
        raise reason
    if lost > suppress:
        raise GuaranteeError(
            f"{counted(lost, 'row belongs', 'rows belong')} to people who stand out by which of "
            f"the tables they appear in. The nearest setting that works is ``suppress {lost}``."
        )
    spare, parts = (suppress - lost) / (len(job.table) - lost), []
    for rows, table, treatment in work:
        parts.append((rows, generalize(table, treatment, int(spare * len(rows)), randomness)))
    return combine(parts, job.having("quasi"))


def assemble(
    job: Job, generalized: Generalized, key: bytes | None, max_shift: int, randomness: Randomness
) -> Protected:
    """Raises unless the guarantee holds on the result."""
    order = randomness.permutation(len(generalized.rows))
    rows = generalized.rows[order]
    secret = key or randomness.branch("identifiers").words(4).tobytes()
    columns = []
    for name, decision in job.fates.items():
        if decision.fate == "quasi":
            columns.append(generalized.columns[name].column(name, order))
        elif decision.fate == "pseudonymize":
            columns.append(pseudonyms(job.table[name].take(rows), secret))
        elif decision.fate == "shift-dates":
            owners = job.table[owner_column(job)].take(rows)
            columns.append(shifted_dates(job.table[name].take(rows), owners, secret, max_shift))
        elif decision.fate == "redact":
            columns.append(job.redacted[name].take(rows))
        elif decision.fate != "drop":
            columns.append(job.table[name].take(rows))
    released = job.table.with_columns(columns)
    progress("Verifying")
    if job.treatment.method == "decompose":
        return _decomposed(Protected(job, generalized, released, rows, []), randomness)
    return Protected(job, generalized, released, rows, _verified(job, job.terms, released, rows))


def _decomposed(joined: Protected, randomness: Randomness) -> Protected:
    """Each projection in an order of its own. The first has whatever is no quasi-identifier."""
    job, target = joined.job, str(joined.job.treatment.target)
    others = [name for name in joined.table.names if name not in job.terms.quasi]
    tables: list[Table] = []
    groups = []
    for quasi in joined.generalized.facts["projections"]:
        shown = {*quasi, *(others if not tables else [target])}
        order = randomness.permutation(len(joined.rows))
        tables.append(joined.table.select(n for n in joined.table.names if n in shown).take(order))
        terms = projection_terms(job.terms, tables[-1], target)
        groups += _verified(job, terms, tables[-1], joined.rows[order])
    refuse_faults(join_breaches(tables, job.terms, target))
    return replace(joined, groups=groups, projections=tables)


def owner_column(job: Job) -> str:
    if job.key is None or (job.people and job.people.columns != [job.key]):
        raise UsageError("``shift_dates`` moves each person's dates alike, so it needs ``person``.")
    return job.key


def _verified(job: Job, terms: Terms, released: Table, rows: Ints) -> list[Groups]:
    person = person_column(job.table)
    unseen = [*job.treatment.checked_columns, *([person] if person else [])]
    hidden = [job.table[name].take(rows) for name in unseen if name not in released.names]
    table = released.with_columns([*released.columns, *hidden])
    stack, found, faults = job.source.stack, [], []
    for cohort in job.cohorts():
        part = table.take(np.flatnonzero(np.isin(rows, cohort.rows))) if stack else table
        if stack and not len(part):
            continue
        models = cohort.applicable(terms.models)
        groups = group_table(part, terms.quasi, job.treatment.checked_columns, person)
        reference = None
        if closeness := [model.column for model in models if isinstance(model, TCloseness)]:
            source = job.table.take(cohort.rows) if stack else job.table
            reference = group_table(source, [], closeness, person)
        faults += breaches(groups, models, reference)
        found.append(groups)
    if job.treatment.linked:
        faults += _unlinked(job, found, rows)
    refuse_faults(faults)
    return found


def refuse_faults(faults: Sequence[str]) -> None:
    if faults:
        raise GuaranteeError(
            f"The result failed its check, so nothing was released. {' '.join(faults)} "
            "This is a fault in Reticent: please report it. Another ``method`` may work meanwhile."
        )


def _unlinked(job: Job, found: Sequence[Groups], rows: Ints) -> list[str]:
    people = job.table[PERSON].codes
    kept, had = np.bincount(people[rows], minlength=people.max() + 1), np.bincount(people)
    if ((kept > 0) & (kept < had)).any():
        return [PARTLY_SUPPRESSED]
    if sum(int(groups.people.sum()) for groups in found) > np.count_nonzero(kept):
        return [IN_SEVERAL_GROUPS]
    return []
