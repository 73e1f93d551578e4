"""What an attacker who knows some identifiers finds by searching the release for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from reticent.core.findings import Attack
from reticent.text.finders.words import ROLES
from reticent.text.finding import AGE, AMOUNT, DATE, DEMOGRAPHIC, PERSON, Finding

_WORD = re.compile(r"[^\W_]+|\0")
#: The same date or amount in another document is most likely somebody else's.
_SHARED = DATE, AGE, AMOUNT, DEMOGRAPHIC
_MOST_WORDS = 8

Value = tuple[str, ...]


def values_of(text: str, findings: Iterable[Finding]) -> Iterator[Value]:
    for finding in findings:
        words = _WORD.findall(text, finding.start, finding.end)[:_MOST_WORDS]
        if finding.kind not in _SHARED and sum(map(len, words)) > 2:
            yield tuple(words)
        if finding.kind == PERSON:
            # Half a name is enough to search for.
            parts = (word for word in words if len(word) > 2 and word[0].isupper())
            yield from ((word,) for word in parts if word.lower() not in ROLES)


def survivors(values: set[Value], texts: Iterable[str]) -> set[Value]:
    """The values that the texts hold, word for word. A NUL in a text stands for a gap."""
    return set(chain.from_iterable(survivors_in_each(values, texts)))


def survivors_in_each(values: set[Value], texts: Iterable[str]) -> Iterator[set[Value]]:
    """The same for each text that holds any."""
    lengths = defaultdict(set)
    for value in values:
        lengths[value[0]].add(len(value))
    for text in texts:
        found: set[Value] = set()
        words = _WORD.findall(text)
        for at in (at for at, word in enumerate(words) if word in lengths):
            found |= values & {tuple(words[at : at + length]) for length in lengths[words[at]]}
        if found:
            yield found


def search_attack(found: set[Value], values: set[Value]) -> Attack:
    return Attack(
        "Search for known identifiers",
        "every name, place and number that the finders saw anywhere in the original",
        "the values found, which still stand somewhere",
        len(found) / max(len(values), 1),
        0.0,
    )
