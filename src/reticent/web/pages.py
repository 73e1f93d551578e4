"""A PDF or a scan as the text screen shows it: its pages' pictures, and where each word stands."""

import base64
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.errors import InputError
from reticent.text.io.formats import DocumentFile, Handling, format_of
from reticent.web.job import Job
from reticent.web.store import Message

_PIXELS_ACROSS, _MOST_PIXELS_DOWN = 1400, 4000
#: Less the punctuation around it, where a finding ends.
_WORD = re.compile(r"\w\S*\w")
#: The files under review, by folder and name, so that a scan is not read again for each page.
_open: dict[tuple[str, str], Any] = {}


def forget_pages() -> None:
    _open.clear()


def paged(folder: str, name: str, file: DocumentFile | None, *, words: bool) -> Message | None:
    """None for a file that has no pages."""
    if file is None or file.suffix != ".pdf":
        return None
    pdf: Any = file
    _open[folder, name] = pdf
    sizes = [(page.width, page.height) for page in map(pdf.page, range(len(pdf.page_starts) - 1))]
    placed = [_words(pdf, n, height) for n, (_, height) in enumerate(sizes)] if words else []
    return {"folder": folder, "name": name, "sizes": sizes, "words": placed}


def _words(pdf: Any, number: int, height: float) -> list[list[float]]:
    """Each one's start and end in the text, and its box, in points from the page's top left."""
    words: list[list[float]] = []
    bounds = pdf.page_starts[number : number + 2]
    runs = (range(found.start() + 1, found.end()) for found in _WORD.finditer(pdf.text, *bounds))
    continuing = {offset for run in runs for offset in run}
    for start, end, (left, bottom, right, top) in pdf.boxes(number):
        box = [left, height - top, right, height - bottom]
        last = words[-1] if words and words[-1][1] == start and start in continuing else None
        # A word that goes on in the next line starts a new box.
        if last and last[3] < box[3] and box[1] < last[5]:
            last[1:] = [end, *map(min, last[2:4], box[:2]), *map(max, last[4:], box[2:])]
        elif not pdf.text[start:end].isspace():
            words.append([start, end, *box])
    return [[round(value, 1) for value in word] for word in words]


def open_file(job: Job, folder: str, name: str) -> DocumentFile | None:
    """A file of an upload, or of a release."""
    root = job.store.folder(folder)
    if (path := root / name) not in set(root.rglob("*")) or not path.is_file():
        raise InputError("The workbench no longer has that file. Choose or make it again.")
    format_ = format_of(path.suffix.lower(), data := path.read_bytes())
    handling = Handling(released=folder.endswith(".release"))
    return format_.open(data, Path(name), handling) if format_ else None


def show_page(job: Job, folder: str, name: str, number: int) -> Iterator[Message]:
    """Its pixels as a canvas takes them, deflated."""
    if (folder, name) not in _open:
        paged(folder, name, open_file(job, folder, name), words=False)
    page = (pdf := _open[folder, name]).page(number)
    pixels = pdf.picture(number, min(_PIXELS_ACROSS / page.width, _MOST_PIXELS_DOWN / page.height))
    opaque = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
    packed = base64.b64encode(zlib.compress(opaque.tobytes(), 1)).decode()
    yield {"pixels": packed, "width": opaque.shape[1]}
