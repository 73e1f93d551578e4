"""Amounts of privacy, in exact arithmetic: ten charges of 0.1 fit a cap of 1, and no more do."""

import math
from dataclasses import dataclass
from fractions import Fraction

from reticent.core.errors import GuaranteeError

#: A float is only ever infinity: no cap, or the cost of an exact answer.
Amount = Fraction | float
PARTS = ("epsilon", "delta", "count")


class Refused(GuaranteeError):
    """A request that the rules do not allow. The message is fit for the analyst and for the log."""


class Exhausted(Refused):
    """A request that costs more than is left."""


def exact(number: Amount | str) -> Amount:
    """The number as it was typed: 0.1 is one tenth."""
    return math.inf if number in (math.inf, "inf") else Fraction(str(number))


@dataclass(frozen=True)
class Budget:
    """A cost, a cap or a balance. Costs add up, which holds however the questions are chosen."""

    epsilon: Amount = 0
    delta: Amount = 0
    #: A plain allowance, such as look-ups.
    count: Amount = 0

    def __post_init__(self) -> None:
        for part in PARTS:
            if not getattr(self, part) >= 0:
                raise ValueError(f"A budget's {part} cannot be negative.")
            object.__setattr__(self, part, exact(getattr(self, part)))

    @property
    def parts(self) -> tuple[Amount, Amount, Amount]:
        return self.epsilon, self.delta, self.count

    def __add__(self, other: "Budget") -> "Budget":
        return Budget(*(a + b for a, b in zip(self.parts, other.parts, strict=True)))

    def less(self, spent: "Budget") -> "Budget":
        """What is left of this cap."""
        pairs = zip(self.parts, spent.parts, strict=True)
        return Budget(*(cap if cap == math.inf else max(cap - used, 0) for cap, used in pairs))

    def check(self, cost: "Budget", whose: str) -> None:
        """Refuse a cost that this balance does not cover."""
        for part, left, wanted in zip(PARTS, self.parts, cost.parts, strict=True):
            if wanted > left:
                raise Exhausted(
                    f"This needs {part} {float(wanted):g}, and {whose} budget has "
                    f"{float(left):g} left. Ask for less, or ask the steward to raise it."
                )

    def facts(self) -> dict[str, float | None]:
        """For JSON, where null stands for infinity."""
        amounts = zip(PARTS, self.parts, strict=True)
        return {part: None if amount == math.inf else float(amount) for part, amount in amounts}

    def __str__(self) -> str:
        return " ".join(map(str, self.parts))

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
