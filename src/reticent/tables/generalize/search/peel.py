"""Peel the cheapest groups off a block, keeping what remains fit to be a group itself."""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.core.kernels import kernel, lean
from reticent.tables.generalize.search.forest import Forest, join, joined_cost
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
)

#: Losses closer than this are equal: they are sums of 32-bit floats.
TIE = 1e-6
MAX_SEEDS = 256


class _Desk(NamedTuple):
    free: Bools
    #: The units that a group may grow over, with their distances; its members come first.
    near: Ints
    far: Array
    label: Ints
    #: The least that each seed's group can cost.
    bounds: Floats


@kernel
def peel_blocks(
    forest: Forest,
    points: Ints,
    tally: Tally,
    rules: Rules,
    bags: tuple[Bag, Bag],
    units: Ints,
    edges: Ints,
    share: float,
    group: Ints,
) -> None:
    """Put a ``share`` of each block's units in groups, each named after a member."""
    for block in range(len(edges) - 1):
        part = units[edges[block] : edges[block + 1]]
        size = len(part)
        seeds = min(size // max(rules.k // 8, 1) + 1, size, MAX_SEEDS, MAX_SEEDS**2 * 4 // size + 1)
        near, far = np.empty(size, np.int32), np.empty(size, np.float32)
        desk = _Desk(
            free=np.ones(size, np.bool_),
            near=near,
            far=far,
            label=points[0].copy(),
            bounds=np.empty(seeds),
        )
        distances = np.empty((seeds, size), np.float32)
        _peel(forest, points, tally, rules, bags, part, desk, distances, share, group)


@lean
def _peel(
    forest: Forest,
    points: Ints,
    tally: Tally,
    rules: Rules,
    bags: tuple[Bag, Bag],
    part: Ints,
    desk: _Desk,
    distances: Array,
    share: float,
    group: Ints,
) -> None:
    (bag, rest), bounds, size, left = bags, desk.bounds, len(part), len(part)
    for seed in range(len(bounds)):
        bounds[seed], point = 0, points[part[seed * size // len(bounds)]]
        for n in range(size):
            known = len(bounds) == size and n < seed
            distances[seed, n] = (
                distances[n, seed] if known else joined_cost(forest, point, points[part[n]], 2.0)
            )
    fill(rest, rules, tally, part)
    for _ in range(8 * size):
        seed, runner_up = _cheapest(bounds)
        if bounds[seed] == np.inf:
            return
        start = seed * size // len(bounds)
        if not desk.free[start]:
            bounds[seed] = np.inf
            continue
        count, cost = _grow(forest, points, tally, rules, bag, part, desk, distances[seed], start)
        bounds[seed] = cost
        if cost > runner_up + TIE or cost == np.inf:
            continue
        if cost > 0 and size - left >= share * size:
            return
        for n in desk.near[:count]:
            add(rest, rules, tally, part[n], OUT)
        if count < left and judge(rest, rules) != PASSES:
            count = _give_back(tally, rules, bags, part, desk.near, count)
        if count < left and judge(rest, rules) != PASSES:
            for n in desk.near[:count]:
                add(rest, rules, tally, part[n], IN)
            bounds[seed] = np.inf
            continue
        for n in desk.near[:count]:
            desk.free[n], group[part[n]] = False, part[start]
        left -= count


@lean
def _give_back(
    tally: Tally, rules: Rules, bags: tuple[Bag, Bag], part: Ints, members: Ints, count: int
) -> int:
    """Return spare members, single rows first, until the rest passes. Returns how many stay."""
    bag, rest = bags
    for bundles in range(2):
        for n in range(count - 1, 0, -1):
            unit = part[members[n]]
            if bundles or tally.rows[unit] == 1:
                add(bag, rules, tally, unit, OUT)
                if judge(bag, rules) != PASSES:
                    add(bag, rules, tally, unit, IN)
                    continue
                add(rest, rules, tally, unit, IN)
                count -= 1
                members[n] = members[count]
                if judge(rest, rules) == PASSES:
                    return count
    return count


@lean
def _cheapest(bounds: Floats) -> tuple[int, float]:
    best, least, runner_up = 0, np.inf, np.inf
    for seed in range(len(bounds)):
        if bounds[seed] < runner_up:
            if bounds[seed] < least:
                best, least, runner_up = seed, bounds[seed], least
            else:
                runner_up = bounds[seed]
    return best, runner_up


@lean
def _grow(
    forest: Forest,
    points: Ints,
    tally: Tally,
    rules: Rules,
    bag: Bag,
    part: Ints,
    desk: _Desk,
    distances: Array,
    start: int,
) -> tuple[int, float]:
    """Widen a seed's label by the least each time, until those under it pass. Returns how many."""
    near, far, label = desk.near, desk.far, desk.label
    near[0], free = start, 1
    for n in range(len(part)):
        if desk.free[n] and n != start:
            near[free], far[free] = n, distances[n]
            free += 1
    clear(bag)
    add(bag, rules, tally, part[start], IN)
    cost = join(forest, points[part[start]], points[part[start]], label)
    count = reach = 1
    while True:
        if reach < free and 2 * count >= reach:
            wider = min(max(4 * reach, 3 * rules.k + 10), free)
            _select_nearest(near[reach:free], far[reach:free], wider - reach)
            reach = wider
        best, least = -1, np.inf
        for n in range(count, reach):
            # A wider label only costs more, so the last figure is a floor under the next.
            if far[n] < least:
                far[n] = joined_cost(forest, label, points[part[near[n]]], least)
            if far[n] <= cost + TIE:
                add(bag, rules, tally, part[near[n]], IN)
                near[n], near[count], far[n] = near[count], near[n], far[count]
                best = n if best == count else best
                count += 1
            elif far[n] < least:
                best, least = n, far[n]
        if judge(bag, rules) == PASSES and (count < reach or reach == free):
            return count, cost
        if best >= 0:
            cost = join(forest, label, points[part[near[best]]], label)
        elif reach == free:
            return count, np.inf


@lean
def _select_nearest(near: Ints, far: Array, count: int) -> None:
    """Quickselect: bring the ``count`` nearest to the front."""
    low, high = 0, len(far) - 1
    while low < high and count <= high:
        pivot, up, down = far[(low + high) // 2], low, high
        while up <= down:
            while far[up] < pivot:
                up += 1
            while far[down] > pivot:
                down -= 1
            if up <= down:
                far[up], far[down], near[up], near[down] = far[down], far[up], near[down], near[up]
                up, down = up + 1, down - 1
        if count <= down:
            high = down
        elif count >= up:
            low = up
        else:
            return
