"""Hashes that sample values, spread rows over parts, and look combinations up. None protects."""

from collections.abc import Callable
from typing import Any

import numpy as np

from reticent.core.arrays import Array, Ints, Words
from reticent.core.kernels import inline, kernel
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.table import Table

_SKETCH = 2048


def hash_texts(texts: Texts, salt: int = 0) -> Words:
    data, starts = arrow.utf8_of(texts)
    return _hash_texts(np.array(data), starts, salt)


def hash_rows(table: Table, rows: int, salt: int = 0) -> Words:
    """Equal for equal cells, whichever batch they are in."""
    hashes = np.zeros(rows, np.uint64)
    for place, column in enumerate(table.columns):
        hashes += column.for_rows(hash_texts(column.stock, salt << 20 | place))
    return hashes


def part_of(hashes: Words, parts: int) -> Ints:
    return ((hashes >> np.uint64(32)) * np.uint64(parts) >> np.uint64(32)).astype(np.int32)


def within(hashes: Words, share: float) -> Array:
    """Which belong to a sample of this share."""
    return np.asarray(hashes >> np.uint64(1) < np.uint64(min(share, 1) * 2**63))


class Sketch:
    """Estimates how many different hashes there are, within a few percent, from the smallest."""

    def __init__(self, hashes: Words | None = None) -> None:
        hashes = np.zeros(0, np.uint64) if hashes is None else hashes
        # Sorting only those that are likely to be needed is far quicker.
        likely = np.unique(hashes[within(hashes, 4 * _SKETCH / max(len(hashes), 1))])
        self._least = (likely if len(likely) >= _SKETCH else np.unique(hashes))[:_SKETCH].copy()

    def __add__(self, other: "Sketch") -> "Sketch":
        return Sketch(np.concatenate([self._least, other._least]))

    @property
    def estimate(self) -> float:
        if len(self._least) < _SKETCH:
            return len(self._least)
        return (_SKETCH - 1) * 2.0**64 / float(self._least[-1])


class Index:
    """The place of each of some different hashes."""

    def __init__(self, hashes: Words) -> None:
        self._hashes = hashes
        self._slots = np.full(2 << len(hashes).bit_length(), -1, np.int32)

    @classmethod
    def of(cls, hashes: Callable[[int], Words]) -> tuple["Index", int]:
        """The index of different things, and the first salt under which their hashes differ."""
        for salt in range(8):
            index = cls(found := hashes(salt))
            if (index._look(found, True) == np.arange(len(found))).all():
                return index, salt
        raise AssertionError("The things are not different.")

    def find(self, hashes: Words) -> Ints:
        """-1 for one that is not there."""
        return self._look(hashes, False)

    def _look(self, hashes: Words, add: bool) -> Ints:
        return _look_up(self._slots, self._hashes, hashes, add)


@inline
def _mix(word: Any) -> Any:
    """The last step of SplitMix64."""
    mixed = np.uint64(word)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@kernel
def _hash_texts(data: Array, starts: Ints, salt: int) -> Words:
    hashes, first = np.empty(len(starts) - 1, np.uint64), np.uint64(_mix(salt + 1))
    for text in range(len(hashes)):
        state, word, filled = first, np.uint64(0), 0
        for at in range(starts[text], starts[text + 1]):
            word, filled = word << np.uint64(8) | np.uint64(data[at]), filled + 1
            if filled == 7:
                state, word, filled = np.uint64(_mix(state ^ word)), np.uint64(0), 0
        hashes[text] = _mix(state ^ (word << np.uint64(8) | np.uint64(filled + 1)))
    return hashes


@kernel
def _look_up(slots: Ints, known: Words, hashes: Words, add: bool) -> Ints:
    places, mask = np.empty(len(hashes), np.int32), len(slots) - 1
    for n in range(len(hashes)):
        slot = np.int64(hashes[n] >> np.uint64(1)) & mask
        while slots[slot] >= 0 and known[slots[slot]] != hashes[n]:
            slot = (slot + 1) & mask
        if add and slots[slot] < 0:
            slots[slot] = n
        places[n] = slots[slot]
    return places
