"""Read a column's cells by its codebook entry alone, so that no row changes how another is read."""

import re
import unicodedata
from collections.abc import Collection, Mapping

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Bools
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.codebook import Entry
from reticent.io.column import Column
from reticent.io.parsing import PLAIN_NUMBER, parse_each
from reticent.io.spelling import dates, day_numbers, numerals

_LOOK_ALIKES = str.maketrans("\u00a0\u2007\u2009\u202f", "    ", "\u200b\u2060\ufeff")
_FULL_WIDTH = re.compile("[ -~\u3000\uff01-\uff5e]*")
_UNUSUAL = "(?s).*[\\pM\u00a0\u2007\u2009\u202f\u200b\u2060\ufeff\uff01-\uff5e].*"
_CODE_RANGE = re.compile(f"({PLAIN_NUMBER}|-inf)(?::({PLAIN_NUMBER}|inf))?")


def read_cells(column: Column, entry: Entry) -> Column:
    """The column in canonical spelling. A cell that does not fit the entry's type is a stray.

    With no type, each cell that is plainly a number or a date is respelled as one.
    """
    return respelled(cleaned(column.described(entry)))


def cleaned(column: Column) -> Column:
    """With the usual letters, and blanks for its missing codes."""
    return without_codes(column if is_typed(column) else column.respelled(usual_letters))


def respelled(column: Column) -> Column:
    """A cleaned column with its numbers, dates and labels read."""
    entry, written = column.entry, not is_typed(column) and not is_digits(column.stock)
    kind = entry.respell or entry.type

    def respell(texts: Texts) -> Texts:
        if kind == "date" == entry.type:
            texts = day_numbers.respell_each(texts, entry.days)
        if written and kind in (None, "number"):
            texts = numerals.respell_each(texts, entry.decimal, entry.unit)
        if written and kind in (None, "date") and entry.dates != "text":
            texts = dates.respell_each(texts, entry.dates, entry.years)
        if not entry.keep_zeros:
            texts = dates.each_without_midnight(numerals.without_point_zero(texts))
        return texts

    read = column.respelled(respell)
    read = column if read is column else without_codes(read)
    if entry.labels and entry.type in (None, "category"):
        return labelled(read, entry.labels, entry.categories or ())
    return read


def is_typed(column: Column) -> bool:
    """Whether the source gave numbers or dates, and not their spelling."""
    return bool(column.origin) and not column.origin.is_text


def is_digits(texts: Texts) -> bool:
    data = arrow.utf8_of(texts)[0]
    return bool(data.min(initial=ord("0")) >= ord("0") and data.max(initial=0) <= ord("9"))


def without_codes(column: Column) -> Column:
    if not (codes := column.entry.missing):
        return column
    return column.respelled(lambda texts: arrow.blanked(texts, _is_code(texts, codes)))


def _is_code(texts: Texts, codes: Collection[str]) -> Bools:
    """In any letter case, and -9 also as -9.0."""
    found = arrow.is_in(pc.utf8_lower(texts), (code.lower() for code in codes))
    if ranges := list(filter(None, map(_CODE_RANGE.fullmatch, codes))):
        # 009 is another code than 9.
        padded = arrow.matches(texts, r"0\d.*", arrow.starts_with(texts, "0"))
        numbers = np.where(padded, np.nan, parse_each(texts, "number"))
        for ends in ranges:
            found = found | (numbers >= float(ends[1])) & (numbers <= float(ends[2] or ends[1]))
    return found


def labelled(column: Column, labels: Mapping[str, str], listed: Collection[object]) -> Column:
    """Each code gives way to its label, unless the public categories list the code."""
    kept = set(map(str, listed)) - set(labels.values())
    words = {code: label for code, label in labels.items() if code not in kept}
    column = column.coded
    texts = arrow.from_list([words.get(value) or value for value in column.values])
    named = column.respelled(lambda _: texts)
    if words and named is not column:
        named.origin = None
    return named


def usual_letters(texts: Texts) -> Texts:
    if arrow.utf8_of(texts)[0].max(initial=0) < 128:
        return texts
    unusual = arrow.matches(texts, _UNUSUAL)
    usual = [usual_text(text) for text in arrow.select(texts, unusual).to_pylist()]
    return arrow.put(texts, unusual, arrow.from_list(usual))


def usual_text(text: str) -> str:
    """Texts that look the same are the same: accents, unbreakable spaces, full-width digits."""
    text = text.translate(_LOOK_ALIKES).strip()
    return unicodedata.normalize("NFKC" if _FULL_WIDTH.fullmatch(text) else "NFC", text)
