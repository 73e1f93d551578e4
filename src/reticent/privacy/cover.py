"""Which raw values each released cell could stand for, and which released rows fit a person."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.io import arrow
from reticent.io.table import MISSING, Column, group_codes
from reticent.privacy.cells import ANY, NUMBER_OR_DATE, Cell, coordinates
from reticent.privacy.labels import number_in, read_label

_YEAR_OR_MONTH = re.compile(r"\d{4}(-\d\d)?")
#: Partial matches held in memory at once.
_FRONTIER = 2_000_000

Run = tuple[int, int]


@dataclass(frozen=True)
class Cover:
    """With a raw column's values in order, each released cell stands for a few runs of them."""

    #: Each raw value's place in the order. Missing values come last.
    place: Ints
    #: The runs of cell ``c`` are ``first[c]`` up to ``first[c + 1]``. Each has at least one.
    first: Ints
    start: Ints
    stop: Ints
    #: Whether each cell is one value, as opposed to a range, set or label.
    exact: Bools

    @classmethod
    def of(cls, cells: Column, raw: Column, meanings: Mapping[str, Any] | None = None) -> "Cover":
        order = _Order(raw)
        if cells.kind == raw.kind != "text" and not meanings and not cells.strays.any():
            # NaN sorts last, so missing cells find the missing values.
            ends = [order.numbers.searchsorted(cells.value_numbers, s) for s in ("left", "right")]
            count = len(cells.missing)
            return cls(order.place, np.arange(count + 1), ends[0], ends[1], np.ones(count, bool))
        read = [order.read(text, meanings or {}) for text in cells.values]
        runs = [order.runs(cell) for cell in read]
        if any(cell.others for cell in read):
            named = [r for r, c in zip(runs, read, strict=True) if c.kind in ("value", "set")]
            rest = order.without(named)
            runs = [_merged(r + rest) if c.others else r for r, c in zip(runs, read, strict=True)]
        runs = [some or [(0, 0)] for some in runs]
        start, stop = np.array([run for some in runs for run in some]).T
        exact = np.array([cell.kind == "value" for cell in read])
        return cls(order.place, np.cumsum([0, *map(len, runs)]), start, stop, exact)

    @cached_property
    def width(self) -> Ints:
        """How many raw values each cell stands for."""
        return np.add.reduceat(self.stop - self.start, self.first[:-1])

    @cached_property
    def typical(self) -> Ints:
        """For each cell, a raw value inside it, or else the one beside it."""
        middle = ((self.start + self.stop) // 2)[self.first[:-1]]
        return np.argsort(self.place)[np.minimum(middle, len(self.place) - 1)]

    def values_under(self, cell: int) -> Ints:
        """The raw values that one cell stands for."""
        runs = slice(self.first[cell], self.first[cell + 1])
        return np.flatnonzero(np.isin(self.place, unroll(self.start[runs], self.stop[runs])[1]))

    def total(self, weights: Array) -> Floats:
        """For each cell, the sum of the weights of the raw values that it stands for."""
        before = np.zeros(len(weights) + 1)
        before[self.place + 1] = weights
        before = before.cumsum()
        return np.add.reduceat(before[self.stop] - before[self.start], self.first[:-1])

    def runs_of(self, cells: Ints) -> tuple[Ints, Ints]:
        """Every run of these cells, each with the position of its cell in ``cells``."""
        return unroll(self.first[cells], self.first[cells + 1])

    def holds(self, cells: Ints, values: Ints) -> Bools:
        """For each pair of a cell and a raw value, whether the cell could stand for it."""
        pair, run = self.runs_of(cells)
        place = self.place[values[pair]]
        inside = (self.start[run] <= place) & (place < self.stop[run])
        return np.bincount(pair[inside], minlength=len(cells)) > 0


def unroll(start: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Every number in some ranges, as (which range, number)."""
    lengths = stop - start
    which = np.repeat(np.arange(len(start)), lengths)
    return which, np.arange(len(which)) + (stop - lengths.cumsum())[which]


class _Order:
    """A raw column's values by number, or else alphabetically in any letter case."""

    def __init__(self, raw: Column) -> None:
        self.raw = raw
        self.size, self.present = len(raw.missing), int((~raw.missing).sum())
        self.kind, numbers = raw.kind, raw.value_numbers
        if raw.kind == "text":
            # Ranges still cover the numbers or dates among words such as "refused".
            numeric = arrow.matches(raw.dictionary, NUMBER_OR_DATE.pattern)
            among = Column("", arrow.select(raw.dictionary, numeric), None)
            self.kind, numbers = among.kind, np.full(self.size, np.nan)
            numbers[numeric] = among.stock_numbers
            order = np.lexsort((self._folded.codes, numbers, raw.missing))
        else:
            order = np.argsort(numbers)
        self.place, self.numbers = np.argsort(order), numbers[order]

    @cached_property
    def _folded(self) -> Column:
        return Column.from_texts("", [value.casefold() for value in self.raw.values])

    @cached_property
    def _alphabet(self) -> tuple[list[str], Ints]:
        order = np.argsort(self._folded.codes)
        return self._folded.take(order).texts(), self.place[order]

    @cached_property
    def _by_latitude(self) -> tuple[Ints, Floats]:
        points = coordinates(self.raw.values)
        order = np.argsort(points[:, 0])
        return order, points[order]

    def read(self, text: str, meanings: Mapping[str, Any]) -> Cell:
        # What looks like a label may be a value, such as an age band that was collected as one.
        if text not in meanings and text != ANY and len(self._between(text, text)):
            return Cell("value", (text,))
        cell = read_label(text, meanings)
        if self.raw.kind != "date" or text in meanings:
            return cell
        if _YEAR_OR_MONTH.fullmatch(text):
            return Cell("prefix", (text,))
        ends = np.array([np.ceil(cell.low), np.floor(cell.high) + 1])
        if cell.kind == "range" and not re.search(r"\d{4}-\d\d-", text):
            years = (np.clip(ends, 0, 9999) - 1970).astype(np.int64).astype("datetime64[Y]")
            low, high = years.astype("datetime64[D]").astype(np.int64)
            return Cell("range", low=low, high=high - 1e-6)
        return cell

    def runs(self, cell: Cell) -> list[Run]:
        if cell.kind == "any":
            return [(0, self.size)]
        if cell.box:
            south, north, west, east = cell.box
            order, points = self._by_latitude
            first, last = (
                points[:, 0].searchsorted(south),
                points[:, 0].searchsorted(north, "right"),
            )
            longitude = points[first:last, 1]
            return _joined(self.place[order[first:last][(west <= longitude) & (longitude <= east)]])
        if cell.kind == "prefix":
            return _joined(self._between(cell.values[0], cell.values[0] + "\U0010ffff"))
        runs = [run for value in cell.values for run in self._value(value)]
        if cell.kind == "range":
            runs.append(self._range(cell.low, cell.high))
        return _merged(runs)

    def without(self, cells: Sequence[Sequence[Run]]) -> list[Run]:
        """The values, missing ones aside, that are in none of these cells' runs."""
        free = np.ones(self.present, bool)
        for start, stop in (run for runs in cells for run in runs):
            free[start:stop] = False
        return _joined(np.flatnonzero(free))

    def _value(self, text: str) -> list[Run]:
        if text.lower() in MISSING and text not in (self.raw.entry.not_missing or ()):
            return [(self.present, self.size)]
        if self.raw.kind != "text" and not np.isnan(number := number_in(text)):
            return [self._range(number, number)]
        return _joined(self._between(text, text))

    def _range(self, low: float, high: float) -> Run:
        # Two ways to turn a time into days can differ in the last bit.
        slack = 1e-9 if self.kind == "date" else 0
        stop = self.numbers.searchsorted(high + slack, "right")
        return int(self.numbers.searchsorted(low - slack)), int(stop)

    def _between(self, low: str, high: str) -> Ints:
        texts, places = self._alphabet
        return places[bisect_left(texts, low.casefold()) : bisect_right(texts, high.casefold())]


def _joined(places: Ints) -> list[Run]:
    return _merged([(place, place + 1) for place in places.tolist()])


def _merged(runs: list[Run]) -> list[Run]:
    merged: list[Run] = []
    for start, stop in sorted(runs):
        if merged and merged[-1][1] >= start:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        else:
            merged.append((start, stop))
    return merged


class Matcher:
    """Finds the released rows that fit raw ones, by walking both down a tree of shared cells."""

    def __init__(self, covers: Sequence[Cover], rows: Sequence[Ints]) -> None:
        """``rows`` holds each column's cells, for released rows that all differ."""
        #: Partial matches made so far: a measure of the time that matching takes.
        self.steps = 0
        self._levels = []
        node, count = np.zeros(len(rows[0]), np.int64), len(rows[0])
        # Columns that rule out the fewest rows go last, where few matches are left to multiply.
        widths = [cover.width[cells].mean() for cover, cells in zip(covers, rows, strict=True)]
        for column in np.argsort([w / len(c.place) for w, c in zip(widths, covers, strict=True)]):
            cover, parent = covers[column], node
            node, first = group_codes([parent, rows[column]], count)
            child, run = cover.runs_of(rows[column][first])
            base = parent[first][child].astype(np.int64) * len(cover.place)
            self._levels.append(
                (column, cover.place, child, base + cover.start[run], base + cover.stop[run])
            )
        self._row_of_leaf = np.argsort(node)

    def match(self, values: Sequence[Ints]) -> tuple[Ints, Ints]:
        """Every (raw row, released row) that fit, given each column's raw codes."""
        count = len(values[0])
        found = list(self._descend(values, 0, np.arange(count), np.zeros(count, np.int64)))
        raw, leaves = (np.concatenate(side) for side in zip(*found, strict=True))
        order = np.argsort(raw, kind="stable")
        return raw[order], self._row_of_leaf[leaves[order]]

    def _descend(
        self, values: Sequence[Ints], depth: int, raw: Ints, nodes: Ints
    ) -> Iterator[tuple[Ints, Ints]]:
        for level in range(depth, len(self._levels)):
            column, place, child, low, high = self._levels[level]
            keys = nodes.astype(np.int64) * len(place) + place[values[column][raw]]
            order = np.argsort(keys)
            keys = keys[order]
            start, stop = keys.searchsorted(low), keys.searchsorted(high)
            if (stop - start).sum() > _FRONTIER and len(raw) > 1:
                for half in np.array_split(order, 2):
                    yield from self._descend(values, level, raw[half], nodes[half])
                return
            run, at = unroll(start, stop)
            raw, nodes = raw[order[at]], child[run]
            self.steps += len(raw)
        yield raw, nodes
