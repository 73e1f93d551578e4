"""A PDF or a scan as one text, and as a new PDF that is drawn from what may stay."""

import hashlib
import pickle
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.errors import InputError
from reticent.core.progress import progress
from reticent.text.io.document import author_terms
from reticent.text.io.edits import Edit, edited, shared_out
from reticent.text.io.formats import DocumentFile, Handling, refuse_faults
from reticent.text.io.pdf import ocr
from reticent.text.io.pdf.engine import ShownPage, opened
from reticent.text.io.pdf.fonts import BOLD, SANS, Face
from reticent.text.io.pdf.images import as_pdf
from reticent.text.io.pdf.objects import objects_of
from reticent.text.io.pdf.page import UNREAD_TAG, Box, Page, Pixels, meet, window
from reticent.text.io.pdf.reading import Survey, text_layer
from reticent.text.io.pdf.scans import read_scan, straightened
from reticent.text.io.pdf.setting import UNSEEN, set_page, with_forced
from reticent.text.io.pdf.writer import Writer

#: A folder is read twice. So many bytes of pages wait in memory for the second time.
_REMEMBERED = 64 << 20
_PICTURE_SCALE = 150 / 72
_SCANS = (
    "Scanned pages were read by OCR, which misreads some words. What it could not read is boxed."
)


@dataclass
class _Contents:
    #: Each packed, since a long document's would not fit in memory otherwise.
    pages: list[bytes] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    faces: dict[str, Face] = field(
        default_factory=lambda: {SANS: Face(), BOLD: Face(BOLD), UNSEEN: Face()}
    )
    losses: Counter[str] = field(default_factory=Counter)
    author: str = ""
    scanned: bool = False

    def add(self, page: Page) -> None:
        self.pages.append(zlib.compress(pickle.dumps(page), 1))
        self.texts.append(page.text)
        self.losses += page.losses
        self.losses += Counter({"picture or shape": 0 if page.scan else len(page.pictures)})
        self.scanned |= page.scan is not None


class PdfFile(DocumentFile):
    suffix = ".pdf"

    def __init__(self, data: bytes, name: str | Path, handling: Handling | None = None) -> None:
        handling = handling or Handling()
        self._data, self._name, self._keeps_pictures = data, name, handling.pictures
        key = hashlib.sha256(data).digest()
        contents = handling.memory[key][0] if key in handling.memory else self._read(handling)
        size = sum(map(len, contents.pages)) + 50_000 * len(contents.faces)
        if size + sum(held for _, held in handling.memory.values()) < _REMEMBERED:
            handling.memory[key] = contents, size
        self._contents: _Contents = contents
        self.text = "".join(contents.texts)
        #: Where each page starts in the text, and where the last one ends.
        self.page_starts = list(accumulate(map(len, contents.texts), initial=0))
        self.known = author_terms([contents.author])
        self.weight = (len(data) + size) // 200
        self.losses = contents.losses.copy()
        if handling.pictures:
            del self.losses["picture or shape"]
        if contents.scanned and _SCANS not in handling.notes:
            handling.notes.append(_SCANS)

    def _read(self, handling: Handling) -> _Contents:
        contents = _Contents()
        with opened(self._data, self._name) as document:

            def pages() -> Iterator[Page | Callable[[], Page]]:
                for number in range(len(document)):
                    progress("Reading", number / len(document))
                    with ShownPage(document, number, self._name) as shown:
                        read = text_layer if handling.released else self._page
                        yield read(shown, contents.faces)

            for page in ocr.side_by_side(pages()):
                contents.add(page)
            contents.author = _author(document)
            contents.losses += Counter(attachment=document.count_attachments())
        return contents

    def _page(self, shown: ShownPage, faces: dict[str, Face]) -> Page | Callable[[], Page]:
        survey = Survey.of(shown, faces)
        if not survey.needs_ocr():
            return survey.page()
        if not ocr.is_installed():
            raise shown.refusal(f"is a scan, or has no text that can be read. {ocr.INSTALL}")
        scale = shown.scale_for(ocr.SCALE)
        return partial(read_scan, survey.blank_page(), shown.draw(scale), scale)

    def page(self, number: int) -> Page:
        page: Page = pickle.loads(zlib.decompress(self._contents.pages[number]))
        return page

    def boxes(self, number: int) -> list[tuple[int, int, Box]]:
        """Each character of a page: its start and end in the text, and its box."""
        at = self.page_starts[number]
        return [
            (start, start + 1, line.box(left, right))
            for line in self.page(number).lines
            for start, (left, right, _, _) in enumerate(
                line.places[: line.length].tolist(), at + line.start
            )
        ]

    def picture(self, number: int, scale: float) -> Pixels:
        """The page in colour, as ``boxes`` measures it, with ``scale`` pixels to the point."""
        with (
            opened(self._data, self._name) as document,
            ShownPage(document, number, self._name) as shown,
        ):
            pixels = shown.draw(shown.scale_for(scale), colour=True)
        scan = self.page(number).scan
        return straightened(pixels, scan.quarter_turns, scan.skew) if scan else pixels

    def rewritten(self, edits: Sequence[Edit]) -> bytes:
        return self._written(edits, {})[0]

    def faults(self, written: bytes, edits: Sequence[Edit]) -> list[str]:
        _, texts, pictured = self._written(edits, {})
        return _faults(written, texts, self._sightings(written, texts, pictured, edits))

    def released(self, edits: Sequence[Edit]) -> bytes:
        """What the check can still read in a page's picture is boxed, and it is checked again."""
        written, texts, pictured = self._written(edits, {})
        if seen := self._sightings(written, texts, pictured, edits):
            written, texts, _ = self._written(edits, seen)
            seen = self._sightings(written, texts, list(seen), edits)
        refuse_faults(_faults(written, texts, seen))
        return written

    def _sightings(
        self, written: bytes, texts: list[str], pages: list[int], edits: Sequence[Edit]
    ) -> dict[int, list[Box]]:
        from reticent.text.io.pdf.verify import searchable, sightings

        if not (pages and ocr.is_installed()):
            return {}
        values = searchable(self.text[start:end] for start, end, _ in edits)
        return sightings(written, {number: texts[number] for number in pages}, values)

    def _written(
        self, edits: Sequence[Edit], blots: Mapping[int, list[Box]]
    ) -> tuple[bytes, list[str], list[int]]:
        """The file, what each page should say, and the pages that have pixels of the source."""
        contents, texts, pictured = self._contents, [], []
        writer = Writer(contents.faces)
        shares = shared_out(_trimmed(self.text, edits), [(len(t), True) for t in contents.texts])
        with opened(self._data, self._name) if self._keeps_pictures else nullcontext() as document:
            for number, share in enumerate(shares):
                progress("Writing", number / len(shares))
                page, boxes = self.page(number), blots.get(number, [])
                sheet = set_page(page, own := with_forced(page, share), contents.faces)
                if boxes and page.scan:
                    seen = (p.span for p in sheet.pastes if any(meet(p.target, b) for b in boxes))
                    page.forced += [(*span, UNREAD_TAG) for span in seen]
                    sheet = set_page(page, own := with_forced(page, share), contents.faces)
                kept = []
                if self._keeps_pictures and sheet.pictures and not page.scan:
                    kept = self._pictures(document, number, sheet.pictures, [*page.covers, *boxes])
                writer.add(page, sheet, kept)
                texts.append(edited(page.text, own))
                if kept or sheet.pastes:
                    pictured.append(number)
        return writer.finish(), texts, pictured

    def _pictures(
        self, document: Any, number: int, boxes: list[Box], covers: list[Box]
    ) -> list[tuple[Box, Pixels]]:
        """Cut from the page as it looks without text, so what was cropped or covered stays so."""
        with ShownPage(document, number, self._name) as shown:
            scale, height = shown.scale_for(_PICTURE_SCALE), shown.height
            with shown.without(objects_of(shown).texts):
                ground = shown.draw(scale, colour=True)
        for box in covers:
            ground[window(box, height, scale)] = 0
        cut = []
        for box in boxes:
            rows, columns = window(box, height, scale)
            if (pixels := ground[rows, columns]).size:
                left, top = columns.start / scale, height - rows.start / scale
                down, across = np.divide(pixels.shape[:2], scale).tolist()
                cut.append(((left, top - down, left + across, top), pixels))
        return cut


class ImageFile(PdfFile):
    def __init__(self, data: bytes, name: str | Path, handling: Handling | None = None) -> None:
        if not ocr.is_installed():
            raise InputError(f"{name} is a picture, which takes OCR to read. {ocr.INSTALL}")
        super().__init__(as_pdf(data, name), name, handling)


def _author(document: Any) -> str:
    try:
        return str(document.get_metadata_value("Author"))
    except UnicodeDecodeError:
        return ""


def _trimmed(text: str, edits: Sequence[Edit]) -> Iterator[Edit]:
    """A blank has no place on a page."""
    for start, end, new in edits:
        if rest := text[start:end].lstrip():
            yield end - len(rest), end, new


def _faults(written: bytes, texts: list[str], seen: Mapping[int, list[Box]]) -> list[str]:
    from reticent.text.io.pdf.verify import faults_in

    pictures = [f"The picture of page {number + 1} still shows what was found." for number in seen]
    return [*faults_in(written, texts), *pictures[:3]]
