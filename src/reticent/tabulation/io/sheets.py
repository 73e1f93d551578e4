"""Tables as a workbook, with figures as numbers, or as a web page; and their rows read back."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import pyarrow as pa

from reticent.core.errors import InputError, UsageError
from reticent.io.files import read_bytes
from reticent.tabulation.io.published import DAMAGED, HIDDEN
from reticent.tabulation.io.wide import Rows, Stub

PAGES, WORKBOOK = (".html", ".htm"), ".xlsx"

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_NAME, _WIDEST = 1_048_576, 16_384, 31, 50


@dataclass(frozen=True)
class Sheet:
    name: str
    header: Rows
    stubs: Sequence[Sequence[Stub]]
    body: Rows
    #: The long layout has neither, so that any program reads it as a table.
    title: str = ""
    footnote: str = ""


def write_page(sheets: Sequence[Sheet], path: Path) -> None:
    from jinja2 import Environment, PackageLoader

    templates = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
    templates.filters["grouped"] = lambda text: text if text == HIDDEN else f"{Decimal(text):,f}"
    page = templates.get_template("tables.html").render(sheets=sheets)
    path.write_text(page, "utf-8", newline="")


def write_workbook(sheets: Sequence[Sheet], path: Path) -> None:
    import xlsxwriter

    content = io.BytesIO()
    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    with xlsxwriter.Workbook(content, options) as workbook:
        # The time of writing stays out, so that the same table is the same file.
        workbook.set_properties({"created": datetime(2000, 1, 1)})
        style = cache(lambda **properties: workbook.add_format(properties))
        for number, sheet in enumerate(sheets, 1):
            name = f"{number} {sheet.name}" if len(sheets) > 1 else sheet.name
            _fill(workbook.add_worksheet(name[:_LONGEST_NAME]), sheet, style)
    path.write_bytes(content.getbuffer())


def _fill(page: Any, sheet: Sheet, style: Any) -> None:
    top, left, width = (
        len(sheet.header) + bool(sheet.title),
        len(sheet.stubs[0]),
        len(sheet.header[0]),
    )
    if top + len(sheet.body) >= _MOST_ROWS or width > _MOST_COLUMNS:
        raise UsageError(
            f"A workbook holds at most {_MOST_ROWS:,} rows and {_MOST_COLUMNS:,} columns. Write "
            ".csv, or move variables between ``rows`` and ``cols``."
        )

    def write_text(row: int, place: int, text: str, **properties: Any) -> None:
        # XlsxWriter would take such a text for its own markup.
        if text.startswith("<r>"):
            page.write_rich_string(row, place, text[:1], style(), text[1:], style(**properties))
        else:
            page.write_string(row, place, text, style(**properties))

    page.freeze_panes(top, left if sheet.title else 0)
    labels = ([stub.text + "  " * stub.indent for stub in stubs] for stubs in sheet.stubs)
    rows = [*sheet.header, *([*a, *b] for a, b in zip(labels, sheet.body, strict=True))]
    for place, column in enumerate(zip(*rows, strict=True)):
        page.set_column(place, place, min(max(map(len, column)) * 1.3 + 2, _WIDEST))
    if sheet.title:
        write_text(0, 0, sheet.title, bold=True)
    for row, texts in enumerate(sheet.header, top - len(sheet.header)):
        for place, text in enumerate(texts):
            align = "left" if place < left else "right"
            write_text(row, place, text, bold=True, align=align, bottom=int(row == top - 1))
    for row, (stubs, texts) in enumerate(zip(sheet.stubs, sheet.body, strict=True), top):
        bold = stubs[-1].is_total
        for place, stub in enumerate(stubs):
            write_text(row, place, stub.text, bold=bold, indent=stub.indent)
        for place, text in enumerate(texts, left):
            if text == HIDDEN:
                write_text(row, place, text, bold=bold, align="right")
            else:
                shape = "#,##0" + re.sub(r"\d", "0", "".join(text.partition(".")[1:]))
                page.write_number(row, place, float(text), style(bold=bold, num_format=shape))
    if sheet.footnote:
        write_text(top + len(sheet.body), 0, sheet.footnote, italic=True)


def read_wide(path: Path, stubs: Sequence[tuple[int, int]]) -> list[Rows]:
    """Each table's header and body. ``stubs`` has, for each, where its figures start."""
    data = read_bytes(path)
    if path.suffix.lower() in PAGES:
        page = _Page()
        page.feed(data.decode(errors="replace"))
        tables: list[Rows] = list(page.tables)
    else:
        tables = _read_workbook(data, path, stubs)
    if len(tables) != len(stubs):
        raise InputError(DAMAGED)
    return tables


def _read_workbook(data: bytes, path: Path, stubs: Sequence[tuple[int, int]]) -> list[Rows]:
    import fastexcel

    from reticent.io.formats.workbook import Workbook

    Workbook(data, path)  # It refuses one that is too large to unpack.
    tables: list[Rows] = []
    try:
        reader = fastexcel.read_excel(data)
        if len(reader.sheet_names) != len(stubs):
            return []
        for number, (top, left) in enumerate(stubs):
            # As texts, numbers would lose their last places.
            texts, numbers = (
                pa.record_batch(reader.load_sheet(number, header_row=None, dtypes=kind))
                for kind in ("string", "float")
            )
            rows = [[text or "" for text in row.values()] for row in texts.to_pylist()[1:-1]]
            for row, figures in zip(rows[top:], numbers.to_pylist()[1 + top :], strict=False):
                pairs = zip(row[left:], list(figures.values())[left:], strict=True)
                row[left:] = [text if figure is None else repr(figure) for text, figure in pairs]
            tables.append(rows)
    except fastexcel.FastExcelError:
        raise InputError(DAMAGED) from None
    return tables


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tables: list[list[list[str]]] = []
        self._inside: str | None = None

    def handle_starttag(self, tag: str, attrs: Any) -> None:
        if tag == "table":
            self.tables.append([])
        elif tag == "tr" and self.tables:
            self.tables[-1].append([])
        elif tag in ("th", "td") and self.tables and self.tables[-1]:
            self.tables[-1][-1].append("")
            self._inside = tag

    def handle_endtag(self, tag: str) -> None:
        self._inside = None

    def handle_data(self, data: str) -> None:
        if self._inside and self.tables[-1] and (row := self.tables[-1][-1]):
            row[-1] += data.replace(",", "") if self._inside == "td" else data
