"""Mine plain baskets depth first.

Each frequent item gets bitsets over just the baskets that hold it, so sparse data stays small.
An item that is in all of an itemset's baskets is never searched: it doubles the results, or joins
the closure. Results form a tree, in which a node is its parent's itemset and one more item.
"""

from typing import Literal

import numpy as np

from reticent.core.arrays import Array, Ints, Words
from reticent.core.kernels import count_ones, inline, kernel, lean
from reticent.core.progress import progress
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.patterns import LIMIT, Itemsets, TooManyPatterns

Kind = Literal["frequent", "closed", "maximal"]

_FREQUENT, _CLOSED, _MAXIMAL = range(3)
_KINDS = {"frequent": _FREQUENT, "closed": _CLOSED, "maximal": _MAXIMAL}
# A node of the tree. A count of 0 marks one that only leads to others.
_PARENT, _ITEM, _SIZE, _COUNT = range(4)
# A frame of the search: the bounds of its entries and of those left to try, its node, and where
# its results and its sure items begin. An entry is an item with its count and its bitset.
_FIRST, _END, _NEXT, _STOP, _NODE, _RESULTS, _SURE = range(7)
_FULL, _NO_ROOM = -1, -2
_AHEAD = 64


def mine_baskets(
    baskets: Sets,
    least: int,
    kind: Kind = "frequent",
    max_length: int | None = None,
    limit: int = LIMIT,
) -> Itemsets:
    """The itemsets of a kind that at least ``least`` baskets hold, in no particular order."""
    counts = baskets.item_counts(int(baskets.codes.max(initial=-1)) + 1)
    items = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= least)]
    longest = min(max_length or len(items), len(items))
    tree = _grow_tree(baskets, counts, items, least, _KINDS[kind], longest, limit)
    kept = (tree[:, _COUNT] > 0) & (tree[:, _SIZE] <= longest)
    spelled = Sets.from_sizes(tree[:, _SIZE] * kept, np.empty(tree[kept, _SIZE].sum(), np.int32))
    _spell(tree, items, spelled.starts, spelled.codes)
    sets = Sets(spelled.starts[np.append(kept, True)], spelled.codes)
    return Itemsets(sets, tree[kept, _COUNT].astype(np.int64))


def _grow_tree(
    baskets: Sets, counts: Ints, items: Ints, least: int, kind: int, longest: int, limit: int
) -> Ints:
    """The tree of results, over the ranks of ``items``."""
    rank = np.full(len(counts), -1, np.int32)
    rank[items] = np.arange(len(items))
    holders = Sets.from_sizes(counts[items], np.empty(counts[items].sum(), np.int32))
    # Each basket's frequent items are a run of ``ranks``, between its two ``bounds``.
    bounds, ranks = np.empty((len(baskets), 2), np.uint32), np.empty_like(holders.codes)
    filled = kind != _FREQUENT
    _index(
        baskets.starts, baskets.codes, rank, holders.starts, holders.codes, bounds, ranks, filled
    )
    tree, size = np.zeros((limit + 1, 4), np.int32), 1
    local, pool = np.zeros(len(items), np.uint32), np.empty(1 << 18, np.uint64)
    for item in range(len(items)):
        if item % 64 == 0:
            progress("Mining", item / len(items))
        rows = holders[item]
        roots = np.sort(_companions(rows, bounds, ranks, local, item, least, filled))[::-1].copy()
        grown = _NO_ROOM
        while grown == _NO_ROOM:
            if len(pool) >= 2 * len(roots) * ((len(rows) + 63) // 64):
                _project(rows, bounds, ranks, local, roots, pool)
                grown = _search(roots, pool, item, len(rows), least, kind, longest, tree, size)
            if grown == _NO_ROOM:
                pool = np.empty(2 * len(pool), np.uint64)
        if (size := grown) == _FULL:
            raise TooManyPatterns(limit)
    return tree[:size]


@kernel
def _index(
    starts: Ints,
    codes: Ints,
    rank: Ints,
    first_holder: Ints,
    holders: Ints,
    bounds: Array,
    ranks: Ints,
    filled: bool,
) -> None:
    """List each frequent item's baskets, and lay out each basket's frequent items.

    Unless ``filled``, baskets start empty and gain each item in its turn, so that an item
    only ever meets those that are more frequent.
    """
    cursor, place = first_holder.copy(), 0
    for basket in range(len(starts) - 1):
        first = place
        for code in codes[starts[basket] : starts[basket + 1]]:
            item = rank[code]
            if item >= 0:
                holders[cursor[item]], ranks[place] = basket, item
                cursor[item] += 1
                place += 1
        bounds[basket, 0], bounds[basket, 1] = first, place if filled else first


@kernel
def _companions(
    rows: Ints, bounds: Array, ranks: Ints, local: Array, item: int, least: int, filled: bool
) -> Ints:
    """The items that are frequent in an item's baskets. ``local`` starts and ends as zeros."""
    found, count, visits = np.empty(len(local), np.int32), 0, 0
    for number, basket in enumerate(rows):
        if number % _AHEAD == 0:
            # Adds nothing, as no rank is negative, but lets the waits for memory overlap.
            for coming in rows[number : number + _AHEAD]:
                visits += ranks[bounds[coming, 0]] < 0
        first, end = bounds[basket, 0], bounds[basket, 1]
        if not filled:
            ranks[end] = item
            end = bounds[basket, 1] = np.uint32(end + 1)
        visits += int(np.int64(end - first))
        for place in range(first, end):
            other = np.uint32(ranks[place])
            local[other] += 1
            if local[other] == least:
                found[count] = other
                count += 1
    if 16 * visits > len(local):
        local[:] = 0
    else:
        for basket in rows:
            for place in range(bounds[basket, 0], bounds[basket, 1]):
                local[ranks[place]] = 0
    return found[:count]


@kernel
def _project(
    rows: Ints, bounds: Array, ranks: Ints, local: Array, roots: Ints, pool: Words
) -> None:
    """Start the pool with each root's bitset over these baskets. One root alone needs none."""
    if len(roots) < 2:
        return
    words = (len(rows) + 63) // 64
    for entry in range(len(roots)):
        local[roots[entry]] = entry + 1
    # Other items write to the spare first word, which is quicker than a test.
    column = np.zeros(len(roots) + 1, np.uint64)
    for word in range(words):
        bit = np.uint64(1)
        for basket in rows[64 * word : 64 * word + 64]:
            for place in range(bounds[basket, 0], bounds[basket, 1]):
                column[local[np.uint32(ranks[place])]] |= bit
            bit <<= np.uint64(1)
        for entry in range(len(roots)):
            pool[entry * words + word], column[entry + 1] = column[entry + 1], 0
    for item in roots:
        local[item] = 0


@kernel
def _search(
    roots: Ints,
    pool: Words,
    root: int,
    baskets: int,
    least: int,
    kind: int,
    longest: int,
    tree: Ints,
    size: int,
) -> int:
    """Add the itemsets whose rarest item is ``root``. Returns the tree's size, or a failure."""
    words = (baskets + 63) // 64
    room = min(len(pool) // words, (len(roots) + 1) ** 2)
    items, counts = np.empty(room, np.int64), np.empty(room, np.int64)
    frames, sure = np.zeros((len(roots) + 2, 7), np.int64), np.empty(len(roots), np.int64)
    for entry in range(len(roots)):
        items[entry], counts[entry] = roots[entry], baskets
        if roots[entry] == root:
            frames[0, _END], frames[0, _NEXT], frames[0, _STOP] = len(roots), entry, entry + 1
    depth = sures = 0
    while size != _FULL:
        chosen, first = frames[depth, _NEXT], frames[depth, _END]
        if chosen == frames[depth, _STOP]:
            if depth == 0:
                break
            for place in range(frames[depth, _SURE], sures if kind == _FREQUENT else 0):
                size = _double(tree, frames[depth, _RESULTS], size, sure[place], longest)
            sures = frames[depth, _SURE]
            depth -= 1
            continue
        frames[depth, _NEXT] += 1
        if 2 * first - frames[depth, _FIRST] > room:
            return _NO_ROOM
        # Closed itemsets also look at earlier entries: if one is sure, this closure is known.
        count, spare = counts[chosen], longest - tree[frames[depth, _NODE], _SIZE] - 1
        begin = frames[depth, _FIRST] if kind != _FREQUENT else chosen + 1 if spare else first
        end, tail, own, known = first, first, sures, False
        for other in range(begin, first):
            if other == chosen:
                continue
            shared = _intersect(pool, chosen * words, other * words, end * words, words)
            # Doubling would mostly find itemsets too long, where few more items may be added.
            if shared == count and (kind != _FREQUENT or spare > 3):
                known = other < chosen
                if known:
                    break
                sure[sures] = items[other]
                sures += 1
            elif shared >= least:
                items[end], counts[end] = items[other], shared
                end += 1
                tail += other < chosen
        if known:
            continue
        if kind == _FREQUENT and 1 << min(depth + 1 + sures, longest, 60) > len(tree):
            return _FULL
        results, node = size, frames[depth, _NODE]
        size = _add(tree, size, node, items[chosen], count if kind == _FREQUENT else 0)
        for place in range(own, own if kind == _FREQUENT else sures):
            size = _add(tree, size, size - 1, sure[place], 0)
        if size != _FULL and (kind != _MAXIMAL or end == first):
            tree[size - 1, _COUNT] = count
        depth += 1
        frames[depth, _FIRST], frames[depth, _END] = first, end
        frames[depth, _NEXT] = tail
        frames[depth, _STOP] = end if tree[size - 1, _SIZE] < longest else tail
        frames[depth, _NODE], frames[depth, _RESULTS], frames[depth, _SURE] = size - 1, results, own
    return size


@inline
def _intersect(pool: Words, one: int, other: int, target: int, words: int) -> int:
    count = 0
    for word in range(np.uint64(words)):
        shared = pool[np.uint64(one) + word] & pool[np.uint64(other) + word]
        pool[np.uint64(target) + word] = shared
        count += count_ones(shared)
    return count


@lean
def _add(tree: Ints, size: int, parent: int, item: int, count: int | np.int64) -> int:
    if size == _FULL or size == len(tree):
        return _FULL
    tree[size, _PARENT], tree[size, _ITEM] = parent, item
    tree[size, _SIZE], tree[size, _COUNT] = tree[parent, _SIZE] + 1, count
    return size + 1


@lean
def _double(tree: Ints, first: int, size: int, item: int, longest: int) -> int:
    """Add every node from ``first`` on again, with one more item."""
    for node in range(first, size):
        if tree[node, _SIZE] < longest:
            size = _add(tree, size, node, item, np.int64(tree[node, _COUNT]))
    return size


@lean
def _spell(tree: Ints, items: Ints, starts: Ints, codes: Ints) -> None:
    """Write out the nodes that have room: the nearest written ancestor, with the rest put in."""
    for node in range(1, len(tree)):
        first = end = starts[node]
        if first == starts[node + 1]:
            continue
        above = tree[node, _PARENT]
        while above and starts[above] == starts[above + 1]:
            above = tree[above, _PARENT]
        for place in range(starts[above], starts[above + 1]):
            codes[np.uint64(end)] = codes[np.uint64(place)]
            end += 1
        step = node
        while step != above:
            code, hole = items[tree[step, _ITEM]], end
            while hole > first and codes[np.uint64(hole - 1)] > code:
                codes[np.uint64(hole)] = codes[np.uint64(hole - 1)]
                hole -= 1
            codes[np.uint64(hole)] = code
            end += 1
            step = tree[step, _PARENT]
