"""What makes a cell sensitive. The manifest holds all of it, so the attacker knows it too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

#: Whole numbers narrow a range by a step or so. Past this many steps, fractions are allowed.
WHOLE_STEPS = 1000
#: Where earlier tables leave a cell less room than it needs, the need is halved up to so often.
HALVINGS = 4
#: The first edition protected small counts only upwards, and no sum of hidden cells.
EDITION = 2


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
    #: Whether that goes for every sensitive magnitude.
    protect_all: bool = False
    #: Variables of which no group may be seen to hold only one value.
    sensitive: Sequence[str] = ()
    #: Variables whose labels are known to all, and so tell nothing.
    public: Sequence[str] = ()
    #: Whether every empty cell is hidden too, so that a hidden count may be zero.
    zeros_hidden: bool = False
    edition: int = EDITION

    def to_json(self) -> dict[str, Any]:
        n, k = self.dominance or (0, 0)
        return {
            "min_count": self.min_count,
            "p": float(self.p),
            "dominance": {"n": n, "k": float(k)} if n else None,
            "protection": float(self.protection),
            "protect_all": self.protect_all,
            "sensitive": list(self.sensitive),
            "zeros_hidden": self.zeros_hidden,
            "edition": self.edition,
        }

    @classmethod
    def from_json(cls, terms: Mapping[str, Any], public: Sequence[str]) -> "Rules":
        top = terms["dominance"]
        return cls(
            min_count=int(terms["min_count"]),
            p=Fraction(str(terms["p"])),
            dominance=top and (int(top["n"]), Fraction(str(top["k"]))),
            protection=Fraction(str(terms["protection"])),
            protect_all=bool(terms.get("protect_all")),
            sensitive=[str(name) for name in terms["sensitive"]],
            public=public,
            zeros_hidden=bool(terms.get("zeros_hidden")),
            edition=int(terms.get("edition", 1)),
        )
