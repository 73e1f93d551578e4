"""What travels looks like noise, cheating is caught, and probes fare as the manual says."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

from reticent import joint
from reticent.joint import CheatingError, PeerError, simulate
from reticent.joint.engine import dealer
from reticent.joint.engine import party as party_module
from reticent.joint.engine.protocol import Protocol
from reticent.joint.net import network
from reticent.joint.net.network import Network
from reticent.joint.ot import extension
from reticent.joint.ot.hashing import BlockHash
from reticent.joint.sets.keys import read_keys
from reticent.joint.tasks import registry
from tests.joint.joint_stage import ThreadStage, rehearse, rows_of, table

SECRETS = [np.full(300, value) for value in (123_456_789, 987_654_321, 555_000_111)]


@pytest.fixture
def transcript(monkeypatch):
    messages, send = [], Network.send

    def record(self, peer, array):
        messages.append(np.ascontiguousarray(array).tobytes())
        send(self, peer, array)

    monkeypatch.setattr(Network, "send", record)
    return messages


def leaks(messages, secrets):
    """Whether a message holds a secret, or is far from uniform: biased, or with repeated words."""
    for message in messages:
        words = np.frombuffer(message[: len(message) // 8 * 8], np.uint64)
        bias = abs(int(np.bitwise_count(words).sum()) - 32 * len(words))
        # Seven standard deviations, and room for the three zero words of a check on no numbers.
        if bias > 28 * len(words) ** 0.5 + 96 or len(np.unique(words)) < len(words) - 2:
            return True
        if any(secret in message for secret in secrets):
            return True
    return False


def private_program(party):
    inputs = party.inputs(SECRETS[party.index], bounds=(0, 2**30), shape=(300,))
    product = (inputs[0] * inputs[1]).with_fraction(20).rescaled(0)
    return party.open(sum(inputs)), party.open(joint.where(inputs[1] < inputs[2], product, 0))


def zeros_like(method):
    return lambda *arguments: np.zeros_like(method(*arguments))


@pytest.mark.parametrize(
    ("backend", "switched_off"),
    [
        ("ot", None),
        ("dealer", None),
        ("malicious", None),
        ("ot", (Protocol, "_pair_streams", {})),
        ("ot", (BlockHash, "stretch", zeros_like(BlockHash.stretch))),
        ("ot", (extension._Streams, "draw", zeros_like(extension._Streams.draw))),
        ("dealer", (dealer.Receiver, "random", zeros_like(dealer.Receiver.random))),
    ],
    ids=["ot", "dealer", "malicious", "no sum masks", "no pads", "no choice masks", "no triples"],
)
def test_transcripts_hold_no_input_unless_a_mask_is_off(
    backend, switched_off, transcript, monkeypatch
):
    if switched_off:
        monkeypatch.setattr(*switched_off)
    simulate(private_program, 3, backend=backend)
    assert leaks(transcript, [secret[:1].tobytes() for secret in SECRETS]) == bool(switched_off)


@pytest.mark.parametrize("task", ["count", "union", "intersect"])
def test_set_transcripts_hold_no_key_or_its_hash(task, transcript):
    tables = [table(id=[f"person{n:03}" for n in range(start, start + 200)]) for start in (0, 100)]
    rehearse(task, *tables, on="id", learners="party1")
    keys = read_keys([table(id=[f"person{n:03}" for n in range(300)])["id"]], [])
    assert len(transcript) > 5
    assert not leaks(transcript, [b"person", *map(bytes, keys.digests[::20])])


def small_program(party):
    number = party.input([3, 9], 1, bounds=(0, 9), shape=(2,))
    flags = party.input_flags([True, True], 0, shape=(2,))
    return party.open(
        joint.where((number < 5) & flags, number * number * 0.25, -1).rescaled(0) > 0
    ).tolist()


def test_a_change_to_any_message_aborts_or_leaves_the_result_right(monkeypatch):
    monkeypatch.setattr(network, "_GRACE", 0)
    send, random, outcomes = Network.send, np.random.default_rng(0), []

    def tampering(self, peer, array):
        if self.me == 1 and next(sent) == target:
            array = np.array(array, order="C")
            array.reshape(-1).view(np.uint8)[random.integers(array.nbytes)] ^= 1 << random.integers(
                8
            )
        send(self, peer, array)

    monkeypatch.setattr(Network, "send", tampering)
    for target in range(1000):
        sent = itertools.count()
        try:
            outcomes.append(simulate(small_program, 3, backend="malicious", bits=64))
        except (CheatingError, PeerError):
            outcomes.append("aborted")
        if next(sent) <= target:
            break
    assert outcomes[-1] == [[True, False]] * 3
    assert all(outcome in ("aborted", outcomes[-1]) for outcome in outcomes)
    assert outcomes.count("aborted") > 0.9 * len(outcomes) > 100


@pytest.mark.parametrize("kind", ["number", "top bit of a number", "flag"])
def test_a_party_that_changes_its_own_share_is_caught_before_anything_opens(kind):
    seen = []

    def program(party):
        secret = (
            party.input_flags([True], 0) if kind == "flag" else party.input([5], 0, bounds=(0, 9))
        )
        if party.index == 1:
            secret.data.view(np.uint8)[0, 7 * kind.startswith("top")] ^= 128 if "top" in kind else 1
        seen.append(party.open(secret & secret if kind == "flag" else secret * secret))

    with pytest.raises(CheatingError, match="check on the shares failed"):
        simulate(program, 2, backend="malicious", bits=64)
    assert not seen


@pytest.mark.parametrize("value", [-1, 10, 2**63 - 1, -(2**63)])
def test_bounds_are_checked_inside_the_protocol(value, monkeypatch):
    monkeypatch.setattr(party_module, "_within", lambda own, *_: party_module.Plain.of(own, 0))
    with pytest.raises(CheatingError, match="party1 gave an input outside"):
        simulate(lambda p: p.input([4, value], 1, bounds=(0, 9)), 2, backend="malicious", bits=64)


def test_the_dealer_refuses_parties_that_ask_for_different_things():
    def program(party):
        return party.open(party.constant([1]), to=party.index)

    with pytest.raises(CheatingError, match="different things"):
        simulate(program, 2, backend="malicious")


INSURER = table(id=range(40), ill=["yes", "no"] * 20, cost=np.arange(40) * 7 % 50)
QUICK = {"on": "id", "dealer": True}


def probe(people, **options):
    return rehearse("count", table(id=people), INSURER, **QUICK, **options).facts


def test_the_one_element_probe():
    assert rows_of(rehearse("intersect", table(id=[4]), INSURER, on="id")) == [("4",)]
    assert probe([4], where="ill=yes")["count"] is probe([5], where="ill=yes")["count"] is None
    known = [0, 2, 6, 8, 10, *range(100, 105)]
    assert [probe([*known, target], where="ill=yes")["count"] for target in (4, 5)] == [6, 5]


def test_the_basis_vector_probe_reads_values_unless_there_is_noise():
    known, options = [0, 1, 2, 3, 4], {"sum": "cost", "bounds": "cost=0:49"}
    assert probe([9], **options)["sum"] is None
    assert probe([*known, 9], **options)["sum"] - probe(known, **options)["sum"] == 9 * 7 % 50
    noisy = [probe([*known, 9], epsilon=1, min_count=0, **options)["sum"] for _ in range(6)]
    assert np.abs(np.array(noisy) - (70 + 13)).max() > 25


def test_tasks_open_only_through_their_declared_openings():
    folder = Path(registry.__file__).parent
    for module in set(folder.rglob("*.py")) - {folder / "run.py"}:
        assert not re.search(r"(party|protocol)\.open\(", module.read_text("utf-8")), module.name


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("intersect", {"on": "id", "min_count": 2, "observers": "o"}),
        ("count", {"on": "id", "register": True}),
        ("union", {"on": "id"}),
        (
            "stats",
            {
                "on": "id",
                "bounds": "party1:cost=0:49",
                "columns": "cost",
                "quantiles": "50%",
                "bins": 2,
            },
        ),
        ("compare", {"columns": "cost"}),
        ("pool", {"columns": "ill"}),
        ("tally", {"columns": "ill"}),
    ],
)
def test_the_manual_lists_what_each_task_opens(task, options):
    opened = rehearse(task, *[INSURER] * 3, dealer=True, **options).facts["opened"]
    declared = registry.task_of(ThreadStage.agreement).opens(ThreadStage.agreement)
    manual = (Path(__file__).parents[2] / "docs/reference/joint.md").read_text("utf-8")
    listed = re.findall(r"`(\w+)`", re.search(rf"^\| `{task}` \|(.*`\w+`: .*)$", manual, re.M)[1])
    assert set(opened) == {opening.label for opening in declared} == set(listed)
