"""The numeric miners' arithmetic, on shares."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from reticent.joint.engine import functions, ordering
from reticent.joint.engine.party import Party
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Flags, Shared
from reticent.mining.arithmetic import Arithmetic

#: e^-x is found for x / 2^4, and squared four times. Beyond x = 16 it stays at 10^-7.
_SQUARINGS = 4


@dataclass(frozen=True)
class Matrix:
    """Blocks side by side. Each stays private to its holder, which makes products far cheaper."""

    blocks: Sequence[Shared]
    axis: int

    @property
    def shape(self) -> tuple[int, int]:
        along = sum(block.shape[self.axis] for block in self.blocks)
        height, width = self.blocks[0].shape
        return (height, along) if self.axis else (along, width)

    @property
    def T(self) -> "Matrix":
        return Matrix([block.T for block in self.blocks], 1 - self.axis)

    @property
    def whole(self) -> Shared:
        return concatenate(self.blocks, self.axis)

    def __matmul__(self, other: Shared) -> Shared:
        if not self.axis:
            return concatenate([block @ other for block in self.blocks])
        first, *others = (b @ part for b, part in zip(self.blocks, self._cut(other), strict=True))
        return sum(others, first)

    def __mul__(self, other: "Matrix | Shared") -> Shared:
        """By a matrix of the same blocks, or by one column."""
        if isinstance(other, Matrix):
            parts = other.blocks
        else:
            parts = [other] * len(self.blocks) if self.axis else self._cut(other)
        return concatenate([a * b for a, b in zip(self.blocks, parts, strict=True)], self.axis)

    def _cut(self, other: Shared) -> list[Shared]:
        ends = np.cumsum([0, *(block.shape[self.axis] for block in self.blocks)])
        return [other[ends[n] : ends[n + 1]] for n in range(len(self.blocks))]


class SharedArithmetic(Arithmetic):
    def __init__(self, party: Party) -> None:
        self._party = party

    def constant(self, values: Any) -> Shared:
        return self._party.constant(values)

    def join(self, parts: Sequence[Shared], axis: int = 0) -> Shared:
        return concatenate(parts, axis)

    def within(self, values: Shared, low: float, high: float) -> Shared:
        return values.assume(low, high)

    def divide(self, dividend: Shared, divisor: Shared, bound: float) -> Shared:
        size = Shared(divisor.protocol, divisor.data, 0, max(divisor.high, 1), divisor.fraction)
        return functions.divide(dividend, size, bound)

    def over_pivot(self, row: Shared, bound: float, tiny: float) -> Shared:
        """One batch of comparisons finds the reciprocal to 18%, and Goldschmidt's steps the rest.

        That takes half the rounds of ``divide``, and pivots must come one after the other.
        """
        precision, places = row.protocol.precision, math.ceil(math.log2(bound)) + 10
        marks = tiny * 2 ** (np.arange(2 * math.log2(bound / tiny) + 1) / 2)
        guesses = np.array([0, *(round(0.828 / m * 2**places) for m in marks.tolist())], object)
        row = row.rescaled(precision)
        above = (row[..., :1] > marks).to_int()
        guess = (above @ np.diff(guesses)).assume(0, guesses[1])[..., None]
        scaled: Shared = (row.with_fraction(0) * guess).with_fraction(precision + places)
        scaled = scaled.assume(-2 * bound, 2 * bound).rescaled(precision)
        error, rest = (above[..., :1] - scaled[..., :1]).assume(-0.25, 0.25), scaled[..., 1:]
        for _ in range(4):
            both = concatenate([error, rest], -1) * error
            error, rest = both[..., :1].assume(-0.25, 0.25), rest + both[..., 1:]
        return rest.assume(-bound, bound)

    def minimum(self, left: Shared, right: Shared) -> Shared:
        return ordering.minimum(left, right)

    def lowest(self, values: Shared) -> Shared:
        return ordering.amin(values)

    def mark_lowest(self, values: Shared) -> Shared:
        return ordering.one_hot(ordering.argmin(values), values.shape[-1]).to_int()

    def running_sum(self, values: Shared) -> Shared:
        sums, step, count = values, 1, len(values)
        while step < count:
            sums, step = concatenate([sums[:step], sums[step:] + sums[:-step]]), 2 * step
        return sums

    def count(self, flags: Flags) -> Shared:
        return flags.to_int()

    def log(self, values: Shared) -> Shared:
        return functions.log(values)

    def decay(self, values: Shared) -> Shared:
        reach = 1 << _SQUARINGS
        near = ordering.minimum(values, reach).assume(0, reach)
        near = near.with_fraction(near.fraction + _SQUARINGS).rescaled(near.protocol.precision)
        power = _on_unit(lambda x: np.exp(-x), near, 6)
        for _ in range(_SQUARINGS):
            power = (power * power).assume(0, 1.001)
        return power

    def sigmoid(self, values: Shared) -> Shared:
        negative = values < 0
        size = values - values.kept(negative) * 2
        upper = _on_unit(lambda x: 1 / (1 + x), self.decay(size), 9)
        return ordering.where(negative, 1 - upper, upper)


def _on_unit(function: Callable[[Any], Any], values: Shared, degree: int) -> Shared:
    """A function that takes 0 to 1 into that range, by a polynomial."""
    series = chebyshev.chebinterpolate(lambda t: function((t + 1) / 2), degree)
    powers = np.asarray(chebyshev.cheb2poly(series), float)
    return functions.polynomial(values * 2 - 1, powers).assume(0, 1.001)
