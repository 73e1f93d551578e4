"""A page's lines as one text: columns one after another, and a table row by row."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from statistics import median
from typing import NamedTuple

from reticent.text.io.pdf.lines import by_angle, rows_of
from reticent.text.io.pdf.page import Line, Page, turned_box

#: In ems: the narrowest gutter, the gap that ends a table, and the widest step within a paragraph.
_GUTTER, _SECTION, _LEADING = 0.7, 4.0, 1.7
_MOST_DEPTH = 6
_BROKEN_ADDRESS = re.compile(r"(?:://|www\.|@)\S*[-/_=?&]$|\w@$|://$")
_DASHED = re.compile("\\w[-\u2010\u2013]")
_HYPHENATED = re.compile(r"[^\W\d][-\u2010][a-z]++(?![@\d])")
_ITEM = re.compile(r"(?:[^\w\s\"'(\[\u201c\u2018]|\(?\w{1,2}[.)])\s|[A-Z][\w ]{0,20}:\s")

Span = tuple[float, float]
#: Lines, and the gutters that go through them all.
Block = tuple[list[Line], list[Span]]


class Placed(NamedTuple):
    line: Line
    #: Where its column ends, or None for a line that is not continued below.
    edge: float | None
    in_table: bool = False


def arrange(page: Page, lines: list[Line]) -> None:
    """Give the page its lines in order, and its text."""
    placed: list[Placed] = []
    for group in by_angle(lines):
        left, _, right, _ = turned_box((0, 0, page.width, page.height), -group[0].angle)
        placed += _ordered(group, left + 0.7 * (right - left), 0)
    parts, at = [], 0
    for this, following in pairwise([*placed, None]):
        assert this is not None
        line, gap = this.line, _between(this, following)
        line.start, line.length = at, len(line.text)
        if gap == " " and following and _BROKEN_ADDRESS.search(line.text[-200:]):
            gap = ""
        elif gap == " " and following and _DASHED.search(line.text[-2:]):
            gap = ""
            if _HYPHENATED.match(line.text[-2:] + following.line.text):
                line.length -= 1
        parts += [line.text[: line.length], gap]
        at += line.length + len(gap)
    page.lines, page.text = [this.line for this in placed], "".join(parts)


def _ordered(lines: list[Line], least_edge: float, depth: int) -> Iterator[Placed]:
    edge = max(least_edge, *(line.right for line in lines))
    for block, gutters in _whole_columns(_blocks(rows_of(lines))):
        if not gutters:
            yield from (Placed(line, edge) for line in block)
        elif depth < _MOST_DEPTH and (cut := _between_columns(block, gutters)) is not None:
            for column in _sides(block, cut):
                yield from _ordered(column, column[0].left, depth + 1)
        elif _drawn_by_cell(drawn := sorted(block, key=lambda line: line.turn), gutters):
            for line in drawn:
                yield Placed(
                    line, next((low for low, _ in gutters if low >= line.right), edge), True
                )
        else:
            yield from (Placed(line, None, True) for line in block)


def _blocks(rows: list[list[Line]]) -> list[Block]:
    """Runs of rows through which some gutter goes, and single rows."""
    blocks: list[Block] = []
    taken: list[Span] = []
    for row in rows:
        own, size = [(line.left, line.right) for line in row], row[0].size
        both = _union([*taken, *own], _GUTTER * size)
        last = blocks[-1][0] if blocks else []
        if len(both) > 1 and last and _continues(taken, both, last[-1], row[0]):
            taken = both
            last += row
            blocks[-1] = last, _gaps(taken)
        else:
            taken = _union(own, _GUTTER * size)
            blocks.append((list(row), _gaps(taken)))
    return blocks


def _whole_columns(blocks: list[Block]) -> Iterator[Block]:
    """A gap across both columns does not end them, if the drawing goes on down each."""
    turns = [[line.turn for line in lines] for lines, _ in blocks]
    drawn_by = list(accumulate(map(max, turns), max))
    drawn_from = list(accumulate(map(min, reversed(turns)), min))[::-1]
    starts = [n for n in range(len(blocks)) if n == 0 or drawn_by[n - 1] < drawn_from[n]]
    for start, end in pairwise([*starts, len(blocks)]):
        run = blocks[start:end]
        lines = [line for block, _ in run for line in block]
        spans = [(line.left, line.right) for line in lines]
        gutters = _gaps(_union(spans, _GUTTER * lines[0].size))
        if len(run) > 1 and _between_columns(lines, gutters) is not None:
            yield lines, gutters
        else:
            yield from run


def _continues(taken: list[Span], both: list[Span], last: Line, first: Line) -> bool:
    step = (last.base - first.base) / max(last.size, first.size)
    # One line under another and off to its side begins columns only if the two nearly touch.
    return step < (_SECTION if len(taken) > 1 else 1.0) and len(both) > 1


def _union(spans: list[Span], gap: float) -> list[Span]:
    union: list[Span] = []
    for low, high in sorted(spans):
        if union and low < union[-1][1] + gap:
            union[-1] = union[-1][0], max(high, union[-1][1])
        else:
            union.append((low, high))
    return union


def _gaps(taken: list[Span]) -> list[Span]:
    return [(before[1], after[0]) for before, after in pairwise(taken)]


def _sides(block: list[Line], cut: float) -> tuple[list[Line], list[Line]]:
    return [line for line in block if line.left < cut], [line for line in block if line.left >= cut]


def _returns(drawn: list[Line], cut: float) -> int:
    """How often the drawing goes back over a gutter."""
    return sum(before.left >= cut > after.left for before, after in pairwise(drawn))


def _between_columns(block: list[Line], gutters: list[Span]) -> float | None:
    """The first gutter with running text on both sides."""
    drawn = sorted(block, key=lambda line: line.turn)
    for low, high in gutters[:_MOST_DEPTH]:
        sides = _sides(block, cut := (low + high) / 2)
        if not all(side and median(line.text.count(" ") for line in side) >= 3 for side in sides):
            continue
        flowing = [sum(line.text[0].islower() for line in side) / len(side) for side in sides]
        shorter, returns = min(map(len, sides)), _returns(drawn, cut)
        by_column = returns <= shorter // 12 and max(flowing) > 0.25
        across = shorter > 2 and returns >= 0.8 * (shorter - 1) and min(flowing) > 0.4
        if by_column or across:
            return cut
    return None


def _drawn_by_cell(drawn: list[Line], gutters: list[Span]) -> bool:
    """Whether the order of drawing is that of reading. It keeps a cell's lines together.

    A form's is not: its labels come first, and what was filled in comes after.
    """
    for before, after in pairwise(drawn):
        if after.left < before.left + before.size and after.base > before.base - 0.4 * before.size:
            return False
    first, rest = _sides(drawn, sum(gutters[0]) / 2)
    if _returns(drawn, sum(gutters[0]) / 2):
        return True
    labels = sum(line.text.endswith(":") for line in first)
    paired = sum(len(row) > 1 for row in rows_of(drawn))
    return not labels and len(drawn) < 16 and paired < max(len(first), len(rest)) - 1


def _between(this: Placed, following: Placed | None) -> str:
    line = this.line
    if following is None:
        full = this.edge is not None and this.edge - line.right < 5 * line.size
        return " " if full and line.text.count(" ") > 5 and line.text[-1] not in ".:?!" else "\n"
    after, size = following.line, line.size
    step = (line.base - after.base) / size
    if after.angle != line.angle:
        return "\n"
    beside = after.left > line.right - size
    in_row = (beside and this.in_table and following.in_table and step < 3) or abs(step) < 0.5
    if in_row and (this.in_table or following.edge == this.edge):
        return "\t" if step < 0.5 or this.edge is not None else "\n"
    if this.edge is None or abs(after.size - size) > 0.2 * size:
        return "\n"
    lower = after.text[0].islower()
    if step > (2.5 if lower else _LEADING) and not _runs_on(this, after, step):
        return "\n\n" if step > 2 and not this.in_table else "\n"
    if this.in_table and (after.right < line.left or after.left < line.left - 3 * size):
        return "\n"
    if lower and line.text.count(" ") > 4 and line.text[-1].isalpha():
        return " "
    return " " if _is_full(this, after) and not _ITEM.match(after.text) else "\n"


def _runs_on(this: Placed, after: Line, step: float) -> bool:
    """In double spacing, a sentence that has not ended."""
    return step < 2.5 and this.line.text[-1] not in ".:?!" and _is_full(this, after)


def _is_full(this: Placed, after: Line) -> bool:
    """Whether the next word would not have fitted."""
    word = len(after.text.partition(" ")[0])
    length = float(after.places["right"][word - 1]) - after.left
    return this.edge is not None and this.line.right + length + 0.6 * after.size > this.edge
