"""Lower the loss of a block of groups by moving one or two units at a time."""

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.kernels import lean
from reticent.tables.generalize.search.distances import (
    COLUMNS,
    LANES,
    SHARED,
    lowest,
    padded,
    row_of,
    width,
)
from reticent.tables.generalize.search.forest import WHOLE
from reticent.tables.generalize.search.regrouping import (
    BIN,
    ROOM,
    WORK,
    Block,
    attempt,
    close_groups,
    open_groups,
    saving,
)

#: A row is suppressed only for a clear gain, never for a tie.
_BIN_PRICE = WHOLE + WHOLE // 100
#: A gain below this may be the rounding of 32-bit floats.
_LEAST_GAIN = WHOLE >> 20
_NO_PRICE = 1 << 62


@lean
def improve_blocks(
    b: Block, units: Ints, edges: Ints, room: Ints, seed: int, group: Ints, losses: Floats
) -> None:
    np.random.seed(seed)
    home = b.lanes.home
    for block in range(len(edges) - 1):
        part = units[edges[block] : edges[block + 1]]
        groups = open_groups(b, part, group, room[block])
        for unit in range(len(part)):
            if b.limits[WORK] > 0 and home[unit] != BIN and b.cost[home[unit]] > 0:
                _relocate(b, unit)
        for number in range(BIN + 1, groups):
            if b.limits[WORK] > 0 and b.cost[number] > 0:
                _dissolve(b, number)
        close_groups(b, part, group, losses)


@lean
def _cheapest_home(b: Block, unit: int) -> tuple[int, int]:
    """The other group that takes a unit in for the least, and that price."""
    d, lanes, count = b.distances, b.lanes, padded(b.distances.sizes[LANES])
    joined, shared = lanes.joined, d.sizes[SHARED]
    for n in range(count):
        joined[n] = shared
    for place in range(d.sizes[COLUMNS]):
        row, widths = d.rows[row_of(d, d.columns[place], unit)], lanes.widths[d.columns[place]]
        for n in range(count):
            joined[n] += max(widths[n], row[n])
    own, own_rows = lanes.home[unit], lanes.rows[unit]
    for n in range(count):
        widening = np.float32(np.int32(joined[n] - lanes.cost[n])) * lanes.group_rows[n]
        price = widening + np.float32(joined[n]) * own_rows
        closed = (lanes.home[n] == own) | (lanes.home[n] == BIN)
        lanes.price[n] = np.float32(np.inf) if closed else price
    # Positive floats are in the order of their bits, and whole numbers are quicker to compare.
    lane, rows = lowest(lanes.price_bits, count)[1], b.tally.rows[b.unit[unit]]
    least = rows * _BIN_PRICE if b.rows[BIN] + rows <= b.limits[ROOM] else _NO_PRICE
    if lanes.price[lane] >= least:
        return BIN, least
    group = int(lanes.home[lane])
    return group, joined[lane] * (b.rows[group] + rows) - b.cost[group] * b.rows[group]


@lean
def _relocate(b: Block, unit: int) -> None:
    """Move a unit; or move it and fill its place with a spare one; or swap it."""
    lanes, moves = b.lanes, b.moves
    # One that neither widens its group nor can be spared is still found as another's partner.
    if lanes.narrowed[unit] == lanes.cost[unit] and lanes.offer[unit] < 0:
        return
    target, price = _cheapest_home(b, unit)
    moves[0, 0], moves[0, 1] = unit, target
    if lanes.offer[unit] >= 0 and price <= saving(b, unit) and attempt(b, 1):
        return
    if not _rate_partners(b, unit, price):
        return
    # A partner with the same sensitive values leaves the models as they were.
    for alike in range(2):
        partner, swapped = _best_partner(b, unit, target, price, alike)
        if partner < 0:
            return
        moves[0, 1] = lanes.home[partner] if swapped else target
        moves[1, 0], moves[1, 1] = partner, lanes.home[unit]
        if attempt(b, 2):
            return


@lean
def _rate_partners(b: Block, unit: int, price: int) -> bool:
    """Bound what each lane can gain in a unit's place. Returns whether any can."""
    d, lanes, count = b.distances, b.lanes, padded(b.distances.sizes[LANES])
    replaced, shared = lanes.replaced, d.sizes[SHARED]
    for n in range(count):
        replaced[n] = shared
    for place in range(d.sizes[COLUMNS]):
        column = d.columns[place]
        row, rest = d.rows[row_of(d, column, b.mate[unit])], lanes.without[column, unit]
        for n in range(count):
            replaced[n] += max(rest, row[n])
    own, rows, cost = lanes.home[unit], lanes.rows[unit], np.float32(lanes.cost[unit])
    staying, paid, hopeful = lanes.group_rows[unit] - rows, np.float32(price), np.int32(0)
    for n in range(count):
        here, theirs = np.float32(replaced[n]), np.float32(lanes.cost[n])
        rise = (here - cost) * staying + here * lanes.rows[n] - cost * rows
        # A lane's leaving narrows its group no more with this unit in it than without.
        there = np.float32(np.int32(lanes.joined[n] - lanes.cost[n] + lanes.narrowed[n]))
        others = lanes.group_rows[n] - lanes.rows[n]
        swap = (theirs - there) * others + theirs * lanes.rows[n] - there * rows
        stand_in = lanes.offer[n] - paid
        hope = (swap if swap > stand_in else stand_in) - rise
        closed = (lanes.home[n] == own) | (lanes.home[n] == BIN)
        hope = np.float32(0) if closed else hope
        lanes.hope[n] = hope
        hopeful = np.int32(hopeful + (hope > np.float32(_LEAST_GAIN)))
    return bool(hopeful > 0)


@lean
def _best_partner(b: Block, unit: int, target: int, price: int, alike: int) -> tuple[int, bool]:
    """The lane that gains most in a unit's place, or -1; and whether the unit takes the lane's."""
    d, lanes, own = b.distances, b.lanes, b.lanes.home[unit]
    best, partner, swapped, bar = _LEAST_GAIN, -1, False, np.float32(_LEAST_GAIN)
    for other in range(d.sizes[LANES]):
        if lanes.hope[other] <= bar:
            continue
        if alike and b.strata[b.unit[other]] != b.strata[b.unit[unit]]:
            continue
        there, extra = lanes.home[other], b.tally.rows[b.unit[other]] - b.tally.rows[b.unit[unit]]
        fall = b.cost[own] * b.rows[own] - lanes.replaced[other] * (b.rows[own] + extra)
        if lanes.offer[other] >= 0 and there != target and fall + saving(b, other) - price > best:
            best, partner, swapped = fall + saving(b, other) - price, other, False
        cost = d.sizes[SHARED]
        for place in range(d.sizes[COLUMNS]):
            column = d.columns[place]
            apart = width(d, column, unit, d.codes[column, unit] ^ d.codes[column, b.mate[other]])
            cost += max(apart, lanes.without[column, other])
        gain = fall + b.cost[there] * b.rows[there] - cost * (b.rows[there] - extra)
        if gain > best:
            best, partner, swapped = gain, other, True
        bar = np.float32(best)
    return partner, swapped


@lean
def _dissolve(b: Block, group: int) -> None:
    """Send each of a group's units to wherever it costs least."""
    budget, count, unit = b.cost[group] * b.rows[group], 0, b.head[group]
    while unit >= 0:
        target, price = _cheapest_home(b, unit)
        budget -= price
        if budget < 0:
            return
        b.moves[count, 0], b.moves[count, 1] = unit, target
        count, unit = count + 1, b.next[unit]
    attempt(b, count)
