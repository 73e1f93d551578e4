"""Fixed codes for a column of numbers: a top and a bottom code, bands, and rounding.

Each class of values is first replaced by one number inside it, so that every method treats the
column as any other. The cells are spelled out again afterwards.
"""

from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np

from reticent.core.arrays import Floats
from reticent.io.table import Column
from reticent.privacy.cells import ANY, Cell, parse_cell, range_cell
from reticent.privacy.labels import number_in
from reticent.privacy.schemes import MAX_DECIMALS
from reticent.tables.generalize.labels import Labelled

#: 0.3 / 0.1 is just under 3 in floating point.
_PLACES = 9


@dataclass(frozen=True)
class Recoding:
    top: float | None = None
    bottom: float | None = None
    #: The width of the bands, which start at its multiples.
    bands: float | None = None
    #: Numbers go to the nearest multiple of this.
    round: float | None = None
    #: The decimal places of the column and of these settings.
    decimals: int = 0
    #: Whether the codes are written as plain numbers, as those are that nobody asked for.
    plain: bool = False

    @property
    def words(self) -> str:
        phrases = {
            "round": "rounded to",
            "bottom": "bottom-coded at",
            "top": "top-coded at",
            "bands": "in bands of",
        }
        given = self.terms()
        return ", ".join(
            f"{phrases[part]} {_spelled(given[part])}" for part in phrases if part in given
        )

    def terms(self) -> dict[str, Any]:
        parts = {name: value for name, value in asdict(self).items() if value is not None}
        return {name: parts[name] for name in parts if name not in ("decimals", "plain")}

    def stand_ins(self, column: Column) -> Column:
        """Each value as the number that stands for its class."""
        column = column.read_as("number")
        numbers = column.value_numbers
        if self.round:
            numbers = np.floor(_in_steps(numbers, self.round) + 0.5) * self.round
        coded = numbers
        if self.bands:
            coded = np.floor(_in_steps(numbers, self.bands)) * self.bands
        if self.bands and self.bottom is not None:
            coded = np.maximum(coded, self.bottom + self._unit)
        if self.top is not None:
            coded = np.where(numbers >= self.top, self.top, coded)
        if self.bottom is not None:
            coded = np.where(numbers <= self.bottom, self.bottom, coded)
        texts = Column.from_numbers("", coded, self.decimals).texts()
        same = (coded == column.value_numbers) | column.blank
        # A word among the numbers becomes a blank, since it may be "over 95".
        return _with_values(column, np.where(same, column.values, texts).tolist())

    def spelled_out(self, column: Column) -> Column:
        """The cells of a column that is not generalized."""
        column = self.stand_ins(column)
        if self.plain or not self.terms().keys() - {"round"}:
            return column
        pairs = zip(column.values, column.value_numbers.tolist(), strict=True)
        texts = [text if np.isnan(x) else self._cell(text, x, x)[0] for text, x in pairs]
        column = _with_values(column, texts)
        column.origin = None
        return column.read_as("text") if self.bands else column

    def meanings(self) -> dict[str, Any]:
        """For a column that is not generalized, what its top and bottom codes stand for."""
        ends = [end for end in (self.bottom, self.top) if end is not None]
        cells = [(_spelled(end), *self._cell("", end, end)) for end in ends]
        return {number if self.plain else cell: meaning for number, cell, meaning in cells}

    def relabelled(self, labelled: Labelled) -> Labelled:
        """Generalized cells, from the numbers that stood in to the values that they stood for."""
        cells, meanings = list(labelled.cells), dict(labelled.meanings)
        for code in np.flatnonzero(np.bincount(labelled.codes)).tolist():
            text = cells[code]
            low, high = _ends(parse_cell(text, labelled.meanings))
            if not np.isfinite(high - low):
                continue
            cell, meaning = self._cell(text, low, high)
            if text in labelled.meanings:
                # A user's own label keeps its wording.
                kept = meanings[text]
                words = {"values": [v for v in kept.get("values", ()) if np.isnan(number_in(v))]}
                meanings[text] = {**kept, **words, **(meaning or _own_meaning(cell, text))}
            else:
                cells[code] = cell
                meanings |= {cell: meaning} if meaning else {}
        return replace(labelled, cells=cells, meanings=meanings)

    @property
    def _unit(self) -> float:
        return 10.0 ** -min(self.decimals, MAX_DECIMALS)

    def _cell(self, text: str, low: float, high: float) -> tuple[str, dict[str, Any] | None]:
        """The cell for the stand-ins from ``low`` to ``high``, and its meaning if it needs one."""
        top = np.inf if self.top is None else self.top
        bottom = -np.inf if self.bottom is None else self.bottom
        # With many decimal places, neighbouring ranges share an end.
        gap = self._unit if self.decimals <= MAX_DECIMALS else 0
        first, last = low, high
        if self.bands:
            first = float(np.ceil(_in_steps(low, self.bands))) * self.bands
            last = (float(np.floor(_in_steps(high, self.bands))) + 1) * self.bands - gap
            first = bottom + gap if low <= bottom + 1.5 * self._unit else first
        first, last = (round(end, self.decimals) for end in (min(first, top), min(last, top - gap)))
        if low <= bottom and high >= top:
            return ANY, None
        if high >= top:
            return f"{_spelled(first)}+", {"from": first}
        if low <= bottom:
            last = bottom if high < bottom + self._unit / 2 else last
            return f"<={_spelled(last)}", {"to": last}
        return range_cell(_spelled(first), _spelled(last)) if self.bands else text, None


def _own_meaning(cell: str, label: str) -> dict[str, Any]:
    if cell == ANY:
        return {"prefix": ""}
    return {} if cell == label else {"range": cell}


def _ends(cell: Cell) -> tuple[float, float]:
    if cell.kind == "range":
        return cell.low, cell.high
    numbers = [x for x in map(number_in, cell.values) if not np.isnan(x)]
    return min(numbers, default=np.nan), max(numbers, default=np.nan)


def _in_steps(numbers: Floats | float, step: float) -> Floats:
    return np.asarray(np.round(np.divide(numbers, step), _PLACES))


def _spelled(number: float) -> str:
    return f"{Decimal(repr(float(number) + 0.0)).normalize():f}"


def _with_values(column: Column, values: list[str]) -> Column:
    made = Column.from_codes(column.name, values, column.codes)
    made = column.with_cells(made.stock, made.picks, column.weights)
    made.share = column.share
    return made
