"""The gateway's error on everyday questions about a real shop, beside SmartNoise SQL's.

    python benchmarks/shop_queries.py ORDERS.duckdb

The file has a table ``orders`` with household_id, store_id, ts, total, discount and coupon, such as
one row for each basket of 84.51°'s Complete Journey. For the peer, RETICENT_POSTGRES names a
database that holds the same table.
"""

import json
import os
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import duckdb
import numpy as np
from harness import HERE, peer_python, print_table

import reticent

EPSILON, DELTA, RUNS = 3, 1e-5, 7
#: The peer needs a cap on rows. About nine households in ten stay within this one.
PEERS_ROWS = 150
BOUNDS = {"total": 200, "discount": 40, "coupon": 100}
#: Each question's key, if it has one, and its figure.
QUESTIONS = {
    "Orders": (None, "COUNT(*)"),
    "Households": (None, "COUNT(DISTINCT household_id)"),
    "Revenue": (None, "SUM(total)"),
    "Mean order": (None, "AVG(total)"),
    "Median order": (None, "MEDIAN(total)"),
    "Monthly revenue": ("DATE_TRUNC('month', ts)", "SUM(total)"),
    "Monthly households": ("EXTRACT(MONTH FROM ts)", "COUNT(DISTINCT household_id)"),
    "Discount rate": (None, "SUM(discount) / SUM(total)"),
    "Share with a coupon": (None, "AVG(CASE WHEN coupon > 0 THEN 1.0 ELSE 0.0 END)"),
    "Top ten stores": ("store_id", "SUM(total)"),
    "Orders by size": ("FLOOR(total / 20) * 20", "COUNT(*)"),
    "Revenue a household": (None, "SUM(total) / COUNT(DISTINCT household_id)"),
    "Orders by weekday": ("EXTRACT(DOW FROM ts)", "COUNT(*)"),
    "Weekly orders": ("DATE_TRUNC('week', ts)", "COUNT(*)"),
}


def sql_of(key, figure):
    if key is None:
        return f"SELECT {figure} AS v FROM orders"
    top = " ORDER BY v DESC LIMIT 10" if key == "store_id" else ""
    return f"SELECT {key} AS k, {figure} AS v FROM orders GROUP BY {key}{top}"


def by_key(rows):
    def key(cell):
        is_date = isinstance(cell, date) or "-" in str(cell)[1:]
        return None if cell is None else str(cell)[:10] if is_date else float(cell)

    return {tuple(map(key, row[:-1])): row[-1] for row in rows}


def error(truth, runs):
    """The median over the groups, and then over the runs. A missing group is wholly wrong."""
    found = [by_key(rows) for rows in runs]
    errors = [
        [abs(float(own.get(k) or 0) / float(v) - 1) for k, v in truth.items()] for own in found
    ]
    return np.median(np.median(errors, 1))


def share_misplaced(truth, runs):
    """All groups' errors together, as a share of their total; the median over the runs."""
    found = [by_key(rows) for rows in runs]
    errors = [
        sum(abs(float(own.get(k) or 0) - float(v)) for k, v in truth.items()) for own in found
    ]
    return np.median(errors) / float(sum(truth.values()))


def ours(source, queries, *, together, **terms):
    """Each question's rows in each run, every run on a new budget."""
    bounds = {name: f"0:{top}" for name, top in BOUNDS.items()} | {"ts": "2017-01-01:2018-01-02"}
    who = {"analyst": "a", "purpose": "develop"}
    draft = reticent.query_init(
        source,
        table="orders",
        person="household_id",
        columns="store_id",
        bounds=bounds,
        budget=EPSILON,
        **who,
        **terms,
    )
    runs = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as folder:
            draft.save(policy := Path(folder) / "policy.toml")
            if together:
                answers = reticent.query_ask(policy, queries, epsilon=EPSILON, **who).facts[
                    "answers"
                ]
            else:
                each = EPSILON / len(queries) * (1 - 1e-9)
                answers = [
                    reticent.query_ask(policy, q, epsilon=each, **who).facts for q in queries
                ]
            runs.append([answer["rows"] for answer in answers])
    return list(zip(*runs, strict=True))


def theirs(address, queries):
    job = {"source": address, "queries": queries, "runs": RUNS, "bounds": BOUNDS}
    job |= {
        "epsilon": EPSILON / len(queries),
        "delta": DELTA / len(queries),
        "rows_per_person": PEERS_ROWS,
    }
    command = [peer_python("smartnoise"), HERE / "peers" / "smartnoise_shop.py"]
    done = subprocess.run(
        command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def main(source):
    queries = [sql_of(*parts) for parts in QUESTIONS.values()]
    with duckdb.connect(source, read_only=True) as db:
        truths = [by_key(db.sql(sql).fetchall()) for sql in queries]
    answers = {
        "In one file": ours(source, queries, together=True),
        "One at a time": ours(source, queries, together=False),
    }
    if address := os.environ.get("RETICENT_POSTGRES"):
        answers["SmartNoise SQL"] = theirs(address, queries)
    errors = np.array(
        [
            [error(t, runs) if runs else np.nan for t, runs in zip(truths, own, strict=True)]
            for own in answers.values()
        ]
    ).T
    shared = errors[~np.isnan(errors).any(1)]
    names = [*QUESTIONS, "Median of those answered", "Median of those that all answer"]
    lines = zip(names, [*errors, np.nanmedian(errors, 0), np.median(shared, 0)], strict=True)
    rows = [[name, *("refused" if np.isnan(e) else f"{e:.1%}" for e in own)] for name, own in lines]
    print_table(["Question", *answers], rows)
    rows = []
    for name in ("Top ten stores", "Orders by size"):
        place = list(QUESTIONS).index(name)
        alone = ours(source, [queries[place]], together=True)[0]
        shares = (
            share_misplaced(truths[place], own) for own in (answers["In one file"][place], alone)
        )
        rows.append([name, *(f"{share:.0%}" for share in shares)])
    print_table(["Error as a share of the total", "In one file", "With the whole budget"], rows)


if __name__ == "__main__":
    main(sys.argv[1])
