"""What an outsider can work out about the hidden cells, from the published ones alone."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import product

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.progress import progress
from reticent.tabulation.checks.truth import atoms_in, lines_of
from reticent.tabulation.checks.verify import joined
from reticent.tabulation.io.axes import MISSING, OTHER, Shape
from reticent.tabulation.io.published import Published
from reticent.tabulation.solver import Program

#: The solver gets numbers of up to so many bits.
_BITS = 24


class Outsider:
    """Knows that lines add up, that tables agree where they meet, and the least a cell can be."""

    def __init__(self, tables: Sequence[Published], *, rounded: bool) -> None:
        self.decimals = max(table.decimals for table in tables)
        shapes = [table.shape for table in tables]
        values, _ = joined(tables)
        self.hidden: Bools = np.concatenate([t.hidden & ~_left_out(t) for t in tables])
        members, margins, _ = lines_of(shapes)
        every = sparse.eye_array(len(values), format="csr")
        one, other = np.array(list(_same_cells(shapes)), int).reshape(-1, 2).T
        sums = sparse.vstack([members - every[margins], every[one] - every[other]], "csr")
        steps = np.repeat(
            [10.0 ** (self.decimals - t.decimals) for t in tables], [s.size for s in shapes]
        )
        gaps = -(sums @ np.rint(values * 10.0**self.decimals))
        slack = abs(sums) @ np.where(self.hidden, 0, steps / 2) if rounded else 0 * gaps
        unknown = abs(sums) @ self.hidden > 0
        self.adds_up = bool((np.abs(gaps) <= slack)[~unknown].all())
        self._sums = sums[unknown][:, self.hidden]
        self._least, self._most = (gaps - slack)[unknown], (gaps + slack)[unknown]

    def ranges(self, cells: Ints, floors: Floats) -> Floats | None:
        """The least and most that each cell can be, in steps; None if no table fits at all."""
        unit = 2.0 ** max(0, int(np.abs(self._most).max(initial=0)).bit_length() - _BITS)
        ends = self._least / unit, self._most / unit
        program = Program(self._sums, *ends, presolve="off", simplex_strategy=4)
        low = floors[self.hidden] / unit
        high = np.full(len(low), np.inf)
        if (seen := program.solve(np.zeros(len(low)), low, high)) is None:
            return None
        found = np.tile([-np.inf, np.inf], (len(cells), 1))
        for done, at in enumerate((np.cumsum(self.hidden)[cells] - 1).tolist()):
            progress("Solving for each hidden cell's range", done / len(cells))
            for side, sign in enumerate((1, -1)):
                costs = np.zeros(len(low))
                costs[at] = sign
                at_floor = sign > 0 and seen[at] <= low[at]
                end = seen if at_floor else program.solve(costs, low, high, warm=True)
                if end is not None and (at_floor or program.optimal):
                    found[done, side], seen = end[at] * unit, np.minimum(seen, end)
        return np.column_stack([np.ceil(found[:, 0] - 1e-5), np.floor(found[:, 1] + 1e-5)])


def _left_out(table: Published) -> Bools:
    """Cells without a line, and with none for any part of them, are taken to be empty."""
    shape = table.shape
    if not table.absent.any():
        return table.absent
    inner = np.column_stack(np.unravel_index(shape.inner, shape.lengths))
    listed = ~table.absent[shape.inner]
    parts: Ints = atoms_in([shape], shape.axes, inner) @ listed.astype(np.int64)
    return table.absent & np.equal(parts, 0)


def _same_cells(shapes: Sequence[Shape]) -> Iterator[tuple[int, int]]:
    """Pairs of cells of different tables that have the same labels."""
    if len(shapes) < 2:
        return
    first: dict[Hashable, int] = {}
    cell = 0
    for shape in shapes:
        sides = [
            [
                # Which rows a pooled label stands for depends on the labels beside it.
                (hash(axis), node)
                if trail[-1] in (OTHER, MISSING)
                else (axis.column_of(node), trail[-1])
                for node, trail in enumerate(axis.trails[:-1])
            ]
            for axis in shape.axes
        ]
        for labels in product(*([*side, None] for side in sides)):
            if (known := first.setdefault(frozenset(filter(None, labels)), cell)) != cell:
                yield known, cell
            cell += 1
