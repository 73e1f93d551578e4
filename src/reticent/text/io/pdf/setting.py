"""Where things go on the new page.

A line that loses a word is set anew, from the fonts' own widths and from a place that does not
depend on its length. Otherwise the gap, the spacing and the underlining would measure the word.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from reticent.text.io.edits import Edit
from reticent.text.io.pdf.fonts import BOLD, SANS, Face, standard
from reticent.text.io.pdf.lines import Walls, by_angle, rows_of
from reticent.text.io.pdf.page import (
    ASCENT,
    DESCENT,
    Box,
    Line,
    Page,
    Shape,
    Style,
    turned_box,
)

#: The face of a scan's text, which is searched but not seen.
UNSEEN = "unseen"
#: In ems: a tag's size, the room around it, and the grid for a line that lines up with nothing.
_TAG, _PADDING, _GRID = 0.72, 0.2, 2.0
_WHITE = 1.0, 1.0, 1.0


class Run(NamedTuple):
    text: str
    style: Style
    base: float
    #: Where each character starts; or only the first, if the rest follow by their own widths.
    lefts: Sequence[float]
    tag: bool = False


class Paste(NamedTuple):
    """A word of a scan: where it is in the page's text, in the scan, and on the new page."""

    span: tuple[int, int]
    source: Box
    target: Box


@dataclass
class Sheet:
    shapes: list[Shape]
    pictures: list[Box]
    runs: list[Run] = field(default_factory=list)
    #: The black boxes, each in its line's direction.
    boxes: list[tuple[float, Box]] = field(default_factory=list)
    pastes: list[Paste] = field(default_factory=list)
    #: On a scan, the pixels of what was replaced.
    erased: list[Box] = field(default_factory=list)


class _Piece(NamedTuple):
    """A word or part of one, a space, or a tag."""

    text: str
    style: Style
    base: float
    width: float
    boxed: bool = False
    #: Its place in the page's text and its pixels, for a word of a scan.
    scanned: tuple[tuple[int, int], Box] | None = None


def with_forced(page: Page, edits: Sequence[Edit]) -> list[Edit]:
    """The edits and what is always boxed, in order. Where they overlap, the edit's tag stands."""
    merged: list[Edit] = []
    asked = False
    for (start, end, new), own in sorted(
        [*((e, True) for e in edits), *((e, False) for e in page.forced)]
    ):
        if merged and start < merged[-1][1]:
            first, last, old = merged.pop()
            start, end = first, max(end, last)
            new, own = (f"{old} {new}" if asked else new) if own else old, own or asked
        merged.append((start, end, new))
        asked = own
    return merged


def set_page(page: Page, edits: Sequence[Edit], faces: Mapping[str, Face]) -> Sheet:
    """``edits`` count in the page's text, and none begins with a blank."""
    cuts = _cuts(page, edits)
    moving = set(_moving(page, cuts))
    sheet = Sheet(page.shapes, page.pictures)
    if moving:
        gone = _fitted([shape.box for shape in page.shapes], moving)
        sheet.shapes = [shape for shape, out in zip(page.shapes, gone, strict=True) if not out]
    if moving and not page.scan:
        gone = _fitted(page.pictures, moving, slack=4)
        sheet.pictures = [box for box, out in zip(page.pictures, gone, strict=True) if not out]
    pieces = {line: list(_pieces(page, line, cuts.get(line, []), faces)) for line in moving}
    places = dict(_places(page, pieces, Walls(sheet.shapes)))
    for line in page.lines:
        if line in moving:
            _set_anew(sheet, line, pieces[line], *places[line])
        else:
            _keep(sheet, page, line)
        sheet.erased += [
            word.box
            for word in line.words
            if any(start < word.end and word.start < end for start, end, _ in cuts.get(line, []))
        ]
    return sheet


def _cuts(page: Page, edits: Sequence[Edit]) -> dict[Line, list[Edit]]:
    """Each line's edits. One that runs over several has its tag in the first."""
    starts = [line.start for line in page.lines]
    cuts: defaultdict[Line, list[Edit]] = defaultdict(list)
    for start, end, new in edits:
        number = bisect_right(starts, start) - 1
        while number < len(starts) and (line := page.lines[number]).start < end:
            reach = end - line.start if end - line.start < line.length else len(line.text)
            cuts[line].append((max(start - line.start, 0), reach, new))
            new, number = "", number + 1
    return dict(cuts)


def _moving(page: Page, cuts: Mapping[Line, list[Edit]]) -> Iterator[Line]:
    """The lines with an edit, and those beside them whose place or spacing may follow from it."""
    turns = {line: number for number, line in enumerate(page.lines)}
    for group in by_angle(page.lines) if cuts else ():
        for row in rows_of(group):
            # What is read in one go has this in common; the next column's line has not.
            flows = [turns[line] - place for place, line in enumerate(row)]
            if edited := {flow for line, flow in zip(row, flows, strict=True) if line in cuts}:
                pairs = zip(row, flows, strict=True)
                yield from (line for line, flow in pairs if flow in edited or not line.anchor)


def _fitted(boxes: list[Box], lines: set[Line], slack: float = 0) -> list[bool]:
    """Which boxes underline, highlight or frame some of those lines' words."""
    fitted = np.zeros(len(boxes), bool)
    for group in by_angle(lines) if boxes else ():
        left, bottom, right, top = np.array([turned_box(b, -group[0].angle) for b in boxes]).T
        for line in group:
            em, near = line.size, line.size + slack
            level = (bottom > line.base - 0.7 * near) & (top < line.base + 1.35 * near)
            # A cell's own rules lie a little further out than an underline's ends.
            margin = np.where(top - bottom > 0.5 * em, 0.7 * near, 0.3 * near)
            within = (left > line.left - margin) & (right < line.right + margin)
            fitted |= level & within & (right > line.left) & (left < line.right)
    return list(fitted.tolist())


def _keep(sheet: Sheet, page: Page, line: Line) -> None:
    places = line.places
    for word in line.words:
        sheet.pastes.append(
            Paste((line.start + word.start, line.start + word.end), word.box, word.box)
        )
    if line.words:
        for word in line.words:
            text = line.text[word.start : word.end]
            style = _stretched(
                text, page.styles[places["style"][word.start]], word.box[2] - word.box[0]
            )
            sheet.runs.append(
                Run(line.text[word.start : word.end + 1], style, line.base, [word.box[0]])
            )
        return
    changes = (np.diff(places["style"]) != 0) | (np.abs(np.diff(places["base"])) > 0.05)
    lefts = places["left"].tolist()
    for start, end in pairwise([0, *(np.flatnonzero(changes) + 1).tolist(), len(places)]):
        _, _, base, style = places[start].item()
        sheet.runs.append(Run(line.text[start:end], page.styles[style], base, lefts[start:end]))


def _stretched(text: str, style: Style, width: float) -> Style:
    natural = sum(standard(SANS, character).advance for character in text)
    return style._replace(face=UNSEEN, width=width / max(natural, 0.1))


def _pieces(
    page: Page, line: Line, cuts: list[Edit], faces: Mapping[str, Face]
) -> Iterator[_Piece]:
    at = 0
    for start, end, new in cuts:
        yield from _staying(page, line, at, start, faces)
        text, size = " ".join(new.split()), _TAG * line.size
        width = size * sum(faces[BOLD].glyph(character).advance for character in text)
        style = Style(BOLD, size, size, angle=line.angle, colour=_WHITE)
        yield _Piece(text, style, line.base, width + 2 * _PADDING * line.size, boxed=True)
        at = end
    yield from _staying(page, line, at, len(line.text), faces)


def _staying(
    page: Page, line: Line, start: int, end: int, faces: Mapping[str, Face]
) -> Iterator[_Piece]:
    """Of a scan, a word that stays whole keeps its pixels, and what is left of another is typed."""
    whole = {word.start: word for word in line.words if start <= word.start and word.end <= end}
    owner: list[object] = [
        (style, round(base, 1)) for _, _, base, style in line.places[start:end].tolist()
    ]
    for word in whole.values():
        owner[word.start - start : word.end - start] = [word] * (word.end - word.start)
    counts = (len(list(group)) for _, group in groupby(owner))
    for low, high in pairwise(accumulate(counts, initial=start)):
        _, _, base, number = line.places[low].item()
        text, style = line.text[low:high], page.styles[number]
        if low in whole:
            box = whole[low].box
            scanned = (line.start + low, line.start + high), box
            width = box[2] - box[0]
            yield _Piece(text, _stretched(text, style, width), line.base, width, scanned=scanned)
        else:
            ems = sum(faces[style.face].glyph(character).advance for character in text)
            yield _Piece(text, style, base, ems * style.width)


def _places(
    page: Page, pieces: Mapping[Line, list[_Piece]], walls: Walls
) -> Iterator[tuple[Line, tuple[float, float]]]:
    """For each line that is set anew, where it starts and how much it is narrowed to fit."""
    for group in by_angle(page.lines) if pieces else ():
        paper = turned_box((0, 0, page.width, page.height), -group[0].angle)
        bases, sizes = np.array([(line.base, line.size) for line in group]).T
        widths = {line: sum(p.width for p in pieces[line]) for line in group if line in pieces}
        lefts = np.array([_wanted(l, widths[l]) if l in widths else l.left for l in group])
        was, ends = np.array([(line.left, line.right) for line in group]).T
        rights = ends.copy()
        staying = [line.right for line in group if line not in widths]
        margin = min(max([paper[2] - 54, *staying]), paper[2] - 4)
        for number in was.argsort().tolist():
            if (line := group[number]) not in widths:
                continue
            level = np.abs(bases - line.base) < np.minimum(sizes, line.size)
            before, after = level & (ends < line.left + 1), level & (was > line.right - 1)
            gap, angle = 0.4 * line.size, line.angle
            low = max([paper[0] + 4, *(rights[before] + gap).tolist()])
            # The margin gives way to a line that was already past it.
            edge = margin if line.right <= margin + 1 else paper[2] - 4
            high = min([edge, *(lefts[after] - gap).tolist()])
            if (wall := walls.first(line.right - 1, high + 1, line.base, angle)) is not None:
                high = wall - 1
            if (wall := walls.last(low - 1, line.left + 1, line.base, angle)) is not None:
                low = wall + 1
            if line.anchor and line.anchor[0] == "left":
                low = max(low, line.anchor[1]) if low > line.left else line.anchor[1]
            squeeze = min(1.0, max(high - low, line.size) / max(widths[line], 0.01))
            left = max(low, min(float(lefts[number]), high - squeeze * widths[line]))
            rights[number] = left + squeeze * widths[line]
            yield line, (left, squeeze)


def _wanted(line: Line, width: float) -> float:
    if line.anchor is None:
        grid = _GRID * line.size
        return math.floor(line.left / grid + 0.5) * grid
    side, place = line.anchor
    return place - {"left": 0, "centre": width / 2, "right": width}[side]


def _set_anew(sheet: Sheet, line: Line, pieces: list[_Piece], left: float, squeeze: float) -> None:
    for piece in pieces:
        right = left + piece.width * squeeze
        style = piece.style._replace(width=piece.style.width * squeeze)
        start, base = left, piece.base
        if piece.boxed:
            box = left, base - DESCENT * line.size, right, base + ASCENT * line.size
            sheet.boxes.append((line.angle, box))
            start, base = left + _PADDING * line.size * squeeze, base + 0.06 * line.size
        elif piece.scanned:
            span, box = piece.scanned
            sheet.pastes.append(Paste(span, box, (left, box[1], right, box[3])))
        if piece.text:
            sheet.runs.append(Run(piece.text, style, base, [start], piece.boxed))
        left = right
