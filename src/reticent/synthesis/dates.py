"""Find privately which dates come in order, such as admission and then discharge."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

import numpy as np

from reticent.core.arrays import Ints
from reticent.io.table import Column, Table
from reticent.synthesis.accountant import Accountant
from reticent.synthesis.rows import added_up

#: Further dates are modelled as any other column is.
MOST_DATES = 8
#: Dates that are mostly within so many days are modelled as the first, and the gap.
_NEAR_DAYS, _MOSTLY = 366, 0.8
#: A count is clear of the noise at so many standard deviations, and could be none at so many.
_CLEAR, _NONE = 8, 3
#: Real files have a few mistyped dates.
_MISTYPED = 0.01
#: The cells of a pair's histogram.
_FAR_BEFORE, _BEFORE, _SAME, _AFTER, _FAR_AFTER, _FIRST_ALONE, _SECOND_ALONE, _NEITHER = range(8)


@dataclass(frozen=True)
class Order:
    earlier: str
    later: str
    #: Whether the model holds the days between them, in place of the later date.
    as_gap: bool


def find_orders(
    dates: Table, inherited: Sequence[str], accountant: Accountant, rho: float
) -> list[Order]:
    """``inherited`` names the dates that come from the table of people."""
    pairs = [
        (a, b)
        for a, b in combinations(dates.columns[:MOST_DATES], 2)
        if not {a.name, b.name} <= {*inherited}
    ]
    orders: list[Order] = []
    for first, second in pairs:
        compared = added_up(dates.select([first.name, second.name]), _compare)
        noisy = accountant.measure(compared, rho / len(pairs), "ordering dates")
        counts, sigma = noisy.counts, noisy.sigma
        if counts[[_FAR_BEFORE, _BEFORE]].sum() > counts[[_AFTER, _FAR_AFTER]].sum():
            first, second = second, first
            counts = counts[
                [_FAR_AFTER, _AFTER, _SAME, _BEFORE, _FAR_BEFORE, _SECOND_ALONE, _FIRST_ALONE]
            ]
        ordered = counts[[_SAME, _AFTER, _FAR_AFTER]].sum()
        few = _NONE * sigma * 2**0.5 + _MISTYPED * ordered
        if ordered < _CLEAR * sigma or counts[[_FAR_BEFORE, _BEFORE]].sum() > few:
            continue
        gaps = [order for order in orders if order.as_gap]
        taken = {*inherited, *(order.later for order in gaps)}
        as_gap = (
            counts[[_SAME, _AFTER]].sum() > _MOSTLY * ordered
            and counts[_SECOND_ALONE] < few
            and not {first.name, second.name} & taken
            and second.name not in {order.earlier for order in gaps}
        )
        order = Order(first.name, second.name, bool(as_gap))
        if _is_consistent([*orders, order]):
            orders.append(order)
    return orders


def _compare(dates: Table) -> Ints:
    first, second = dates.columns
    has_first, has_second = ~np.isnan(first.numbers), ~np.isnan(second.numbers)
    days = np.floor(second.numbers) - np.floor(first.numbers)
    cells = np.select(
        [has_first & has_second, has_first, has_second],
        [np.digitize(days, [-_NEAR_DAYS, 0, 1, _NEAR_DAYS + 1]), _FIRST_ALONE, _SECOND_ALONE],
        _NEITHER,
    )
    return np.bincount(cells, minlength=_NEITHER + 1)


def _is_consistent(orders: Sequence[Order]) -> bool:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for order in orders:
        sorter.add(order.later, order.earlier)
    try:
        sorter.prepare()
    except CycleError:
        return False
    return True


def with_gap(table: Table, order: Order) -> Table:
    """With the days from the earlier date in place of the later one."""

    def gap(later: Column, earlier: Column) -> Column:
        days = np.maximum(np.floor(later.numbers) - np.floor(earlier.numbers), 0)
        return Column.from_numbers(later.name, days)

    table = table.derived([order.later, order.earlier], gap)
    return table.with_columns(
        [c.read_as("number") if c.name == order.later else c for c in table.columns]
    )
