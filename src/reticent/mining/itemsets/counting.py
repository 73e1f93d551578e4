"""Count given itemsets in plain baskets, with one bitset an item."""

import numpy as np

from reticent.core.arrays import Ints, Words
from reticent.core.kernels import count_ones, kernel
from reticent.io.baskets.sets import Sets

#: Baskets are taken so many at a time that the bitsets stay within this many words.
_WORDS = 1 << 22


def count_itemsets(baskets: Sets, candidates: Ints) -> Ints:
    """How many baskets hold each row of a matrix of items."""
    return _tally(baskets, candidates, partly=False)[:, -1]


def count_overlaps(baskets: Sets, candidates: Ints) -> Ints:
    """For each row of a matrix of items, how many baskets hold just 0, 1, 2... of them."""
    at_least = _tally(baskets, candidates, partly=True)
    at_least[:, 0] = len(baskets)
    return -np.diff(at_least, axis=1, append=0)


def item_bitsets(baskets: Sets, items: Ints) -> Words:
    """For each of some distinct items, a bit for every basket."""
    row_of = np.full(int(items.max(initial=-1)) + 1, -1, np.int32)
    row_of[items] = np.arange(len(items))
    bits = np.zeros((len(items), (len(baskets) + 63) // 64), np.uint64)
    _set_bits(baskets.starts, baskets.codes, row_of, bits)
    return bits


def _tally(baskets: Sets, candidates: Ints, partly: bool) -> Ints:
    used = np.bincount(candidates.ravel()) > 0
    items, rows = np.flatnonzero(used), (np.cumsum(used) - 1)[candidates]
    counts = np.zeros((len(rows), rows.shape[1] * partly + 1), np.int64)
    step = 64 * max(1, min(1024, _WORDS // max(len(items), 1)))
    for start in range(0, len(baskets), step):
        bits = item_bitsets(Sets(baskets.starts[start : start + step + 1], baskets.codes), items)
        (_count_at_least if partly else _count_all)(bits, np.ascontiguousarray(rows), counts)
    return counts


@kernel
def _set_bits(starts: Ints, codes: Ints, row_of: Ints, bits: Words) -> None:
    for basket in range(len(starts) - 1):
        for code in codes[starts[basket] : starts[basket + 1]]:
            if code < len(row_of) and row_of[code] >= 0:
                bits[row_of[code], basket >> 6] |= np.uint64(1) << np.uint64(basket & 63)


@kernel
def _count_all(bits: Words, candidates: Ints, counts: Ints) -> None:
    """Neighbours that share all but their last item share the work on it."""
    words, last = bits.shape[1], candidates.shape[1] - 1
    prefix = np.empty(words, np.uint64)
    for row in range(len(candidates)):
        same = row > 0
        for place in range(last):
            same = same and candidates[row, place] == candidates[row - 1, place]
        if not same:
            prefix[:] = ~np.uint64(0)
            for place in range(last):
                held = bits[candidates[row, place]]
                for word in range(words):
                    prefix[word] &= held[word]
        held, count = bits[candidates[row, last]], 0
        for word in range(words):
            count += count_ones(prefix[word] & held[word])
        counts[row, 0] += count


@kernel
def _count_at_least(bits: Words, candidates: Ints, counts: Ints) -> None:
    words, size = bits.shape[1], candidates.shape[1]
    at_least = np.empty((size + 1, words), np.uint64)
    at_least[0] = ~np.uint64(0)
    for row in range(len(candidates)):
        at_least[1:] = 0
        for place in range(size):
            held = bits[candidates[row, place]]
            for many in range(place + 1, 0, -1):
                more, fewer = at_least[many], at_least[many - 1]
                for word in range(words):
                    more[word] |= fewer[word] & held[word]
        for many in range(1, size + 1):
            more, count = at_least[many], 0
            for word in range(words):
                count += count_ones(more[word])
            counts[row, many] += count
