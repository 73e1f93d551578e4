"""Without noise, answers are the database's own. What is not understood is refused unread."""

import json
import math
import sqlite3
from contextlib import closing
from datetime import date, datetime

import duckdb
import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reticent.core.errors import ReticentError
from reticent.gateway.store import Store
from tests.gateway.gateway_kit import COLUMNS, SQL_COLUMNS, asker, visits, write_policy

STANDARD = [
    "SELECT COUNT(*), COUNT(pay), COUNT(city), COUNT(DISTINCT id), SUM(pay), AVG(age) FROM t",
    "SELECT sex, VARIANCE(pay), VAR_POP(pay), STDDEV(age), STDDEV_POP(age) FROM t GROUP BY sex "
    "ORDER BY 1",
    "SELECT city, MIN(pay), MAX(age), MAX(seen), COUNT(DISTINCT id) FROM t GROUP BY 1 ORDER BY 2",
    "SELECT PERCENTILE_CONT(0.3) WITHIN GROUP (ORDER BY pay) a, PERCENTILE_DISC(0.5) WITHIN "
    "GROUP (ORDER BY age) b FROM t",
    "SELECT COUNT(*), SUM(pay), AVG(pay), MIN(pay), VARIANCE(pay) FROM t WHERE age > 500",
    "SELECT sex, COUNT(*) FROM t WHERE age > 500 GROUP BY sex",
    "SELECT COUNT(*) FROM t WHERE NOT (age BETWEEN 20 AND 60 OR sex = 'F') AND pay <> 0",
    "SELECT COUNT(*) FROM t WHERE city NOT IN ('Oslo', 'O''Fallon') OR age IN (3, 4, NULL)",
    "SELECT COUNT(*) FROM t WHERE city LIKE '_y%' OR city NOT ILIKE '%O%' OR city IS NULL",
    "SELECT COUNT(*) FROM t WHERE seen >= '2021-02-03' AND seen < DATE '2022-01-01' + 30",
    "SELECT smokes, COUNT(*) FROM t v WHERE (v.age > 30) IS NOT TRUE GROUP BY 1 ORDER BY 1 DESC"
    " NULLS LAST",
    "SELECT FLOOR(age / 10.0) * 10 AS band, sex, COUNT(*) n FROM t GROUP BY band, sex HAVING "
    "COUNT(*) > 25 ORDER BY n DESC, band, sex LIMIT 5 OFFSET 1",
    "SELECT CASE WHEN age < 30 THEN 'young' ELSE LOWER(sex) END g, SUM(pay) / COUNT(*) FROM t "
    "GROUP BY 1 ORDER BY 1 NULLS FIRST",
    "SELECT EXTRACT(YEAR FROM seen) y, EXTRACT(MONTH FROM seen) m, ROUND(AVG(age), 2) FROM t "
    "GROUP BY 1, 2 ORDER BY 1, 2",
    "SELECT LEFT(city, 1), SUM(ABS(pay) * 2 - age), SUM(LEAST(age, 50)) FROM t GROUP BY 1 ORDER"
    " BY 2",
    "SELECT COUNT(*) FILTER (WHERE smokes), AVG(COALESCE(pay, 0)) FILTER (WHERE sex < city), "
    "SUM(NULLIF(age % 7, 3)) FROM t",
    "SELECT ROUND(AVG(pay)::numeric, 2), SUM(POWER(age - 50, 2)), SUM((age - 50) ^ 3), "
    "AVG(LN(age + 1)), SUM(SIGN(pay) + TRUNC(pay)), COUNT(DISTINCT(id)) FROM t",
    "SELECT COUNT(*) FROM t WHERE smokes = 't' AND age <> '30' AND sex IS DISTINCT FROM 'F' "
    "OR TRIM(city::text) IS NOT DISTINCT FROM NULL",
    "SELECT DATE_PART('quarter', seen) p, EXTRACT(DOW FROM seen) d, COUNT(*) FROM t GROUP BY "
    "(DATE_PART('quarter', seen), EXTRACT(DOW FROM seen)) ORDER BY 1, 2 FETCH FIRST 20 ROWS ONLY",
    "SELECT DATE_TRUNC('week', seen)::date w, DATE_TRUNC('quarter', seen)::date p, "
    "MAX((seen + INTERVAL '1 month')::date), MIN(DATE(seen - INTERVAL '2 weeks')) FROM t WHERE "
    "seen < CURRENT_DATE - INTERVAL '1 year' GROUP BY 1, 2 ORDER BY 1, 2",
    "SELECT sex, COUNT(DISTINCT city), CORR(age, pay), COUNT(DISTINCT id) FILTER (WHERE smokes), "
    "COUNT(DISTINCT CASE WHEN age > 50 THEN id END) FROM t GROUP BY 1 ORDER BY 1",
    "SELECT sex, smokes, COUNT(*) n, MAX(age) "
    "FROM t GROUP BY ROLLUP (sex, smokes) ORDER BY 1, 2, 3",
    "SELECT sex, smokes, SUM(pay) FROM t GROUP BY CUBE (sex, smokes) ORDER BY 3",
    "SELECT sex, city, SUM(pay) FROM t GROUP BY GROUPING SETS ((sex), (city), ()) ORDER BY 3",
    "SELECT city, sex, SUM(pay) / SUM(SUM(pay)) OVER (PARTITION BY city) a, RANK() OVER (ORDER BY "
    "COUNT(*) DESC) b, DENSE_RANK() OVER (PARTITION BY sex ORDER BY COUNT(*)) c, "
    "SUM(COUNT(*)) OVER "
    "(ORDER BY city) d, LAG(SUM(pay)) OVER (PARTITION BY sex ORDER BY city) e, AVG(SUM(pay)) OVER "
    "(ORDER BY city, sex ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING) f, ROW_NUMBER() OVER (ORDER BY "
    "SUM(pay)) g, COUNT(*) OVER () h FROM t GROUP BY 1, 2 HAVING COUNT(*) > 9 ORDER BY 1, 2",
    "SELECT EXTRACT(WEEK FROM seen) w, MAX(EXTRACT(DOY FROM seen)), SUM(EXTRACT(ISODOW "
    "FROM seen)), "
    "MIN(EXTRACT(HOUR FROM seen + INTERVAL '29 hours')) FROM t GROUP BY 1 ORDER BY 1",
]
#: Databases differ on these, and the answer is that of the policy's own.
DIVISION = [
    "SELECT age / 10 * 10 band, SUM(age) / COUNT(*) a, SUM(age) / 2.0 b, SUM(pay) / 2 c, "
    "SUM(-age / 7) d FROM t WHERE age >= 0 GROUP BY 1 ORDER BY 1",
]
NULL_ORDER = ["SELECT sex, COUNT(*) FROM t GROUP BY 1 ORDER BY 1 DESC"]
DUCKDB_ONLY = [
    "SELECT sex, MEDIAN(pay), QUANTILE_CONT(age, 0.9), QUANTILE_DISC(pay, 0.1), "
    "COUNT_IF(smokes) FROM t GROUP BY ALL ORDER BY sex;",
    "SELECT DATE_TRUNC('month', seen) m, DAY(seen) > 15 late, AVG(smokes::INT), SUM(age // 7) "
    "FROM t GROUP BY 1, 2 ORDER BY 1, 2",
    "SELECT smokes = 1, COUNT(), MEAN(pay), AVG(DATE_DIFF('day', seen, DATE '2024-01-01')), "
    "SUM(DATE_DIFF('year', seen, '2024-01-01')) FROM main.t GROUP BY ALL ORDER BY ALL",
]


def plain(rows):
    def cell(value):
        if isinstance(value, date):
            return str(value.date() if isinstance(value, datetime) else value)
        return (
            value if value is None or isinstance(value, str | bool) else pytest.approx(float(value))
        )

    return [list(map(cell, row)) for row in rows]


@pytest.fixture(scope="module")
def duck(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("duck"), visits()
    with duckdb.connect(folder / "t.duckdb") as db:
        db.from_arrow(table).create("t")
    memory = duckdb.connect()
    memory.from_arrow(table).create("t")
    return asker(write_policy(folder, "t.duckdb")), memory


@pytest.mark.parametrize("sql", STANDARD + DUCKDB_ONLY + DIVISION + NULL_ORDER)
def test_answers_equal_duckdbs(duck, sql):
    ask, db = duck
    assert ask(sql)["rows"] == plain(db.execute(sql).fetchall())


def test_answers_equal_postgresqls(postgres, tmp_path):
    db = postgres.fresh()
    pyarrow.csv.write_csv(visits(), tmp_path / "t.csv")
    db.load("t", SQL_COLUMNS, tmp_path / "t.csv")
    ask = asker(write_policy(tmp_path, db.address("t")))
    for sql in STANDARD + DIVISION + NULL_ORDER:
        lines = db.sql(f"SELECT row_to_json(q) FROM ({sql}) q").splitlines()
        rows = [json.loads(line, object_pairs_hook=lambda p: [v for _, v in p]) for line in lines]
        assert ask(sql)["rows"] == plain(rows), sql
    db.sql(
        "UPDATE t SET pay = 'NaN', seen = 'infinity' WHERE id = 1;"
        "UPDATE t SET pay = 1e400 WHERE id = 2"
    )
    expected = db.sql("SELECT count(pay) FROM t WHERE id > 2 OR id = 0")
    assert ask("SELECT COUNT(pay), COUNT(seen) FROM t")["rows"][0][0] == int(expected)


@pytest.mark.parametrize("source", ["csv", "sqlite"])
def test_every_source_gives_the_same_answers(duck, tmp_path, source):
    table = visits()
    if source == "sqlite":
        rows = [{**row, "seen": row["seen"] and str(row["seen"])} for row in table.to_pylist()]
        with closing(sqlite3.connect(tmp_path / "t.db")) as db, db:
            db.execute(f"CREATE TABLE t ({SQL_COLUMNS})")
            db.executemany("INSERT INTO t VALUES (?,?,?,?,?,?,?)", [list(r.values()) for r in rows])
    ask = asker(write_policy(tmp_path, table if source == "csv" else "t.db"))
    for sql in STANDARD:
        assert ask(sql)["rows"] == plain(duck[1].execute(sql).fetchall()), sql
    if source == "sqlite":
        with closing(sqlite3.connect(tmp_path / "t.db")) as db:
            assert ask(DIVISION[0])["rows"] == plain(db.execute(DIVISION[0]).fetchall())


def test_sqlite_cells_of_any_type_are_read_one_by_one(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as db, db:
        db.execute("CREATE TABLE t (id, pay, city)")
        cells = [(1, 0.1 + 0.2, 7), ("1", "2.5", b"\xff"), (2, "x", None), (3, 2**60, "7")]
        db.executemany("INSERT INTO t VALUES (?, ?, ?)", cells)
    ask = asker(write_policy(tmp_path, "t.db", {n: COLUMNS[n] for n in ("pay", "city")}))
    sql = (
        "SELECT COUNT(DISTINCT id), COUNT(pay), MIN(pay), MEDIAN(pay), COUNT_IF(city = '7') FROM t"
    )
    assert ask(sql)["rows"] == [[3, 3, 0.1 + 0.2, 2.5, 2]]


def test_noisy_answers_tend_to_the_exact_ones(duck):
    sql = (
        "SELECT sex, COUNT(*), COUNT(DISTINCT id), SUM(pay), AVG(age), STDDEV(pay), MIN(age), "
        "MAX(age), QUANTILE_DISC(pay, 0.31), MAX(seen) FROM t GROUP BY 1 ORDER BY 1"
    )
    for noisy, exact in zip(duck[0](sql, 1e9)["rows"], duck[0](sql)["rows"], strict=True):
        assert (noisy[0], noisy[-1]) == (exact[0], exact[-1])
        assert noisy[1:-1] == pytest.approx(exact[1:-1], rel=1e-4)


numbers = st.recursive(
    st.sampled_from(["age", "pay", "0", "3", "(-2.5)", "NULL"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({} + {})",
                "({} - {})",
                "({} * {})",
                "LEAST({}, {})",
                "GREATEST({}, {})",
                "COALESCE({}, {})",
                "NULLIF({}, {})",
                "(FLOOR({} * 1.0) + ABS({} * 1.0))",
                "IF(smokes, {}, {})",
            ]
        ),
        inner,
        inner,
    ),
    max_leaves=5,
)
conditions = st.recursive(
    st.builds("{} {} {}".format, numbers, st.sampled_from(["=", "<", ">=", "<>"]), numbers)
    | st.sampled_from(["smokes", "sex = 'F'", "city > 'M'", "city IS NULL"]),
    lambda inner: st.builds(
        str.format, st.sampled_from(["({} AND {})", "({} OR {})", "NOT ({} OR {})"]), inner, inner
    ),
    max_leaves=3,
)


@settings(max_examples=100)
@given(numbers, conditions)
def test_random_expressions_equal_duckdbs_so_derived_bounds_never_bind(duck, number, condition):
    sql = f"SELECT COUNT({number} + 0), SUM(COALESCE({number}, 0)) FROM t WHERE {condition}"
    assert duck[0](sql)["rows"] == plain(duck[1].execute(sql).fetchall())


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT * FROM t", "Rows never leave"),
        ("SELECT age FROM t", "Rows never leave"),
        ("SELECT age, COUNT(*) FROM t", "GROUP BY"),
        ("SELECT COUNT(*) FROM t ORDER BY pay", "GROUP BY"),
        ("SELECT COUNT(*) FROM t HAVING pay > 1", "GROUP BY"),
        ("SELECT COUNT(*) FROM other", "FROM t"),
        ("SELECT COUNT(*) FROM 't.csv'", "FROM t"),
        ("SELECT COUNT(*)", "FROM t"),
        ("SELECT COUNT(*) FROM read_csv('t.csv')", "READ_CSV"),
        ("SELECT COUNT(*) FROM t, t u", "Join on keys"),
        ("SELECT COUNT(*) FROM t JOIN t u ON true", "mix two people"),
        ("SELECT COUNT(*) FROM t WHERE age IN (SELECT 1)", "FROM t"),
        ("SELECT COUNT(*) FROM t WHERE age IN t", "cannot"),
        ("SELECT COUNT(*) FROM t; DROP TABLE t", "cannot hold ;"),
        ("DELETE FROM t", "one SELECT"),
        ("", "one SELECT"),
        ("SELECT COUNT(*) INTO u FROM t", "INTO"),
        ("SELECT DISTINCT COUNT(*) FROM t", "DISTINCT"),
        ("SELECT COUNT(*) FROM t TABLESAMPLE 1 ROWS", "SAMPLE"),
        ("SELECT COUNT(*) FROM t LIMIT 5%", "cannot"),
        ("SELECT SUM(pay) OVER () FROM t", "Rows never leave"),
        ("SELECT SUM(DISTINCT pay) FROM t", "DISTINCT"),
        ("SELECT COUNT(DISTINCT city, sex) FROM t", "cannot"),
        ("SELECT COUNT(*) FROM t GROUP BY CUBE (age, sex, pay, city, seen)", "16 grouping sets"),
        ("SELECT COUNT(*) FROM t HAVING RANK() OVER (ORDER BY COUNT(*)) = 1", "window"),
        ("SELECT SUM(SUM(pay)) FROM t", "another"),
        ("SELECT COUNT(*) FROM t WHERE SUM(pay) > 1", "HAVING"),
        ("SELECT COUNT(*) FROM t WHERE CAST(city AS INT) = 1", "is a text"),
        ("SELECT COUNT(*) FROM t WHERE city = 1", "mixes"),
        ("SELECT COUNT(*) FROM t WHERE seen = 'soon'", "not a date"),
        ("SELECT COUNT(*) FROM t WHERE city LIKE sex", "plain text"),
        ("SELECT COUNT(*) FROM t WHERE id = 1", "opens no column 'id'"),
        ("SELECT MAX(seen + 1 / pay) FROM t", "no bounds"),
        ("SELECT SUM(pay * 1e999) FROM t", "at most"),
        ("SELECT QUANTILE(pay) FROM t", "cannot"),
        ("SELECT DATE(DATE(), 1) FROM t", "not valid"),
        ("SELECT QUANTILE(pay, 2) FROM t", "from 0 to 1"),
        ("SELECT COUNT(*) FROM t WHERE city = 'a", "not valid"),
        ("SELECT COUNT(*) FROM t WHERE " + "(" * 99 + "1" + ")" * 99, "limit"),
        ("SELECT COUNT(*) FROM t WHERE " + "NOT " * 4000 + "smokes", "limit|not valid"),
        ("SELECT SUM(" + "NULLIF(" * 20 + "age" + ", 1)" * 20 + ") FROM t", "limit"),
        ("SELECT COUNT(*) FROM t" + " " * 20_000, "characters"),
    ],
    ids=lambda text: text[:50],
)
def test_what_is_not_understood_is_refused_before_any_row_is_read(duck, monkeypatch, sql, reason):
    monkeypatch.delattr(Store, "rows")
    with pytest.raises(ReticentError, match=reason):
        duck[0](sql, 1)


@pytest.mark.parametrize("epsilon", [1, math.inf])
def test_no_value_makes_a_query_fail(tmp_path, epsilon):
    odd = [math.nan, math.inf, -math.inf, 1.7e308, -0.0, 0.0, 5e-324, None]
    table = pa.table(
        {
            "id": range(8),
            "pay": odd,
            "age": ["x", "", "1e999", "7", None, "-1", "1.5", "\n"],
            "city": ["a" * 5000] * 8,
        }
    )
    with duckdb.connect(tmp_path / "t.duckdb") as db:
        db.from_arrow(table).create("t")
    ask = asker(write_policy(tmp_path, "t.duckdb", {n: COLUMNS[n] for n in ("pay", "age", "city")}))
    for test in [
        "1 / pay > pay * pay % age",
        "ROUND(pay, 15) < SQRT(-pay)",
        "YEAR(DATE '2020-01-01' + pay) = CAST(pay AS INT)",
        f"city LIKE '{'%a' * 90}%b'",
    ]:
        for key in ("pay * 0", "age"):
            sql = (
                f"SELECT {key}, SUM(pay), VARIANCE(age), MAX(pay), COUNT(*) FROM t WHERE "
                f"({test}) IS NOT TRUE GROUP BY 1"
            )
            written = json.dumps(ask(sql, epsilon)["rows"], allow_nan=False)
            assert "-0.0" not in {repr(cell) for row in json.loads(written) for cell in row}
