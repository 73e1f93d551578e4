"""Generalize a survey whose households may leave unique, and check any that shows households.

What a household's members share, such as their region, must be released alike for all of them, or
one member's exact cell would undo another's coarse one. So those columns are generalized first,
over households. Each member's own columns follow, among the people of one such group.
"""

from dataclasses import replace

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.randomness import Randomness
from reticent.io.table import Table, group_codes
from reticent.privacy.models import KAnonymity, least_people
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.methods import distributions, generalize
from reticent.tables.generalize.requirements import unreachable
from reticent.tables.generalize.treatment import (
    PERSON,
    Generalized,
    Treatment,
    combine,
    person_column,
    with_people,
)
from reticent.tables.surveys import households_of, rare_make_ups
from reticent.tables.verify import Groups, group_table

#: A column is the household's if it differs within no more than this share of them, as by a slip.
_SLIPS = 0.02


def shared_columns(job: Job) -> list[str]:
    """The quasi-identifiers that describe the household, and not the member."""
    if job.survey.household is None:
        return []
    homes = households_of(job.table[job.survey.household])
    several = np.count_nonzero(np.bincount(homes) > 1)
    quasi = job.having("quasi") if several else []
    return [n for n in quasi if len(_split(homes, job.table[n].codes)) <= _SLIPS * several]


def _split(homes: Ints, codes: Ints) -> Ints:
    """The households whose members differ in these codes."""
    _, pairs = group_codes([homes, codes], len(homes))
    return np.flatnonzero(np.bincount(homes[pairs]) > 1)


def household_breaches(job: Job, released: Table) -> list[str]:
    household = str(job.survey.household)
    homes = households_of(released[household])
    shared = [] if job.treatment.method == "global" else shared_columns(job)
    split = [name for name in shared if len(_split(homes, released[name].codes))]
    return [
        *(f"Members of one household differ in {name}." for name in split),
        *rare_make_ups(released, job.having("quasi"), household, job.household_k),
    ]


def generalize_households(job: Job, suppress: int, randomness: Randomness) -> Generalized:
    table, treatment, shared = job.table, job.treatment, shared_columns(job)
    own = {name: scheme for name, scheme in treatment.schemes.items() if name not in shared}
    everyone = _as_one_group(job, table)
    if error := unreachable(everyone, treatment.models):
        raise error
    # Leaving rows out would move the distribution that groups are compared with.
    suppress = 0 if any(model.relative for model in treatment.models) else suppress
    by_household = with_people(
        table.select(shared), households_of(table[str(job.survey.household)])
    )
    households, k = by_household.distinct(PERSON), least_people(treatment.models)
    while True:
        first = Treatment(
            treatment.method,
            {name: treatment.schemes[name] for name in shared},
            [KAnonymity(min(max(k, 1), households))],
            treatment.weights,
            linked=True,
        )
        homes = generalize(by_household, first, suppress if k < households else 0, randomness)
        parts = _alike(homes)
        # The sensitive columns may need more households in a group than k does.
        groups = (_as_one_group(job, table.take(rows)) for rows in parts)
        if all(each.passes(m, [everyone]).all() for each in groups for m in treatment.models):
            break
        k = 2 * max(k, 1)
    second = replace(treatment, schemes=own, whole=distributions(table, treatment.models))
    members = [(rows, generalize(table.take(rows), second, 0, randomness)) for rows in parts]
    found = combine(members, list(own))
    place = np.searchsorted(homes.rows, found.rows)
    columns = {
        name: replace(cells, codes=cells.codes[place]) for name, cells in homes.columns.items()
    }
    columns |= found.columns
    return replace(found, columns={name: columns[name] for name in treatment.schemes})


def _as_one_group(job: Job, table: Table) -> Groups:
    return group_table(table, [], job.treatment.checked_columns, person_column(table))


def _alike(homes: Generalized) -> list[Ints]:
    """The rows of each set of households with the same cells."""
    every = np.arange(len(homes.rows))
    codes = [cells.column("", every).codes for cells in homes.columns.values()]
    group, _ = group_codes(codes, len(every))
    order = np.argsort(group, kind="stable")
    return np.split(homes.rows[order], np.cumsum(np.bincount(group))[:-1])
