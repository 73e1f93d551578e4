"""The ``mondrian`` method: cut the widest column while every part passes. Regions never overlap.

A category is cut into all the children of its node. A number or a date is cut in two, on the
coarsest line of its grid that works.
"""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.core.kernels import kernel, lean
from reticent.core.progress import progress
from reticent.tables.generalize.search.forest import Forest, build_forest, join, meeting_level
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.search.tally import (
    IN,
    OUT,
    PASSES,
    Bag,
    Rules,
    Tally,
    add,
    clear,
    fill,
    judge,
    new_bag,
)

_STEP = 1 << 16
_UNCUT = 255


class _Regions(NamedTuple):
    """A region is a run of ``units``, and is known by where it starts."""

    units: Ints
    #: Where it ends; negated if it is suppressed.
    end: Ints
    #: For each column, the level of the grid lines that bound it below and above.
    lines: Array
    #: For each column, the last leaf that is a number or a date; or -1.
    last_ordered: Ints
    #: The rows that may still be suppressed.
    room: Ints


def search_mondrian(problem: Problem) -> Plan:
    forest, (tally, rules) = build_forest(problem), problem.counters
    trees, size = list(problem.hierarchies.values()), len(tally.rows)
    points = np.ascontiguousarray(problem.nodes.T + forest.offsets[:-1])
    # A linked person may span a grid line, so then only whole nodes are cut.
    ordered = np.array([tree.ordered if problem.owner is None else 0 for tree in trees])
    regions = _Regions(
        units=np.arange(size, dtype=np.int32),
        end=np.full(size, size),
        lines=np.full((size, len(trees), 2), _UNCUT, np.uint8),
        last_ordered=np.where(ordered > 0, forest.offsets[:-1] + ordered - 1, -1),
        room=np.array([problem.suppress]),
    )
    start, starts = 0, []
    while start < size:
        progress("Cutting", start / size)
        done = _cut(forest, points, tally, rules, (new_bag(rules), new_bag(rules)), regions, start)
        starts.append(done)
        start = abs(int(regions.end[done[-1]]))
    return _plan(problem, regions, np.concatenate(starts), ordered)


def _plan(problem: Problem, regions: _Regions, starts: Ints, ordered: Ints) -> Plan:
    lows, highs = [], []
    for column, (name, tree) in enumerate(problem.hierarchies.items()):
        nodes = problem.nodes[column, regions.units]
        first = np.minimum.reduceat(tree.first[nodes], starts)
        last = np.maximum.reduceat(tree.last[nodes], starts)
        floor = problem.floors.get(name, 0)
        node = tree.common(first, last, floor)
        is_run = (last < ordered[column]) & (tree.level[node] > 1)
        lines = np.minimum(regions.lines[starts, column].T, tree.level[node] - 1)
        below, above = np.maximum(lines, floor)
        lows.append(np.where(is_run, tree.paths[below, first], node))
        highs.append(np.where(is_run, tree.paths[above, last], node))
    ends = regions.end[starts]
    group = np.repeat(np.where(ends > 0, np.arange(len(ends)), -1), abs(ends) - starts)
    rows = problem.counts.rows[regions.units]
    return Plan(regions.units, rows, group, np.array(lows), np.array(highs))


@kernel
def _cut(
    forest: Forest,
    points: Ints,
    tally: Tally,
    rules: Rules,
    bags: tuple[Bag, Bag],
    regions: _Regions,
    start: int,
) -> Ints:
    """Finish some regions from ``start`` on, and return their starts."""
    label, widths = points[0].copy(), np.empty(points.shape[1])
    finished, count = np.empty(_STEP, np.int64), 0
    while start < len(points) and count < _STEP:
        end, was_cut = regions.end[start], False
        part = regions.units[start : max(end, start)]
        _measure(forest, points, part, label, widths)
        while not was_cut:
            column = 0
            for other in range(len(widths)):
                column = other if widths[other] > widths[column] else column
            if widths[column] < 0:
                break
            widths[column] = -1
            keys, before = np.empty(len(part), np.uint64), part.copy()
            for n, unit in enumerate(before):
                keys[n] = forest.code[points[unit, column]]
            for n, place in enumerate(np.argsort(keys)):
                part[n] = before[place]
            nodes, top = points[:, column], label[column]
            was_cut = _cut_column(forest, nodes, tally, rules, bags, regions, start, column, top)
        if not was_cut:
            finished[count], count, start = start, count + 1, abs(end)
    return finished[:count]


@lean
def _measure(forest: Forest, points: Ints, part: Ints, label: Ints, widths: Floats) -> None:
    """The region's label, and each column's loss; -1 where it has nothing to cut."""
    for column in range(len(widths)):
        widths[column] = -1
    if len(part):
        join(forest, points[part[0]], points[part[0]], label)
    for unit in part:
        join(forest, label, points[unit], label)
    for column in range(len(widths) if len(part) else 0):
        whole = False
        for unit in part:
            whole |= points[unit, column] == label[column]
        widths[column] = -1 if whole else forest.cost[label[column], 0]


@lean
def _cut_column(
    forest: Forest,
    nodes: Ints,
    tally: Tally,
    rules: Rules,
    bags: tuple[Bag, Bag],
    regions: _Regions,
    start: int,
    column: int,
    top: int,
) -> bool:
    part, ordered = regions.units[start : regions.end[start]], regions.last_ordered[column]
    level = meeting_level(forest, column, top, nodes[part[0]])
    if level > 1 and nodes[part[-1]] <= ordered:
        middle, line = _best_line(forest, nodes, tally, rules, bags, part, column)
        if middle:
            _open_region(regions, start, start + middle, start + len(part))
            regions.end[start] = start + middle
            regions.lines[start, column, 1] = regions.lines[start + middle, column, 0] = line
        return middle > 0
    # The first pass counts what would fail, and the second cuts.
    kept = lost = 0
    for cutting in range(2):
        first = 0
        for n in range(1, len(part) + 1):
            if n < len(part):
                apart = meeting_level(forest, column, nodes[part[n - 1]], nodes[part[n]]) == level
                if not apart or (level > 1 and nodes[part[n]] <= ordered):
                    continue
            fill(bags[0], rules, tally, part[first:n])
            passes, rows = judge(bags[0], rules) == PASSES, 0
            for unit in part[first:n]:
                rows += tally.rows[unit]
            if cutting:
                _open_region(regions, start, start + first, (start + n) * (1 if passes else -1))
            if passes:
                kept += rows
            else:
                lost += rows
            first = n
        if not cutting:
            if lost > regions.room[0] or lost > kept * forest.cost[top, 0] / 2:
                return False
            regions.room[0] -= lost
    return True


@lean
def _open_region(regions: _Regions, parent: int, start: int, end: int) -> None:
    regions.end[start] = end
    for column in range(regions.lines.shape[1]):
        for side in range(2):
            regions.lines[start, column, side] = regions.lines[parent, column, side]


@lean
def _best_line(
    forest: Forest,
    nodes: Ints,
    tally: Tally,
    rules: Rules,
    bags: tuple[Bag, Bag],
    part: Ints,
    column: int,
) -> tuple[int, int]:
    """The coarsest, and then the most even, cut that both sides pass; and its grid's level."""
    left, right = bags
    clear(left)
    fill(right, rules, tally, part)
    middle, best = 0, 1
    for n in range(1, len(part)):
        add(left, rules, tally, part[n - 1], IN)
        add(right, rules, tally, part[n - 1], OUT)
        level = meeting_level(forest, column, nodes[part[n - 1]], nodes[part[n]])
        evener = abs(2 * n - len(part)) < abs(2 * middle - len(part))
        better = level > best or (level == best > 1 and evener)
        if better and judge(left, rules) == PASSES and judge(right, rules) == PASSES:
            middle, best = n, level
    return middle, best - 1
