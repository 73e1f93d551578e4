"""Aggregates without noise, as a database would give them."""

from collections.abc import Mapping

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.gateway.rows import MERGED
from reticent.gateway.sql.demand import UNBOUNDED, Summary, extreme_of
from reticent.gateway.sql.groups import Groups
from reticent.gateway.sql.nodes import PEOPLE, Node


def aggregate(
    call: Node, groups: Groups, bounds: Mapping[Node, tuple[float, float]] | None = None
) -> Array:
    """Values are clamped to the ``bounds`` of their subject."""
    rows, count = groups.rows, len(groups)
    if call == PEOPLE:
        return np.bincount(groups.members()[1], minlength=count).astype(np.float64)
    if not call.args:
        return groups.sizes().astype(np.float64)
    if call.op.startswith("distinct"):
        return groups.distinct_counts(call.args[0]).astype(np.float64)
    if (extreme := extreme_of(call)) in rows.columns:
        columns = [rows.numbers(extreme)]
    else:
        columns = [groups.subject(x).clip(*(bounds or {}).get(x, UNBOUNDED)) for x in call.args]
    present = np.asarray(~np.isnan(columns).any(0))
    groups, columns = groups.take(present), [column[present] for column in columns]
    sizes, weights = groups.sizes(), groups.rows.counts
    weights = np.ones(len(groups.of_row)) if weights is None else weights
    if call.op == "count":
        return sizes.astype(np.float64)
    if call.op.startswith("quantile"):
        order = np.lexsort((columns[0], groups.of_row))
        return _quantile(call, columns[0][order], weights[order].cumsum(), sizes)
    with np.errstate(all="ignore"):
        return _moment(call, groups, columns, weights, sizes)


def _moment(
    call: Node, groups: Groups, columns: list[Floats], weights: Floats, sizes: Ints
) -> Array:
    def total(values: Floats) -> Floats:
        return np.where(sizes, np.bincount(groups.of_row, values, len(groups)), np.nan)

    if call.op == "sum" and (summary := Summary("sum", call.args)) in groups.rows.columns:
        # A mean times its rows would turn a whole sum into 29.999...
        return total(groups.rows.numbers(summary) * (weights / groups.rows.numbers(MERGED)))
    sums = [total(column * weights) for column in columns]
    if call.op in ("sum", "avg"):
        return sums[0] if call.op == "sum" else sums[0] / sizes
    apart = [x - (own / sizes)[groups.of_row] for x, own in zip(columns, sums, strict=True)]

    def products(one: int, other: int) -> Floats:
        within = groups.covariance(call.args[one], call.args[other])
        return total((apart[one] * apart[other] + within) * weights)

    if call.op == "corr":
        return products(0, 1) / np.sqrt(products(0, 0) * products(1, 1))
    freedom = sizes - (call.op == "var_samp")
    return np.where(freedom > 0, products(0, 0) / freedom, np.nan)


def _quantile(call: Node, ordered: Floats, ends: Floats, counts: Ints) -> Floats:
    """``ends`` has the rows up to and with each of the ordered values."""
    is_discrete = call.op == "quantile_disc"
    # Rounded first, so that 0.1 of 30 rows is the third and not the fourth.
    rank = (
        np.ceil(np.round(call.value * counts, 9)) - 1 if is_discrete else call.value * (counts - 1)
    )
    rank, starts = rank.clip(0), np.cumsum(counts) - counts
    padded = np.append(ordered, np.nan)
    below, above = (
        padded[np.searchsorted(ends, starts + end(rank), "right")] for end in (np.floor, np.ceil)
    )
    return np.where(counts, below + (above - below) * (rank % 1), np.nan)
