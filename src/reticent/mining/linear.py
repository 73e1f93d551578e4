"""Least squares, logistic and Cox regression and the linear SVM, on plain or shared arrays."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reticent.core.progress import progress
from reticent.mining.arithmetic import Arithmetic, Numbers, eliminate

#: The largest coefficient, on columns of about unit size.
LARGEST = 2.0**20
#: A column is left out where the earlier ones explain all but this share of its variance.
_REPEATS = 2.0**-31

#: From each row's score and its label, 0 or 1: minus the loss's slope, and its curvature.
Loss = Callable[[Arithmetic, Numbers, Numbers], tuple[Numbers, Numbers]]


@dataclass(frozen=True)
class Fit:
    weights: Numbers
    #: Whether each column adds something to the earlier ones. If not, its weight is 0.
    used: Numbers
    #: About twice the loss, over all rows, that the last round removed.
    last_gain: Numbers = 0
    #: If it was asked for: the inverse of the loss's curvature, times ``inverse_unit``.
    inverse: Numbers = None
    inverse_unit: float = 0


def scatter(products: Numbers) -> Numbers:
    """From the cross products of a column of ones and others: their covariances, times rows²."""
    return products[1:, 1:] * products[:1, :1] - products[1:, :1] * products[:1, 1:]


def least_squares(ops: Arithmetic, covariances: Numbers, invert: bool = False) -> Fit:
    """The last column on the others, each scaled to a variance of at most 1 and not far below."""
    unit = LARGEST * _REPEATS if invert else 0
    solved, pivots = eliminate(
        ops, covariances[:-1, :-1], covariances[:-1, -1:], LARGEST, _REPEATS, unit
    )
    return Fit(solved[:, 0], pivots > _REPEATS, 0, solved[:, 1:], unit)


def logistic_loss(ops: Arithmetic, scores: Numbers, labels: Numbers) -> tuple[Numbers, Numbers]:
    chances = ops.sigmoid(scores)
    return labels - chances, chances * (1 - chances)


def squared_hinge(ops: Arithmetic, scores: Numbers, labels: Numbers) -> tuple[Numbers, Numbers]:
    signs = labels * 2 - 1
    inside = scores * signs < 1
    return (signs - scores) * inside, ops.count(inside)


def newton(
    ops: Arithmetic,
    x: Numbers,
    labels: Numbers,
    loss: Loss,
    penalty: Numbers,
    rounds: int,
    invert: bool = False,
) -> Fit:
    """Minimize the loss plus half of ``penalty`` times each squared weight.

    ``x`` lies within -1 and 1, and starts with a column of ones. ``labels`` is one column.
    """
    ridge = penalty[:, None] * np.eye(x.shape[1], dtype=int)

    def derivatives(weights: Numbers) -> tuple[Numbers, Numbers]:
        slopes, curvatures = loss(ops, x @ weights, labels)
        sums = x.T @ ops.join([x * curvatures, slopes], 1)
        return sums[:, -1:] - penalty[:, None] * weights, sums[:, :-1] + ridge

    return _newton_steps(ops, x.shape, derivatives, rounds, invert)


def cox(
    ops: Arithmetic, x: Numbers, events: Numbers, tied: Numbers, rounds: int
) -> tuple[Fit, Numbers]:
    """Maximize the partial likelihood, with Breslow's rule for ties. Rows go from late to early.

    ``events`` is a column of 0 and 1. ``tied`` has the events of each time at its last row. Also
    returns the highest risk's cumulative hazard, which is huge if other risks were too small.
    """
    rows, hazards = len(x), []
    most = rows * 2.0**24

    def derivatives(weights: Numbers) -> tuple[Numbers, Numbers]:
        scores = x @ weights
        risks = ops.decay(ops.lowest(-scores[:, 0]) * -1 - scores)
        at_risk = ops.running_sum(ops.join([risks, x * risks], 1))
        shares = ops.divide(ops.join([tied, at_risk[:, 1:]], 1), at_risk[:, :1], most)
        hazards.append(ops.within(ops.running_sum(shares[::-1, :1])[::-1], -1, most))
        means, expected = (
            ops.within(shares[:, 1:], -2, 2),
            ops.within(risks * hazards[-1], -1, rows + 1),
        )
        sums = x.T @ ops.join([x * expected, events - expected], 1)
        return sums[:, -1:], sums[:, :-1] - means.T @ (means * tied)

    return _newton_steps(ops, x.shape, derivatives, rounds, True), hazards[-1][0, 0]


def _newton_steps(
    ops: Arithmetic,
    shape: tuple[int, int],
    derivatives: Callable[[Numbers], tuple[Numbers, Numbers]],
    rounds: int,
    invert: bool,
) -> Fit:
    """``derivatives`` gives minus the loss's gradient, and its curvature, over so many rows."""
    rows, width = shape
    weights, bound = ops.constant(np.zeros((width, 1))), 2.0**28
    tiny = 2.0 ** (rows.bit_length() - 29)
    # The inverse shrinks as rows are added, so it is scaled up to keep its digits.
    unit = 2.0 ** (rows.bit_length() // 2) if invert else 0
    for turn in range(rounds):
        progress("Fitting", turn / rounds)
        gradient, hessian = (ops.within(part, -bound, bound) for part in derivatives(weights))
        solved, pivots = eliminate(
            ops, hessian, gradient, bound, tiny, unit if turn == rounds - 1 else 0
        )
        step = solved[:, :1]
        weights = ops.within(weights + step, -LARGEST, LARGEST)
        if not turn:
            used = pivots > tiny
    return Fit(weights[:, 0], used, (gradient * step).sum(), solved[:, 1:], unit)
