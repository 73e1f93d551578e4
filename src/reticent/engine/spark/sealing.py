"""All that Spark carries for us is sealed, so its disks, logs and pages hold no personal value.

Sealing is deterministic (AES-SIV), so a batch's tag is also its checksum.
"""

import base64
import os
import pickle
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from reticent.engine.engine import Batch

TAG_BYTES = 16
_SEALED_ERROR = re.compile(r"sealed error <([\w=-]+)>")


@dataclass(frozen=True)
class Seal:
    """Its key is made for one run, and travels to the executors with each task."""

    key: bytes = field(default_factory=lambda: os.urandom(32), repr=False)

    def close(self, data: Any) -> bytes:
        return AESSIV(self.key).encrypt(data, None)

    def open(self, sealed: bytes) -> bytes:
        return AESSIV(self.key).decrypt(sealed, None)

    def close_batch(self, batch: Batch) -> bytes:
        sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
        with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
            writer.write_table(batch.combine_chunks())
        return self.close(memoryview(sink.getvalue()).cast("B"))

    def open_batch(self, sealed: bytes, names: Sequence[str] | None = None) -> Batch:
        data = self.open(sealed)
        stream = pa.ipc.open_stream(data)
        if names is None or list(names) == stream.schema.names:
            return stream.read_all()
        # Fields that are left out are not unpacked.
        wanted = sorted(map(stream.schema.get_field_index, set(names)))
        options = pa.ipc.IpcReadOptions(included_fields=wanted)
        return pa.ipc.open_stream(data, options=options).read_all().select(names)

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Spark logs a task's error in full, and another library's may quote the data."""
        try:
            yield
        except Exception as error:
            sealed = base64.urlsafe_b64encode(self.close(_pickled(error))).decode()
            raise RuntimeError(f"sealed error <{sealed}>") from None

    def open_error(self, message: str) -> Exception | None:
        """The error that a task raised, if Spark's message holds one."""
        if found := _SEALED_ERROR.search(message):
            with suppress(InvalidTag, ValueError):
                error: Exception = pickle.loads(self.open(base64.urlsafe_b64decode(found[1])))
                return error
        return None


def _pickled(error: Exception) -> bytes:
    try:
        return pickle.dumps(pickle.loads(pickle.dumps(error)))
    except Exception:
        return pickle.dumps(RuntimeError(repr(error)))
