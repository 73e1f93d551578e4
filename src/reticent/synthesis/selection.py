"""Choose, measure and fit marginals in rounds, each time where the model is most wrong.

The outline is AIM's (McKenna, Mullins, Sheldon and Miklau). Here a column may be measured at
several levels of detail, and a score counts only the error that the noise would let us see.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.kernels import kernel
from reticent.core.progress import progress
from reticent.io.table import Table
from reticent.synthesis.accountant import Accountant
from reticent.synthesis.fitting import Factor, fit, weighted_tree
from reticent.synthesis.grid import Grid, Marginal, count
from reticent.synthesis.junction import JunctionTree, cells_with
from reticent.synthesis.rows import added_up

#: The junction tree's cells at the end. It may have a share of them as the budget is spent.
MOST_CELLS = 200_000
_ROUNDS_A_COLUMN = 2.5
#: The share of each round's budget that goes to choosing.
_CHOOSING = 0.1
#: A marginal with so many cells above the noise gets a round's usual budget.
_USUAL_CELLS, _BUDGET_RANGE = 60, (0.3, 2)
#: Rows drawn from the model to see where it is wrong: at least, and at most.
_DRAWN = (12_000, 40_000)
#: Each drawn row is counted in every candidate, each round. Fewer are drawn to stay under this.
_MOST_COUNTED = 150_000_000
_MOST_CANDIDATES, _MOST_GROUPS, _MOST_PAIR_CELLS = 6000, 128, 5000
#: A pair's error is in more of an analyst's tables than a triple's.
_TRIPLE_WEIGHT, _NOT_TARGET_WEIGHT = 2 / 3, 1 / 3
#: An error is seen once it is so many standard deviations of the noise.
_VISIBLE = 1.5
_SWEEPS, _LAST_SWEEPS = 4, 30


@dataclass
class Learner:
    """Adds to ``factors``, which start with one for each column, until the budget is spent."""

    grid: Grid
    factors: list[Factor]
    #: The noisy number of rows.
    rows: float
    accountant: Accountant
    generator: np.random.Generator
    target: int | None = None
    #: Columns that another table's model already ties to each other.
    given: Collection[int] = ()

    def learn(self, table: Table, cells_of: Callable[[Table], Ints]) -> None:
        """The table is private. It reaches the factors only by way of the accountant."""
        grid, accountant = self.grid, self.accountant
        marginals = self._candidates()
        variables, strides, starts = grid.packed(marginals)
        truth = added_up(
            table, lambda t: count(grid.coded(cells_of(t)), variables, strides, starts)
        )
        weights = np.array([self._weight(marginal) for marginal in marginals])
        drawn = int(np.clip(min(self.rows / 4, _MOST_COUNTED / len(marginals)), *_DRAWN))
        whole = accountant.left
        each = whole / (_ROUNDS_A_COLUMN * (len(grid.levels) - len(self.given)))
        tree = fit(grid, self.factors, self.rows, _SWEEPS)
        while accountant.left > each / 2:
            done = 1 - (accountant.left - each) / whole
            progress("Measuring marginals", min(done, 1))
            sigma = accountant.sigma(each * (1 - _CHOOSING))
            sample = grid.coded(tree.sample(drawn, self.generator))
            counted, worth = count(sample, variables, strides, starts), self.rows / drawn
            scores = weights * _scores(truth, counted, starts, worth, _VISIBLE * sigma)
            chosen = self._choose(marginals, scores, min(2 * done, 1), each * _CHOOSING)
            own = slice(starts[chosen], starts[chosen + 1])
            busy = np.minimum(counted[own] * worth / sigma, 1).sum()
            share = np.clip(np.sqrt(busy / _USUAL_CELLS), *_BUDGET_RANGE) * (1 - _CHOOSING)
            rho = min(each * float(share), accountant.left * 0.999)
            tree = self._measure(marginals[chosen], truth[own], rho)
        fit(grid, self.factors, self.rows, _LAST_SWEEPS)

    def _choose(
        self, marginals: Sequence[Marginal], scores: Floats, room: float, rho: float
    ) -> int:
        cells = cells_with(self.grid, [factor.marginal for factor in self.factors])
        limit = max(room * MOST_CELLS, cells(()))
        return self.accountant.choose(scores, lambda place: cells(marginals[place]) <= limit, rho)

    def _measure(self, marginal: Marginal, truth: Ints, rho: float) -> JunctionTree:
        noisy = self.accountant.measure(truth, rho, "measuring marginals")
        variance = np.full(len(truth), noisy.sigma**2)
        known = {factor.marginal: factor for factor in self.factors}
        if marginal in known:
            known[marginal].add(noisy.counts, variance)
        else:
            weights = [*(factor.weights for factor in self.factors), np.zeros(len(truth))]
            chances = weighted_tree(self.grid, [*known, marginal], weights).chances(marginal)
            self.factors.append(Factor.of(marginal, noisy.counts, variance, self.rows * chances))
        return fit(self.grid, self.factors, self.rows, _SWEEPS)

    def _weight(self, marginal: Marginal) -> float:
        """At most 1, so that no score is more sensitive than a count."""
        if self.target is not None and self.target in self.grid.columns[list(marginal)]:
            return 1
        weight = _TRIPLE_WEIGHT if len(marginal) == 3 else 1
        return weight if self.target is None else weight * _NOT_TARGET_WEIGHT

    def _candidates(self) -> list[Marginal]:
        """Each column, each pair at each level, and as many coarse triples as there is room for."""
        grid = self.grid
        found: list[Marginal] = [(grid.variables(n)[0],) for n in range(len(grid.levels))]
        found += self._sample(list(self._pairs()), _MOST_CANDIDATES)
        triples = {
            tuple(grid.within(column, most) for column in three)
            for three in self._sample(list(self._sets(3)), _MOST_CANDIDATES // 2)
            for most in (10, 4)
        }
        return found + sorted(triples)

    def _pairs(self) -> Iterator[Marginal]:
        grid = self.grid
        levels = [
            [
                variable
                for variable in grid.variables(column)
                if grid.sizes[variable] <= _MOST_GROUPS
            ]
            for column in range(len(grid.levels))
        ]
        for one, other in self._sets(2):
            pairs = product(levels[one], levels[other])
            yield from (pair for pair in pairs if grid.size(pair) <= _MOST_PAIR_CELLS)

    def _sets(self, size: int) -> Iterator[tuple[int, ...]]:
        every = combinations(range(len(self.grid.levels)), size)
        return (columns for columns in every if not set(columns) <= set(self.given))

    def _sample(self, sets: list[tuple[int, ...]], most: int) -> list[tuple[int, ...]]:
        return [sets[place] for place in self.generator.permutation(len(sets))[:most]]


@kernel
def _scores(truth: Ints, drawn: Ints, starts: Ints, worth: float, noise: float) -> Floats:
    """Each table's absolute error, less the part that the noise, or the draw, would hide.

    A drawn row is ``worth`` so many real ones. The slope in a true count is at most 1.
    """
    scores = np.zeros(len(starts) - 1)
    for table in range(len(scores)):
        for cell in range(starts[table], starts[table + 1]):
            expected = worth * drawn[cell]
            gap, blur = abs(truth[cell] - expected), noise**2 + worth * expected
            # The steepest slope of gap³ / (gap² + blur) is 9/8.
            scores[table] += 8 / 9 * gap**3 / (gap**2 + blur)
    return scores
