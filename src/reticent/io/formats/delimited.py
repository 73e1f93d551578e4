"""CSV and TSV. Arrow reads a regular file; a stricter, slower reader takes any other."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reticent.core.arrays import Ints
from reticent.core.errors import InputError
from reticent.core.findings import counted
from reticent.io import arrow, formulas, layout
from reticent.io.arrow import Texts
from reticent.io.column import Column, encode
from reticent.io.files import encoding_that_lists, read_blocks, read_bytes, read_utf8, utf8_blocks
from reticent.io.heading import find_header, read_heading
from reticent.io.layout import FIRST_ROWS, Sheet
from reticent.io.lines import join_rows
from reticent.io.settings import Settings
from reticent.io.spelling.cells import usual_text
from reticent.io.table import Table
from reticent.io.tidying import Tidier
from reticent.io.totals import LAST_ROWS

MOST_CELL_CHARACTERS = 16 << 20
#: In order of preference: a comma is the likeliest to stand inside a cell.
_SEPARATORS = "\t;,|"
_QUOTED = re.compile(r'(?:^|(?<=[\t;,|\r\n])) ?"[^"]*+(?:""[^"]*+)*+"')
_LONE_NUMBER = re.compile(r"-?[\d.]+(?:,\d+)?")
_BLOCK_BYTES = 1 << 20
_MOST_LINE_BYTES = 128 << 20
_BATCH_CELLS = 1 << 18

Record = tuple[int, list[str]]


def read(
    path: Path, settings: Settings, *, verbatim: bool, block_bytes: int | None = None
) -> Iterator[Sheet]:
    """The file as one sheet, or as one for every so many bytes. Each has only its own notes."""
    notes: list[str] = []
    blocks = read_blocks(path, block_bytes) if block_bytes else [read_bytes(path)]
    reader = _Reader(path, settings, verbatim)
    for data, last in _whole_lines(utf8_blocks(blocks, path, settings.text_encoding, notes), path):
        sheet = reader.parse(data, last)
        sheet.notes[:0], notes[:] = notes, []
        yield sheet


def _whole_lines(blocks: Iterator[bytes], path: Path) -> Iterator[tuple[bytes, bool]]:
    """Blocks that end with a line, and whether each is the last. That one is never a scrap."""
    data, following = next(blocks, b""), next(blocks, b"")
    for block in blocks:
        if end := data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1:
            yield data[:end], False
        elif len(data) > _MOST_LINE_BYTES:
            raise InputError(f"{path} has a line of over {_MOST_LINE_BYTES >> 20} MB. Mend it.")
        data, following = data[end:] + following, block
    yield data + following, True


class _Reader:
    """What the first block of a file settles for the others."""

    def __init__(self, path: Path, settings: Settings, verbatim: bool) -> None:
        self.path, self.settings, self.verbatim = path, settings, verbatim
        self.header: list[str] = []
        self.separator, self.padding = "", list[bool]()
        self.tidier = Tidier(settings)
        #: The line on which the next block starts, and the start of a record that goes on in it.
        self.line, self.unfinished = 1, b""

    def parse(self, data: bytes, last: bool) -> Sheet:
        data, first, path = self.unfinished + data, not self.header, self.path
        hint = first and re.match(rb'"?sep=([^"\r\n])"?[;,\t]*[\r\n]', data)
        if first:
            found = self.settings.separator or (hint[1].decode() if hint else find_separator(data))
            self.separator = found
        open_at: list[int] = []
        records = _records(data, self.separator, path, self.line, None if last else open_at)
        if first:
            head, extra, notes = self._take_heading(records, hinted=bool(hint))
            layout.check_shape(0, len(self.header), str(path))
        else:
            head, extra, notes = list(islice(records, FIRST_ROWS)), [], []
        start = _start_of(data, head[0][0] - self.line) if head else len(data)
        columns = _read_regular(data, start, self.separator, len(self.header), head)
        short: dict[int, InputError] = {}
        if columns is None:
            columns, lines, short = _read_strictly(chain(head, records), self.header, path)
        else:
            lines = np.arange(len(columns[0])) + head[0][0]
        if not last:
            ends = data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")
            done = open_at[0] - self.line if open_at else ends
            self.unfinished = data[_start_of(data, done) :] if open_at else b""
            self.line += done
        named = [column.renamed(name) for name, column in zip(self.header, columns, strict=True)]
        sheet = Sheet(str(path), named, lines, "line", notes, self.separator)
        if b"'" in data or any("'" in name for name in self.header):
            layout.restore(sheet)
        if not self.verbatim:
            self._tidy(sheet, data, extra, first, last)
        # Only a footnote, which is gone by now, may lack cells.
        for line, error in short.items():
            if line in sheet.lines:
                raise error
        return sheet

    def _take_heading(
        self, records: Iterator[Record], *, hinted: bool
    ) -> tuple[list[Record], list[int], list[str]]:
        """The first records after the header, the lines among them that are no data, and notes."""
        given = 1 if self.verbatim else self.settings.header
        head = list(islice(records, hinted, FIRST_ROWS + (given or 0)))
        rows = [cells for _, cells in head]
        if not any(map(_is_filled, rows)):
            where = f" in its first {len(head)} lines" if len(head) >= FIRST_ROWS else ""
            raise InputError(
                f"{self.path} is empty{where}. Check that it was saved or copied whole."
            )
        if given == 0:
            self.header = [""] * len(next(filter(_is_filled, rows)))
            return head, [], []
        lines = [line for line, _ in head]
        if given and not (given in lines and _is_filled(rows[lines.index(given)])):
            raise InputError(f"``read header={given}``: no row of {self.path} starts on that line.")
        at = lines.index(given) if given else find_header(rows)
        heading = read_heading(rows, at, lines[at], "line", verbatim=self.verbatim)
        self.header, end = heading.names, heading.end
        return head[end:], lines[end : end + heading.extra], heading.notes

    def _tidy(self, sheet: Sheet, data: bytes, extra: list[int], first: bool, last: bool) -> None:
        padding = list(map(layout.is_padding, sheet.columns))
        if first:
            self.padding = padding
        elif late := [n for n, was in enumerate(self.padding, 1) if was and not padding[n - 1]]:
            raise InputError(
                f"{self.path}: column {late[0]} has no name, and no value until after line "
                f"{sheet.lines[0] - 1:,}. Name it in the header."
            )
        else:
            sheet.columns = [
                c for c, was in zip(sheet.columns, self.padding, strict=True) if not was
            ]
        # Only our own writer spells a row of missing values this way.
        blank_row = ('""' + self.separator * (len(self.header) - 1) + "\n").encode()
        ours = b'"' in data and (b"\n" + blank_row in data or data.startswith(blank_row))
        self.tidier.tidy(sheet, np.array(extra), keep_blank_rows=ours, last=last)


def _start_of(data: bytes, lines: int) -> int:
    """Where the data go on after so many lines."""
    return max((end.end() for end in islice(re.finditer(rb"\r\n|\r|\n", data), lines)), default=0)


def read_rows(path: Path, values: Collection[str]) -> list[list[str]]:
    data, _ = read_utf8(path, encoding_that_lists(read_bytes(path), values))
    # Labels such as [0,4] or {a,b} hold commas that separate nothing.
    separator = find_separator(re.sub(rb"[\[({][^;\t\n\[\](){}]*[\])}\[]", b"x", data), "\t;,")
    rows = [cells for _, cells in _records(data, separator, path) if _is_filled(cells)]
    flat = iter(formulas.restore_cells([cell for row in rows for cell in row]))
    rows = _below_titles([[usual_text(next(flat)) for _ in row] for row in rows])
    width = max((n + 1 for row in rows for n, cell in enumerate(row) if cell), default=0)
    return [row[:width] for row in rows]


def _below_titles(rows: list[list[str]]) -> list[list[str]]:
    """A title or a header would pass for one more value, and change every loss."""
    rows = rows[next((n for n, row in enumerate(rows) if any(row[1:])), 0) :]
    tops = [next(filter(None, reversed(row)), "") for row in rows]
    return rows[1:] if set(tops[1:]) == {"*"} and tops[0] != "*" else rows


def find_separator(data: bytes, candidates: str = _SEPARATORS) -> str:
    """The mark that most of the first lines hold equally often, outside quotes."""
    text = data[: 1 << 18].decode(errors="ignore")
    text = _QUOTED.sub("x", text) if '"' in text else text
    lines = [line for line in re.split(r"[\r\n]+", text, maxsplit=FIRST_ROWS)[:FIRST_ROWS] if line]
    if lines[1:] and "," not in lines[0] and all(map(_LONE_NUMBER.fullmatch, lines[1:])):
        return ";"  # One column, with decimal commas.

    def fit(separator: str) -> tuple[bool, int]:
        counts = [line.count(separator) for line in lines]
        if separator == "|" and any("{" in line for line in lines[:2]):
            return False, 0
        _, agreeing = next(iter(Counter(filter(None, counts)).most_common(1)), (0, 0))
        return 2 * sum(map(bool, counts)) >= len(lines) > 0, agreeing

    best = max(candidates, key=fit)
    return best if fit(best)[0] else ","


def _records(
    data: bytes, separator: str, path: Path, start: int = 1, open_at: list[int] | None = None
) -> Iterator[Record]:
    """Each record with its first line. ``open_at`` gets the line of one that the data end in."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CELL_CHARACTERS))
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
    line = start
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + start
    except csv.Error as error:
        if open_at is not None and "end of data" in str(error):
            open_at.append(line)
            return
        raise InputError(
            f"{path}, line {line}: a quoted cell does not end at a separator, or a cell is past "
            f"the limit of {MOST_CELL_CHARACTERS >> 20} million characters. "
            'Close the quote, and write a quote inside a cell as "".'
        ) from None


def _is_filled(cells: list[str]) -> bool:
    return any(cell.strip() for cell in cells)


def _read_regular(
    data: bytes, start: int, separator: str, width: int, head: list[Record]
) -> list[Column] | None:
    """The columns, if every record is one line of the right width. Arrow checks no quotes."""
    if not head:
        return None
    sample = [cells for _, cells in head if len(cells) == width]
    coded = pa.dictionary(pa.int32(), arrow.TEXT)
    types = {
        str(n): arrow.TEXT if len({cells[n] for cells in sample}) > 0.95 * len(sample) else coded
        for n in range(width)
    }

    def parse(block: Any) -> Any:
        return pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                column_names=list(types), use_threads=False, block_size=min(len(block) + 1, 1 << 30)
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False),
        )

    # Arrow's own threads would parse every block before converting any, at twice the memory.
    try:
        with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as threads:
            each: Any = threads.map if len(data) > 8 * _BLOCK_BYTES else map
            table = pa.concat_tables(list(each(parse, _blocks(data, start))))
    except pa.ArrowInvalid:
        return None
    chunked, columns = table.columns, []
    del table
    while chunked:
        columns.append(_joined(chunked.pop(0)))
    if b'"' in data and any(_is_doubtful(column.stock) for column in columns):
        return None
    return columns


def _blocks(data: bytes, start: int) -> Iterator[Any]:
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        yield pa.py_buffer(data)[start:end]
        start = end


def _joined(chunked: Any) -> Column:
    if chunked.type == arrow.TEXT:
        return Column("", chunked.combine_chunks(), None)
    whole = chunked.combine_chunks()
    return Column("", *encode(whole.dictionary, arrow.to_numpy(whole.indices)))


def _is_doubtful(texts: Texts) -> bool:
    """A line end may mean an open quote that swallowed rows; a space before a quote hides it."""
    spaced = arrow.matches(texts, ' +".*', arrow.starts_with(texts, " "))
    return arrow.holds_any(texts, "\r\n") or bool(spaced.any())


def _read_strictly(
    records: Iterator[Record], header: list[str], path: Path
) -> tuple[list[Column], Ints, dict[int, InputError]]:
    """The columns, each row's line, and what to say of each line that lacks cells."""
    short = {}
    width = len(header)
    named = max((n + 1 for n, name in enumerate(header) if name.strip()), default=width)
    lines, cells, batches = [], [], []
    for line, row in records:
        if len(row) != width:
            if _is_filled(row) and (len(row) < named or _is_filled(row[width:])):
                short[line] = InputError(
                    f"{path}, line {line} has {counted(len(row), 'cell')}, but the header "
                    f"has {width}. Mend or delete the line. If the wrong header or separator was "
                    "taken, pass ``read header=LINE`` or ``read separator=MARK``."
                )
                if len(row) > width or len(short) > LAST_ROWS:
                    raise short[line if len(row) > width else min(short)]
            row = (row + [""] * width)[:width]
        lines.append(line)
        cells += row
        if len(cells) >= _BATCH_CELLS:
            batches.append(arrow.from_list(cells))
            cells = []
    flat = pa.concat_arrays([*batches, arrow.from_list(cells)])
    starts = np.arange(len(lines)) * width
    columns = [Column("", flat.take(arrow.from_numpy(starts + n)), None) for n in range(width)]
    return columns, np.array(lines, np.int64), short


def write(table: Table, file: BinaryIO, separator: str, *, header: bool = True) -> None:
    alone = len(table.columns) == 1
    if header:
        names = _written(arrow.from_list(table.names), alone).to_pylist()
        file.write((separator.join(names) + "\n").encode())
    columns = [
        Column(column.name, _written(column.stock, alone), column.picks) for column in table.columns
    ]
    last = columns[-1]
    columns[-1] = Column(last.name, arrow.wrap(last.stock, "", "\n"), last.picks)
    # One batch goes to the file while the next is joined.
    with ThreadPoolExecutor(1) as writer:
        written = writer.submit(int)
        for lines in join_rows(columns, separator):
            # An empty row is skipped on reading, so a row of missing values gets one quoted blank.
            blank = arrow.lengths(lines) == len(columns)
            if blank.any():
                lines = arrow.put(lines, blank, arrow.wrap(arrow.select(lines, blank), '""'))
            written.result()
            written = writer.submit(file.write, arrow.utf8_of(lines)[0].data)
        written.result()


def _written(texts: Texts, alone: bool) -> Texts:
    """Every mark that some spreadsheet splits at is quoted, so no formula can start mid-cell."""
    texts = formulas.disarm(texts)
    marks = '"\r\n\t;,' + "|" * alone
    if not (arrow.holds_any(texts, marks) or arrow.starts_with(texts, " ").any()):
        return texts
    quoted = arrow.matches(texts, f"(?s) .*|.*[{marks}].*")
    doubled = pc.replace_substring(arrow.select(texts, quoted), '"', '""')
    return arrow.put(texts, quoted, arrow.wrap(doubled, '"', '"'))
