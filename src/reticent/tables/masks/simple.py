"""The simple masks of the textbooks, each beside the attack that undoes it, where one exists."""

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.errors import UsageError
from reticent.io.table import Column, Table
from reticent.privacy.schemes import round_width
from reticent.tables.identifiers import clock_times
from reticent.tables.masks.job import Job
from reticent.tables.masks.values import EXTRA_DECIMALS, is_blank, with_numbers


def shift(job: Job) -> list[Column]:
    return [_shifted(column, job) for column in job.columns]


def _shifted(column: Column, job: Job) -> Column:
    if column.kind == "date":
        column = clock_times(column)
    if (by := job.options["by"]) is not None:
        return with_numbers(column, column.numbers + by, _places(by, column))
    size, sign = job.randomness.uniform(2)
    spread = max(np.nanstd(column.numbers), 10.0**-column.decimals)
    by = np.round(np.copysign((1 + size) * spread, sign - 0.5), column.decimals)
    return with_numbers(column, column.numbers + by)


def _places(number: float, column: Column) -> int:
    """How many more decimals than the column this number needs."""
    return max(Column.from_numbers("", np.array([number])).decimals - column.decimals, 0)


def unshift(job: Job, masked: Table) -> list[Column]:
    """Knowing each column's mean, move it back."""
    shifts = ((column, masked[column.name].numbers) for column in job.columns)
    return [with_numbers(c, seen - np.nanmean(seen) + np.nanmean(c.numbers)) for c, seen in shifts]


def recode(job: Job) -> list[Column]:
    masked = []
    for column in job.columns:
        numbers = job.randomness.permutation(len(column.values)) + 1
        labels = np.where(column.missing, "", np.char.add("C", numbers.astype(str)))
        masked.append(Column.from_codes(column.name, labels.tolist(), column.codes))
    return masked


def match_frequencies(job: Job, masked: Table) -> list[Column]:
    """Knowing how common each value is, take the commonest label for the commonest value."""
    guessed = []
    for column in job.columns:
        seen = masked[column.name]
        true_order, seen_order = (
            [code for code in np.argsort(np.bincount(side.codes)) if not side.missing[code]]
            for side in (column, seen)
        )
        meanings = np.full(len(seen.values), "", object)
        meanings[seen_order] = np.array(column.values, object)[true_order]
        guessed.append(Column.from_codes(column.name, meanings.tolist(), seen.codes))
    return guessed


def resample(job: Job) -> list[Column]:
    rows = len(job.table)
    return [column.take(job.randomness.integers(rows, rows)) for column in job.columns]


def row_mean(job: Job) -> list[Column]:
    numbers = _numbers([*job.columns, *job.kept_columns], len(job.table))
    if numbers.shape[1] < 2:
        raise UsageError("row-mean needs two columns of numbers among ``columns`` and ``keep``.")
    means = np.nansum(numbers, axis=1) / (~np.isnan(numbers)).sum(axis=1).clip(1)
    return [
        with_numbers(column, np.where(is_blank(column), np.nan, means), EXTRA_DECIMALS)
        for column in job.columns
    ]


def solve_row_mean(job: Job, masked: Table) -> list[Column]:
    """Take the kept numbers from the row's total, and share out the rest by known variances."""
    rows = len(masked)
    seen = _numbers([masked[name] for name in job.masked], rows)
    true, kept = _numbers(job.columns, rows), _numbers(job.kept_columns, rows)
    present = ~np.isnan(seen)
    count = present.sum(axis=1) + (~np.isnan(kept)).sum(axis=1)
    rest = np.fmax.reduce(seen, axis=1) * count - np.nansum(kept, axis=1)
    means, weights = np.nanmean(true, axis=0), np.nanvar(true, axis=0).clip(1e-200)
    each = (rest - present @ means) / (present @ weights).clip(1e-200)
    guesses = np.where(present, means + each[:, None] * weights, np.nan)
    return [with_numbers(c, guess) for c, guess in zip(job.columns, guesses.T, strict=True)]


def _numbers(columns: list[Column], rows: int) -> Floats:
    numbers = [column.numbers for column in columns if column.kind == "number"]
    return np.reshape(numbers, (len(numbers), rows)).T


def discretize(job: Job) -> list[Column]:
    masked = []
    for column in job.columns:
        numbers = column.numbers
        # A round width, counted from zero, does not give the least and greatest values away.
        width = round_width((np.nanmax(numbers) - np.nanmin(numbers)) / job.options["bins"] or 1)
        middles = (np.floor(np.round(numbers / width, 9)) + 0.5) * width
        masked.append(with_numbers(column, middles, _places(width / 2, column)))
    return masked
