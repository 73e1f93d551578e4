"""From released keys and estimates to the rows asked for. Nothing here sees the data."""

from typing import Any

import numpy as np

from reticent.gateway.sql.evaluate import evaluate, in_order
from reticent.gateway.sql.nodes import Node
from reticent.gateway.sql.ranges import Span, span
from reticent.gateway.sql.statement import Statement
from reticent.gateway.sql.windows import over
from reticent.gateway.values import Values, from_list, shown, to_list


def arrange(statement: Statement, answer: dict[str, Any], *, noisy: bool) -> dict[str, Any]:
    """``rows``, and for each of their cells an interval or null. An open end is null too."""
    known, spans, count = _figures(statement, answer, noisy)
    for node in {window for result in statement.results for window in result.windows}:
        subject, *keys = node.args
        known[node] = over(node, evaluate(subject, known, count), known)
        spans[node] = -np.inf, np.inf
        # Where noisy figures decide the order, other rows might truly be in the frame.
        if node.value.rises and not any(key.aggregates for key in keys):
            ends = (np.broadcast_to(end, count) for end in span(subject, spans))
            low, high = (over(node, end.astype(np.float64), known) for end in ends)
            spans[node] = low, high
    chosen = in_order(statement.order, known, count)[statement.limit]
    columns: list[Any] = []
    intervals: list[Any] = []
    for node in statement.outputs.values():
        columns.append(_cells(evaluate(node, known, count), node, chosen))
        is_rank = node.op == "window" and not node.value.rises
        if noisy and node.aggregates and node.kind in ("number", "date") and not is_rank:
            ends = (np.broadcast_to(end, count).astype(np.float64) for end in span(node, spans))
            limits = [_cells(end, node, chosen) for end in ends]
            intervals.append([list(pair) for pair in zip(*limits, strict=True)])
        else:
            intervals.append([None] * len(chosen))
    return {
        "columns": list(statement.outputs),
        "rows": [list(row) for row in zip(*columns, strict=True)],
        "intervals": [list(row) for row in zip(*intervals, strict=True)],
    }


def _figures(
    statement: Statement, answer: dict[str, Any], noisy: bool
) -> tuple[dict[Node, Any], dict[Node, Span], int]:
    """The values and intervals of the groups that pass HAVING, and how many those are."""
    known: dict[Node, Any] = {
        key: from_list([row[n] for row in answer["keys"]], key.kind)
        for n, key in enumerate(statement.keys)
    }
    spans: dict[Node, Span] = {key: (known[key],) * 2 for key in known if key.kind != "text"}
    for call, parts in zip(statement.aggregates, answer["estimates"], strict=True):
        known[call], *ends = (from_list(part, "number") for part in parts)
        if noisy:
            low, high = np.array(ends)
            spans[call] = (
                np.where(np.isnan(low), -np.inf, low),
                np.where(np.isnan(high), np.inf, high),
            )
    kept = np.arange(len(answer["keys"]))
    if statement.having:
        kept = kept[evaluate(statement.having, known, len(kept)) == 1]
    spans = {node: (low[kept], high[kept]) for node, (low, high) in spans.items()}
    return {node: values[kept] for node, values in known.items()}, spans, len(kept)


def _cells(values: Values, node: Node, chosen: Any) -> list[Any]:
    return [shown(value, node.kind) for value in to_list(values[chosen])]
