"""What Safe Harbor leaves of ZIP codes, dates, ages and times of follow-up."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.io.table import Column, Table
from reticent.privacy.roles import Suggestion
from reticent.tables.follow_up import follow_up_of
from reticent.tables.safe_harbor import Rule

#: Three-digit areas of at most 20,000 people: the 17 that HHS lists from the 2000 census, and
#: six more to be safe under later counts.
SMALL_ZIP_AREAS = (
    *(36, 59, 63, 102, 203, 556, 692, 790, 821, 823, 830, 831, 878, 879, 884, 890, 893),
    *(202, 204, 205, 369, 753, 772),
)
OLDEST = 89
#: Stands for a year or a time of follow-up at which the person, by their age, was over 89.
PAST_OLDEST = f"at {OLDEST + 1}+"

_IN_A_YEAR: Mapping[Rule, float] = {
    "age": 1,
    "age in months": 12,
    "age in weeks": 52,
    "age in days": 365,
}
_FOLLOW_UP_IN_A_YEAR: Mapping[Rule, float] = {
    "follow-up in years": 1,
    "follow-up in months": 12,
    "follow-up in weeks": 52,
    "follow-up in days": 365,
}
_LEADING_NUMBER = re.compile(r"[^\d<-]*?(\d*\.?\d+(?:[eE][-+]?\d+)?)")
_ZIP = re.compile(r"(\d{3,5})(?:-?\d{4})?")


def what_is_left(rule: Rule) -> str:
    """In a summary's words."""
    if rule in _IN_A_YEAR:
        return f"{OLDEST + 1}+ pooled"
    if rule in _FOLLOW_UP_IN_A_YEAR:
        return f"{rule}, pooled {PAST_OLDEST}"
    return "three digits" if rule == "zip" else "year"


def pooled_cells(rule: Rule) -> list[str]:
    """What stands for an age over 89, or for a year that could show one."""
    if rule in _IN_A_YEAR:
        return [f"{(OLDEST + 1) * _IN_A_YEAR[rule]}+"]
    if rule in _FOLLOW_UP_IN_A_YEAR:
        return [PAST_OLDEST]
    return [f"<={date.today().year - OLDEST - 1}", PAST_OLDEST]


def with_follow_ups(
    rules: Mapping[str, Rule], table: Table, headers: Mapping[str, str]
) -> dict[str, Rule]:
    """Adds those of the released columns, given with their ``headers``, that add to an age."""
    if not any(rule in _IN_A_YEAR for rule in rules.values()):
        return dict(rules)
    found = {name: follow_up_of(table[name], header) for name, header in headers.items()}
    return {**{name: rule for name, rule in found.items() if rule}, **rules}


def coarsened(column: Column, rule: Rule) -> Column:
    if rule in _FOLLOW_UP_IN_A_YEAR:
        return column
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
class OtherRows:
    """Stands in for a person's rows that are not at hand."""

    first_year: float = np.inf
    greatest_age: float = np.nan


@dataclass(frozen=True)
class ImpliedAges:
    """Somebody who was 85 in 2010 and died in 2024, or 14 years on, is shown to have reached 99.

    An age is taken to hold at the earliest date in its row, and at the start of follow-up, which
    errs towards pooling.
    """

    #: The columns of ages, of years other than birth and of follow-up, after ``coarsened``.
    ages: Mapping[str, Rule]
    years: list[str]
    follow_ups: Mapping[str, Rule]

    @classmethod
    def of(cls, rules: Mapping[str, Rule], roles: Mapping[str, Suggestion]) -> "ImpliedAges | None":
        ages = {name: rule for name, rule in rules.items() if rule in _IN_A_YEAR}
        years = [n for n in rules if rules[n] in ("date", "year") and roles[n].topic != "birth"]
        follow_ups = {name: rule for name, rule in rules.items() if rule in _FOLLOW_UP_IN_A_YEAR}
        return cls(ages, years, follow_ups) if ages and (years or follow_ups) else None

    @property
    def pooled(self) -> list[str]:
        return [*self.years, *self.follow_ups]

    def worst_case(self, table: Table) -> OtherRows:
        """What any person's other rows could hold: the table's first year and greatest age."""
        years = [np.fmin.reduce(_leading(table[name])) for name in self.years]
        ages = [np.fmax.reduce(ages) for ages in self._ages(table)]
        return OtherRows(np.fmin.reduce([np.inf, *years]), np.fmax.reduce(ages))

    def too_late(
        self, table: Table, person: Ints | None = None, others: OtherRows | None = None
    ) -> dict[str, Bools]:
        """For each of the ``pooled`` columns, the rows to pool."""
        age, others = np.fmax.reduce(self._ages(table)), others or OtherRows()
        late = self._late_years(table, age, person, others.first_year) if self.years else {}
        # A row without an age has that of the person's other rows.
        elsewhere = others.greatest_age if person is None else -_least_of_each(-age, person)
        age = np.where(np.isnan(age), elsewhere, age)
        for name, rule in self.follow_ups.items():
            reached = age + _leading(table[name]) / _FOLLOW_UP_IN_A_YEAR[rule]
            late[name] = np.floor(reached) > np.maximum(age, OLDEST)
        return late

    def _ages(self, table: Table) -> list[Floats]:
        return [_leading(table[name]) / _IN_A_YEAR[rule] for name, rule in self.ages.items()]

    def _late_years(
        self, table: Table, age: Floats, person: Ints | None, since: float
    ) -> dict[str, Bools]:
        years = {name: _leading(table[name]) for name in self.years}
        first = np.fmin(np.fmin.reduce(list(years.values())), since)
        born = first - np.floor(age)
        if person is not None:
            first, born = _least_of_each(first, person), _least_of_each(born, person)
        last = np.maximum(born + OLDEST, first)
        return {name: year > last for name, year in years.items()}


def _leading(column: Column) -> Floats:
    """Each row's number, which is 90 for ``90+``, and 5 for ``>5`` and ``[5..9]``."""
    found = map(_LEADING_NUMBER.match, column.values)
    return np.array([float(match[1]) if match else np.nan for match in found])[column.codes]


def _least_of_each(numbers: Floats, person: Ints) -> Floats:
    least = np.full(person.max() + 1, np.nan)
    np.fmin.at(least, person, numbers)
    return least[person]


def with_pooled_rows(column: Column, rows: Bools) -> Column:
    codes = np.where(rows, len(column.values), column.codes)
    return Column.from_codes(column.name, [*column.values, PAST_OLDEST], codes)
