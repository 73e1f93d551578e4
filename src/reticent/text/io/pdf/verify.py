"""Check a written PDF with pypdf and OCR, which share no code with what read or wrote it."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from pypdf import PdfReader
from pypdf.generic import IndirectObject, NameObject, StreamObject

from reticent.core.progress import progress
from reticent.text.io.pdf import ocr
from reticent.text.io.pdf.engine import ShownPage, opened
from reticent.text.io.pdf.page import Box, Pixels

#: Every name that the file may hold. It may hold no string, so there is nowhere to keep a word.
_NAME = re.compile(
    "/(?:Type|Catalog|Pages?|Count|Kids|Parent|MediaBox|Resources|Contents|ExtGState|Pale|ca|Font"
    "|XObject|Subtype|Type3|FontBBox|FontMatrix|FirstChar|LastChar|Widths|Encoding|Differences"
    "|CharProcs|ToUnicode|Filter|FlateDecode|Length|Image|Width|Height|ImageMask|ColorSpace"
    r"|DeviceRGB|BitsPerComponent|Size|Root|[FI]\d+|uni[0-9A-F]{4,6}|[A-Za-z])"
)
_SHOWN = re.compile(rb"\[(?:\((?:[^\\()]|\\.)*+\)|-?\d+)*+\] TJ")
_DRAWING = re.compile(
    rb"(?:\s++|-?[\d.]++|/[FI]\d++|/Pale|(?:BT|ET|T[fm]|rg|RG|re|gs|cm|Do|d1|[fB]\*?|[mlcwgqQS])(?!\w))*+"
)
_MEANINGS = re.compile(
    rb"(?:\s++|\d++|<[0-9A-F]{2,8}>|/(?:CIDInit|ProcSet|CMapName|CMapType|CMap|Text)|findresource"
    rb"|defineresource|currentdict|CMapName|(?:begin|end)(?:cmap|codespacerange|bfchar)?|dict|def|pop)*+"
)
_UNCOMPARED = re.compile(r"[\s-]+")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]")
_WORD = re.compile(r"[^\W_]+")
_SHORTEST = 4

Value = tuple[str, ...]


def faults_in(written: bytes, texts: Sequence[str]) -> list[str]:
    """``texts`` is what each page should say: it must say that, and the file nothing else."""
    reader = PdfReader(io.BytesIO(written), strict=True)
    if len(reader.pages) != len(texts):
        return ["The PDF has the wrong number of pages."]
    faults = [] if _is_bare(reader) else ["The PDF holds more than its pages."]
    for number, (page, text) in enumerate(zip(reader.pages, texts, strict=True), 1):
        progress("Verifying", number / len(texts))
        read, meant = (_UNCOMPARED.sub("", own) for own in (page.extract_text(), text))
        # Readers put right-to-left text in an order of their own.
        if read != meant and not (_RIGHT_TO_LEFT.search(meant) and sorted(read) == sorted(meant)):
            faults.append(f"Page {number} of the PDF does not say what it should.")
    return faults[:3]


def _is_bare(reader: PdfReader) -> bool:
    """Whether every object is in use, and holds nothing but what draws a page."""
    reached: set[int] = set()
    waiting: list[tuple[str, Any]] = [("", reader.trailer)]
    while waiting:
        role, value = waiting.pop()
        if isinstance(value, IndirectObject):
            if value.idnum not in reached:
                reached.add(value.idnum)
                waiting.append((role, value.get_object()))
        elif isinstance(value, dict):
            if isinstance(value, StreamObject) and not _stream_is_bare(role, value):
                return False
            for key in value:
                waiting += [("", key), (key, dict.__getitem__(value, key))]
        elif isinstance(value, list):
            waiting += [(role, inner) for inner in value]
        elif isinstance(value, str | bytes) and not (
            isinstance(value, NameObject) and _NAME.fullmatch(value)
        ):
            return False
    return reached == {number for numbers in reader.xref.values() for number in numbers} - {0}


def _stream_is_bare(role: str, stream: StreamObject) -> bool:
    if stream.get("/Subtype") == "/Image":
        return True
    data = stream.get_data()
    if role == "/ToUnicode":
        return bool(_MEANINGS.fullmatch(data))
    return bool(_DRAWING.fullmatch(_SHOWN.sub(b"", data) if role == "/Contents" else data))


def searchable(found: Iterable[str]) -> set[Value]:
    values = (tuple(_WORD.findall(text.casefold())) for text in found)
    return {value for value in values if sum(map(len, value)) >= _SHORTEST}


def sightings(written: bytes, texts: Mapping[int, str], values: set[Value]) -> dict[int, list[Box]]:
    """Where OCR of those pages reads a value more often than the page's text has it."""
    by_first = defaultdict(list)
    for value in values:
        by_first[value[0]].append(value)

    def places(words: list[str]) -> Iterator[tuple[Value, int]]:
        for at, word in enumerate(words):
            yield from (
                (v, at) for v in by_first.get(word, ()) if tuple(words[at : at + len(v)]) == v
            )

    def search(number: int, pixels: Pixels, scale: float) -> list[Box]:
        read = [
            (w, r.box)
            for r in ocr.words_in(pixels, scale)
            for w in _WORD.findall(r.text.casefold())
        ]
        seen = list(places([word for word, _ in read]))
        meant = Counter(value for value, _ in places(_WORD.findall(texts[number].casefold())))
        extra = Counter(value for value, _ in seen) - meant
        return [
            box for value, at in seen if value in extra for _, box in read[at : at + len(value)]
        ]

    def jobs(document: Any) -> Iterator[Callable[[], list[Box]] | list[Box]]:
        for done, number in enumerate(texts):
            progress("Verifying", done / len(texts))
            with ShownPage(document, number, "The result") as shown:
                scale = shown.scale_for(ocr.SCALE)
                yield partial(search, number, shown.draw(scale), scale)

    if not (texts and values):
        return {}
    with opened(written, "The result") as document:
        found: list[list[Box]] = list(ocr.side_by_side(jobs(document)))
    return {number: boxes for number, boxes in zip(texts, found, strict=True) if boxes}
