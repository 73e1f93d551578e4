"""The cells hidden so far, and the moves that show them to be enough.

A duty is met when the outsider, and each owner of another cell, is left with a move that does it.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Floats
from reticent.tabulation.methods.moves import TINY, Changes, Mover, through_margins
from reticent.tabulation.methods.problem import Duty, Problem
from reticent.tabulation.methods.sensitivity import NOBODY
from reticent.tabulation.rules import HALVINGS, WHOLE_STEPS

if TYPE_CHECKING:
    from reticent.tabulation.methods.boxes import Boxes

#: Up to so many duties times cells, the solver is done before the search for boxes has loaded.
SMALL = 200_000
#: What the solver may spend, in pivots times cells. After that, only boxes are tried.
EFFORT = 200_000_000


class Move(NamedTuple):
    cells: frozenset[int]
    owners: frozenset[int]
    changes: Changes


class Cover:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.hide(problem.forced)
        self.duties: list[Duty] = []
        self._moves: dict[Duty, list[Move]] = {}
        self._on_cell: dict[tuple[int, int], list[Duty]] = defaultdict(list)
        self.add(problem.duties)
        #: For each cell, the duties that have rested on it, the earliest first.
        self.users: dict[int, dict[Duty, None]] = defaultdict(dict)
        #: The attackers whom earlier tables alone let narrow a cell.
        self._excused: dict[Duty, set[int]] = {}
        self.small = len(self.duties) * int(problem.usable.sum()) <= SMALL
        self.effort_left = EFFORT
        #: Whether the solver is asked where no box is found.
        self.thorough = True

    def add(self, duties: Iterable[Duty]) -> bool:
        """Whether any is new."""
        fresh = [duty for duty in dict.fromkeys(duties) if duty not in self._moves]
        for duty in fresh:
            self._moves[duty] = []
            if len(duty.cells) == 1:
                self._on_cell[duty.measure, duty.cells[0]].append(duty)
        self.duties += fresh
        return bool(fresh)

    @cached_property
    def _boxes(self) -> "Boxes":
        from reticent.tabulation.methods.boxes import Boxes

        return Boxes(self.problem)

    @cached_property
    def _anywhere(self) -> Mover:
        return Mover(self.problem, self.problem.usable)

    @cached_property
    def mover(self) -> Mover:
        """Most moves need no new cell, and a program of the hidden ones is far quicker."""
        return Mover(self.problem, self._once_hidden)

    def hide(self, cells: Bools) -> None:
        self.hidden, self._once_hidden = cells.copy(), cells.copy()
        self._hidden = set(np.flatnonzero(cells).tolist())
        self.__dict__.pop("mover", None)

    def toggle(self, cell: int) -> None:
        self.hidden[cell] ^= True
        self._hidden ^= {cell}

    def breaker(self, duty: Duty, prices: Floats | None = None) -> int | None:
        """Who can narrow the cell: an owner, NOBODY for the outsider, or None if the duty is met.

        With ``prices``, more cells are hidden until it is.
        """
        excused = self._excused.get(duty, ())
        if NOBODY in excused:
            return None
        known = (move for move in self._moves[duty] if move.cells <= self._hidden)
        threats: frozenset[int] | None = None
        while threats is None or threats:
            owner = NOBODY if threats is None else min(threats)
            move = next(known, None) or self._find(duty, owner, prices)
            if move is None:
                if prices is None:
                    return owner
                self._excuse(duty, owner)
                return self.breaker(duty, prices)
            if threats is None:
                figures = self.problem.figures[duty.measure]
                threats = figures.threats(duty, move.owners).difference(excused)
            elif threats <= move.owners:
                continue
            threats &= move.owners
            for cell in move.cells:
                self.users[cell][duty] = None
        return None

    def _excuse(self, duty: Duty, owner: int) -> None:
        """Nothing that is hidden now could stop this attacker. Ask for half as much instead."""
        self._excused.setdefault(duty, set()).add(owner)
        if duty.halved < HALVINGS and (half := int(duty.change / 2)):
            self.add([duty._replace(change=half, halved=duty.halved + 1)])

    def _find(self, duty: Duty, owner: int, prices: Floats | None) -> Move | None:
        found = self._search(duty, owner, None)
        if found is None and prices is not None:
            found = (
                self._search(duty, owner, prices)
                or through_margins(self.problem, duty, owner)
                or self._anywhere.find(duty, owner, self.hidden, prices)
            )
        if found is None:
            return None
        cells, amounts = found
        if not self.hidden[cells].all():
            self.hidden[cells] = self._once_hidden[cells] = True
            self._hidden.update(cells.tolist())
            self.__dict__.pop("mover", None)
        owners = frozenset(self.problem.figures[duty.measure].owners[cells].tolist())
        move = Move(frozenset(cells.tolist()), owners, found)
        self._moves[duty].append(move)
        self._share(move, duty)
        self._share(move._replace(changes=Changes(cells, -amounts)), duty)
        return move

    def _search(self, duty: Duty, owner: int, prices: Floats | None) -> Changes | None:
        solve = self.small or (self.thorough and self.effort_left > 0)
        found = None
        if not self.small and (prices is None or not solve):
            found = self._boxes.find(duty, owner, self.hidden, prices)
        if found is None and solve:
            mover = self.mover if prices is None else self._anywhere
            found = mover.find(duty, owner, self.hidden, prices)
            self.effort_left -= mover.effort
        return found

    def _share(self, move: Move, found_for: Duty) -> None:
        """A move serves every duty that it goes far enough for."""
        (cells, amounts), figures = move.changes, self.problem.figures[found_for.measure]
        if (-amounts > figures.room[cells]).any():
            return
        tight = (-amounts <= figures.tight_room[cells]).all()
        whole, longest = not (amounts % 1).any(), np.abs(amounts).max()
        # Beside a far longer change, a fraction may be no more than the solver's error.
        sure_above = 0 if whole else max(WHOLE_STEPS, longest / 100)
        for cell, amount in zip(cells.tolist(), amounts.tolist(), strict=True):
            for duty in self._on_cell.get((found_for.measure, cell), ()):
                far_enough = amount / duty.change > 1 - TINY and abs(duty.change) > sure_above
                if far_enough and duty != found_for and (tight or not duty.tight):
                    self._moves[duty].append(move)

    def evidence(self, measure: int, hidden: Bools) -> Any:
        """A matrix with a row for each move within these cells: the change of each atom."""
        lists = (moves for duty, moves in self._moves.items() if duty.measure == measure)
        found = {id(move): move.changes for moves in lists for move in moves}.values()
        valid = [changes for changes in found if hidden[changes.cells].all()]
        layout = self.problem.layout
        if not valid:
            return sparse.csr_array((0, len(layout.atoms)))
        cells, amounts = map(np.concatenate, zip(*valid, strict=True))
        ends = np.cumsum([0, *(len(changes.cells) for changes in valid)])
        moves = sparse.csr_array((amounts, cells, ends), (len(valid), len(layout)))
        return moves[:, layout.atom_cells]
