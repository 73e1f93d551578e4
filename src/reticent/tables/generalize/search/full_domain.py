"""The ``global`` method: one level for each column, and the rows that still stand out dropped."""

import bisect
import math
import time
from collections.abc import Iterator, Sequence

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.progress import progress
from reticent.tables.generalize.search.bounding import advance, new_frontier
from reticent.tables.generalize.search.heuristics import SEARCHES, Search
from reticent.tables.generalize.search.levels import level_landscape
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.search.rollup import FINAL, SOURCE, evaluate, prepare
from reticent.tables.generalize.search.tally import PASSES

#: The largest lattice that is searched whole; each generalization takes a byte.
MAX_LATTICE = 1 << 27
#: Above this size, a better first answer saves more than it costs.
_WORTH_CLIMBING = 50_000
#: Without a time limit, the search stops after reading so many entries: about a minute.
MAX_WORK = 10**10
_WORK_PER_STEP = 2 * 10**7


class Lattice:
    """Every choice of one level for each column, and the best that has been scored."""

    def __init__(self, problem: Problem, metric: str, time_limit: float | None = None) -> None:
        self.problem = problem
        self.space, self.cache, self.scratch = prepare(problem, metric == "discernibility")
        self._state = self.space, self.cache, self.scratch, problem.counters[1]
        self.heights = self.space.heights
        self.size = math.prod(self.heights.tolist())
        self.best_levels, self.best_score = self.heights - 1, math.inf
        self._started, self._time_limit = time.monotonic(), time_limit

    def score(self, levels: Ints) -> float:
        """Lower is better; infinite where too many rows would have to be suppressed."""
        score = evaluate(*self._state, levels, SOURCE)[0]
        if score < self.best_score:
            self.best_levels, self.best_score = levels.copy(), score
        return score

    @property
    def spent(self) -> float:
        """The share of the time or work limit that is used."""
        if self._time_limit is None:
            return float(self.scratch.clock[0] / MAX_WORK)
        return (time.monotonic() - self._started) / self._time_limit

    def start_greedily(self, levels: Ints) -> None:
        """As Datafly does, raise one column at a time until the models hold: the cheapest."""
        steps = np.diff(self.space.plain_loss, append=np.inf) * self.space.weights[:, None]
        steps[np.arange(steps.shape[1]) >= self.heights[:, None] - 1] = np.inf
        chain = [levels]
        for _ in range((self.heights - 1 - levels).sum()):
            chain.append(levels := levels.copy())
            levels[steps[np.arange(len(levels)), levels].argmin()] += 1
        bisect.bisect_left(chain, True, key=lambda levels: self.score(levels) < math.inf)

    def climb(self) -> None:
        """Move to the best neighbour while there is a better one."""
        before = math.inf
        while self.best_score < before:
            before = self.best_score
            for levels in self._neighbours(self.best_levels):
                progress("Searching", self.spent)
                if self.spent >= 1:
                    return
                if self._floor(levels) < self.best_score:
                    self.score(levels)

    def explore(self, search: Search) -> None:
        """Look beyond the hill that climbing ended on."""
        heights = self.heights.tolist()
        SEARCHES[search](level_landscape(self.score, self.best_levels, heights, lambda: self.spent))
        self.climb()

    def _neighbours(self, levels: Ints) -> Iterator[Ints]:
        """Lower one column, raise one, or both. Each finer one comes first, to roll up from."""
        steps = np.eye(len(levels), dtype=np.int64)
        for finer in [levels, *(levels - steps[levels > 0])]:
            yield finer
            for column in np.flatnonzero(finer < self.heights - 1):
                for rise in range(1, self.heights[column] - finer[column]):
                    yield finer + rise * steps[column]

    def _floor(self, levels: Ints) -> float:
        losses = self.space.plain_loss[np.arange(len(levels)), levels]
        return 0 if self.space.discernibility else float(self.space.weights @ np.log1p(losses))

    def search_all(self) -> bool:
        """Branch and bound. Returns whether it finished, which proves the best one optimal."""
        frontier, left = new_frontier(self.space, self.best_levels, self.best_score), self.size
        while left and self.spent < 1:
            progress("Searching", max(1 - left / self.size, self.spent))
            until = self.scratch.clock[0] + _WORK_PER_STEP
            left = advance(*self._state, frontier, left, until)
        self.best_levels, self.best_score = frontier.best_levels, float(frontier.best_score[0])
        return not left

    def plan(self, optimal: bool) -> Plan | None:
        """The best generalization so far, if any was feasible."""
        if self.best_score == math.inf:
            return None
        problem, scratch = self.problem, self.scratch
        levels = np.maximum(
            self.best_levels, [problem.floors.get(n, 0) for n in problem.hierarchies]
        )
        evaluate(*self._state, levels, FINAL)
        size = len(problem.counts.rows)
        sample = np.zeros(scratch.into.max() + 1, np.int64)
        sample[scratch.into] = np.arange(size)
        cells = np.array(
            [
                tree.paths[np.maximum(level, tree.level[nodes]), tree.first[nodes]]
                for tree, level, nodes in zip(
                    problem.hierarchies.values(), levels, problem.nodes[:, sample], strict=True
                )
            ]
        )
        facts = {
            "levels": dict(zip(problem.hierarchies, levels.tolist(), strict=True)),
            "optimal": optimal and not any(problem.floors.values()),
            "score": self.best_score if self.space.discernibility else math.expm1(self.best_score),
        }
        group = np.where(scratch.verdict[scratch.into] == PASSES, scratch.into, -1)
        return Plan(np.arange(size), problem.counts.rows, group, cells, cells, facts)


def search_global(
    problem: Problem,
    metric: str,
    time_limit: float | None,
    earlier: Sequence[int | None] = (),
    search: Search | None = None,
) -> Plan | None:
    """``earlier`` levels are kept if they work, and otherwise raised by as little as does."""
    lattice = Lattice(problem, metric, time_limit)
    if earlier and None not in earlier:
        levels = np.minimum(np.array(earlier), lattice.heights - 1)
        if lattice.score(levels) == math.inf:
            lattice.start_greedily(levels)
        return lattice.plan(optimal=False)
    lattice.start_greedily(np.zeros_like(lattice.heights))
    if lattice.size > _WORTH_CLIMBING:
        lattice.climb()
    if lattice.size > MAX_LATTICE:
        lattice.explore(search or "bees")
    return lattice.plan(optimal=lattice.size <= MAX_LATTICE and lattice.search_all())
