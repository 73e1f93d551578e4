"""From sqlglot's tree to ours. Whatever is not listed here is refused, and so is any extra part."""

import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from sqlglot import exp

from reticent.core.errors import UsageError
from reticent.queries.fields import LARGEST
from reticent.queries.sql.nodes import COUNT, NULL, PEOPLE, Node, number
from reticent.queries.sql.scope import (
    Rules,
    Scope,
    alike,
    as_kind,
    choose,
    compare,
    only,
    refuse,
    truth,
)

MOST_PATTERN = 200


def _column(scope: Scope, tree: Any) -> Node:
    if type(tree.this) is not exp.Identifier:
        refuse(tree)
    if tree.table and tree.table.casefold() not in scope.tables:
        raise UsageError(f"The query has no table '{tree.table}'.")
    if not tree.table and tree.name.casefold() in scope.aliases:
        return scope.aliases[tree.name.casefold()]
    found = scope.find(tree.name)
    return Node("column", found.kind, value=found.name)


def _literal(_: Scope, tree: Any) -> Node:
    if tree.is_string:
        return Node("const", "text", value=unicodedata.normalize("NFC", tree.this))
    try:
        value = float(tree.this)
    except ValueError:
        refuse(tree)
    if not abs(value) <= LARGEST:
        raise UsageError(f"A number in a query is at most {LARGEST:g}.")
    return number(value)


def _negative(scope: Scope, tree: Any) -> Node:
    node = scope.typed(tree.this, "number")
    is_plain = node.op == "const" and node.value is not None
    return number(-node.value) if is_plain else Node("-", "number", (number(0), node))


def _shift(op: str, scope: Scope, tree: Any) -> Node:
    """Plus and minus, which also count days."""
    left, right = (scope.typed(side, "number", "date") for side in (tree.this, tree.expression))
    if right.kind == "date" and (op == "-") != (left.kind == "date"):
        refuse(tree)
    return Node(op, "number" if left.kind == right.kind else "date", (left, right))


def _is(scope: Scope, tree: Any) -> Node:
    subject, wanted = tree.this, tree.expression
    if type(wanted) is exp.Null:
        return truth("is_null", *alike(scope(subject)))
    if type(wanted) is not exp.Boolean:
        refuse(tree)
    same = compare("=", scope.typed(subject, "boolean"), scope(wanted))
    return truth("coalesce", same, Node("const", "boolean", value=0.0))


def _in(scope: Scope, tree: Any) -> Node:
    subject, *items = alike(scope(tree.this), *map(scope, tree.expressions))
    if not items or any(item.op != "const" for item in items):
        raise UsageError("IN takes a list of plain values.")
    listed = {item.value for item in items}
    test = truth("in", subject, value=tuple(sorted(listed - {None})))
    return truth("or", test, as_kind(NULL, "boolean")) if None in listed else test


def _between(scope: Scope, tree: Any) -> Node:
    subject, low, high = scope(tree.this), scope(tree.args["low"]), scope(tree.args["high"])
    return truth("and", compare("<", subject, low, True), compare("<", high, subject, True))


def _like(scope: Scope, tree: Any) -> Node:
    if len(pattern := scope.constant(tree.expression, "text")) > MOST_PATTERN:
        raise UsageError(f"A pattern is at most {MOST_PATTERN} characters.")
    return truth(tree.key, scope.typed(tree.this, "text"), value=pattern)


def _negatable(rule: Callable[[Scope, Any], Node]) -> Callable[[Scope, Any], Node]:
    return lambda s, tree: truth("not", rule(s, tree)) if tree.args.get("negate") else rule(s, tree)


def _case(scope: Scope, tree: Any) -> Node:
    is_case = type(tree) is exp.Case
    last = tree.args.get("default" if is_case else "false")
    node = scope(last) if last else NULL
    subject = scope(tree.this) if is_case and tree.this else None
    for branch in reversed(tree.args["ifs"] if is_case else [tree]):
        when = branch.this
        test = compare("=", subject, scope(when)) if subject else scope.typed(when, "boolean")
        node = choose(test, scope(branch.args.get("true")), node)
    return node


def _fold(scope: Scope, tree: Any) -> Node:
    nodes = alike(*map(scope, [tree.this, *tree.expressions]))
    if tree.key != "coalesce" and nodes[0].kind == "text":
        refuse(tree)
    return reduce(lambda left, right: Node(tree.key, left.kind, (left, right)), nodes)


def _null_if(scope: Scope, tree: Any) -> Node:
    subject = scope(tree.this)
    return choose(compare("=", subject, scope(tree.expression)), NULL, subject)


def _round(scope: Scope, tree: Any) -> Node:
    places = scope.whole(tree.args["decimals"], -15, 15) if tree.args.get("decimals") else 0
    return Node("round", "number", (scope.typed(tree.this, "number"),), places)


def _cast(scope: Scope, tree: Any) -> Node:
    """Only casts that cannot fail: none from a column's text."""
    to = tree.to.sql("duckdb")
    if to in ("DATE", "TIMESTAMP"):
        node = scope.typed(tree.this, "date")
        is_day = node.op == "const" and not (node.value or 0) % 1
        return node if to == "TIMESTAMP" or is_day else Node("floor", "date", (node,))
    if to not in ("DOUBLE", "REAL", "INT", "BIGINT"):
        refuse(tree)
    node = scope.typed(tree.this, "number", "boolean")
    return Node("rint" if "INT" in to else "double", "number", (node,))


def _calendar(scope: Scope, tree: Any, unit: str, truncate: bool = False) -> Node:
    if (unit := unit.lower()) not in ("year", "month", "day"):
        raise UsageError("The parts of a date are YEAR, MONTH and DAY.")
    subject = (scope.typed(tree, "date"),)
    return Node(f"start_of_{unit}", "date", subject) if truncate else Node(unit, "number", subject)


def _slice(scope: Scope, tree: Any, start: Any, length: Any) -> Node:
    first = scope.whole(start, 1, 10**6) - 1 if start else 0
    ends = first, first + (scope.whole(length, 0, 10**6) if length else 10**9)
    return Node("slice", "text", (scope.typed(tree.this, "text"),), ends)


def _aggregate(op: str, subject: Node, value: Any = None) -> Node:
    if subject.aggregates:
        raise UsageError("An aggregate cannot hold another.")
    return Node(op, subject.kind if op.startswith("quantile") else "number", (subject,), value)


def _count(scope: Scope, tree: Any) -> Node:
    subject = tree.this
    if type(subject) is exp.Distinct:
        only(subject, "expressions")
        if len(subject.expressions) != 1 or not scope.is_person(subject.expressions[0]):
            raise UsageError("COUNT(DISTINCT ...) counts only the policy's person column.")
        return PEOPLE
    if type(subject) is exp.Star:
        only(subject)
    elif not scope.is_person(subject):
        (node,) = alike(scope(subject))
        return COUNT if node.op == "const" and node.value is not None else _aggregate("count", node)
    return COUNT


def _moment(op: str, scope: Scope, tree: Any) -> Node:
    return _aggregate(op, scope.typed(tree.this, "number", "boolean"))


def _quantile(scope: Scope, tree: Any, subject: Any, share: Any) -> Node:
    share = share if isinstance(share, float) else scope.constant(share, "number")
    if not 0 <= share <= 1:
        raise UsageError("A quantile is a share from 0 to 1, such as 0.9.")
    op = "quantile" if type(tree) in (exp.Median, exp.PercentileCont) else "quantile_disc"
    return _aggregate(op, scope.typed(subject, "number", "date"), share)


def _within_group(scope: Scope, tree: Any) -> Node:
    call, order = tree.this, tree.expression.expressions
    if type(call) not in (exp.PercentileCont, exp.PercentileDisc) or len(order) != 1:
        refuse(tree)
    only(call, "this")
    only(order[0], "this")
    return _quantile(scope, call, order[0].this, call.this)


def _filtered(call: Node, test: Node) -> Node:
    if call.op == "sqrt":
        return replace(call, args=(_filtered(call.args[0], test),))
    if call == PEOPLE or call.aggregates != [call]:
        raise UsageError("FILTER follows an aggregate other than COUNT(DISTINCT ...).")
    subject = choose(test, call.args[0] if call.args else number(1), NULL)
    return _aggregate(call.op, subject, call.value)


def _plain(op: str, takes: str, gives: str) -> Callable[[Scope, Any], Node]:
    def rule(scope: Scope, tree: Any) -> Node:
        sides = [tree.this, *filter(None, [tree.expression])]
        return Node(op, gives, tuple(scope.typed(side, takes) for side in sides))

    return rule


def _deviation(op: str) -> Callable[[Scope, Any], Node]:
    return lambda scope, tree: Node("sqrt", "number", (_moment(op, scope, tree),))


_TWO = "expression"
RULES: Rules = {
    exp.Paren: (lambda s, t: s(t.this), ""),
    exp.Column: (_column, "table"),
    exp.Literal: (_literal, "is_string"),
    exp.Null: (lambda s, t: NULL, ""),
    exp.Boolean: (lambda s, t: Node("const", "boolean", value=float(t.this)), ""),
    exp.Neg: (_negative, ""),
    exp.Add: (lambda s, t: _shift("+", s, t), _TWO),
    exp.Sub: (lambda s, t: _shift("-", s, t), _TWO),
    exp.Mul: (_plain("*", "number", "number"), _TWO),
    exp.Div: (_plain("/", "number", "number"), _TWO),
    exp.Mod: (_plain("%", "number", "number"), _TWO),
    exp.IntDiv: (
        lambda s, t: Node("trunc", "number", (_plain("/", "number", "number")(s, t),)),
        _TWO,
    ),
    exp.And: (_plain("and", "boolean", "boolean"), _TWO),
    exp.Or: (_plain("or", "boolean", "boolean"), _TWO),
    exp.Not: (_plain("not", "boolean", "boolean"), ""),
    exp.EQ: (lambda s, t: compare("=", s(t.this), s(t.expression)), _TWO),
    exp.NEQ: (lambda s, t: compare("=", s(t.this), s(t.expression), True), _TWO),
    exp.LT: (lambda s, t: compare("<", s(t.this), s(t.expression)), _TWO),
    exp.GTE: (lambda s, t: compare("<", s(t.this), s(t.expression), True), _TWO),
    exp.GT: (lambda s, t: compare("<", s(t.expression), s(t.this)), _TWO),
    exp.LTE: (lambda s, t: compare("<", s(t.expression), s(t.this), True), _TWO),
    exp.Is: (_negatable(_is), "expression negate"),
    exp.In: (_in, "expressions"),
    exp.Between: (_between, "low high"),
    **dict.fromkeys([exp.Like, exp.ILike], (_negatable(_like), "expression negate")),
    exp.Case: (_case, "ifs default"),
    exp.If: (_case, "true false"),
    exp.Coalesce: (_fold, "expressions"),
    **dict.fromkeys([exp.Least, exp.Greatest], (_fold, "expressions ignore_nulls")),
    exp.Nullif: (_null_if, _TWO),
    **{
        f: (_plain(f.key, "number", "number"), "") for f in (exp.Abs, exp.Floor, exp.Ceil, exp.Sqrt)
    },
    exp.Round: (_round, "decimals"),
    exp.Cast: (_cast, "to"),
    **dict.fromkeys([exp.Year, exp.Month, exp.Day], (lambda s, t: _calendar(s, t.this, t.key), "")),
    exp.Extract: (lambda s, t: _calendar(s, t.expression, t.this.name), _TWO),
    **dict.fromkeys(
        [exp.TimestampTrunc, exp.DateTrunc],
        (lambda s, t: _calendar(s, t.this, t.text("unit"), True), "unit input_type_preserved"),
    ),
    **{f: (_plain(f.key, "text", "text"), "") for f in (exp.Lower, exp.Upper)},
    exp.Length: (_plain("length", "text", "number"), ""),
    exp.Left: (lambda s, t: _slice(s, t, None, t.expression), _TWO),
    exp.Substring: (
        lambda s, t: _slice(s, t, t.args.get("start"), t.args.get("length")),
        "start length",
    ),
    exp.Count: (_count, "big_int"),
    exp.CountIf: (lambda s, t: _filtered(COUNT, s.typed(t.this, "boolean")), ""),
    **dict.fromkeys([exp.Sum, exp.Avg], (lambda s, t: _moment(t.key, s, t), "")),
    exp.Variance: (lambda s, t: _moment("var_samp", s, t), ""),
    exp.VariancePop: (lambda s, t: _moment("var_pop", s, t), ""),
    **dict.fromkeys([exp.Stddev, exp.StddevSamp], (_deviation("var_samp"), "")),
    exp.StddevPop: (_deviation("var_pop"), ""),
    exp.Min: (lambda s, t: _quantile(s, t, t.this, 0.0), ""),
    exp.Max: (lambda s, t: _quantile(s, t, t.this, 1.0), ""),
    exp.Median: (lambda s, t: _quantile(s, t, t.this, 0.5), ""),
    exp.Quantile: (lambda s, t: _quantile(s, t, t.this, t.args.get("quantile")), "quantile"),
    **dict.fromkeys(
        [exp.PercentileCont, exp.PercentileDisc],
        (lambda s, t: _quantile(s, t, t.this, t.expression), _TWO),
    ),
    exp.WithinGroup: (_within_group, _TWO),
    exp.Filter: (lambda s, t: _filtered(s(t.this), s.typed(t.expression.this, "boolean")), _TWO),
}
