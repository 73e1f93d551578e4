"""Names and towns that the word lists know, whatever stands around them."""

import re

import numpy as np

from reticent.privacy.lexicon import COUNTRY, FAMILY, GIVEN, REGION, SENSES, TOWN, look_up
from reticent.text.finders.harmless import may_be_eponym
from reticent.text.finders.language import ENGLISH
from reticent.text.finders.tagging import Opinion
from reticent.text.finders.tokens import Flags, Tokens
from reticent.text.finders.words import GRAMMAR
from reticent.text.finding import KINDS, LOCATION, PERSON

ALONE, IN_FULL = 0.5, 0.8

_RUN_TOGETHER = re.compile(r"([A-Z][a-z]{2,})(?:[A-Z]{1,2}[a-z]{2,}){1,2}\d*")


def opinion(tokens: Tokens) -> Opinion:
    """A word that is hardly ever anything but a name or a town, or a full name of listed parts."""
    lists, sense, capitals = map(tokens.trait, ("lists", "sense", "capitals"))
    sureness = tokens.trait("sureness")
    is_given, is_family, is_place = (sense == SENSES.index(s) for s in ("given", "family", "place"))
    personal = ~may_be_eponym(tokens)
    free = personal & tokens.each(len(word) > 2 for word in tokens.folded) & tokens.in_role("")
    if tokens.language is not ENGLISH:
        # Among small letters, "EVA" is a scale of pain.
        free &= tokens.is_caseless | ~tokens.each(len(w) < 5 and w.isupper() for w in tokens.words)
    proper = free & np.isin(capitals, (5, 6))
    name = proper & (is_given | is_family) & (sureness == 2) & (lists & (GIVEN | FAMILY) > 0)
    # "with Will and Hope": a capital that neither a sentence nor a heading accounts for.
    lower = tokens.each(map(str.islower, tokens.words))
    stray = tokens.each(map(str.istitle, tokens.words)) & np.roll(lower, 1)
    wordlike = free & is_given & (sureness == 2) & (lists & GIVEN > 0) | tokens.among("will")
    if not tokens.language.capitalizes_nouns:
        name |= wordlike & stray & ~np.roll(tokens.is_capital, -1)
    town = proper & is_place & (sureness > 0) & (lists & (TOWN | REGION) > 0)
    town &= lists & COUNTRY == 0

    given = free & is_given & (lists & GIVEN > 0) & (tokens.is_capital | name)
    family = (lists & FAMILY > 0) & (tokens.is_capital | tokens.is_proper)
    full = given & np.roll(family & personal & ~tokens.in_role(*GRAMMAR), -1)
    full |= np.roll(full, 1) | _run_together(tokens)
    if tokens.language is not ENGLISH:
        full = (full | _given_and_unknown(tokens, free)) & tokens.in_role("", "may")
    chance = np.maximum(ALONE * (name | town), IN_FULL * full, dtype=np.float32)
    return Opinion(chance, np.where(town & ~full, KINDS.index(LOCATION), KINDS.index(PERSON)))


def _given_and_unknown(tokens: Tokens, free: Flags) -> Flags:
    """A given name with a capital after it that no ordinary word accounts for."""
    sense = tokens.trait("sense")
    word = free & tokens.is_capital & tokens.is_proper & (sense != SENSES.index("medical"))
    word &= tokens.each(map(str.istitle, tokens.words))
    given = free & tokens.is_capital & (tokens.trait("lists") & GIVEN > 0)
    given &= np.roll(tokens.is_word | tokens.among(","), 1)
    given |= word & ((sense == SENSES.index("given")) | (tokens.trait("lists") & GIVEN > 0))
    first = given & np.roll(word, -1)
    both: Flags = first | np.roll(first, 1)
    return both


def _run_together(tokens: Tokens) -> Flags:
    """A name without its space, as in a user name or a file name: AnnLee."""
    matches = {n: m for n, m in enumerate(map(_RUN_TOGETHER.fullmatch, tokens.words)) if m}
    first = look_up([match[1].lower() for match in matches.values()])
    flags = np.zeros(len(tokens.words), bool)
    flags[list(matches)] = (first["sense"] == SENSES.index("given")) & (first["lists"] & GIVEN > 0)
    return flags[tokens.codes]
