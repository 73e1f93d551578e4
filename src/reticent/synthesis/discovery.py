"""Find a column's cells privately: labels and spikes by thresholding, ranges from a fixed grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.io import arrow
from reticent.io.table import Column
from reticent.privacy.domains import Bounds, Categories, Domain
from reticent.synthesis.accountant import Accountant
from reticent.synthesis.cells import OTHER, Cells
from reticent.synthesis.rows import Values

PURPOSE = "finding labels and ranges"
MOST_DECIMALS = 6
#: Up to so many steps between public bounds are each a cell.
_FEW_STEPS = 100
_MOST_RANGES = 100
MOST_LABELS = 2000
#: Each round of counting takes this share of what is left, and only the last one's counts stay.
_ROUNDS = (0.1, 0.15, 1)
#: Where every step is a cell, the share for the count that shows which are thin.
_FIRST_COUNT = 0.45
#: In standard deviations: a cell under the first is pooled with the next, up to the second.
_THIN, _POOLED = 2.5, 4
#: A cell that may well be empty must clear so many standard deviations to stay. Between
#: close bounds, a tail that was wrongly kept cannot lie far out.
_CLEAR, _CLEAR_AT_AN_END, _CLEAR_IN_FEW_STEPS = 4, 2.5, 1
#: An end range is at most so many times thinner than the one beside it.
_THINNEST_TAIL = 3
#: The variance of a count that is taken as known.
_SURE = 1e-6
#: Floats hold whole numbers exactly up to here.
_MOST_STEPS = 10**15
_POWERS = np.array([digit * 10**power for power in range(15) for digit in (1, 2, 5)])
#: 0, 1, 2, 5, 10, 20 and so on, and the same below zero.
_NUMBER_GRID = np.concatenate([[-_MOST_STEPS], 1 - _POWERS[::-1], _POWERS, [_MOST_STEPS + 1]])
_YEARS = np.array([1, 1800, *range(1900, 2101, 20), 10_000]) - 1970
_DATE_GRID = _YEARS.astype("datetime64[Y]").astype("datetime64[D]").astype(np.int64)


@dataclass(frozen=True)
class Found:
    cells: Cells
    #: Each cell's noisy count, and the variance of its noise.
    noisy: Floats
    variance: Floats
    #: Gives each row of the column its cell, or -1 where its value has none.
    place: Callable[[Column], Ints]


def need(column: Column, domain: Domain | None) -> float:
    """A column's part of the budget for finding cells, from public facts alone."""
    if isinstance(domain, Categories):
        # A short list needs little, since each marginal that holds it counts it again.
        return min(domain.size / 15, 6)
    return 2 if column.kind == "text" or (domain and domain.width <= _FEW_STEPS / 4) else 4


def find_cells(
    values: Values, domain: Domain | None, accountant: Accountant, rho: float
) -> Found | None:
    """Spends at most ``rho``. None where no value is common enough to be shown."""
    if isinstance(domain, Categories):
        return _listed(values, domain, accountant, rho)
    if values.column.kind == "text":
        return _labels(values, accountant, rho)
    return _ranges(values, domain, accountant, rho)


def _listed(values: Values, domain: Categories, accountant: Accountant, rho: float) -> Found:
    noisy = accountant.measure(values.histogram(domain.read, domain.size), rho, PURPOSE)
    size = domain.size if noisy.counts[-1] > _CLEAR * noisy.sigma else len(domain.values)

    def place(column: Column) -> Ints:
        codes = domain.read(column)
        return np.where(codes < size, codes, -1)

    cells = Cells(values.column.name, "text", domain.texts[:size])
    return Found(cells, noisy.counts[:size], np.full(size, noisy.sigma**2), place)


def _worded(column: Column) -> Bools:
    """For each stocked text, whether it is a label and not a number, a date or a blank."""
    return ~column.stock_blank & (column.stock_missing | (column.kind == "text"))


def _words(values: Values, floor: int) -> tuple[list[str], Ints]:
    """Labels in order, and their counts. Every spelling of "no value" is the first, as a blank."""
    words = values.common(lambda c: c.respelled(lambda t: arrow.blanked(t, ~_worded(c))), floor)
    blanks = values.histogram(lambda column: column.for_rows(column.stock_blank) - 1, 1)
    return ["", *words.values], np.append(blanks, words.counts)


def _among(labels: Sequence[str], column: Column) -> Ints:
    """Each row's place among the labels, or -1."""
    texts = arrow.blanked(column.stock, column.stock_blank)
    places = pc.index_in(texts, arrow.from_list(labels).cast(texts.type))
    return column.for_rows(
        arrow.to_numpy(places.fill_null(arrow.from_numpy(np.array([-1], np.int32))[0]))
    )


def _labels(values: Values, accountant: Accountant, rho: float) -> Found | None:
    texts, counts = _words(values, accountant.floor)
    shown, noisy = accountant.discover(counts, np.arange(len(texts)) == 0, 0.9 * rho, PURPOSE)
    kept = (shown > 0) | (noisy.counts > _CLEAR * noisy.sigma)
    kept[np.argsort(-noisy.counts)[MOST_LABELS:]] = False
    if not (shown[kept] > 0).any():
        return None
    labels, totals = [texts[place] for place in shown[kept]], noisy.counts[kept]
    variance, other = np.full(len(labels), noisy.sigma**2), -1
    unshown = values.table.total - counts[shown[kept]].sum()
    rest = accountant.measure(np.array([unshown]), 0.099 * rho, PURPOSE)
    if rest.counts[0] > _CLEAR_AT_AN_END * rest.sigma and OTHER not in labels:
        other = len(labels)
        labels.append(OTHER)
        totals, variance = np.append(totals, rest.counts), np.append(variance, rest.sigma**2)

    def place(column: Column) -> Ints:
        places = _among(labels, column)
        return np.where(places < 0, other, places)

    return Found(Cells(values.column.name, "text", labels), totals, variance, place)


def _ranges(
    values: Values, bounds: Bounds | None, accountant: Accountant, rho: float
) -> Found | None:
    """Values that many rows hold are spikes, with cells of their own. So are common words."""
    name, kind, decimals = values.column.name, values.column.kind, 0
    if kind == "number":
        stated = min(bounds.decimals, MOST_DECIMALS) if bounds else 0
        decimals = max(_decimals(values, accountant, 0.06 * rho), stated)
    grid = _grid(values.column, bounds, decimals)

    def steps(column: Column) -> Floats:
        numbers = column.numbers
        scaled = np.floor(numbers) if kind == "date" else np.rint(numbers * 10**decimals)
        return np.clip(scaled, grid[0], grid[-1] - 1)

    def between(edges: Ints, column: Column) -> Ints:
        return np.where(np.isnan(own := steps(column)), -1, _locate(own, edges))

    def count(edges: Ints) -> Ints:
        return values.histogram(lambda column: between(edges, column), len(edges) - 1)

    every_step = bool((np.diff(grid) == 1).all())
    if every_step:
        held, counts = grid[:-1], count(grid)
    else:
        common = values.common(lambda c: Column.from_numbers(name, steps(c)), accountant.floor)
        held, counts = np.array(common.values, np.float64).astype(np.int64), common.counts
    texts, word_counts = _words(values, accountant.floor)
    shown, noisy = accountant.discover(
        np.concatenate([counts, word_counts]),
        np.concatenate([np.full(len(held), every_step), np.arange(len(texts)) == 0]),
        (_FIRST_COUNT if every_step else 0.23) * rho,
        PURPOSE,
    )
    is_value = shown < len(held)
    variance = np.full(len(shown), noisy.sigma**2)
    found: _Histogram | None
    if every_step:
        first = _Histogram(grid, noisy.counts[is_value], variance[is_value])
        found = _recounted(count, first, accountant, (0.93 - _FIRST_COUNT) * rho)
    else:
        commonest = np.argsort(-noisy.counts[is_value])[:_MOST_RANGES]
        spikes = held[shown[is_value][commonest]]
        found = _refined(count, grid, bounds is not None, spikes, accountant, 0.7 * rho)
    if found is None:
        return None
    found = found.trimmed(_CLEAR_IN_FEW_STEPS if every_step else _CLEAR_AT_AN_END)

    is_label = ~is_value & (noisy.counts > _CLEAR * noisy.sigma)
    labels = [texts[place] for place in shown[is_label] - len(held)]
    cells, edges = Cells(name, kind, labels, found.tapered(), decimals), found.edges

    def place(column: Column) -> Ints:
        places = _among(labels, column)
        return np.where(places < 0, between(edges, column), cells.ranges + places)

    totals = np.concatenate([found.noisy, noisy.counts[is_label]])
    return Found(cells, totals, np.concatenate([found.variance, variance[is_label]]), place)


def _grid(column: Column, bounds: Bounds | None, decimals: int) -> Ints:
    """Edges that no row had a say in."""
    # Most dates end today, so the future is a range of its own.
    tomorrow = np.datetime64("today", "D").astype(np.int64) + 1
    grid = np.union1d(_DATE_GRID, tomorrow) if column.kind == "date" else _NUMBER_GRID
    if bounds is None:
        return grid
    ends = np.rint(np.array([bounds.low, bounds.high]) * 10**decimals)
    low, high = np.clip(ends, grid[0], grid[-1] - 1).astype(np.int64)
    inner = np.arange(low, high) if high - low <= _FEW_STEPS else grid[(low < grid) & (grid < high)]
    # The ends are cells of their own, since top codes pile up there.
    return np.unique([low, low + 1, *inner, high, high + 1])


def _decimals(values: Values, accountant: Accountant, rho: float) -> int:
    """The most decimal places that clearly many numbers need."""

    def needed(column: Column) -> Ints:
        numbers = column.numbers
        places = sum(np.round(numbers, places) != numbers for places in range(MOST_DECIMALS))
        return np.where(np.isnan(numbers), -1, places)

    noisy = accountant.measure(values.histogram(needed, MOST_DECIMALS + 1), rho, PURPOSE)
    clear = np.flatnonzero(noisy.counts > _CLEAR * noisy.sigma)
    return int(clear[-1] if len(clear) else noisy.counts.argmax())


def _locate(steps: Array, edges: Ints) -> Ints:
    """A value past either end goes to the range at that end."""
    return np.searchsorted(edges[1:-1], steps, side="right")


@dataclass(frozen=True)
class _Histogram:
    edges: Ints
    noisy: Floats
    variance: Floats

    def trimmed(self, deviations: float) -> "_Histogram":
        """Without the ranges at either end that noise alone could have filled."""
        clear = np.flatnonzero(self.noisy > deviations * np.sqrt(self.variance))
        if not len(clear):
            return self
        first, last = clear[0], clear[-1]
        merged = np.clip(np.arange(len(self.noisy)), first, last) - first
        noisy, variance = (
            np.bincount(merged, part).astype(np.float64) for part in (self.noisy, self.variance)
        )
        return _Histogram(self.edges[first : last + 2], noisy, variance)

    def tapered(self) -> list[int]:
        """The edges, with each end range narrowed: a tail's rows lie near the range beside it."""
        edges, widths = self.edges.tolist(), np.diff(self.edges)
        for end, beside, outwards in [(0, 1, -1), (-1, -2, 1)] if len(widths) > 2 else []:
            if widths[beside] > 1 and min(self.noisy[end], self.noisy[beside]) > 0:
                reach = _THINNEST_TAIL * widths[beside] * self.noisy[end] / self.noisy[beside]
                width = max(round(reach), widths[beside])
                edges[end] = int(edges[beside] + outwards * min(width, widths[end]))
        return list(edges)


def _recounted(
    count: Callable[[Ints], Ints], first: _Histogram, accountant: Accountant, rho: float
) -> _Histogram:
    """Count again with runs of thin cells pooled, so that a tail gets one noise and not many."""
    starts, pooled = [], np.inf
    for cell, deviations in enumerate(first.noisy / np.sqrt(first.variance)):
        if deviations > _THIN or pooled > _POOLED:
            starts.append(cell)
            pooled = 0
        pooled += deviations if deviations <= _THIN else np.inf
    edges = first.edges[[*starts, -1]]
    earlier, variance = (np.add.reduceat(part, starts) for part in (first.noisy, first.variance))
    again = accountant.measure(count(edges), rho, PURPOSE)
    trust = variance / (variance + again.sigma**2)
    return _Histogram(edges, earlier + trust * (again.counts - earlier), trust * again.sigma**2)


def _refined(
    count: Callable[[Ints], Ints],
    grid: Ints,
    is_public: bool,
    spikes: Ints,
    accountant: Accountant,
    rho: float,
) -> _Histogram | None:
    """Count on the grid, and then again with its fuller ranges cut into equal parts.

    ``count`` gives the rows between each pair of edges.
    """
    if is_public:
        edges = np.unique([*grid, *spikes, *(spikes + 1)])
    else:
        counts = count(grid)
        shown, noisy = accountant.discover(counts, np.zeros(len(counts), bool), 0.2 * rho, PURPOSE)
        rho *= 0.8
        shown = np.union1d(shown, _locate(spikes, grid))
        if not len(shown):
            return None
        # More ranges on each side, and down to zero, for tails too thin for the threshold.
        first = max(shown[0] - 1, 0)
        if grid is _NUMBER_GRID and grid[shown[0]] >= 0:
            first = np.searchsorted(grid, 0)
        edges = np.unique([*grid[first : shown[-1] + 3], *spikes, *(spikes + 1)])
    for share in _ROUNDS:
        counts = count(edges)
        noisy = accountant.measure(counts, share * rho * 0.999, PURPOSE)
        rho *= 1 - share
        found = _Histogram(edges, noisy.counts, np.full(len(counts), noisy.sigma**2))
        if share < 1:
            edges = _cut(found, noisy.sigma)
    # Where the spikes are all there is, as with codes, no number between them is made up.
    between = ~np.isin(edges[:-1], spikes)
    unclear = min(2 * np.sqrt(found.variance[between].sum()), 0.1 * found.noisy.sum())
    if len(spikes) and found.noisy[between].sum() < unclear:
        found.noisy[between], found.variance[between] = 0, _SURE
    return found


def _cut(found: _Histogram, sigma: float) -> Ints:
    widths = np.diff(found.edges)
    least = max(2 * sigma, found.noisy[widths > 1].sum() / _MOST_RANGES * 2)
    parts = np.clip(found.noisy // least, 1, np.minimum(widths, 10)).astype(np.int64)
    # A run of ranges that may all be empty becomes one.
    thin = found.noisy < 1.5 * sigma
    parts[1:][thin[1:] & thin[:-1]] = 0
    cuts = [
        start + width * part // many
        for start, width, many in zip(
            found.edges[:-1].tolist(), widths.tolist(), parts.tolist(), strict=True
        )
        for part in range(many)
    ]
    return np.array([*cuts, found.edges[-1]])
