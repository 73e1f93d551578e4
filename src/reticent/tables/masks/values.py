"""Columns as arrays for the masks to work on, and the results as columns again."""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.io.table import Column

#: Categories are corners of a simplex; past so many, random directions in as many dimensions.
MOST_AXES = 24
#: Computed numbers get so many more decimals than their column, so that rounding adds no loss.
EXTRA_DECIMALS = 2
#: The arguments of ``bands`` by which two-way counts are kept and checked.
COUNTED = 100, 20


def is_blank(column: Column) -> Bools:
    """For each row, whether it has no value."""
    return column.missing[column.codes] if column.kind == "text" else np.isnan(column.numbers)


def comparable(column: Column, like: Column) -> Floats:
    """Numbers, or codes of ``like``'s categories. A blank or a category that it lacks is NaN."""
    if like.kind != "text":
        return column.numbers
    if column is like:
        return np.where(is_blank(like), np.nan, like.codes)
    known = {value: code for code, value in enumerate(like.values) if not like.missing[code]}
    return np.array([known.get(value, np.nan) for value in column.values], float)[column.codes]


def points(columns: Sequence[Column], like: Sequence[Column] = ()) -> Floats:
    """Rows as points, in units that give each column of ``like`` (or its own) a variance of 1."""
    pairs = zip(columns, like or columns, strict=True)
    return np.column_stack([axes for column, model in pairs for axes in _axes(column, model)])


def _axes(column: Column, like: Column) -> list[Floats]:
    if like.kind == "text":
        count = len(like.values) + 1
        corners = np.eye(min(count, MOST_AXES))
        if count > MOST_AXES:
            corners = np.random.default_rng(0).normal(size=(count, MOST_AXES))
            corners /= np.linalg.norm(corners, axis=1, keepdims=True)
        own, model = (
            np.nan_to_num(comparable(side, like), nan=count - 1).astype(int)
            for side in (column, like)
        )
        shares = np.bincount(model, minlength=count) / len(model)
        corners -= shares @ corners
        return [corners[own] / (np.sqrt(shares @ (corners**2).sum(axis=1)) or 1)]
    numbers, model = column.numbers, like.numbers
    present = model[~np.isnan(model)]
    axes = [np.nan_to_num((numbers - present.mean()) / (present.std() or 1))]
    if len(present) < len(model):
        # Having no value sets a row apart, as a category would.
        axes.append(np.isnan(numbers) / np.isnan(model).std())
    return axes


def bands(column: Column, most: int, count: int) -> Ints:
    """Small codes: the values themselves, up to ``most`` of them.

    Past that, numbers fall into ``count`` bands of equal size, and the rarest categories share a
    code. Blanks are 0.
    """
    values = comparable(column, column)
    present = ~np.isnan(values)
    _, codes, sizes = np.unique(values[present], return_inverse=True, return_counts=True)
    recode = np.arange(len(sizes))
    if len(sizes) > most and column.kind == "text":
        recode = np.argsort(np.argsort(-sizes, kind="stable")).clip(max=most)
    elif len(sizes) > most:
        recode = (2 * np.cumsum(sizes) - sizes) * count // (2 * len(codes))
    banded = np.zeros(len(values), np.int64)
    banded[present] = recode[codes] + 1
    return banded


def with_numbers(column: Column, numbers: Floats, extra_decimals: int = 0) -> Column:
    """A column of new numbers, or of dates where it held dates. NaN is blank."""
    if column.kind != "date":
        decimals = column.decimals + extra_decimals
        return Column.from_numbers(column.name, numbers, decimals if decimals < 15 else None)
    unit, per_day = ("D", 1) if column.decimals == 0 else ("s", 86400)
    limits = np.array(["0001-01-01", "9999-12-31"], "datetime64[D]").astype(float)
    ticks, codes = np.unique(np.round(numbers.clip(*limits) * per_day), return_inverse=True)
    texts = np.datetime_as_string(ticks.astype(f"datetime64[{unit}]"))
    return _typed_like(column, np.where(np.isnan(ticks), "", texts).tolist(), codes)


def blanked(column: Column, rows: Bools) -> Column:
    """The column without these rows' values. Its own blanks are spelled alike, to hide which."""
    codes = np.where(rows | is_blank(column), len(column.values), column.codes)
    return _typed_like(column, [*column.values, ""], codes)


def _typed_like(column: Column, values: list[str], codes: Ints) -> Column:
    made = Column.from_codes(column.name, values, codes)
    # Dates go back to a frame in their own type. Whole numbers' type may have no room for blanks.
    made.origin = column.origin if column.kind == "date" else None
    return made


def shuffled_within(groups: Ints, order: Ints) -> Ints:
    """A row of the same group for each row, by a permutation as random as ``order``."""
    donors = np.empty_like(order)
    donors[np.argsort(groups, kind="stable")] = order[np.argsort(groups[order], kind="stable")]
    return donors
