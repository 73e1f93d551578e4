"""Small tables and policies for the gateway's tests."""

import math
import random
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.csv
import tomli_w

from reticent.gateway import tasks
from reticent.gateway.gateway import Gateway
from reticent.privacy.ledger import Ledger

COLUMNS = {
    "age": {"type": "integer", "bounds": [0, 99]},
    "sex": {"categories": ["F", "M"]},
    "city": {"type": "text"},
    "pay": {"type": "number", "bounds": [-100, 1000]},
    "seen": {"bounds": [date(2019, 1, 1), date(2023, 12, 31)]},
    "smokes": {"type": "boolean"},
}
SQL_COLUMNS = "id int, age int, sex text, city text, pay numeric, seen date, smokes boolean"


def visits(count=600, people=200, seed=0):
    draw = random.Random(seed)

    def sometimes(value):
        return None if draw.random() < 0.1 else value

    cities = ["Oslo", "Lyon", "Évora", "O'Fallon", "a%b_c"]
    return pa.table(
        {
            "id": [draw.randrange(people) for _ in range(count)],
            "age": [sometimes(draw.randrange(100)) for _ in range(count)],
            "sex": [sometimes(draw.choice("FM")) for _ in range(count)],
            "city": [sometimes(draw.choice(cities)) for _ in range(count)],
            "pay": [sometimes(round(draw.uniform(-100, 1000), 2)) for _ in range(count)],
            "seen": [
                sometimes(date(2019, 1, 1) + timedelta(draw.randrange(1800))) for _ in range(count)
            ],
            "smokes": [sometimes(draw.random() < 0.3) for _ in range(count)],
        }
    )


def write_policy(folder, source, columns=COLUMNS, *, epsilon=math.inf, data=(), **more):
    """``source`` is a path, an address, or a table to save as CSV."""
    if isinstance(source, pa.Table | dict):
        pyarrow.csv.write_csv(pa.table(source), folder / "t.csv")
        source = "t.csv"
    budget = {} if "exact" in more else {"epsilon": epsilon, "delta": math.inf}
    analyst = {"recipient": "ours", "purposes": ["develop", "contact"], **budget}
    data = {
        "source": str(source),
        "table": "t",
        "person": "id",
        "rows_per_person": 50,
        **dict(data),
    }
    content = {
        "format": "reticent-policy",
        "version": 1,
        "data": {key: value for key, value in data.items() if value is not None},
        "budget": budget,
        "analysts": {"ann": analyst, "bob": analyst},
        "columns": {name: {"purposes": ["develop"], **own} for name, own in columns.items()},
        **more,
    }
    (path := folder / "policy.toml").write_text(tomli_w.dumps(content), "utf-8")
    if not (ledger := folder / "policy.ledger").exists():
        Ledger.create(ledger)
    return path


def asker(path):
    gateway = Gateway(path)

    def ask(sql, epsilon=None, who="ann", purpose="develop", **options):
        session = gateway.session(who, purpose)
        if epsilon is None and not session.policy.exact and "rho" not in options:
            epsilon = math.inf
        return tasks.run(session, "ask", {"sql": sql, "epsilon": epsilon, **options})

    return ask
