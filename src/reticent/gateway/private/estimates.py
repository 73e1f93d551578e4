"""What measurements take and give."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Bools, Floats
from reticent.gateway.sql.nodes import Node
from reticent.privacy.noise.amounts import Noise

#: With rows below 2^31, totals on this grid stay well within 64 bits.
_FINEST = 2**30


@dataclass(frozen=True)
class Domain:
    """What an expression can be. An end that nothing public gives is infinite."""

    low: float
    high: float
    whole: bool

    @property
    def extent(self) -> float:
        return max(-self.low, self.high)

    @property
    def is_bounded(self) -> bool:
        return self.extent < np.inf


class Estimate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats

    def within(self, low: float, high: float) -> "Estimate":
        return Estimate(*(part.clip(low, high) for part in self))

    def rounded(self) -> "Estimate":
        return Estimate(*map(np.rint, self))


@dataclass(frozen=True)
class Noisy:
    """Each group's total, and the standard deviation of its noise."""

    value: Array
    deviation: float
    noise: Noise

    def estimate(self, miss: float) -> Estimate:
        margin = self.noise.reach(miss) * self.deviation
        return Estimate(self.value, self.value - margin, self.value + margin)

    def stands_out(self, chance: float) -> Bools:
        return np.abs(self.value) > self.noise.reach(chance) * self.deviation


@dataclass
class Measured:
    """All that a statement's measurements have found so far."""

    estimates: dict[Node, Estimate] = field(default_factory=dict)
    #: Independent measurements of one count or sum, which are pooled at the end.
    totals: dict[Node, list[Noisy]] = field(default_factory=dict)
    #: Other figures that show a group to hold rows.
    evidence: list[Noisy] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_total(self, call: Node, noisy: Noisy) -> None:
        self.totals.setdefault(call, []).append(noisy)


def finest_grid(noise: Noise, rows: float = 1) -> int:
    """Noise is added to whole numbers, so that no floating-point rounding can leak.

    This many steps to a unit keep the noise itself within 64 bits.
    """
    return max(1, int(min(_FINEST, 2**48 / (noise.deviation * rows))))
