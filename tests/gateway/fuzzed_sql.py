"""Any bytes as a query. It may be refused, but only before a row is read."""

import json
import math
from datetime import date

import numpy as np

from reticent.core.errors import ReticentError
from reticent.gateway.gateway import Session
from reticent.gateway.policy import Analyst, policy_of
from reticent.gateway.private.batch import Batch
from reticent.gateway.private.plan import Limits
from reticent.gateway.rows import Rows
from reticent.gateway.sql.parsing import FUNCTIONS
from reticent.gateway.sql.results import arrange
from reticent.gateway.sql.understand import understand
from reticent.gateway.values import from_list
from reticent.privacy.budget import Budget

FIELDS = {
    "n": {"type": "integer", "bounds": [0, 99]},
    "x": {"bounds": [-5, 5]},
    "s": {"categories": ["a", "b"]},
    "w": {"type": "text"},
    "d": {"bounds": [date(1970, 1, 1), date(1971, 2, 5)]},
    "b": {"type": "boolean"},
}
POLICY = {
    "data": {"source": "t.csv", "person": "id"},
    "budget": {"epsilon": 1},
    "columns": {name: {"purposes": ["develop"], **own} for name, own in FIELDS.items()},
}
ANALYST = Analyst("ann", "ours", ("develop",), Budget())
SESSION = Session(policy_of(POLICY, "fuzz"), None, None, ANALYST, "develop")
CELLS = {"text": ["a", None, "\u00e9"], "boolean": [1, None, 0], "date": [1.5, None, 2e6]}
WORDS = [
    *FIELDS,
    *(f"{name}(" for name in FUNCTIONS),
    *(
        "(",
        ")",
        ",",
        "*",
        "+",
        "-",
        "/",
        "//",
        "%",
        "^",
        "=",
        "<",
        ">=",
        "::",
        ".",
        "0",
        "1",
        "2.5",
    ),
    *("1e99", "'a'", "'1'", "'2020-01-01'", "'day'", "'%a'", "NULL", "TRUE", "AND", "OR", "NOT"),
    *("IN (", "IS", "LIKE", "BETWEEN", "CASE WHEN", "THEN", "ELSE", "END", "AS", "INT", "NUMERIC"),
    *("DATE", "INTERVAL", "MONTH", "DISTINCT", "FROM", "FILTER (WHERE", "WITHIN GROUP (ORDER BY"),
    *("GROUP BY", "HAVING", "ORDER BY", "ALL", "DESC", "LIMIT", "FETCH FIRST", "ROWS ONLY", "id"),
]
FRAMES = [
    "SELECT {} FROM t",
    "SELECT SUM({0}), MEDIAN({0}) FROM t",
    "SELECT COUNT(*) FROM t WHERE {}",
    "SELECT {}, COUNT(*) FROM t GROUP BY 1",
    "SELECT COUNT(*) FROM t {}",
]


def sql(data):
    """Bytes stand for SQL's words, or else for themselves. Brackets are closed for them."""
    first, data = sum(data[:1]), data[1:]
    words = " ".join(WORDS[byte % len(WORDS)] for byte in data)
    words += ")" * (words.count("(") - words.count(")"))
    text = FRAMES[first % len(FRAMES)].format(words if first < 200 else data.decode("latin-1"))
    try:
        statement = understand(text, SESSION)
        batch = Batch([statement], lambda _: Limits(1, 1))
    except ReticentError:
        return
    columns = {
        name: from_list(CELLS.get(field.kind, [1, None, -1e300]), field.kind)
        for name, field in statement.fields.items()
    }
    rows = Rows({}, columns, from_list(["1", "2", "3"], "text"), 3, np.arange(3))
    noisy = all(math.prod(map(len, plan.lists or [])) < 9 for plan in batch.plans)
    cost = Budget(1 if noisy else math.inf, 1e-7)
    found = batch.run([lambda: rows] * len(batch.plans), cost, gaussian=False)
    json.dumps(arrange(statement, batch.answer_to(statement, found), noisy=noisy), allow_nan=False)
