"""What an engine must do for rows that do not fit in memory. All else is written once above it.

An engine sees Arrow batches and Python functions, never a model or a user's column name. Its
fields have plain names, and hold whole numbers, texts or bytes, without nulls. Only a source's own
rows, and a finished release's, have other names and types.
"""

import pickle
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from reticent.core.progress import progress
from reticent.engine.memory import Memory
from reticent.io import arrow

#: A ``pyarrow.Table`` with at least one row.
Batch: TypeAlias = Any
Schema: TypeAlias = Any
#: Gets a batch and its number, which no other batch of the same call has: protective draws are
#: keyed by it. Returns any number of rows. It may be a closure, and holds no ``Rows``.
Step = Callable[[Batch, int], Batch]
Found = TypeVar("Found")

#: The int32 field that says which part a row belongs to, and the int64 field that counts rows.
PART, ROWS = "part", "rows"
_ALONE = threading.Lock()


def alone() -> AbstractContextManager[Any]:
    """For the part of a step that must not run in two threads at once."""
    return _ALONE


def split_parts(batch: Batch) -> Iterator[tuple[int, Batch]]:
    """Each part that a batch has rows of, with those rows."""
    if not len(batch):
        return
    parts = arrow.to_numpy(batch[PART].combine_chunks())
    # NumPy sorts 16-bit numbers in linear time.
    order = np.argsort(parts.astype(np.uint16) if parts.max() < 2**16 else parts, kind="stable")
    batch, sizes = batch.take(arrow.from_numpy(order)), np.bincount(parts)
    starts = np.cumsum(sizes) - sizes
    for part in np.flatnonzero(sizes).tolist():
        yield part, batch.slice(starts[part], sizes[part])


class Rows(ABC):
    """Rows that an engine holds, or knows how to compute. A step's own errors pass through it."""

    def __init__(self, engine: "Engine", schema: Schema) -> None:
        self.engine, self.schema = engine, schema

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def select(self, names: Sequence[str]) -> "Rows": ...

    @abstractmethod
    def map(self, step: Step, schema: Schema) -> "Rows":
        """Each batch through the step, again whenever the result is read, unless it is kept."""

    @abstractmethod
    def map_parts(self, step: Step, schema: Schema) -> "Rows":
        """The same, where a batch is all rows with one ``PART``, in any order, and has its number.

        The rows that one call returns stay together and in order, which is what shuffles them.
        """

    @abstractmethod
    def count(self, names: Sequence[str]) -> "Rows":
        """The distinct combinations of these fields, and in ``ROWS`` how often each comes. Kept."""

    @abstractmethod
    def keep(self) -> "Rows":
        """Compute the rows now and never again: every reading gives the same, in the same order.

        Batches may be joined, and are never cut. They are private, and removed once nothing refers
        to them.
        """

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """Bring the rows to this process, a little at a time and in order."""

    def gather(self, step: Callable[[Batch, int], Found], by_part: bool = False) -> Iterator[Found]:
        """Something small from each batch or part, such as its counts."""
        schema = pa.schema([("found", pa.large_binary())])

        def packed(batch: Batch, number: int) -> Batch:
            data = pickle.dumps(step(batch, number))
            return pa.table([pa.array([data], pa.large_binary())], schema=schema)

        for batch in (self.map_parts if by_part else self.map)(packed, schema).batches():
            yield from map(pickle.loads, batch["found"].to_pylist())

    def as_frame(self) -> Any:
        """What Python's caller gets of a release. It loads nothing."""
        return Stream(self)


class Stream:
    """A table on disk. Arrow, Polars and DuckDB read it as they would an Arrow table."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self.schema = rows, rows.schema

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<A stream of {', '.join(self.schema.names)}: see to_batches()>"

    def to_batches(self) -> Iterator[Any]:
        """Each ``pyarrow.RecordBatch`` in turn."""
        for batch in self._rows.batches():
            yield from batch.to_batches()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        reader = pa.RecordBatchReader.from_batches(self.schema, self.to_batches())
        return reader.__arrow_c_stream__(requested_schema)


class Engine(ABC):
    #: Whether steps run in this process, in threads.
    in_one_process = False

    def __init__(self, memory: Memory) -> None:
        #: What this process, and each of the engine's own, may use.
        self.memory = memory
        self.stage = ""

    def begin(self, stage: str) -> None:
        """Name the work that follows, for progress."""
        self.stage = stage
        progress(stage)

    def cut(self, rows: Batch) -> Iterator[Batch]:
        """Into batches of the usual size."""
        step = max(len(rows) * self.memory.batch_bytes // max(rows.nbytes, 1), 1)
        return (rows.slice(start, step) for start in range(0, len(rows), step))

    @abstractmethod
    def load(self, batches: Iterable[Batch], schema: Schema) -> Rows:
        """Keep a stream that can be read only once. Its text may come dictionary-encoded."""

    @abstractmethod
    def parquet(self, paths: Sequence[Path], schema: Schema) -> Rows:
        """The rows of files that all have this schema."""

    @abstractmethod
    def joined(self, several: Sequence[Rows]) -> Rows:
        """Rows with one schema, end to end. They may be held by other engines of this kind."""
