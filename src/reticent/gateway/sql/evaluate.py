"""Expressions over whole columns. No value can make one fail: what has no result is NULL."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Floats, Ints
from reticent.gateway.sql.nodes import Node, Ordering
from reticent.gateway.values import CALENDAR, Values, Words, from_list, is_null, places, ranks
from reticent.io import arrow

Known = Mapping[Node, Values]


def evaluate(node: Node, known: Known, count: int) -> Any:
    """The expression's value for each of ``count`` rows, given those of some nodes below it."""
    with np.errstate(all="ignore"):
        values = _evaluate(node, known)
    if isinstance(values, Words):
        return Words(values.texts, np.broadcast_to(values.codes, count))
    return np.broadcast_to(values, count)


def _evaluate(node: Node, known: Known) -> Any:
    if node in known:
        return known[node]
    if node.op == "const":
        return from_list([node.value], node.kind)
    return apply(node, *(_evaluate(arg, known) for arg in node.args))


def apply(node: Node, *args: Any) -> Any:
    """One operation."""
    if node.op in _ON_TEXTS:
        found = _ON_TEXTS[node.op](args[0].texts, node.value)
        return Words(found, args[0].codes) if node.kind == "text" else args[0].spread(found, np.nan)
    if node.op in _WITH_VALUE:
        return _WITH_VALUE[node.op](args[0], node.value)
    if node.op in _ARITHMETIC:
        found = _ARITHMETIC[node.op](*args)
        return np.where(np.isfinite(found), found, np.nan)
    return _OTHERS[node.op](*args)


def in_order(order: Sequence[Ordering], known: Known, count: int) -> Ints:
    """The rows, sorted. Ties stay as they are."""
    keys = [np.arange(count)]
    for node, descending, nulls_first in reversed(order):
        values = evaluate(node, known, count)
        keys += [-ranks(values) if descending else ranks(values), is_null(values) != nulls_first]
    return np.lexsort(keys)


def _pick(chosen: Any, then: Any, otherwise: Any) -> Any:
    return (Words.either if isinstance(then, Words) else np.where)(chosen, then, otherwise)


def _comparison(test: Any) -> Callable[[Any, Any], Floats]:
    def compare(left: Any, right: Any) -> Floats:
        null = is_null(left) | is_null(right)
        if isinstance(left, Words):
            texts, *codes = left.joined(right)
            ranks = np.append(Words(texts, np.arange(len(texts))).in_order().codes, -1)
            left, right = (ranks[side] for side in codes)
        return np.where(null, np.nan, test(left, right))

    return compare


def _in(values: Values, listed: tuple[Any, ...]) -> Floats:
    if isinstance(values, Words):
        each = Words(values.texts, np.arange(len(values.texts)))
        return values.spread(places(each, listed) >= 0, np.nan)
    return np.where(np.isnan(values), np.nan, np.isin(values, listed))


def _like(texts: Any, pattern: str, flags: str) -> Any:
    """By RE2, whose time is linear in the text."""
    marks = {"%": ".*", "_": "."}
    regex = "".join(marks.get(letter) or f"\\x{{{ord(letter):x}}}" for letter in pattern)
    return arrow.matches(texts, f"(?{flags}){regex}")


def _round(values: Floats, places: int) -> Floats:
    """Halves go away from zero, as in SQL."""
    scaled = np.trunc(values * 10.0**places + np.copysign(0.5, values))
    rounded = scaled / 10**places if places >= 0 else scaled * 10**-places
    return np.where(np.isfinite(rounded), rounded, values)


def _calendar(part: Callable[[Any], Any]) -> Callable[[Floats], Floats]:
    def of_days(days: Floats) -> Floats:
        real = (days >= CALENDAR[0]) & (days <= CALENDAR[1])
        dates = np.floor(np.where(real, days, 0)).astype(np.int64).view("M8[D]")
        return np.where(real, part(dates).astype(np.int64), np.nan)

    return of_days


def _add_months(days: Floats, months: int) -> Floats:
    """A day past the new month's end becomes its last."""

    def moved(dates: Any) -> Any:
        month = dates.astype("M8[M]")
        start, end = ((month + months + n).astype("M8[D]") for n in (0, 1))
        return np.minimum(start + (dates - month.astype("M8[D]")), end - 1)

    return _calendar(moved)(days) + days % 1


def _clock(seconds: int, in_next: int) -> Callable[[Floats], Floats]:
    """A part of the time of day. Days are floats, so they are first rounded to milliseconds."""
    return lambda days: np.rint(days % 1 * 86_400_000) // (1000 * seconds) % in_next


def _week(dates: Any) -> Any:
    """As ISO 8601 counts them: a week belongs to the year of its Thursday."""
    thursdays = dates - (dates.astype(np.int64) + 3) % 7 + 3
    return (thursdays - thursdays.astype("M8[Y]")).astype(np.int64) // 7 + 1


def _months(dates: Any) -> Any:
    """Since the start of 1970."""
    return dates.astype("M8[M]").astype(np.int64)


_ON_TEXTS: dict[str, Callable[[Any, Any], Any]] = {
    "lower": lambda texts, _: pc.utf8_lower(texts),
    "upper": lambda texts, _: pc.utf8_upper(texts),
    "trim": lambda texts, _: pc.utf8_trim(texts, " "),
    "length": lambda texts, _: arrow.to_numpy(pc.utf8_length(texts)),
    "slice": lambda texts, ends: pc.utf8_slice_codeunits(texts, *ends),
    "like": lambda texts, pattern: _like(texts, pattern, "s"),
    "ilike": lambda texts, pattern: _like(texts, pattern, "si"),
}
_WITH_VALUE: dict[str, Callable[[Any, Any], Any]] = {
    "in": _in,
    "round": _round,
    "add_months": _add_months,
}
_ARITHMETIC: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.fmod,
    "ln": np.log,
    "exp": np.exp,
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "rint": np.rint,
    "sqrt": np.sqrt,
    "double": np.positive,
    "least": np.fmin,
    "greatest": np.fmax,
    "=": _comparison(np.equal),
    "<": _comparison(np.less),
    "not": lambda a: 1 - a,
    "and": lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b),
    "or": lambda a, b: np.where((a == 1) | (b == 1), 1.0, a * b),
    "is_null": lambda a: is_null(a).astype(np.float64),
    "if": lambda test, then, otherwise: _pick(test == 1, then, otherwise),
    "coalesce": lambda first, second: _pick(is_null(first), second, first),
    "year": _calendar(lambda dates: dates.astype("M8[Y]") + 1970),
    "quarter": _calendar(lambda dates: _months(dates) % 12 // 3 + 1),
    "month": _calendar(lambda dates: _months(dates) % 12 + 1),
    # 1970 began on a Thursday. Sunday is day 0, but a week starts on Monday.
    "dow": lambda days: (np.floor(days) + 4) % 7,
    "start_of_week": lambda days: np.floor(days) - (np.floor(days) + 3) % 7,
    "day": _calendar(lambda dates: dates - dates.astype("M8[M]") + 1),
    "start_of_year": _calendar(lambda dates: dates.astype("M8[Y]").astype("M8[D]")),
    "start_of_quarter": _calendar(
        lambda dates: (_months(dates) // 3 * 3).astype("M8[M]").astype("M8[D]")
    ),
    "start_of_month": _calendar(lambda dates: dates.astype("M8[M]").astype("M8[D]")),
    "start_of_day": np.floor,
    "to_hour": lambda days: np.floor(days) + _clock(3600, 25)(days) / 24,
    "isodow": lambda days: (np.floor(days) + 3) % 7 + 1,
    "doy": _calendar(lambda dates: dates - dates.astype("M8[Y]") + 1),
    "week": _calendar(_week),
    "hour": _clock(3600, 24),
    "minute": _clock(60, 60),
    "second": _clock(1, 60),
}
