"""Shared numbers and flags that read like NumPy arrays.

Every array carries public bounds, which each step works out from its operands. A step whose
result could be too large for the shares raises an error, at all parties alike, whatever the data.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, Self

import numpy as np

from reticent.core.arrays import Array, Words
from reticent.joint.engine import circuits
from reticent.joint.engine.layouts import as_stacks, elementwise
from reticent.joint.engine.plain import Plain, signed_width
from reticent.joint.engine.protocol import Factor, Protocol
from reticent.joint.engine.rings import BITS, ONES, Shape, pack, unpack
from reticent.joint.engine.secret import Secret, common_owner, concatenate
from reticent.joint.errors import BoundsError

#: Elements times a bit's lanes in one pass through a circuit, which bounds its memory.
_CIRCUIT_BATCH = 1 << 22


class Flags(Secret):
    """Shared truth values, with ``&``, ``|``, ``^`` and ``~``."""

    @classmethod
    def from_words(
        cls, protocol: Protocol, words: Words, shape: Shape, owner: int | None = None
    ) -> "Flags":
        return cls(protocol, unpack(words, math.prod(shape)).reshape(len(words), *shape), owner)

    @property
    def words(self) -> Words:
        return pack(self.data.reshape(len(self.data), self.size))

    def __xor__(self, other: Any) -> "Flags":
        if not isinstance(other, Flags):
            plain = np.asarray(other, bool)
            words = self.protocol.constant(BITS, pack(plain.reshape(-1)), self.owner)
            other = Flags.from_words(self.protocol, words, plain.shape, self.owner)
        ndim = max(self.ndim, other.ndim)
        return Flags(self.protocol, self.lanes(ndim) ^ other.lanes(ndim), common_owner(self, other))

    def __invert__(self) -> "Flags":
        return self ^ True

    def __and__(self, other: Any) -> "Flags":
        if not isinstance(other, Flags):
            plain = np.asarray(other, bool)
            return self.with_data(self.lanes(max(self.ndim, plain.ndim)) & plain)
        shape = np.broadcast_shapes(self.shape, other.shape)
        left, right = self.broadcast_to(shape), other.broadcast_to(shape)
        if common_owner(self, other) is not None:
            return self.with_data(left.data & right.data)
        (both,) = circuits.conjoin(self.protocol, left.words, right.words)
        return Flags.from_words(self.protocol, both, shape)

    def __or__(self, other: Any) -> "Flags":
        return ~(~self & (~other if isinstance(other, Flags) else np.logical_not(other)))

    __rxor__, __rand__, __ror__ = __xor__, __and__, __or__

    def all(self, axis: int | None = None) -> "Flags":
        flags = self.last_axis(axis)
        if not flags.shape[-1]:
            return ~self.with_data(np.zeros(flags.data.shape[:-1], bool))
        while (count := flags.shape[-1]) > 1:
            half = count // 2
            both = flags[..., :half] & flags[..., half : 2 * half]
            flags = concatenate([both, flags[..., 2 * half :]], -1)
        return flags[..., 0]

    def any(self, axis: int | None = None) -> "Flags":
        return ~(~self).all(axis)

    def to_int(self) -> "Shared":
        """The numbers 0 and 1."""
        protocol = self.protocol
        if self.owner is not None:
            return Shared(protocol, protocol.ring.encode(self.data), 0, 1, owner=self.owner)
        data = protocol.lift(self.words, self.size)
        return Shared(protocol, data.reshape(len(data), *self.shape), 0, 1)

    def sum(self, axis: int | None = None) -> "Shared":
        return self.to_int().sum(axis)


class Shared(Secret):
    """Holds raw integers from ``low`` to ``high``. A value is ``raw / 2^fraction``."""

    def __init__(
        self,
        protocol: Protocol,
        data: Array,
        low: int,
        high: int,
        fraction: int = 0,
        owner: int | None = None,
    ) -> None:
        super().__init__(protocol, data, owner)
        self.low, self.high, self.fraction = low, high, fraction

    @classmethod
    def constant(cls, protocol: Protocol, value: Any, owner: int | None = None) -> "Shared":
        plain = Plain.of(value, protocol.precision)
        data = protocol.constant(protocol.ring, protocol.ring.encode(plain.raw), owner)
        return cls(protocol, data, plain.low, plain.high, plain.fraction, owner)

    @property
    def bounds(self) -> tuple[float, float]:
        if not self.fraction:
            return self.low, self.high
        return self.low / 2**self.fraction, self.high / 2**self.fraction

    def assume(self, low: float, high: float) -> "Shared":
        """Promise bounds tighter than those worked out. Only the clear back end tests them."""
        slack, unit = self.protocol.parties if self.fraction else 0, 1 << self.fraction
        least = max(self.low, math.floor(Fraction(low) * unit) - slack)
        most = min(self.high, math.ceil(Fraction(high) * unit) + slack)
        self.protocol.confirm_bounds(self.data, least, most)
        return Shared(self.protocol, self.data, least, most, self.fraction, self.owner)

    def width(self, spare: int = 0) -> int:
        """The bits that a value needs, with its sign. Raises if the shares are too narrow."""
        width, bits = signed_width(self.low, self.high), self.protocol.bits
        if width + spare > bits:
            raise BoundsError(
                f"A value could need {width + spare} bits, and shares have {bits}. Declare tighter "
                "bounds or fewer decimals; in a program of your own, use assume() or more bits."
            )
        return width

    def with_fraction(self, fraction: int) -> "Shared":
        """The same raw integers, read with so many binary places."""
        return Shared(self.protocol, self.data, self.low, self.high, fraction, self.owner)

    def rescaled(self, fraction: int) -> "Shared":
        """The same values with so many binary places. The last place may be off by parties / 2."""
        if (shift := self.fraction - fraction) <= 0:
            return (
                (self.with_fraction(0) * (1 << -shift)).with_fraction(fraction) if shift else self
            )
        protocol, floor, slack = self.protocol, self.low >> shift, self.protocol.parties
        lifted = self.with_fraction(0) - (floor << shift)
        (lifted + (slack << shift)).width(spare=slack.bit_length())
        data = protocol.truncate(lifted.data.reshape(len(lifted.data), self.size), shift)
        short = Shared(
            protocol, data.reshape(self.data.shape), -slack, (lifted.high >> shift) + slack
        )
        return (short + floor).with_fraction(fraction)

    @classmethod
    def joined(cls, parts: Sequence[Self], axis: int) -> Any:
        fraction = max(part.fraction for part in parts)
        alike: list[Any] = [part.rescaled(fraction) for part in parts]
        whole = super().joined(alike, axis)
        whole.low, whole.high = min(p.low for p in alike), max(p.high for p in alike)
        return whole

    def coerced(self, other: Any) -> "Shared":
        if isinstance(other, Flags):
            return other.to_int()
        return (
            other if isinstance(other, Shared) else self.constant(self.protocol, other, self.owner)
        )

    def __add__(self, other: Any) -> "Shared":
        return self._combine(self.coerced(other), subtract=False)

    def __sub__(self, other: Any) -> "Shared":
        return self._combine(self.coerced(other), subtract=True)

    def __rsub__(self, other: Any) -> "Shared":
        return self.coerced(other) - self

    def __neg__(self) -> "Shared":
        return 0 - self

    def _combine(self, other: "Shared", subtract: bool) -> "Shared":
        ring, fraction = self.protocol.ring, max(self.fraction, other.fraction)
        left, right, ndim = (
            self.rescaled(fraction),
            other.rescaled(fraction),
            max(self.ndim, other.ndim),
        )
        data = (ring.subtract if subtract else ring.add)(left.lanes(ndim), right.lanes(ndim))
        low, high = (-right.high, -right.low) if subtract else (right.low, right.high)
        owner = common_owner(left, right)
        return Shared(self.protocol, data, left.low + low, left.high + high, fraction, owner)

    def sum(self, axis: int | None = None) -> "Shared":
        terms = self.last_axis(axis)
        data, count = self.protocol.ring.sum(terms.data), terms.shape[-1]
        low, high = self.low * count, self.high * count
        return Shared(self.protocol, data, low, high, self.fraction, self.owner)

    def mean(self, axis: int | None = None) -> "Shared":
        return self.sum(axis) / self.last_axis(axis).shape[-1]

    def __mul__(self, other: Any) -> "Shared":
        protocol = self.protocol
        if isinstance(other, Flags):
            return self.kept(other)
        if not isinstance(other, Shared):
            plain = Plain.factor(other, protocol.precision)
            factor = protocol.ring.encode(plain.raw)
            data = protocol.ring.multiply(self.lanes(max(self.ndim, factor.ndim)), factor)
            return _product(data, self, plain, 1, self.owner)
        return elementwise(self, other, lambda left, right: left @ right)

    __radd__, __rmul__ = __add__, __mul__

    def kept(self, flags: Flags) -> "Shared":
        """The values where the flags hold, and zero elsewhere. One flag can serve a whole row."""
        protocol, shape = self.protocol, np.broadcast_shapes(self.shape, flags.shape)
        if flags.owner is not None:
            return self * flags.to_int()
        spread = (1,) * (len(shape) - flags.ndim) + flags.shape

        def keep(bits: Flags, rows: Shared) -> Shared:
            data = protocol.keep_rows(bits.words, rows.factor())
            return Shared(protocol, data, min(self.low, 0), max(self.high, 0), self.fraction)

        values = self.broadcast_to(shape)
        return elementwise(flags.reshape(*spread), values, keep)

    def __matmul__(self, other: Any) -> "Shared":
        if isinstance(other, Flags):
            other = other.to_int()
        plain = not isinstance(other, Shared)
        return _matrix_product(
            self, Plain.factor(other, self.protocol.precision) if plain else other
        )

    def __rmatmul__(self, other: Any) -> "Shared":
        if isinstance(other, Flags):
            return other.to_int() @ self
        return _matrix_product(Plain.factor(other, self.protocol.precision), self)

    def factor(self) -> Factor:
        bits, signed = self.protocol.bits, self.low < 0
        width = max(1, signed_width(self.low, self.high) - (not signed))
        if self.owner is None or width >= bits:
            return Factor(self.data, self.owner, bits)
        return Factor(self.data, self.owner, width, signed)

    def __truediv__(self, other: Any) -> "Shared":
        if not isinstance(other, Shared):
            scaled: Shared = self * (1 / np.asarray(other))
            return scaled
        quotient: Shared = self.protocol.divisions["/"](self, other)
        return quotient

    def __rtruediv__(self, other: Any) -> "Shared":
        return self.coerced(other) / self

    def __floordiv__(self, other: Any) -> "Shared":
        quotient: Shared = self.protocol.divisions["//"](self, self.coerced(other))
        return quotient

    def __abs__(self) -> "Shared":
        largest = max(self.high, -self.low)
        size = (self - self.kept(self < 0) * 2).with_fraction(0).assume(0, largest)
        return size.with_fraction(self.fraction)

    def __lt__(self, other: Any) -> Flags:
        return self._combine(self.coerced(other), subtract=True).test(circuits.top_bit)

    def __gt__(self, other: Any) -> Flags:
        return self.coerced(other) < self

    def __le__(self, other: Any) -> Flags:
        return ~(self.coerced(other) < self)

    def __ge__(self, other: Any) -> Flags:
        return ~(self < self.coerced(other))

    def __eq__(self, other: object) -> Flags:  # type: ignore[override]
        return self._combine(self.coerced(other), subtract=True).test(circuits.is_zero)

    def __ne__(self, other: object) -> Flags:  # type: ignore[override]
        return ~self.__eq__(other)

    def test(self, circuit: Callable[[Protocol, Array, int], Words], width: int = 0) -> Flags:
        flags = self._through(circuit, width or self.width())
        return Flags(self.protocol, flags.reshape(len(flags), *self.shape))

    def to_bits(self) -> Flags:
        """Binary digits of raw values that cannot be negative, lowest first, on a new axis 0."""
        if self.low < 0:
            raise BoundsError("Only values that cannot be negative have binary digits.")
        width = max(1, self.width() - 1)
        digits = self._through(circuits.bits_of, width)
        return Flags(self.protocol, digits.reshape(len(digits), width, *self.shape))

    def _through(self, circuit: Callable[[Protocol, Array, int], Words], width: int) -> Array:
        flat = self.data.reshape(len(self.data), self.size)
        step = _CIRCUIT_BATCH // len(self.protocol.constant(BITS, ONES))
        batches = [flat[:, start : start + step] for start in range(0, max(self.size, 1), step)]
        outputs = [unpack(circuit(self.protocol, part, width), part.shape[1]) for part in batches]
        return np.concatenate(outputs, axis=-1)


def _product(
    data: Array, left: Shared | Plain, right: Shared | Plain, terms: int, owner: int | None
) -> Shared:
    protocol = next(side.protocol for side in (left, right) if isinstance(side, Shared))
    corners = [terms * a * b for a in (left.low, left.high) for b in (right.low, right.high)]
    fraction = left.fraction + right.fraction
    exact = Shared(protocol, data, min(corners), max(corners), fraction, owner)
    return exact.rescaled(min(fraction, protocol.precision))


def _matrix_product(left: Shared | Plain, right: Shared | Plain) -> Shared:
    secrets = [side for side in (left, right) if isinstance(side, Shared)]
    protocol, owner = secrets[0].protocol, common_owner(*secrets)
    first, second = (
        side.data if isinstance(side, Shared) else protocol.ring.encode(side.raw)[None]
        for side in (left, right)
    )
    shape, first, second = as_stacks(first, second)
    if isinstance(left, Shared) and isinstance(right, Shared) and owner is None:
        data = protocol.multiply(left.with_data(first).factor(), right.with_data(second).factor())
    else:
        data = protocol.ring.product(first, second)
    return _product(data.reshape(len(data), *shape), left, right, first.shape[-1], owner)
