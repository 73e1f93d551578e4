"""Re-identification by structure (Hay et al.): a degree, the neighbours' degrees, and so on."""

import numpy as np

from reticent.core.arrays import Ints, Words
from reticent.graphs.io.network import Groups, Network, is_among, pair_keys

DEPTHS = ("degree", "neighbours' degrees", "depth 3", "depth 4")


def signatures(network: Network, depth: int = len(DEPTHS)) -> list[Words]:
    """For each depth, a 64-bit hash of what is known of each node. Comparable between graphs."""
    starts, neighbours = network.lists
    found = [network.degrees.astype(np.uint64)]
    while len(found) < depth:
        # A sum of well-mixed words stands for their multiset.
        sums = np.zeros(len(neighbours) + 1, np.uint64)
        np.cumsum(_mixed(found[-1])[neighbours], out=sums[1:])
        found.append(np.diff(sums[starts]))
    return found


def _mixed(words: Words) -> Words:
    """SplitMix64's output function."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return words ^ words >> np.uint64(31)


def classes(signature: Words) -> tuple[Ints, Ints]:
    """Each node's class of look-alikes, and each class's size."""
    _, of_node, sizes = np.unique(signature, return_inverse=True, return_counts=True)
    return of_node, sizes


def found_share(known: Words, shown: Words, truth: Ints) -> float:
    """The share found by picking at random among the released nodes that fit what is known."""
    of_node, sizes = classes(shown)
    fits = (truth >= 0) & (shown[truth] == known)
    return float((1 / sizes[of_node[truth[fits]]]).sum() / len(known))


def disclosed_share(
    original: Network, release: Network, known: Words, shown: Words, truth: Ints
) -> float:
    """The share of true edges that are likelier than not, given the look-alikes of both ends."""
    of_node, _ = classes(shown)
    blocks = Groups.of(release, of_node)
    likely = blocks.keys[2 * blocks.counts > blocks.pairs]
    place = np.where((truth >= 0) & (shown[truth] == known), of_node[truth], -1)
    asked = np.sort(pair_keys(*(place[end] for end in original.ends)))
    return float(is_among(asked, likely).mean())
