"""A source's cells in the type that the policy declares.

Each cell is read on its own, by rules that the policy fixes, and one that does not fit is NULL. So
no row can change how another is read, or stop an answer.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Floats
from reticent.gateway.fields import Field
from reticent.gateway.values import CALENDAR, Values, Words, codes_of, days_of, find
from reticent.io import arrow, frames
from reticent.io.arrow import Texts
from reticent.io.codebook import Entry
from reticent.io.column import Column
from reticent.io.parsing import parse_dates
from reticent.io.settings import Settings
from reticent.io.spelling import cells, codes, dates
from reticent.io.spelling.cells import usual_letters
from reticent.privacy.domains import Categories

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
#: What Arrow and Python read alike, so that the quick way for many gives what each would get.
_PLAIN_DATE = r"\d{4}-\d\d-\d\d(?:[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?)?"
YES = ["1", "true", "t", "yes", "y", "opt-in"]
NO = ["0", "false", "f", "no", "n", "opt-out"]

_NAN = arrow.from_numpy(np.array([np.nan]))[0]


def from_file(column: Column, field: Field, settings: Settings) -> Values:
    """``column`` holds the cells as the file spells them."""
    declared = Entry(
        unit=field.unit, decimal=field.decimal, dates=field.dates, missing=field.missing
    )
    entry = declared.over(settings.entry).over(column.entry)
    if field.kind == "text":
        return _words(cells.without_codes(column.described(entry)), field, settings)
    kind = "text" if settings.cells or field.kind == "boolean" else field.kind
    labels = entry.labels if field.kind == "boolean" else None
    column = cells.read_cells(column, replace(entry, respell=kind, labels=labels))
    numbers, present = np.full(len(column.stock), np.nan), ~column.stock_blank
    numbers[present] = _parse(arrow.select(column.stock, present), field.kind)
    return _tidy(column.for_rows(numbers), field)


def _words(column: Column, field: Field, settings: Settings) -> Words:
    listed = field.categories or ()
    # A typed file drops its midnights only where every time is one.
    column = column.respelled(dates.each_without_midnight)
    if column.entry.labels:
        column = cells.labelled(column, column.entry.labels, listed)
    if codes.lists_countries(listed):
        column = column.described(replace(column.entry, not_missing=("NA",)))
    words = Words(column.dictionary, np.where(column.blank[column.codes], -1, column.codes))
    return words if settings.cells else _respelled(words, field)


def from_database(array: Any, field: Field) -> Values:
    """Only NULL is a missing text. What is no finite number, or no date, is NULL."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if field.kind != "text" and (pa.types.is_integer(array.type) or array.type == pa.float64()):
        numbers = array.cast(pa.float64(), safe=False).fill_null(_NAN)
        if field.kind != "date":
            return _tidy(arrow.to_numpy(numbers), field)
    coded = array.dictionary_encode()
    words = Words(frames.from_array(field.name, coded.dictionary).cells(), codes_of(coded.indices))
    if field.kind == "text":
        return words
    return _tidy(words.spread(_parse(words.texts, field.kind), np.nan), field)


def _parse(texts: Texts, kind: str) -> Floats:
    if kind == "boolean":
        found = find(_folded(texts), arrow.from_list(NO + YES))
        return np.where(found < 0, np.nan, found >= len(NO))
    if kind == "date":
        return _days(texts)
    numbers, valid = np.full(len(texts), np.nan), arrow.matches(texts, _NUMBER)
    numbers[valid] = arrow.to_numpy(arrow.select(texts, valid).cast(pa.float64()))
    return numbers


def _days(texts: Texts) -> Floats:
    texts = pc.replace_substring_regex(texts, r"(:\d\d(?:\.\d+)?)(?:Z|\+00(?::00)?)$", r"\1")
    days, plain = np.full(len(texts), np.nan), arrow.matches(texts, _PLAIN_DATE)
    if (parsed := parse_dates(arrow.select(texts, plain))) is not None:
        days[plain] = parsed
    left = np.isnan(days)
    days[left] = list(map(days_of, arrow.select(texts, left).to_pylist()))
    return days


def _tidy(numbers: Floats, field: Field) -> Floats:
    if field.kind == "date":
        return np.where((numbers >= CALENDAR[0]) & (numbers <= CALENDAR[1]), numbers, np.nan)
    if field.kind == "boolean":
        return np.where((numbers == 0) | (numbers == 1), numbers, np.nan)
    return np.where(np.isfinite(numbers), np.rint(numbers) if field.whole else numbers, np.nan)


def _respelled(words: Words, field: Field) -> Words:
    texts = usual_letters(words.texts)
    if field.is_id:
        texts = _without_point_zero(texts)
    if field.categories:
        # The policy's spelling: one person's rows could tip which is the commonest.
        listed = Categories(field.categories)
        spelled = (listed.texts[listed.read_one(text)] or text for text in texts.to_pylist())
        texts = arrow.from_list(list(spelled))
    # Codes tell people apart, so two spellings of one id must come to share theirs.
    return words if texts.equals(words.texts) else Words(texts, words.codes).in_order()


def _folded(texts: Texts) -> Texts:
    return _without_point_zero(pc.utf8_rtrim(pc.utf8_lower(texts), "."))


def _without_point_zero(texts: Texts) -> Texts:
    """Pandas gives it to all of a column's whole numbers once one is missing."""
    if not arrow.holds_any(texts, "."):
        return texts
    return pc.replace_substring_regex(texts, r"^(-?\d+)\.0$", r"\1")
