"""Run every party as a process on this machine, over loopback and the same TLS as a real run.

The pipes between this process and its own children carry pickles. Nothing from a socket does.
"""

import os
import pickle
import queue
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, Self

from reticent.core.errors import ReticentError, safe_to_show
from reticent.core.progress import on_progress, progress
from reticent.joint.errors import PeerError
from reticent.joint.net.identity import Identity
from reticent.joint.session import Participation, Seat
from reticent.joint.terms.agreement import Agreement

_START = "from reticent.joint.rehearsal import serve; serve()"


class Stage:
    """The processes. They start at once, so that they load while the files are read."""

    def __init__(self, count: int) -> None:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [sys.executable, "-P", "-c", _START]
        # BLAS threads spin while they wait, so parties that each took every core would crawl.
        threads = str(max((os.cpu_count() or 1) // count, 1))
        environment = {"OPENBLAS_NUM_THREADS": threads, **os.environ}
        self._children = [subprocess.Popen(command, env=environment, **pipes) for _ in range(count)]
        self._events: queue.SimpleQueue[tuple[int, str, Any]] = queue.SimpleQueue()
        for number, child in enumerate(self._children):
            threading.Thread(target=self._hear, args=[number, child.stdout], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self._children:
            child.kill()
            child.wait()
            with suppress(OSError):
                child.stdin and child.stdin.close()

    def addresses(self) -> list[str]:
        ports = self._gather([f"process {n + 1}" for n in range(len(self._children))])
        return [f"127.0.0.1:{port}" for port in ports]

    def play(
        self,
        agreement: Agreement,
        identities: Sequence[Identity],
        data: Sequence[Any],
        seed: int | None,
    ) -> list[Participation]:
        for child, identity, own in zip(self._children, identities, data, strict=True):
            with suppress(BrokenPipeError):
                _tell(child.stdin, (agreement, identity, own, seed))
        return self._gather(agreement.names)

    def _gather(self, names: Sequence[str]) -> list[Any]:
        """One answer from each. A party's own failure explains more than its peers' do."""
        answers: dict[int, Any] = {}
        second_hand = []
        while len(answers) < len(names):
            number, kind, content = self._events.get()
            if kind == "progress":
                if number == 0:
                    progress(*content)
            elif number not in answers:
                if kind == "failed":
                    error_type, message = content
                    raise error_type(f"{names[number]}: {message}")
                answers[number] = content
                if kind == "peer failed":
                    second_hand.append(content)
        if second_hand:
            raise ReticentError(second_hand[0])
        return [answers[number] for number in range(len(names))]

    def _hear(self, number: int, pipe: IO[bytes]) -> None:
        with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                kind, content = pickle.load(pipe)
                self._events.put((number, kind, content))
        self._events.put(
            (number, "failed", (ReticentError, "its process ended, perhaps out of memory."))
        )


def serve() -> None:
    """One child's life."""
    out, listener = sys.stdout.buffer, socket.create_server(("127.0.0.1", 0))
    with suppress(KeyboardInterrupt, EOFError, BrokenPipeError):
        _tell(out, ("port", listener.getsockname()[1]))
        agreement, identity, data, seed = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_leave_with_parent, daemon=True).start()
        try:
            with on_progress(lambda *state: _tell(out, ("progress", state))):
                done = Seat(agreement, identity, listen=listener).take_part(data, seed=seed)
            _tell(out, ("done", done))
        except PeerError as error:
            _tell(out, ("peer failed", error.message))
        except Exception as failure:
            shown = safe_to_show(failure)
            _tell(out, ("failed", (type(shown), shown.message)))


def _leave_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _tell(pipe: IO[bytes] | None, message: Any) -> None:
    assert pipe
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
