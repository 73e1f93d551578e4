"""The gateway over HTTP: ``POST /v1/TASK`` with a bearer token, and JSON both ways.

A refusal's words go to the analyst. Any other failure goes only to the steward's terminal, since
its message may name a file or a line of the data.
"""

import asyncio
import json
import math
import sys
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from reticent.core.errors import GuaranteeError, ReticentError, UsageError
from reticent.core.mentions import as_flag, spelled
from reticent.gateway import tasks
from reticent.gateway.gateway import Gateway
from reticent.privacy.ledger import Request as Logged
from reticent.release.report.terminal import printable

MOST_BYTES = 64 << 10
_SENDING_SECONDS = 10
_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff", "connection": "close"}


@dataclass(frozen=True)
class Limits:
    seconds: float
    #: Requests by each analyst in any minute.
    rate: int


class Service:
    def __init__(self, gateway: Gateway, limits: Limits) -> None:
        self._gateway, self._limits = gateway, limits
        self._recent: dict[str, deque[float]] = defaultdict(deque)
        # One thread for each analyst, so that nobody's questions wait on another's.
        self._workers: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))

    def app(self) -> Starlette:
        def failed(_: Request, error: Any) -> Response:
            # A client of ours spells the options in "message" for its own user.
            body = {"error": spelled(error.detail, as_flag), "message": error.detail}
            return _json(body, error.status_code, error.headers)

        routes = [Route("/v1/{task}", self._handle, methods=["POST"])]
        return Starlette(routes=routes, exception_handlers={HTTPException: failed})

    def close(self) -> None:
        for worker in self._workers.values():
            worker.shutdown(cancel_futures=True)

    async def _handle(self, request: Request) -> Response:
        try:
            analyst = await run_in_threadpool(
                self._identify, request.headers.get("authorization", "")
            )
            self._count(analyst)
            options = await _read(request)
            work = self._workers[analyst].submit(
                self._answer, analyst, request.path_params["task"], options
            )
            return await asyncio.wait_for(asyncio.wrap_future(work), self._limits.seconds)
        except HTTPException:
            raise
        except TimeoutError:
            raise HTTPException(
                504,
                f"No answer within the limit of {self._limits.seconds:g} seconds. Work that had "
                "begun is still charged and stored: ask again later, and it costs nothing more.",
            ) from None
        except (UsageError, GuaranteeError) as error:
            raise HTTPException(
                400 if isinstance(error, UsageError) else 403, error.message
            ) from None
        except Exception as error:
            cause = error.message if isinstance(error, ReticentError) else type(error).__name__
            print("Error:", printable(spelled(cause, as_flag)), file=sys.stderr, flush=True)
            raise HTTPException(503, "The gateway cannot answer now. Tell the steward.") from None

    def _identify(self, authorization: str) -> str:
        scheme, _, token = authorization.partition(" ")
        holder = None
        if scheme.lower() == "bearer":
            policy, ledger = self._gateway.open()
            holder = ledger.holder(token.strip())
        if holder is None or holder not in policy.analysts:
            message = "The token is missing, wrong or revoked. Ask the steward for a new one."
            raise HTTPException(401, message, {"www-authenticate": "Bearer"})
        return holder

    def _count(self, analyst: str) -> None:
        recent, now = self._recent[analyst], time.monotonic()
        while recent and recent[0] <= now - 60:
            recent.popleft()
        if len(recent) >= self._limits.rate:
            wait = math.ceil(recent[0] + 60 - now)
            message = f"Past the limit of {self._limits.rate} requests a minute. Wait {wait} s."
            raise HTTPException(429, message, {"retry-after": str(wait)})
        recent.append(now)

    def _answer(self, analyst: str, task: str, options: Any) -> Response:
        if not isinstance(options, dict) or not isinstance(options.get("purpose"), str):
            self._gateway.open()[1].record(Logged(analyst, "(malformed)"), "refused")
            raise UsageError('Send one JSON object, with a "purpose" and the task\'s options.')
        session = self._gateway.session(analyst, options.pop("purpose"))
        return _json(tasks.run(session, task, options))


async def _read(request: Request) -> Any:
    """The body's JSON, or None."""
    body = b""
    try:
        async with asyncio.timeout(_SENDING_SECONDS):
            async for part in request.stream():
                if len(body := body + part) > MOST_BYTES:
                    raise HTTPException(413, f"A request is at most {MOST_BYTES >> 10} kB.")
        return json.loads(body)
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"Send the request within {_SENDING_SECONDS} seconds.") from None
    except (ValueError, RecursionError):
        return None


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    text = json.dumps(content, allow_nan=False)
    return Response(text, status, {**_HEADERS, **(headers or {})}, "application/json")
