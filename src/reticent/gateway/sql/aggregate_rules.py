"""The rules for aggregates."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from reticent.core.errors import UsageError
from reticent.gateway.sql.nodes import COUNT, NULL, PEOPLE, Node, number
from reticent.gateway.sql.scope import Rules, Scope, alike, choose, only, refuse


def _aggregate(op: str, *subjects: Node, value: Any = None) -> Node:
    if any(subject.aggregates or subject.windows for subject in subjects):
        raise UsageError("An aggregate cannot hold another.")
    return Node(op, subjects[0].kind if op.startswith("quantile") else "number", subjects, value)


def _count(scope: Scope, tree: Any) -> Node:
    subject = tree.this or exp.Star()
    if type(subject) is exp.Distinct:
        only(subject, "expressions")
        if len(subject.expressions) != 1:
            refuse(tree)
        return _distinct(scope, subject.expressions[0])
    if type(subject) is exp.Star:
        only(subject)
        return COUNT
    if key := scope.names.key(subject):
        return COUNT if key.is_person else _aggregate("count", key.node)
    (node,) = alike(scope(subject))
    return COUNT if node.op == "const" and node.value is not None else _aggregate("count", node)


def _distinct(scope: Scope, subject: Any, test: Node | None = None) -> Node:
    """A key may be counted, though it cannot be seen: alone, or as CASE WHEN ... THEN key END."""
    branches = subject.args.get("ifs") or []
    is_filter = len(branches) == 1 and not (test or subject.this or subject.args.get("default"))
    if is_filter and scope.names.key(then := branches[0].args["true"]):
        return _distinct(scope, then, scope.typed(branches[0].this, "boolean"))
    key = scope.names.key(subject)
    if key and key.is_person and not test:
        return PEOPLE
    node = key.node if key else alike(scope(subject))[0]
    op = "distinct_keys" if key and key.private else "distinct"
    return _aggregate(op, choose(test, node, NULL) if test else node)


def _filter(scope: Scope, tree: Any) -> Node:
    call, test = tree.this, scope.typed(tree.expression.this, "boolean")
    node = scope(call)
    if node == PEOPLE:
        return _distinct(scope, call.find(exp.Distinct).expressions[0], test)
    return _filtered(node, test)


def _correlation(scope: Scope, tree: Any) -> Node:
    sides = (scope.typed(side, "number", "boolean") for side in (tree.this, tree.expression))
    return _aggregate("corr", *sides)


def _moment(op: str, scope: Scope, tree: Any) -> Node:
    return _aggregate(op, scope.typed(tree.this, "number", "boolean"))


def _quantile(scope: Scope, tree: Any, subject: Any, share: Any) -> Node:
    share = share if isinstance(share, float) else scope.constant(share, "number")
    if not 0 <= share <= 1:
        raise UsageError("A quantile is a share from 0 to 1, such as 0.9.")
    op = "quantile" if type(tree) in (exp.Median, exp.PercentileCont) else "quantile_disc"
    return _aggregate(op, scope.typed(subject, "number", "date"), value=share)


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
    if call.aggregates != [call]:
        raise UsageError("FILTER follows an aggregate.")
    subject = choose(test, call.args[0] if call.args else number(1), NULL)
    return _aggregate(call.op, subject, *call.args[1:], value=call.value)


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
    exp.Filter: (_filter, "expression"),
    exp.Corr: (_correlation, "expression null_on_zero_variance"),
}
