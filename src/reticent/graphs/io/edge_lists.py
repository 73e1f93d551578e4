"""Edge lists as people save them: any separator, comments, a title, a header, more columns."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError
from reticent.core.findings import counted
from reticent.graphs.io import matrices
from reticent.io import arrow, formulas
from reticent.io.arrow import Texts
from reticent.io.files import read_utf8
from reticent.io.formats.delimited import find_separator
from reticent.io.heading import find_header
from reticent.io.layout import FIRST_ROWS
from reticent.io.lines import join_rows
from reticent.io.settings import Settings
from reticent.io.table import Column

_ENDS = [("source", "target"), ("src", "dst"), ("src", "dest"), ("source", "destination")]
_ENDS += [("from", "to"), ("sender", "recipient"), ("sender", "receiver"), ("ego", "alter")]
_ENDS += [("follower", "followee"), ("user", "friend"), ("person", "friend"), ("u", "v")]
_FILLER = re.compile(r"nodes?|vertex|ids?$|names?$")
_NUMBERED = re.compile(r"(?:node|vertex|user|person|member|friend|author|name|id)+")
_NUMBER = r"[-+]?[\d.,]+(?:[eE][-+]?\d+)?"
_BATCH = 1 << 20

Row = Sequence[str]


def named_ends(header: Row) -> tuple[int, int] | None:
    """The two columns that a header names as an edge's ends, such as Source and Target."""
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    bare = [_FILLER.sub("", word) for word in words]
    for first, second in _ENDS:
        if first in bare and second in bare:
            return bare.index(first), bare.index(second)
    known = set(words)
    for n, word in enumerate(words):
        twin = word[:-1] + {"1": "2", "a": "b"}.get(word[-1:], "?")
        if twin in known and _NUMBERED.fullmatch(word[:-1]):
            return n, words.index(twin)
    return None


def is_plain(opening: bytes) -> bool:
    """Whether a file that opens so can only be edges. A table of people must never pass for it."""
    texts, _ = _content_lines(opening)
    separator = _separator_of(texts)
    rows = _rows_of(texts, separator)[:-1] if len(texts) else []
    if not rows or not all(2 <= len(row) <= 3 for row in rows):
        return False
    top = [cell.lower() for cell in rows[0]]
    headed = named_ends(top) == (0, 1)
    pairs = [(row[0], row[1]) for row in rows[headed:]]
    numbers = all(name.isdecimal() for pair in pairs for name in pair)
    both_sides = bool({first for first, _ in pairs} & {second for _, second in pairs})
    if separator == " ":
        return headed or numbers or any(name in pairs[0] for pair in pairs[1:] for name in pair)
    if top[2:] not in ([], ["weight"]):
        return False
    unrepeated = len(set(pairs)) == len(pairs)
    return top[:2] == ["source", "target"] or ((headed or numbers) and both_sides and unrepeated)


def read(path: Path, settings: Settings) -> tuple[Column, Column, list[str]]:
    """Each line's two names, and notes."""
    data, notes = read_utf8(path, settings.text_encoding)
    texts, lines = _content_lines(data)
    if re.search(rb"[\r\n][#%][^\s#%]", data):
        notes.append(
            "Took lines that start with # or % for comments. Such a name must come second."
        )
    del data
    separator = settings.separator or _separator_of(texts)
    head = _rows_of(texts, separator)
    titles = find_header(head) if separator != " " else 0
    if not any(map(named_ends, head[:10])) and matrices.is_matrix(
        head[titles:], len(texts) - titles
    ):
        top, columns = _grid(texts[titles:], separator, path)
        return *matrices.edges(top, columns, str(path)), [*notes, matrices.NOTE]
    if settings.header is None and _starts_with_counts(head, texts, separator):
        notes.append(f"Took line {lines[0]} for the numbers of nodes and edges.")
        texts, lines, head = texts[1:], lines[1:], head[1:]
    header = _find_header(head, lines, settings.header, path)
    if (start := _first_edge(head) if header is None else header + 1) >= len(lines):
        raise InputError(f"{path} holds no edges. Give two node names a line.")
    ends = (0, 1) if header is None else _ends_under(head[header])
    # Only spaces can also stand inside a name, so only there must the width be even.
    width = len(head[start]) if separator == " " and start < len(head) else None
    batches = [
        _two_cells(texts[at : at + _BATCH], lines[at:], separator, ends, width, path)
        for at in range(start, len(lines), _BATCH)
    ]
    del texts
    first, second = (_coded([batch[n] for batch in batches]) for n in (0, 1))
    if header is None and settings.header is None and _starts_with_header(first, second, path):
        header, start = start, start + 1
    if header is not None:
        names = [head[header][end] for end in ends]
        edges = ~(_rows_naming(first, names[0]) & _rows_naming(second, names[1]))
        first, second = first.take(edges), second.take(edges)
        if not settings.header and _could_be_edge(head[header]) and _recur(names, first, second):
            return read(path, replace(settings, header=0))
        notes.append(f"Took line {lines[header]} for a header.")
    if titles := start - (header is not None):
        notes.append(f"Skipped {counted(titles, 'line')} of title.")
    if any(len(row) > 2 for row in head[start:]):
        notes.append("Read two columns. The others, such as weights, are ignored and never leave.")
    return first, second, notes


def _grid(texts: Texts, separator: str, path: Path) -> tuple[list[str], list[Column]]:
    """The first line's cells, and the columns of the other lines."""
    rows = _split(texts[1:], separator)
    starts, cells = arrow.to_numpy(rows.offsets), pc.utf8_trim_whitespace(rows.values)
    if np.ptp(widths := np.diff(starts)):
        raise matrices.refusal(str(path), "its rows differ in length")
    taken = (cells.take(arrow.from_numpy(starts[:-1] + n)) for n in range(widths[0]))
    return _rows_of(texts[:1], separator)[0], [Column("", column, None) for column in taken]


def _starts_with_counts(head: list[list[str]], texts: Texts, separator: str) -> bool:
    """Many tools first write how many nodes and edges follow, which looks like one more edge."""
    if len(head) < 2 or len(head[0]) not in (2, 3) or not all(map(str.isdecimal, head[0])):
        return False
    *nodes, edges = head[0]
    if edges != str(len(texts) - 1) or len(set(nodes)) > 1:
        return False
    rows = _split(texts[1:], separator)
    names = pc.utf8_trim_whitespace(pc.list_flatten(pc.list_slice(rows, 0, 2))).unique()
    numbers = arrow.try_cast(names, pa.int64())
    # Some nodes may have no edge, but none is numbered past the count.
    is_within = numbers is not None and pc.max(numbers).as_py() <= float(nodes[0])
    return nodes[0] == str(len(names)) or is_within


def _content_lines(data: bytes) -> tuple[Texts, Ints]:
    """The lines that are neither empty nor comments, and their numbers."""
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
    breaks = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    starts = np.concatenate([[0], breaks + 1, [len(data)]])
    buffers = [None, pa.py_buffer(starts), pa.py_buffer(data)]
    texts = pc.utf8_trim(pa.Array.from_buffers(arrow.TEXT, len(starts) - 1, buffers), " \n")
    kept = (arrow.lengths(texts) > 0) & ~arrow.starts_with(texts, "#%")
    padding = r'[\s;,|"]*|//.*|```\w*|"[#%].*|"?sep=."?[;,\t]*'
    kept &= ~arrow.matches(texts, padding, arrow.starts_with(texts, '\t;,|"/s`'))
    if data[:14].lower() == b"%%matrixmarket" and kept.any():
        kept[kept.argmax()] = False  # The matrix's size.
    return arrow.select(texts, kept), np.flatnonzero(kept).astype(np.int32) + 1


def _separator_of(texts: Texts) -> str:
    """A space stands for any run of white space."""
    # NetworkX writes an edge's data in braces, with commas.
    head = [re.sub(r"\s[{#].*", "", line).strip() for line in texts[:FIRST_ROWS].to_pylist()]
    separator = find_separator("\n".join(head).encode())
    if separator == "," and all(re.fullmatch(r"[^\s,]+ +[^\s,]+ +-?\d+(,\d+)?", h) for h in head):
        return " "  # Weights with decimal commas.
    holding = sum(separator in line for line in head)
    uneven = separator == "\t" and any(re.fullmatch(r"\d+ +\d+", line) for line in head)
    return separator if 2 * holding >= len(head) and not uneven else " "


def _rows_of(texts: Texts, separator: str) -> list[list[str]]:
    """The cells of the first lines."""
    rows = _split(texts[:FIRST_ROWS], separator).to_pylist()
    return [[cell.strip() for cell in row] for row in rows]


def _split(texts: Texts, separator: str) -> Any:
    if separator == " ":
        if arrow.holds_any(texts, "{#"):
            texts = pc.replace_substring_regex(texts, r"^(\S+\s+\S.*?)\s+[{#].*", r"\1")
        texts = pc.ascii_trim_whitespace(texts)
    if not arrow.holds_any(texts, '"'):
        split = pc.ascii_split_whitespace if separator == " " else None
        return split(texts) if split else pc.split_pattern(texts, separator)
    try:
        # Line by line, so that an open quote cannot swallow the lines after it.
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True), [])
            for line in texts.to_pylist()
        ]
    except csv.Error:
        raise InputError(
            "A quoted name in the edge list does not end at a separator on its own line. Close "
            'the quote, and write a quote inside a name as "".'
        ) from None
    ends = arrow.from_numpy(np.cumsum([0, *map(len, rows)]))
    return pa.LargeListArray.from_arrays(ends, arrow.from_list([c for row in rows for c in row]))


def _find_header(head: list[list[str]], lines: Ints, given: int | None, path: Path) -> int | None:
    if given:
        at = np.flatnonzero(lines[: len(head)] == given)
        if not len(at) or len(head[at[0]]) < 2:
            raise InputError(f"``read header={given}``: that line of {path} is no header.")
        return int(at[0])
    if given == 0:
        return None
    for n, row in enumerate(head[:10]):
        # A frame's index has no name.
        if named_ends(row) or (n == 0 and len(row) > 2 and not row[0] and all(row[1:])):
            return n
        if n >= _first_edge(head) and len(row) == len(head[-1]) and all(row[:2]):
            break
    return None


def _ends_under(header: Row) -> tuple[int, int]:
    indexed = int(len(header) > 2 and not header[0])
    return named_ends(header) or (indexed, indexed + 1)


def _first_edge(head: list[list[str]]) -> int:
    """Titles are the lines at the top that have another shape than the rest."""
    widths = [len(row) if all(row[:2]) else 0 for row in head]
    usual = sorted(widths)[len(widths) // 2] if widths else 0
    numeric = [all(cell.isdecimal() for cell in row[:2]) and len(row) > 1 for row in head]
    for n, width in enumerate(widths[:5]):
        if numeric[n] or width == usual or (width > 1 and not any(numeric)):
            return n
    return 0


def _two_cells(
    texts: Texts, lines: Ints, separator: str, ends: tuple[int, int], width: int | None, path: Path
) -> list[Any]:
    rows = _split(texts, separator)
    starts, cells = arrow.to_numpy(rows.offsets), rows.values
    widths = np.diff(starts)
    wrong = widths <= max(ends) if width is None else widths != max(width, 2)
    if width and width > 2 and ends == (0, 1) and not wrong.any():
        third = cells.take(arrow.from_numpy(starts[:-1] + 2))
        wrong = ~arrow.matches(third, r"[-+.]?\d.*")
    if wrong.any():
        raise InputError(
            f"{path}, line {lines[wrong.argmax()]} is not two node names like the rest. Write one "
            "edge a line, start a comment with #, and put a comma or a tab between names that "
            "hold spaces."
        )
    picked = (cells.take(arrow.from_numpy(starts[:-1] + end)) for end in ends)
    return [names.dictionary_encode() for names in picked]


def _coded(batches: list[Any]) -> Column:
    whole = pa.chunked_array(batches).combine_chunks()
    names = formulas.restore(pc.utf8_trim_whitespace(whole.dictionary))
    return Column.from_picks("", names, arrow.to_numpy(whole.indices))


def _rows_naming(column: Column, name: str) -> Bools:
    return column.for_rows(arrow.to_numpy(pc.equal(column.stock, arrow.scalar(name))))


def _could_be_edge(row: Row) -> bool:
    """As "user1 user2" could."""
    return all(re.fullmatch(_NUMBER, cell) for cell in row[2:])


def _recur(names: Row, *columns: Column, since: int = 0) -> bool:
    return any(_rows_naming(column, name)[since:].any() for column in columns for name in names)


def _starts_with_header(first: Column, second: Column, path: Path) -> bool:
    """Whether a first line in no known wording is a header. Its names then never come again."""
    names = [column.cells(slice(0, 1))[0].as_py() for column in (first, second)]
    if len(first) < 3 or all(re.fullmatch(_NUMBER, name) for name in names):
        return False
    if _recur(names, first, second, since=1):
        return False
    for pattern in (_NUMBER, r".*\d.*", r".*@.*"):
        unlike = [~arrow.matches(c.stock, f"|{pattern}") for c in (first, second)]
        if not any(re.fullmatch(pattern, n) for n in names) and all(u.sum() == 1 for u in unlike):
            return True
    if all(re.search(r"\d", name) for name in names):
        return False
    raise InputError(
        f"The first line of {path} may be a header or an edge: its names come nowhere else. "
        "Pass ``read header=LINE``, or ``read header=none``."
    )


def write(first: Column, second: Column, file: BinaryIO) -> None:
    """Two numbers a line."""
    ended = Column("", arrow.wrap(second.stock, "", "\n"), second.picks)
    for lines in join_rows([first, ended], " "):
        file.write(arrow.utf8_of(lines)[0].data)
