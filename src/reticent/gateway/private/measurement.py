"""One look at the rows, which answers some of a statement's aggregates."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

from reticent.gateway.private.estimates import Measured
from reticent.gateway.sql.groups import Groups
from reticent.privacy.noise.amounts import Noise

#: The chance that an interval misses.
MISS = 0.05


class Forecast(NamedTuple):
    """What the noise on a figure stays within 95% of the time, from public facts alone."""

    figure: str
    #: None where nothing public bounds what one person adds.
    margin: float | None
    #: Where that bound is searched for: the margin is so many times the bound that is found.
    times_bound: float | None = None

    @classmethod
    def of(cls, figure: str, noise: Noise, most: float, *, searched: bool = False) -> "Forecast":
        each = noise.reach(MISS) * noise.deviation
        return cls(figure, each * most if most < math.inf else None, each if searched else None)


class Measurement(ABC):
    #: Its share of the budget, beside the other measurements' weights.
    weight: int = 1
    #: The most groups over which a person's part is spread. Gaussian noise gains by its root.
    spread: float = 1
    #: Whether it can do with the sums over like people, where each has one row.
    takes_merged_people = False

    @abstractmethod
    def run(self, groups: Groups, noise: Noise, measured: Measured) -> None:
        """Spend no more than ``noise``, and add what is found to ``measured``."""

    @abstractmethod
    def forecast(self, noise: Noise) -> list[Forecast]: ...
