"""Shuffle shared rows so that no coalition short of all holders knows the order.

Each holder in turn applies a uniform order of its own, as the switches of a Benes network. Any
setting of the switches only moves rows, so a malicious holder cannot drop or copy one.
"""

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.progress import progress
from reticent.joint.engine.ordering import exchanged
from reticent.joint.engine.party import Party
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Shared


def shuffle(party: Party, rows: Shared) -> Shared:
    for holder in party.holders:
        order = party.protocol.randomness.permutation(len(rows)) if holder == party.index else None
        rows = permuted(party, rows, holder, order)
    return rows


def permuted(party: Party, rows: Shared, holder: int, destinations: Ints | None) -> Shared:
    """Each row moved to its destination, which only the holder knows."""
    count = len(rows)
    strides = [1 << level for level in range(max(count - 1, 0).bit_length())]
    settings = None if destinations is None else switches(destinations, strides)
    for layer, stride in enumerate(strides + strides[-2::-1]):
        progress("Shuffling", layer / (2 * len(strides)))
        first = np.flatnonzero(np.arange(count - stride) & stride == 0)
        own = None if settings is None else settings[layer][first]
        swap = party.input_flags(own, holder, shape=first.shape)
        rows = exchanged(rows, first, first + stride, swap)
    return rows


def moved(party: Party, rows: Shared, destinations: Shared) -> Shared:
    """Each row moved to its shared destination. Once shuffled, those are safe to open."""
    both = shuffle(party, concatenate([destinations[:, None], rows], 1))
    return both[np.argsort(party.open(both[:, 0], party.holders)), 1:]


def switches(destinations: Ints, strides: list[int]) -> list[Bools]:
    """For each layer, whether to swap place p with p + stride, so that each row arrives."""
    from reticent.joint.engine.routing import route

    inward, outward = [], []
    for stride in strides:
        before, after, destinations = route(destinations, stride)
        inward.append(before)
        outward.append(after)
    # The two innermost layers have the same switches, so they are one.
    return [*inward[:-1], inward[-1] ^ outward[-1], *outward[-2::-1]] if strides else []
