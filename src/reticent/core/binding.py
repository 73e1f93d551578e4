"""The one place where a release's randomness is made, bound to its data and options.

Two releases that shared their draws would share their noise and the order of their rows, and so
undo each other. A seed with a key therefore repeats only for the very same job.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.manifest import checksum
from reticent.core.randomness import Randomness

#: These say where the work is done, or how the data is read, and not what is done to it.
_NOT_THE_JOB = ("seed", "key", "memory", "spark", "encoding", "read", "spans")
_running: ContextVar[object] = ContextVar("running")


@contextmanager
def running(command: str, options: Mapping[str, Any]) -> Iterator[None]:
    """Tell ``bound_randomness`` of the command under way, so that no option can be forgotten."""
    job = {name: value for name, value in options.items() if name not in _NOT_THE_JOB}
    token = _running.set((command, job))
    try:
        yield
    finally:
        _running.reset(token)


def bound_randomness(seed: int | None, key: bytes | None, *data: object) -> Randomness:
    """The running command's draws. ``data`` is everything that it has read."""
    randomness = Randomness(seed, key)
    if randomness.unbound:
        job = hashlib.sha256()
        for part in _parts((_running.get(), data)):
            job.update(len(part).to_bytes(8) + part)
        randomness = randomness.branch(job.hexdigest())
        randomness.unbound = False
    return randomness


def _parts(value: Any) -> Iterator[bytes]:
    """The whole of a value, of which ``repr`` would abridge arrays and tables."""
    if hasattr(value, "digest"):
        yield value.digest().encode()
    elif isinstance(value, np.ndarray):
        yield repr(value.tolist()).encode() if value.dtype.hasobject else value.tobytes()
    elif isinstance(value, Path):
        yield checksum(value).encode()
    elif is_dataclass(value):
        yield type(value).__name__.encode()
        yield from _parts([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _parts(list(value.items()))
    elif isinstance(value, list | tuple):
        yield b"%d items" % len(value)
        for item in value:
            yield from _parts(item)
    else:
        yield repr(value).encode()
