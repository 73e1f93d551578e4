"""What the finders know of a language: its closed classes of words, and its lexicon."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from reticent.privacy import lexicon
from reticent.privacy.lexicon import fold
from reticent.text.finders import words

DATA = Path(__file__).with_name("data")
#: The lengths of the endings that a lexicon may hold, under a leading hyphen. Longest first.
ENDINGS = range(9, 2, -1)
#: A word has at least so many letters before an ending or a head.
SHORTEST_STEM = 3


@dataclass(frozen=True, eq=False)
class Language:
    """Words are given with spaces between them. Their case and accents do not count."""

    code: str
    name: str
    #: The words of each role; one in two takes the later. A stored model's weights rest on them.
    classes: Mapping[str, str]
    #: The endings that give a compound its role, as "straße" does.
    heads: Mapping[str, str] = field(default_factory=dict)
    #: The words that patterns look for, by what they announce.
    cues: Mapping[str, str] = field(default_factory=dict)
    capitalizes_nouns: bool = False

    @cached_property
    def roles(self) -> dict[str, str]:
        return _by_word(self.classes)

    def role(self, folded: str) -> str:
        """Empty for a word of no closed class."""
        if folded in self.roles or not folded.endswith(self._endings):
            return self.roles.get(folded, "")
        heads = (head for head in self._endings if folded[SHORTEST_STEM:].endswith(head))
        return self._heads.get(next(heads, ""), "")

    def head(self, word: str) -> str:
        """The end of a compound that gives it its role, as it is written; or nothing."""
        endings = (word[n:] for n in range(SHORTEST_STEM, len(word)))
        return next((ending for ending in endings if fold(ending) in self._heads), "")

    def roles_of(self, folded: Sequence[str]) -> list[str]:
        return [
            *(map(self.role, folded) if self.heads else map(self.roles.get, folded, repeat("")))
        ]

    def look_up(self, folded: Sequence[str]) -> NDArray[np.void]:
        """Each word's traits. Outside English, an unlisted word has those of its ending."""
        if self is ENGLISH:
            return lexicon.look_up(folded)
        path = DATA / f"{self.name.lower()}.npz"
        traits = lexicon.look_up(folded, path)
        unlisted = np.flatnonzero((traits["sense"] == 0) & (traits["lists"] == 0)).tolist()
        if not unlisted:
            return traits
        owners = [(n, k) for n in unlisted for k in ENDINGS if len(folded[n]) >= k + SHORTEST_STEM]
        endings = lexicon.look_up([f"-{folded[n][-k:]}" for n, k in owners], path)
        known = np.flatnonzero(endings["sense"])
        places, longest = np.unique([owners[n][0] for n in known.tolist()], return_index=True)
        traits[places.astype(np.intp)] = endings[known[longest]]
        return traits

    @cached_property
    def _heads(self) -> dict[str, str]:
        return _by_word(self.heads)

    @cached_property
    def _endings(self) -> tuple[str, ...]:
        return tuple(sorted(self._heads, key=len, reverse=True))


def _by_word(classes: Mapping[str, str]) -> dict[str, str]:
    return {fold(word): role for role, listed in classes.items() for word in listed.split()}


ENGLISH = Language("en", "English", words.CLASSES)
