"""Publish only itemsets from whose counts no small group can be derived.

The counts of an itemset's subsets give, by inclusion and exclusion, its *cells*: how many baskets
hold each choice of its items and none of the rest. A published itemset has no cell from 1 to k - 1.
The cells of an unpublished one can still be pinned down, since none is negative; where that shows a
small group, one of its subsets is withheld too. Where people have several baskets, a cell is small
if its baskets are those of fewer than k people.
"""

from functools import partial

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.io.baskets.data import NOBODY
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.counting import count_itemsets
from reticent.mining.itemsets.depth_first import mine_baskets
from reticent.mining.itemsets.levelwise import mine_levels
from reticent.mining.itemsets.patterns import LIMIT, Itemsets, Lattice, TooManyPatterns

MOST_CELLS = 1_000_000_000
_BLOCK = 1 << 20


def safe_itemsets(
    baskets: Sets,
    least: int,
    k: int,
    max_length: int | None = None,
    limit: int = LIMIT,
    person: Ints | None = None,
) -> Itemsets:
    """The frequent itemsets that can be published, with their exact counts."""
    reader = _Reader(baskets, max(least, k), k, max_length, person)
    items, pairs = int(baskets.codes.max(initial=-1)) + 1, partial(reader.telling_pairs, limit)
    mine_levels(items, reader.learn, limit=limit, pairs_among=pairs)
    lattice, withheld = Lattice(reader.known), np.append(reader.withheld, False)
    for size in range(2, int(reader.known.sizes.max(initial=0)) + 1):
        rows = np.flatnonzero(reader.known.sizes == size)
        withheld[rows] |= withheld[lattice.drop(rows[:, None], np.arange(size))].any(axis=1)
    return Itemsets(reader.known, reader.counts).take(np.flatnonzero(~withheld[:-1]))


class _Reader:
    """What a reader of the result comes to know, a level at a time: published, or worked out."""

    def __init__(
        self, baskets: Sets, least: int, k: int, max_length: int | None, person: Ints | None
    ) -> None:
        self.people = None if person is None else _PeopleInCells(baskets, person, k)
        self.baskets, self.least, self.k, self.max_length = baskets, least, k, max_length
        self.known, self.counts = Sets.from_lists([]), np.zeros(0, np.int64)
        # For each known itemset: whether it follows from its subsets, and whether it is kept back.
        self.derived, self.withheld = np.zeros(0, bool), np.zeros(0, bool)
        self.cells = 0

    def telling_pairs(self, limit: int, items: Ints) -> Ints:
        """The pairs of known items that may be published, be derived, or show a small group.

        A pair's cells can be pinned down to few people only if nearly every basket holds one of
        its items, or if few hold either and some hold both.
        """
        few = max(self.people.surely_enough if self.people else 0, self.k)
        everywhere = items[len(self.baskets) - self.counts < few]
        if len(everywhere) * len(items) > limit:
            raise TooManyPatterns(limit, "candidate itemsets")
        found = [np.column_stack([everywhere.repeat(len(items)), np.tile(items, len(everywhere))])]
        publishable = items if self.max_length != 1 else items[:0]
        for among, least in [(publishable, self.least), (items[self.counts < few], 1)]:
            held = self.baskets.keep(np.isin(self.baskets.codes, among))
            sets = mine_baskets(held, least, max_length=2, limit=limit).sets
            found.append(sets.take(np.flatnonzero(sets.sizes == 2)).codes.reshape(-1, 2))
        low, high = np.sort(np.concatenate(found)).astype(np.int64).T
        pairs = np.unique((low << 32 | high)[low < high])
        return np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF]).astype(np.int32)

    def learn(self, candidates: Ints) -> Bools:
        size = candidates.shape[1]
        self.cells += len(candidates) << size
        if self.cells > MOST_CELLS:
            advice = "Raise ``support``, or leave out items that always go together."
            raise TooManyPatterns(MOST_CELLS, "groups for ``k`` to check", advice)
        counts = count_itemsets(self.baskets, candidates)
        lattice, step = Lattice(self.known), max(1, _BLOCK >> size)
        verdicts = [
            self._judge(lattice, candidates[start : start + step], counts[start : start + step])
            for start in range(0, len(candidates), step)
        ]
        safe, derived = np.concatenate(verdicts, axis=1)
        published = safe & (counts >= self.least) & (size <= (self.max_length or size))
        learned: Bools = published | (safe & derived)
        self.known = Sets.joined([self.known, Sets.from_matrix(candidates[learned])])
        self.counts = np.append(self.counts, counts[learned])
        self.derived = np.append(self.derived, derived[learned])
        self.withheld = np.append(self.withheld, ~published[learned])
        return learned

    def _judge(self, lattice: Lattice, candidates: Ints, counts: Ints) -> Bools:
        """Two rows: whether each has no small cell, and whether its subsets fix its count."""
        subsets = _subset_rows(lattice, candidates)
        cells = np.append(self.counts, len(self.baskets))[subsets]
        cells[0] = counts
        for place in range(candidates.shape[1]):
            halves = cells.reshape(-1, 2, len(candidates) << place)
            halves[:, 1] -= halves[:, 0]
        # One more basket with every item is one more in each even cell, and one less in each odd.
        odd = np.bitwise_count(np.arange(len(cells))) % 2 == 1
        fall, rise = cells[~odd].min(axis=0), cells[odd].min(axis=0)
        lowest = cells - np.where(odd[:, None], rise, fall)
        small, bar = (cells > 0) & (cells < self.k), self.k
        if self.people:
            small, bar = self.people.too_few(candidates, cells), self.people.surely_enough
        shows_group = (small & (lowest > 0) & (lowest + fall + rise < bar)).any(axis=0)
        self._withhold_one_of(subsets[1:-1, shows_group])
        return np.stack([~small.any(axis=0), fall + rise == 0])

    def _withhold_one_of(self, subsets: Ints) -> None:
        """In each column, the rarest itemset that does not follow from its own subsets."""
        if subsets.size:
            cost = np.where(self.derived[subsets], np.inf, self.counts[subsets])
            self.withheld[subsets[cost.argmin(axis=0), np.arange(subsets.shape[1])]] = True


class _PeopleInCells:
    def __init__(self, baskets: Sets, person: Ints, k: int) -> None:
        self.person, self.k = person, k
        self.holders = Sets.from_pairs(
            baskets.codes, baskets.owners, baskets.codes.max(initial=0) + 1
        )
        each = np.sort(np.bincount(person[person != NOBODY]))[::-1]
        #: So many baskets are more than any k - 1 people and the blank ids have between them.
        self.surely_enough = int(each[: k - 1].sum() + (person == NOBODY).sum()) + 1

    def too_few(self, candidates: Ints, cells: Ints) -> Bools:
        """Which cells hold some baskets, but those of fewer than k people."""
        small: Bools = (cells > 0) & (cells < self.k)
        open_cells = (cells >= self.k) & (cells < self.surely_enough)
        for at in np.flatnonzero(open_cells.any(axis=0)):
            # A cell's number has a bit for each item that its baskets lack, the last item's lowest.
            cell = np.full(len(self.person), len(cells) - 1)
            for bit, item in enumerate(candidates[at, ::-1]):
                cell[self.holders[item]] -= 1 << bit
            rows = np.flatnonzero(open_cells[cell, at] & (self.person != NOBODY))
            pairs = np.unique(self.person[rows] * len(cells) + cell[rows])
            people = np.bincount(pairs % len(cells), minlength=len(cells))
            small[:, at] |= open_cells[:, at] & (people < self.k)
        return small


def _subset_rows(lattice: Lattice, candidates: Ints) -> Ints:
    """A column for each candidate, with a row for each choice of its items to leave out.

    The first row would be the candidate itself, which the lattice lacks.
    """
    size = candidates.shape[1]
    rows = np.zeros((1, len(candidates)), np.int64)
    # Places go from last to first, so that dropping one moves none of those still to come.
    for place in reversed(range(size)):
        parent = lattice.find(Sets.from_matrix(np.delete(candidates, place, axis=1)))
        rows = np.concatenate([rows, parent[None], lattice.drop(rows[1:], place)])
    return rows
