"""A page's objects, sorted into text, plain shapes, and pictures, which are all the rest.

A drawing can be a signature, a bar code or letters, so only rules, frames and dots are plain.
"""

import ctypes
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
from pypdfium2 import raw

from reticent.text.io.pdf.engine import (
    OPERATORS,
    Matrix,
    ShownPage,
    composed,
    floats,
    mapped,
    mapped_box,
)
from reticent.text.io.pdf.page import Box, Colour, Pixels, Shape, bar, lightness, spelled, window

MOST_OBJECTS = 200_000
_MOST_POINTS = 5000
#: Replacement text stands for a ligature. Any longer, it could say what the page does not.
_LONGEST_LIGATURE = 3
_THIN, _CHECK_BOX = 3.0, 18.0
#: A square of this side that holds so many dark marks side by side is part of a code.
_SQUARE, _CROWD = 36, 7

Point = tuple[float, float, int]


class Plain(NamedTuple):
    shape: Shape
    #: The lightness of its paint.
    paint: float
    #: How many images are drawn before it.
    after_images: int


@dataclass
class Objects:
    texts: list[Any] = field(default_factory=list)
    plain: list[Plain] = field(default_factory=list)
    images: list[Box] = field(default_factory=list)
    drawings: list[Box] = field(default_factory=list)


def objects_of(shown: ShownPage) -> Objects:
    found = Objects()
    whole = (0.0, 0.0, shown.width, shown.height)
    for count, (handle, kind, matrix, clip) in enumerate(
        _walk(shown.objects(), shown.matrix, whole)
    ):
        if count > MOST_OBJECTS:
            raise shown.refusal(f"draws more than the limit of {MOST_OBJECTS:,} things. Remove it.")
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            _drop_replacement_text(handle)
            found.texts.append(handle)
            continue
        clip = _clipped(handle, matrix, clip)
        box = _common(mapped_box(floats(raw.FPDFPageObj_GetBounds, handle, 4), matrix), clip)
        if not (box[0] <= box[2] and box[1] <= box[3]):
            continue
        if kind == raw.FPDF_PAGEOBJ_IMAGE:
            found.images.append(box)
        elif kind == raw.FPDF_PAGEOBJ_PATH and (
            plain := _plain(handle, matrix, box, clip, len(found.images))
        ):
            found.plain += plain
        else:
            found.drawings.append(box)
    _drop_codes(found)
    _keep_ticks(found)
    return found


def _walk(handles: list[Any], matrix: Matrix, clip: Box) -> Iterator[tuple[Any, int, Matrix, Box]]:
    for handle in handles:
        if (kind := raw.FPDFPageObj_GetType(handle)) != raw.FPDF_PAGEOBJ_FORM:
            yield handle, kind, matrix, clip
            continue
        count = raw.FPDFFormObj_CountObjects(handle)
        inner = [raw.FPDFFormObj_GetObject(handle, number) for number in range(count)]
        yield from _walk(inner, composed(_matrix(handle), matrix), _clipped(handle, matrix, clip))


def _matrix(handle: Any) -> Matrix:
    raw.FPDFPageObj_GetMatrix(handle, m := raw.FS_MATRIX())
    return m.a, m.b, m.c, m.d, m.e, m.f


def _drop_replacement_text(handle: Any) -> None:
    size = ctypes.c_ulong()
    for number in range(raw.FPDFPageObj_CountMarks(handle)):
        mark = raw.FPDFPageObj_GetMark(handle, number)
        has = raw.FPDFPageObjMark_GetParamStringValue(mark, b"ActualText", None, 0, size)
        if has and size.value > 2 * (_LONGEST_LIGATURE + 1):
            raw.FPDFPageObjMark_RemoveParam(handle, mark, b"ActualText")


def _common(one: Box, other: Box) -> Box:
    return (
        max(one[0], other[0]),
        max(one[1], other[1]),
        min(one[2], other[2]),
        min(one[3], other[3]),
    )


def _around(points: list[Point]) -> Box:
    xs, ys, _ = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _point(segment: Any, matrix: Matrix) -> Point:
    x, y = floats(raw.FPDFPathSegment_GetPoint, segment, 2)
    x, y = mapped(x, y, matrix)
    return x, y, raw.FPDFPathSegment_GetType(segment)


def _clipped(handle: Any, matrix: Matrix, clip: Box) -> Box:
    paths = raw.FPDFPageObj_GetClipPath(handle)
    for path in range(raw.FPDFClipPath_CountPaths(paths) if paths else 0):
        if 0 < (count := raw.FPDFClipPath_CountPathSegments(paths, path)) < 40:
            segments = (raw.FPDFClipPath_GetPathSegment(paths, path, n) for n in range(count))
            clip = _common(clip, _around([_point(segment, matrix) for segment in segments]))
    return clip


def colour_of(function: Any, handle: Any) -> Colour:
    """As it looks on white paper."""
    *channels, alpha = floats(function, handle, 4, ctypes.c_uint)
    red, green, blue = (round(1 - (1 - value / 255) * alpha / 255, 2) for value in channels)
    return red, green, blue


def _plain(handle: Any, outer: Matrix, box: Box, clip: Box, images: int) -> list[Plain]:
    matrix = composed(_matrix(handle), outer)
    if not 0 < (count := raw.FPDFPath_CountSegments(handle)) <= _MOST_POINTS:
        return []
    parts: list[list[Point]] = []
    for number in range(count):
        point = _point(raw.FPDFPath_GetPathSegment(handle, number), matrix)
        if point[2] == raw.FPDF_SEGMENT_MOVETO or not parts:
            parts.append([])
        parts[-1].append(point)
    parts = [part for part in parts if len(part) > 1]
    filling, stroked = floats(raw.FPDFPath_GetDrawMode, handle, 2, ctypes.c_int)
    if not (parts and (filling or stroked) and all(_is_plain(part, filling) for part in parts)):
        return []
    fill = colour_of(raw.FPDFPageObj_GetFillColor, handle) if filling else None
    words, paint = [f"{spelled(fill)} rg"] if fill else [], fill
    if stroked:
        paint = colour_of(raw.FPDFPageObj_GetStrokeColor, handle)
        zoom = abs(matrix[0] * matrix[3] - matrix[1] * matrix[2]) ** 0.5
        (width,) = floats(raw.FPDFPageObj_GetStrokeWidth, handle, 1)
        words.append(f"{spelled(paint)} RG {width * zoom:.2f} w")
    assert paint is not None
    painting = "S" if not filling else "B" if stroked else "f"
    painting += "*" if filling == raw.FPDF_FILLMODE_ALTERNATE else ""
    # Cut to size here, since a clipping path could tell a word's width as well.
    parts = [
        [
            (min(max(x, clip[0]), clip[2]), min(max(y, clip[1]), clip[3]), kind)
            for x, y, kind in part
        ]
        for part in parts
    ]
    boxes = [*map(_around, parts)]
    # Each underline must be able to go alone. Only a frame's outside and inside belong together.
    if fill and len(parts) == 2 and _common(*boxes) in boxes:
        drawing = " ".join([*words, *map(_traced, parts), painting])
        return [Plain(Shape(box, drawing), lightness(paint), images)]
    return [
        Plain(
            Shape(own, " ".join([*words, _traced(part), painting]), fill), lightness(paint), images
        )
        for part, own in zip(parts, boxes, strict=True)
    ]


def _traced(points: list[Point]) -> str:
    words, controls = [], 0
    for x, y, kind in points:
        controls = (controls + 1) % 3 if kind == raw.FPDF_SEGMENT_BEZIERTO else 0
        words.append(f"{x:.2f} {y:.2f}" if controls else f"{x:.2f} {y:.2f} {OPERATORS[kind]}")
    return " ".join(words)


def _is_plain(points: list[Point], filled: int) -> bool:
    """A rule, a rectangle whose corners may be round, a corner of one, or a circle."""
    left, bottom, right, top = _around(points)
    width, height = right - left, top - bottom
    curved = sum(kind == raw.FPDF_SEGMENT_BEZIERTO for _, _, kind in points)
    if not curved and min(width, height) < (_THIN if filled else 0.5):
        return True
    if len(points) > 30 or not all(
        min(x - left, right - x, y - bottom, top - y) < 0.3 for x, y, _ in points
    ):
        return False
    return all(
        kind == raw.FPDF_SEGMENT_BEZIERTO or min(abs(x - x0), abs(y - y0)) < 0.3
        for (x0, y0, _), (x, y, kind) in pairwise(points)
    ) and (curved in (0, 12, 24))


def _drop_codes(found: Objects) -> None:
    coded = in_a_code([(plain.shape.box, plain.paint) for plain in found.plain])
    found.drawings += [plain.shape.box for plain in compress(found.plain, coded)]
    found.plain = [plain for plain, out in zip(found.plain, coded, strict=True) if not out]


def in_a_code(marks: list[tuple[Box, float]]) -> list[bool]:
    """Which boxes, each with its lightness, are of a bar code or a picture made of squares."""
    edges: defaultdict[tuple[int, int, int], set[int]] = defaultdict(set)
    for box, paint in marks:
        if paint < 0.5 and max(box[2] - box[0], box[3] - box[1]) > 0.8:
            for axis in (0, 1):
                if box[axis + 2] - box[axis] < _SQUARE / 3:
                    edges[*_square(box), axis].add(round(box[axis] / 1.5))
    crowded = {
        (x + dx, y + dy)
        for (x, y, _), own in edges.items()
        if len(own) >= _CROWD
        for dx in (-1, 0, 1)
        for dy in (-1, 0, 1)
    }
    return [
        _square(box) in crowded and max(box[2] - box[0], box[3] - box[1]) < 3 * _SQUARE
        for box, _ in marks
    ]


def _keep_ticks(found: Objects) -> None:
    """Whatever is drawn in a check box becomes a plain cross."""
    boxes = np.array([plain.shape.box for plain in found.plain]).reshape(-1, 4)
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    boxes = boxes[(np.abs(width - height) < 1) & (width > 4) & (width < _CHECK_BOX)]
    drawings, ticked = [], set()
    for box in found.drawings if len(boxes) else ():
        around = ((boxes[:, :2] - 2 < box[:2]) & (boxes[:, 2:] + 2 > box[2:])).all(axis=1)
        if around.any():
            ticked.add(int(around.argmax()))
        else:
            drawings.append(box)
    found.drawings = drawings if ticked else found.drawings
    for left, bottom, right, top in boxes[sorted(ticked)].tolist():
        ends = [f"{x:.2f} {y:.2f}" for x in (left + 1, right - 1) for y in (bottom + 1, top - 1)]
        cross = "0 0 0 RG 0.8 w {0} m {3} l {1} m {2} l S".format(*ends)
        found.plain.append(Plain(Shape((left, bottom, right, top), cross), 0.0, 0))


def _square(box: Box) -> tuple[int, int]:
    return int((box[0] + box[2]) / 2 / _SQUARE), int((box[1] + box[3]) / 2 / _SQUARE)


def seen_shapes(found: Objects, ground: Pixels, height: float, scale: float) -> list[Shape]:
    """Less those of a hidden layer, which leave no trace on ``ground``, the page without text."""
    shapes = []
    for shape, paint, _ in found.plain:
        pixels = ground[window(shape.box, height, scale)]
        if not pixels.size:
            continue
        left, bottom, right, top = shape.box
        if shape.fill and min(right - left, top - bottom) > _THIN and "RG" not in shape.drawing:
            sample = pixels[:: len(pixels) // 16 + 1, :: pixels.shape[1] // 16 + 1]
            if np.abs(sample - paint * 255).min() > 24:
                # A gradient, a pattern or a blend: it is shown in the shade that it gives.
                shade = round(float(np.median(sample)) / 255, 2)
                shape = bar(shape.box, (shade, shade, shade))
        elif paint < 0.9 and pixels.min() > 250:
            continue
        shapes.append(shape)
    return shapes
