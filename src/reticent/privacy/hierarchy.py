"""A column's hierarchy: a tree over its values, each node with a label and a loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.privacy.cells import ANY, parse_cell, set_cell, value_cell


@dataclass(frozen=True)
class Hierarchy:
    """Leaves are in tree order, so every node is a run of leaves. Level 0 holds the leaves.

    A node's number is unique across levels. The top level is one node.
    """

    leaves: Sequence[str]
    #: ``paths[level, leaf]`` is the node above a leaf.
    paths: Ints
    #: The leaf of each of the column's values.
    leaf_of_value: Ints
    #: The label of the node at a level above a leaf, as a hierarchy file would hold it.
    name: Callable[[int, int], str]
    #: How many times each leaf counts towards loss: once for each of its lines in a file.
    lines: Ints
    #: How many of the first leaves are numbers or dates, in order and under grid ranges.
    ordered: int = 0

    @classmethod
    def from_levels(
        cls,
        leaves: Sequence[str],
        levels: Sequence[Ints],
        leaf_of_value: Ints,
        name: Callable[[int, int], str],
        lines: Ints | None = None,
        ordered: int = 0,
    ) -> "Hierarchy":
        """``levels`` gives each leaf's group on each level, from the leaves up to the top."""
        order = np.lexsort(levels)
        steps = np.ones((len(levels), len(leaves)), bool)
        steps[:, 1:] = np.diff(np.array(levels)[:, order]) != 0
        return cls(
            [leaves[leaf] for leaf in order.tolist()],
            (np.cumsum(steps, dtype=np.int32) - 1).reshape(steps.shape),
            np.argsort(order).astype(np.int32)[leaf_of_value],
            lambda level, leaf: name(level, int(order[leaf])),
            np.ones(len(leaves), np.int64) if lines is None else lines[order],
            ordered,
        )

    @property
    def height(self) -> int:
        return len(self.paths)

    @property
    def root(self) -> int:
        return int(self.paths[-1, 0])

    @cached_property
    def _starts(self) -> Ints:
        return np.flatnonzero(np.diff(self.paths.ravel(), prepend=-1))

    @cached_property
    def level(self) -> Ints:
        """Each node's level."""
        return self._starts // len(self.leaves)

    @cached_property
    def first(self) -> Ints:
        """Each node's first leaf."""
        return self._starts % len(self.leaves)

    @cached_property
    def last(self) -> Ints:
        """Each node's last leaf."""
        return np.asarray((np.append(self._starts[1:], self.paths.size) - 1) % len(self.leaves))

    def ancestors(self, height: int) -> Ints:
        """For so many levels and each node, the node above it there, or itself if it is higher."""
        levels = np.maximum(np.arange(height)[:, None], self.level)
        return np.asarray(self.paths[np.minimum(levels, self.height - 1), self.first])

    def loss_between(self, low: Ints, high: Ints) -> Floats:
        """The share of the other leaves that a run of nodes could be mistaken for."""
        before = np.concatenate([[0], np.cumsum(self.lines)])
        covered = before[self.last[high] + 1] - before[self.first[low]]
        exact = (low == high) & (self.level[low] == 0)
        return np.where(exact, 0, (covered - 1) / max(before[-1] - 1, 1))

    @cached_property
    def loss(self) -> Floats:
        """Each node's loss, from 0 for a leaf to 1 for the top."""
        nodes = np.arange(self.root + 1)
        return self.loss_between(nodes, nodes)

    def common(self, low: Ints, high: Ints, floor: int = 0) -> Ints:
        """The lowest node above both of each pair of leaves, on the level ``floor`` or higher."""
        level = np.zeros(len(low), np.int64)
        for path in self.paths:
            level += path[low] != path[high]
        return self.paths[np.maximum(level, floor), low]

    def label(self, node: int, released: Bools) -> tuple[str, dict[str, Any] | None]:
        """A node's cell, and its meaning where the cell does not explain itself.

        Neither names a leaf that is not ``released``: it may be a suppressed person's alone.
        """
        level, first, last = int(self.level[node]), int(self.first[node]), int(self.last[node])
        if level == 0 or len(self.leaves) == 1:
            return value_cell(self.leaves[first]), None
        name = self.name(level, first)
        if first == last and name == self.leaves[first]:
            return value_cell(name), None
        cell = parse_cell(name)
        if cell.kind == "range" or cell.box or name == ANY:
            return name, None
        members = [*compress(self.leaves[first : last + 1], released[first : last + 1])]
        if cell.kind == "set":
            return set_cell(sorted(members)) if len(members) > 1 else value_cell(members[0]), None
        if name.endswith(ANY):
            prefix = parse_cell(name.rstrip(ANY)).values[:1]
            if prefix and all(member.startswith(prefix) for member in members):
                return name, {"prefix": prefix[0]}
        return name, {"values": members}

    def topped_by_any(self) -> "Hierarchy":
        """With ``*`` in place of whatever word a user's own hierarchy ends in."""
        top, name = self.height - 1, self.name
        return replace(self, name=lambda level, leaf: ANY if level == top else name(level, leaf))

    def rows(self) -> list[list[str]]:
        """The hierarchy in ARX's layout."""
        names = [self.name(*node) for node in zip(self.level, self.first, strict=True)]
        return [
            [leaf, *(names[node] for node in path[1:])]
            for leaf, path in zip(self.leaves, self.paths.T.tolist(), strict=True)
        ]
