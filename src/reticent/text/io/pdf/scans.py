"""A scanned page: set upright, read by OCR, and sorted into words, rules and unread marks."""

import re
import zlib
from collections.abc import Iterator
from itertools import groupby
from statistics import median

import numpy as np
from numpy.typing import NDArray

from reticent.text.io.pdf import ocr
from reticent.text.io.pdf.fonts import SANS
from reticent.text.io.pdf.lines import GUTTER, new_line, settled
from reticent.text.io.pdf.objects import in_a_code
from reticent.text.io.pdf.order import arrange
from reticent.text.io.pdf.page import (
    PLACE,
    UNREAD,
    UNREAD_TAG,
    Box,
    Line,
    Page,
    Pixels,
    Scan,
    Style,
    Word,
    bar,
    patches,
    window,
)

#: Tesseract's confidence, of 100, from which a word may stay; and from which its guess is context.
SURE, _GUESS = 60, 25
#: Of 255 shades, once the paper is white: the lightest ink of a word, and of any mark.
_INK, _MARK = 155, 190
_MOST_SKEW = 6
#: In points: the shortest rule, the thickest, and a cell of the grid for unread marks.
_RULE, _THICK, _CELL = 30, 3, 3
_TALL, _DEEP = re.compile(r"[A-Z0-9bdfhijklt/()\[\]!?'\"#$%&@]"), re.compile(r"[gjpqyQ(),;@\[\]]")

Mask = NDArray[np.bool_]


def read_scan(page: Page, pixels: Pixels, scale: float) -> Page:
    """``page`` is blank so far, and ``pixels`` shows it."""
    pixels = _on_white(pixels, scale)
    for box in page.covers:
        pixels[window(box, page.height, scale)] = 255
    turns = 0
    skew, upright, words = _attempt(pixels, scale)
    poor = _legible(words) <= 0.6 * sum(len(word.text) for word in words)
    if poor and (other := ocr.turns_to_upright(pixels, scale)):
        again = _attempt(np.rot90(pixels, other), scale)
        if _legible(again[2]) > _legible(words):
            turns, (skew, upright, words) = other, again
    page.height, page.width = (side / scale for side in upright.shape)
    ink, marks = upright < _INK, upright < _MARK
    lines = list(_lines(page, [_whole(word, ink, page.height, scale) for word in words]))
    for word in (word for line in lines for word in line.words):
        at = window(word.box, page.height, scale)
        if ink[at].size and ink[at].mean() > 0.7 and word.end - word.start > 1:
            # Light letters on a dark ground.
            ink[at] = ~ink[at]
        marks[window(_grown(word.box, 0.7), page.height, scale)] = False
    _find_rules(page, marks, scale)
    page.pictures = _unread_marks(marks, page.height, scale)
    page.shapes = [s for s in page.shapes if not any(_within(s.box, box) for box in page.pictures)]
    packed = zlib.compress(np.packbits(ink, axis=1).tobytes(), 3)
    page.scan = Scan(turns, skew, scale, (ink.shape[0], ink.shape[1]), packed)
    arrange(page, list(settled(lines, page, leeway=1.5)))
    page.forced = list(_unsure(page))
    page.losses["unread passage"] += len(page.forced) + len(page.pictures)
    return page


def _attempt(pixels: Pixels, scale: float) -> tuple[float, Pixels, list[ocr.Read]]:
    skew = _skew(pixels)
    upright = straightened(pixels, 0, skew)
    return skew, upright, ocr.words_in(upright, scale)


def _legible(words: list[ocr.Read]) -> int:
    """Tesseract reads a line that runs down the page too, but its words are of no use here."""
    return sum(len(w.text) for w in words if w.confidence >= SURE and not _on_end(w))


def _on_end(word: ocr.Read) -> bool:
    left, bottom, right, top = word.box
    return len(word.text) > 3 and top - bottom > 1.2 * (right - left)


def straightened(pixels: Pixels, quarter_turns: int, skew: float) -> Pixels:
    from PIL import Image

    image = Image.fromarray(np.ascontiguousarray(np.rot90(pixels, quarter_turns)))
    return np.array(image.rotate(skew, Image.Resampling.BILINEAR, fillcolor="white"))


def _on_white(pixels: Pixels, scale: float) -> Pixels:
    """With the paper's tone and shadows taken out. A black area stays dark."""
    from PIL import Image, ImageFilter

    image = Image.fromarray(pixels)
    paper = image.reduce(max(round(2 * scale), 1)).filter(ImageFilter.MaxFilter(9))
    tone = np.asarray(paper.resize(image.size, Image.Resampling.BILINEAR)).clip(110)
    return np.asarray((pixels * np.uint16(255) // tone).clip(0, 255), np.uint8)


def _skew(pixels: Pixels) -> float:
    """The turn under which the ink lies most sharply in rows."""
    y, x = np.nonzero(pixels[::2, ::6] < _INK)
    if len(y) < 200:
        return 0.0
    y, x = (at[:: len(at) // 50_000 + 1] for at in (y, 3 * x))

    def sharpness(angle: float) -> float:
        rows = np.rint(y - x * np.tan(np.radians(angle))).astype(int)
        return float(np.square(np.diff(np.bincount(rows - rows.min()), prepend=0, append=0)).sum())

    rough = max(np.arange(-_MOST_SKEW, _MOST_SKEW + 0.1, 0.25).tolist(), key=sharpness)
    best: float = max((rough + np.arange(-4, 5) * 0.05).tolist(), key=sharpness)
    return round(best, 2)


def _grown(box: Box, by: float) -> Box:
    return box[0] - by, box[1] - by, box[2] + by, box[3] + by


def _within(box: Box, around: Box) -> bool:
    around = _grown(around, _CELL)
    return all(around[n] <= box[n] and box[n + 2] <= around[n + 2] for n in (0, 1))


def _whole(word: ocr.Read, ink: Mask, height: float, scale: float) -> ocr.Read:
    """Tesseract's box may cut through the first or the last letter."""
    left, bottom, right, top = word.box
    rows, _ = window((left, 0.75 * bottom + 0.25 * top, right, top), height, scale)
    reach, start, end = (
        round(0.6 * (top - bottom) * scale),
        round(left * scale),
        round(right * scale),
    )
    inked = np.asarray(ink[rows].any(axis=0))
    before, after = inked[max(start - reach, 0) : start][::-1], inked[end : end + reach]
    more = [int(side.argmin()) / scale if len(side) else 0 for side in (before, after)]
    return word._replace(box=(left - more[0], bottom, right + more[1], top))


def _metrics(word: ocr.Read) -> tuple[float, float]:
    """The size and the baseline that its box suggests, given which letters it has."""
    deep = 0.21 if _DEEP.search(word.text) else 0
    size = (word.box[3] - word.box[1]) / ((0.7 if _TALL.search(word.text) else 0.5) + deep)
    return size, word.box[1] + deep * size


def _lines(page: Page, words: list[ocr.Read]) -> Iterator[Line]:
    turn = 0
    for _, group in groupby(words, lambda word: word.line):
        row = [word for word in group if not _on_end(word) and word.text.strip("|_")]
        telling = [w for w in row if w.confidence >= SURE and any(map(str.isalnum, w.text))]
        # A line with nothing legible is left to be boxed as one mark.
        if not telling:
            continue
        size, base = map(median, zip(*map(_metrics, telling), strict=True))
        size = max(round(size), 2)
        page.styles.append(Style(SANS, size, size))
        start = 0
        for end, word in enumerate(row, 1):
            if end == len(row) or row[end].box[0] - word.box[2] > 1.3 * GUTTER * size:
                yield _line(page, row[start:end], base, turn := turn + 1)
                start = end


def _line(page: Page, row: list[ocr.Read], base: float, turn: int) -> Line:
    size = page.styles[-1].size
    text, words = "", []
    edges: list[float] = []
    for word in row:
        left, bottom, right, top = word.box
        # A box too large for its letters holds something else as well.
        fits = top - bottom < 2.2 * size and right - left < (1.1 * len(word.text) + 0.6) * size
        sure = word.confidence >= SURE and fits
        letters = word.text if word.confidence >= _GUESS else UNREAD * 2
        text += " " if text else ""
        words.append(Word(len(text), len(text) + len(letters), _grown(word.box, 0.25), sure))
        text += letters
        edges += np.linspace(left, right, len(letters) + 1).tolist()
    places = np.zeros(len(text), PLACE)
    places["left"], places["right"] = edges[:-1], edges[1:]
    places["base"], places["style"] = base, len(page.styles) - 1
    line = new_line(text, places, page, turn)
    line.words = words
    return line


def _unsure(page: Page) -> Iterator[tuple[int, int, str]]:
    for line in page.lines:
        for sure, group in groupby(line.words, lambda word: word.sure):
            if not sure:
                words = list(group)
                yield (
                    line.start + words[0].start,
                    line.start + min(words[-1].end, line.length),
                    UNREAD_TAG,
                )


def _find_rules(page: Page, marks: Mask, scale: float) -> None:
    """Long, thin and straight marks become shapes, and leave ``marks``."""
    from scipy import ndimage

    small = _pooled(marks, step := max(round(scale / 1.4), 1)) > 0
    length = round(_RULE * scale / step) | 1
    for axis in (0, 1):
        long = ndimage.maximum_filter1d(ndimage.minimum_filter1d(small, length, axis), length, axis)
        for box in patches(long, page.height, scale / step):
            at = window(box, page.height, scale)
            if (thickness := marks[at].sum(axis=1 - axis).mean() / scale) > _THICK:
                continue
            if box[axis + 2] - box[axis] > 3 * _THICK:
                continue
            middle = (box[axis] + box[axis + 2]) / 2
            edges = list(box)
            edges[axis], edges[axis + 2] = middle - thickness / 2, middle + thickness / 2
            page.shapes.append(bar((edges[0], edges[1], edges[2], edges[3])))
    coded = in_a_code([(shape.box, 0.0) for shape in page.shapes])
    page.shapes = [shape for shape, out in zip(page.shapes, coded, strict=True) if not out]
    for shape in page.shapes:
        marks[window(_grown(shape.box, 1.2), page.height, scale)] = False


def _pooled(marks: Mask, step: int) -> NDArray[np.int32]:
    """How many pixels are marked in each square."""
    rows, columns = (side // step for side in marks.shape)
    cut = marks[: rows * step, : columns * step].view(np.uint8)
    by_row = sum(cut[offset::step] for offset in range(step))
    pooled: NDArray[np.int32] = np.reshape(by_row, (rows, columns, step)).sum(
        axis=2, dtype=np.int32
    )
    return pooled


def _unread_marks(marks: Mask, height: float, scale: float) -> list[Box]:
    """Dust is not worth a box. Like all ink outside the words, it is not copied."""
    step = max(round(_CELL * scale), 1)
    inked = _pooled(marks, step) > 0.06 * step * step
    inked[:, 1:-1] |= inked[:, :-2] & inked[:, 2:]
    for box in patches(inked, height, scale / step):
        # One box for a mark and whatever it encloses, unless that is a frame around the page.
        if box[3] - box[1] < height / 3:
            inked[window(_grown(box, -0.1), height, scale / step)] = True
    boxes = patches(inked, height, scale / step)
    return [box for box in boxes if (box[2] - box[0]) * (box[3] - box[1]) > 4.5 * _CELL**2]
