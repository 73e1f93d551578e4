"""Our expressions as a database's SQL, written so that no value can make the database fail.

A failure that hung on one row would tell of that row, for free. So an expression is only ever given
*ordinary* cells: NULL, zero, numbers of a moderate size, and dates of a few centuries. The sizes
that each result can then have are worked out here, and whatever could overflow or underflow gets
no SQL. Nor does anything that the database might answer otherwise than ``evaluate``. Both, and the
rows with an unusual cell, are left to that.
"""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from reticent.gateway.fields import Field
from reticent.gateway.sql.nodes import Node
from reticent.io.databases.table import DatabaseTable

#: The sizes of an ordinary number, and the first and last ordinary days.
_SMALLEST, _LARGEST = "0.0000001", "1000000000000"
_FIRST_DAY, _LAST_DAY = "'1700-01-01'", "'2200-01-01'"
#: No result is nearer than this to the ends of a 64-bit float, so neither is a sum of them.
_SAFE = 1e-250, 1e250
#: SQLite's parser has a short stack, and some operations repeat their arguments.
_MOST_DEPTH, _MOST_CHARACTERS = 8, 10_000
#: The only texts of an analyst's that are written into SQL. Every encoding holds them.
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9 _+.,:/<=>()-]*")
_FLOAT = "DOUBLE PRECISION"
_DATE_PARTS = ("year", "quarter", "month", "week", "day", "doy", "dow", "isodow", "hour", "minute")
_SQLITE_PARTS = {
    "year": "strftime('%Y', {0})",
    "quarter": "(strftime('%m', {0}) + 2) / 3",
    "month": "strftime('%m', {0})",
    "day": "strftime('%d', {0})",
    "doy": "strftime('%j', {0})",
    "dow": "strftime('%w', {0})",
    "isodow": "(strftime('%w', {0}) + 6) % 7 + 1",
    "hour": "strftime('%H', {0})",
    "minute": "strftime('%M', {0})",
}
_SQLITE_STARTS = {
    "year": "'start of year'",
    "quarter": "'start of month', -((strftime('%m', {0}) - 1) % 3) || ' months'",
    "month": "'start of month'",
    "week": "'start of day', '-6 days', 'weekday 1'",
    "day": "'start of day'",
}
_SECONDS = {
    "postgres": "date_part('epoch', {0})",
    "duckdb": "epoch({0})",
    "sqlite": "CAST(strftime('%s', {0}) AS REAL)",
}


class NoSql(Exception):
    """The expression is left to ``evaluate``. Only the query and the columns' types decide that."""


class Number(NamedTuple):
    """SQL for a 64-bit float. Unless it is zero or NULL, its size lies between the other two."""

    sql: str
    least: float
    most: float

    def safe(self) -> "Number":
        if self.least < _SAFE[0] or self.most > _SAFE[1] or len(self.sql) > _MOST_CHARACTERS:
            raise NoSql
        return self


def constant(value: float | None) -> Number:
    """As a ratio of whole numbers, since not every database reads decimals to the last bit."""
    if not value:
        return Number(f"CAST({'NULL' if value is None else 0} AS {_FLOAT})", 1, 1)
    if not 2**-60 < abs(value) < 2**62:
        raise NoSql
    above, below = float(value).as_integer_ratio()
    divisors = [min(below, 2**62), below >> 62]
    sql = f"CAST({above} AS {_FLOAT})" + "".join(f" / {n}" for n in divisors if n > 1)
    return Number(f"({sql})", abs(value), abs(value))


def arithmetic(op: str, left: Number, right: Number) -> Number:
    if op == "/":
        sql = f"({left.sql} / NULLIF({right.sql}, 0))"
        return Number(sql, left.least / right.most, left.most / right.least).safe()
    sql = f"({left.sql} {op} {right.sql})"
    if op == "*":
        return Number(sql, left.least * right.least, left.most * right.most).safe()
    # What cancels leaves at least the last digit of the smaller side.
    return Number(sql, min(left.least, right.least) * 2**-53, left.most + right.most).safe()


def _one_of(sql: str, *choices: Number) -> Number:
    return Number(sql, min(own.least for own in choices), max(own.most for own in choices)).safe()


class Translator:
    """``columns`` gives, by a query's name for it, each column's own name and how it is read."""

    def __init__(self, table: DatabaseTable, columns: Mapping[str, tuple[str, Field]]) -> None:
        self._table, self._columns, self._engine = table, columns, table.engine

    def has_sql(self, node: Node) -> bool:
        try:
            return node.depth <= _MOST_DEPTH and bool(self.number(node))
        except NoSql:
            return False

    def unusual(self, nodes: Iterable[Node]) -> str:
        """True for a row that these expressions must not see. Empty if there can be none."""
        names = sorted({name for node in nodes for name in node.columns})
        return " OR ".join(f"({test})" for test in map(self._unusual, names) if test)

    def _unusual(self, name: str) -> str:
        own, field = self._columns[name]
        cell, is_loose = self._table.reference(own), self._engine == "sqlite"
        declared = self._table.types[self._table.names.index(own)].lower()
        if field.kind == "text":
            return f"typeof({cell}) NOT IN ('text', 'null')" if is_loose else ""
        # With no affinity or collation, SQLite holds any text larger than any number.
        cell = f"(+{cell} COLLATE BINARY)" if is_loose else cell
        if field.kind == "date":
            remote = f"{cell} NOT BETWEEN {_FIRST_DAY} AND {_LAST_DAY}"
            day, moment = (f"{form}({cell}, '+0 days')" for form in ("date", "datetime"))
            spelled = f"CASE length({cell}) WHEN 10 THEN {day} ELSE {moment} END"
            return f"{remote} OR replace({cell}, 'T', ' ') IS NOT {spelled}" if is_loose else remote
        if not is_loose and self._table.kind(own) == "boolean":
            return ""
        if field.kind == "boolean":
            return f"{cell} NOT IN (0, 1)"
        if not is_loose and declared in ("int2", "int4", "tinyint", "smallint", "integer"):
            return ""
        if not is_loose and self._table.kind(own) == "integer":
            return f"{cell} NOT BETWEEN -{_LARGEST} AND {_LARGEST}"
        if field.whole:
            whole = f"CAST({cell} AS INTEGER)" if is_loose else f"floor({cell})"
            return f"{cell} NOT BETWEEN -{_LARGEST} AND {_LARGEST} OR {cell} <> {whole}"
        ranges = (f"{_SMALLEST} AND {_LARGEST}", f"-{_LARGEST} AND -{_SMALLEST}")
        return " AND ".join([*(f"{cell} NOT BETWEEN {ends}" for ends in ranges), f"{cell} <> 0"])

    def test(self, node: Node) -> str:
        """A truth value as SQL's own."""
        op, args = node.op, node.args
        if op in ("and", "or"):
            return f"({self.test(args[0])} {op.upper()} {self.test(args[1])})"
        if op == "not":
            return f"(NOT {self.test(args[0])})"
        if op in ("=", "<"):
            return f"({self.number(args[0]).sql} {op} {self.number(args[1]).sql})"
        if op not in ("in", "is_null"):
            return f"({self._value(node).sql} = 1)"
        is_text = args[0].kind == "text"
        subject = self._text(args[0]) if is_text else self.number(args[0]).sql
        if op == "is_null":
            return f"({subject} IS NULL)"
        if not node.value or (is_text and not all(map(_PLAIN_TEXT.fullmatch, node.value))):
            raise NoSql
        listed = (f"'{item}'" if is_text else constant(item).sql for item in node.value)
        return f"({subject} IN ({', '.join(listed)}))"

    def number(self, node: Node) -> Number:
        """A number, a date as days, or a truth value as 0 or 1."""
        if node.op in ("and", "or", "not", "=", "<", "in", "is_null"):
            return Number(f"CAST(CAST({self.test(node)} AS INTEGER) AS {_FLOAT})", 1, 1).safe()
        return self._value(node).safe()

    def clamped(self, number: Number, low: float, high: float) -> Number:
        """NULL may become a bound."""
        for op, end, binds in [
            ("greatest", low, low > -number.most),
            ("least", high, high < number.most),
        ]:
            if binds:
                name = {"greatest": "max", "least": "min"}[op] if self._engine == "sqlite" else op
                number = _one_of(
                    f"{name}({number.sql}, {constant(end).sql})", number, constant(end)
                )
        return number

    def _value(self, node: Node) -> Number:
        op = node.op
        if node.kind == "text":
            raise NoSql
        if op == "const":
            return constant(node.value)
        if op == "column":
            return self._days(self._moment(node)) if node.kind == "date" else self._cell(node)
        if op in _DATE_PARTS or op.startswith("start_of_"):
            return self._of_calendar(op, self._moment(node.args[0]))
        if op == "if":
            test, (then, otherwise) = self.test(node.args[0]), map(self.number, node.args[1:])
            sql = f"CASE WHEN {test} THEN {then.sql} ELSE {otherwise.sql} END"
            return _one_of(sql, then, otherwise)
        return self._operation(node, *map(self.number, node.args))

    def _operation(self, node: Node, *args: Number) -> Number:
        op, listed = node.op, ", ".join(arg.sql for arg in args)
        if op in ("+", "-", "*", "/"):
            return arithmetic(op, *args)
        if op in ("least", "greatest") and self._engine == "sqlite":
            return _one_of(
                f"coalesce({'min' if op == 'least' else 'max'}({listed}), {listed})", *args
            )
        if op in ("least", "greatest", "coalesce", "abs"):
            return _one_of(f"{op}({listed})", *args)
        if op == "double":
            return args[0]
        if op in ("floor", "ceil", "trunc", "sign"):
            return self._whole(op, args[0])
        if op == "round":
            half = arithmetic("*", self._whole("sign", args[0]), constant(0.5))
            scaled = arithmetic("*", args[0], constant(10.0**node.value))
            rounded = self._whole("trunc", arithmetic("+", scaled, half))
            return arithmetic(
                "/" if node.value >= 0 else "*", rounded, constant(10 ** abs(node.value))
            )
        raise NoSql

    def _whole(self, function: str, number: Number) -> Number:
        if not self._table.has_rounding:
            raise NoSql
        return Number(f"CAST({function}({number.sql}) AS {_FLOAT})", 1, number.most + 1)

    def _typed(self, node: Node, *kinds: str) -> tuple[str, str]:
        """A column's name and type, if its cells need no reading of their spelling."""
        if node.op != "column" or node.value not in self._columns:
            raise NoSql
        own, field = self._columns[node.value]
        declared = self._table.types[self._table.names.index(own)].lower()
        fits = self._engine == "sqlite" or self._table.kind(own) in kinds
        if not fits or field.is_id or any(field.spelling) or "[" in declared or declared == "money":
            raise NoSql
        return own, declared

    def _text(self, node: Node) -> str:
        own, declared = self._typed(node, "text")
        if not re.fullmatch(r"text|n?varchar(\(\d+\))?", declared):
            raise NoSql
        return self._table.exact(own)

    def _cell(self, node: Node) -> Number:
        truths = ["boolean"] if node.kind == "boolean" else []
        own, declared = self._typed(node, "integer", "number", *truths)
        cell, kind = self._table.reference(own), self._table.kind(own)
        if self._engine != "sqlite" and kind == "boolean":
            cell = f"CAST({cell} AS INTEGER)"
        elif self._engine != "sqlite" and declared in ("float4", "float"):
            # A short float means what it is spelled as: 0.1, and not 0.10000000149.
            cell = f"CAST({cell} AS TEXT)"
        least = 1 if self._columns[node.value][1].whole else float(_SMALLEST) / 2
        return Number(f"CAST({cell} AS {_FLOAT})", least, float(_LARGEST) * 2)

    def _moment(self, node: Node) -> str:
        cell = self._table.reference(self._typed(node, "date")[0])
        cast = {"postgres": "CAST({} AS TIMESTAMP)", "duckdb": "TRY_CAST({} AS TIMESTAMP)"}
        return cast.get(self._engine, "{}").format(cell)

    def _days(self, moment: str) -> Number:
        """Whole days and then the fraction, which rounds as ``casts`` does."""
        seconds = _SECONDS[self._engine].format(moment)
        day = self._whole("floor", Number(f"{seconds} / 86400", 1, math.inf)).sql
        return Number(f"({day} + ({seconds} - {day} * 86400) / 86400)", 1e-20, 1e6)

    def _of_calendar(self, op: str, moment: str) -> Number:
        unit, is_sqlite = op.removeprefix("start_of_"), self._engine == "sqlite"
        if unit != op:
            start = f"date_trunc('{unit}', {moment})"
            if is_sqlite:
                start = f"{moment}, {_SQLITE_STARTS[unit].format(moment)}"
            return Number(f"({_SECONDS[self._engine].format(start)} / 86400)", 1, 1e6)
        if is_sqlite and op not in _SQLITE_PARTS:
            raise NoSql
        part = _SQLITE_PARTS[op].format(moment) if is_sqlite else f"date_part('{op}', {moment})"
        return Number(f"CAST({part} AS {_FLOAT})", 1, 1e4)
