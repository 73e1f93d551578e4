"""The engine for one machine: threads map batches, spill files hold them, and DuckDB groups."""

import tempfile
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from reticent.core.progress import progress
from reticent.core.scratch import sweep
from reticent.engine.engine import Batch, Engine, Rows, Schema, Step, split_parts
from reticent.engine.memory import Memory
from reticent.engine.spill import Place, Spill
from reticent.io.formats import parquet

Done = TypeVar("Done")
#: However narrow its fields, work on a row takes about so much.
_ROW_BYTES = 100
#: Computes one batch, of only the named fields, in whichever thread calls it.
Task = Callable[[], Batch]
Tasks = Callable[[Sequence[str]], Iterable[tuple[int, Task]]]


class LocalEngine(Engine):
    in_one_process = True

    def __init__(self, memory: Memory) -> None:
        super().__init__(memory)
        sweep(Path(tempfile.gettempdir()))

    def load(self, batches: Iterable[Batch], schema: Schema) -> Rows:
        return self.spilled(map(pa.table, batches), schema, Spill(packed=True))

    def parquet(self, paths: Sequence[Path], schema: Schema) -> Rows:
        def tasks(names: Sequence[str]) -> Iterator[tuple[int, Task]]:
            size = self.memory.batch_bytes
            batches = (batch for path in paths for batch in parquet.batches(path, size, names))
            for number, batch in enumerate(_merged(batches, size)):
                yield number, partial(batch.select, names)

        rows = sum(parquet.describe(path)[0].num_rows for path in paths)
        return LocalRows(self, schema, tasks, rows)

    def joined(self, several: Sequence[Any]) -> Rows:
        def tasks(names: Sequence[str]) -> Iterable[tuple[int, Task]]:
            return enumerate(task for rows in several for _, task in rows._tasks(names))

        return LocalRows(self, several[0].schema, tasks, None)

    def spilled(self, batches: Iterable[Batch], schema: Schema, spill: Spill) -> "LocalRows":
        places, rows = [], 0
        for batch in _merged(filter(len, batches), self.memory.batch_bytes):
            places.append(spill.add(batch))
            rows += len(batch)

        def tasks(names: Sequence[str]) -> Iterator[tuple[int, Task]]:
            for number, place in enumerate(places):
                yield number, partial(lambda place: spill.read(place).select(names), place)

        return LocalRows(self, schema, tasks, rows, len(places))

    def each(self, jobs: Iterable[Callable[[], Done]]) -> Iterator[Done]:
        """Each job's result, in order, with only a few under way."""
        threads = ThreadPoolExecutor(self.memory.workers)
        running: deque[Future[Done]] = deque()
        try:
            for job in jobs:
                running.append(threads.submit(job))
                if len(running) > self.memory.workers:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            pa.default_memory_pool().release_unused()


class LocalRows(Rows):
    engine: LocalEngine

    def __init__(
        self, engine: LocalEngine, schema: Schema, tasks: Tasks, rows: int | None, size: int = 0
    ) -> None:
        super().__init__(engine, schema)
        #: ``size`` is the number of tasks, where that is known.
        self._tasks, self._rows, self._size = tasks, rows, size

    def __len__(self) -> int:
        return sum(map(len, self.batches())) if self._rows is None else self._rows

    def select(self, names: Sequence[str]) -> Rows:
        schema = pa.schema([self.schema.field(name) for name in names])
        return LocalRows(self.engine, schema, self._tasks, self._rows, self._size)

    def map(self, step: Step, schema: Schema) -> Rows:
        def run(number: int, task: Task, names: Sequence[str]) -> Batch:
            batch = task()
            return (step(batch, number) if len(batch) else schema.empty_table()).select(names)

        def tasks(names: Sequence[str]) -> Iterator[tuple[int, Task]]:
            for number, task in self._tasks(self.schema.names):
                yield number, partial(run, number, task, names)

        return LocalRows(self.engine, schema, tasks, None, self._size)

    def map_parts(self, step: Step, schema: Schema) -> Rows:
        spill, places = Spill(), defaultdict[int, list[Place]](list)
        for scattered in self._results(partial(_scatter, spill)):
            for part, place in scattered:
                places[part].append(place)

        def joined(part: int) -> Batch:
            return pa.concat_tables(map(spill.read, places[part])).combine_chunks()

        def tasks(_: Sequence[str]) -> Iterator[tuple[int, Task]]:
            return ((part, partial(joined, part)) for part in sorted(places))

        return LocalRows(self.engine, self.schema, tasks, None, len(places)).map(step, schema)

    def count(self, names: Sequence[str]) -> Rows:
        from reticent.engine.duck import counting

        chosen = self.select(names)
        with counting(chosen.batches(), chosen.schema, self.engine.memory) as (batches, schema):
            return self.engine.spilled(batches, schema, Spill())

    def keep(self) -> Rows:
        return self.engine.spilled(self.batches(), self.schema, Spill())

    def batches(self) -> Iterator[Batch]:
        return filter(len, self._results(lambda batch: batch))

    def _results(self, finish: Callable[[Batch], Done]) -> Iterator[Done]:
        tasks = self._tasks(self.schema.names)
        jobs = (partial(lambda task: finish(task()), task) for _, task in tasks)
        for done, result in enumerate(self.engine.each(jobs), 1):
            progress(self.engine.stage, done / self._size if self._size else None)
            yield result


def _merged(batches: Iterable[Batch], size: int) -> Iterator[Batch]:
    """Small batches joined, in order: each has a fixed cost, and some files have thousands."""
    held: list[Batch] = []
    weight = 0
    for batch in batches:
        own = max(batch.nbytes, _ROW_BYTES * len(batch))
        if held and (weight + own > size or batch.schema != held[0].schema):
            yield pa.concat_tables(held).combine_chunks()
            held, weight = [], 0
        held.append(batch)
        weight += own
    if held:
        yield pa.concat_tables(held).combine_chunks()


def _scatter(spill: Spill, batch: Batch) -> list[tuple[int, Place]]:
    return [(part, spill.add(rows)) for part, rows in split_parts(batch)]
