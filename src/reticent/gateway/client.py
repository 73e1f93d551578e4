"""An analyst's client for ``query serve``. It follows no redirect and uses no proxy."""

import http.client
import ipaddress
import json
import math
import os
import re
import ssl
from typing import Any
from urllib.parse import quote, urlsplit

from reticent.core.errors import InputError, UsageError
from reticent.privacy.budget import Refused

TOKEN_VARIABLE = "RETICENT_TOKEN"
_MOST_BYTES = 256 << 20


class Client:
    """``token`` defaults to ``RETICENT_TOKEN``. ``certificate`` is one to trust, as a PEM file."""

    def __init__(
        self,
        address: str,
        token: str | None = None,
        *,
        certificate: str | os.PathLike[str] | None = None,
        timeout: float = 600,
    ) -> None:
        try:
            self._url = url = urlsplit(address)
            self._host, self._port = url.hostname or "", url.port
        except ValueError:
            raise UsageError("An address looks like https://HOST:PORT.") from None
        if url.scheme not in ("http", "https") or not self._host or url.username or url.query:
            raise UsageError("An address looks like https://HOST:PORT.")
        if url.scheme == "http" and (certificate or not _is_loopback(self._host)):
            raise UsageError("Use https://. Plain http is for this machine, with no certificate.")
        self._token = (token or os.environ.get(TOKEN_VARIABLE, "")).strip()
        if not re.fullmatch(r"[!-~]+", self._token):
            raise UsageError(f"Put the token that the steward gave you in {TOKEN_VARIABLE}.")
        self._timeout = timeout
        try:
            self._trust = (
                ssl.create_default_context(cafile=certificate) if url.scheme == "https" else None
            )
        except OSError:
            raise UsageError(f"Cannot read {certificate} as a PEM certificate.") from None

    def ask(self, sql: str, *, purpose: str, **options: Any) -> dict[str, Any]:
        """What ``query ask --json`` prints. The options are that command's, such as ``epsilon``."""
        return self.run("ask", purpose=purpose, sql=sql, **options)

    def describe(self, *, purpose: str) -> dict[str, Any]:
        """The columns that are open for a purpose, and the budget that is left."""
        return self.run("describe", purpose=purpose)

    def run(self, task: str, **options: Any) -> dict[str, Any]:
        """Run ``learn``, ``itemsets`` or ``places`` on the server, with that command's options."""
        sent = {name: "inf" if value == math.inf else value for name, value in options.items()}
        status, body = self._post(task, json.dumps(sent).encode())
        try:
            answer = dict(json.loads(body))
            if status == 200:
                return answer
            message = str(answer.get("message") or answer["error"])
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(f"The server is busy, or is no gateway (HTTP {status}).") from None
        raise {400: UsageError, 403: Refused}.get(status, InputError)(message)

    def _post(self, task: str, body: bytes) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        host, port = self._host, self._port
        link = http.client.HTTPConnection(host, port, timeout=self._timeout)
        if self._trust:
            link = http.client.HTTPSConnection(
                host, port, timeout=self._timeout, context=self._trust
            )
        try:
            link.request("POST", f"{self._url.path.rstrip('/')}/v1/{quote(task)}", body, headers)
            response = link.getresponse()
            return response.status, response.read(_MOST_BYTES)
        except ssl.SSLCertVerificationError:
            raise InputError(
                "The server's certificate is not trusted, or is for another name. If the steward "
                "gave you one, name it in SSL_CERT_FILE, or in Python as certificate=."
            ) from None
        except (OSError, http.client.HTTPException):
            raise InputError(
                "No answer came from the server. Check its address, and ask again: an answer that "
                "was paid for is not charged twice."
            ) from None
        finally:
            link.close()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
