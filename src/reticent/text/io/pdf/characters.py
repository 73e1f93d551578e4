"""Every character that a page draws, seen or not, with its place and its style."""

import ctypes
import math
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

from reticent.text.io.pdf.engine import ShownPage, composed, floats, mapped
from reticent.text.io.pdf.fonts import Face, Sample, em_of, key_of, misleads, new_face
from reticent.text.io.pdf.objects import colour_of
from reticent.text.io.pdf.page import PLACE, UNREAD, Style, turned, turned_box

MOST_CHARACTERS = 200_000
#: PDFium's marks for a hyphen at a line's end, and the soft hyphen.
_HYPHENS = 0x2, 0xAD, 0xFFFE
_BLANKS = [0x9, 0xA, 0xD, 0x20, 0xA0, *range(0x2000, 0x2010), 0x202F, 0x3000, 0xFEFF]
_ADDRESS = ctypes.c_void_p
_SETTING = np.dtype(
    [
        ("font", "u8"),
        ("mode", "i4"),
        ("size", "f4"),
        ("matrix", "f4", 6),
        ("fill", "u4", 4),
        ("stroke", "u4", 4),
    ]
)


@dataclass
class Characters:
    """In the order of drawing, without spaces."""

    codes: NDArray[np.uint32]
    places: NDArray[Any]
    #: Each one's ink on the page, as a box.
    ink: NDArray[np.float64]
    #: The address of its text object.
    owners: NDArray[np.uint64]
    after_space: NDArray[np.bool_]
    #: Where the font does not say which character it is, or says wrongly.
    unknown: NDArray[np.bool_]
    styles: list[Style]

    def __len__(self) -> int:
        return len(self.codes)

    def only(self, kept: NDArray[np.bool_]) -> "Characters":
        columns = {name: value[kept] for name, value in vars(self).items() if name != "styles"}
        return Characters(**columns, styles=self.styles)

    def printed_once(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The chosen, less those that another text object has drawn alike on the same spot."""
        at = np.flatnonzero(chosen)
        keys = [self.codes[at], self.places["left"][at], self.places["base"][at]]
        order = np.lexsort(keys)
        same = np.all([key[order][1:] == key[order][:-1] for key in keys], axis=0)
        earlier, later = at[order][:-1], at[order][1:]
        once = chosen.copy()
        once[later[same & (self.owners[earlier] != self.owners[later])]] = False
        return once

    def each(self, attribute: str) -> NDArray[np.float64]:
        """An attribute of each one's style."""
        values = np.array([getattr(style, attribute) for style in self.styles], float)
        return np.asarray(values[self.places["style"]])


@cache
def _by_address(name: str, result: Any, outputs: int) -> Any:
    """The function, taking plain addresses: it then writes straight into an array."""
    prototype = ctypes.CFUNCTYPE(result, _ADDRESS, ctypes.c_int, *[_ADDRESS] * outputs)
    return ctypes.cast(getattr(raw, name), prototype)


def _ask(name: str, result: Any, text: int, numbers: Any) -> list[Any]:
    return list(map(_by_address(name, result, 0), repeat(text), numbers))


def _ask_lengths(name: str, count: int, text: int, numbers: list[int]) -> NDArray[np.float64]:
    table = np.zeros((len(numbers), count))
    start, step = table.ctypes.data, 8 * count
    columns = (range(start + 8 * n, start + table.nbytes, step) for n in range(count))
    list(map(_by_address(name, ctypes.c_int, count), repeat(text), numbers, *columns))
    return np.nan_to_num(table.T).clip(-1e6, 1e6)


def characters_of(shown: ShownPage, faces: dict[str, Face]) -> Characters:
    """``faces`` gains the page's fonts and glyphs."""
    page = shown.page.get_textpage()
    if (count := page.count_chars()) > MOST_CHARACTERS:
        raise shown.refusal(f"has more than the limit of {MOST_CHARACTERS:,} characters.")
    text = ctypes.addressof(page.raw.contents)
    codes = np.array(_ask("FPDFText_GetUnicode", ctypes.c_uint, text, range(count)), np.uint32)
    owners = np.array(_ask("FPDFText_GetTextObject", ctypes.c_size_t, text, range(count)), "u8")
    blank = np.isin(codes, _BLANKS)
    at = np.flatnonzero(~blank & (owners > 0))
    numbers = at.tolist()
    after_space = np.concatenate([[False], blank])[at]
    codes, owners = codes[at], owners[at]
    codes[np.isin(codes, _HYPHENS)] = ord("-")
    x, y = _ask_lengths("FPDFText_GetCharOrigin", 2, text, numbers)
    x, y = mapped(x, y, shown.matrix)
    left, right, bottom, top = _ask_lengths("FPDFText_GetCharBox", 4, text, numbers)
    corners = np.array([mapped(left, bottom, shown.matrix), mapped(right, top, shown.matrix)])
    ink = np.concatenate([corners.min(axis=0), corners.max(axis=0)]).T

    _, firsts, owner_of = np.unique(owners, return_index=True, return_inverse=True)
    styles: dict[Style, int] = {}
    fonts: dict[str, Any] = {}
    # Some programs make an object of each letter, so those that are set alike are read once.
    settings = _settings(text, at[firsts].tolist(), owners[firsts].tolist())
    _, examples, setting_of = np.unique(settings, return_index=True, return_inverse=True)
    style_of = [
        styles.setdefault(_style(shown, page.raw, numbers[first], fonts), len(styles))
        for first in firsts[examples].tolist()
    ]
    places = np.zeros(len(at), PLACE)
    places["style"] = np.array(style_of, int)[setting_of][owner_of]
    found = Characters(codes, places, ink, owners, after_space, np.zeros(len(at), bool), [*styles])
    angles = found.each("angle")
    for angle in {style.angle for style in styles}:
        own = angles == angle
        places["left"][own], places["base"][own] = turned(x[own], y[own], -angle)
    _apply_fonts(found, fonts, faces, lambda n: raw.FPDFText_HasUnicodeMapError(page, numbers[n]))
    page.close()
    return found


def _settings(text: int, numbers: list[int], objects: list[int]) -> NDArray[np.void]:
    """For each text object and one character of it, all that ``_style`` reads, as bytes."""
    table = np.zeros(len(objects), _SETTING)

    def into(field: str, part: int = 0) -> range:
        start = table.ctypes.data + _SETTING.fields[field][1] + 4 * part  # type: ignore[index]
        return range(start, start + table.nbytes, table.itemsize)

    def of_objects(name: str, result: Any, *outputs: range) -> list[Any]:
        prototype = ctypes.CFUNCTYPE(result, *[_ADDRESS] * (1 + len(outputs)))
        return list(map(ctypes.cast(getattr(raw, name), prototype), objects, *outputs))

    table["font"] = of_objects("FPDFTextObj_GetFont", ctypes.c_size_t)
    table["mode"] = of_objects("FPDFTextObj_GetTextRenderMode", ctypes.c_int)
    of_objects("FPDFTextObj_GetFontSize", ctypes.c_int, into("size"))
    of_objects("FPDFPageObj_GetFillColor", ctypes.c_int, *(into("fill", n) for n in range(4)))
    of_objects("FPDFPageObj_GetStrokeColor", ctypes.c_int, *(into("stroke", n) for n in range(4)))
    matrix_of = _by_address("FPDFText_GetMatrix", ctypes.c_int, 1)
    list(map(matrix_of, repeat(text), numbers, into("matrix")))
    # Where it stands is no part of its style.
    table["matrix"][:, 4:] = 0
    return table.view(f"V{table.itemsize}")


def _style(shown: ShownPage, page: Any, number: int, fonts: dict[str, Any]) -> Style:
    """Its face is the font's address for now."""
    handle = raw.FPDFText_GetTextObject(page, number)
    font = raw.FPDFTextObj_GetFont(handle)
    fonts[face := str(ctypes.addressof(font.contents))] = font
    raw.FPDFText_GetMatrix(page, number, m := raw.FS_MATRIX())
    (size,) = floats(raw.FPDFTextObj_GetFontSize, handle, 1)
    em = composed((m.a * size, m.b * size, m.c * size, m.d * size, 0, 0), shown.matrix)
    a, b, c, d = (value if abs(value) < 1e6 else 0 for value in em[:4])
    angle = round(math.degrees(math.atan2(b, a))) % 360
    slant, height = turned(c, d, -angle)
    outlined = raw.FPDFTextObj_GetTextRenderMode(handle) == raw.FPDF_TEXTRENDERMODE_STROKE
    paint = raw.FPDFPageObj_GetStrokeColor if outlined else raw.FPDFPageObj_GetFillColor
    width, height = (round(value, 3) or 0.001 for value in (math.hypot(a, b), abs(height)))
    return Style(face, width, height, round(slant, 3), angle, colour_of(paint, handle))


def _apply_fonts(
    found: Characters, fonts: dict[str, Any], faces: dict[str, Face], is_unmapped: Any
) -> None:
    """Settle each style's face, and each character's length and whether it is known."""
    places, styles = found.places, found.styles
    # The letters of a ligature all have its place and its ink.
    tied = np.zeros(len(found) + 1, bool)
    tied[1:-1] = (np.diff(places["left"]) == 0) & (np.diff(places["base"]) == 0)
    alone = ~(tied[:-1] | tied[1:])
    pairs = places["style"].astype(np.int64) << 32 | found.codes
    samples: defaultdict[str, dict[str, Sample]] = defaultdict(dict)
    _, firsts, counts = np.unique(pairs[alone], return_index=True, return_counts=True)
    for number, times in zip(np.flatnonzero(alone)[firsts].tolist(), counts.tolist(), strict=True):
        own = samples[styles[places["style"][number]].face]
        before = own.get(character := _character(found.codes[number]))
        ink = before.ink if before and before.ink else _ink_in_ems(found, number)
        own[character] = Sample(ink, times + (before.times if before else 0))
    keys, ems, misleading = {}, {}, set()
    for address, font in fonts.items():
        own, key = samples[address], key_of(font)
        face = faces.get(key) or new_face(own)
        if key:
            face.learn(font, own)
        ems[address] = (1.0, 1.0) if key else em_of(face, own)
        keys[address] = key or face.stand_in
        faces.setdefault(keys[address], face)
        if misleads(own, ems[address][1]):
            misleading.add(address)
    wrong = [style.face in misleading for style in styles]
    for number, style in enumerate(styles):
        (wide, high), key = ems[style.face], keys[style.face]
        width, space = style.width * wide, style.width * wide * faces[key].space
        styles[number] = style._replace(face=key, width=width, size=style.size * high, space=space)

    unique, firsts, pair_of = np.unique(pairs, return_index=True, return_inverse=True)
    lengths, unknown, codes = [], [], []
    for pair, first in zip(unique.tolist(), firsts.tolist(), strict=True):
        style, character = styles[pair >> 32], _character(pair & 0xFFFFFFFF)
        lengths.append(faces[style.face].glyph(character).advance * style.width)
        odd = character == UNREAD or unicodedata.category(character) == "Co"
        guessed = not (character.isascii() and character.isalnum()) and is_unmapped(first) == 1
        unknown.append(wrong[pair >> 32] or odd or guessed)
        codes.append(ord(character))
    advances = np.array(lengths, np.float32)[pair_of]
    found.codes = np.array(codes, np.uint32)[pair_of]
    found.unknown = np.array(unknown, bool)[pair_of]
    for number in np.flatnonzero(tied).tolist():
        places["left"][number] = places["left"][number - 1] + 0.9 * advances[number - 1]
    places["right"] = places["left"] + advances


def _character(code: int) -> str:
    if code > 0xFFFF or unicodedata.category(chr(code)) in ("Cc", "Cs", "Cn", "Zl", "Zp", "Zs"):
        return UNREAD
    return chr(code)


def _ink_in_ems(found: Characters, number: int) -> tuple[float, float, float, float] | None:
    x, _, y, own = found.places[number].item()
    style = found.styles[own]
    if style.angle % 90 or abs(style.slant) > 0.05 * style.size:
        return None
    left, bottom, right, top = turned_box(tuple(found.ink[number].tolist()), -style.angle)
    width, size = style.width, style.size
    return (left - x) / width, (bottom - y) / size, (right - x) / width, (top - y) / size
