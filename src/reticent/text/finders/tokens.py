"""Text cut once into words and marks. Whatever can be is then worked out once a distinct word."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import count

import numpy as np
from numpy.typing import NDArray

from reticent.privacy.lexicon import fold, is_ordinary
from reticent.text.finders.language import ENGLISH, Language

#: Stands around each document, as wide as the CRF looks, so that none sees into the next.
EDGE = "\0\0"
#: Combining accents, the soft hyphen and the zero-width joiners, which do not end a word.
MARKS = "\u0300-\u036f\u00ad\u200b-\u200d"
#: A Latin, Greek or Cyrillic capital. Ranges compile far quicker than a list, at the price of
#: taking in the rarer small letters, which alternate with their capitals.
CAPITAL = "(?-i:[A-Z\xc0-\xd6\xd8-\xde\u0100-\u024f\u0386-\u03ab\u0400-\u042f\u0460-\u052f])"
LONGEST_SENTENCE = 100

_WORD = rf"[^\W_]++(?:[{MARKS}]++[^\W_]*+)*+"
# A piece is a token with the spaces before it, so the pieces' lengths add up to the offsets.
_PIECE = re.compile(rf"[^\S\n]*+(?:{_WORD}|\n\s*+|\S)")

Flags = NDArray[np.bool_]
Positions = NDArray[np.intp]


class Tokens:
    """The tokens of a text that begins and ends with ``EDGE``.

    Lists have an entry for each distinct piece, and ``codes`` gives each token's place in them.
    """

    def __init__(self, text: str, language: Language = ENGLISH) -> None:
        pieces = _PIECE.findall(text)
        distinct: defaultdict[str, int] = defaultdict(count().__next__)
        self.text, self.language = text, language
        self.codes = np.fromiter(map(distinct.__getitem__, pieces), np.intp, len(pieces))
        self.words = [piece.lstrip() or _line_break(piece) for piece in distinct]
        self.folded = list(map(fold, self.words))
        self.traits = language.look_up(self.folded)
        self.roles = language.roles_of(self.folded)
        self.spaced = [piece[0].isspace() for piece in distinct]
        self.ends = np.cumsum(np.fromiter(map(len, distinct), np.intp)[self.codes])
        self.starts = self.ends - np.fromiter(map(len, self.words), np.intp)[self.codes]

    def __len__(self) -> int:
        return len(self.codes)

    def each(self, flags: Iterable[object]) -> Flags:
        """A flag of each distinct piece, as a flag of each token."""
        return np.fromiter(flags, np.bool_, len(self.words))[self.codes]

    def where(self, chosen: Flags, test: Callable[[str], bool]) -> Flags:
        """The chosen tokens that pass a test of their folded word, which the others are spared."""
        passed, codes = np.zeros(len(self.words), bool), np.unique(self.codes[chosen])
        passed[codes] = [test(self.folded[code]) for code in codes.tolist()]
        return chosen & passed[self.codes]

    def namesakes(self, flags: Flags) -> Flags:
        """The tokens that have a flagged token's word, in the same document."""
        if not flags.any():
            return flags
        keys = self._numbered_words[1] + len(self.words) * np.cumsum(self.is_edge)
        return np.isin(keys, keys[flags])

    def among(self, *words: str) -> Flags:
        return _chosen(words, *self._numbered_words)

    @cached_property
    def _numbered_words(self) -> tuple[dict[str, int], Positions]:
        return self._numbered(self.folded)

    @cached_property
    def _numbered_roles(self) -> tuple[dict[str, int], Positions]:
        return self._numbered(self.roles)

    def _numbered(self, values: list[str]) -> tuple[dict[str, int], Positions]:
        """A number for each of the pieces' values, and each token's."""
        numbers = {value: n for n, value in enumerate(dict.fromkeys(values))}
        return numbers, np.fromiter(map(numbers.__getitem__, values), np.intp)[self.codes]

    def trait(self, name: str) -> NDArray[np.uint8]:
        """One of the lexicon's traits, for each token."""
        values: NDArray[np.uint8] = self.traits[name][self.codes]
        return values

    def in_role(self, *roles: str) -> Flags:
        return _chosen(roles, *self._numbered_roles)

    def within(self, spans: Iterable[tuple[int, int]]) -> Flags:
        """Which tokens the spans of characters touch."""
        first, after = self.touched(spans)
        size = len(self) + 1
        depth = np.cumsum(np.bincount(first, minlength=size) - np.bincount(after, minlength=size))
        return depth[:-1] > 0

    def touched(self, spans: Iterable[tuple[int, int]]) -> tuple[Positions, Positions]:
        """For each span of characters, its first token and the one after its last."""
        starts, ends = np.array(list(spans), np.intp).reshape(-1, 2).T
        return np.searchsorted(self.ends, starts, "right"), np.searchsorted(self.starts, ends)

    @cached_property
    def is_word(self) -> Flags:
        return self.each(word[0].isalnum() for word in self.words)

    @cached_property
    def is_alphabetic(self) -> Flags:
        return self.each(map(str.isalpha, self.folded))

    @cached_property
    def is_proper(self) -> Flags:
        """Where a word is no ordinary word of the language."""
        return ~is_ordinary(self.traits)[self.codes]

    @cached_property
    def is_edge(self) -> Flags:
        return self.among(EDGE[0])

    @cached_property
    def is_break(self) -> Flags:
        return self.among("\n", "\n\n")

    @cached_property
    def is_spaced(self) -> Flags:
        return self.each(self.spaced)

    @cached_property
    def opens_sentence(self) -> Flags:
        # A full stop after a short word or a title may be an abbreviation's.
        plain = self.each(len(word) > 3 for word in self.folded) & self.in_role("")
        stop = self.among(".", "?", "!") & np.roll(plain, 1) & np.roll(self.is_spaced, -1)
        return self.is_edge | np.roll(stop | self.is_edge | self.among("\n\n"), 1)

    @cached_property
    def chains(self) -> Positions:
        """The first token of each stretch that the CRF labels as one."""
        places = np.arange(len(self))
        since = places - np.maximum.accumulate(places * self.opens_sentence)
        return np.flatnonzero(since % LONGEST_SENTENCE == 0)

    @cached_property
    def is_caseless(self) -> Flags:
        """Where capitals tell nothing: in a sentence without any, or a line of nothing else."""
        upper = self.each(word != word.lower() for word in self.words)
        lower = self.each(word != word.upper() for word in self.words)
        lines = self.opens_sentence | self.is_break
        return _none_in(self.opens_sentence, upper) | _none_in(lines, lower)

    @cached_property
    def is_capital(self) -> Flags:
        """Where a word begins with a capital that tells something."""
        return self.each(word[0].isupper() for word in self.words) & ~self.is_caseless


def split_words(text: str) -> tuple[str, ...]:
    """The words of a short text, without case or accents."""
    return tuple(map(fold, re.findall(_WORD, text)))


def _chosen(values: Iterable[str], numbers: dict[str, int], codes: Positions) -> Flags:
    chosen = np.zeros(len(numbers), bool)
    chosen[[numbers[value] for value in values if value in numbers]] = True
    return chosen[codes]


def _line_break(piece: str) -> str:
    return "\n" * min(piece.count("\n"), 2)


def _none_in(opens: Flags, flags: Flags) -> Flags:
    some: Flags = np.logical_or.reduceat(flags, np.flatnonzero(opens))
    return ~some.take(np.cumsum(opens) - 1)
