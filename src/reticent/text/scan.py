"""Run a finder over a stream of documents, on every core once the job is large enough."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import Protocol

from reticent.core.errors import UsageError
from reticent.core.progress import progress
from reticent.text.echoes import with_echoes
from reticent.text.finders import Finder
from reticent.text.finders.finder import DETECT, NEEDS_MODEL
from reticent.text.finding import Finding, merge
from reticent.text.io.document import Document
from reticent.text.io.formats import DocumentFile
from reticent.text.terms import Term, Terms, folded_words
from reticent.text.workers import map_batches

#: Characters handed to a finder at once. A longer text is cut into windows, which overlap.
BATCH = 100_000
OVERLAP = 400
#: What a document costs beyond its characters, so that empty ones fill a batch too.
_OVERHEAD = 50

#: A text, and what is known to identify its person.
Piece = tuple[str, tuple[Term, ...]]
#: A document, and the findings in each of its texts.
Scanned = tuple[Document, list[list[Finding]]]


class Search(Protocol):
    """A finder as plain data, which can be sent to another process."""

    @property
    def uses_all_cores(self) -> bool: ...

    def __call__(self, pieces: Sequence[Piece]) -> list[list[Finding]]: ...


@dataclass(frozen=True)
class Identifiers:
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    model: str | None = None
    kinds: tuple[str, ...] | None = None
    ages_from: int = 90
    patterns: tuple[str, ...] = ()
    min_score: float = 0.0
    language: str = DETECT
    model_only: bool = False

    def __post_init__(self) -> None:
        if self.model_only and self.model is None:
            raise UsageError(NEEDS_MODEL)

    @property
    def uses_all_cores(self) -> bool:
        return self.model is not None and not Path(self.model).is_file()

    def __call__(self, pieces: Sequence[Piece]) -> list[list[Finding]]:
        file = Path(self.model or "")
        changed = file.stat().st_mtime_ns if file.is_file() else 0
        found = _finder(self, changed).find_all([text for text, _ in pieces])
        return [
            merge([*findings, *_own(known).find(text)]) if known else findings
            for findings, (text, known) in zip(found, pieces, strict=True)
        ]

    def among(self, file: DocumentFile) -> Iterator[Finding]:
        """Of what a file's structure shows, that which is looked for and not allowed."""
        allowed = {word for term in self.allow for word in folded_words(term)}
        for finding in file.findings():
            words = folded_words(file.text[finding.start : finding.end]) if allowed else [""]
            if (not self.kinds or finding.kind in self.kinds) and not allowed.issuperset(words):
                yield finding


@lru_cache(2)
def _finder(search: Identifiers, _changed: int) -> Finder:
    return Finder(**vars(search))


@lru_cache(1)
def _own(known: tuple[Term, ...]) -> Terms:
    return Terms(known, "known from elsewhere in the record")


def scan(documents: Iterable[Document], search: Search, *, pool: bool = True) -> Iterator[Scanned]:
    """In the documents' order. Only a few batches are held at once."""
    waiting: deque[tuple[Document, list[list[int]]]] = deque()

    def pieces() -> Iterator[tuple[Piece, int]]:
        for document in documents:
            known = tuple(Term(*term) for term in document.known)
            breaks = document.file.breaks if document.file else ()
            cuts = [_cuts(text, breaks) for text in document.texts.values()]
            weight = _OVERHEAD + (document.file.weight if document.file else 0)
            waiting.append((document, cuts))
            for text, at in zip(document.texts.values(), cuts, strict=True):
                for start, end in pairwise(at):
                    yield (text[max(start - OVERLAP, 0) : end + OVERLAP], known), weight

    run = map_batches if pool and not search.uses_all_cores else map
    results = chain.from_iterable(run(search, _batches(pieces())))
    for first in results:
        document, cuts = waiting.popleft()
        windows = chain([first], results)
        found = [next(windows) if len(at) == 2 else _joined(at, windows) for at in cuts]
        if sum(map(len, cuts)) > 2:
            found = with_echoes(list(document.texts.values()), found)
        if document.file and isinstance(search, Identifiers):
            found = [merge([*found[0], *search.among(document.file)])]
        yield document, found


def _cuts(text: str, breaks: Sequence[int] = ()) -> list[int]:
    """Where a text's windows start, at a line's or a word's end if there is one, and its end."""
    cuts = [0]
    for end in (*breaks, len(text)):
        while end - cuts[-1] > BATCH:
            low, high = cuts[-1] + BATCH // 2, cuts[-1] + BATCH
            cuts.append(text.rfind("\n", low, high) + 1 or text.rfind(" ", low, high) + 1 or high)
        cuts.append(end)
    return cuts


def _joined(cuts: list[int], windows: Iterator[list[Finding]]) -> list[Finding]:
    """The windows' findings as the whole text's."""
    found = []
    for low, high in pairwise(cuts):
        progress("Finding", low / cuts[-1])
        at = max(low - OVERLAP, 0)
        # The overlaps are only context: a neighbour sees better what lies wholly in them.
        found += [
            Finding(at + start, at + end, kind, score, reason)
            for start, end, kind, score, reason in next(windows)
            if low < at + end and at + start < high
        ]
    return merge(found)


def _batches(weighed: Iterable[tuple[Piece, int]]) -> Iterator[list[Piece]]:
    batch, size = [], 0
    for piece, weight in weighed:
        batch.append(piece)
        size += len(piece[0]) + weight
        if size >= BATCH // 2:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
