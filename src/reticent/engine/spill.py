"""Batches on disk, in a file that has no name: however the process ends, nothing is left."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from reticent.core.errors import UsageError
from reticent.engine.engine import Batch

#: Where a batch starts in its file, and its length.
Place = tuple[int, int]


class Spill:
    def __init__(self, *, packed: bool = False) -> None:
        with spilling():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._options = pa.ipc.IpcWriteOptions(
            compression="lz4" if packed else None, use_threads=False
        )
        self._lock, self._end = threading.Lock(), 0

    def add(self, batch: Batch) -> Place:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema, options=self._options) as writer:
            writer.write_table(batch)
        data = memoryview(sink.getvalue())
        with self._lock, spilling():
            place, self._end = (self._end, len(data)), self._end + len(data)
            self._file.seek(place[0])
            while data:
                data = data[self._file.write(data) :]
        return place

    def read(self, place: Place) -> Batch:
        with self._lock, spilling():
            self._file.seek(place[0])
            data = b""
            while len(data) < place[1]:
                data += self._file.read(place[1] - len(data))
        return pa.ipc.open_stream(data).read_all()


@contextmanager
def spilling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise no_room(os.strerror(error.errno or 0)) from None


def no_room(reason: str) -> UsageError:
    return UsageError(
        f"Cannot keep working files in {tempfile.gettempdir()}: {reason}. Nothing was written. "
        "Free some space there, or name another folder in the environment variable TMPDIR."
    )
