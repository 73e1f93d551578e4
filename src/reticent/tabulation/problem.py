"""A table's cells, which of them are sensitive, and how far each of those must be able to move."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from reticent.core.arrays import Array, Bools, Ints

NOBODY = -1


class Duty(NamedTuple):
    """The attacker must be unable to rule out that the cell is greater, or less, by this much."""

    cell: int
    change: int
    #: Cells that must stay as they are, so that their sum with this one changes too.
    pooled: tuple[int, ...] = ()


@dataclass(frozen=True)
class Problem:
    """Each array is flat, over all cells and margins."""

    shape: tuple[int, ...]
    values: Ints
    #: What hiding the cell loses: its value, or with negative amounts their absolute sum.
    sizes: Ints
    #: How far the cell could fall without contradicting what everyone knows.
    room: Ints
    #: How far an inner cell could fall with all its margins.
    drops: Ints
    #: The cell's sole contributor, who knows its value.
    owners: Ints
    empty: Bools
    duties: list[Duty]
    #: For each rule, the cells that it finds sensitive.
    reasons: dict[str, Bools]
    #: For a pattern, the duties of the lines whose hidden cells are sensitive taken together.
    pool_duties: Callable[[Bools], list[Duty]]

    @cached_property
    def primary(self) -> Bools:
        return np.asarray(np.any(list(self.reasons.values()), axis=0))

    @cached_property
    def usable(self) -> Bools:
        """An empty cell is never hidden for another's sake: the attacker may know it is empty."""
        return self.primary | (self.sizes > 0)

    @cached_property
    def equations(self) -> Any:
        """A row for each line of the table: its cells less its margin make zero."""
        from scipy import sparse

        blocks = []
        for axis, length in enumerate(self.shape):
            before, after = math.prod(self.shape[:axis]), math.prod(self.shape[axis + 1 :])
            line = sparse.csr_array([[1.0] * (length - 1) + [-1.0]])
            blocks.append(
                sparse.kron(sparse.kron(sparse.eye(before), line, "csr"), sparse.eye(after), "csr")
            )
        return sparse.vstack(blocks, "csc")

    def threats(self, duty: Duty, owners: frozenset[int]) -> frozenset[int]:
        """Those of these owners whom the duty is against."""
        if duty.pooled or not (owners := owners - {NOBODY}):
            return frozenset()
        if self.empty[cells := self.within(duty.cell)].all():
            # Whoever is alone in a margin knows which of its cells are empty.
            ends = zip(np.unravel_index(cells, self.shape), self.shape, strict=True)
            above: Any = itertools.product(*((at, length - 1) for at, length in ends))
            whose = self.owners.reshape(self.shape)
            return owners.difference(*(np.ravel(whose[place]).tolist() for place in above))
        # Nothing hides a cell from its owner, or lets a margin fall below someone's own part.
        inside = set(self.owners[cells].tolist())
        return owners - inside if duty.change < 0 or len(inside) == 1 else owners

    def within(self, cell: int) -> Ints:
        """The inner cells that can carry a change of this one: empty ones only if no others can."""
        place = zip(np.unravel_index(cell, self.shape), self.shape, strict=True)
        spans = [np.arange(at) if at == length - 1 else np.array([at]) for at, length in place]
        cells: Ints = np.ravel(np.ravel_multi_index(np.ix_(*spans), self.shape))
        cells = np.compress(self.usable[cells], cells)
        return cells if self.empty[cells].all() else np.compress(~self.empty[cells], cells)


def with_margins(inner: Array, total: Callable[..., Array] = np.sum) -> Array:
    for axis in range(inner.ndim):
        inner = np.concatenate([inner, total(inner, axis, keepdims=True)], axis)
    return inner


def inner_of(cells: Array) -> Array:
    return cells[(slice(-1),) * cells.ndim]
