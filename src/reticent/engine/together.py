"""Several large tables as one, or in one piece of work. No row comes to this process for it."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from reticent.engine.engine import PART, Batch, Found, Rows
from reticent.engine.pieces import Field, Piece
from reticent.engine.table import Arrays, LargeTable
from reticent.io.table import Column, Table

_PACKED = "packed"
_ROWS_AT_ONCE = 20_000_000


def concatenated(tables: Sequence[LargeTable]) -> LargeTable:
    """The rows of tables with the same columns, end to end."""
    if len(tables) == 1:
        return tables[0].plain()
    columns, fields = [], {}
    for place, name in enumerate(tables[0].names):
        sampled = next((table for table in tables if not table.is_listed(name)), None)
        columns.append(sampled[name] if sampled else _merged([table[name] for table in tables]))
        length = (sampled or tables[0]).fields[name].text_bytes
        fields[name] = Field.stored(f"c{place}", sampled is None, length)
    result = replace(tables[0], columns=columns, fields=fields, extras=(), mixed=False)

    def stored(table: LargeTable) -> Rows:
        places = {n: table[n].places_in(result[n]) for n in fields if fields[n].listed}

        def step(piece: Piece) -> Arrays:
            return {
                field.name: places[n][piece.codes(n)] if field.listed else piece.column(n).cells()
                for n, field in fields.items()
            }

        return table.select(fields).plain().map(step, result.types)

    return replace(result, rows=result.engine.joined(list(map(stored, tables))))


def _merged(lists: Sequence[Column]) -> Column:
    texts = pa.concat_arrays([column.dictionary for column in lists])
    every = lists[0].with_cells(texts, None, np.concatenate([column.counts for column in lists]))
    return every.with_cells(every.dictionary, np.arange(len(every.counts)), every.counts)


def reduced(
    rows: Rows, step: Callable[[Batch, int], Found], merge: Callable[[list[Found]], Found]
) -> Rows:
    """One result that is merged from every batch's, and stays with the engine for ``opened``."""
    schema = pa.schema({PART: pa.int32(), _PACKED: pa.large_binary()})

    def packed(part: int, found: Found) -> Batch:
        return pa.table([[part], [pickle.dumps(found)]], schema=schema)

    def merged(batch: Batch, _: int) -> Batch:
        return packed(0, merge(list(map(pickle.loads, batch[_PACKED].to_pylist()))))

    # Many batches' results are first merged a few at a time.
    parts = -(-len(rows) // _ROWS_AT_ONCE)
    found = rows.map(lambda batch, n: packed(hash((n,)) % parts, step(batch, n)), schema)
    found = found.map_parts(merged, schema) if parts > 1 else found
    return found.map_parts(merged, schema).keep()


def opened(results: Sequence[Rows], work: Callable[..., Found]) -> Found:
    """Work on some results of ``reduced``, where they are. They come in this order."""
    rows = results[0].engine.joined(results) if results[1:] else results[0]

    def unpack(batch: Batch, _: int) -> Found:
        return work(*map(pickle.loads, batch[_PACKED].to_pylist()))

    (found,) = rows.gather(unpack, by_part=len(results) > 1)
    return found


def together(tables: Sequence[LargeTable], work: Callable[..., Found]) -> Found:
    """``work`` gets each table in memory, and must hold no large one. They must all fit."""
    here: dict[int, Table] = {
        place: table.collect()
        for place, table in enumerate(tables)
        if table.engine.in_one_process or not len(table)
    }

    def finish(found: dict[int, Table]) -> Found:
        return work(*(found[place] for place in sorted(found)))

    def unpack(batch: Batch, _: int) -> Found:
        return finish(here | dict(map(pickle.loads, batch[_PACKED].to_pylist())))

    away = [_packed(table, place) for place, table in enumerate(tables) if place not in here]
    if not away:
        return finish(here)
    (result,) = away[0].engine.joined(away).gather(unpack, by_part=True)
    return result


def _packed(table: LargeTable, place: int) -> Rows:
    """The whole table as one row, so that tables with different columns can share a part."""

    def pack(piece: Piece) -> Arrays:
        data = pickle.dumps((place, piece.table()))
        return {PART: np.zeros(1, np.int32), _PACKED: pa.array([data], pa.large_binary())}

    types = {PART: pa.int32(), _PACKED: pa.large_binary()}
    return table.in_one_part().map(pack, types, by_part=True)
