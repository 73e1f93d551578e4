"""The top of a sheet: titles, the header, and the further header rows that people put under it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from reticent.core.findings import counted
from reticent.io.layout import MOST_COLUMNS, VALUE
from reticent.io.parsing import MISSING, UNIT

Row = Sequence[str]

_UNIT_CELL = re.compile(rf"{UNIT}|[gmh-]|\(\D+\)")
_FIGURE = re.compile(r"[-(]?\d[\d., ]*\)?")
#: What Qualtrics and SurveyMonkey write under a question.
_SURVEY_MARK = re.compile(r'\{"ImportId":.*|(?:Open-Ended )?Response')
_QUESTION = re.compile(r".*[?:]|\S+(?: \S+){2,}", re.DOTALL)
_MOST_EXTRA_ROWS = 3
#: Fewer rows than this do not show what a column holds.
_FEWEST_ROWS = 5


@dataclass(frozen=True)
class Heading:
    names: list[str]
    #: The place of the first row after the names.
    end: int
    #: How many rows from there on only describe the columns, as units or questions do.
    extra: int
    notes: list[str]


def find_header(rows: Sequence[Row]) -> int:
    """Which of a sheet's first rows is the header: those before it are titles, or empty."""
    filled = [[n for n, cell in enumerate(row) if cell.strip()] for row in rows]
    left = min((cells[0] for cells in filled if len(cells) > 1), default=MOST_COLUMNS)
    reach = sorted(cells[-1] - min(cells[0], left) + 1 for cells in filled if cells)
    if not reach:
        return 0
    width = reach[len(reach) // 2]
    for n, cells in enumerate(filled):
        # A frame's index has no name, so its header starts with a blank.
        named = len(cells) + (cells == [1] and width == 2)
        set_apart = len(cells) < width and n + 1 < len(rows) and not filled[n + 1]
        fuller_follows = any(len(later) >= width for later in filled[n + 1 : n + 4])
        if 2 * named > width and not (set_apart and fuller_follows):
            return n
    return next(n for n, cells in enumerate(filled) if cells)


def read_heading(rows: Sequence[Row], at: int, line: int, unit: str, *, verbatim: bool) -> Heading:
    """From a sheet's first rows, of which the one ``at`` that place and ``line`` is the header."""
    if verbatim:
        return Heading(list(rows[at]), at + 1, 0, [])
    width = len(rows[at])
    grid = [[cell.strip() for cell in [*row, *[""] * width][:width]] for row in rows]
    first = at - 1 if at and _spans(grid[at - 1], grid[at], grid[at + 1 :]) else at
    if first == at and grid[at + 1 :] and _is_lower_tier(grid[at], grid[at + 1], grid[at + 2 :]):
        at += 1
    notes = []
    if titles := sum(any(cell.strip() for cell in row) for row in rows[:first]):
        notes.append(f"Skipped {counted(titles, unit)} of title above the header on {unit} {line}.")
    if first < at:
        notes.append(f"Joined two {unit}s of header into the columns' names.")
    names = _joined(grid[first], grid[at]) if first < at else list(rows[at])
    return Heading(names, at + 1, _extra_rows(grid[at], grid[at + 1 :]), notes)


def _spans(above: Row, header: Row, body: Sequence[Row]) -> bool:
    """Whether the row above the header names what the header leaves blank, or tells twins apart."""
    if not any(above[1:]):
        return False
    unnamed = [n for n, name in enumerate(header) if not name and any(row[n] for row in body)]
    names = _joined(above, header)
    settles = _has_twins(header) or any(above[n] for n in unnamed)
    return settles and not _has_twins(names)


def _is_lower_tier(header: Row, below: Row, body: Sequence[Row]) -> bool:
    """Whether the next row names the columns that a heading spans, and is nobody's answers."""
    spanned = [n for n in range(1, len(header)) if header[n] in ("", header[n - 1]) and below[n]]
    if not spanned or not any(header[: spanned[0]]) or any(map(VALUE.fullmatch, below)):
        return False
    return any(map(_SURVEY_MARK.fullmatch, below)) or any(
        _holds_values(body, n) and below[n].lower() not in MISSING for n in spanned
    )


def _joined(upper: Row, lower: Row) -> list[str]:
    """An upper name stands over every column up to the next one."""
    names, top = [], ""
    for own, name in zip(upper, lower, strict=True):
        top = own or top
        if not name or name == top or _SURVEY_MARK.fullmatch(name):
            names.append(own)
        else:
            names.append(f"{top}: {name}" if top else name)
    return names


def _has_twins(names: Row) -> bool:
    return any(count > 1 for count in Counter(filter(None, names)).values())


def _extra_rows(header: Row, body: Sequence[Row]) -> int:
    for count in range(min(_MOST_EXTRA_ROWS, len(body) - 1), 0, -1):
        extra, rest = body[:count], body[count:]
        is_marked = any(map(_SURVEY_MARK.fullmatch, extra[-1])) and _is_new(extra[-1], rest)
        if is_marked and not any(VALUE.fullmatch(cell) for row in extra for cell in row):
            return count
        if all(_is_units(row, rest) or _describes(row, header, rest) for row in extra):
            return count
    return 0


def _is_units(row: Row, body: Sequence[Row]) -> bool:
    """Nothing but units, each above a number."""
    filled = [(cell, below) for cell, below in zip(row, body[0], strict=True) if cell]
    return any(_UNIT_CELL.fullmatch(cell) for cell, _ in filled) and all(
        not re.search(r"\d\d|^\d|[*{]", cell) and _FIGURE.fullmatch(below) for cell, below in filled
    )


def _describes(row: Row, header: Row, body: Sequence[Row]) -> bool:
    """Words above numbers, and none that anyone else has: labels, questions or types."""
    if len(body) < _FEWEST_ROWS or any(map(VALUE.fullmatch, row)) or not _is_new(row, body):
        return False
    words = {n: cell for n, cell in enumerate(row) if cell.lower() not in MISSING}
    above_values = {cell for n, cell in words.items() if _holds_values(body, n)}
    above_categories = [n for n in words if 2 * len({each[n] for each in body}) <= len(body)]
    if not above_values or any(re.search(r"[*{\[]|\d ?-|^[<>]", cell) for cell in above_values):
        return False
    # Someone may answer "unknown" for their age and be the only one from their town.
    reads_as_label = any(map(_QUESTION.fullmatch, above_values)) or any(
        header[n] and header[n].casefold() in cell.casefold().split() for n, cell in words.items()
    )
    return len(above_values) + len(above_categories) >= (2 if reads_as_label else 4)


def _is_new(row: Row, body: Sequence[Row]) -> bool:
    return not any(
        cell.lower() not in MISSING and any(each[n] == cell for each in body)
        for n, cell in enumerate(row)
    )


def _holds_values(body: Sequence[Row], place: int) -> bool:
    """Whether nearly all of a column's cells are numbers, dates or e-mail addresses."""
    cells = [row[place] for row in body if row[place].lower() not in MISSING]
    return len(cells) > 1 and sum(bool(VALUE.fullmatch(cell)) for cell in cells) >= 0.9 * len(cells)
