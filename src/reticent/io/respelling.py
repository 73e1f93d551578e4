"""One spelling for letters, numbers and dates, whatever the habits of the program or country."""

import re
import unicodedata

from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.column import Column
from reticent.io.frames import NUMBERS
from reticent.io.layout import Sheet
from reticent.io.settings import Settings
from reticent.io.spelling import dates, numerals, words

_LOOK_ALIKES = str.maketrans("\u00a0\u2007\u2009\u202f", "    ", "\u200b\u2060\ufeff")
_FULL_WIDTH = re.compile("[ -~\u3000\uff01-\uff5e]*")
_DOUBTFUL = "(?s).*[\\pM\u00a0\u2007\u2009\u202f\u200b\u2060\ufeff\uff01-\uff5e].*"


def respell(sheet: Sheet, settings: Settings) -> None:
    sheet.columns = [
        column.respelled(numerals.whole if column.origin is NUMBERS else usual_letters)
        for column in sheet.columns
    ]
    for family in (numerals, dates, words):
        texts = list(filter(_may_need_reading, sheet.columns))
        spelled = family.respell(texts, sheet, settings)
        sheet.columns = [
            spelled[column.name].weighted(column.weights) if column.name in spelled else column
            for column in sheet.columns
        ]


def respell_names(sheet: Sheet) -> None:
    sheet.columns = [column.renamed(usual_text(column.name)) for column in sheet.columns]


def _may_need_reading(column: Column) -> bool:
    """Not so a column that came typed, or holds only digits."""
    if column.origin and not column.origin.is_text:
        return False
    data = arrow.utf8_of(column.stock)[0]
    return bool(data.min(initial=ord("0")) < ord("0") or data.max(initial=0) > ord("9"))


def usual_letters(texts: Texts) -> Texts:
    if arrow.utf8_of(texts)[0].max(initial=0) < 128:
        return texts
    doubtful = arrow.matches(texts, _DOUBTFUL)
    usual = [usual_text(text) for text in arrow.select(texts, doubtful).to_pylist()]
    return arrow.put(texts, doubtful, arrow.from_list(usual))


def usual_text(text: str) -> str:
    """Texts that look the same are the same: accents, unbreakable spaces, full-width digits."""
    text = text.translate(_LOOK_ALIKES).strip()
    return unicodedata.normalize("NFKC" if _FULL_WIDTH.fullmatch(text) else "NFC", text)
