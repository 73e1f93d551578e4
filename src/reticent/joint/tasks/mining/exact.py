"""Linear regression from exact cross products, so that no column's scale costs any precision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Floats
from reticent.joint.engine.functions import divide, sqrt
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.figures import ring_for
from reticent.joint.tasks.mining.arithmetic import SharedArithmetic
from reticent.joint.tasks.mining.encoding import MAX_FEATURES
from reticent.joint.tasks.mining.estimates import Precision
from reticent.joint.tasks.mining.people import People
from reticent.joint.tasks.partitions import Block
from reticent.joint.terms.agreement import Agreement
from reticent.joint.terms.schema import Field
from reticent.mining.linear import LARGEST, Fit, least_squares, scatter
from reticent.mining.scores import Feature

#: Binary places of an opened slope, in steps of the target for each step of the column.
_PLACES = 64
#: Random places below a scaled weight. Without them, its trailing zeros would tell the scales.
_DITHER = 64


def regression_ring(agreement: Agreement, ridge: float) -> int:
    most = agreement.max_rows * len(agreement.holders)
    span = max([1, *(field.high - field.low for field in agreement.fields)])
    penalty = math.ceil(ridge) * 100 ** max([0, *(f.decimals for f in agreement.fields)])
    spread = math.isqrt(most**2 * span**2 + most * penalty) + 1
    far = _far(most, agreement.fields) * MAX_FEATURES
    widest = max(
        int(LARGEST) * spread * span * math.isqrt(most), int(LARGEST) * spread * far, far**2
    )
    return max(192, ring_for(widest << 40 + _DITHER + 8))


def _far(people: int, fields: Sequence[Field]) -> int:
    """The most standard deviations by which a column's mean can lie from zero."""
    return 2 * (math.isqrt(people) + 1) * max([1, *(max(-f.low, f.high) for f in fields)])


def exact_regression(
    people: People, features: Sequence[Feature], target: str, ridge: float, with_errors: bool
) -> tuple[Floats, Bools, Precision | None] | None:
    """The intercept and the slopes in the columns' own units, which were used, and how sure."""
    run, columns = people.run, [*features, Feature(target)]
    fields = [people.fields[column.column] for column in columns]
    spans = [field.high - field.low or 1 for field in fields]
    products = _products(people, columns, spans)
    count = products[0, 0].assume(0, people.most)
    penalties = [round(Fraction(ridge) * 100**field.decimals * 2**20) for field in fields[:-1]]
    reach = (people.most * max(spans)) ** 2
    covariances = scatter(products).assume(-reach, reach)
    if ridge:
        added = (count * np.array([*penalties, 0], object)).with_fraction(20).rescaled(0)
        covariances = covariances + added[:, None] * np.eye(len(columns), dtype=int)
    scaled = _Scaled.of(people, covariances, max(spans))
    fit = least_squares(SharedArithmetic(run.party), scaled.covariances, with_errors and not ridge)
    slopes = scaled.in_steps(fit.weights).kept(fit.used)
    sums = products[0, 1:].assume(0, people.most * max(spans))
    rest = sums[-1] * (1 << _PLACES) - (slopes * sums[:-1]).sum()
    largest = int(LARGEST) * max(spans) ** 2 << _PLACES
    rest = rest.assume(-largest * people.most, largest * people.most)
    # The reciprocal has 40 places, so a second pass divides what the first left over.
    first = divide(rest.with_fraction(_PLACES), count).rescaled(_PLACES).with_fraction(0)
    left = (rest - first * count).assume(-largest * people.most, largest * people.most)
    offset = first + divide(left.with_fraction(_PLACES), count).rescaled(_PLACES).with_fraction(0)
    opened = run.open("model", concatenate([offset.assume(-largest, largest)[None], slopes]))
    kept, precision = run.open("model", fit.used), None
    if with_errors:
        known = run.open("errors", count)
        errors = None if ridge else run.open("errors", _errors(scaled, fit, count, sums, fields))
    if kept is None:
        return None
    start, *steps = (Fraction(int(raw), 1 << _PLACES) for raw in opened)
    start += fields[-1].low - sum(s * f.low for s, f in zip(steps, fields, strict=False))
    units = np.array([1, *(10.0**f.decimals for f in fields[:-1])]) / 10 ** fields[-1].decimals
    if with_errors and known is not None:
        if errors is not None:
            errors = np.abs(errors.astype(float)) / 2.0**_PLACES * units
            errors /= math.sqrt(max(int(known) - int(kept.sum()) - 1, 1))
            errors[0] /= int(known)
        precision = Precision(int(known), errors)
    return np.array([start, *steps], float) * units, kept, precision


def _errors(
    scaled: "_Scaled", fit: Fit, count: Shared, sums: Shared, fields: Sequence[Field]
) -> Shared:
    """Standard errors in steps, times the root of the degrees of freedom.

    The intercept's comes first, and is also times the number of people.
    """
    people, places = scaled.people, count.protocol.precision
    residue = scaled.covariances[-1, -1] - fit.weights @ scaled.covariances[:-1, -1]
    spread, root = sqrt(residue.assume(-1, 2)), 1 / math.sqrt(fit.inverse_unit)
    diagonal, far = np.arange(len(fit.weights)), _far(people.most, fields)
    slopes = (sqrt(fit.inverse[diagonal, diagonal]) * root * spread).assume(-1, LARGEST)
    totals = sums[:-1] + count * np.array([field.low for field in fields[:-1]], object)
    means = (
        (totals * scaled.down[:-1]).with_fraction(scaled.half).assume(-far, far).rescaled(places)
    )
    intercept = sqrt(means @ (fit.inverse @ means) + fit.inverse_unit) * root * spread
    intercept = (_dithered(people, intercept[None]) * scaled.up[-1:]).with_fraction(
        places + _DITHER
    )
    return concatenate([intercept.rescaled(_PLACES).with_fraction(0), scaled.in_steps(slopes)])


def _products(people: People, columns: Sequence[Feature], spans: Sequence[int]) -> Shared:
    """Of ones and the columns, each in steps above its lower bound."""
    values = np.ones((len(people), len(columns) + 1), np.int64)
    for place, column in enumerate(columns, 1):
        numeric = column.category is None
        values[:, place] = people.steps(column.column) if numeric else people.values([column])[:, 0]
    spans, groups = [1, *spans], people.by_holder([c.column for c in (columns[-1], *columns)])
    blocks = [
        Block(values[:, own], len(own), (0, max(spans[n] for n in own)), holder)
        for holder, own in groups.items()
    ]
    # Transfers go by the bits of the left side, so the narrow blocks come first.
    order = sorted(range(len(blocks)), key=lambda n: blocks[n].bounds[1])
    blocks, places = [blocks[n] for n in order], [[*groups.values()][n] for n in order]
    back = np.argsort(np.concatenate(places))
    return people.cross(blocks, blocks)[back][:, back]


@dataclass(frozen=True)
class _Scaled:
    """Covariances, with each column scaled by a secret power of two to a variance near 1."""

    people: People
    covariances: Shared
    span: int
    #: As ``_roots`` gives them.
    down: Shared
    up: Shared
    half: int

    @classmethod
    def of(cls, people: People, covariances: Shared, span: int) -> "_Scaled":
        diagonal = np.arange(len(covariances))
        down, up, half = _roots(abs(covariances[diagonal, diagonal]))
        rows = (covariances * down[:, None]).assume(-(4**half), 4**half)
        scaled = (rows * down[None]).with_fraction(2 * half).assume(-1, 1)
        return cls(people, scaled.rescaled(scaled.protocol.precision), span, down, up, half)

    def in_steps(self, weights: Shared) -> Shared:
        """In the target's steps for a column's step: whole numbers, with ``_PLACES`` places."""
        places = weights.protocol.precision + _DITHER + self.half
        slopes = _dithered(self.people, weights) * (self.down[:-1] * self.up[-1:])
        largest = LARGEST * self.span * (math.isqrt(self.people.most) + 1)
        return (
            slopes.with_fraction(places)
            .assume(-largest, largest)
            .rescaled(_PLACES)
            .with_fraction(0)
        )


def _dithered(people: People, values: Shared) -> Shared:
    party = people.run.party
    noise = party.protocol.randomness.words(values.shape)
    dither = party.total(noise, bounds=(0, 1 << _DITHER), shape=noise.shape)
    return values.rescaled(party.protocol.precision).with_fraction(0) * (1 << _DITHER) + dither


def _roots(values: Shared) -> tuple[Shared, Shared, int]:
    """For the least e with value < 4^e: 2^(half - e), or 0 for 0; 2^e; and the public half."""
    reached, step = values.to_bits(), 1
    while step < len(reached):
        reached, step = concatenate([reached[:-step] | reached[step:], reached[-step:]]), 2 * step
    above = reached[::2].to_int().T
    half = above.shape[1]
    powers = np.array([1 << place for place in range(half)], object)
    down = above[:, 0] * (1 << half) - above @ powers[::-1]
    return down.assume(0, 1 << half), (above @ powers + 1).assume(1, 1 << half), half
