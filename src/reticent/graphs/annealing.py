"""The kernel that swaps members between groups. It keeps no table of blocks, so it fits any size.

For two groups ``a`` and ``b``, ``rows`` holds their edge counts to every group, and ``found`` lists
for each of their members the groups of its neighbours, with counts.
"""

import math

import numpy as np

from reticent.core.arrays import Floats, Ints, Words
from reticent.core.kernels import inline, kernel, lean

Lists = tuple[Ints, Ints]


@inline
def below(state: Words, bound: int) -> int:
    """A quick draw (xorshift), for searches alone."""
    word = state[0]
    word ^= word << np.uint64(13)
    word ^= word >> np.uint64(7)
    word ^= word << np.uint64(17)
    state[0] = word
    return int(np.int64(word >> np.uint64(33)) * bound >> 31)


@inline
def _degree(starts: Ints, node: int) -> int:
    return int(starts[node + 1] - starts[node])


@inline
def _nearby(lists: Lists, node: int, state: Words) -> int:
    """Mostly a friend of a friend, at times a friend, and rarely anyone."""
    starts, neighbours = lists
    luck = below(state, 16)
    if luck == 0:
        return below(state, len(starts) - 1)
    for _ in range(1 + (luck > 4)):
        node = neighbours[starts[node] + below(state, _degree(starts, node))]
    return node


@lean
def _load(
    lists: Lists, group: Ints, members: Ints, tally: Ints, found: Ints, ends: Ints, row: Ints
) -> None:
    starts, neighbours = lists
    for n in range(len(members)):
        end = ends[n]
        for i in range(starts[members[n]], starts[members[n] + 1]):
            other = group[neighbours[i]]
            found[end, 0] = other
            end += tally[other] == 0
            tally[other] += 1
        for i in range(ends[n], end):
            other = found[i, 0]
            found[i, 1] = tally[other]
            row[other] += tally[other]
            tally[other] = 0
        ends[n + 1] = end


@inline
def _volume(starts: Ints, members: Ints) -> int:
    total = 0
    for n in range(len(members)):
        total += _degree(starts, members[n])
    return total


@inline
def _clear(found: Ints, end: int, row: Ints) -> None:
    for i in range(end):
        row[found[i, 0]] = 0


@inline
def _weigh(
    listed: Ints, a: int, b: int, rows: Ints, extra: Ints, costs: Floats, way: int
) -> tuple[float, int, int]:
    """The cost in third groups' blocks of a move from a to b or back; its edges into a, and b."""
    change, into_a, into_b = 0.0, 0, 0
    for i in range(len(listed)):
        c, count = listed[i, 0], listed[i, 1]
        if c == a:
            into_a = count
        elif c == b:
            into_b = count
        else:
            of_a, of_b = extra[a] + extra[c], extra[b] + extra[c]
            change += costs[of_a, rows[0, c] - way * count] - costs[of_a, rows[0, c]]
            change += costs[of_b, rows[1, c] + way * count] - costs[of_b, rows[1, c]]
    return change, into_a, into_b


@inline
def _shift(listed: Ints, rows: Ints, way: int) -> None:
    for i in range(len(listed)):
        rows[0, listed[i, 0]] -= way * listed[i, 1]
        rows[1, listed[i, 0]] += way * listed[i, 1]


@kernel
def anneal(
    lists: Lists,
    group: Ints,
    members: Ints,
    bounds: Ints,
    extra: Ints,
    focus: Ints,
    costs: Floats,
    weights: tuple[float, float, float],
    state: Words,
    found: Ints,
) -> None:
    """Offer members of the groups in ``focus`` their best swap into a group nearby.

    ``extra`` is 1 for the larger groups. It picks the row of ``costs``: 0 to 2 between groups, and
    3 or 4 within one.
    """
    (starts, neighbours), (heat, like, work) = lists, weights
    rows, tally = np.zeros((2, len(extra)), np.int32), np.zeros(len(extra), np.int32)
    ends, beside = np.zeros((2, bounds[1] + 2), np.int32), np.zeros(len(group), np.int32)
    while work > 0:
        a = focus[below(state, len(focus))]
        ours = members[bounds[a] : bounds[a + 1]]
        _load(lists, group, ours, tally, found[0], ends[0], rows[0])
        for n in range(len(ours)):
            u = ours[n]
            b = group[_nearby(lists, u, state)]
            theirs = members[bounds[b] : bounds[b + 1]]
            of_a, of_b = _volume(starts, ours), _volume(starts, theirs)
            work -= len(theirs)
            # Walks end at hubs so often that their groups would take all the time.
            if a == b or work < 0 or below(state, of_b) > 4 * of_a:
                continue
            work -= of_b
            _load(lists, group, theirs, tally, found[1], ends[1], rows[1])
            in_a, in_b, across = rows[0, a] // 2, rows[1, b] // 2, rows[0, b]
            kind_a, kind_b, kind = 3 + extra[a], 3 + extra[b], extra[a] + extra[b]
            own = found[0, ends[0, n] : ends[0, n + 1]]
            leaving, u_a, u_b = _weigh(own, a, b, rows, extra, costs, 1)
            leaving -= costs[kind_a, in_a] + costs[kind_b, in_b] + costs[kind, across]
            _shift(own, rows, 1)
            for i in range(starts[u], starts[u + 1]):
                beside[neighbours[i]] = u + 1
            best, least = -1, -heat * math.log((1 + below(state, 2**30)) / 2**30) - leaving
            for m in range(len(theirs)):
                v, listed = theirs[m], found[1, ends[1, m] : ends[1, m + 1]]
                change, v_a, v_b = _weigh(listed, a, b, rows, extra, costs, -1)
                linked, gain = beside[v] == u + 1, _degree(starts, v) - _degree(starts, u)
                to_a, to_b = v_a - u_a - linked, u_b - v_b - linked
                change += costs[kind_a, in_a + to_a] + costs[kind_b, in_b + to_b]
                change += costs[kind, across - to_a - to_b]
                # The change in the degrees' squared distance from their groups' means.
                spread = (2 * of_b - gain) / len(theirs) - (2 * of_a + gain) / len(ours)
                change += like * gain * spread
                if change < least:
                    best, least = m, change
            _shift(own, rows, -1)
            _clear(found[1], ends[1, len(theirs)], rows[1])
            if best >= 0:
                ours[n], theirs[best] = theirs[best], u
                group[u], group[ours[n]] = b, a
                _clear(found[0], ends[0, len(ours)], rows[0])
                _load(lists, group, ours, tally, found[0], ends[0], rows[0])
                work -= of_a
        _clear(found[0], ends[0, len(ours)], rows[0])
