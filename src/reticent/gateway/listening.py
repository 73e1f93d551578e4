"""The server's socket: loopback, or else TLS."""

import asyncio
import ipaddress
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from reticent.core.errors import UsageError
from reticent.core.serving import PRIVATE_SERVER
from reticent.gateway.gateway import Gateway
from reticent.gateway.server import Limits, Service

_MOST_CONNECTIONS = 500
_SLACK_SECONDS = 30


@contextmanager
def listening(
    gateway: Gateway,
    host: str,
    port: int,
    limits: Limits,
    certificate: Path | None = None,
    key: Path | None = None,
) -> Iterator[str]:
    """Answer in the background, and yield the address."""

    class Bounded(H11Protocol):
        """Uvicorn would wait for ever on a client that never finishes its headers."""

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self.loop.call_later(limits.seconds + _SLACK_SECONDS, transport.abort)

    service = Service(gateway, limits)
    config = uvicorn.Config(
        service.app(),
        http=Bounded,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=5,
        **PRIVATE_SERVER,
    )
    try:
        config.load()
    except (ssl.SSLError, OSError):
        raise UsageError(
            "Cannot load the certificate. Give it and its private key as PEM files, in "
            "``certificate`` and ``certificate_key``."
        ) from None
    with _bind(host, port, secure=certificate is not None) as listener:
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        name = f"[{host}]" if ":" in host else host
        address = f"http{'s' * bool(certificate)}://{name}:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()
            service.close()


def _bind(host: str, port: int, *, secure: bool) -> socket.socket:
    try:
        family, _, _, _, place = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not secure and not ipaddress.ip_address(place[0]).is_loopback:
            raise UsageError(
                "Beyond this machine, tokens and answers would travel in the clear. Pass "
                "``certificate``, or leave out ``host``."
            )
        return socket.create_server(place[:2], family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "that is no host's name").partition(" (")[0]
        raise UsageError(f"Cannot listen on {host}, port {port}: {cause}.") from None
