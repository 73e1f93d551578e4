"""Draw an ordinary graph from groups. Every edge of it is invented."""

from dataclasses import replace

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.randomness import Randomness
from reticent.graphs.io.network import Groups, Network, is_among, tally, unpack
from reticent.io.table import Table


def sample(groups: Groups, randomness: Randomness) -> Network:
    """A draw in which everyone has an edge, and that has the mean clustering if it is published."""
    network = _link_everyone(draw(groups, randomness), groups, randomness.generator())
    if groups.clustering is None:
        return network
    from reticent.graphs.closing import close_triangles

    return close_triangles(network, groups, groups.clustering, randomness.generator())


def _link_everyone(network: Network, groups: Groups, generator: np.random.Generator) -> Network:
    """A node with no edge takes over an end from a member of its group who has more than one."""
    group, alone = groups.of_node, np.flatnonzero(network.degrees == 0)
    ends = np.concatenate(network.ends)
    wanting = np.bincount(group[alone], minlength=len(groups.members)) > 0
    spare = generator.permutation(np.flatnonzero(wanting[group][ends]))
    spare = np.delete(spare, np.unique(ends[spare], return_index=True)[1])
    spare = spare[np.argsort(group[ends[spare]], kind="stable")]
    owners, takers = group[ends[spare]], group[alone]
    at = np.searchsorted(owners, takers) + np.arange(len(alone)) - np.searchsorted(takers, takers)
    served = at < np.searchsorted(owners, takers, "right")
    ends[spare[at[served]]] = alone[served]
    return Network.from_pairs(network.size, ends[: len(network)], ends[len(network) :])


def draw(groups: Groups, randomness: Randomness) -> Network:
    """Uniform among the graphs with these counts. Nodes are numbered group by group."""
    pairs = groups.pairs
    offsets = np.cumsum(pairs) - pairs
    slots = _choose(offsets, pairs, groups.counts, randomness.generator())
    blocks = np.repeat(np.arange(len(pairs), dtype=np.int32), groups.counts)
    first, second = (end[blocks] for end in unpack(groups.keys))
    slots -= offsets[blocks]
    row, column = np.divmod(slots, groups.members[second])
    # Within a group, a slot is a member and how many places on, round a circle, the other is.
    inner = first == second
    row[inner] = (column[inner] + row[inner] + 1) % groups.members[first[inner]]
    starts = np.cumsum(groups.members) - groups.members
    size = int(groups.members.sum())
    return Network.from_pairs(size, starts[first] + row, starts[second] + column)


def _choose(offsets: Ints, pairs: Ints, counts: Ints, generator: np.random.Generator) -> Ints:
    """For each block, ``counts`` different numbers among the ``pairs`` from its offset on."""
    # Draws that repeat are drawn again, which is quick only up to half full.
    dense = 2 * counts > pairs
    blocks = np.repeat(np.arange(len(pairs)), np.where(dense, pairs - counts, counts))
    rounds: list[Ints] = []
    while len(blocks):
        slots, times = tally(offsets[blocks] + generator.integers(pairs[blocks]))
        fresh = np.ones(len(slots), bool)
        for earlier in rounds:
            fresh &= ~is_among(slots, earlier)
        rounds.append(slots[fresh])
        blocks = np.searchsorted(offsets, np.repeat(slots, times - fresh), "right") - 1
    room = pairs[dense]
    whole = np.repeat(offsets[dense] - (np.cumsum(room) - room), room) + np.arange(room.sum())
    slots, times = tally(np.concatenate([*rounds, whole]))
    return np.asarray(slots[times == 1])


def deal_attributes(network: Network, groups: Groups, randomness: Randomness) -> Network:
    """Give each group's values to its members at random, each attribute on its own."""
    columns = []
    for name, (holders, values, counts) in groups.attributes.items():
        rows = np.repeat(np.arange(len(counts)), counts)
        order = np.lexsort((randomness.words(len(rows)), holders[rows]))
        columns.append(values.take(rows[order]).renamed(name))
    return replace(network, attributes=Table(columns) if columns else None)
