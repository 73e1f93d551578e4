"""One task's epsilon. Every look at the rows is paid from it, and it cannot be overdrawn."""

import math
from collections.abc import Callable
from fractions import Fraction

from reticent.core.arrays import Ints
from reticent.privacy.noise.aggregates import NoisyCounts, noisy_counts
from reticent.privacy.noise.selection import chooser


class Allowance:
    def __init__(self, epsilon: float) -> None:
        self.epsilon = epsilon
        #: The share that is not spent yet.
        self.left = Fraction(1)

    def counts(self, counts: Ints, sensitivity: int, share: Fraction) -> NoisyCounts:
        """``sensitivity`` is the most that one person adds to all the counts together."""
        epsilon = self._spend(share)
        if epsilon == math.inf:
            return NoisyCounts(counts, 0, epsilon)
        return noisy_counts(counts, sensitivity, epsilon)

    def chooser(self, sensitivity: int, share: Fraction) -> Callable[[Ints], int]:
        """For one round of choices. ``sensitivity`` is the sum, over the round, of the most that
        one person moves a score of each choice; they move a choice's scores all one way."""
        return chooser(sensitivity, self._spend(share))

    def _spend(self, share: Fraction) -> float:
        if not 0 < share <= self.left:
            raise RuntimeError("A task tried to spend more than it was charged.")
        self.left -= share
        return self.epsilon * float(share)


def reach(noisy: NoisyCounts, chance: float) -> int:
    """The least whole number that the noise reaches with no more than this chance."""
    return noisy.exceeded_by_chance(chance) if noisy.scale else 1
