"""A table as its recipient reads it, and its long layout: a line for each cell."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import InputError
from reticent.io import arrow, layout, respelling
from reticent.io.settings import Settings
from reticent.io.table import Column, Table, group_codes
from reticent.io.tables import read_sheets, read_table
from reticent.tabulation.io.axes import TOTAL, Axis, Shape
from reticent.tabulation.io.counted import MARGIN
from reticent.tabulation.io.hierarchies import Hierarchy

HIDDEN, VALUE = "*", "value"
DAMAGED = "This is not the table that its manifest describes. Get both again."

_NUMBER = r"-?\d{1,16}(\.\d{1,20})?([eE][-+]?\d{1,2})?"
#: Other tools write x, c, .. or <5 where we write a star, and a dash for none.
_MARK, _DASHES = re.compile(r"\D*|[<≤].*"), ("-", "\u2013", "\u2014")


@dataclass(frozen=True)
class Published:
    """One figure of each of a table's cells."""

    shape: Shape
    #: Zero where hidden.
    values: Floats
    hidden: Bools
    #: Hidden for lack of a line: another tool may leave out empty cells, or some margins.
    absent: Bools
    #: The decimal places shown.
    decimals: int
    #: Whether its empty cells are hidden too, so that a hidden count may be zero.
    zeros_hidden: bool = False


def spell_steps(steps: int, decimals: int) -> str:
    whole, part = divmod(abs(steps), 10**decimals)
    sign = "-" if steps < 0 else ""
    return f"{sign}{whole}.{part:0{decimals}}" if decimals else f"{sign}{whole}"


def figures_column(name: str, steps: Ints, hidden: Bools, decimals: int) -> Column:
    distinct, codes = np.unique(np.where(hidden, 0, steps), return_inverse=True)
    texts = [spell_steps(value, decimals) for value in distinct.tolist()]
    return Column.from_codes(name, [*texts, HIDDEN], np.where(hidden, len(texts), codes))


def label_columns(shape: Shape) -> list[Column]:
    columns = []
    places = np.unravel_index(np.arange(shape.size), shape.lengths)
    for axis, place in zip(shape.axes, places, strict=True):
        levels = zip(*map(axis.labels, range(len(axis))), strict=True)
        pairs = zip(axis.columns, levels, strict=True)
        columns += [Column.from_codes(name, labels, place) for name, labels in pairs]
    return columns


def read_every_line(source: Any, *, ours: bool) -> Table:
    """The reader of rows would leave the lines of totals out."""
    if not (isinstance(source, str | os.PathLike) and Path(source).is_file()):
        return read_table(source)
    sheet = next(read_sheets(Path(source), Settings(), verbatim=True))
    layout.name_columns(sheet)
    respelling.respell(sheet, Settings(), ours)
    return Table(sheet.columns)


def read_published(table: Table, shape: Shape, name: str, decimals: int | None) -> Published:
    """With ``decimals`` the table is one of ours, and so has a line for every cell."""
    ours = decimals is not None
    if not {*shape.columns, name} <= set(table.names):
        raise InputError(DAMAGED)
    nodes = [_nodes(table, axis, ours) for axis in shape.axes]
    cells = np.ravel_multi_index(nodes, shape.lengths)
    lines = np.bincount(cells, minlength=shape.size)
    if ours and (lines != 1).any():
        raise InputError(DAMAGED)
    if lines.max() > 1:
        raise InputError(
            f"Two lines have the same {', '.join(shape.columns)}, so the table has another "
            "variable. Give it a line called Total, or pass ``original``."
        )
    column = table[name]
    numbers = _numbers(column, ours)
    values = np.full(shape.size, np.nan)
    values[cells] = numbers[column.codes]
    if decimals is None:
        decimals = Column.from_numbers("", numbers).decimals
    return Published(shape, np.nan_to_num(values), np.isnan(values), lines == 0, decimals)


def _numbers(column: Column, ours: bool) -> Floats:
    """For each value. NaN where it is hidden."""
    is_number = arrow.matches(column.dictionary, _NUMBER)
    numbers = np.full(len(is_number), np.nan)
    numbers[is_number] = arrow.to_numpy(arrow.select(column.dictionary, is_number).cast("float64"))
    for code in np.flatnonzero(~is_number).tolist():
        text = column.values[code]
        if ours and text != HIDDEN:
            raise InputError(DAMAGED)
        if text in _DASHES:
            numbers[code] = 0
        elif not _MARK.fullmatch(text):
            raise InputError(
                f"{column.name} holds a figure that is neither a plain number nor a mark such as "
                "*. Save the numbers with a decimal point, and without separators or footnotes."
            )
    return numbers


def _nodes(table: Table, axis: Axis, ours: bool) -> Ints:
    known = {axis.labels(node): node for node in range(len(axis))}
    of_row, labels = _distinct(table, axis.columns, ours)
    if ours and not known.keys() >= set(labels):
        raise InputError(DAMAGED)
    # What an axis that was inferred lacks is its hierarchy's own name for the root.
    return np.array([known.get(label, axis.root) for label in labels])[of_row]


def _distinct(table: Table, names: Sequence[str], ours: bool) -> tuple[Ints, list[tuple[str, ...]]]:
    """Each row's combination of labels, and those in the order in which they first come."""
    columns = [table[name] for name in names]
    of_row, first = group_codes([column.codes for column in columns], len(table))
    order = np.argsort(first)
    levels = []
    for column in columns:
        texts = [TOTAL if not ours and MARGIN.fullmatch(v) else v for v in column.values]
        levels.append([texts[code] for code in column.codes[first[order]].tolist()])
    return np.argsort(order)[of_row], list(zip(*levels, strict=True))


def infer_shape(
    table: Table, names: Sequence[str], hierarchies: Mapping[str, Hierarchy], *, ours: bool
) -> Shape:
    """The axes that a table's own lines show, where no manifest lists them."""
    runs: list[list[str]] = []
    for name in names:
        if runs and not {name, runs[-1][-1]} & set(hierarchies):
            pairs = _distinct(table, [runs[-1][-1], name], ours)[1]
            parts = [pair for pair in pairs if pair[1] != TOTAL]
            outer = {parent for parent, _ in parts}
            # A variable that is crossed has lines under the other's total, or under every label.
            if TOTAL not in outer and len(parts) < len(outer) * len({part for _, part in parts}):
                runs[-1].append(name)
                continue
        runs.append([name])
    axes = []
    for run in runs:
        lines = _distinct(table, run, ours)[1]
        trails = [line[: (*line, TOTAL).index(TOTAL)] for line in lines]
        if hierarchy := hierarchies.get(run[0]):
            trails = [hierarchy.get(trail[0], trail) for trail in trails if trail]
        axes.append(Axis.from_leaves(run, trails))
    if min(map(len, axes)) < 2:
        raise InputError("The table has no lines but totals. Check that it was saved whole.")
    return Shape(tuple(axes))
