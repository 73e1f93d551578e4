"""Estimate the true distribution of one released column, or of a few together."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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
from reticent.mining.randomized.em import FOLDS, PILED, STYLES, Style, deconvolve
from reticent.privacy.domains import Bounds
from reticent.privacy.noise.fields import Field, LocalCategory, NumberField
from reticent.privacy.noise.mechanisms import Oracle
from reticent.privacy.noise.pram import Pram

Method = Literal["em", "bayes"]

MAX_BINS, MAX_CELLS = 500, 20_000
#: One column is reconstructed on at least this many cells, which are then summed into its bins.
_CELLS = 40
#: Bounds this narrow may hold counts; and a lead of so many nats settles whether they do.
_FEW, _DECISIVE = 20, 3.0


@dataclass(frozen=True)
class Scale:
    """A column's bins: between ``edges`` for numbers and dates, or else its ``values``."""

    name: str
    labels: Sequence[str]
    edges: Floats | None = None
    whole: bool = False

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
    #: How well it predicts held-out rows, in nats.
    score: float = 0.0


def number_scale(name: str, bounds: Bounds, bins: int, *, whole: bool = False) -> Scale:
    if whole:
        return _whole_scale(name, math.ceil(bounds.low), math.floor(bounds.high), bins)
    edges = np.linspace(bounds.low, bounds.high, bins + 1)
    ends = [bounds.spell(float(f"{edge:.6g}")) for edge in edges.tolist()]
    return Scale(name, [f"{low} to {high}" for low, high in pairwise(ends)], edges)


def _whole_scale(name: str, low: int, high: int, bins: int) -> Scale:
    """Bins of equally many whole numbers. As in any histogram, the last holds its upper edge."""
    starts = list(range(low, high + 1, max(math.ceil((high - low) / bins), 1)))[:bins]
    lasts = [*(start - 1 for start in starts[1:]), high]
    labels = [str(a) if a == b else f"{a} to {b}" for a, b in zip(starts, lasts, strict=True)]
    return Scale(name, labels, np.array([*starts, max(high, starts[-1] + 1)], float), whole=True)


def estimate_columns(
    columns: Sequence[Column],
    fields: Mapping[str, Field],
    bins: int,
    method: Method = "em",
    whole: Mapping[str, bool] = {},
    prams: Mapping[str, Pram] = {},
) -> Distribution:
    """``whole`` tells whether a column's true values are whole numbers, where that is known."""
    column, field = columns[0], fields.get(columns[0].name)
    if len(columns) == 1 and isinstance(field, LocalCategory):
        return estimate_categories(field, field.mechanism.tally(field.parse(column)), len(column))
    if len(columns) == 1 and field is not None and not isinstance(field, LocalCategory):
        return estimate_numbers(
            field, field.domain.read(column), bins, method, whole=whole.get(column.name)
        )
    scales = [
        Scale(column.name, prams[column.name].domain.values)
        if column.name in prams
        else _scale(column, fields.get(column.name), bins, whole=whole.get(column.name, False))
        for column in columns
    ]
    if empty := [scale.name for scale in scales if not scale.labels]:
        raise UsageError(f"'{empty[0]}' holds no value. Name another column.")
    sizes = [len(scale.labels) + 1 for scale in scales]
    if math.prod(sizes) > MAX_CELLS or max(sizes) > MAX_BINS + 1:
        raise UsageError(
            f"These columns make {math.prod(sizes):,} cells. The limit is {MAX_CELLS:,}, and "
            f"{MAX_BINS} for one column: name fewer columns, or lower ``bins``."
        )
    pairs = zip(columns, scales, strict=True)
    axes = [
        Axis(pram.read(column), pram.channel)
        if (pram := prams.get(column.name))
        else _axis(column, fields.get(column.name), scale, method)
        for column, scale in pairs
    ]
    styles = STYLES[:4] if method == "em" else [Style()]
    return _estimate(count_cells(axes), axes, scales, styles, len(column))


def estimate_numbers(
    field: NumberField,
    numbers: Floats,
    bins: int,
    method: Method = "em",
    tally: Ints | None = None,
    *,
    whole: bool | None = None,
) -> Distribution:
    """With ``tally``, each of ``numbers`` stands for so many rows. ``whole`` is None if unknown."""
    scale = number_scale(field.name, field.domain, bins, whole=bool(whole))
    if whole:
        axis = _whole_axis(field, numbers, scale, fine=True)
    elif method == "bayes":
        axis = number_axis(field, numbers, np.asarray(scale.edges), fine=True, midpoints=True)
    else:
        edges = np.linspace(
            field.domain.low, field.domain.high, bins * math.ceil(_CELLS / bins) + 1
        )
        axis = number_axis(field, numbers, _with_end_cells(edges), fine=True)
    counts = np.bincount(axis.seen, tally, len(axis.channel)).astype(float)
    styles = [*STYLES, *PILED] if method == "em" else [Style()]
    found = _estimate(counts, [axis], [scale], styles, int(counts.sum()))
    bounds = field.domain
    few = (
        bounds.kind == "number" and bounds.low % 1 == bounds.high % 1 == 0 and bounds.width <= _FEW
    )
    if whole is not None or method != "em" or not few:
        return found
    # Local privacy does not tell whether the values are whole, so the reports must.
    assert axis.edges is not None and scale.edges is not None
    rounded = number_axis(field, numbers, axis.edges, fine=True, midpoints=True, rounded=True)
    lead = deconvolve(counts, [rounded], styles=styles).score - found.score
    if lead < -_DECISIVE:
        return found
    each = estimate_numbers(
        field, numbers, MAX_BINS if lead < _DECISIVE else bins, tally=tally, whole=True
    )
    if lead >= _DECISIVE:
        return each
    values = np.arange(bounds.low, bounds.high + 1)
    lower, upper = (
        np.histogram(values, scale.edges, weights=w)[0] for w in (each.lower, each.upper)
    )
    return replace(
        found, lower=np.minimum(found.lower, lower), upper=np.clip(upper, found.upper, 1)
    )


def _with_end_cells(edges: Floats) -> Floats:
    """Values pile up on the bounds themselves: zeros, and whatever was clamped."""
    width = edges[1] - edges[0]
    return np.concatenate([[edges[0] - width], edges, [edges[-1] + width]])


def _whole_axis(field: NumberField, numbers: Floats, scale: Scale, *, fine: bool) -> Axis:
    """A cell for each whole number, or where they are many, for each part of a bin."""
    assert scale.edges is not None
    low, high = scale.edges[0], math.floor(field.domain.high)
    step = int(scale.edges[1] - low)
    if fine:
        widest = max((high - low) // _CELLS, 1)
        # Cells must divide a bin evenly, and stay few.
        step //= next(
            (
                parts
                for parts in range(math.ceil(step / widest), MAX_BINS // len(scale.labels))
                if step % parts == 0
            ),
            1,
        )
    edges = np.arange(low, high + step + 1, step) - 0.5
    edges = _with_end_cells(edges) if fine and step > 1 else edges
    return number_axis(field, numbers, edges, fine=fine, midpoints=step == 1)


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


def _scale(column: Column, field: Field | None, bins: int, *, whole: bool) -> Scale:
    if isinstance(field, LocalCategory):
        return Scale(field.name, field.domain.values)
    if field is not None:
        return number_scale(field.name, field.domain, bins, whole=whole)
    if column.kind == "text" or len(column.values) <= bins:
        return Scale(column.name, [text for text in plain_texts(column) if text])
    ends = float(np.nanmin(column.numbers)), float(np.nanmax(column.numbers))
    return number_scale(
        column.name,
        Bounds(*ends, column.kind),
        bins,
        whole=column.kind == "number" and column.decimals == 0,
    )


def _axis(column: Column, field: Field | None, scale: Scale, method: Method) -> Axis:
    if isinstance(field, LocalCategory):
        return category_axis(field, column)
    size = len(scale.labels)
    if scale.edges is None:
        places = np.where(column.missing, size, np.cumsum(~column.missing) - 1)
        return exact_axis(places[column.codes], size + 1)
    if field is not None:
        numbers = field.domain.read(column)
        if scale.whole:
            return _whole_axis(field, numbers, scale, fine=False)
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
            starts = np.arange(cells)
            if axis.edges is not None and scale.edges is not None:
                middles = (axis.edges[:-1] + axis.edges[1:]) / 2
                starts = np.append(
                    0, middles.searchsorted(scale.edges[1:-1] - (0.5 if scale.whole else 0))
                )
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
    return Distribution(scales, shares, lower, upper, round(max(missing, 0), 6), rows, found.score)
