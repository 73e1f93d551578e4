"""Dates saved as numbers: 19731026, or a count of days from the program's own first day."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.errors import InputError
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.codebook import Entry
from reticent.io.column import Column
from reticent.io.layout import Sheet
from reticent.io.spelling import majority

#: Each program's day 0. Stata counts as SAS does, and R as Unix.
DAY_ZERO = {"excel": "1899-12-30", "sas": "1960-01-01", "unix": "1970-01-01"}

_COMPACT = r"((?:18|19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(?:\.0)?"
_DAYS = r"-?\d{1,5}(?:\.\d+)?"
_DATE_NAME = re.compile(
    r"(?:^|[^a-z])(?:dob|dod|born|birthday|fecha|geburtstag)(?:$|[^a-z])|^dates?(?:$|[^a-z])"
    r"|(?:[^a-z]|birth|death|start|end|visit|hire|entry|exit|adm[a-z]*|dis[a-z]*)dates?(?:$|[^a-z])"
    r"|datum(?:$|[^a-z])|_dt$"
)
_NO_DATE_NAME = re.compile(r"(?:^|[^a-z])(?:to date|id|code|year|days|since|num|count)(?:$|[^a-z])")
#: Counted from 1960 or 1970, a larger number would be a date after 2041.
_ONLY_EXCEL = 30_000
#: Smaller numbers are more likely years, or the days of a study.
_FEWEST_DAYS = 3_700
#: With no date's name, eight digits are a date only in so many different months.
_FEWEST_MONTHS = 6


def respell_each(texts: Texts, days: str | None) -> Texts:
    """The cells of a column of dates. One that is no real date stays as it is."""
    compact = arrow.matches(texts, _COMPACT, np.isin(arrow.lengths(texts), (8, 10)))
    if compact.any():
        texts = arrow.put(texts, compact, _from_compact(arrow.select(texts, compact)))
    if days in DAY_ZERO:
        counted = arrow.matches(texts, _DAYS)
        numbers = arrow.to_numpy(arrow.select(texts, counted).cast(pa.float64()))
        seconds = np.round(numbers * 86_400).astype("timedelta64[s]")
        moments = arrow.from_numpy((np.datetime64(DAY_ZERO[days], "s") + seconds).astype(np.int64))
        spelled = moments.cast(pa.timestamp("s")).cast(arrow.TEXT)
        texts = arrow.put(texts, counted, pc.replace_substring(spelled, " 00:00:00", ""))
    return texts


def _from_compact(texts: Texts) -> Texts:
    iso = pc.replace_substring_regex(texts, f"^{_COMPACT}$", r"\1-\2-\3")
    days = pc.strptime(iso, "%Y-%m-%d", "s", error_is_null=True)
    # Some versions of Arrow carry 30 February over into March.
    is_real = pc.equal(days.cast(pa.date32()).cast(iso.type), iso).fill_null(False)
    return pc.if_else(is_real, iso, texts)


def drafted(column: Column, sheet: Sheet) -> Entry:
    """The column's entry, as a date's if its numbers are dates."""
    entry = column.entry
    if entry.type not in (None, "date") or entry.dates == "text" or entry.is_key or entry.labels:
        return entry
    sample = majority.sample_of(column)
    is_named = entry.type == "date" or _is_date_name(column.name)
    if majority.is_worth_reading(arrow.matches(sample, _COMPACT)):
        spelled = respell_each(column.stock, None)
        real = arrow.to_numpy(pc.not_equal(spelled, column.stock))
        others = ~real & ~column.stock_blank
        months = pc.utf8_slice_codeunits(arrow.select(spelled, real), 5, 7).unique()
        is_plain = len(months) >= _FEWEST_MONTHS and not others.any()
        if is_plain or (is_named and majority.is_great_majority(column, real, others)):
            sheet.notes.append(f"Read '{column.name}' as dates, written YYYYMMDD.")
            return replace(entry, type="date", days="none")
    if (
        is_named
        and entry.days != "none"
        and majority.is_worth_reading(arrow.matches(sample, _DAYS))
    ):
        return _as_day_numbers(column, sheet)
    return entry


def _is_date_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(_DATE_NAME.search(words)) and not _NO_DATE_NAME.search(words.replace("_", " "))


def _as_day_numbers(column: Column, sheet: Sheet) -> Entry:
    entry, counted = column.entry, arrow.matches(column.stock, _DAYS)
    if not majority.is_great_majority(column, counted, ~counted & ~column.stock_blank):
        return entry
    numbers = arrow.to_numpy(arrow.select(column.stock, counted).cast(pa.float64()))
    if not (entry.type or entry.days) and np.abs(numbers).max() < _FEWEST_DAYS:
        return entry
    late = np.quantile(numbers, 0.95)
    days = entry.days or ("excel" if numbers.min() >= 0 and _ONLY_EXCEL < late < 60_000 else None)
    if days is None:
        raise InputError(
            f"{sheet.place(column, counted)}: this date is a number of days, and programs count "
            "from different ones. Pass ``read days=excel``, ``read days=sas`` (also for Stata), "
            "``read days=unix`` (also for R) or, if it is no date, ``read days=none``."
        )
    sheet.notes.append(f"Read '{column.name}' as dates, counted in days from {DAY_ZERO[days]}.")
    return replace(entry, type="date", days=days)
