"""The words that surrogates are made of in each language, and those that they keep."""

import hashlib
import string
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module

import numpy as np

from reticent.core.arrays import Words
from reticent.text.finders.language import ENGLISH, Language
from reticent.text.terms import fold

_TITLES = "mr mrs ms miss mx dr prof professor doctor sir dame jr sr md rn phd and"
_SORTS = """
    the of and for at in on de street road rd st avenue ave lane ln drive dr boulevard blvd way
    court ct place square apt suite unit floor box city town county district state province region
    hospital clinic medical health center centre care university college school institute department
    ministry office police bank company group inc ltd llc plc gmbh corp co
"""
_SORT_ROLES = "street flat area clinic medical ward body company of article and in on"
_NAME_LISTS = {"en": "en_US", "es": "es_ES", "de": "de_DE", "fr": "fr_FR"}
#: A made-up place is a start and an end.
_PLACES = {
    "en": (
        """alder ash birch black bright brook clear cold crane deer elm fair fern glen green hart
        hazel high holly iron king lark long maple marsh mill moor oak pine raven red rock rose
        silver stone thorn well white willow wood""",
        """borough bourne bridge bury by combe crest dale field ford gate ham haven hurst ley mere
        mont port ridge stead stow ton vale wick worth""",
    ),
    "es": (
        """aldea campo casa castro cerro cueva fuente loma mata monte nava olmo peña pino pozo
        prado puente puerto ribera río roble sierra soto torre valde valle vega venta villa""",
        "alba bella blanca clara dorada fría grande honda larga llana luenga mayor nueva real seca",
    ),
    "de": (
        """ahorn alten birken buchen eichen erlen eschen falken finken fuchs hasel hirsch hohen
        kirsch lerchen linden mühlen neuen raben rosen sonnen stein tannen ulmen weiden wiesen""",
        "au bach berg born bruck burg dorf feld furt hagen hain hausen heim hofen rode stedt tal",
    ),
    "fr": (
        """aigre beau belle blanc bois bourg champ château clair fonte franc grand haute longue
        mont neuve noir pierre pont pré roche rouge sainte val vert vieux ville""",
        "bois bourg champ combe court fleur fort lac lieu mare mont pré rive roche val ville",
    ),
}


class Pool:
    """Words to choose from. Each value ranks them all, so a new word changes few choices."""

    def __init__(self, words: Mapping[str, float] | Sequence[str]) -> None:
        shares = words if isinstance(words, Mapping) else dict.fromkeys(words, 1 / len(words))
        # A word stands in for one word.
        self.words = sorted(word for word in shares if word.isalpha())
        #: How common each is.
        self.shares = {fold(word): share for word, share in shares.items()}
        digests = b"".join(hashlib.sha256(word.encode()).digest()[:8] for word in self.words)
        self._marks: Words = np.frombuffer(digests, "<u8")

    def choose(self, draw: bytes, unlike: str) -> str:
        salt, factor = np.frombuffer(draw[:16], "<u8")
        ranks = (self._marks ^ salt) * (factor | np.uint64(1))
        while fold(self.words[best := int(ranks.argmax())]) == unlike:
            ranks[best] = 0
        return self.words[best]


@cache
def pools(language: Language) -> dict[str, Pool]:
    names = import_module(f"faker.providers.person.{_NAME_LISTS[language.code]}").Provider
    starts, ends = map(str.split, _PLACES[language.code])
    places = [s + e for s in starts for e in ends if s != e]
    return {
        "female": Pool(names.first_names_female),
        "male": Pool(names.first_names_male),
        "family": Pool(names.last_names),
        "place": Pool(places),
        "letter": Pool(list(string.ascii_lowercase)),
    }


@cache
def titles(language: Language) -> frozenset[str]:
    """The words of a name that stay."""
    return frozenset((_TITLES if language is ENGLISH else "dr prof pd").split())


@cache
def sorts(language: Language) -> frozenset[str]:
    """What says the sort of a place or body, and not which one."""
    if language is ENGLISH:
        return frozenset(_SORTS.split())
    roles = _SORT_ROLES.split()
    return frozenset(["c", *(word for word, role in language.roles.items() if role in roles)])
