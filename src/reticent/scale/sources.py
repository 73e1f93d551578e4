"""Whether a source is worked on in memory or by an engine, and the way in for each kind."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from reticent.core.errors import UsageError
from reticent.formats import arrow, folders, tables
from reticent.formats.files import MOST_BYTES, read_blocks
from reticent.formats.layout import MOST_CELLS, check_shape
from reticent.formats.settings import Settings
from reticent.formats.table import Column, Table
from reticent.scale.engine import Engine, Rows
from reticent.scale.memory import OWN_BYTES, Memory

if TYPE_CHECKING:
    from reticent.scale.survey import Raw

#: What work in memory takes at its peak: for each row, each cell, and each byte of the source.
_ROW_BYTES, _CELL_BYTES, _COPIES = 150, 30, 3
#: How much of a text file is looked at to judge its size, and how much a packed one grows.
_HEAD_BYTES, _GROWTH = 1 << 16, 8


def open_source(source: Any, encoding: str | None, read: Any, limit: str | None) -> Table:
    """A table in memory, or a ``LargeTable`` where that would not fit under ``--memory``."""
    memory = Memory.parse(limit)
    is_file = isinstance(source, str | os.PathLike) and Path(source).exists()
    if not isinstance(source, Rows) and not (is_file and _outgrows(Path(source), memory)):
        return tables.read_table(source, encoding, read)
    from reticent.scale.local import LocalEngine
    from reticent.scale.survey import Raw, survey

    settings = Settings.parse(read, encoding)
    if isinstance(source, Rows):
        settings.refuse(["encoding", "sheet", "separator", "header"], "a frame")
        return survey(Raw.of(source), settings)
    verbatim = not read and tables.is_release(Path(source))
    return survey(_read(Path(source), settings, verbatim, LocalEngine(memory)), settings)


def is_large(table: Table) -> bool:
    """Asks without importing what only a large table needs."""
    return hasattr(table, "rows")


def needs_memory(what: str, table: Any) -> UsageError:
    """For what cannot be done to a large table."""
    return UsageError(
        f"{what} works only in memory, and this table needs more than {table.engine.memory}. "
        "Raise --memory, or do without."
    )


def size_note(table: Any) -> str:
    return f"The table was worked on out of core, within {table.engine.memory} (--memory)."


def _outgrows(path: Path, memory: Memory) -> bool:
    files = tables.list_files(path)
    if not all(file.is_file() and _streams(file) for file in files):
        if memory.given and path.is_file() and _COPIES * path.stat().st_size > memory.limit:
            raise _cannot_stream(path)
        return False
    rows, cells, size = map(sum, zip(*map(_measure, files), strict=True))
    needed = _ROW_BYTES * rows + _CELL_BYTES * cells + _COPIES * size
    return needed > max(memory.limit - OWN_BYTES, memory.limit / 4) or (
        cells > MOST_CELLS / 2 or size > MOST_BYTES / 2
    )


def _streams(file: Path) -> bool:
    return tables.is_delimited(file) or (tables.is_parquet(file) and file.suffix.lower() != ".gz")


def _cannot_stream(path: Path) -> UsageError:
    return UsageError(
        f"{path} would have to be read whole: only CSV and Parquet files are read piece by piece. "
        "Save it as one of those, or raise --memory."
    )


def _measure(file: Path) -> tuple[float, float, float]:
    """About how many rows, cells and bytes a file holds."""
    if tables.is_parquet(file):
        from reticent.formats import parquet

        facts = parquet.describe(file)[0]
        return facts.num_rows, facts.num_rows * facts.num_columns, parquet.unpacked_bytes(facts)
    size = file.stat().st_size * (_GROWTH if file.suffix.lower() == ".gz" else 1)
    head = next(read_blocks(file, _HEAD_BYTES), b"")
    scale = size / max(len(head), 1)
    lines = max(head.count(b"\n"), head.count(b"\r"))
    return scale * lines, scale * (lines + max(map(head.count, b",;\t|"))), size


def _read(path: Path, settings: Settings, verbatim: bool, engine: Engine) -> "Raw":
    from reticent.formats import parquet
    from reticent.scale.survey import Raw

    files = tables.list_files(path)
    if not all(map(_streams, files)):
        raise _cannot_stream(path)
    keyed = path.is_dir() and any(folders.keys_of(file, path) for file in files)
    if all(map(tables.is_parquet, files)) and not keyed:
        tables.refuse_for_parquet(settings)
        first, *others = (parquet.describe(file)[1] for file in files)
        check_shape(0, len(first), str(path))
        if all(map(first.equals, others)) and len(set(first.names)) == len(first):
            return Raw.of(engine.parquet(files, first), str(path), verbatim)
    return _load(path, settings, verbatim, engine)


def _load(path: Path, settings: Settings, verbatim: bool, engine: Engine) -> "Raw":
    """Through the readers that a small file goes through, a block at a time."""
    from reticent.scale.survey import Raw

    engine.begin("Reading")
    joining = folders.Joining(str(path))
    sheets = tables.read_sheets(path, settings, verbatim, engine.memory.batch_bytes)
    blocks: Iterator[list[Column]] = map(joining.add, sheets)
    first = next(blocks, [])
    schema = pa.schema([(f"c{n}", arrow.TEXT) for n in range(len(first))])
    batches = (
        pa.table(list(map(_packed, columns)), schema.names) for columns in chain([first], blocks)
    )
    return Raw(engine.load(batches, schema), replace(joining.whole), verbatim)


def _packed(column: Column) -> Any:
    if column.picks is None:
        return column.stock
    return pa.DictionaryArray.from_arrays(arrow.from_numpy(column.picks), column.stock)
