"""Itemsets with their counts, and an index of their subsets."""

from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Array, Ints
from reticent.core.errors import UsageError
from reticent.io.baskets.sets import Sets

#: The most itemsets, candidates or rules that a miner holds unless it is told otherwise.
LIMIT = 5_000_000


class TooManyPatterns(UsageError):
    """A result that would explode."""

    def __init__(
        self, limit: int, what: str = "itemsets", advice: str = "Raise ``support``."
    ) -> None:
        super().__init__(f"There would be more than {limit:,} {what}. {advice}")
        self.limit, self.what = limit, what


@dataclass(frozen=True, eq=False)
class Itemsets:
    sets: Sets
    #: How many baskets hold each: whole numbers, or estimates.
    counts: Array

    def __len__(self) -> int:
        return len(self.sets)

    def take(self, rows: Ints) -> "Itemsets":
        return Itemsets(self.sets.take(rows), self.counts[rows])


class Lattice:
    """Finds the sets of a family that holds every non-empty subset of its members.

    A set is known by its row. The empty set is ``len(sets)``, and -1 is any set outside.
    """

    def __init__(self, sets: Sets) -> None:
        self.sets, self.empty = sets, len(sets)
        # For each size, the sorted keys of (a set without its last item, that item), and the rows.
        self._levels: list[tuple[Ints, Ints]] = []
        #: Beside each of ``sets.codes``, the row of its set without that item.
        self.without = np.empty(len(sets.codes), np.int32)
        sizes = sets.sizes
        prefixes = np.full(len(sets), self.empty)
        rows = np.arange(len(sets))
        while len(rows):
            size = len(self._levels) + 1
            keys = prefixes[rows] << 32 | sets.codes[sets.starts[rows] + size - 1]
            ending = sizes[rows] == size
            order = np.argsort(keys[ending])
            self._levels.append((keys[ending][order], rows[ending][order]))
            self._link(rows[ending][order], prefixes, size)
            rows = rows[~ending]
            prefixes[rows] = self._look_up(keys[~ending], size)

    def _link(self, rows: Ints, prefixes: Ints, size: int) -> None:
        starts, prefix = self.sets.starts[rows], prefixes[rows]
        last = self.sets.codes[starts + size - 1]
        self.without[starts + size - 1] = prefix
        for place in range(size - 1):
            self.without[starts + place] = self.extend(self.drop(prefix, place), last, size - 1)

    def _look_up(self, keys: Ints, size: int) -> Ints:
        if size > len(self._levels) or not len(self._levels[size - 1][0]):
            return np.full(len(keys), -1)
        known, rows = self._levels[size - 1]
        places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        return np.where(known[places] == keys, rows[places], -1)

    def extend(self, rows: Ints, items: Ints, size: int) -> Ints:
        """Each set with one more item, above all its own. ``size`` is the size that results."""
        return self._look_up(rows.astype(np.int64) << 32 | items, size)

    def drop(self, rows: Ints, places: Ints | int) -> Ints:
        """Each set without the item at a place."""
        return self.without.take(self.sets.starts[rows] + places)

    def find(self, sets: Sets) -> Ints:
        """The row of each of some other sets."""
        found, sizes = np.full(len(sets), self.empty), sets.sizes
        rows, size = np.flatnonzero(sizes), 1
        while len(rows):
            found[rows] = self.extend(found[rows], sets.codes[sets.starts[rows] + size - 1], size)
            rows = rows[(sizes[rows] > size) & (found[rows] >= 0)]
            size += 1
        return found
