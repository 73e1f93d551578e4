"""The server and its client, on loopback."""

import http.client
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from reticent import Client
from reticent.core.errors import InputError, UsageError
from reticent.gateway import listening as sockets
from reticent.gateway.gateway import Gateway
from reticent.gateway.private.plan import Plan
from reticent.gateway.server import Limits
from reticent.privacy.budget import Refused
from reticent.privacy.ledger import Ledger
from tests.gateway.gateway_kit import visits, write_policy

COUNT = "SELECT COUNT(*) FROM t"


@pytest.fixture
def serve(tmp_path):
    """Starts a server, and returns its address and a token of ann's."""
    with ExitStack() as cleanup:

        def start(seconds=60, rate=1000, host="127.0.0.1", certificate=None):
            gateway = Gateway(write_policy(tmp_path, visits(), epsilon=2))
            server = sockets.listening(gateway, host, 0, Limits(seconds, rate), certificate)
            return cleanup.enter_context(server), gateway.open()[1].issue_token("ann")

        yield start


def post(address, token, body, task="ask"):
    with closing(http.client.HTTPConnection(address.removeprefix("http://"))) as link:
        link.request("POST", f"/v1/{task}", body, {"Authorization": f"Bearer {token}"})
        response = link.getresponse()
        return response.status, json.loads(response.read()).get("error")


def test_the_client_and_the_command_line_get_the_same_answer(serve, cli, monkeypatch):
    address, old = serve()
    token = cli("query", "token", "policy.toml", "--as", "ann", "--json").json["token"]
    assert post(address, old, "{}")[0] == 401
    monkeypatch.setenv("RETICENT_TOKEN", token)
    answer = Client(address).ask(COUNT, purpose="develop", epsilon=1)
    words = [COUNT, "--purpose", "develop", "--epsilon", 1, "--json"]
    assert cli("query", "ask", address, *words).json["rows"] == answer["rows"]
    assert cli("query", "ask", "policy.toml", *words, "--as", "ann").json["rows"] == answer["rows"]
    assert Client(address).describe(purpose="develop")["left"]["epsilon"] == 1
    with pytest.raises(Refused, match="1 left"):
        Client(address).ask(COUNT, purpose="develop", epsilon=2)
    cli("query", "token", "policy.toml", "--as", "ann", "--revoke")
    with pytest.raises(InputError, match="revoked"):
        Client(address).describe(purpose="develop")


def test_bad_requests_cost_nothing(serve, tmp_path):
    address, token = serve()
    good = {"sql": COUNT, "purpose": "develop", "epsilon": 1}
    changes = [{"epsilon": e} for e in (-1, 0, True, [1], "x", 1e300, float("nan"))]
    changes += [
        {"sql": 7},
        {"sql": "\ud800"},
        {"purpose": 1},
        {"seed": 1},
        {"analyst": "bob"},
        {"delta": 0.5},
        {"rows_per_person": [0]},
    ]
    for body in [
        "",
        "[]",
        "[" * 50_000,
        b"\xff",
        *(json.dumps(good | change) for change in changes),
    ]:
        assert post(address, token, body)[0] == 400, body
    assert post(address, token, json.dumps(good), task="run")[0] == 400
    assert post(address, token, " " * 70_000)[0] == 413
    assert post(address, "é", json.dumps(good))[0] == 401
    assert Ledger(tmp_path / "policy.ledger").spent().count == 0


def test_a_fault_in_the_data_is_told_only_to_the_steward(serve, tmp_path, capsys):
    address, token = serve()
    (tmp_path / "t.csv").unlink()
    status, message = post(
        address, token, json.dumps({"sql": COUNT, "purpose": "develop", "epsilon": 1})
    )
    assert (status, "t.csv" in message, "t.csv" in capsys.readouterr().err) == (503, False, True)


def test_the_rate_is_limited(serve):
    address, token = serve(rate=2)
    assert [post(address, token, "{}")[0] for _ in range(3)] == [400, 400, 429]


def test_a_late_answer_is_still_charged(serve, monkeypatch, tmp_path):
    began, release, run = threading.Event(), threading.Event(), Plan.run
    monkeypatch.setattr(Plan, "run", lambda *args: (began.set(), release.wait(), run(*args))[-1])
    address, token = serve(seconds=0.2)
    body = json.dumps({"sql": COUNT, "purpose": "develop", "epsilon": 1})
    while not began.is_set():
        assert post(address, token, body)[0] == 504
    release.set()
    while (status := post(address, token, body)[0]) == 504:
        pass
    assert (status, Ledger(tmp_path / "policy.ledger").spent().epsilon) == (200, 1)


def test_beyond_loopback_needs_tls(monkeypatch):
    """Both refuse before they open a socket."""
    monkeypatch.delattr(sockets.socket, "create_server")
    with pytest.raises(UsageError, match="`certificate"):
        sockets._bind("0.0.0.0", 0, secure=False)
    with pytest.raises(UsageError, match="https"):
        Client("http://gateway.invalid", "token")


def test_the_client_checks_the_certificate(serve, tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
    )
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (path := tmp_path / "tls.pem").write_bytes(
        builder.sign(key, hashes.SHA256()).public_bytes(pem) + private
    )
    address, token = serve(host="localhost", certificate=path)
    assert Client(address, token, certificate=path).describe(purpose="develop")["table"] == "t"
    with pytest.raises(InputError, match="not trusted"):
        Client(address, token).describe(purpose="develop")


def test_fifty_clients_never_overspend_even_if_a_server_is_killed(tmp_path):
    """Two servers share a ledger. One is killed while it answers; the other spends the rest."""
    analyst = {"recipient": "ours", "purposes": ["develop"], "epsilon": 0.2}
    analysts = {f"a{n}": analyst for n in range(50)}
    path = write_policy(tmp_path, visits(), analysts=analysts, epsilon=7)
    ledger = Ledger(tmp_path / "policy.ledger")
    tokens = list(map(ledger.issue_token, analysts))
    command = [sys.executable, "-m", "reticent", "query", "serve", path, "--port", "0"]
    with ExitStack() as cleanup:
        servers = []
        for _ in range(2):
            servers.append(
                cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            )
            cleanup.callback(servers[-1].kill)
        addresses = [server.stdout.readline().split()[-1] for server in servers]
        received, cut_off = {}, []

        def work(n):
            for turn in range(3):
                sql = f"SELECT SUM(pay) FROM t WHERE pay > {n}.{turn}"
                for address in addresses[n % 2 :]:
                    try:
                        received[n, turn] = Client(address, tokens[n]).ask(
                            sql, purpose="develop", epsilon=0.1
                        )
                        if address == addresses[0] and len(received) >= 10:
                            servers[0].kill()
                        break
                    except Refused:
                        break
                    except InputError:
                        cut_off.append(address)

        with ThreadPoolExecutor(50) as pool:
            list(pool.map(work, range(50)))
        servers[1].terminate()
        assert servers[1].wait() == 0
    assert set(cut_off) == {addresses[0]}
    assert (len(received), ledger.spent().epsilon) == (70, 7)
    for n in range(50):
        got = sum(asker == n for asker, _ in received)
        assert Fraction(got, 10) == ledger.spent(f"a{n}").epsilon <= Fraction(2, 10)
