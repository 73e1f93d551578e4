"""Work on several small tables at once, without bringing a cluster's rows to this process."""

import pickle
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from reticent.engine.engine import PART, Batch, Found, Rows
from reticent.engine.pieces import Piece
from reticent.engine.table import Arrays, LargeTable
from reticent.io.table import Table

_PACKED = "packed"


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
    from reticent.engine.spark.engine import joined

    (result,) = joined(away).gather(unpack, by_part=True)
    return result


def _packed(table: LargeTable, place: int) -> Rows:
    """The whole table as one row, so that tables with different columns can share a part."""

    def pack(piece: Piece) -> Arrays:
        data = pickle.dumps((place, piece.table()))
        return {PART: np.zeros(1, np.int32), _PACKED: pa.array([data], pa.large_binary())}

    types = {PART: pa.int32(), _PACKED: pa.large_binary()}
    return table.in_one_part().map(pack, types, by_part=True)
