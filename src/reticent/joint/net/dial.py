"""Connect every pair of parties over mutual TLS 1.3, whoever starts first.

A peer is whoever proves the certificate that the agreement pins for it. Anyone else who connects
is turned away, and cannot end the wait.
"""

import os
import queue
import socket
import ssl
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from reticent.core.errors import ReticentError, UsageError
from reticent.core.findings import counted
from reticent.core.progress import progress
from reticent.joint.errors import PeerError
from reticent.joint.net.identity import Card, Identity, split_address
from reticent.joint.net.network import Network

_HANDSHAKE_SECONDS = 20
_HANDSHAKES_AT_ONCE = 64
_TICK = 0.1
_WELCOME = b"\x01"


def listen(address: str) -> socket.socket:
    host, port = split_address(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {address}: {error.strerror}. Stop what uses the port or, behind a "
            "firewall that forwards it, pass this machine's own address as ``listen HOST:PORT``."
        ) from None


def calls(cards: Sequence[Card], caller: int, called: int) -> bool:
    """The later party calls the earlier, unless the earlier has no address."""
    return bool(cards[called].address) and (called < caller or not cards[caller].address)


class Switchboard:
    def __init__(self, network: Network, cards: Sequence[Card], identity: Identity) -> None:
        self._network, self._cards, self._me = network, cards, network.me
        self._peers = [peer for peer in range(len(cards)) if peer != network.me]
        self._client, self._server = _contexts(identity, [cards[peer] for peer in self._peers])
        self._events: queue.SimpleQueue[tuple[int, socket.socket] | ReticentError] = (
            queue.SimpleQueue()
        )
        self._over = threading.Event()
        self._handshakes = threading.Semaphore(_HANDSHAKES_AT_ONCE)
        self._turned_away = 0

    def connect(self, listener: socket.socket | None, wait: float) -> None:
        """Add a link to every peer, within ``wait`` seconds."""
        doorman = threading.Thread(target=self._accept, args=[listener], daemon=True)
        if listener:
            doorman.start()
        for peer in self._peers:
            if calls(self._cards, self._me, peer):
                threading.Thread(target=self._call, args=[peer, wait], daemon=True).start()
        try:
            ticks = 0
            while missing := [peer for peer in self._peers if peer not in self._network.links]:
                progress("Waiting for " + ", ".join(self._cards[peer].name for peer in missing))
                if ticks * _TICK > wait:
                    raise self._absent(missing, wait)
                self._network.raise_failure()
                try:
                    self._take(self._events.get(timeout=_TICK))
                except queue.Empty:
                    ticks += 1
        finally:
            self._over.set()
            # The port is free again only once nobody waits on it.
            if listener:
                doorman.join()

    def _take(self, event: tuple[int, socket.socket] | ReticentError) -> None:
        if isinstance(event, ReticentError):
            raise event
        peer, connection = event
        if peer in self._network.links:
            connection.close()
        else:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._network.add(peer, connection)

    def _absent(self, missing: list[int], wait: float) -> PeerError:
        names = [
            self._cards[peer].name
            + (f" (at {self._cards[peer].address})" if calls(self._cards, self._me, peer) else "")
            for peer in missing
        ]
        detail = f"Waited {wait:g} s for {', '.join(names)}."
        if self._turned_away:
            detail += (
                f" Refused {counted(self._turned_away, 'connection')} with no agreed certificate."
            )
        return PeerError(self._cards[missing[0]].name, "absent", detail=detail)

    def _call(self, peer: int, wait: float) -> None:
        card, pause = self._cards[peer], 0.01
        while not self._over.is_set():
            try:
                plain = socket.create_connection(split_address(card.address), _HANDSHAKE_SECONDS)
                plain.settimeout(wait + _HANDSHAKE_SECONDS)
                connection = self._client.wrap_socket(plain)
                if connection.getpeercert(binary_form=True) != card.der:
                    raise ssl.SSLCertVerificationError
                # In TLS 1.3 a caller hears only now that its own certificate was refused.
                if connection.recv(1) == _WELCOME:
                    return self._events.put((peer, connection))
            except ssl.SSLCertVerificationError:
                return self._events.put(PeerError(card.name, "certificate"))
            except ssl.SSLError as error:
                if "ALERT" in (error.reason or ""):
                    return self._events.put(PeerError(card.name, "refused"))
            except (OSError, UnicodeError):
                pass
            time.sleep(pause := min(1.0, pause * 1.2))
        return None

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            listener.settimeout(_TICK / 10)
            while not self._over.is_set():
                with suppress(TimeoutError, ConnectionError):
                    plain, _ = listener.accept()
                    if self._handshakes.acquire(blocking=False):
                        threading.Thread(target=self._greet, args=[plain], daemon=True).start()
                    else:
                        plain.close()

    def _greet(self, plain: socket.socket) -> None:
        callers = {self._cards[p].der: p for p in self._peers if calls(self._cards, p, self._me)}
        try:
            plain.settimeout(_HANDSHAKE_SECONDS)
            connection = self._server.wrap_socket(plain, server_side=True)
            peer = callers[connection.getpeercert(binary_form=True) or b""]
            connection.sendall(_WELCOME)
            self._events.put((peer, connection))
        except (OSError, KeyError):
            self._turned_away += 1
        finally:
            self._handshakes.release()


def _contexts(identity: Identity, peers: Sequence[Card]) -> tuple[ssl.SSLContext, ssl.SSLContext]:
    client, server = (
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
    )
    # The ssl module loads keys from files only, so the key touches the disk encrypted.
    password = os.urandom(32).hex().encode()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "party.pem").write_bytes(identity.pem(password))
        for context in (client, server):
            context.minimum_version = ssl.TLSVersion.TLSv1_3
            context.check_hostname = False
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(cadata=b"".join(card.der for card in peers))
            try:
                context.load_cert_chain(path, password=password)
            except ssl.SSLError:
                raise UsageError("The key file is damaged. Restore it from a backup.") from None
    server.num_tickets = 0
    return client, server
