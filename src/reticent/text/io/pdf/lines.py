"""Characters gathered into lines, and what each line is aligned with."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from reticent.text.io.pdf.characters import Characters
from reticent.text.io.pdf.page import Line, Page, Shape, bar, turned_box

#: In ems: a gap that parts two columns, and one that never lies between two words.
GUTTER, _WIDEST_SPACE = 0.9, 2.5
_NEARBY = 5
_BLANK_TO_FILL = re.compile("_{3,}")
_SIDES: tuple[Literal["left", "centre", "right"], ...] = "left", "right", "centre"


def new_line(text: str, places: NDArray[Any], page: Page, turn: int) -> Line:
    _, _, base, style = places[len(places) // 2].item()
    ends = places["style"][[0, -1]].tolist()
    # A raised or lowered letter is a small one.
    for place, own in zip((0, -1), ends, strict=True):
        if page.styles[style].size < page.styles[own].size < 2 * page.styles[style].size:
            style, base = own, float(places["base"][place])
    left, right = float(places["left"][0]), float(places["right"].max())
    return Line(
        text, places, page.styles[style].angle, page.styles[style].size, base, left, right, turn
    )


def strokes(found: Characters, page: Page) -> list[Line]:
    """Each run of characters that were drawn one after another."""
    found = _without_blanks(found, page)
    if not len(found):
        return []
    places, sizes = found.places, found.each("size")
    size = np.maximum(sizes[1:], sizes[:-1])
    gaps = places["left"][1:] - places["right"][:-1]
    stretched = _justified(found, gaps) & (gaps < _WIDEST_SPACE * size)
    breaks = (
        (np.diff(found.each("angle")) != 0)
        | (np.abs(np.diff(places["base"])) > 0.5 * size)
        | ((gaps > np.maximum(GUTTER * size, 2.4 * found.each("space")[1:])) & ~stretched)
        | (places["left"][1:] < places["left"][:-1] - 0.4 * size)
    )
    spaced = ~breaks & np.where(found.after_space[1:], gaps > 0.06 * size, gaps > 0.45 * size)
    # A footnote's number is no part of the word before it.
    digits = np.char.isdigit(found.codes[1:].view("U1"))
    spaced |= digits & (np.diff(places["base"]) > 0.2 * size) & (sizes[1:] < 0.9 * size)
    walls = Walls(page.shapes)
    for at in np.flatnonzero(~breaks & ~stretched & (gaps > 0.3 * size)).tolist() if walls else ():
        _, left, base, style = places[at].item()
        breaks[at] = walls.first(left, left + gaps[at], base, page.styles[style].angle) is not None
    before = np.flatnonzero(spaced & ~breaks) + 1
    spaces = places[before - 1]
    spaces["left"], spaces["right"] = spaces["right"], places["left"][before]
    text = np.insert(found.codes, before, 32).tobytes().decode("utf-32-le")
    places = np.insert(places, before, spaces)
    starts = np.flatnonzero(breaks) + 1
    cuts = [0, *(starts + before.searchsorted(starts)).tolist(), len(text)]
    return [new_line(text[a:b], places[a:b], page, n) for n, (a, b) in enumerate(pairwise(cuts))]


def _justified(found: Characters, gaps: NDArray[Any]) -> NDArray[np.bool_]:
    """The gaps between words that are as wide as the one before or after. Not between numbers."""
    at = np.flatnonzero(found.after_space[1:] & (gaps > 0))
    same = (np.abs(np.diff(gaps[at])) < 0.04 * gaps[at][1:] + 0.1) & (
        np.abs(np.diff(found.places["base"][at])) < 0.1
    )
    letters = np.char.isalpha(found.codes.view("U1"))
    wordy = letters[at] | letters[at + 1]
    same &= wordy[1:] | wordy[:-1]
    even = np.zeros(len(gaps), bool)
    even[at[1:][same]] = even[at[:-1][same]] = True
    return even


def _without_blanks(found: Characters, page: Page) -> Characters:
    """A row of underscores becomes a rule, so that what is filled in on it reads in its turn."""
    kept = np.ones(len(found), bool)
    for match in _BLANK_TO_FILL.finditer(found.codes.tobytes().decode("utf-32-le")):
        kept[slice(*match.span())] = False
        run = found.places[slice(*match.span())]
        apart = (np.abs(run["left"][1:] - run["right"][:-1]) > 2) | (np.diff(run["base"]) != 0)
        for part in np.split(run, np.flatnonzero(apart) + 1):
            left, _, base, style = part[0].item()
            own = page.styles[style]
            box = left, base - 0.15 * own.size, float(part["right"][-1]), base - 0.1 * own.size
            page.shapes.append(bar(turned_box(box, own.angle), own.colour))
    return found.only(kept)


class Walls:
    """The sides of shapes, which part one cell from the next."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self._shapes = shapes
        self._by_angle: dict[float, NDArray[np.float64]] = {}

    def __bool__(self) -> bool:
        return bool(self._shapes)

    def boxes(self, angle: float) -> NDArray[np.float64]:
        """The shapes' boxes, as lines at that angle see them."""
        if angle not in self._by_angle:
            boxes = [turned_box(shape.box, -angle) for shape in self._shapes]
            self._by_angle[angle] = np.array(boxes).reshape(-1, 4)
        return self._by_angle[angle]

    def first(self, low: float, high: float, base: float, angle: float) -> float | None:
        """The first side that a baseline meets between two places."""
        return min(self._met(low, high, base, angle), default=None)

    def last(self, low: float, high: float, base: float, angle: float) -> float | None:
        return max(self._met(low, high, base, angle), default=None)

    def _met(self, low: float, high: float, base: float, angle: float) -> list[float]:
        boxes = self.boxes(angle)
        sides = boxes[(boxes[:, 1] < base + 1) & (boxes[:, 3] > base + 3)][:, ::2]
        return list(sides[(sides >= low) & (sides <= high)].tolist())


def by_angle(lines: Iterable[Line]) -> list[list[Line]]:
    """The direction with the most text comes first."""
    groups = defaultdict(list)
    for line in lines:
        groups[line.angle].append(line)
    return sorted(groups.values(), key=lambda group: -sum(len(line.text) for line in group))


def rows_of(lines: Iterable[Line]) -> list[list[Line]]:
    """Lines of one direction, from the top and then from the left."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line.base):
        if rows and rows[-1][0].base - line.base < 0.5 * min(line.size, rows[-1][0].size):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.left) for row in rows]


def settled(lines: list[Line], page: Page, leeway: float = 0.3) -> Iterator[Line]:
    """With neighbours joined that are no columns, and each with its anchor.

    Places that differ by less than ``leeway`` are the same.
    """
    walls = Walls(page.shapes)
    for group in by_angle(lines):
        group = _joined(group, page, walls, lambda _, gap: gap < 0.5)
        _anchor(group, page, walls, leeway)
        group = _joined(
            group, page, walls, lambda line, gap: gap < _WIDEST_SPACE and not line.anchor
        )
        _anchor(group, page, walls, leeway)
        yield from group


def _joined(lines: list[Line], page: Page, walls: Walls, belongs: Any) -> list[Line]:
    joined = []
    for first, *rest in rows_of(lines):
        joined.append(first)
        for line in rest:
            last = joined[-1]
            gap = (line.left - last.right) / min(line.size, last.size)
            if (
                gap > -0.3
                and belongs(line, gap)
                and walls.first(last.right, line.left, line.base, line.angle) is None
            ):
                joined[-1] = _both(last, line, page, spaced=gap > 0.15 or bool(line.words))
            else:
                joined.append(line)
    return joined


def _both(first: Line, second: Line, page: Page, *, spaced: bool) -> Line:
    space = first.places[-1:].copy() if spaced else first.places[:0]
    space["left"], space["right"] = first.right, second.left
    text = first.text + (" " if spaced else "")
    places = np.concatenate([first.places, space, second.places])
    line = new_line(text + second.text, places, page, min(first.turn, second.turn))
    moved = (w._replace(start=w.start + len(text), end=w.end + len(text)) for w in second.words)
    line.words = [*first.words, *moved]
    return line


def _anchor(lines: list[Line], page: Page, walls: Walls, leeway: float) -> None:
    lefts, rights, bases = np.array([(line.left, line.right, line.base) for line in lines]).T
    widths = rights - lefts
    places = {"left": lefts, "right": rights, "centre": (lefts + rights) / 2}
    orders = {side: at.argsort() for side, at in places.items()}
    ranges = {
        side: at[orders[side]].searchsorted([at - leeway, at + leeway]).T.tolist()
        for side, at in places.items()
    }
    sheet = turned_box((0, 0, page.width, page.height), -lines[0].angle)
    middle, margin = (sheet[0] + sheet[2]) / 2, float(lefts.min())
    for number, line in enumerate(lines):
        line.anchor = None
        for side in _SIDES:
            others = orders[side][slice(*ranges[side][number])]
            if len(others) < 2:
                continue
            # The same words twice line up on every side, which says nothing.
            others = others[np.abs(widths[others] - widths[number]) > 3 * leeway]
            if len(others) > 1 or (np.abs(bases[others] - line.base) < _NEARBY * line.size).any():
                line.anchor = side, float(places[side][others[0]])
                break
        if line.anchor:
            continue
        if abs(places["centre"][number] - middle) < 1 + leeway and line.left > sheet[0] + 100:
            line.anchor = "centre", middle
        elif line.left - margin < leeway and line.left < sheet[0] + 100:
            line.anchor = "left", round(margin / 6) * 6
        elif wall := walls.first(line.left - 0.7 * line.size, line.left - 1, line.base, line.angle):
            line.anchor = "left", wall + 0.3 * line.size
