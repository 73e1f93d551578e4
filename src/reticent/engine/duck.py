"""Grouped counts by DuckDB, whose hash table spills to disk."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from reticent.core.errors import ReticentError, UsageError
from reticent.core.scratch import private_folder
from reticent.engine.engine import ROWS, Batch, Schema
from reticent.engine.memory import Memory
from reticent.engine.spill import no_room, spilling


class _Feed:
    """Batches as a C stream, which DuckDB pulls only as fast as it works."""

    def __init__(self, batches: Iterator[Batch], schema: Schema) -> None:
        self._batches, self._schema, self._context = batches, schema, copy_context()
        #: DuckDB would turn it into a message of its own.
        self.error: BaseException | None = None

    def _pull(self) -> Iterator[Any]:
        try:
            # DuckDB pulls from threads of its own, which know no listener for progress.
            while (batch := self._context.run(next, self._batches, None)) is not None:
                yield from batch.to_batches()
        except (Exception, KeyboardInterrupt) as error:
            self.error = error

    def __arrow_c_schema__(self) -> Any:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return pa.RecordBatchReader.from_batches(self._schema, self._pull()).__arrow_c_stream__()


@contextmanager
def counting(
    batches: Iterator[Batch], schema: Schema, memory: Memory
) -> Iterator[tuple[Iterator[Batch], Schema]]:
    """The distinct rows, each with its count, to be read inside the block."""
    feed, counts = _Feed(batches, schema), schema.append(pa.field(ROWS, pa.int64()))
    fields = ", ".join(f'"{name}"' for name in schema.names)
    with ExitStack() as stack:
        with spilling():
            folder = stack.enter_context(private_folder(Path(tempfile.gettempdir())))
        stack.enter_context(_reworded(memory))
        database = stack.enter_context(_connect(folder, memory))
        database.register("feed", feed)
        result = database.sql(f"SELECT {fields}, count(*) FROM feed GROUP BY {fields}")
        reader = result.to_arrow_reader(max(memory.batch_bytes // (8 * len(counts)), 1))
        if feed.error:
            raise feed.error
        yield (pa.table(batch.columns, counts.names).cast(counts) for batch in reader), counts
        if feed.error:
            raise feed.error


def _connect(folder: Path, memory: Memory) -> Any:
    config: dict[str, Any] = {
        "memory_limit": f"{memory.spare // 2 >> 20}MiB",
        "threads": memory.workers,
        "temp_directory": str(folder),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
        "arrow_large_buffer_size": True,
    }
    database = duckdb.connect(config=config)
    database.execute("SET enable_progress_bar = false")
    return database


@contextmanager
def _reworded(memory: Memory) -> Iterator[None]:
    """DuckDB's messages may quote data. While its result is read, they come as Arrow's."""
    try:
        yield
    except (duckdb.Error, pa.ArrowException, OSError, RuntimeError) as error:
        words = str(error).lower()
        if "interrupt" in words:
            raise KeyboardInterrupt from None
        if "io error" in words or "max_temp_directory_size" in words:
            raise no_room("the disk is full, or cannot be written") from None
        if "out of memory" in words:
            raise UsageError(
                f"Grouping the rows needs more than {memory}. Raise ``memory``."
            ) from None
        raise ReticentError(f"DuckDB could not group the rows ({type(error).__name__}).") from None
