"""A large table on its way out: to a file, or as a stream of typed batches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reticent.core.errors import UsageError
from reticent.engine.engine import Rows
from reticent.engine.pieces import Piece
from reticent.engine.table import Arrays, LargeTable
from reticent.io import arrow, frames, tables
from reticent.io.table import Column, Table

#: Parquet's usual row group.
_GROUP_ROWS = 1 << 20


def typed_rows(table: LargeTable) -> Rows:
    """The rows under their own names, in the types that they would have in memory."""
    lists = {c.name: frames.typed(c) for c in table.columns if table.is_listed(c.name)}
    kinds = {name: (values.type, padding) for name, (values, padding) in lists.items()}
    kinds |= _common_types(table.select(name for name in table.names if name not in lists))

    def cells(piece: Piece, name: str) -> Any:
        if name in lists:
            return lists[name][0].take(arrow.from_numpy(piece.codes(name)))
        return frames.cast_texts(frames.with_nulls(piece.column(name).cells()), kinds[name][0])

    def convert(piece: Piece) -> Arrays:
        return {name: cells(piece, name) for name in kinds}

    return table.map(convert, [frames.typed_field(name, *kinds[name]) for name in table.names])


def _common_types(table: LargeTable) -> dict[str, tuple[Any, int]]:
    """The best type and padding that fit every batch of each column."""

    # A type's spelling can depend on the other values, so some sampled ones join each batch.
    some = {c.name: c.take(np.arange(0, len(c), 1 + len(c) // 2000)).cells() for c in table.columns}

    def fitting(piece: Piece) -> dict[str, list[tuple[Any, int]]]:
        found = {}
        for column in piece.table().columns:
            texts = pa.concat_arrays([some[column.name], column.stock.unique()])
            if arrow.lengths(texts).any():
                typings = frames.typings(Column(column.name, texts, None, column.origin))
                found[column.name] = [(values.type, padding) for values, padding in typings]
        return found

    common: dict[str, list[tuple[Any, int]]] = {}
    for found in table.gather(fitting) if table.columns else ():
        for name, kinds in found.items():
            common[name] = [kind for kind in common.get(name, kinds) if kind in kinds]
    return {name: common.get(name, [(arrow.TEXT, 0)])[0] for name in table.names}


@tables.write_table.register
def _write(table: LargeTable, path: Path) -> None:
    tables.check_writable(path)
    table.engine.begin("Writing")
    if tables.is_written_as_text(path):
        tables.write_as_text(_with_whole_lists(table), path)
    elif tables.is_parquet(path):
        rows = typed_rows(table)
        with (
            path.open("wb") as file,
            pq.ParquetWriter(file, rows.schema, compression="zstd") as out,
        ):
            for batch in rows.batches():
                out.write_table(batch, _GROUP_ROWS)
    else:
        raise UsageError("A table past ``memory`` is written as CSV, TSV, JSON Lines or Parquet.")


def _with_whole_lists(table: LargeTable) -> Iterator[Table]:
    """So that a column is a number or a text in every piece alike."""

    def column(piece: Piece, known: Column) -> Column:
        if not table.is_listed(known.name):
            return piece.column(known.name)
        return Column(known.name, known.dictionary, piece.codes(known.name), known.origin)

    for piece in table.pieces():
        yield Table([column(piece, known) for known in table.columns])


@tables.to_frame.register
def _to_frame(table: LargeTable) -> Any:
    return typed_rows(table).as_frame()
