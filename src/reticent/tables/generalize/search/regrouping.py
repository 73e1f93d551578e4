"""A block of groups between which units move. A move stands only if every group still passes."""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.core.kernels import inline, lean
from reticent.tables.generalize.search.distances import (
    COLUMNS,
    SHARED,
    Distances,
    new_distances,
    new_rows,
    open_block,
    padded,
    width,
)
from reticent.tables.generalize.search.forest import WHOLE, Forest
from reticent.tables.generalize.search.tally import (
    IN,
    PASSES,
    Bag,
    Rules,
    Tally,
    add,
    clear,
    judge,
    new_bag,
    people_in,
)

#: The group of suppressed units. It needs no models, and each of its cells loses everything.
BIN = 0
#: How many units a round may read, and the limits for each unit of the table. Without these, huge
#: groups would take quadratic time.
_WORK, _LEAST_WORK, _MOST_WORK = 6_000_000, 60, 400
#: The places in ``Block.limits``.
WORK, ROOM = range(2)


class _Lanes(NamedTuple):
    """What is known of each unit, laid out for loops over all of them."""

    home: Ints
    #: For each column, its group's width; and that width without it.
    widths: Ints
    without: Ints
    #: Its group's loss per row; and that without it.
    cost: Ints
    narrowed: Ints
    #: Its own rows, its group's, and what its leaving would save if the group could spare it.
    rows: Array
    group_rows: Array
    offer: Array
    #: For the unit in hand: the loss per row, and the price, of its joining each lane's group.
    joined: Ints
    price: Array
    price_bits: Ints
    #: Its own group's loss per row with each lane in its place, and the most that this can gain.
    replaced: Ints
    hope: Array


class Block(NamedTuple):
    distances: Distances
    tally: Tally
    rules: Rules
    bag: Bag
    other_bag: Bag
    strata: Ints
    lanes: _Lanes
    #: For each unit: its number outside, its neighbours in its group's list, and any other member.
    unit: Ints
    next: Ints
    previous: Ints
    mate: Ints
    #: For each group: first unit, loss per row, rows and people.
    head: Ints
    cost: Ints
    rows: Ints
    people: Ints
    #: The groups that some moves touch, one group's units, and moves as (unit, to, from).
    touched: Ints
    members: Ints
    moves: Ints
    #: The work left, and the rows that the bin may hold.
    limits: Ints
    most_lanes: int
    work_per_unit: int


def new_block(
    forest: Forest,
    points: Ints,
    tally: Tally,
    rules: Rules,
    strata: Ints,
    size: int,
    most_lanes: int,
) -> Block:
    """Room for up to ``size`` units. Of more than ``most_lanes``, a sample are lanes."""
    home, cost, narrowed, joined, replaced = new_rows(5, size)
    rows, group_rows, offer, price, hope = new_rows(5, size, np.float32)
    lanes = _Lanes(
        home=home,
        widths=new_rows(points.shape[1], size),
        without=new_rows(points.shape[1], size),
        cost=cost,
        narrowed=narrowed,
        rows=rows,
        group_rows=group_rows,
        offer=offer,
        joined=joined,
        price=price,
        price_bits=price.view(np.int32),
        replaced=replaced,
        hope=hope,
    )
    lists = (
        "unit",
        "next",
        "previous",
        "mate",
        "head",
        "cost",
        "rows",
        "people",
        "touched",
        "members",
    )
    return Block(
        distances=new_distances(forest, points, size, min(size, most_lanes)),
        tally=tally,
        rules=rules,
        bag=new_bag(rules),
        other_bag=new_bag(rules),
        strata=strata,
        lanes=lanes,
        **{name: np.empty(size + 2, np.int64) for name in lists},
        moves=np.empty((size + 1, 3), np.int64),
        limits=np.empty(2, np.int64),
        most_lanes=most_lanes,
        work_per_unit=min(max(_WORK // len(points), _LEAST_WORK), _MOST_WORK),
    )


@lean
def open_groups(b: Block, part: Ints, group: Ints, room: int) -> int:
    """Take in some groups' units, which stand one group after another. Returns how many groups.

    The first is the bin, which may take ``room`` rows.
    """
    groups = _shuffle_in(b, part, group)
    b.limits[WORK], b.limits[ROOM] = b.work_per_unit * len(part), room
    open_block(b.distances, part, min(len(part), b.most_lanes))
    for number in range(groups):
        _passes(b, number)
        _refresh(b, number)
    return groups


@lean
def close_groups(b: Block, part: Ints, group: Ints, losses: Floats) -> None:
    """Name each group anew after a random member, and note each unit's loss per row."""
    for n in range(len(part)):
        home = b.lanes.home[n]
        group[part[n]] = -1 if home == BIN else part[b.head[home]]
        losses[part[n]] = b.cost[home] / WHOLE


@lean
def _shuffle_in(b: Block, part: Ints, group: Ints) -> int:
    """Shuffle the units, and list each group's. Returns how many groups there are."""
    home, groups, name = b.lanes.home, 1, -1
    for n in range(len(part)):
        unit, place = part[n], int(np.random.random() * (n + 1))
        groups += group[unit] != name
        name = group[unit]
        part[n], home[n] = part[place], home[place]
        part[place], home[place] = unit, groups - 1
    for n in range(len(part), padded(len(part))):
        home[n] = BIN
    for number in range(groups):
        b.head[number] = -1
    for n in range(len(part)):
        b.unit[n], b.lanes.rows[n] = part[n], b.tally.rows[part[n]]
        _join(b, n, home[n])
    return groups


@lean
def count_members(b: Block, bag: Bag, group: int) -> int:
    """Make the bag hold just this group, and return its rows."""
    clear(bag)
    rows, unit = 0, b.head[group]
    while unit >= 0:
        add(bag, b.rules, b.tally, b.unit[unit], IN)
        rows += b.tally.rows[b.unit[unit]]
        b.limits[WORK] -= 1
        unit = b.next[unit]
    return rows


@lean
def _passes(b: Block, group: int) -> bool:
    """Whether a group passes, or is empty. This counts its people for ``_refresh``."""
    rows = count_members(b, b.bag, group)
    b.people[group] = people_in(b.bag)
    if group == BIN:
        return bool(rows <= b.limits[ROOM])
    return rows == 0 or judge(b.bag, b.rules) == PASSES


@lean
def _refresh(b: Block, group: int) -> None:
    """Work out a group's figures again."""
    d, lanes, members = b.distances, b.lanes, b.members
    size, rows, unit = 0, 0, b.head[group]
    while unit >= 0:
        members[size], lanes.narrowed[unit] = unit, d.sizes[SHARED]
        size, rows = size + 1, rows + b.tally.rows[b.unit[unit]]
        b.mate[unit] = b.head[group] if b.next[unit] < 0 else b.next[unit]
        unit = b.next[unit]
    b.rows[group], b.cost[group] = rows, WHOLE * (group == BIN)
    if group == BIN or size == 0:
        return
    cost = d.sizes[SHARED]
    for place in range(d.sizes[COLUMNS]):
        cost += _measure_widths(b, d.columns[place], size)
    b.cost[group] = cost
    for n in range(size):
        unit = members[n]
        lanes.cost[unit], lanes.group_rows[unit] = cost, rows
        spare = b.people[group] - b.tally.people[b.unit[unit]] >= b.rules.k
        lanes.offer[unit] = saving(b, unit) if spare else -np.inf


@inline
def _measure_widths(b: Block, column: int, size: int) -> int:
    """The members' width in a column, which the two lowest and highest codes give."""
    d, lanes, codes = b.distances, b.lanes, b.distances.codes[column]
    low = next_low = ~np.uint64(0)
    high = next_high = np.uint64(0)
    for n in range(size):
        code = codes[np.uint64(b.members[n])]
        low, next_low = min(low, code), min(next_low, max(low, code))
        high, next_high = max(high, code), max(next_high, min(high, code))
    whole = width(d, column, b.members[0], low ^ high)
    for n in range(size):
        unit = np.uint64(b.members[n])
        code = codes[unit]
        others = (next_low if code == low else low) ^ (next_high if code == high else high)
        without = width(d, column, b.mate[unit], others) if size > 1 else whole
        lanes.widths[column, unit], lanes.without[column, unit] = whole, without
        lanes.narrowed[unit] += without
    return int(whole)


@inline
def saving(b: Block, unit: int) -> int:
    group = b.lanes.home[unit]
    left = b.rows[group] - b.tally.rows[b.unit[unit]]
    return int(b.cost[group] * b.rows[group] - b.lanes.narrowed[unit] * left)


@lean
def _join(b: Block, unit: int, group: int) -> None:
    first = b.head[group]
    b.next[unit], b.previous[unit], b.head[group], b.lanes.home[unit] = first, -1, unit, group
    if first >= 0:
        b.previous[first] = unit


@lean
def _move(b: Block, unit: int, group: int) -> None:
    before, after = b.previous[unit], b.next[unit]
    if before < 0:
        b.head[b.lanes.home[unit]] = after
    else:
        b.next[before] = after
    if after >= 0:
        b.previous[after] = before
    _join(b, unit, group)


@lean
def attempt(b: Block, count: int) -> bool:
    """Make the first moves, and undo them unless every group passes and the loss is no higher."""
    moves, touched = b.moves, 0
    for n in range(count):
        moves[n, 2] = b.lanes.home[moves[n, 0]]
        _move(b, moves[n, 0], moves[n, 1])
        for side in range(2):
            place, b.touched[touched] = 0, moves[n, 2 - side]
            while b.touched[place] != b.touched[touched]:
                place += 1
            touched += place == touched
    passing = gain = 0
    while passing < touched and _passes(b, b.touched[passing]):
        passing += 1
    if passing == touched:
        for n in range(touched):
            group = b.touched[n]
            gain += b.cost[group] * b.rows[group]
            _refresh(b, group)
            gain -= b.cost[group] * b.rows[group]
        if gain >= 0:
            return True
    for n in range(count - 1, -1, -1):
        _move(b, moves[n, 0], moves[n, 2])
    if passing == touched:
        for n in range(touched):
            _passes(b, b.touched[n])
            _refresh(b, b.touched[n])
    return False
