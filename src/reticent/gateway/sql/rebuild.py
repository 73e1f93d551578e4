"""From sqlglot's tree to ours. Whatever is not listed here is refused, and so is any extra part."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

from sqlglot import exp

from reticent.core.errors import UsageError
from reticent.gateway.sql.aggregate_rules import AGGREGATE_RULES
from reticent.gateway.sql.date_rules import DATE_RULES, day_of, part
from reticent.gateway.sql.nodes import COUNTS, NULL, Node, number
from reticent.gateway.sql.parsing import spelled
from reticent.gateway.sql.scope import Rules, Scope, alike, as_kind, choose, compare, refuse, truth
from reticent.gateway.sql.windows import WINDOW_RULES
from reticent.privacy.domains import LARGEST

MOST_PATTERN = 200
_KEEP_INTEGERS = (
    *("+", "-", "*", "%", "abs", "least", "greatest", "coalesce", "if"),
    *("sum", "quantile_disc"),
)


def _column(scope: Scope, tree: Any) -> Node:
    if type(tree.this) is not exp.Identifier:
        refuse(tree)
    if not tree.table and tree.name.casefold() in scope.aliases:
        return scope.aliases[tree.name.casefold()]
    found = scope.names.field(tree)
    return Node("column", found.kind, value=found.name, integer=found.whole)


def _literal(_: Scope, tree: Any) -> Node:
    if tree.is_string:
        return Node("const", "text", value=unicodedata.normalize("NFC", tree.this))
    try:
        value = float(tree.this)
    except ValueError:
        refuse(tree)
    if not abs(value) <= LARGEST:
        raise UsageError(f"A number in a query is at most {LARGEST:g}.")
    return replace(number(value), integer=tree.this.isdecimal())


def _negative(scope: Scope, tree: Any) -> Node:
    node = scope.typed(tree.this, "number")
    if node.op == "const" and node.value is not None:
        return replace(node, value=0 - node.value)
    return Node("-", "number", (replace(number(0), integer=True), node))


def _is(scope: Scope, tree: Any) -> Node:
    subject, wanted = tree.this, tree.expression
    if type(wanted) is exp.Null:
        key = scope.names.key(subject)
        return truth("is_null", *alike(key.node if key else scope(subject)))
    if type(wanted) is not exp.Boolean:
        refuse(tree)
    same = compare("=", scope.typed(subject, "boolean"), scope(wanted))
    return truth("coalesce", same, Node("const", "boolean", value=0.0))


def _membership(scope: Scope, tree: Any) -> Node:
    return scope.membership(tree) if scope.membership else refuse(tree)


def _in(scope: Scope, tree: Any) -> Node:
    if tree.args.get("query"):
        return _membership(scope, tree)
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
    to = spelled(tree.to)
    if to == "DATE":
        return day_of(scope, tree.this)
    if to in ("TIMESTAMP", "TIMESTAMPTZ", "TEXT"):
        return scope.typed(tree.this, "text" if to == "TEXT" else "date")
    decimal = re.fullmatch(r"DECIMAL\(\d+(?:, (1[0-5]|\d))?\)", to)
    if not decimal and to not in ("DOUBLE", "REAL", "SMALLINT", "INT", "BIGINT"):
        refuse(tree)
    node = scope.typed(tree.this, "number", "boolean")
    # A bare NUMERIC comes as DuckDB's, with three places. PostgreSQL's keeps them all.
    if decimal and (to, scope.engine) != ("DECIMAL(18, 3)", "postgres"):
        return Node("round", "number", (node,), int(decimal[1] or 0))
    return Node("rint" if "INT" in to else "double", "number", (node,))


def _divide(scope: Scope, tree: Any) -> Node:
    node = _plain("/", "number", "number")(scope, tree)
    is_whole = scope.engine in ("postgres", "sqlite") and all(map(_is_integer, node.args))
    return Node("trunc", "number", (node,)) if is_whole or type(tree) is exp.IntDiv else node


def _is_integer(node: Node) -> bool:
    """Whether a database would give it an integer type."""
    if node.kind != "number" or node.op in (*COUNTS, "length", "rint"):
        return True
    if node.op == "window":
        return node.value.function != "avg" and _is_integer(node.args[0])
    if node.op == "trunc":
        return node.args[0].op == "/" and all(map(_is_integer, node.args[0].args))
    if node.args:
        return node.op in _KEEP_INTEGERS and all(map(_is_integer, node.args))
    return node.integer or node.value is None


def _power(scope: Scope, tree: Any) -> Node:
    """As a product, whose bounds follow from its factors'."""
    base, power = scope.typed(tree.this, "number"), scope.whole(tree.expression, 1, 8)
    factors = [base] + [Node("abs", "number", (base,))] * (power - 1)
    factors[0] = factors[0 if power % 2 else 1]
    return Node("double", "number", (reduce(lambda a, b: Node("*", "number", (a, b)), factors),))


def _same(scope: Scope, tree: Any) -> Node:
    """IS NOT DISTINCT FROM, and its opposite."""
    sides = alike(scope(tree.this), scope(tree.expression))
    both_null = truth("and", *(truth("is_null", side) for side in sides))
    same = truth("coalesce", compare("=", sides[0], sides[1]), both_null)
    return same if type(tree) is exp.NullSafeEQ else truth("not", same)


def _slice(scope: Scope, tree: Any, start: Any, length: Any) -> Node:
    first = scope.whole(start, 1, 10**6) - 1 if start else 0
    ends = first, first + (scope.whole(length, 0, 10**6) if length else 10**9)
    return Node("slice", "text", (scope.typed(tree.this, "text"),), ends)


def _plain(op: str, takes: str, gives: str) -> Callable[[Scope, Any], Node]:
    def rule(scope: Scope, tree: Any) -> Node:
        sides = [tree.this, *filter(None, [tree.expression])]
        return Node(op, gives, tuple(scope.typed(side, takes) for side in sides))

    return rule


def _by_name(scope: Scope, tree: Any) -> Node:
    """The functions that sqlglot does not know."""
    name, args = tree.name.upper(), tree.expressions
    if name == "DATE_PART" and len(args) == 2:
        return part(scope, args[1], scope.constant(args[0], "text"))
    if name != "MEAN" or len(args) != 1:
        refuse(tree)
    return scope(exp.Avg(this=args[0]))


_TWO = "expression"
RULES: Rules = {
    exp.Paren: (lambda s, t: s(t.this), ""),
    exp.Column: (_column, "table"),
    exp.Literal: (_literal, "is_string"),
    exp.Null: (lambda s, t: NULL, ""),
    exp.Boolean: (lambda s, t: Node("const", "boolean", value=float(t.this)), ""),
    exp.Neg: (_negative, ""),
    exp.Mul: (_plain("*", "number", "number"), _TWO),
    **dict.fromkeys([exp.Div, exp.IntDiv], (_divide, _TWO)),
    exp.Mod: (_plain("%", "number", "number"), _TWO),
    exp.Pow: (_power, _TWO),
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
    **dict.fromkeys([exp.NullSafeEQ, exp.NullSafeNEQ], (_same, _TWO)),
    exp.In: (_in, "expressions query"),
    exp.Exists: (_membership, ""),
    exp.Between: (_between, "low high"),
    **dict.fromkeys([exp.Like, exp.ILike], (_negatable(_like), "expression negate")),
    exp.Case: (_case, "ifs default"),
    exp.If: (_case, "true false"),
    exp.Coalesce: (_fold, "expressions"),
    **dict.fromkeys([exp.Least, exp.Greatest], (_fold, "expressions ignore_nulls")),
    exp.Nullif: (_null_if, _TWO),
    **{
        f: (_plain(f.key, "number", "number"), "")
        for f in (exp.Abs, exp.Floor, exp.Ceil, exp.Trunc, exp.Sign, exp.Sqrt, exp.Ln, exp.Exp)
    },
    exp.Round: (_round, "decimals"),
    exp.Cast: (_cast, "to"),
    **DATE_RULES,
    exp.Anonymous: (_by_name, "expressions"),
    **{f: (_plain(f.key, "text", "text"), "") for f in (exp.Lower, exp.Upper, exp.Trim)},
    exp.Length: (_plain("length", "text", "number"), ""),
    exp.Left: (lambda s, t: _slice(s, t, None, t.expression), _TWO),
    exp.Substring: (
        lambda s, t: _slice(s, t, t.args.get("start"), t.args.get("length")),
        "start length",
    ),
    **AGGREGATE_RULES,
    **WINDOW_RULES,
}
