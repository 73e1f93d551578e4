"""All the hierarchies as flat arrays, in which the lowest common ancestor takes a few look-ups.

A node's code spells its path from the top, so codes sort in tree order, and the first bit in
which two codes differ tells the level where their paths meet. A label is one node a column.
"""

from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Floats, Ints, Words
from reticent.core.errors import InputError
from reticent.core.kernels import leading_zeros, lean
from reticent.privacy.hierarchy import Hierarchy
from reticent.tables.generalize.search.problem import Problem

#: The loss of a row that keeps nothing, where losses are whole numbers so that ties are exact.
WHOLE = 1 << 28


class Forest(NamedTuple):
    #: Each column's first node. Nodes are numbered across columns.
    offsets: Ints
    code: Words
    #: For each column and count of equal leading bits, the level where two paths meet.
    meeting: Array
    #: For each node and level, the ancestor there and its weighted loss.
    above: Ints
    cost: Array
    #: The same in parts of ``WHOLE``.
    whole_cost: Ints


def build_forest(problem: Problem) -> Forest:
    trees = list(problem.hierarchies.values())
    height = max(tree.height for tree in trees)
    offsets = np.cumsum([0, *(tree.root + 1 for tree in trees)], dtype=np.int32)
    codes, meetings = zip(*map(_codes, trees, problem.hierarchies), strict=True)
    above = np.vstack([t.ancestors(height).T + at for t, at in zip(trees, offsets, strict=False)])
    costs = [weight * tree.loss for tree, weight in zip(trees, problem.weights, strict=True)]
    above = np.ascontiguousarray(above)
    cost = np.concatenate(costs).astype(np.float32)[above]
    return Forest(
        offsets=offsets,
        code=np.concatenate(codes),
        meeting=np.array(meetings),
        above=above,
        cost=cost,
        whole_cost=np.round(cost * WHOLE).astype(np.int32),
    )


def _codes(tree: Hierarchy, name: str) -> tuple[Words, Array]:
    code, meeting, used = np.zeros(tree.root + 1, np.uint64), np.zeros(65, np.uint8), 0
    for level in range(tree.height - 1, 0, -1):
        children, parents = tree.paths[level - 1], tree.paths[level]
        # Children count from 1, so that a node differs from all of them.
        rank = (children - children[tree.first[parents]] + 1).astype(np.uint64)
        bits = int(rank.max()).bit_length()
        if used + bits > 64:
            raise InputError(f"The hierarchy for {name} branches too much. Remove some levels.")
        meeting[used : used + bits] = level
        used += bits
        code[children] = code[parents] | rank << np.uint64(64 - used)
    return code, meeting


@lean
def meeting_level(forest: Forest, column: int, one: int, other: int) -> int:
    differences = forest.code[np.uint32(one)] ^ forest.code[np.uint32(other)]
    return int(forest.meeting[column, np.uint64(leading_zeros(differences))])


@lean
def join(forest: Forest, label: Ints, other: Ints, joined: Ints) -> float:
    """Write the label that covers both, and return its loss."""
    total = np.float32(0)
    for column in range(len(label)):
        node = np.uint32(label[column])
        level = np.uint8(meeting_level(forest, column, label[column], other[column]))
        total += forest.cost[node, level]
        joined[column] = forest.above[node, level]
    return float(total)


@lean
def label_groups(forest: Forest, points: Ints, group: Ints, labels: Ints, losses: Floats) -> None:
    """Fill in the label and loss of each group, given each point's group or -1."""
    for unit in range(len(points)):
        if group[unit] >= 0:
            label = labels[group[unit]]
            so_far = label if label[0] >= 0 else points[unit]
            losses[group[unit]] = join(forest, so_far, points[unit], label)
