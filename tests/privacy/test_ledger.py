import math
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from fractions import Fraction

import opendp.prelude as dp
import pytest

from reticent.core.errors import InputError, ReticentError
from reticent.privacy.budget import Budget, Caps, Exhausted, Refused
from reticent.privacy.ledger import Ledger, Request
from reticent.privacy.noise.amounts import Noise

CAPS = Caps(Budget(1, 1e-6, 3), Budget(1.5, 1e-6, math.inf))


@pytest.fixture
def ledger(tmp_path):
    return Ledger.create(tmp_path / "ledger.db")


def ask(ledger, analyst, key, cost, answer=1, caps=CAPS, vet=None):
    return ledger.answer(Request(analyst, "COUNT(?)", key), cost, caps, lambda: answer, vet)


def test_tenths_add_up_exactly_and_each_cap_binds(ledger):
    for _ in range(10):
        ask(ledger, "a", None, Budget(0.1))
    with pytest.raises(Exhausted, match="your budget has 0 left"):
        ask(ledger, "a", None, Budget(1e-18))
    assert ask(ledger, "b", None, Budget(0.3)).left.epsilon == Fraction(1, 5)
    with pytest.raises(Exhausted, match="data set's"):
        ask(ledger, "b", None, Budget(0.3))
    for cost, part in [(Budget(delta=2e-6), "delta"), (Budget(count=4), "count")]:
        with pytest.raises(Exhausted, match=part):
            ask(ledger, "b", None, cost)
    assert ledger.spent() == Budget(1.3)


def test_a_repeat_is_free_and_another_asker_pays_from_their_own_budget(ledger):
    ask(ledger, "a", "q", Budget(1), answer=[7])
    again = ask(ledger, "a", "q", Budget(1), answer=[8])
    other = ask(ledger, "b", "q", Budget(1), answer=[9])
    assert (again.answer, again.charged, other.answer) == ([7], Budget(), [7])
    assert ledger.spent() == ledger.spent("b") == Budget(1)
    assert [entry.outcome for entry in ledger.entries()] == ["answered", "repeated", "repeated"]


def test_only_an_unlimited_budget_covers_an_infinite_cost(ledger):
    with pytest.raises(Exhausted):
        ask(ledger, "a", None, Budget(math.inf))
    for _ in range(2):
        ask(
            ledger,
            "a",
            None,
            Budget(math.inf),
            caps=Caps(*[Budget(math.inf, math.inf, math.inf)] * 2),
        )
    assert ledger.left("b", CAPS).epsilon == 0


def test_threads_never_overspend(ledger):
    def attempt(n):
        try:
            return ask(ledger, f"analyst {n % 3}", str(n), Budget(0.1)).answer
        except Exhausted:
            return 0

    with ThreadPoolExecutor(20) as pool:
        assert sum(pool.map(attempt, range(40))) == 15


def test_a_vetoed_answer_costs_nothing_and_leaves_no_memo(ledger):
    def vet(answer, memos):
        if memos == [b"first"]:
            raise Refused("No.")
        return answer, b"first"

    ask(ledger, "a", "1", Budget(count=1), vet=vet)
    for _ in range(2):
        with pytest.raises(Refused):
            ask(ledger, "a", "2", Budget(count=1), vet=vet)
    assert (ledger.spent().count, ledger.entries(1)[0].outcome) == (1, "refused")


def test_the_file_is_private_and_holds_no_literal_or_token(ledger):
    ask(ledger, "a", "name = 'Zebedee'", Budget(1))
    old, token = ledger.issue_token("a"), ledger.issue_token("a")
    assert (ledger.holder(old), ledger.holder(token)) == (None, "a")
    content = ledger.path.read_bytes()
    assert b"Zebedee" not in content
    assert token.encode() not in content
    assert ledger.path.stat().st_mode & 0o077 == 0
    assert ledger.revoke_token("a")
    assert ledger.holder(token) is None


def test_a_deleted_copied_or_replaced_ledger_gives_no_new_budget(ledger, tmp_path):
    ask(ledger, "a", None, Budget(1))
    with pytest.raises(ReticentError):
        Ledger.create(ledger.path)
    shutil.copy(ledger.path, copy := tmp_path / "copy.db")
    with pytest.raises(InputError, match="is a copy"):
        Ledger(copy)
    ledger.path.unlink()
    with pytest.raises(InputError, match="no ledger"):
        ask(ledger, "b", None, Budget(0.1))
    assert Ledger(copy).spent() == Budget(1)
    ledger.path.touch()
    with pytest.raises(InputError, match="not a Reticent ledger"):
        Ledger(ledger.path)


def test_a_later_version_is_refused(ledger):
    with closing(sqlite3.connect(ledger.path)) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="Upgrade"):
        Ledger(ledger.path)


def test_rho_converts_as_opendp_does_and_fits_fifty_counts_with_less_noise(ledger):
    caps = Caps(*[Budget(3, 1e-5, math.inf)] * 2)
    rho = ledger.left("a", caps).rho
    dp.enable_features("contrib")
    gaussian = dp.m.make_gaussian(
        dp.atom_domain(T=int), dp.absolute_distance(T=int), (2 * rho) ** -0.5
    )
    assert 2.999 < dp.c.make_zCDP_to_approxDP(gaussian).map(1).epsilon(9e-6) <= 3
    assert Noise(float(rho) / 50, gaussian=True).deviation == pytest.approx(10.6, abs=0.05)
    for _ in range(50):
        ask(ledger, "a", None, Budget(rho=rho / 50), caps=caps)
    for cost in (Budget(rho=1e-9), Budget(1e-9), Budget(delta=2e-6)):
        with pytest.raises(Exhausted):
            ask(ledger, "b", None, cost, caps=caps)


def test_epsilon_and_rho_come_out_of_one_budget(ledger):
    caps = Caps(*[Budget(3, 1e-5, math.inf)] * 2)
    whole = ledger.left("a", caps).rho
    left = ask(ledger, "a", None, Budget(1, 1e-7), caps=caps).left
    assert (left.epsilon, 0 < left.rho < whole * 2 / 3) == (2, True)
    left = ask(ledger, "a", None, Budget(rho=left.rho / 2), caps=caps).left
    assert ask(ledger, "a", None, Budget(left.epsilon), caps=caps).left.rho == 0


@pytest.mark.parametrize("spent", [Budget(0, 2e-6), Budget(2.5), Budget(math.inf)])
def test_rho_needs_the_delta_and_epsilon_that_convert_it(spent):
    for cap in (Budget(3, 1e-5), Budget(3, 0)):
        with pytest.raises(Exhausted, match="rho"):
            cap.check(spent, Budget(rho=1e-6), "your")
