"""What anyone's PDF holds besides what its pages show."""

import io
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reticent.core.errors import InputError
from reticent.core.progress import progress
from reticent.text.io.pdf.engine import ShownPage, damaged, opened
from reticent.text.io.pdf.fonts import Face
from reticent.text.io.pdf.page import Box, Line, Page, meet, window
from reticent.text.io.pdf.reading import Survey, write_text

BOXED, HIDDEN, EARLIER = "Under a box", "Hidden otherwise", "In an earlier revision"
_MOST_REVISIONS = 5
_WORD = re.compile(r"\S*[^\W_]\S*")
#: Of 255 shades, what is dark enough for a box or for ink.
_DARK = 110
_PROPERTIES = "Author", "Title", "Subject", "Keywords"


@dataclass
class Remains:
    pages: int = 0
    #: By where it is, the text that no reader sees, each piece with its page's number.
    unseen: defaultdict[str, list[tuple[int, str]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    #: What the pages show, or a scan's text layer says that they show.
    shown: list[str] = field(default_factory=list)
    #: Scanned pages on which a box only lies over the picture, and all that have no text.
    painted_over: list[int] = field(default_factory=list)
    unread: list[int] = field(default_factory=list)
    extras: Counter[str] = field(default_factory=Counter)


def remains_of(data: bytes, name: str | Path) -> Remains:
    remains = Remains()
    faces: dict[str, Face] = {}
    with opened(data, name) as document:
        remains.pages = len(document)
        for number in range(len(document)):
            progress("Reading", number / len(document))
            with ShownPage(document, number, name) as shown:
                _look_at(Survey.of(shown, faces), remains)
        remains.extras += Counter(
            {
                "attachment": document.count_attachments(),
                "bookmark": sum(1 for _ in document.get_toc()),
                "document property": sum(_has(document, key) for key in _PROPERTIES),
            }
        )
    _compare_revisions(data, name, remains)
    return remains


def _has(document: Any, key: str) -> bool:
    try:
        return bool(document.get_metadata_value(key).strip())
    except UnicodeDecodeError:
        return True


def _look_at(survey: Survey, remains: Remains) -> None:
    shown, seen, page = survey.shown, survey.sight.seen, survey.blank_page()
    number, is_scan = shown.number + 1, survey.needs_ocr()
    remains.extras += shown.annotations
    visible = write_text(Page(page.width, page.height), survey.characters.only(seen)).text
    words: defaultdict[str, list[str]] = defaultdict(list)
    for line in write_text(page, survey.characters.only(~seen)).lines:
        for word, box in _words(line):
            words[_place(survey, page, box)].append(word)
    remains.shown.append(visible + " ".join(layer := words.pop("", [])))
    for place, own in words.items():
        # A row of one letter is the filling of a box, and two letters may be a misjudgement.
        if len({letter for word in own for letter in word if letter.isalnum()}) > 2:
            remains.unseen[place].append((number, " ".join(own)))
    if is_scan and not layer:
        remains.unread.append(number)
    if is_scan and any(_is_large(box) for box in _over_pictures(survey, page)):
        remains.painted_over.append(number)


def _words(line: Line) -> Iterator[tuple[str, Box]]:
    for word in _WORD.finditer(line.text):
        left, right = line.places["left"][word.start()], line.places["right"][word.end() - 1]
        yield word[0], line.box(float(left), float(right))


def _place(survey: Survey, page: Page, box: Box) -> str:
    """Where an unseen word is. Nowhere, if it only repeats the scan that lies under it."""
    left, bottom, right, top = box
    middle = left + 1, 0.7 * bottom + 0.3 * top, right - 1, 0.35 * bottom + 0.65 * top
    pixels = survey.sight.ground[window(middle, page.height, survey.sight.scale)]
    dark = float((pixels < _DARK).mean()) if pixels.size else 0.0
    if dark > 0.9 or any(meet(middle, cover) for cover in page.covers):
        return BOXED
    inked = pixels.size and int(pixels.max()) - int(pixels.min()) > 40
    return "" if inked and any(meet(box, image) for image in survey.objects.images) else HIDDEN


def _over_pictures(survey: Survey, page: Page) -> Iterator[Box]:
    images = survey.objects.images
    for shape, paint, before in survey.objects.plain:
        if shape.fill and paint < 0.2 and any(meet(shape.box, box) for box in images[:before]):
            yield shape.box
    yield from (cover for cover in page.covers if _is_solid(survey.shown, cover))


def _is_solid(shown: ShownPage, box: Box) -> bool:
    assert shown.covered is not None
    return bool(shown.covered[window(box, shown.height, shown.cover_scale)].mean() > 0.75)


def _is_large(box: Box) -> bool:
    return min(box[2] - box[0], box[3] - box[1]) > 5


def _compare_revisions(data: bytes, name: str | Path, remains: Remains) -> None:
    """A PDF that is saved again keeps what it was, up to each earlier end-of-file mark."""
    *ends, _ = (mark.end() for mark in re.finditer(b"%%EOF", data))
    # A file that is arranged for the web has such a mark after its first page's table.
    ends = ends[1:] if b"/Linearized" in data[:1024] else ends
    now = set(_WORD.findall(" ".join(_texts(data, name)))) if ends else set()
    for end in ends[:1] + ends[1:][1 - _MOST_REVISIONS :]:
        try:
            texts = _texts(data[:end], name)
        except InputError:
            continue
        remains.extras["earlier revision"] += 1
        for number, text in enumerate(texts, 1):
            if gone := [word for word in _WORD.findall(text) if word not in now]:
                remains.unseen[EARLIER].append((number, " ".join(gone)))
                now.update(gone)


def _texts(data: bytes, name: str | Path) -> list[str]:
    texts = []
    with opened(data, name) as document:
        for page in document:
            texts.append(page.get_textpage().get_text_range())
            page.close()
    return texts


def strings_in(data: bytes, name: str | Path) -> list[str]:
    """What its properties, annotations, form fields, bookmarks and tags say."""
    from pypdf import PdfReader
    from pypdf.generic import StreamObject, TextStringObject

    # Its warnings quote the file.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    strings = []
    try:
        reader = PdfReader(io.BytesIO(data))
        numbers = {*reader.xref_objStm, *(n for own in reader.xref.values() for n in own)}
        waiting: list[Any] = [reader.get_object(number) for number in numbers if number]
        while waiting:
            value = waiting.pop()
            if isinstance(value, StreamObject) and value.get("/Type") == "/Metadata":
                strings.append(value.get_data().decode(errors="replace"))
            elif isinstance(value, dict | list):
                waiting += dict.values(value) if isinstance(value, dict) else value
            elif isinstance(value, TextStringObject):
                strings.append(str(value))
    except Exception:
        raise damaged(name) from None
    return strings
