"""Lower the loss of a block of groups by moving units between them. Every group keeps passing."""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.kernels import kernel, lean
from reticent.tables.generalize.search.forest import Forest, join, joined_cost
from reticent.tables.generalize.search.peel import TIE
from reticent.tables.generalize.search.tally import IN, PASSES, Bag, Rules, Tally, add, clear, judge

#: The group of suppressed units. It needs no models, and each of its cells loses everything.
_BIN = 0
#: A row is suppressed only for a clear gain, never for a tie.
_RELUCTANCE = 1.01
_NEAREST = 4
_SWAPS_TRIED = 24
_STAND_INS_TRIED = 512
#: How many units may be read for each in the block, which keeps huge groups from going quadratic.
_WORK_PER_UNIT = 400


class _Block(NamedTuple):
    forest: Forest
    tally: Tally
    rules: Rules
    bag: Bag
    #: For each unit: its number outside, stratum, point, group, and the next unit of that group.
    unit: Ints
    strata: Ints
    points: Ints
    home: Ints
    next: Ints
    #: For each unit, its group's label without it, and what its leaving would save.
    without: Ints
    saving: Floats
    #: For each group: first unit, label, loss per row, rows and people.
    head: Ints
    label: Ints
    cost: Floats
    rows: Ints
    people: Ints
    #: Moves to try, as (unit, to, from); and for each group, the cost of taking a unit in.
    moves: Ints
    price: Floats
    nearest: Ints
    members: Ints
    #: The work left, and the rows that the bin may hold.
    allowance: Ints


@kernel
def improve_blocks(
    forest: Forest,
    points: Ints,
    tally: Tally,
    rules: Rules,
    bag: Bag,
    strata: Ints,
    units: Ints,
    edges: Ints,
    room: Ints,
    group: Ints,
) -> None:
    """``units`` holds each block's groups one after another. A block may suppress ``room`` rows."""
    columns = points.shape[1]
    for number in range(len(edges) - 1):
        part = units[edges[number] : edges[number + 1]]
        size, groups = len(part), 1
        home, local = np.empty(size, np.int32), np.empty((size, columns), np.int32)
        layers = np.empty(size, np.int32)
        for n in range(size):
            groups += n == 0 or group[part[n]] != group[part[n - 1]]
            home[n], layers[n] = groups - 1, strata[part[n]]
            join(forest, points[part[n]], points[part[n]], local[n])
        block = _Block(
            forest=forest,
            tally=tally,
            rules=rules,
            bag=bag,
            unit=part,
            strata=layers,
            points=local,
            home=home,
            next=np.empty(size, np.int32),
            without=np.empty((size, columns), np.int32),
            saving=np.empty(size),
            head=np.empty(groups, np.int32),
            label=np.empty((groups, columns), np.int32),
            cost=np.empty(groups),
            rows=np.empty(groups, np.int64),
            people=np.empty(groups, np.int64),
            moves=np.empty((size, 3), np.int64),
            price=np.empty(groups),
            nearest=np.empty(_NEAREST, np.int32),
            members=np.empty(size, np.int32),
            allowance=np.empty(2, np.int64),
        )
        block.allowance[0], block.allowance[1] = _WORK_PER_UNIT * size, room[number]
        _improve(block)
        for n in range(size):
            group[part[n]] = -1 if home[n] == _BIN else part[block.head[home[n]]]


@lean
def _improve(b: _Block) -> None:
    for group in range(len(b.head)):
        b.head[group] = -1
    for unit in range(len(b.unit)):
        b.next[unit], b.head[b.home[unit]] = b.head[b.home[unit]], unit
    for group in range(len(b.head)):
        _refresh(b, group)
    for unit in range(len(b.unit)):
        if b.allowance[0] > 0 and b.home[unit] != _BIN and b.cost[b.home[unit]] > 0:
            _relocate(b, unit)
    for group in range(_BIN + 1, len(b.head)):
        if b.allowance[0] > 0 and b.cost[group] > 0:
            _dissolve(b, group)


@lean
def _refresh(b: _Block, group: int) -> bool:
    """Work out a group's figures again, and say whether it passes."""
    clear(b.bag)
    size, rows, unit, label = 0, 0, b.head[group], b.label[group]
    while unit >= 0:
        add(b.bag, b.rules, b.tally, b.unit[unit], IN)
        b.members[size], size, rows = unit, size + 1, rows + b.tally.rows[b.unit[unit]]
        unit = b.next[unit]
    b.rows[group], b.people[group] = rows, b.bag.totals[1] + b.bag.counts[0]
    b.allowance[0] -= size
    if group == _BIN or not size:
        b.cost[group] = group == _BIN
        return group != _BIN or rows <= b.allowance[1]
    # Each unit gets the join of those before it, and then of those after it.
    members, forest = b.members, b.forest
    join(forest, b.points[members[0]], b.points[members[0]], label)
    for n in range(1, size):
        join(forest, label, label, b.without[members[n]])
        join(forest, label, b.points[members[n]], label)
    cost = b.cost[group] = join(forest, label, label, label)
    join(forest, b.points[members[size - 1]], b.points[members[size - 1]], label)
    for n in range(size - 1, -1, -1):
        unit, without = members[n], b.without[members[n]]
        rest = join(
            forest, without if n else label, label if n < size - 1 or not n else without, without
        )
        b.saving[unit] = cost * rows - rest * (rows - b.tally.rows[b.unit[unit]])
        join(forest, label, b.points[unit], label)
    return judge(b.bag, b.rules) == PASSES


@lean
def _move(b: _Block, unit: int, group: int) -> None:
    before = b.head[b.home[unit]]
    if before == unit:
        b.head[b.home[unit]] = b.next[unit]
    else:
        while b.next[before] != unit:
            before = b.next[before]
        b.next[before] = b.next[unit]
    b.next[unit], b.head[group], b.home[unit] = b.head[group], unit, group


@lean
def _attempt(b: _Block, count: int) -> bool:
    """Make the first moves, and undo them unless every group passes and the loss is no higher."""
    for undo in range(2):
        for n in range(count):
            if not undo:
                b.moves[n, 2] = b.home[b.moves[n, 0]]
            _move(b, b.moves[n, 0], b.moves[n, 1 + undo])
        passes, gain = True, 0.0
        for group in range(len(b.head)):
            touched = False
            for n in range(count):
                touched |= b.moves[n, 1] == group or b.moves[n, 2] == group
            if touched:
                gain += b.cost[group] * b.rows[group]
                passes &= _refresh(b, group)
                gain -= b.cost[group] * b.rows[group]
        if undo or (passes and gain > -TIE):
            return not undo
    return False


@lean
def _propose(b: _Block, n: int, unit: int, group: int) -> None:
    b.moves[n, 0], b.moves[n, 1] = unit, group


@lean
def _price(b: _Block, unit: int, most: float) -> int:
    """Price a unit's joining each other group, exactly if below ``most``. Returns the cheapest."""
    rows, point, cheapest = b.tally.rows[b.unit[unit]], b.points[unit], _BIN
    b.price[_BIN] = rows * _RELUCTANCE if b.rows[_BIN] + rows <= b.allowance[1] else np.inf
    for group in range(_BIN + 1, len(b.head)):
        b.price[group] = np.inf
        if group != b.home[unit] and b.rows[group]:
            before, after = b.cost[group] * b.rows[group], b.rows[group] + rows
            cost = joined_cost(b.forest, b.label[group], point, (most + before) / after)
            b.price[group] = cost * after - before
            if b.price[group] < b.price[cheapest]:
                cheapest = group
    return cheapest


@lean
def _spare(b: _Block, unit: int) -> bool:
    return bool(b.people[b.home[unit]] - b.tally.people[b.unit[unit]] >= b.rules.k)


@lean
def _exchange(b: _Block, leaving: int, coming: int, most: float) -> float:
    """How much a group's loss rises if one unit takes another's place."""
    group, rows = b.home[leaving], b.tally.rows
    before = b.cost[group] * b.rows[group]
    after = b.rows[group] - rows[b.unit[leaving]] + rows[b.unit[coming]]
    cost = joined_cost(b.forest, b.without[leaving], b.points[coming], (most + before) / after)
    return float(cost * after - before)


@lean
def _relocate(b: _Block, unit: int) -> None:
    """Move a unit; or move it and fill its place with a spare one; or swap it."""
    target = _price(b, unit, np.inf)
    price = b.price[target]
    _propose(b, 0, unit, target)
    if price < b.saving[unit] + TIE and _spare(b, unit) and _attempt(b, 1):
        return
    b.price[_BIN] = np.inf
    for n in range(_NEAREST):
        nearest = _BIN
        for group in range(len(b.head)):
            nearest = group if b.price[group] < b.price[nearest] else nearest
        b.nearest[n], b.price[nearest] = nearest, np.inf
    # A partner with the same sensitive values leaves the models as they were.
    for alike in range(2):
        gain, partner = _best_stand_in(b, unit, target, price, alike)
        swapped = _best_swap(b, unit, gain, alike)
        if max(partner, swapped) < 0:
            return
        _propose(b, 0, unit, target if swapped < 0 else b.home[swapped])
        _propose(b, 1, partner if swapped < 0 else swapped, b.home[unit])
        if _attempt(b, 2):
            return


@lean
def _best_stand_in(
    b: _Block, unit: int, target: int, price: float, alike: int
) -> tuple[float, int]:
    """The gain and the spare unit that best fills the place of one that moves to ``target``."""
    best, partner = TIE, -1
    # In a block of large groups, an even sample of the units stands for all.
    step = len(b.unit) // _STAND_INS_TRIED + 1
    for other in range(unit % step, len(b.unit), step):
        offer, there = b.saving[other] - price, b.home[other]
        if offer + b.saving[unit] <= best or there == _BIN:
            continue
        if there == target or there == b.home[unit]:
            continue
        if _spare(b, other) and not (alike and b.strata[other] != b.strata[unit]):
            gain = offer - _exchange(b, unit, other, offer - best)
            if gain > best:
                best, partner = gain, other
    return best, partner


@lean
def _best_swap(b: _Block, unit: int, best: float, alike: int) -> int:
    """The unit of a near group whose swap gains more than ``best``, or -1."""
    partner = -1
    for group in b.nearest:
        other = b.head[group] if group != _BIN else -1
        for _ in range(_SWAPS_TRIED):
            if other < 0:
                break
            if not (alike and b.strata[other] != b.strata[unit]):
                rise = _exchange(b, other, unit, b.saving[unit] - best)
                if rise < b.saving[unit] - best:
                    gain = -rise - _exchange(b, unit, other, -rise - best)
                    if gain > best:
                        best, partner = gain, other
            other = b.next[other]
    return partner


@lean
def _dissolve(b: _Block, group: int) -> None:
    """Send each of a group's units to wherever it costs least."""
    budget, count, unit = b.cost[group] * b.rows[group], 0, b.head[group]
    while unit >= 0:
        target = _price(b, unit, budget)
        budget -= b.price[target]
        if budget < -TIE:
            return
        _propose(b, count, unit, target)
        count, unit = count + 1, b.next[unit]
    _attempt(b, count)
