"""Peel the cheapest groups off a block, keeping what remains fit to be a group itself."""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.kernels import lean
from reticent.tables.generalize.search.distances import (
    COLUMNS,
    NEVER,
    Distances,
    lowest,
    new_distances,
    new_rows,
    open_block,
    padded,
    row_of,
)
from reticent.tables.generalize.search.forest import Forest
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

#: Seeds are thinned out where groups are large, or the block is.
_SEEDS_PER_GROUP, _MOST_SEEDS = 16, 1024
#: A block is left once so many times its units have been in groups that the rest could not spare.
_WASTE_PER_UNIT = 4
#: Members of a large group are given back in so many batches.
_MOST_RETURNS = 32


class Peeler(NamedTuple):
    distances: Distances
    tally: Tally
    rules: Rules
    #: The growing group, and the block's free units.
    bag: Bag
    rest: Bag
    #: For each unit: ``NEVER`` once it has a group, and the growing group's loss with it.
    taken: Ints
    joined: Ints
    members: Ints
    #: The least that each seed's group can cost.
    bounds: Ints
    #: For each column, the seed's row of distances and the growing group's width.
    rows: Ints
    widths: Ints


def new_peeler(forest: Forest, points: Ints, tally: Tally, rules: Rules, size: int) -> Peeler:
    """Room for blocks of up to ``size`` units."""
    taken, joined, members, bounds = new_rows(4, size)
    rows, widths = np.empty((2, points.shape[1]), np.int32)
    return Peeler(
        distances=new_distances(forest, points, size, size),
        tally=tally,
        rules=rules,
        bag=new_bag(rules),
        rest=new_bag(rules),
        taken=taken,
        joined=joined,
        members=members,
        bounds=bounds,
        rows=rows,
        widths=widths,
    )


@lean
def peel_blocks(p: Peeler, units: Ints, edges: Ints, share: float, group: Ints) -> None:
    """Put a ``share`` of each block's units in groups, each named after a member."""
    for block in range(len(edges) - 1):
        _peel(p, units[edges[block] : edges[block + 1]], share, group)


@lean
def _peel(p: Peeler, part: Ints, share: float, group: Ints) -> None:
    size = left = len(part)
    open_block(p.distances, part, size)
    for n in range(padded(size)):
        p.taken[n], p.bounds[n] = NEVER * (n >= size), NEVER
    seed = 0
    while seed < size:
        count, p.bounds[seed] = _grow(p, part, seed)
        seed += max(count // _SEEDS_PER_GROUP, size // _MOST_SEEDS) + 1
    fill(p.rest, p.rules, p.tally, part)
    grown, count, patience = -1, 0, _WASTE_PER_UNIT * size
    while patience > 0:
        cost, seed, _ = lowest(p.bounds, size)
        if cost == NEVER or (cost > 0 and size - left >= share * size):
            return
        if grown < 0 or p.bounds[grown] > cost:
            count, p.bounds[seed] = _grow(p, part, seed)
            grown = seed
            continue
        taken = _take(p, part, count, left)
        for member in p.members[:taken]:
            p.taken[member], p.bounds[member] = NEVER, NEVER
            group[part[member]] = part[p.members[0]]
        patience -= 0 if taken else count
        left, p.bounds[grown], grown = left - taken, NEVER, -1


@lean
def _take(p: Peeler, part: Ints, count: int, left: int) -> int:
    """Take the grown group from the rest, and return how many of its members it can keep.

    It gives spare ones back, single rows first, until the rest passes too.
    """
    members, step = p.members, count // _MOST_RETURNS + 1
    _pour(p, part, members[:count], p.rest, OUT)
    if count == left or judge(p.rest, p.rules) == PASSES:
        return count
    for bundles in range(2 if step == 1 else 1):
        for start in range(count - step, 0, -step):
            if step == 1 and not bundles and p.tally.rows[part[members[start]]] > 1:
                continue
            some = members[start : start + step]
            _pour(p, part, some, p.bag, OUT)
            if judge(p.bag, p.rules) != PASSES:
                _pour(p, part, some, p.bag, IN)
                continue
            _pour(p, part, some, p.rest, IN)
            count -= step
            for n in range(step):
                members[start + n] = members[count + n]
            if judge(p.rest, p.rules) == PASSES:
                return count
    _pour(p, part, members[:count], p.rest, IN)
    return 0


@lean
def _pour(p: Peeler, part: Ints, members: Ints, bag: Bag, sign: int) -> None:
    for member in members:
        add(bag, p.rules, p.tally, part[member], sign)


@lean
def _grow(p: Peeler, part: Ints, start: int) -> tuple[int, int]:
    """Widen a seed's label by the least each time, until those under it pass.

    Returns how many they are, and the label's loss in the columns that differ.
    """
    d, joined, lanes = p.distances, p.joined, padded(len(part))
    for n in range(lanes):
        joined[n] = p.taken[n]
    for place in range(d.sizes[COLUMNS]):
        p.rows[place], p.widths[place] = row_of(d, d.columns[place], start), 0
        row = d.rows[p.rows[place]]
        for n in range(lanes):
            joined[n] += row[n]
    clear(p.bag)
    count = 0
    while True:
        cost, first, last = lowest(joined, len(part))
        if cost >= NEVER:
            return count, NEVER
        for place in range(d.sizes[COLUMNS]):
            row, before = d.rows[p.rows[place]], p.widths[place]
            after = row[first]
            if after > before:
                p.widths[place] = after
                for n in range(lanes):
                    joined[n] += max(after, row[n]) - max(before, row[n])
        for n in range(first, last + 1):
            if joined[n] == cost:
                add(p.bag, p.rules, p.tally, part[n], IN)
                joined[n] += NEVER
                p.members[count] = n
                count += 1
        if judge(p.bag, p.rules) == PASSES:
            return count, cost
