"""The fitted model and its file. It is differentially private, so it is as safe as its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.stored import StoredFormat
from reticent.synthesis.cells import Cells
from reticent.synthesis.dates import Order
from reticent.synthesis.fitting import weighted_tree
from reticent.synthesis.grid import Grid, Marginal
from reticent.synthesis.junction import JunctionTree, cells_with

SYNTHESIZER = StoredFormat("synthesizer", 1)
#: Far past any model that we fit. A larger one is damaged, and would fill the memory.
_MOST_CELLS = 20_000_000


@dataclass(frozen=True)
class TableModel:
    #: The file that its rows are written to, where there are several.
    file: str
    #: The columns that are written, in order. ``key`` is among them in linked tables.
    names: Sequence[str]
    key: str | None
    #: What is modelled: own columns, then those ``inherited`` from the table of people, or else
    #: one for each other table, which tells how many rows a person has there.
    cells: Sequence[Cells]
    inherited: Sequence[str]
    grid: Grid
    marginals: Sequence[Marginal]
    weights: Sequence[Floats]
    orders: Sequence[Order]
    #: The noisy number of rows, and the most that were used of one person's.
    rows: int
    max_rows: int

    @cached_property
    def tree(self) -> JunctionTree:
        return weighted_tree(self.grid, self.marginals, self.weights)

    def place(self, name: str) -> int:
        return [cells.name for cells in self.cells].index(name)

    def to_dict(self) -> dict[str, Any]:
        plain = ("file", "names", "key", "inherited", "marginals", "rows", "max_rows")
        return {name: getattr(self, name) for name in plain} | {
            "cells": [asdict(cells) for cells in self.cells],
            "levels": [[groups.tolist() for groups in column] for column in self.grid.levels],
            "weights": [weights.tolist() for weights in self.weights],
            "orders": [asdict(order) for order in self.orders],
        }

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "TableModel":
        levels = [[np.array(groups, np.int64) for groups in own] for own in content.pop("levels")]
        content |= {
            "cells": [Cells(**cells) for cells in content["cells"]],
            "marginals": [tuple(marginal) for marginal in content["marginals"]],
            "weights": [np.array(weights, np.float64) for weights in content["weights"]],
            "orders": [Order(**order) for order in content["orders"]],
        }
        model = cls(grid=Grid(levels), **content)
        if not model._is_sound():
            raise ValueError
        return model

    def _is_sound(self) -> bool:
        """Kernels check no index, so a file must be checked before they see it."""
        grid = self.grid
        for cells, own in zip(self.cells, grid.levels, strict=True):
            if (
                not np.array_equal(own[0], np.arange(len(cells)))
                or (np.diff(cells.edges) < 1).any()
            ):
                return False
            for fine, coarse in pairwise(own):
                nested = (
                    len(set(zip(fine.tolist(), coarse.tolist(), strict=True))) == fine.max() + 1
                )
                if not nested or set(coarse.tolist()) != set(range(coarse.max() + 1)):
                    return False
        for marginal, weights in zip(self.marginals, self.weights, strict=True):
            if not marginal or min(marginal) < 0 or grid.finest(marginal) != marginal:
                return False
            if weights.shape != (grid.size(marginal),) or not np.isfinite(weights).all():
                return False
        modelled = {self.key, *(cells.name for cells in self.cells)}
        return (
            Path(self.file).name == self.file
            and all(isinstance(name, str) for name in self.names)
            and all(isinstance(cells.decimals, int) for cells in self.cells)
            and self.max_rows > 0
            and {*self.names, *self.inherited} <= modelled
            and cells_with(grid, self.marginals)(()) <= _MOST_CELLS
        )


def count_name(file: str) -> str:
    """The column of the table of people that tells how many rows each has in another."""
    return f"rows in {file}"


@dataclass(frozen=True)
class Synthesizer:
    #: One table; or the people, and then the tables about them.
    tables: Sequence[TableModel]
    epsilon: float
    delta: float
    #: The rho that was spent, by purpose.
    spent: Mapping[str, float]
    #: The rules, as they were declared.
    never: Sequence[str]
    #: Whether a codebook gave every column's type.
    declared: bool

    def write(self, path: Path) -> None:
        SYNTHESIZER.write(path, vars(self) | {"tables": [table.to_dict() for table in self.tables]})

    @classmethod
    def read(cls, path: Path) -> "Synthesizer":
        with SYNTHESIZER.open(path) as content:
            tables = [TableModel.from_dict(table) for table in content.pop("tables")]
            for table in tables[1:]:
                for name in (count_name(table.file), *table.inherited):
                    tables[0].place(name)
            model = cls([tables[0], *tables[1:]], **content)
            if not model._is_sound():
                raise ValueError
            return model

    def _is_sound(self) -> bool:
        spent = min(self.spent.values(), default=0)
        rules = all(isinstance(rule, str) for rule in self.never)
        return self.epsilon > 0 and 0 < self.delta < 1 and spent >= 0 and rules
