"""A warm process that runs one job at a time, and is killed if it does not stop when asked."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from reticent.core.progress import on_progress
from reticent.web.store import Message

#: Seconds for a job to reach its next report of progress and stop there, which keeps it warm.
GRACE = 0.8
_TICK = 0.02
_DIED = "The work ended unexpectedly, most likely for lack of memory. Use fewer rows or columns."


class Worker:
    """Over the pipe, ``None`` asks the job to stop, and in reply says that it has ended."""

    def __init__(self, root: Path, background: bool) -> None:
        self._arguments = root, background
        self._turn = threading.Lock()
        self._process: BaseProcess | None = None

    def start(self) -> None:
        with self._turn:
            self._start()

    def close(self) -> None:
        with self._turn:
            self._kill()

    def run(self, job: Message, emit: Callable[[Message], object], stop: threading.Event) -> None:
        """Returns once the job has ended or its process is dead."""
        if self._turn.locked():
            emit({"stage": "Waiting for other work", "done": None})
        while not self._turn.acquire(timeout=_TICK):
            if stop.is_set():
                return
        try:
            self._start()
            self._pipe.send(job)
            self._relay(emit, stop)
        except (EOFError, OSError):
            self._kill()
            emit({"error": _DIED})
        finally:
            self._turn.release()

    def _relay(self, emit: Callable[[Message], object], stop: threading.Event) -> None:
        while not stop.is_set():
            if self._pipe.poll(_TICK):
                if (message := self._pipe.recv()) is None:
                    return
                emit(message)
        self._pipe.send(None)
        deadline = time.monotonic() + GRACE
        while (left := deadline - time.monotonic()) > 0 and self._pipe.poll(left):
            if self._pipe.recv() is None:
                return
        self._kill()

    def _start(self) -> None:
        if self._process and self._process.is_alive():
            return
        self._kill()
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs, *self._arguments))
        self._process.start()
        theirs.close()

    def _kill(self) -> None:
        if self._process:
            _kill_group(self._process.pid or 0)
            self._process.kill()
            self._process.join()
            self._pipe.close()
        self._process = None


def _kill_group(leader: int) -> None:
    """A job may have started processes of its own."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


class _Stopped(BaseException):
    pass


def _work(pipe: Any, root: Path, background: bool) -> None:
    _settle(root, background)
    from reticent.web.tasks import perform

    sending, latest = threading.Lock(), ("", 0.0)

    def report(stage: str, done: float | None) -> None:
        nonlocal latest
        with sending:
            if pipe.poll():
                raise _Stopped
            if stage != latest[0] or time.monotonic() > latest[1] + 0.1:
                latest = stage, time.monotonic()
                pipe.send({"stage": stage, "done": done})

    with suppress(EOFError, OSError):
        while True:
            if (job := pipe.recv()) is not None:
                with suppress(_Stopped), on_progress(report):
                    # A job may be cancelled before it starts.
                    for message in () if pipe.poll() else perform(root, **job):
                        pipe.send(message)
                pipe.send(None)
    _outlive(root)


def _settle(root: Path, background: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)
        os.nice(5 * background)
    os.environ["TMPDIR"] = tempfile.tempdir = str(root)
    os.environ["HF_HUB_OFFLINE"] = "1"
    threading.Thread(target=_outlive, args=(root,), daemon=True).start()


def _outlive(root: Path) -> None:
    """Clear up after a server that was killed outright."""
    if server := multiprocessing.parent_process():
        server.join()
        shutil.rmtree(root, ignore_errors=True)
        _kill_group(os.getpid())
        os._exit(1)
