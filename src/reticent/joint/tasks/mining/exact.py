"""Linear regression from exact cross products, so that no column's scale costs any precision."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Floats
from reticent.joint.engine.functions import divide
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.figures import ring_for
from reticent.joint.tasks.mining.arithmetic import SharedArithmetic
from reticent.joint.tasks.mining.people import People
from reticent.joint.tasks.partitions import Block
from reticent.joint.terms.agreement import Agreement
from reticent.mining.linear import LARGEST, least_squares, scatter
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
    return max(192, ring_for(int(LARGEST) * spread * span << 40 + _DITHER + 8))


def exact_regression(
    people: People, features: Sequence[Feature], target: str, ridge: float
) -> tuple[float, Floats, Bools] | None:
    """The intercept and the slopes in the columns' own units, and which columns were used."""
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
    slopes, used = _slopes(people, covariances, max(spans))
    sums = products[0, 1:].assume(0, people.most * max(spans))
    rest = sums[-1] * (1 << _PLACES) - (slopes * sums[:-1]).sum()
    largest = int(LARGEST) * max(spans) ** 2 << _PLACES
    rest = rest.assume(-largest * people.most, largest * people.most)
    # The reciprocal has 40 places, so a second pass divides what the first left over.
    first = divide(rest.with_fraction(_PLACES), count).rescaled(_PLACES).with_fraction(0)
    left = (rest - first * count).assume(-largest * people.most, largest * people.most)
    offset = first + divide(left.with_fraction(_PLACES), count).rescaled(_PLACES).with_fraction(0)
    opened = run.open("model", concatenate([offset.assume(-largest, largest)[None], slopes]))
    if (kept := run.open("model", used)) is None:
        return None
    start, *steps = (Fraction(int(raw), 1 << _PLACES) for raw in opened)
    start += fields[-1].low - sum(s * f.low for s, f in zip(steps, fields, strict=False))
    unit = 10 ** fields[-1].decimals
    own = [float(s * 10**f.decimals / unit) for s, f in zip(steps, fields, strict=False)]
    return float(start / unit), np.array(own), kept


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


def _slopes(people: People, covariances: Shared, span: int) -> tuple[Shared, Shared]:
    """Whole numbers, with ``_PLACES`` places. Each column is scaled by a secret power of two."""
    party, size = people.run.party, len(covariances)
    variances = covariances[np.arange(size), np.arange(size)]
    down, up, half = _roots(abs(variances))
    precision, limit = party.protocol.precision, 1 << half
    rows = (covariances * down[:, None]).assume(-limit * limit, limit * limit)
    scaled = (rows * down[None]).with_fraction(2 * half).assume(-1, 1).rescaled(precision)
    fit = least_squares(SharedArithmetic(party), scaled)
    noise = party.protocol.randomness.words(size - 1)
    dither = party.total(noise, bounds=(0, 1 << _DITHER), shape=noise.shape)
    weights = fit.weights.rescaled(precision).with_fraction(0) * (1 << _DITHER) + dither
    slopes = (weights * (down[:-1] * up[-1:])).with_fraction(precision + _DITHER + half)
    slopes = slopes.assume(-LARGEST * span, LARGEST * span).rescaled(_PLACES)
    return slopes.with_fraction(0).kept(fit.used), fit.used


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
