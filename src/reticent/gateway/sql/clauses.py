"""One SELECT's results, groups and order, once its FROM is known."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from sqlglot import exp

from reticent.core.errors import UsageError
from reticent.gateway.sql.nodes import Node, Ordering
from reticent.gateway.sql.scope import Scope, alike, only, orderings

MOST_SETS = 16
_SUBTOTALS = {"rollup": exp.Rollup, "cube": exp.Cube, "grouping_sets": exp.GroupingSets}


@dataclass(frozen=True)
class Clauses:
    """The clauses that may name a result by its alias or its place."""

    tree: Any
    scope: Scope
    results: Sequence[Node]
    aliases: Mapping[str, Node]

    @property
    def late(self) -> Scope:
        """As in SQL, a column hides an alias of its name everywhere but in ORDER BY."""
        shown = {n: node for n, node in self.aliases.items() if not self.scope.names.has_field(n)}
        return replace(self.scope, aliases=shown)

    def test(self, clause: str) -> Node | None:
        scope, found = self.scope if clause == "where" else self.late, self.tree.args.get(clause)
        return scope.typed(found.this, "boolean") if found else None

    def resolved(self, item: Any) -> Node:
        if type(item) is exp.Literal:
            return self.results[self.scope.whole(item, 1, len(self.results)) - 1]
        return alike(self.late(item))[0]

    def sets(self, resolve: Callable[[Any], Node] | None = None) -> list[tuple[Node, ...]]:
        """The keys of each grouping set."""
        resolve, group = resolve or self.resolved, self.tree.args.get("group")
        if not group:
            return [()]
        only(group, "expressions", "all", *_SUBTOTALS)
        sets: list[tuple[Node, ...]] = [()]
        if group.args.get("all"):
            sets = [tuple(node for node in self.results if node.columns and not node.aggregates)]
        subtotals = (item for kind in _SUBTOTALS for item in group.args.get(kind) or ())
        for item in [*group.expressions, *subtotals]:
            choices = [tuple(map(resolve, choice)) for choice in _choices(item)]
            sets = [(*before, *choice) for before in sets for choice in choices]
            _check_sets(len(sets))
        return [tuple(dict.fromkeys(keys)) for keys in sets]

    def order(self) -> tuple[Ordering, ...]:
        def nodes(item: Any) -> Sequence[Node]:
            if item == exp.var("ALL"):
                return self.results
            is_name = type(item) is exp.Column and not item.table
            return [(is_name and self.aliases.get(item.name.casefold())) or self.resolved(item)]

        return orderings(self.tree.args.get("order"), nodes)

    def limit(self) -> slice:
        counts = {}
        for clause in ("offset", "limit"):
            if found := self.tree.args.get(clause):
                count = "count" if type(found) is exp.Fetch else "expression"
                only(found, count, "direction", "limit_options")
                if options := found.args.get("limit_options"):
                    only(options, "rows")
                counts[clause] = self.scope.whole(found.args.get(count), 0, 10**9)
        start = counts.get("offset", 0)
        return slice(start, start + counts["limit"] if "limit" in counts else None)


def _listed(item: Any) -> list[Any]:
    return (
        list(item.expressions)
        if type(item) is exp.Tuple
        else [item.unnest() if type(item) is exp.Paren else item]
    )


def _choices(item: Any) -> list[list[Any]]:
    if type(item) not in _SUBTOTALS.values():
        return [_listed(item)]
    only(item, "expressions")
    parts = list(map(_listed, item.expressions))
    if not parts:
        raise UsageError("Write subtotals as GROUP BY ROLLUP (a, b).")
    if type(item) is exp.GroupingSets:
        return parts
    sizes = range(len(parts), -1, -1)
    _check_sets(len(sizes) if type(item) is exp.Rollup else 2 ** len(parts))
    if type(item) is exp.Rollup:
        mixes: Iterable[Any] = (parts[:size] for size in sizes)
    else:
        mixes = (mix for size in sizes for mix in combinations(parts, size))
    return [[key for part in mix for key in part] for mix in mixes]


def _check_sets(count: int) -> None:
    if count > MOST_SETS:
        raise UsageError(f"A query has at most {MOST_SETS} grouping sets.")


def check_rows(nodes: Iterable[Node | None]) -> None:
    """Of the expressions in WHERE, ON and GROUP BY."""
    if any(node and (node.aggregates or node.windows) for node in nodes):
        raise UsageError("WHERE, ON and GROUP BY cannot hold an aggregate. Use HAVING.")


def check_grouped(results: Iterable[Node], keys: Collection[Node]) -> None:
    for result in results:
        known = {*keys, *result.aggregates}
        for node in result.walk(known):
            if node.op == "column" and node not in known:
                raise UsageError(f"Put '{node.value}' in GROUP BY, or inside an aggregate.")
