"""Improve a plan for adding edges, by annealing which of the highest nodes share a degree.

The plan sees only degrees. But hubs that are friends already cannot meet each other's need with
one edge, so another choice of who rises often needs fewer. The cost of a choice is the sum of the
needs, less the edges that serve two.
"""

import math

import numpy as np

from reticent.core.arrays import Ints, Words
from reticent.core.kernels import inline, kernel, lean
from reticent.graphs.annealing import below
from reticent.graphs.io.network import Network

MOST_NODES, MOVES_A_NODE, MOST_WORK = 400, 2000, 4e8
HEAT = 0.6, 0.05
#: Needs count a little more than edges, or they would drift up for as long as hubs absorb them.
THRIFT = 0.1
_FREE, _TAKEN, _ADDED = 0, 1, 2


def improve(
    network: Network, targets: Ints, k: int, generator: np.random.Generator
) -> tuple[Ints, Ints, Ints]:
    """Better targets, and the two ends of each edge to add between nodes that both need it."""
    nodes = np.lexsort((-network.degrees, -targets))[: MOST_NODES + 1]
    lowest = targets[targets > network.degrees].min(initial=targets.max()) - 1
    # Whole classes only.
    cut_off = targets[nodes[-1]] if len(nodes) > MOST_NODES else 0
    nodes = nodes[(targets[nodes] >= lowest) & (targets[nodes] > cut_off)]
    values, group = np.unique(targets[nodes], return_inverse=True)
    if len(values) < 2:
        return targets, nodes[:0], nodes[:0]
    linked = network.has(*np.reshape(np.meshgrid(nodes, nodes), (2, -1))).reshape(len(nodes), -1)
    pairs = (linked | np.eye(len(nodes), dtype=bool)).astype(np.int8)
    state = generator.integers(1, 2**62, 1).astype(np.uint64)
    journal = np.zeros((pairs.size, 2), np.int64)
    _search(
        degrees=network.degrees[nodes],
        group=group,
        sizes=np.bincount(group),
        values=values,
        pairs=pairs,
        k=k,
        state=state,
        journal=journal,
    )
    targets = targets.copy()
    targets[nodes] = values[group]
    first, second = np.nonzero(np.triu(pairs == _ADDED))
    return targets, nodes[first], nodes[second]


@inline
def _toggle(pairs: Ints, left: Ints, u: int, v: int) -> int:
    """Add an edge or take it back. Returns the change in cost."""
    change = 1 if pairs[u, v] == _ADDED else -1
    pairs[u, v] = pairs[v, u] = _ADDED - pairs[u, v]
    left[u] += change
    left[v] += change
    return change


@lean
def _retarget(degrees: Ints, group: Ints, values: Ints, left: Ints, u: int, to: int) -> int:
    """Move a node to a group. Each group's target is its highest degree."""
    was, change = group[u], values[to] - values[group[u]]
    group[u] = to
    left[u] += change
    for own in (was, to):
        top = 0
        for v in range(len(group)):
            top = max(top, degrees[v] if group[v] == own else 0)
        if top != values[own]:
            for v in range(len(group)):
                if group[v] == own:
                    left[v] += top - values[own]
                    change += top - values[own]
            values[own] = top
    return int(change)


@lean
def _settle(
    pairs: Ints, left: Ints, before: Ints, state: Words, journal: Ints
) -> tuple[int, int, int]:
    """Take back edges that are not needed, and add those that now serve two.

    Returns the change in cost, the length of the journal, and the rows read.
    """
    size, change, made, rows = len(left), 0, 0, 0
    for wanted in (_ADDED, _FREE):
        for u in range(size):
            if left[u] < 0 if wanted == _ADDED else left[u] > 0 and left[u] != before[u]:
                v, rows = below(state, size), rows + 1
                for _ in range(size):
                    v = v + 1 if v + 1 < size else 0
                    if pairs[u, v] == wanted and (wanted == _ADDED or left[v] > 0):
                        change += _toggle(pairs, left, u, v)
                        journal[made, 0], journal[made, 1], made = u, v, made + 1
                        before[v] = -1
                        if left[u] == 0:
                            break
                before[u] = -1
    return change, made, rows


@kernel
def _search(
    degrees: Ints,
    group: Ints,
    sizes: Ints,
    values: Ints,
    pairs: Ints,
    k: int,
    state: Words,
    journal: Ints,
) -> None:
    size = len(group)
    left, before = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for u in range(size):
        left[u] = values[group[u]] - degrees[u]
    _settle(pairs, left, before, state, journal)
    moves, work, done = 0, 0, 0.0
    while done < 1:
        moves += 1
        done = max(moves / (MOVES_A_NODE * size), work / MOST_WORK)
        # The highest nodes cost most, and their best partners can be some groups away.
        u = below(state, 1 + below(state, size))
        w = min(u + 1 + below(state, (1 + below(state, 6)) * k), size - 1)
        u, w = (u, w) if below(state, 2) else (w, u)
        a, b = group[u], group[w]
        if a == b:
            continue
        for v in range(size):
            before[v] = left[v]
        swap = sizes[a] <= k or below(state, 2) == 0
        change = _retarget(degrees, group, values, left, u, b)
        change += _retarget(degrees, group, values, left, w, a) if swap else 0
        made, rows, cost = 0, 0, change * (1 + THRIFT)
        if change < size // 2:
            gained, made, rows = _settle(pairs, left, before, state, journal)
            cost += gained
        work += size * (rows + 4)
        heat = HEAT[0] * (HEAT[1] / HEAT[0]) ** done
        if cost <= -heat * math.log((1 + below(state, 2**30)) / 2**30):
            sizes[a] -= not swap
            sizes[b] += not swap
            continue
        for at in range(made):
            _toggle(pairs, left, journal[at, 0], journal[at, 1])
        _retarget(degrees, group, values, left, w, b)
        _retarget(degrees, group, values, left, u, a)
