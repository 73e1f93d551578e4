"""One person's free text, wherever it came from, and edits to it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from reticent.text.io.formats import DocumentFile

TEXT = "text"
LONGEST_KNOWN = 200
#: An identifier without these is taken for a name, whose parts count on their own too.
_CODE = re.compile(r"[\d@/]")
_NOBODY = frozenset(
    ["na", "n/a", "nan", "null", "yes", "no", "true", "false", "none", "unknown", "not known"]
)
_STOCK_AUTHOR = re.compile(
    r"\b(?:author|user|admin(?:istrator)?|owner|unknown|python-docx|microsoft|office|windows)\b",
    re.IGNORECASE,
)
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


@dataclass(slots=True)
class Document:
    #: The source's own name for it: an id, a row's number, or a path within a folder.
    id: Any
    #: At least one text, by column.
    texts: Mapping[str, str]
    #: Whose it is, in lower case. Blank where nothing says.
    person: str = ""
    #: The record's other fields that the user asked for.
    fields: Mapping[str, Any] = field(default_factory=dict)
    #: Values that identify its people, each with its kind.
    known: Sequence[tuple[str, str]] = ()
    #: The file that its text is from, unless that is plain text.
    file: DocumentFile | None = None
    #: A record's fields that do not leave as they are.
    withheld: Mapping[str, Any] = field(default_factory=dict)

    def parts(self) -> Iterable[str]:
        """Its texts, cut where the language may change."""
        if not (self.file and self.file.breaks):
            return self.texts.values()
        cuts = pairwise([0, *self.file.breaks, None])
        return [self.file.text[start:end] for start, end in cuts]


def identifier_terms(values: Iterable[str]) -> list[tuple[str, str]]:
    """Identifiers as ``known`` takes them. A short code would match doses and page numbers."""
    kinds = ((value, "ID" if _CODE.search(value) else "PERSON") for value in values)
    return [
        (value, kind)
        for value, kind in kinds
        if (4 if kind == "ID" else 2) <= len(value) <= LONGEST_KNOWN
        and value.lower() not in _NOBODY
    ]


def author_terms(names: Iterable[str]) -> list[tuple[str, str]]:
    """The same for those whom a file's properties name, less what programs fill in."""
    return identifier_terms(sorted({_STOCK_AUTHOR.sub("", name).strip() for name in names}))


def whole_characters(text: str) -> str:
    """JSON can spell half an emoji, which no file can hold. The length stays the same."""
    return text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)
