"""What an expression can be, from the policy alone: its bounds, and its list of values."""

import math
from collections.abc import Mapping
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from reticent.gateway.fields import Field
from reticent.gateway.sql.demand import conjuncts
from reticent.gateway.sql.evaluate import apply, evaluate
from reticent.gateway.sql.nodes import COUNTS, Node
from reticent.gateway.values import from_list, to_list
from reticent.privacy.domains import LARGEST

#: Lower and upper ends, as numbers or arrays. NaN is a value that is always NULL.
Span = tuple[Any, Any]

MOST_LISTED = 10_000
#: A longer run of whole numbers is mostly empty, so its keys are better thresholded.
_MOST_IN_RUN = 1000
_UNKNOWN = (-np.inf, np.inf)
_TO_WHOLE = (
    *("floor", "ceil", "trunc", "rint", "sign", "year"),
    *(f"start_of_{unit}" for unit in ("year", "quarter", "month", "week", "day")),
)
_RISING = (*_TO_WHOLE, "round", "double", "ln", "exp", "add_months", "to_hour")
_FRACTIONAL = ("/", "sqrt", "ln", "exp", "avg", "var_pop", "var_samp", "corr", "quantile")
_FIXED = {
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (1, 53),
    "day": (1, 31),
    "doy": (1, 366),
    "dow": (0, 6),
    "isodow": (1, 7),
    "hour": (0, 23),
    "minute": (0, 59),
    "second": (0, 59),
    **dict.fromkeys(["length", *COUNTS], (0, np.inf)),
}


def span(node: Node, known: Mapping[Node, Span]) -> Span:
    """Interval arithmetic, from the spans of some nodes below."""
    if node in known:
        return known[node]
    if node.op == "const" and node.kind != "text":
        return (np.nan if node.value is None else node.value,) * 2
    if node.kind == "boolean" or node.op in _FIXED:
        return _FIXED.get(node.op, (0, 1))
    if node.op == "column" or node.kind == "text":
        return _UNKNOWN
    args = [tuple(np.asarray(end, np.float64) for end in span(arg, known)) for arg in node.args]
    with np.errstate(all="ignore"):
        return _combine(node, args)


def _combine(node: Node, args: list[Any]) -> Span:
    (a, b), (c, d) = args[0], args[-1]
    if node.op == "avg" or node.op.startswith("quantile"):
        return a, b
    if node.op == "sum":
        return np.where(a < 0, -np.inf, 0), np.where(b > 0, np.inf, 0)
    if node.op in ("corr", "var_pop", "var_samp"):
        return (-1, 1) if node.op == "corr" else (0, np.inf)
    if node.op in _RISING:
        ends = zip((a, b), _UNKNOWN, strict=True)
        return tuple(
            _or(apply(node, np.atleast_1d(end)).reshape(end.shape), far) for end, far in ends
        )
    if node.op == "sqrt":
        return np.sqrt(np.maximum(a, 0)), np.sqrt(np.maximum(b, 0))
    if node.op == "abs":
        return np.maximum(np.maximum(a, -b), 0), np.maximum(-a, b)
    if node.op in ("+", "-"):
        return (a + c, b + d) if node.op == "+" else (a - d, b - c)
    if node.op == "%":
        widest = np.maximum(-c, d)
        return np.where(a < 0, -widest, 0), np.where(b > 0, widest, 0)
    if node.op in ("*", "/"):
        corners = [x * y if node.op == "*" else x / y for x in (a, b) for y in (c, d)]
        wild = (node.op == "/") & (c <= 0) & (d >= 0)
        low, high = reduce(np.fmin, corners), reduce(np.fmax, corners)
        return np.where(wild, -np.inf, low), np.where(wild, np.inf, high)
    (a, b), (c, d) = args[-2:]
    low, high = np.fmin(a, c), np.fmax(b, d)
    # LEAST and GREATEST skip a NULL, so only a constant is sure to bind.
    for limit in (arg.value for arg in node.args if arg.op == "const" and arg.value is not None):
        if node.op == "least":
            high = np.fmin(high, limit)
        elif node.op == "greatest":
            low = np.fmax(low, limit)
    return low, high


def _or(values: Any, otherwise: float) -> Any:
    return np.where(np.isnan(values), otherwise, values)


def _span_of(node: Node, fields: Mapping[str, Field]) -> tuple[float, float]:
    known = {Node("column", f.kind, value=f.name): f.bounds for f in fields.values() if f.bounds}
    low, high = span(node, known)
    return float(low), float(high)


def bounds(node: Node, fields: Mapping[str, Field]) -> tuple[float, float]:
    """Values are clamped to these, so the guarantee does not rest on the arithmetic above."""
    low, high = _span_of(node, fields)
    if math.isnan(low) or math.isnan(high):
        return 0, 0
    return (low if abs(low) <= LARGEST else -math.inf), (high if abs(high) <= LARGEST else math.inf)


def field_of(name: str, node: Node, fields: Mapping[str, Field]) -> Field:
    """What is public of a subquery's result."""
    kind: Any = node.kind
    listed = None if node.aggregates else public_keys(node, None, fields)
    if kind == "text":
        return Field(name, kind, categories=tuple(listed or ()) or None)
    whole = kind == "number" and is_whole(node, fields)
    return Field(name, kind, whole, bounds(node, fields), tuple(listed or ()) or None)


def is_whole(node: Node, fields: Mapping[str, Field]) -> bool:
    if node.kind == "boolean" or node.op in (*_TO_WHOLE, *_FIXED):
        return True
    if node.op == "column":
        return fields[node.value].whole
    if node.op == "const":
        return node.kind != "text" and not (node.value or 0) % 1
    if node.op == "round" and node.value <= 0:
        return True
    return node.op not in _FRACTIONAL and all(is_whole(arg, fields) for arg in node.args)


def public_keys(node: Node, where: Node | None, fields: Mapping[str, Field]) -> list[Any] | None:
    """A key's values other than NULL, if the policy and the query alone can list them."""
    tests = list(conjuncts(where))
    keys = _listed(node, tests, fields)
    return None if keys is None else sorted(key for key in keys if key is not None)


def _listed(node: Node, tests: list[Node], fields: Mapping[str, Field]) -> set[Any] | None:
    if node.op == "const":
        return {node.value}
    named = (test.value for test in tests if test.op == "in" and test.args[0] == node)
    keys = next(named, None) or _possible(node, tests, fields)
    if keys is None:
        return None
    values = list({*keys, None})
    known = {node: from_list(values, node.kind)}
    passing = np.ones(len(values), bool)
    for test in tests:
        if all(part.op != "column" or part == node for part in test.walk([node])):
            passing &= evaluate(test, known, len(values)) == 1
    return {value for value, passes in zip(values, passing, strict=True) if passes}


def _possible(node: Node, tests: list[Node], fields: Mapping[str, Field]) -> Any:
    if node.kind == "boolean":
        return [0.0, 1.0]
    if node.op == "column" and fields[node.value].categories:
        return fields[node.value].categories
    lists: Any = [_listed(arg, tests, fields) for arg in node.args]
    if node.op in ("if", "coalesce") and None not in lists:
        return set().union(*lists[-2:])
    if lists and None not in lists and 0 < math.prod(map(len, lists)) <= MOST_LISTED:
        mixes = zip(*product(*lists), strict=True)
        with np.errstate(all="ignore"):
            args = [from_list(mix, arg.kind) for mix, arg in zip(mixes, node.args, strict=True)]
            return to_list(apply(node, *args))
    if node.kind == "text" or not is_whole(node, fields):
        return None
    inner = node.args[0] if node.op.startswith("start_of") else node
    low, high = _span_of(inner, fields)
    if not -1e15 < low <= high <= min(low + _MOST_IN_RUN * (1 if inner is node else 400), 1e15):
        return None
    run = np.arange(math.floor(low), math.floor(high) + 1, dtype=np.float64)
    return to_list(run if inner is node else np.unique(apply(node, run)))
