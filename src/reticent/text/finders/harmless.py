"""Words that look like names or numbers and identify nobody. They bar models, never patterns."""

import numpy as np

from reticent.privacy.lexicon import GIVEN
from reticent.text.finders.language import ENGLISH
from reticent.text.finders.tokens import Flags, Tokens
from reticent.text.finders.words import AILMENTS, COMMON_EPONYMS, DRUG_ENDINGS, EPONYMS, UNITS

_DRUG_ENDINGS = tuple(DRUG_ENDINGS.split())
_SCALES = "glasgow gleason barthel karnofsky apgar braden norton"


def cover(tokens: Tokens) -> Flags:
    if tokens.language is not ENGLISH:
        return _doses(tokens) | _clock_times(tokens) | _local_terms(tokens)
    contraction = np.roll(tokens.among("'"), -1) & np.roll(tokens.among("t"), -2)
    drug = tokens.each(word.endswith(_DRUG_ENDINGS) and len(word) > 7 for word in tokens.folded)
    given = (tokens.trait("lists") & GIVEN > 0) & (tokens.is_capital | tokens.is_proper)
    titled = tokens.in_role("title", "rank")
    # "Mr Parkinson's disease" and "Ann Gasparin" name people.
    personal = np.roll(given | titled, 1) | np.roll(titled, 2)
    label = tokens.among("mrn", "ssn", "dob")
    covered: Flags = (
        contraction
        | label
        | _doses(tokens)
        | _clock_times(tokens)
        | (drug | _eponyms(tokens)) & ~personal
    )
    return covered


def may_be_eponym(tokens: Tokens) -> Flags:
    """The words that stand where the name of an illness or a test would."""
    if tokens.language is ENGLISH:
        return before(tokens, tokens.among(*AILMENTS.split()) & ~takes_object(tokens))
    head, dash = tokens.in_role("ailment"), tokens.among("-")
    eponym = np.roll(head, 1) | np.roll(head, 2) & np.roll(tokens.in_role("of"), 1)
    compound = np.roll(dash, -1) & np.roll(head, -2)
    eponym |= compound | np.roll(dash, -1) & np.roll(compound, -2)
    # "Ziehl-Neelsen", "Epstein Barr"
    either: Flags = eponym | np.roll(eponym, 2) & np.roll(dash, 1)
    either |= np.roll(eponym & tokens.is_capital, 1)
    return either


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


def _local_terms(tokens: Tokens) -> Flags:
    """Unlisted words that have a dose somewhere, the best known eponyms, and labels."""
    units = "mg", "mcg", "\u03bcg"
    glued = tokens.each(word[:1].isdigit() and word.endswith(units) for word in tokens.folded)
    dose = glued | _doses(tokens) & np.roll(tokens.among(*units), -1)
    cue = tokens.in_role("title", "degree", "rank", "kin", "name", "human")
    cue |= (tokens.trait("lists") & GIVEN > 0) & tokens.is_proper
    personal = np.roll(cue, 1) | np.roll(cue, 2) & np.roll(tokens.among(".", ":"), 1)
    drug = np.roll(dose, -1) & (tokens.trait("lists") == 0) & ~personal
    figure = tokens.each(len(word) <= 3 and word.isdigit() for word in tokens.folded)
    scale = tokens.among(*_SCALES.split()) & np.roll(figure, -1)
    label = tokens.among(*tokens.language.cues["id"].split()) & np.roll(tokens.among(":"), -1)
    terms: Flags = glued | label | (tokens.namesakes(drug) | scale) & ~personal
    return terms


def _clock_times(tokens: Tokens) -> Flags:
    """The figures of "10:34"."""
    figure = tokens.each(len(word) <= 2 and word.isdigit() for word in tokens.folded)
    glued = ~tokens.is_spaced
    colon = tokens.among(":") & glued & np.roll(figure, 1) & np.roll(figure & glued, -1)
    return colon | np.roll(colon, 1) | np.roll(colon, -1)


def _doses(tokens: Tokens) -> Flags:
    """The figures of "0.5 mg". Units of one letter are left out, since initials look the same."""
    units = tokens.among(*(unit for unit in UNITS.split() if len(unit) > 1))
    figure = tokens.each(map(str.isdigit, tokens.folded))
    last = figure & np.roll(units & ~tokens.is_capital, -1)
    return last | figure & np.roll(tokens.among(".", ",", "-"), -1) & np.roll(last, -2)
