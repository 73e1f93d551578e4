"""The ``suppress`` method: a cell is released as it is or as ``*``, and as few as possible go.

``local`` finds a first grouping, and annealing improves it, block by block.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import UsageError
from reticent.core.progress import progress
from reticent.io.table import group_codes
from reticent.privacy.cover import unroll
from reticent.privacy.hierarchy import Hierarchy
from reticent.tables.generalize.search.blanking import annealing
from reticent.tables.generalize.search.blanking.nearby import BLANK, MOST_COLUMNS, find_nearby
from reticent.tables.generalize.search.counters import closed_under_union
from reticent.tables.generalize.search.local import group_locally
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.search.settle import passing
from reticent.tables.generalize.search.tally import Rules, Tally, new_bag
from reticent.tables.generalize.search.units import strata

#: Finding each point's neighbours takes time in the square of this.
_BLOCK_POINTS = 16_000
#: The moves in a table whose groups are small, and the fewest and most rounds that make them.
_MOVES, _LEAST_ROUNDS, _MOST_ROUNDS = 450_000, 2, 400
_SMALL_GROUP = 6
#: How much longer a move takes where counting people is not enough.
_WITH_RULES = 4
#: How many more cells a move may usually blank, in the first round and in the last.
_HOT, _COLD = 0.45, 0.12


def search_suppress(problem: Problem) -> Plan:
    trees = list(problem.hierarchies.values())
    if len(trees) > MOST_COLUMNS:
        raise UsageError(
            f"Blanking takes at most {MOST_COLUMNS} columns, and there are {len(trees)}. Name only "
            "those that outsiders could know."
        )
    floors = [problem.floors.get(name, 0) for name in problem.hierarchies]
    flat = dict(zip(problem.hierarchies, map(_flattened, trees, floors), strict=True))
    flat_problem = replace(problem, hierarchies=flat, floors={}, suppress=0)
    units, group = group_locally(flat_problem, quick=True)
    nodes = problem.nodes[:, units.sample]
    # A linked person whose rows differ in a column can only be released without it.
    exact = [
        tree.level[row] <= floor for tree, row, floor in zip(trees, nodes, floors, strict=True)
    ]
    codes, rules = np.where(exact, nodes, BLANK), flat_problem.counters[1]
    layers = strata(problem, units)
    better = _anneal(codes, problem.weights * len(trees), layers, units.tally, rules, group)
    # Groups with the same cells are released as one, which may fail where each of them passed.
    alike = group_codes(list(_shared(codes, better) + 1), int(better.max()) + 1)[0][better]
    if closed_under_union(rules) or passing(units.tally, rules, alike).all():
        group = better
    shared = _shared(codes, group)
    cells = np.where(shared == BLANK, np.array([[tree.root] for tree in trees]), shared)
    return Plan(units.combination, units.rows, group[units.unit], cells, cells)


def _flattened(tree: Hierarchy, level: int) -> Hierarchy:
    """The nodes of one level, straight under the top."""
    nodes = tree.paths[level] - tree.paths[level, 0]
    count = int(nodes[-1]) + 1
    paths = np.array([np.arange(count), np.full(count, count)], np.int32)
    return Hierarchy([""] * count, paths, nodes[tree.leaf_of_value], tree.name, np.ones(count, int))


def _shared(codes: Ints, group: Ints) -> Ints:
    """For each column and group, the code that all of its units have, or ``BLANK``."""
    order = np.argsort(group, kind="stable")
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    low, high = (end.reduceat(codes[:, order], starts, axis=1) for end in (np.minimum, np.maximum))
    return np.where(low == high, low, BLANK)


def _anneal(
    codes: Ints, weights: Floats, layers: Ints, tally: Tally, rules: Rules, group: Ints
) -> Ints:
    """A better group for each unit, numbered from 0."""
    # Blocks share the columns that have few values, which are seldom worth blanking.
    columns = np.argsort([len(np.unique(row)) for row in codes])
    point, first = group_codes(list(codes[columns] + 1), len(group))
    blocks = math.ceil(len(first) / _BLOCK_POINTS)
    block_of_group = np.empty(group.max() + 1, np.int64)
    block_of_group[group] = point * blocks // len(first)
    order = np.lexsort((point, block_of_group[group]))
    starts = np.flatnonzero(np.diff(block_of_group[group][order])) + 1
    rounds = _rounds(np.bincount(group)[(_shared(codes, group) == BLANK).any(axis=0)], rules)

    def improve(units: Ints) -> Ints:
        own, part = np.unique(group[units], return_inverse=True)[1], _take(tally, units)
        near = find_nearby(codes[:, units], point[units], weights, layers[units], rules.k)
        state = annealing.start(near, part, rules.k, own, _shared(codes[:, units], own) == BLANK)
        bag = new_bag(rules)
        for heat in [*np.geomspace(_HOT, _COLD, rounds), 0.0, 0.0]:
            annealing.sweep(near, state, part, rules, bag, float(heat))
        return state.group

    better, parts = np.empty(len(group), np.int64), np.split(order, starts)
    progress("Blanking")
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for number, found in enumerate(threads.map(improve, parts)):
            progress("Blanking", (number + 1) / len(parts))
            better[parts[number]] = found.astype(np.int64) * len(parts) + number
    return np.unique(better, return_inverse=True)[1]


def _rounds(sizes: Ints, rules: Rules) -> int:
    """Given the units of each group that has blanks. A move's work grows with their square."""
    if not len(sizes):
        return 0
    work = max(sizes.mean() / _SMALL_GROUP, 1) ** 2 * (_WITH_RULES if len(rules.table) else 1)
    return max(int(min(_MOVES / sizes.sum(), _MOST_ROUNDS) / work), _LEAST_ROUNDS)


def _take(tally: Tally, units: Ints) -> Tally:
    entries = unroll(tally.start[units], tally.start[units + 1])[1]
    start = np.append(0, np.cumsum(np.diff(tally.start)[units])).astype(np.int32)
    counters = tally.counter[entries], tally.weight[entries]
    return Tally(tally.rows[units], tally.people[units], start, *counters)
