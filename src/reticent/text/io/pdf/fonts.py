"""The outlines of the letters in use. No font is copied: a subset tells what was set in it."""

import ctypes
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from statistics import median, pstdev
from typing import Any, NamedTuple

from pypdfium2 import raw

from reticent.text.io.pdf.engine import LOCK, OPERATORS
from reticent.text.io.pdf.page import Box

SANS, BOLD = "Helvetica", "Helvetica-Bold"
_STAND_INS = SANS, "Times-Roman", "Courier"
#: In ems, how far a letter's bottom and top may be from where that letter's usually are.
_BELOW, _ABOVE = 0.13, 0.2
_X_HEIGHT = 0.52
_LEAST_JUDGED, _MOST_ODD = 8, 0.2


class Glyph(NamedTuple):
    """In ems, but for the outline, which is in thousandths of one."""

    outline: str
    advance: float
    box: Box


class Sample(NamedTuple):
    """A character's ink on the page in ems, if its line is square to the page, and its count."""

    ink: Box | None
    times: int


_FRAME = "100 0 m 500 0 l 500 700 l 100 700 l 150 50 m 150 650 l 450 650 l 450 50 l"
_MISSING = Glyph(_FRAME, 0.6, (0.1, 0, 0.5, 0.7))


@dataclass
class Face:
    #: The standard font that gives the letters which this one does not.
    stand_in: str = SANS
    glyphs: dict[str, Glyph] = field(default_factory=dict)
    space: float = 0.28

    def glyph(self, character: str) -> Glyph:
        if character == " ":
            return Glyph("", self.space, (0, 0, 0, 0))
        return self.glyphs.get(character) or standard(self.stand_in, character)

    def learn(self, font: Any, samples: Mapping[str, Sample]) -> None:
        """PDFium looks a glyph up by its character, so each is checked against the page's ink."""
        for character in samples.keys() - self.glyphs.keys():
            glyph, ink = _traced(font, character), samples[character].ink
            if glyph and not (
                ink and any(abs(a - b) > 0.1 for a, b in zip(ink, glyph.box, strict=True))
            ):
                self.glyphs[character] = glyph


def new_face(samples: Mapping[str, Sample]) -> Face:
    def misfit(name: str) -> float:
        return (
            pstdev(ratios) / median(ratios) if len(ratios := _ratios(samples, name, 0)) > 2 else 0
        )

    stand_in = min(_STAND_INS, key=misfit)
    return Face(stand_in, space=0.6 if stand_in == "Courier" else 0.27)


def em_of(face: Face, samples: Mapping[str, Sample]) -> tuple[float, float]:
    """A font of drawings or bitmaps has no true size: this is its stand-in's that fits it."""
    width, height = (median(_ratios(samples, face.stand_in, axis) or [1]) for axis in (0, 1))
    return width, height


def _ratios(samples: Mapping[str, Sample], name: str, axis: int) -> list[float]:
    ratios = []
    for character, (ink, _) in samples.items():
        if ink and character.isascii() and character.isalnum() and ink[axis + 2] > ink[axis]:
            box = standard(name, character).box
            ratios.append((ink[axis + 2] - ink[axis]) / (box[axis + 2] - box[axis]))
    return ratios


def misleads(samples: Mapping[str, Sample], em: float) -> bool:
    """Whether its glyphs are other letters than it says: too many are too tall or too short."""
    judged = odd = 0
    heights = _ratios(samples, SANS, 1)
    # Some fonts are simply small for their size.
    em = min(max(median(heights), 0.75 * em), 1.15 * em) if heights else em
    for character, (ink, times) in samples.items():
        if ink and "!" <= character <= "~" and character not in "*_-~^|":
            _, bottom, _, top = standard(SANS, character).box
            usual = [(bottom, top)]
            if character.islower():
                usual.append((0, _X_HEIGHT))
            elif character.isdigit():
                usual += [(0, _X_HEIGHT), (-0.2, _X_HEIGHT)]
            fits = any(
                abs(ink[1] / em - low) < _BELOW and abs(ink[3] / em - high) < _ABOVE
                for low, high in usual
            )
            judged += times
            odd += 0 if fits else times
    return len(samples) > 3 and judged >= _LEAST_JUDGED and odd > _MOST_ODD * judged


def key_of(font: Any) -> str:
    """The same on every page, and empty for a font with no outlines."""
    size = ctypes.c_size_t()
    raw.FPDFFont_GetFontData(font, None, 0, size)
    if not size.value:
        return ""
    name = ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(font, name, len(name))
    data = (ctypes.c_uint8 * (size.value if raw.FPDFFont_GetIsEmbedded(font) else 0))()
    raw.FPDFFont_GetFontData(font, data, len(data), size)
    return f"{name.value.hex()} {size.value} {zlib.crc32(data)}"


@lru_cache(1 << 12)
def standard(name: str, character: str) -> Glyph:
    with LOCK:
        glyph = _traced(_standard_font(name)[1], character)
    return glyph or _MISSING


@cache
def _standard_font(name: str) -> tuple[Any, Any]:
    holder = raw.FPDF_CreateNewDocument()
    return holder, raw.FPDFText_LoadStandardFont(holder, name.encode())


def _traced(font: Any, character: str) -> Glyph | None:
    if not (path := raw.FPDFFont_GetGlyphPath(font, ord(character), 1.0)):
        return None
    x, y, advance = ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
    xs, ys, parts, controls = [], [], [], 0
    for number in range(raw.FPDFGlyphPath_CountGlyphSegments(path)):
        segment = raw.FPDFGlyphPath_GetGlyphPathSegment(path, number)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        kind = raw.FPDFPathSegment_GetType(segment)
        controls = (controls + 1) % 3 if kind == raw.FPDF_SEGMENT_BEZIERTO else 0
        parts.append(f"{x.value * 1000:.0f} {y.value * 1000:.0f}")
        if not controls:
            parts.append(OPERATORS[kind])
            xs.append(x.value)
            ys.append(y.value)
    if not xs:
        return None
    raw.FPDFFont_GetGlyphWidth(font, ord(character), 1.0, advance)
    box = min(xs), min(ys), max(xs), max(ys)
    return Glyph(" ".join(parts), round(advance.value, 3), box)
