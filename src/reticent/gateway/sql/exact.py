"""Aggregates without noise, as a database would give them."""

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.gateway.sql.groups import Groups
from reticent.gateway.sql.nodes import PEOPLE, Node


def aggregate(call: Node, groups: Groups, bounds: tuple[float, float] | None = None) -> Array:
    if not call.args:
        counted = groups.members()[1] if call == PEOPLE else groups.of_row
        return np.bincount(counted, minlength=len(groups)) * 1.0
    values = groups.subject(call.args[0])
    present = ~np.isnan(values)
    values, of_value = values[present].clip(*bounds or (-np.inf, np.inf)), groups.of_row[present]
    counts = np.bincount(of_value, minlength=len(groups))
    if call.op == "count":
        return counts * 1.0
    if call.op.startswith("quantile"):
        return _quantile(call, values[np.lexsort((values, of_value))], counts)
    with np.errstate(all="ignore"):
        sums = np.where(counts, np.bincount(of_value, values, len(groups)), np.nan)
        if call.op in ("sum", "avg"):
            return sums if call.op == "sum" else sums / counts
        squares = np.bincount(of_value, (values - (sums / counts)[of_value]) ** 2, len(groups))
        freedom = counts - (call.op == "var_samp")
        return np.where(freedom > 0, squares / freedom, np.nan)


def _quantile(call: Node, ordered: Floats, counts: Ints) -> Floats:
    is_discrete = call.op == "quantile_disc"
    # Rounded first, so that 0.1 of 30 rows is the third and not the fourth.
    rank = (
        np.ceil(np.round(call.value * counts, 9)) - 1 if is_discrete else call.value * (counts - 1)
    )
    rank, starts = rank.clip(0), np.cumsum(counts) - counts
    padded = np.append(ordered, np.nan)
    below, above = (padded[starts + end(rank).astype(np.int64)] for end in (np.floor, np.ceil))
    return np.where(counts, below + (above - below) * (rank % 1), np.nan)
