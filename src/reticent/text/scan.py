"""Run a finder over a stream of documents, on every core once the job is large enough."""

import multiprocessing
import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Protocol

from reticent.core.errors import ReticentError
from reticent.core.progress import progress
from reticent.formats.document import Document
from reticent.text.finders import Finder
from reticent.text.finding import PERSON, Finding, merge
from reticent.text.terms import Term, Terms

#: Characters handed to a finder at once. A longer text is cut into windows, which overlap.
BATCH = 100_000
OVERLAP = 400
#: Fewer batches than this are done before a pool could start.
POOL_FROM = 12
#: What a document costs beyond its characters, so that empty ones fill a batch too.
_OVERHEAD = 50
_TITLES = frozenset(["mrs", "miss", "prof", "sir"])
_NAME = re.compile(r"\b[^\W\d_a-z][^\W\d_]{2,}")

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
            cuts = [_cuts(text) for text in document.texts.values()]
            weight = _OVERHEAD + (document.word.elements if document.word else 0)
            waiting.append((document, cuts))
            for text, at in zip(document.texts.values(), cuts, strict=True):
                for start, end in pairwise(at):
                    yield (text[max(start - OVERLAP, 0) : end + OVERLAP], known), weight

    run = _map_batches if pool and not search.uses_all_cores else map
    results = chain.from_iterable(run(search, _batches(pieces())))
    for first in results:
        document, cuts = waiting.popleft()
        windows = chain([first], results)
        yield (
            document,
            [
                next(windows) if len(at) == 2 else _joined(text, at, windows)
                for text, at in zip(document.texts.values(), cuts, strict=True)
            ],
        )


def _cuts(text: str) -> list[int]:
    """Where a text's windows start, at a line's or a word's end if there is one, and its end."""
    cuts = [0]
    while len(text) - cuts[-1] > BATCH:
        low, high = cuts[-1] + BATCH // 2, cuts[-1] + BATCH
        cuts.append(text.rfind("\n", low, high) + 1 or text.rfind(" ", low, high) + 1 or high)
    return [*cuts, len(text)]


def _joined(text: str, cuts: list[int], windows: Iterator[list[Finding]]) -> list[Finding]:
    """The windows' findings as the whole text's. A name found in one is found in all."""
    found = []
    for low, high in pairwise(cuts):
        progress("Finding", low / len(text))
        at = max(low - OVERLAP, 0)
        # The overlaps are only context: a neighbour sees better what lies wholly in them.
        found += [
            Finding(at + start, at + end, kind, score, reason)
            for start, end, kind, score, reason in next(windows)
            if low < at + end and at + start < high
        ]
    spelled = {text[f.start : f.end] for f in found if f.kind == PERSON}
    names = {name.lower() for whole in spelled for name in _NAME.findall(whole)} - _TITLES
    # As with May or Will, a word that the text also has in lower case needs its context.
    names -= _lower_case_words(text, cuts).difference(*map(str.split, spelled)) if names else set()
    echoes = (
        Finding(*match.span(), PERSON, 0.6, "a name elsewhere in the document")
        for match in (_NAME.finditer(text) if names else ())
        if match[0].lower() in names and match[0][0].isupper()
    )
    return merge(chain(found, echoes))


def _lower_case_words(text: str, cuts: list[int]) -> set[str]:
    words: set[str] = set()
    for start, end in pairwise(cuts):
        words.update(text[start:end].split())
    return set(filter(str.islower, words))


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


def _map_batches(
    search: Callable[[list[Piece]], list[list[Finding]]], batches: Iterator[list[Piece]]
) -> Iterator[list[list[Finding]]]:
    ahead = list(islice(batches, POOL_FROM))
    if len(ahead) < POOL_FROM or multiprocessing.current_process().daemon:
        yield from map(search, chain(ahead, batches))
        return
    # Unlike multiprocessing, loky neither forks threads nor runs the user's script again.
    from joblib.externals import loky

    if (cores := loky.cpu_count()) == 1:
        yield from map(search, chain(ahead, batches))
        return
    pool = loky.ProcessPoolExecutor(cores, initializer=_die_with, initargs=(os.getpid(),))
    running: deque[Future[list[list[Finding]]]] = deque()
    try:
        for batch in chain(ahead, batches):
            running.append(pool.submit(search, batch))
            if len(running) > 3 * cores:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except loky.BrokenProcessPool:
        raise ReticentError(
            "A worker process was killed, perhaps for lack of memory. LOKY_MAX_CPU_COUNT=1 in the "
            "environment runs without workers."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _die_with(parent: int) -> None:
    """A killed job would otherwise leave its workers waiting for ever, with text in memory."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
