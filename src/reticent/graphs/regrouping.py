"""Mend the groups that fail a test, such as diversity: by swaps, or else by merging."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.graphs.io.network import Network

_SWAP_ROUNDS = 60
#: Partners are sought by ever longer walks, and after so many rounds anywhere.
_NEAR_ROUNDS = 30


@dataclass(frozen=True)
class Test:
    """All nodes as one group must pass it."""

    #: Given each node's group: which groups pass.
    passes: Callable[[Ints], Bools]
    #: Equal for nodes that the test cannot tell apart.
    values: Ints


def regroup(network: Network, group: Ints, test: Test, generator: np.random.Generator) -> Ints:
    group, passing, attempt = group.copy(), test.passes(group), 0
    while not passing.all():
        swapping = attempt < _SWAP_ROUNDS
        ours = generator.permutation(np.flatnonzero(~passing[group]))
        theirs = _partners(network, ours, attempt % _SWAP_ROUNDS, generator)
        useful = group[ours] != group[theirs]
        useful &= test.values[ours] != test.values[theirs] if swapping else True
        ours, theirs = _disjoint(group, ours[useful], theirs[useful])
        a, b = group[ours], group[theirs]
        if swapping:
            group[ours], group[theirs] = b, a
            spoiled = passing[b] & ~test.passes(group)[b]
            group[ours[spoiled]], group[theirs[spoiled]] = a[spoiled], b[spoiled]
        else:
            into = np.arange(len(passing))
            into[a] = b
            group = np.unique(into, return_inverse=True)[1].astype(np.int32)[group]
        passing, attempt = test.passes(group), attempt + 1
    return group


def _partners(network: Network, nodes: Ints, attempt: int, generator: np.random.Generator) -> Ints:
    if attempt >= _NEAR_ROUNDS:
        return generator.integers(network.size, size=len(nodes))
    starts, neighbours = network.lists
    for _ in range(1 + attempt // 4):
        nodes = neighbours[starts[nodes] + generator.integers(network.degrees[nodes])]
    return nodes


def _disjoint(group: Ints, ours: Ints, theirs: Ints) -> tuple[Ints, Ints]:
    """The pairs that come first for both their groups."""
    turn, first = np.arange(len(ours)), np.full(len(group), len(ours))
    for nodes in (ours, theirs):
        np.minimum.at(first, group[nodes], turn)
    chosen = (first[group[ours]] == turn) & (first[group[theirs]] == turn)
    return ours[chosen], theirs[chosen]
