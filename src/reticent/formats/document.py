"""One person's free text, wherever it came from, and edits to it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reticent.formats.word import WordFile

TEXT = "text"

#: Put this text in the place of the characters from start to end.
Edit = tuple[int, int, str]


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
    word: "WordFile | None" = None


def edited(text: str, edits: Iterable[Edit]) -> str:
    """``edits`` are in order and do not overlap."""
    parts, at = [], 0
    for start, end, new in edits:
        parts += text[at:start], new
        at = end
    return "".join([*parts, text[at:]])
