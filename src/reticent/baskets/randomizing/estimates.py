"""Unbiased counts from randomized baskets, as a source for the level-wise miner."""

from dataclasses import dataclass

import numpy as np

from reticent.baskets.randomizing.operator import Operator
from reticent.core.arrays import Bools, Floats, Ints
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.counting import count_overlaps
from reticent.mining.itemsets.levelwise import mine_levels
from reticent.mining.itemsets.patterns import LIMIT, Itemsets

#: Error bars are this many standard errors to each side, for 95%.
REACH = 1.959964


@dataclass(frozen=True, eq=False)
class Randomized:
    """A release, with every empty basket, and its items numbered as in the public list."""

    baskets: Sets
    items: int
    operator: Operator

    def estimate(self, candidates: Ints) -> tuple[Floats, Floats]:
        """How many baskets held each row of items, and the standard error."""
        shown = count_overlaps(self.baskets, candidates)
        scores = self.operator.scores(candidates.shape[1])
        counts = shown @ scores
        # The mean of a score's square, less the square of its mean, which is 0 or 1.
        variances = np.maximum(shown @ scores**2 - counts, 0)
        # An output with an extreme score may be too rare to have been seen: allow for two.
        return counts, np.sqrt(variances + 2 * np.max(scores**2))

    def mine(
        self, least: int, max_length: int | None = None, limit: int = LIMIT
    ) -> tuple[Itemsets, Floats, int]:
        """Itemsets, their standard errors, and how many were left out as possibly all noise."""
        levels, doubtful = [np.zeros((2, 0))], 0

        def is_frequent(candidates: Ints) -> Bools:
            nonlocal doubtful
            counts, errors = self.estimate(candidates)
            frequent: Bools = (counts >= least) & (counts > REACH * errors)
            doubtful += int(np.count_nonzero(counts >= least) - frequent.sum())
            levels.append(np.stack([counts, errors])[:, frequent])
            return frequent

        longest = min(max_length or self.operator.length, self.operator.length)
        sets = mine_levels(self.items, is_frequent, longest, limit)
        counts, errors = np.concatenate(levels, axis=1)
        return Itemsets(sets, counts), errors, doubtful
