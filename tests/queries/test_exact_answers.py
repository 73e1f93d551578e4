"""The classic controls, and the attacks on them."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from queries.gateway_kit import asker, write_policy

from reticent.privacy.budget import Refused
from reticent.queries import attacks
from reticent.queries.sql.auditor import Auditor

COLUMNS = {"age": {"type": "integer"}, "sex": {"type": "text"}, "salary": {"bounds": [0, 200_000]}}
SIZE = {"auditing": False}
AUDITED = {"known": ["age", "sex"]}


@pytest.fixture(autouse=True)
def few_victims(monkeypatch):
    monkeypatch.setattr(attacks, "VICTIMS", 5)


def staff(count=60):
    draw = random.Random(1)
    return {
        "id": list(range(count)),
        "age": [20 + n // 2 for n in range(count)],
        "sex": list("FM" * (count // 2)),
        "salary": [draw.randrange(20_000, 150_000) for _ in range(count)],
    }


def total(ask, where, **options):
    return ask(f"SELECT SUM(salary) FROM t WHERE {where}", **options)["rows"][0][0]


def track(ask, **options):
    victim, half = "(age = 23 AND sex = 'F')", "age < 35"
    with_victim = total(ask, f"{victim} OR {half}", **options)
    with_victim += total(ask, f"{victim} OR NOT {half}", who="bob", **options)
    return with_victim - total(ask, half, **options) - total(ask, f"NOT {half}", **options)


def test_size_control_refuses_the_question_but_the_tracker_recovers_the_salary(tmp_path):
    ask = asker(write_policy(tmp_path, staff(), COLUMNS, exact=SIZE))
    for where in ["age = 23", "age <> 23", "age > 500"]:
        with pytest.raises(Refused, match="must cover 5"):
            total(ask, where)
    assert track(ask) == staff()["salary"][6]


@pytest.mark.parametrize("exact", [AUDITED, SIZE | {"max_overlap": 3}])
def test_auditing_and_overlap_control_stop_the_tracker_across_analysts(tmp_path, exact):
    with pytest.raises(Refused, match=r"give away|shares more"):
        track(asker(write_policy(tmp_path, staff(), COLUMNS, exact=exact)))


@pytest.mark.parametrize(
    ("terms", "code", "recovers"),
    [
        ({"exact": SIZE}, 1, True),
        ({"exact": AUDITED}, 0, False),
        ({"epsilon": 1}, 0, False),
        ({"epsilon": math.inf}, 1, True),
    ],
)
def test_audit_runs_the_attacks_and_spends_nothing(cli, tmp_path, terms, code, recovers):
    write_policy(tmp_path, staff(), COLUMNS, data={"rows_per_person": 1}, **terms)
    run = cli("audit", "policy.toml", "--json")
    success = {found["attack"]: found["success"] for found in run.json["attacks"]}
    assert run.code == code
    for attack in ("Tracker", "Differencing"):
        assert success[attack] == 1 if recovers else success[attack] <= 0.2
    assert cli("query", "budget", "policy.toml", "--json").json["log"] == []


def test_audit_attacks_a_category_by_counts(cli, tmp_path):
    table = staff() | {"illness": ["flu", "flu", "gout"] * 20}
    write_policy(tmp_path, table, COLUMNS | {"illness": {"type": "text"}}, exact=SIZE)
    run = cli("audit", "policy.toml", "--sensitive", "illness", "--quasi", "age,sex")
    assert (run.code, "'illness' for 100%" in run.out) == (1, True)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT COUNT(*) FROM t WHERE salary > 50000",
        "SELECT salary > 50000, COUNT(*) FROM t GROUP BY 1",
        "SELECT MAX(salary) FROM t",
        "SELECT VARIANCE(salary) FROM t",
        "SELECT SUM(salary * age) FROM t",
        "SELECT SUM(salary) FILTER (WHERE age = 23) FROM t",
    ],
)
def test_auditing_allows_nothing_but_sums_of_a_secret(tmp_path, sql):
    with pytest.raises(Refused):
        asker(write_policy(tmp_path, staff(), COLUMNS, exact=AUDITED))(sql)


def test_groups_that_would_expose_someone_are_left_out(tmp_path):
    ask = asker(write_policy(tmp_path, staff(), COLUMNS, exact=AUDITED))
    total(ask, "sex = 'F' AND age > 20")
    assert ask("SELECT sex, AVG(salary) FROM t GROUP BY sex")["rows"] == [
        ["M", pytest.approx(np.mean(staff()["salary"][1::2]))]
    ]
    assert ask("SELECT age, COUNT(*) FROM t GROUP BY age")["rows"] == []


def test_changed_values_end_auditing_but_a_new_order_of_rows_does_not(tmp_path):
    ask = asker(write_policy(tmp_path, staff(), COLUMNS, exact=AUDITED))
    before = total(ask, "sex = 'F'")
    write_policy(
        tmp_path, {name: cells[::-1] for name, cells in staff().items()}, COLUMNS, exact=AUDITED
    )
    assert total(ask, "sex = 'F'") == before
    with pytest.raises(Refused, match="give away"):
        total(ask, "sex = 'F' AND age > 20")
    write_policy(
        tmp_path, staff() | {"salary": [1, *staff()["salary"][1:]]}, COLUMNS, exact=AUDITED
    )
    with pytest.raises(Refused, match="has changed"):
        total(ask, "sex = 'F'")


@pytest.mark.parametrize("exact", [AUDITED, SIZE | {"max_overlap": 0}])
def test_one_of_a_persons_rows_cannot_be_differenced_out(tmp_path, exact):
    table = staff() | {"id": [n // 2 for n in range(60)]}
    ask = asker(write_policy(tmp_path, table, COLUMNS, exact=exact))
    total(ask, "age < 30")
    with pytest.raises(Refused):
        total(ask, "age < 30 AND (age > 20 OR sex = 'F')")


def test_exact_answers_use_up_any_later_privacy_budget(tmp_path):
    total(asker(write_policy(tmp_path, staff(), COLUMNS, exact=SIZE)), "age < 30")
    with pytest.raises(Refused, match="0 left"):
        total(asker(write_policy(tmp_path, "t.csv", COLUMNS, epsilon=5)), "age < 30", epsilon=1)


def exposes(sets):
    """By Gauss and Jordan's elimination over the rationals."""
    reduced = {}
    for members in sets:
        row = np.array([Fraction(int(member)) for member in members])
        for pivot, other in reduced.items():
            row = row - row[pivot] * other
        if row.any():
            pivot = np.flatnonzero(row)[0]
            row = row / row[pivot]
            reduced = {p: other - other[pivot] * row for p, other in reduced.items()} | {pivot: row}
    return any(np.count_nonzero(row) == 1 for row in reduced.values())


@settings(max_examples=100)
@given(st.lists(st.lists(st.booleans(), min_size=9, max_size=9), min_size=4, max_size=16))
def test_the_auditor_refuses_exactly_what_rational_elimination_would(sets):
    auditor, answered = Auditor(9), []
    for members in map(np.array, sets):
        safe = not exposes([*answered, members])
        assert auditor.admit(members) == safe
        answered += [members] * safe
