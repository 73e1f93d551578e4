"""A column of canonically spelled texts, and what they mean as numbers or dates."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.io import arrow
from reticent.io.arrow import Texts
from reticent.io.codebook import UNDECLARED, Entry
from reticent.io.parsing import is_missing, parse_dates, parse_each, parse_numbers

Kind = Literal["number", "date", "text"]


class Column:
    """Row ``i`` holds ``values[codes[i]]``. Values are distinct, and each is held by some row.

    They are in the order of their texts, whatever the order of the rows. Numbers are spelled with
    a decimal point and dates as in ISO 8601, whatever the file did.

    Finding the values of a million different texts is slow and often needless. So a column may
    stock one text for each row, and is then coded only when ``values`` or ``codes`` is used.

    With ``weights``, each row stands for so many like rows of a table that is kept elsewhere.
    """

    #: The share of that table's values that are here, where they are too many to hold.
    share = 1.0

    def __init__(
        self,
        name: str,
        values: list[str] | Texts,
        codes: Ints | None,
        origin: Any = None,
        weights: Ints | None = None,
        entry: Entry = UNDECLARED,
    ) -> None:
        self.name = name
        #: The values, or with no ``picks`` the text of every row.
        self.stock: Texts = arrow.from_list(values) if isinstance(values, list) else values
        self.picks = codes
        #: The type that the column had in a frame or typed file, and gets back on the way out.
        self.origin = origin
        self.weights = weights
        #: What the codebook, the source or the reader says that the column is.
        self.entry = entry

    @classmethod
    def from_codes(cls, name: str, values: Sequence[str], codes: Ints) -> "Column":
        """A column from texts that may repeat or go unused."""
        return cls.from_picks(name, arrow.from_list(values), np.asarray(codes))

    @classmethod
    def from_picks(cls, name: str, texts: Texts, picks: Ints, origin: Any = None) -> "Column":
        """The same, from an Arrow array."""
        return cls(name, *encode(*_used(texts, picks)), origin)

    @classmethod
    def from_texts(cls, name: str, texts: Sequence[str]) -> "Column":
        return cls(name, arrow.from_list(texts), None)

    @classmethod
    def from_numbers(cls, name: str, numbers: Floats, decimals: int | None = None) -> "Column":
        """NaN is missing. With ``decimals``, numbers are rounded to so many places."""
        numbers = np.asarray(numbers, np.float64)
        rounded = numbers if decimals is None else np.round(numbers, decimals)
        return cls(name, spell_numbers(rounded), None)

    def __len__(self) -> int:
        return len(self.stock if self.picks is None else self.picks)

    def with_cells(self, stock: Texts, picks: Ints | None, weights: Ints | None = None) -> "Column":
        """Other rows of the same column, which keep its name and type."""
        return Column(self.name, stock, picks, self.origin, weights, self.entry)

    def described(self, entry: Entry) -> "Column":
        column = Column(self.name, self.stock, self.picks, self.origin, self.weights, entry)
        column.share = self.share
        alike = (entry.type, entry.not_missing) == (self.entry.type, self.entry.not_missing)
        if alike and "_parsed" in vars(self):
            column._parsed = self._parsed
        return column

    def read_as(self, kind: Kind) -> "Column":
        """The same cells as this kind, whatever most of them are. Those that do not fit stray."""
        return self if kind == self.kind else self.described(replace(self.entry, type=kind))

    def as_measurement(self) -> "Column":
        """As numbers or as dates, whichever more of its values are."""
        if self.kind != "text":
            return self
        readings = self.read_as("number"), self.read_as("date")
        return min(readings, key=lambda column: int(column.stock_missing.sum()))

    @cached_property
    def coded(self) -> "Column":
        """The same column, with its values as its stock."""
        return self.with_cells(*encode(self.stock, self.picks), self.weights)

    @property
    def dictionary(self) -> Texts:
        """``values`` as an Arrow array, which is far smaller where there are many."""
        return self.coded.stock if self.picks is None else self.stock

    @cached_property
    def values(self) -> list[str]:
        return list(self.dictionary.to_pylist())

    @property
    def codes(self) -> Ints:
        return self.coded.codes if self.picks is None else self.picks

    @property
    def counts(self) -> Ints:
        """For each of ``values``, how many rows hold it."""
        return np.bincount(self.codes, self.weights, len(self.dictionary)).astype(np.int64)

    @property
    def total(self) -> int:
        """How many rows the column stands for."""
        return len(self) if self.weights is None else int(self.weights.sum())

    @cached_property
    def blank(self) -> Bools:
        """For each of ``values``, whether it spells "no value"."""
        return is_missing(self.dictionary, self.entry.not_missing)

    @cached_property
    def missing(self) -> Bools:
        """The same, but a stray counts too: a word among numbers or dates measures nothing."""
        return np.isnan(self.value_numbers) if self._may_stray else self.blank

    @property
    def strays(self) -> Bools:
        """For each of ``values``, whether it is there and yet not of the column's kind."""
        return self.missing & ~self.blank

    @property
    def stock_blank(self) -> Bools:
        """``blank`` for each stocked text."""
        return is_missing(self.stock, self.entry.not_missing)

    @property
    def stock_missing(self) -> Bools:
        """``missing`` for each stocked text."""
        return np.isnan(self.stock_numbers) if self._may_stray else self.stock_blank

    @property
    def _may_stray(self) -> bool:
        return self.entry.type in ("number", "date")

    def places_in(self, whole: "Column") -> Ints:
        """Where each of ``values`` is among those of a column that has them all."""
        return arrow.to_numpy(pc.index_in(self.dictionary, whole.dictionary))

    @property
    def kind(self) -> Kind:
        """Its entry's type, or else what all present values are.

        Digits with leading zeros, or over 15 of them, are text.
        """
        return self._parsed[0]

    @property
    def value_numbers(self) -> Floats:
        """For each of ``values``: its number, or days since 1970 for a date; NaN if neither."""
        return self.coded.value_numbers if self.picks is None else self.stock_numbers

    @property
    def numbers(self) -> Floats:
        """The same for each row."""
        return self.for_rows(self.stock_numbers)

    @property
    def stock_numbers(self) -> Floats:
        return self._parsed[1]

    @cached_property
    def decimals(self) -> int:
        """The most decimal places that any number needs."""
        present = self.stock_numbers[~np.isnan(self.stock_numbers)]
        fitting = (
            places
            for places in range(15)
            if all((np.round(part, places) == part).all() for part in (present[:64], present))
        )
        return next(fitting, 15)

    @cached_property
    def _parsed(self) -> tuple[Kind, Floats]:
        numbers = np.full(len(self.stock), np.nan)
        if self.entry.type == "category" or self.entry.type == "text":
            return "text", numbers
        present = ~self.stock_blank
        texts = arrow.select(self.stock, present)
        if self.entry.type:
            numbers[present] = parse_each(texts, self.entry.type)
            return self.entry.type, numbers
        parsers: dict[Kind, Any] = {"number": parse_numbers, "date": parse_dates}
        for kind, parse in parsers.items():
            if len(texts) and (parsed := parse(texts)) is not None:
                numbers[present] = parsed
                return kind, numbers
        return "text", numbers

    def for_rows(self, of_stock: Array) -> Array:
        """Spread something known of each stocked text over the rows."""
        return of_stock.copy() if self.picks is None else of_stock[self.picks]

    def rows_with(self, of_stock: Bools) -> int:
        """How many rows hold one of these stocked texts."""
        chosen = self.for_rows(of_stock)
        return int(chosen.sum() if self.weights is None else self.weights[chosen].sum())

    def cells(self, rows: slice = slice(None)) -> Texts:
        """These rows' texts, as an Arrow array."""
        if self.picks is None:
            return self.stock[rows]
        return self.stock.take(arrow.from_numpy(self.picks[rows]))

    def texts(self) -> list[str]:
        """Every row's text."""
        if self.picks is None:
            return list(self.stock.to_pylist())
        return list(np.array(self.values, object)[self.picks].tolist())

    def take(self, chosen: Ints | Bools) -> "Column":
        rows = np.asarray(chosen)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
        known = self.__dict__.get("coded", self)
        weights = None if self.weights is None else self.weights[rows]
        if known.picks is not None:
            stock, picks = _used(known.stock, known.picks.take(rows))
            return self.with_cells(stock, picks, weights)
        taken = self.stock.take(arrow.from_numpy(np.where(rows < 0, rows + len(self), rows)))
        return self.with_cells(taken, None, weights)

    def renamed(self, name: str) -> "Column":
        column = self.described(self.entry)
        column.name = name
        return column

    def weighted(self, weights: Ints | None) -> "Column":
        return self.with_cells(self.stock, self.picks, weights)

    def first_row(self, of_values: Bools) -> str:
        """Words that point at the first of these values, where rows are the source's own."""
        if self.weights is not None:
            return ""
        return f", the first in data row {int(of_values[self.codes].argmax()) + 1:,}"

    def without_strays(self) -> "Column":
        """With blanks in their place."""
        if not self._may_stray:
            return self
        return self.respelled(
            lambda texts: arrow.blanked(texts, self.stock_missing & ~self.stock_blank)
        )

    def respelled(self, respell: Callable[[Texts], Texts]) -> "Column":
        """The column with each text rewritten, which may merge values."""
        stock = respell(self.stock)
        if stock.equals(self.stock):
            return self
        stock, picks = (stock, None) if self.picks is None else encode(stock, self.picks)
        return self.with_cells(stock, picks, self.weights)


def encode(texts: Texts, picks: Ints | None) -> tuple[Texts, Ints]:
    """The distinct texts in order, and the place among them of each picked (or every) text."""
    encoded = texts.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary)
    places = np.empty(len(order), np.int32)
    places[arrow.to_numpy(order)] = np.arange(len(order), dtype=np.int32)
    codes = places[arrow.to_numpy(encoded.indices)]
    return encoded.dictionary.take(order), codes if picks is None else codes.take(picks)


def code_side_by_side(columns: Sequence[Column]) -> None:
    """Find the values of the long columns that are not coded yet, each on a core."""
    waiting = [c for c in columns if c.picks is None and "coded" not in vars(c) and len(c) > 50_000]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as threads:
        # Not through ``coded``, whose lock in Python 3.11 is one for all columns.
        found = threads.map(lambda column: encode(column.stock, None), waiting)
        for column, (values, codes) in zip(waiting, found, strict=True):
            column.coded = column.with_cells(values, codes, column.weights)


def _used(texts: Texts, picks: Ints) -> tuple[Texts, Ints]:
    used = np.zeros(len(texts), bool)
    # Most columns show all their values early on.
    for part in (picks[:20_000], picks[20_000:]):
        used[part] = True
        if used.all():
            return texts, picks
    return arrow.select(texts, used), (np.cumsum(used, dtype=np.int32) - 1)[picks]


def spell_numbers(numbers: Array) -> Texts:
    """The shortest texts that give these floats back. NaN is blank."""
    numbers = numbers + 0  # Adding zero takes the sign off a negative zero.
    texts = arrow.from_numpy(numbers).cast(arrow.TEXT)
    # Arrow turns to exponents at ten digits, which is where many ids start.
    long = (np.abs(numbers) >= 1e10) & (np.abs(numbers) < 1e15)
    if long.any():
        plain = [repr(number).removesuffix(".0") for number in numbers[long].tolist()]
        texts = arrow.put(texts, long, arrow.from_list(plain))
    return arrow.blanked(texts, np.isnan(numbers))
