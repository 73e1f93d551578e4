"""Communities by the Louvain method: nodes join the neighbours that raise modularity most."""

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.kernels import kernel
from reticent.graphs.io.network import Network, pack, tally, unpack

_SWEEPS = 8


def community_levels(network: Network, generator: np.random.Generator) -> list[Ints]:
    """Each node's community at each level, from the finest to the coarsest."""
    starts, neighbours = network.lists
    weights, volumes = np.ones(len(neighbours), np.int32), network.degrees
    levels = [np.arange(network.size, dtype=np.int32)]
    while True:
        order = generator.permutation(len(volumes))
        joined = _join(starts, neighbours, weights, volumes, order)
        distinct, joined = np.unique(joined, return_inverse=True)
        if len(distinct) == len(volumes):
            return levels[1:] or levels
        levels.append(joined.astype(np.int32)[levels[-1]])
        volumes = np.bincount(joined, volumes).astype(np.int64)
        first, second = (levels[-1][end] for end in network.ends)
        first, second = first[first != second], second[first != second]
        keys, counts = tally(np.concatenate([pack(first, second), pack(second, first)]))
        owners, neighbours = unpack(keys)
        starts = np.searchsorted(owners, np.arange(len(volumes) + 1))
        weights = counts.astype(np.int32)


@kernel
def _join(starts: Ints, neighbours: Ints, weights: Ints, volumes: Ints, order: Ints) -> Ints:
    size, total = len(order), 0
    home, held = np.zeros(size, np.int64), np.zeros(size, np.int64)
    pull = np.zeros(size, np.int64)
    for u in range(size):
        home[u], held[u], total = u, volumes[u], total + volumes[u]
    for _ in range(_SWEEPS):
        moved = 0
        for u in order:
            for i in range(starts[u], starts[u + 1]):
                pull[home[neighbours[i]]] += weights[i]
            best, rate = home[u], volumes[u] / max(total, 1)
            held[best] -= volumes[u]
            most = pull[best] - rate * held[best]
            for i in range(starts[u], starts[u + 1]):
                other = home[neighbours[i]]
                if pull[other] and pull[other] - rate * held[other] > most:
                    best, most = other, pull[other] - rate * held[other]
                pull[other] = 0
            moved += best != home[u]
            home[u] = best
            held[best] += volumes[u]
        if moved <= size // 100:
            break
    return home


def modularity(network: Network, communities: Ints) -> float:
    first, second = (communities[end] for end in network.ends)
    edges = max(len(network), 1)
    shares = np.bincount(communities, network.degrees) / (2 * edges)
    return float((first == second).sum() / edges - (shares**2).sum())
