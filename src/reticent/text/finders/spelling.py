"""Whether a word that no list has is spelled like medicine, and unlike any name or town."""

import zlib
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from reticent.text.finders.language import DATA

WEIGHTS = DATA / "spelling.npz"
BUCKETS = 1 << 17
#: A shorter word has too few letters to tell.
SHORTEST = 7


def buckets(word: str) -> list[int]:
    """Where the weights of its runs of two to five letters are."""
    marked = f"<{word}>".encode(errors="replace")
    runs = (marked[at : at + n] for n in range(2, 6) for at in range(len(marked) - n + 1))
    return [zlib.crc32(run) % BUCKETS for run in runs]


@lru_cache(1 << 16)
def looks_medical(folded: str) -> bool:
    if not (SHORTEST <= len(folded) <= 40 and folded.isalpha()):
        return False
    weights, threshold = _model()
    return int(weights[buckets(folded)].sum()) > threshold


@cache
def _model() -> tuple[NDArray[np.int8], int]:
    with np.load(WEIGHTS) as stored:
        return stored["weights"], int(stored["threshold"])
