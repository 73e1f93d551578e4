"""Masks that put similar rows in groups: microaggregation and condensation."""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import UsageError
from reticent.core.randomness import Randomness
from reticent.io.table import Column, group_codes
from reticent.tables.masks.job import Job
from reticent.tables.masks.values import (
    EXTRA_DECIMALS,
    blanked,
    is_blank,
    points,
    shuffled_within,
    with_numbers,
)


def microaggregate(job: Job) -> list[Column]:
    masked = []
    for names in job.column_groups:
        columns = [job.table[name] for name in names]
        groups = _group_rows(job, columns)
        masked += [(_commonest if c.kind == "text" else _mean)(c, groups) for c in columns]
    return masked


def _mean(column: Column, groups: Ints) -> Column:
    """Blank unless most of the group has a value, so that no lone value passes for a mean."""
    numbers = column.numbers
    present = np.bincount(groups, ~np.isnan(numbers))
    means = np.bincount(groups, np.nan_to_num(numbers)) / present.clip(1)
    means[2 * present <= np.bincount(groups)] = np.nan
    return with_numbers(column, means, EXTRA_DECIMALS).take(groups)


def _commonest(column: Column, groups: Ints) -> Column:
    """A tie goes to the value that is commoner in the whole table, which says less of anyone."""
    column = blanked(column, is_blank(column)) if column.missing.any() else column
    pairs, first = group_codes([groups, column.codes], len(groups))
    overall = np.bincount(column.codes)[column.codes[first]]
    ranked = first[np.lexsort((overall, np.bincount(pairs), groups[first]))]
    winners = ranked[np.cumsum(np.bincount(groups[first])) - 1]
    return column.take(winners[groups])


def condense(job: Job) -> list[Column]:
    if job.options["k"] < 3:
        raise UsageError(
            "condense needs ``k 3`` or more: two rows follow from their mean and spread."
        )
    groups = _group_rows(job, job.columns)
    numeric = [column for column in job.columns if column.kind != "text"]

    def donors() -> Ints:
        return shuffled_within(groups, job.randomness.permutation(len(groups)))

    masked = [column.take(donors()) for column in job.columns if column.kind == "text"]
    if numeric:
        numbers = np.column_stack([column.numbers for column in numeric])
        fresh = _synthesize(numbers, groups, job.randomness)
        for column, values, blank in zip(numeric, fresh.T, np.isnan(numbers).T, strict=True):
            if blank.any():
                values[blank[donors()]] = np.nan
            masked.append(with_numbers(column, values, EXTRA_DECIMALS))
    return masked


def _synthesize(numbers: Floats, groups: Ints, randomness: Randomness) -> Floats:
    """Rows drawn uniformly from all those with each group's mean and covariance."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    units = np.nanstd(numbers, axis=0).clip(1e-150)
    fresh = np.empty_like(numbers)
    for size in np.unique(sizes).tolist():
        rows = order[sizes[groups[order]] == size].reshape(-1, size)
        held = numbers[rows]
        present = (~np.isnan(held)).sum(axis=1, keepdims=True)
        mean = np.nansum(held, axis=1, keepdims=True) / present.clip(1)
        rank = min(size - 1, numbers.shape[1])
        _, lengths, axes = np.linalg.svd(np.nan_to_num(held - mean) / units, full_matrices=False)
        draws = randomness.normal((len(rows), size, rank))
        frame, triangle = np.linalg.qr(draws - draws.mean(axis=1, keepdims=True))
        # QR fixes the signs by a rule of its own, which would make the frame less than uniform.
        frame *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None]
        fresh[rows] = mean + frame @ (lengths[:, :rank, None] * axes[:, :rank]) * units
    return fresh


def _group_rows(job: Job, columns: Sequence[Column]) -> Ints:
    """Each row's group, of at least k different people."""
    from reticent.tables.masks.partition import partition, partition_people

    k = job.options["k"]
    job.require_people(k)
    rng = job.randomness.generator()
    if job.people:
        # The groups then follow from the original, so that an audit can count their people again.
        grouped = job.table.select([*job.people.columns, *(column.name for column in columns)])
        rng = np.random.default_rng(int(grouped.digest(), 16))
    # Ties fall by position, and the source's order must not show in who is grouped with whom.
    order = rng.permutation(len(job.table))
    rows, groups = points(columns)[order], np.empty_like(order)
    if job.people:
        groups[order] = partition_people(rows, job.people.of_row[order], job.group_size, rng)
    else:
        groups[order] = partition(rows, k, rng)
    return groups
