"""Narayanan and Shmatikov's attack: grow a few known matches along the edges of two graphs.

Two nodes are alike as far as their matched neighbours are the same people. Every round matches all
nodes afresh, so early mistakes are undone. A claim needs a clear lead, from both sides.
"""

import math

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.kernels import kernel
from reticent.graphs.io.network import Network

ROUNDS = 25
#: The lead that a match needs to be built on, and to be claimed at the end.
WORKING_LEAD, FINAL_LEAD = 0.08, 0.12
#: A neighbour with more edges than this says too little to be worth its cost.
MOST_WITNESS_DEGREE = 2000


def round_work(release: Network) -> int:
    """About how many steps a round takes."""
    degrees = release.degrees
    return int((degrees[degrees <= MOST_WITNESS_DEGREE] ** 2).sum())


def propagate(outside: Network, release: Network, seeds: Ints) -> Ints:
    """For each outside node, the released node claimed for it, or -1. ``seeds`` is the same."""
    matches, open_nodes = seeds, np.flatnonzero(seeds < 0)
    for _ in range(ROUNDS):
        before, matches = matches, seeds.copy()
        claimed, lead = judge(outside, release, before, open_nodes)
        lead[np.isin(claimed, seeds)] = 0
        matches[open_nodes] = np.where(lead > WORKING_LEAD, claimed, -1)
        if (matches != before).sum() <= (matches >= 0).sum() // 200:
            break
    matches[open_nodes[lead <= FINAL_LEAD]] = -1
    return matches


def judge(outside: Network, release: Network, matches: Ints, asked: Ints) -> tuple[Ints, Floats]:
    """The likeliest released node for each one asked, and its lead: none unless it is mutual."""
    matched = np.flatnonzero(matches >= 0)
    back = np.full(release.size, -1)
    back[matches[matched]] = matched
    ours, theirs = _weight(outside, matches), _weight(release, back)
    best, lead = _best(outside.lists, release.lists, matches, ours, theirs, asked)
    # The look back can only shorten a lead, so it is spared where that is too short already.
    hopeful = np.where(lead > WORKING_LEAD, best, -1)
    mirror, mirror_lead = _best(release.lists, outside.lists, back, theirs, ours, hopeful)
    return best, np.where(mirror == asked, np.minimum(lead, mirror_lead), 0)


def _weight(network: Network, matches: Ints) -> Floats:
    """What turns a count of common neighbours into a cosine, for each node."""
    starts, neighbours = network.lists
    known = np.diff(np.append(0, np.cumsum((matches >= 0)[neighbours], dtype=np.int32))[starts])
    return np.asarray(1 / np.sqrt(known + 0.5))


@kernel
def _best(
    here: tuple[Ints, Ints],
    there: tuple[Ints, Ints],
    matches: Ints,
    ours: Floats,
    theirs: Floats,
    asked: Ints,
) -> tuple[Ints, Floats]:
    (starts, neighbours), (far_starts, far_neighbours) = here, there
    best, lead = np.zeros(len(asked), np.int64), np.zeros(len(asked), np.float64)
    common, found = np.zeros(len(theirs), np.int32), np.zeros(len(theirs) + 1, np.int32)
    for n in range(len(asked)):
        u, count, best[n] = asked[n], 0, -1
        if u < 0:
            continue
        for i in range(starts[u], starts[u + 1]):
            witness = matches[neighbours[i]]
            if witness < 0 or far_starts[witness + 1] - far_starts[witness] > MOST_WITNESS_DEGREE:
                continue
            for j in range(far_starts[witness], far_starts[witness + 1]):
                v = found[count] = far_neighbours[j]
                count += common[v] == 0
                common[v] += 1
        first, second, shared = 0.0, 0.0, 0
        for i in range(count):
            v = found[i]
            score = common[v] * theirs[v]
            if score > first:
                first, second, best[n], shared = score, first, v, common[v]
            elif score > second:
                second = score
            common[v] = 0
        # Chance differences in a cosine shrink with the root of the evidence.
        lead[n] = (first - second) * ours[u] * math.sqrt(max(shared - 1, 0))
    return best, lead
