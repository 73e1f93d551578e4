"""The public description of a column: bounds and decimal places, or a list of categories."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import UsageError
from reticent.core.findings import counted
from reticent.core.options import split_settings
from reticent.core.stored import refuse_unknown_keys
from reticent.io.codebook import Codebook
from reticent.io.table import Column
from reticent.joint.errors import BoundsError
from reticent.privacy.domains import Categories, parse_bounds, parse_categories

MAX_DIGITS = 15
MAX_CATEGORIES = 4096
#: Rounding to the agreed places is harmless once the bounds are this many steps from zero.
_FINE_STEPS = 10**9


@dataclass(frozen=True)
class Field:
    """Numbers are counted in *steps* of the last decimal place, so that sums are exact."""

    name: str
    #: The one party that has the column. Empty if every holder has it.
    holder: str = ""
    low: int = 0
    high: int = 0
    decimals: int = 0
    categories: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Field":
        refuse_unknown_keys(content, ("name", "holder", "bounds", "categories"), "A column")
        name, holder = content["name"].strip(), content.get("holder", "").strip()
        if "categories" in content:
            categories = parse_categories(name, content["categories"]).values
            if not len(set(map(str.casefold, categories))) == len(categories) <= MAX_CATEGORIES:
                raise UsageError(f"List 1 to {MAX_CATEGORIES:,} distinct categories for {name}.")
            return cls(name, holder, categories=categories)
        bounds = parse_bounds(name, content["bounds"])
        if bounds.kind != "number" or bounds.decimals > MAX_DIGITS:
            raise UsageError(f"The bounds of {name} must be numbers of up to {MAX_DIGITS} digits.")
        decimals = bounds.decimals
        low, high = (round(Decimal(repr(e)).scaleb(decimals)) for e in (bounds.low, bounds.high))
        if not -(10**MAX_DIGITS) < low < high < 10**MAX_DIGITS:
            raise UsageError(f"The bounds of {name} must be numbers of up to {MAX_DIGITS} digits.")
        return cls(name, holder, low, high, decimals)

    def to_dict(self) -> dict[str, Any]:
        bounds = f"{self.spell(self.low)}:{self.spell(self.high)}"
        kind = {"categories": list(self.categories)} if self.categories else {"bounds": bounds}
        return {"name": self.name, **({"holder": self.holder} if self.holder else {}), **kind}

    @property
    def words(self) -> str:
        """For a party to read."""
        kind = ", ".join(self.categories) or f"{self.spell(self.low)} to {self.spell(self.high)}"
        return f"{kind} (held by {self.holder})" if self.holder else kind

    def spell(self, steps: int) -> str:
        return f"{Decimal(f'{steps}e-{self.decimals}'):f}"

    def steps(self, column: Column) -> tuple[Ints, Bools]:
        """Each row's number in steps (the lower bound where missing), and which are present."""
        present = ~np.isnan(column.numbers)
        if column.kind != "number" and not column.missing.all():
            raise BoundsError(
                f"{column.name} must hold numbers, and has text. Correct those cells."
            )
        unit, numbers = 10.0**self.decimals, column.numbers
        steps = np.where(present, np.rint(numbers * unit), self.low)
        if outside := int(((steps < self.low) | (steps > self.high)).sum()):
            raise BoundsError(
                f"{column.name} has {counted(outside, 'value')} outside the agreed bounds "
                f"{self.to_dict()['bounds']}. Correct the data, or agree on wider bounds."
            )
        if max(-self.low, self.high) < _FINE_STEPS and (steps / unit != numbers)[present].any():
            raise BoundsError(
                f"{column.name} has more decimal places than the agreed {self.decimals}. "
                "Round it, or agree on bounds written with more places, as in 0:100.00."
            )
        return steps.astype(np.int64), present

    def codes(self, column: Column) -> Ints:
        """Each row's place among the categories, in any letter case."""
        codes = Categories(self.categories).read(column)
        if unknown := int((codes == len(self.categories)).sum()):
            raise BoundsError(
                f"{column.name} has {counted(unknown, 'row')} outside the agreed categories. "
                "Correct the data, or agree on a longer list; ? stands for a missing value."
            )
        return codes


def declared_fields(bounds: Any, categories: Any, parties: list[str]) -> list[Field]:
    """From ``--bounds [PARTY:]COL=LOW:HIGH`` and ``--categories [PARTY:]COL=A,B``."""
    fields = []
    for kind, option in (("bounds", bounds), ("categories", categories)):
        for target, setting in split_settings(option, f"``{kind}``").items():
            holder, name = split_holder(target, parties)
            fields.append(Field.from_dict({"name": name, "holder": holder, kind: setting}))
    return fields


def described_fields(codebook: Codebook, names: list[str], parties: list[str]) -> list[Field]:
    """The columns to which a codebook gives a domain. PARTY.COL there says who holds one."""
    fields = []
    for name in names:
        for holder in ("", *parties):
            entry = codebook.entry(name, holder)
            key = "bounds" if entry.categories is None else "categories"
            if (setting := getattr(entry, key)) is not None:
                fields.append(Field.from_dict({"name": name, "holder": holder, key: setting}))
                break
    return fields


def split_holder(text: str, parties: list[str]) -> tuple[str, str]:
    """``PARTY:REST`` as its parts. Without a party's name in front, the first is empty."""
    holder, colon, rest = text.partition(":")
    named = {name.casefold(): name for name in parties}.get(holder.strip().casefold())
    return (named, rest.strip()) if colon and named else ("", text.strip())
