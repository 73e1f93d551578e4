"""Local differential privacy on whole numbers. Every probability is an exact fraction.

Each report *supports* some values: the true one with chance ``hit``, and any other with chance
``miss``. Estimates need only the count of reports that support each value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from reticent.core.arrays import Array, Bools, Ints
from reticent.core.errors import UsageError
from reticent.core.randomness import Randomness

#: Past this a report is the truth all but twice in a billion, and weights would pass 64 bits.
MAX_EPSILON = 20.0
MIN_EPSILON = 1e-3
#: Past this many values, unary reports grow too long and hashing takes over.
MAX_UNARY = 512

_LOW = 1 << 24
_CHUNK = 1 << 14


def _odds(epsilon: float) -> Fraction:
    """Just under e to the epsilon, whichever way the exponential was rounded."""
    if not epsilon >= MIN_EPSILON:
        raise UsageError(
            f"Each value would get an epsilon under {MIN_EPSILON}, which is pure noise. "
            "Raise ``epsilon``, or randomize fewer columns or rows."
        )
    return Fraction(math.exp(min(epsilon, MAX_EPSILON))) * (1 - Fraction(1, 2**40))


@dataclass(frozen=True)
class Window:
    """Reports within ``reach`` of the value weigh ``high``, and all others ``low``.

    With no reach this is randomized response; with some, the square wave. The last value stands
    apart from the order, as "missing" does. Value ``v`` is at the middle of reports ``v`` to
    ``v + 2 * reach``, and the last report is the last value's whole window.
    """

    size: int
    reach: int
    high: int
    low: int = _LOW
    name: ClassVar[str] = "response"

    @classmethod
    def response(cls, size: int, epsilon: float) -> "Window":
        return cls(size, 0, int(_LOW * _odds(epsilon)))

    @classmethod
    def square_wave(cls, size: int, epsilon: float) -> "Window":
        """With the reach that Li and others (2020) derive from mutual information."""
        odds = _odds(epsilon)
        e, epsilon = float(odds), math.log(odds)
        share = (epsilon * e - e + 1) / (2 * e * (e - 1 - epsilon))
        return cls(size, int(share * (size - 1)), int(_LOW * odds))

    @property
    def width(self) -> int:
        return 2 * self.reach + 1

    @property
    def outputs(self) -> int:
        return self.size + 2 * self.reach

    @property
    def _slots(self) -> int:
        return self.outputs - 1 + self.width

    @property
    def total(self) -> int:
        return self._slots * self.low + self.width * (self.high - self.low)

    @property
    def hit(self) -> Fraction:
        return Fraction(self.width * self.high, self.total)

    @property
    def miss(self) -> Fraction:
        return Fraction(self.width * self.low, self.total)

    def table(self) -> Ints:
        """The weight of each report (rows) for each value (columns), out of ``total``."""
        offsets = np.arange(self.outputs)[:, None] - np.arange(self.size)
        weights = np.where((offsets >= 0) & (offsets < self.width), self.high, self.low)
        weights[:, -1] = self.low
        weights[-1] = self.width * self.low
        weights[-1, -1] = self.width * self.high
        return weights

    def draw(self, values: Ints, randomness: Randomness) -> Ints:
        reports, floor = np.empty(len(values), np.int32), self._slots * self.low
        for start in range(0, len(values), _CHUNK):
            first = values[start : start + _CHUNK]
            draws = randomness.integers(self.total, len(first))
            if self.reach:
                first = np.where(first == self.size - 1, self.outputs, first)
                first = first + (draws - floor) // (self.high - self.low)
            slots = np.where(draws < floor, draws // self.low, first)
            reports[start : start + _CHUNK] = np.minimum(slots, self.outputs - 1)
        return reports

    def tally(self, reports: Array) -> Ints:
        return np.bincount(reports, minlength=self.outputs)


@dataclass(frozen=True)
class Unary:
    """A bit for each value: the true one is a fair coin, and others are set ``ones`` times in
    ``2 ** precision``. Reports are rows of bytes."""

    size: int
    ones: int
    precision: int
    name: ClassVar[str] = "unary"
    hit: ClassVar[Fraction] = Fraction(1, 2)

    @classmethod
    def at(cls, size: int, epsilon: float) -> "Unary":
        odds = _odds(epsilon)
        precision = 11 + math.ceil(math.log2(odds + 1) - min(0, math.log2(epsilon)))
        return cls(size, math.ceil(2**precision / (odds + 1)), precision)

    @property
    def miss(self) -> Fraction:
        return Fraction(self.ones, 2**self.precision)

    @property
    def report_bytes(self) -> int:
        return -(-self.size // 8)

    def draw(self, values: Ints, randomness: Randomness) -> Array:
        reports = np.empty((len(values), self.report_bytes), np.uint8)
        for start in range(0, len(values), _CHUNK):
            part = reports[start : start + _CHUNK]
            # Each binary digit of the chance, last first, folds in one fair coin for 64 bits.
            words = np.zeros(-(-part.size // 8), np.uint64)
            for digit in range(self.precision):
                fold = np.bitwise_or if self.ones >> digit & 1 else np.bitwise_and
                fold(words, randomness.words(len(words)), out=words)
            part[:] = words.view(np.uint8)[: part.size].reshape(part.shape)
        coins = randomness.words(len(values) // 8 + 1).view(np.uint8)[: len(values)]
        own = np.arange(len(values)) * self.report_bytes + (values >> 3)
        bit, flat = (128 >> (values & 7)).astype(np.uint8), reports.reshape(-1)
        flat[own] = flat[own] & ~bit | coins & bit
        reports[:, -1] &= 255 << -self.size % 8 & 255
        return reports

    def supports(self, reports: Array) -> Bools:
        return np.unpackbits(reports, axis=1, count=self.size).view(bool)

    def tally(self, reports: Array) -> Ints:
        counts = np.array([np.bincount(byte, minlength=256) for byte in reports.T])
        bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
        return np.asarray(counts @ bits).ravel()[: self.size]


@dataclass(frozen=True)
class Hashing:
    """A random hash into a few buckets, then randomized response on the bucket.

    A report is three 32-bit numbers: the hash's multiplier and offset, and the bucket.
    """

    size: int
    buckets: int
    high: int
    low: int = _LOW
    name: ClassVar[str] = "hashing"
    report_bytes: ClassVar[int] = 12

    @classmethod
    def at(cls, size: int, epsilon: float) -> "Hashing":
        odds = _odds(epsilon)
        nearest = {min(rounded(odds + 1), 1 << 12) for rounded in (math.floor, math.ceil)}
        return min((cls(size, count, int(_LOW * odds)) for count in nearest), key=variance)

    @property
    def response(self) -> Window:
        return Window(self.buckets, 0, self.high, self.low)

    @property
    def hit(self) -> Fraction:
        return self.response.hit

    @property
    def miss(self) -> Fraction:
        return Fraction(1, self.buckets)

    def draw(self, values: Ints, randomness: Randomness) -> Array:
        reports = np.empty((len(values), 3), "<u4")
        reports[:, :2] = randomness.words((len(values), 1)).view(np.uint32)
        hashes = reports[:, 0] * values.astype(np.uint32) + reports[:, 1]
        reports[:, 2] = self.response.draw(hashes.astype(np.int64) * self.buckets >> 32, randomness)
        return reports.view(np.uint8)

    def _arcs(self, reports: Array) -> tuple[Array, Array, Array]:
        """A report supports ``v`` where ``step * v + start``, in 32 bits, is under ``length``."""
        step, offset, bucket = reports.view("<u4").T
        first, after = (-(-(bucket.astype(np.int64) + n << 32) // self.buckets) for n in (0, 1))
        return step.copy(), offset - first.astype(np.uint32), (after - first).astype(np.uint32)

    def supports(self, reports: Array) -> Bools:
        step, start, length = (part[:, None] for part in self._arcs(reports))
        return np.less(step * np.arange(self.size, dtype=np.uint32) + start, length)

    def tally(self, reports: Array) -> Ints:
        counts = np.zeros(self.size, np.int64)
        for first in range(0, len(reports), 4 * _CHUNK):
            step, place, length = self._arcs(reports[first : first + 4 * _CHUNK])
            for value in range(self.size):
                counts[value] += np.count_nonzero(place < length)
                place += step
        return counts


Oracle = Window | Unary | Hashing
ORACLES: dict[str, Any] = {kind.name: kind for kind in (Window, Unary, Hashing)}


def variance(oracle: Oracle) -> float:
    """Of one report's estimate of a share, averaged over the values."""
    hit, miss = oracle.hit, oracle.miss
    return float((miss * (1 - miss) / (hit - miss) + (1 - hit - miss) / oracle.size) / (hit - miss))


def choose_oracle(size: int, epsilon: float, name: str | None = None) -> Oracle:
    """The named mechanism for ``size`` categories, or the one with the least variance."""
    oracles: Sequence[Oracle] = [
        Window.response(size, epsilon),
        *([Unary.at(size, epsilon)] if size <= MAX_UNARY else []),
        Hashing.at(size, epsilon),
    ]
    if name not in (None, *ORACLES):
        raise UsageError(f"The mechanism is one of {', '.join(ORACLES)}; not '{name}'.")
    if not (allowed := [oracle for oracle in oracles if name in (None, oracle.name)]):
        raise UsageError(f"Unary encoding takes under {MAX_UNARY} categories. Use hashing.")
    return min(allowed, key=variance)
