"""A Spark DataFrame as input. Its rows are sealed on the executors."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from reticent.core.errors import InputError, UsageError
from reticent.engine.engine import Batch, Rows
from reticent.engine.memory import Memory
from reticent.engine.spark.engine import SEALED_SCHEMA, SparkEngine
from reticent.engine.spark.session import context_for, reworded
from reticent.io.layout import check_shape


def from_frame(frame: Any, memory: Memory, master: str | None = None) -> Rows:
    """The frame is computed once, so every pass sees the same rows."""
    if type(frame).__module__.startswith("pyspark.sql.connect") or frame.isStreaming:
        raise UsageError("This takes a classic DataFrame: not Spark Connect's, and not a stream.")
    session, names = frame.sparkSession, frame.columns
    check_shape(0, len(names), "The frame")
    if len(set(names)) < len(names) or not names:
        raise InputError("The frame needs columns, each with a name of its own.")
    engine = SparkEngine(
        memory, context_for(master, memory) if master else session.sparkContext, session
    )
    seal, size = engine.seal, memory.batch_bytes

    def seal_batches(batches: Iterator[Any]) -> Iterator[Any]:
        with seal.errors():
            for batch in _joined(batches, size):
                sealed = seal.close_batch(batch.rename_columns(names).cast(schema))
                yield pa.record_batch({"rows": [len(batch)], "sealed": [sealed]})

    engine.begin("Reading")
    with reworded():
        # Spark would read a name with a dot as a path.
        frame = frame.toDF(*(f"c{n}" for n in range(len(names))))
        schema = frame.limit(0).toArrow().rename_columns(names).schema
        rdd = frame.mapInArrow(seal_batches, SEALED_SCHEMA).rdd.map(
            lambda row: (row[0], bytes(row[1]))
        )
    return engine.kept(rdd, schema)


def _joined(batches: Iterator[Any], size: int) -> Iterator[Batch]:
    """Spark's batches are small."""
    held, filled = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        if (filled := filled + batch.nbytes) >= size:
            yield pa.Table.from_batches(held)
            held, filled = [], 0
    if held:
        yield pa.Table.from_batches(held)
