"""Finish drawn values by swaps within a column, each of which brings the correlations closer.

Ranks cannot steer a rare category or a long tail, where one row is much of a correlation. Swaps see
only what was drawn and the correlations to reach, and never a true row.
"""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.kernels import lean

#: The most multiplications in all, and the most times that each cell is offered a swap.
_WORK, _SWEEPS = 1_500_000_000, 150
#: The search ends when so many sweeps have together gained less than this share of the error.
_PATIENCE, _LEAST_GAIN = 10, 0.02


class _State(NamedTuple):
    """With P for the inverse of the target, the error is the trace of (P gap)²."""

    #: A line of scores for each row, and the same times P.
    scores: Floats
    weighted: Floats
    precision: Floats
    #: P gap P, where the gap is from the target to the covariances that are reached.
    slope: Floats
    #: Room for P times a swap's difference in its own column, and in the others.
    own: Floats
    others: Floats


def swap_closer(
    shown: Floats,
    ends: Ints,
    target: Floats,
    precision: Floats,
    enough: float,
    generator: np.random.Generator,
) -> Ints:
    """For each column and row, the row whose value it is to take.

    ``shown`` has a line for each score, and ``ends`` where each column's lines end. Similar rows
    should be near each other. ``enough`` is a typical gap, in standard errors.
    """
    width, size = shown.shape
    scores, slope = np.ascontiguousarray(shown.T), shown @ shown.T / size - target
    slope = precision @ slope @ precision
    state = _State(scores, scores @ precision, precision, slope, *np.zeros((2, width)))
    sources, rows = np.tile(np.arange(size), (len(ends), 1)), np.arange(size)
    errors, work = [float(np.sum(slope * (shown @ shown.T / size - target)))], 0
    while len(errors) <= _SWEEPS and work < _WORK and errors[-1] * size > (enough * width) ** 2:
        error = errors[-1]
        for source, start, end in zip(
            sources, [0, *ends[:-1].tolist()], ends.tolist(), strict=True
        ):
            # Near and far partners alike: each doubling of the distance is as likely.
            partners = (rows + (size ** generator.random(size)).astype(np.int64)) % size
            gain, swaps = _sweep(state, start, end, partners, source)
            error, work = error - gain, work + 4 * size * width + swaps * width**2
        errors.append(error)
        if len(errors) > _PATIENCE and error > (1 - _LEAST_GAIN) * errors[-_PATIENCE - 1]:
            break
    return sources


@lean
def _sweep(state: _State, start: int, end: int, partners: Ints, source: Ints) -> tuple[float, int]:
    scores, weighted, precision, slope, own, others = state
    size, width = scores.shape
    gained, swaps = 0.0, 0
    for row in range(size):
        partner, along = partners[row], 0.0
        for score in range(start, end):
            step = scores[row, score] - scores[partner, score]
            if step != 0:
                total = 0.0
                for other in range(start):
                    total += slope[score, other] * (scores[row, other] - scores[partner, other])
                for other in range(end, width):
                    total += slope[score, other] * (scores[row, other] - scores[partner, other])
                along += step * total
        if along <= 0:
            continue
        for other in range(width):
            own[other] = 0
        for score in range(start, end):
            step = scores[row, score] - scores[partner, score]
            if step != 0:
                for other in range(width):
                    own[other] += step * precision[score, other]
        own_square = others_square = product = 0.0
        for other in range(width):
            step = scores[row, other] - scores[partner, other]
            others[other] = weighted[row, other] - weighted[partner, other] - own[other]
            if start <= other < end:
                own_square += step * own[other]
            else:
                others_square += step * others[other]
                product += step * own[other]
        gain = 4 * along / size - 2 * (product * product + own_square * others_square) / size**2
        # A swap that barely helps would only blur what the groups have kept.
        if gain * size <= along:
            continue
        gained, swaps = gained + gain, swaps + 1
        source[row], source[partner] = source[partner], source[row]
        for score in range(start, end):
            scores[row, score], scores[partner, score] = scores[partner, score], scores[row, score]
        for one in range(width):
            weighted[row, one] -= own[one]
            weighted[partner, one] += own[one]
            for other in range(width):
                slope[one, other] -= (own[one] * others[other] + others[one] * own[other]) / size
    return gained, swaps
