"""Meet the models about a population, under any method.

The released cells are counted against the population. The members of a group that falls short
then ask for a larger one, as under personal k, and the search runs again.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import GuaranteeError, InputError, UsageError
from reticent.core.findings import counted
from reticent.io.table import Column, Table
from reticent.privacy.cover import Cover, Matcher
from reticent.privacy.labels import Labels
from reticent.privacy.models import OwnK
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.population import Population
from reticent.tables.generalize.treatment import Generalized, person_column
from reticent.tables.verify import ROUNDING, group_table

_DEMAND = "\0demand"
#: Each round, a failing group must grow by this share more than in the last, so that rounds end.
_IMPATIENCE = 0.05


def check_population_job(job: Job, population: Population, *, plain_values: bool) -> None:
    job.table.require_memory("``population``")
    if job.source.stack or plain_values or job.treatment.method == "decompose":
        raise UsageError("``population`` is compared with the ranges of one table, released whole.")
    if not job.having("quasi"):
        raise UsageError(
            "``population`` is compared by quasi-identifiers. Name some with ``quasi``."
        )
    if population.delta and job.treatment.method not in ("global", "mondrian"):
        raise UsageError(
            "``delta_presence`` needs cells that never overlap. Choose ``method mondrian`` or "
            "``method global``."
        )
    people, everybody = job.people.count if job.people else len(job.table), len(population.table)
    if everybody < people:
        raise InputError("``population`` has fewer people than the table, and must include them.")
    if everybody < (population.k or 0):
        raise GuaranteeError(
            f"The population has only {counted(everybody, 'person', 'people')}. The nearest "
            f"setting that works is ``k_map {everybody}``."
        )
    if population.delta and people > population.delta * everybody:
        least = math.ceil(1000 * people / everybody) / 1000
        raise GuaranteeError(
            "Too much of the population is in the table. The nearest setting that works is "
            f"``delta_presence {least:g}``."
        )


@dataclass(frozen=True)
class Shortfall:
    #: For each released row: whether its group fails, and that group's people.
    fails: Bools
    people: Ints


def shortfall(
    released: Table, quasi: list[str], labels: Labels, population: Population
) -> Shortfall:
    """Read the cells as their recipient does, and count whom they fit."""
    groups = group_table(released, quasi, person=person_column(released))
    known = population.columns(quasi).count(quasi)
    cells = [groups.table[name] for name in quasi]
    covers = [Cover.of(c, known.distinct[c.name], labels.get(c.name)) for c in cells]
    matcher = Matcher(covers, [column.codes[groups.first] for column in cells])
    profile, group = matcher.match([column.codes for column in known.distinct.columns])
    fitting = np.bincount(group, known.rows[profile], len(groups))
    fails = fitting < (population.k or 0)
    if population.delta:
        # Where cells overlap after all, as after a replay, a person's chances add up.
        share = groups.people / np.maximum(fitting, ROUNDING)
        likely = np.bincount(profile, share[group], len(known.rows)) > population.delta + ROUNDING
        fails |= share > population.delta + ROUNDING
        fails[group[likely[profile]]] = True
    return Shortfall(fails[groups.of_row], groups.people[groups.of_row])


def generalize_within(
    job: Job, population: Population, generalize: Callable[[Job], Generalized]
) -> Generalized:
    quasi, demands = job.having("quasi"), np.zeros(len(job.table))
    everybody = job.people.count if job.people else len(job.table)
    treatment, asking = replace(job.treatment, models=[*job.treatment.models, OwnK(_DEMAND)]), job
    for rounds in count():
        found = generalize(asking)
        every = np.arange(len(found.rows))
        cells = [labelled.column(name, every) for name, labelled in found.columns.items()]
        owners = job.table.select(filter(None, [person_column(job.table)])).take(found.rows)
        labels = {name: labelled.meanings for name, labelled in found.columns.items()}
        short = shortfall(Table([*cells, *owners.columns]), quasi, labels, population)
        if not short.fails.any():
            break
        rows = found.rows[short.fails]
        larger = np.floor(short.people[short.fails] * (1 + rounds * _IMPATIENCE)) + 1
        if (demands[rows] >= everybody).all():
            raise GuaranteeError(
                "Even as one group, the table's rows fit too few people of ``population``. Check "
                "that it includes them, and spells its values alike."
            )
        demands[rows] = np.minimum(np.maximum(larger, demands[rows]), everybody)
        table = job.table.with_columns([*job.table.columns, Column.from_numbers(_DEMAND, demands)])
        asking = replace(job, table=table, treatment=treatment)
    # The levels are the best for the demands, which need not be the least that would do.
    proof = {"optimal": False} if rounds and "optimal" in found.facts else {}
    return replace(found, facts={**found.facts, **proof})
