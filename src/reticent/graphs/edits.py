"""Random edits: edges removed, edges added, or pairs of edges switched so that degrees stay."""

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError
from reticent.core.randomness import Randomness
from reticent.graphs.io.network import Network, is_among, pair_keys, unpack

_SWITCH_ROUNDS = 200


def edit_at_random(network: Network, edits: str, count: int, randomness: Randomness) -> Network:
    """``count`` edges go, or come, or both."""
    if edits == "switch":
        return _switch(network, count, randomness)
    keys = network.keys
    if edits != "add":
        keys = np.delete(keys, randomness.permutation(len(keys))[:count])
    if edits != "remove":
        keys = np.sort(np.concatenate([keys, _absent_pairs(network, count, randomness)]))
    return Network(network.size, keys)


def _absent_pairs(network: Network, count: int, randomness: Randomness) -> Ints:
    size = network.size
    room = size * (size - 1) // 2 - len(network)
    if count > room:
        raise GuaranteeError(
            f"The graph has room for only {room:,} more edges. Lower ``change``, or pass "
            "``edits remove``."
        )
    found = np.zeros(0, np.int64)
    while len(found) < count:
        # Enough draws for what is missing, where few pairs are still free.
        draws = (count - len(found)) * size * size // (2 * (room - len(found))) + 16
        first, second = randomness.integers(size, (2, draws))
        keys = pair_keys(first, second)[(first != second) & ~network.has(first, second)]
        found = np.concatenate([found, keys])
        found = found[np.sort(np.unique(found, return_index=True)[1])[:count]]
    return found


def _switch(network: Network, count: int, randomness: Randomness) -> Network:
    """a-b and c-d become a-d and c-b. No edge is switched twice, and none comes back."""
    keys, left = network.keys.copy(), (count + 1) // 2
    waiting, made = np.arange(len(keys)), np.zeros(0, np.int64)
    for _ in range(_SWITCH_ROUNDS):
        waiting = waiting[randomness.permutation(len(waiting))]
        tried = min(2 * left + 16, len(waiting) // 2)
        one, other = waiting[:tried], waiting[tried : 2 * tried]
        (a, b), (c, d) = unpack(keys[one]), unpack(keys[other])
        c, d = np.where(randomness.chance(0.5, tried), (c, d), (d, c))
        new = np.concatenate([pair_keys(a, d), pair_keys(c, b)])
        _, inverse, times = np.unique(new, return_inverse=True, return_counts=True)
        clash = (times[inverse] > 1) | is_among(new, network.keys) | is_among(new, made)
        done = np.flatnonzero((a != d) & (c != b) & ~clash[:tried] & ~clash[tried:])[:left]
        both = np.concatenate([done, done + tried])
        keys[waiting[both]] = new[both]
        waiting, made = np.delete(waiting, both), np.sort(np.concatenate([made, new[both]]))
        if not (left := left - len(done)):
            return Network(network.size, np.sort(keys))
    raise GuaranteeError(
        f"Only {len(made):,} edges could be switched without a loop or a repeat. Lower ``change``."
    )
