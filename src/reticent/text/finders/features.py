"""What the CRF sees of a token: aspects of it and of its neighbours, alone and in pairs."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reticent.privacy.lexicon import FAMILY, GIVEN, MOSTLY_CAPITAL, REGION, SENSES, TOWN
from reticent.text.finders.tokens import EDGE, Positions, Tokens


class Aspects(NamedTuple):
    """A token in several ways. An empty aspect says nothing, and no feature uses it."""

    #: Only these two hold letters of the text, and only those in a model's vocabulary count.
    word: str
    ending: str
    #: The word's closed class, or else its form.
    role: str
    #: Its capitals, digits or punctuation.
    form: str
    #: Its form, with what it is likely to mean.
    look: str
    gap: str
    sense: str
    lists: str
    usage: str
    group: str
    capital_group: str
    length: str


_NO_ASPECTS = Aspects._make("" for _ in Aspects._fields)
#: The aspects whose values come from the training text.
VOCABULARY = ("word", "ending")

#: How many tokens a template may look to either side.
REACH = len(EDGE)
#: Each names aspects and whose they are: ``role-1`` is the role of the token before.
TEMPLATES = (
    *("word-2", "word-1", "word+0", "word+1", "word+2", "ending+0"),
    *("role-2", "role-1", "role+0", "role+1", "role+2"),
    *("look-2", "look-1", "look+0", "look+1", "look+2"),
    *("group-1", "group+0", "group+1", "capital_group+0"),
    *("sense+0", "lists+0", "usage+0", "length+0", "lists-1", "lists+1", "usage-1", "usage+1"),
    *("look-1 look+0", "look+0 look+1", "role-1 look+0", "look+0 role+1", "role+0 form+0"),
    *("word-1 form+0", "form+0 word+1", "group-1 form+0", "form+0 group+1"),
    *("role-2 role-1", "role+1 role+2", "role-1 role+0", "role+0 role+1", "role-1 role+1"),
    *("form-1 form+0 form+1", "form-2 form-1 form+0", "form+0 form+1 form+2"),
    *("gap+0 form+0 gap+1", "word-2 form-1"),
)

_PART = re.compile(r"(\w+)([-+][012])")
_PUNCTUATION = {mark: mark for mark in ".,:-/(')@#"} | {
    **dict.fromkeys('"\u201c\u201d', "quote"),
    **dict.fromkeys("?!;", "stop"),
    "\n": "line",
    "\n\n": "paragraph",
    EDGE[0]: "edge",
}


def parts(template: str) -> list[tuple[str, int]]:
    return [(aspect, int(offset)) for aspect, offset in _PART.findall(template)]


def describe(tokens: Tokens) -> tuple[dict[str, Sequence[str]], Positions]:
    """Each aspect of each distinct token, and each token's place among those."""
    both = tokens.codes * 2 + tokens.is_caseless
    used = np.bincount(both) > 0
    words, traits = tokens.words, tokens.traits.tolist()
    rows = [
        _aspects(words[n], tokens.folded[n], tokens.roles[n], tokens.spaced[n], caseless, traits[n])
        for n, caseless in (divmod(code, 2) for code in np.flatnonzero(used).tolist())
    ]
    columns = dict(zip(Aspects._fields, zip(*rows, strict=True), strict=True))
    return dict(columns), (np.cumsum(used) - 1)[both]


@lru_cache(1 << 16)
def _aspects(
    word: str, folded: str, role: str, spaced: bool, caseless: bool, traits: tuple[int, ...]
) -> Aspects:
    gap = "space" if spaced and word != EDGE[0] else "none"
    if not folded.isalpha():
        form = _figure(folded) if word[0].isalnum() else _PUNCTUATION.get(folded, "symbol")
        return _NO_ASPECTS._replace(role=role or form, form=form, look=form, gap=gap)
    lists, sense, sureness, frequency, capitals, lower_group, capital_group = traits
    form = _case(word, caseless)
    proper = capitals >= MOSTLY_CAPITAL or not capitals
    as_proper = proper if form in ("lower", "any") else capitals > 2 or not lower_group
    group = f"C{capital_group}" if as_proper and capital_group else f"l{lower_group}"
    return Aspects(
        word=folded,
        ending=f"-{folded[-3:]}" if len(folded) > 5 and frequency < 4 else "",
        role=role or form,
        form=form,
        look=f"{form}:{_meaning(lists, sense, sureness, capitals)}",
        gap=gap,
        sense=f"{form}:{SENSES[sense]}{sureness}{'P' if proper else ''}",
        lists=f"{form}:{lists}{'P' if proper else ''}",
        usage=f"{form}:{capitals}:{frequency // 2}",
        group=group,
        capital_group=str(capital_group) if capital_group and (proper or word != folded) else "",
        length=f"{form}:{min(len(folded), 6)}{'' if word.isascii() else 'accent'}",
    )


def _case(word: str, caseless: bool) -> str:
    if len(word) == 1:
        return "letter" if caseless else "initial" if word.isupper() else "small"
    if caseless or word.lower() == word.upper():
        return "any"
    if word.isupper():
        return "upper" if len(word) > 4 else "acronym"
    return "lower" if word.islower() else "title" if word[0].isupper() else "mixed"


def _figure(folded: str) -> str:
    if not folded.isdigit():
        return "ordinal" if re.fullmatch(r"\d\d?(st|nd|rd|th)", folded) else "code"
    is_year = len(folded) == 4 and folded[:2] in ("19", "20")
    return "year" if is_year else f"digits{min(max(len(folded), 2), 6)}"


def _meaning(lists: int, sense: int, sureness: int, capitals: int) -> str:
    if 0 < capitals < MOSTLY_CAPITAL:
        is_name = lists & (GIVEN | FAMILY) and SENSES[sense] in ("given", "family")
        return "word or name" if is_name else "word"
    if sense and (sureness or not lists):
        return SENSES[sense]
    bits = {"place": REGION, "given": GIVEN, "family": FAMILY, "town": TOWN}
    return next((name for name, bit in bits.items() if lists & bit), "unknown")
