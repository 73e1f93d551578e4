"""Runs patterns. Each is tried only at the tokens that can anchor it, so plain prose is cheap."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from reticent.text.finders.tokens import Tokens
from reticent.text.finding import Finding

_FARTHEST_BACK = 256
_WORD_LIST = re.compile(r"(?:(?:\(\?:[\w|]+\)|[\w#@]+)(?:\||\Z))+")


@dataclass(frozen=True)
class Rule:
    """A pattern, without regard to case. A group named ``it`` is the part to report; a match
    without that group is text to pass over.

    To keep time linear, a pattern either fails within a bounded length or succeeds.
    """

    kind: str
    score: float
    reason: str
    #: The tokens at which to try it, as a pattern for the whole token in lower case.
    anchor: str
    pattern: str
    _: KW_ONLY
    #: What may lie between the match's start and the anchor, as a pattern read backwards.
    back: str = ""
    #: Decides on a match: None drops it, and a finding may be an amended one.
    check: Callable[[Finding, str], Finding | None] | None = None

    @cached_property
    def _compiled(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        return re.compile(self.pattern, re.IGNORECASE), re.compile(self.back, re.IGNORECASE)

    def find(self, text: str, anchors: list[int]) -> Iterator[Finding]:
        pattern, back = self._compiled
        part = pattern.groupindex.get("it", 0)
        done = 0
        for start in anchors:
            if start < done:
                continue
            if self.back and (
                run := back.match(text[max(done, start - _FARTHEST_BACK) : start][::-1])
            ):
                start -= run.end()
            if match := pattern.match(text, start):
                done = match.end()
                if match[part] is None:
                    continue
                found = Finding(*match.span(part), self.kind, self.score, self.reason)
                if checked := self.check(found, match[part]) if self.check else found:
                    yield checked


class Rules:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        # Most anchors are lists of words, which a dictionary knows sooner than a pattern.
        self._by_word: dict[str, list[int]] = {}
        by_pattern: dict[str, list[int]] = {}
        for n, rule in enumerate(rules):
            if _WORD_LIST.fullmatch(rule.anchor):
                for word in set(re.findall(r"[\w#@]+", rule.anchor)):
                    self._by_word.setdefault(word, []).append(n)
            else:
                by_pattern.setdefault(rule.anchor, []).append(n)
        self._by_pattern = [(re.compile(anchor), own) for anchor, own in by_pattern.items()]
        self._any = re.compile("|".join(by_pattern))
        self._anchored = lru_cache(1 << 16)(self._numbers)

    def _numbers(self, word: str) -> list[int]:
        """Of the rules that the word anchors."""
        listed = self._by_word.get(word, [])
        if not self._any.fullmatch(word):
            return listed
        return listed + [
            n for anchor, own in self._by_pattern if anchor.fullmatch(word) for n in own
        ]

    def find(self, tokens: Tokens) -> list[Finding]:
        numbers = list(map(self._anchored, tokens.folded))
        counts = np.fromiter(map(len, numbers), np.intp)
        anchors = np.zeros((len(self._rules), len(numbers)), bool)
        rows = np.fromiter(chain.from_iterable(numbers), np.intp)
        anchors[rows, np.repeat(np.arange(len(numbers)), counts)] = True
        places = np.flatnonzero(counts[tokens.codes])
        starts, codes = tokens.starts[places], tokens.codes[places]
        return [
            found
            for n in np.unique(rows).tolist()
            for found in self._rules[n].find(tokens.text, starts[anchors[n, codes]].tolist())
        ]
