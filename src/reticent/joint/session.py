"""One party's side of a run: check its data, meet the others, compute, and keep the log."""

import hashlib
import os
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError, UsageError
from reticent.core.progress import progress
from reticent.core.publish import PathLike
from reticent.core.randomness import Randomness
from reticent.joint.engine.backends import computing, deal
from reticent.joint.engine.party import Party
from reticent.joint.errors import PeerError
from reticent.joint.net import dial
from reticent.joint.net.identity import Identity, read_identity
from reticent.joint.net.network import TIMEOUT, Network
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.registry import task_of
from reticent.joint.tasks.run import Run
from reticent.joint.tasks.task import TaskResult
from reticent.joint.terms.agreement import Agreement, read_agreement
from reticent.joint.terms.log import RunLog

#: Raised with every change to what travels, so that unlike releases refuse each other.
WIRE_VERSION = 3
WAIT = 600.0


@dataclass
class Participation:
    """What a party has after a run."""

    outcome: TaskResult | None = None
    opened: Sequence[str] = ()
    notes: Sequence[str] = ()
    matched: tuple[int, dict[str, int]] | None = None
    traffic: dict[str, float] = field(default_factory=dict)


@dataclass
class Seat:
    """A party's place at an agreement."""

    agreement: Agreement
    identity: Identity
    #: None only in a rehearsal.
    log: RunLog | None = None
    #: An address other than the card's, or a socket that listens already.
    listen: str | socket.socket | None = None
    wait: float = WAIT
    timeout: float = TIMEOUT

    def __post_init__(self) -> None:
        self.me = self.agreement.number(self.identity.card.name)
        self.member, self.task = self.agreement.members[self.me], task_of(self.agreement)
        if self.member.card.fingerprint != self.identity.card.fingerprint:
            raise UsageError(
                f"The agreement pins another key for {self.member.name}. Pass the key that goes "
                "with that card as ``key``, or agree again with your present card."
            )
        if self.listen and not self.member.card.address:
            raise UsageError(
                f"{self.member.name} only connects outward, so ``listen`` is of no use."
            )

    @classmethod
    def find(cls, source: Any, name: str, key: PathLike | None, **settings: Any) -> "Seat":
        """The key is by default NAME.key, here or beside the agreement. Its ledger is beside it."""
        agreement = read_agreement(source)
        name = agreement.names[agreement.number(name)]
        folders = [
            Path(),
            *([Path(source).parent] if isinstance(source, str | os.PathLike) else []),
        ]
        paths = [Path(key)] if key else [folder / f"{name}.key" for folder in folders]
        if (path := next(filter(Path.exists, paths), None)) is None:
            raise InputError(
                f"There is no key at {paths[0]}. Pass the one from 'joint init' as ``key``."
            )
        if (identity := read_identity(path)).card.name != name:
            raise UsageError(f"{path} is the key of {identity.card.name}, and not of {name}.")
        return cls(agreement, identity, RunLog(path, identity), **settings)

    def take_part(
        self, data: Any, consent: Callable[[], None] = lambda: None, seed: int | None = None
    ) -> Participation:
        """``data`` is what the task's ``read`` gave. Only a rehearsal may pass a seed."""
        agreement, task, done, prepared = self.agreement, self.task, Participation(), None
        if data is not None:
            progress("Checking the data")
            own = Holding(agreement, self.identity, data)
            prepared, done.notes = task.prepare(own), own.notes
        if self.log:
            self.log.check_room(agreement, task.noise())
        consent()
        run: Run | None = None

        def disclosed() -> bool:
            """The dealer cannot tell."""
            return run.disclosed if run else self.member.role == "dealer"

        with self.meeting("run") as (network, salt), self.logged(salt, disclosed):
            started, bits = time.perf_counter(), task.ring_bits(agreement)
            progress("Computing")
            if self.member.role == "dealer":
                deal(network, agreement.backend, bits)
            else:
                with computing(network, agreement.backend, agreement.holders, bits) as party:
                    party.protocol.randomness = Randomness(seed).branch(party.name)
                    run = Run(party, agreement, task.opens(agreement), salt, task.least_count())
                    done.outcome, done.opened = task.run(run, prepared), run.opened
                    done.matched = run.matched
        done.traffic = {**network.traffic, "seconds": round(time.perf_counter() - started, 3)}
        return done

    @contextmanager
    def meeting(self, purpose: str) -> Iterator[tuple[Network, bytes]]:
        """Links to all the others, who hold the same agreement, and a salt to which all added."""
        agreement, address = self.agreement, self.listen or self.member.card.address
        with Network(agreement.names, self.me, {}, self.timeout) as network:
            with ExitStack() as cleanup:
                listener = dial.listen(address) if address and isinstance(address, str) else address
                cards = [member.card for member in agreement.members]
                switchboard = dial.Switchboard(network, cards, self.identity)
                switchboard.connect(
                    cleanup.enter_context(listener) if listener else None, self.wait
                )
            yield network, self._greet(network, f"{purpose} {WIRE_VERSION}")

    def logged(
        self, salt: bytes, disclosed: Callable[[], bool] = lambda: True
    ) -> AbstractContextManager[None]:
        if self.log is None:
            return nullcontext()
        return self.log.running(self.agreement, salt.hex()[:16], self.task.noise(), disclosed)

    def _greet(self, network: Network, purpose: str) -> bytes:
        own = {"agreement": self.agreement.fingerprint, "purpose": purpose}
        nonces = {self.me: os.urandom(16).hex()}
        for peer in network.links:
            network.send_json(peer, {**own, "nonce": nonces[self.me]})
        for peer in sorted(network.links):
            hello = network.receive_json(peer, lambda hello: isinstance(hello["nonce"], str))
            for term, value in own.items():
                if hello.get(term) != value:
                    raise PeerError(network.names[peer], term)
            nonces[peer] = hello["nonce"]
        return hashlib.sha256(ascii(sorted(nonces.items())).encode()).digest()


@contextmanager
def connect(
    agreement: Any,
    name: str,
    *,
    key: PathLike | None = None,
    listen: str | None = None,
    wait: float = WAIT,
    timeout: float = TIMEOUT,
) -> Iterator[Party]:
    """Join the others under a ``custom`` agreement, to run a program of your own."""
    seat = Seat.find(agreement, name, key, listen=listen, wait=wait, timeout=timeout)
    terms = seat.agreement
    if terms.task != "custom" or seat.member.role == "dealer":
        raise UsageError("connect() is for a custom agreement's parties. Others use 'joint run'.")
    if seat.log:
        seat.log.check_room(terms, None)
    with (
        seat.meeting("run") as (network, salt),
        seat.logged(salt),
        computing(network, terms.backend, terms.holders, seat.task.ring_bits(terms)) as party,
    ):
        party.learners = terms.learners
        yield party
