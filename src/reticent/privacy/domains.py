"""What a column may hold. Domains are public: they come from the user, never from the data."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, Literal

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import InputError, UsageError
from reticent.core.options import Names, split_names, split_settings
from reticent.io.spelling.codes import lists_countries
from reticent.io.table import MISSING, Column

MAX_CATEGORIES = 50_000
#: Squares of bounds must stay finite.
LARGEST = 1e100
#: What every spelling of "no value" is compared as.
NO_VALUE = "?"
#: The years 1 and 9999, in days since 1970.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
_EPOCH = date(1970, 1, 1)
#: Programs write 7.0 for 7 once a column has a gap.
WHOLE_NUMBER = re.compile(r"^(-?[0-9]+)\.0+$")

#: Repeated ``COLUMN=SETTING`` options, or the same as a mapping.
ByColumn = Names | Mapping[str, Any] | None


@dataclass(frozen=True)
class Bounds:
    """Dates are days since 1970."""

    low: float
    high: float
    kind: Literal["number", "date"] = "number"
    #: The most decimal places that an end was written with.
    decimals: int = field(default=0, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not -LARGEST <= self.low < self.high <= LARGEST:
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
    """Coded by position. One more code, the last, is for anything not listed."""

    values: tuple[str, ...]

    @property
    def size(self) -> int:
        return len(self.values) + 1

    @property
    def answers(self) -> "Categories":
        """Without the spellings of "no value", for a method that has a place for that anyway."""
        return Categories(tuple(value for value in self.values if not self._is_no_value(value)))

    def _is_no_value(self, value: str) -> bool:
        return folded(value) == NO_VALUE and not (value == "NA" and lists_countries(self.values))

    @cached_property
    def texts(self) -> list[str]:
        return [*self.values, ""]

    @cached_property
    def _places(self) -> dict[str, int]:
        exact = {value: place for place, value in enumerate(self.values)}
        loose = (v for v in self.values if folded(v) != NO_VALUE or self._is_no_value(v))
        return {folded(value): exact[value] for value in loose} | exact

    def read_one(self, value: Any) -> int:
        text = "" if value is None else str(value).strip()
        if text in self._places:
            return self._places[text]
        return self._places.get(folded(text), len(self.values))

    def read(self, column: Column) -> Ints:
        return np.array([self.read_one(text) for text in column.values], np.intp)[column.codes]


Domain = Bounds | Categories


def folded(text: str) -> str:
    """A category as it is compared: ``Yes``, ``YES`` and ``yes.`` are one, as are 1 and 1.0."""
    text = unicodedata.normalize("NFC", text.strip().casefold())
    return NO_VALUE if text in MISSING else WHOLE_NUMBER.sub(r"\1", text.removesuffix("."))


def parse_domains(bounds: ByColumn, categories: ByColumn) -> dict[str, Domain]:
    """The two options, by column."""
    numeric = split_settings(bounds, "``bounds``")
    listed = split_settings(categories, "``categories``")
    if both := sorted(numeric.keys() & listed.keys()):
        raise UsageError(f"'{both[0]}' has both ``bounds`` and ``categories``. Give one.")
    domains: dict[str, Domain] = {name: parse_bounds(name, ends) for name, ends in numeric.items()}
    return domains | {
        name: parse_categories(name, values).answers for name, values in listed.items()
    }


def parse_bounds(name: str, setting: str | Sequence[Any]) -> Bounds:
    """From ``LOW:HIGH`` or a pair, of numbers or of dates."""
    try:
        ends = setting.split(":") if isinstance(setting, str) else setting
        low, high = (str(end).strip() for end in ends)
        try:
            places = max(0, *(-int(Decimal(end).as_tuple().exponent) for end in (low, high)))
        except InvalidOperation:
            first, last = ((_day(end) - _EPOCH).days for end in (low, high))
            return Bounds(first, last, "date")
        return Bounds(float(low), float(high), "number", places)
    except (TypeError, ValueError):
        raise UsageError(
            f"Write the bounds of {name} as LOW:HIGH with LOW below HIGH, such as 0:99.5 or "
            "1920-01-01:2025-12-31."
        ) from None


def _day(text: str) -> date:
    return date.fromisoformat(str(np.datetime64(text).astype("datetime64[D]")))


def parse_categories(name: str, setting: str | Sequence[Any]) -> Categories:
    """From ``A,B`` or a list. A spelling of "no value" among them stands for all such."""
    given = split_names(setting) if isinstance(setting, str) else [str(v).strip() for v in setting]
    listed = Categories(tuple(dict.fromkeys(given)))
    if not listed.values or len(listed.values) > MAX_CATEGORIES:
        raise UsageError(f"List 1 to {MAX_CATEGORIES:,} categories for {name}, as in A,B.")
    return listed
