"""Columns as the model sees them: cells, in groups at several levels of detail."""

import math
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.kernels import lean

#: Variables in rising order, of different columns.
Marginal = tuple[int, ...]
#: The most groups at each level above the cells.
LEVEL_SIZES = (24, 10, 4)
#: A level is kept only if it has at most this share of the groups of the level below.
_SHRINKAGE = 0.75


def levels(counts: Floats, ordered: int) -> list[Ints]:
    """Each cell's group at each level, by merging the smallest groups again and again.

    The first ``ordered`` cells are ranges, and merge only with their neighbours.
    """
    found = [np.arange(len(counts))]
    groups, sizes = found[0].copy(), np.maximum(counts, 0)
    for most in LEVEL_SIZES:
        while len(sizes) > max(most, 2):
            pairs = []
            if ordered > 1:
                first = int((sizes[: ordered - 1] + sizes[1:ordered]).argmin())
                pairs.append((first, first + 1))
            if len(sizes) - ordered > 1:
                low, high = sorted(ordered + np.argpartition(sizes[ordered:], 1)[:2])
                pairs.append((low, high))
            kept, merged = min(pairs, key=lambda pair: sizes[pair[0]] + sizes[pair[1]])
            sizes[kept] += sizes[merged]
            sizes = np.delete(sizes, merged)
            groups = np.where(groups == merged, kept, groups - (groups > merged))
            ordered -= int(merged < ordered)
        if len(sizes) <= _SHRINKAGE * (found[-1].max() + 1):
            found.append(groups)
    return found


@dataclass(frozen=True)
class Grid:
    """A *variable* is one column at one level. A column's variables are numbered finest first."""

    #: For each column and level, each cell's group.
    levels: Sequence[Sequence[Ints]]

    @cached_property
    def groups(self) -> list[Ints]:
        return [groups for column in self.levels for groups in column]

    @cached_property
    def columns(self) -> Ints:
        """Each variable's column."""
        return np.repeat(np.arange(len(self.levels)), [len(column) for column in self.levels])

    @cached_property
    def _variables(self) -> list[list[int]]:
        return [np.flatnonzero(self.columns == n).tolist() for n in range(len(self.levels))]

    @cached_property
    def _settled(self) -> list[int]:
        """For each variable, a bit for itself and for each coarser one of its column."""
        return [
            sum(1 << coarser for coarser in own[level:])
            for own in self._variables
            for level in range(len(own))
        ]

    @cached_property
    def sizes(self) -> Ints:
        return np.array([groups.max() + 1 for groups in self.groups])

    def variables(self, column: int) -> list[int]:
        return self._variables[column]

    def within(self, column: int, most: int) -> int:
        """A column's finest variable with at most so many groups, or else its coarsest."""
        own = self.variables(column)
        return next((variable for variable in own if self.sizes[variable] <= most), own[-1])

    def size(self, marginal: Marginal) -> int:
        return math.prod(int(self.sizes[variable]) for variable in marginal)

    def finest(self, variables: Iterable[int]) -> Marginal:
        """Without those that a finer variable of the same column settles."""
        by_column = {self.columns[variable]: variable for variable in sorted(variables)[::-1]}
        return tuple(sorted(by_column.values()))

    def told(self, marginal: Marginal) -> int:
        """A bit for each variable that a marginal settles. What two both tell is their ``&``."""
        return sum(map(self._settled.__getitem__, marginal))

    def telling(self, told: int) -> Marginal:
        """The marginal that tells just so much."""
        return self.finest(bit for bit in range(told.bit_length()) if told >> bit & 1)

    def coarsening(self, fine: int, coarse: int) -> Ints:
        """For each group of one variable, its group in a coarser one of the same column."""
        found = np.empty(self.sizes[fine], np.int32)
        found[self.groups[fine]] = self.groups[coarse]
        return found

    def projection(self, whole: Marginal, part: Marginal) -> Ints:
        """For each cell of a marginal, the cell of a smaller one that it adds to."""
        index, stride = np.zeros(1, np.int32), 1
        coarser = {self.columns[variable]: variable for variable in part}
        for variable in reversed(whole):
            if (coarse := coarser.get(self.columns[variable])) is None:
                index = np.tile(index, self.sizes[variable])
            else:
                index = (self.coarsening(variable, coarse)[:, None] * stride + index).ravel()
                stride *= int(self.sizes[coarse])
        return index

    def coded(self, cells: Ints) -> Ints:
        """From each column's cells, a row for each column, to each variable's groups."""
        pairs = zip(self.groups, self.columns, strict=True)
        return np.array([groups.astype(np.uint16)[cells[column]] for groups, column in pairs])

    def packed(self, marginals: Sequence[Marginal]) -> tuple[Ints, Ints, Ints]:
        """For kernels: three variables and strides each, and where each table starts."""
        variables, strides = np.zeros((2, len(marginals), 3), np.int64)
        for place, marginal in enumerate(marginals):
            variables[place, : len(marginal)] = marginal
            strides[place, : len(marginal)] = [
                self.size(marginal[after + 1 :]) for after in range(len(marginal))
            ]
        return variables, strides, np.cumsum([0, *map(self.size, marginals)])


def count(coded: Ints, variables: Ints, strides: Ints, starts: Ints) -> Ints:
    """The tables of packed marginals, end to end."""
    counts, cores = np.zeros(starts[-1], np.int32), os.cpu_count() or 1
    cuts = np.linspace(0, len(variables), cores + 1).astype(int)

    def count_run(first: int, last: int) -> None:
        _count(coded, variables[first:last], strides[first:last], starts[first:], counts)

    with ThreadPoolExecutor(cores) as threads:
        list(threads.map(count_run, cuts[:-1], cuts[1:]))
    return counts


@lean
def _count(coded: Ints, variables: Ints, strides: Ints, starts: Ints, counts: Ints) -> None:
    for table in range(len(variables)):
        a, b, c = coded[variables[table, 0]], coded[variables[table, 1]], coded[variables[table, 2]]
        stride_a, stride_b, stride_c = strides[table, 0], strides[table, 1], strides[table, 2]
        start = starts[table]
        for row in range(len(a)):
            counts[
                np.uint64(start + a[row] * stride_a + b[row] * stride_b + c[row] * stride_c)
            ] += 1
