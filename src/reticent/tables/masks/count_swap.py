"""Approximate swapping: shuffle each column, then swap until the two-way counts are back."""

from itertools import combinations

import numpy as np

from reticent.core.arrays import Array, Ints
from reticent.core.errors import UsageError
from reticent.core.kernels import lean
from reticent.core.progress import progress
from reticent.io.table import Column
from reticent.tables.masks.job import Job
from reticent.tables.masks.values import COUNTED, bands, shuffled_within

MOST_COLUMNS = 60
SWEEPS = 80
#: Swaps that a sweep weighs in a column of a small table, shared among the rows that are off.
EFFORT = 50_000


def count_swap(job: Job) -> list[Column]:
    columns, rows = [*job.columns, *job.kept_columns], len(job.table)
    if not 2 <= len(columns) <= MOST_COLUMNS:
        raise UsageError(
            f"approximate-swap keeps the counts of pairs among 2 to {MOST_COLUMNS} columns, "
            f"masked and kept, not {len(columns)}."
        )
    # Partners are tried in runs of neighbouring rows, so the rows are put in random order.
    order = job.randomness.permutation(rows)
    original = np.column_stack([bands(column, *COUNTED) for column in columns])
    starts = np.concatenate([[0], np.cumsum(original.max(axis=0) + 1)])
    cells = (original + starts[:-1])[order].astype(np.int16)
    excess = -_pair_counts(cells, starts[-1])
    for place in range(len(job.masked)):
        cells[:, place] = cells[job.randomness.permutation(rows), place]
    excess += _pair_counts(cells, starts[-1])
    _fit(cells, excess, job)
    masked = []
    for place, column in enumerate(job.columns):
        # Each band's own values are dealt at random to the rows that now lie in it.
        takers = order[np.argsort(cells[:, place], kind="stable")]
        donors, source = np.empty_like(order), original[:, place]
        dealt = shuffled_within(source, job.randomness.permutation(rows))
        donors[takers] = dealt[np.argsort(source, kind="stable")]
        masked.append(column.take(donors))
    return masked


def _pair_counts(cells: Array, levels: int) -> Array:
    counts = np.zeros((levels, levels), np.int32)
    for first, second in combinations(cells.T.copy(), 2):
        low, high = int(first.min()), int(first.max()) + 1
        pairs = (first.astype(np.int64) - low) * levels + second
        counts[low:high] += np.bincount(pairs, minlength=(high - low) * levels).reshape(-1, levels)
    return counts + counts.T


def _fit(cells: Array, excess: Array, job: Job) -> None:
    rows = len(cells)
    off = np.empty(rows, np.int64)
    for sweep in range(SWEEPS):
        progress("Swapping", sweep / SWEEPS)
        for place in range(len(job.masked)):
            if count := _rows_off(cells, excess, place, off):
                tries = min(rows, max(2, max(EFFORT, rows) // count))
                firsts = job.randomness.integers(rows, count)
                _swap(cells, excess, place, off[:count], firsts, tries)


@lean
def _rows_off(cells: Array, excess: Array, place: int, off: Ints) -> int:
    """List the rows whose value in this column is in too many pairs."""
    count = 0
    for row in range(len(cells)):
        pull, value = 0, cells[row, place]
        for column in range(cells.shape[1]):
            pull += excess[value, cells[row, column]]
        if pull > 0:
            off[count] = row
            count += 1
    return count


@lean
def _swap(cells: Array, excess: Array, place: int, off: Ints, firsts: Ints, tries: int) -> None:
    """Give each row its best swap, unless that raises the counts' squared errors."""
    for turn in range(len(off)):
        row, best, partner = off[turn], 1, -1
        a, other = cells[row, place], firsts[turn]
        for _ in range(tries):
            other = other + 1 if other + 1 < len(cells) else 0
            b = cells[other, place]
            if a == b:
                continue
            change, differing = 0, 0
            for column in range(cells.shape[1]):
                u, v = cells[row, column], cells[other, column]
                gain = excess[b, u] - excess[a, u] + excess[a, v] - excess[b, v] + 2
                differs = (u != v) & (column != place)
                change, differing = change + gain * differs, differing + differs
            # A swap that only moves an error is taken too: it may lead to one that cancels it.
            if change < best and differing:
                best, partner = change, other
        if partner >= 0:
            b = cells[partner, place]
            _put(cells, excess, row, place, b)
            _put(cells, excess, partner, place, a)


@lean
def _put(cells: Array, excess: Array, row: int, place: int, value: int) -> None:
    old, cells[row, place] = cells[row, place], value
    for column in range(cells.shape[1]):
        if column != place:
            beside = cells[row, column]
            excess[old, beside] -= 1
            excess[beside, old] -= 1
            excess[value, beside] += 1
            excess[beside, value] += 1
