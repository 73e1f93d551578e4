"""The least suppression, by cuts: propose the cheapest pattern, and learn from each way it fails.

Any weighted sum of a table's lines is zero after a move. So if one cell changes, the others in
that sum must be hidden in such numbers that they can make up for it. That is a cut.
"""

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Floats
from reticent.tabulation.methods.cover import Cover
from reticent.tabulation.methods.moves import TINY
from reticent.tabulation.methods.problem import Duty, Problem
from reticent.tabulation.methods.sensitivity import NOBODY
from reticent.tabulation.solver import Program

_NODES = 300


class Master:
    """The cheapest pattern that passes every cut known so far."""

    def __init__(self, problem: Problem, prices: Floats, slack: float) -> None:
        self._problem, self._prices = problem, prices
        self._choices = np.flatnonzero(problem.usable & ~problem.forced)
        self._cuts: dict[bytes, Floats] = {}
        self._added, self._sure = 0, True
        #: No safe pattern costs less.
        self.bound = 0.0
        partners = self._partners()
        self._program = Program(
            partners,
            np.zeros(partners.shape[0]),
            np.full(partners.shape[0], np.inf),
            mip_max_nodes=_NODES,
            mip_abs_gap=slack / 2,
            mip_rel_gap=0.0,
        ).whole()
        lines = problem.layout.equations
        for duty in problem.duties:
            figures, cell = problem.figures[duty.measure], duty.cells[0]
            for line in lines[lines[:, [cell]].indices].toarray():
                owners = frozenset(figures.owners[line != 0].tolist())
                for owner in (NOBODY, *figures.threats(duty, owners)):
                    self._add(self._cut(duty, owner, -line * line[cell] * np.sign(duty.change)))

    def _partners(self) -> sparse.csr_array:
        """A cell that is hidden alone in its line helps nobody."""
        problem = self._problem
        lines = abs(problem.layout.equations).tocsr()
        lines = lines[lines @ problem.forced == 0][:, self._choices]
        line, cell = lines.nonzero()
        return lines[line] - 2 * sparse.eye(len(self._choices), format="csr")[cell]

    def propose(self) -> Bools | None:
        if fresh := list(self._cuts.values())[self._added :]:
            ones = np.ones(len(fresh))
            self._program.add_rows(sparse.csr_array(np.array(fresh)), ones - 1e-6, ones * np.inf)
            self._added = len(self._cuts)
        ones = np.ones(len(self._choices))
        found = self._program.solve(self._prices[self._choices], 0 * ones, ones)
        if found is None:
            return None
        if self._sure:
            self.bound = max(self.bound, self._program.bound)
        hidden = self._problem.forced.copy()
        hidden[self._choices] = found > 0.5
        return hidden

    @property
    def work(self) -> int:
        return self._program.work

    def learn(self, cover: Cover) -> bool:
        """Add a cut for each duty that the pattern fails. False if it fails none."""
        failed, chosen = False, cover.hidden[self._choices]
        for duty in self._problem.duties:
            if (owner := cover.breaker(duty)) is None:
                continue
            failed, mover = True, cover.mover
            lines = mover.obstacle() if mover.failure == "any" else None
            cut = None if lines is None else self._cut(duty, owner, lines)
            if cut is None or cut @ chosen >= 1 - 1e-5:
                # Only whole numbers stand in the way, so all that is known is to hide another cell.
                cut = (~chosen).astype(float)
            self._add(cut)
            self._sure &= mover.failure != "unknown"
        return failed

    def _cut(self, duty: Duty, owner: int, lines: Floats) -> Floats | None:
        """The share that each cell could make up, of what the forced cells leave to be done."""
        problem, figures = self._problem, self._problem.figures[duty.measure]
        weights = lines.copy()
        weights[list(duty.cells)] += np.sign(duty.change)
        falls = -weights * figures.room_for(duty) / abs(duty.change)
        shares = np.where(weights > TINY, 1, np.where(weights < -TINY, falls, 0))
        shares[~figures.usable] = 0
        if owner != NOBODY:
            shares[figures.owners == owner] = 0
        left = 1 - shares[problem.forced].sum()
        return np.minimum(shares[self._choices] / left, 1) if left > TINY else None

    def _add(self, cut: Floats | None) -> None:
        if cut is not None:
            self._cuts[cut.tobytes()] = cut
