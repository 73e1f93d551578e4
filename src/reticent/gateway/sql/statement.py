"""A whole SELECT: the part that reads rows, and the part that only rearranges the answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sqlglot import exp

from reticent.core.errors import UsageError
from reticent.gateway.fields import Field
from reticent.gateway.sql.nodes import TOO_LARGE, Node, check_size
from reticent.gateway.sql.parsing import parse, spelled
from reticent.gateway.sql.rebuild import RULES
from reticent.gateway.sql.scope import Scope, alike, only
from reticent.privacy.budget import Refused

MOST_AGGREGATES = 32
MOST_KEYS = 8
MOST_RESULTS = 64


class Ordering(NamedTuple):
    node: Node
    descending: bool
    nulls_first: bool


@dataclass(frozen=True)
class Statement:
    table: str
    outputs: Mapping[str, Node]
    where: Node | None
    keys: tuple[Node, ...]
    having: Node | None
    order: tuple[Ordering, ...]
    window: slice

    @property
    def results(self) -> list[Node]:
        """The expressions over keys and aggregates."""
        ordered = (ordering.node for ordering in self.order)
        return [*self.outputs.values(), *filter(None, [self.having]), *ordered]

    @property
    def aggregates(self) -> list[Node]:
        return sorted({call for node in self.results for call in node.aggregates}, key=Node.sql)

    @property
    def columns(self) -> list[str]:
        nodes = [*self.aggregates, *self.keys, *filter(None, [self.where])]
        return sorted({name for node in nodes for name in node.columns})

    def sql(self, literals: bool = True) -> str:
        """What is asked of the rows. Names, order and HAVING are no part of that."""
        keys = [key.sql(literals) for key in self.keys]
        listed = ", ".join([*keys, *(call.sql(literals) for call in self.aggregates)])
        where = f" WHERE {self.where.sql(literals)}" if self.where else ""
        return f"SELECT {listed} FROM {self.table}{where}" + f" GROUP BY {', '.join(keys)}" * bool(
            keys
        )


def understand(
    sql: object, table: str, person: str | None, find: Callable[[str], Field], engine: str = "file"
) -> Statement:
    try:
        tree = parse(sql, nulls_are_large=engine == "postgres")
        only(tree, "expressions", "from_", "where", "group", "having", "order", "limit", "offset")
        statement = _rebuild(tree, table, Scope(RULES, find, _tables(tree, table), person, engine))
    except RecursionError:
        raise UsageError(TOO_LARGE) from None
    _check(statement)
    return statement


def _tables(tree: exp.Select, table: str) -> set[str]:
    source = tree.args["from_"].this if tree.args.get("from_") else None
    if type(source) is exp.Table and type(source.this) is exp.Identifier:
        only(source, "this", "db", "alias")
        if source.alias:
            only(source.args["alias"], "this")
        named = ".".join(filter(None, [source.db, source.name])).casefold()
        own = table.casefold()
        if named in (own, own.rpartition(".")[2], f"main.{own}", f"public.{own}"):
            return {(source.alias or source.name).casefold()}
    name = table if table.replace(".", "_").isidentifier() else f'"{table}"'
    raise UsageError(f"The policy has one table. Write: FROM {name}")


def _rebuild(tree: exp.Select, table: str, scope: Scope) -> Statement:
    outputs: dict[str, Node] = {}
    for item in tree.expressions:
        if type(item) is exp.Star:
            raise UsageError("Rows never leave. Ask for aggregates, such as COUNT(*) or AVG(...).")
        (node,) = alike(scope(item.this if type(item) is exp.Alias else item))
        name = item.alias or (node.value if node.op == "column" else spelled(item))
        if name in outputs:
            raise UsageError(f"Two results are named '{name}'. Rename one with AS.")
        outputs[name] = node
    given = {item.alias for item in tree.expressions}
    aliases = {name.casefold(): node for name, node in outputs.items() if name in given}
    # As in SQL, a column hides an alias of its name everywhere but in ORDER BY.
    late = replace(scope, aliases={n: v for n, v in aliases.items() if not _is_column(scope, n)})

    def resolved(item: Any, within: Scope) -> Node:
        if type(item) is exp.Literal:
            return list(outputs.values())[scope.whole(item, 1, len(outputs)) - 1]
        if within is not late and type(item) is exp.Column and not item.table:
            return aliases.get(item.name.casefold()) or late(item)
        return alike(late(item))[0]

    keys: list[Node] = []
    if group := tree.args.get("group"):
        only(group, "expressions", "all")
        listed = (
            item.expressions if type(item) is exp.Tuple else [item] for item in group.expressions
        )
        keys += [resolved(item, late) for items in listed for item in items]
        if group.args.get("all"):
            keys += [node for node in outputs.values() if node.columns and not node.aggregates]
    order = []
    for item in tree.args["order"].expressions if tree.args.get("order") else ():
        only(item, "this", "desc", "nulls_first")
        flags = [bool(item.args.get(flag)) for flag in ("desc", "nulls_first")]
        is_all = item.this == exp.var("ALL")
        nodes = outputs.values() if is_all else [resolved(item.this, scope)]
        order += [Ordering(node, *flags) for node in nodes]
    where, having = (
        within.typed(tree.args[clause].this, "boolean") if tree.args.get(clause) else None
        for clause, within in [("where", scope), ("having", late)]
    )
    unique = tuple(dict.fromkeys(keys))
    return Statement(table, outputs, where, unique, having, tuple(order), _window(tree, scope))


def _is_column(scope: Scope, name: str) -> bool:
    try:
        return bool(scope.find(name))
    except Refused:
        return False


def _window(tree: exp.Select, scope: Scope) -> slice:
    counts = {}
    for clause in ("offset", "limit"):
        if found := tree.args.get(clause):
            count = "count" if type(found) is exp.Fetch else "expression"
            only(found, count, "direction", "limit_options")
            if options := found.args.get("limit_options"):
                only(options, "rows")
            counts[clause] = scope.whole(found.args.get(count), 0, 10**9)
    start = counts.get("offset", 0)
    return slice(start, start + counts["limit"] if "limit" in counts else None)


def _check(statement: Statement) -> None:
    on_rows = [*statement.keys, *filter(None, [statement.where])]
    check_size(sum(node.size for node in [*on_rows, *statement.results]))
    if any(node.aggregates for node in on_rows):
        raise UsageError("WHERE and GROUP BY cannot hold an aggregate. Use HAVING.")
    aggregates = statement.aggregates
    if not aggregates:
        raise UsageError("Rows never leave. Ask for aggregates, such as COUNT(*) or AVG(...).")
    for parts, most, name in [
        (aggregates, MOST_AGGREGATES, "aggregates"),
        (statement.keys, MOST_KEYS, "keys"),
        (statement.outputs, MOST_RESULTS, "results"),
    ]:
        if len(parts) > most:
            raise UsageError(f"A query has at most {most} {name}.")
    known = {*statement.keys, *aggregates}
    for node in (node for result in statement.results for node in result.walk(known)):
        if node.op == "column" and node not in known:
            raise UsageError(f"Put '{node.value}' in GROUP BY, or inside an aggregate.")
