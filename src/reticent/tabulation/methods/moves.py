"""Moves: changes to hidden cells that keep every line adding up, so nobody can rule them out."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Floats, Ints
from reticent.tabulation.methods.layout import row_of
from reticent.tabulation.methods.problem import Duty, Problem
from reticent.tabulation.methods.sensitivity import NOBODY
from reticent.tabulation.rules import WHOLE_STEPS
from reticent.tabulation.solver import Program

#: Small costs that keep moves short, and away from cells whose owners would see through them.
HIDDEN_COST, OWNED_COST = 1e-4, 1e-3
TINY, _FAR = 1e-9, 1e6
#: Effort spent on a move in whole numbers. Where it is not enough, more is hidden.
_DIVES, _SEARCHED_CELLS, _NODES = 16, 150, 200
#: Setting a program up takes about as long as so many pivots.
_SETUP_PIVOTS = 30


class Changes(NamedTuple):
    cells: Ints
    amounts: Floats


class Mover:
    """Finds the cheapest move within some cells, by a linear program of rises and falls."""

    def __init__(self, problem: Problem, among: Bools) -> None:
        self._problem, self.cells = problem, np.flatnonzero(among & problem.usable)
        columns = problem.layout.equations[:, self.cells]
        self._lines = np.unique(columns.indices)
        self._matrix, self._zeros = columns[self._lines], np.zeros(len(self._lines))
        both = sparse.hstack([self._matrix, -self._matrix])
        self._program = Program(both, self._zeros, self._zeros, presolve="off")
        #: What the last failure showed: no move at all, none in whole numbers, or nothing.
        self.failure: Literal["any", "whole", "unknown"] = "unknown"
        #: What the last search took, in pivots times cells.
        self.effort = 0

    def find(self, duty: Duty, owner: int, hidden: Bools, prices: Floats | None) -> Changes | None:
        """With ``prices``, cells that are not hidden yet may move too."""
        before = self._program.work
        changes = self._solve(duty, owner, hidden, prices)
        self.effort = (self._program.work - before + _SETUP_PIVOTS) * len(self.cells)
        if changes is None:
            return None
        moved = np.abs(changes) > TINY * abs(duty.change)
        return Changes(self.cells[moved], changes[moved])

    def _solve(self, duty: Duty, owner: int, hidden: Bools, prices: Floats | None) -> Floats | None:
        figures, step = self._problem.figures[duty.measure], max(1, abs(duty.change) / WHOLE_STEPS)
        need, free, owners = abs(duty.change) / step, hidden[self.cells], figures.owners[self.cells]
        allowed = figures.usable[self.cells] & (free | (prices is not None))
        if owner != NOBODY:
            allowed &= owners != owner
        falls = np.where(allowed, np.minimum(figures.room_for(duty)[self.cells] / step, _FAR), 0)
        high = np.array([np.where(allowed, np.inf, 0), falls])
        costs = np.tile(np.where(owners == NOBODY, HIDDEN_COST, OWNED_COST), (2, 1))
        if prices is not None:
            # A cell costs the same however far it moves, so one that cannot go far is dearer.
            costs += np.where(free, 0, prices[self.cells])
            costs[1] *= np.where(free, 1, need / np.clip(falls, need / 100, need))
        target = np.isin(self.cells, duty.cells) * np.sign(duty.change)
        if not target.any():
            self.failure = "unknown"
            return None
        ends = np.array([need]), np.array([np.inf])
        self._program.ask(sparse.csr_array(np.append(target, -target)[None]), *ends)
        low = np.zeros(high.size)
        found = self._program.solve(costs.ravel(), low, high.ravel())
        self.failure = "any" if self._program.impossible else "unknown"
        if found is None:
            return None
        if step > 1:
            return (found[: len(free)] - found[len(free) :]) * step
        # With three variables or more the cheapest move may be in fractions, and so impossible.
        found = self._dive(found, costs.ravel(), low, high.flatten())
        if found is not None:
            return np.rint(found[: len(free)] - found[len(free) :])
        if len(self.cells) > _SEARCHED_CELLS:
            return None
        program = Program(self._matrix, self._zeros, self._zeros, mip_max_nodes=_NODES).whole()
        program.ask(sparse.csr_array(target[None]), *ends)
        found = program.solve(np.zeros(program.size), -high[1], high[0])
        self.failure = "whole" if program.impossible else "unknown"
        return None if found is None else np.rint(found)

    def _dive(self, found: Floats, costs: Floats, low: Floats, high: Floats) -> Floats | None:
        """Round one change after another: up if that leaves a move, or else down."""
        for _ in range(_DIVES):
            fractions = np.where(np.abs(found - np.rint(found)) > 1e-6, found % 1, 0)
            if not fractions[at := fractions.argmax()]:
                return found
            least, low[at] = low[at], np.ceil(found[at])
            high[(at + len(self.cells)) % len(high)] = 0
            if (rounded := self._program.solve(costs, low, high, warm=True)) is None:
                low[at], high[at] = least, np.floor(found[at])
                if (rounded := self._program.solve(costs, low, high, warm=True)) is None:
                    break
            found = rounded
        return None

    def obstacle(self) -> Floats | None:
        """Where there was no move at all: the sum of lines that shows it, as each cell's weight."""
        *lines, target = self._program.ray()
        if abs(target) < TINY:
            return None
        return np.asarray(np.array(lines) @ self._problem.layout.equations[self._lines] / target)


def through_margins(problem: Problem, duty: Duty, owner: int) -> Changes | None:
    """Atoms change with all their cells. Only an earlier table can forbid this move."""
    figures, layout, left = problem.figures[duty.measure], problem.layout, duty.change
    atoms = np.concatenate([figures.carriers(cell) for cell in duty.cells])
    amounts = np.zeros(len(layout))
    for atom in atoms[np.argsort(-figures.drops[atoms], kind="stable")].tolist():
        if left and (owner == NOBODY or figures.owners[layout.atom_cells[atom]] != owner):
            part = max(left, -int(figures.drops[atom]))
            amounts[row_of(layout.containing, atom)] += part
            left -= part
    cells = np.flatnonzero(amounts)
    return None if left or problem.frozen[cells].any() else Changes(cells, amounts[cells])
