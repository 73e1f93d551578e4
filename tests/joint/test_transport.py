"""Real connections on loopback: every failure ends cleanly, and names the party."""

import select
import signal
import socket
import ssl
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from reticent.core.errors import UsageError
from reticent.joint import PeerError
from reticent.joint.drafting import draw_up, seat_members
from reticent.joint.net import link
from reticent.joint.net.identity import new_identity, split_address
from reticent.joint.ot.hashing import BlockHash
from reticent.joint.session import Seat
from reticent.joint.tasks.custom import Custom
from reticent.joint.terms.agreement import Agreement
from tests.joint.joint_stage import together


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def agreed(identities):
    members = seat_members([identity.card for identity in identities], None, None, None, None)
    return draw_up("custom", Custom(about="a test"), members, [])


@pytest.fixture
def identities():
    return [new_identity(name, free_address()) for name in ("ann", "bob", "cy")]


def greet(network):
    return [int(word[0]) for word in network.exchange(np.array([network.me]), range(3))]


def attend(agreement, identity, act=greet, purpose="run", delay=0, wait=200, **settings):
    def call():
        time.sleep(delay)
        with Seat(agreement, identity, wait=wait, **settings).meeting(purpose) as (network, _):
            return act(network)

    return call


def blamed(outcomes):
    assert all(isinstance(outcome, PeerError) for outcome in outcomes), outcomes
    return {(outcome.party, outcome.fault) for outcome in outcomes}


@pytest.mark.parametrize("outward", range(3))
def test_any_order_and_one_party_that_only_connects_outward(identities, outward):
    identities[outward] = new_identity(identities[outward].card.name, "")
    agreement = agreed(identities)
    calls = [attend(agreement, who, delay=(2 - n) / 5) for n, who in enumerate(identities)]
    assert together(*calls) == [[0, 1, 2]] * 3


def test_links_are_tls_13_and_carry_arrays_longer_than_a_frame(identities, monkeypatch):
    monkeypatch.setitem(link.CAPS, link.Kind.ARRAY, 1 << 20)
    big, agreement = np.arange(1_000_003), agreed(identities)

    def act(network):
        assert all((part == big).all() for part in network.exchange(big, range(3)))
        return {own.socket.version() for own in network.links.values()}

    assert together(*(attend(agreement, who, act) for who in identities)) == [{"TLSv1.3"}] * 3


def forward(door, inside):
    """A firewall that passes one connection on."""
    door.settimeout(200)
    with door.accept()[0] as outer:
        for _ in range(4000):
            with suppress(ConnectionRefusedError):
                inner = socket.create_connection(split_address(inside))
                break
            time.sleep(0.05)
        with inner:
            for _ in range(10_000):
                for source in select.select([outer, inner], [], [], 1)[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    (inner if source is outer else outer).sendall(data)


def test_listening_behind_a_forwarded_port(identities):
    agreement, inside = agreed(identities), free_address()
    with socket.create_server(split_address(identities[1].card.address)) as door:
        with pytest.raises(UsageError, match="`listen"):
            attend(agreement, identities[1])()
        calls = [
            attend(agreement, who, listen=inside if n == 1 else None)
            for n, who in enumerate(identities)
        ]
        assert together(*calls, lambda: forward(door, inside))[:3] == [[0, 1, 2]] * 3


def impostor(agreement, place):
    """A party with the right name and address, and a key of its own."""
    card = agreement.members[place].card
    identity, parties = new_identity(card.name, card.address), list(agreement.content["parties"])
    parties[place] = replace(agreement.members[place], card=identity.card).to_dict()
    return Agreement({**agreement.content, "parties": parties}), identity


def test_a_wrong_certificate_is_refused_both_ways(identities):
    agreement = agreed(identities[:2])
    _, caller = together(attend(*impostor(agreement, 0), wait=2), attend(agreement, identities[1]))
    assert blamed([caller]) == {("ann", "certificate")}
    called, caller = together(
        attend(agreement, identities[0], wait=2), attend(*impostor(agreement, 1), wait=4)
    )
    assert blamed([called, caller]) == {("bob", "absent"), ("ann", "refused")}
    assert "with no agreed certificate" in str(called)
    with pytest.raises(UsageError, match="pins another key"):
        Seat(agreement, impostor(agreement, 0)[1])


def test_strangers_cannot_end_the_wait(identities):
    agreement, address = agreed(identities), split_address(identities[0].card.address)

    def strangers():
        for _ in range(600):
            try:
                idle = socket.create_connection(address, 200)
                break
            except OSError:
                time.sleep(0.05)
        old = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        old.maximum_version = ssl.TLSVersion.TLSv1_2
        with idle, socket.create_connection(address, 200) as chatty:
            chatty.sendall(b"hello\r\n\r\n")
            with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
                old.wrap_socket(socket.create_connection(address, 200), server_hostname="ann")
            return together(*(attend(agreement, who) for who in identities[1:]))

    assert together(attend(agreement, identities[0]), strangers) == [[0, 1, 2], [[0, 1, 2]] * 2]


@pytest.mark.parametrize("fault", ["agreement", "purpose"])
def test_a_party_with_another_agreement_or_command(identities, fault):
    agreement = agreed(identities)
    odd = Agreement({**agreement.content, "max_rows": 7}) if fault == "agreement" else agreement
    last = attend(odd, identities[2], purpose="check" if fault == "purpose" else "run")
    outcomes = together(*(attend(agreement, who) for who in identities[:2]), last)
    assert blamed(outcomes[:2]) == {("cy", fault)}
    assert outcomes[2].fault == fault


@pytest.mark.parametrize(
    "frame",
    [
        link.HEADER.pack(link.Kind.ARRAY, 2**32 - 1),
        link.HEADER.pack(99, 0),
        link.HEADER.pack(link.Kind.ARRAY, 3) + b"abc",
        link.HEADER.pack(link.Kind.JSON, 8) + b"[[[[[[[[",
        link.HEADER.pack(link.Kind.DONE, 0),
    ],
    ids=["huge", "unknown kind", "wrong length", "wrong kind", "early end"],
)
def test_a_garbled_or_huge_frame(identities, frame):
    def garble(network):
        with network._lock:
            network.links[0].outbox.append(memoryview(frame))
        return greet(network), greet(network)

    agreement = agreed(identities)
    acts = [lambda network: (greet(network), greet(network))] * 2 + [garble]
    outcomes = together(*(attend(agreement, *pair) for pair in zip(identities, acts, strict=True)))
    assert blamed(outcomes[:2]) == {("cy", "garbled")}


def test_a_failure_tells_the_others_nothing_of_its_cause(identities):
    def fail(_network):
        raise UsageError("Jane Doe")

    agreement = agreed(identities)
    outcomes = together(
        *(attend(agreement, who, fail if n else greet) for n, who in enumerate(identities))
    )
    assert outcomes[0].fault == "stopped"
    assert "Jane" not in str(outcomes[0])


VICTIM = """
import os, sys
from reticent import joint
with joint.connect("deal.toml", "cy", timeout=600) as party:
    party.announce(None, "ann", lambda _: True)
    os.kill(os.getpid(), int(sys.argv[1]))
"""


@pytest.mark.parametrize(("blow", "fault"), [(signal.SIGKILL, "gone"), (signal.SIGSTOP, "silent")])
def test_a_killed_or_stalled_party_is_named_by_all(identities, tmp_path, blow, fault):
    (agreement := agreed(identities)).write(tmp_path / "deal.toml")
    identities[2].write(tmp_path / "cy.key")

    def ann(network):
        network.send_json(2, None)
        network.receive(2, (1,))

    # Bob waits for Ann, who is alive: he must still name Cy.
    acts = [ann, lambda network: network.receive(0, (1,))]
    victim = subprocess.Popen(
        [sys.executable, "-c", VICTIM, str(int(blow))], cwd=tmp_path, start_new_session=True
    )
    try:
        outcomes = together(
            *(attend(agreement, *pair, timeout=4) for pair in zip(identities, acts, strict=False))
        )
    finally:
        victim.kill()
        victim.wait()
    assert blamed(outcomes) == {("cy", fault)}


def test_the_block_hash_is_the_construction_that_it_names():
    from hashlib import sha256

    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    cipher = Cipher(algorithms.AES(sha256(b"label").digest()[:16]), modes.ECB()).encryptor()

    def permute(number):
        return int.from_bytes(cipher.update(number.to_bytes(16, "little")), "little")

    found = BlockHash(b"label").stretch(np.array([[1, 2], [3, 4]], np.uint64), 10, 4)
    inner = permute(3 + (4 << 64))
    assert int.from_bytes(found[1, 2:].tobytes(), "little") == permute(inner ^ 11 ^ 1 << 64) ^ inner
