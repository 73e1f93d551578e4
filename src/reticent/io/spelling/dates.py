"""Dates as people write them, respelled as ISO 8601."""

import re
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from reticent.core.errors import InputError
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.column import Column, is_missing, parse_dates
from reticent.io.layout import Sheet
from reticent.io.settings import Settings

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
_ORDERS = ("day-first", "month-first")


class _Parts(NamedTuple):
    year: str
    #: The month and the day, or where ``open`` the two in the order written.
    first: int
    second: int
    open: bool
    dotted: bool
    time: str


@dataclass(frozen=True)
class _Dates:
    column: Column
    #: For each value; None where it is missing.
    parts: list[_Parts | None]
    #: The orders of day and month under which every value is a date.
    orders: list[str]


def respell(columns: list[Column], sheet: Sheet, settings: Settings) -> dict[str, Column]:
    """The columns that hold dates, by name."""
    if settings.dates == "text":
        return {}
    respelled, written = {}, []
    for column in columns:
        probe = column.stock[:32]
        if not all(map(_split, arrow.select(probe, ~is_missing(probe)).to_pylist())):
            continue
        if parse_dates(arrow.select(column.stock, ~is_missing(column.stock))) is not None:
            respelled[column.name] = column.respelled(without_midnight)
        elif found := _read(column.coded, sheet):
            written.append(found)
    for found in written:
        order = _order(found, written, sheet, settings)
        _check_years(found, sheet, settings)
        texts = [
            _spell(parts, order, settings.years) if parts else value
            for parts, value in zip(found.parts, found.column.values, strict=True)
        ]
        spelled = without_midnight(arrow.from_list([text or "" for text in texts]))
        name = found.column.name
        respelled[name] = Column.from_picks(name, spelled, found.column.codes, found.column.origin)
    return respelled


def without_midnight(texts: Texts) -> Texts:
    """Times that are all midnight are dates that went through a program with no date type."""
    if not arrow.holds_any(texts, ":"):
        return texts
    days = pc.replace_substring_regex(texts, r"[ T]00:00(:00(\.0+)?)?$", "")
    return texts if arrow.holds_any(days, ":") else days


def _split(text: str) -> _Parts | None:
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
    return _Parts(year, _MONTHS.get(month) or int(month), int(day), is_open, mark == ".", time)


def _spell(parts: _Parts, order: str, years: int | None) -> str | None:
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


def _read(column: Column, sheet: Sheet) -> _Dates | None:
    parts: list[_Parts | None] = []
    for value, missing in zip(column.values, column.missing, strict=True):
        parts.append(None if missing else _split(value))
        if parts[-1] is None and not missing:
            return None
    days = {part._replace(time="") for part in parts if part}
    real = {order: sum(bool(_spell(day, order, None)) for day in days) for order in _ORDERS}
    best = max(_ORDERS, key=real.__getitem__)
    if real[best] == len(days):
        return _Dates(column, parts, [order for order in _ORDERS if real[order] == len(days)])
    if 2 * real[best] >= len(days) and any(day.open and len(day.year) == 4 for day in days):
        wrong = np.array([bool(part and not _spell(part, best, None)) for part in parts])
        raise InputError(
            f"{sheet.place(column, wrong)}: read {best} like the others, this is no real date. "
            "Mend it, or pass ``read dates=text``."
        )
    return None


def _order(found: _Dates, written: list[_Dates], sheet: Sheet, settings: Settings) -> str:
    """The column's own days past the twelfth settle it; or else the file's other columns do."""
    if settings.dates and settings.dates not in found.orders:
        wrong = [bool(part and not _spell(part, settings.dates, None)) for part in found.parts]
        place = sheet.place(found.column, np.array(wrong))
        raise InputError(f"{place}: this date cannot be {settings.dates}. Check ``read dates=``.")
    doubtful = [bool(part and part.open and part.first != part.second) for part in found.parts]
    if settings.dates or len(found.orders) == 1 or not any(doubtful):
        return settings.dates or found.orders[0]
    shown = {other.orders[0] for other in written if len(other.orders) == 1}
    if len(shown) == 1:
        return shown.pop()
    if not shown and all(part.dotted for part in found.parts if part):
        return "day-first"
    raise InputError(
        f"{sheet.place(found.column, np.array(doubtful))}: this date may have its day or its "
        "month first. Pass ``read dates=day-first``, dates=month-first or, if it is no date, "
        "dates=text."
    )


def _check_years(found: _Dates, sheet: Sheet, settings: Settings) -> None:
    short = np.array([bool(part and len(part.year) == 2) for part in found.parts])
    if short.any() and settings.years is None:
        raise InputError(
            f"{sheet.place(found.column, short)}: this date's year has two digits, which leave "
            "its century open. Pass ``read years=1930`` to read them as 1930 to 2029 or, if it is "
            "no date, ``read dates=text``."
        )


def respell_one(text: str, settings: Settings) -> str | None:
    """By the settings alone: None where they leave the day or the century open."""
    parts = None if settings.dates == "text" else _split(text)
    if parts is None or (len(parts.year) == 2 and settings.years is None):
        return None
    if parts.open and parts.first != parts.second and not (settings.dates or parts.dotted):
        return None
    return _spell(parts, settings.dates or "day-first", settings.years)
