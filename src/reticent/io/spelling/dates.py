"""Dates as people write them, each respelled as ISO 8601."""

import re
from datetime import date
from functools import lru_cache
from typing import NamedTuple

import pyarrow.compute as pc

from reticent.core.arrays import Bools
from reticent.io import arrow
from reticent.io.arrow import Texts

MONTH_NAMES = [
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
]
# June and July share three letters in French, so "jui" is neither.
_MONTHS = {
    name[:length]: number
    for names in MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for length in (3, 4, 5, None)
    if name[:length] != "jui"
} | {"mrz": 3}

_PART = r"(\d{1,4}|[^\W\d_]{3,10})(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}([-/.]|\.? ){_PART}(?:[-/.]|[.,]? )"
    r"(\d{1,4})(?:(?:,? |t)(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?([ap]m)?)?",
    re.IGNORECASE,
)
_RUN_TOGETHER = re.compile(r"^(\d\d)([a-z]{3})(?=\d{4})")
ORDERS = ("day-first", "month-first")
#: A draft takes each date apart, and reading does again. A century has so many days.
_REMEMBERED = 40_000
_MIDNIGHT = r"[ T]00:00(?::00(?:\.0+)?)?"
#: A midnight in Berlin is that day, though in UTC it is the day before.
_OFFSET = r"(?:[-+]\d\d:?\d\d)?"
#: A quick first look: what is ISO 8601 already, and what could be any other date.
_ISO = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:[\d:.]+(?:Z|[-+][\d:]+)?)?"
_DATE_LIKE = r".{0,24}[-/. ].{0,16}[-/. ]\d.{0,30}|\d\d\pL{3}\d{4}.{0,30}"


class DateParts(NamedTuple):
    year: str
    #: The month and the day, or where ``open`` the two in the order written.
    first: int
    second: int
    open: bool
    dotted: bool
    time: str

    @property
    def is_two_ways(self) -> bool:
        """Whether the order of day and month matters, and is not shown."""
        return self.open and self.first != self.second and max(self.first, self.second) <= 12


def respell_each(texts: Texts, order: str | None, years: int | None) -> Texts:
    """No text's spelling depends on another. One whose day or century is left open stays."""
    written = may_need_respelling(texts)
    coded = arrow.select(texts, written).dictionary_encode()
    spelled = [_respell_one(text, order, years) or text for text in coded.dictionary.to_pylist()]
    return arrow.put(texts, written, arrow.from_list(spelled).take(coded.indices))


def may_need_respelling(texts: Texts) -> Bools:
    possible = arrow.ends_with(texts, "0123456789mM") & (arrow.lengths(texts) >= len("1/1/01"))
    return arrow.matches(texts, _DATE_LIKE, possible & ~arrow.matches(texts, _ISO, possible))


def _respell_one(text: str, order: str | None, years: int | None) -> str | None:
    parts = split_date(text)
    if parts is None or (len(parts.year) == 2 and years is None):
        return None
    if order:
        return spell_date(parts, order, years)
    if parts.is_two_ways and not parts.dotted:
        return None
    return spell_date(parts, "day-first", years) or spell_date(parts, "month-first", years)


def at_midnight(texts: Texts) -> Bools:
    return arrow.matches(
        texts, r"\d{4}-\d\d-\d\d" + _MIDNIGHT + _OFFSET, arrow.ends_with(texts, "05")
    )


def each_without_midnight(texts: Texts) -> Texts:
    if not arrow.holds_any(texts, ":"):
        return texts
    chosen = at_midnight(texts)
    days = pc.utf8_slice_codeunits(arrow.select(texts, chosen), 0, len("2000-01-01"))
    return arrow.put(texts, chosen, days)


def without_midnight(texts: Texts) -> Texts:
    """Times that are all midnight are dates that went through a program with no date type."""
    days = each_without_midnight(texts)
    return texts if arrow.holds_any(days, ":") else days


@lru_cache(_REMEMBERED)
def split_date(text: str) -> DateParts | None:
    if len(text) > 60 or not (match := _DATE.fullmatch(_RUN_TOGETHER.sub(r"\1-\2-", text.lower()))):
        return None
    a, mark, b, c, hour, minute, second, fraction, half = match.groups()
    time = ""
    if hour:
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        time = f" {hours:02}:{minute}:{second or '00'}{fraction or ''}"
    if len(a) == 4 and a.isdecimal():
        year, month, day = a, b, c
    else:
        year, (month, day) = c, ((b, a) if b in _MONTHS else (a, b))
    if len(year) not in (2, 4) or not day.isdecimal():
        return None
    if not (month.isdecimal() or month in _MONTHS):
        return None
    is_open = year is c and month.isdecimal() and len(a) < 4
    return DateParts(year, _MONTHS.get(month) or int(month), int(day), is_open, mark == ".", time)


@lru_cache(_REMEMBERED)
def spell_date(parts: DateParts, order: str, years: int | None) -> str | None:
    month, day = parts.first, parts.second
    if parts.open and order == "day-first":
        month, day = day, month
    year, start = int(parts.year), years or 2000
    if len(parts.year) == 2:
        year = start + (year - start) % 100
    try:
        return date(year, month, day).isoformat() + parts.time
    except ValueError:
        return None
