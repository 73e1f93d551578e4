"""``anonymize --target``: regions, cuts for whole columns, or projections."""

import math
from dataclasses import replace

import numpy as np

from reticent.core.errors import GuaranteeError
from reticent.core.progress import progress
from reticent.tables.generalize.requirements import unreachable
from reticent.tables.generalize.search.heuristics import Search
from reticent.tables.generalize.search.problem import Problem
from reticent.tables.generalize.targeted.labels import label_boxes
from reticent.tables.generalize.targeted.task import Task
from reticent.tables.generalize.targeted.verify import least_classes
from reticent.tables.generalize.treatment import Generalized, Treatment
from reticent.tables.verify import Groups, Terms

#: See docs/performance/targeted.md.
_SEARCH: dict[str, Search] = {"mondrian": "annealing", "global": "bees", "decompose": "genetic"}
MOST_PROJECTIONS = 16


def generalize_for_target(problem: Problem, treatment: Treatment, target: str) -> Generalized:
    if error := unreachable(Groups(problem.counts, [], problem.person), problem.models):
        raise error
    search = treatment.search or _SEARCH[treatment.method]
    if treatment.method == "decompose":
        return _decompose(problem, treatment, target, search)
    task = Task.of(problem, target, treatment.schemes)
    if treatment.method == "global":
        from reticent.tables.generalize.targeted.grids import search_grids

        [boxes] = search_grids(task, search, treatment.time_limit)
    else:
        from reticent.tables.generalize.targeted.choice import search_regions

        boxes = search_regions(task, search, treatment.time_limit)
    progress("Applying")
    return Generalized(*label_boxes(task, boxes), {"target": target, **boxes.facts})


def _decompose(problem: Problem, treatment: Treatment, target: str, search: Search) -> Generalized:
    from reticent.tables.generalize.targeted.grids import search_grids

    within = [model for model in problem.models if target not in model.columns]
    task = Task.of(replace(problem, models=within), target, treatment.schemes)
    known = np.flatnonzero(~problem.counts.distinct[target].missing)
    commonest = known[np.argsort(-task.prior[known], kind="stable")]
    needed = math.ceil(least_classes(Terms([], problem.models), target))
    task = replace(task, joinable=True, everywhere=tuple(commonest[:needed].tolist()))
    tables = min(len(task.scales), MOST_PROJECTIONS)
    parts = search_grids(task, search, treatment.time_limit, tables)
    if not parts:
        raise GuaranteeError(
            f"Projections are joined on {target}, so the models must hold within each of its "
            "classes, and they do not. Lower ``k``, merge the rare classes, allow ``suppress``, or "
            "use another ``method``."
        )
    progress("Applying")
    rows, columns = label_boxes(task, parts[0])
    names, projections = list(columns), []
    for boxes in parts:
        cut = [name for name, low in zip(names, boxes.low, strict=True) if low.any()]
        cells = label_boxes(task, boxes, cut)[1]
        columns |= cells
        projections.append(list(cells))
    facts = {"target": target, **parts[0].facts, "projections": projections}
    return Generalized(rows, columns, facts)
