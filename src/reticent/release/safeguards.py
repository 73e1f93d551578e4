"""What every release is held to: bound randomness, a verifier's word, and rows in random order.

Commands draw from ``bound_randomness`` and report to ``require_verified``. ``Release`` then calls
``cleared``, which refuses data that skipped either, and shuffles it.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.errors import GuaranteeError
from reticent.core.manifest import Guarantee, checksum
from reticent.core.randomness import Randomness
from reticent.engine.sources import is_large

#: These say where the work is done, or how the data is read, and not what is done to it.
_NOT_THE_JOB = ("seed", "key", "memory", "spark", "encoding", "read", "spans")
_REPORT_IT = "This is a fault in Reticent: please report it. Another method may work meanwhile."


@dataclass
class _Run:
    command: str
    options: Mapping[str, Any]
    verified: bool = False


_run: ContextVar[_Run | None] = ContextVar("run", default=None)


@contextmanager
def running(command: str, options: Mapping[str, Any]) -> Iterator[None]:
    """Every command runs inside this, so that none can forget one of its options."""
    token = _run.set(_Run(command, {n: v for n, v in options.items() if n not in _NOT_THE_JOB}))
    try:
        yield
    finally:
        _run.reset(token)


def bound_randomness(seed: int | None, key: bytes | None, *data: object) -> Randomness:
    """The running command's draws. ``data`` is everything that it has read.

    Two releases that shared their draws would share their noise and the order of their rows, and
    so undo each other. A seed with a key therefore repeats only for the very same job.
    """
    randomness = Randomness(seed, key)
    if randomness.unbound and (run := _run.get()):
        job = hashlib.sha256()
        for part in _parts((run.command, run.options, data)):
            job.update(len(part).to_bytes(8) + part)
        randomness = randomness.branch(job.hexdigest())
        randomness.unbound = False
    return randomness


def require_verified(breaches: Sequence[str], advice: str = _REPORT_IT) -> None:
    """Takes what a verifier found wrong with the output, in sentences that hold no value."""
    if breaches:
        found = " ".join(breaches)
        raise GuaranteeError(
            f"The result failed its check, so nothing was released. {found} {advice}"
        )
    if run := _run.get():
        run.verified = True


def cleared(data: Any, guarantee: Guarantee, randomness: Randomness, *, shuffle: bool) -> Any:
    """The data as it may leave."""
    if randomness.unbound:
        raise AssertionError("A release must draw from bound_randomness.")
    if guarantee.kind == "checked" and not ((run := _run.get()) and run.verified):
        raise AssertionError("A checked guarantee must go through require_verified.")
    return in_random_order(data, randomness.branch("order")) if shuffle else data


def in_random_order(data: Any, randomness: Randomness) -> Any:
    if is_large(data):
        from reticent.engine.draws import shuffled

        return shuffled(data, randomness)
    return data.shuffled(randomness)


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
