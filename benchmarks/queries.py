"""The query gateway beside SmartNoise SQL, on a million generated visits.

With RETICENT_POSTGRES set to the address of a scratch database, `speed` also runs there.
"""

import json
import math
import os
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import HERE, RETICENT, arguments, beside, peer_python, print_table, time_process

import reticent
from reticent.gateway import tasks
from reticent.gateway.gateway import Gateway

ROWS, PEOPLE, CAP, EPSILON = 1_000_000, 250_000, 10, 1.0
TIMED = "SELECT region, COUNT(*), SUM(cost), AVG(cost) FROM visits WHERE age >= 18 GROUP BY region"
SIZES = [(1000, 250), (ROWS, PEOPLE), (50 * ROWS, ROWS), (50 * ROWS, 50 * PEOPLE)]
GENERATED = """CREATE TABLE visits AS SELECT person, (hash(person) % 20)::INT AS region,
    (hash(person) % 1000)::INT AS district, (hash(person) // 1000 % 100)::INT AS age, cost
    FROM (SELECT (hash(range, 1) % {people})::BIGINT AS person, hash(range, 2) % 20000 / 100 AS cost
    FROM range({count}))"""
SELECTS = [
    "COUNT(*)",
    "SUM(cost)",
    "AVG(cost)",
    "AVG(age)",
    "VARIANCE(cost)",
    "COUNT(*), SUM(cost), AVG(cost)",
    "COUNT(*), AVG(cost), AVG(age)",
]


def visits(rows=ROWS, people=PEOPLE):
    draw = np.random.default_rng(0)
    person = draw.integers(people, size=rows)
    district = draw.integers(1000, size=people)[person]
    cost = draw.lognormal(4, 0.8, rows).clip(0, 500).round(2)
    age = draw.integers(100, size=people)[person]
    columns = {"person": person, "region": district % 20, "district": district}
    return pa.table({**columns, "age": age, "cost": cost})


def save(table, path):
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(table, path)
    elif path.suffix == ".duckdb":
        with duckdb.connect(path) as db:
            db.from_arrow(table).create("visits")
    else:
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(
                "CREATE TABLE visits (person int, region int, district int, age int, cost real)"
            )
            rows = zip(*table.to_pydict().values(), strict=True)
            db.executemany("INSERT INTO visits VALUES (?, ?, ?, ?, ?)", rows)
    return str(path)


@contextmanager
def in_postgres(table, address):
    from adbc_driver_postgresql.dbapi import connect

    with connect(address, autocommit=True) as link, link.cursor() as cursor:
        cursor.adbc_ingest("visits", table)
        try:
            cursor.execute("VACUUM ANALYZE visits")
            yield address
        finally:
            cursor.execute("DROP TABLE visits")


def policy_for(source, folder):
    path = Path(tempfile.mkdtemp(dir=folder)) / "policy.toml"
    bounds = {"region": (0, 19), "district": (0, 999), "age": (0, 100), "cost": (0, 500)}
    terms = {"person": "person", "rows_per_person": CAP, "analyst": "ann", "purpose": "develop"}
    reticent.query_init(source, table="visits", bounds=bounds, budget=1e6, **terms).save(path)
    return path


def ours(gateway, sql, run=0):
    """Each run's epsilon differs by a hair, or it would get the stored answer."""
    started = time.perf_counter()
    options = {"sql": sql, "epsilon": EPSILON - run * 1e-9}
    answer = tasks.run(gateway.session("ann", "develop"), "ask", options)
    assert answer["stored_at"] is None
    return time.perf_counter() - started, answer["rows"]


def theirs(source, queries, runs):
    job = {
        "source": source,
        "queries": queries,
        "runs": runs,
        "epsilon": EPSILON,
        "rows_per_person": CAP,
    }
    command = [peer_python("smartnoise"), HERE / "peers" / "smartnoise_driver.py"]
    return json.loads(subprocess.check_output(command, input=json.dumps(job).encode()))


def timed(name, source, folder, runs=3):
    """From opening the source to the answer, with libraries loaded."""
    policy = policy_for(source, folder)
    first = [ours(Gateway(policy), TIMED, run)[0] for run in range(runs + 1)]
    first = statistics.median(first[1:])
    peer = statistics.median(theirs(source, [TIMED], runs)[0]["seconds"])
    ratio = beside(f"A private GROUP BY on a million rows in {name}", first, "SmartNoise SQL", peer)
    return [name, f"{first:.2f}", f"{peer:.2f}", f"{ratio:.1f}"]


def speed(folder):
    rows = [timed("a CSV file", save(visits(), folder / "visits.csv"), folder)]
    for each in (4, 60):
        table, shape = visits(ROWS, ROWS // each), f", {each} a person"
        rows.append(timed("SQLite" + shape, save(table, folder / f"{each}.sqlite"), folder))
        if address := os.environ.get("RETICENT_POSTGRES"):
            with in_postgres(table, address):
                rows.append(timed("PostgreSQL" + shape, address, folder))
    print_table(["Source", "First question s", "SmartNoise SQL s", "Ratio"], rows)


def error(folder, runs=2):
    """Against the database's own answer, over 1,000 districts."""
    table = visits()
    source, own = (save(table, folder / f"errors.{kind}") for kind in ("sqlite", "duckdb"))
    queries = [f"SELECT district, {select} FROM visits GROUP BY district" for select in SELECTS]
    gateway, rows = Gateway(policy_for(own, folder)), []
    for select, sql, peer in zip(SELECTS, queries, theirs(source, queries, runs), strict=True):
        with duckdb.connect() as db:
            truth = np.array(sorted(db.from_arrow(table).query("visits", sql).fetchall()), float)
        answers = [[ours(gateway, sql, run)[1] for run in range(runs)], peer["answers"]]
        errors = [np.abs(np.array(list(map(sorted, each)), float) - truth) for each in answers]
        for n, name in enumerate(select.split(", "), 1):
            mine, other = (each[..., n] for each in errors)
            doubt = math.hypot(*(e.std() / e.mean() / math.sqrt(e.size) for e in (mine, other)))
            ratio = mine.mean() / other.mean()
            figures = (
                f"{mine.mean():.4g}",
                f"{other.mean():.4g}",
                f"{ratio:.2f} ± {2 * doubt * ratio:.2f}",
            )
            rows.append([f"`{select}`" if n == 1 else "", name, *figures])
    print_table(["Query", "Column", "Reticent", "SmartNoise SQL", "Ratio"], rows)


def coverage(folder, runs=4):
    """How often an interval holds DuckDB's answer, with a cap on rows that nobody reaches."""
    table, rows = visits(), []
    policy = policy_for(save(table, folder / "coverage.duckdb"), folder)
    selects = ["COUNT(*)", "COUNT(DISTINCT person)", "SUM(cost)", "AVG(cost)", "STDDEV(cost)"]
    for select in [*selects, "MEDIAN(cost)", "MAX(cost)"]:
        sql = f"SELECT district, {select} FROM visits GROUP BY 1 ORDER BY 1"
        truth = np.array(duckdb.from_arrow(table).query("visits", sql).fetchall())[:, 1]
        terms = {"analyst": "ann", "purpose": "develop", "rows_per_person": 20}
        answers = [
            reticent.query_ask(policy, sql, epsilon=10 + run, **terms) for run in range(runs)
        ]
        low, high = np.array(
            [[row[1] for row in a.facts["intervals"][:1000]] for a in answers]
        ).transpose(2, 0, 1)
        rows.append([f"`{select}`", f"{np.mean((low <= truth) & (truth <= high)):.1%}"])
    print_table(["Aggregate", "Covered"], rows)


def command(folder):
    """The whole command on DuckDB files, which are made by SQL so that they need little memory."""
    rows = []
    for count, people in SIZES:
        with duckdb.connect(path := folder / f"{count}-{people}.duckdb") as db:
            db.execute(GENERATED.format(count=count, people=people))
        who = ["--as", "ann", "--purpose", "develop", "--epsilon", 1]
        words = ["query", "ask", policy_for(str(path), folder), TIMED, *who]
        seconds, megabytes = time_process([*RETICENT, *words], runs=1)
        rows.append([f"{count:,}", f"{people:,}", f"{seconds:.2f}", f"{megabytes:.0f}"])
    print_table(["Rows", "People", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, error, coverage, command)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments(__doc__, parts).only:
            parts[name](Path(scratch))
