"""Groups that change one unit at a time, with a log by which a move is undone."""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Floats, Ints, Words
from reticent.core.kernels import inline, lean
from reticent.tables.generalize.search.blanking.nearby import Nearby, price_of
from reticent.tables.generalize.search.tally import Tally

NONE = -1
#: The places in ``State.sizes``.
FREE, LOGGED = range(2)
#: The price of a group that is in the list of free ones.
_UNUSED = -1.0


class State(NamedTuple):
    #: Each unit's group, and the units beside it in that group's list.
    group: Ints
    after: Ints
    before: Ints
    #: Each group's first unit, its blanked columns, their weight, and its rows.
    head: Ints
    pattern: Words
    price: Floats
    rows: Ints
    #: At least as many as its people, some of whom may be in several of its units.
    people: Ints
    #: The groups that are empty.
    free: Ints
    #: Each step of the current move: a unit and the group that it left; or NONE and a group whose
    #: pattern was the logged one.
    log: Ints
    logged_patterns: Words
    sizes: Ints
    #: What the current move has added to the cost.
    change: Floats
    #: The state of a generator. Its draws protect nothing.
    seed: Words


def new_state(near: Nearby, tally: Tally, group: Ints, patterns: Words, steps: int) -> State:
    """``steps`` is the most that a move may take."""
    units, groups = len(group), len(group) + 1
    state = State(
        group=np.full(units, NONE, np.int32),
        after=np.full(units, NONE, np.int32),
        before=np.full(units, NONE, np.int32),
        head=np.full(groups, NONE, np.int32),
        pattern=np.pad(patterns, (0, groups - len(patterns))),
        price=np.zeros(groups),
        rows=np.zeros(groups, np.int64),
        people=np.zeros(groups, np.int64),
        free=np.arange(groups, dtype=np.int32)[::-1].copy(),
        log=np.zeros((steps, 2), np.int32),
        logged_patterns=np.zeros(steps, np.uint64),
        sizes=np.array([groups - len(patterns), 0]),
        change=np.zeros(1),
        seed=np.ones(1, np.uint64),
    )
    _fill(near, state, tally, group.astype(np.int32))
    return state


@lean
def _fill(near: Nearby, state: State, tally: Tally, group: Ints) -> None:
    for unit in range(len(group)):
        state.price[group[unit]] = price_of(near, state.pattern[group[unit]])
        _link(state, tally, unit, group[unit])


@inline
def draw(state: State) -> float:
    """A number from 0 up to 1, by Knuth's linear congruential generator."""
    state.seed[0] = state.seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(state.seed[0] >> np.uint64(40)) / (1 << 24)


@inline
def people_of(tally: Tally, unit: int) -> int:
    return int(max(tally.people[unit], 1))


@inline
def _link(state: State, tally: Tally, unit: int, group: int) -> None:
    old, rows, people = state.group[unit], tally.rows[unit], people_of(tally, unit)
    if old != NONE:
        before, after = state.before[unit], state.after[unit]
        if before == NONE:
            state.head[old] = after
        else:
            state.after[before] = after
        if after != NONE:
            state.before[after] = before
        state.rows[old] -= rows
        state.people[old] -= people
        state.change[0] -= rows * state.price[old]
    state.group[unit], state.before[unit], state.after[unit] = group, NONE, state.head[group]
    if state.head[group] != NONE:
        state.before[state.head[group]] = unit
    state.head[group] = unit
    state.rows[group] += rows
    state.people[group] += people
    state.change[0] += rows * state.price[group]


@inline
def _set_pattern(near: Nearby, state: State, group: int, pattern: np.uint64) -> None:
    price = price_of(near, pattern)
    state.change[0] += state.rows[group] * (price - state.price[group])
    state.pattern[group], state.price[group] = pattern, price


@inline
def _log(state: State, unit: int, group: int) -> None:
    step = state.sizes[LOGGED]
    state.log[step, 0], state.log[step, 1] = unit, group
    state.logged_patterns[step] = state.pattern[group]
    state.sizes[LOGGED] += 1


@inline
def has_room(state: State) -> bool:
    """Whether the log can take a change of pattern and a unit's move."""
    return bool(state.sizes[LOGGED] + 2 <= len(state.log))


@lean
def begin(near: Nearby, state: State, pattern: np.uint64) -> int:
    """Start a move, with a new group."""
    state.sizes[FREE] -= 1
    state.sizes[LOGGED], state.change[0] = 0, 0.0
    group = state.free[state.sizes[FREE]]
    repattern(near, state, group, pattern)
    return int(group)


@lean
def move(state: State, tally: Tally, unit: int, group: int) -> None:
    _log(state, unit, state.group[unit])
    _link(state, tally, unit, group)


@lean
def repattern(near: Nearby, state: State, group: int, pattern: np.uint64) -> None:
    _log(state, NONE, group)
    _set_pattern(near, state, group, pattern)


@lean
def finish(near: Nearby, state: State, tally: Tally, kept: bool) -> None:
    """Keep the move or undo it, and free the groups that are then empty."""
    if not kept:
        for step in range(state.sizes[LOGGED] - 1, -1, -1):
            unit, group = state.log[step, 0], state.log[step, 1]
            if unit == NONE:
                _set_pattern(near, state, group, state.logged_patterns[step])
            else:
                _link(state, tally, unit, group)
    for step in range(state.sizes[LOGGED]):
        group = state.log[step, 1]
        if state.head[group] == NONE and state.price[group] != _UNUSED:
            state.free[state.sizes[FREE]], state.price[group] = group, _UNUSED
            state.sizes[FREE] += 1
