"""Estimate the true distribution of one released column, or of a few together."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import UsageError
from reticent.io.table import Column
from reticent.mining.attributes import plain_texts
from reticent.mining.randomized.axes import (
    Axis,
    category_axis,
    count_cells,
    exact_axis,
    number_axis,
)
from reticent.mining.randomized.em import FOLDS, STYLES, Style, deconvolve
from reticent.privacy.domains import Bounds
from reticent.privacy.noise.fields import Field, LocalCategory, NumberField
from reticent.privacy.noise.mechanisms import Oracle

Method = Literal["em", "bayes"]

MAX_BINS, MAX_CELLS = 500, 20_000
#: One column is reconstructed on at least this many cells, which are then summed into its bins.
_CELLS = 40


@dataclass(frozen=True)
class Scale:
    """A column's bins: between ``edges`` for numbers and dates, or else its ``values``."""

    name: str
    labels: Sequence[str]
    edges: Floats | None = None

    def to_json(self) -> dict[str, Any]:
        return {"values": self.labels} if self.edges is None else {"edges": self.edges.tolist()}


@dataclass(frozen=True)
class Distribution:
    """``shares`` are of the rows with no missing value, between ``lower`` and ``upper`` at 95%."""

    scales: Sequence[Scale]
    shares: Floats
    lower: Floats
    upper: Floats
    missing: float
    rows: int


def number_scale(name: str, bounds: Bounds, bins: int) -> Scale:
    edges = np.linspace(bounds.low, bounds.high, bins + 1)
    ends = [bounds.spell(float(f"{edge:.6g}")) for edge in edges.tolist()]
    return Scale(name, [f"{low} to {high}" for low, high in pairwise(ends)], edges)


def estimate_columns(
    columns: Sequence[Column], fields: Mapping[str, Field], bins: int, method: Method = "em"
) -> Distribution:
    column, field = columns[0], fields.get(columns[0].name)
    if len(columns) == 1 and isinstance(field, LocalCategory):
        return estimate_categories(field, field.mechanism.tally(field.parse(column)), len(column))
    if len(columns) == 1 and field is not None and not isinstance(field, LocalCategory):
        return estimate_numbers(field, field.domain.read(column), bins, method)
    scales = [_scale(column, fields.get(column.name), bins) for column in columns]
    if empty := [scale.name for scale in scales if not scale.labels]:
        raise UsageError(f"'{empty[0]}' holds no value. Name another column.")
    sizes = [len(scale.labels) + 1 for scale in scales]
    if math.prod(sizes) > MAX_CELLS or max(sizes) > MAX_BINS + 1:
        raise UsageError(
            f"These columns make {math.prod(sizes):,} cells. The limit is {MAX_CELLS:,}, and "
            f"{MAX_BINS} for one column: name fewer columns, or lower ``bins``."
        )
    pairs = zip(columns, scales, strict=True)
    axes = [_axis(column, fields.get(column.name), scale, method) for column, scale in pairs]
    styles = STYLES[:4] if method == "em" else [Style()]
    return _estimate(count_cells(axes), axes, scales, styles, len(column))


def estimate_numbers(
    field: NumberField, numbers: Floats, bins: int, method: Method = "em", tally: Ints | None = None
) -> Distribution:
    """With ``tally``, each of ``numbers`` stands for so many rows."""
    cells = bins * math.ceil(_CELLS / bins) if method == "em" else bins
    edges = np.linspace(field.domain.low, field.domain.high, cells + 1)
    axis = number_axis(field, numbers, edges, fine=True, midpoints=method == "bayes")
    counts = np.bincount(axis.seen, tally, len(axis.channel)).astype(float)
    scale = number_scale(field.name, field.domain, bins)
    styles = STYLES if method == "em" else [Style()]
    return _estimate(counts, [axis], [scale], styles, int(counts.sum()))


def estimate_categories(field: LocalCategory, tally: Ints, rows: int) -> Distribution:
    shares, lower, upper = frequencies(field.mechanism, tally, rows)
    present = max(1 - shares[-1], 1e-12)
    scale, missing = Scale(field.name, field.domain.values), float(shares[-1])
    shares, lower, upper = (np.minimum(v[:-1] / present, 1) for v in (shares, lower, upper))
    return Distribution([scale], shares, lower, upper, missing, rows)


def frequencies(oracle: Oracle, tally: Ints, rows: int) -> tuple[Floats, Floats, Floats]:
    """Each value's share and its 95% band, from how many reports support it.

    The unbiased estimate is shrunk as by James and Stein, then moved to the nearest distribution.
    """
    hit, miss, gap = float(oracle.hit), float(oracle.miss), float(oracle.hit - oracle.miss)
    unbiased = (tally / rows - miss) / gap
    likely = np.clip(unbiased, 0, 1)
    variances = (likely * hit * (1 - hit) + (1 - likely) * miss * (1 - miss)) / rows / gap**2
    centred = unbiased - unbiased.mean()
    noise = max(0, len(tally) - 3) * variances.mean()
    shrunk = centred * max(0, 1 - noise / (centred @ centred + 1e-300))
    level = ((np.cumsum(np.sort(shrunk)[::-1]) - 1) / np.arange(1, len(tally) + 1)).max()
    shares, margin = np.maximum(shrunk - level, 0), 1.96 * np.sqrt(variances)
    return shares, np.clip(unbiased - margin, 0, shares), np.clip(unbiased + margin, shares, 1)


def _scale(column: Column, field: Field | None, bins: int) -> Scale:
    if isinstance(field, LocalCategory):
        return Scale(field.name, field.domain.values)
    if field is not None:
        return number_scale(field.name, field.domain, bins)
    if column.kind == "text" or len(column.values) <= bins:
        return Scale(column.name, [text for text in plain_texts(column) if text])
    ends = float(np.nanmin(column.numbers)), float(np.nanmax(column.numbers))
    return number_scale(column.name, Bounds(*ends, column.kind), bins)


def _axis(column: Column, field: Field | None, scale: Scale, method: Method) -> Axis:
    if isinstance(field, LocalCategory):
        return category_axis(field, column)
    size = len(scale.labels)
    if scale.edges is None:
        places = np.where(column.missing, size, np.cumsum(~column.missing) - 1)
        return exact_axis(places[column.codes], size + 1)
    if field is not None:
        numbers = field.domain.read(column)
        return number_axis(field, numbers, scale.edges, midpoints=method == "bayes")
    places = np.searchsorted(scale.edges[1:-1], column.numbers, side="right")
    return exact_axis(np.where(np.isnan(column.numbers), size, places), size + 1)


def _estimate(
    counts: Floats,
    axes: Sequence[Axis],
    scales: Sequence[Scale],
    styles: Sequence[Style],
    rows: int,
) -> Distribution:
    def binned(batch: Floats) -> Floats:
        for place, (axis, scale) in enumerate(zip(axes, scales, strict=True), 1):
            cells = axis.ordered or len(scale.labels)
            starts = np.arange(0, cells, cells // max(1, len(scale.labels)) or 1)
            batch = np.add.reduceat(batch.take(range(cells), place), starts, place)
        return batch

    def of_present(batch: Floats) -> Floats:
        batch = binned(batch)
        return np.asarray(batch / batch.sum(tuple(range(1, batch.ndim)), keepdims=True))

    found = deconvolve(counts, axes, styles=styles)
    shares = of_present(found.shares[None])[0]
    # The jackknife gives the sampling error. The rest is how far candidates that fit about as
    # well disagree, which stands for the detail that the noise has hidden.
    variance = (FOLDS - 1) * of_present(found.replicates).var(0)
    variance += np.tensordot(found.plausible, (of_present(found.candidates) - shares) ** 2, 1)
    margin, missing = 2.26 * np.sqrt(variance), 1 - float(binned(found.shares[None]).sum())
    lower, upper = np.maximum(shares - margin, 0), np.minimum(shares + margin, 1)
    return Distribution(scales, shares, lower, upper, round(max(missing, 0), 6), rows)
