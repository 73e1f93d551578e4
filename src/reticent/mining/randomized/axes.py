"""A released column as one axis of a reconstruction: true cells, observed bins, and the channel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.io.table import Column
from reticent.privacy.noise.fields import LocalCategory, LocalNumber, NumberField
from reticent.privacy.noise.mechanisms import Window

#: A cell's channel is the mean over this many points within it.
_POINTS = 8


@dataclass(frozen=True)
class Axis:
    #: Each row's observed bin; or for reports that support several values, a row of booleans.
    seen: Array
    #: The chance of each observed bin (rows) for each true cell (columns).
    channel: Floats
    #: For numbers, the edges of the cells. One more cell may follow, for missing.
    edges: Floats | None = None

    @property
    def cells(self) -> int:
        return int(self.channel.shape[1])

    @property
    def ordered(self) -> int:
        """How many of the first cells are neighbours on a line."""
        return 0 if self.edges is None else len(self.edges) - 1

    @property
    def odds(self) -> float:
        """For reports that support several values: how much likelier each of those makes it."""
        hit, miss = self.channel[0, :2]
        return float(hit * (1 - miss) / (miss * (1 - hit)))

    def take(self, rows: Ints) -> "Axis":
        return replace(self, seen=self.seen[rows])

    def one_bin(self) -> Ints:
        """Each row's bin, or any one of those that it supports."""
        if self.seen.ndim == 1:
            return self.seen
        lots = np.random.default_rng(0).integers(128, size=self.seen.shape, dtype=np.uint8)
        return np.asarray((self.seen * np.uint8(128) + lots).argmax(1))


def exact_axis(codes: Ints, size: int, edges: Floats | None = None) -> Axis:
    return Axis(codes, np.eye(size), edges)


def category_axis(field: LocalCategory, column: Column) -> Axis:
    oracle, reports = field.mechanism, field.parse(column)
    channel = float(oracle.miss) + float(oracle.hit - oracle.miss) * np.eye(oracle.size)
    return Axis(reports if isinstance(oracle, Window) else oracle.supports(reports), channel)


def number_axis(
    field: NumberField,
    numbers: Floats,
    edges: Floats,
    *,
    fine: bool = False,
    midpoints: bool = False,
    rounded: bool = False,
) -> Axis:
    """``edges`` are evenly spaced, except that the outer two may lie nearer.

    Bayes reconstruction takes each cell for its midpoint, where EM integrates across it.
    With ``rounded``, that is then taken for the nearest whole number.
    """
    missing = np.isnan(numbers)
    bins = _observed_edges(field, numbers[~missing], edges, 0.1 if fine else 0.6)
    points = 1 if midpoints else _POINTS
    within = (np.arange(points) + 0.5) / points
    # A cell outside the bounds stands for the bound itself.
    values = field.domain.clamp((edges[:-1, None] + np.diff(edges)[:, None] * within).ravel())
    values = np.rint(values) if rounded else values
    below = field.below(bins, values).reshape(len(bins), len(edges) - 1, points).mean(2)
    lost = float(field.mechanism.miss) if isinstance(field, LocalNumber) else 0.0
    channel = np.maximum(np.diff(below, axis=0, prepend=0, append=1 - lost), 0)
    seen = np.searchsorted(bins, numbers, side="right")
    if isinstance(field, LocalNumber) or missing.any():
        seen[missing] = len(channel)
        channel = np.pad(channel, (0, 1), constant_values=((0, lost), (0, 0)))
        channel[-1, -1] = 1
        if isinstance(field, LocalNumber):
            wave = field.mechanism
            reports = np.bincount(np.searchsorted(bins, field.outputs[:-1], side="right"))
            channel[: len(reports), -1] = reports * (wave.low / wave.total)
            channel[-1, -1] = float(wave.hit)
    return Axis(seen, channel, edges)


def _observed_edges(field: NumberField, numbers: Floats, edges: Floats, detail: float) -> Floats:
    """Bins that match the cells where the noise is slight, and widen with it."""
    cell = float(np.diff(edges).max())
    sample = np.append(numbers[:: len(numbers) // 20_000 + 1], edges[[0, -1]])
    low, high = np.quantile(sample, [0.002, 0.998])
    low, high = min(low, edges[0]), max(high, edges[-1])
    step = max(cell, detail * field.spread, (high - low) / (2 * len(edges)))
    first, last = math.floor((low - edges[1]) / step) + 1, math.ceil((high - edges[1]) / step)
    # A value exactly on an edge belongs above it, whatever rounding did.
    return np.asarray(edges[1] + step * (np.arange(first, max(last, first + 1)) - 1e-9))


def count_cells(axes: Sequence[Axis], rows: Ints | None = None) -> Floats:
    """How many rows fall in each combination of observed bins."""
    shape = [len(axis.channel) for axis in axes]
    rows = np.arange(len(axes[0].seen)) if rows is None else rows
    for place, axis in enumerate(axes):
        if axis.seen.ndim == 2:
            others, supports = [*axes[:place], *axes[place + 1 :]], axis.seen[rows]
            if not others:
                return np.asarray(supports.sum(0), float)
            return np.stack([count_cells(others, rows[held]) for held in supports.T], place)
    cells = np.ravel_multi_index([axis.seen[rows] for axis in axes], shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape).astype(float)
