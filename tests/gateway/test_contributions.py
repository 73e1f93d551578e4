"""Bounds that are found privately, the choice of noise, batches, and dry runs."""

import math
from pathlib import Path

import numpy as np
import pytest

from reticent.gateway.spending import charge_policy
from reticent.gateway.store import Store
from reticent.privacy.budget import Budget, Exhausted, Refused
from reticent.privacy.ledger import Ledger
from reticent.privacy.noise.amounts import Noise
from tests.gateway.gateway_kit import asker, write_policy

COLUMNS = {
    "x": {"bounds": [0, 5000]},
    "g": {"type": "integer", "bounds": [0, 11]},
    "k": {"type": "integer"},
}
CAP = {"epsilon": 3, "delta": 1e-5}
ANALYSTS = {"ann": {"recipient": "ours", "purposes": ["develop"], **CAP}}
SIZES = {
    "equal": lambda draw, n: np.full(n, 7),
    "geometric": lambda draw, n: draw.geometric(0.1, n),
    "log-normal": lambda draw, n: np.ceil(draw.lognormal(1.5, 1, n)).astype(int),
    "two kinds": lambda draw, n: draw.choice([1, 60], n, p=[0.85, 0.15]),
}


def orders(shape="geometric", people=3000):
    draw = np.random.default_rng(0)
    ids = np.repeat(np.arange(people), SIZES[shape](draw, people))
    return {
        "id": ids,
        "x": draw.exponential(30, len(ids)),
        "g": draw.integers(0, 12, len(ids)),
        "k": ids % 10,
    }


def gateway(folder, table, columns=COLUMNS, data=(), **more):
    return asker(
        write_policy(folder, table, columns, data={"rows_per_person": None, **dict(data)}, **more)
    )


@pytest.mark.parametrize("shape", SIZES)
def test_with_no_bound_given_answers_are_near_the_truth_and_their_intervals_hold_it(
    tmp_path, shape
):
    table = orders(shape)
    ask, x = gateway(tmp_path, table), table["x"]
    found = [ask("SELECT COUNT(*), SUM(x), AVG(x) FROM t", 2 + n / 1000) for n in range(12)]
    truth = np.array([len(x), x.sum(), x.mean()])
    low, high = np.array([answer["intervals"][0] for answer in found]).transpose(2, 0, 1)
    assert np.median(np.abs(np.array([answer["rows"][0] for answer in found]) / truth - 1)) < 0.03
    assert ((low <= truth) & (truth <= high)).mean() > 0.8
    assert np.median((high - low) / truth) < 0.25
    assert "a bound found with 10%" in " ".join(found[0]["notes"])


def test_where_no_bound_can_be_found_the_interval_is_open_unless_the_policy_gives_one(tmp_path):
    table = orders(people=20)
    found = gateway(tmp_path, table)("SELECT COUNT(*), SUM(x) / COUNT(*) FROM t", 0.1)
    assert [ends[1] for ends in found["intervals"][0]] == [None, None]
    assert "too few" in " ".join(found["notes"])
    ask = gateway(tmp_path, table, {"x": COLUMNS["x"] | {"per_person": 100}})
    clipped = np.bincount(table["id"], table["x"]).clip(max=100).sum()
    assert ask("SELECT SUM(x) FROM t", 1e6)["rows"] == [[pytest.approx(clipped, abs=0.01)]]


@pytest.mark.parametrize("spend", [{"epsilon": 2}, {"rho": 0.1}])
def test_keys_that_are_not_public_show_though_people_have_many_rows(tmp_path, spend):
    table = orders("equal", 1000)
    # One person has many keys of their own.
    table["k"][:7] = np.arange(100, 107)
    found = gateway(tmp_path, table, data={"rows_per_person": 150})(
        "SELECT k, SUM(x) FROM t GROUP BY 1", **spend
    )
    assert [row[0] for row in found["rows"]] == list(range(10))


@pytest.mark.parametrize("gaussian", [False, True])
def test_one_person_has_one_vote_for_keys(tmp_path, monkeypatch, gaussian):
    keys = np.arange(30)
    others = {"id": np.repeat([1, 2], 30), "k": np.tile(keys, 2)}
    votes, add = [], Noise.add

    def spy(noise, counts, sensitivity):
        votes.append(counts / sensitivity)
        return add(noise, counts, sensitivity)

    monkeypatch.setattr(Noise, "add", spy)
    table = {
        "id": np.append(others["id"], np.zeros(465, int)),
        "k": np.append(others["k"], np.repeat(keys, keys + 1)),
    }
    monkeypatch.setattr("reticent.gateway.private.counts._MOST_VOTES", 30)
    monkeypatch.setattr("reticent.gateway.ask.Batch.gains_by_gaussian", lambda *_: False)
    firsts = []
    for own in (others, table):
        votes.clear()
        gateway(tmp_path, own, {"k": COLUMNS["k"]})(
            "SELECT k, COUNT(*) FROM t GROUP BY 1", **{"rho" if gaussian else "epsilon": 1}
        )
        firsts.append(votes[0])
    assert 0.999 < np.linalg.norm(firsts[1] - firsts[0], 1 + gaussian) <= 1


def test_a_batch_shares_one_charge_and_takes_the_smaller_noise(cli, tmp_path):
    ids = np.arange(500)
    gateway(
        tmp_path,
        {"id": ids, "x": ids},
        {"x": COLUMNS["x"]},
        {"rows_per_person": 1},
        budget=CAP,
        analysts=ANALYSTS,
    )
    questions = [f"SELECT COUNT(*) AS n FROM t WHERE x >= {n} -- a ; comment\n" for n in range(50)]
    Path("all.sql").write_text(";\n".join([*questions, questions[0].replace(" n ", " m ")]))
    words = ["query", "ask", "policy.toml", "--as", "ann", "--purpose", "develop", "--json"]
    alone = cli(*words, questions[0], "--epsilon", 0.06, "--dry-run").json
    assert (alone["noise"], alone["delta"]) == ("Laplace", 0)
    found = cli(*words, "--file", "all.sql", "--epsilon", 3, "-o", "all.csv").json
    assert (found["noise"], found["left"]["epsilon"], found["left"]["delta"]) == ("Gaussian", 0, 0)
    errors = [answer["rows"][0][0] - (500 - n) for n, answer in enumerate(found["answers"][:50])]
    assert 6 < np.std(errors) < 16
    assert np.ptp(found["answers"][0]["intervals"]) == pytest.approx(2 * 1.96 * 10.6, abs=1.2)
    assert found["answers"][0]["rows"] == found["answers"][50]["rows"]
    assert Path("all.csv").read_text().startswith("question,n,n_low,n_high,m")
    assert cli(*words, "--file", "all.sql", "--epsilon", 3).json["charged"]["epsilon"] == 0
    Path("all.sql").write_text(f"{questions[0]}; SELECT x FROM t")
    assert "Question 2: Rows never leave" in cli(*words, "--file", "all.sql", "--epsilon", 3).err


def test_a_question_in_a_batch_gets_only_its_own_notes(tmp_path):
    questions = ["SELECT COUNT(*) FROM t", "SELECT SUM(x) FROM t"]
    count, total = (own["notes"] for own in gateway(tmp_path, orders())(questions, 2)["answers"])
    assert ["COUNT(*)" in note for note in count] == [True]
    assert ["sum of x" in note for note in total] == [False, True]


def test_rho_is_charged_as_rho_and_reported_as_what_it_is_alone(tmp_path):
    ask = gateway(tmp_path, orders(people=9), budget=CAP, analysts=ANALYSTS)
    found = ask("SELECT COUNT(*) FROM t", rho=0.01)
    assert Ledger(tmp_path / "policy.ledger").spent() == Budget(0, 0, 1, 0.01)
    assert (found["noise"], found["delta"]) == ("Gaussian", 9e-6)
    assert math.sqrt(2 * 0.01) < found["epsilon"] < 0.01 + 2 * math.sqrt(0.01 * math.log(1 / 9e-6))
    with pytest.raises(Exhausted):
        charge_policy(tmp_path / "policy.toml", "synthesize", 2, 0)
    assert charge_policy(tmp_path / "policy.toml", "synthesize", 1, 0).epsilon < 1


@pytest.mark.parametrize("select", ["COUNT(*)", "SUM(x)", "COUNT(DISTINCT id)"])
@pytest.mark.parametrize("spend", [{"epsilon": 0.5}, {"rho": 0.01}])
def test_a_dry_run_is_free_reads_no_row_and_gives_the_margin_that_comes(
    tmp_path, monkeypatch, select, spend
):
    ask = gateway(
        tmp_path,
        orders("equal"),
        {"x": {"bounds": [0, 99]}},
        {"rows_per_person": 7},
        budget=CAP,
        analysts=ANALYSTS,
    )
    with monkeypatch.context() as patch:
        patch.delattr(Store, "rows")
        dry = ask(f"SELECT {select} FROM t", dry_run=True, **spend)
    assert Ledger(tmp_path / "policy.ledger").spent() == Budget()
    found = ask(f"SELECT {select} FROM t", **spend)
    assert np.ptp(found["intervals"]) / 2 == pytest.approx(dry["errors"][0]["margin"], abs=0.6)
    assert (dry["left"], dry["epsilon"]) == (found["left"], found["epsilon"])


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT k, COUNT(*) FROM t GROUP BY 1", "at most 50"),
        ("SELECT id, COUNT(*) FROM t GROUP BY 1", "one person"),
        ("SELECT COUNT(*) FROM t LIMIT 0", "LIMIT is 0"),
    ],
)
def test_a_question_that_can_return_nothing_is_not_charged(tmp_path, sql, reason):
    ask = gateway(
        tmp_path, orders(people=50), COLUMNS | {"id": {"type": "integer"}}, {"people": 50}
    )
    assert reason in ask(sql, 0.1, dry_run=True)["notes"][0]
    with pytest.raises(Refused, match=reason):
        ask(sql, 0.1)
    assert Ledger(tmp_path / "policy.ledger").spent() == Budget()
