"""What a network is like, and how much of that a release keeps."""

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.entropy import entropy
from reticent.core.kernels import count_ones, kernel
from reticent.graphs.io.network import Network, is_among, pack, tally

#: Searches from 64 nodes at a time go on until they have crossed about so many edges.
PATH_WORK = 4_000_000
CENTRAL = 100
_DAMPING = 0.85


def triangles(network: Network) -> Ints:
    """How many triangles each node is in."""
    return _count_triangles(*network.lists)


@kernel
def _count_triangles(starts: Ints, neighbours: Ints) -> Ints:
    size = len(starts) - 1
    # Edges point to the end of higher degree, so that no hub's list is walked.
    heads, first = np.empty(len(neighbours) // 2, np.int32), np.zeros(size + 1, np.int64)
    at = 0
    for u in range(size):
        for i in range(starts[u], starts[u + 1]):
            v = neighbours[i]
            gap = starts[v + 1] - starts[v] - (starts[u + 1] - starts[u])
            if gap > 0 or (gap == 0 and v > u):
                heads[at] = v
                at += 1
        first[u + 1] = at
    found, mark = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for u in range(size):
        for i in range(first[u], first[u + 1]):
            mark[heads[i]] = u + 1
        for i in range(first[u], first[u + 1]):
            v = heads[i]
            for j in range(first[v], first[v + 1]):
                if mark[heads[j]] == u + 1:
                    found[u] += 1
                    found[v] += 1
                    found[heads[j]] += 1
    return found


def mean_clustering(network: Network) -> float:
    """Over the nodes that have an edge, as an edge list shows them."""
    degrees = network.degrees
    shares = 2 * triangles(network) / np.maximum(degrees * (degrees - 1), 1)
    return float(shares.sum() / max(np.count_nonzero(degrees), 1))


def mean_path(network: Network, generator: np.random.Generator, work: int = PATH_WORK) -> float:
    """The mean distance of connected pairs, from a sample of sources where the graph is large."""
    linked = generator.permutation(np.flatnonzero(network.degrees))
    sources = linked[: 64 * max(work // max(2 * len(network), 1), 1)]
    steps, pairs = _sum_distances(*network.lists, sources)
    return steps / max(pairs, 1)


@kernel
def _sum_distances(starts: Ints, neighbours: Ints, sources: Ints) -> tuple[float, int]:
    """Breadth-first searches, one in each bit of a word."""
    size, steps, pairs = len(starts) - 1, 0.0, 0
    front, fresh = np.zeros(size, np.int64), np.zeros(size, np.int64)
    queue, coming = np.zeros(size, np.int64), np.zeros(size, np.int64)
    for batch in range(0, len(sources), 64):
        seen, count, depth = np.zeros(size, np.int64), min(64, len(sources) - batch), 0
        for bit in range(count):
            queue[bit] = sources[batch + bit]
            seen[queue[bit]] = front[queue[bit]] = 1 << bit
        while count:
            depth, reached = depth + 1, 0
            for at in range(count):
                u = queue[at]
                for i in range(starts[u], starts[u + 1]):
                    v = neighbours[i]
                    new = front[u] & ~seen[v]
                    if new:
                        if not fresh[v]:
                            coming[reached] = v
                            reached += 1
                        fresh[v] |= new
                        seen[v] |= new
            for at in range(reached):
                v = queue[at] = coming[at]
                found = count_ones(np.uint64(fresh[v]))
                steps, pairs = steps + depth * found, pairs + found
                front[v], fresh[v] = fresh[v], 0
            count = reached
    return steps, pairs


def degree_distance(first: Network, second: Network) -> float:
    """The largest gap between the two cumulative degree distributions (Kolmogorov-Smirnov)."""
    top = int(max(first.degrees.max(), second.degrees.max())) + 2
    counts = (np.bincount(network.degrees, minlength=top)[1:] for network in (first, second))
    one, other = (np.cumsum(count) / max(count.sum(), 1) for count in counts)
    return float(np.abs(one - other).max())


def page_rank(network: Network) -> Floats:
    from scipy.sparse import csr_array

    starts, neighbours = network.lists
    size, degrees = network.size, network.degrees
    links = csr_array((np.ones(len(neighbours)), neighbours, starts), (size, size))
    rank = np.full(size, 1 / size)
    for _ in range(100):
        passed = _DAMPING * (links @ (rank / np.maximum(degrees, 1)))
        rank, before = passed + (1 - passed.sum()) / size, rank
        if np.abs(rank - before).sum() < 1e-5:
            break
    return rank


def mutual_information(first: Ints, second: Ints) -> float:
    """Of two partitions, over the mean of their entropies: 1 where they agree."""
    apart = entropy(tally(first)[1]) + entropy(tally(second)[1])
    return 2 - 2 * entropy(tally(pack(first, second))[1]) / apart if apart else 1.0


def changes(original: Network, release: Network, truth: Ints) -> tuple[int, int]:
    """Edges invented and removed. ``truth`` gives each node's number in the release, or -1."""
    moved = original.renumbered(truth)
    kept = int(is_among(moved.keys, release.keys).sum())
    return len(release) - kept, len(original) - kept


def central_kept(original: Network, release: Network, truth: Ints) -> tuple[float, int]:
    """The share of the nodes highest by PageRank that still are, and how many were compared."""
    count = max(min(CENTRAL, original.size // 10), 1)
    before, after = (np.argsort(-page_rank(network))[:count] for network in (original, release))
    return float(np.isin(truth[before], after).mean()), count
