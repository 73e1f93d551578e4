"""Generalize a table's quasi-identifiers: group, search, and apply the plan to the rows."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.privacy.hierarchy import Hierarchy
from reticent.privacy.models import Model
from reticent.tables.generalize.labels import label_column
from reticent.tables.generalize.requirements import unreachable
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.treatment import Generalized, Treatment, person_column
from reticent.tables.verify import Groups, group_table


def generalize(
    table: Table, treatment: Treatment, suppress: int, randomness: Randomness
) -> Generalized:
    """``suppress`` is the most rows that may be left out."""
    progress("Grouping")
    started = time.perf_counter()
    problem = pose(table, treatment, suppress)
    if treatment.target and problem.hierarchies:
        from reticent.tables.generalize.targeted.methods import generalize_for_target

        found = generalize_for_target(problem, treatment, treatment.target)
        seconds = time.perf_counter() - started
        return replace(found, facts={**found.facts, "search_seconds": seconds})
    plan = solve(problem, treatment)
    facts = {**plan.facts, "search_seconds": time.perf_counter() - started}
    progress("Applying")
    group = group_of_row(problem, plan, randomness)
    rows = np.flatnonzero(group >= 0)
    columns = {name: label_column(problem, plan, name, group[rows]) for name in problem.hierarchies}
    return Generalized(rows, columns, facts)


def distributions(table: Table, models: Sequence[Model]) -> dict[Model, Column]:
    """For each relative model, its column's values, weighted by the people who hold them."""
    found = {}
    for model in models:
        if model.relative and (name := model.protected):
            groups = group_table(table, [], [name], person_column(table))
            classes = groups.classes(name, model.band_width) + 1
            sample = np.unique(classes, return_index=True)[1]
            found[model] = groups.table[name].take(sample).weighted(groups.holders(classes)[2])
    return found


def pose(
    table: Table, treatment: Treatment, suppress: int, trees: Mapping[str, Hierarchy] | None = None
) -> Problem:
    """``trees`` are for a part of a larger table, which keeps to the hierarchies of the whole."""
    weights = np.array([treatment.weights.get(name, 1.0) for name in treatment.schemes])
    return Problem(
        table.count(treatment.posed_columns(table)),
        trees or treatment.hierarchies(table),
        treatment.models,
        weights / weights.sum(),
        suppress,
        person_column(table),
        treatment.linked,
        floors=treatment.floors,
        whole=treatment.whole,
    )


def fitted(tree: Hierarchy, some: Column, whole: Column) -> Hierarchy:
    """The whole column's hierarchy, for some of its values."""
    return replace(tree, leaf_of_value=tree.leaf_of_value[some.places_in(whole)])


def solve(problem: Problem, treatment: Treatment) -> Plan:
    """A plan under which the models hold, or an error with the nearest setting that would work."""

    def obstacle() -> GuaranteeError | None:
        return unreachable(Groups(problem.counts, [], problem.person), problem.models)

    if treatment.method == "global" and problem.hierarchies:
        from reticent.tables.generalize.search.full_domain import search_global

        levels = [treatment.levels.get(name) for name in problem.hierarchies]
        settings = treatment.metric, treatment.time_limit, levels, treatment.search
        if plan := search_global(problem, *settings):
            return plan
        raise obstacle() or GuaranteeError("No generalization was found in time. Allow more.")
    if error := obstacle():
        raise error
    search = _search(problem, treatment)
    plan = search(problem)
    # Leaving rows out shifts the distribution that closeness is measured against.
    if (plan.group < 0).any() and any(model.relative for model in problem.models):
        from reticent.tables.generalize.search.settle import holds_against_itself

        if not holds_against_itself(problem, plan):
            return search(replace(problem, suppress=0))
    return plan


def _search(problem: Problem, treatment: Treatment) -> Callable[[Problem], Plan]:
    if not problem.hierarchies:
        return _one_group
    if treatment.method == "mondrian":
        from reticent.tables.generalize.search.mondrian import search_mondrian

        return search_mondrian
    if treatment.method == "suppress":
        from reticent.tables.generalize.search.blanking.suppression import search_suppress

        return search_suppress
    from reticent.tables.generalize.search.local import search_local

    return lambda problem: search_local(problem, treatment.quick)


def _one_group(problem: Problem) -> Plan:
    rows, none = problem.counts.rows, np.zeros((0, 1), np.int64)
    return Plan(np.arange(len(rows)), rows, np.zeros_like(rows), none, none)


def group_of_row(problem: Problem, plan: Plan, randomness: Randomness) -> Ints:
    of_row, order = problem.counts.of_row, np.argsort(plan.combination, kind="stable")
    if len(order) == len(problem.counts.rows):
        return plan.group[order][of_row]
    # Like rows are shared out at random: the source's order must not decide who goes where.
    rows = randomness.permutation(len(of_row))
    group = np.empty_like(rows)
    group[rows[np.argsort(of_row[rows], kind="stable")]] = np.repeat(
        plan.group[order], plan.rows[order]
    )
    return group
