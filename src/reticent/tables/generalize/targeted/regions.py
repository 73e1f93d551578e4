"""Multidimensional cuts: part each region where that tells most about the target, while every
part passes. The regions are the leaves of a tree, so a row that was never seen falls in one.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Bools, Ints
from reticent.core.kernels import lean
from reticent.tables.generalize.search.tally import (
    IN,
    OUT,
    PASSES,
    Bag,
    Rules,
    Tally,
    add,
    clear,
    fill,
    judge,
    new_bag,
)
from reticent.tables.generalize.targeted.scales import FREE
from reticent.tables.generalize.targeted.task import Boxes, Task

_UNITS_PER_STEP = 1 << 17


class _Data(NamedTuple):
    atoms: Array
    labels: Ints
    owner: Ints
    usable: Bools
    #: For each column and boundary.
    depth: Ints
    roundness: Ints
    #: Whether counting rows is all that the models need.
    plain: bool
    tally: Tally
    rules: Rules


class _Regions(NamedTuple):
    """A region is a run of ``units``, and is known by where it starts."""

    units: Ints
    #: Where it ends; negated if it is suppressed.
    end: Ints
    #: For each column, its first and last atom.
    box: Array
    #: The rows that may still be suppressed.
    room: Ints


class _Work(NamedTuple):
    """One region seen along one column."""

    #: Before each atom: the rows of each class, and then of all.
    below: Ints
    #: The units in order, and where each atom's begin.
    order: Ints
    edge: Ints
    #: For each boundary, whether it would part someone's rows; and each person's last atom.
    parts_someone: Bools
    reach: Ints
    left: Bag
    right: Bag


def cut_regions(
    task: Task, usable: Bools, units: Ints, report: Callable[[float], None] = lambda _: None
) -> Boxes:
    """Cut the ``usable`` columns. Where ``units`` are a sample, k and the room shrink with it."""
    (tally, rules), size = task.problem.counters, len(units)
    share = tally.rows[units].sum() / task.problem.rows
    widest = max(scale.size for scale in task.scales)
    depth, roundness = np.zeros((2, len(usable), widest), np.int64)
    for column, scale in enumerate(task.scales):
        depth[column, : scale.size - 1] = scale.depth
        roundness[column, : scale.size - 1] = scale.roundness
    rules = rules._replace(k=math.ceil(rules.k * share))
    data = _Data(
        atoms=task.atoms,
        labels=task.labels,
        owner=task.owner,
        usable=usable,
        depth=depth,
        roundness=roundness,
        plain=task.plain,
        tally=tally,
        rules=rules,
    )
    regions = _Regions(
        units=units.astype(np.int32),
        end=np.full(size, size),
        box=np.zeros((size, len(usable), 2), np.int16),
        room=np.array([int(task.room * share)]),
    )
    regions.box[0, :, 1] = [scale.size - 1 for scale in task.scales]
    work = _Work(
        below=np.zeros((widest + 1, task.classes + 1), np.int64),
        order=np.empty(size, np.int32),
        edge=np.empty(widest + 2, np.int64),
        parts_someone=np.zeros(widest, bool),
        reach=np.zeros(len(task.owner), np.int64),
        left=new_bag(rules),
        right=new_bag(rules),
    )
    start, finished = 0, np.zeros(size, bool)
    while start < size:
        report(start / size)
        start = _finish_some(data, regions, work, start, finished)
    starts = np.flatnonzero(finished)
    ends, group = regions.end[starts], np.full(len(task.labels), -1)
    kept = np.where(ends > 0, np.arange(len(ends)), -1)
    group[regions.units] = np.repeat(kept, abs(ends) - starts)
    return Boxes(group, *regions.box[starts].T.astype(np.int64))


@lean
def _finish_some(data: _Data, regions: _Regions, work: _Work, start: int, finished: Bools) -> int:
    """Mark some regions from ``start`` on as finished, and return where the next begins."""
    until = min(start + _UNITS_PER_STEP, len(regions.units))
    while start < until:
        best, most, rows = -1, 0.0, 0
        for unit in regions.units[start : max(regions.end[start], start)]:
            rows += data.tally.rows[unit]
        for column in range(len(data.atoms) if rows >= 2 * data.rules.k else 0):
            gain = _cut(data, regions, work, start, column, 0) if data.usable[column] else 0.0
            if gain > most:
                best, most = column, gain
        if best >= 0:
            _cut(data, regions, work, start, best, 1)
        else:
            finished[start], start = True, abs(regions.end[start])
    return start


@lean
def _cut(
    data: _Data, regions: _Regions, work: _Work, start: int, column: int, cutting: int
) -> float:
    """The gain of a region's best cut in a column, which is made if ``cutting``.

    A node falls into all of its children, and missing values part from numbers. Pieces that then
    fail are suppressed. The piece that may be cut freely is also cut in two.
    """
    part, depth = regions.units[start : regions.end[start]], data.depth[column]
    low, high = regions.box[start, column, 0] + 0, regions.box[start, column, 1] + 0
    _count(data, work.below, part, column, low, high)
    if cutting or not data.plain:
        _sort(data, work, part, column, low, high)
    rows, forced = _rows(work, low, high), FREE - 1
    for boundary in range(low, high):
        if 0 < _rows(work, low, boundary) < rows:
            forced = min(forced, depth[boundary])
    chance = _by_chance(work, low, high)
    gain, lost, begin = _entropy(work, low, high) + chance, 0, low
    for atom in range(low, high + 1):
        if atom < high and depth[atom] > forced:
            continue
        if atom < high and work.parts_someone[atom]:
            return 0.0
        size = _rows(work, begin, atom)
        if size > 0:
            passes, middle = size >= data.rules.k, atom
            if passes and not data.plain:
                piece = work.order[work.edge[begin] : work.edge[atom + 1]]
                fill(work.right, data.rules, data.tally, piece)
                passes = judge(work.right, data.rules) == PASSES
            if not passes:
                # A suppressed row counts as worse than one that tells nothing.
                gain, lost = gain - size * math.log(work.below.shape[1]), lost + size
            else:
                middle = _best_cut(data, work, column, begin, atom, chance)
                gain -= 2 * chance if middle < atom else chance
                gain -= _entropy(work, begin, middle) + _entropy(work, middle + 1, atom)
            if cutting:
                _open(regions, work.edge, start, column, begin, middle, passes)
                _open(regions, work.edge, start, column, middle + 1, atom, passes)
        begin = atom + 1
    if cutting:
        regions.room[0] -= lost
        for n in range(len(part)):
            part[n] = work.order[n]
    return gain if lost <= regions.room[0] and gain > 1e-6 else 0.0


@lean
def _best_cut(data: _Data, work: _Work, column: int, low: int, high: int, chance: float) -> int:
    """The atom before the free cut that tells most, or ``high``. The right bag holds the piece."""
    best, least, rules = high, _entropy(work, low, high) - chance, data.rules
    clear(work.left)
    for atom in range(low, high if data.depth[column, low] == FREE else low):
        if not _rows(work, atom, atom):
            rounder = data.roundness[column, atom] > data.roundness[column, best]
            if rounder and best < high and not _rows(work, best + 1, atom):
                best = atom
            continue
        if not data.plain:
            for unit in work.order[work.edge[atom] : work.edge[atom + 1]]:
                add(work.left, rules, data.tally, unit, IN)
                add(work.right, rules, data.tally, unit, OUT)
        smaller = min(_rows(work, low, atom), _rows(work, atom + 1, high))
        if smaller < rules.k or work.parts_someone[atom]:
            continue
        entropy = _entropy(work, low, atom) + _entropy(work, atom + 1, high)
        if entropy < least and (
            data.plain or judge(work.left, rules) == judge(work.right, rules) == PASSES
        ):
            best, least = atom, entropy
    return best


@lean
def _by_chance(work: _Work, low: int, high: int) -> float:
    """About the nats that the best cut would tell if the target were random.

    A cut that tells no more would only follow single people's targets, and give them away.
    """
    classes = atoms = 0
    for label in range(work.below.shape[1] - 1):
        classes += work.below[high + 1, label] > work.below[low, label]
    for atom in range(low, high + 1):
        atoms += _rows(work, atom, atom) > 0
    return classes - 1 + (1 + math.log(atoms)) / 2


@lean
def _count(data: _Data, below: Ints, part: Ints, column: int, low: int, high: int) -> None:
    atoms, classes = data.atoms[column], below.shape[1] - 1
    for atom in range(low, high + 2):
        for label in range(classes + 1):
            below[atom, label] = 0
    for n in range(len(part)):
        unit = np.uint32(part[n])
        below[np.uint32(atoms[unit] + 1), np.uint32(data.labels[unit])] += data.tally.rows[unit]
    for atom in range(low, high + 1):
        for label in range(classes):
            below[atom + 1, label] += below[atom, label]
            below[atom + 1, classes] += below[atom + 1, label]


@lean
def _rows(work: _Work, low: int, high: int) -> int:
    return int(work.below[high + 1, -1] - work.below[low, -1])


@lean
def _entropy(work: _Work, low: int, high: int) -> float:
    """Of the classes in a run of atoms, times its rows, so that runs add up."""
    rows, entropy = _rows(work, low, high), 0.0
    for label in range(work.below.shape[1] - 1):
        count = work.below[high + 1, label] - work.below[low, label]
        if count > 0:
            entropy += count * math.log(rows / count)
    return entropy


@lean
def _sort(data: _Data, work: _Work, part: Ints, column: int, low: int, high: int) -> None:
    atoms, edge = data.atoms[column], work.edge
    for atom in range(low, high + 3):
        edge[atom] = 0
    for unit in part:
        edge[atoms[unit] + 2] += 1
    for atom in range(low, high + 1):
        edge[atom + 2] += edge[atom + 1]
    for unit in part:
        work.order[edge[atoms[unit] + 1]] = unit
        edge[atoms[unit] + 1] += 1
    if len(data.owner):
        for unit in work.order[: len(part)]:
            work.reach[data.owner[unit]] = atoms[unit]
        reached = 0
        for atom in range(low, high + 1):
            for unit in work.order[edge[atom] : edge[atom + 1]]:
                reached = max(reached, work.reach[data.owner[unit]])
            work.parts_someone[atom] = reached > atom


@lean
def _open(
    regions: _Regions, edge: Ints, parent: int, column: int, low: int, high: int, kept: bool
) -> None:
    if low <= high:
        start, end = parent + edge[low], parent + edge[high + 1]
        regions.end[start] = end if kept else -end
        for other in range(regions.box.shape[1]):
            for side in range(2):
                regions.box[start, other, side] = regions.box[parent, other, side]
        regions.box[start, column, 0], regions.box[start, column, 1] = low, high
