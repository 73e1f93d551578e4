"""A folder of files with the same columns is one table, as Spark and warehouses export it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError
from reticent.io import frames, layout
from reticent.io.column import Column
from reticent.io.layout import Sheet

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def list_files(folder: Path, extensions: Iterable[str]) -> list[Path]:
    """The folder's files at any depth, without hidden ones, markers and manifests."""
    endings = tuple(ending + packed for ending in extensions for packed in ("", ".gz"))
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(part[0] in "._" and "=" not in part for part in file.relative_to(folder).parts)
        and not file.name.endswith(".release.json")
    ]
    if strays := [file for file in files if not file.name.lower().endswith(endings)]:
        raise InputError(
            f"{strays[0]} is neither CSV nor Parquet, so it cannot be part of the table in "
            f"{folder}. Move it out."
        )
    if not files:
        raise InputError(f"The folder {folder} holds no CSV or Parquet file. Name another.")
    return files


def keys_of(file: Path, folder: Path) -> dict[str, str]:
    """The columns that subfolders such as ``year=2024`` stand for."""
    pairs = (part.partition("=") for part in file.relative_to(folder).parts[:-1])
    return {
        unquote(name): "" if value == _NO_VALUE else unquote(value)
        for name, equals, value in pairs
        if equals
    }


def with_keys(sheet: Sheet, keys: dict[str, str]) -> Sheet:
    rows, present = np.zeros(len(sheet.lines), np.int32), {c.name for c in sheet.columns}
    sheet.columns += [Column.from_codes(n, [v], rows) for n, v in keys.items() if n not in present]
    return sheet


class Joining:
    """Puts each sheet's columns in the first one's order, and sums up what was noted of them."""

    def __init__(self, source: str) -> None:
        #: Its columns have no rows.
        self.whole = Sheet(source, [], np.zeros(0, np.int64))
        self._first = ""

    def add(self, sheet: Sheet) -> list[Column]:
        whole = self.whole
        if not self._first:
            self._first, whole.separator = sheet.source, sheet.separator
            whole.columns = [Column(c.name, [], None, c.origin) for c in sheet.columns]
        columns = self._in_order(sheet)
        for known, column in zip(whole.columns, columns, strict=True):
            known.origin = _common(known.origin, column.origin)
        whole.notes += [note for note in sheet.notes if note not in whole.notes]
        whole.skipped += sheet.skipped
        return list(map(frames.with_midnight, columns))

    def _in_order(self, sheet: Sheet) -> list[Column]:
        wanted, found = ([c.name.casefold() for c in s.columns] for s in (self.whole, sheet))
        if wanted == found:
            return sheet.columns
        if Counter(wanted) != Counter(found) or len(set(wanted)) < len(wanted):
            raise InputError(
                f"{sheet.source} and {self._first} have different columns, so they are not one "
                "table. Move one out of the folder, or give both the same header."
            )
        return [sheet.columns[found.index(name)] for name in wanted]


def _common(one: frames.Origin | None, other: frames.Origin | None) -> frames.Origin | None:
    """Where files disagree on a column's type, it is read as a CSV's would be."""
    if one is None or other is None:
        return None
    one, other = one.plain, other.plain
    return one if one.type == other.type else None


def join_sheets(sheets: Iterator[Sheet], source: str) -> Sheet:
    joining, parts, rows = Joining(source), [], 0
    for sheet in sheets:
        parts.append([column.cells() for column in joining.add(sheet)])
        layout.check_shape(rows := rows + len(sheet.lines), len(sheet.columns), source)
    columns = [
        Column(known.name, pa.concat_arrays(texts), None, known.origin)
        for known, *texts in zip(joining.whole.columns, *parts, strict=True)
    ]
    return replace(joining.whole, columns=list(map(frames.as_dates, columns)))
