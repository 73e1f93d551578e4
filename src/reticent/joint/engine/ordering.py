"""Select, search and sort shared arrays. The steps never depend on the values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import UsageError
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Flags, Shared


def where(condition: Flags, yes: Any, no: Any) -> Shared:
    """``yes`` where the condition holds, else ``no``. Each may be shared or public."""
    protocol = condition.protocol
    yes, no = (x if isinstance(x, Shared) else Shared.constant(protocol, x) for x in (yes, no))
    return _between(no + (yes - no).kept(condition), yes, no)


def minimum(left: Shared, right: Any) -> Shared:
    right = left.coerced(right)
    return _at_most(where(left < right, left, right), left, right)


def maximum(left: Shared, right: Any) -> Shared:
    return -minimum(-left, -left.coerced(right))


def clip(values: Shared, low: float, high: float) -> Shared:
    return minimum(maximum(values, low), high)


def amin(values: Shared, axis: int = -1) -> Shared:
    return _tournament(values.moveaxis(axis, 0)[..., None])[..., 0]


def amax(values: Shared, axis: int = -1) -> Shared:
    return -amin(-values, axis)


def argmin(values: Shared, axis: int = -1) -> Shared:
    """The place of the least value; of several, the first."""
    values = values.with_fraction(0).moveaxis(axis, 0)
    places = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    numbered = stack([values, values.coerced(places).broadcast_to(values.shape)], -1)
    return _tournament(numbered, values)[..., 1].assume(0, len(values) - 1)


def argmax(values: Shared, axis: int = -1) -> Shared:
    return argmin(-values, axis)


def one_hot(places: Shared, count: int) -> Flags:
    """For each place, ``count`` flags on a new last axis, of which that one holds."""
    return places[..., None] == np.arange(count)


def sort(values: Shared, axis: int = -1) -> Shared:
    keys = values.moveaxis(axis, 0)
    return _sorted(keys[..., None], keys)[..., 0].moveaxis(0, axis)


def sort_rows(keys: Shared, rows: Shared) -> tuple[Shared, Shared]:
    """Keys of shape (n, ...) in rising order along axis 0, with their rows of shape (n, ..., m)."""
    raw = keys.with_fraction(0)
    both = _sorted(concatenate([raw[..., None], rows.with_fraction(0)], -1), raw)
    return _like(both[..., 0], keys), _like(both[..., 1:], rows)


def top_k(values: Shared, k: int, axis: int = -1) -> Flags:
    """Flags of the same shape for the ``k`` largest values; among equals, the first."""
    left, count = values.with_fraction(0).moveaxis(axis, -1), values.shape[axis]
    if not 1 <= k <= count:
        raise UsageError(f"k must be from 1 to the number of values, {count}.")
    chosen = best = one_hot(argmax(left), count)
    for _ in range(k - 1):
        left = where(best, values.low - 1, left)
        best = one_hot(argmax(left), count)
        chosen ^= best
    return chosen.moveaxis(-1, axis)


def exchanged(rows: Shared, first: Ints, second: Ints, swap: Flags) -> Shared:
    """The rows, with those at ``first`` and ``second`` swapped where the flag holds."""
    upper, lower = rows[first], rows[second]
    moved = (lower - upper).kept(swap.reshape(*swap.shape, *[1] * (rows.ndim - swap.ndim)))
    data = np.array(rows.data)
    data[:, first], data[:, second] = (upper + moved).data, (lower - moved).data
    return Shared(rows.protocol, data, rows.low, rows.high, rows.fraction)


def _tournament(rows: Shared, keys: Shared | None = None) -> Shared:
    """The row, along axis 0, whose first entry is least. ``keys`` gives that entry's bounds."""
    if not len(rows):
        raise UsageError("An empty array has no least or greatest value.")
    keys = rows if keys is None else keys
    while (count := len(rows)) > 1:
        early, late = rows[: count - 1 : 2], rows[1::2]
        winners = where(_like(late[..., :1], keys) < _like(early[..., :1], keys), late, early)
        rows = concatenate([winners, rows[count // 2 * 2 :]])
    return rows[0]


def _sorted(rows: Shared, keys: Shared) -> Shared:
    for first, second in _merge_exchange(len(rows)):
        leading = _like(rows[..., 0], keys)
        rows = exchanged(rows, first, second, leading[second] < leading[first])
    return rows


def _merge_exchange(count: int) -> Iterator[tuple[Ints, Ints]]:
    """The layers of Batcher's sorting network, for any count."""
    top = 1 << max(count - 1, 0).bit_length() >> 1
    bit = top
    while bit:
        merged, wanted, distance = top, 0, bit
        while distance:
            first = np.flatnonzero(np.arange(count - distance) & bit == wanted)
            yield first, first + distance
            merged, wanted, distance = merged >> 1, bit, merged - bit
        bit >>= 1


def _like(values: Shared, model: Shared) -> Shared:
    """Values that were taken from ``model``, with its bounds and places."""
    return Shared(values.protocol, values.data, model.low, model.high, model.fraction, values.owner)


def _between(values: Shared, *sources: Shared) -> Shared:
    lows, highs = _raw_bounds(values, sources)
    return Shared(
        values.protocol, values.data, min(lows), max(highs), values.fraction, values.owner
    )


def _at_most(values: Shared, *sources: Shared) -> Shared:
    lows, highs = _raw_bounds(values, sources)
    return Shared(
        values.protocol, values.data, min(lows), min(highs), values.fraction, values.owner
    )


def _raw_bounds(values: Shared, sources: tuple[Shared, ...]) -> tuple[list[int], list[int]]:
    shifts = [(source, values.fraction - source.fraction) for source in sources]
    return [s.low << shift for s, shift in shifts], [s.high << shift for s, shift in shifts]
