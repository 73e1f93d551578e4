"""Cut points into small blocks of similar ones, differently each time, in n log n."""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Floats, Ints, Words
from reticent.core.kernels import lean
from reticent.tables.generalize.search.forest import Forest, meeting_level
from reticent.tables.generalize.search.tally import PASSES, Bag, Rules, Tally, fill, judge, new_bag

_SAMPLE = 48


class Cutter(NamedTuple):
    forest: Forest
    points: Ints
    tally: Tally
    rules: Rules
    bag: Bag
    #: Where it is not empty, every block meets the models, even if that leaves it too large.
    strata: Ints
    #: The edges that are settled, and the right edges still to reach.
    edges: Ints
    ends: Ints
    #: Units are sorted by these.
    keys: Words
    spare: Ints
    #: For each column, the last code on the left of its best cut, and how good that is.
    pivots: Words
    merits: Floats


def new_cutter(
    forest: Forest, points: Ints, tally: Tally, rules: Rules, strata: Ints, size: int
) -> Cutter:
    """Room to cut so many units."""
    return Cutter(
        *(forest, points, tally, rules, new_bag(rules), strata),
        edges=np.zeros(size + 1, np.int64),
        ends=np.empty(size + 1, np.int64),
        keys=np.empty(size, np.uint64),
        spare=np.empty(size, np.int32),
        pivots=np.empty(points.shape[1], np.uint64),
        merits=np.empty(points.shape[1]),
    )


@lean
def cut_into_blocks(c: Cutter, units: Ints, size: int, tries: int, seed: int) -> int:
    """Reorder ``units``, fill in the blocks' ``edges``, and return how many blocks there are."""
    np.random.seed(seed)
    c.ends[0], waiting, done = len(units), 1, 0
    while waiting:
        part = units[c.edges[done] : c.ends[waiting - 1]]
        middle = _cut(c, part, tries) if len(part) > size else 0
        if middle:
            c.ends[waiting] = c.edges[done] + middle
            waiting += 1
        else:
            waiting, done = waiting - 1, done + 1
            c.edges[done] = c.ends[waiting]
    return done


@lean
def _cut(c: Cutter, part: Ints, tries: int) -> int:
    """Where the two sides meet, or 0. After so many clean cuts fail, each stratum is halved."""
    _rate_cuts(c, part)
    favourite = _best(c.merits)
    for _ in range(tries):
        column = _best(c.merits)
        if c.merits[column] > 0:
            c.merits[column] = 0
            middle = _partition(c, part, column)
            if not len(c.strata) or _both_pass(c, part, middle):
                return middle
    if not len(c.strata):
        return len(part) // 2
    middle = _halve_each_stratum(c, part, favourite)
    return middle if _both_pass(c, part, middle) else 0


@lean
def _rate_cuts(c: Cutter, part: Ints) -> None:
    """Each column's best cut on a sample: one that is even, with far-apart sides."""
    forest, keys, nodes, size = c.forest, c.keys, c.spare, min(len(part), _SAMPLE)
    for n in range(size):
        pick = n + int(np.random.random() * (len(part) - n))
        part[n], part[pick] = part[pick], part[n]
    for column in range(c.points.shape[1]):
        for n in range(size):
            nodes[n] = c.points[part[n], column]
            keys[n] = forest.code[nodes[n]]
        _sort(keys, nodes[:size])
        c.merits[column], luck = 0, 0.3 + np.random.random()
        for n in range(1, size):
            if nodes[n - 1] != nodes[n]:
                level = meeting_level(forest, column, nodes[n - 1], nodes[n])
                merit = (forest.cost[nodes[n], level] + 1e-9) * n * (size - n) * luck
                if merit > c.merits[column]:
                    c.merits[column], c.pivots[column] = merit, keys[n - 1]


@lean
def _sort(keys: Words, values: Ints) -> None:
    """Shell's sort, which needs no memory and is quick to compile."""
    gap = 1
    while 48 * gap < len(values):
        gap = 9 * gap // 4 + 1
    while gap:
        for place in range(gap, len(values)):
            key, value, hole = keys[place], values[place], np.uint64(place)
            while hole >= np.uint64(gap) and keys[hole - np.uint64(gap)] > key:
                keys[hole], values[hole] = (
                    keys[hole - np.uint64(gap)],
                    values[hole - np.uint64(gap)],
                )
                hole -= np.uint64(gap)
            keys[hole], values[hole] = key, value
        gap = 4 * gap // 9 if gap != 2 else 1


@lean
def _best(merits: Floats) -> int:
    best = 0
    for column in range(len(merits)):
        if merits[column] > merits[best]:
            best = column
    return best


@lean
def _partition(c: Cutter, part: Ints, column: int) -> int:
    middle, pivot = 0, c.pivots[column]
    for n in range(len(part)):
        unit = part[n]
        part[n], part[middle] = part[middle], unit
        middle += c.forest.code[np.uint32(c.points[np.uint32(unit), column])] <= pivot
    return middle


@lean
def _both_pass(c: Cutter, part: Ints, middle: int) -> bool:
    fill(c.bag, c.rules, c.tally, part[:middle])
    if judge(c.bag, c.rules) != PASSES:
        return False
    fill(c.bag, c.rules, c.tally, part[middle:])
    return judge(c.bag, c.rules) == PASSES


@lean
def _halve_each_stratum(c: Cutter, part: Ints, column: int) -> int:
    """Both halves get the same mix of sensitive values, so they pass where no clean cut does."""
    units, left, right, start = c.spare[: len(part)], 0, len(part), 0
    for n in range(len(part)):
        place = c.forest.code[c.points[part[n], column]] >> np.uint64(24)
        units[n], c.keys[n] = part[n], np.uint64(c.strata[part[n]]) << np.uint64(40) | place
    _sort(c.keys, units)
    for stop in range(1, len(part) + 1):
        if stop == len(part) or c.strata[units[stop]] != c.strata[units[start]]:
            middle = start + stop // 2 - left
            for n in range(start, stop):
                if n < middle:
                    part[left] = units[n]
                    left += 1
                else:
                    right -= 1
                    part[right] = units[n]
            start = stop
    return left
