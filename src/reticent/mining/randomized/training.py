"""A randomized table as a learner sees it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import UsageError
from reticent.io.table import Table
from reticent.mining.attributes import MAX_BINS, Attribute, Evidence, Examples, roundest
from reticent.mining.randomized.axes import (
    Axis,
    category_axis,
    count_cells,
    exact_axis,
    number_axis,
)
from reticent.mining.randomized.em import Style, deconvolve
from reticent.mining.reading import MAX_CLASSES, learn_evidence, read_classes
from reticent.privacy.noise.fields import Field, LocalCategory, NoisyNumber, NumberField

#: The bins of a model's numbers, and the cells of a one-column reconstruction for it.
BINS, CELLS = 128, 41
_LEVELLING = 0.02
#: An estimated count under this many standard errors may be all noise.
_DEVIATIONS = 3


@dataclass(frozen=True)
class Noisy:
    """One randomized column: its released numbers, or for categories its finished axis."""

    field: Field
    attribute: Attribute
    released: Floats | Axis

    def take(self, rows: Ints) -> "Noisy":
        if isinstance(self.released, Axis):
            return replace(self, released=self.released.take(rows))
        return replace(self, released=self.released[rows])

    @property
    def phantoms(self) -> float:
        """How many rows the randomization alone can seem to give a value that nobody has."""
        if isinstance(self.field, NoisyNumber):
            return 0.0
        hit, miss = float(self.field.mechanism.hit), float(self.field.mechanism.miss)
        rows = len(self.released.seen if isinstance(self.released, Axis) else self.released)
        return _DEVIATIONS * math.sqrt(rows * miss * (1 - miss)) / (hit - miss)

    def axis(self, cells: int = CELLS) -> Axis:
        """The outer cells are centred on the bounds, where clamped values and zeros gather."""
        if isinstance(self.released, Axis):
            return self.released
        assert not isinstance(self.field, LocalCategory)
        bounds = self.field.domain
        places = np.clip((np.arange(cells + 1) - 0.5) / (cells - 1), 0, 1)
        return number_axis(self.field, self.released, bounds.low + bounds.width * places)

    def bins_of_cells(self, axis: Axis) -> Floats:
        """The share of each of the axis's cells (rows) in each of the attribute's bins.

        A cell leans into its neighbours, so that a cut can fall anywhere and not just between two.
        """
        shares = np.zeros((axis.cells, self.attribute.size))
        if axis.edges is None:
            return shares + np.eye(*shares.shape)
        ends = np.array([axis.edges[0], *self.attribute.cuts, axis.edges[-1]])
        centres = np.linspace(axis.edges[0], axis.edges[-1], axis.ordered)
        distances = np.abs(centres[:, None] - (ends[:-1] + ends[1:]) / 2) / np.diff(centres)[0]
        shares[: axis.ordered, :-1] = np.maximum(1 - distances, 0) * np.diff(ends)
        shares[axis.ordered :, -1] = 1
        return np.asarray(shares / shares.sum(1, keepdims=True))

    def draw_bins(self, axis: Axis, cells: Ints, rows: Ints, rng: np.random.Generator) -> Ints:
        """A bin within each row's cell. Under slight noise the row's own report knows best."""
        if isinstance(self.released, Axis):
            return cells
        assert not isinstance(self.field, LocalCategory)
        within, bounds = self.bins_of_cells(axis), self.field.domain
        if self.field.spread > 2 * bounds.width / axis.ordered:
            return pick_rows(within, cells, rng)
        edges = np.array([bounds.low, *self.attribute.cuts, bounds.high])
        fine = number_axis(self.field, self.released, edges)
        likely = np.pad(fine.channel, ((0, 0), (0, within.shape[1] - fine.cells))) + 1e-12
        table = (within[:, None] * likely).reshape(-1, within.shape[1])
        table /= table.sum(1, keepdims=True)
        return pick_rows(table, cells * len(likely) + fine.seen[rows], rng)

    def posterior(self) -> Evidence:
        """Each row's chance of each bin, given its own report and the column's distribution."""
        axis = self.axis()
        prior = reconstruct([axis])
        spread = axis.channel * prior + 1e-300
        spread = spread / spread.sum(1, keepdims=True) @ self.bins_of_cells(axis)
        return Evidence(self.attribute, axis.one_bin(), spread)


@dataclass(frozen=True)
class Training:
    noisy: Sequence[Noisy]
    kept: Sequence[Evidence]
    #: The target, which may itself be randomized.
    target: Axis
    #: A randomized target has one more cell than these, for rows with no class.
    classes: Sequence[str]

    def __len__(self) -> int:
        return len(self.target.seen)

    @property
    def attributes(self) -> list[Attribute]:
        return [column.attribute for column in self.noisy] + [c.attribute for c in self.kept]

    @property
    def evidence(self) -> list[Evidence]:
        """What each row's own reports say, without its class."""
        return [*(column.posterior() for column in self.noisy), *self.kept]

    def take(self, rows: Ints) -> "Training":
        noisy, kept = [c.take(rows) for c in self.noisy], [c.take(rows) for c in self.kept]
        return Training(noisy, kept, self.target.take(rows), self.classes)

    def examples(
        self, evidence: Sequence[Evidence], cells: Ints, weights: Floats | float = 1
    ) -> Examples:
        """Rows in the given cells of the target. Those with no class carry no weight."""
        known = cells < len(self.classes)
        return Examples(evidence, cells * known, self.classes, known * np.asarray(weights, float))

    def accuracy(self, predicted: Ints) -> float:
        """Corrected for the target's own noise."""
        seen, channel = self.target.seen, self.target.channel
        agree = seen == predicted if seen.ndim == 1 else seen[np.arange(len(seen)), predicted]
        hit, miss = channel[0, 0], channel[0, 1:].max(initial=0)
        classed = reconstruct([self.target])[: len(self.classes)].sum()
        return float(np.clip((agree.mean() - miss) / (hit - miss) / classed, 0, 1))


def read_training(table: Table, fields: Mapping[str, Field], target: str, least: int) -> Training:
    noisy, kept = [], []
    for column in table.columns:
        field = fields.get(column.name)
        if column.name == target:
            continue
        if field is None:
            kept.append(learn_evidence(column, least))
        elif not isinstance(field, LocalCategory):
            noisy.append(Noisy(field, _grid(field), field.domain.read(column)))
        elif field.domain.size <= MAX_BINS:
            attribute = Attribute(field.name, "text", categories=field.domain.values)
            noisy.append(Noisy(field, attribute, category_axis(field, column)))
    field = fields.get(target)
    if field is None:
        classes, labels = read_classes(table[target])
        return Training(noisy, kept, exact_axis(labels, len(classes)), classes)
    if not isinstance(field, LocalCategory) or field.domain.size > MAX_CLASSES:
        raise UsageError(
            f"A randomized target must be declared with under {MAX_CLASSES} ``categories``, "
            f"and '{target}' was not."
        )
    return Training(noisy, kept, category_axis(field, table[target]), field.domain.values)


def _grid(field: NumberField) -> Attribute:
    """Cuts come from the public bounds alone."""
    bounds = field.domain
    marks = bounds.low + bounds.width * (np.arange(BINS) + 0.5) / BINS
    cuts = (roundest(low, high) for low, high in pairwise(marks.tolist()))
    return Attribute(field.name, bounds.kind, tuple(cuts))


def reconstruct(axes: Sequence[Axis]) -> Floats:
    """The joint distribution, with its steps left sharp."""
    style = Style(levelling=_LEVELLING / np.sqrt(len(axes[0].seen)))
    return deconvolve(count_cells(axes), axes, styles=[style], folds=1, most_steps=100).shares


def pick(weights: Floats, rng: np.random.Generator) -> Ints:
    """For each row, a column drawn by its weight."""
    totals = np.cumsum(weights, axis=1)
    drawn = rng.random((len(totals), 1), np.float32) * totals[:, -1:]
    return np.asarray(np.minimum((totals <= drawn).sum(1), weights.shape[1] - 1))


def pick_rows(table: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """The same for rows of a small table of shares."""
    totals = np.cumsum(table.ravel())
    found = np.searchsorted(totals, rows + rng.random(len(rows))) - rows * table.shape[1]
    return np.asarray(np.clip(found, 0, table.shape[1] - 1))
