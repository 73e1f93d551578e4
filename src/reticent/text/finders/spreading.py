"""A name found once is found throughout its document."""

from collections.abc import Iterator, Sequence

import numpy as np

from reticent.privacy.lexicon import COUNTRY, MOSTLY_CAPITAL
from reticent.text.finders.harmless import may_be_eponym
from reticent.text.finders.language import ENGLISH
from reticent.text.finders.tokens import Flags, Tokens
from reticent.text.finders.words import GRAMMAR
from reticent.text.finding import KINDS, LOCATION, ORGANIZATION, PERSON, SURE, Finding

_NOT_NAMES = GRAMMAR - {"modal"} | {"title", "degree", "rank", "suffix", "particle", "kin", "human"}
_LABELS = "area", "field", "ward", "clinic", "record", "contact", "name", "ailment"
#: Without a capital, a word this common is more likely itself than a name: "will", "long".
_TOO_COMMON = 7
#: A word of a place or an organization stands for the whole only if it is rarer than this.
_TELLING = 5

_MENTION = np.dtype(
    [("start", "i8"), ("end", "i8"), ("word", "i8"), ("score", "f4"), ("kind", "u1")]
)


def mentions(tokens: Tokens, found: Sequence[Finding], offset: int, barred: Flags) -> np.ndarray:
    """The tokens that could be a name, each with the score of the name that holds it, or 0."""
    scores, kinds = np.zeros(len(tokens)), np.zeros(len(tokens), np.uint8)
    for kind in (ORGANIZATION, LOCATION, PERSON):
        names = [finding for finding in found if finding.kind == kind]
        for name, first, after in zip(names, *tokens.touched(n[:2] for n in names), strict=True):
            scores[first:after], kinds[first:after] = name.score, KINDS.index(kind)
    frequency, capitals, lists = map(tokens.trait, ("frequency", "capitals", "lists"))
    proper = tokens.is_proper & (capitals != MOSTLY_CAPITAL)
    telling = proper & (frequency < _TELLING) & (lists & COUNTRY == 0)
    telling &= tokens.each(len(word) > 2 for word in tokens.folded) & tokens.in_role("")
    scores[(kinds != KINDS.index(PERSON)) & ~telling] = 0

    possible = tokens.is_capital | proper
    possible |= (frequency < _TOO_COMMON) & (tokens.is_caseless | (scores > 0))
    possible &= tokens.is_alphabetic & (tokens.ends - tokens.starts > 1)
    if tokens.language is not ENGLISH:
        # In German every noun has a capital, so a doubtful name must not take its namesakes.
        doubtful = (scores < SURE) & ~tokens.is_proper & (lists == 0)
        scores[doubtful] = 0
        possible &= ~tokens.in_role(*_LABELS) & ~(may_be_eponym(tokens) & (scores == 0))
    chosen = np.flatnonzero(possible & ~barred & ~tokens.in_role(*_NOT_NAMES))
    rows = np.empty(len(chosen), _MENTION)
    rows["start"], rows["end"] = tokens.starts[chosen] + offset, tokens.ends[chosen] + offset
    rows["word"] = np.fromiter(map(hash, tokens.folded), np.int64)[tokens.codes[chosen]]
    rows["score"], rows["kind"] = scores[chosen], kinds[chosen]
    return rows


def spread(rows: np.ndarray, document_starts: Sequence[int]) -> Iterator[Finding]:
    """The mentions of a word that is part of a name elsewhere in the same document."""
    keys = rows["word"] ^ np.searchsorted(document_starts, rows["start"], "right")
    named = np.flatnonzero(rows["score"])
    if not len(named):
        return
    surest_first = named[np.argsort(-rows["score"][named], kind="stable")]
    names, firsts = np.unique(keys[surest_first], return_index=True)
    places = np.searchsorted(names, keys).clip(max=len(names) - 1)
    repeated = (names[places] == keys) & (rows["score"] == 0)
    sources = rows[surest_first[firsts[places[repeated]]]].tolist()
    for (start, end, *_), (*_, score, kind) in zip(rows[repeated].tolist(), sources, strict=True):
        yield Finding(start, end, KINDS[kind], round(0.9 * score, 2), "found elsewhere in the text")
