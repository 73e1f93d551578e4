"""Parquet, whose columns keep their types."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from reticent.core.errors import InputError
from reticent.io import frames, layout
from reticent.io.files import check_size, read_bytes
from reticent.io.layout import Sheet
from reticent.io.table import Table


def read(path: Path) -> Sheet:
    data = read_bytes(path)
    with _undamaged(path):
        facts, schema = _describe(pa.BufferReader(data))
        layout.check_shape(facts.num_rows, facts.num_columns, str(path))
        check_size(path, len(data), unpacked_bytes(facts))
        # Read as codes, a long text that every row repeats is held once.
        texts = [field.name for field in schema if frames.Origin(field.type).is_text]
        table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read()
        table.validate(full=True)
    return frames.read_arrow(table, str(path), schema)


def describe(path: Path) -> tuple[Any, Any]:
    """The file's metadata, and its schema."""
    with _undamaged(path):
        return _describe(path)


def unpacked_bytes(facts: Any) -> int:
    return sum(facts.row_group(n).total_byte_size for n in range(facts.num_row_groups))


def batches(
    path: Path,
    batch_bytes: int,
    names: Sequence[str] | None = None,
    groups: Sequence[int] | None = None,
) -> Iterator[Any]:
    """The file in pieces, with texts as codes. Which columns are read does not move their ends."""
    facts, schema = describe(path)
    row_bytes = 4 * facts.num_columns + unpacked_bytes(facts) / max(facts.num_rows, 1)
    rows = max(int(batch_bytes / row_bytes), 1)
    options = {
        "read_dictionary": _coded(facts, schema),
        "buffer_size": 1 << 20,
        "pre_buffer": False,
    }
    with _undamaged(path), pq.ParquetFile(path, **options) as file:
        # One row group at a time: a batch's codes end with their row group.
        for group in range(facts.num_row_groups) if groups is None else groups:
            for batch in file.iter_batches(rows, [group], names, use_threads=False):
                batch.validate(full=True)
                yield pa.Table.from_batches([batch])


def _describe(source: Any) -> tuple[Any, Any]:
    with pq.ParquetFile(source) as file:
        return file.metadata, file.schema_arrow


def _coded(facts: Any, schema: Any) -> list[str]:
    """The texts that the file itself stores as codes. To code the others again would be slow."""
    sizes: Counter[str] = Counter()
    for group in map(facts.row_group, range(facts.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            sizes[chunk.path_in_schema] += chunk.total_uncompressed_size
    texts = [field.name for field in schema if frames.Origin(field.type).is_text]
    return [name for name in texts if sizes[name] < 8 * facts.num_rows]


@contextmanager
def _undamaged(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError):
        raise InputError(f"{path} is damaged or is not Parquet. Export it again.") from None


def write(table: Table, path: Path) -> None:
    with path.open("wb") as file:
        pq.write_table(frames.to_arrow(table), file, compression="zstd")
