"""From released keys and estimates to the rows asked for. Nothing here sees the data."""

from typing import Any

import numpy as np

from reticent.gateway.sql.evaluate import evaluate
from reticent.gateway.sql.nodes import Node
from reticent.gateway.sql.ranges import Span, span
from reticent.gateway.sql.statement import Statement
from reticent.gateway.values import Values, from_list, is_null, ranks, shown, to_list


def arrange(statement: Statement, answer: dict[str, Any], *, noisy: bool) -> dict[str, Any]:
    """``rows``, and for each of their cells an interval or null."""
    count = len(answer["keys"])
    known: dict[Node, Any] = {
        key: from_list([row[n] for row in answer["keys"]], key.kind)
        for n, key in enumerate(statement.keys)
    }
    spans: dict[Node, Span] = {key: (known[key],) * 2 for key in known if key.kind != "text"}
    for call, parts in zip(statement.aggregates, answer["estimates"], strict=True):
        known[call], *ends = (from_list(part, "number") for part in parts)
        if noisy:
            spans[call] = ends[0], ends[1]
    chosen = _chosen(statement, known, count)
    columns: list[Any] = []
    intervals: list[Any] = []
    for node in statement.outputs.values():
        columns.append(_cells(evaluate(node, known, count), node, chosen))
        if noisy and node.aggregates and node.kind in ("number", "date"):
            limits = [
                _cells(np.broadcast_to(end, count) * 1.0, node, chosen) for end in span(node, spans)
            ]
            intervals.append([list(pair) for pair in zip(*limits, strict=True)])
        else:
            intervals.append([None] * len(chosen))
    return {
        "columns": list(statement.outputs),
        "rows": [list(row) for row in zip(*columns, strict=True)],
        "intervals": [list(row) for row in zip(*intervals, strict=True)],
    }


def _chosen(statement: Statement, known: dict[Node, Values], count: int) -> Any:
    orders = [np.arange(count)]
    for node, descending, nulls_first in reversed(statement.order):
        values = evaluate(node, known, count)
        orders += [ranks(values) * (-1 if descending else 1), is_null(values) != nulls_first]
    chosen = np.lexsort(orders)
    if statement.having:
        chosen = chosen[evaluate(statement.having, known, count)[chosen] == 1]
    return chosen[statement.window]


def _cells(values: Values, node: Node, chosen: Any) -> list[Any]:
    return [shown(value, node.kind) for value in to_list(values[chosen])]
