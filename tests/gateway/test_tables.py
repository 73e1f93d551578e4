"""Several tables: joins and subqueries give the database's answers, and bound each person."""

import json
import random
from datetime import UTC, datetime, timedelta

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from reticent.core.errors import InputError, ReticentError
from reticent.gateway.store import Store
from reticent.privacy.noise.amounts import Noise
from tests.gateway.gateway_kit import asker, write_policy
from tests.gateway.test_sql_answers import plain

LINKS = {"orders.who": "t.id", "lines.ord": "orders.ord", "lines.item": "items.item"}
COLUMNS = {
    "band": {"categories": ["a", "b"]},
    "orders.total": {"bounds": [-50, 500]},
    "orders.shop": {"type": "integer"},
    "orders.hour": {"type": "integer", "bounds": [0, 3]},
    "lines.price": {"type": "number"},
    "items.kind": {"type": "text"},
}
PER_PERSON = "(SELECT who, COUNT(*) n, SUM(total) s, MIN(hour) h FROM orders GROUP BY who)"
QUESTIONS = [
    "SELECT COUNT(*), SUM(total), AVG(total), VARIANCE(total), CORR(total, hour) FROM orders",
    "SELECT hour, COUNT(DISTINCT who), COUNT(DISTINCT shop), MAX(total) FROM orders GROUP BY 1",
    "SELECT shop, SUM(total), COUNT(DISTINCT who) FROM orders GROUP BY 1",
    "SELECT hour, COUNT(*), SUM(total) FROM orders GROUP BY ROLLUP (hour)",
    "SELECT band, AVG(total) FROM orders o JOIN t ON o.who = t.id GROUP BY 1",
    "SELECT band, COUNT(*), COUNT(ord) "
    "FROM t LEFT JOIN orders ON id = who AND total > 99 GROUP BY 1",
    "SELECT COUNT(*) FROM t LEFT JOIN orders ON id = who WHERE ord IS NULL",
    "SELECT kind, SUM(price), COUNT(DISTINCT ord) FROM items JOIN lines USING (item) GROUP BY 1",
    "SELECT band, kind, SUM(price), MAX(price) "
    "FROM lines l JOIN orders o ON l.ord = o.ord JOIN t ON "
    "who = id LEFT JOIN items i ON i.item = l.item GROUP BY 1, 2",
    f"SELECT h, COUNT(*), AVG(s), MAX(n) FROM {PER_PERSON} AS p GROUP BY 1",
    f"SELECT n, COUNT(*) FROM {PER_PERSON} AS p GROUP BY 1",
    f"WITH p AS {PER_PERSON} SELECT SUM(total / n) FROM orders JOIN p USING (who) WHERE n > 1",
    "WITH big AS (SELECT * FROM orders WHERE total > 50), b AS (SELECT ord, SUM(price) v "
    "FROM lines "
    "GROUP BY 1 HAVING COUNT(*) > 1) SELECT AVG(v), COUNT(*) FROM big JOIN b ON big.ord = b.ord",
    "SELECT COUNT(*) FROM (SELECT DISTINCT who, hour FROM orders) AS d",
    "SELECT SUM(total) FROM orders WHERE who IN (SELECT id FROM t WHERE band = 'a')",
    "SELECT COUNT(*) FROM t WHERE id NOT IN (SELECT who "
    "FROM orders GROUP BY who HAVING COUNT(*) > 2)",
    "SELECT COUNT(*) FROM orders o WHERE NOT EXISTS (SELECT 1 FROM lines l WHERE price > 9 AND "
    "l.ord = o.ord) OR EXISTS (SELECT * FROM t WHERE id = o.who AND band = 'b')",
    "SELECT COUNT(*) FROM lines WHERE item IN (SELECT item FROM items WHERE kind <> 'x')",
]


def shop(seed=0, people=12):
    """Person 0 has by far the most rows. Some orders are of people whom ``t`` lacks."""
    draw = random.Random(seed)
    owners = [0] * 25 + [draw.randrange(people + 2) for _ in range(4 * people)]
    orders = [
        {"ord": n, "who": who, "shop": draw.randrange(5), "hour": draw.randrange(4)}
        | {"total": draw.choice([None, draw.uniform(-50, 500), draw.uniform(0, 99), 500.0])}
        for n, who in enumerate(owners)
    ]
    lines = [
        {"ord": order["ord"], "item": draw.randrange(5), "price": draw.expovariate(0.1)}
        for order in orders
        for _ in range(draw.randrange(4))
    ]
    return {
        "t": [{"id": n, "band": draw.choice("ab")} for n in range(people)],
        "orders": orders,
        "lines": lines,
        "items": [{"item": n, "kind": kind} for n, kind in enumerate("xyzx")],
    }


def without(tables, person):
    orders = [order for order in tables["orders"] if order["who"] != person]
    theirs = {order["ord"] for order in tables["orders"] if order["who"] == person}
    lines = [line for line in tables["lines"] if line["ord"] not in theirs]
    return tables | {
        "t": [p for p in tables["t"] if p["id"] != person],
        "orders": orders,
        "lines": lines,
    }


def gateway(folder, tables, columns=COLUMNS, *, source=None, orders=(), **more):
    """Over CSV files, unless ``source`` is a database."""
    folder.mkdir(exist_ok=True)
    others = {"orders": dict(orders), "lines": {}, "items": {"public": True}}
    for name, rows in tables.items():
        pyarrow.csv.write_csv(pa.Table.from_pylist(rows), folder / f"{name}.csv")
        if name in others and not source:
            others[name]["source"] = f"{name}.csv"
    more = {"links": LINKS, "tables": others, "data": {"rows_per_person": None}} | more
    return asker(write_policy(folder, source or "t.csv", columns, **more))


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder, memory = tmp_path_factory.mktemp("shop"), duckdb.connect()
    with duckdb.connect(folder / "shop.duckdb") as db:
        for name, rows in shop().items():
            for database in (db, memory):
                database.from_arrow(pa.Table.from_pylist(rows)).create(name)
    return gateway(folder, shop(), source="shop.duckdb"), memory


@pytest.mark.parametrize("sql", QUESTIONS)
def test_answers_equal_duckdbs(both, sql):
    sql += " ORDER BY ALL"
    assert both[0](sql)["rows"] == plain(both[1].execute(sql).fetchall())


def test_answers_equal_postgresqls(postgres, tmp_path):
    db = postgres.fresh()
    ask = gateway(tmp_path, shop(), source=db.address("t"))
    for name, columns in {
        "t": "id int, band text",
        "orders": "ord int, who numeric(9, 2), shop int, hour int, total float8",
        "lines": "ord int, item int, price numeric",
        "items": "item int, kind text",
    }.items():
        db.load(name, columns, tmp_path / f"{name}.csv")
    for sql in QUESTIONS:
        lines = db.sql(f"SELECT row_to_json(q) FROM ({sql}) q").splitlines()
        rows = [json.loads(line, object_pairs_hook=lambda p: [v for _, v in p]) for line in lines]
        found = ask(sql)["rows"]
        assert len(found) == len(rows)
        assert all(row in found for row in plain(rows)), sql


@pytest.mark.parametrize("seed", range(4))
def test_removing_the_heaviest_person_moves_the_measurements_by_no_more_than_was_charged(
    tmp_path, monkeypatch, seed
):
    """The second run is handed the first one's noisy figures, and so makes the same choices."""
    tables = shop(seed)
    # A faulty key: one of the heaviest person's orders has the key of somebody else's.
    tables["orders"][0]["ord"] = tables["orders"][-1]["ord"]
    rows = [None, None, 3, 40][seed]
    spend = {"rho": 50} if seed % 2 else {"epsilon": 200}
    monkeypatch.setattr("reticent.gateway.ask.Batch.gains_by_gaussian", lambda *_: False)
    # Which rows are dropped is random for each person. Both runs must drop the same.
    monkeypatch.setattr(
        "reticent.privacy.noise.aggregates.Randomness.words",
        lambda _, n: np.arange(n, dtype=np.uint64),
    )
    asks = [gateway(tmp_path / str(n), own) for n, own in enumerate([tables, without(tables, 0)])]
    add, first, losses = Noise.add, [], []

    def record(noise, counts, sensitivity):
        first.append((counts, add(noise, counts, sensitivity)))
        return first[-1][1]

    def compare(noise, counts, sensitivity):
        before, noisy = first.pop(0)
        distance = np.linalg.norm((before - counts).ravel(), noise.norm) / sensitivity
        losses.append(noise.amount * distance**noise.norm)
        return noisy

    for sql in [sql for sql in QUESTIONS if "SELECT shop" not in sql and "SELECT n" not in sql]:
        losses.clear()
        for ask, spy in zip(asks, [record, compare], strict=True):
            monkeypatch.setattr(Noise, "add", spy)
            ask(sql, rows_per_person=rows, **spend)
        assert losses
        assert sum(losses) <= sum(spend.values()), sql


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT COUNT(*) FROM orders a JOIN orders b ON a.shop = b.shop", "mix two people"),
        ("SELECT COUNT(*) FROM lines a JOIN lines b USING (item)", "mix two people"),
        ("SELECT COUNT(*) FROM orders JOIN t ON who = id OR true", "mix two people"),
        ("SELECT COUNT(*) FROM orders JOIN t ON ord = id", "mix two people"),
        ("SELECT COUNT(*) FROM orders CROSS JOIN items", "JOIN and LEFT JOIN"),
        ("SELECT COUNT(*) FROM orders FULL JOIN t ON who = id", "JOIN and LEFT JOIN"),
        ("SELECT COUNT(*) FROM orders a JOIN orders b USING (who)", "may repeat"),
        ("SELECT COUNT(*) FROM items LEFT JOIN lines USING (item)", "public row"),
        ("SELECT MAX(n) FROM (SELECT shop, COUNT(*) n FROM orders GROUP BY shop) s", "mix people"),
        ("SELECT MAX(n) FROM (SELECT item, COUNT(*) n FROM lines GROUP BY item) s", "mix people"),
        ("SELECT MAX(n) FROM (SELECT COUNT(*) n FROM orders) s", "mix people"),
        ("SELECT COUNT(*) FROM (SELECT DISTINCT shop FROM orders) s", "mix people"),
        ("SELECT COUNT(*) FROM (SELECT who FROM orders ORDER BY total LIMIT 1) s", "cannot use"),
        ("SELECT MAX(r) FROM (SELECT RANK() OVER (ORDER BY total) r FROM orders) s", "outermost"),
        ("SELECT COUNT(*) FROM orders WHERE total > (SELECT AVG(total) FROM orders)", "cannot"),
        ("SELECT COUNT(*) FROM orders WHERE shop IN (SELECT shop FROM orders)", "two keys"),
        ("SELECT COUNT(*) FROM lines WHERE item IN (SELECT item FROM lines)", "another's"),
        ("SELECT COUNT(*) FROM items WHERE item IN (SELECT item FROM lines)", "another's"),
        ("SELECT COUNT(*) FROM t WHERE EXISTS (SELECT 1 FROM orders WHERE total = 7)", "two keys"),
        ("SELECT who, COUNT(*) FROM orders GROUP BY who", "opens no column 'who'"),
        (f"SELECT MAX(who) FROM {PER_PERSON} p", "opens no column 'who'"),
        ("SELECT COUNT(*) FROM items", "public"),
        ("SELECT COUNT(*) FROM t UNION SELECT COUNT(*) FROM t", "UNION"),
        ("WITH RECURSIVE a AS (SELECT id FROM t) SELECT COUNT(*) FROM a", "RECURSIVE"),
        (
            "SELECT COUNT(*) FROM t" + "".join(f" JOIN t t{n} USING (id)" for n in range(16)),
            "at most 16",
        ),
    ],
    ids=lambda text: text[16:70],
)
def test_what_could_mix_people_is_refused_unread(both, monkeypatch, sql, reason):
    monkeypatch.delattr(Store, "rows")
    with pytest.raises(ReticentError, match=reason):
        both[0](sql, 1)


def test_purposes_consent_and_retention_hold_through_joins(tmp_path):
    today = datetime.now(UTC).date()
    days = {0: 0, 1: 0, 2: 40, 3: 400}
    tables = shop() | {
        "t": [{"id": n, "band": "a"} for n in days],
        "orders": [
            {"ord": n, "who": n, "shop": 0, "hour": 0, "total": 1, "on": today - timedelta(age)}
            for n, age in days.items()
        ],
        "lines": [{"ord": n, "item": 0, "price": 2**n} for n in days],
    }
    kept = {
        name: {"retention": "stated-purpose", "days": 30 if "total" in name else 365}
        for name in COLUMNS
        if "orders" in name
    }
    columns = {name: own | kept.get(name, {}) for name, own in COLUMNS.items()}
    columns["items.kind"] |= {"purposes": ["contact"]}
    (tmp_path / "c.csv").write_text("id,develop\n0,no\n1,yes\n2,yes\n3,yes\n")
    ask = gateway(
        tmp_path, tables, columns, orders={"collected": "on"}, consent={"source": "c.csv"}
    )
    assert ask("SELECT SUM(price) FROM lines")["rows"] == [[6]]
    assert ask("SELECT SUM(price) FROM lines JOIN orders USING (ord) WHERE total > 0")["rows"] == [
        [2]
    ]
    assert ask("SELECT COUNT(*) FROM t WHERE id IN (SELECT who FROM orders WHERE hour = 0)")[
        "rows"
    ] == [[2]]
    with pytest.raises(ReticentError, match="opens no column of items"):
        ask("SELECT SUM(price) FROM lines JOIN items USING (item)")


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ({"orders.who": "t.id"}, "no link leads from lines"),
        (LINKS | {"orders.shop": "t.id"}, "about two people"),
        (LINKS | {"items.kind": "orders.ord"}, "cannot be public"),
        (LINKS | {"order.shop": "items.item"}, "Did you mean 'orders'"),
        (LINKS | {"orders.shops": "items.item"}, "no column 'shops'"),
    ],
)
def test_a_faulty_link_is_named(tmp_path, links, message):
    with pytest.raises(InputError, match=message):
        gateway(tmp_path, shop(), links=links)("SELECT COUNT(*) FROM orders")


def test_a_draft_of_several_tables_answers_and_a_link_must_end_at_a_key(cli, tmp_path):
    with duckdb.connect("shop.duckdb") as db:
        for name, rows in shop().items():
            db.from_arrow(pa.Table.from_pylist(rows)).create(name)
    words = "query init shop.duckdb -o p.toml --purpose develop --analyst ann --budget inf "
    words += "--person t.id --link orders.who=t.id --columns band --bounds lines.price=0:999 "
    words += "--link lines.ord=orders.ord --link lines.item=items.item --public items"
    assert "no key" in cli(*words.split(), "--link", "orders.shop=lines.item").err
    assert cli(*words.split()).code == 0
    found = asker("p.toml")(
        "SELECT kind, COUNT(*) FROM lines JOIN items USING (item) GROUP BY 1", 9
    )
    assert ([row[0] for row in found["rows"]], found["delta"]) == (["x", "y", "z"], 0)
    described = cli(
        "query", "describe", "p.toml", "--as", "ann", "--purpose", "develop", "--json"
    ).json
    assert (described["links"], "t.band" in described["columns"]) == (LINKS, True)
