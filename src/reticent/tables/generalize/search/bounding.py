"""Branch and bound over every full-domain generalization, coarsest first.

The rows that one must suppress, every finer one must suppress too. That rules the finer ones out
if the rows are too many, and otherwise raises the least that they can lose.
"""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.core.kernels import lean
from reticent.tables.generalize.search.rollup import (
    CANDIDATE,
    SOURCE,
    Cache,
    Scratch,
    Space,
    evaluate,
)
from reticent.tables.generalize.search.tally import Rules

#: Rows that must be suppressed are stored in so many steps of the limit. One more is too many.
_STEPS = 254
_TOO_FINE = _STEPS + 1
#: One that misses the limit by this factor is raised while it still misses, to rule out more.
_FAR = 1.25
#: A source of their own pays each time that this many times fewer generalizations share one.
_SHARING_FACTOR = 6


class Frontier(NamedTuple):
    """The search's state, so that it can pause. A generalization's number is its levels' digits."""

    #: For each generalization, the rows that it must suppress; and whether it is known to fit.
    must: Array
    fits: Array
    #: The columns, most significant digit first, and each column's place value.
    order: Ints
    strides: Ints
    #: For each column and level, the least that it adds to the score: with no row suppressed,
    #: and on top of that for each step of suppression.
    floors: Floats
    slopes: Floats
    levels: Ints
    probe: Ints
    #: For each count of leading digits, the last value they had, and how many scored shared it.
    streaks: Ints
    #: Whether enough can share those digits for a source of their own to pay.
    shares_source: Array
    #: The numbers from this one up are known to be too coarse.
    skip_to: Ints
    stack: Ints
    best_levels: Ints
    best_score: Floats


def new_frontier(space: Space, best_levels: Ints, best_score: float) -> Frontier:
    heights, columns = space.heights, len(space.heights)
    order, strides = np.argsort(-space.values, kind="stable"), np.empty(columns, np.int64)
    strides[order] = heights.prod() // np.cumprod(heights[order])
    if space.discernibility:
        floors = np.zeros_like(space.plain_loss)
        rises = floors + space.suppress * space.rows / columns
    else:
        # A suppressed row loses everything, of which it had lost at most the level's worst loss.
        # The logarithm lies above its chord, so the bound holds at every step in between.
        most = space.plain_loss + space.suppress / space.rows * (1 - space.worst_loss)
        floors = space.weights[:, None] * np.log1p(space.plain_loss)
        rises = space.weights[:, None] * np.log1p(most) - floors
    return Frontier(
        must=np.zeros(heights.prod(), np.uint8),
        fits=np.zeros(heights.prod(), bool),
        order=order,
        strides=strides,
        floors=floors,
        slopes=rises / _STEPS,
        levels=heights - 1,
        probe=np.zeros(columns, np.int64),
        streaks=np.zeros((columns, 2), np.int64),
        shares_source=_worth_a_source(strides[order]),
        skip_to=np.array([heights.prod()]),
        stack=np.zeros(columns * heights.sum(), np.int64),
        best_levels=best_levels.copy(),
        best_score=np.array([best_score]),
    )


def _worth_a_source(sharing: Ints) -> Bools:
    """Given how many generalizations share each count of leading digits, where a source pays."""
    magnitude = np.log(sharing) // np.log(_SHARING_FACTOR)
    return np.asarray(np.diff(magnitude, append=0) < 0)


@lean
def advance(
    space: Space, cache: Cache, scratch: Scratch, rules: Rules, f: Frontier, left: int, until: int
) -> int:
    """Search the ``left`` lowest numbers until the clock passes ``until``. Returns those left."""
    levels = f.levels
    while left and scratch.clock[0] < until:
        left -= 1
        scratch.clock[0] += 2
        if f.must[left] != _TOO_FINE:
            must, floor, slope = f.must[left], 0.0, 0.0
            for column in range(len(levels)):
                floor += f.floors[column, levels[column]]
                slope += f.slopes[column, levels[column]]
                if levels[column] + 1 < space.heights[column]:
                    must = max(must, f.must[left + f.strides[column]])
            f.must[left] = must
            if must != _TOO_FINE and left < f.skip_to[0] and floor + slope * must < f.best_score[0]:
                _visit(space, cache, scratch, rules, f, left)
        for place in range(len(levels) - 1, -1, -1):
            column = f.order[place]
            levels[column] -= 1
            if levels[column] >= 0:
                break
            levels[column] = space.heights[column] - 1
    return left


@lean
def _visit(
    space: Space, cache: Cache, scratch: Scratch, rules: Rules, f: Frontier, number: int
) -> None:
    probe = f.probe
    for column in range(len(probe)):
        probe[column] = 0
    # Where many in a row share their leading digits, the finest such one is a small source for
    # the rest, and its discernibility is a floor under theirs.
    for place in range(len(probe)):
        column = f.order[place]
        probe[column], prefix = f.levels[column], number // f.strides[column]
        f.streaks[place, 1] = f.streaks[place, 1] + 1 if f.streaks[place, 0] == prefix else 0
        f.streaks[place, 0] = prefix
        if f.streaks[place, 1] == 2 and f.shares_source[place]:
            floor = evaluate(space, cache, scratch, rules, probe, SOURCE)[2]
            if space.discernibility and floor >= f.best_score[0]:
                f.skip_to[0] = prefix * f.strides[column]
                return
    if _missed_by(space, cache, scratch, rules, f, number) > _FAR:
        _rule_out(space, f, _highest_miss(space, cache, scratch, rules, f, number))


@lean
def _highest_miss(
    space: Space, cache: Cache, scratch: Scratch, rules: Rules, f: Frontier, number: int
) -> int:
    """Raise the probe's cheapest column while it still misses the limit. Returns its number."""
    probe, blocked = f.probe, 0
    while True:
        cheapest, least = -1, np.inf
        for column in range(len(probe)):
            level = probe[column]
            if level + 1 < space.heights[column] and not blocked >> column & 1:
                cost = space.plain_loss[column, level + 1] - space.plain_loss[column, level]
                if cost < least and not f.fits[number + f.strides[column]]:
                    cheapest, least = column, cost
        if cheapest < 0:
            return number
        probe[cheapest] += 1
        miss = _missed_by(space, cache, scratch, rules, f, number + f.strides[cheapest])
        if miss > 1:
            number += f.strides[cheapest]
            blocked = blocked if miss > _FAR else -1
        else:
            probe[cheapest] -= 1
            blocked |= 1 << cheapest


@lean
def _missed_by(
    space: Space, cache: Cache, scratch: Scratch, rules: Rules, f: Frontier, number: int
) -> float:
    """Score the probe. Returns the rows that it must suppress, as a multiple of the limit."""
    score, certain, _ = evaluate(space, cache, scratch, rules, f.probe, CANDIDATE)
    if score < f.best_score[0]:
        f.best_score[0] = score
        for column in range(len(f.probe)):
            f.best_levels[column] = f.probe[column]
    if certain > space.suppress:
        f.must[number] = _TOO_FINE
    else:
        f.must[number], f.fits[number] = certain * _STEPS // max(space.suppress, 1), True
    return float(certain / (space.suppress + 1e-9))


@lean
def _rule_out(space: Space, f: Frontier, number: int) -> None:
    """Mark everything finer than a generalization as too fine."""
    stack, waiting = f.stack, 1
    stack[0] = number
    while waiting:
        waiting -= 1
        number = stack[waiting]
        rest = np.uint32(number)
        for place in range(len(f.order) - 1, -1, -1):
            height, finer = (
                np.uint32(space.heights[f.order[place]]),
                number - f.strides[f.order[place]],
            )
            level, rest = rest % height, np.uint32(rest // height)
            if level and f.must[finer] != _TOO_FINE:
                f.must[finer], stack[waiting] = _TOO_FINE, finer
                waiting += 1
