"""Let cheap groups widen, and take in at once all that they then cover of costlier ones.

Where a model asks for rare values, groups hold hundreds, and single moves would take too long.
"""

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.kernels import lean
from reticent.tables.generalize.search.distances import COLUMNS, LANES, SHARED, padded, row_of
from reticent.tables.generalize.search.regrouping import (
    BIN,
    WORK,
    Block,
    attempt,
    close_groups,
    count_members,
    open_groups,
)
from reticent.tables.generalize.search.tally import IN, OUT, PASSES, add, judge

_SWEEPS = 3


@lean
def absorb_blocks(
    b: Block, units: Ints, edges: Ints, room: Ints, seed: int, group: Ints, losses: Floats
) -> None:
    """Every unit must be a lane."""
    np.random.seed(seed)
    for block in range(len(edges) - 1):
        part = units[edges[block] : edges[block + 1]]
        groups = open_groups(b, part, group, room[block])
        for _ in range(_SWEEPS):
            for target in range(BIN + 1, groups):
                cost = _best_label(b, target) if b.limits[WORK] > 0 else -1
                if cost >= 0:
                    attempt(b, _gather(b, target, groups, cost))
        close_groups(b, part, group, losses)


@lean
def _best_label(b: Block, target: int) -> int:
    """The loss per row of the group's best label, at most one column wider; -1 if none gains.

    ``joined`` then has that loss for the lanes that the label covers.
    """
    d, lanes, member = b.distances, b.lanes, b.head[target]
    joined, shared, count = lanes.joined, d.sizes[SHARED], padded(d.sizes[LANES])
    for n in range(count):
        joined[n] = shared
    for place in range(d.sizes[COLUMNS]):
        column = d.columns[place]
        row, before = d.rows[row_of(d, column, member)], lanes.widths[column, member]
        for n in range(count):
            joined[n] += max(before, row[n])
    best, widened, width = 0, -1, 0
    for place in range(d.sizes[COLUMNS]):
        column = d.columns[place]
        tried = lanes.widths[column, member] - (place == 0)
        for level in range(d.forest.whole_cost.shape[1]):
            after = d.forest.whole_cost[d.nodes[column, member], level]
            if after > tried:
                tried, gain = after, _gain(b, target, column, after)
                if gain > best:
                    best, widened, width = gain, column, after
    if widened < 0:
        return -1
    row, before = d.rows[row_of(d, widened, member)], lanes.widths[widened, member]
    for n in range(count):
        joined[n] += max(width, row[n]) - max(before, row[n])
    return int(b.cost[target] + width - before)


@lean
def _gain(b: Block, target: int, column: int, width: int) -> int:
    """What it would save to give a column this width, if no model stood in the way."""
    d, lanes, member = b.distances, b.lanes, b.head[target]
    row, before = d.rows[row_of(d, column, member)], lanes.widths[column, member]
    others, after = np.int32(b.cost[target] - before), np.int32(width)
    cost, gain = np.int32(others + after), np.int64(0)
    for n in range(d.sizes[LANES]):
        covered = (row[n] <= after) & (np.int32(lanes.joined[n] - max(before, row[n])) == others)
        saved = max(lanes.cost[n] - cost, 0) * np.int32(lanes.rows[n])
        gain += saved if covered & (lanes.offer[n] >= 0) else 0
    return int(gain - (width - before) * b.rows[target])


@lean
def _gather(b: Block, target: int, groups: int, cost: int) -> int:
    """Propose the covered units that both sides can bear to move. Returns how many."""
    count_members(b, b.other_bag, target)
    count = 0
    for source in range(BIN + 1, groups):
        found, unit = 0, b.head[source] if b.cost[source] > cost else -1
        while unit >= 0:
            b.members[found] = unit
            found += (b.lanes.joined[unit] == cost) & (b.lanes.offer[unit] >= 0)
            unit = b.next[unit]
        if found:
            count_members(b, b.bag, source)
        # Batches double while they pass, so that few are judged.
        start, batch = 0, found
        while start < found and b.limits[WORK] > 0:
            units = b.members[start : min(start + batch, found)]
            if _can_pour(b, units):
                for unit in units:
                    b.moves[count, 0], b.moves[count, 1] = unit, target
                    count += 1
                start, batch = start + len(units), 2 * len(units)
            else:
                start, batch = start + (len(units) == 1), (len(units) + 1) // 2
    return count


@lean
def _can_pour(b: Block, units: Ints) -> bool:
    """Move units from one bag to the other, and back again unless both then pass."""
    b.limits[WORK] -= len(units) + (b.bag.totals[0] + b.other_bag.totals[0]) // 8
    for back in range(2):
        for unit in units:
            add(b.bag, b.rules, b.tally, b.unit[unit], IN if back else OUT)
            add(b.other_bag, b.rules, b.tally, b.unit[unit], OUT if back else IN)
        if not back and judge(b.other_bag, b.rules) == PASSES and judge(b.bag, b.rules) == PASSES:
            return True
    return False
