"""Start the workbench on loopback, and leave nothing behind when it stops."""

import signal
import socket
import tempfile
import threading
import webbrowser
from contextlib import ExitStack, suppress
from pathlib import Path

import uvicorn

from reticent.core.scratch import private_folder
from reticent.core.serving import PRIVATE_SERVER
from reticent.web.app import Workbench
from reticent.web.guard import Guard
from reticent.web.store import Store
from reticent.web.worker import Worker

#: A worker for each, so that a slow chart or audit never holds up a change of k.
LANES = ("table", "chart", "detail", "other")
_STOPS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


def serve(file: Path | None = None, *, browser: bool = True) -> None:
    """Print the link, and answer until Ctrl-C or the page's Quit."""
    with ExitStack() as cleanup:
        stopping = threading.Event()
        # A request to stop only sets a flag, so a second one cannot interrupt the clearing up.
        for number in _STOPS:
            cleanup.callback(
                signal.signal, number, signal.signal(number, lambda *_: stopping.set())
            )
        # All of it, with the lock by which a later run would know that it was abandoned.
        root = cleanup.enter_context(private_folder(Path(tempfile.gettempdir()))).parent
        store = Store(root)
        opened = store.adopt(file) if file else None
        workers = {lane: Worker(root, background=lane == "chart") for lane in LANES}
        for worker in workers.values():
            cleanup.callback(worker.close)
        listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        guard = Guard(listener.getsockname()[1])
        workbench = Workbench(store, workers, guard.token, opened, stopping.set)
        config = uvicorn.Config(
            guard.around(workbench.app()),
            timeout_graceful_shutdown=1,
            **PRIVATE_SERVER,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        workers["table"].start()
        print(f"The workbench is at {guard.link(guard.token)}\nCtrl-C stops it.", flush=True)
        if browser:
            link = guard.link(guard.ticket)
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        while thread.is_alive() and not stopping.is_set():
            thread.join(0.1)
        server.should_exit = True
        thread.join()
    # The terminal may be gone.
    with suppress(OSError):
        print("Stopped. Its uploads and results are deleted.", flush=True)
