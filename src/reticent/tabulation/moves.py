"""Moves: changes to hidden cells that keep every line adding up, so that nobody can rule them out.

A duty is met when the outsider, and each owner of another cell, is left with a move that does it.
"""

from collections import defaultdict
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Floats, Ints
from reticent.tabulation.boxes import box_move
from reticent.tabulation.problem import NOBODY, Duty, Problem, with_margins
from reticent.tabulation.rules import WHOLE_STEPS
from reticent.tabulation.solver import Program

#: Small costs that keep moves short, and away from cells whose owners would see through them.
_HIDDEN_COST, _OWNED_COST = 1e-4, 1e-3
_TINY, _FAR = 1e-9, 1e6
#: Effort spent on a move in whole numbers. Where it is not enough, more is hidden.
_DIVES, _SEARCHED_CELLS, _NODES = 16, 150, 200


class Move(NamedTuple):
    cells: frozenset[int]
    owners: frozenset[int]
    #: The same cells in order, and the change of each.
    changes: tuple[Ints, Floats]


class Mover:
    """Finds the cheapest move within some cells, by a linear program of rises and falls."""

    def __init__(self, problem: Problem, among: Bools) -> None:
        self.cells = np.flatnonzero(among)
        columns = problem.equations[:, self.cells]
        self._lines = np.unique(columns.indices)
        self._equations, self._matrix = problem.equations, columns[self._lines]
        self._zeros = np.zeros(len(self._lines))
        both = sparse.hstack([self._matrix, -self._matrix])
        self._program = Program(both, self._zeros, self._zeros, presolve="off")
        self._owners, self._room = problem.owners[self.cells], problem.room[self.cells]
        self._base = np.where(self._owners == NOBODY, _HIDDEN_COST, _OWNED_COST)
        #: What the last failure showed: no move at all, none in whole numbers, or nothing.
        self.failure: Literal["any", "whole", "unknown"] = "unknown"

    def find(
        self, duty: Duty, owner: int, hidden: Bools, prices: Floats | None = None
    ) -> tuple[Ints, Floats] | None:
        """Cells and their changes. With ``prices``, cells that are not hidden yet may move too."""
        if (changes := self._solve(duty, owner, hidden, prices)) is None:
            return None
        moved = np.abs(changes) > _TINY * abs(duty.change)
        return self.cells[moved], changes[moved]

    def _solve(self, duty: Duty, owner: int, hidden: Bools, prices: Floats | None) -> Floats | None:
        step = max(1, abs(duty.change) / WHOLE_STEPS)
        need, free = abs(duty.change) / step, hidden[self.cells]
        allowed = free | (prices is not None)
        if duty.pooled:
            allowed &= ~np.isin(self.cells, duty.pooled)
        if owner != NOBODY:
            allowed &= self._owners != owner
        falls = np.minimum(self._room / step, _FAR) * allowed
        high = np.array([np.where(allowed, np.inf, 0), falls])
        costs = np.array([self._base, self._base])
        if prices is not None:
            # A cell costs the same however far it moves, so one that cannot go far is dearer.
            costs += prices[self.cells] * ~free
            costs[1] *= np.where(free, 1, need / np.clip(falls, need / 100, need))
        low, at, side = np.zeros_like(high), np.searchsorted(self.cells, duty.cell), duty.change < 0
        high[1 - side, at], low[int(side), at] = 0, need
        found = self._program.solve(costs.ravel(), low.ravel(), high.ravel())
        self.failure = "any" if self._program.impossible else "unknown"
        if found is None:
            return None
        if step > 1:
            return (found[: len(free)] - found[len(free) :]) * step
        # With three variables or more the cheapest move may be in fractions, and so impossible.
        found = self._dive(found, costs.ravel(), low.flatten(), high.flatten())
        if found is not None:
            return np.rint(found[: len(free)] - found[len(free) :])
        return self._search(low[0] - high[1], high[0] - low[1])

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

    def _search(self, low: Floats, high: Floats) -> Floats | None:
        if len(self.cells) > _SEARCHED_CELLS:
            return None
        program = Program(self._matrix, self._zeros, self._zeros, mip_max_nodes=_NODES).whole()
        found = program.solve(np.zeros(program.size), low, high)
        self.failure = "whole" if program.impossible else "unknown"
        return None if found is None else np.rint(found)

    def obstacle(self) -> Floats:
        """Where there was no move at all: the sum of lines that shows it, as each cell's weight."""
        return np.asarray(self._program.ray() @ self._equations[self._lines])


class Cover:
    """The cells hidden so far, and the moves found so far."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.hide(problem.primary)
        self._moves: dict[Duty, list[Move]] = defaultdict(list)
        self._duties: dict[int, list[Duty]] = defaultdict(list)
        for duty in problem.duties:
            self._duties[duty.cell].append(duty)
        #: For each cell, the duties that have rested on it, the earliest first.
        self.users: dict[int, dict[Duty, None]] = defaultdict(dict)

    @cached_property
    def _anywhere(self) -> Mover:
        return Mover(self.problem, self.problem.usable)

    @cached_property
    def mover(self) -> Mover:
        """Most moves need no new cell, and a program of the hidden ones is far quicker."""
        return Mover(self.problem, self.hidden)

    def evidence(self, hidden: Bools) -> list[tuple[Ints, Floats]]:
        """The moves within these cells, for the verifier to test."""
        moves = {id(move): move.changes for moves in self._moves.values() for move in moves}
        return [(cells, amounts) for cells, amounts in moves.values() if hidden[cells].all()]

    def hide(self, cells: Bools) -> None:
        self.hidden = cells.copy()
        self._hidden = set(np.flatnonzero(cells).tolist())
        self.__dict__.pop("mover", None)

    def toggle(self, cell: int) -> None:
        self.hidden[cell] ^= True
        self._hidden ^= {cell}

    def breaker(self, duty: Duty, prices: Floats | None = None) -> int | None:
        """Who can narrow the cell: an owner, NOBODY for the outsider, or None if the duty is met.

        With ``prices``, more cells are hidden until it is.
        """
        known = (move for move in self._moves[duty] if move.cells <= self._hidden)
        threats: frozenset[int] | None = None
        while threats is None or threats:
            owner = NOBODY if threats is None else min(threats)
            move = next(known, None) or self._find(duty, owner, prices)
            if move is None:
                return owner
            if threats is None:
                threats = self.problem.threats(duty, move.owners)
            elif threats <= move.owners:
                continue
            threats &= move.owners
            for cell in move.cells:
                self.users[cell][duty] = None
        return None

    def _find(self, duty: Duty, owner: int, prices: Floats | None) -> Move | None:
        hidden = self.hidden
        found = None if duty.pooled else box_move(self.problem, duty, owner, hidden)
        found = found or self.mover.find(duty, owner, hidden)
        if found is None and prices is not None:
            found = self._anywhere.find(duty, owner, hidden, prices)
            found = found or self._through_margins(duty, owner)
        if found is None:
            return None
        cells, amounts = found
        if not self.hidden[cells].all():
            self.hidden[cells] = True
            self.hide(self.hidden)
        owners = frozenset(self.problem.owners[cells].tolist())
        move = Move(frozenset(cells.tolist()), owners, (cells, amounts))
        self._moves[duty].append(move)
        self._note(move)
        if (amounts <= self.problem.room[cells]).all():
            self._note(move._replace(changes=(cells, -amounts)))
        return move

    def _note(self, move: Move) -> None:
        """A move serves every duty that it goes far enough for."""
        cells, amounts = move.changes
        whole, longest = (amounts == np.rint(amounts)).all(), np.abs(amounts).max()
        for cell, amount in zip(cells.tolist(), amounts.tolist(), strict=True):
            for duty in self._duties.get(cell, ()):
                # Beside a far longer change, a fraction may be no more than the solver's error.
                sure = whole or abs(duty.change) > max(WHOLE_STEPS, longest / 100)
                if sure and amount / duty.change > 1 - _TINY:
                    self._moves[duty].append(move)

    def _through_margins(self, duty: Duty, owner: int) -> tuple[Ints, Floats]:
        """The move that always exists: inner cells change, and all their margins with them."""
        problem, left = self.problem, duty.change
        change = np.zeros(problem.shape)
        inner = change[(slice(-1),) * change.ndim]
        cells = problem.within(duty.cell)
        for cell in cells[np.argsort(-problem.drops[cells], kind="stable")].tolist():
            if owner == NOBODY or problem.owners[cell] != owner:
                part = max(left, -int(problem.drops[cell]))
                inner[np.unravel_index(cell, problem.shape)], left = part, left - part
        amounts = with_margins(inner).ravel()
        return np.flatnonzero(amounts), amounts[amounts != 0]
