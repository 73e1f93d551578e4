"""Cuts that hold for a whole column, in one table or shared out among several projections."""

import math
from collections.abc import Mapping
from functools import lru_cache
from random import Random

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.progress import progress
from reticent.tables.generalize.search.heuristics import SEARCHES, Landscape, Search, State, timer
from reticent.tables.generalize.targeted.moves import Moves
from reticent.tables.generalize.targeted.scoring import GROUP_COST, Viewer, error
from reticent.tables.generalize.targeted.survivors import survivors
from reticent.tables.generalize.targeted.task import Boxes, Task

#: A search takes this many steps, and a space of no more states than that is searched whole.
STEPS, MOST_EXACT = 6000, 1 << 13
#: Both shrink on a table with more different rows, down to a share of themselves.
_USUAL_UNITS, _LEAST_EFFORT = 50_000, 0.25
#: Several projections are scored together on so many units.
_SAMPLE = 12_000
#: A grid that suppresses too much scores worse by a factor that grows with the excess.
_PENALTY, _PENALTY_SLOPE = 1.05, 2


class Grids:
    """Every choice of cuts, and the best that has been scored and may be released."""

    def __init__(self, task: Task, tables: int = 1, time_limit: float | None = None) -> None:
        self._spent = timer(time_limit)
        #: The share of the usual work that a table of this size gets.
        self._effort = min(max(_USUAL_UNITS / len(task.labels), _LEAST_EFFORT), 1)
        self.task, self.viewer, self.moves = task, Viewer(task), Moves(task, tables)
        self.best: State = (0,) * len(task.scales)
        self.best_score = math.inf
        self._sample = task.sample(_SAMPLE)
        self._sample_counts = task.class_counts(self._sample)
        self._projection = lru_cache(max(512 // task.classes, tables))(self._project)
        self.score(self.best)

    def score(self, state: State) -> float:
        """Lower is better. A state that suppresses too much pays for it, and is never the best."""
        task, tables = self.task, self.moves.split(state) or [{}]
        if len(tables) == 1:
            _, _, counts, lost, lifts = self.viewer.view(tables[0])
            groups = len(counts)
        else:
            parts = [self._projection(tuple(cuts.items())) for cuts in tables]
            lost, groups = sum(part[0] for part in parts), sum(part[1] for part in parts)
            lifts, counts = parts[0][2].copy(), self._sample_counts
            for part in parts[1:]:
                lifts *= part[2]
        score = error(lifts, task.prior, counts) + GROUP_COST * groups / task.problem.rows
        if len(tables) > 1 and lost <= task.room and score < self.best_score:
            # What one projection loses, all lose, and that may leave more cells too small.
            alive = survivors(task, [self.viewer.view(cuts).group for cuts in tables])
            lost = int(task.problem.counts.rows[~alive].sum())
        if lost > task.room:
            excess = (lost - task.room) / task.problem.rows
            return score * (_PENALTY + _PENALTY_SLOPE * excess)
        if score < self.best_score:
            self.best, self.best_score = state, score
        return score

    def _project(self, cuts: tuple[tuple[int, int], ...]) -> tuple[int, int, Floats]:
        view = self.viewer.view(dict(cuts))
        return view.lost, len(view.counts), view.lifts.take(view.group[self._sample], axis=1)

    def start_greedily(self) -> None:
        """Bring in the columns that tell most first, each with the stock cuts that suit it."""
        columns = self.moves.columns
        for n in sorted(range(len(columns)), key=lambda n: -columns[n].worth):
            state, table = self.best, n % self.moves.tables
            for cuts in columns[n].stock[1:]:
                self.score((*state[:n], self.moves.gene(cuts, table), *state[n + 1 :]))

    def search_all(self) -> bool:
        """Score every state of one table, if they are few. Returns whether that was finished."""
        choices, size = [], 1
        for column in self.moves.columns:
            closed = {0}
            for brought in column.brings:
                closed |= {cuts | brought for cuts in closed}
                if size * len(closed) > MOST_EXACT * self._effort:
                    return False
            choices.append(sorted(closed))
            size *= len(closed)
        self._extend((), choices)
        return self._spent() < 1

    def _extend(self, genes: State, choices: list[list[int]]) -> None:
        """As in K-Optimize: where too many rows are in groups under k, finer cuts cannot help."""
        state, k = genes + (0,) * (len(choices) - len(genes)), self.task.problem.counters[1].k
        progress("Searching")
        if self._spent() >= 1:
            return
        if len(genes) == len(choices):
            self.score(state)
            return
        sizes = self.viewer.view((self.moves.split(state) or [{}])[0]).counts.sum(1)
        if sizes[sizes < k].sum() <= self.task.room:
            for cuts in choices[len(genes)]:
                self._extend((*genes, cuts), choices)

    def landscape(self, seed: int = 0) -> Landscape:
        steps = int(STEPS * self._effort)
        moves = self.moves.among_columns, self.moves.among_cuts
        return Landscape(self.score, self.best, *moves, steps, self._spent, Random(seed))

    def boxes(self, facts: Mapping[str, object]) -> list[Boxes]:
        """The best state's tables."""
        tables = self.moves.split(self.best) or [{}]
        views = [self.viewer.view(cuts) for cuts in tables]
        alive, found = survivors(self.task, [view.group for view in views]), []
        for cuts, view in zip(tables, views, strict=True):
            ends = np.empty((2, len(self.best), len(view.sample)), np.int64)
            for column, atoms in enumerate(self.task.atoms):
                pieces = self.viewer.pieces(column, cuts.get(column, 0))
                piece = pieces[atoms[view.sample]]
                ends[:, column] = np.searchsorted(pieces, [piece, piece + 1]) - [[0], [1]]
            found.append(Boxes(np.where(alive, view.group, -1), ends[0], ends[1], facts))
        return found


def search_grids(
    task: Task, search: Search, time_limit: float | None = None, tables: int = 1
) -> list[Boxes]:
    """Nothing is returned if not even one group would pass."""
    grids = Grids(task, tables, time_limit)
    if not (optimal := tables == 1 and grids.search_all()):
        grids.start_greedily()
        SEARCHES[search](grids.landscape())
    facts = {"search": "exact" if optimal else search, "optimal": optimal}
    return grids.boxes(facts) if grids.best_score < math.inf else []
