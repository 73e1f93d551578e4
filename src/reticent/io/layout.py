"""Find the table in a sheet of cells: its header, and which rows and columns are only padding."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError
from reticent.core.findings import counted
from reticent.io import arrow, formulas
from reticent.io.arrow import Texts
from reticent.io.column import Column
from reticent.io.parsing import MISSING, UNIT

MOST_COLUMNS, MOST_CELLS = 20_000, 500_000_000
#: The header is looked for in so many rows.
FIRST_ROWS = 100

_TOTAL = re.compile(r"(?:(?:grand )?totals?|gesamt|summe|totale|totaal|sum(?=:)):?", re.IGNORECASE)
_UNIT_CELL = re.compile(rf"{UNIT}|[gmh-]|\(\D+\)")
_FIGURE = r"[-(]?\d[\d., ]*\)?"
_VALUE = re.compile(r"[-+]?\d[\d.,]*|\d+[-/.]\w+[-/.]\d+([ T][\d:.]+)?|[^@\s]+@[^@\s]+\.\w+")


@dataclass
class Sheet:
    """Columns as a file spells them, on their way to becoming a table."""

    source: str
    columns: list[Column]
    #: Where each row is in the source, and what the source calls such a place. Counts have none.
    lines: Ints
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    #: How many rows were left out, by the words for them.
    skipped: Counter[str] = field(default_factory=Counter)

    @property
    def all_notes(self) -> list[str]:
        rows = (what.format(counted(count, "row")) for what, count in self.skipped.items())
        return [*self.notes, *(f"Skipped {words}." for words in rows)]

    def place(self, column: Column, of_stock: Bools) -> str:
        """Where the first of these texts is, for a message that must not quote it."""
        where = f"{self.source}, column '{column.name}'"
        if not len(self.lines):
            return where
        return f"{where}, {self.unit} {self.lines[column.for_rows(of_stock).argmax()]}"

    def drop_rows(self, unwanted: Bools, what: str) -> None:
        if unwanted.any():
            rows = np.flatnonzero(~unwanted)
            self.columns = [column.take(rows) for column in self.columns]
            self.lines = self.lines[rows]
            self.skipped[what] += int(unwanted.sum())


def check_shape(rows: int, columns: int, source: str) -> None:
    if columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"{source} is past the limit of {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells. "
            "Leave out the columns that you do not need."
        )


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Which of a sheet's first rows is the header: those before it are titles, or empty."""
    filled = [[n for n, cell in enumerate(row) if cell.strip()] for row in rows]
    reach = sorted(cells[-1] - cells[0] + 1 for cells in filled if cells)
    if not reach:
        return 0
    width = reach[len(reach) // 2]
    for n, cells in enumerate(filled):
        # A frame's index has no name, so its header starts with a blank.
        named = len(cells) + (cells == [1] and width == 2)
        set_apart = len(cells) < width and n + 1 < len(rows) and not filled[n + 1]
        fuller_follows = any(len(later) >= width for later in filled[n + 1 : n + 4])
        if 2 * named > width and not (set_apart and fuller_follows):
            return n
    return next(n for n, cells in enumerate(filled) if cells)


def title_notes(above: Sequence[Sequence[str]], header: int, unit: str) -> list[str]:
    if titles := sum(any(cell.strip() for cell in row) for row in above):
        return [f"Skipped {counted(titles, unit)} of title above the header on {unit} {header}."]
    return []


def restore(sheet: Sheet) -> None:
    """Take off the apostrophes that keep cells from running as formulas."""
    names = formulas.restore_cells([column.name for column in sheet.columns])
    sheet.columns = [
        column.respelled(formulas.restore).renamed(name)
        for name, column in zip(names, sheet.columns, strict=True)
    ]


def tidy(
    sheet: Sheet,
    *,
    check_header: bool,
    keep_blank_rows: bool,
    first: bool = True,
    last: bool = True,
) -> None:
    """Take off what only a spreadsheet's layout put there. Columns come named by their header.

    A long file comes as several sheets, of which one is the ``first`` and one the ``last``.
    """
    trim(sheet)
    sheet.columns = [column for column in sheet.columns if not (first and is_padding(column))]
    if not sheet.columns:
        return
    if not keep_blank_rows:
        sheet.drop_rows(_rows_equal_to([""] * len(sheet.columns), sheet), "{} with no values")
    if check_header and first:
        _check_header(sheet)
    if check_header and len(sheet.columns) > 1:
        repeats = _rows_equal_to([column.name for column in sheet.columns], sheet)
        sheet.drop_rows(repeats, "the header where it came again, in {}")
    ends = [(0, _is_units, "{} of units")] * first + [(-1, _is_total, "{} of totals")] * last
    for at, is_extra, what in ends:
        if len(sheet.lines) > 2 and is_extra(_row(sheet, at), sheet):
            sheet.drop_rows(
                sheet.lines == sheet.lines[at], f"{what} ({sheet.unit} {sheet.lines[at]})"
            )


def is_padding(column: Column) -> bool:
    """Whether it has neither a name nor a value."""
    return not (column.name.strip() or arrow.lengths(pc.utf8_trim_whitespace(column.stock)).any())


def _row(sheet: Sheet, at: int) -> list[str]:
    return [column.cells(slice(at, at + 1 or None))[0].as_py() for column in sheet.columns]


def _is_units(row: list[str], sheet: Sheet) -> bool:
    """A row under the header with nothing but units, each above a number."""
    filled = [(cell, below) for cell, below in zip(row, _row(sheet, 1), strict=True) if cell]
    return any(_UNIT_CELL.fullmatch(cell) for cell, _ in filled) and all(
        not re.search(r"\d\d|^\d|[*{]", cell) and re.fullmatch(_FIGURE, below)
        for cell, below in filled
    )


def _is_total(row: list[str], sheet: Sheet) -> bool:
    """A last row with a label that no other row has, and then only numbers."""
    filled = [(cell, column) for cell, column in zip(row, sheet.columns, strict=True) if cell]
    if len(filled) < 2 or not _TOTAL.fullmatch(filled[0][0]):
        return False
    (label, column), *sums = filled
    alone = column.for_rows(_equal(column.stock, label)).sum() == 1
    return alone and all(re.fullmatch(_FIGURE, cell) for cell, _ in sums)


def trim(sheet: Sheet) -> None:
    sheet.columns = [
        column.respelled(pc.utf8_trim_whitespace).renamed(column.name.strip())
        for column in sheet.columns
    ]


def name_columns(sheet: Sheet) -> None:
    """Give every column a name of its own."""
    if not sheet.columns:
        raise InputError(f"{sheet.source} is empty. Check that it was saved or copied whole.")
    names = [column.name or f"column_{n + 1}" for n, column in enumerate(sheet.columns)]
    if unnamed := sum(not column.name for column in sheet.columns):
        sheet.notes.append(f"Named {counted(unnamed, 'unnamed column')} by position: column_N.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        first, second, *_ = (n + 1 for n, name in enumerate(names) if name == repeated[0])
        raise InputError(
            f"{sheet.source}: columns {first} and {second} have the same name. Rename one."
        )
    sheet.columns = [c.renamed(name) for name, c in zip(names, sheet.columns, strict=True)]


def _rows_equal_to(cells: list[str], sheet: Sheet) -> Bools:
    equal = np.ones(len(sheet.lines), bool)
    for cell, column in zip(cells, sheet.columns, strict=True):
        equal &= column.for_rows(_equal(column.stock, cell))
        if not equal.any():
            break
    return equal


def _equal(texts: Texts, text: str) -> Bools:
    return arrow.to_numpy(pc.equal(texts, arrow.scalar(text)))


def _check_header(sheet: Sheet) -> None:
    """Column names are released as they are, so a person's values must never pass for them."""
    names = [column.name for column in sheet.columns]
    values = [name for name in names if _VALUE.fullmatch(name)]
    if (values and not _is_series(values)) or _recurs(sheet):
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


def _recurs(sheet: Sheet) -> bool:
    """Whether most names come again in their own column, as a value would."""
    named = [column for column in sheet.columns if column.name.lower() not in MISSING]
    found = [column for column in named if _equal(column.stock, column.name).any()]
    if 2 * len(found) < len(named) or not found:
        return False
    repeats = _rows_equal_to([column.name for column in sheet.columns], sheet) & (len(named) > 1)
    apart = sum((c.for_rows(_equal(c.stock, c.name)) & ~repeats).any() for c in found)
    return bool(2 * apart >= len(named))
