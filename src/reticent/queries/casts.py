"""A source's cells in the type that the policy declares. Each cell is read on its own."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Floats
from reticent.core.errors import InputError
from reticent.formats import arrow, frames
from reticent.formats.arrow import Texts
from reticent.formats.column import Column, parse_dates
from reticent.queries.fields import Field
from reticent.queries.values import CALENDAR, Values, Words, codes_of, days_of, find

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
YES = ["1", "true", "t", "yes", "y", "opt-in"]
NO = ["0", "false", "f", "no", "n", "opt-out"]


def from_file(column: Column, field: Field) -> Values:
    """A cell with no digit, such as "unknown", is NULL. One such as "90+" would be misread so."""
    if field.kind == column.kind != "text":
        return _tidy(column.numbers, field)
    words = Words(column.dictionary, np.where(column.missing[column.codes], -1, column.codes))
    if field.kind == "text":
        return Words(_as_listed(words.texts, field), words.codes)
    numbers = _parse(words.texts, field.kind)
    if arrow.matches(words.texts, r"(?s).*\d.*", np.isnan(numbers)).any():
        raise InputError(
            f"The policy declares '{field.name}' a {field.kind}, and some cell of it is not one. "
            "Mend the cell or leave it empty, or change the column's type."
        )
    return _tidy(words.spread(numbers, np.nan), field)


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


_NAN = arrow.from_numpy(np.array([np.nan]))[0]


def _parse(texts: Texts, kind: str) -> Floats:
    if kind == "boolean":
        found = find(pc.utf8_lower(texts), arrow.from_list(NO + YES))
        return np.where(found < 0, np.nan, found >= len(NO))
    if kind == "date":
        days = parse_dates(texts)
        return np.array(list(map(days_of, texts.to_pylist()))) if days is None else days
    numbers, valid = np.full(len(texts), np.nan), arrow.matches(texts, _NUMBER)
    numbers[valid] = arrow.to_numpy(arrow.select(texts, valid).cast(pa.float64()))
    return numbers


def _tidy(numbers: Floats, field: Field) -> Floats:
    if field.kind == "date":
        return np.where((numbers >= CALENDAR[0]) & (numbers <= CALENDAR[1]), numbers, np.nan)
    if field.kind == "boolean":
        return np.where((numbers == 0) | (numbers == 1), numbers, np.nan)
    return np.where(np.isfinite(numbers), np.rint(numbers) if field.whole else numbers, np.nan)


def _as_listed(texts: Texts, field: Field) -> Texts:
    """The policy's spelling of a category, where the file's differs by case or a full stop.

    The reader would choose the commonest spelling, which one person's rows could tip.
    """
    if not field.categories:
        return texts
    listed = arrow.from_list(field.categories)
    folded = [pc.utf8_rtrim(pc.utf8_lower(part), ".") for part in (texts, listed)]
    found = find(*folded)
    stray = (found >= 0) & (find(texts, listed) < 0)
    return arrow.put(texts, stray, listed.take(arrow.from_numpy(found[stray])))
