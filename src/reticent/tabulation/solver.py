"""HiGHS, set up to solve one small change after another."""

from typing import Any

import highspy
import numpy as np

from reticent.core.arrays import Array, Floats

_STATUS = highspy.HighsModelStatus
_FOUND = 2
#: These cost several times what they save on programs as small as ours.
_LEAN = {
    "mip_allow_cut_separation_at_nodes": False,
    "mip_allow_restart": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
}


class Program:
    """Minimize ``costs @ x``, with ``matrix @ x`` and ``x`` each between two bounds."""

    def __init__(self, matrix: Any, least: Array, most: Array, **options: Any) -> None:
        #: Pivots so far. Unlike a time limit, a limit on these gives the same result every time.
        self.work = 0
        self._asked = 0
        self._highs: Any = highspy.Highs()
        for name, value in {"output_flag": False, "threads": 1, **_LEAN, **options}.items():
            self._highs.setOptionValue(name, value)
        self.size: int = matrix.shape[1]
        self._costs, self._low, self._high = np.zeros((3, self.size))
        self._highs.addVars(self.size, self._low, self._high)
        self.add_rows(matrix, least, most)

    def add_rows(self, matrix: Any, least: Array, most: Array) -> None:
        rows = matrix.tocsr()
        self._highs.addRows(len(least), least, most, rows.nnz, rows.indptr, rows.indices, rows.data)

    def whole(self) -> "Program":
        """Allow only whole numbers."""
        every = np.arange(self.size)
        self._highs.changeColsIntegrality(self.size, every, np.ones(self.size, np.uint8))
        return self

    def ask(self, matrix: Any, least: Array, most: Array) -> None:
        """Add rows that hold only until the next ones are asked."""
        rows = self._highs.getNumRow()
        self._highs.deleteRows(self._asked, np.arange(rows - self._asked, rows))
        self.add_rows(matrix, least, most)
        self._asked = len(least)

    def solve(self, costs: Array, low: Array, high: Array, warm: bool = False) -> Floats | None:
        """The best solution found, if any. Only what changed goes to the solver."""
        changed = np.flatnonzero(costs != self._costs)
        self._highs.changeColsCost(len(changed), changed, costs[changed])
        changed = np.flatnonzero((low != self._low) | (high != self._high))
        self._highs.changeColsBounds(len(changed), changed, low[changed], high[changed])
        self._costs, self._low, self._high = costs.copy(), low.copy(), high.copy()
        # From no change at all, a short move is fewer pivots away than from the last answer.
        if not warm:
            self._highs.setBasis()
        self._highs.run()
        self.work += int(self._highs.getInfoValue("simplex_iteration_count")[1])
        found = self._highs.getInfoValue("primal_solution_status")[1] == _FOUND
        return np.array(self._highs.getSolution().col_value) if found else None

    @property
    def optimal(self) -> bool:
        return bool(self._highs.getModelStatus() == _STATUS.kOptimal)

    @property
    def impossible(self) -> bool:
        return bool(self._highs.getModelStatus() == _STATUS.kInfeasible)

    @property
    def bound(self) -> float:
        """No solution in whole numbers costs less."""
        return float(self._highs.getInfoValue("mip_dual_bound")[1])

    def ray(self) -> Floats:
        """After a failure, weights of rows whose sum shows that there is no solution."""
        return np.array(self._highs.getDualRay()[2])
