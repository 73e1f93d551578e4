"""Which units can be released, given their cells in one table or in several."""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.tables.generalize.search.counters import has_closeness
from reticent.tables.generalize.search.settle import against, passing
from reticent.tables.generalize.search.tally import Rules
from reticent.tables.generalize.targeted.task import Task


def survivors(task: Task, groupings: Sequence[Ints], kept: Bools | None = None) -> Bools:
    """Suppress whatever fails in any grouping until all passes, or until too much is gone."""
    tally, rules = task.problem.counters
    alive, before = np.ones(len(task.labels), bool) if kept is None else kept.copy(), 0
    for group in groupings:
        alive &= _together(task, task.cells(group))
    while True:
        for whole in [rules, *([against(tally, rules, alive)] if has_closeness(rules) else [])]:
            for group in groupings:
                alive &= _passes(task, whole, task.cells(group), alive)
                alive &= _hold_classes(task, group, alive)
        lost = int(tally.rows[~alive].sum())
        settled = len(groupings) == 1 and not has_closeness(rules)
        if settled or lost == before or lost > task.room:
            return alive
        before = lost


def _together(task: Task, cell: Ints) -> Bools:
    """False for the people whose rows must share a cell, and do not."""
    if not len(owner := task.owner):
        return np.ones(len(cell), bool)
    some = np.empty(len(owner), cell.dtype)
    some[owner] = cell
    return np.asarray(np.bincount(owner, some[owner] != cell)[owner] == 0)


def _passes(task: Task, rules: Rules, cell: Ints, alive: Bools) -> Bools:
    tally = task.problem.counters[0]
    if not len(tally.counter):
        return np.asarray((np.bincount(cell, tally.people * alive) >= rules.k)[cell])
    # Short integers sort in linear time.
    group = np.where(alive, cell, -1)
    group = group.astype(np.int16) if cell.max() < 2**15 - 2 else group
    return np.append(passing(tally, rules, group), False)[group]


def _hold_classes(task: Task, group: Ints, alive: Bools) -> Bools:
    holds = np.ones(int(group.max()) + 1, bool)
    for label in task.everywhere:
        holds &= np.bincount(group, alive & (task.labels == label)) > 0
    return holds[group]
