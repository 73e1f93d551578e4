r"""Generalized cells: a value, ``[20..29]``, ``{a|b}``, ``*``, or a hierarchy's own label.

The set ``{a|b|*}`` also holds values that are too rare to name. A backslash
escapes those marks in a literal value, so the value ``*`` is written ``\*``.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from reticent.core.arrays import Bools, Floats
from reticent.io.table import Column

ANY = "*"
#: Tells the numbers or dates in a column from the words among them.
NUMBER_OR_DATE = re.compile(r"-?\d[\d.e :T-]*", re.ASCII)

_MARKS = re.compile(r"[\\\[\]{}|*]")
_ESCAPED = re.compile(r"\\([\\\[\]{}|*])")
_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_DATE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"
_RANGE = re.compile(rf"\[(?:({_NUMBER})\.\.({_NUMBER})|({_DATE})\.\.({_DATE}))\]", re.ASCII)
_BOX = re.compile(" ".join([rf"\[({_NUMBER})\.\.({_NUMBER})\]"] * 2), re.ASCII)
_LATITUDE, _LONGITUDE = (rf"(?P<{name}>[-+]?\d+\.\d+)" for name in ("latitude", "longitude"))
_LATITUDE_FIRST = re.compile(rf"\(?{_LATITUDE}(?:[,;] ?| ){_LONGITUDE}\)?", re.ASCII)
_POINT = re.compile(rf"POINT ?\({_LONGITUDE} {_LATITUDE}\)", re.ASCII | re.IGNORECASE)
_MEMBER = re.compile(r"((?:\\.|[^\\|{}])*)\|", re.DOTALL)


@dataclass(frozen=True)
class Cell:
    """What a released cell stands for. A range includes both ends; dates are days since 1970."""

    kind: Literal["value", "set", "range", "prefix", "any"]
    #: The value, the set's members, the prefix, or the words that a range's label also covers.
    values: tuple[str, ...] = ()
    low: float = -np.inf
    high: float = np.inf
    #: Whether it also stands for the values that no cell of its column names.
    others: bool = False
    #: Whether a range's ends are dates.
    dates: bool = False
    #: For coordinates: south, north, west and east. Such a set names none of its members.
    box: tuple[float, ...] = ()

    def covers(self, column: Column) -> Bools:
        """For each of a raw column's ``values``, whether it could be behind this cell."""
        if self.kind == "any":
            return np.ones(len(column.values), bool)
        if self.kind == "prefix":
            return np.array([value.startswith(self.values[0]) for value in column.values], bool)
        if self.box:
            points = coordinates(column.values)
            south, north, west, east = self.box
            inside = (points >= (south, west)) & (points <= (north, east))
            return np.asarray(inside.all(axis=1))
        members = set(self.values)
        covered = np.array([value in members for value in column.values], bool)
        if self.kind == "range":
            covered |= (column.value_numbers >= self.low) & (column.value_numbers <= self.high)
        return covered


def coordinates(texts: Iterable[str]) -> Floats:
    """Latitude and longitude from ``47.61, -122.33`` or ``POINT (-122.33 47.61)``; else NaN."""

    def read(text: str) -> tuple[float, float]:
        if match := _LATITUDE_FIRST.fullmatch(text) or _POINT.fullmatch(text):
            latitude, longitude = float(match["latitude"]), float(match["longitude"])
            if abs(latitude) <= 90 and abs(longitude) <= 180:
                return latitude, longitude
        return np.nan, np.nan

    return np.array(list(map(read, texts))).reshape(-1, 2)


def value_cell(value: str) -> str:
    return _MARKS.sub(r"\\\g<0>", value)


def range_cell(low: str, high: str) -> str:
    return f"[{low}..{high}]"


def set_cell(values: Iterable[str], *, others: bool = False) -> str:
    """Members in the given order, in braces even if there is one."""
    members = list(map(value_cell, values))
    return "{" + "|".join([*members, ANY] if others else members) + "}"


def parse_cell(text: str, meanings: Mapping[str, Any] | None = None) -> Cell:
    """Read a cell. ``meanings`` is the column's entry in a manifest's ``labels``."""
    if meanings and (meaning := meanings.get(text)):
        if "prefix" in meaning:
            return Cell("prefix", (meaning["prefix"],)) if meaning["prefix"] else Cell("any")
        cell = _range(meaning.get("range", "")) or Cell("set")
        if meaning.keys() & {"from", "to"}:
            cell = Cell("range", low=meaning.get("from", -np.inf), high=meaning.get("to", np.inf))
        values, others = tuple(meaning.get("values", ())), bool(meaning.get("others"))
        return replace(cell, values=values, others=others)
    if text == ANY:
        return Cell("any")
    if match := _BOX.fullmatch(text):
        return Cell("set", box=tuple(map(float, match.groups())))
    return _range(text) or _set(text) or Cell("value", (_ESCAPED.sub(r"\1", text),))


def _range(text: str) -> Cell | None:
    if not (match := _RANGE.fullmatch(text)):
        return None
    if match[1]:
        return Cell("range", low=float(match[1]), high=float(match[2]))
    try:
        low, high = np.array(match.group(3, 4), "datetime64[us]").astype(np.int64) / 86400e6
    except ValueError:
        return None
    return Cell("range", low=float(low), high=float(high), dates=True)


def _set(text: str) -> Cell | None:
    if not (text.startswith("{") and text.endswith("}")):
        return None
    body, members, position = text[1:-1] + "|", [], 0
    while match := _MEMBER.match(body, position):
        members.append(match[1])
        position = match.end()
    if position < len(body):
        return None
    named = tuple(_ESCAPED.sub(r"\1", member) for member in members if member != ANY)
    return Cell("set", named, others=ANY in members)
