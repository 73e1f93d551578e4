"""Generalize a job's table, apart for each set of people that no group may span."""

from dataclasses import replace

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError
from reticent.core.findings import counted
from reticent.core.randomness import Randomness
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.methods import distributions, generalize
from reticent.tables.generalize.requirements import unreachable
from reticent.tables.generalize.treatment import Generalized, Treatment, combine, person_column
from reticent.tables.linked import Cohort
from reticent.tables.verify import group_table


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
        models = (treatment := treatment_of(job, cohort)).models
        if only is not None:
            treatment = replace(treatment, whole=distributions(job.table.take(cohort.rows), models))
        whole = group_table(table, [], treatment.checked_columns, person_column(table))
        if error := unreachable(whole, models):
            lost, reason = lost + len(table), error
        else:
            work.append((rows, table, treatment))
    if reason and not work:
        raise reason
    spare, parts = share_to_spare(job, suppress, lost), []
    for rows, table, treatment in work:
        parts.append((rows, generalize(table, treatment, int(spare * len(rows)), randomness)))
    return combine(parts, job.having("quasi"))


def treatment_of(job: Job, cohort: Cohort) -> Treatment:
    schemes = {name: s for name, s in job.treatment.schemes.items() if name in cohort.names}
    return replace(job.treatment, schemes=schemes, models=cohort.applicable(job.treatment.models))


def share_to_spare(job: Job, suppress: int, lost: int) -> float:
    """Of the other cohorts' rows, once so many are ``lost`` to those that cannot be protected."""
    if lost > suppress:
        raise GuaranteeError(
            f"{counted(lost, 'row belongs', 'rows belong')} to people who stand out by which of "
            f"the tables they appear in. The nearest setting that works is ``suppress {lost}``."
        )
    return (suppress - lost) / (len(job.table) - lost)
