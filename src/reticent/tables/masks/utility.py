"""What a mask cost, cell by cell, on a table whose rows are still in the original's order."""

from dataclasses import dataclass

import numpy as np

from reticent.io.table import Column, Table
from reticent.privacy.utility import correlation_changes
from reticent.tables.masks.job import Job
from reticent.tables.masks.values import comparable, is_blank


@dataclass(frozen=True)
class ColumnLoss:
    #: The error, over that of giving every row the mean or the commonest value. For numbers, this
    #: is SSE/SST. A blank counts as that value. None where the column is constant.
    loss: float | None
    #: Shares of the cells that had a value.
    changed: float
    blanked: float
    #: For numbers: how far the mean moved in standard deviations, and the share of spread left.
    mean_shift: float | None = None
    spread_kept: float | None = None


def column_loss(original: Column, masked: Column) -> ColumnLoss:
    true, seen = comparable(original, original), comparable(masked, original)
    present = ~np.isnan(true)
    true, seen = true[present], seen[present]
    changed, blanked = float(np.mean(true != seen)), float(is_blank(masked)[present].mean())
    if true.min() == true.max():
        return ColumnLoss(None, changed, blanked)
    if original.kind == "text":
        commonest = np.bincount(true.astype(int)).argmax()
        wrong = np.where(is_blank(masked)[present], commonest, seen) != true
        return ColumnLoss(float(wrong.sum() / (true != commonest).sum()), changed, blanked)
    errors = (np.where(np.isnan(seen), true.mean(), seen) - true) / true.std()
    loss, left = float(np.mean(errors**2)), seen[~np.isnan(seen)]
    if not len(left):
        return ColumnLoss(loss, changed, blanked)
    shift, spread = (left.mean() - true.mean()) / true.std(), left.std() / true.std()
    return ColumnLoss(loss, changed, blanked, float(shift), float(spread))


def correlation_change(job: Job, masked: Table) -> float | None:
    """The most that the correlation of two released columns of numbers moved."""
    names = [column.name for column in masked.columns if column.kind != "text"]
    names = [name for name in names if job.table[name].kind != "text"]
    if len(names) < 2:
        return None
    sides = (np.column_stack([t[name].numbers for name in names]) for t in (job.table, masked))
    return float(correlation_changes(*sides).max())
