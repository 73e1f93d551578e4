"""Write set pages as a new PDF, whose fonts hold only the glyphs that are shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from reticent.text.io.pdf.fonts import Face
from reticent.text.io.pdf.page import (
    Box,
    Colour,
    Page,
    Pixels,
    Scan,
    bar,
    lightness,
    spelled,
    turned,
    window,
)
from reticent.text.io.pdf.setting import UNSEEN, Run, Sheet
from reticent.text.io.pdf.syntax import Objects, placed

#: In ems, how far a letter may be from its place in the source.
_DRIFT = 0.015
_LEAST_CONTRAST = 0.25
_ESCAPED = {ord(sign): f"\\{sign}" for sign in "()\\"} | {n: f"\\{n:o}" for n in range(128, 256)}
_CMAP = (
    "/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n"
    "/CMapName /Text def /CMapType 2 def\n1 begincodespacerange\n<00> <FF>\nendcodespacerange\n"
    "{}endcmap CMapName currentdict /CMap defineresource pop end end"
)


@dataclass
class _Font:
    """Up to 256 characters of a face. ASCII keeps its own codes, so the streams can be searched."""

    number: int
    codes: dict[str, int] = field(default_factory=dict)
    next_code: int = 128


class Writer:
    def __init__(self, faces: Mapping[str, Face]) -> None:
        self._faces = faces
        self._objects = Objects()
        self._fonts: dict[str, list[_Font]] = {}
        #: For each face, each character's font, its spelling in a string, and its advance.
        self._letters: dict[str, dict[str, tuple[int, str, float]]] = {}

    def add(self, page: Page, sheet: Sheet, pictures: Sequence[tuple[Box, Pixels]] = ()) -> None:
        """``pictures`` are those that are kept. Otherwise a grey box shows where each was."""
        images = {}
        parts = [shape.drawing for shape in sheet.shapes]
        if not pictures:
            shading = (bar(box, (0.5, 0.5, 0.5)).drawing for box in sheet.pictures)
            parts += ["q /Pale gs", *shading, "Q"]
        for number, (box, pixels) in enumerate(pictures):
            images[name := f"I{number}"] = self._objects.image(pixels)
            parts.append(placed(name, box))
        if page.scan and sheet.pastes:
            images["I0"] = self._stencil(page, page.scan, sheet)
            parts.append("0 g " + placed("I0", (0, 0, page.width, page.height)))
        for angle, (left, bottom, right, top) in sheet.boxes:
            corners = (left, bottom), (right, bottom), (right, top), (left, top)
            points = ["{:.2f} {:.2f}".format(*turned(x, y, angle)) for x, y in corners]
            parts.append("0 g {} m {} l {} l {} l f".format(*points))
        fonts: set[int] = set()
        backdrop = _Backdrop(sheet, [box for box, _ in pictures])
        parts += [
            "BT",
            *(self._shown(run, backdrop.legible(run), fonts) for run in sheet.runs),
            "ET",
        ]
        resources = "/ExtGState<</Pale<</ca 0.3>>>>/Font<<{}>>/XObject<<{}>>".format(
            "".join(f"/F{number} {number} 0 R" for number in sorted(fonts)),
            "".join(f"/{name} {number} 0 R" for name, number in images.items()),
        )
        self._objects.page(page.width, page.height, resources, "\n".join(parts))

    def finish(self) -> bytes:
        for face, fonts in self._fonts.items():
            for font in fonts:
                self._write_font(face, font)
        return self._objects.finish()

    def _stencil(self, page: Page, scan: Scan, sheet: Sheet) -> int:
        """A blank sheet, with the ink of each word that stays."""
        source, ink = scan.ink(), np.zeros(scan.shape, bool)
        for box in sheet.erased:
            source[window(box, page.height, scan.scale)] = False
        for _, box, target in sheet.pastes:
            word, room = (
                pixels[window(at, page.height, scan.scale)]
                for pixels, at in ((source, box), (ink, target))
            )
            if word.size and room.size:
                room |= word[
                    :, np.linspace(0, word.shape[1] - 1, room.shape[1]).round().astype(int)
                ]
        size = f"/Width {scan.shape[1]}/Height {scan.shape[0]}"
        return self._objects.add(
            f"/Subtype/Image{size}/ImageMask true", np.packbits(~ink, axis=1).tobytes()
        )

    def _letter(self, face: str, character: str) -> tuple[int, str, float]:
        fonts = self._fonts.setdefault(face, [])
        if not fonts or (not character.isascii() and fonts[-1].next_code > 255):
            fonts.append(_Font(self._objects.reserve()))
        if character.isascii():
            font, code = fonts[0], ord(character)
        else:
            font, code = fonts[-1], fonts[-1].next_code
            font.next_code += 1
        font.codes[character] = code
        return (
            font.number,
            _ESCAPED.get(code, chr(code)),
            self._faces[face].glyph(character).advance,
        )

    def _shown(self, run: Run, colour: Colour, fonts: set[int]) -> str:
        style = run.style
        known = self._letters.setdefault(style.face, {})
        for character in sorted(set(run.text) - known.keys()):
            known[character] = self._letter(style.face, character)
        a, b = turned(style.width / style.size, 0, style.angle)
        c, d = turned(style.slant / style.size, 1, style.angle)
        x, y = turned(run.lefts[0], run.base, style.angle)
        parts = [f"{spelled(colour)} rg {a:.4f} {b:.4f} {c:.4f} {d:.4f} {x:.2f} {y:.2f} Tm"]
        ems = [(left - run.lefts[0]) / style.width for left in run.lefts]
        at, number = 0.0, 0
        for font, letters in groupby(map(known.__getitem__, run.text), lambda letter: letter[0]):
            fonts.add(font)
            parts.append(f" /F{font} {style.size:.3f} Tf [(")
            for _, spelling, advance in letters:
                if number < len(ems) and abs(shift := ems[number] - at) > _DRIFT:
                    parts.append(f"){-1000 * shift:.0f}(")
                    at += shift
                parts.append(spelling)
                at, number = at + advance, number + 1
            parts.append(")] TJ")
        return "".join(parts)

    def _write_font(self, face: str, font: _Font) -> None:
        characters = {code: character for character, code in font.codes.items()}
        first, last = min(characters, default=32), max(characters, default=32)
        widths, names, drawings, meanings = ["0"] * (last - first + 1), [], [], []
        for code, character in sorted(characters.items()):
            glyph = self._faces[face].glyph(character)
            widths[code - first] = width = f"{1000 * glyph.advance:.0f}"
            box = " ".join(
                f"{1000 * edge + pad:.0f}"
                for edge, pad in zip(glyph.box, (-50, -50, 50, 50), strict=True)
            )
            outline = f"{glyph.outline} f" if glyph.outline and face != UNSEEN else ""
            drawing = self._objects.add("", f"{width} 0 {box} d1 {outline}".encode())
            name = (
                f"/{character}"
                if character.isascii() and character.isalpha()
                else f"/uni{ord(character):04X}"
            )
            names.append(f"{code}{name}")
            drawings.append(f"{name} {drawing} 0 R")
            meanings.append(f"<{code:02X}> <{character.encode('utf-16-be').hex().upper()}>\n")
        meaning = self._objects.add("", _CMAP.format("".join(_ranges(meanings))).encode())
        self._objects.add(
            "/Type/Font/Subtype/Type3/FontBBox[-200 -250 1200 900]/FontMatrix[.001 0 0 .001 0 0]"
            f"/FirstChar {first}/LastChar {last}/Widths[{' '.join(widths)}]"
            f"/Encoding<</Differences[{' '.join(names)}]>>/CharProcs<<{''.join(drawings)}>>"
            f"/ToUnicode {meaning} 0 R",
            number=font.number,
        )


def _ranges(meanings: list[str]) -> Iterator[str]:
    """The format allows a hundred in one."""
    for start in range(0, len(meanings), 100):
        some = meanings[start : start + 100]
        yield f"{len(some)} beginbfchar\n{''.join(some)}endbfchar\n"


class _Backdrop:
    """Light text must not vanish with the picture that it stood on."""

    def __init__(self, sheet: Sheet, pictures: list[Box]) -> None:
        fills = [
            (*box, lightness(fill)) for box, _, fill in sheet.shapes if fill and box[3] - box[1] > 3
        ]
        self._fills = np.array([*fills, *((*box, np.nan) for box in pictures)]).reshape(-1, 5)
        self._any_dark = bool((self._fills[:, 4] < 0.6).any())

    def legible(self, run: Run) -> Colour:
        style = run.style
        own = lightness(style.colour)
        if run.tag or (own < 0.3 and not self._any_dark):
            return style.colour
        x, y = turned(run.lefts[0] + 0.3 * style.width, run.base + 0.3 * style.size, style.angle)
        left, bottom, right, top, shades = self._fills.T
        under = [1.0, *shades[(left < x) & (x < right) & (bottom < y) & (y < top)].tolist()][-1]
        if abs(under - own) < _LEAST_CONTRAST and (own > 0.92 or own < 0.7):
            return (0.0, 0.0, 0.0) if under > 0.5 else (1.0, 1.0, 1.0)
        return style.colour
