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
_NO_EDGE = r"|[-.]|[-+]?0*[.,]?0*(?:[eE][-+]?\d+)?|(?i:na|nan|false)"
_CELL = re.compile(rf"{_NO_EDGE}|[-+]?[\d.,]+(?:[eE][-+]?\d+)?|(?i:true)")
#: An edge list with more columns than this has words in them, or far more rows than columns.
_FEWEST_NODES = 4


def is_matrix(head: Sequence[Row], height: int) -> bool:
    """From a file's first rows, and how many it has. Labels may stand above and to the left."""
    width = len(head[-1]) if head else 0
    if width < _FEWEST_NODES or abs(height - width) > 1:
        return False
    cells = [cell for row in head[1:] for cell in row[1:]]
    blank = sum(bool(re.fullmatch(_NO_EDGE, cell)) for cell in cells)
    return blank >= len(head) - 1 and all(map(_CELL.fullmatch, set(cells)))


def edges(top: Row, columns: Sequence[Column], where: str) -> tuple[Column, Column]:
    """``top`` is the first row, and ``columns`` hold the others."""
    width, height = len(columns), len(columns[0])
    labels = columns[0].texts()
    if (
        height == width - 1
        and sorted(labels) == sorted(top[-height:])
        and len(set(labels)) == height
    ):
        row_names, column_names, cells = labels, list(top[-height:]), list(columns[1:])
    elif height == width == len(set(top)):
        row_names, column_names, cells = list(top), list(top), list(columns)
    elif height == width - 1 and len(top) == width and all(map(_CELL.fullmatch, [*top, *labels])):
        row_names = column_names = [str(n) for n in range(width)]
        cells = [
            Column("", pa.concat_arrays([arrow.from_list([first]), column.cells()]), None)
            for first, column in zip(top, columns, strict=True)
        ]
    else:
        raise InputError(
            f"{where} looks like an adjacency matrix, but its rows and its columns name different "
            "nodes. Give both the same names, or export the network as an edge list."
        )
    ties = [np.flatnonzero(~c.for_rows(arrow.matches(c.stock, _NO_EDGE))) for c in cells]
    targets = np.repeat(np.arange(len(cells)), list(map(len, ties)))
    return (
        Column.from_codes("", row_names, np.concatenate(ties)),
        Column.from_codes("", column_names, targets),
    )
