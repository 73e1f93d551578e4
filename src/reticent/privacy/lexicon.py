"""What public word lists and word statistics say of each word. See ``data/CREDITS.md``.

Stored models are weights on these traits, so the file is frozen with the model format's version.
"""

import unicodedata
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ENGLISH = Path(__file__).with_name("data") / "lexicon.npz"

#: The lists that hold a word, as bits.
GIVEN, FAMILY, TOWN, REGION, COUNTRY = 1, 2, 4, 8, 16
#: What a word most likely means when it has a capital. ``unknown`` has no word vector.
SENSES = ("unknown", "ordinary", "given", "family", "place", "firm", "medical", "people", "thing")
#: From this ``capitals`` up, a word is written with a capital more often than without.
MOSTLY_CAPITAL = 4

TRAITS = np.dtype(
    [
        ("lists", "u1"),
        ("sense", "u1"),
        # How sure the sense is, from 0 to 2.
        ("sureness", "u1"),
        # From 0, never seen, to 7, among the commonest few hundred words.
        ("frequency", "u1"),
        # From 1, hardly ever with a capital, to 6, nearly always; 7 for acronyms; 0 if unknown.
        ("capitals", "u1"),
        # Groups of words of like meaning, for the word in lower case and with capitals; or 0.
        ("lower_group", "u1"),
        ("capital_group", "u1"),
    ]
)


def fold(word: str) -> str:
    """The word without case or accents, so that every spelling of a name meets the others."""
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word.casefold().translate(_UNDECOMPOSED))
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf")).lower()


_UNDECOMPOSED = str.maketrans("\u0131łøđ\u2019\u2018", "ilod''")


def keys(folded: Sequence[str]) -> NDArray[np.uint32]:
    sums = (zlib.crc32(word.encode(errors="replace")) for word in folded)
    return np.fromiter(sums, np.uint32, len(folded))


def look_up(folded: Sequence[str], path: Path = ENGLISH) -> NDArray[np.void]:
    """Each word's ``TRAITS``: all zero for one that is not listed."""
    listed, columns = _load(path)
    wanted = keys(folded)
    rows = np.searchsorted(listed, wanted).clip(max=len(listed) - 1)
    found = columns[:, rows] * (listed[rows] == wanted)
    traits: NDArray[np.void] = np.ascontiguousarray(found.T).view(TRAITS)[:, 0]
    return traits


def is_ordinary(traits: NDArray[np.void]) -> NDArray[np.bool_]:
    """Which words are known, and mostly written in lower case."""
    return (traits["capitals"] > 0) & (traits["capitals"] < MOSTLY_CAPITAL)


@cache
def _load(path: Path) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    with np.load(path) as stored:
        return np.cumsum(stored["steps"], dtype=np.uint32), stored["columns"]
