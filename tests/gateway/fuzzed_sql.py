"""Any bytes as a query. It may be refused, but only before a row is read."""

import json
import math

import numpy as np
from reticent.gateway.sql.private import Limits, Plan

from reticent.core.errors import ReticentError
from reticent.gateway.fields import Field
from reticent.gateway.rows import Rows
from reticent.gateway.sql.parsing import FUNCTIONS
from reticent.gateway.sql.results import arrange
from reticent.gateway.sql.statement import understand
from reticent.gateway.values import from_list
from reticent.privacy.budget import Budget, Refused

FIELDS = {
    "n": Field("n", "number", True, (0, 99)),
    "x": Field("x", "number", bounds=(-5, 5)),
    "s": Field("s", "text", categories=("a", "b")),
    "w": Field("w", "text"),
    "d": Field("d", "date", bounds=(0, 400)),
    "b": Field("b", "boolean", bounds=(0, 1), categories=(0, 1)),
}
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
        statement = understand(text, "t", "id", field_named, ("file", "postgres")[first % 2])
        plan = Plan(statement, FIELDS, Limits(1, 1))
    except ReticentError:
        return
    statement.sql()
    columns = {
        n: from_list(CELLS.get(f.kind, [1, None, -1e300]), f.kind) for n, f in FIELDS.items()
    }
    rows = Rows(FIELDS, columns, None, 3, np.arange(3), str)
    noisy = plan.lists is None or math.prod(map(len, plan.lists)) < 9
    answer = plan.run(rows, Budget(1 if noisy else math.inf, 1e-7))
    json.dumps(arrange(statement, answer, noisy=noisy), allow_nan=False)


def field_named(name):
    if name not in FIELDS:
        raise Refused("No such column.")
    return FIELDS[name]
