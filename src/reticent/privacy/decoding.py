"""Coarse cells as the numbers and shares that an analyst would put in their place."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.io.table import Column
from reticent.privacy.cells import Cell
from reticent.privacy.labels import number_in, read_label

_RAKING_STEPS = 200


def middles(column: Column, meanings: Mapping[str, Any] | None) -> Floats:
    """The number that each of a column's cells stands for, or NaN."""
    if column.kind != "text" and not meanings:
        return column.value_numbers
    return np.array([middle(read_label(text, meanings)) for text in column.values])


def middle(cell: Cell) -> float:
    """The middle of a range, or the one end of an open one; NaN for a cell that is no number."""
    if cell.kind in ("value", "set"):
        return sum(map(number_in, cell.values)) / len(cell.values) if cell.values else np.nan
    ends = [end for end in (cell.low, cell.high) if np.isfinite(end)]
    return sum(ends) / len(ends) if ends else np.nan


def spread(fits: Floats, weights: Floats) -> Floats:
    """Each cell's one, shared among the categories that fit it in proportion to their weights."""
    weighted = fits * weights
    return np.asarray(weighted / np.maximum(weighted.sum(axis=1, keepdims=True), 1e-300))


def raked(fits: Floats, rows: Ints, shares: Floats) -> Floats:
    """The weights under which cells with so many rows each add up to the categories' shares.

    Rare categories are put in sets more often than common ones, so their shares will not do.
    """
    # A category that no cell fits must not draw the others' weights down.
    weights = np.where(rows @ fits > 0, shares, 0)
    of_cells, wanted = rows / rows.sum(), weights > 0
    for _ in range(_RAKING_STEPS):
        got = weights * (of_cells / np.maximum(fits @ weights, 1e-300) @ fits)
        if abs(got - shares)[wanted].max(initial=0) < 1e-9:
            break
        weights *= (shares / np.maximum(got, 1e-12)).clip(0.5, 2)
    return weights
