"""Check what each mask promises, on its output, by other logic than the mask's own.

Each check raises, or returns a sentence for the summary.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.findings import percent
from reticent.io.table import Column, Table
from reticent.release.safeguards import require_verified
from reticent.tables.masks.guided import guide, leaves
from reticent.tables.masks.job import Job
from reticent.tables.masks.values import COUNTED, bands, comparable
from reticent.tables.verify import group_table

_PERSON = "\0person"


def smallest_group(table: Table, names: Sequence[str], people: Floats | None = None) -> int:
    """The fewest people, or rows where people are not given, who share their values."""
    if people is None:
        return group_table(table, names).k
    both = table.with_columns([*table.columns, Column.from_numbers(_PERSON, people)])
    return group_table(both, names, person=_PERSON).k


def achieved_k(job: Job, masked: Table) -> int:
    people = job.people.numbers if job.people else None
    k = min(smallest_group(masked, names, people) for names in job.column_groups)
    _require(k >= job.options["k"], f"a group holds under {job.options['k']} people")
    return k


def same_values(job: Job, masked: Table) -> str:
    for column in job.columns:
        before, after = (np.sort(comparable(c, column)) for c in (column, masked[column.name]))
        _require(np.array_equal(before, after, equal_nan=True), f"'{column.name}' has other values")
    return "Each masked column holds exactly the values that it held."


def ranks_near(job: Job, masked: Table) -> str:
    most = 0.0
    for column in job.columns:
        before, after = (comparable(c, column) for c in (column, masked[column.name]))
        _require((np.isnan(before) == np.isnan(after)).all(), "a blank moved")
        most = max(most, _largest_move(before[~np.isnan(before)], after[~np.isnan(after)]))
    _require(most <= job.options["p"], "a rank moved too far")
    return f"{same_values(job, masked)} No rank moved by more than {percent(most)} of the values."


def _largest_move(before: Floats, after: Floats) -> float:
    """As a share of the ranks. Equal values are ranked in their counterparts' order."""
    count = len(before)
    old, new = (np.unique(side, return_inverse=True)[1] for side in (before, after))
    in_old_order = np.sort(old * count + new) % count
    old_ranks = np.sort(in_old_order * count + np.arange(count)) % count
    return float(np.abs(old_ranks - np.arange(count)).max() / count)


def counts_near(job: Job, masked: Table) -> str:
    kept = same_values(job, masked)
    codes = [[bands(t[name], *COUNTED) for t in (job.table, masked)] for name in masked.names]
    size, errors = COUNTED[0] + 2, []
    for (a, first), (b, second) in combinations(zip(masked.names, codes, strict=True), 2):
        if a in job.masked or b in job.masked:
            before, after = (
                np.bincount(first[s] * size + second[s], None, size**2) for s in (0, 1)
            )
            errors.append(np.abs(before - after).sum() / 2 / len(masked))
    if not max(errors):
        return f"{kept} So does each pair of columns."
    return (
        f"{kept} The counts of a pair of columns are off by {percent(float(np.mean(errors)))} of "
        f"the rows on average, and by {percent(max(errors))} at worst."
    )


def leaves_kept(job: Job, masked: Table) -> str:
    tree, target = guide(job), job.options.get("target") or job.masked[0]
    before, after = leaves(tree, job.table), leaves(tree, masked)
    _require((before == after).all(), "a row left its leaf")
    had, has = (np.sort(before * len(masked) + t[target].codes) for t in (job.table, masked))
    _require(np.array_equal(had, has), "a leaf's classes changed")
    if len(tree.leaves) == 1:
        return "No split helps to predict the class, so the whole table was one leaf."
    return f"Each of the tree's {len(tree.leaves):,} leaves keeps its rows and its class counts."


def _require(holds: bool | np.bool_, fault: str) -> None:
    require_verified([] if holds else [f"{fault[0].upper()}{fault[1:]}."])
