"""Every finder behind one door."""

import os
import re
from collections.abc import Iterable

from reticent.text.finding import DATE, EMAIL, ID, OTHER, PERSON, PHONE, Finding, merge

PATTERNS = {
    EMAIL: r"(?<![\w.])[\w.]+@[\w.]+\w",
    PHONE: r"\b\d{3}[-. ]\d{3}[-. ]\d{4}\b",
    DATE: r"\b\d{4}-\d\d-\d\d\b|\b\d\d?/\d\d?/\d{4}\b|\b(?:\d\d? )?[A-Z][a-z]+ (?:\d\d?, )?\d{4}\b",
    ID: r"\b\d{6,}\b",
    PERSON: r"\b[A-Z][a-z]+ [A-Z][a-z]+\b",
}


class Finder:
    def __init__(
        self,
        *,
        allow: Iterable[str] = (),
        deny: Iterable[str] = (),
        model: str | os.PathLike[str] | None = None,
    ) -> None:
        self._allow = {term.casefold() for term in allow}
        self._patterns = {kind: re.compile(pattern) for kind, pattern in PATTERNS.items()}
        if terms := "|".join(map(re.escape, deny)):
            self._patterns[OTHER] = re.compile(rf"\b(?:{terms})\b", re.IGNORECASE)

    def find(self, text: str) -> list[Finding]:
        """The findings of one document, in order and not overlapping."""
        return merge(
            Finding(*match.span(), kind, 0.9, "pattern")
            for kind, pattern in self._patterns.items()
            for match in pattern.finditer(text)
            if match[0].casefold() not in self._allow
        )

    def find_all(self, texts: Iterable[str]) -> list[list[Finding]]:
        """The findings of each of many documents."""
        return [self.find(text) for text in texts]
