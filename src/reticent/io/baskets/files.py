"""Read and write baskets, in whichever layout they have."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError, UsageError
from reticent.core.options import Names, as_list, split_settings
from reticent.io import arrow
from reticent.io.baskets import tables
from reticent.io.baskets.ambiguities import in_usual_case, refuse_title
from reticent.io.baskets.data import Baskets, Layout, in_order, item_name, name_items
from reticent.io.baskets.lines import SEPARATORS, find_separator, parse_lines, write_lines
from reticent.io.baskets.sets import Sets
from reticent.io.files import read_text
from reticent.io.settings import Settings, as_typed
from reticent.io.table import MISSING
from reticent.io.tables import read_table, write_table

_TABLE_FILE = re.compile(
    r"\.(xls[xmb]?|ods|parquet|pq|z?sav|dta|sas7bdat|xpt|jsonl?|ndjson)(\.gz)?$", re.IGNORECASE
)
_SEPARATOR_HINT = re.compile(rb'"?sep=(.)"?[;,]*(?:\r\n?|\n)')
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")
_HEAD_BYTES = 1 << 21


@dataclass(frozen=True)
class BasketSource:
    """The options that say how to read baskets."""

    basket: str | None = None
    item: str | None = None
    columns: Names | None = None
    encoding: str | None = None
    read: Any = None

    def open(self, source: Any, known: Layout | None = None, *, as_is: bool = False) -> Baskets:
        """Read a path, a frame or lists. ``known`` is the layout in the source's manifest.

        With ``as_is``, names that differ in letter case stay apart.
        """
        if isinstance(source, Baskets):
            return source
        settings = split_settings(self.read, "``read``")
        layout = self._stated_layout(settings) or known
        if isinstance(source, str | os.PathLike) and not _is_table_file(Path(source)):
            baskets = self._from_text(Path(source), layout, settings)
        elif _is_lists(source):
            if (
                layout != known
                or self.encoding
                or as_typed(settings) not in ({}, {"cells": "as-is"})
            ):
                raise UsageError("Lists of items take no options about layout or reading.")
            baskets = _from_lists(source)
        else:
            may_be_flags = not (as_typed(settings) or self.encoding) and (
                not layout or layout.kind == "one-hot"
            )
            flags = tables.from_flags(source) if may_be_flags else None
            baskets = flags or self._from_table(source, layout, settings)
        if not len(baskets) and known is None:
            raise InputError("There are no baskets in the input. Check the file and its layout.")
        # An ordinary table's cells are settled by the reader of tables, column by column.
        if as_is or "cells" in settings or baskets.layout.kind == "columns":
            return baskets
        return in_usual_case(baskets)

    def _stated_layout(self, settings: dict[str, Any]) -> Layout | None:
        basket, item = settings.pop("basket", self.basket), settings.pop("item", self.item)
        columns, kind = settings.pop("columns", self.columns), settings.pop("layout", None)
        if (basket is None) != (item is None):
            raise UsageError("A long table needs both ``basket COL`` and ``item COL``.")
        if sum(option is not None for option in (basket, columns, kind)) > 1:
            raise UsageError(
                "Give one of ``basket`` with ``item``, ``columns``, and ``read layout=``."
            )
        if kind not in (None, "lines", "one-hot"):
            raise UsageError(f"``read`` layout takes lines or one-hot, not '{kind}'.")
        if basket is not None:
            return Layout("long", columns=[basket, item])
        if columns is not None:
            return Layout("columns", columns=as_list(columns))
        return None if kind is None else Layout(kind, separator="")

    def _from_table(self, source: Any, layout: Layout | None, settings: Any) -> Baskets:
        if not layout or layout.kind != "columns":
            settings = {"missing": "none", **settings}  # A dash may be an item.
        return tables.from_table(read_table(source, self.encoding, settings), layout)

    def _from_text(self, path: Path, layout: Layout | None, settings: dict[str, Any]) -> Baskets:
        if layout and layout.kind != "lines":
            return self._from_table(path, layout, settings)
        stated = Settings.parse(settings, self.encoding)
        data = read_text(path, stated.text_encoding).encode()
        separator = stated.separator or (layout.separator if layout else "")
        if hint := _SEPARATOR_HINT.match(data):
            data, separator = data[hint.end() :], separator or hint[1].decode("latin-1")
        separator = separator or find_separator(data, path)
        head = [] if layout or stated.header == 0 else _head(data, separator)
        if _is_one_hot(head) or (len(head) > 1 and _is_spread(head)):
            return self._from_table(path, None, settings)
        stated.refuse(["sheet", "decimal", "dates", "years"], "one basket a line")
        if stated.header is None and _has_header(head):
            raise InputError(
                f"{path} looks like a table with a header. For one item a row pass ``basket COL`` "
                "``item COL``; for an ordinary table, ``columns COLS``. If each line is a basket, "
                "pass ``read layout=lines``, or ``read header=1`` to skip the first."
            )
        baskets = parse_lines(_skip_lines(data, stated.header or 0), separator)
        if stated.header is None and not layout:
            refuse_title(baskets, data, path)
        mark = SEPARATORS.get(separator, separator)
        return replace(baskets, notes=[f"Each line was read as a basket, split at every {mark}."])


def _is_table_file(path: Path) -> bool:
    return bool(_TABLE_FILE.search(path.name))


def _is_lists(source: Any) -> bool:
    is_frame = any(hasattr(source, mark) for mark in ("columns", "tocsr", "__arrow_c_stream__"))
    is_series = hasattr(source, "to_list") and not hasattr(source, "columns")
    plain = isinstance(source, Iterable) and not isinstance(source, str | Mapping)
    return plain and (is_series or not is_frame)


def _from_lists(source: Iterable[Any]) -> Baskets:
    if isinstance(source, np.ndarray) and source.ndim == 2 and np.isin(source, (0, 1)).all():
        names = list(map(str, range(source.shape[1])))
        return tables.from_holders(map(np.flatnonzero, source.T), names, len(source))
    lists = list(source)
    kinds = set(map(type, lists))
    if not all(issubclass(k, Collection) and not issubclass(k, str | bytes) for k in kinds):
        raise InputError("Each basket must be a list or set of texts or numbers.")
    first = next(chain.from_iterable(lists), "")
    try:
        nested = pa.array(lists, pa.large_list(pa.int64() if type(first) is int else arrow.TEXT))
    except (pa.ArrowException, OverflowError, TypeError):
        spelled = [[None if item is None else str(item) for item in items] for items in lists]
        nested = pa.array(spelled, pa.large_list(arrow.TEXT))
    coded = nested.values.dictionary_encode(null_encoding="encode")
    raw = Sets(arrow.to_numpy(nested.offsets).copy(), arrow.to_numpy(coded.indices).copy())
    texts = coded.dictionary.cast(arrow.TEXT).fill_null("").to_pylist()
    return name_items(raw, texts)


def _skip_lines(data: bytes, lines: int) -> bytes:
    skipped = zip(range(lines), _LINE.finditer(data), strict=False)
    return data[max((line.end() for _, line in skipped), default=0) :]


def _head(data: bytes, separator: str) -> list[list[str]]:
    """The cells of the first lines that are not blank."""
    end = len(data) if len(data) <= _HEAD_BYTES else data.rfind(b"\n", 0, _HEAD_BYTES) + 1
    text = io.StringIO(data[:end].decode(), newline="")
    try:
        rows = zip(range(500), csv.reader(text, delimiter=separator), strict=False)
        return [[cell.strip() for cell in row] for _, row in rows if "".join(row).strip()]
    except csv.Error:
        return []


def _is_one_hot(head: list[list[str]]) -> bool:
    """Names over rows of noughts and ones, under at most a few lines of title."""
    flags = tables.YES | tables.NO
    cells = [{cell.lower() for cell in row[1:]} for row in head]
    first = next((n for n, own in enumerate(cells[:8]) if own <= flags and own - MISSING), 0)
    if not first or not all(own <= flags for own in cells[first:]):
        return False
    return {len(row) for row in head[first - 1 :]} == {len(head[-1])}


def _is_spread(head: list[list[str]]) -> bool:
    cells = set(chain.from_iterable(head[1:]))
    fits = all(len(row) <= len(head[0]) for row in head)
    return tables.is_spread(head[0]) and fits and cells.isdisjoint(filter(None, head[0]))


def _has_header(head: list[list[str]]) -> bool:
    """Whether even rows lie under words that they never use, though they repeat their own."""
    for line, header in enumerate(head[:4]):
        rows = head[line + 1 :]
        even = sum(len(row) == len(header) for row in rows) > 0.9 * len(rows)
        if len(header) < 2 or not even or not all(header[1:]):
            continue
        cells = [cell for row in rows for cell in row if cell]
        words = not any(cell.replace(".", "").isdecimal() for cell in header)
        repeats = len(rows) >= 10 and 4 * len(set(cells)) < 3 * len(cells)
        if words and set(cells).isdisjoint(header) and (repeats or tables.numbers_rows(header[0])):
            return True
    return False


def read_items(source: Any) -> list[str]:
    """The distinct names in a list, or in a file with one a line."""
    if isinstance(source, str | os.PathLike):
        lines = (line.rstrip(",; \t") for line in read_text(Path(source)).splitlines())
        source = parse_lines("\n".join(lines).encode(), "\n").items
    if not (items := in_order(item_name(str(item)) for item in source)):
        raise InputError("``items`` lists nothing. Give it one item a line.")
    return items


def write_baskets(baskets: Baskets, path: Path) -> None:
    """Write in the baskets' layout, and in the format of the path's extension."""
    if baskets.layout.kind == "lines" and not _is_table_file(path):
        write_lines(baskets, path)
    else:
        write_table(tables.to_table(baskets), path)
