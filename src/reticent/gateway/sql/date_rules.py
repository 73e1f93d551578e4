"""The rules for dates. A date is days since 1970, in UTC."""

import re
import time
from typing import Any

from sqlglot import exp

from reticent.core.errors import UsageError
from reticent.gateway.sql.nodes import Node, number
from reticent.gateway.sql.scope import Rules, Scope, only, refuse

_PARTS = (
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "dow",
    "isodow",
    "doy",
    "hour",
    "minute",
    "second",
)
_STARTS = ("year", "quarter", "month", "week", "day", "hour")
_ALIASES = {"dayofweek": "dow", "dayofweekiso": "isodow", "dayofyear": "doy", "weekofyear": "week"}
_IN_DAYS = {"hour": 1 / 24, "day": 1, "week": 7}
_IN_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def _unit(word: str, known: tuple[str, ...]) -> str:
    if (unit := _ALIASES.get(word.lower(), word.lower().removesuffix("s"))) not in known:
        raise UsageError(f"The parts of a date here are: {', '.join(known).upper()}.")
    return unit


def part(scope: Scope, tree: Any, unit: str) -> Node:
    return Node(_unit(unit, _PARTS), "number", (scope.typed(tree, "date"),))


def _start(scope: Scope, tree: Any) -> Node:
    unit = _unit(tree.text("unit"), _STARTS)
    return Node(
        "to_hour" if unit == "hour" else f"start_of_{unit}",
        "date",
        (scope.typed(tree.this, "date"),),
    )


def day_of(scope: Scope, tree: Any) -> Node:
    node = scope.typed(tree, "date")
    is_day = node.op == "const" and not (node.value or 0) % 1
    return node if is_day else Node("floor", "date", (node,))


def _moved(op: str, date: Node, interval: Any) -> Node:
    only(interval, "this", "unit")
    unit = _unit(interval.text("unit"), _STARTS)
    if type(interval.this) is not exp.Literal or not re.fullmatch("-?[0-9]{1,6}", interval.name):
        refuse(interval)
    count = int(interval.name)
    if unit in _IN_DAYS:
        return Node(op, "date", (date, number(count * _IN_DAYS[unit])))
    return Node("add_months", "date", (date,), (count if op == "+" else -count) * _IN_MONTHS[unit])


def _shift(op: str, scope: Scope, tree: Any) -> Node:
    """Plus and minus, which also count days."""
    if type(tree.expression) is exp.Interval:
        return _moved(op, scope.typed(tree.this, "date"), tree.expression)
    left, right = (scope.typed(side, "number", "date") for side in (tree.this, tree.expression))
    if right.kind == "date" and (op == "-") != (left.kind == "date"):
        refuse(tree)
    return Node(op, "number" if left.kind == right.kind else "date", (left, right))


def _difference(scope: Scope, tree: Any) -> Node:
    """The starts of a day, or of a year, between two dates."""
    is_days = _unit(tree.text("unit"), ("day", "year")) == "day"
    sides = tree.this, tree.expression
    ends = (day_of(scope, side) if is_days else part(scope, side, "year") for side in sides)
    return Node("-", "number", tuple(ends))


DATE_RULES: Rules = {
    exp.Add: (lambda s, t: _shift("+", s, t), "expression"),
    exp.Sub: (lambda s, t: _shift("-", s, t), "expression"),
    **dict.fromkeys(
        [
            exp.Year,
            exp.Quarter,
            exp.Month,
            exp.Week,
            exp.WeekOfYear,
            exp.Day,
            exp.DayOfYear,
            exp.DayOfWeekIso,
            exp.Hour,
            exp.Minute,
            exp.Second,
        ],
        (lambda s, t: part(s, t.this, t.key), ""),
    ),
    exp.DayOfWeek: (lambda s, t: part(s, t.this, "dow"), "zero_based"),
    exp.Extract: (lambda s, t: part(s, t.expression, t.this.name), "expression"),
    **dict.fromkeys([exp.TimestampTrunc, exp.DateTrunc], (_start, "unit input_type_preserved")),
    exp.Date: (lambda s, t: day_of(s, t.this), ""),
    exp.DateDiff: (_difference, "expression unit date_part_boundary"),
    exp.CurrentDate: (lambda s, t: Node("const", "date", value=time.time() // 86400), ""),
}
