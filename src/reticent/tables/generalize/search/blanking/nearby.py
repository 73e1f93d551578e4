"""Which rows differ in few cells. A *pattern* is a set of columns, held as the bits of a word."""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints, Words
from reticent.core.kernels import inline, kernel

MOST_COLUMNS = 64
#: The code of a cell that must be blanked. It matches no other, nor itself.
BLANK = -1
_NEIGHBOURS = 64
#: At equal distance, a point that needs blanks itself is the better neighbour.
_TIE = 0.01


class Nearby(NamedTuple):
    """Units with the same cells are one *point*, and lie in a run from ``start[point]``."""

    start: Ints
    point: Ints
    #: Each point's nearest points, itself first, and the pattern in which they differ from it.
    neighbours: Ints
    differences: Words
    #: For each byte of a pattern and each of its values, the weight of those columns.
    prices: Floats
    #: A number for each unit, equal where the sensitive values are alike.
    strata: Ints


def find_nearby(codes: Ints, point: Ints, weights: Floats, strata: Ints, k: int) -> Nearby:
    """``codes`` has a row for each column. The units come in the order of their points."""
    _, first, point = np.unique(point, return_index=True, return_inverse=True)
    start = np.append(first, len(point)).astype(np.int32)
    neighbours = np.zeros((len(first), min(max(_NEIGHBOURS, 2 * k), len(first))), np.int32)
    differences = np.zeros(neighbours.shape, np.uint64)
    cells = np.ascontiguousarray(codes[:, first], np.int32)
    ties = (_TIE * weights.min() * (np.diff(start) >= k)).astype(np.float32)
    _nearest(cells, weights.astype(np.float32), ties, neighbours, differences)
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0, bitorder="little")
    prices = np.pad(weights, (0, -len(weights) % 8)).reshape(-1, 8) @ bits
    return Nearby(start, point.astype(np.int32), neighbours, differences, prices, strata)


def patterns_of(blank: Bools) -> Words:
    """From a row of flags for each column."""
    bits = np.arange(len(blank), dtype=np.uint64)[:, None]
    return np.asarray(np.bitwise_or.reduce(blank.astype(np.uint64) << bits, axis=0))


@inline
def price_of(near: Nearby, pattern: np.uint64) -> float:
    total = 0.0
    for byte in range(len(near.prices)):
        total += near.prices[byte, (pattern >> np.uint64(8 * byte)) & np.uint64(255)]
    return total


@kernel
def _nearest(cells: Ints, weights: Floats, ties: Floats, found: Ints, differences: Words) -> None:
    columns, size = cells.shape
    distance, best = np.empty(size, np.float32), np.empty(found.shape[1], np.float32)
    for point in range(size):
        for other in range(size):
            distance[other] = ties[other]
        for column in range(columns):
            own, weight, row = cells[column, point], weights[column], cells[column]
            for other in range(size):
                distance[other] += weight * (row[other] != own)
        distance[point] = -1
        best[:] = np.inf
        # Starting from the point itself gives each point other neighbours among equals.
        for step in range(point, point + size):
            other = step if step < size else step - size
            if distance[other] < best[-1]:
                at = len(best) - 1
                while at and best[at - 1] > distance[other]:
                    best[at], found[point, at] = best[at - 1], found[point, at - 1]
                    at -= 1
                best[at], found[point, at] = distance[other], other
        for column in range(columns):
            own = cells[column, point]
            for n in range(len(best)):
                if own == BLANK or own != cells[column, found[point, n]]:
                    differences[point, n] |= np.uint64(1) << np.uint64(column)
