"""What Safe Harbor leaves of ZIP codes, dates and ages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.io.table import Column, Table
from reticent.privacy.roles import Suggestion
from reticent.tables.safe_harbor import Rule

#: Three-digit areas of at most 20,000 people: the 17 that HHS lists from the 2000 census, and
#: six more to be safe under later counts.
SMALL_ZIP_AREAS = (
    *(36, 59, 63, 102, 203, 556, 692, 790, 821, 823, 830, 831, 878, 879, 884, 890, 893),
    *(202, 204, 205, 369, 753, 772),
)
OLDEST = 89
#: Stands for a year in which the person, by their age and their earlier dates, was over 89.
PAST_OLDEST = f"at {OLDEST + 1}+"

_IN_A_YEAR: Mapping[Rule, float] = {
    "age": 1,
    "age in months": 12,
    "age in weeks": 52,
    "age in days": 365,
}
_ZIP = re.compile(r"(\d{3,5})(?:-?\d{4})?")


def what_is_left(rule: Rule) -> str:
    """In a summary's words."""
    if rule in _IN_A_YEAR:
        return f"{OLDEST + 1}+ pooled"
    return "three digits" if rule == "zip" else "year"


def pooled_cells(rule: Rule) -> list[str]:
    """What stands for an age over 89, or for a year that could show one."""
    if rule in _IN_A_YEAR:
        return [f"{(OLDEST + 1) * _IN_A_YEAR[rule]}+"]
    return [f"<={date.today().year - OLDEST - 1}", PAST_OLDEST]


def coarsened(column: Column, rule: Rule) -> Column:
    # A stray may be a mistyped date, or "95+".
    column = column.without_strays()
    earliest, pooled = date.today().year - OLDEST, pooled_cells(rule)[0]

    def coarser(value: str, number: float) -> str:
        if rule == "zip":
            # A ZIP code that was stored as a number has lost its leading zeros.
            area = match[1].zfill(5)[:3] if (match := _ZIP.fullmatch(value)) else "000"
            area = value if len(value) == 3 and value.isdigit() and already_areas else area
            return "000" if int(area) in SMALL_ZIP_AREAS else area
        if rule in _IN_A_YEAR:
            return pooled if number >= (OLDEST + 1) * _IN_A_YEAR[rule] else value
        year = int(value[:4]) if rule == "date" else int(number)
        return pooled if year < earliest else str(year)

    already_areas = max(map(len, column.values)) <= 3
    values = zip(column.values, column.value_numbers.tolist(), column.missing, strict=True)
    # What could not be read, such as "over 95" or a mistyped date, may say too much.
    texts = ["" if gone else coarser(value, number) for value, number, gone in values]
    return Column.from_codes(column.name, texts, column.codes).weighted(column.weights)


@dataclass(frozen=True)
class ImpliedAges:
    """Somebody who was 85 in 2010 and died in 2024 is shown to have reached 99.

    An age is taken to hold at the earliest date in its row, which errs towards pooling.
    """

    #: The columns of ages, and those of years other than birth, after ``coarsened``.
    ages: Mapping[str, Rule]
    years: list[str]

    @classmethod
    def of(cls, rules: Mapping[str, Rule], roles: Mapping[str, Suggestion]) -> "ImpliedAges | None":
        ages = {name: rule for name, rule in rules.items() if rule in _IN_A_YEAR}
        years = [n for n in rules if rules[n] in ("date", "year") and roles[n].topic != "birth"]
        return cls(ages, years) if ages and years else None

    def first_year(self, table: Table) -> float:
        return float(np.fmin.reduce([np.fmin.reduce(_leading(table[n])) for n in self.years]))

    def too_late(
        self, table: Table, person: Ints | None = None, since: float = np.inf
    ) -> dict[str, Bools]:
        """For each column of years, the rows to pool. ``since`` stands in for rows not at hand."""
        years = {name: _leading(table[name]) for name in self.years}
        ages = [_leading(table[name]) / _IN_A_YEAR[rule] for name, rule in self.ages.items()]
        first = np.fmin(np.fmin.reduce(list(years.values())), since)
        born = first - np.floor(np.fmax.reduce(ages))
        if person is not None:
            first, born = _least_of_each(first, person), _least_of_each(born, person)
        last = np.maximum(born + OLDEST, first)
        return {name: year > last for name, year in years.items()}


def _leading(column: Column) -> Floats:
    """Each row's number, which is 90 for ``90+``."""
    numbers = [float(text.rstrip("+")) if text[:1].isdigit() else np.nan for text in column.values]
    return np.array(numbers)[column.codes]


def _least_of_each(numbers: Floats, person: Ints) -> Floats:
    least = np.full(person.max() + 1, np.nan)
    np.fmin.at(least, person, numbers)
    return least[person]


def with_pooled_years(column: Column, rows: Bools) -> Column:
    codes = np.where(rows, len(column.values), column.codes)
    return Column.from_codes(column.name, [*column.values, PAST_OLDEST], codes)
