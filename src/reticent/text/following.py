"""A name found in one document is found in its person's others, and a rare one in everybody's."""

import pickle
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from reticent.core.errors import InputError
from reticent.privacy.lexicon import COUNTRY, fold, is_ordinary
from reticent.text.draft import Spool
from reticent.text.finders.detection import read_as
from reticent.text.finders.language import ENGLISH, Language
from reticent.text.finders.medicine import is_term
from reticent.text.finders.words import AILMENTS, BESIDE_NAMES, any_of
from reticent.text.finding import PERSON, SURE, Finding, merge
from reticent.text.io.document import Document
from reticent.text.scan import Scanned

_WORD = re.compile(r"[^\W\d_]{3,}")
_AS_EPONYM = re.compile(rf"(?:['\u2019]s?)? {any_of(AILMENTS)}\b", re.IGNORECASE)
_WORD_BEFORE, _WORD_AFTER = re.compile(r"(\w+) (?:de )?\Z"), re.compile(r"-(\w+)")
#: From this frequency in the lexicon up, a name is too common to point at one person.
_COMMON = 5
_fold = lru_cache(1 << 16)(fold)


@lru_cache(1 << 16)
def _traits(word: str, language: Language) -> tuple[bool, bool]:
    """Whether it is an ordinary word too, and whether it is rare."""
    traits = language.look_up([word])
    ordinary = bool(is_ordinary(traits)[0]) or bool(language.role(word)) or is_term(word)
    rare = traits["frequency"][0] < _COMMON and not traits["lists"][0] & COUNTRY
    return ordinary, bool(rare) and not ordinary and len(word) > 3


def _is_eponym(text: str, word: re.Match[str], language: Language) -> bool:
    """As in "Crohn's disease", "Morbus Crohn" and "maladie de Crohn"."""
    if language is ENGLISH:
        return bool(_AS_EPONYM.match(text, word.end()))
    before = _WORD_BEFORE.search(text, max(word.start() - 30, 0), word.start())
    beside = (match[1] for match in (before, _WORD_AFTER.match(text, word.end())) if match)
    return any(language.role(_fold(other)) == "ailment" for other in beside)


class Names:
    """The words of the names found so far, each with its best score."""

    def __init__(self, allow: Iterable[str] = (), *, across_people: bool = True) -> None:
        self._allowed = {_fold(term) for term in allow}
        self._across_people = across_people
        self._own: defaultdict[str, dict[str, float]] = defaultdict(dict)
        self._rare: dict[str, float] = {}

    def learn(self, document: Document, found: list[list[Finding]]) -> None:
        for text, findings in zip(document.texts.values(), found, strict=True):
            if not (names := [finding for finding in findings if finding.kind == PERSON]):
                continue
            language = read_as(text)
            for name in names:
                for word in map(_fold, _WORD.findall(text, name.start, name.end)):
                    self._add(document.person, word, name.score, language)

    def _add(self, person: str, word: str, score: float, language: Language) -> None:
        if word in self._allowed or language.role(word) in BESIDE_NAMES:
            return
        if person:
            self._own[person][word] = max(score, self._own[person].get(word, 0))
        if self._across_people and score >= SURE and _traits(word, language)[1]:
            self._rare[word] = SURE

    def applied(self, document: Document, found: list[list[Finding]]) -> list[list[Finding]]:
        own = self._own.get(document.person, {})
        if not (own or self._rare):
            return found
        pairs = zip(document.texts.values(), found, strict=True)
        return [merge([*findings, *self._mentions(text, own)]) for text, findings in pairs]

    def _mentions(self, text: str, own: dict[str, float]) -> Iterator[Finding]:
        named = {w for w in set(_WORD.findall(text)) if _fold(w) in own or _fold(w) in self._rare}
        if not named:
            return
        language = read_as(text)
        for match in _WORD.finditer(text):
            if match[0] not in named:
                continue
            word = _fold(match[0])
            if word not in own:
                if _traits(word, language)[1] and not _is_eponym(text, match, language):
                    yield Finding(*match.span(), PERSON, SURE, "a rare name in another document")
            elif match[0][0].isupper() or not _traits(word, language)[0]:
                yield Finding(*match.span(), PERSON, own[word], "a name in this person's documents")


def followed(
    scanned: Iterable[Scanned], again: Iterable[Document], names: Names
) -> Iterator[Scanned]:
    """``again`` is a second reading of the same documents. Between the two, only offsets wait."""
    waiting = Spool()
    for document, found in scanned:
        names.learn(document, found)
        waiting.add(pickle.dumps((_checksum(document), [[*map(tuple, own)] for own in found])))
    changed = InputError("The source changed while it was read. Run again on a copy.")
    documents = iter(again)
    for entry in waiting:
        checksum, stored = pickle.loads(entry)
        if (second := next(documents, None)) is None or _checksum(second) != checksum:
            raise changed
        yield second, names.applied(second, [[*map(Finding._make, own)] for own in stored])


def followed_in_memory(scanned: Iterable[Scanned], names: Names) -> Iterator[Scanned]:
    held = list(scanned)
    for document, found in held:
        names.learn(document, found)
    return ((document, names.applied(document, found)) for document, found in held)


def _checksum(document: Document) -> int:
    return zlib.crc32("\0".join(document.texts.values()).encode(errors="replace"))
