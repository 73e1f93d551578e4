"""What counts as frequent, and as confident."""

import math
from dataclasses import dataclass
from fractions import Fraction

from reticent.core.findings import Note, counted
from reticent.core.shares import Share, ShareLike, parse_share


@dataclass(frozen=True)
class Threshold:
    support: Share
    confidence: Share | None = None

    @classmethod
    def parse(cls, support: ShareLike, confidence: ShareLike | None = None) -> "Threshold":
        sure = None if confidence is None else parse_share(confidence, "``confidence``")
        return cls(parse_share(support, "``support``", counts=True), sure)

    def least(self, baskets: int) -> int:
        """The least count of a frequent itemset among so many baskets."""
        return max(1, math.ceil(self.support.of(baskets)))

    @property
    def sure(self) -> Fraction:
        """The least confidence of a rule."""
        return self.confidence.amount if self.confidence else Fraction(0)

    def fixed(self, baskets: int) -> "Threshold":
        """The same count, however many baskets are left."""
        return Threshold(Share(Fraction(self.least(baskets)), is_count=True), self.confidence)

    def describe(self, baskets: int) -> str:
        support = f"{self.least(baskets):,} of {counted(baskets, 'basket')}"
        return support + (f" and {self.confidence} confidence" if self.confidence else "")

    def notes(self) -> list[Note]:
        return [Note(s.reading) for s in (self.support, self.confidence) if s and s.reading]
