"""Find known terms however they are spelled: case, accents, spacing, inflection, initials, typos.

A term's letters and digits, run together, are its key. A match is a run of whole words that spell
a key, each word read as it stands or as one that it resembles.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, chain, compress, count
from typing import NamedTuple

from reticent.text.finding import OTHER, PERSON, Finding, merge

#: Scripts that put no space between words: each character counts as one.
_UNSPACED = "\u0e01-\u0e30\u3041-\u30fa\u3400-\u9fff"
_SILENT = "\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufeff"
_DIGITS = r"\d\u00b2\u00b3\u00b9\u2070\u2074-\u2079\u2080-\u2089"
WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_DIGITS}{_UNSPACED}]++[{_SILENT}]*+)++|\d+|[{_DIGITS}]")
#: The same, with each part of a word such as AnnLeeNotes on its own.
_PART = re.compile(rf"[A-Z]?[a-z]++(?=[A-Z][a-z])|{WORD.pattern}")

_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe", "&": " and "})
_ENDINGS = {
    "s": [""], "es": [""], "ies": ["y"], "ied": ["y"], "ves": ["f", "fe"], "ses": ["sis"],
    "ed": ["", "e"], "ing": ["", "e"], "men": ["man"], "ren": [""],
}  # fmt: skip
#: Shorter words resemble too many others. Below the second length, the first letter must agree.
_TYPOS_FROM, _ANY_TYPO_FROM = 5, 7
_SEPARATOR = re.compile(r"[;\t|]|,(?!\d)|(?<!\d),")
_LONGEST_WORD = 40
_MOST_NAME_WORDS = 5
_MOST_KNOWN = 1 << 17

Case = Callable[[str], bool] | None


class Term(NamedTuple):
    text: str
    kind: str = OTHER


@lru_cache(1 << 16)
def fold(word: str) -> str:
    """A word without its case and accents."""
    letters = unicodedata.normalize("NFKD", word).casefold().translate(_PLAIN)
    return "".join(filter(str.isalnum, letters))


def folded_words(text: str) -> list[str]:
    return [folded for word in WORD.findall(text) if (folded := fold(word))]


class Terms:
    def __init__(self, terms: Iterable[Term], reason: str) -> None:
        self._reason = reason
        #: For each key, its kind, and the letter case that a match must have.
        self._keys: dict[str, tuple[str, Case]] = {}
        #: The terms' words, by their stems and by what is left when a letter is dropped.
        self._words: dict[str, set[str]] = defaultdict(set)
        for term in chain.from_iterable(map(_listed, terms)):
            for words, case in _spellings(term):
                self._add(words, term.kind, case)
        self._prefixes = {prefix for key in self._keys for prefix in accumulate(key)}
        #: The readings of the words met so far, and those of them that can begin a key.
        self._known: dict[str, frozenset[str]] = {}
        self._openers: set[str] = set()

    def _add(self, words: list[str], kind: str, case: Case) -> None:
        key = "".join(words)
        if key not in self._keys or (case is None and self._keys[key][1]):
            self._keys[key] = kind, case
        if case is not str.isupper:
            for word in {*words, key} if min(map(len, words)) > 1 else words:
                for stem in _stems(word) | _shortened(word):
                    self._words[stem].add(word)

    def _readings(self, word: str) -> frozenset[str]:
        """The word, its stems, and the terms' words that it resembles."""
        folded = fold(word)
        readings = stems = _stems(folded)
        for shared in self._words.keys() & _clues(folded):
            alike = (w for w in self._words[shared] if stems & _stems(w) or _typo(folded, w))
            readings = readings.union(alike)
        return readings

    def find(self, text: str) -> list[Finding]:
        words = _PART.findall(text)
        if len(self._known) > _MOST_KNOWN:
            self._known, self._openers = {}, set()
        for word in set(words).difference(self._known):
            self._known[word] = self._readings(word)
            if not self._prefixes.isdisjoint(self._known[word]):
                self._openers.add(word)
        firsts = compress(count(), map(self._openers.__contains__, words))
        runs = [run for first in firsts for run in self._runs(words, first)]
        places = list(_PART.finditer(text)) if runs else []
        found = []
        for first, last, key in runs:
            (kind, case), start, end = self._keys[key], places[first].start(), places[last].end()
            if case is None or case(text[start:end]):
                found.append(Finding(start, end, kind, 1.0, self._reason))
        return merge(found)

    def _runs(self, words: list[str], first: int) -> Iterator[tuple[int, int, str]]:
        """Each key that the words spell from the first on, with the last word that it takes."""
        begun = {""}
        for last in range(first, len(words)):
            readings = self._known[words[last]]
            if not (begun := self._prefixes & {a + b for a in begun for b in readings if b}):
                return
            for key in sorted(self._keys.keys() & begun):
                yield first, last, key


def _listed(term: Term) -> list[Term]:
    """A line or a cell may be a list, whose entries count on their own too."""
    entries = _SEPARATOR.split(term.text)
    return [term, *(Term(e, term.kind) for e in entries if len(entries) > 1 and len(fold(e)) > 2)]


def _spellings(term: Term) -> Iterator[tuple[list[str], Case]]:
    if not (words := folded_words(term.text)):
        return
    yield words, None
    spelled_out = unicodedata.normalize("NFC", term.text).casefold().translate(_SPELLED_OUT)
    if (other := folded_words(spelled_out)) != words:
        yield other, None
    written = [word for word in WORD.findall(term.text) if word[0].isupper()]
    names = words if term.kind == PERSON else list(map(fold, written))
    if len(words) < 2 or not all(map(str.isalpha, words)):
        return
    for initials in {"".join(word[0] for word in part) for part in (words, names) if len(part) > 1}:
        yield [initials], str.isupper
    for name in names:
        if len(name) > 2:
            yield [name], None if term.kind == PERSON else _capitalized
    if 1 < len(names) <= _MOST_NAME_WORDS:
        yield from _name_orders(names)


def _name_orders(names: list[str]) -> Iterator[tuple[list[str], Case]]:
    """Ann B. Lee also as Lee, Ann; Ann Lee; A. B. Lee; Lee, A. and Ann L."""
    first, *_, last = names
    for given in (names[:-1], [first]):
        initials = [name[0] for name in given]
        yield [*given, last], None
        yield [last, *given], None
        yield [*initials, last], _capitalized
        yield [last, *initials], _capitalized
    yield [first, last[0]], _capitalized


def _capitalized(text: str) -> bool:
    return text[0].isupper()


@lru_cache(1 << 16)
def _stems(word: str) -> frozenset[str]:
    """The word, and what it could be an English inflection of."""
    stems = {word}
    for ending, restored in _ENDINGS.items():
        if word.endswith(ending) and len(root := word[: -len(ending)]) > 1:
            stems |= {root + rest for rest in restored if len(root + rest) > 2}
            if ending in ("ed", "ing") and len(root) > 3 and root[-1] == root[-2]:
                stems.add(root[:-1])
    return frozenset(stems)


def _shortened(word: str) -> set[str]:
    if not (_TYPOS_FROM <= len(word) <= _LONGEST_WORD and word.isalpha()):
        return set()
    return {word[:n] + word[n + 1 :] for n in range(len(word))}


@lru_cache(1 << 15)
def _clues(word: str) -> frozenset[str]:
    return _stems(word) | _shortened(word)


def _typo(word: str, meant: str) -> bool:
    """Whether a letter was added, dropped, changed, or swapped with the next."""
    if len(meant) < _TYPOS_FROM or (len(meant) < _ANY_TYPO_FROM and word[:1] != meant[0]):
        return False
    same = next((n for n, (a, b) in enumerate(zip(word, meant, strict=False)) if a != b), None)
    if same is None:
        return abs(len(word) - len(meant)) <= 1
    a, b = word[same:], meant[same:]
    return a[1:] in (b, b[1:]) or a == b[1:] or a == b[1::-1] + b[2:]
