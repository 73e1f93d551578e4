"""PDFium, which parses and draws the source: opening a file, and a page as it is shown."""

import ctypes
import math
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pypdfium2
from numpy.typing import NDArray
from pypdfium2 import raw

from reticent.core.errors import InputError
from reticent.text.io.pdf.page import Box, Pixels, window

MOST_PAGES = 10_000
#: A larger page is drawn at a lower resolution.
MOST_PIXELS = 36_000_000
#: The format's own limit, 200 inches.
LONGEST_SIDE = 14_400
_TAIL = 1 << 16
#: PDFium must not be entered by two threads, even for different files.
LOCK = threading.RLock()
_BLACK, _WHITE = 0xFF000000, 0xFFFFFFFF
_SEE_THROUGH = 64
OPERATORS = {
    raw.FPDF_SEGMENT_MOVETO: "m",
    raw.FPDF_SEGMENT_LINETO: "l",
    raw.FPDF_SEGMENT_BEZIERTO: "c",
}

Matrix = tuple[float, float, float, float, float, float]


def damaged(name: str | Path) -> InputError:
    return InputError(
        f"{name} is damaged, cut short or not a PDF. Get it again, or open it and print it to a "
        "new PDF."
    )


@contextmanager
def opened(data: bytes, name: str | Path) -> Iterator[Any]:
    # PDFium would show what it can of half a file, and say nothing of the rest.
    if b"%%EOF" not in data.rstrip(b"\0")[-_TAIL:]:
        raise damaged(name)
    with LOCK:
        try:
            document = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise InputError(
                    f"{name} is locked with a password. Open it, and save a copy without one."
                ) from None
            raise damaged(name) from None
        try:
            _check(document, name)
            yield document
        except pypdfium2.PdfiumError:
            raise damaged(name) from None
        finally:
            document.close()


def _check(document: Any, name: str | Path) -> None:
    if len(document) > MOST_PAGES:
        raise InputError(f"{name} has more than the limit of {MOST_PAGES:,} pages. Split it.")
    if (form := document.get_formtype()) == raw.FORMTYPE_XFA_FULL:
        raise InputError(f"{name} is an XFA form, which has no pages yet. Print it to a new PDF.")
    if form != raw.FORMTYPE_NONE:
        # Not init_forms, which logs advice on XFA. This draws the fields that have only a value.
        settings = raw.FPDF_FORMFILLINFO(version=2)
        if forms := raw.FPDFDOC_InitFormFillEnvironment(document, settings):
            document.formenv = pypdfium2.PdfFormEnv(forms, settings)


def composed(first: Matrix, then: Matrix) -> Matrix:
    a, b, c, d, e, f = first
    g, h, i, j, k, l = then
    return (
        a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j,
        e * g + f * i + k, e * h + f * j + l,
    )  # fmt: skip


def mapped(x: Any, y: Any, matrix: Matrix) -> tuple[Any, Any]:
    a, b, c, d, e, f = matrix
    return a * x + c * y + e, b * x + d * y + f


def mapped_box(box: Box, matrix: Matrix) -> Box:
    xs, ys = zip(*(mapped(x, y, matrix) for x in box[::2] for y in box[1::2]), strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def floats(function: Any, handle: Any, count: int, kind: Any = ctypes.c_float) -> tuple[Any, ...]:
    """What a function of PDFium's gives back through its last arguments."""
    values = [kind() for _ in range(count)]
    function(handle, *values)
    return tuple(value.value for value in values)


class ShownPage:
    """A page as a viewer turns and crops it, with its form's values on it and no annotation."""

    def __init__(self, document: Any, number: int, name: str | Path) -> None:
        self.name, self.number = name, number
        self.page = document[number]
        self._measure()
        #: By kind, the annotations that it had.
        self.annotations: Counter[str] = Counter()
        #: What they hid, as a mask with ``cover_scale`` pixels to the point.
        self.covered: NDArray[np.bool_] | None = None
        self.cover_scale = self.scale_for(1.0)
        if raw.FPDFPage_GetAnnotCount(self.page):
            self._strip_annotations(document)

    def __enter__(self) -> "ShownPage":
        return self

    def __exit__(self, *_: object) -> None:
        self.page.close()

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.name}, page {self.number + 1} {cause}")

    def _measure(self) -> None:
        self.width, self.height = self.page.get_size()
        if not 1 <= min(self.width, self.height) <= max(self.width, self.height) <= LONGEST_SIDE:
            raise self.refusal("has no size, or is past the limit of 200 inches. Print it anew.")
        left, bottom, right, top = self.page.get_bbox()
        turns: dict[int, Matrix] = {
            0: (1, 0, 0, 1, -left, -bottom),
            90: (0, -1, 1, 0, -bottom, right),
            180: (-1, 0, 0, -1, right, top),
            270: (0, 1, -1, 0, top, -left),
        }
        #: From the file's coordinates to those of the page as shown.
        self.matrix = turns[self.page.get_rotation()]

    def scale_for(self, wanted: float) -> float:
        return min(wanted, math.sqrt(MOST_PIXELS / (self.width * self.height)))

    def draw(
        self, scale: float, *, colour: bool = False, paper: int = _WHITE, flags: int = 0
    ) -> Pixels:
        """``scale`` is pixels to the point."""
        size = max(round(self.width * scale), 1), max(round(self.height * scale), 1)
        pixels = np.empty((size[1], size[0], 3) if colour else size[::-1], np.uint8)
        kind = raw.FPDFBitmap_BGR if colour else raw.FPDFBitmap_Gray
        bitmap = raw.FPDFBitmap_CreateEx(*size, kind, pixels.ctypes.data, pixels.strides[0])
        raw.FPDFBitmap_FillRect(bitmap, 0, 0, *size, paper)
        raw.FPDF_RenderPageBitmap(bitmap, self.page, 0, 0, *size, 0, flags)
        raw.FPDFBitmap_Destroy(bitmap)
        return pixels[..., ::-1] if colour else pixels

    @contextmanager
    def without(self, objects: list[Any]) -> Iterator[None]:
        for handle in objects:
            raw.FPDFPageObj_SetIsActive(handle, False)
        try:
            yield
        finally:
            for handle in objects:
                raw.FPDFPageObj_SetIsActive(handle, True)

    def objects(self) -> list[Any]:
        count = raw.FPDFPage_CountObjects(self.page)
        return [raw.FPDFPage_GetObject(self.page, number) for number in range(count)]

    def _each_annotation(self) -> Iterator[tuple[int, Any, int]]:
        for number in reversed(range(raw.FPDFPage_GetAnnotCount(self.page))):
            annotation = raw.FPDFPage_GetAnnot(self.page, number)
            yield number, annotation, raw.FPDFAnnot_GetSubtype(annotation)
            raw.FPDFPage_CloseAnnot(annotation)

    def _strip_annotations(self, document: Any) -> None:
        fields, marked = {}, []
        for number, annotation, kind in self._each_annotation():
            if kind == raw.FPDF_ANNOT_WIDGET:
                fields[number] = raw.FPDFAnnot_GetFlags(annotation)
                raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_HIDDEN)
            elif kind != raw.FPDF_ANNOT_POPUP:
                self.annotations["link" if kind == raw.FPDF_ANNOT_LINK else "annotation"] += 1
                if kind == raw.FPDF_ANNOT_REDACT:
                    marked += self._areas(annotation)
        if self.annotations["annotation"]:
            self._find_covered(marked)
        shown = False
        unseen = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
        for number, annotation, _ in self._each_annotation():
            if number in fields and not fields[number] & unseen:
                shown = raw.FPDFAnnot_SetFlags(annotation, fields[number])
            else:
                raw.FPDFPage_RemoveAnnot(self.page, number)
        if shown:
            # Flattening would otherwise put a page whose size is inherited on US Letter.
            self.page.set_mediabox(*(shown_box := self.page.get_bbox()))
            self.page.set_cropbox(*shown_box)
            raw.FPDFPage_Flatten(self.page, raw.FLAT_NORMALDISPLAY)
            self.page.close()
            self.page = document[self.number]

    def _areas(self, annotation: Any) -> list[Box]:
        """What is marked for redaction, which nobody has yet applied."""
        boxes, quad, whole = [], raw.FS_QUADPOINTSF(), raw.FS_RECTF()
        for number in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
            raw.FPDFAnnot_GetAttachmentPoints(annotation, number, quad)
            xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
            boxes.append((min(xs), min(ys), max(xs), max(ys)))
        raw.FPDFAnnot_GetRect(annotation, whole)
        boxes = boxes or [(whole.left, whole.bottom, whole.right, whole.top)]
        return [mapped_box(box, self.matrix) for box in boxes]

    def _find_covered(self, marked: list[Box]) -> None:
        """Opaque is what looks the same on white paper as on black."""
        with self.without(self.objects()):
            on_white, on_black = (
                self.draw(self.cover_scale, paper=paper, flags=raw.FPDF_ANNOT).astype(np.int16)
                for paper in (_WHITE, _BLACK)
            )
        self.covered = on_white - on_black < _SEE_THROUGH
        for box in marked:
            self.covered[window(box, self.height, self.cover_scale)] = True
