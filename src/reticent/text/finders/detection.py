"""Which language a text is in."""

import gzip
import json
import re
from collections import Counter
from functools import cache, lru_cache

from reticent.privacy.lexicon import fold, is_ordinary
from reticent.text.finders.language import DATA, ENGLISH, Language
from reticent.text.finders.locales import LANGUAGES
from reticent.text.finders.medicine import is_term

TELLING_WORDS = DATA / "languages.json.gz"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: The commonest words of each language that its neighbours do not have.
_COMMONEST = {
    "en": _words("""
        the and to were are be been with for that this it he she they you his her their has have
        had not at by from or but would which who there what my your is of we
    """),
    "es": _words("y los las con fue hay sin pero muy tras sus su el año años ya hasta según"),
    "de": _words("""
        und ist nicht mit von zu dem ein eine einer einem auf für wurde bei im sich wir sie nach
        kein keine vom zur ich der das
    """),
    "fr": _words("""
        les une est et du au aux dans pour avec sur pas elle cette nous vous été ses le je sont
    """),
}
#: Those of other languages in Latin letters.
_OTHERS = _words("""
    di che è della gli non sono nel alla per dei delle più não uma um com os em foi ao da dos na
    pelo pela são seu sua amb els són és dels però això va het een van niet op zijn voor te och
    att är på som det og ikke til av się nie jest że ve bir bu için și în cu yang dan unha coa
    degli nella sul sulla anche viene essere questo questa più dal dalla nei fu
    também já muito pelos nas aos às isso essa esse foram após até uit werd aan ook
    naar bij wordt hij deze dat maar przez oraz jako dla który roku
""")
_OTHER_LETTERS = frozenset("ãõìòåøæłąęśżźćńčřšžěůőűğşțășđ")
#: These stand in names too, in a text of any language.
_IN_NAMES = _words("de del la las los el le les du des von der den van di da dos della ben al")
_WORD = re.compile(r"(?<![\w@/.#-])[^\W\d_]++(?![\w@/-]|\.\w)")
_LETTER = re.compile(r"[^\W\d_]")
_LAST_LATIN, _VIETNAMESE = "\u02ff", ("\u1e00", "\u1eff")
#: A long text is judged by passages of this length, from its start, middle and end.
_PASSAGE = 700
#: Less evidence than this is no verdict: a name or a quotation would decide it.
_LEAST_OTHERS, _LEAST_UNKNOWN, _LEAST_LETTERS = 2, 8, 8
#: A text is English without more ado if one word in so many is among its commonest.
_PLAINLY = 6
#: What a word that may be part of a name counts for, and what an English word does.
_NAME_VOTE, _ENGLISH_VOTE = 0.3, 1.5
_fold = lru_cache(1 << 16)(fold)


def language_of(text: str) -> Language | None:
    """None for a language that the finders do not read. A text that shows none is English."""
    if len(text) > 3 * _PASSAGE:
        middle = (len(text) - _PASSAGE) // 2
        text = " ".join([text[:_PASSAGE], text[middle : middle + _PASSAGE], text[-_PASSAGE:]])
    if not text.isascii() and _in_another_script(text):
        return None
    # Capitals mark names and acronyms, unless all is in capitals.
    words = _WORD.findall(text.lower() if text.isupper() else text)
    if _PLAINLY * sum(map(_COMMONEST[ENGLISH.code].__contains__, words)) >= len(words):
        return ENGLISH
    language = _likeliest({_fold(word) for word in words})
    return None if _is_another(Counter(words), language) else language


def read_as(text: str, code: str = "") -> Language:
    """The language of that code, or else the text's own, or else English."""
    return LANGUAGES.get(code) or language_of(text) or ENGLISH


def _likeliest(words: set[str]) -> Language:
    telling = _telling()
    english = words & telling[ENGLISH.code]
    # "Suite" is commoner in French, but English addresses have it too.
    shared = english | {word for word in words if len(word) > 3 and word in ENGLISH.roles}
    own = {code: (words & known) - shared for code, known in telling.items()}
    votes = {
        code: len(found - _IN_NAMES) + _NAME_VOTE * len(found & _IN_NAMES)
        for code, found in own.items()
    }
    best = max(votes, key=votes.__getitem__)
    against = _ENGLISH_VOTE * len(english - telling[best])
    # One word tells only if it is a label or a title, as in "Nom : Dupont".
    telling_words = own[best] - _IN_NAMES
    enough = len(telling_words) > 1 or not telling_words.isdisjoint(LANGUAGES[best].roles)
    return LANGUAGES[best] if enough and votes[best] > against else ENGLISH


def _is_another(words: Counter[str], likeliest: Language) -> bool:
    """By its commonest words, or for a language with no list, by its unknown ones."""
    own = sum(count for word, count in words.items() if word.lower() in _COMMONEST[likeliest.code])
    others = (words.keys() & _OTHERS) - _telling()[likeliest.code]
    others |= {word for word in words if word.islower() and not _OTHER_LETTERS.isdisjoint(word)}
    least = _LEAST_OTHERS + (likeliest is ENGLISH)
    if len(others) >= least and others - _IN_NAMES and sum(words[w] for w in others) > own:
        return True
    lower = [word for word in words if word.islower() and len(word) > 3]
    if len(lower) < _LEAST_UNKNOWN or own * 10 > words.total():
        return False
    traits = likeliest.look_up([*map(_fold, lower)])
    known = is_ordinary(traits) & (traits["frequency"] > (1 if likeliest is ENGLISH else 2))
    if likeliest is ENGLISH:
        known &= [word.isascii() for word in lower]
    unknown = sum(not (listed or is_term(word)) for word, listed in zip(lower, known, strict=True))
    return unknown >= _LEAST_UNKNOWN and unknown > 0.6 * len(lower)


def _in_another_script(text: str) -> bool:
    if max(text) <= _LAST_LATIN:
        return False
    letters = _LETTER.findall(text)
    other = sum(c > _LAST_LATIN and not _VIETNAMESE[0] <= c <= _VIETNAMESE[1] for c in letters)
    return other >= _LEAST_LETTERS and 2 * other > len(letters)


@cache
def _telling() -> dict[str, frozenset[str]]:
    """Each language's common words, without accents. A word may be in several."""
    stored = json.loads(gzip.decompress(TELLING_WORDS.read_bytes()))
    return {code: _words(words) for code, words in stored.items()}
