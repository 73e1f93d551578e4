"""A database merges each person's rows. No cell makes that fail, or changes an answer."""

import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import duckdb
import numpy as np
import pytest

from reticent.core.randomness import Randomness
from reticent.gateway.rows import _cap_counts
from reticent.gateway.sql.reading import Reading
from reticent.gateway.store import Store
from reticent.privacy.noise.amounts import Noise
from tests.gateway.gateway_kit import asker, write_policy
from tests.gateway.test_sql_answers import plain

COLUMNS = {
    "x": {"bounds": [-50, 1000]},
    "y": {"type": "number"},
    "big": {"type": "integer"},
    "short": {"type": "integer", "bounds": [2, 9]},
    "word": {"type": "text"},
    "seen": {"type": "date"},
    "yes": {"type": "boolean"},
}
TYPES = {
    "postgres": "id int, x float8, y numeric, big int8, short real, word text, seen {}, yes bool",
    "duckdb": "id int, x double, y decimal(38, 9), big bigint, short float, "
    "word text COLLATE nocase, seen {}, yes bool",
    "sqlite": "id int, x real, y, big int, short real, word text COLLATE nocase, seen {}, yes bool",
}
EXTREMES = {
    "x": ["NaN", "Infinity", "-Infinity", "1.7e308", "-1e-320", "1e-9", "2e12", "-0.0"],
    "y": ["1e28", "-1e20", "0.000000001"],
    "big": [str(-(2**63)), str(2**63 - 1)],
    "short": ["2.5", "3.5", "1e38", "NaN"],
    "word": ["oslo", "OSLO", "Évora", "", "7"],
    "seen": ["infinity", "-infinity", "0001-01-01", "9999-12-31", "200000-01-01"],
}
OWN_EXTREMES = {
    "postgres": {"y": ["1e400", "-1e-400", "NaN"]},
    "duckdb": {},
    "sqlite": {
        "x": ["90+", "", "(3)"],
        "seen": ["2020-02-30", "3 May 2020", "2020-01-02T03:04:05", "2020-01-02 24:00:00", "now"],
        "yes": ["yes", "2"],
    },
}
FORMS = [
    *(f"({{}} {op} {{}})" for op in ("+", "-", "*", "* 1.0 /", "%")),
    *(f"{name}({{}}, {{}})" for name in ("LEAST", "GREATEST", "COALESCE", "NULLIF")),
    *(f"{name}({{}})" for name in ("ABS", "FLOOR", "CEIL", "TRUNC", "SIGN", "ROUND", "SQRT")),
    *("ROUND({}, 1)", "POWER({}, 8)", "IF(yes, {}, {})", "IF({} < {}, x, 1e-15)"),
    *("IF(word IN ('Oslo', '7'), {}, NULL)", "IF(word = 'Évora' OR {} IS NULL, 1, {})"),
]
DATES = [
    *(f"EXTRACT({unit} FROM seen)" for unit in ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY")),
    *(f"EXTRACT({unit} FROM seen)" for unit in ("DOY", "DOW", "ISODOW", "HOUR", "MINUTE")),
    *(f"DATE_TRUNC('{unit}', seen)" for unit in ("year", "quarter", "month", "week", "day")),
    *("DATE(seen)", "seen >= '2020-03-01 07:00:00'", "seen + INTERVAL '1 month' < '2020-03-01'"),
]


def cells(engine):
    draw, rows = random.Random(0), []
    for _ in range(150):
        moment = datetime(2019, 12, 25) + timedelta(hours=draw.randrange(3000))
        row = {"x": round(draw.uniform(-60, 1100), 2), "y": draw.randrange(-20, 20) / 4}
        row |= {"big": draw.randrange(5), "short": draw.randrange(12), "seen": moment}
        row |= {"word": draw.choice(["Oslo", "Lyon"]), "yes": draw.randrange(2)}
        rows.append({name: None if draw.random() < 0.1 else cell for name, cell in row.items()})
    rows.append(rows[0] | {"seen": "2020-03-01 07:00:00"})
    for extremes in (EXTREMES, OWN_EXTREMES[engine]):
        rows += [draw.choice(rows) | {name: c} for name, own in extremes.items() for c in own]
    return [
        [
            draw.randrange(6),
            *(row[name] if row[name] is None else str(row[name]) for name in COLUMNS),
        ]
        for row in rows
    ]


def database(engine, folder, request, rows, date_type="timestamp"):
    values = ", ".join(f"({', '.join(map(repr, row))})" for row in rows).replace("None", "NULL")
    script = f"CREATE TABLE t ({TYPES[engine].format(date_type)}); INSERT INTO t VALUES {values}"
    if engine == "postgres":
        db = request.getfixturevalue("postgres").fresh()
        db.sql(script)
        return db.address("t")
    if engine == "duckdb":
        with duckdb.connect(folder / "t.db") as db:
            db.execute(script)
    else:
        with closing(sqlite3.connect(folder / "t.db")) as db:
            db.executescript(script)
    return "t.db"


@pytest.fixture(scope="module", params=TYPES)
def source(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reduction")
    place = database(request.param, folder, request, cells(request.param))
    return place if request.param == "postgres" else folder / place


def read_whole(monkeypatch):
    read = Reading.__call__

    def whole(reading, table, columns, keys, demand):
        return read(reading, table, columns, keys, replace(demand, merges_rows=False))

    monkeypatch.setattr(Reading, "__call__", whole)


def expression(draw, depth):
    if not depth:
        return draw.choice(["x", "x", "y", "big", "short", "0", "0.1", "-3", "MONTH(seen)"])
    return draw.choice(FORMS).format(*(expression(draw, draw.randrange(depth)) for _ in range(2)))


def questions(seed, count):
    draw = random.Random(seed)
    for _ in range(count):
        key, subject, other, test = (expression(draw, draw.randrange(1, 4)) for _ in range(4))
        held = f"LEAST(GREATEST({other}, -9), 99)"
        yield (
            f"SELECT {key} AS k, COUNT({subject}), AVG(ABS({subject})), VAR_POP({held}) FROM t "
            f"WHERE ({test} < 5) IS NOT TRUE GROUP BY 1"
        )


FIXED = [
    "SELECT word, yes, COUNT(*), COUNT(word), SUM(short), CORR(x, short), MEDIAN(x) FROM t "
    "GROUP BY 1, 2",
    "SELECT SUM(x), STDDEV(x), COUNT(DISTINCT word), COUNT(DISTINCT id) FROM t WHERE yes",
    "SELECT n, first, last, SUM(s) FROM (SELECT id, COUNT(y) n, SUM(ABS(y)) s, MIN(seen) AS first, "
    "MAX(big) AS last FROM t GROUP BY id) p GROUP BY ALL",
    "SELECT COUNT(*), SUM(x) FROM t WHERE x > 1 AND x < 1",
    *(f"SELECT {key}, COUNT(*) FROM t GROUP BY 1" for key in DATES),
]


def test_merged_rows_give_the_answers_of_whole_columns_whatever_the_cells(
    source, tmp_path, monkeypatch, seed=0, count=12
):
    ask = asker(write_policy(tmp_path, source, COLUMNS, data={"rows_per_person": None}))
    asked = [*FIXED, *questions(seed, count)]
    with monkeypatch.context() as patch:
        patch.delattr(Store, "rows")
        merged = ask(asked)["answers"]
    read_whole(monkeypatch)
    for found, whole in zip(merged, ask(asked)["answers"], strict=True):
        assert found["rows"] == plain(whole["rows"]), found["sql"]


@pytest.mark.parametrize("engine", TYPES)
def test_one_row_comes_for_each_person_and_group(engine, tmp_path, request, monkeypatch):
    today = datetime.now(UTC).date()
    rows = [
        [n % 5, n / 7, n, n, 3, "Oslo", str(today - timedelta(n % 60)), str(n % 2)]
        for n in range(600)
    ]
    source, sizes, merged = database(engine, tmp_path, request, rows, "date"), [], Store.merged

    def spy(*arguments):
        sizes.append(len(found := merged(*arguments)))
        return found

    monkeypatch.setattr(Store, "merged", spy)
    columns = COLUMNS | {"x": COLUMNS["x"] | {"retention": "stated-purpose", "days": 29}}
    sql = "SELECT yes, COUNT(*), SUM(x * 2), STDDEV(x) FROM t WHERE word = 'Oslo' GROUP BY 1"
    for person, most in [("id", 7), (False, 1)]:
        data = {"person": person, "rows_per_person": most, "collected": "seen"}
        found = asker(write_policy(tmp_path, source, columns, data=data))(sql, 1e9)["rows"]
        assert sum(row[1] for row in found) == (35 if person else 300)
    kept = np.array([n / 7 for n in range(0, 600, 2) if n % 60 < 30])
    assert found[0][2:] == pytest.approx([2 * kept.sum(), kept.std(ddof=1)])
    assert sizes == [10, 2]


def test_a_cap_keeps_so_many_rows_of_each_person_and_each_row_as_often():
    people, counts = np.tile([0, 0, 0, 1], 4000) + np.repeat(np.arange(4000) * 2, 4), [1, 2, 9, 3]
    kept = _cap_counts(people, np.tile(counts, 4000).astype(float), 4, Randomness()).reshape(-1, 4)
    assert (kept[:, :3].sum(1) == 4).all()
    assert ((kept >= 0) & (kept <= counts)).all()
    assert kept.mean(0) == pytest.approx([1 / 3, 2 / 3, 3, 3], abs=0.04)


@pytest.mark.parametrize("most", [3, None])
def test_one_persons_merged_rows_move_no_measurement_past_its_sensitivity(
    source, tmp_path, monkeypatch, most
):
    """Against no rows at all, so that whatever is measured is that person's doing."""
    add, sizes = Noise.add, []

    def spy(noise, counts, sensitivity):
        sizes.append(np.linalg.norm(counts.ravel(), noise.norm) / sensitivity)
        return add(noise, counts, sensitivity)

    monkeypatch.setattr(Noise, "add", spy)
    columns = COLUMNS | {"id": {"type": "integer"}}
    ask = asker(write_policy(tmp_path, source, columns, data={"rows_per_person": most}))
    figures = "COUNT(*), VARIANCE(x), SUM(short), CORR(x, short), MAX(x), COUNT(DISTINCT word)"
    for spend in ({"epsilon": 1}, {"rho": 1}):
        ask(f"SELECT yes, {figures} FROM t WHERE id = 1 GROUP BY 1", **spend)
    assert 0.5 < max(sizes) <= 1
