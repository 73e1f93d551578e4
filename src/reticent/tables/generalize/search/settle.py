"""Checks on a finished grouping, for what the groups' own counters cannot tell one at a time."""

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.kernels import lean
from reticent.tables.generalize.search.counters import spare_copy
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.search.tally import (
    PASSES,
    Bag,
    Rules,
    Tally,
    fill,
    judge,
    new_bag,
    refer_to,
)
from reticent.tables.generalize.search.units import tally_of_parts


def passing(tally: Tally, rules: Rules, group: Ints) -> Bools:
    """Which groups pass, given each unit's group or -1."""
    units = np.argsort(group, kind="stable").astype(np.int32)
    edges = np.searchsorted(group[units], np.arange(group.max() + 2))
    passes = np.empty(len(edges) - 1, bool)
    _judge_each(new_bag(rules), rules, tally, units, edges, passes)
    return passes


@lean
def _judge_each(
    bag: Bag, rules: Rules, tally: Tally, units: Ints, edges: Ints, passes: Bools
) -> None:
    for group in range(len(passes)):
        fill(bag, rules, tally, units[edges[group] : edges[group + 1]])
        passes[group] = edges[group] == edges[group + 1] or judge(bag, rules) == PASSES


def holds_against_itself(problem: Problem, plan: Plan) -> bool:
    """Whether the groups also pass with the rows that are kept as the whole table."""
    tally = tally_of_parts(problem, plan.combination, plan.rows, np.arange(len(plan.rows)))
    rules = against(tally, problem.counters[1], plan.group >= 0)
    return bool(passing(tally, rules, plan.group).all())


def against(tally: Tally, rules: Rules, kept: Bools) -> Rules:
    """The rules, with the units that are kept as the table that groups are compared with."""
    own, bag = spare_copy(rules), new_bag(rules)
    fill(bag, own, tally, np.flatnonzero(kept).astype(np.int32))
    refer_to(bag, own)
    return own
