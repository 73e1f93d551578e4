"""Division, roots, exponentials and logarithms of shared numbers.

Each brings its argument into a short interval by a power of two, and applies a polynomial there.
Errors are a few steps of the last binary place, relative to the result where that is above one.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from reticent.core.arrays import Floats
from reticent.core.errors import UsageError
from reticent.joint.engine import circuits
from reticent.joint.engine.ordering import maximum, one_hot, where
from reticent.joint.engine.rings import pack, unpack
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.errors import BoundsError

#: Quotient bits that one step of long division finds.
_DIGIT_BITS = 4


def polynomial(values: Shared, coefficients: Sequence[float] | Floats) -> Shared:
    """``c[0] + c[1] x + c[2] x^2 + ...``, in a logarithmic number of rounds."""
    powers, degree = values[..., None], len(coefficients) - 1
    while (known := powers.shape[-1]) < degree:
        higher = powers[..., -1:] * powers[..., : degree - known]
        powers = concatenate([powers, higher], -1)
    return powers[..., :degree] @ np.asarray(coefficients)[1:] + coefficients[0]


def divide(dividend: Shared, divisor: Shared, bound: float | None = None) -> Shared:
    """The real quotient, and 0 where the divisor is 0. ``bound`` promises the largest size."""
    if divisor.low < 0:
        sign = where(divisor < 0, -1, 1)
        size = (divisor.with_fraction(0) * sign).assume(0, max(divisor.high, -divisor.low))
        return divide(dividend * sign, size.with_fraction(divisor.fraction), bound)
    split, precision = _split(divisor), divisor.protocol.precision
    largest = max(dividend.high, -dividend.low) / max(divisor.low, 1)
    largest *= 2.0 ** (divisor.fraction - dividend.fraction)
    largest = largest if bound is None else min(largest, bound)
    places = dividend.fraction + split.width - divisor.fraction
    scaled = dividend.with_fraction(0) * split.scale
    scaled = (scaled * (1 << max(0, -places))).with_fraction(max(0, places))
    scaled = scaled.assume(-largest, largest).rescaled(precision)
    return scaled * _approximate(np.reciprocal, split.mantissa, 0.5, 1)


def floor_divide(dividend: Shared, divisor: Shared) -> Shared:
    """The exact whole quotient, rounded down. The divisor must not be negative; 0 gives 0."""
    fraction = max(dividend.fraction, divisor.fraction)
    rest, divisor = (side.rescaled(fraction).with_fraction(0) for side in (dividend, divisor))
    if divisor.low < 0:
        raise BoundsError("// needs a divisor that cannot be negative. Use abs() or maximum().")
    if divisor.low == 0:
        zero = divisor == 0
        return floor_divide(rest.kept(~zero), where(zero, 1, divisor).assume(1, divisor.high + 1))
    least, most = min(rest.low // divisor.low, 0), max(rest.high // divisor.low, 0)
    quotient, rest = rest.coerced(least), rest - divisor * least
    multiples = np.arange(1, 1 << _DIGIT_BITS).astype(object)
    for shift in reversed(range(0, max(1, (most - least).bit_length()), _DIGIT_BITS)):
        digit = (rest[..., None] >= divisor[..., None] * (multiples << shift)).sum(-1)
        quotient = quotient + digit * (1 << shift)
        rest = (rest - digit * divisor * (1 << shift)).assume(0, divisor.high << shift)
    return quotient.assume(least, most)


def sqrt(values: Shared) -> Shared:
    """The square root. What is negative counts as 0."""
    split = _split(values)
    return split.of_exponent(lambda e: 2.0 ** (e / 2)) * _approximate(
        np.sqrt, split.mantissa, 0.5, 1
    )


def log(values: Shared) -> Shared:
    """The natural logarithm. What is not positive gives -log 2, so that x log x is 0 at 0."""
    split = _split(values)
    whole = split.of_exponent(lambda e: e * math.log(2))
    return whole + _approximate(np.log, split.mantissa, 0.5, 1)


def exp(values: Shared) -> Shared:
    """e to the power. The upper bound must keep the result within the shares: see ``clip``."""
    protocol, places = values.protocol, values.protocol.precision
    if values.bounds[1] > protocol.bits:
        raise BoundsError("exp() could be too large for the shares. Bound it with clip() first.")
    # Below this exponent the result rounds to zero.
    floor = places + 2
    exponent = maximum((values * math.log2(math.e)).rescaled(places) + floor, 0)
    exponent = Shared(protocol, exponent.data, 0, max(exponent.high, 1 << places))
    digits = exponent.to_bits()[places:].to_int()
    whole = digits.moveaxis(0, -1) @ (1 << np.arange(len(digits)))
    rest = (exponent - whole * (1 << places)).assume(0, 1 << places).with_fraction(places)
    factors = [digits[n] * ((1 << (1 << n)) - 1) + 1 for n in range(len(digits))]
    power = math.prod(factors[1:], start=factors[0]).assume(1, 1 << (exponent.high >> places))
    scaled = power * _approximate(np.exp2, rest, 0, 1)
    return scaled.with_fraction(places + floor).rescaled(places)


def solve(matrix: Shared, right: Shared, bound: float) -> Shared:
    """x with ``matrix @ x = right``, for a positive definite matrix, by Gauss-Jordan elimination.

    ``bound`` promises that no entry met on the way, in the solution either, is larger in size.
    """
    size = len(matrix)
    if matrix.shape != (size, size) or len(right) != size:
        raise UsageError("solve() takes a square matrix, and a right side of the same height.")
    rows = concatenate([matrix, right.reshape(size, -1)], 1).rescaled(matrix.protocol.precision)
    for pivot in range(size):
        unit = (np.arange(size) == pivot).astype(np.int64)[:, None]
        row = divide(rows[pivot, 1:], rows[pivot, :1].assume(0, bound), bound).assume(-bound, bound)
        rows = (rows[:, 1:] - (rows[:, :1] - unit) * row).assume(-bound, bound)
    return rows.reshape(*right.shape)


@dataclass(frozen=True)
class _Split:
    """A number as a mantissa from 1/2 to 1 times a power of two. Zero has the mantissa 1/2."""

    #: On the last axis, a one at the leading binary digit.
    leading: Shared
    #: 2^(width - 1 - the leading digit's place), and 0 for zero.
    scale: Shared
    mantissa: Shared
    width: int
    fraction: int

    def of_exponent(self, function: Callable[[Floats], Floats]) -> Shared:
        table = function(np.arange(1.0, self.width + 1) - self.fraction)
        return (self.leading @ table).assume(min(table.min(), 0), max(table.max(), 0))


def _split(values: Shared) -> _Split:
    protocol, raw = values.protocol, values.with_fraction(0)
    if raw.low < 0:
        raw = maximum(raw, 0)
    digits = raw.to_bits()[::-1]
    width, planes = len(digits), pack(digits.reshape(len(digits), raw.size).data)
    reached = circuits.carries(protocol, planes, circuits.negated(protocol, planes))
    reached[:, 1:] ^= reached[:, :-1].copy()
    marks = Flags(protocol, unpack(reached, raw.size)).reshape(width, *raw.shape)
    leading = marks[::-1].moveaxis(0, -1).to_int()
    table = np.array([1 << width - 1 - place for place in range(width)], object)
    scale = (leading @ table).assume(0, 1 << width - 1)
    half = 1 << width - 1
    mantissa = (raw * scale + (1 - leading.sum(-1)) * half).assume(half, 2 * half)
    mantissa = mantissa.with_fraction(width).rescaled(protocol.precision)
    return _Split(leading, scale, mantissa, width, values.fraction)


def _approximate(function: Any, values: Shared, low: float, high: float) -> Shared:
    coefficients = _fit(function, low, high, values.protocol.precision)
    centred = values * round(2 / (high - low)) - (high + low) / (high - low)
    ends = sorted([function(float(low)), function(float(high))])
    return polynomial(centred, coefficients).assume(ends[0] - 0.01, ends[1] + 0.01)


@cache
def _fit(function: Any, low: float, high: float, precision: int) -> Floats:
    """The shortest Chebyshev series that is exact to the last place, as powers of x."""
    series = chebyshev.chebinterpolate(lambda t: function(low + (t + 1) * (high - low) / 2), 24)
    return np.asarray(chebyshev.cheb2poly(chebyshev.chebtrim(series, 2.0**-precision)), float)


def transfer(messages: Shared, choices: Shared) -> Shared:
    """Oblivious transfer: the rows of ``messages`` at shared places. Open them to the chooser."""
    picked = one_hot(choices, len(messages)).to_int() @ messages.with_fraction(0)
    return picked.assume(min(messages.low, 0), max(messages.high, 0)).with_fraction(
        messages.fraction
    )
