"""Remove items from single baskets until every combination of up to m is in k baskets or none."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Bools, Ints, Words
from reticent.core.errors import UsageError
from reticent.core.kernels import lean
from reticent.core.progress import progress
from reticent.io.baskets.data import NOBODY
from reticent.io.baskets.sets import Sets

#: The most combinations in all baskets, in one basket, and that differ.
MOST_COMBINATIONS, MOST_IN_A_BASKET, MOST_DIFFERENT = 2_000_000_000, 20_000_000, 60_000_000

# A combination in one basket: the one that it extends, its last item's place, its size, its slot.
_PARENT, _PLACE, _SIZE, _SLOT = range(4)


class _Counter(NamedTuple):
    """A hash table of the combinations of up to ``m`` items, with room to list a basket's."""

    m: int
    #: Each item's key; and each slot's sum of keys, and its count.
    keys: Words
    known: Words
    counts: Ints
    #: One basket's combinations, and their sums of keys.
    found: Ints
    sums: Words


def suppress(baskets: Sets, items: int, k: int, m: int, person: Ints | None = None) -> Sets:
    """Small combinations go first, which leaves far fewer large ones to count.

    With each basket's ``person``, whose baskets must come together, people are counted.
    """
    # A combination is known by the sum of its items' keys. The verifier would catch a collision.
    keys = np.random.default_rng(0).integers(1 << 64, size=items, dtype=np.uint64)
    popularity = baskets.item_counts(items)
    baskets = baskets.keep((popularity >= k)[baskets.codes])
    longest = min(m, int(baskets.sizes.max(initial=0)))
    for size in range(2 if person is None else 1, longest + 1):
        progress(f"Removing rare combinations of {size}")
        baskets = baskets.keep(_kept(baskets, keys, popularity, k, size, person))
    return baskets


def _kept(
    baskets: Sets, keys: Words, popularity: Ints, k: int, m: int, person: Ints | None
) -> Bools:
    def within(length: int) -> int:
        return sum(math.comb(length, size) for size in range(1, m + 1))

    lengths = np.bincount(baskets.sizes).tolist()
    total = sum(within(length) * many for length, many in enumerate(lengths) if many)
    most = within(max(len(lengths) - 1, 0)) + 1
    if total > MOST_COMBINATIONS or most > MOST_IN_A_BASKET:
        raise _too_many(m)
    different = min(total, within(int(np.count_nonzero(popularity >= k))), MOST_DIFFERENT)
    slots = 1 << (3 * different // 2 + 1).bit_length()
    counter = _Counter(
        m,
        keys,
        known=np.zeros(slots, np.uint64),
        counts=np.zeros(slots, np.int32),
        found=np.empty((most, 4), np.int32),
        sums=np.empty(most, np.uint64),
    )
    kept = np.ones(len(baskets.codes), bool)
    rare, blame = np.empty(most, np.int32), np.empty(len(lengths), np.int64)
    entries, by_basket = (baskets.starts, baskets.codes, kept, counter), person is None
    whose = np.zeros(0, np.int32) if person is None else person.astype(np.int32)
    # A removal makes other combinations rarer, so passes repeat until one changes nothing.
    # Counts of baskets follow each removal. Those of people are made anew for each pass.
    for passes in itertools.count():
        if not (by_basket and passes):
            counter.counts[:] = 0
            if not _count(*entries, whose, np.full(0 if by_basket else slots, NOBODY, np.int32)):
                raise _too_many(m)
        if not _thin(*entries, by_basket, popularity, k, rare, blame):
            break
    return kept


def _too_many(m: int) -> UsageError:
    return UsageError(
        f"The baskets hold too many combinations of {m} items to check. "
        "Lower ``m``, or leave out the longest baskets."
    )


@lean
def _list_combinations(codes: Ints, kept: Bools, counter: _Counter) -> int:
    """List a basket's combinations, the empty one first, each with its slot in the table."""
    m, keys, known, _, found, sums = counter
    found[0, _PLACE], found[0, _SIZE], sums[0] = -1, 0, 0
    count, parent = 1, 0
    while parent < count and found[parent, _SIZE] < m:
        for place in range(found[parent, _PLACE] + 1, len(codes)):
            if kept[place]:
                found[count, _PARENT], found[count, _PLACE] = parent, place
                found[count, _SIZE] = found[parent, _SIZE] + 1
                sums[count] = sums[parent] + keys[codes[place]]
                count += 1
        parent += 1
    for one in range(1, count):
        slot = np.int64(sums[one] >> np.uint64(32)) & (len(known) - 1)
        while known[slot] != sums[one] and known[slot]:
            slot = (slot + 1) & (len(known) - 1)
        known[slot], found[one, _SLOT] = sums[one], slot
    return count


@lean
def _count(
    starts: Ints, codes: Ints, kept: Bools, counter: _Counter, person: Ints, last: Ints
) -> bool:
    """Count every combination, once for each ``person`` if given. False if too many differ."""
    different, counts, found = 0, counter.counts, counter.found
    for basket in range(len(starts) - 1):
        first, end = starts[basket], starts[basket + 1]
        listed = _list_combinations(codes[first:end], kept[first:end], counter)
        for one in range(1, listed):
            slot = found[one, _SLOT]
            different += counts[slot] == 0
            if not len(person):
                counts[slot] += 1
            elif person[basket] != NOBODY and last[slot] != person[basket]:
                counts[slot] += 1
                last[slot] = person[basket]
        if different > MOST_DIFFERENT:
            return False
    return True


@lean
def _thin(
    starts: Ints,
    codes: Ints,
    kept: Bools,
    counter: _Counter,
    by_basket: bool,
    popularity: Ints,
    k: int,
    rare: Ints,
    blame: Ints,
) -> bool:
    """In each basket, remove the item in most rare combinations until none is left."""
    changed, counts, found = False, counter.counts, counter.found
    for basket in range(len(starts) - 1):
        own, left = (
            codes[starts[basket] : starts[basket + 1]],
            kept[starts[basket] : starts[basket + 1]],
        )
        listed, many = _list_combinations(own, left, counter), 0
        for one in range(1, listed):
            if counts[found[one, _SLOT]] < k:
                rare[many] = one
                many += 1
        if not many:
            continue
        changed = True
        while many:
            many = _remove_worst(own, left, popularity, found, rare[:many], blame)
        for one in range(1, listed):
            if by_basket and not _is_whole(found, one, left):
                counts[found[one, _SLOT]] -= 1
    return changed


@lean
def _remove_worst(
    codes: Ints, kept: Bools, popularity: Ints, found: Ints, rare: Ints, blame: Ints
) -> int:
    """Remove one item, the rarer of equals. Closes up ``rare``, and returns how many are left."""
    for place in range(len(codes)):
        blame[place] = -popularity[codes[place]]
    for one in rare:
        step = np.int64(one)
        while step:
            blame[found[step, _PLACE]] += 1 << 32
            step = found[step, _PARENT]
    worst = many = 0
    for place in range(len(codes)):
        if blame[place] > blame[worst]:
            worst = place
    kept[worst] = False
    for one in rare:
        if _is_whole(found, np.int64(one), kept):
            rare[many] = one
            many += 1
    return many


@lean
def _is_whole(found: Ints, one: int | np.int64, kept: Bools) -> bool:
    while one and kept[found[one, _PLACE]]:
        one = found[one, _PARENT]
    return one == 0
