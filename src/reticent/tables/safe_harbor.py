"""Which of HIPAA's Safe Harbor removals each column needs.

A column of texts or codes may hold one of the 18 kinds under any name, so it stays only if it is
shown to be harmless, or if the user names it.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from reticent.core.errors import UsageError
from reticent.io import arrow
from reticent.io.table import Column, Table
from reticent.privacy.roles import Suggestion, headers
from reticent.privacy.roles.headers import any_word
from reticent.privacy.roles.values import MONTH, Values, is_harmless, is_no_town
from reticent.tables.actions import Action
from reticent.tables.follow_up import FollowUp

Rule = Literal[
    "remove",
    "remove unless named",
    "zip",
    "date",
    "year",
    "birth year",
    "age",
    "age in months",
    "age in weeks",
    "age in days",
    FollowUp,
]

#: Why a column is dropped, for the rules that drop it.
REMOVALS: Mapping[Rule, str] = {
    "remove": "removed by ``safe_harbor``",
    "remove unless named": "``safe_harbor`` cannot tell that it is harmless; name it if it is",
}

_PART_OF_DATE = any_word(
    r"""(?:birth | death)?date | dob | dod | birthday | timestamp | ^month$ | day of | ^day$ |
    month of | week of | \w*datum | fecha | naissance | nacimiento"""
)
#: The week of an admission, or the weeks of a pregnancy.
_PERIOD = re.compile(
    r"\b(?:day|week|wk|month|mon|quarter|qu?r?tr|dt|tag|woche|kw|monat|quartal|jour|semaine|mois"
    r"|trimestre|dia|semana|mes)\b"
)
_DEVICE_OR_LIKENESS = any_word(
    r"""device | serial | vehicle | plate | photo\w* | image | fingerprint | voice ?print |
    biometric | certificate | account | beneficiary | foto"""
)
_CATEGORY = any_word(
    r"""marital | education | occupation | language | insurance | state | country | nationality |
    familienstand | \w*bildung | beruf | bundesland | etat civil | profession | pays |
    estado civil | educacion | ocupacion | pais"""
)
_AGE_UNITS: Mapping[Rule, re.Pattern[str]] = {
    "age in months": any_word("(?:age)?month | mo | mth | monaten? | mois | meses"),
    "age in weeks": any_word("week | wk | wochen | semaine | semana"),
    "age in days": any_word("(?:age)?day | tagen? | jour | dia"),
}
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
#: A date, month, week, quarter, e-mail address or social security number, anywhere in a text.
_STRAY = (
    rf"(?is).*(?:\b(?:{_YEAR}[-/]{_MONTH}|{_YEAR}[-./]\d\d?[-./]\d\d?T?\d*|\d\d?/{_YEAR}|"
    rf"\d\d?[-./]\d\d?[-./](?:{_YEAR}|\d\d)|{_YEAR}{_MONTH}{_DAY}|\d{{3}}-\d\d-\d{{4}}|"
    rf"{_YEAR}[-/ ]?(?:[WMQT]|KW)\d\d?|(?:[WQT]|KW) ?\d\d?[-/ ]{_YEAR}|"
    rf"(?:\d\d?)?(?:{MONTH})\.?[-/ ]?\d{{1,4}})\b|\S@\S+\.\w).*"
)
_CALENDAR_WORD = re.compile(
    rf"\b(?:{MONTH}|(?:mon|tues|wednes|thurs|fri|satur|sun)day|q[1-4]|week \d+)\b", re.I
)
#: A grade, a stage or a band, such as ``IIb``, ``T2``, ``<=50K`` or ``25-34``.
_SHORT_LABEL = re.compile(
    r"[A-Za-z]{1,3}[+-]?|[A-Za-z]?\d[a-c]?|\d\.\d|[<>]=? ?[$€£]?[\d,.]+[kK]?|[\d,.]+\+"
    r"|[$€£]?[\d,.]+[kK]? ?(?:-|to) ?[$€£]?[\d,.]+[kK]?"
)
#: With more values than this, short labels may be initials or a list of places.
_MOST_LABELS = 20
_MOST_COUNTRIES = 250
#: Days as SAS, Stata, R and spreadsheets count them, from about 1980 on.
_DAY_NUMBERS = 3_600, 55_000


def harbor_rules(
    table: Table, roles: Mapping[str, Suggestion], keys: Collection[str]
) -> dict[str, Rule]:
    """``keys`` are the columns that tell the person."""
    rules = {
        column.name: "remove" if column.name in keys else _rule(column, roles[column.name])
        for column in table.columns
    }
    return {name: rule for name, rule in rules.items() if rule}


def _rule(column: Column, role: Suggestion) -> Rule | None:
    header, values = headers.name_words(column.name), Values(column)
    described = f"{header} {headers.name_words(column.entry.label or '')}"
    if role.role in ("identifier", "free text"):
        return "remove"
    if role.type == "postcode":
        return "zip"
    if column.kind == "date":
        return "date"
    if role.topic == "clinical":
        return None
    if _hides_identifiers(column):
        return "remove"
    if role.topic == "birth":
        return "birth year" if _holds_years(values) else "remove"
    if role.topic == "age":
        if column.kind != "number":
            return "remove"
        return next((rule for rule, unit in _AGE_UNITS.items() if unit.search(described)), "age")
    if any(kind.search(described) for kind in (headers.SMALL_PLACE, _DEVICE_OR_LIKENESS)):
        return "remove"
    if _holds_years(values) and (role.topic == "time" or role.role != "sensitive"):
        return "year"
    if _PART_OF_DATE.search(header):
        return "remove"
    plain = _is_measurement if column.kind == "number" else _is_category
    if _PERIOD.search(header) or column.strays.any() or not plain(values, role, header):
        return "remove unless named"
    return None


def _hides_identifiers(column: Column) -> bool:
    """Whether it holds dates that were not read as dates, or a stray identifier among words."""
    if column.kind == "text":
        return bool(arrow.matches(column.dictionary, _STRAY).any())
    compact = arrow.matches(column.dictionary, f"{_YEAR}{_MONTH}{_DAY}?")
    strays = arrow.matches(column.dictionary, _STRAY, column.missing)
    return bool(compact[~column.missing].mean() > 0.5 or strays.any())


def _holds_years(values: Values) -> bool:
    years = re.compile(r"(?:18|19|20)\d\d")
    return values.whole_numbers and values.share_of_rows(years.fullmatch) > 0.95


def _is_measurement(values: Values, role: Suggestion, header: str) -> bool:
    """Whether numbers are amounts or a short scale, and no codes, day numbers or coordinates."""
    if role.role == "sensitive":
        return True
    if headers.NUMBERED.search(header) or headers.CLUSTER.search(header):
        return False
    low, high = np.nanquantile(values.column.value_numbers, [0.02, 0.98])
    if not values.whole_numbers:
        coordinates = values.column.decimals >= 4 and 1 < abs(low) <= 180 and high - low < abs(low)
        return not coordinates and not _are_day_numbers(low, high)
    one_length = low >= 1000 and len(str(int(low))) == len(str(int(high)))
    return not one_length and not _are_day_numbers(low, high)


def _are_day_numbers(low: float, high: float) -> bool:
    return _DAY_NUMBERS[0] < low and high < _DAY_NUMBERS[1]


def _is_category(values: Values, role: Suggestion, header: str) -> bool:
    """Whether texts are everyday words or a few short labels, and no names, places or days."""
    if not values.rows:
        return True
    if role.topic == "place" or values.share_of_values(_CALENDAR_WORD.search) > 0.3:
        return False
    if headers.OTHER_PERSON.search(header) or headers.EMPLOYER.search(header):
        return values.are_answers
    if role.topic in ("sex", "ancestry") or role.role == "sensitive" or _CATEGORY.search(header):
        return True
    if headers.NUMBERED.search(header) or headers.CLUSTER.search(header):
        return False
    if values.share_of_words(is_no_town) > 0.5 and values.distinct <= _MOST_COUNTRIES:
        return True
    few = values.distinct <= _MOST_LABELS
    return values.distinct <= len(values.of_values) and all(
        (few and _SHORT_LABEL.fullmatch(text)) or is_harmless(text, values.words[text])
        for text in values.of_values
    )


def refuse_contradictions(rules: Mapping[str, Rule], named: Mapping[Action, Sequence[str]]) -> None:
    for action, names in named.items():
        option = action.replace("-", "_")
        if names and action in ("pseudonymize", "shift-dates", "relative-dates"):
            raise UsageError(
                f"``safe_harbor`` allows no ``{option}``: what it gives is derived from the "
                "identifier."
            )
        banned = [name for name in names if rules.get(name) == "remove"]
        if banned and action != "drop":
            raise UsageError(
                f"``safe_harbor`` must remove {banned[0]}, so ``{option}`` cannot name it. Its "
                "name or some of its cells look like one of HIPAA's 18 kinds: rename or mend it."
            )
