"""Draft how a file writes its numbers: their decimal mark and their unit."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from reticent.core.arrays import Bools
from reticent.core.errors import InputError
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.codebook import Entry
from reticent.io.column import Column
from reticent.io.layout import Sheet
from reticent.io.spelling import majority, numerals
from reticent.io.spelling.numerals import STYLES, TWO_WAYS

#: Cells that show their decimal mark are slight evidence among so many times more that do not.
_OUTNUMBERED = 20


@dataclass(frozen=True)
class _Numbers:
    column: Column
    unit: str | None
    #: Whether each stocked text is a number under each decimal mark.
    fits: dict[str, Bools]
    two_ways: Bools
    #: Whether all are digits with at most a point, and so need no respelling under that mark.
    is_plain: bool

    def showing(self, style: str) -> int:
        """How many texts are numbers under this mark alone."""
        return int((self.fits[style] & ~(self.fits["point"] & self.fits["comma"])).sum())

    @property
    def shown(self) -> str | None:
        point, comma = map(self.showing, STYLES)
        return None if point == comma else "point" if point > comma else "comma"


def draft_numbers(columns: list[Column], sheet: Sheet) -> dict[str, Entry]:
    """An entry for each of these columns that holds numbers."""
    numbers = [found for column in columns if (found := _look(column, sheet))]
    shown = Counter(found.shown for found in numbers)
    entries = {}
    for found in numbers:
        column, entry = found.column, found.column.entry
        others = set(shown - Counter([found.shown]))
        style = entry.decimal or _style(found, others - {None}, sheet)
        changes = not found.is_plain or (style == "comma" and found.two_ways.any())
        entries[column.name] = replace(
            entry, respell="number" if changes else "text", decimal=style, unit=found.unit
        )
        if found.unit and not entry.unit:
            sheet.notes.append(
                f"Read '{column.name}' as numbers, without their unit ({found.unit})."
            )
    return entries


def _look(column: Column, sheet: Sheet) -> _Numbers | None:
    entry, sample = column.entry, majority.sample_of(column)
    units = Counter(filter(None, map(numerals.unit_of, sample.to_pylist())))
    unit = entry.unit or max(units, key=units.__getitem__, default=None)
    shaped = arrow.matches(numerals.without_unit(sample, unit), "|".join(STYLES.values()))
    if not (entry.type or majority.is_worth_reading(shaped)):
        return None
    texts = numerals.without_unit(column.stock, unit)
    if not unit and not numerals.is_marked(texts) and _has_plain_points(texts, sample):
        # The usual case needs no pattern. A stray is found later, and changes no spelling.
        nothing = np.zeros(len(texts), bool)
        shows = arrow.holds_any(sample, ".") and arrow.matches(sample, STYLES["point"]).all()
        fits = {"point": ~nothing if shows else nothing, "comma": nothing}
        return _Numbers(column, None, fits, nothing, is_plain=True)
    present = ~column.stock_blank
    # Few texts fit both marks, which spares a second pass over all of them.
    first, second = sorted(STYLES, key=lambda style: -arrow.matches(sample, STYLES[style]).sum())
    fitting = arrow.matches(texts, STYLES[first], present)
    two_ways = arrow.matches(texts, TWO_WAYS, fitting)
    both = two_ways | fitting & ~arrow.contains(texts, ".") & ~arrow.contains(texts, ",")
    fits = {first: fitting, second: both | arrow.matches(texts, STYLES[second], present & ~fitting)}
    is_plain = not unit and not numerals.is_marked(texts)
    found = _Numbers(column, unit, fits, two_ways, is_plain)
    fitting = fits[entry.decimal or found.shown or "point"]
    return found if entry.type or _holds_numbers(found, fitting, present, sheet) else None


def _has_plain_points(texts: Texts, sample: Texts) -> bool:
    """Whether it has no points, or mostly such as cannot separate thousands."""
    if not arrow.holds_any(texts, "."):
        return True
    point, comma = (arrow.matches(sample, form) for form in STYLES.values())
    return bool((point & ~comma).sum() > (comma & arrow.matches(sample, r".*\..*")).sum() + 1)


def _holds_numbers(found: _Numbers, fitting: Bools, present: Bools, sheet: Sheet) -> bool:
    column, others = found.column, present & ~fitting
    if majority.is_generalized(column) and not column.entry.is_key:
        return False
    if not column.entry.is_key:
        holds = majority.is_great_majority(column, fitting, others)
    elif numerals.respell_each(column.stock, found.shown, found.unit).equals(column.stock):
        holds = bool(found.two_ways.any()) and majority.holds_for_key(
            column, fitting, others, sheet
        )
    else:
        holds = majority.holds_for_key(column, fitting, others, sheet)
    return holds and not _are_phone_numbers(column, fitting, sheet)


def _are_phone_numbers(column: Column, numbers: Bools, sheet: Sheet) -> bool:
    """Three groups of digits, always of the same length, are a phone or insurance number."""
    grouped = arrow.matches(column.stock, r"\d+(?: \d{3}){2,}", numbers)
    if not grouped.any():
        return False
    lengths = arrow.lengths(column.stock)
    usual = grouped & (lengths == np.bincount(lengths[grouped]).argmax())
    odd = numbers & ~usual
    if odd.any() and column.entry.is_key and majority.is_rare_in_key(column, usual, odd):
        raise majority.key_question(column, odd, sheet)
    return not odd.any()


def _style(found: _Numbers, elsewhere: set[str | None], sheet: Sheet) -> str | None:
    """1,234 and 1.234 can be read two ways. The column's other cells, or the file's, may tell."""
    own, column = found.shown, found.column
    if not found.two_ways.any():
        return own
    usual = _usual_style(found, elsewhere, sheet)
    if own is None and usual and not found.showing("point"):
        return usual
    if own:
        slight = found.showing(own) < found.two_ways.sum() / _OUTNUMBERED
        slight = slight or (bool(column.entry.is_key) and found.showing(own) == 1)
        if not slight or usual in (None, own):
            return own
    raise InputError(
        f"{sheet.place(column, found.two_ways)}: the mark in this number may start its decimals "
        "or separate thousands. Pass ``read decimal=comma`` or ``read decimal=point``."
    )


def _usual_style(found: _Numbers, elsewhere: set[str | None], sheet: Sheet) -> str | None:
    if elsewhere == {"point"} or (elsewhere == {"comma"} and sheet.separator not in (",", None)):
        return elsewhere.pop()
    commas = arrow.holds_any(arrow.select(found.column.stock, found.two_ways), ",")
    return None if commas or "comma" in elsewhere or sheet.separator == ";" else "point"
