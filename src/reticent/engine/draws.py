"""Protective randomness for work in batches, and the shuffle. No engine's generator is used."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from reticent.core.randomness import Randomness
from reticent.engine.engine import PART, Batch
from reticent.engine.pieces import Piece, whole
from reticent.engine.table import Arrays, LargeTable
from reticent.io import arrow

_ORDER = "draw"


@dataclass(frozen=True)
class Draws:
    """A stream for each batch of one step."""

    secret: bytes = field(repr=False)

    @classmethod
    def of(cls, randomness: Randomness) -> "Draws":
        return cls(randomness.words(4).tobytes())

    def __call__(self, piece: Piece) -> Randomness:
        return Randomness(piece.number, self.secret)


def shuffled(table: LargeTable, randomness: Randomness, rows: int | None = None) -> LargeTable:
    """Kept in a uniformly random order: each row goes to a random part, and each part is mixed.

    ``rows`` is at least the table's number of rows, where counting them would take a pass.
    """
    if table.mixed:
        return table
    size = table.engine.memory.rows_in_part(4 * (table.row_bytes + 12))
    parts, draws = max(math.ceil((rows or len(table)) / size), 1), Draws.of(randomness)

    def deal(piece: Piece) -> Arrays:
        stream = draws(piece)
        part = stream.integers(parts, len(piece))
        return {PART: part, _ORDER: stream.words(len(piece)).view(np.int64)}

    schema = pa.schema(table.types)

    def mix(batch: Batch, _: int) -> Batch:
        order = np.argsort(arrow.to_numpy(whole(batch[_ORDER])))
        return batch.select(schema.names).take(arrow.from_numpy(order))

    table.engine.begin("Shuffling")
    dealt = table.plain().marked(deal, {PART: pa.int32(), _ORDER: pa.int64()})
    return replace(dealt, rows=dealt.rows.map_parts(mix, schema).keep(), extras=(), mixed=True)


def sample(
    table: LargeTable, rows: int, randomness: Randomness, size: int | None = None
) -> LargeTable:
    """About so many rows, each taken with the same chance; fewer where they are long.

    ``size`` is the table's number of rows, where counting them would take a pass.
    """
    rows = min(rows, table.engine.memory.rows_in_part(10 * table.row_bytes))
    share, draws = rows / max(size or len(table), 1), Draws.of(randomness)
    return table.where(lambda piece: draws(piece).uniform(len(piece)) < share).kept()
