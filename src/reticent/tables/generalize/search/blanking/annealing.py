"""The moves by which ``suppress`` blanks fewer cells. Costs are in cells of average weight.

A move pulls a unit, and those near it, into a new pattern. Each group that this leaves failing is
then refilled or dissolved, whichever is cheaper, and the whole move is kept or undone.
"""

import math

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.kernels import inline, lean
from reticent.tables.generalize.search.blanking.moves import (
    LOGGED,
    NONE,
    State,
    begin,
    draw,
    finish,
    has_room,
    move,
    new_state,
    people_of,
    repattern,
)
from reticent.tables.generalize.search.blanking.nearby import Nearby, patterns_of, price_of
from reticent.tables.generalize.search.tally import IN, PASSES, Bag, Rules, Tally, add, clear, judge

_NEVER = 1e18
#: What it is likely to cost to leave a group short, and so what it saves to fill one.
_SHORTAGE = 1.0
#: How far a move may be past its allowance, on the way to paying off.
_SLACK = 1.0
#: Breaks ties between donors, so that a move that failed may go another way next time.
_JITTER = 0.3
_ROUNDING = 1e-6
_REPAIRS, _WIDENINGS = 12, 4
#: Beyond k, how many of a point's units are looked at.
_LOOKS = 8


def start(near: Nearby, tally: Tally, k: int, group: Ints, blank: Bools) -> State:
    """``blank`` says for each column which groups lack it."""
    return new_state(near, tally, group, patterns_of(blank), steps=100 + 10 * k)


@lean
def sweep(near: Nearby, state: State, tally: Tally, rules: Rules, bag: Bag, heat: float) -> None:
    """One move for each unit that has a blank."""
    for unit in range(len(state.group)):
        price = state.price[state.group[unit]]
        if price > 0:
            allowed = _ROUNDING - heat * math.log(1 - draw(state))
            pattern = _propose(near, state, rules.k, near.point[unit])
            if price_of(near, pattern) <= price + allowed + _SLACK:
                group = begin(near, state, pattern)
                move(state, tally, unit, group)
                kept = _gather(near, state, tally, rules, bag, group) and _settle(
                    near, state, tally, rules, bag, allowed
                )
                finish(near, state, tally, kept)


@lean
def _propose(near: Nearby, state: State, k: int, point: int) -> np.uint64:
    """A pattern that joins a point to some of its neighbours, mostly the nearest."""
    width, pattern = near.neighbours.shape[1], np.uint64(0)
    for _ in range(_WIDENINGS):
        pattern |= near.differences[point, int(width * draw(state) ** 3)]
        company = 0
        for n in range(width):
            if not near.differences[point, n] & ~pattern:
                other = near.neighbours[point, n]
                company += near.start[other + 1] - near.start[other]
                if company >= k:
                    return np.uint64(pattern)
    return pattern


@lean
def _gather(near: Nearby, state: State, tally: Tally, rules: Rules, bag: Bag, group: int) -> bool:
    """Pull units in until the group passes, and then those that gain by it."""
    first = near.strata[state.head[group]]
    while has_room(state):
        passes = _passes(state, tally, rules, bag, group)
        lacks_variety = not passes and len(rules.table) > 0 and state.people[group] >= rules.k - 1
        donor, cost = _best_donor(
            near, state, tally, rules.k, group, first if lacks_variety else NONE
        )
        if passes and cost >= 0:
            return True
        if donor == NONE:
            break
        move(state, tally, donor, group)
    return False


@lean
def _settle(
    near: Nearby, state: State, tally: Tally, rules: Rules, bag: Bag, allowed: float
) -> bool:
    """Repair every group in the log, which grows meanwhile. True if that cost little enough."""
    step, repairs = 0, 0
    while step < state.sizes[LOGGED]:
        group = state.log[step, 1]
        if state.head[group] == NONE or _passes(state, tally, rules, bag, group):
            step += 1
            continue
        repairs += 1
        if repairs > _REPAIRS + rules.k or state.change[0] > allowed + _SLACK:
            return False
        if not (has_room(state) and _repair(near, state, tally, rules, group)):
            return False
    return bool(state.change[0] <= allowed)


@inline
def _passes(state: State, tally: Tally, rules: Rules, bag: Bag, group: int) -> bool:
    if state.people[group] < rules.k:
        return False
    if not len(tally.counter):
        return True
    clear(bag)
    unit = state.head[group]
    while unit != NONE:
        add(bag, rules, tally, unit, IN)
        unit = state.after[unit]
    return judge(bag, rules) == PASSES


@lean
def _repair(near: Nearby, state: State, tally: Tally, rules: Rules, group: int) -> bool:
    """One step for a group that fails: it takes a unit in, or gives them all away."""
    k, unit = rules.k, state.head[group]
    unlike = near.strata[unit] if state.people[group] >= k else NONE
    donor, cost = _best_donor(near, state, tally, k, group, unlike)
    refilling, dissolving = cost * max(k - state.people[group], 1), 0.0
    while unit != NONE and dissolving < refilling + _SHORTAGE:
        dissolving += _best_home(near, state, tally, k, unit)[2]
        unit = state.after[unit]
    if donor != NONE and refilling <= dissolving:
        move(state, tally, donor, group)
        return True
    while state.head[group] != NONE:
        unit = state.head[group]
        home, pattern, _ = _best_home(near, state, tally, k, unit)
        if home == NONE or not has_room(state):
            return False
        repattern(near, state, home, pattern)
        move(state, tally, unit, home)
    return True


@inline
def _some_units(near: Nearby, state: State, k: int, point: int) -> tuple[int, int]:
    first = np.int64(near.start[point])
    size = min(near.start[point + 1] - first, k + _LOOKS)
    spare = near.start[point + 1] - first - size
    if spare:
        first += int((spare + 1) * draw(state))
    return int(first), int(first + size)


@lean
def _best_donor(
    near: Nearby, state: State, tally: Tally, k: int, group: int, unlike: int
) -> tuple[int, float]:
    """The unit that fits a group and is cheapest to pull in, outside the stratum ``unlike``."""
    point, shown = near.point[state.head[group]], ~state.pattern[group]
    best, least = NONE, _NEVER
    for n in range(near.neighbours.shape[1]):
        if near.differences[point, n] & shown:
            continue
        first, last = _some_units(near, state, k, near.neighbours[point, n])
        for unit in range(first, last):
            own = state.group[unit]
            if own == group or near.strata[unit] == unlike:
                continue
            cost = tally.rows[unit] * (state.price[group] - state.price[own]) + _JITTER * draw(
                state
            )
            if state.people[own] < k:
                cost -= _SHORTAGE
            elif state.people[own] - people_of(tally, unit) < k:
                cost += _SHORTAGE
            if cost < least:
                best, least = unit, cost
    return best, least


@lean
def _best_home(
    near: Nearby, state: State, tally: Tally, k: int, unit: int
) -> tuple[int, np.uint64, float]:
    """The other group that is cheapest to join, its pattern then, and the cost."""
    point, own, rows = near.point[unit], state.group[unit], tally.rows[unit]
    best, pattern, least = NONE, np.uint64(0), _NEVER
    for n in range(near.neighbours.shape[1]):
        difference = near.differences[point, n]
        if rows * price_of(near, difference) - _SHORTAGE >= least:
            break
        first, last = _some_units(near, state, k, near.neighbours[point, n])
        for member in range(first, last):
            group = state.group[member]
            if group == own:
                continue
            wider, price = state.pattern[group] | difference, state.price[group]
            if wider != state.pattern[group]:
                price = price_of(near, wider)
            cost = rows * price + state.rows[group] * (price - state.price[group])
            if state.people[group] < k:
                cost -= _SHORTAGE
            if cost < least:
                best, pattern, least = group, wider, cost
    return best, pattern, least - rows * state.price[own]
