"""Aggregates without noise, as a database would give them."""

from collections.abc import Mapping

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.gateway.sql.groups import Groups
from reticent.gateway.sql.nodes import PEOPLE, Node

_ANY = -np.inf, np.inf


def aggregate(
    call: Node, groups: Groups, bounds: Mapping[Node, tuple[float, float]] | None = None
) -> Array:
    """Values are clamped to the ``bounds`` of their subject."""
    if not call.args:
        counted = groups.members()[1] if call == PEOPLE else groups.of_row
        return np.bincount(counted, minlength=len(groups)).astype(np.float64)
    if call.op.startswith("distinct"):
        return groups.distinct_counts(call.args[0]).astype(np.float64)
    columns = [groups.subject(arg).clip(*(bounds or {}).get(arg, _ANY)) for arg in call.args]
    present = ~np.isnan(columns).any(0)
    values, of_value = columns[0][present], groups.of_row[present]
    counts = np.bincount(of_value, minlength=len(groups))
    if call.op == "count":
        return counts.astype(np.float64)
    if call.op.startswith("quantile"):
        return _quantile(call, values[np.lexsort((values, of_value))], counts)
    with np.errstate(all="ignore"):
        sums = np.where(counts, np.bincount(of_value, values, len(groups)), np.nan)
        if call.op in ("sum", "avg"):
            return sums if call.op == "sum" else sums / counts
        apart = values - (sums / counts)[of_value]
        squares = np.bincount(of_value, apart**2, len(groups))
        if call.op == "corr":
            others = columns[1][present]
            others = others - (np.bincount(of_value, others, len(groups)) / counts)[of_value]
            both, theirs = (
                np.bincount(of_value, others * own, len(groups)) for own in (apart, others)
            )
            return np.asarray(both / np.sqrt(squares * theirs))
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
