"""A date in running text: what it means, and another date in the same spelling."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, lru_cache

from reticent.io.spelling.dates import MONTH_NAMES
from reticent.privacy.keyed import PLACEHOLDER_DATE
from reticent.privacy.lexicon import fold
from reticent.text.finders.language import ENGLISH, Language

ORDERS = "day-first", "month-first"

_WEEKDAYS = {
    "en": "monday tuesday wednesday thursday friday saturday sunday",
    "de": "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    "fr": "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "es": "lunes martes miércoles jueves viernes sábado domingo",
}
_MONTH_NAMES = dict(zip(_WEEKDAYS, MONTH_NAMES, strict=True))
_OTHER_SPELLINGS = {"janner": "januar", "feber": "februar", "maerz": "marz", "mrz": "marz"}
_TOKEN = re.compile(
    r"(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:[-+]\d\d:?\d\d)?)|"
    r"(?P<compact>(?:19|20)\d\d(?=[01]\d[0-3]\d(?!\d))|(?<=(?:19|20)\d\d)[01]\d(?=[0-3]\d(?!\d)))|"
    r"(?P<number>[0-9]+)(?P<ordinal>st|nd|rd|th|er\b)?|\w[^\W\d]*",
    re.IGNORECASE,
)
_FILLERS = frozenset(
    ["of", "the", "on", "at", "day", "de", "del", "ano", "am", "pm", "t", "z", "utc"]
)
_LONGEST = 60
#: For a date that gives no year.
_LEAP_YEAR, _COMMON_YEAR = 2004, 2002


def _names(languages: list[list[str]]) -> dict[str, tuple[list[str], int]]:
    """Each name's list, cut short if the name is, and its place there. The first list wins."""
    found: dict[str, tuple[list[str], int]] = {}
    for names in languages:
        short = [name[: 4 if name.startswith("jui") else 3] for name in names]
        for length, spelled in ((None, names), (3, short), (4, short), (5, short)):
            for place, name in enumerate(names):
                if name[:length] != "jui":
                    found.setdefault(fold(name[:length]), (spelled, place))
    return found


@cache
def _months(language: Language) -> dict[str, tuple[list[str], int]]:
    """ "April" and "mai" are in two languages, and move to a month of the text's own."""
    found = _names([names.split() for names in (_MONTH_NAMES[language.code], *MONTH_NAMES)])
    return found | {other: found[usual] for other, usual in _OTHER_SPELLINGS.items()}


@cache
def _days(language: Language) -> dict[str, tuple[list[str], int]]:
    return _names([_WEEKDAYS[language.code].split()])


@dataclass(frozen=True)
class Written:
    text: str
    #: The tokens that spell the "year", "month", "day" and "weekday", as far as it has them.
    parts: dict[str, re.Match[str]]
    #: With what it lacks filled in by a middling value.
    when: date
    language: Language

    @property
    def complete(self) -> bool:
        return self.parts.keys() >= {"year", "month", "day"} and len(self.parts["year"][0]) == 4

    def shifted(self, days: int) -> str | None:
        """Never the same text: a bare month or year moves on to the next if it must."""
        if self.complete and re.fullmatch(PLACEHOLDER_DATE, self.when.isoformat()):
            return None
        unit = 1 if self.parts.keys() & {"day", "weekday"} else 31 if "month" in self.parts else 365
        for moved in (days, days + unit * (1 if days > 0 else -1)):
            if (text := self._spelled(self.when + timedelta(moved))).lower() != self.text.lower():
                return text
        return None

    def _spelled(self, when: date) -> str:
        numbers = [
            token["number"] or token[0]
            for role, token in self.parts.items()
            if role in ("day", "month") and token[0][0].isdigit()
        ]
        padded = any(n[0] == "0" for n in numbers) or [*map(len, numbers)] == [2, 2]
        text = self.text
        for role, token in sorted(self.parts.items(), key=lambda part: -part[1].start()):
            old = token[0]
            if role == "year":
                new = f"{when.year:04}"[-len(old) :]
            elif role == "weekday":
                new = cased_like(old, _days(self.language)[fold(old)][0][when.weekday()])
            elif old.isalpha():
                terse = old.lower() == "may" and "-" in self.text
                names, _ = _months(self.language)["jan" if terse else fold(old)]
                new = cased_like(old, names[when.month - 1])
            else:
                number = when.day if role == "day" else when.month
                ending = token["ordinal"] and _ordinal(number, like=token["ordinal"])
                new = f"{number:0{2 if padded else 1}}{ending or ''}"
            text = text[: token.start()] + new + text[token.end() :]
        return text


def cased_like(old: str, new: str) -> str:
    if old.islower():
        return new.lower()
    return new.upper() if old.isupper() and len(old) > 1 else new[:1].upper() + new[1:]


def _ordinal(day: int, like: str) -> str:
    if like.lower() == "er":
        return like if day == 1 else ""
    ending = "th" if 10 < day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    return cased_like(like, ending)


@lru_cache(1 << 14)
def readings(text: str, language: Language = ENGLISH) -> dict[str, Written]:
    """What the text means under each order of day and month that makes it a date."""
    parts: dict[str, re.Match[str]] = {}
    numbers, months, days = [], _months(language), _days(language)
    for token in _TOKEN.finditer(text) if len(text) <= _LONGEST else ():
        word = fold(token[0])
        role = "month" if word in months else "weekday" if word in days else None
        if token["number"] or token["compact"]:
            numbers.append(token)
        elif role and role not in parts:
            parts[role] = token
        elif not token["time"] and word not in _FILLERS:
            return {}
    found = {}
    for order in ORDERS:
        roles = _roles(text, numbers, "month" in parts, order)
        if len(roles) == len(numbers) and (parts or roles):
            whole = parts | dict(zip(roles, numbers, strict=True))
            if when := _meaning(whole, language):
                found[order] = Written(text, whole, when, language)
    return found


def _roles(text: str, numbers: list[re.Match[str]], named: bool, order: str) -> list[str]:
    if not numbers:
        return []
    years = [
        len(token["number"] or token[0]) == 4 or text[: token.start()].endswith(("'", "\u2019"))
        for token in numbers
    ]
    pair = ["day"] if named else ["day", "month"] if order == "day-first" else ["month", "day"]
    if True not in years:
        if named and len(numbers) == 1 and int(numbers[0]["number"] or 0) > 31:
            return ["year"]
        return pair if len(numbers) == len(pair) else [*pair, "year"]
    others = pair if len(numbers) > len(pair) else ["month"] * (len(numbers) - 1)
    if years[0]:
        return ["year", *sorted(others, reverse=True)]
    return [*others, "year"] if years[-1] else []


def _meaning(parts: dict[str, re.Match[str]], language: Language) -> date | None:
    if parts.keys() == {"weekday"}:
        return date(2001, 1, 1 + _days(language)[fold(parts["weekday"][0])][1])
    values = {
        role: _months(language)[fold(token[0])][1] + 1
        if token[0].isalpha()
        else int(token["number"] or token[0])
        for role, token in parts.items()
        if role != "weekday"
    }
    if "year" in parts and (len(parts["year"][0]) not in (2, 4) or parts["year"]["ordinal"]):
        return None
    leap_day = (values.get("month"), values.get("day")) == (2, 29)
    year = values.get("year", _LEAP_YEAR if leap_day else _COMMON_YEAR)
    try:
        when = date(
            year + 2000 if year < 100 else year,
            values.get("month", 7),
            values.get("day", 15 if "month" in values else 1),
        )
    except (ValueError, OverflowError):
        return None
    return when if 1000 <= when.year < 3000 else None


def order_shown(texts: Iterable[str]) -> str | None:
    """The order that a document's dates past the twelfth show, if they agree."""
    shown = {order for text in texts if len(found := readings(text)) == 1 for order in found}
    return shown.pop() if len(shown) == 1 else None


def read_date(text: str, order: str | None, language: Language = ENGLISH) -> Written | None:
    """None if it is no date, or could be two."""
    found = readings(text, language)
    if len({written.when for written in found.values()}) == 1:
        return found.get(order or "") or next(iter(found.values()))
    day_first = language is not ENGLISH or re.search(r"\d\.\d", text)
    return found.get(order or ("day-first" if day_first else ""))
