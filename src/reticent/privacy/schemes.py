"""Hierarchies made automatically. A scheme is plain data, so it also fits next month's values.

Range ends come from a round grid, never from the values that a group happens to hold.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import InputError
from reticent.io import arrow
from reticent.io.table import Column, group_codes
from reticent.privacy.cells import (
    ANY,
    NUMBER_OR_DATE,
    coordinates,
    range_cell,
    set_cell,
    value_cell,
)
from reticent.privacy.hierarchy import Hierarchy
from reticent.privacy.listed import listed_hierarchy

#: ``{"kind": "numbers" | "dates" | "prefixes" | "points", "steps": [...]}``, or
#: ``{"kind": "listed", "rows": [...]}``.
Scheme = Mapping[str, Any]

MAX_STEPS = 14
#: A longer set says little more than ``*`` and is hard to read.
MAX_SET = 24
#: A rarer value could name its holder, so it joins no set and is hidden by ``*`` instead.
LEAST_NAMED = 3
#: With more decimal places, ranges meet at their ends instead of trailing nines.
MAX_DECIMALS = 3
MAX_ASIDE = 5
#: A step must leave at most this share of the nodes below it.
_MOST_LEFT = 0.8
#: The sides of squares, in thousandths of a degree: from about 100 m up.
_SQUARES = [2**n for n in range(16)]
#: ICD-10 with or without its dot, and ICD-9 with it.
_ICD = r"[A-Z]\d[\dAB](?:\.?[\dA-Z]{1,4})?|[\dV]\d\d\.\d\d?"
#: The share of a column's values that must look like codes or coordinates.
_NEARLY_ALL = 0.9
_MONTHS = [0, 1, 3, 12, 60, 120, 240, 480]


def choose_scheme(column: Column, *, postcode: bool = False) -> Scheme:
    if column.kind == "text" and not postcode:
        if scheme := _by_notation(column):
            return _without_idle_steps(scheme, column)
        # A few words among numbers, such as "90+" or "refused", stand alone as missing ones do.
        words = [v for v, gone in zip(column.values, column.missing, strict=True) if not gone]
        words = [value for value in words if not NUMBER_OR_DATE.fullmatch(value)]
        if words and len(words) <= min(MAX_ASIDE, len(column.values) / 4):
            rest = _without(column, words)
            if rest.kind != "text":
                return {**choose_scheme(rest), "aside": words}
    if postcode:
        longest = max(map(len, column.values))
        scheme = {"kind": "prefixes", "steps": list(range(min(longest - 1, MAX_STEPS), 0, -1))}
    elif column.kind == "date":
        scheme = {"kind": "dates", "steps": _MONTHS}
    elif column.kind == "number":
        scheme = _number_grid(column)
    else:
        return {"kind": "listed", "rows": _category_rows(column)}
    return _without_idle_steps(scheme, column)


def _by_notation(column: Column) -> dict[str, Any] | None:
    """Diagnosis codes and pairs of coordinates say by themselves which values are alike."""
    present = np.flatnonzero(~column.missing)
    if len(present) <= MAX_ASIDE:
        return None
    if arrow.matches(column.dictionary, _ICD)[present].mean() >= _NEARLY_ALL:
        longest = min(max(map(len, column.values)), MAX_STEPS)
        # The fourth character of a dotted code is the dot.
        dotted = any("." in value for value in column.values)
        steps = [n for n in range(longest - 1, 0, -1) if not (dotted and n == len("A00."))]
        return {"kind": "prefixes", "steps": steps}
    points = coordinates(column.values[n] for n in present[:: len(present) // 100 + 1])
    return (
        {"kind": "points", "steps": _SQUARES} if np.isfinite(points).mean() >= _NEARLY_ALL else None
    )


def checked_scheme(stored: Mapping[str, Any]) -> Scheme:
    """A stored scheme in its proper types. Raises ``KeyError`` or ``ValueError`` if damaged."""
    if stored["kind"] == "listed":
        return {"kind": "listed", "rows": [[str(cell) for cell in row] for row in stored["rows"]]}
    least = {"numbers": 1, "dates": 0, "prefixes": 1, "points": 1}[stored["kind"]]
    steps = [int(step) for step in stored["steps"]]
    if len(steps) > MAX_STEPS or not all(least <= step < 2**62 for step in steps):
        raise ValueError
    power = (
        {"power": min(max(int(stored["power"]), -300), 300)} if "numbers" in stored["kind"] else {}
    )
    return {**stored, "steps": steps, **power}


def build_hierarchy(scheme: Scheme, column: Column) -> Hierarchy:
    if scheme["kind"] == "listed":
        return listed_hierarchy(scheme["rows"], column)
    steps, values, count = scheme["steps"], column.values, len(column.values)
    column = _without(column, scheme["aside"]) if "aside" in scheme else column
    if scheme["kind"] == "points":
        column = _without(column, np.array(values, object)[np.isnan(coordinates(values)[:, 0])])
    cells, name = grid_of(scheme, column)
    ordered = scheme["kind"] in ("numbers", "dates")
    rank = np.argsort(np.argsort(column.value_numbers)) if ordered else np.arange(count)
    # A missing value stands alone on every level, after the others.
    levels = [
        np.where(column.missing, level.max() + 1 + rank, level)
        for level in [rank, *map(cells, steps)]
    ]

    def label(level: int, value: int) -> str:
        if level > len(steps):
            return ANY
        if level == 0 or column.missing[value]:
            return values[value]
        return name(steps[level - 1], int(levels[level][value]), value)

    return Hierarchy.from_levels(
        values,
        [*levels, np.zeros(count, np.int64)],
        np.arange(count),
        label,
        ordered=int((~column.missing).sum()) if ordered else 0,
    )


def _without(column: Column, words: Iterable[str]) -> Column:
    """The values stay in their places, so blanks may repeat."""
    gone = set(words)
    blanked = ["" if value in gone else value for value in column.values]
    return Column(column.name, blanked, column.codes, entry=column.entry)


def round_width(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20... or their tenths that is at least so wide."""
    power = math.floor(math.log10(least))
    return next(width for m in (1, 2, 5, 10) if (width := float(f"{m}e{power}")) >= least)


_Grid = tuple[Callable[[int], Ints], Callable[[int, int, int], str]]


def grid_of(scheme: Scheme, column: Column) -> _Grid:
    """Each value's cell for a step, and the label for a step, a cell and a value in it."""
    kind = scheme["kind"]
    if kind == "prefixes":
        return _prefix_grid(column)
    if kind == "points":
        return _square_grid(column)
    if kind != f"{column.kind}s" and not column.missing.all():
        raise InputError(f"{column.name} should hold {kind} only. Correct its other values.")
    return _date_grid(column) if kind == "dates" else _numeric_grid(column, scheme["power"])


def _prefix_grid(column: Column) -> _Grid:
    longest = max(map(len, column.values))
    return (
        lambda length: Column.from_texts("", [value[:length] for value in column.values]).codes,
        lambda length, _, value: (
            value_cell(column.values[value][:length]) + ANY * max(longest - length, 1)
        ),
    )


def _square_grid(column: Column) -> _Grid:
    units = np.floor(np.round(np.nan_to_num(coordinates(column.values)) * 1000, 6)).astype(np.int64)

    def name(step: int, _: int, value: int) -> str:
        starts = (units[value] // step * step).tolist()
        return " ".join(range_cell(f"{x / 1000:g}", f"{(x + step) / 1000:g}") for x in starts)

    return lambda step: group_codes(list((units // step - (units // step).min(0)).T), len(units))[
        0
    ], name


def _date_grid(column: Column) -> _Grid:
    numbers = np.nan_to_num(column.value_numbers)
    days = np.floor(numbers).astype(np.int64)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) + 1970 * 12
    start, end = (" 00:00:00", " 23:59:59") if (numbers != days).any() else ("", "")
    if end and (np.round(numbers * 86400, 3) % 1).any():
        end += ".999999"

    def name(step: int, cell: int, _: int) -> str:
        if step:
            edges = np.array([cell, cell + 1]) * step - 1970 * 12
            low, high = edges.astype("datetime64[M]").astype("datetime64[D]") - [0, 1]
        else:
            low = high = np.datetime64(cell, "D")
        return range_cell(f"{low}{start}", f"{min(high, np.datetime64('9999-12-31'))}{end}")

    return lambda step: months // step if step else days, name


def _numeric_grid(column: Column, power: int) -> _Grid:
    """Steps count in units of 10^power."""
    numbers, unit = np.nan_to_num(column.value_numbers), Decimal(10) ** power
    exact = power <= 0 and column.decimals <= -power
    scaled = numbers * 10.0**-power
    if np.abs(scaled).max() >= 2**53:
        raise InputError(f"{column.name} has a number too large for its ranges. Correct it.")
    units = (np.round(scaled) if exact else np.floor(scaled)).astype(np.int64)

    def name(step: int, cell: int, _: int) -> str:
        ends = cell * step * unit, ((cell + 1) * step - (1 if exact else 0)) * unit
        return range_cell(*(f"{end.normalize():f}" for end in ends))

    return lambda step: units // step, name


def _number_grid(column: Column) -> dict[str, Any]:
    """Steps of 5, 10, 50... up to about a quarter of the usual spread, and doubling from there."""
    numbers = np.sort(column.value_numbers[~column.missing])
    span, largest = numbers[-1] - numbers[0], max(-numbers[0], numbers[-1])
    usual = numbers[-1 - len(numbers) // 20] - numbers[len(numbers) // 20]
    power = -column.decimals
    if column.decimals > MAX_DECIMALS and usual:
        power = math.floor(math.log10(usual)) - 5
    if largest:
        power = max(power, math.ceil(math.log10(largest)) - 15)
    steps, unit = [1], 10.0**power
    while steps[-1] * unit < span and steps[-1] < 2**52:
        fivefold = str(steps[-1]).rstrip("0") == "1" and 5 * steps[-1] * unit <= usual / 4
        steps.append(steps[-1] * (5 if fivefold else 2))
    return {"kind": "numbers", "power": power, "steps": steps}


def _without_idle_steps(scheme: dict[str, Any], column: Column) -> Scheme:
    """Keep the steps that merge a good share of the nodes below them."""
    cells, _ = grid_of(scheme, column)
    present = ~column.missing
    kept: list[int] = []
    nodes = int(present.sum())
    for step in scheme["steps"]:
        fewer = len(np.unique(cells(step)[present]))
        if fewer <= _MOST_LEFT * nodes and (fewer > 1 or column.missing.any()):
            kept.append(step)
            nodes = fewer
    return {**scheme, "steps": kept[-MAX_STEPS:]}


def _category_rows(column: Column) -> list[list[str]]:
    """Each level halves the number of sets by merging the rarest, so common values stay exact."""
    rows = [[value] for value in column.values]
    counts = column.counts.tolist()
    present = [n for n in np.flatnonzero(~column.missing).tolist() if counts[n] >= LEAST_NAMED]
    sets = sorted((counts[n], [column.values[n]], [n]) for n in present)
    full: list[tuple[int, list[str], list[int]]] = []
    while (goal := max((len(sets) + 1) // 2, 1 if full or len(present) < len(rows) else 2)) < len(
        sets
    ):
        while len(sets) > goal:
            one, other = heapq.heappop(sets), heapq.heappop(sets)
            merged = one[0] + other[0], sorted(one[1] + other[1]), one[2] + other[2]
            if 2 * len(merged[1]) > MAX_SET:
                full.append(merged)
            else:
                heapq.heappush(sets, merged)
        _add_level(rows, [*sets, *full])
    return [[*row, ANY] for row in rows]


def _add_level(rows: list[list[str]], sets: Sequence[tuple[int, list[str], list[int]]]) -> None:
    for row in rows:
        row.append(row[0])
    for _, values, members in sets:
        if len(values) > 1:
            label = set_cell(values)
            for member in members:
                rows[member][-1] = label
