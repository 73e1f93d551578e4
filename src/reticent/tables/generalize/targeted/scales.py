"""Each quasi-identifier as a row of atoms, between which a search may cut. A cell is a run of them.

Numbers and dates are cut on lines of a round grid. Categories stand in the order of what they say
about the target. A given hierarchy, or a postcode's, is cut only into whole nodes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.io.table import Column
from reticent.privacy.cells import range_cell
from reticent.privacy.hierarchy import Hierarchy
from reticent.privacy.schemes import Scheme, grid_of

MOST_ATOMS = 128
MOST_NODES = 1024
#: The depth of a boundary that may be cut without its like.
FREE = 255
#: The finest grid has at least so many lines across the usual values, and under ten times that.
_LINES = 100
_DECIMAL_STEPS = [m * 10**power for power in range(18) for m in (1, 2, 5)]
_MONTH_STEPS = [1, 3, 6, *(12 * step for step in _DECIMAL_STEPS[:13])]


@dataclass(frozen=True)
class Grid:
    """Where an ordered column's atoms lie, in whole units such as tenths, days or months."""

    #: The unit of each of the column's values.
    units: Ints
    #: The first unit of every ordered atom but the first.
    lines: list[int]
    steps: Sequence[int]
    #: One unit as a range.
    name: Callable[[int], str]

    def span(self, held: Bools) -> tuple[int, int]:
        """The first and last unit of a coarse frame round the values that are ``held``."""
        low, high = int(self.units[held].min()), int(self.units[held].max())
        step = next(step for step in self.steps if step >= max((high - low) / 2, 5))
        return low // step * step, (high // step + 1) * step - 1

    def cell(self, first: int, last: int) -> str:
        low, high = self.name(first)[1:].partition("..")[0], self.name(last).partition("..")[2]
        return range_cell(low, high[:-1])


@dataclass(frozen=True)
class Scale:
    #: The atom of each of the column's values.
    atom: Ints
    #: For each boundary between atoms. Cutting one cuts those of its depth or less around it.
    depth: Array
    #: For each boundary; of several that part the same rows, the roundest is taken.
    roundness: Ints
    grid: Grid | None = None
    #: Where cells are the nodes of the column's hierarchy, the atom of each of its leaves.
    leaves: Ints | None = None

    @property
    def size(self) -> int:
        return len(self.depth) + 1


def node_scale(tree: Hierarchy) -> Scale:
    level = next(n for n, path in enumerate(tree.paths) if path[-1] - path[0] < MOST_NODES)
    path = tree.paths[level] - tree.paths[level, 0]
    ends = np.flatnonzero(np.diff(path))
    depth = tree.height - 1 - tree.level[tree.common(ends, ends + 1)]
    return Scale(path[tree.leaf_of_value], depth, np.zeros_like(ends), leaves=path)


def ordered_scale(column: Column, scheme: Scheme, tree: Hierarchy, rows: Floats) -> Scale:
    """``rows`` hold each value. Values without a place in the order come last, and stand alone."""
    leaf = tree.leaf_of_value
    present = leaf < tree.ordered
    blanked = [value if held else "" for value, held in zip(column.values, present, strict=True)]
    cells, name = grid_of(scheme, Column(column.name, blanked, column.codes))
    step, steps = 1, _DECIMAL_STEPS
    if scheme["kind"] == "dates":
        step = int(_usual_spread(cells(1)[present]) >= _LINES / 4)
        steps = _MONTH_STEPS if step else steps
    units = cells(step)
    finest = 1
    while steps is _DECIMAL_STEPS and 10 * finest * _LINES <= _usual_spread(units[present]):
        finest *= 10
    marks = _marks(units[present] // finest, rows[present])
    found = [_roundest(low, high, steps) for low, high in pairwise(marks.tolist())]
    lines, apart = [line * finest for line, _ in found], int((~present).sum())
    atom = np.searchsorted(lines, units, side="right")
    return Scale(
        np.where(present, atom, len(lines) + 1 + leaf - tree.ordered),
        np.array([FREE] * len(lines) + [0] * apart),
        np.array([step for _, step in found] + [0] * apart, np.int64),
        Grid(units, lines, steps, lambda unit: name(step, unit, 0)),
    )


def _usual_spread(units: Ints) -> int:
    distinct = np.unique(units)
    return int(distinct[-1 - len(distinct) // 20] - distinct[len(distinct) // 20])


def _marks(units: Ints, rows: Floats) -> Ints:
    """The units that are held, or as many as may be, spaced evenly by rows and by rank."""
    distinct, of_value = np.unique(units, return_inverse=True)
    if len(distinct) <= MOST_ATOMS:
        return distinct
    reached = np.cumsum(np.bincount(of_value, rows) / rows.sum() + 1 / len(distinct))
    return np.unique(distinct[np.searchsorted(reached[:-1], np.linspace(0, 2, MOST_ATOMS))])


def _roundest(low: int, high: int, steps: Sequence[int]) -> tuple[int, int]:
    """The line above ``low`` and at most ``high`` on the coarsest grid, and that grid's step."""
    step = next(step for step in reversed(steps) if high // step > low // step)
    return (low // step + high // step + 1) // 2 * step, step


def category_scale(counts: Floats, people: Floats, least: int) -> Scale:
    """``counts`` are rows by value and class.

    A value's place tells about its holders' target, so values with under ``least`` are pooled.
    """
    common = np.argsort(-people, kind="stable")[: MOST_ATOMS - 1]
    common = common[people[common] >= least]
    # A pool that is small itself goes with the commonest value.
    pool = np.full(len(people), len(common) if people.sum() - people[common].sum() >= least else 0)
    pool[common] = np.arange(len(common))
    table = np.zeros((pool.max() + 1, counts.shape[1]))
    np.add.at(table, pool, counts)
    sizes = table.sum(1, keepdims=True)
    leaning = (table - sizes * table.sum(0) / table.sum()) / (sizes + counts.shape[1])
    direction = np.linalg.svd(leaning * np.sqrt(sizes), full_matrices=False)[2][0]
    along = np.round(leaning @ direction * np.sign(direction[np.abs(direction) > 1e-9][0]), 12)
    boundaries = len(table) - 1
    return Scale(
        np.argsort(np.argsort(along, kind="stable"))[pool],
        np.full(boundaries, FREE),
        np.zeros(boundaries, np.int64),
    )
