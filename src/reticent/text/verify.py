"""Check released text as its recipient reads it. Shares no logic with the methods."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate

from reticent.text.io.document import Document

LABEL = re.compile(r"\[(AGE|DATE|LOCATION): [^][]+\]")
#: Whatever stands in the place of a finding, but for a surrogate.
PLACEHOLDER = re.compile(r"\[[A-Z][A-Z_ ]{0,40}(?:: [^][]+)?\]|\*{2,}")

_UNSEEN = re.compile("[\u0300-\u036f\u00ad\u200b-\u200d\u2060\ufeff]")
_RUN = re.compile(r"[\u3400-\u9fff]|[^\W\d_\u3400-\u9fff]+|\d+")
#: So many terms are quicker to look for one by one.
_FEW = 500
_SLICE = re.compile(r".{1,500000}\w*", re.DOTALL)


def smallest_group(owned: Iterable[tuple[Document, object]]) -> tuple[int, int]:
    """The fewest owners whose documents show one set of labels, and how many sets there are."""
    owners = defaultdict(set)
    for document, owner in owned:
        labels = (match[0] for text in document.texts.values() for match in LABEL.finditer(text))
        owners[frozenset(labels)].add(owner)
    # A document with a blank owner may be anybody's.
    return min((len(known - {""}) for known in owners.values()), default=0), len(owners)


class Spelled:
    """Terms as bare letters and digits, which a text spells from a word's start to a word's end."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._terms = {"".join(_runs(term)) for term in terms} - {""}
        self._lengths = set(map(len, self._terms))

    def occur_in(self, text: str) -> bool:
        runs: list[str] = []
        for part in _SLICE.finditer(text):
            runs = runs[-max(self._lengths, default=1) :] + _runs(part[0])
            letters = "".join(runs)
            if len(self._terms) < _FEW and not any(term in letters for term in self._terms):
                continue
            edges = {0, *accumulate(map(len, runs))}
            if any(
                start + length in edges and letters[start : start + length] in self._terms
                for start in edges
                for length in self._lengths
            ):
                return True
        return False


def _runs(text: str) -> list[str]:
    # Signs go first, or one such as the trade mark's would turn into letters.
    spaced = text if text.isascii() else re.sub(r"[^\w\s]", _space, text)
    return _RUN.findall(_UNSEEN.sub("", unicodedata.normalize("NFKD", spaced).casefold()))


def _space(sign: re.Match[str]) -> str:
    return sign[0] if _UNSEEN.match(sign[0]) else " "
