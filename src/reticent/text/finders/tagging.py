"""From each token's chances under a model to findings."""

from typing import NamedTuple

import numpy as np

from reticent.privacy.lexicon import COUNTRY, FAMILY, GIVEN, REGION, TOWN
from reticent.text.finders.crf import Chances
from reticent.text.finders.tokens import Flags, Tokens
from reticent.text.finders.words import GRAMMAR
from reticent.text.finding import AMOUNT, DATE, KINDS, LOCATION, ORGANIZATION, PERSON, Finding

#: A missed name costs more than a lost word, so less than an even chance is enough.
#: These kinds are labelled unevenly, which makes a model less sure of them.
_LOWER = {LOCATION: 0.3, ORGANIZATION: 0.2, DATE: 0.2, AMOUNT: 0.2}
THRESHOLDS = np.array([_LOWER.get(kind, 0.4) for kind in KINDS])

_PHRASES = [KINDS.index(kind) for kind in (PERSON, LOCATION, ORGANIZATION)]
#: What a model's score is worth when nothing bears it out. It stays below ``SURE``.
_UNSUPPORTED = 0.75


class Opinion(NamedTuple):
    """For each token, the chance that it identifies, and its likeliest kind's place in KINDS."""

    chance: Chances
    kind: np.ndarray

    @classmethod
    def of(cls, chances: Chances) -> "Opinion":
        return cls(chances.sum(1).clip(max=1), chances.argmax(1))


def findings(
    tokens: Tokens, opinion: Opinion, patterned: Flags, barred: Flags, reason: str
) -> list[Finding]:
    """Runs of likely tokens of one kind, less the barred ones.

    A name or an address may take in what a pattern found. Dates and numbers keep the pattern's
    exact bounds, which surrogates need.
    """
    chance, kind = opinion
    flagged = (chance >= THRESHOLDS[kind]) & ~tokens.is_edge & ~barred
    flagged &= ~tokens.is_break | (kind == KINDS.index(LOCATION))
    flagged, kind = _with_compounds(tokens, flagged, kind)
    taken = flagged & patterned & ~np.isin(kind, _PHRASES)
    runs = _runs(flagged, kind)
    # A name that adds nothing to a pattern would only put its own kind on it.
    flagged &= np.isin(runs, runs[flagged & ~patterned])
    # Of "about $300" or "9 and 10 May", what the pattern left counts only if it is a figure.
    figure = ~tokens.is_alphabetic | tokens.in_role("month", "may", "number")
    flagged &= ~taken & (figure | ~np.isin(runs, runs[taken]))
    grammar = tokens.in_role(*GRAMMAR)
    is_name = (kind == KINDS.index(PERSON)) | tokens.is_capital
    # A run is cut back to its first and last word of substance.
    solid = np.flatnonzero(flagged & tokens.is_word & (is_name | ~grammar))
    if not len(solid):
        return []
    firsts = np.flatnonzero(np.diff(_runs(flagged, kind)[solid], prepend=0))
    lasts = np.append(firsts[1:], len(solid)) - 1
    scores = np.maximum.reduceat(chance[solid], firsts).astype(float).round(2)
    columns = tokens.starts[solid[firsts]], tokens.ends[solid[lasts]], kind[solid[firsts]], scores
    return [
        Finding(start, end, KINDS[n], score, reason)
        for start, end, n, score in zip(*(column.tolist() for column in columns), strict=True)
    ]


def weighed(tokens: Tokens, found: list[Finding]) -> list[Finding]:
    """A model is as sure of an unknown drug as of a name, so it needs a second sign."""
    lists = np.where(tokens.is_capital | tokens.is_proper, tokens.trait("lists"), 0)
    given = lists & GIVEN > 0
    surname = (lists & FAMILY > 0) & np.roll(tokens.is_capital, 1)
    full_name = given & np.roll(tokens.is_capital | tokens.is_proper, -1) | surname
    sort = tokens.in_role("street", "foreign street", "area", "clinic", "body", "court", "company")
    place = sort | (lists & (TOWN | REGION | COUNTRY) > 0) & np.roll(
        tokens.in_role("in", "from"), 1
    )
    year = tokens.each(len(word) == 4 and "1900" <= word < "2100" for word in tokens.folded)
    signs = {
        PERSON: full_name | tokens.in_role("title", "rank"),
        LOCATION: place,
        ORGANIZATION: place,
        DATE: year & np.roll(tokens.is_alphabetic, 1) | tokens.in_role("month", "may"),
    }
    bounds = zip(found, *tokens.touched(finding[:2] for finding in found), strict=True)
    return [
        finding
        if finding.kind in signs and signs[finding.kind][first:after].any()
        else finding._replace(score=round(_UNSUPPORTED * finding.score, 2))
        for finding, first, after in bounds
    ]


def _runs(flagged: Flags, kind: np.ndarray) -> np.ndarray:
    """A number for each run of flagged tokens of one kind, from 1."""
    return np.cumsum(flagged & ~(np.roll(flagged, 1) & (kind == np.roll(kind, 1))))


def _with_compounds(tokens: Tokens, flagged: Flags, kind: np.ndarray) -> tuple[Flags, np.ndarray]:
    """Take in the other half of "Smith-Jones" or "O'Brien"."""
    glued = ~tokens.is_spaced
    joint = tokens.among("-", "'") & glued & np.roll(glued, -1)
    part = (tokens.is_capital | tokens.is_proper) & ~tokens.among("s", "ll", "ve")
    part &= tokens.is_alphabetic
    for step in (1, -1):
        named = flagged & np.isin(kind, _PHRASES)
        bridge = joint & np.roll(named, step) & np.roll(part, -step)
        kind = np.where(bridge, np.roll(kind, step), kind)
        kind = np.where(np.roll(bridge, step), np.roll(kind, step), kind)
        flagged = flagged | bridge | np.roll(bridge, step)
    return flagged, kind
