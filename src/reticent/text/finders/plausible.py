"""Outside English, what a model found must look like its kind, or the model must be sure."""

import numpy as np

from reticent.privacy.lexicon import FAMILY, GIVEN, REGION, SENSES, TOWN
from reticent.text.finders.harmless import may_be_eponym
from reticent.text.finders.spelling import looks_medical
from reticent.text.finders.tokens import Tokens
from reticent.text.finding import DATE, LOCATION, ORGANIZATION, PERSON, Finding

#: The score that a finding needs if nothing in it looks like its kind, if a word of it is merely
#: unknown, and if it stands where an illness's name would.
_UNLIKELY, _UNKNOWN, _EPONYM = 0.9, 0.5, 0.9


def plausible(tokens: Tokens, found: list[Finding]) -> list[Finding]:
    lists, sense = tokens.trait("lists"), tokens.trait("sense")
    word = tokens.each(len(word) > 2 and word.isalpha() for word in tokens.folded)
    word &= (tokens.is_capital | tokens.is_caseless) & tokens.in_role("", "may", "saint")
    unknown = word & tokens.is_proper & (sense != SENSES.index("medical"))
    unknown &= ~tokens.where(unknown & (lists == 0), looks_medical)
    named = unknown & np.isin(sense, [SENSES.index(s) for s in ("given", "family", "place")])
    named |= word & (lists & (GIVEN | FAMILY | TOWN | REGION) > 0) & tokens.is_proper
    # A surname that is also a word needs the context to agree.
    unknown |= word & (lists > 0)
    postcode = tokens.each(len(word) == 5 and word.isdigit() for word in tokens.folded)
    postcode &= np.roll(tokens.is_capital | tokens.is_caseless, -1)
    year = tokens.each(len(word) == 4 and "1900" <= word < "2100" for word in tokens.folded)
    # By itself, "cours" or "plaza" is an ordinary word.
    numbered = tokens.each(map(str.isdigit, tokens.folded)) | tokens.is_capital
    street = tokens.in_role("street", "flat") & (np.roll(numbered, -1) | np.roll(numbered, 1))
    signs = {
        PERSON: named,
        LOCATION: named | postcode | street,
        ORGANIZATION: named,
        DATE: year | tokens.in_role("month", "may"),
    }
    eponym = may_be_eponym(tokens)
    kept = []
    for finding, first, after in zip(found, *tokens.touched(f[:2] for f in found), strict=True):
        if finding.kind == PERSON and eponym[first]:
            least = _EPONYM
        elif finding.kind not in signs or signs[finding.kind][first:after].any():
            least = 0.0
        else:
            least = _UNKNOWN if finding.kind != DATE and unknown[first:after].any() else _UNLIKELY
        if finding.score >= least:
            kept.append(finding)
    return kept
