"""A sheet of cells on its way to becoming a table, with the limits on its size."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError
from reticent.core.findings import counted
from reticent.io import arrow, formulas
from reticent.io.column import Column

MOST_COLUMNS, MOST_CELLS = 20_000, 500_000_000
#: The header is looked for in so many rows.
FIRST_ROWS = 100

#: What can only be somebody's value, and no name of a column: a number, a date or an address.
VALUE = re.compile(r"[-+]?\d[\d.,]*|\d+[-/.]\w+[-/.]\d+([ T][\d:.]+)?|[^@\s]+@[^@\s]+\.\w+")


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


def restore(sheet: Sheet) -> None:
    """Take off the apostrophes that keep cells from running as formulas."""
    names = formulas.restore_cells([column.name for column in sheet.columns])
    sheet.columns = [
        column.respelled(formulas.restore).renamed(name)
        for name, column in zip(names, sheet.columns, strict=True)
    ]


def is_padding(column: Column) -> bool:
    """Whether it has neither a name nor a value."""
    return not (column.name.strip() or arrow.lengths(pc.utf8_trim_whitespace(column.stock)).any())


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
