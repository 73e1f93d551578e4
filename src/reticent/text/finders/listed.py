"""Names and towns that the word lists know, whatever stands around them."""

import re

import numpy as np

from reticent.privacy.lexicon import COUNTRY, FAMILY, GIVEN, REGION, SENSES, TOWN, look_up
from reticent.text.finders.harmless import before, takes_object
from reticent.text.finders.tagging import Opinion
from reticent.text.finders.tokens import Flags, Tokens
from reticent.text.finders.words import AILMENTS, GRAMMAR, ROLES
from reticent.text.finding import KINDS, LOCATION, PERSON

ALONE, IN_FULL = 0.5, 0.8

_RUN_TOGETHER = re.compile(r"([A-Z][a-z]{2,})(?:[A-Z]{1,2}[a-z]{2,}){1,2}\d*")


def opinion(tokens: Tokens) -> Opinion:
    """A word that is hardly ever anything but a name or a town, or a full name of listed parts."""
    lists, sense, capitals = map(tokens.trait, ("lists", "sense", "capitals"))
    sureness = tokens.trait("sureness")
    is_given, is_family, is_place = (sense == SENSES.index(s) for s in ("given", "family", "place"))
    personal = ~before(tokens, tokens.among(*AILMENTS.split()) & ~takes_object(tokens))
    free = personal & tokens.each(len(word) > 2 and word not in ROLES for word in tokens.folded)
    proper = free & np.isin(capitals, (5, 6))
    name = proper & (is_given | is_family) & (sureness == 2) & (lists & (GIVEN | FAMILY) > 0)
    # "with Will and Hope": a capital that neither a sentence nor a heading accounts for.
    lower = tokens.each(map(str.islower, tokens.words))
    stray = tokens.each(map(str.istitle, tokens.words)) & np.roll(lower, 1)
    wordlike = free & is_given & (sureness == 2) & (lists & GIVEN > 0) | tokens.among("will")
    name |= wordlike & stray & ~np.roll(tokens.is_capital, -1)
    town = proper & is_place & (sureness > 0) & (lists & (TOWN | REGION) > 0)
    town &= lists & COUNTRY == 0

    given = free & is_given & (lists & GIVEN > 0) & (tokens.is_capital | name)
    family = (lists & FAMILY > 0) & (tokens.is_capital | tokens.is_proper)
    full = given & np.roll(family & personal & ~tokens.in_role(*GRAMMAR), -1)
    full |= np.roll(full, 1) | _run_together(tokens)
    chance = np.maximum(ALONE * (name | town), IN_FULL * full, dtype=np.float32)
    return Opinion(chance, np.where(town & ~full, KINDS.index(LOCATION), KINDS.index(PERSON)))


def _run_together(tokens: Tokens) -> Flags:
    """A name without its space, as in a user name or a file name: AnnLee."""
    matches = {n: m for n, m in enumerate(map(_RUN_TOGETHER.fullmatch, tokens.words)) if m}
    first = look_up([match[1].lower() for match in matches.values()])
    flags = np.zeros(len(tokens.words), bool)
    flags[list(matches)] = (first["sense"] == SENSES.index("given")) & (first["lists"] & GIVEN > 0)
    return flags[tokens.codes]
