"""The shape of a table: each side is a tree of labels, and each inner node has a subtotal."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reticent.core.arrays import Ints

TOTAL, OTHER, MISSING = "Total", "(other)", "(missing)"

#: A node's labels, from the outermost to its own. The grand total's is empty.
Trail = tuple[str, ...]

_LIKE_TOTAL = re.compile(r"total( \(category\))*", re.IGNORECASE)


def spell(text: str) -> str:
    """A category's label, which is never taken for the margin's."""
    return f"{text} (category)" if _LIKE_TOTAL.fullmatch(text) else text


@dataclass(frozen=True)
class Axis:
    """One variable, with or without a hierarchy, or several that nest in each other."""

    columns: tuple[str, ...]
    #: Each node comes right after all that lies under it, so the grand total is last.
    trails: tuple[Trail, ...]

    @classmethod
    def from_leaves(cls, columns: Sequence[str], leaves: Iterable[Sequence[str]]) -> "Axis":
        """Siblings keep the order in which they first come."""
        tree: dict[str, Any] = {}
        for leaf in leaves:
            branch = tree
            for label in leaf:
                branch = branch.setdefault(label, {})

        def walk(branch: dict[str, Any], trail: Trail) -> Iterable[Trail]:
            for label, below in branch.items():
                yield from walk(below, (*trail, label))
            yield trail

        return cls(tuple(columns), tuple(walk(tree, ())))

    def __len__(self) -> int:
        return len(self.trails)

    @property
    def root(self) -> int:
        return len(self.trails) - 1

    @cached_property
    def nodes(self) -> dict[Trail, int]:
        return {trail: node for node, trail in enumerate(self.trails)}

    @cached_property
    def parents(self) -> Ints:
        """The root's is -1."""
        return np.array([self.nodes[trail[:-1]] if trail else -1 for trail in self.trails])

    @cached_property
    def leaves(self) -> Ints:
        return np.setdiff1d(np.arange(len(self)), self.parents)

    @cached_property
    def height(self) -> int:
        return max(map(len, self.trails))

    def column_of(self, node: int) -> str:
        """The variable whose value a node's own label is."""
        return self.columns[min(len(self.trails[node]), len(self.columns)) - 1]

    def labels(self, node: int) -> tuple[str, ...]:
        """What a node's line shows in each column."""
        trail = self.trails[node]
        if len(self.columns) == 1:
            return trail[-1:] or (TOTAL,)
        return trail + (TOTAL,) * (len(self.columns) - len(trail))


@dataclass(frozen=True)
class Shape:
    """One table. Its cells are numbered through its axes, the last one fastest."""

    down: tuple[Axis, ...]
    across: tuple[Axis, ...] = ()

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.down + self.across

    @property
    def columns(self) -> list[str]:
        return [column for axis in self.axes for column in axis.columns]

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes))

    @property
    def size(self) -> int:
        return math.prod(self.lengths)

    @cached_property
    def inner(self) -> Ints:
        """The cells that are no total of others."""
        leaves = np.ix_(*(axis.leaves for axis in self.axes))
        return np.ravel(np.ravel_multi_index(leaves, self.lengths))

    def labels(self, cell: int) -> list[str]:
        place = zip(self.axes, np.unravel_index(cell, self.lengths), strict=True)
        return [label for axis, node in place for label in axis.labels(int(node))]
