"""All that is carried over from a page. Lengths are in points, from its lower left corner."""

import math
import zlib
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reticent.text.io.edits import Edit

#: Left, bottom, right and top.
Box = tuple[float, float, float, float]
#: Red, green and blue, from 0 to 1.
Colour = tuple[float, float, float]
#: Rows of pixels from the top, with 0 for black.
Pixels = NDArray[np.uint8]

#: Where a character is, along its line and across it.
PLACE = np.dtype([("left", "f4"), ("right", "f4"), ("base", "f4"), ("style", "i4")])
#: How far a line's box reaches above and below its baseline, in ems.
ASCENT, DESCENT = 0.82, 0.22
#: In a page's text, these stand for what cannot be read and for what was blacked out before.
UNREAD, COVERED = "\ufffd", "\u2588"
UNREAD_TAG = "[UNREAD]"


class Style(NamedTuple):
    face: str
    #: The em's length along the line and across it, and its top's offset along the line.
    width: float
    size: float
    slant: float = 0.0
    #: Of the line, in degrees against the clock.
    angle: float = 0.0
    colour: Colour = (0.0, 0.0, 0.0)
    #: A space's length.
    space: float = 0.0


class Shape(NamedTuple):
    """A rule, a frame or a background."""

    box: Box
    #: Operators that trace and paint it.
    drawing: str
    fill: Colour | None = None


class Word(NamedTuple):
    """A word of a scan: its characters in its line, and its pixels."""

    start: int
    end: int
    box: Box
    sure: bool = True


@dataclass(slots=True, eq=False)
class Line:
    """Characters on one baseline with no wide gap: a line of a column, or of a cell."""

    text: str
    places: NDArray[Any]
    angle: float
    size: float
    base: float
    left: float
    right: float
    #: When the source draws it.
    turn: int
    #: What it lines up with, and where. That place tells nothing of the line's length.
    anchor: tuple[Literal["left", "centre", "right"], float] | None = None
    #: Where it starts in the page's text, and how much of it is there: a hyphen may not be.
    start: int = 0
    length: int = 0
    words: list[Word] = field(default_factory=list)

    def box(self, left: float, right: float) -> Box:
        """On the page, around the part of the line between two places."""
        low, high = self.base - DESCENT * self.size, self.base + ASCENT * self.size
        return turned_box((left, low, right, high), self.angle)


class Scan(NamedTuple):
    """How a scanned page is set upright, in turns against the clock, and its ink then."""

    quarter_turns: int
    skew: float
    #: Pixels to the point.
    scale: float
    shape: tuple[int, int]
    packed: bytes

    def ink(self) -> NDArray[np.bool_]:
        bits = np.frombuffer(zlib.decompress(self.packed), np.uint8).reshape(self.shape[0], -1)
        return np.unpackbits(bits, axis=1, count=self.shape[1]).view(bool)


@dataclass(slots=True)
class Page:
    width: float
    height: float
    text: str = ""
    #: In the order of reading.
    lines: list[Line] = field(default_factory=list)
    styles: list[Style] = field(default_factory=list)
    shapes: list[Shape] = field(default_factory=list)
    #: Where its pictures and drawings are or, on a scan, the marks that were not read.
    pictures: list[Box] = field(default_factory=list)
    #: What annotations hide.
    covers: list[Box] = field(default_factory=list)
    #: What is boxed whatever is found.
    forced: list[Edit] = field(default_factory=list)
    scan: Scan | None = None
    losses: Counter[str] = field(default_factory=Counter)


def turned(x: Any, y: Any, angle: float) -> tuple[Any, Any]:
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos - y * sin, x * sin + y * cos


def turned_box(box: Box, angle: float) -> Box:
    if not angle:
        return box
    xs, ys = zip(*(turned(x, y, angle) for x in box[::2] for y in box[1::2]), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def meet(one: Box, other: Box) -> bool:
    return all(one[n] < other[n + 2] and other[n] < one[n + 2] for n in (0, 1))


def lightness(colour: Colour) -> float:
    return 0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2]


def bar(box: Box, colour: Colour = (0.0, 0.0, 0.0)) -> Shape:
    left, bottom, right, top = box
    trace = f"{left:.2f} {bottom:.2f} {right - left:.2f} {top - bottom:.2f} re"
    return Shape(box, f"{spelled(colour)} rg {trace} f", colour)


def spelled(colour: Colour) -> str:
    return "{:.2f} {:.2f} {:.2f}".format(*colour)


def window(box: Box, height: float, scale: float) -> tuple[slice, slice]:
    """The pixels that a box touches, in a picture of a page of that height."""
    left, bottom, right, top = box
    edges = (height - top, height - bottom), (left, right)
    rows, columns = (
        slice(max(math.floor(low * scale), 0), max(math.floor(high * scale) + 1, 0))
        for low, high in edges
    )
    return rows, columns


def patches(marked: NDArray[np.bool_], height: float, scale: float) -> list[Box]:
    """A box around each group of marked cells that touch."""
    if not marked.any():
        return []
    from scipy import ndimage

    groups = ndimage.find_objects(ndimage.label(marked, np.ones((3, 3)))[0])
    return [
        (x.start / scale, height - y.stop / scale, x.stop / scale, height - y.start / scale)
        for y, x in groups
    ]
