"""The engine for Spark, which schedules, stores and moves sealed Arrow batches.

Every task is a pure function of its input, with draws keyed by the batch's number, so Spark may
repeat one after losing an executor. That is not taken on trust: a kept batch is used only if it
still has the checksum that it was first stored with.
"""

import itertools
import math
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from importlib.metadata import version
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.errors import GuaranteeError, InputError, UsageError
from reticent.core.progress import progress
from reticent.engine.engine import PART, ROWS, Batch, Engine, Found, Rows, Schema, Step, split_parts
from reticent.engine.hashing import hash_texts, part_of
from reticent.engine.memory import Memory
from reticent.engine.pieces import whole
from reticent.engine.spark.sealing import TAG_BYTES, Seal
from reticent.engine.spark.session import reworded
from reticent.io import arrow
from reticent.io.formats import parquet

SEALED_SCHEMA = "rows long, sealed binary"
#: Runs on an executor: from a partition's index and items to its new items.
Work = Callable[[int, Iterator[Any]], Iterable[Any]]
#: The same, to numbered batches of the named fields.
Reader = Callable[[int, Iterator[Any], Sequence[str]], Iterable[tuple[int, Batch]]]

#: How many batches make a partition, and how many partitions of rows are fetched at a time.
_BATCHES_IN_PARTITION, _FETCHED = 4, 2


class SparkEngine(Engine):
    def __init__(self, memory: Memory, context: Any, session: Any = None) -> None:
        """With a ``session``, a release is one of its DataFrames."""
        super().__init__(memory)
        self.context, self.session, self.seal = context, session, Seal()

    def load(self, batches: Iterable[Batch], schema: Schema) -> Rows:
        tables = filter(len, map(pa.table, batches))
        sealed = ((len(batch), self.seal.close_batch(batch)) for batch in tables)
        partitions = []
        while held := list(itertools.islice(sealed, _BATCHES_IN_PARTITION)):
            with reworded():
                partitions.append(self._partition(held))
        with reworded():
            return self.kept(self.context.union(partitions or [self._partition([])]), schema)

    def _partition(self, items: list[Any]) -> Any:
        """A broadcast waits on the driver's disk, where ``parallelize`` would fill its heap."""
        shipped = self.context.broadcast(items)
        return self.context.parallelize([], 1).mapPartitions(lambda none: [*none, *shipped.value])

    def parquet(self, paths: Sequence[Path], schema: Schema) -> Rows:
        size, rows = self.memory.batch_bytes, 0
        tasks: list[list[tuple[Path, int]]] = [[]]
        filled = 0
        for path in paths:
            facts = parquet.describe(path)[0]
            rows += facts.num_rows
            for group in range(facts.num_row_groups):
                if filled >= size:
                    tasks.append([])
                    filled = 0
                tasks[-1].append((path.resolve(), group))
                filled += facts.row_group(group).total_byte_size

        def read(index: int, _: Any, names: Sequence[str]) -> Iterable[tuple[int, Batch]]:
            batches = (b for task in tasks[index] for b in _row_group(*task, size, names))
            return enumerate(batches, index << 24)

        with reworded():
            return SparkRows(self, schema, self.context.parallelize([], len(tasks)), read, rows)

    def joined(self, several: Sequence[Any]) -> Rows:
        with reworded():
            rdd = self.context.union([rows.sealed(self.seal) for rows in several])
        return self.kept(rdd, several[0].schema)

    def kept(self, rdd: Any, schema: Schema) -> "SparkRows":
        """Store an RDD of (number of rows, sealed batch), and note each batch's checksum."""
        seal = self.seal

        def describe(_: int, items: Iterator[Any]) -> Iterable[Any]:
            return [[(rows, sealed[:TAG_BYTES]) for rows, sealed in items]]

        with reworded(seal):
            stored = self._persisted(rdd)
            noted = self.run(stored, describe).collect()
        firsts = [0, *itertools.accumulate(map(len, noted))]

        def read(index: int, items: Any, names: Sequence[str]) -> Iterator[tuple[int, Batch]]:
            for place, (note, item) in enumerate(itertools.zip_longest(noted[index], items)):
                if item is None or note != (item[0], item[1][:TAG_BYTES]):
                    raise GuaranteeError(
                        "Spark lost some rows, and they came out otherwise when it computed them "
                        "again. Nothing was released. Run it again, on an input that holds still."
                    )
                yield firsts[index] + place, seal.open_batch(item[1], names)

        total = sum(rows for partition in noted for rows, _ in partition)
        width = max(len(noted), math.ceil(firsts[-1] / _BATCHES_IN_PARTITION))
        return SparkRows(self, schema, stored, read, total, width)

    def _persisted(self, rdd: Any) -> Any:
        from pyspark import StorageLevel

        alone = self.context.master.startswith("local")
        return rdd.persist(StorageLevel.DISK_ONLY if alone else StorageLevel.DISK_ONLY_2)

    def run(self, rdd: Any, work: Work) -> Any:
        """``work`` holds lists of values and secrets, and Spark writes a large task to disk."""
        from pyspark import cloudpickle

        seal, release = self.seal, _release()
        shipped = self.context.broadcast(seal.close(cloudpickle.dumps(work)))

        def task(index: int, items: Iterator[Any]) -> Iterator[Any]:
            with seal.errors():
                if _release() != release:
                    raise UsageError(f"Install Reticent {release} on every worker of Spark's.")
                yield from pickle.loads(seal.open(shipped.value))(index, items)
            # Spark starts a new Python for the next task unless this one reads to its end.
            deque(items, 0)

        return rdd.mapPartitionsWithIndex(task)


@cache
def _release() -> str:
    return version("reticent")


def _row_group(path: Path, group: int, size: int, names: Sequence[str]) -> Iterator[Batch]:
    if not path.exists():
        raise InputError(f"A worker of Spark's has no {path}. Put it where all of them see it.")
    return (batch.select(names) for batch in parquet.batches(path, size, names, [group]))


class SparkRows(Rows):
    engine: SparkEngine

    def __init__(
        self,
        engine: SparkEngine,
        schema: Schema,
        rdd: Any,
        read: Reader,
        rows: int | None,
        width: int = 0,
    ) -> None:
        """``width`` is how many partitions a regrouping of these rows makes."""
        super().__init__(engine, schema)
        self._rdd, self._read, self._rows = rdd, read, rows
        self._width = width or rdd.getNumPartitions()

    def __len__(self) -> int:
        if self._rows is None:
            self._rows = sum(self.gather(lambda batch, _: len(batch)))
        return self._rows

    def select(self, names: Sequence[str]) -> Rows:
        schema = pa.schema([self.schema.field(name) for name in names])
        return SparkRows(self.engine, schema, self._rdd, self._read, self._rows, self._width)

    def _numbered(self) -> Work:
        read, names = self._read, self.schema.names
        return lambda index, items: (pair for pair in read(index, items, names) if len(pair[1]))

    def _each(self, emit: Callable[[Batch, int], Iterable[Any]]) -> Any:
        """An RDD of whatever is emitted for each batch."""
        batches = self._numbered()

        def work(index: int, items: Iterator[Any]) -> Iterator[Any]:
            for number, batch in batches(index, items):
                yield from emit(batch, number)

        with reworded():
            return self.engine.run(self._rdd, work)

    def map(self, step: Step, schema: Schema) -> Rows:
        batches = self._numbered()

        def read(index: int, items: Any, names: Sequence[str]) -> Iterator[tuple[int, Batch]]:
            for number, batch in batches(index, items):
                yield number, step(batch, number).select(names)

        return SparkRows(self.engine, schema, self._rdd, read, None, self._width)

    def map_parts(self, step: Step, schema: Schema) -> Rows:
        seal = self.engine.seal

        def scatter(batch: Batch, number: int) -> Iterator[Any]:
            for part, rows in split_parts(batch):
                yield (part, number), seal.close_batch(rows)

        def read(_: int, items: Any, names: Sequence[str]) -> Iterator[tuple[int, Batch]]:
            for part, pieces in itertools.groupby(items, lambda item: item[0][0]):
                batches = [seal.open_batch(sealed, names) for _, sealed in pieces]
                yield part, pa.concat_tables(batches).combine_chunks()

        with reworded():
            width = max(self._width, self.engine.context.defaultParallelism)
            # Sorted, since pieces arrive in any order and a repeated task must see the same rows.
            rdd = self._each(scatter).repartitionAndSortWithinPartitions(width, itemgetter(0))
        return SparkRows(self.engine, self.schema, rdd, read, None, width).map(step, schema)

    def count(self, names: Sequence[str]) -> Rows:
        chosen, parts = self.select(names), self._width * _BATCHES_IN_PARTITION
        # Under other names meanwhile, since PART may be one of them.
        keys = [f"key{n}" for n in range(len(names))]

        def begin(batch: Batch, _: int) -> Batch:
            counts = _grouped(batch.rename_columns(keys), keys, ([], "count_all"))
            hashes = np.zeros(len(counts), np.uint64)
            for salt, key in enumerate(keys):
                hashes += hash_texts(whole(counts[key]).cast(arrow.TEXT, safe=False), salt)
            return counts.append_column(PART, arrow.from_numpy(part_of(hashes, parts)))

        def finish(batch: Batch, _: int) -> Batch:
            return _grouped(batch, keys, (ROWS, "sum")).rename_columns([*names, ROWS])

        fields = [*zip(keys, chosen.schema.types, strict=True), (ROWS, pa.int64())]
        begun = chosen.map(begin, pa.schema([*fields, (PART, pa.int32())]))
        return begun.map_parts(finish, chosen.schema.append(pa.field(ROWS, pa.int64()))).keep()

    def sealed(self, other: Seal | None = None) -> Any:
        """An RDD of (number of rows, sealed batch), for this engine or the seal's."""
        seal = other or self.engine.seal
        return self._each(lambda batch, _: [(len(batch), seal.close_batch(batch))])

    def keep(self) -> Rows:
        return self.engine.kept(self.sealed(), self.schema)

    def batches(self) -> Iterator[Batch]:
        for _, sealed in self._fetch(self.sealed(), _FETCHED):
            yield self.engine.seal.open_batch(sealed)

    def gather(self, step: Callable[[Batch, int], Found], by_part: bool = False) -> Iterator[Found]:
        """On all executors at once, which ``batches`` is not."""
        seal = self.engine.seal
        rows: Any = self.map_parts(lambda batch, _: batch, self.schema) if by_part else self
        found = rows._each(lambda batch, number: [seal.close(pickle.dumps(step(batch, number)))])
        with reworded():
            at_once = 4 * self.engine.context.defaultParallelism
        return (pickle.loads(seal.open(sealed)) for sealed in self._fetch(found, at_once))

    def _fetch(self, rdd: Any, at_once: int) -> Iterator[Any]:
        """The one way by which anything but checksums reaches this process."""
        with reworded():
            partitions = range(rdd.getNumPartitions())
        for first in partitions[::at_once]:
            progress(self.engine.stage, first / len(partitions))
            with reworded(self.engine.seal):
                found = self.engine.context.runJob(rdd, iter, list(partitions[first:][:at_once]))
            yield from found

    def as_frame(self) -> Any:
        """Each use reads the stored rows again, and checks that they are the verified ones."""
        if not self.engine.session:
            return super().as_frame()
        from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

        seal, session = self.engine.seal, self.engine.session
        fields = from_arrow_schema(self.schema, prefer_timestamp_ntz=True)
        schema = to_arrow_schema(fields, timezone="UTC")

        def open_batches(batches: Iterator[Any]) -> Iterator[Any]:
            for batch in batches:
                for sealed in batch["sealed"]:
                    yield from seal.open_batch(sealed.as_py()).cast(schema).to_batches(10_000)

        with reworded():
            sealed = session.createDataFrame(self.sealed(), SEALED_SCHEMA, verifySchema=False)
            return sealed.mapInArrow(open_batches, fields)


def _grouped(batch: Batch, names: Sequence[str], total: tuple[Any, str]) -> Batch:
    """On one thread, which keeps the order of the groups the same each time."""
    groups = batch.group_by(list(names), use_threads=False).aggregate([total])
    [counted] = set(groups.schema.names) - set(names)
    return groups.select([*names, counted]).rename_columns([*names, ROWS])
