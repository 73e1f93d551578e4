"""From an analyst's text to a statement. No row of any person is read for that."""

from typing import Any

from sqlglot import exp

from reticent.core.errors import UsageError
from reticent.gateway.gateway import Session
from reticent.gateway.sql.clauses import Clauses, check_grouped, check_rows
from reticent.gateway.sql.nodes import TOO_LARGE, Node, check_size
from reticent.gateway.sql.parsing import parse, spelled
from reticent.gateway.sql.scope import Scope, alike, only
from reticent.gateway.sql.statement import Statement
from reticent.gateway.sql.tables import Query, Select

MOST_AGGREGATES = 32
MOST_KEYS = 8
MOST_RESULTS = 64
_CLAUSES = "with_ expressions from_ joins where group having order limit offset"
_NO_ROWS = "Rows never leave. Ask for aggregates, such as COUNT(*) or AVG(...)."


def understand(sql: object, session: Session) -> Statement:
    try:
        tree = parse(sql, nulls_are_large=session.policy.schema.main.source.engine == "postgres")
        only(tree, *_CLAUSES.split())
        statement = _rebuild(tree, Query(session))
    except RecursionError:
        raise UsageError(TOO_LARGE) from None
    _check(statement)
    return statement


def _rebuild(tree: Any, query: Query) -> Statement:
    select = Select(query, tree, {})
    outputs = _outputs(tree, select.scope)
    given = {item.alias for item in tree.expressions}
    aliases = {name.casefold(): node for name, node in outputs.items() if name in given}
    clauses = Clauses(tree, select.scope, list(outputs.values()), aliases)
    sets, order = clauses.sets(), clauses.order()
    where, having = clauses.test("where"), clauses.test("having")
    keys = tuple(dict.fromkeys(key for keys in sets for key in keys))
    return Statement(
        select.relation,
        query.fields,
        outputs,
        where,
        keys,
        tuple(sets),
        having,
        order,
        clauses.limit(),
    )


def _outputs(tree: Any, scope: Scope) -> dict[str, Node]:
    outputs: dict[str, Node] = {}
    for item in tree.expressions:
        if type(item) is exp.Star:
            raise UsageError(_NO_ROWS)
        (node,) = alike(scope(item.unalias()))
        name = item.alias or spelled(item)
        if type(item) is exp.Column:
            # As the policy spells it, without its table.
            name = node.value[-len(item.name) :]
        if name in outputs:
            raise UsageError(f"Two results are named '{name}'. Rename one with AS.")
        outputs[name] = node
    return outputs


def _check(statement: Statement) -> None:
    on_rows = [*statement.keys, *filter(None, [statement.where])]
    check_size(sum(node.size for node in [*on_rows, *statement.results]))
    check_rows(on_rows)
    if statement.having and statement.having.windows:
        raise UsageError("HAVING cannot hold a window function.")
    if not statement.aggregates:
        raise UsageError(_NO_ROWS)
    if not statement.relation.private:
        raise UsageError("These tables are public, and need no gateway. Ask the steward for them.")
    for parts, most, name in [
        (statement.aggregates, MOST_AGGREGATES, "aggregates"),
        (statement.keys, MOST_KEYS, "keys"),
        (statement.outputs, MOST_RESULTS, "results"),
    ]:
        if len(parts) > most:
            raise UsageError(f"A query has at most {most} {name}.")
    check_grouped(statement.results, statement.keys)
