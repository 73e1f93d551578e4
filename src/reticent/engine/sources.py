"""Whether a source is worked on in memory or by an engine, and the way in for each kind."""

import os
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from reticent.core.errors import UsageError
from reticent.engine.engine import Engine
from reticent.engine.memory import LEAST_BYTES, OWN_BYTES, Memory
from reticent.engine.needs import Needs
from reticent.io import arrow, tables
from reticent.io.databases import postgres_tables
from reticent.io.databases.postgres import Address
from reticent.io.files import MOST_BYTES, read_blocks
from reticent.io.formats import folders
from reticent.io.frames import is_spark_frame
from reticent.io.layout import MOST_CELLS, Sheet, check_shape
from reticent.io.settings import Settings
from reticent.io.table import Column, Table

if TYPE_CHECKING:
    from reticent.engine.survey import Raw

#: What work in memory takes at its peak: for each row, each cell, and each byte of the source.
_ROW_BYTES, _CELL_BYTES, _COPIES = 150, 30, 3
#: How much of a text file is looked at to judge its size, and how much a packed one grows.
_HEAD_BYTES, _GROWTH = 1 << 16, 8
_FOR_FILES = ["encoding", "sheet", "separator", "header"]


def open_source(
    source: Any,
    encoding: str | None,
    read: Any,
    limit: str | None,
    spark: str | None = None,
    prose: Collection[str] = (),
    among: int = 1,
    needs: Needs | None = None,
) -> Table:
    """A table in memory; or a ``LargeTable`` on Spark, or where ``--memory`` would not hold it.

    No value of a ``prose`` column is then brought to this process, so it must be read as it is.
    A table that is ``among`` several, to be worked on together, gets its share of the memory.
    With ``needs``, Spark's driver gets no value of the other columns.
    """
    memory, settings = Memory.parse(limit), Settings.parse(read, encoding)
    survey, share = partial(_survey, settings, prose, needs), memory.shared_by(among)
    if isinstance(source, Table):
        return tables.described(source, read)
    if address := Address.parse(source):
        with postgres_tables.reading(address) as reader:
            verbatim = not settings.are_given and reader.is_release
            if spark or reader.read_ahead(partial(_too_much, share, len(reader.names))):
                settings.refuse(_FOR_FILES, "a database")
                return survey(_load_table(reader, verbatim, _engine(memory, spark)))
            return tables.read_table(reader, encoding, read)
    if is_spark_frame(source):
        from reticent.engine.spark.frames import from_frame
        from reticent.engine.survey import Raw

        settings.refuse(_FOR_FILES, "a frame")
        return survey(Raw.of(from_frame(source, memory, spark)))
    if isinstance(source, str | os.PathLike):
        if (path := Path(source)).exists() and (spark or outgrows(path, share)):
            if not all(map(_streams, tables.list_files(path))):
                raise _cannot_stream(path, "do without ``spark``" if spark else "raise ``memory``")
            verbatim = not settings.are_given and tables.is_release(path)
            return survey(_read(path, settings, verbatim, _engine(memory, spark)))
    elif spark:
        raise UsageError("``spark`` takes files, a database's table or a Spark DataFrame.")
    return tables.read_table(source, encoding, read)


def _engine(memory: Memory, spark: str | None) -> Engine:
    if spark:
        from reticent.engine.spark.engine import SparkEngine
        from reticent.engine.spark.session import context_for

        return SparkEngine(memory, context_for(spark, memory))
    from reticent.engine.local import LocalEngine

    return LocalEngine(memory)


def _survey(settings: Settings, prose: Collection[str], needs: Needs | None, raw: "Raw") -> Table:
    if needs and not raw.rows.engine.in_one_process and len(raw.rows):
        from reticent.engine.veiling import survey_veiled

        return survey_veiled(raw, settings, needs)
    from reticent.engine.survey import survey

    return survey(raw, settings, prose)


def is_large(table: Table) -> bool:
    """Asks without importing what only a large table needs."""
    return isinstance(table, Table) and hasattr(table, "rows")


def in_one_process(table: Any) -> bool:
    """Whether work on it may start a pool of processes, which an engine's own worker must not."""
    return not is_large(table) or bool(table.engine.in_one_process)


def size_note(table: Any) -> str:
    if not table.engine.in_one_process:
        return "The table was worked on by Spark."
    memory, least = table.engine.memory, Memory(OWN_BYTES + LEAST_BYTES)
    if memory.limit < least.limit:
        return f"The table was worked on out of core, within {least}: the least that this takes."
    return f"The table was worked on out of core, within {memory} (``memory``)."


def outgrows(path: Path, memory: Memory) -> bool:
    files = tables.list_files(path)
    if not all(file.is_file() and _streams(file) for file in files):
        if memory.given and path.is_file() and _COPIES * path.stat().st_size > memory.limit:
            raise _cannot_stream(path, "raise ``memory``")
        return False
    rows, cells, size = map(sum, zip(*map(_measure, files), strict=True))
    return _too_much(memory, cells / max(rows, 1), rows, size)


def _too_much(memory: Memory, columns: float, rows: float, size: float) -> bool:
    cells = rows * columns
    needed = _ROW_BYTES * rows + _CELL_BYTES * cells + _COPIES * size
    return needed > max(memory.limit - OWN_BYTES, memory.limit / 4) or (
        cells > MOST_CELLS / 2 or size > MOST_BYTES / 2
    )


def _streams(file: Path) -> bool:
    return tables.is_delimited(file) or (tables.is_parquet(file) and file.suffix.lower() != ".gz")


def _cannot_stream(path: Path, way_out: str) -> UsageError:
    return UsageError(
        f"{path} would have to be read whole: only CSV and Parquet files are read piece by piece. "
        f"Save it as one of those, or {way_out}."
    )


def _measure(file: Path) -> tuple[float, float, float]:
    """About how many rows, cells and bytes a file holds."""
    if tables.is_parquet(file):
        from reticent.io.formats import parquet

        facts = parquet.describe(file)[0]
        return facts.num_rows, facts.num_rows * facts.num_columns, parquet.unpacked_bytes(facts)
    size = file.stat().st_size * (_GROWTH if file.suffix.lower() == ".gz" else 1)
    head = next(read_blocks(file, _HEAD_BYTES), b"")
    scale = size / max(len(head), 1)
    lines = max(head.count(b"\n"), head.count(b"\r"))
    return scale * lines, scale * (lines + max(map(head.count, b",;\t|"))), size


def _read(path: Path, settings: Settings, verbatim: bool, engine: Engine) -> "Raw":
    from reticent.engine.survey import Raw
    from reticent.io.formats import parquet

    files = tables.list_files(path)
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
    from reticent.engine.survey import Raw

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


def _load_table(reader: postgres_tables.Reader, verbatim: bool, engine: Engine) -> "Raw":
    from reticent.engine.survey import Raw

    engine.begin("Reading")
    schema = pa.schema([(f"c{n}", arrow.TEXT) for n in range(len(reader.names))])

    def batches() -> Iterator[Any]:
        for batch in reader.batches():
            yield from engine.cut(pa.table(batch.columns, schema.names))

    typed = zip(reader.names, reader.origins, strict=True)
    columns = [Column(name, [], None, origin) for name, origin in typed]
    sheet = Sheet(reader.source, columns, np.zeros(0, np.int64))
    return Raw(engine.load(batches(), schema), sheet, verbatim)


def _packed(column: Column) -> Any:
    if column.picks is None:
        return column.stock
    return pa.DictionaryArray.from_arrays(arrow.from_numpy(column.picks), column.stock)
