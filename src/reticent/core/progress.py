"""One callback through which every job reports progress. It may raise to cancel the job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]

COMPILING = "Compiling (first run only)"

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def progress(stage: str, done: float | None = None) -> None:
    """Report a stage and, where known, the share of it that is done. Never pass data values."""
    if listener := _listener.get():
        listener(stage, done)


@contextmanager
def on_progress(listener: Listener) -> Iterator[None]:
    """Call ``listener(stage, done)`` as the jobs inside the block advance.

    Examples
    --------
    >>> stages = []
    >>> with reticent.on_progress(lambda stage, done: stages.append(stage)):
    ...     release = reticent.anonymize("examples/patients.csv")
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
