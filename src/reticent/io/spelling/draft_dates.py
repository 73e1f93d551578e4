"""Draft how a file writes its dates: with the day or the month first."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from reticent.core.arrays import Bools
from reticent.core.errors import InputError
from reticent.io.codebook import Entry
from reticent.io.column import Column
from reticent.io.layout import Sheet
from reticent.io.parsing import parse_each
from reticent.io.spelling import dates, majority
from reticent.io.spelling.dates import ORDERS, DateParts, spell_date, split_date


@dataclass(frozen=True)
class _Dates:
    #: Coded, so that each text is looked at once.
    column: Column
    parts: list[DateParts | None]
    #: Whether each value is a real date under each order.
    fits: dict[str, Bools]

    def where(self, test: Callable[[DateParts], bool]) -> Bools:
        return np.array([bool(part and test(part)) for part in self.parts], bool)

    @property
    def shown(self) -> str | None:
        """The order that its days past the twelfth show."""
        day, month = (int(self.fits[order].sum()) for order in ORDERS)
        return None if day == month else ORDERS[day < month]


def draft_dates(columns: list[Column], sheet: Sheet) -> dict[str, Entry]:
    """An entry for each of these columns that holds dates that are not in ISO 8601."""
    written = [found for column in columns if (found := _look(column, sheet))]
    entries = {}
    for found in written:
        elsewhere = {other.shown for other in written if other is not found} - {None}
        order = found.column.entry.dates or _order(found, elsewhere, sheet)
        _check_years(found, sheet)
        entries[found.column.name] = replace(found.column.entry, respell="date", dates=order)
    return entries


def _look(column: Column, sheet: Sheet) -> _Dates | None:
    sample = np.array([bool(split_date(t)) for t in majority.sample_of(column).to_pylist()], bool)
    if not (column.entry.type or majority.is_worth_reading(sample)):
        return None
    if column.kind == "date" and not column.entry.type:
        return None
    if not dates.may_need_respelling(column.stock).any():
        return None
    column = column.coded
    parts = list(map(split_date, column.values))
    iso = ~np.isnan(parse_each(column.stock, "date"))
    fits = {
        order: iso | np.array([bool(part and spell_date(part, order, None)) for part in parts])
        for order in ORDERS
    }
    found = _Dates(column, parts, fits)
    return found if _holds_dates(found, sheet) else None


def _holds_dates(found: _Dates, sheet: Sheet) -> bool:
    column, entry = found.column, found.column.entry
    order = entry.dates or found.shown or ORDERS[0]
    fitting, others = found.fits[order], ~found.fits[order] & ~column.blank
    if entry.is_key and not entry.type:
        if majority.holds_for_key(column, fitting, others, sheet):
            return True
    elif majority.is_great_majority(column, fitting, others):
        return not majority.is_generalized(column)
    shaped = found.where(lambda _: True)
    if not (entry.type or majority.is_great_majority(column, shaped, ~shaped & ~column.blank)):
        return False
    wrong = others & shaped
    if entry.dates and (wrong & (found.fits[ORDERS[0]] | found.fits[ORDERS[1]])).any():
        raise InputError(
            f"{sheet.place(column, wrong)}: this date cannot be {order}. Check ``read dates=``."
        )
    in_full = found.where(lambda part: part.open and len(part.year) == 4)
    if not entry.type and wrong.any() and fitting.sum() >= wrong.sum() and in_full.any():
        raise InputError(
            f"{sheet.place(column, wrong)}: read {order} like the others, this is no real date. "
            "Mend it, or pass ``read dates=text``."
        )
    return bool(entry.type)


def _order(found: _Dates, elsewhere: set[str | None], sheet: Sheet) -> str | None:
    """The column's own days past the twelfth settle it; or else the file's other columns do."""
    own, two_ways = found.shown, found.where(lambda part: part.is_two_ways)
    if not two_ways.any():
        return own
    usual = elsewhere.pop() if len(elsewhere) == 1 else None
    if not (usual or elsewhere or found.where(lambda part: part.open and not part.dotted).any()):
        usual = "day-first"
    settling = int((found.fits[ORDERS[0]] != found.fits[ORDERS[1]]).sum())
    # One cell does not outweigh the rest of the file.
    if own and (settling > 1 or usual in (None, own)):
        return own
    if usual and not settling:
        return usual
    raise InputError(
        f"{sheet.place(found.column, two_ways)}: this date may have its day or its month first. "
        "Pass ``read dates=day-first``, ``read dates=month-first`` or, if it is no date, "
        "``read dates=text``."
    )


def _check_years(found: _Dates, sheet: Sheet) -> None:
    column, short = found.column, found.where(lambda part: len(part.year) == 2)
    if column.entry.years or not short.any():
        return
    if not majority.is_great_majority(column, ~short & ~column.blank, short):
        raise InputError(
            f"{sheet.place(column, short)}: this date's year has two digits, which leave its "
            "century open. Pass ``read years=1930`` to read them as 1930 to 2029 or, if it is "
            "no date, ``read dates=text``."
        )
