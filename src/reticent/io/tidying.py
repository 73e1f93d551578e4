"""Take off what only a spreadsheet's layout put there: padding, and rows that are nobody's."""

from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError, UsageError
from reticent.io import arrow, layout
from reticent.io.column import Column
from reticent.io.layout import VALUE, Sheet
from reticent.io.parsing import MISSING
from reticent.io.settings import Settings
from reticent.io.totals import Totals

#: So few cells filled, each with a text of its own, are the labels of groups of rows.
_MOST_LABELLED = 0.5
_MOST_LINES_NAMED = 6


class Tidier:
    """Of one file, which may come as several sheets. Columns come named by their header."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.first = True
        #: The last text of each column that is filled downwards.
        self.above: dict[str, str] = {}

    def tidy(self, sheet: Sheet, extra: Ints, *, keep_blank_rows: bool, last: bool = True) -> None:
        """``extra`` holds the lines under the header that only describe the columns."""
        first, self.first = self.first, False
        layout.trim(sheet)
        if first:
            sheet.columns = [column for column in sheet.columns if not layout.is_padding(column)]
        if not sheet.columns:
            return
        # One row marks all blank rows as kept, which no row may do for the others here.
        if not keep_blank_rows or self.settings.cell_by_cell:
            sheet.drop_rows(_rows_equal_to([""] * len(sheet.columns), sheet), "{} with no values")
        if self.settings.header is None:
            self._use_header(sheet, extra, first)
        if self.settings.skip is None:
            self._skip_guessed(sheet, extra, first, last)
        else:
            named = np.zeros(len(sheet.lines), bool)
            for low, high in self.settings.skip:
                named |= (sheet.lines >= low) & (sheet.lines <= high)
            sheet.drop_rows(named, "{} named by ``read skip=``")
        if self.settings.fill is None and first:
            self._ask_about_groups(sheet)
        elif self.settings.fill:
            self._fill_down(sheet, self.settings.fill)

    def _use_header(self, sheet: Sheet, extra: Ints, first: bool) -> None:
        if first:
            _check_header(sheet, np.isin(sheet.lines, extra) if len(extra) else None)
        if len(sheet.columns) > 1:
            repeats = _rows_equal_to([column.name for column in sheet.columns], sheet)
            sheet.drop_rows(repeats, "the header where it came again, in {}")

    @property
    def _reads_rows_alone(self) -> bool:
        asked = self.settings.cell_by_cell
        return asked is not None and asked.names is None

    def _skip_guessed(self, sheet: Sheet, extra: Ints, first: bool, last: bool) -> None:
        if (asked := self.settings.cell_by_cell) and self._reads_rows_alone and not asked.ask:
            return
        described = sheet.lines[:10][np.isin(sheet.lines[:10], extra)]
        if len(described):
            sheet.drop_rows(
                np.isin(sheet.lines, described), _what("under the header", described, sheet)
            )
        totals = Totals(sheet, whole=first and last)
        footer = totals.footer() if last else np.arange(0)
        subtotals = totals.subtotals(len(sheet.lines) - len(footer))
        found = np.concatenate([subtotals, footer])
        unsettled = np.setdiff1d(totals.unsettled, found).astype(np.int64)
        lines = np.sort(np.concatenate([described, sheet.lines[found], sheet.lines[unsettled]]))
        if len(unsettled):
            raise _question(sheet, lines, "Their figures do not add up, so they may be people's.")
        if len(lines) and self._reads_rows_alone:
            raise _question(sheet, lines, "Only other rows show that, and here none may decide it.")
        for what, at in [
            ("of subtotals", sheet.lines[subtotals]),
            ("of totals or notes", sheet.lines[footer]),
        ]:
            if len(at):
                sheet.drop_rows(np.isin(sheet.lines, at), _what(what, at, sheet))

    def _ask_about_groups(self, sheet: Sheet) -> None:
        """Cells that were merged down a column are blank below the first, once saved as CSV."""
        column, asked = sheet.columns[0], self.settings.cell_by_cell
        if len(sheet.columns) < 2 or len(column) < 6 or (asked and not asked.ask):
            return
        filled = column.for_rows(arrow.lengths(column.stock) > 0)
        if not filled[0] or not 2 <= filled.sum() <= _MOST_LABELLED * len(filled):
            return
        labels = column.take(filled)
        if len(labels.dictionary) == len(labels) and not labels.missing.any():
            raise InputError(
                f"{sheet.place(column, arrow.lengths(column.stock) == 0)}: each value stands once, "
                "with blanks below it, as where cells were merged. Pass "
                f"``read fill={column.name}`` to repeat it in those rows, or ``read fill=none``."
            )

    def _fill_down(self, sheet: Sheet, names: tuple[str, ...]) -> None:
        if self._reads_rows_alone:
            raise UsageError(
                "``read fill=`` lets a row change those below it, which this guarantee cannot "
                "allow. Fill the cells in the file."
            )
        places = {column.name.casefold(): n for n, column in enumerate(sheet.columns)}
        for name in names:
            if (place := places.get(name.casefold())) is None:
                raise UsageError(f"``read fill=``: {sheet.source} has no column '{name}'.")
            column = sheet.columns[place]
            texts = arrow.from_list([self.above.get(name, ""), *column.texts()])
            rows = np.where(arrow.lengths(texts) > 0, np.arange(len(texts)), 0)
            texts = texts.take(arrow.from_numpy(np.maximum.accumulate(rows)))
            self.above[name] = texts[-1].as_py()
            sheet.columns[place] = Column(column.name, texts[1:], None, column.origin)


def _ranges(lines: Ints) -> list[str]:
    runs = np.split(lines, np.flatnonzero(np.diff(lines) > 1) + 1)
    return [f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]


def _what(words: str, lines: Ints, sheet: Sheet) -> str:
    ranges = _ranges(lines)
    shown = ", ".join(ranges) if len(ranges) <= _MOST_LINES_NAMED else f"{ranges[0]} and later"
    return f"{{}} {words} ({sheet.unit if len(lines) == 1 else sheet.unit + 's'} {shown})"


def _question(sheet: Sheet, lines: Ints, why: str) -> InputError:
    ranges = _ranges(lines)
    skip = f"pass ``read skip={','.join(ranges)}``" if len(ranges) <= 100 else "delete them"
    which = _what("look like totals, notes or headers", lines, sheet).format("some rows")
    return InputError(
        f"{sheet.source}: {which}. {why} "
        f"To leave them out, {skip}; to take every row for data, ``read skip=none``."
    )


def _rows_equal_to(cells: list[str], sheet: Sheet) -> Bools:
    equal = np.ones(len(sheet.lines), bool)
    for cell, column in zip(cells, sheet.columns, strict=True):
        equal &= _rows_with(column, cell)
        if not equal.any():
            break
    return equal


def _rows_with(column: Column, text: str) -> Bools:
    return column.for_rows(arrow.to_numpy(pc.equal(column.stock, arrow.scalar(text))))


def _check_header(sheet: Sheet, extra: Bools | None) -> None:
    """Column names are released as they are, so a person's values must never pass for them."""
    values = [column.name for column in sheet.columns if VALUE.fullmatch(column.name)]
    if (values and not _is_series(values)) or _recurs(sheet, extra):
        raise InputError(
            f"{sheet.source} seems to have no header: its first row holds values, not names. "
            f"Add one, give its {sheet.unit} with ``read header=1``, or pass ``read header=none``."
        )


def _is_series(names: list[str]) -> bool:
    """Whether these names count up evenly, as years or question numbers do."""
    if len(names) < 3 or not all(name.isdecimal() and len(name) < 9 for name in names):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(names)}
    return len(steps) == 1 and min(steps) > 0


def _recurs(sheet: Sheet, extra: Bools | None) -> bool:
    """Whether most names come again in their own column, as a value would."""
    named = [column for column in sheet.columns if column.name.lower() not in MISSING]
    found = [
        column
        for column in named
        if arrow.to_numpy(pc.equal(column.stock, arrow.scalar(column.name))).any()
    ]
    if 2 * len(found) < len(named) or not found:
        return False
    is_data = np.ones(len(sheet.lines), bool) if extra is None else ~extra
    if len(named) > 1:
        is_data &= ~_rows_equal_to([column.name for column in sheet.columns], sheet)
    apart = sum((_rows_with(column, column.name) & is_data).any() for column in found)
    return bool(2 * apart >= len(named))
