"""Distances within a block of units, as rows that the processor handles many lanes at a time.

In one column, two units are as far apart as their common ancestor's loss. A group is as wide as
its farthest pair. In a tree, a group that takes a unit in becomes as wide as it was, or as that
unit is far from any one member. So one row of distances prices a label against a whole block.
"""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Ints, Words
from reticent.core.kernels import inline, leading_zeros, lean
from reticent.tables.generalize.search.forest import WHOLE, Forest

#: Above any loss, even with one added.
NEVER = 2 * WHOLE
#: Rows are padded to a multiple of this, so that loops over them have no slow remainder.
_STRIDE = 64
_MOST_SLOTS = 128
_CACHED_DISTANCES = 1 << 22
#: The places in ``Distances.sizes``.
LANES, COLUMNS, SHARED = range(3)


class Distances(NamedTuple):
    forest: Forest
    points: Ints
    #: For each column and unit of the block, its node and that node's code.
    nodes: Ints
    codes: Words
    #: The columns in which the block's units differ.
    columns: Ints
    #: How many of the first units are lanes; how many columns differ; the other columns' loss.
    sizes: Ints
    #: A cache of each column's distances from a node to every lane, and the node of each slot.
    rows: Ints
    cached: Ints


def new_distances(forest: Forest, points: Ints, units: int, lanes: int) -> Distances:
    """Room for a block of so many units, of which so many are lanes."""
    columns = points.shape[1]
    fitting = max(_CACHED_DISTANCES // (columns * int(lanes)), 1)
    slots = min(1 << fitting.bit_length() - 1, _MOST_SLOTS)
    return Distances(
        forest=forest,
        points=points,
        nodes=np.empty((columns, units), np.int32),
        codes=np.empty((columns, units), np.uint64),
        columns=np.empty(columns, np.int64),
        sizes=np.empty(3, np.int64),
        rows=new_rows(columns * slots, lanes),
        cached=np.empty((columns, slots), np.int32),
    )


def new_rows(count: int, lanes: int, dtype: type = np.int32) -> Array:
    """Padded rows of four-byte zeros, each starting on a cache line."""
    width = -(-lanes // _STRIDE) * _STRIDE + 16
    memory: Array = np.zeros(count * width + 16, dtype)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + count * width].reshape(count, width)


@inline
def padded(lanes: int) -> int:
    return (lanes + _STRIDE - 1) & -_STRIDE


@lean
def open_block(d: Distances, units: Ints, lanes: int) -> None:
    differing = shared = 0
    for column in range(d.points.shape[1]):
        first, differs = d.points[units[0], column], False
        for n in range(len(units)):
            node = d.points[np.uint32(units[n]), column]
            d.nodes[column, n], d.codes[column, n] = node, d.forest.code[np.uint32(node)]
            differs |= node != first
        if differs:
            d.columns[differing] = column
            differing += 1
            for slot in range(d.cached.shape[1]):
                d.cached[column, slot] = -1
        else:
            shared += d.forest.whole_cost[first, 0]
    d.sizes[LANES], d.sizes[COLUMNS], d.sizes[SHARED] = lanes, differing, shared


@inline
def width(d: Distances, column: int, unit: int, differences: np.uint64) -> np.int32:
    """The loss of the label over a unit and all the codes that differ from it in these bits."""
    level = d.forest.meeting[np.uint64(column), np.uint64(leading_zeros(differences))]
    node = d.nodes[np.uint64(column), np.uint64(unit)]
    return np.int32(d.forest.whole_cost[np.uint32(node), level])


@inline
def row_of(d: Distances, column: int, unit: int) -> int:
    """Which of ``rows`` holds a unit's distances, until this is next asked of the column."""
    node, slots = d.nodes[column, unit], d.cached.shape[1]
    slot = node & slots - 1
    if d.cached[column, slot] != node:
        d.cached[column, slot] = node
        _measure(d, column, unit, d.rows[column * slots + slot])
    return int(column * slots + slot)


@lean
def _measure(d: Distances, column: int, unit: int, row: Ints) -> None:
    codes, levels = d.codes[column], d.forest.meeting[column]
    own, costs = codes[unit], d.forest.whole_cost[d.nodes[column, unit]]
    for n in range(d.sizes[LANES]):
        row[n] = costs[levels[np.uint64(leading_zeros(codes[n] ^ own))]]


@lean
def lowest(values: Ints, count: int) -> tuple[int, int, int]:
    """The lowest of the first values, and the first and last place where it stands."""
    least = values[0]
    for n in range(padded(count)):
        least = min(least, values[n])
    first, last = np.int32(count), np.int32(0)
    for n in range(padded(count)):
        first = min(first, np.int32(n if values[n] == least else count))
        last = max(last, np.int32(n if values[n] == least else 0))
    return int(least), int(first), int(last)
