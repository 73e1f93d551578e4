"""Names and types in a query. Both come from the policy, so no error depends on a row."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

from reticent.core.errors import UsageError
from reticent.gateway.casts import NO, YES
from reticent.gateway.sql.names import Names
from reticent.gateway.sql.nodes import NULL, Node, Ordering, number
from reticent.gateway.sql.parsing import spelled
from reticent.gateway.values import days_of, shown

#: For each type of sqlglot's: its rule, and the parts beside ``this`` that the rule understands.
Rules = dict[type, tuple[Callable[["Scope", Any], Node], str]]


@dataclass(frozen=True)
class Scope:
    """Rebuilds an expression by the rules, with the names that it may use."""

    rules: "Rules"
    names: Names
    #: The source's. Where its SQL differs from DuckDB's, a query means what it would there.
    engine: str
    #: Rebuilds IN or EXISTS with a subquery, where one may stand.
    membership: Callable[[Any], Node] | None
    #: Aliases that stand for an expression here, folded.
    aliases: Mapping[str, Node] = field(default_factory=dict)

    def __call__(self, tree: Any) -> Node:
        if type(tree) not in self.rules:
            refuse(tree)
        rule, parts = self.rules[type(tree)]
        only(tree, "this", *parts.split())
        return rule(self, tree)

    def typed(self, tree: Any, *kinds: str) -> Node:
        node = as_kind(self(tree), kinds[0])
        if node.kind not in kinds:
            raise UsageError(f"{_quoted(tree)} is a {node.kind}, where a {kinds[0]} must stand.")
        return node

    def constant(self, tree: Any, kind: str) -> Any:
        if (node := self.typed(tree, kind)).op != "const" or node.value is None:
            raise UsageError(f"{_quoted(tree)} must be a plain {kind}.")
        return node.value

    def whole(self, tree: Any, least: int, most: int) -> int:
        if (value := self.constant(tree, "number")) % 1 or not least <= value <= most:
            raise UsageError(f"{_quoted(tree)} must be a whole number from {least} to {most:,}.")
        return int(value)


def refuse(tree: Any) -> NoReturn:
    raise UsageError(f"A query cannot hold {_quoted(tree)}.")


def only(tree: Any, *parts: str) -> None:
    for part, value in tree.args.items():
        if value and part not in parts:
            raise UsageError(
                f"A query cannot use {part.strip('_').upper()} as {_quoted(tree)} does."
            )


def orderings(clause: Any, resolve: Callable[[Any], Iterable[Node]]) -> tuple[Ordering, ...]:
    found = []
    for item in clause.expressions if clause else ():
        only(item, "this", "desc", "nulls_first")
        flags = [bool(item.args.get(flag)) for flag in ("desc", "nulls_first")]
        found += [Ordering(node, *flags) for node in resolve(item.this)]
    return tuple(found)


def _quoted(tree: Any) -> str:
    return f"'{spelled(tree)[:80]}'" if tree else "an empty argument"


def as_kind(node: Node, kind: str) -> Node:
    """NULL takes any kind, and a constant may spell a date, a number or a truth value."""
    if node.kind == "null" or (node.op == "const" and node.value is None):
        return replace(node, kind=kind)
    if kind == "date" and node.op == "const" and node.kind == "text":
        if math.isnan(days := days_of(node.value)):
            raise UsageError(f"'{node.value[:40]}' is not a date. Write one as '2024-12-31'.")
        return Node("const", "date", value=days)
    if kind == "boolean" and node.op == "const" and node.kind in ("text", "number"):
        word = str(shown(node.value, node.kind)).lower()
        return Node("const", kind, value=float(word in YES)) if word in (*YES, *NO) else node
    if kind == "number" and node.op == "const" and node.kind == "text":
        is_number = re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]+)?", node.value)
        return number(float(node.value)) if is_number else node
    return node


def alike(*nodes: Node) -> tuple[Node, ...]:
    # A quoted constant takes the kind of what it meets.
    kinds = {node.kind for node in nodes if (node.op, node.kind) != ("const", "text")} - {"null"}
    kinds = kinds or {node.kind for node in nodes}
    kind = next((kind for kind in ("date", "text", "boolean") if kind in kinds), "number")
    nodes = tuple(as_kind(node, kind) for node in nodes)
    if others := {node.kind for node in nodes} - {kind}:
        raise UsageError(
            f"The query mixes a {kind} with a {min(others)}. Texts and dates go in single quotes, "
            "and numbers do not."
        )
    return nodes


def truth(op: str, *args: Node, value: Any = None) -> Node:
    return Node(op, "boolean", args, value)


def compare(op: str, left: Node, right: Node, negated: bool = False) -> Node:
    left, right = alike(left, right)
    if op == "=" and right.op == "const" and right.value is not None:
        test = truth("in", left, value=(right.value,))
    else:
        test = truth(op, left, right)
    return truth("not", test) if negated else test


def choose(test: Node, then: Node, otherwise: Node) -> Node:
    if then == otherwise == NULL:
        return NULL
    then, otherwise = alike(then, otherwise)
    return Node("if", then.kind, (test, then, otherwise))
