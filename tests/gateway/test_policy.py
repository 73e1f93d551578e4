"""Policies, their drafts, consent and retention, and the commands around them."""

import math
import shutil
import sqlite3
import time
import tomllib
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb
import pytest

from reticent.core.errors import InputError
from reticent.gateway.policy import read_policy
from reticent.privacy.budget import Budget, Refused
from reticent.privacy.ledger import Ledger
from tests.gateway.gateway_kit import COLUMNS, asker, visits, write_policy

ASK = ("--as", "ann", "--purpose", "develop")
COUNT = "SELECT COUNT(*) FROM t"
X = {"x": {"bounds": [0, 100]}}


def test_an_unedited_draft_answers_nothing_and_holds_no_value(cli, examples):
    assert cli("query", "init", examples / "patients.csv", "-o", "policy.toml").code == 0
    columns = tomllib.loads(Path("policy.toml").read_text())["columns"]
    assert all(set(c) == {"type", "purposes", "recipients", "retention"} for c in columns.values())
    assert not any(column["purposes"] for column in columns.values())
    run = cli("query", "ask", "policy.toml", "SELECT COUNT(*) FROM patients", *ASK, "--epsilon", 1)
    assert (run.code, "'person' is missing" in run.err) == (2, True)


def test_from_a_draft_to_a_saved_answer(cli, examples, tmp_path):
    (tmp_path / "rules").mkdir()
    draft = ["query", "init", examples / "patients.csv", "-o", "rules/p.toml", "--one-row-each"]
    draft += [
        "--bounds",
        "Weight_kg=30:200",
        "--categories",
        "sex=F,M",
        "--analyst",
        "ann",
        "--purpose",
        "develop",
    ]
    assert cli(*draft).code == 0
    ask = [
        "query",
        "ask",
        "rules/p.toml",
        "SELECT sex, AVG(weight_kg) w FROM patients GROUP BY sex",
        *ASK,
    ]
    first = cli(*ask, "--epsilon", 1, "--json", "-o", "answer.csv").json
    assert Path("answer.csv").read_text().startswith("sex,w,w_low,w_high")
    assert cli(*draft, "--force").code == 0
    again = cli(*ask, "--epsilon", "1.0", "--json").json
    assert (again["rows"], again["charged"]["epsilon"], again["left"]["epsilon"]) == (
        first["rows"],
        0,
        0,
    )
    for extra, message in [
        (["--epsilon", 0.5], "0 left"),
        (["--epsilon", "inf"], "0 left"),
        (["--epsilon", "nan"], "how much"),
        ([], "how much"),
        (["--epsilon", 1, "--seed", 1], "--seed"),
        (["--epsilon", 1, "--force", "--report", "rules/p.ledger"], "never replaced"),
    ]:
        run = cli(*ask, *extra)
        assert (run.code, run.out, message in run.err) == (2, "", True)
    described = cli("query", "describe", "rules/p.toml", *ASK, "--json").json
    assert list(described["columns"]) == ["sex", "weight_kg"]


def test_a_draft_takes_types_from_a_databases_schema(cli, postgres):
    table = "CREATE TABLE t (id int, zip text, pay numeric, seen timestamp, ok boolean)"
    with duckdb.connect("t.duckdb") as db:
        db.execute(table)
    with closing(sqlite3.connect("t.db")) as db:
        db.execute(table)
    (server := postgres.fresh()).sql(table)
    for n, source in enumerate(["t.duckdb", "t.db", server.address("t")]):
        draft = [
            "--person",
            "id",
            "--columns",
            "zip,pay,seen,ok",
            "--analyst",
            "ann",
            "--purpose",
            "develop",
        ]
        types = cli("query", "init", source, "-o", f"{n}.toml", *draft, "--json").json["columns"]
        assert list(types.values()) == ["integer", "text", "number", "date", "boolean"]
        sql = "SELECT zip, seen, COUNT(pay), AVG(ok) FROM t GROUP BY ALL"
        assert (
            cli("query", "ask", f"{n}.toml", sql, *ASK, "--epsilon", 1, "--json").json["rows"] == []
        )


def test_a_lost_ledger_stops_answers_until_the_steward_starts_one(cli, tmp_path):
    write_policy(tmp_path, visits(9), epsilon=1)
    assert "never replaced" in cli("query", "budget", "policy.toml", "--start").err
    Path("policy.ledger").unlink()
    assert "--start" in cli("query", "ask", "policy.toml", COUNT, *ASK, "--epsilon", 1).err
    assert cli("query", "budget", "policy.toml", "--start", "--json").json["left"]["epsilon"] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rows_per_person", "rows_per_persons", "Did you mean 'rows_per_person'"),
        ("[budget]", "[budgets]", "Did you mean 'budget'"),
        ("bounds", "Bounds", r"\[columns.x\].*Did you mean 'bounds'"),
        ('"develop"', '"develp"', "Did you mean 'develop'"),
        ('"ours"', '"us"', "'recipient' does not know 'us'"),
        ("epsilon = 1", 'epsilon = "1"', "without quotes"),
        ("epsilon = 1", "epsilon = nan", "takes a number"),
        ("delta = inf", "delta = 1", "below 1"),
        ("100,", "-1,", "lower first"),
        ("100,", '"a",', "fit the type"),
        ("[columns.x]", "[columns.x]\ndays = 3", "goes with a 'retention'"),
        ("[columns.x]", '[columns.x]\ndays = 3\nretention = "stated-purpose"', "'collected'"),
        ("[columns.x]", "[columns.xx]", "no column 'xx'"),
        ("[budget]", "[exact]\n[budget]", "no epsilon"),
    ],
)
def test_a_mistyped_policy_names_the_place_and_the_fix(tmp_path, old, new, message):
    path = write_policy(tmp_path, {"id": [1], "x": [1]}, X, epsilon=1)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        asker(path)(COUNT, 1)


def test_purposes_and_recipients_gate_columns_wherever_they_stand(tmp_path):
    columns = COLUMNS | {
        "pay": COLUMNS["pay"] | {"recipients": ["public"]},
        "age": COLUMNS["age"] | {"retention": "no-retention"},
    }
    ask = asker(write_policy(tmp_path, visits(9), columns))
    for sql, options in [
        ("SELECT SUM(pay) FROM t", {}),
        (f"{COUNT} WHERE age > 1", {}),
        (f"{COUNT} GROUP BY sex", {"purpose": "contact"}),
        (COUNT, {"purpose": "telemarketing"}),
        (COUNT, {"purpose": "contact"}),
        (COUNT, {"who": "eve"}),
    ]:
        with pytest.raises(Refused):
            ask(sql, **options)
    assert [entry.outcome for entry in Ledger(tmp_path / "policy.ledger").entries()] == [
        "refused"
    ] * 6


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("ID;develop;contact\n1;Yes;no\n2;no;yes\n3;;yes\n4;TRUE;no\n4;no;no\n9;yes;yes\n", {}),
        ("id,use\n1,Develop\n2,contact\n3,contact\n", {"purpose": "use"}),
        (
            "id,use,ok\n1,develop.,y\n2,develop,y\n2,Develop.,n\n2,contact,y\n3,contact,y\n",
            {"purpose": "use", "granted": "ok"},
        ),
        (
            "who,use,ok\n1,develop,1\n2,develop,0\n2,contact,1\n3,contact,y\n4,develop,1\n4,develop,n\n",
            {"person": "who", "purpose": "use", "granted": "ok"},
        ),
    ],
)
def test_only_rows_with_a_clear_opt_in_count_and_withdrawal_holds_at_once(tmp_path, text, terms):
    (consent := tmp_path / "consent.csv").write_text(text)
    table = {"id": [1, 1, 2, 3, 4, 5], "x": [1, 2, 4, 8, 16, 32]}
    columns = {"x": X["x"] | {"purposes": ["develop", "contact"]}}
    ask = asker(write_policy(tmp_path, table, columns, consent={"source": "consent.csv", **terms}))
    assert ask("SELECT SUM(x) FROM t")["rows"] == [[3]]
    assert ask("SELECT SUM(x) FROM t", purpose="contact")["rows"] == [[12]]
    consent.write_text(text.replace("\n1", "\n7"))
    assert ask("SELECT SUM(x) FROM t")["rows"] == [[None]]


def test_a_consent_table_that_may_hold_refusals_must_name_their_column(tmp_path):
    (tmp_path / "c.csv").write_text("id,use,opted_in\n1,develop,no\n")
    path = write_policy(
        tmp_path, {"id": [1], "x": [1]}, X, consent={"source": "c.csv", "purpose": "use"}
    )
    with pytest.raises(InputError, match="granted"):
        asker(path)(COUNT)


def test_rows_past_a_columns_retention_never_count(tmp_path):
    today = datetime.now(UTC).date()
    table = {
        "id": [1, 2, 3],
        "x": [1, 2, 4],
        "y": [1, 2, 4],
        "on": [today - timedelta(28), today - timedelta(31), None],
    }
    columns = {"x": X["x"] | {"retention": "stated-purpose", "days": 30}, "y": X["x"]}
    ask = asker(write_policy(tmp_path, table, columns, data={"collected": "on"}))
    assert ask("SELECT SUM(y) FROM t")["rows"] == [[7]]
    assert ask("SELECT SUM(y) FROM t WHERE x > 0")["rows"] == [[1]]
    write_policy(tmp_path, table, {"x": columns["x"]}, data={"collected": "on"})
    assert ask(COUNT)["rows"] == [[1]]


def test_a_question_is_the_same_however_it_is_spelled_until_a_new_edition(tmp_path):
    ask = asker(write_policy(tmp_path, visits(), epsilon=9))
    first = ask(
        "SELECT sex, SUM(pay), COUNT(*) FROM t WHERE city = 'Lyon' AND age > 37 GROUP BY sex", 1
    )
    respelled = (
        "select count(*) n, sum((PAY)) from T where t.city='Lyon' and 37.0<age group "
        "by sex having n > -1 -- why"
    )
    write_policy(tmp_path, visits(), epsilon=9)
    again = ask(respelled, 1)
    assert again["rows"] == [[count, total] for _, total, count in first["rows"]]
    assert again["charged"]["epsilon"] == 0
    assert ask(respelled.replace("37", "38"), 1)["charged"]["epsilon"] == 1
    write_policy(tmp_path, visits(seed=1), epsilon=9, data={"edition": 2})
    assert ask(respelled, 1)["charged"]["epsilon"] == 1
    log = str(Ledger(tmp_path / "policy.ledger").entries())
    assert ("SUM(pay)" in log, "Lyon" in log, "37.0" in log, "(37" in log) == (
        True,
        False,
        False,
        False,
    )


def test_a_repeated_question_does_not_show_that_rows_changed_or_expired(tmp_path, monkeypatch):
    today = datetime.now(UTC).date()
    table = {"id": [1, 2], "x": [1, 2], "on": [today, today - timedelta(29)]}
    columns = {"x": X["x"] | {"retention": "stated-purpose", "days": 30}}
    terms = {"epsilon": 9, "data": {"collected": "on"}}
    ask, sql = asker(write_policy(tmp_path, table, columns, **terms)), "SELECT SUM(x) FROM t"
    ask(sql, 1)
    stored = ask(sql, 1)
    later = time.time() + 3 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert ask(sql, 1) == stored
    write_policy(tmp_path, table | {"x": [1, 3]}, columns, **terms)
    assert ask(sql, 1) == stored
    assert ask(sql, 1, who="bob")["stored_at"] is None


def test_a_column_that_is_not_kept_does_not_keep_rows_alive(tmp_path):
    table = {"id": [1], "x": [1], "y": [1], "on": ["2001-01-01"]}
    columns = {
        "x": X["x"] | {"retention": "stated-purpose", "days": 30},
        "y": X["x"] | {"retention": "no-retention"},
    }
    ask = asker(write_policy(tmp_path, table, columns, data={"collected": "on"}))
    assert ask(COUNT)["rows"] == [[0]]


def test_a_view_cannot_reach_outside_its_database(tmp_path):
    (tmp_path / "other.csv").write_text("id,x\n1,2\n")
    with duckdb.connect(tmp_path / "t.duckdb") as db:
        db.execute(f"CREATE VIEW t AS SELECT * FROM read_csv('{tmp_path / 'other.csv'}')")
    with pytest.raises(InputError, match="outside"):
        asker(write_policy(tmp_path, "t.duckdb", X))(COUNT)


def test_the_first_formats_still_open(tmp_path):
    shutil.copytree(Path(__file__).parent / "stored_gateway", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "policy.ledger")) as db:
        db.executescript((tmp_path / "ledger.sql").read_text())
    assert read_policy(tmp_path / "policy.toml").exact.known == ("age",)
    assert Ledger(tmp_path / "policy.ledger").spent("ann") == Budget(math.inf, 0, 1)
    with pytest.raises(Refused, match="give away"):
        asker(tmp_path / "policy.toml")("SELECT SUM(pay) FROM t WHERE age < 4")
