"""Amounts of privacy, in exact arithmetic: ten charges of 0.1 fit a cap of 1, and no more do.

A cap is an epsilon and a delta. A cost is in those, or in the rho of zero-concentrated privacy
(zCDP), under which many small answers together cost far less.

The first rho that is spent sets most of the cap's delta aside, and some epsilon. From then on, each
rho costs ``order`` times as much epsilon. This is a Rényi filter (Feldman and Zrnic) at an order
that the cap alone fixes, so it holds however the questions are chosen.
"""

import math
from dataclasses import astuple, dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from reticent.core.errors import GuaranteeError
from reticent.privacy.noise.gaussian import best_order, epsilon_for

#: A float is only ever infinity: no cap, or the cost of an exact answer.
Amount = Fraction | float
PARTS = ("epsilon", "delta", "count", "rho")

#: The share of a delta that converts rho to epsilon. The rest is left for thresholds.
CONVERTING = Fraction(9, 10)
#: A larger delta promises next to nothing, so it buys no more rho.
_LARGEST_DELTA = Fraction(1, 1000)


class Refused(GuaranteeError):
    """A request that the rules do not allow. The message is fit for the analyst and for the log."""


class Exhausted(Refused):
    """A request that costs more than is left."""


def exact(number: Amount | str) -> Amount:
    """The number as it was typed: 0.1 is one tenth."""
    return math.inf if number in (math.inf, "inf") else Fraction(str(number))


class Conversion(NamedTuple):
    """Rho-zCDP gives (``overhead`` + ``order`` * rho, ``delta``)-privacy."""

    order: Amount
    overhead: Amount
    delta: Amount

    def rho_within(self, epsilon: Amount) -> Amount:
        return max(epsilon - self.overhead, 0) / self.order


@lru_cache
def conversion(epsilon: Amount, delta: Amount) -> Conversion:
    """The one that fits the most rho within an epsilon and a delta above zero."""
    delta = min(delta, _LARGEST_DELTA) * CONVERTING

    order, overhead = best_order(float(epsilon), float(delta))
    # A hair more, for the rounding of the logarithms.
    return Conversion(exact(order), exact(max(overhead, 0) + 1e-12), delta)


@dataclass(frozen=True)
class Budget:
    """A cost, a cap or a balance. Costs add up, which holds however the questions are chosen."""

    epsilon: Amount = 0
    delta: Amount = 0
    #: A plain allowance, such as look-ups.
    count: Amount = 0
    #: A cap has none of its own: it follows from the cap's epsilon and delta.
    rho: Amount = 0

    def __post_init__(self) -> None:
        for part in PARTS:
            if not getattr(self, part) >= 0:
                raise ValueError(f"A budget's {part} cannot be negative.")
            object.__setattr__(self, part, exact(getattr(self, part)))

    @property
    def parts(self) -> tuple[Amount, ...]:
        return astuple(self)

    def __add__(self, other: "Budget") -> "Budget":
        return Budget(*(a + b for a, b in zip(self.parts, other.parts, strict=True)))

    def less(self, other: "Budget") -> "Budget":
        pairs = zip(self.parts, other.parts, strict=True)
        return Budget(*(own if own == math.inf else max(own - used, 0) for own, used in pairs))

    def used(self, spent: "Budget") -> "Budget":
        """How much of this cap some spending takes, with its rho as epsilon and delta."""
        if not spent.rho:
            return spent
        if not self.delta:
            return replace(spent, epsilon=math.inf, rho=0)
        # With no cap on epsilon any order will do, and this is only a report.
        order, overhead, delta = conversion(self._finite_epsilon, self.delta)
        return replace(spent, rho=0) + Budget(overhead + order * spent.rho, delta)

    def alone(self, cost: "Budget") -> "Budget":
        """The epsilon and delta that one answer under this cap has by itself."""
        if not cost.rho:
            return cost
        delta = conversion(self._finite_epsilon, self.delta).delta
        epsilon = epsilon_for(float(cost.rho), float(delta))
        return Budget(math.ceil(epsilon * 1e4) / 1e4, delta + cost.delta, cost.count)

    def left(self, spent: "Budget") -> "Budget":
        """What is left of this cap. The epsilon and the rho are two ways to spend the same."""
        left = self.less(self.used(spent))
        if not self.delta:
            return left
        rate = conversion(self._finite_epsilon, self.delta)
        if spent.delta + rate.delta > self.delta:
            return left
        rho = rate.rho_within(self.less(spent).epsilon)
        return replace(left, rho=max(rho - spent.rho, 0))

    def check(self, spent: "Budget", cost: "Budget", whose: str) -> None:
        """Refuse a cost that this cap, less what is spent, does not cover."""
        before, after, left = self.used(spent), self.used(spent + cost), self.left(spent)
        over = [p for p in PARTS if getattr(after, p) > max(getattr(self, p), getattr(before, p))]
        if cost.rho > left.rho:
            over.insert(0, "rho")
        if cost.epsilon > left.epsilon:
            over.insert(0, "epsilon")
        if over:
            wanted, held = (float(getattr(budget, over[0])) for budget in (cost, left))
            raise Exhausted(
                f"This needs {over[0]} {wanted:g}, and {whose} budget has {held:g} left. "
                "Ask for less, or ask the steward to raise it."
            )

    @property
    def _finite_epsilon(self) -> Amount:
        return 1 if self.epsilon == math.inf else self.epsilon

    def facts(self) -> dict[str, float | None]:
        """For JSON, where null stands for infinity."""
        amounts = zip(PARTS, self.parts, strict=True)
        return {part: None if amount == math.inf else float(amount) for part, amount in amounts}

    def __str__(self) -> str:
        """Stored answers are found by this text, so it names a rho only where there is one."""
        return " ".join(map(str, self.parts if self.rho else self.parts[:-1]))

    @classmethod
    def parse(cls, text: str) -> "Budget":
        return cls(*map(exact, text.split()))


@dataclass(frozen=True)
class Caps:
    analyst: Budget
    #: For all analysts together, since they may pool their answers.
    total: Budget

    @property
    def unlimited(self) -> bool:
        """Whether the analyst could pay for an answer with no noise."""
        return self.analyst.epsilon == self.total.epsilon == math.inf
