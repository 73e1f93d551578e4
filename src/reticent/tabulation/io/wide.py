"""The wide layout, as a table is printed: subtotals above their parts, and totals last."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError
from reticent.io.table import Column, Table
from reticent.tabulation.io.axes import TOTAL, Axis, Shape
from reticent.tabulation.io.published import DAMAGED, label_columns

Rows = Sequence[Sequence[str]]


class Stub(NamedTuple):
    """A label at the start of a row."""

    text: str
    indent: int
    is_total: bool


@dataclass(frozen=True)
class Wide:
    shape: Shape
    #: The names of the figures that each cell has.
    figures: Sequence[str]

    @cached_property
    def stubs(self) -> list[tuple[Stub, ...]]:
        return list(itertools.product(*map(_stubs, self.shape.down)))

    @cached_property
    def header(self) -> list[list[str]]:
        """A row for each axis across, and one for the figures' names if they are needed."""
        shape, levels = self.shape, []
        for axis in shape.across:
            trails = [axis.trails[node] for node in _printing_order(axis)]
            parts = trails if len(axis.columns) > 1 else [trail[-1:] for trail in trails]
            levels.append([": ".join(part) or TOTAL for part in parts])
        if len(self.figures) > 1 or not levels:
            levels.append(list(self.figures))
        rows = [
            [*[""] * len(shape.down), *row] for row in zip(*itertools.product(*levels), strict=True)
        ]
        rows[-1][: len(shape.down)] = [" / ".join(axis.columns) for axis in shape.down]
        return rows

    @cached_property
    def _cells(self) -> Ints:
        """The cells' numbers, as they are printed."""
        orders = np.ix_(*map(_printing_order, self.shape.axes))
        return np.ravel(np.ravel_multi_index(orders, self.shape.lengths))

    def body(self, long: Table) -> Rows:
        """The figures of a table in the long layout, a row for each stub."""
        texts = np.array([long[name].texts() for name in self.figures], object)
        return list(texts.T[self._cells].reshape(len(self.stubs), -1).tolist())

    def marks(self, cells: Bools) -> list[list[bool]]:
        """One flag for each cell, laid out as ``body`` is."""
        flags = np.repeat(cells[self._cells], len(self.figures))
        return list(flags.reshape(len(self.stubs), -1).tolist())

    def to_long(self, rows: Rows) -> Table:
        """From the rows of a file: the header, and then each stub with its figures."""
        top, left = len(self.header), len(self.shape.down)
        labels = [[stub.text for stub in stubs] for stubs in self.stubs]
        if (
            [list(row) for row in rows[:top]] != self.header
            or [list(row[:left]) for row in rows[top:]] != labels
            or {len(row) for row in rows} != {len(self.header[0])}
        ):
            raise InputError(DAMAGED)
        printed = np.array([row[left:] for row in rows[top:]], object).reshape(self.shape.size, -1)
        figures = zip(self.figures, printed[np.argsort(self._cells)].T.tolist(), strict=True)
        return Table([*label_columns(self.shape), *(Column.from_texts(*pair) for pair in figures)])


def _printing_order(axis: Axis) -> list[int]:
    firsts = {trail[:n]: None for trail in axis.trails for n in range(1, len(trail) + 1)}
    return [*(axis.nodes[trail] for trail in firsts), axis.root]


def _stubs(axis: Axis) -> list[Stub]:
    totals = set(axis.parents.tolist())
    trails = ((node, axis.trails[node] or (TOTAL,)) for node in _printing_order(axis))
    return [Stub(trail[-1], len(trail) - 1, node in totals) for node, trail in trails]
