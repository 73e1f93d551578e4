"""The classic controls, and the attacks on them."""

import itertools
import math
import random

import numpy as np
import pytest

from reticent.gateway import attacks
from reticent.gateway.sql.auditor import Auditor
from reticent.privacy.budget import Refused
from tests.gateway.gateway_kit import asker, write_policy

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


def fewest_derivable(sets):
    """By brute force: the fewest people without whom the sets lose rank."""
    matrix = np.array(sets, float)
    rank, people = np.linalg.matrix_rank(matrix), range(matrix.shape[1])
    for size in people:
        for left_out in itertools.combinations(people, size):
            if np.linalg.matrix_rank(np.delete(matrix, left_out, 1)) < rank:
                return size
    return len(people)


@pytest.mark.parametrize("least", [2, 3])
def test_no_sum_over_too_few_can_be_derived_and_most_safe_ones_are_answered(least):
    draw, safe, admitted = np.random.default_rng(least), 0, 0
    for _ in range(15):
        auditor, answered = Auditor(12, least), []
        for members in draw.random((12, 12)) < draw.uniform(0.3, 0.7):
            is_safe = fewest_derivable([*answered, members]) >= least
            safe += is_safe
            if auditor.admit(members):
                assert is_safe
                answered.append(members)
                admitted += 1
    assert admitted > safe / 2


def test_many_unrelated_sums_are_answered_and_a_near_repeat_is_not():
    auditor, sets = Auditor(1000, 5), np.random.default_rng(0).random((60, 1000)) < 0.5
    assert all(map(auditor.admit, sets))
    assert auditor.admit(sets[0])
    assert not auditor.admit(sets[0] ^ (np.arange(1000) % 250 == 99))


def test_sums_of_two_related_columns_over_two_people_cannot_be_derived(tmp_path):
    ask = asker(write_policy(tmp_path, staff(), COLUMNS, exact=AUDITED))
    total(ask, "age < 30")
    with pytest.raises(Refused, match="fewer than 5"):
        total(ask, "age < 32")
    assert total(ask, "age < 33") == sum(staff()["salary"][:26])
