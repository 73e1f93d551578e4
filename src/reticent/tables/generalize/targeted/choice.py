"""Which columns multidimensional cuts may use. A column that repeats another misleads naive Bayes,
and one that tells little uses up people whom a better cut would need.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from random import Random

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.progress import progress
from reticent.tables.generalize.search.counters import has_closeness
from reticent.tables.generalize.search.heuristics import SEARCHES, Landscape, Search, State, timer
from reticent.tables.generalize.targeted.regions import cut_regions
from reticent.tables.generalize.targeted.scoring import GROUP_COST, apply_lifts, error
from reticent.tables.generalize.targeted.survivors import survivors
from reticent.tables.generalize.targeted.task import Boxes, Task

#: Each step cuts a whole sample, of at most so many units and so many cells.
STEPS, _SAMPLE, _CELLS = 100, 40_000, 500_000


class Choice:
    """Every set of columns, and the best that has been scored."""

    def __init__(self, task: Task) -> None:
        self.task, self.units = task, task.sample(min(_SAMPLE, _CELLS // len(task.scales)))
        self.best: State = tuple(int(scale.size > 1) for scale in task.scales)
        self.best_score = math.inf
        self._counts, self._atoms = task.class_counts(self.units), task.atoms[:, self.units]
        self._rows = self._counts.sum(1)
        self._margins = [
            np.bincount(atoms, self._rows, scale.size) + 1e-9
            for atoms, scale in zip(self._atoms, task.scales, strict=True)
        ]
        self._used: list[int] = []

    def score(self, state: State) -> float:
        task, boxes = self.task, cut_regions(self.task, np.array(state, bool), self.units)
        group, groups = boxes.group[self.units], boxes.low.shape[1]
        cell = (group + 1) * task.classes + task.labels[self.units]
        counts = np.bincount(cell, self._rows, (groups + 1) * task.classes).astype(float)
        counts = counts.reshape(-1, task.classes)
        counts[0] = 0
        lifts, table = np.ones((2, *self._counts.shape)), np.ones_like(counts)
        apply_lifts(np.arange(groups + 1), counts, table)
        lifts[1] = table.take(group + 1, axis=0)
        used = [n for n in range(len(state)) if boxes.low[n].any()]
        for column in used:
            spread = self._spread(column, boxes.low[column], boxes.high[column], counts[1:])
            apply_lifts(np.arange(len(spread)), spread, table := np.ones_like(spread))
            lifts[0] *= table.take(self._atoms[column], axis=0)
        score = error(lifts, task.prior, self._counts) + GROUP_COST * groups / self._rows.sum()
        if score < self.best_score:
            self.best, self.best_score, self._used = state, score, used
        return float(score)

    def _spread(self, column: int, low: Ints, high: Ints, counts: Floats) -> Floats:
        """Rows by atom and class, each group shared among its atoms as the whole column is."""
        margin = self._margins[column]
        below = np.append(0, margin.cumsum())
        density = counts / (below[high + 1] - below[low])[:, None]
        steps = np.zeros((len(below), counts.shape[1]))
        np.add.at(steps, low, density)
        np.subtract.at(steps, high + 1, density)
        return np.asarray(np.maximum(steps.cumsum(0)[:-1], 0) * margin[:, None])

    def start_greedily(self, spent: Callable[[], float] = float) -> None:
        """Try once to do without each column that the best cuts come to use."""
        tried: set[int] = set()
        self.score(self.best)
        while spent() < 1 and (untried := [n for n in self._used if n not in tried]):
            progress("Searching")
            tried.add(n := untried[0])
            self.score((*self.best[:n], 0, *self.best[n + 1 :]))

    def move(self, state: State, rng: Random) -> State:
        """Suppress a column that the best cuts use, bring one back, or do both."""
        genes, choice = list(state), rng.random()
        absent = [n for n, gene in enumerate(state) if not gene and self.task.scales[n].size > 1]
        if absent and choice < 0.5:
            genes[rng.choice(absent)] = 1
        if (not absent or choice > 0.25) and (present := [n for n in self._used if state[n]]):
            genes[rng.choice(present)] = 0
        return tuple(genes)

    def landscape(self, spent: Callable[[], float] = float, seed: int = 0) -> Landscape:
        return Landscape(self.score, self.best, self.move, self.move, STEPS, spent, Random(seed))

    def boxes(self) -> Boxes:
        task, usable = self.task, np.array(self.best, bool)
        units, report = np.arange(len(task.labels)), partial(progress, "Cutting")
        boxes = cut_regions(task, usable, units, report)
        kept = boxes.group >= 0
        # Leaving rows out shifts the distribution that closeness is measured against.
        if not kept.all() and has_closeness(task.problem.counters[1]):
            alive = survivors(task, [boxes.group + 1], kept)
            if (alive != kept).any():
                whole = replace(task, problem=replace(task.problem, suppress=0))
                return cut_regions(whole, usable, units, report)
        return boxes


def search_regions(task: Task, search: Search, time_limit: float | None = None) -> Boxes:
    choice, spent = Choice(task), timer(time_limit)
    choice.start_greedily(spent)
    SEARCHES[search](choice.landscape(spent))
    return replace(choice.boxes(), facts={"search": search})
