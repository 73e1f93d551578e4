"""Weights under which a public table answers for a private one, after Elkan.

The private table is read only through noisy counts, in bins that the public table chose. The
weights are then the flattest ones, ``exp`` of a sum over columns, that agree with those counts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.progress import progress
from reticent.io.table import Column, Table
from reticent.mining.attributes import Evidence, exact_evidence, number_evidence
from reticent.mining.reading import plain_evidence
from reticent.privacy.noise.aggregates import noisy_counts

MAX_COLUMNS = 200

_BINS = 12
#: The share of epsilon that counts the rows, to decide how many pairs of columns it can afford.
_FOR_SIZE = 0.05
_ROWS_PER_TABLE, _MOST_PAIRS, _MOST_PAIR_CELLS = 1500, 60, 400
#: How far, before any count is seen, a bin's log-weight is expected to stray from zero.
_PRIOR_DEVIATION = 0.5


@dataclass(frozen=True)
class Weighting:
    #: For each public row. Their mean is 1.
    weights: Floats
    #: A noisy count of the private rows.
    rows: int
    #: The single columns and pairs that were counted.
    tables: list[list[str]]
    epsilon: float
    #: The share of private rows, by the noisy counts, where the worst column has no public row.
    unmatched: float


def public_bins(column: Column) -> Evidence:
    if column.kind == "text":
        return exact_evidence(column, least=max(1, len(column) // 2000))
    return number_evidence(column.name, column.numbers, column.kind, _BINS)


def reweight_rows(
    private: Table, public: Table, names: Sequence[str], epsilon: float, max_rows: int
) -> Weighting:
    ours = [public_bins(public[name]) for name in names]
    theirs = [plain_evidence(c.attribute, private[c.attribute.name]) for c in ours]
    size = noisy_counts(np.array([len(private)]), max_rows, epsilon * _FOR_SIZE)
    affordable = epsilon * int(size.values[0]) / max_rows / _ROWS_PER_TABLE - len(names)
    groups = [(n,) for n in range(len(names))] + _related(ours)[
        : int(np.clip(affordable, 0, _MOST_PAIRS))
    ]
    counts = np.concatenate([_counts(theirs, group) for group in groups])
    noisy = noisy_counts(counts, len(groups) * max_rows, epsilon * (1 - _FOR_SIZE))

    sizes = [math.prod(ours[n].attribute.size for n in group) for group in groups]
    starts = np.cumsum([0, *sizes[:-1]])
    # Every table's total is another measure of the size.
    totals = np.append(np.add.reduceat(noisy.values, starts), size.values)
    precisions = 1 / (np.append(np.multiply(sizes, noisy.variance), size.variance) + 1e-9)
    rows = max(1.0, float(totals @ precisions / precisions.sum()))
    cells = [start + _cells(ours, group) for start, group in zip(starts, groups, strict=True)]
    held = np.bincount(np.concatenate(cells), minlength=len(counts)) / len(public)
    # The public table cannot follow finer than its own sampling error.
    variance = noisy.variance / rows**2 + held / len(public) / 4
    weights = _fit(cells, noisy.values / rows, held, variance)
    clear = (held == 0) & (noisy.values > 5 * noisy.scale)
    unmatched = np.add.reduceat(noisy.values * clear, starts)[: len(names)].max() / rows
    tables = [[names[n] for n in group] for group in groups]
    spent = size.epsilon + noisy.epsilon
    return Weighting(weights, round(rows), tables, spent, float(np.clip(unmatched, 0, 1)))


def _cells(columns: Sequence[Evidence], group: Sequence[int]) -> Ints:
    shape = [columns[n].attribute.size for n in group]
    return np.asarray(np.ravel_multi_index([columns[n].codes for n in group], shape))


def _counts(columns: Sequence[Evidence], group: Sequence[int]) -> Ints:
    size = math.prod(columns[n].attribute.size for n in group)
    return np.bincount(_cells(columns, group), minlength=size)


def _related(columns: Sequence[Evidence]) -> list[tuple[int, ...]]:
    """Pairs of columns, those that depend most on each other in the public table first."""
    sample = [
        column.take(np.arange(0, len(column.codes), len(column.codes) // 20_000 + 1))
        for column in columns
    ]
    ties: dict[tuple[int, ...], float] = {}
    for first, second in combinations(range(len(columns)), 2):
        shape = columns[first].attribute.size, columns[second].attribute.size
        if math.prod(shape) <= _MOST_PAIR_CELLS:
            joint = _counts(sample, (first, second)).reshape(shape) / len(sample[0].codes)
            ties[first, second] = np.abs(joint - np.outer(joint.sum(1), joint.sum(0))).sum()
    return sorted(ties, key=lambda pair: -ties[pair])


def _fit(cells: Sequence[Ints], wanted: Floats, held: Floats, variance: Floats) -> Floats:
    """Raking, where a count that is mostly noise pulls only a little."""
    surely = np.minimum(wanted - 5 * np.sqrt(variance), 1)
    stiffness = variance / (np.maximum(np.maximum(held, surely), 1e-12) * _PRIOR_DEVIATION**2)
    logs, weights = np.zeros(len(wanted)), np.full(len(cells[0]), 1 / len(cells[0]))
    for sweep in range(40):
        progress("Fitting weights", sweep / 40)
        for part in cells:
            now = np.bincount(part, weights, len(wanted))
            steps = np.zeros(len(wanted))
            # Newton's method on each cell's own balance.
            for _ in range(4):
                moved = now * np.exp(steps)
                gap = wanted - moved - stiffness * (logs + steps)
                steps += np.clip(gap / (moved + stiffness + 1e-300), -1, 1) * (now > 0)
            logs += steps
            weights *= np.exp(steps)[part]
            weights /= weights.sum()
    return np.asarray(weights * len(weights))
