"""Attack and measure randomized columns. The two tables hold the same people in the same order."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.entropy import entropy, weighted_entropy
from reticent.core.findings import Attack, Block, Chart, Grid, Note, Section, percent
from reticent.core.progress import progress
from reticent.io.table import Column, Table
from reticent.mining.attributes import MAX_BINS
from reticent.mining.randomized.axes import Axis, category_axis, count_cells, number_axis
from reticent.mining.randomized.em import Style, deconvolve
from reticent.privacy.linkage import sample_rows
from reticent.privacy.noise.fields import Field, LocalCategory, NoisyNumber
from reticent.privacy.utility import RATES_SHAREABLE_FROM
from reticent.randomize import attacks
from reticent.randomize.distributions import Distribution, estimate_columns

_CELLS, _BINS, _ROWS = 120, 20, 20_000
_CHARTS = 8


@dataclass(frozen=True)
class View:
    """A column as an attacker models it."""

    field: Field
    axis: Axis

    def cells(self, column: Column) -> Ints:
        """Where true values lie on the axis."""
        if isinstance(self.field, LocalCategory):
            return self.field.encode(column)
        assert self.axis.edges is not None
        numbers = self.field.domain.read(column)
        cells = np.searchsorted(self.axis.edges[1:-1], numbers, side="right")
        return np.where(np.isnan(numbers), self.axis.cells - 1, cells)


def views(fields: Mapping[str, Field], release: Table) -> dict[str, View]:
    """Every column but those with too many categories to attack."""
    found = {}
    for name, field in fields.items():
        if not isinstance(field, LocalCategory):
            edges = np.linspace(field.domain.low, field.domain.high, _CELLS + 1)
            numbers = field.domain.read(release[name])
            found[name] = View(field, number_axis(field, numbers, edges, fine=True))
        elif field.domain.size <= MAX_BINS:
            found[name] = View(field, category_axis(field, release[name]))
    return found


def complete_numbers(
    names: Sequence[str], tables: Sequence[Table], rng: np.random.Generator
) -> list[Floats]:
    """A sample of rows as points. Where the first table has no value, none has any noise."""
    rows = sample_rows(len(tables[0]), _ROWS, rng)
    points = [np.column_stack([table[name].numbers[rows] for name in names]) for table in tables]
    gone = np.isnan(points[0])
    means = np.nansum(points[0], axis=0) / np.maximum((~gone).sum(0), 1)
    return [np.where(gone | np.isnan(side), means, side) for side in points]


def noise_attacks(
    fields: Mapping[str, Field], original: Table, release: Table, rng: np.random.Generator
) -> list[Attack]:
    progress("Attacking")
    seen = views(fields, release)
    cells = {name: view.cells(original[name]) for name, view in seen.items()}
    found: list[Attack | None] = []
    if noisy := {n: f for n, f in fields.items() if isinstance(f, NoisyNumber)}:
        true, released = complete_numbers(list(noisy), [original, release], rng)
        clamped = [field.domain.clamp(x) for field, x in zip(noisy.values(), true.T, strict=True)]
        true = np.column_stack(clamped)
        found += [attacks.face_value(true, released), *attacks.filtering(true, released)]
    for name, view in seen.items():
        if view.axis.ordered:
            counts = count_cells([view.axis])
            shares = deconvolve(counts, [view.axis], styles=[Style()], folds=1).shares
            found.append(attacks.density_gaps(name, view.axis, shares, cells[name]))
        else:
            rows = sample_rows(len(release), _ROWS, rng)
            found.append(attacks.best_guess(name, view.axis.take(rows), cells[name][rows]))
    if seen:
        found.append(attacks.linkage([v.axis for v in seen.values()], list(cells.values()), rng))
    return [attack for attack in found if attack]


def attack_section(found: Sequence[Attack], rows: int, *notes: Note) -> Section:
    shared = [replace(attack, shareable=rows >= RATES_SHAREABLE_FROM) for attack in found]
    return Section("Attacks", [*shared, *notes])


def attack_facts(found: Sequence[Attack]) -> dict[str, Any]:
    return {"attacks": {a.name: {"success": a.success, "baseline": a.baseline} for a in found}}


def privacy_measures(view: View, true: Column, released: Column) -> dict[str, float]:
    """Agrawal and Aggarwal's measures. Lengths are shares of the bounds' range."""
    axis, cells = view.axis, view.cells(true)
    shares = np.bincount(cells, minlength=axis.cells) / len(cells)
    if axis.seen.ndim == 1:
        joint = axis.channel * shares
        told = entropy(shares) + entropy(joint.sum(1)) - entropy(joint)
    else:
        after = np.where(axis.seen[:_ROWS], axis.odds, 1) * shares
        told = entropy(shares) - weighted_entropy(after / after.sum(1, keepdims=True)).mean()
    measures = {"conditional_privacy_loss": 1 - math.exp(-max(told, 0))}
    if isinstance(view.field, LocalCategory):
        return measures
    bounds = view.field.domain
    numbers = bounds.clamp(true.numbers)
    errors = (released.numbers - numbers)[~np.isnan(released.numbers + numbers)]
    if len(errors):
        present = shares[: axis.ordered] / shares[: axis.ordered].sum()
        measures["entropy_privacy"] = math.exp(entropy(present)) / axis.ordered
        measures["interval_privacy"] = (
            float(np.ptp(np.quantile(errors, [0.025, 0.975]))) / bounds.width
        )
        if (spread := float(np.nanvar(numbers))) > 0:
            measures["variance_ratio"] = float(errors.var()) / spread
    return measures


def true_shares(field: Field, column: Column, estimate: Distribution) -> Floats:
    if isinstance(field, LocalCategory):
        counts = np.bincount(field.encode(column), minlength=field.domain.size)[:-1]
    else:
        numbers = field.domain.clamp(field.domain.read(column))
        counts = np.histogram(numbers[~np.isnan(numbers)], np.array(estimate.scales[0].edges))[0]
    return np.asarray(counts / max(1, counts.sum()))


_MEASURES = {
    "interval_privacy": "Interval privacy",
    "entropy_privacy": "Entropy privacy",
    "conditional_privacy_loss": "Privacy lost",
    "variance_ratio": "Variance ratio",
    "information_loss": "Information loss",
}
_GLOSSARY = (
    "Interval privacy is the width of the noise's 95% interval, and entropy privacy the width of a "
    "flat distribution as hard to guess as the column, both over the bounds' range. Privacy lost "
    "is the share of the latter that seeing a row removes. The variance ratio is the noise's over "
    "the column's. Information loss is the share of rows that the reconstruction misplaces."
)


def measure(
    fields: Mapping[str, Field], original: Table, paired: Table, release: Table
) -> tuple[list[Section], dict[str, Any]]:
    """``paired`` is the original randomized in its own order; ``release`` is in any order."""
    progress("Measuring what was lost")
    seen, facts, charts = views(fields, paired), {}, list[Block]()
    for name, field in fields.items():
        estimate = estimate_columns([release[name]], fields, _BINS)
        true, labels = true_shares(field, original[name], estimate), estimate.scales[0].labels
        facts[name] = {"information_loss": float(np.abs(true - estimate.shares).sum() / 2)}
        if name in seen:
            facts[name] |= privacy_measures(seen[name], original[name], paired[name])
        if len(labels) <= 2 * _BINS:
            series = {"Original": true.tolist(), "Reconstructed": estimate.shares.tolist()}
            charts.append(Chart("bars", name, labels, series, y_label="Share of rows"))
    rows = [
        (name, *(percent(found[key]) if key in found else "" for key in _MEASURES))
        for name, found in facts.items()
    ]
    grid = Grid(
        rows, ("Column", *_MEASURES.values()), shareable=len(release) >= RATES_SHAREABLE_FROM
    )
    return [
        Section("Privacy and loss", [grid, Note(_GLOSSARY, shareable=grid.shareable)]),
        Section("Distributions", charts[:_CHARTS]),
    ], {"columns": facts}
