"""Cut points into small blocks of similar ones, differently each time, in n log n."""

import numpy as np

from reticent.core.arrays import Floats, Ints, Words
from reticent.core.kernels import kernel, lean
from reticent.tables.generalize.search.forest import Forest, meeting_level
from reticent.tables.generalize.search.tally import PASSES, Bag, Rules, Tally, fill, judge

_SAMPLE = 48


@kernel
def cut_into_blocks(
    forest: Forest,
    points: Ints,
    tally: Tally,
    rules: Rules,
    bag: Bag,
    strata: Ints,
    units: Ints,
    size: int,
    tries: int,
    seed: int,
) -> Ints:
    """Reorder ``units``, and return the blocks' edges.

    With ``strata``, every block meets the models, even if that leaves it above ``size``. After
    so many ``tries`` at a clean cut, each stratum is halved on its own.
    """
    np.random.seed(seed)
    columns = points.shape[1]
    sample, pivots = np.empty(_SAMPLE, np.int32), np.empty(columns, np.uint64)
    merits = np.empty(columns)
    # The left edge is on top of ``edges``, and the right edges still to reach are on ``ends``.
    edges, ends = np.zeros(len(units) + 1, np.int64), np.empty(len(units) + 1, np.int64)
    ends[0], waiting, done = len(units), 1, 0
    while waiting:
        part, middle = units[edges[done] : ends[waiting - 1]], 0
        if len(part) > size:
            _rate_cuts(forest, points, part, sample, pivots, merits)
            favourite = _best(merits)
            for _ in range(tries):
                column = _best(merits)
                if merits[column] > 0 and not middle:
                    merits[column] = 0
                    middle = _partition(forest, points, part, column, pivots[column])
                    if len(strata) and not _both_pass(tally, rules, bag, part, middle):
                        middle = 0
            if not middle and not len(strata):
                middle = len(part) // 2
            if not middle:
                middle = _halve_each_stratum(forest, points, strata, part, favourite)
                if not _both_pass(tally, rules, bag, part, middle):
                    middle = 0
        if middle:
            ends[waiting] = edges[done] + middle
            waiting += 1
        else:
            waiting, done = waiting - 1, done + 1
            edges[done] = ends[waiting]
    return edges[: done + 1]


@lean
def _rate_cuts(
    forest: Forest, points: Ints, part: Ints, sample: Ints, pivots: Words, merits: Floats
) -> None:
    """Each column's best cut on a sample: one that is even, with far-apart sides."""
    sample = sample[: len(part)]
    for n in range(len(sample)):
        pick = n + int(np.random.random() * (len(part) - n))
        part[n], part[pick] = part[pick], part[n]
    for column in range(points.shape[1]):
        for n in range(len(sample)):
            node, place = points[part[n], column], n
            while place and forest.code[sample[place - 1]] > forest.code[node]:
                sample[place] = sample[place - 1]
                place -= 1
            sample[place] = node
        merits[column], luck = 0, 0.3 + np.random.random()
        for n in range(1, len(sample)):
            if sample[n - 1] != sample[n]:
                level = meeting_level(forest, column, sample[n - 1], sample[n])
                merit = (forest.cost[sample[n], level] + 1e-9) * n * (len(sample) - n) * luck
                if merit > merits[column]:
                    merits[column], pivots[column] = merit, forest.code[sample[n - 1]]


@lean
def _best(merits: Floats) -> int:
    best = 0
    for column in range(len(merits)):
        if merits[column] > merits[best]:
            best = column
    return best


@lean
def _partition(forest: Forest, points: Ints, part: Ints, column: int, pivot: int) -> int:
    middle = 0
    for n in range(len(part)):
        unit = part[n]
        part[n], part[middle] = part[middle], unit
        middle += forest.code[points[unit, column]] <= pivot
    return middle


@lean
def _both_pass(tally: Tally, rules: Rules, bag: Bag, part: Ints, middle: int) -> bool:
    fill(bag, rules, tally, part[:middle])
    if judge(bag, rules) != PASSES:
        return False
    fill(bag, rules, tally, part[middle:])
    return judge(bag, rules) == PASSES


@kernel
def _halve_each_stratum(forest: Forest, points: Ints, strata: Ints, part: Ints, column: int) -> int:
    """Both halves get the same mix of sensitive values, so they pass where no clean cut does."""
    keys = np.empty(len(part), np.uint64)
    for n, unit in enumerate(part):
        place = forest.code[points[unit, column]] >> np.uint64(24)
        keys[n] = np.uint64(strata[unit]) << np.uint64(40) | place
    order = np.argsort(keys)
    units, left, right, start = part.copy(), 0, len(part), 0
    for stop in range(1, len(part) + 1):
        if stop == len(part) or strata[units[order[stop]]] != strata[units[order[start]]]:
            middle = start + stop // 2 - left
            for n in range(start, stop):
                if n < middle:
                    part[left] = units[order[n]]
                    left += 1
                else:
                    right -= 1
                    part[right] = units[order[n]]
            start = stop
    return left
