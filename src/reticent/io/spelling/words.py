"""A category typed in several ways, such as married, MARRIED and "married.", is one value.

A stray spelling would otherwise be released, and point at the one person who holds it.
"""

import re
from collections import defaultdict

from reticent.core.findings import counted
from reticent.io import arrow
from reticent.io.column import Column
from reticent.io.layout import Sheet

_MOST_CATEGORIES = 1000
#: Shorter words, and those with digits, are codes in which case may matter.
_WORD = re.compile(r"[^\W\d_]{3}\D*|[mfyn]|no")


def with_usual_spellings(column: Column, sheet: Sheet) -> Column:
    if not _holds_categories(column):
        return column
    usual = _usual_spellings(column)
    if not (strays := sum(old != new for old, new in zip(column.values, usual, strict=True))):
        return column
    sheet.notes.append(
        f"Read {counted(strays, 'spelling')} in '{column.name}' as the usual one, "
        "from which only letter case or a full stop differs."
    )
    return column.coded.respelled(lambda _: arrow.from_list(usual))


def _holds_categories(column: Column) -> bool:
    most = min(_MOST_CATEGORIES, column.total // 2)
    if len(column.stock[: 2 * _MOST_CATEGORIES].unique()) > most or len(column.dictionary) > most:
        return False
    # In a generalized column, a label may differ from a value by case alone.
    return not arrow.starts_with(column.dictionary, "*{[").any()


def _usual_spellings(column: Column) -> list[str]:
    values = list(column.values)
    words = defaultdict(list)
    for code, value in enumerate(values):
        if _WORD.fullmatch(word := value.casefold().removesuffix(".")) and not column.missing[code]:
            words[word].append(code)
    groups = [codes for codes in words.values() if len(codes) > 1]
    spellings = [values[code] for codes in groups for code in codes]
    # A spelling such as AaBb shows that case carries meaning here.
    if not groups or any(
        s not in (s.lower(), s.upper(), s.title(), s.capitalize()) for s in spellings
    ):
        return values
    rows = column.counts
    for codes in groups:
        usual = values[max(codes, key=rows.__getitem__)]
        for code in codes:
            values[code] = usual
    return values
