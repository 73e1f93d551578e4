"""The rules for aggregates."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from reticent.core.errors import UsageError
from reticent.gateway.sql.nodes import COUNT, NULL, PEOPLE, Node, number
from reticent.gateway.sql.scope import Rules, Scope, alike, choose, only, refuse


def _aggregate(op: str, subject: Node, value: Any = None) -> Node:
    if subject.aggregates:
        raise UsageError("An aggregate cannot hold another.")
    return Node(op, subject.kind if op.startswith("quantile") else "number", (subject,), value)


def _count(scope: Scope, tree: Any) -> Node:
    subject = tree.this or exp.Star()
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


def _deviation(op: str) -> Callable[[Scope, Any], Node]:
    return lambda scope, tree: Node("sqrt", "number", (_moment(op, scope, tree),))


AGGREGATE_RULES: Rules = {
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
        (lambda s, t: _quantile(s, t, t.this, t.expression), "expression"),
    ),
    exp.WithinGroup: (_within_group, "expression"),
    exp.Filter: (
        lambda s, t: _filtered(s(t.this), s.typed(t.expression.this, "boolean")),
        "expression",
    ),
}
