"""One batch of a large table, as columns that the in-memory code can work on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.arrays import Array, Ints
from reticent.engine.engine import ROWS, Batch
from reticent.io import arrow
from reticent.io.table import Column, Table

_SHORT_TEXT = 30


@dataclass(frozen=True)
class Field:
    """Where a column's cells are among an engine's rows."""

    #: The field that holds them once they are stored.
    name: str
    #: Whether all the column's values are known, so that a cell is stored as its code.
    listed: bool
    inputs: Sequence[str]
    #: From a batch and its number: each cell's row in the list of values, or else the cells.
    read: Callable[[Batch, int], Any]
    #: The mean length of an unlisted column's cells, or a guess.
    text_bytes: int = _SHORT_TEXT

    @classmethod
    def stored(cls, name: str, listed: bool, text_bytes: int = _SHORT_TEXT) -> "Field":
        def read(batch: Batch, _: int) -> Any:
            cells = whole(batch[name])
            return arrow.to_numpy(cells) if listed else Column("", cells, None)

        return cls(name, listed, [name], read, text_bytes)


def whole(cells: Any) -> Any:
    """A batch's field as one array."""
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def number_type(bound: int) -> Any:
    """The narrowest type for numbers below the bound."""
    return pa.from_numpy_dtype(np.min_scalar_type(-max(bound, 1)))


def to_batch(arrays: Mapping[str, Any], schema: Any) -> Batch:
    """From NumPy's or Arrow's arrays, by field."""
    given = (arrays[name] for name in schema.names)
    cells = [arrow.from_numpy(array) if isinstance(array, np.ndarray) else array for array in given]
    pairs = zip(cells, schema.types, strict=True)
    return pa.Table.from_arrays([array.cast(kind) for array, kind in pairs], schema=schema)


class Piece:
    def __init__(self, lists: Table, fields: Mapping[str, Field], batch: Batch, number: int):
        self._lists, self._fields, self._batch, self.number = lists, fields, batch, number
        self._cells: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self._batch)

    @property
    def weights(self) -> Ints | None:
        return self.extra(ROWS) if ROWS in self._batch.schema.names else None

    def extra(self, name: str) -> Array:
        """A field of numbers that is no column."""
        return arrow.to_numpy(whole(self._batch[name]))

    def codes(self, name: str) -> Ints:
        """Each cell's place among all values of a listed column, whichever batch this is."""
        return np.asarray(self._lists[name].codes.take(self._read(name)))

    def column(self, name: str) -> Column:
        known = self._lists[name]
        if self._fields[name].listed:
            return (
                known.with_cells(known.dictionary, known.codes)
                .take(self._read(name))
                .weighted(self.weights)
            )
        cells = self._read(name)
        return known.with_cells(cells.stock, cells.picks, self.weights)

    def table(self, names: Iterable[str] | None = None) -> Table:
        """Just these columns, or all."""
        chosen = self._lists.names if names is None else names
        return self._lists.with_columns(list(map(self.column, chosen)))

    def stored(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """The same as an engine stores them, by field."""
        fields = {n: self._fields[n] for n in (self._lists.names if names is None else names)}
        return {
            field.name: self.codes(name) if field.listed else self.column(name).cells()
            for name, field in fields.items()
        }

    def _read(self, name: str) -> Any:
        if name not in self._cells:
            self._cells[name] = self._fields[name].read(self._batch, self.number)
        return self._cells[name]
