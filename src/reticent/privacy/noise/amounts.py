"""An amount of privacy and the noise that it buys: Laplace for an epsilon, Gaussian for a rho."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

from reticent.core.arrays import Ints
from reticent.privacy.noise.aggregates import noisy_counts
from reticent.privacy.noise.gaussian import gaussian_counts


@dataclass(frozen=True)
class Noise:
    """A sensitivity is the most that one person moves all the counts, measured in ``norm``."""

    amount: float
    gaussian: bool = False

    @property
    def norm(self) -> int:
        return 2 if self.gaussian else 1

    @property
    def deviation(self) -> float:
        """The standard deviation, for a sensitivity of one."""
        return 1 / math.sqrt(2 * self.amount) if self.gaussian else math.sqrt(2) / self.amount

    def share(self, share: float) -> "Noise":
        """Both epsilon and rho add up over the parts of a task."""
        return replace(self, amount=self.amount * share)

    def share_for(self, deviation: float) -> float:
        """The share of this amount that gives such noise."""
        return (self.deviation / deviation) ** self.norm

    def reach(self, miss: float) -> float:
        """The deviations that the noise exceeds, either way, by this chance.

        Up to 5%, a sum of Laplace noises does so less often.
        """
        if self.gaussian:
            return -NormalDist().inv_cdf(miss / 2)
        return math.log(1 / miss) / math.sqrt(2)

    def exceeded_by_chance(self, sensitivity: float, chance: float) -> int:
        """A whole number that the noise, which is whole, reaches with no more than this chance."""
        return 1 + math.ceil(sensitivity * self.deviation * self.reach(2 * min(chance, 0.25)))

    def add(self, counts: Ints, sensitivity: float) -> Ints:
        """By OpenDP's exact samplers."""
        if self.gaussian:
            return gaussian_counts(counts, sensitivity, self.amount).values
        return noisy_counts(counts, math.ceil(sensitivity), self.amount).values
