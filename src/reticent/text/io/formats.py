"""How a document format plugs in: it is read to one text, written anew from edits, and checked."""

import importlib
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reticent.text.finding import Finding
from reticent.text.io.edits import Edit


@dataclass
class Handling:
    """What a job asks of every file that it opens, attachments too."""

    encoding: str | None = None
    #: Whether a page's pictures stay.
    pictures: bool = False
    #: It is Reticent's own output, in which a page's text counts whether it is seen or not.
    released: bool = False
    #: What the readers have to tell the user, each sentence once.
    notes: list[str] = field(default_factory=list)
    #: By a file's digest, what was costly to read from it and its size, for a second reading.
    memory: dict[bytes, tuple[Any, int]] = field(default_factory=dict, repr=False)


class DocumentFile(ABC):
    """A file as one text. ``name`` is how errors call it."""

    #: What the finders read, and what the offsets of edits and spans count in.
    text: str
    #: The extension of the file that ``rewritten`` makes.
    suffix: str
    #: How many things of each kind the new file lacks, by a noun in the singular.
    losses: Counter[str]
    #: Values that identify its people, such as its author, each with its kind.
    known: Sequence[tuple[str, str]] = ()
    #: The memory that it holds beyond its text, in characters. It limits reading ahead.
    weight = 0
    #: Where in the text another part begins, such as an attachment, which has its own language.
    breaks: Sequence[int] = ()
    #: The files within it that were not read: each one's name, which is private, and why.
    left_out: Sequence[tuple[str, str]] = ()

    @abstractmethod
    def __init__(self, data: bytes, name: str | Path, handling: Handling | None = None) -> None: ...

    @abstractmethod
    def rewritten(self, edits: Sequence[Edit]) -> bytes:
        """A new file, built from what may stay."""

    def findings(self) -> Iterable[Finding]:
        """What the file's own structure shows to identify somebody, such as a mail's sender."""
        return ()

    def outline(self) -> Iterable[tuple[int, str]]:
        """For a reviewer: where in the text each of its parts begins, and what that is."""
        return ()

    def faults(self, written: bytes, edits: Sequence[Edit]) -> list[str]:
        """What another reader finds wrong with the new file, in sentences that hold no value."""
        return []

    def released(self, edits: Sequence[Edit]) -> bytes:
        """The new file, once it has passed its check."""
        written = self.rewritten(edits)
        refuse_faults(self.faults(written, edits))
        return written


def refuse_faults(faults: Sequence[str]) -> None:
    if faults:
        from reticent.release.safeguards import require_verified

        require_verified(faults)


@dataclass(frozen=True)
class Format:
    #: As messages call it.
    name: str
    reads: tuple[str, ...]
    writes: str
    #: Its ``DocumentFile`` within ``reticent.text.io``, which is imported when first needed.
    reader: str
    #: How such a file begins, where that tells it from plain text whatever its name.
    signature: re.Pattern[bytes] | None = None
    takes_encoding: bool = False

    def open(self, data: bytes, name: str | Path, handling: Handling) -> DocumentFile:
        module, _, attribute = self.reader.rpartition(".")
        reader = getattr(importlib.import_module(f"reticent.text.io.{module}"), attribute)
        opened: DocumentFile = reader(data, name, handling)
        return opened


_BEGINS = rb"(?i)(?:\xef\xbb\xbf)?\s*+"
#: A memo begins "From:" and "To:" too, and its other fields must not be dropped as headers.
_MAIL = re.compile(
    rb"\xd0\xcf\x11\xe0|(?i:(?:\xef\xbb\xbf)?\s*+(?:From .*\n)?"
    rb"(?:(?:[!-9;-~]++:|[ \t]).*\n){0,2000}?"
    rb"(?:mime-version: *1|content-type: *\w+/|content-transfer-encoding:"
    rb"|(?:message-id|return-path):\s*<))"
)
_HTML = re.compile(
    _BEGINS + rb"(?:(?:<\?xml[^>]*>|<!--(?s:.{0,4000}?)-->)\s*+){0,5}+"
    rb"<(?:!doctype\s+html|html|head|body|meta|title)[\s>]"
)
_PICTURES = ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"
_RTF = re.compile(_BEGINS + rb"\{\\rtf")

MAIL = Format("mail", (".eml", ".msg"), ".eml", "mail.document.MailFile", _MAIL)
HTML = Format(
    "HTML", (".html", ".htm", ".xhtml"), ".html", "markup.html.HtmlFile", _HTML, takes_encoding=True
)
FORMATS = (
    Format("Word", (".docx", ".docm", ".dotx"), ".docx", "word.document.WordFile"),
    Format("PDF", (".pdf",), ".pdf", "pdf.document.PdfFile", re.compile(_BEGINS + rb"%PDF-\d")),
    Format("scanned", _PICTURES, ".pdf", "pdf.document.ImageFile"),
    MAIL,
    HTML,
    Format("RTF", (".rtf",), ".rtf", "markup.rtf.RtfFile", _RTF),
)


def format_named(suffix: str) -> Format | None:
    return next((format_ for format_ in FORMATS if suffix in format_.reads), None)


def format_of(suffix: str, data: bytes) -> Format | None:
    """By the extension or, where that names no format, by the content. None is plain text."""
    begun = (format_ for format_ in FORMATS if format_.signature and format_.signature.match(data))
    return format_named(suffix) or next(begun, None)
