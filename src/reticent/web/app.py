"""The routes. Whatever touches the data is a job, and runs in a worker."""

import asyncio
import json
import mimetypes
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from reticent.core.errors import ReticentError, UsageError
from reticent.release.report.html import stylesheet
from reticent.web.store import MOST_BYTES, MOST_FILES, Message, Store, contents
from reticent.web.worker import Worker

STATIC = Path(__file__).parent / "static"
MOST_REQUEST_BYTES = 64 << 20

# Windows' registry may call it plain text, which a browser refuses to run.
mimetypes.add_type("text/javascript", ".js")


@dataclass(frozen=True)
class Workbench:
    store: Store
    workers: Mapping[str, Worker]
    token: str
    #: The upload that holds the command line's file.
    opened: Mapping[str, object] | None
    stop: Callable[[], object]

    def app(self) -> Starlette:
        routes = [
            Route("/", lambda _: FileResponse(STATIC / "index.html")),
            Route("/static/report.css", lambda _: Response(stylesheet(), media_type="text/css")),
            Mount("/static", StaticFiles(directory=STATIC)),
            Route("/api/session", self.session),
            Route("/api/quit", self.quit, methods=["POST"]),
            Route("/api/keys", self.new_key, methods=["POST"]),
            Route("/api/folders", self.new_upload, methods=["POST"]),
            Route("/api/folders/{folder}", self.upload, methods=["PUT"]),
            Route("/api/folders/{folder}", self.download),
            Route("/api/folders/{folder}", self.discard, methods=["DELETE"]),
            Route("/api/jobs/{lane}/{task}", self.job, methods=["POST"]),
        ]
        handlers = dict.fromkeys([ReticentError, ClientDisconnect], _refuse)
        return Starlette(routes=routes, exception_handlers=handlers)

    def session(self, _: Request) -> Response:
        limits = {"bytes": MOST_BYTES, "files": MOST_FILES}
        return JSONResponse({"token": self.token, "opened": self.opened, "limits": limits})

    def quit(self, _: Request) -> Response:
        return JSONResponse({}, background=BackgroundTask(self.stop))

    def new_key(self, _: Request) -> Response:
        return JSONResponse(self.store.new_key())

    def new_upload(self, _: Request) -> Response:
        return JSONResponse({"folder": self.store.new_upload()})

    async def upload(self, request: Request) -> Response:
        folder, name = request.path_params["folder"], request.query_params.get("name", "")
        try:
            path = await self.store.receive(folder, name, _length(request), request.stream())
            if path.suffix.lower() == ".zip":
                await asyncio.to_thread(self.store.unpack, path)
        except BaseException:
            self.store.discard(folder)
            raise
        return JSONResponse({"folder": folder, "names": contents(path.parent)})

    def download(self, request: Request) -> Response:
        path = self.store.pack(request.path_params["folder"])
        cleanup = BackgroundTask(self.store.discard, path.parent.name)
        return FileResponse(
            path, filename=path.name, media_type="application/octet-stream", background=cleanup
        )

    def discard(self, request: Request) -> Response:
        self.store.discard(request.path_params["folder"])
        return JSONResponse({})

    async def job(self, request: Request) -> Response:
        if _length(request) > MOST_REQUEST_BYTES:
            raise UsageError(f"A request is limited to {MOST_REQUEST_BYTES >> 20} MB.")
        try:
            worker, asked = self.workers[request.path_params["lane"]], dict(await request.json())
        except (KeyError, TypeError, ValueError, RecursionError):
            raise UsageError("The workbench does not understand this request.") from None
        job = {"task": request.path_params["task"], "folder": self.store.new_folder()}
        return _JobResponse(worker, self.store, {**job, "request": asked})


def _length(request: Request) -> int:
    if "content-length" not in request.headers or "transfer-encoding" in request.headers:
        raise UsageError("The request must state its length.")
    return int(request.headers["content-length"])


def _refuse(_: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error)}, 400)


class _JobResponse(Response):
    """A job's messages, one a line. Hanging up cancels it, so a closed tab leaves no work."""

    def __init__(self, worker: Worker, store: Store, job: Message) -> None:
        self.worker, self.store, self.job = worker, store, job

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop, stop = asyncio.get_running_loop(), threading.Event()
        messages: asyncio.Queue[Message | None] = asyncio.Queue()

        def emit(message: Message | None) -> None:
            loop.call_soon_threadsafe(messages.put_nowait, message)

        def run() -> None:
            try:
                self.worker.run(self.job, emit, stop)
                self.store.tidy(self.job["folder"])
            finally:
                emit(None)

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            stop.set()

        headers = [(b"content-type", b"application/x-ndjson")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        messages.put_nowait({"folder": self.job["folder"]})
        running, watching = loop.run_in_executor(None, run), asyncio.create_task(watch())
        try:
            while message := await messages.get():
                line = json.dumps(message).encode() + b"\n"
                await send({"type": "http.response.body", "body": line, "more_body": True})
            await send({"type": "http.response.body"})
            await running
        finally:
            stop.set()
            watching.cancel()
