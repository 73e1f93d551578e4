"""Share a stream of batches among all cores, once it proves long enough."""

import multiprocessing
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from itertools import chain, islice
from typing import TypeVar

from reticent.core.errors import ReticentError

#: Fewer batches than this are done before a pool could start.
POOL_FROM = 12

Batch = TypeVar("Batch")
Found = TypeVar("Found")


def map_batches(search: Callable[[Batch], Found], batches: Iterator[Batch]) -> Iterator[Found]:
    """In order, with only a few batches read ahead."""
    ahead = list(islice(batches, POOL_FROM))
    if len(ahead) < POOL_FROM or multiprocessing.current_process().daemon:
        yield from map(search, chain(ahead, batches))
        return
    # Unlike multiprocessing, loky neither forks threads nor runs the user's script again.
    from joblib.externals import loky

    if (cores := loky.cpu_count()) == 1:
        yield from map(search, chain(ahead, batches))
        return
    pool = loky.ProcessPoolExecutor(cores, initializer=_die_with, initargs=(os.getpid(),))
    running: deque[Future[Found]] = deque()
    try:
        for batch in chain(ahead, batches):
            running.append(pool.submit(search, batch))
            if len(running) > 3 * cores:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except loky.BrokenProcessPool:
        raise ReticentError(
            "A worker process was killed, perhaps for lack of memory. LOKY_MAX_CPU_COUNT=1 in the "
            "environment runs without workers."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _die_with(parent: int) -> None:
    """A killed job would otherwise leave its workers waiting for ever, with text in memory."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
