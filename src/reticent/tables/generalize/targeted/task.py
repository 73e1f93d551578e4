"""A problem as the targeted searches see it, and the boxes that they return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.io.table import group_codes
from reticent.privacy.schemes import LEAST_NAMED, Scheme
from reticent.tables.generalize.search.problem import Problem
from reticent.tables.generalize.targeted.scales import (
    Scale,
    category_scale,
    node_scale,
    ordered_scale,
)


@dataclass(frozen=True)
class Task:
    """A unit is one of the problem's combinations, which tell the target's classes apart."""

    problem: Problem
    scales: list[Scale]
    #: For each column and unit.
    atoms: Array
    #: Each unit's class.
    labels: Ints
    #: Whether the table will be joined on the target, so that each class of a group must pass.
    joinable: bool = False
    #: The classes that every group must hold.
    everywhere: tuple[int, ...] = ()

    @classmethod
    def of(cls, problem: Problem, target: str, schemes: Mapping[str, Scheme]) -> "Task":
        table = problem.counts.distinct
        labels = table[target].codes.astype(np.int32)
        scales = [_scale(problem, name, schemes[name], labels) for name in problem.hierarchies]
        atoms = np.empty((len(scales), len(labels)), np.uint16)
        for row, scale, name in zip(atoms, scales, problem.hierarchies, strict=True):
            row[:] = scale.atom[table[name].codes]
        return cls(problem, scales, atoms, labels)

    @cached_property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @cached_property
    def owner(self) -> Ints:
        """Whose each unit is, or nothing where a person's rows may part."""
        owner = self.problem.owner
        return np.zeros(0, np.int32) if owner is None else owner.astype(np.int32)

    @property
    def plain(self) -> bool:
        """Whether counting rows is all that the models need."""
        return not (len(self.problem.counters[0].counter) or self.problem.person)

    @cached_property
    def prior(self) -> Floats:
        """Each class's share."""
        return np.asarray(np.bincount(self.labels, self.problem.counts.rows) / self.problem.rows)

    def sample(self, size: int) -> Ints:
        """So many units, or all. The same in every run, whatever the order of the rows."""
        return np.sort(np.random.default_rng(0).permutation(len(self.labels))[:size])

    def class_counts(self, units: Ints) -> Floats:
        """Rows by unit and class."""
        return np.eye(self.classes)[self.labels[units]] * self.problem.counts.rows[units, None]

    @property
    def room(self) -> int:
        """The most rows that may be suppressed."""
        return min(self.problem.suppress, self.problem.rows - 1)

    def cells(self, group: Ints) -> Ints:
        """The sets of units in which the models must hold."""
        return group * self.classes + self.labels if self.joinable else group

    def counts(self, column: int) -> Floats:
        """Rows by atom and class."""
        return _by_class(self.atoms[column], self.labels, self.problem.counts.rows)


@dataclass(frozen=True)
class Boxes:
    #: Each unit's group, or -1 if it is suppressed.
    group: Ints
    #: For each column and group, the first and last atom of its cell.
    low: Ints
    high: Ints
    facts: Mapping[str, Any] = field(default_factory=dict)


def _by_class(codes: Array, labels: Ints, rows: Ints) -> Floats:
    classes, codes = int(labels.max()) + 1, codes.astype(np.int64)
    counts = np.bincount(codes * classes + labels, rows, (codes.max() + 1) * classes)
    return np.asarray(counts, float).reshape(-1, classes)


def _scale(problem: Problem, name: str, scheme: Scheme, labels: Ints) -> Scale:
    column, tree = problem.counts.distinct[name], problem.hierarchies[name]
    if scheme.get("given") or scheme["kind"] == "prefixes":
        return node_scale(tree)
    counts = _by_class(column.codes, labels, problem.counts.rows)
    if tree.ordered:
        return ordered_scale(column, scheme, tree, counts.sum(1))
    least = max(problem.counters[1].k, LEAST_NAMED)
    return category_scale(counts, holders(problem, name), least)


def holders(problem: Problem, name: str) -> Floats:
    """How many people hold each of a column's values."""
    codes = problem.counts.distinct[name].codes
    if not problem.person:
        return np.asarray(np.bincount(codes, problem.counts.rows), float)
    owner = problem.counts.distinct[problem.person].codes
    return np.bincount(codes[group_codes([codes, owner], len(owner))[1]]).astype(float)
