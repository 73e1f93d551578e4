"""Rehearsals in threads: the real seats, TLS and tasks, without the cost of starting processes."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

from reticent.io.table import Column, Table
from reticent.joint.commands import parties as commands
from reticent.joint.errors import PeerError
from reticent.joint.session import Seat


def table(**columns):
    return Table(
        [Column.from_texts(name, list(map(str, cells))) for name, cells in columns.items()]
    )


def together(*calls):
    """Each call's result, or the error that it raised."""
    with ThreadPoolExecutor(len(calls)) as pool:
        futures = [pool.submit(call) for call in calls]
    return [future.exception() or future.result() for future in futures]


class ThreadStage:
    #: The last rehearsal's agreement, and what each party had at its end.
    agreement = done = None

    def __init__(self, count):
        self.listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for listener in self.listeners:
            listener.close()

    def addresses(self):
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in self.listeners]

    def play(self, agreement, identities, data, seed):
        def part(identity, listener, own):
            seat = Seat(agreement, identity, listen=listener, wait=30)
            return lambda: seat.take_part(own, all_prepared.wait, seed)

        all_prepared = threading.Barrier(len(identities))

        def guarded(call):
            def run():
                try:
                    return call()
                except Exception:
                    all_prepared.abort()
                    raise

            return run

        done = together(*map(guarded, map(part, identities, self.listeners, data)))
        if errors := [error for error in done if isinstance(error, Exception)]:
            raise min(errors, key=lambda e: isinstance(e, PeerError | threading.BrokenBarrierError))
        ThreadStage.agreement, ThreadStage.done = agreement, done
        return done


def rehearse(task, *tables, **options):
    """``joint_local``. Parties are named party1, party2 and so on."""
    with patch.object(commands, "Stage", ThreadStage):
        return commands.joint_local(task, *tables, **options)


def rows_of(result):
    return list(zip(*(column.texts() for column in result.data.columns), strict=True))
