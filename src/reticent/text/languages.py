"""Whether a text is in a language that the finders do not read."""

import re
from collections import Counter
from functools import lru_cache

from reticent.privacy.lexicon import fold, is_ordinary, look_up
from reticent.text.finders.medicine import is_term


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ENGLISH = _words("""
    the and of to is was were are be been with for that this it he she they we you his her their
    has have had not on at by from or but will would which who there what my your i in
""")
#: The commonest words of languages in Latin letters, less those that English text has too.
_FOREIGN = _words("""
    el los las una que por con para del su sus se es fue y en lo la de como tras sin der die das
    und ist nicht mit von zu den dem des ein eine einer einem auf für wurde bei im sich wir sie
    nach kein keine vom zur le les une est et du au aux dans pour avec sur qui pas il elle ce
    cette nous vous été ses di che è della gli non sono nel alla ha não uma com os em foi ao da
    dos het een van niet op zijn voor te och att är på som det og ikke til av się nie na jest że
    ve bir bu için și în cu yang dan
""")
_WORD = re.compile(r"(?<![\w@/.#'\u2019-])[^\W\d_]+(?![\w@/-]|\.\w)")
_LETTER = re.compile(r"[^\W\d_]")
_LAST_LATIN, _VIETNAMESE = "\u02ff", ("\u1e00", "\u1eff")
#: A long text is judged by passages of this length, from its start, middle and end.
_PASSAGE = 700
#: Less evidence than this is no verdict: a name or a quotation would decide it.
_LEAST_FOREIGN, _LEAST_UNKNOWN, _LEAST_LETTERS = 3, 8, 8


def is_foreign(text: str) -> bool:
    """By its script, its commonest words, or for a language with no list, its unknown words."""
    if len(text) > 3 * _PASSAGE:
        middle = (len(text) - _PASSAGE) // 2
        text = " ".join([text[:_PASSAGE], text[middle : middle + _PASSAGE], text[-_PASSAGE:]])
    if not text.isascii() and _in_another_script(text):
        return True
    # Capitals mark names and acronyms, unless all is in capitals.
    words = Counter(_WORD.findall(text.lower() if text.isupper() else text))
    english = sum(count for word, count in words.items() if word.lower() in _ENGLISH)
    foreign = words.keys() & _FOREIGN
    if len(foreign) >= _LEAST_FOREIGN and sum(words[word] for word in foreign) > 2 * english:
        return True
    lower = [word for word in words if word.islower() and len(word) > 3]
    if len(lower) < _LEAST_UNKNOWN or english * 10 > words.total():
        return False
    unknown = sum(not _is_english(word) for word in lower)
    return unknown >= _LEAST_UNKNOWN and unknown > 0.7 * len(lower)


def _in_another_script(text: str) -> bool:
    letters = _LETTER.findall(text)
    other = sum(c > _LAST_LATIN and not _VIETNAMESE[0] <= c <= _VIETNAMESE[1] for c in letters)
    return other >= _LEAST_LETTERS and 2 * other > len(letters)


@lru_cache(1 << 16)
def _is_english(word: str) -> bool:
    traits = look_up([fold(word)])
    known = is_ordinary(traits)[0] and traits["frequency"][0] > 1
    return word.isascii() and (bool(known) or is_term(word))
