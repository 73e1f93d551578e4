"""What miners see of a column: a few bins, and what each row says about the bin it lies in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.io.table import Column, Kind

MAX_BINS = 256
#: Ends a category that stands for every text that starts with it.
PREFIX_MARK = "…"


@dataclass(frozen=True)
class Attribute:
    """Numbers and dates fall between ``cuts``, a cut itself going up; texts are ``categories``.

    One more bin comes last: for missing numbers, or for every category that is not listed.
    """

    name: str
    kind: Kind
    cuts: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()

    @property
    def ordered(self) -> bool:
        return self.kind != "text"

    @property
    def size(self) -> int:
        return len(self.cuts) + 2 if self.ordered else len(self.categories) + 1

    def bin_numbers(self, numbers: Floats) -> Ints:
        bins = np.searchsorted(self.cuts, numbers, side="right")
        return np.where(np.isnan(numbers), self.size - 1, bins)

    def bin_texts(self, texts: Sequence[str]) -> Ints:
        """A text that is not listed may match in another letter case, or by a listed prefix."""
        places = {category.casefold(): place for place, category in enumerate(self.categories)}
        places |= {category: place for place, category in enumerate(self.categories)}
        lengths = sorted({len(c) - 1 for c in self.categories if c.endswith(PREFIX_MARK)})[::-1]

        def find(text: str) -> int:
            forms = (text, text.casefold(), *(text[:length] + PREFIX_MARK for length in lengths))
            return next((places[form] for form in forms if form in places), self.size - 1)

        return np.array([places[t] if t in places else find(t) for t in texts], np.intp)


@dataclass(frozen=True)
class Evidence:
    """Row ``i`` lies in bin ``codes[i]``; or, given ``spread``, in each by ``spread[codes[i]]``."""

    attribute: Attribute
    codes: Ints
    spread: Floats | None = None

    def take(self, rows: Ints) -> "Evidence":
        return replace(self, codes=self.codes[rows])

    def coarsened(self, attribute: Attribute) -> "Evidence":
        """The same rows in the bins of an attribute that keeps some of this one's cuts."""
        if attribute == self.attribute:
            return self
        bins = attribute.bin_numbers(np.array([-np.inf, *self.attribute.cuts, np.nan]))
        if self.spread is None:
            return Evidence(attribute, bins[self.codes])
        return Evidence(attribute, self.codes, self.spread @ np.eye(attribute.size)[bins])

    def tally(self, groups: Ints, count: int, weights: Floats, rows: Ints | None = None) -> Floats:
        """The weight of each code in each of ``count`` groups."""
        size = self.attribute.size if self.spread is None else len(self.spread)
        codes = self.codes if rows is None else self.codes[rows]
        totals = np.bincount(groups * size + codes, weights, count * size)
        return np.asarray(totals, float).reshape(count, size)


@dataclass(frozen=True)
class Examples:
    """Rows to learn from. ``labels`` index ``classes``; a weight of 1 stands for one person."""

    evidence: Sequence[Evidence]
    labels: Ints
    classes: Sequence[str]
    weights: Floats

    def __len__(self) -> int:
        return len(self.labels)

    def accuracy(self, predicted: Ints) -> float:
        return float(np.average(predicted == self.labels, weights=self.weights))

    @property
    def attributes(self) -> list[Attribute]:
        return [evidence.attribute for evidence in self.evidence]

    def take(self, rows: Ints) -> "Examples":
        evidence = [evidence.take(rows) for evidence in self.evidence]
        return Examples(evidence, self.labels[rows], self.classes, self.weights[rows])

    def counts(self, evidence: Evidence) -> Floats:
        """The weight of each class (rows) in each bin (columns)."""
        counts = evidence.tally(self.labels, len(self.classes), self.weights)
        return counts if evidence.spread is None else counts @ evidence.spread


def plain_texts(column: Column) -> list[str]:
    """The column's distinct values, with every spelling of "missing" as the empty text."""
    return ["" if gone else v for v, gone in zip(column.values, column.missing, strict=True)]


def exact_evidence(column: Column, least: int = 1) -> Evidence:
    """Bins chosen from a plain column. A category needs ``least`` rows to be named."""
    if column.kind != "text":
        return number_evidence(column.name, column.numbers, column.kind)
    column = Column.from_codes(column.name, plain_texts(column), column.codes)
    counts = np.bincount(column.codes)
    commonest = np.argsort(-counts, kind="stable")[: MAX_BINS - 1].tolist()
    named = sorted(column.values[code] for code in commonest if counts[code] >= least)
    attribute = Attribute(column.name, "text", categories=tuple(named))
    return Evidence(attribute, attribute.bin_texts(column.values)[column.codes])


def number_evidence(
    name: str, numbers: Floats, kind: Kind = "number", bins: int = MAX_BINS
) -> Evidence:
    """About ``bins`` bins of equal weight, cut at round numbers between the rows' own."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    ends = bin_ends(counts, 1 if len(values) <= bins else counts.sum() / bins)
    cuts = tuple(roundest(float(values[end - 1]), float(values[end])) for end in ends)
    attribute = Attribute(name, kind, cuts)
    return Evidence(attribute, attribute.bin_numbers(numbers))


def bin_ends(weights: Floats | Ints, least: float) -> list[int]:
    """Where to cut a sequence into runs that each weigh at least ``least``."""
    totals, reached = np.cumsum(weights), 0.0
    ends: list[int] = []
    while (end := int(np.searchsorted(totals, reached + least)) + 1) < len(totals):
        reached = totals[end - 1]
        if totals[-1] - reached < least:
            break
        ends.append(end)
    return ends


def roundest(low: float, high: float) -> float:
    """A number above ``low`` and at most ``high``, near their middle and with few digits."""
    middle = low / 2 + high / 2
    if not math.isfinite(high - low):
        return 0.0 if low < 0 <= high else high
    first = -math.floor(math.log10(high - low)) - 1
    candidates = (round(end, digits) for digits in (first, first + 1) for end in (middle, high))
    return next((cut + 0.0 for cut in candidates if low < cut <= high), high)
