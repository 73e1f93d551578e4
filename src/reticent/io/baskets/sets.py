"""Lists of sets of numbered items, stored sparsely: baskets, itemsets and sides of rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints

#: Some sets, and an item for each.
Pairs = tuple[Ints, Ints]
_NO_PAIRS = np.zeros(0, np.int32), np.zeros(0, np.int32)


@dataclass(frozen=True, eq=False)
class Sets:
    """Set ``i`` is ``codes[starts[i]:starts[i + 1]]``, in rising order and without repeats."""

    starts: Ints
    codes: Ints

    @classmethod
    def from_sizes(cls, sizes: Ints, codes: Ints) -> "Sets":
        starts = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=starts[1:])
        return cls(starts, codes.astype(np.int32, copy=False))

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[int]]) -> "Sets":
        codes = np.fromiter(chain.from_iterable(map(sorted, lists)), np.int32)
        return cls.from_sizes(np.fromiter(map(len, lists), np.int64), codes)

    @classmethod
    def from_matrix(cls, matrix: Ints) -> "Sets":
        """Sets of one size, from the rising rows of a matrix."""
        return cls.from_sizes(np.full(len(matrix), matrix.shape[1]), matrix.ravel())

    @classmethod
    def from_pairs(cls, owners: Ints, codes: Ints, count: int) -> "Sets":
        """``count`` sets from (set, item) pairs in any order, which may repeat."""
        pairs = np.sort(_packed(owners, codes))
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        return cls.from_sizes(np.bincount(pairs >> 32, minlength=count), pairs & 0xFFFFFFFF)

    @classmethod
    def joined(cls, parts: Iterable["Sets"]) -> "Sets":
        every = [cls.from_lists([]), *parts]
        sizes = np.concatenate([part.sizes for part in every])
        return cls.from_sizes(sizes, np.concatenate([part.codes for part in every]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> Ints:
        return self.codes[self.starts[row] : self.starts[row + 1]]

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @property
    def owners(self) -> Ints:
        """For each of ``codes``, the set that it is in."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    def item_counts(self, items: int) -> Ints:
        """How many sets hold each item."""
        counts = np.zeros(items, np.int64)
        # In pieces, because bincount copies its input at twice the width.
        for start in range(0, len(self.codes), 1 << 22):
            counts += np.bincount(self.codes[start : start + (1 << 22)], minlength=items)
        return counts

    def take(self, rows: Ints) -> "Sets":
        sizes = self.starts[rows + 1] - self.starts[rows]
        return Sets.from_sizes(sizes, self.codes[runs(self.starts[rows], sizes)])

    def keep(self, kept: Bools) -> "Sets":
        """The same sets, with only the marked entries of ``codes``."""
        removed_before = np.searchsorted(np.flatnonzero(~kept), self.starts)
        return Sets(self.starts - removed_before, self.codes[kept])

    def changed(self, removed: Pairs = _NO_PAIRS, added: Pairs = _NO_PAIRS) -> "Sets":
        """The sets without some (set, item) pairs, and with others."""
        owners = self.owners
        touched = np.flatnonzero(np.isin(self.codes, removed[1]))
        kept = np.ones(len(owners), bool)
        kept[touched] = ~np.isin(_packed(owners[touched], self.codes[touched]), _packed(*removed))
        if not len(added[0]):
            return self.keep(kept)
        owners, codes = np.append(owners[kept], added[0]), np.append(self.codes[kept], added[1])
        return Sets.from_pairs(owners, codes, len(self))

    def recoded(self, recode: Ints) -> "Sets":
        """Each item under its new number. Items may merge, and those numbered -1 go."""
        codes = recode[self.codes]
        return Sets.from_pairs(self.owners[codes >= 0], codes[codes >= 0], len(self))

    def holding(self, items: Iterable[int]) -> Bools:
        """Which sets hold all of these items."""
        wanted = list(items)
        places = np.flatnonzero(np.isin(self.codes, wanted))
        owners = np.searchsorted(self.starts, places, "right") - 1
        return np.equal(np.bincount(owners, minlength=len(self)), len(wanted))

    def has(self, owners: Ints, codes: Ints) -> Bools:
        """For each (set, item) pair, whether the set holds the item."""
        held, asked = np.append(_packed(self.owners, self.codes), -1), _packed(owners, codes)
        found: Bools = held[np.searchsorted(held[:-1], asked)] == asked
        return found

    def lists(self, names: Sequence[Any] | None = None) -> list[list[Any]]:
        """The sets as lists of numbers, or of their entries in ``names``."""
        flat = (self.codes if names is None else np.array(names, object)[self.codes]).tolist()
        return [flat[start:end] for start, end in pairwise(self.starts.tolist())]


def _packed(owners: Ints, codes: Ints) -> Ints:
    return owners.astype(np.int64) << 32 | codes


def runs(firsts: Ints, lengths: Ints) -> Ints:
    """The ranges that begin at ``firsts``, end to end."""
    places = np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
    places += np.arange(len(places))
    return places
