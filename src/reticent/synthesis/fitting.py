"""Fit a graphical model to noisy marginals, trusting each cell as far as it clears its noise.

The model gives a row a chance in proportion to the exponent of its cells' *weights*. The fit
maximizes a likelihood with a penalty on the weights, by iterative proportional fitting. At the
optimum each cell has ``fitted = noisy - slack * weight``, so a cell with much slack stays near
what the other marginals imply.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.kernels import kernel
from reticent.synthesis.grid import Grid, Marginal
from reticent.synthesis.junction import JunctionTree, project, scale

#: The prior's variance for each row expected: at the least, and for a column by itself.
_FREEDOM, _ONE_WAY_FREEDOM = 30.0, 1000.0
#: Squared ratios by which cells stray from what was expected: usually, at the least and at most.
_USUAL_SPREAD, _SPREADS = 0.1, (0.02, 1.0)
#: In variances of the noise.
_SURPRISING = 5
_NEWTON_STEPS, _LONGEST_STEP = 6, 3.0
#: Fewer rows than this need not fall further.
_NO_ROWS = 1e-6


@dataclass
class Factor:
    marginal: Marginal
    noisy: Floats
    variance: Floats
    #: What was expected of each cell before it was measured.
    expected: Floats
    weights: Floats
    #: Onto the smaller marginals that it shares with others, kept from one fit to the next.
    projections: dict[Marginal, Ints] = field(default_factory=dict)

    @classmethod
    def of(cls, marginal: Marginal, noisy: Floats, variance: Floats, expected: Floats) -> "Factor":
        return cls(marginal, noisy, variance, expected, np.zeros(len(noisy)))

    def add(self, noisy: Floats, variance: Floats) -> None:
        """Pool a second measurement of the same marginal."""
        share = self.variance / (self.variance + variance)
        self.noisy = self.noisy + share * (noisy - self.noisy)
        self.variance = share * variance

    @property
    def slack(self) -> Floats:
        """The noise's variance, over the prior's variance for each row expected."""
        if len(self.marginal) == 1:
            return self.variance / _ONE_WAY_FREEDOM
        expected = self.expected + 1
        excess = (self.noisy - self.expected) ** 2 - self.variance
        # Empirical Bayes: how far this marginal's cells stray from what was expected, as a ratio.
        trust = (expected / (_USUAL_SPREAD * expected**2 + self.variance)) ** 2
        spread = np.clip((trust * excess).sum() / (trust * expected**2).sum(), *_SPREADS)
        # A cell far beyond its noise is believed, however little was expected of it.
        surprise = np.maximum(excess - _SURPRISING * self.variance, 0)
        freedom = _FREEDOM + spread * expected / 2 + surprise / (expected + np.sqrt(surprise))
        return np.asarray(self.variance / freedom)


def weighted_tree(
    grid: Grid, marginals: Sequence[Marginal], weights: Sequence[Floats]
) -> JunctionTree:
    tree = JunctionTree(grid, marginals)
    sums = [np.zeros(len(clique.chances)) for clique in tree.cliques]
    for marginal, own in zip(marginals, weights, strict=True):
        home = tree.home(marginal)
        sums[home] += own[grid.projection(tree.cliques[home].variables, marginal)]
    # Large weights may cancel between cliques, so the first pass stays in logarithms.
    for clique, own in zip(tree.cliques[::-1], sums[::-1], strict=True):
        largest = np.full(len(clique.message), -np.inf)
        np.maximum.at(largest, clique.from_here, own)
        clique.chances = np.exp(own - largest[clique.from_here])
        if clique.parent >= 0:
            sums[clique.parent] += largest[clique.from_parent]
    tree.calibrate()
    return tree


def fit(grid: Grid, factors: Sequence[Factor], rows: float, sweeps: int) -> JunctionTree:
    """Improves the factors' weights in place."""
    tree = weighted_tree(grid, [f.marginal for f in factors], [f.weights for f in factors])
    slacks = [factor.slack for factor in factors]
    housed = defaultdict(list)
    for factor, slack in zip(factors, slacks, strict=True):
        home = tree.home(factor.marginal)
        index = grid.projection(tree.cliques[home].variables, factor.marginal)
        housed[home].append((factor, slack, index))
    overlaps = _overlaps(grid, factors, slacks)
    for _ in range(sweeps):
        for overlap in overlaps:
            _reconcile(overlap, rows)
        for place in tree.tour():
            chances = tree.cliques[place].chances
            for factor, slack, index in housed[place]:
                _update(chances, index, factor.weights, factor.noisy, slack, rows)
    tree.calibrate()
    return tree


@dataclass(frozen=True)
class _Share:
    """One factor's view of a marginal that several have in common."""

    factor: Factor
    slack: Floats
    index: Ints
    #: One over the slack that adds to each cell of the common marginal.
    firmness: Floats


def _overlaps(
    grid: Grid, factors: Sequence[Factor], slacks: Sequence[Floats]
) -> list[list[_Share]]:
    told = [grid.told(factor.marginal) for factor in factors]
    common = {a & b for a, b in combinations(told, 2)} | {0}
    overlaps = []
    for part in sorted(map(grid.telling, common), key=grid.size):
        shares, asked = [], grid.told(part)
        for factor, own, slack in zip(factors, told, slacks, strict=True):
            if own & asked == asked:
                if part not in factor.projections:
                    factor.projections[part] = grid.projection(factor.marginal, part)
                index = factor.projections[part]
                shares.append(_Share(factor, slack, index, 1 / np.bincount(index, slack)))
        overlaps.append(shares)
    return overlaps


def _reconcile(shares: Sequence[_Share], rows: float) -> None:
    """Move weight between factors until they ask the same of their common marginal.

    That changes no chance, and proportional fitting alone would take hundreds of sweeps over it.
    """
    asked = [np.bincount(s.index, s.factor.noisy - s.slack * s.factor.weights) for s in shares]
    if len(asked[0]) == 1:
        agreed = np.array([rows])
    else:
        pooled = sum(share.firmness * own for share, own in zip(shares, asked, strict=True))
        agreed = np.divide(pooled, sum(share.firmness for share in shares))
    for share, own in zip(shares, asked, strict=True):
        share.factor.weights += ((own - agreed) * share.firmness)[share.index]


@kernel
def _update(
    chances: Floats, index: Ints, weights: Floats, noisy: Floats, slack: Floats, rows: float
) -> None:
    """Solve ``fitted * exp(step) = noisy - slack * (weight + step)`` in each cell."""
    factors = project(chances, index, len(weights))
    for cell in range(len(weights)):
        fitted, asked = rows * factors[cell], noisy[cell] - slack[cell] * weights[cell]
        # From this side, Newton's method does not overshoot.
        step = max(0.0, min(np.log(max(asked, 1e-300) / max(fitted, 1e-300)), asked / slack[cell]))
        for _ in range(_NEWTON_STEPS):
            now = fitted * np.exp(step)
            step -= (now + slack[cell] * step - asked) / (now + slack[cell])
        step = min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
        if fitted < _NO_ROWS and step < 0:
            step = 0.0
        weights[cell] += step
        factors[cell] = np.exp(step)
    scale(chances, index, factors)
