"""Sorting by salary finds the chief executive, whatever hides their other cells."""

import math
from collections.abc import Iterable

import numpy as np

from reticent.core.arrays import Array, Floats
from reticent.io.table import Column, Table
from reticent.privacy.schemes import round_width
from reticent.tables.generalize.treatment import person_column

#: A value is extreme if it lies so many times the quartiles' distance beyond them, as by Tukey.
_FAR_OUT = 3
#: A code is rounded to a multiple of about this part of a band, so that it is nobody's own value.
_PART_OF_BAND = 10

#: Some people's names, and the largest number of each.
Leaders = tuple[Array, Floats]


def leaders(table: Table, name: str, sign: int, count: int) -> Leaders:
    """The people with the largest numbers in some rows; with ``sign`` -1, the smallest."""
    numbers, person = sign * table[name].read_as("number").numbers, person_column(table)
    rows = np.argsort(-numbers)[: np.count_nonzero(~np.isnan(numbers))]
    if person is None:
        return np.full(min(count, len(rows)), ""), numbers[rows[:count]]
    rows = rows[np.sort(np.unique(table[person].codes[rows], return_index=True)[1])[:count]]
    return np.array(table[person].take(rows).texts(), str), numbers[rows]


def code_for(
    column: Column, found: Iterable[Leaders], sign: int, count: int, band: float
) -> float | None:
    """A round number that ``count`` people reach, if fewer than that hold an extreme one."""
    names, numbers = (np.concatenate(part) for part in zip(*found, strict=True))
    order = np.argsort(-numbers)
    once = np.unique(names[order], return_index=True)[1]
    top = numbers[order[np.union1d(once, np.flatnonzero(names[order] == ""))]][:count]
    known = ~column.missing
    low, high = np.quantile(
        sign * column.value_numbers[known],
        [0.25, 0.75],
        weights=column.counts[known],
        method="inverted_cdf",
    )
    if len(top) < count or top[0] == top[-1] or top[0] <= high + _FAR_OUT * (high - low):
        return None
    step = max(round_width(band / _PART_OF_BAND), 10.0**-column.decimals)
    return float(sign * round(math.floor(top[-1] / step) * step, column.decimals))
