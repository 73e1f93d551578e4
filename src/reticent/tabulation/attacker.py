"""What can be worked out about the hidden cells from the published ones."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import sparse

from reticent.core.arrays import Floats, Ints
from reticent.core.progress import progress
from reticent.tabulation.published import Published
from reticent.tabulation.records import MISSING, OTHER
from reticent.tabulation.rules import WHOLE_STEPS, Rules
from reticent.tabulation.solver import Program

#: Another table that fits the published one: the cells in which it differs, and by how much.
Alternative = tuple[Ints, Floats]

_NODES, _ROUNDINGS = 500, 20


def count_floors(published: Published, rules: Rules, public: Sequence[str]) -> Floats:
    """The least that each hidden count can be, going by the manifest."""
    floors = np.full(len(published.values), 0.0 if rules.sensitive else 1.0)
    for axis, name in enumerate(published.names):
        if name not in public:
            totals = zip(published.labels[axis][:-1], published.lines(axis)[-1], strict=False)
            floors[[cell for label, cell in totals if label not in (OTHER, MISSING)]] = (
                rules.min_count
            )
    return floors


class Attacker:
    """Knows the published cells, that each line adds up, and the least that each cell can be."""

    def __init__(self, published: Published, floors: Floats) -> None:
        self.cells, self.floors = np.flatnonzero(published.hidden), floors
        lines = published.sums[abs(published.sums) @ published.hidden > 0]
        self._sums, self._gaps = lines[:, self.cells], -(lines @ published.values)
        self._zeros = np.zeros(len(self._gaps))
        both_ways = sparse.hstack([self._sums, -self._sums])
        self._nearest = Program(both_ways, self._zeros, self._zeros, presolve="off")

    def ranges(self, cells: Ints) -> Floats | None:
        """The least and most that each cell can be; None if no table fits at all."""
        unit = 2.0 ** max(0, int(np.abs(self._gaps).max(initial=0)).bit_length() - 24)
        gaps, low = self._gaps / unit, self.floors[self.cells] / unit
        program = Program(self._sums, gaps, gaps, presolve="off", simplex_strategy=4)
        high = np.full(len(low), np.inf)
        if (seen := program.solve(np.zeros(len(low)), low, high)) is None:
            return None
        ends = np.tile([-np.inf, np.inf], (len(cells), 1))
        for done, at in enumerate(np.searchsorted(self.cells, cells).tolist()):
            progress("Solving for each hidden cell's range", done / len(cells))
            for side, sign in enumerate((1, -1)):
                costs = np.zeros(len(low))
                costs[at] = sign
                at_floor = sign > 0 and seen[at] <= low[at]
                found = seen if at_floor else program.solve(costs, low, high, warm=True)
                if found is not None and (at_floor or program.optimal):
                    ends[done, side], seen = found[at] * unit, np.minimum(seen, found)
        return np.column_stack([np.ceil(ends[:, 0] - 1e-5), np.floor(ends[:, 1] + 1e-5)])

    def alternative(
        self, true: Ints, cell: int, change: int, known: Sequence[int]
    ) -> Alternative | Literal["ruled out", "undecided"]:
        """A table in which the cell differs by so much, and the ``known`` cells are as they are."""
        unit = max(abs(change) / WHOLE_STEPS, 1)
        most = np.full(len(self.cells), np.inf)
        least = np.minimum(self.floors[self.cells] - true[self.cells], 0) / unit
        fixed, at = np.searchsorted(self.cells, known), np.searchsorted(self.cells, cell)
        least[fixed] = most[fixed] = 0
        (least if change > 0 else most)[at] = change / unit
        found = self._closest(least, most)
        if found is None:
            return "ruled out" if self._nearest.impossible else "undecided"
        if unit == 1:
            found = self._rounded(found, least.copy(), most.copy())
        if found is None:
            whole = Program(self._sums, self._zeros, self._zeros, mip_max_nodes=_NODES).whole()
            if (found := whole.solve(np.zeros(len(most)), least, most)) is None:
                return "ruled out" if whole.impossible else "undecided"
        found = found * unit if unit > 1 else np.rint(found)
        differs = np.abs(found) > 1e-9 * abs(change)
        return self.cells[differs], found[differs]

    def _closest(self, least: Floats, most: Floats) -> Floats | None:
        low, high = (np.maximum(np.append(a, -b), 0) for a, b in ((least, most), (most, least)))
        found = self._nearest.solve(np.ones(len(low)), low, high)
        return None if found is None else found[: len(most)] - found[len(most) :]

    def _rounded(self, found: Floats | None, least: Floats, most: Floats) -> Floats | None:
        """A quick try for whole numbers, before the full search."""
        for _ in range(_ROUNDINGS):
            if found is None or not (split := np.abs(found - np.rint(found)) > 1e-6).any():
                return found
            at = np.argmax(np.abs(found) % 1 * split)
            least[at] = most[at] = np.sign(found[at]) * np.ceil(abs(found[at]))
            found = self._closest(least, most)
        return None
