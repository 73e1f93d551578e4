"""Choose a back end, and rehearse a program with every party in this process."""

import itertools
import socket
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from reticent.core.errors import UsageError
from reticent.joint.engine.authenticated import Authenticated
from reticent.joint.engine.clear import Clear
from reticent.joint.engine.dealer import Dealer
from reticent.joint.engine.dealt import Dealt
from reticent.joint.engine.pairwise import Pairwise
from reticent.joint.engine.party import Party
from reticent.joint.engine.protocol import Protocol
from reticent.joint.errors import PeerError
from reticent.joint.net.network import Network

Returned = TypeVar("Returned")

BACKENDS: dict[str, type[Protocol]] = {
    "ot": Pairwise,
    "dealer": Dealt,
    "malicious": Authenticated,
    "clear": Clear,
}
MAX_PARTIES = 16
RING_BITS = (64, 128, 192, 256, 320, 384, 448, 512)


def has_dealer(backend: str) -> bool:
    return issubclass(BACKENDS[backend], Dealt)


@contextmanager
def computing(network: Network, backend: str, holders: Sequence[int], bits: int) -> Iterator[Party]:
    """This party's side. A dealer, if the back end has one, is the network's last member."""
    protocol = BACKENDS[backend](network, len(network.names) - has_dealer(backend), holders, bits)
    yield Party(protocol)
    protocol.finish()


def deal(network: Network, backend: str, bits: int) -> None:
    """The dealer's side."""
    Dealer(network, bits, authenticated=not BACKENDS[backend].trusts_inputs).serve()


def simulate(
    program: Callable[[Party], Returned],
    parties: int | Sequence[str] = 3,
    *,
    backend: str = "ot",
    bits: int = 128,
    holders: Sequence[int] | None = None,
) -> list[Returned]:
    """Run ``program(party)`` for each party in a thread, and return what each returned.

    It runs the real protocols without TLS, for developing and testing: it protects nothing.
    """
    names = [f"party{n}" for n in range(parties)] if isinstance(parties, int) else list(parties)
    holding = list(range(len(names)) if holders is None else holders)
    if backend not in BACKENDS or bits not in RING_BITS or not 2 <= len(holding) <= MAX_PARTIES:
        raise UsageError(
            f"backend is one of {', '.join(BACKENDS)}; bits is a multiple of 64 up to 512; "
            f"and 2 to {MAX_PARTIES} parties hold data."
        )
    members = [*names, "the dealer"] if has_dealer(backend) else names
    sockets: list[dict[int, socket.socket]] = [{} for _ in members]
    for first, second in itertools.combinations(range(len(members)), 2):
        sockets[first][second], sockets[second][first] = socket.socketpair()

    def play(me: int) -> Any:
        with Network(members, me, sockets[me]) as network:
            if me == len(names):
                return deal(network, backend, bits)
            with computing(network, backend, holding, bits) as party:
                return program(party)

    with ThreadPoolExecutor(len(members)) as pool:
        futures = [pool.submit(play, me) for me in range(len(members))]
    if errors := [error for future in futures if (error := future.exception())]:
        raise min(errors, key=lambda error: isinstance(error, PeerError))
    return [future.result() for future in futures[: len(names)]]
