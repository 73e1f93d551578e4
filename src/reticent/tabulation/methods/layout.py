"""All cells of all tables, each numbered once, and the lines in which they add up."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Ints
from reticent.tabulation.io.axes import Axis, Shape


class Lines(NamedTuple):
    #: A matrix with a row for each line, which marks the cells that add up to its margin.
    members: Any
    margins: Ints
    axes: Ints


def row_of(matrix: Any, row: int) -> Ints:
    """The columns that a row of a CSR matrix marks."""
    columns: Ints = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
    return columns


def marking(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    """A CSR matrix of ones, however often a place is named."""
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.int8)


@dataclass(frozen=True)
class Layout:
    """A cell is a node of every axis: the root, on those that its table lacks.

    Atoms are cells too. With several tables they are finer than any, and are never published.
    """

    axes: Sequence[Axis]
    shapes: Sequence[Shape]
    atoms: Ints

    @cached_property
    def strides(self) -> Ints:
        """A cell's key is the sum of its nodes, each times its axis's stride."""
        return np.array([math.prod(map(len, self.axes[k + 1 :])) for k in range(len(self.axes))])

    @cached_property
    def keys(self) -> Ints:
        """In order: a cell's number is its place here."""
        if len(self.shapes) == 1:
            return np.arange(self.shapes[0].size)
        tables = map(self._table_keys, self.shapes)
        return np.unique(np.concatenate([self.atoms @ self.strides, *tables]))

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Ints) -> Ints:
        return keys if len(self.shapes) == 1 else np.searchsorted(self.keys, keys)

    def nodes(self, cells: Any, axis: int) -> Any:
        return self.keys[cells] // self.strides[axis] % len(self.axes[axis])

    @cached_property
    def tables(self) -> list[Ints]:
        """Each table's cells, in its own order."""
        return [self.find(self._table_keys(shape)) for shape in self.shapes]

    @cached_property
    def in_a_table(self) -> Bools:
        return np.bincount(np.concatenate(self.tables), minlength=len(self)) > 0

    @cached_property
    def atom_cells(self) -> Ints:
        return self.find(self.atoms @ self.strides)

    @cached_property
    def firsts(self) -> list[Ints]:
        """For each axis and node, the first of the nodes under it, which run up to itself."""
        firsts = [np.arange(len(axis)) for axis in self.axes]
        for axis, first in zip(self.axes, firsts, strict=True):
            for node, parent in enumerate(axis.parents[:-1].tolist()):
                first[parent] = min(first[parent], first[node])
        return firsts

    def _places(self, shape: Shape) -> tuple[list[int], int]:
        """Where a table's axes are, and what the roots of the others add to its keys."""
        places = [self.axes.index(axis) for axis in shape.axes]
        others = set(range(len(self.axes))) - set(places)
        return places, sum(self.axes[k].root * int(self.strides[k]) for k in others)

    def _table_keys(self, shape: Shape) -> Ints:
        places, rest = self._places(shape)
        steps = np.ix_(*(np.arange(len(self.axes[k])) * self.strides[k] for k in places))
        return np.ravel(sum(steps) + rest)

    def above(self, atoms: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Pairs of a table's cell and the place among ``atoms`` of one that it contains."""
        for shape in self.shapes:
            places, rest = self._places(shape)
            chains = [ancestors(self.axes[k], atoms[:, k]) for k in places]
            for nodes in itertools.product(*chains):
                there = np.flatnonzero(np.min(nodes, axis=0) >= 0)
                yield self.find(self.strides[places] @ np.array(nodes)[:, there] + rest), there

    @cached_property
    def contains(self) -> Any:
        """A matrix that marks, for each cell, its atoms."""
        pairs = [(self.atom_cells, np.arange(len(self.atoms))), *self.above(self.atoms)]
        cells, atoms = map(np.concatenate, zip(*pairs, strict=True))
        return marking(cells, atoms, (len(self), len(self.atoms)))

    @cached_property
    def containing(self) -> Any:
        """A matrix that marks, for each atom, its cells."""
        return self.contains.T.tocsr()

    @cached_property
    def lines(self) -> Lines:
        members, names = [], []
        for shape, cells in zip(self.shapes, self.tables, strict=True):
            for k in self._places(shape)[0]:
                nodes = self.nodes(cells, k)
                below = nodes != self.axes[k].root
                rise = (self.axes[k].parents[nodes] - nodes)[below] * self.strides[k]
                members.append(cells[below])
                names.append(self.find(self.keys[cells[below]] + rise) * len(self.axes) + k)
        distinct, line = np.unique(np.concatenate(names), return_inverse=True)
        marks = marking(line, np.concatenate(members), (len(distinct), len(self)))
        return Lines(marks, *np.divmod(distinct, len(self.axes)))

    @cached_property
    def equations(self) -> Any:
        """A CSC matrix whose every row, times the cells, makes zero."""
        members, margins, _ = self.lines
        # The inner cells of linked tables are tied to each other through their atoms.
        inner = np.setdiff1d(np.arange(len(self)), np.concatenate([margins, self.atom_cells]))
        every = sparse.eye_array(len(self), format="csr")
        parts = sparse.vstack([members, self.contains[inner] @ every[self.atom_cells]])
        return sparse.csc_array(parts - every[np.concatenate([margins, inner])])


def ancestors(axis: Axis, leaves: Ints) -> list[Ints]:
    """The leaves, their parents and so on. A chain that has passed the root goes on with -1."""
    chain, parents = [leaves], np.append(axis.parents, -1)
    for _ in range(axis.height):
        chain.append(parents[chain[-1]])
    return chain
