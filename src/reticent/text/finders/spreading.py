"""A name found once is found throughout its document."""

from collections.abc import Iterator, Sequence

import numpy as np

from reticent.text.finders.tokens import Flags, Tokens
from reticent.text.finders.words import GRAMMAR
from reticent.text.finding import PERSON, Finding

_NOT_NAMES = GRAMMAR - {"modal"} | {"title", "rank", "suffix", "particle", "kin", "human"}
#: Without a capital, a word this common is more likely itself than a name: "will", "long".
_TOO_COMMON = 7

_MENTION = np.dtype([("start", "i8"), ("end", "i8"), ("word", "i8"), ("score", "f8")])


def mentions(tokens: Tokens, found: Sequence[Finding], offset: int, barred: Flags) -> np.ndarray:
    """The tokens that could be a name, each with the score of the name that holds it, or 0."""
    scores = np.zeros(len(tokens))
    names = [finding for finding in found if finding.kind == PERSON]
    for name, first, after in zip(names, *tokens.touched(n[:2] for n in names), strict=True):
        scores[first:after] = name.score
    possible = (
        tokens.is_alphabetic & (tokens.ends - tokens.starts > 1) & ~tokens.in_role(*_NOT_NAMES)
    )
    rare = (tokens.traits["frequency"] < _TOO_COMMON)[tokens.codes]
    possible &= tokens.is_capital | tokens.is_proper | rare & (tokens.is_caseless | (scores > 0))
    chosen = np.flatnonzero(possible & ~barred)
    rows = np.empty(len(chosen), _MENTION)
    rows["start"], rows["end"] = tokens.starts[chosen] + offset, tokens.ends[chosen] + offset
    rows["word"] = np.fromiter(map(hash, tokens.folded), np.int64)[tokens.codes[chosen]]
    rows["score"] = scores[chosen]
    return rows


def spread(rows: np.ndarray, document_starts: Sequence[int]) -> Iterator[Finding]:
    """The mentions of a word that is part of a name elsewhere in the same document."""
    keys = rows["word"] ^ np.searchsorted(document_starts, rows["start"], "right")
    named = rows["score"] > 0
    if not named.any():
        return
    names, which = np.unique(keys[named], return_inverse=True)
    best = np.zeros(len(names))
    np.maximum.at(best, which, rows["score"][named])
    places = np.searchsorted(names, keys).clip(max=len(names) - 1)
    repeated = (names[places] == keys) & ~named
    for (start, end, *_), score in zip(
        rows[repeated].tolist(), best[places[repeated]], strict=True
    ):
        yield Finding(
            start, end, PERSON, round(0.9 * float(score), 2), "a name found elsewhere here"
        )
