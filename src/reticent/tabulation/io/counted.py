"""Tables that are already counted: a line a cell, perhaps with lines for the margins too."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import InputError, UsageError
from reticent.io.table import Column, Table, group_codes
from reticent.tabulation.io.hierarchies import Hierarchy
from reticent.tabulation.io.records import Counting, numbers_of

MARGIN = re.compile(r"totals?(_.*)?|grand total|insgesamt|gesamt|ensemble", re.IGNORECASE)

_LIKE_COUNT = re.compile(
    r"n|n[ _.]?(obs|rows|people|firms|units)|freq(uency)?|counts?|contributors|anzahl|effectif",
    re.IGNORECASE,
)
_FEWEST_LINES = 4
#: Published totals are rounded, so a margin may be off by this share of itself.
_ROUNDING = 1e-6


def ask_if_counted(table: Table, variables: Sequence[str]) -> None:
    """Stop where the lines may be cells, which would be counted as one person each."""
    numbers = [c for c in table.columns if c.kind == "number" and c.name not in variables]
    counts = [c.name for c in numbers if c.decimals == 0 and _LIKE_COUNT.fullmatch(c.name)]
    labels = list(variables)
    if counts:
        # The table may have more variables than are asked for. An id is none of them.
        others = (c for c in table.columns if c.kind != "number" and c.name not in variables)
        labels += [column.name for column in others if table.distinct(column.name) < len(table)]
    if len(table) < _FEWEST_LINES or not numbers:
        return
    most = math.prod(len(table[name].dictionary) / table[name].share for name in labels)
    if 2 * most > len(table) and table.distinct(*labels) == len(table):
        guess = next(iter(counts), "COL")
        raise UsageError(
            "No two lines have the same labels, so the table seems to be counted already. If it "
            f"is, name its number of people as in ``counts {guess}``. If each line is one person, "
            "pass ``person none``."
        )


def heads_of(column: Column) -> Ints:
    heads = numbers_of(column, "counts")
    if not ((heads >= 0) & (heads % 1 == 0) & (heads < 2**40)).all():
        raise InputError(
            f"``counts``: {column.name} must hold a whole number of people, 0 or more, in every "
            "line. Mend the others. For weighted counts, tabulate the rows."
        )
    return heads.astype(np.int64)


def inner_lines(
    table: Table, variables: Sequence[str], counting: Counting, hierarchies: Mapping[str, Hierarchy]
) -> Bools:
    """The lines that hold someone and are no total of others. The totals must agree with them."""
    assert counting.counts
    heads = heads_of(table[counting.counts])
    sums = [np.nan_to_num(numbers_of(table[name], "sum")) for name in counting.sums]
    if any(total[heads == 0].any() for total in sums):
        raise InputError(f"A line has an amount but no {counting.counts}. Mend it.")
    others = [c.name for c in table.columns if c.kind == "text" and c.name not in variables]
    inner = np.ones(len(table), bool)
    names = [
        *variables,
        *(name for name in others if any(map(MARGIN.fullmatch, table[name].values))),
    ]
    for name in names:
        inner &= ~_is_total(table[name], hierarchies.get(name, {}))[table[name].codes]
    if not inner.any():
        raise InputError("Every line of the counted table is a total. Give its inner cells too.")
    for name in names:
        rest = [table[other].codes for other in names if other != name]
        _check_totals(table[name], hierarchies.get(name, {}), rest, [heads.astype(float), *sums])
    return inner & (heads > 0)


def _is_total(column: Column, hierarchy: Hierarchy) -> Bools:
    """For each value: whether it is the margin, or a group of which the table has a part."""
    groups = {group for value in column.values for group in hierarchy.get(value, ())[:-1]}
    return np.array(
        [
            value in groups or not hierarchy.get(value, not MARGIN.fullmatch(value))
            for value in column.values
        ]
    )


def _check_totals(
    column: Column, hierarchy: Hierarchy, rest: Sequence[Ints], figures: Sequence[Floats]
) -> None:
    """Along one variable, wherever a total's line and some of its parts are there."""
    is_total = _is_total(column, hierarchy)
    line = group_codes(rest, len(column))[0]
    for code in np.flatnonzero(is_total).tolist():
        label = column.values[code]
        under = [not hierarchy.get(label) or label in hierarchy.get(v, ()) for v in column.values]
        parts, totals = (np.array(under) & ~is_total)[column.codes], column.codes == code
        both = np.intersect1d(line[parts], line[totals])
        for figure in figures:
            added, given = (np.bincount(line, figure * chosen)[both] for chosen in (parts, totals))
            places = Column.from_numbers("", figure).decimals
            slack = 0 if figure is figures[0] else np.bincount(line, parts)[both] * 10.0**-places
            if (np.abs(added - given) > slack + _ROUNDING * np.abs(given) * np.sign(slack)).any():
                raise InputError(
                    f"The totals along {column.name} are not the sums of their parts. If some of "
                    "its labels are subtotals, pass ``hierarchies``. If a contributor is in "
                    "several cells, tabulate the rows."
                )
