"""Workbooks: one sheet in, one sheet out."""

import io
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.errors import InputError, UsageError
from reticent.io import arrow, frames
from reticent.io.arrow import Texts
from reticent.io.column import Column, spell_numbers
from reticent.io.files import read_bytes
from reticent.io.formats.workbook import DURATION, Workbook
from reticent.io.heading import Heading, find_header, read_heading
from reticent.io.layout import FIRST_ROWS, Sheet
from reticent.io.parsing import is_missing
from reticent.io.settings import Settings
from reticent.io.spelling import durations, numerals
from reticent.io.table import Table
from reticent.io.tidying import Tidier

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767
_NUMBER = r"-?\d+(?:\.\d+)?"
#: Excel counts a 29 February 1900 that never was, and has no dates before that year.
_FIRST_DAY = (datetime(1900, 3, 1) - datetime(1970, 1, 1)).days


def read(path: Path, settings: Settings, *, verbatim: bool) -> Sheet:
    import fastexcel

    data = read_bytes(path)
    workbook = Workbook(data, path)
    try:
        reader = fastexcel.read_excel(data)
        number, grid, notes = _choose_sheet(reader, settings.sheet, path)
        raw = [array.cast(arrow.TEXT) for array in pa.record_batch(grid).columns]
        cells = [texts.fill_null(arrow.scalar("")) for texts in raw]
        heading = _heading(cells, 1 if verbatim else settings.header, path, verbatim)
        start = heading.end
        places = (info.absolute_index for info in grid.selected_columns)
        bodies = {place: texts[start:] for place, texts in zip(places, cells, strict=True)}
        typed = _typed_numbers(reader, number, bodies, start)
        masks = workbook.digit_masks(reader.sheet_names[number])
        for place in bodies.keys() & masks.keys():
            if rows := masks[place].pop(DURATION, None):
                bodies[place] = _with_durations(reader, number, place, rows, start, bodies[place])
    except fastexcel.FastExcelError:
        raise InputError(
            f"{path} is damaged, has a password or is no workbook. Save it again, with no password."
        ) from None
    columns = [
        _column(name, texts, typed.get(place), masks.get(place, {}), start)
        for name, (place, texts) in zip(heading.names, bodies.items(), strict=True)
    ]
    sheet = Sheet(
        str(path), columns, np.arange(start, grid.height) + 1, notes=notes + heading.notes
    )
    if not verbatim:
        merged = workbook.merged_rows(reader.sheet_names[number])
        _fill_merged(sheet, [merged.get(place, []) for place in bodies], start)
        # Only our own writer puts one empty text at the start of an empty row.
        marked = arrow.to_numpy(raw[0].is_valid()) & (arrow.lengths(cells[0]) == 0)
        for texts in raw[1:]:
            marked &= arrow.to_numpy(texts.is_null())
        Tidier(settings).tidy(sheet, sheet.lines[: heading.extra], keep_blank_rows=marked.any())
    return sheet


def sheet_names(path: Path) -> list[str]:
    """None, unless it is a workbook that opens."""
    import fastexcel

    with suppress(InputError, fastexcel.FastExcelError):
        if path.suffix.lower().startswith(".xls"):
            Workbook(data := read_bytes(path), path)
            return fastexcel.read_excel(data).sheet_names
    return []


def _choose_sheet(reader: Any, wanted: str | None, path: Path) -> tuple[int, Any, list[str]]:
    """The sheet that was asked for, or the one beside which the others are mere notes."""
    names = [name.casefold() for name in reader.sheet_names]
    places = {str(n + 1): n for n in range(len(names))} | {name: n for n, name in enumerate(names)}
    if wanted is not None and wanted.casefold() not in places:
        raise UsageError(
            f"``read sheet={wanted}``: {path} has no such sheet. "
            f"Give a sheet's name, or its number from 1 to {len(names)}."
        )
    grids = {
        n: reader.load_sheet(n, header_row=None, skip_rows=0, dtypes="string")
        for n in (range(len(names)) if wanted is None else [places[wanted.casefold()]])
    }
    shown = [n for n, grid in grids.items() if grid.width and (wanted or grid.visible == "visible")]
    sizes = sorted(((grids[n].height * grids[n].width, n) for n in shown), reverse=True)
    if not sizes:
        raise InputError(
            f"{path} is empty. Check that it was saved or copied whole."
            if wanted is None
            else f"That sheet of {path} is empty. Name another with ``read sheet=NAME``."
        )
    (size, number), *others = sizes
    if others and size < 4 * others[0][0]:
        raise InputError(
            f"{path} has {len(sizes)} sheets that may hold the table. "
            "Choose one with ``read sheet=NAME``, or by its number."
        )
    note = (
        f"Read sheet {number + 1} of {len(names)}, the largest. ``read sheet=NAME`` takes another."
    )
    return number, grids[number], [note] * bool(others)


def _heading(cells: list[Texts], row: int | None, path: Path, verbatim: bool) -> Heading:
    if row == 0:
        return Heading([""] * len(cells), 0, 0, [])
    first = (texts[: FIRST_ROWS + (row or 0)].to_pylist() for texts in cells)
    rows = [[cell.removesuffix(" 00:00:00") for cell in each] for each in zip(*first, strict=True)]
    row = row or find_header(rows) + 1
    if row > len(rows) or not any(rows[row - 1]):
        raise InputError(
            f"Row {row} of {path} is empty. Give the header's with ``read header=ROW``."
        )
    return read_heading(rows, row - 1, row, "row", verbatim=verbatim)


def _fill_merged(sheet: Sheet, merged: list[list[tuple[int, int]]], start: int) -> None:
    """A cell that is merged down a column stands in each of its rows, as it looks on the screen."""
    for n, (column, runs) in enumerate(zip(sheet.columns, merged, strict=True)):
        rows, done = np.arange(len(column)), start
        for top, bottom in sorted(runs):
            if top >= done:
                rows[top - start : bottom - start + 1], done = top - start, bottom + 1
        if done > start:
            sheet.columns[n] = column.take(rows)
            sheet.notes.append(
                f"Repeated the merged cells of '{column.name}' in each of their rows."
            )


def _with_durations(
    reader: Any, sheet: int, place: int, rows: list[int], start: int, texts: Texts
) -> Texts:
    """As text, a cell that shows 36:00 comes as noon on the second day of the calendar."""
    how = {"skip_rows": start, "use_columns": [place], "dtypes": "duration"}
    values = pa.record_batch(reader.load_sheet(sheet, header_row=None, **how)).column(0)
    chosen = np.isin(np.arange(len(texts)) + start, rows) & arrow.to_numpy(values.is_valid())
    return arrow.put(texts, chosen, durations.spell(arrow.select(values, chosen)))


def _typed_numbers(reader: Any, sheet: int, cells: dict[int, Texts], start: int) -> dict[int, Any]:
    """By place, each cell's number where it holds one, and not just a text of digits."""
    places = [place for place, texts in cells.items() if arrow.matches(texts, _NUMBER).any()]

    def load(chosen: list[int], **how: Any) -> dict[int, Any]:
        if not chosen:
            return {}
        grid = reader.load_sheet(sheet, header_row=None, skip_rows=start, use_columns=chosen, **how)
        return dict(zip(chosen, pa.record_batch(grid).columns, strict=True))

    digits = [n for n in places if (arrow.matches(cells[n], _NUMBER) | is_missing(cells[n])).all()]
    inferred = load(digits, schema_sample_rows=None).items()
    found = {n: values for n, values in inferred if values.type in (pa.float64(), pa.int64())}
    mixed = [place for place in places if place not in found]
    # As a float, a text of digits would pass too. As a truth value, only a number does.
    numbers, are_typed = load(mixed, dtypes="float"), load(mixed, dtypes="boolean")
    return found | {
        place: pc.if_else(are_typed[place].is_valid(), numbers[place], None) for place in mixed
    }


def _column(
    name: str, texts: Texts, values: Any | None, masks: dict[str, list[int]], start: int
) -> Column:
    is_number, origin = arrow.matches(texts, _NUMBER), None
    if values is not None:
        # As text, a number was cut at nine decimals.
        exact = is_number & arrow.to_numpy(values.is_valid())
        numbers = arrow.to_numpy(arrow.select(values, exact).cast(pa.float64(), safe=False))
        texts = arrow.put(texts, exact, spell_numbers(numbers))
        if (exact | is_missing(texts)).all():
            origin = frames.NUMBERS
        else:
            texts = numerals.unmistakable(texts, exact)
    for mask, rows in masks.items():
        chosen = np.zeros(len(texts), bool)
        chosen[[row - start for row in rows if start <= row < start + len(texts)]] = True
        chosen &= is_number
        texts = arrow.put(texts, chosen, _as_shown(arrow.select(texts, chosen), mask))
    # A time of day comes on the day before Excel's first.
    texts = pc.replace_substring_regex(texts, r"^1899-12-31 ([\d:.]+)$", r"\1")
    # And a day comes with a midnight.
    if (arrow.matches(texts, r"[\d-]{10} 00:00:00") | is_missing(texts)).all():
        texts = pc.replace_substring(texts, " 00:00:00", "")
    return Column(name, texts, None, origin)


def _as_shown(numbers: Texts, mask: str) -> Texts:
    """Zeros that a format adds: 00000 or 00000-0000 in front, 0.00 behind. No digit is lost."""
    if "." in mask:
        return frames.pad(numbers, mask.partition(".")[2].count("0"))
    shown = []
    for number in numbers.to_pylist():
        digits = iter(number.zfill(mask.count("0")))
        filled = "".join(next(digits) if mark == "0" else mark for mark in mask)
        shown.append(filled if number.isdecimal() and not next(digits, "") else number)
    return arrow.from_list(shown)


class _Exact(float):
    """XlsxWriter spells a number with 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).removesuffix(".0")


def write(table: Table, path: Path) -> None:
    from xlsxwriter.exceptions import FileCreateError

    _check_fits(table)
    try:
        _write_workbook(table, path)
    except FileCreateError as error:
        raise error.args[0] from None  # The OSError that it wraps, such as a full disk.


def _write_workbook(table: Table, path: Path) -> None:
    import xlsxwriter

    # The time of writing stays out, so that a seed repeats the file.
    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, options) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        plain = workbook.add_format()

        def write_text(row: int, place: int, text: str, _: Any = None) -> None:
            # XlsxWriter would take such a text for its own markup.
            if text.startswith("<r>"):
                sheet.write_rich_string(row, place, text[:1], plain, text[1:])
            else:
                sheet.write_string(row, place, text)

        writers, cells = [], []
        for place, column in enumerate(table.columns):
            write_text(0, place, column.name)
            values, shape = _cell_values(column)
            style = workbook.add_format({"num_format": shape}) if shape else None
            widest = arrow.lengths(column.stock).max(initial=len(column.name))
            sheet.set_column(place, place, min(int(widest), 40) + 2)
            writers.append((write_text if shape is None else sheet.write_number, style))
            cells.append(column.for_rows(np.array(values, object)))
        for row, line in enumerate(zip(*cells, strict=True), 1):
            for place, (value, (writer, style)) in enumerate(zip(line, writers, strict=True)):
                if value != "":
                    writer(row, place, value, style)
            if all(value == "" for value in line):
                write_text(row, 0, "")
    path.write_bytes(content.getbuffer())


def _cell_values(column: Column) -> tuple[list[Any], str | None]:
    """What to write for each stocked text, and the number format; None for text."""
    values, padding = frames.typed(column)
    numbers, shape = column.stock_numbers, None
    if column.kind == "number" and not pa.types.is_large_string(values.type):
        shape = "0." + "0" * padding + "#" * 15 if padding else ""
    elif values.type == pa.date32() and np.nanmin(numbers, initial=0) >= _FIRST_DAY:
        numbers, shape = (
            numbers + (datetime(1970, 1, 1) - datetime(1899, 12, 30)).days,
            "yyyy-mm-dd",
        )
    if shape is None or values.type == pa.string():
        return column.stock.to_pylist(), None
    return ["" if number != number else _Exact(number) for number in numbers.tolist()], shape


def _check_fits(table: Table) -> None:
    longest = max(
        arrow.to_numpy(pc.utf8_length(texts)).max(initial=0)
        for texts in [arrow.from_list(table.names), *(column.stock for column in table.columns)]
    )
    if len(table) > _MOST_ROWS or len(table.columns) > _MOST_COLUMNS or longest > _MOST_CHARACTERS:
        raise UsageError(
            f"A workbook holds at most {_MOST_ROWS:,} rows, {_MOST_COLUMNS:,} columns and "
            f"{_MOST_CHARACTERS:,} characters in a cell. Write .csv or .parquet."
        )
