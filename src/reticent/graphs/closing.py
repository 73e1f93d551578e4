"""Move a sample's edges within their blocks until it has the published mean clustering."""

import numpy as np

from reticent.core.arrays import Floats, Ints, Words
from reticent.core.kernels import inline, kernel
from reticent.graphs.annealing import below
from reticent.graphs.io.network import Groups, Network
from reticent.graphs.utility import triangles

#: Each edge is offered so many moves, within a limit on the neighbours read.
OFFERS, MOST_WORK = 400, 2e9


def close_triangles(
    network: Network, groups: Groups, wanted: float, generator: np.random.Generator
) -> Network:
    """The counts stay as they are, so the search may end short of what is wanted."""
    degrees, closed = network.degrees.copy(), triangles(network)
    starts = np.append(0, np.cumsum(2 * degrees + 4))
    slots = np.full(starts[-1], -1, np.int32)
    packed, neighbours = network.lists
    slots[np.arange(len(neighbours)) + np.repeat(starts[:-1] - packed[:-1], degrees)] = neighbours
    counts = np.arange(2 * degrees.max() + 6)
    worth = np.where(counts > 1, 2 / np.maximum(counts * (counts - 1), 1), 0)
    gap = wanted * np.count_nonzero(degrees) - float((closed * worth[degrees]).sum())
    bounds = np.append(0, np.cumsum(groups.members))
    work = min(OFFERS * float((degrees**2).sum()), MOST_WORK)
    state = generator.integers(1, 2**62, 1).astype(np.uint64)
    _move_edges(
        starts=starts,
        slots=slots,
        degrees=degrees,
        closed=closed,
        worth=worth,
        group=groups.of_node,
        bounds=bounds,
        gap=gap,
        work=work,
        state=state,
    )
    owners = np.repeat(np.arange(network.size, dtype=np.int32), degrees)
    others = slots[slots >= 0]
    return Network.from_pairs(network.size, owners[owners < others], others[owners < others])


@inline
def _shared(
    listed: Ints, mark: Ints, stamp: int, degrees: Ints, worth: Floats
) -> tuple[int, float]:
    """How many of these nodes are marked, and what a triangle at each of those is worth in all."""
    count, value = 0, 0.0
    for i in range(len(listed)):
        if mark[listed[i]] == stamp:
            count, value = count + 1, value + worth[degrees[listed[i]]]
    return count, value


@kernel
def _move_edges(
    starts: Ints,
    slots: Ints,
    degrees: Ints,
    closed: Ints,
    worth: Floats,
    group: Ints,
    bounds: Ints,
    gap: float,
    work: float,
    state: Words,
) -> None:
    """Turn u-v into u-w, with w in v's group, where that narrows the gap in summed clustering."""
    mark, stamp, way = np.zeros(len(group), np.int64), 0, 1 if gap > 0 else -1
    while work > 0 and way * gap > 0:
        u, stamp = below(state, len(group)), stamp + 1
        work -= 1 + degrees[u]
        for i in range(starts[u], starts[u] + degrees[u]):
            mark[slots[i]] = stamp
        for i in range(starts[u], starts[u] + degrees[u]):
            v = slots[i]
            w = bounds[group[v]] + below(state, bounds[group[v] + 1] - bounds[group[v]])
            full = starts[w] + degrees[w] == starts[w + 1]
            if w == u or mark[w] == stamp or degrees[v] < 2 or full or way * gap <= 0:
                continue
            old = slots[starts[v] : starts[v] + degrees[v]]
            new = slots[starts[w] : starts[w] + degrees[w]]
            work -= len(old) + len(new)
            mark[v] = 0
            lost, loss = _shared(old, mark, stamp, degrees, worth)
            won, gain = _shared(new, mark, stamp, degrees, worth)
            gain += (won - lost) * worth[degrees[u]] - loss
            gain += (closed[v] - lost) * worth[degrees[v] - 1] - closed[v] * worth[degrees[v]]
            gain += (closed[w] + won) * worth[degrees[w] + 1] - closed[w] * worth[degrees[w]]
            if way * gain >= 0:
                for j in range(len(new)):
                    closed[new[j]] += mark[new[j]] == stamp
                for j in range(len(old)):
                    closed[old[j]] -= mark[old[j]] == stamp
                for j in range(len(old)):
                    if old[j] == u:
                        old[j] = old[-1]
                old[-1], slots[starts[w] + degrees[w]], slots[i] = -1, u, w
                degrees[v], degrees[w] = degrees[v] - 1, degrees[w] + 1
                closed[u] += won - lost
                closed[v], closed[w] = closed[v] - lost, closed[w] + won
                gap -= gain
            mark[slots[i]] = stamp
