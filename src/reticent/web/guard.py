"""Who may ask: this computer's browser, on the workbench's own page, holding the token.

A browser sends a cookie to every port of a host, so the cookie opens only the page's own code.
Data and work need the token in a header, which the page keeps where other ports cannot read it.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types report"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, port: int) -> None:
        self.token = secrets.token_urlsafe(32)
        #: Buys the token once. The browser is started with it, and so its command line, which
        #: other users can see, and its history never hold the token.
        self.ticket = secrets.token_urlsafe(32)
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._cookie_name, self._cookie = f"reticent-{port}", secrets.token_urlsafe(32)

    def link(self, secret: str) -> str:
        return f"http://{self._hosts[0]}/?token={secret}"

    def around(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            request = Request(scope)
            refusal = self._refusal(request)
            headers = dict(HEADERS)
            if not refusal and scope["path"] == "/":
                headers["Set-Cookie"] = (
                    f"{self._cookie_name}={self._cookie}; HttpOnly; SameSite=Lax"
                )

            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    MutableHeaders(scope=message).update(headers)
                await send(message)

            answer = PlainTextResponse(refusal, 403) if refusal else app
            await answer(scope, receive, send_with_headers)

        return guarded

    def _refusal(self, request: Request) -> str | None:
        host = request.headers.get("host")
        if host not in self._hosts:
            return "The workbench answers only at its own address."
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return "The workbench answers only its own page."
        if not self._admits(request):
            return "Open the link that `reticent ui` printed when it started."
        return None

    def _admits(self, request: Request) -> bool:
        path, bearer = request.scope["path"], request.headers.get("authorization", "")
        if _same(bearer, f"Bearer {self.token}"):
            return True
        if path == "/api/session" and _same(bearer, f"Bearer {self.ticket}"):
            self.ticket = secrets.token_urlsafe(32)
            return True
        if path != "/" and not path.startswith("/static/"):
            return False
        linked = request.query_params.get("token", "")
        cookie = request.cookies.get(self._cookie_name, "")
        return (
            _same(linked, self.token) or _same(linked, self.ticket) or _same(cookie, self._cookie)
        )


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
