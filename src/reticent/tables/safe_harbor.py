"""The removals that HIPAA's Safe Harbor method lists, on the columns that look like its kinds."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Literal

from reticent.core.errors import UsageError
from reticent.io import arrow
from reticent.io.table import Column, Table
from reticent.privacy.roles import Suggestion, any_word, name_words
from reticent.tables.actions import Action

Rule = Literal["remove", "zip", "date", "birth year", "age"]

#: Three-digit areas of at most 20,000 people: the 17 that HHS lists from the 2000 census, and
#: six more to be safe under later counts.
SMALL_ZIP_AREAS = (
    *(36, 59, 63, 102, 203, 556, 692, 790, 821, 823, 830, 831, 878, 879, 884, 890, 893),
    *(202, 204, 205, 369, 753, 772),
)
OLDEST = 89

_SMALL_PLACE = any_word(
    """city | town | village | county | countie | borough | precinct | district | municipality |
    neighbou?rhood | tract | fips | geocode | lat(?:itude)? | lon(?:g|gitude)? | lng | location |
    birth ?place | place of birth | hospital | facility | clinic"""
)
_PART_OF_DATE = any_word(
    "(?:birth | death)?date | dob | dod | birthday | timestamp | month | day of | ^day$"
)
_DEVICE_OR_LIKENESS = any_word(
    """device | serial | vehicle | plate | photo\\w* | image | fingerprint | voice ?print |
    biometric | certificate | account | beneficiary"""
)
_AGE = any_word("age(?:yr | year)?")
_BIRTH_YEAR = any_word("yob | birth ?(?:year | yr) | year of birth | born")
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    "sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
#: A date, month, e-mail address or social security number, anywhere in a text.
_STRAY = (
    rf"(?is).*(?:\b(?:{_YEAR}[-/]{_MONTH}|{_YEAR}[-./]\d\d?[-./]\d\d?T?\d*|\d\d?/{_YEAR}|"
    rf"\d\d?[-./]\d\d?[-./](?:{_YEAR}|\d\d)|{_YEAR}{_MONTH}{_DAY}|\d{{3}}-\d\d-\d{{4}}|"
    rf"(?:\d\d?)?(?:{_MONTH_NAME})\.?[-/ ]?\d{{1,4}})\b|\S@\S+\.\w).*"
)
_ZIP = re.compile(r"(\d{3,5})(?:-?\d{4})?")


def harbor_rules(
    table: Table, roles: Mapping[str, Suggestion], person: str | None
) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for column in table.columns:
        role, words = roles[column.name], name_words(column.name)
        if role.role in ("identifier", "free text") or column.name == person:
            rules[column.name] = "remove"
        elif role.type == "postcode":
            rules[column.name] = "zip"
        elif column.kind == "date":
            rules[column.name] = "date"
        elif _hides_identifiers(column):
            rules[column.name] = "remove"
        elif _BIRTH_YEAR.search(words) and arrow.matches(column.dictionary, r"\d.*").any():
            rules[column.name] = "birth year" if column.kind == "number" else "remove"
        elif _AGE.search(words):
            rules[column.name] = "age" if column.kind == "number" else "remove"
        elif any(kind.search(words) for kind in (_SMALL_PLACE, _PART_OF_DATE, _DEVICE_OR_LIKENESS)):
            rules[column.name] = "remove"
    return rules


def _hides_identifiers(column: Column) -> bool:
    """Whether it holds dates that were not read as dates, or a stray identifier among words."""
    if column.kind == "text":
        return bool(arrow.matches(column.dictionary, _STRAY).any())
    compact = arrow.matches(column.dictionary, f"{_YEAR}{_MONTH}{_DAY}?")
    return bool(compact[~column.missing].mean() > 0.5)


def refuse_contradictions(rules: Mapping[str, Rule], named: Mapping[Action, Sequence[str]]) -> None:
    for action, names in named.items():
        if names and action in ("pseudonymize", "shift-dates"):
            raise UsageError(
                f"``safe_harbor`` allows no ``{action}``: what it gives is derived from the "
                "identifier."
            )
        if action != "drop" and (banned := [name for name in names if rules.get(name) == "remove"]):
            raise UsageError(
                f"``safe_harbor`` must remove {banned[0]}, so ``{action}`` cannot name it. Its "
                "name or some of its cells look like one of HIPAA's 18 kinds: rename it, or mend "
                "those."
            )


def pooled_cell(rule: Rule) -> str:
    """What stands for an age over 89, or for a year that could show one."""
    return f"{OLDEST + 1}+" if rule == "age" else f"<={date.today().year - OLDEST - 1}"


def apply_rule(column: Column, rule: Rule) -> Column:
    earliest = date.today().year - OLDEST

    def coarser(value: str, number: float) -> str:
        if rule == "zip":
            # A ZIP code that was stored as a number has lost its leading zeros.
            area = match[1].zfill(5)[:3] if (match := _ZIP.fullmatch(value)) else "000"
            area = value if len(value) == 3 and value.isdigit() and already_areas else area
            return "000" if int(area) in SMALL_ZIP_AREAS else area
        if rule == "age":
            return pooled_cell(rule) if number >= OLDEST + 1 else value
        year = int(value[:4]) if rule == "date" else int(number)
        return pooled_cell(rule) if year < earliest else str(year)

    already_areas = max(map(len, column.values)) <= 3
    values = zip(column.values, column.value_numbers.tolist(), column.missing, strict=True)
    texts = [value if gone else coarser(value, number) for value, number, gone in values]
    return Column.from_codes(column.name, texts, column.codes).weighted(column.weights)
