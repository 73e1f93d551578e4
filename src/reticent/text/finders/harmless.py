"""Words that look like names or numbers and identify nobody. They bar models, never patterns."""

import numpy as np

from reticent.privacy.lexicon import GIVEN
from reticent.text.finders.tokens import Flags, Tokens
from reticent.text.finders.words import AILMENTS, COMMON_EPONYMS, DRUG_ENDINGS, EPONYMS, UNITS

_DRUG_ENDINGS = tuple(DRUG_ENDINGS.split())


def cover(tokens: Tokens) -> Flags:
    contraction = np.roll(tokens.among("'"), -1) & np.roll(tokens.among("t"), -2)
    drug = tokens.each(word.endswith(_DRUG_ENDINGS) and len(word) > 7 for word in tokens.folded)
    given = (tokens.trait("lists") & GIVEN > 0) & (tokens.is_capital | tokens.is_proper)
    titled = tokens.in_role("title", "rank")
    # "Mr Parkinson's disease" and "Ann Gasparin" name people.
    personal = np.roll(given | titled, 1) | np.roll(titled, 2)
    label = tokens.among("mrn", "ssn", "dob")
    covered: Flags = contraction | label | _doses(tokens) | (drug | _eponyms(tokens)) & ~personal
    return covered


def before(tokens: Tokens, heads: Flags) -> Flags:
    """The words that a head follows, straight away or after a possessive."""
    possessive = np.roll(tokens.among("'"), -1)
    return np.roll(heads, -1) | possessive & (np.roll(heads, -2) | np.roll(heads, -3))


def takes_object(tokens: Tokens) -> Flags:
    """Where a word is a verb, as "sign" is in "have Lee sign the form"."""
    return np.roll(tokens.in_role("article", "pronoun", "possessive"), -1)


def _eponyms(tokens: Tokens) -> Flags:
    """The name in "Parkinson's disease" or "Foley catheter"."""
    ailments = tokens.among(*AILMENTS.split())
    named = before(tokens, ailments)
    eponyms = named & tokens.among(*EPONYMS.split())
    for head in COMMON_EPONYMS.keys() & tokens.folded:
        eponyms |= tokens.among(*COMMON_EPONYMS[head].split()) & before(tokens, tokens.among(head))
    return eponyms


def _doses(tokens: Tokens) -> Flags:
    """The figures of "0.5 mg". Units of one letter are left out, since initials look the same."""
    units = tokens.among(*(unit for unit in UNITS.split() if len(unit) > 1))
    figure = tokens.each(map(str.isdigit, tokens.folded))
    last = figure & np.roll(units & ~tokens.is_capital, -1)
    return last | figure & np.roll(tokens.among(".", ",", "-"), -1) & np.roll(last, -2)
