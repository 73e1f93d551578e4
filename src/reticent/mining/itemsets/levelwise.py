"""Apriori, for a source that only says which of a batch of candidates are frequent."""

from collections.abc import Callable

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.progress import progress
from reticent.io.baskets.sets import Sets, runs
from reticent.mining.itemsets.patterns import LIMIT, TooManyPatterns

#: Takes a matrix with one candidate a row, its items rising, and marks the frequent ones.
Source = Callable[[Ints], Bools]

_BLOCK = 1 << 20


def mine_levels(
    items: int,
    is_frequent: Source,
    max_length: int | None = None,
    limit: int = LIMIT,
    pairs_among: Callable[[Ints], Ints] | None = None,
) -> Sets:
    """The frequent itemsets over items 0 to ``items - 1``, in the order that they were asked.

    The source is asked once a level, in lexical order, about just those itemsets whose subsets it
    passed. So the questions follow from the answers alone, and reveal nothing more.

    One who holds the baskets may know that few pairs are worth asking about. ``pairs_among`` then
    gives those of the frequent items, in lexical order.
    """
    levels: list[Ints] = []
    candidates: Ints = np.arange(items, dtype=np.int32)[:, None]
    # For each candidate and place, the row on the level below of the candidate without that item.
    subsets: Ints = np.zeros((items, 1), np.int64)
    while len(candidates):
        progress(f"Mining itemsets of {candidates.shape[1]}")
        frequent = is_frequent(candidates)
        levels.append(candidates[frequent])
        if len(levels) == max_length:
            break
        if pairs_among and len(levels) == 1:
            candidates = pairs_among(levels[0][:, 0])
            subsets = np.searchsorted(levels[0][:, 0], candidates[:, ::-1])
            continue
        room = limit - sum(map(len, levels))
        candidates, subsets = _next_level(levels[-1], subsets[frequent], room, limit)
    return Sets.joined(map(Sets.from_matrix, levels))


def _next_level(level: Ints, subsets: Ints, room: int, limit: int) -> tuple[Ints, Ints]:
    """Join the itemsets that differ in their last item, and keep those with every subset."""
    prefix = subsets[:, -1]
    keys = prefix << 32 | level[:, -1]
    partners = np.searchsorted(prefix, prefix, "right") - np.arange(len(level)) - 1
    joins = np.cumsum(partners)
    if partners.sum() > 20 * limit:
        raise TooManyPatterns(limit, "candidate itemsets")
    cuts = np.flatnonzero(np.diff(joins // _BLOCK)) + 1
    candidates, links = [], []
    for rows in np.split(np.arange(len(level)), cuts):
        left, right = np.repeat(rows, partners[rows]), runs(rows + 1, partners[rows])
        found = []
        for place in range(level.shape[1] - 1):
            wanted = subsets[left, place] << 32 | level[right, -1]
            found.append(np.minimum(np.searchsorted(keys, wanted), len(keys) - 1))
            there = keys[found[-1]] == wanted
            left, right, found = left[there], right[there], [row[there] for row in found]
        if (room := room - len(left)) < 0:
            raise TooManyPatterns(limit, "candidate itemsets")
        candidates.append(np.column_stack([level[left], level[right, -1]]))
        links.append(np.column_stack([*found, right, left]))
    return np.concatenate(candidates), np.concatenate(links)
