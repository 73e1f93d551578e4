"""What takes a finding's place: a tag, a mask, or a surrogate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from reticent.privacy.keyed import DEFAULT_SHIFT
from reticent.text.finders.detection import read_as
from reticent.text.finding import Finding
from reticent.text.io.document import Document
from reticent.text.io.edits import Edit
from reticent.text.scan import Identifiers

if TYPE_CHECKING:
    from reticent.text.surrogates import Surrogates

Style = Literal["tag", "mask", "surrogate"]

_INK = re.compile(r"[^\r\n\t]")


def tags(findings: Sequence[Finding]) -> list[Edit]:
    return [(f.start, f.end, f"[{f.kind}]") for f in findings]


def masks(text: str, findings: Sequence[Finding]) -> list[Edit]:
    """The layout and every offset stay as they were."""
    return [(f.start, f.end, _INK.sub("*", text[f.start : f.end])) for f in findings]


@dataclass(frozen=True)
class Redactor:
    """Plain data. A text is treated alike in whichever batch, process or machine it is."""

    secret: bytes = field(repr=False)
    search: Identifiers = field(default_factory=Identifiers)
    style: Style = "tag"
    max_shift: int = DEFAULT_SHIFT
    #: The order of day and month, where the user settled it.
    dates: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Redactor, (self.secret, self.search, self.style, self.max_shift, self.dates)

    @cached_property
    def surrogates(self) -> "Surrogates":
        from reticent.text.surrogates import Surrogates

        return Surrogates(self.secret, self.max_shift, self.dates)

    def edits(self, document: Document, found: Sequence[Sequence[Finding]]) -> list[list[Edit]]:
        """For each of its texts."""
        pairs = zip(document.texts.values(), found, strict=True)
        if self.style == "surrogate":
            # A document of nobody in particular has a shift of its own.
            person = document.person or "\0".join(["", *document.texts.values()])
            language = read_as(max(document.texts.values(), key=len), self.search.language)
            return [self.surrogates.edits(text, own, person, language) for text, own in pairs]
        return [masks(*pair) if self.style == "mask" else tags(pair[1]) for pair in pairs]
