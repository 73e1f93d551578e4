"""Window functions. They see only released figures, so they cost nothing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sqlglot import exp

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import UsageError
from reticent.gateway.sql.evaluate import evaluate, in_order
from reticent.gateway.sql.nodes import Node, Ordering, number
from reticent.gateway.sql.scope import Rules, Scope, alike, only, orderings, refuse
from reticent.gateway.values import Values, ranks
from reticent.io.table import group_codes

_RANKS = {exp.RowNumber: "row_number", exp.Rank: "rank", exp.DenseRank: "dense_rank"}
_TOTALS = {exp.Sum: "sum", exp.Avg: "avg", exp.Min: "min", exp.Max: "max", exp.Count: "count"}
_FAR = 10**9


class Window(NamedTuple):
    """A window node's value. Its arguments are its subject, and the keys that part and order."""

    function: str
    #: Whether each key of the order is descending, and has its NULLs first.
    order: tuple[tuple[bool, bool], ...]
    #: The first and last rows, counted from the row itself. None is SQL's default.
    frame: tuple[int, int] | None

    @property
    def rises(self) -> bool:
        """Whether it never falls when a value of its subject grows."""
        return self.function not in (*_RANKS.values(), "count")


def _window(scope: Scope, tree: Any) -> Node:
    call, frame = tree.this, _frame(scope, tree.args.get("spec"))
    if type(call) in _RANKS or (type(call) is exp.Count and type(call.this) is exp.Star):
        only(call, "this", "big_int")
        function, subject = _RANKS.get(type(call), "count"), number(1)
    elif type(call) in (exp.Lag, exp.Lead):
        only(call, "this", "offset")
        steps = scope.whole(call.args["offset"], 0, _FAR) if call.args.get("offset") else 1
        steps = -steps if type(call) is exp.Lag else steps
        function, subject, frame = "max", scope.typed(call.this, "number", "date"), (steps, steps)
    elif type(call) in _TOTALS:
        only(call, "this", "big_int")
        function, subject = _TOTALS[type(call)], scope.typed(call.this, "number")
    else:
        refuse(tree)
    partition = [alike(scope(key))[0] for key in tree.args.get("partition_by") or ()]
    order = orderings(tree.args.get("order"), lambda key: alike(scope(key)))
    args = (subject, *partition, *(ordering.node for ordering in order))
    if any(arg.windows for arg in args):
        raise UsageError("A window function cannot hold another.")
    flags = tuple(ordering[1:] for ordering in order)
    return Node("window", subject.kind, args, Window(function, flags, frame))


def _frame(scope: Scope, spec: Any) -> tuple[int, int] | None:
    if not spec:
        return None
    only(spec, "kind", "start", "start_side", "end", "end_side")
    if spec.text("kind").upper() != "ROWS":
        raise UsageError("A window's frame is in ROWS.")

    def offset(end: str) -> int:
        given = spec.args.get(end) or "CURRENT ROW"
        if isinstance(given, str):
            size = _FAR if given.upper() == "UNBOUNDED" else 0
        else:
            size = scope.whole(given, 0, _FAR)
        return -size if spec.text(f"{end}_side").upper() == "PRECEDING" else size

    return offset("start"), offset("end")


WINDOW_RULES: Rules = {exp.Window: (_window, "partition_by order spec over")}


def over(node: Node, subject: Floats, known: Mapping[Node, Values]) -> Floats:
    """The window function's value in each row, given its subject's."""
    window, count = node.value, len(subject)
    ordered = len(node.args) - len(window.order)
    order = [
        Ordering(key, *flags) for key, flags in zip(node.args[ordered:], window.order, strict=True)
    ]
    partition = [Ordering(key, False, False) for key in node.args[1:ordered]]
    rows = in_order([*partition, *order], known, count)
    keys = [ranks(evaluate(key, known, count))[rows] for key in node.args[1:]]
    start, end = _runs(keys[: len(partition)], count)
    first_peer, last_peer = _runs(keys, count)
    places = np.arange(count)
    found = np.empty(count)
    if window.function == "dense_rank":
        steps = np.cumsum(first_peer == places)
        found[rows] = steps - steps[start] + 1
    elif window.function in _RANKS.values():
        found[rows] = (first_peer if window.function == "rank" else places) - start + 1
    else:
        if window.frame:
            start = np.maximum(places + window.frame[0], start)
            end = np.minimum(places + window.frame[1] + 1, end).clip(0)
        values = subject[rows]
        frames = zip(start, end if window.frame else last_peer, strict=True)
        found[rows] = [_total(window.function, values[first:last]) for first, last in frames]
    return found


def _runs(keys: list[Ints], count: int) -> tuple[Ints, Ints]:
    """Where the run of equal keys around each row starts, and where the next one does."""
    codes = group_codes(keys, count)[0] if keys else np.zeros(count, np.int64)
    runs = np.cumsum(np.diff(codes, prepend=-1) != 0)
    return np.searchsorted(runs, runs), np.searchsorted(runs, runs, "right")


def _total(function: str, values: Floats) -> float:
    values = values[~np.isnan(values)]
    if function == "count":
        return len(values)
    with np.errstate(all="ignore"):
        return float(getattr(values, function.replace("avg", "mean"))()) if len(values) else np.nan
