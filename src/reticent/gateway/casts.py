"""A source's cells in the type that the policy declares.

Each cell is read on its own, by the common reader and by rules that the policy fixes. One that does
not fit is NULL. So no row can change how another is read, or stop an answer.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Floats
from reticent.gateway.fields import Field
from reticent.gateway.values import CALENDAR, Values, Words, codes_of, find
from reticent.io import arrow, frames
from reticent.io.arrow import Texts
from reticent.io.codebook import ColumnType, Entry
from reticent.io.column import Column
from reticent.io.parsing import parse_each
from reticent.io.settings import Settings
from reticent.io.spelling import cells, codes, dates, numerals
from reticent.privacy.domains import Categories

YES = ["1", "true", "t", "yes", "y", "opt-in"]
NO = ["0", "false", "f", "no", "n", "opt-out"]

_TYPES: dict[str, ColumnType] = {"number": "number", "date": "date"}
_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def from_column(column: Column, field: Field, settings: Settings) -> Values:
    """``column`` holds the cells as the source spells them."""
    is_measure = field.kind in _TYPES
    entry = Entry(
        type=_TYPES.get(field.kind, "category"),
        respell="text" if settings.cells or not is_measure else None,
        unit=field.unit,
        decimal=field.decimal,
        dates=field.dates,
        missing=field.missing,
        categories=field.categories,
        not_missing=("NA",) if codes.lists_countries(field.categories or ()) else None,
        # A text keeps its 7.0, unless it only seems to be one. A midnight keeps its zone.
        keep_zeros=field.kind == "date" or (field.kind == "text" and _is_written(column, field)),
    )
    column = cells.read_cells(column, entry.over(settings.entry).over(column.entry))
    if field.kind == "text":
        # A workbook spells its times as days only where every one is a midnight.
        column = column.respelled(dates.each_without_midnight)
        words = Words(column.dictionary, np.where(column.blank[column.codes], -1, column.codes))
        return _as_listed(words, field) if field.categories and not settings.cells else words
    numbers = (
        _truths(column.stock) if field.kind == "boolean" else parse_each(column.stock, field.kind)
    )
    return _tidy(column.for_rows(numbers), field)


def _is_written(column: Column, field: Field) -> bool:
    return not (field.is_id or cells.is_typed(column))


def from_array(array: Any, field: Field, kind: str, settings: Settings) -> Values:
    """A database's column, which holds this ``kind``. Its texts are kept exactly as they are."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    if not field.missing and (numbers := _unspelled(array, field)) is not None:
        return _tidy(numbers, field)
    coded = array.dictionary_encode()
    column, rows = frames.from_array(field.name, coded.dictionary), codes_of(coded.indices)
    is_number = kind in ("integer", "number")
    if field.kind != "text":
        column.origin = (
            frames.NUMBERS if is_number and not (field.unit or field.decimal) else column.origin
        )
        read: Any = from_column(column, field, settings)
        return np.append(read, np.nan)[rows]
    if field.missing:
        column = cells.without_codes(column.described(Entry(missing=field.missing)))
        rows = np.where(np.append(arrow.lengths(column.cells()) == 0, True)[rows], -1, rows)
    words = Words(column.cells(), rows)
    if field.is_id and is_number and not pa.types.is_integer(array.type):
        # The database holds 3.00 and 3 equal.
        texts = pc.replace_substring_regex(
            words.texts, r"^(-?\d+)(?:\.0*|(\.\d*[1-9])0*)$", r"\1\2"
        )
        return Words(texts, rows).in_order()
    return words.in_order() if pa.types.is_floating(array.type) else words


def _unspelled(array: Any, field: Field) -> Floats | None:
    """What reading each cell's text would give, where the type shows that far more quickly."""
    kind = array.type
    if field.kind in ("number", "boolean") and (pa.types.is_integer(kind) or kind == pa.float64()):
        return floats(array)
    if field.kind == "date" and pa.types.is_date32(kind):
        return floats(array.cast(pa.int32()))
    if field.kind == "date" and pa.types.is_timestamp(kind):
        ticks, in_a_day = array.cast(pa.int64()), 86400 * _IN_A_SECOND[kind.unit]
        days, rest = np.divmod(codes_of(ticks), in_a_day)
        return np.where(arrow.to_numpy(ticks.is_null()), np.nan, days + rest / in_a_day)
    return None


def floats(array: Any) -> Floats:
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    nan = arrow.from_numpy(np.array([np.nan]))[0]
    return arrow.to_numpy(array.cast(pa.float64(), safe=False).fill_null(nan))


def _truths(texts: Texts) -> Floats:
    folded = numerals.without_point_zero(pc.utf8_rtrim(pc.utf8_lower(texts), "."))
    found = find(folded, arrow.from_list(NO + YES))
    return np.where(found < 0, np.nan, found >= len(NO))


def _tidy(numbers: Floats, field: Field) -> Floats:
    if field.kind == "date":
        return np.where((numbers >= CALENDAR[0]) & (numbers < CALENDAR[1] + 1), numbers, np.nan)
    if field.kind == "boolean":
        return np.where((numbers == 0) | (numbers == 1), numbers, np.nan)
    return np.where(np.isfinite(numbers), np.rint(numbers) if field.whole else numbers, np.nan)


def _as_listed(words: Words, field: Field) -> Words:
    """In the policy's spelling: one person's rows could tip which is the commonest."""
    listed = Categories(field.categories or ())
    spelled = [listed.texts[listed.read_one(text)] or text for text in words.texts.to_pylist()]
    return replace(words, texts=arrow.from_list(spelled)).in_order()
