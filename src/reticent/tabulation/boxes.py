"""The simplest moves, found without a solver: the corners of a box rise and fall by turns.

Where many cells are hidden, a few such boxes meet nearly every duty.
"""

import itertools
import math
from collections import Counter

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.tabulation.problem import NOBODY, Duty, Problem

#: How many cells of each line are tried as corners, and how many boxes one move may add up.
_CORNERS, _BOXES = 24, 12


def box_move(problem: Problem, duty: Duty, owner: int, hidden: Bools) -> tuple[Ints, Floats] | None:
    """Hidden cells, none of them the owner's, and their changes."""
    offsets, turns = _sides(problem, duty.cell, hidden)
    if not all(map(len, offsets)):
        return None
    corners, ways = [], []
    far = np.ix_(*offsets)
    for taken in itertools.product((0, 1), repeat=len(far)):
        corners.append(np.ravel(sum(side * t for side, t in zip(far, taken, strict=True))))
        ways.append(math.prod(itertools.compress(turns, taken)) * (1 if duty.change > 0 else -1))
    boxes, falling = duty.cell + np.array(corners).T, np.array(ways) < 0
    boxes = boxes[hidden[boxes].all(1)]
    if owner != NOBODY:
        boxes = boxes[(problem.owners[boxes] != owner).all(1)]
    owned = (problem.owners[boxes] != NOBODY).sum(1) / (2 * len(ways))
    rooms, left = problem.room[boxes[:, falling]], abs(duty.change)
    changes: Counter[int] = Counter()
    for _ in range(_BOXES):
        reach = rooms.min(1, initial=left)
        if not reach.any():
            break
        # Among boxes that go as far, one with fewer owners leaves fewer attackers to answer.
        box, step = boxes[np.argmax(reach - owned)], int(reach.max())
        changes.update({cell: way * step for cell, way in zip(box.tolist(), ways, strict=True)})
        if not (left := left - step):
            cells = sorted(cell for cell, change in changes.items() if change)
            return np.array(cells), np.array([changes[cell] for cell in cells], float)
        # A cell is the same corner of every box that it is in.
        rooms -= step * (boxes[:, falling] == box[falling])
    return None


def _sides(problem: Problem, cell: int, hidden: Bools) -> tuple[list[Ints], list[int]]:
    """Along each line: how far off its hidden inner cells are, and whether they move with this."""
    offsets, turns = [], []
    for axis, length in enumerate(problem.shape):
        stride = math.prod(problem.shape[axis + 1 :])
        at = cell // stride % length
        steps = (np.arange(length - 1) - at) * stride
        steps = steps[hidden[cell + steps] & (steps != 0)]
        offsets.append(steps[np.argsort(-problem.room[cell + steps], kind="stable")[:_CORNERS]])
        turns.append(1 if at == length - 1 else -1)
    return offsets, turns
