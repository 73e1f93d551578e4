"""Adjacency matrices: a row and a column for each node, with or without their names."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError
from reticent.io import arrow
from reticent.io.table import Column

Row = Sequence[str]

NOTE = "Read an adjacency matrix: each cell that is not 0 or blank is an edge. Weights never leave."
_NO_EDGE = re.compile(r"|[-.]|[-+]?0*[.,]?0*(?:[eE][-+]?\d+)?|(?i:n/?a|nan|false)")
_CELL = re.compile(rf"{_NO_EDGE.pattern}|[-+]?[\d.,]+(?:[eE][-+]?\d+)?|(?i:true)")
_FEWEST_NODES = 4
#: A grid this wide, with zeros where an edge list has names, is no edge list even if not square.
_WIDE = 8
_NO_NODES = ("", "total", "sum")


def is_matrix(head: Sequence[Row], height: int) -> bool:
    """From a file's first rows, and how many it has."""
    width = sorted(map(len, head))[len(head) // 2] if len(head) > 2 else 0
    rows = [row for row in head[1:] if len(row) == width]
    cells = [cell for row in rows for cell in row[1:]]
    if width < _FEWEST_NODES or sum(bool(_CELL.fullmatch(c)) for c in cells) < 0.8 * len(cells):
        return False
    if abs(height - width) <= 1:
        return sum(bool(_NO_EDGE.fullmatch(cell)) for cell in cells) >= len(rows) - 1
    return width >= _WIDE and 3 * sum(bool(_NO_EDGE.fullmatch(r[1])) for r in rows) >= len(rows)


def edges(top: Row, columns: Sequence[Column], where: str) -> tuple[Column, Column]:
    """``top`` is the first row, and ``columns`` hold the others."""
    width, height = len(columns), len(columns[0])
    # R leaves out the corner above the rows' names.
    top = [*[""] * (width - len(top)), *top]
    labels = columns[0].texts()
    spelled = {label.casefold(): label for label in labels if label.casefold() not in _NO_NODES}
    named = [n for n in range(1, width) if top[n].casefold() not in _NO_NODES]
    is_node = np.array([label.casefold() in spelled for label in labels])
    if sorted(top[n].casefold() for n in named) == sorted(spelled) and is_node.sum() == len(named):
        row_names = [label for label in labels if label.casefold() in spelled]
        column_names = [spelled[top[n].casefold()] for n in named]
        cells = [columns[n].take(is_node) for n in named]
    elif height == width == len(set(top)):
        row_names, column_names, cells = list(top), list(top), list(columns)
    elif height == width - 1 and all(map(_CELL.fullmatch, [*top, *labels])):
        row_names = column_names = [str(n) for n in range(width)]
        cells = [
            Column("", pa.concat_arrays([arrow.from_list([first]), column.cells()]), None)
            for first, column in zip(top, columns, strict=True)
        ]
    else:
        raise refusal(where, "its first row and first column name different nodes")
    if not all(arrow.matches(column.stock, _CELL.pattern).all() for column in cells):
        raise refusal(where, "some cell is no number")
    ties = [np.flatnonzero(~c.for_rows(arrow.matches(c.stock, _NO_EDGE.pattern))) for c in cells]
    targets = np.repeat(np.arange(len(cells)), list(map(len, ties)))
    return (
        Column.from_codes("", row_names, np.concatenate(ties)),
        Column.from_codes("", column_names, targets),
    )


def refusal(where: str, fault: str) -> InputError:
    return InputError(
        f"{where} looks like an adjacency matrix, but {fault}. Mend that, or export the network as "
        "an edge list under the header source,target."
    )
