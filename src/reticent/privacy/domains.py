"""What a column may hold. Domains are public: they come from the user, never from the data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.options import Names, split_names, split_settings
from reticent.io.table import MISSING, Column

MAX_CATEGORIES = 50_000
#: The years 1 and 9999, in days since 1970.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896

Settings = Names | Mapping[str, Any] | None


@dataclass(frozen=True)
class Bounds:
    """Dates are days since 1970."""

    low: float
    high: float
    kind: Literal["number", "date"] = "number"

    def __post_init__(self) -> None:
        if not (-1e100 < self.low < self.high < 1e100 and self.width > 1e-9 * abs(self.high)):
            raise ValueError

    @property
    def width(self) -> float:
        return self.high - self.low

    def read(self, column: Column) -> Floats:
        """Each row's number, not yet clamped; NaN where it is missing."""
        if column.kind != self.kind and not column.missing.all():
            raise InputError(
                f"'{column.name}' has bounds, but not all its cells are {self.kind}s. "
                "Blank the others, or declare it with ``categories``."
            )
        return column.numbers

    def read_one(self, value: Any) -> float:
        if value is None or str(value).strip().lower() in MISSING:
            return math.nan
        try:
            if self.kind == "date":
                return float(np.datetime64(value, "s").astype(np.int64) / 86400)
            return float(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"A value that should be a {self.kind} is not.") from None

    def clamp(self, numbers: Floats) -> Floats:
        return np.clip(numbers, self.low, self.high)

    def column(self, name: str, numbers: Floats, step: float) -> Column:
        """Numbers with the digits that ``step`` calls for; dates in whole days."""
        if self.kind == "number":
            return Column.from_numbers(name, numbers, 2 - math.floor(math.log10(step)))
        days, codes = np.unique(np.rint(numbers), return_inverse=True)
        return Column.from_codes(name, [self.spell(day) for day in days.tolist()], codes)

    def spell(self, number: float) -> str:
        if math.isnan(number):
            return ""
        if self.kind == "number":
            return f"{number:.10g}"
        return str(np.datetime64(min(max(round(number), _FIRST_DAY), _LAST_DAY), "D"))


@dataclass(frozen=True)
class Categories:
    """Coded by position. One more code, the last, is for missing and for anything not listed."""

    values: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.values) + 1

    @cached_property
    def texts(self) -> list[str]:
        return [*self.values, ""]

    @cached_property
    def _places(self) -> dict[str, int]:
        exact = {value: place for place, value in enumerate(self.values)}
        return {_folded(value): place for value, place in exact.items()} | exact

    def read_one(self, value: Any) -> int:
        text = "" if value is None else str(value).strip()
        if text in self._places:
            return self._places[text]
        return self._places.get(_folded(text), len(self.values))

    def read(self, column: Column) -> Ints:
        return np.array([self.read_one(text) for text in column.values], np.intp)[column.codes]


def _folded(text: str) -> str:
    """The same for ``Yes``, ``YES`` and ``yes.``, and for ``1`` and ``1.0``."""
    return text.casefold().removesuffix(".0").removesuffix(".")


Domain = Bounds | Categories


def parse_domains(bounds: Settings, categories: Settings) -> dict[str, Domain]:
    """``--bounds`` and ``--categories``, by column."""
    numeric = split_settings(bounds, "``bounds``")
    listed = split_settings(categories, "``categories``")
    if both := sorted(numeric.keys() & listed.keys()):
        raise UsageError(f"'{both[0]}' has both ``bounds`` and ``categories``. Give one.")
    domains: dict[str, Domain] = {name: _bounds(name, ends) for name, ends in numeric.items()}
    return domains | {name: _categories(name, values) for name, values in listed.items()}


def _bounds(name: str, setting: str | Sequence[Any]) -> Bounds:
    try:
        ends = setting.split(":") if isinstance(setting, str) else setting
        low, high = (str(end).strip() for end in ends)
        try:
            return Bounds(float(low), float(high))
        except ValueError:
            if "-" not in low[1:] or "-" not in high[1:]:
                raise
            first, last = np.array([low, high], "datetime64[D]").astype(np.int64).tolist()
            return Bounds(first, last, "date")
    except (TypeError, ValueError):
        raise UsageError(
            f"``bounds`` takes {name}=LOW:HIGH with LOW below HIGH, such as {name}=0:99.5 or "
            f"{name}=1920-01-01:2025-12-31."
        ) from None


def _categories(name: str, setting: Any) -> Categories:
    given = split_names(setting) if isinstance(setting, str) else [str(v).strip() for v in setting]
    values = tuple(dict.fromkeys(value for value in given if value.lower() not in MISSING))
    if not 1 <= len(values) <= MAX_CATEGORIES:
        raise UsageError(f"``categories`` takes {name}=A,B with 1 to {MAX_CATEGORIES:,} values.")
    return Categories(values)
