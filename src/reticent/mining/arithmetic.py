"""What numeric miners need beyond NumPy's operators, so that they also run on secret shares.

A miner written on this never branches on a value, and runs a fixed number of rounds.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

#: A NumPy array, or something that reads like one.
Numbers = Any


class Arithmetic:
    """On plain arrays. A subclass does the same on shared ones."""

    def constant(self, values: Any) -> Numbers:
        return np.asarray(values, float)

    def join(self, parts: Sequence[Numbers], axis: int = 0) -> Numbers:
        return np.concatenate(parts, axis)

    def within(self, values: Numbers, low: float, high: float) -> Numbers:
        """The values, which the caller promises to lie within these bounds."""
        return values

    def divide(self, dividend: Numbers, divisor: Numbers, bound: float) -> Numbers:
        """For a divisor that is not negative; 0 gives 0. No quotient is larger than ``bound``."""
        return dividend / np.where(divisor > 0, divisor, np.inf)

    def over_pivot(self, row: Numbers, bound: float, tiny: float) -> Numbers:
        """The other entries over the first, or zeros unless that is above ``tiny``."""
        return row[..., 1:] / np.where(row[..., :1] > tiny, row[..., :1], np.inf)

    def minimum(self, left: Numbers, right: Numbers) -> Numbers:
        return np.minimum(left, right)

    def lowest(self, values: Numbers) -> Numbers:
        """Along the last axis."""
        return values.min(-1)

    def mark_lowest(self, values: Numbers) -> Numbers:
        """1 at the first lowest value along the last axis, and 0 elsewhere."""
        return np.eye(values.shape[-1])[values.argmin(-1)]

    def running_sum(self, values: Numbers) -> Numbers:
        return np.cumsum(values, 0)

    def count(self, flags: Numbers) -> Numbers:
        """Truth values as 0 and 1."""
        return flags.astype(float)

    def log(self, values: Numbers) -> Numbers:
        return np.log(np.maximum(values, 1e-300))

    def decay(self, values: Numbers) -> Numbers:
        """e^-x, for x that is not negative."""
        return np.exp(-values)

    def sigmoid(self, values: Numbers) -> Numbers:
        return 0.5 + np.tanh(values / 2) / 2


def eliminate(
    ops: Arithmetic, matrix: Numbers, right: Numbers, bound: float, tiny: float, inverse: float = 0
) -> tuple[Numbers, Numbers]:
    """Solve stacks of positive semidefinite systems. Returns the solutions, and the pivots.

    An unknown whose pivot is not above ``tiny`` repeats earlier ones, and comes out as 0.
    No entry on the way may be larger than ``bound``. For one system, a factor as ``inverse`` adds
    that multiple of the inverse matrix as further columns of the solution.
    """
    rows, pivots = ops.join([matrix, right], -1), []
    for place in range(matrix.shape[-1]):
        if inverse:
            # No earlier step would have changed this column of the identity.
            rows = ops.join([rows, ops.constant(np.eye(len(rows))[:, [place]] * inverse)], -1)
        own = rows[..., place : place + 1, :]
        row = ops.over_pivot(own, bound, tiny)
        rest = rows[..., 1:] - rows[..., :1] * row
        rows = ops.join([rest[..., :place, :], row, rest[..., place + 1 :, :]], -2)
        rows = ops.within(rows, -bound, bound)
        pivots.append(own[..., 0])
    return rows, ops.join(pivots, -1)
