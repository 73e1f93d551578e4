"""Rows that are nobody's: subtotals among the data, and totals, averages and footnotes below it.

A label alone settles little, since "Total knee replacement" is somebody's operation. So a row must
also have the shape of a sum, or add up.
"""

import re
from functools import cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Floats, Ints
from reticent.io import arrow
from reticent.io.column import Column
from reticent.io.layout import Sheet
from reticent.io.parsing import MISSING, UNIT

#: Totals and footnotes are looked for in so many last rows.
LAST_ROWS = 30
#: A column is usually filled if it is so in this share of the sampled rows.
_USUALLY, _SAMPLE = 0.9, 200
_MANY_TEXTS = 10_000

_TOTAL = (
    r"(?:grand |sub[- ]?|sous[- ])?tot(?:als?|ale|aal|aux|ales)|(?:ins)?gesamt(?:summe|ergebnis)?"
    r"|(?:zwischen)?summe|ergebnis|sum|somme|suma"
)
_STATISTIC = (
    r"average|avg|mean|median|min(?:imum)?|max(?:imum)?|count|sd|std(?:\.? ?dev)?|overall|all"
    r"|standard deviation|durchschnitt|mittelwert|anzahl|moyenne|ensemble|promedio|media"
)
_WORDS = r"(?:[^ ]+ ){0,4}"
_NAMES_TOTAL = rf"(?i){_WORDS}(?:{_TOTAL})[.:]?(?: {_WORDS}[^ ]+)?"
_ONLY_TOTAL = re.compile(rf"(?i)(?:{_TOTAL})[.:]?")
_ONLY_STATISTIC = re.compile(rf"(?i)(?:{_STATISTIC})[.:]?")
_NAMES_SUMMARY = re.compile(rf"{_NAMES_TOTAL}|(?:{_STATISTIC}|n)[.:]?(?: {_WORDS}[^ ]+)?")
_FIGURE = re.compile(rf"[-(]?(?:{UNIT})? ?-?\d[\d.,:'\s]*(?:{UNIT})?\)?|-")
_NOTE_START = re.compile(
    r"(?i)(?:sources?|(?:foot)?notes?|n\.?b\.?|key|quelle|hinweis|anmerkung|stand|fuente|nota) ?:.*"
    r"|(?:generated|printed|exported|prepared|created|confidential|end of|page \d)\b.*"
    r"|[*†‡§¹²³©]+ ?\w.*|\(\w\) .*|\(?\d+ (?:rows?|records?)\b.*|```"
)


class Totals:
    """What one sheet's rows show. ``whole`` says that they are all of the file's."""

    def __init__(self, sheet: Sheet, *, whole: bool) -> None:
        self.sheet, self.whole, self.size = sheet, whole, len(sheet.lines)
        self.row = cache(self._row)
        #: Rows that may be sums, but that nothing confirms.
        self.unsettled: list[int] = []

    def footer(self) -> Ints:
        """From the first summary or footnote after which no row is like the data."""
        start = self.size
        for at in range(self.size - 1, max(self.size - LAST_ROWS, 1), -1):
            if self._is_summary(at) or self._is_footnote(at) or self._is_bare_sum(at):
                start = at
            elif not self._is_scrap(at):
                break
        return np.arange(start, self.size)

    def subtotals(self, end: int) -> Ints:
        """Among the rows before ``end``."""
        found = []
        for place, column in enumerate(self.sheet.columns):
            if not self._may_hold_labels(place):
                continue
            if (rows := np.flatnonzero(_names_total(column)[:end])).size:
                found += self._confirmed(rows, place, end)
        return np.unique(np.array(found or self._bare_subtotals(end), np.int64))

    def _may_hold_labels(self, place: int) -> bool:
        """A pattern is slow on a million different texts, so the likely rows are tried first."""
        column = self.sheet.columns[place]
        if len(column.stock) <= _MANY_TEXTS:
            return True
        # Labels stand on the left, and a subtotal comes early or leaves some cell blank.
        if place > 1:
            return False
        likely = np.arange(self.size) < _MANY_TEXTS
        for other in self.sheet.columns:
            if (blank := arrow.lengths(other.stock) == 0).any():
                likely |= other.for_rows(blank)
        return bool(_names_total(column.take(likely)).any())

    def _row(self, at: int) -> list[str]:
        return [column.cells(slice(at, at + 1))[0].as_py() for column in self.sheet.columns]

    def _filled(self, at: int) -> list[tuple[int, str]]:
        return [(n, cell) for n, cell in enumerate(self.row(at)) if cell.lower() not in MISSING]

    def _sample(self, place: int, besides: Ints) -> list[str]:
        rows = np.setdiff1d(np.arange(min(self.size, _SAMPLE)), besides)
        return self.sheet.columns[place].take(rows).texts()

    def _is_sparse(self, at: int, besides: Ints | None = None) -> bool:
        """Whether it leaves a column blank that the data fill."""
        besides = np.arange(at, self.size) if besides is None else besides
        samples = (self._sample(n, besides) for n, cell in enumerate(self.row(at)) if not cell)
        return any(cells and sum(map(bool, cells)) >= _USUALLY * len(cells) for cells in samples)

    def _is_set_apart(self, at: int) -> bool:
        return bool(self.sheet.lines[at] - self.sheet.lines[at - 1] > 1)

    def _is_summary(self, at: int) -> bool:
        """A label such as "Total staff" or "Average" that no data row has, and then figures."""
        words = [(n, cell) for n, cell in self._filled(at) if not _FIGURE.fullmatch(cell)]
        if not 0 < len(words) < len(self._filled(at)) or words[0] != self._filled(at)[0]:
            return False
        (place, label), *others = words
        if not all(_NAMES_SUMMARY.fullmatch(cell) for _, cell in words):
            return False
        column = self.sheet.columns[place]
        same = column.for_rows(arrow.to_numpy(pc.equal(column.stock, arrow.scalar(label))))
        if same[:at].any():
            return False
        if _ONLY_TOTAL.fullmatch(label) or self._is_sparse(at) or self._is_set_apart(at):
            return True
        follows_total = _ONLY_STATISTIC.fullmatch(label) and self._is_summary(at - 1)
        return bool(follows_total or others) or any(self._sums_up(at))

    def _is_footnote(self, at: int) -> bool:
        """Words alone in a row, unlike those of their column."""
        if not self._is_scrap(at) or not (filled := self._filled(at)):
            return False
        place, text = filled[0]
        if _NOTE_START.fullmatch(text) or _ONLY_TOTAL.fullmatch(text):
            above = self._sample(place, np.arange(at, self.size))
            return 2 * sum(bool(_NOTE_START.fullmatch(cell)) for cell in above) < len(above)
        longest = max(len(cell.split()) for cell in self._sample(place, np.arange(at, self.size)))
        margin = 0 if self._is_set_apart(at) else 2
        return len(filled) == 1 and len(text.split()) > longest + margin

    def _is_scrap(self, at: int) -> bool:
        """Whether it has too few cells to be anyone's row."""
        width = len(self.sheet.columns)
        return len(self._filled(at)) <= max(1, (width - 1) // 2) < width and self._is_sparse(at)

    def _is_bare_sum(self, at: int) -> bool:
        """Figures with no label, which are the sums of their columns."""
        filled = self._filled(at)
        if not (filled and all(_FIGURE.fullmatch(c) for _, c in filled) and self._is_sparse(at)):
            return False
        sums = self._sums_up(at)
        if any(sums) and (all(sums) or not self.row(at)[0]):
            return True
        for place, _ in filled:
            for numbers in _readings(self.sheet.columns[place], at + 1):
                above = numbers[:at][numbers[:at] > 0]
                # Hidden or deleted rows, or those of earlier blocks, keep a sum from adding up.
                is_near = not self.whole or numbers[at] < 2 * above.sum()
                if len(above) >= 10 and numbers[at] > 0.8 * above.sum() and is_near:
                    self.unsettled.append(at)
        return False

    def _sums_up(self, at: int) -> list[bool]:
        """For each figure, whether it is the sum or mean of those above, less any subtotals."""
        found = []
        for place, cell in self._filled(at):
            if _FIGURE.fullmatch(cell):
                readings = _readings(self.sheet.columns[place], at + 1)
                found.append(any(self._is_sum(numbers, at) for numbers in readings))
        return found

    def _is_sum(self, numbers: Floats, at: int) -> bool:
        above = numbers[:at][~np.isnan(numbers[:at])]
        if np.count_nonzero(above) < 3 or np.ptp(above) == 0 == above.sum():
            return False
        sums = [above.sum(), above.sum() / 2]
        is_large = abs(numbers[at]) >= np.abs(above).max()
        if is_large and _agree(numbers[at], np.array(sums)).any():
            return True
        is_labelled = not _FIGURE.fullmatch(self._filled(at)[0][1])
        return is_labelled and bool(_agree(numbers[at], above.mean()))

    def _confirmed(self, rows: Ints, place: int, end: int) -> list[int]:
        """All of these labelled rows if they are subtotals, and none if some are data."""
        first = rows[:20].tolist()
        if not all(self._is_shaped_as_subtotal(at, place) for at in first):
            return []
        sparse = all(self._is_sparse(at, rows) for at in first)
        if sparse and all(self._names_its_group(at, place) for at in first):
            return list(rows.tolist())
        if self._add_up(rows, end, every_figure=not sparse):
            return list(rows.tolist())
        if sparse and len(rows) > 1:
            self.unsettled += rows.tolist()
        return []

    def _is_shaped_as_subtotal(self, at: int, place: int) -> bool:
        """Beside its label it has figures, and at most the names of its group."""
        near = [self.row(other) for other in (at - 1, at + 1) if 0 <= other < self.size]
        rest = [(n, cell) for n, cell in self._filled(at) if n != place]
        words = [(n, cell) for n, cell in rest if not _FIGURE.fullmatch(cell)]
        return len(words) < len(rest) and all(
            re.fullmatch(_NAMES_TOTAL, cell) or any(row[n] == cell for row in near)
            for n, cell in words
        )

    def _names_its_group(self, at: int, place: int) -> bool:
        """As "Subtotal" does, or "North Total" under North."""
        label, above = self.row(at)[place], self.row(max(at - 1, 0))
        rest = " ".join(w for w in label.split() if not _ONLY_TOTAL.fullmatch(w))
        return rest in above if rest else not _is_category(self._sample(place, np.arange(0)), label)

    def _bare_subtotals(self, end: int) -> list[int]:
        """Rows with figures and no label, each the sum of the rows since the last."""
        first = self.sheet.columns[0]
        rows = np.flatnonzero(first.for_rows(arrow.lengths(first.stock) == 0)[:end])
        if not len(rows) or rows[0] < 2:
            return []
        for at in rows[:3].tolist():
            if not all(_FIGURE.fullmatch(cell) for _, cell in self._filled(at)):
                return []
        # The first few are tried alone, since most such rows are people with no id.
        tried = (rows[:3], rows) if len(rows) > 3 else (rows,)
        if all(self._add_up(some, int(some[-1]) + 1, every_figure=True) for some in tried):
            return list(rows.tolist())
        return []

    def _add_up(self, rows: Ints, end: int, *, every_figure: bool) -> bool:
        """Whether a column's figures in these rows sum the rows before, after, or all others."""
        fits = [
            any(_are_subtotals(numbers, rows) for numbers in _readings(column, end))
            for column, cell in zip(self.sheet.columns, self.row(int(rows[0])), strict=True)
            if _FIGURE.fullmatch(cell) and cell != "-"
        ]
        return any(fits) and (not every_figure or 2 * sum(fits) >= len(fits))


def _names_total(column: Column) -> Bools:
    if not arrow.holds_any(column.stock, "tTmM"):
        return np.zeros(len(column), bool)
    possible = arrow.to_numpy(pc.match_substring_regex(column.stock, "(?i)tot|s[uo]m|gesamt|ergeb"))
    return column.for_rows(arrow.matches(column.stock, _NAMES_TOTAL, possible))


def _is_category(cells: list[str], label: str) -> bool:
    """Whether it stands in two rows running, as no subtotal does."""
    return any(one == other == label for one, other in pairwise(cells))


def _are_subtotals(numbers: Floats, rows: Ints) -> bool:
    data = np.nan_to_num(numbers)
    data[rows] = 0
    running = np.cumsum(data)
    before = np.diff(running[rows], prepend=0)
    after = np.diff(running[rows], append=running[-1])
    claimed = numbers[rows]
    fits = _agree(claimed, before) | _agree(claimed, after) | _agree(claimed, running[-1])
    # Flags and small counts add up by chance.
    return bool(fits.all() and np.abs(claimed).sum() > 10 and len(data) > 2 * len(rows))


def _agree(claimed: Floats, computed: Floats) -> Bools:
    """As nearly as a figure that was rounded for show."""
    return np.isclose(claimed, computed, rtol=2e-4, atol=0.051)


def _readings(column: Column, end: int) -> list[Floats]:
    """Its first rows as numbers, with a decimal point and, if it has commas, with those."""
    texts = pc.replace_substring_regex(column.cells(slice(0, end)), r"[^\d.,()-]", "")
    texts = pc.replace_substring_regex(texts, r"^\((.*)\)$", r"-\1")
    spellings = [pc.replace_substring(texts, ",", "")]
    if arrow.holds_any(texts, ",."):
        spellings.append(pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", "."))
    readings = []
    for spelled in spellings:
        is_number = arrow.matches(spelled, r"-?\d+(?:\.\d+)?")
        numbers = np.full(len(spelled), np.nan)
        numbers[is_number] = arrow.to_numpy(arrow.select(spelled, is_number).cast(pa.float64()))
        readings.append(numbers)
    return readings
