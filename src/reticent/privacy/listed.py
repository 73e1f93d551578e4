"""Hierarchies that list their values, in ARX's layout: one row a value, most specific first."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import InputError
from reticent.core.findings import counted
from reticent.io.table import MISSING, Column
from reticent.privacy.cells import ANY, parse_cell
from reticent.privacy.hierarchy import Hierarchy

MAX_LEVELS = 24


def listed_hierarchy(listing: Sequence[Sequence[str]], column: Column) -> Hierarchy:
    """Fit a listing to a column. A missing value that it lacks stands alone up to the top."""
    rows = _rectangle(listing, column.name)
    place = _places([row[0] for row in rows], column)
    for value in [n for n in np.flatnonzero(place < 0) if column.missing[n]]:
        place[value] = len(rows)
        rows.append([column.values[value]] * (len(rows[0]) - 1) + [rows[0][-1]])
    if (unknown := place < 0).any():
        raise InputError(
            f"The hierarchy for {column.name} lacks {counted(int(unknown.sum()), 'value')} of the "
            f"table{column.first_row(unknown)}. Add a line for each to the hierarchy."
        )
    labels = list(zip(*rows, strict=True))
    _check_tree(labels, column.name)
    levels = [_numbered(level) for level in labels]
    _, kept, leaf, lines = np.unique(
        levels[0], return_index=True, return_inverse=True, return_counts=True
    )
    return Hierarchy.from_levels(
        [rows[row][0] for row in kept],
        [level[kept] for level in levels],
        leaf[place],
        lambda level, n: rows[kept[n]][level],
        lines,
    )


def _rectangle(listing: Sequence[Sequence[str]], name: str) -> list[list[str]]:
    rows = [[str(cell).strip() for cell in row] for row in listing]
    if not rows or not rows[0]:
        raise InputError(f"The hierarchy for {name} is empty. Give it one line for each value.")
    if len(rows[0]) > MAX_LEVELS:
        raise InputError(f"The hierarchy for {name} is past the limit of {MAX_LEVELS} levels.")
    for line, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise InputError(
                f"Line {line} of the hierarchy for {name} has {counted(len(row), 'level')}, and "
                f"the first has {len(rows[0])}. Give every line the same number."
            )
    if len(rows[0]) == 1 or len({row[-1] for row in rows}) > 1:
        return [[*row, ANY] for row in rows]
    return rows


def _places(leaves: list[str], column: Column) -> Ints:
    """The row of each of the column's values, spelled the same or nearly; -1 if it has none."""

    def loosely(text: str) -> str | float:
        if text.lower() in MISSING:
            return ""
        try:
            return float(text.replace(",", ".")) if column.kind == "number" else text.casefold()
        except ValueError:
            return text.casefold()

    rows = {leaf: row for row, leaf in enumerate(leaves)}
    if unlisted := [value for value in column.values if value not in rows]:
        near = {loosely(leaf): row for leaf, row in rows.items()}
        rows |= {value: near.get(loosely(value), -1) for value in unlisted}
    return np.array([rows[value] for value in column.values], np.int64)


def _numbered(labels: Sequence[str]) -> Ints:
    number = {label: n for n, label in enumerate(sorted(set(labels)))}
    return np.array([number[label] for label in labels])


def _check_tree(levels: list[tuple[str, ...]], name: str) -> None:
    for number, (labels, parents) in enumerate(pairwise(levels), 1):
        if len(set(zip(labels, parents, strict=True))) > len(set(labels)):
            first: dict[str, int] = {}
            other = next(
                n
                for n, label in enumerate(labels)
                if parents[first.setdefault(label, n)] != parents[n]
            )
            raise InputError(
                f"Lines {first[labels[other]] + 1} and {other + 1} of the hierarchy for {name} "
                f"agree in column {number} and differ in the next. A label can have one parent."
            )
        if ranges := {label: parse_cell(label) for label in set(parents) if ".." in label}:
            leaves = Column.from_texts(name, levels[0]).numbers.tolist()
            for line, (leaf, label) in enumerate(zip(leaves, parents, strict=True), 1):
                if label in ranges and (leaf < ranges[label].low or leaf > ranges[label].high):
                    raise InputError(
                        f"On line {line} of the hierarchy for {name}, the range in column "
                        f"{number + 1} does not contain the value. Correct the range."
                    )
