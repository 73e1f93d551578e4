"""What makes a cell sensitive. The manifest holds all of it, so the attacker knows it too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

#: Whole numbers narrow a range by a step or so. Past this many steps, fractions are allowed.
WHOLE_STEPS = 1000


@dataclass(frozen=True)
class Rules:
    #: The fewest people behind a published cell, or behind a label that is not public.
    min_count: int
    #: The p% rule: the second-largest contributor must not know the largest this closely.
    p: Fraction = Fraction(0)
    #: The (n, k) rule: no n people may hold more than the share k of a cell.
    dominance: tuple[int, Fraction] | None = None
    #: How far, as a share of itself, a magnitude of too few people must be able to differ.
    protection: Fraction = Fraction(0)
    #: Variables of which no group may be seen to hold only one value.
    sensitive: Sequence[str] = ()
    #: Whether each line's hidden cells must pass the rules together. Older releases did not ask.
    pooled: bool = True

    def to_json(self) -> dict[str, Any]:
        n, k = self.dominance or (0, 0)
        return {
            "min_count": self.min_count,
            "p": float(self.p),
            "dominance": {"n": n, "k": float(k)} if n else None,
            "protection": float(self.protection),
            "sensitive": list(self.sensitive),
            "pooled": self.pooled,
        }

    @classmethod
    def from_json(cls, terms: Mapping[str, Any]) -> "Rules":
        top = terms["dominance"]
        return cls(
            int(terms["min_count"]),
            Fraction(str(terms["p"])),
            top and (int(top["n"]), Fraction(str(top["k"]))),
            Fraction(str(terms["protection"])),
            [str(name) for name in terms["sensitive"]],
            bool(terms.get("pooled")),
        )
