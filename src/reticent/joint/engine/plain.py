"""Numbers that a party sees, as the whole multiples of a binary step that the engine works in."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from reticent.core.arrays import Array
from reticent.joint.errors import BoundsError


@dataclass(frozen=True)
class Plain:
    """``raw / 2^fraction``. The raw values are machine integers, or Python's where wider."""

    raw: Array
    low: int
    high: int
    fraction: int

    @classmethod
    def of(cls, value: Any, fraction: int) -> "Plain":
        """Whole numbers stay whole. Others are rounded to ``fraction`` binary places."""
        array = np.asarray(value)
        if array.dtype == object and not all(isinstance(item, Integral) for item in array.flat):
            array = array.astype(float)
        if array.dtype.kind not in "biufO" or (
            array.dtype.kind == "f" and not np.isfinite(array).all()
        ):
            raise BoundsError("Only finite numbers can be computed with: one is missing or text.")
        if array.dtype.kind != "f":
            return cls._bounded(array.astype(object) if array.dtype == np.uint64 else array, 0)
        if (array == np.rint(array)).all():
            fraction = 0
        scaled = np.rint(np.ldexp(array.astype(np.float64), fraction))
        if np.abs(scaled).max(initial=0) < 2.0**62:
            return cls._bounded(np.asarray(scaled, np.int64), fraction)
        return cls._bounded(np.asarray(np.frompyfunc(int, 1, 1)(scaled), object), fraction)

    @classmethod
    def factor(cls, value: Any, precision: int) -> "Plain":
        """With places enough that a small factor keeps ``precision`` significant bits."""
        array = np.asarray(value)
        largest = float(np.abs(array).max(initial=0)) if array.dtype.kind == "f" else 1.0
        return cls.of(array, precision + min(precision, max(0, -math.frexp(largest)[1])))

    @classmethod
    def _bounded(cls, raw: Array, fraction: int) -> "Plain":
        low, high = (int(raw.min()), int(raw.max())) if raw.size else (0, 0)
        return cls(raw, low, high, fraction)

    def rescaled(self, fraction: int) -> "Plain":
        if not (shift := fraction - self.fraction):
            return self
        low, high = self.low << shift, self.high << shift
        raw = self.raw.astype(np.int64 if signed_width(low, high) < 64 else object) << shift
        return Plain(np.asarray(raw, None if self.raw.ndim else object), low, high, fraction)


def signed_width(low: int, high: int) -> int:
    """The bits that two's complement needs for every number from ``low`` to ``high``."""
    return max(high, ~low, 0).bit_length() + 1
