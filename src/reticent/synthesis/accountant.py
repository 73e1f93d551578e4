"""The only door between the rows and the model. Each look at the rows is paid for in zCDP."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import GuaranteeError
from reticent.privacy.noise.gaussian import gaussian_counts, gaussian_sigma, gumbel_ranking

#: Scores are rounded to whole numbers of this part of a row.
_SCORE_STEPS = 16
_RANKED_AT_ONCE, _TESTED_AHEAD = 3, 10


@dataclass(frozen=True)
class Noisy:
    counts: Floats
    sigma: float


@dataclass
class Accountant:
    """A budget for one table, of which a person has at most ``max_rows`` rows."""

    rho: float
    #: For each thresholding, the chance that it shows a value that is one person's alone.
    delta_each: float
    #: How many thresholdings the budget's delta covers.
    thresholdings: int
    max_rows: int = 1
    #: A cell that is not public is passed over unless it has more rows than this.
    floor: int = 0
    #: The rho spent so far, by purpose.
    spent: dict[str, float] = field(default_factory=dict)

    @property
    def left(self) -> float:
        return self.rho - math.fsum(self.spent.values())

    def sigma(self, rho: float) -> float:
        return gaussian_sigma(self.max_rows, rho)

    def measure(self, counts: Ints, rho: float, purpose: str) -> Noisy:
        """A histogram over public cells, in which each row counts at most once."""
        self._charge(rho, purpose)
        noisy = gaussian_counts(counts, self.max_rows, rho)
        return Noisy(noisy.values.astype(np.float64), noisy.sigma)

    def discover(self, counts: Ints, public: Bools, rho: float, purpose: str) -> tuple[Ints, Noisy]:
        """The same where only some cells are public, and the others exist because of the rows.

        Returns the places of the public cells and of those that clear the threshold, in order.
        """
        if not self.thresholdings:
            raise GuaranteeError("The thresholds would spend more than ``delta``.")
        self.thresholdings -= 1
        occupied = np.flatnonzero(public | (counts > self.floor))
        noisy = self.measure(counts[occupied], rho, purpose)
        shown = public[occupied] | (noisy.counts > self.threshold(noisy.sigma))
        return occupied[shown], Noisy(noisy.counts[shown], noisy.sigma)

    def threshold(self, sigma: float) -> float:
        """One person lifts at most ``max_rows`` cells over the floor, each by at most as much.

        Discrete Gaussian noise is subgaussian: it passes z sigmas with a chance under exp(-z² / 2).
        """
        most = self.floor + self.max_rows
        return most + sigma * math.sqrt(2 * math.log(self.max_rows / self.delta_each))

    def choose(self, scores: Floats, allowed: Callable[[int], bool], rho: float) -> int:
        """A place with a high score, among those allowed. A row moves no score by more than 1.

        What is allowed must be public, and something must be.
        """
        self._charge(rho, "choosing marginals")
        steps = np.rint(scores * _SCORE_STEPS).astype(np.int64)
        # Rounding moves a score by up to one more step.
        sensitivity = self.max_rows * _SCORE_STEPS + 1
        places, allowed = np.arange(len(scores)), cache(allowed)
        while True:
            # Ranking is slow, so the likeliest refusals go first. That changes no other's chance.
            likeliest = places[np.argsort(-steps[places])].tolist()
            passed = list(islice(filter(allowed, likeliest), _TESTED_AHEAD))
            places = np.array([*passed, *likeliest[likeliest.index(passed[-1]) + 1 :]])
            ranking = gumbel_ranking(steps[places], sensitivity, rho, _RANKED_AT_ONCE)
            if (place := next(filter(allowed, places[ranking].tolist()), None)) is not None:
                return int(place)
            places = np.delete(places, ranking)

    def _charge(self, rho: float, purpose: str) -> None:
        if not 0 < rho <= self.left:
            raise GuaranteeError("A measurement would spend more than ``epsilon``.")
        self.spent[purpose] = self.spent.get(purpose, 0) + rho
