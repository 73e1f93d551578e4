"""The people in a mail's header lines, as they stand in replies, forwards and exports."""

import re
from collections.abc import Iterator

import numpy as np

from reticent.text.finders import names
from reticent.text.finders.tokens import CAPITAL, Tokens
from reticent.text.finding import EMAIL, ID, PERSON, Finding

_LABELS = "from", "to", "cc", "bcc", "sender", "von", "an", "kopie", "de", "a", "para"
_OPENS_LINE = re.compile(r"[\0\n][> \t*]{0,12}(?:[XR][a-z]{0,5}-)?\Z", re.IGNORECASE)
#: A list of people runs on while its lines end in a comma or a semicolon.
_VALUE = re.compile(r"\w++ ?:\**+((?:[^\n\0]{0,5000}[,;] {0,3}\r?\n){0,500}+[^\n\0]{0,5000})")
_WORD = rf"{CAPITAL}[^\W\d_]{{0,30}}+(?:[-'\u2019][^\W\d_]{{1,30}}+){{0,2}}(?![\w@])\.?"
_NAME = rf"{_WORD}(?: (?:[a-z]{{2,3}} ){{0,2}}{_WORD}){{0,4}}"
#: An address, a path of a directory and the next label are passed over.
_PART = re.compile(
    rf"/CN=(?P<user>(?!RECIPIENTS)[\w.-]++)|<[^>/\n]{{0,200}}>|\(E-?mail[^)]{{0,9}}\)|/[\w=@ -]*+"
    rf"|\w++:|(?P<name>{_NAME}(?:, ?{_NAME}){{0,20}})(?![:\w]|\.\w)|[\w.@-]++"
)
_BEFORE_ADDRESS = re.compile(rf"(?<![\w.])({_NAME})[\"']? ?(?:<|\[mailto:)\Z")
_FARTHEST = 70


def addressees(tokens: Tokens, found: list[Finding]) -> Iterator[Finding]:
    text = tokens.text
    labels = tokens.among(*_LABELS) & np.roll(tokens.among(":"), -1)
    done = 0
    for start in tokens.starts[labels].tolist():
        opens = start >= done and _OPENS_LINE.search(text, max(start - 20, 0), start)
        if not (value := opens and _VALUE.match(text, start)):
            continue
        done = value.end()
        for part in _PART.finditer(text, *value.span(1)):
            if part["user"]:
                yield Finding(*part.span("user"), ID, 0.8, "a user name")
            elif part["name"]:
                yield from _people(tokens, *part.span())
    for address in found:
        if address.kind == EMAIL and text[address.start - 1] in "<:":
            low = max(address.start - _FARTHEST, 0)
            if match := _BEFORE_ADDRESS.search(text, low, address.start):
                yield from _people(tokens, *match.span(1), whole=False)


def _people(tokens: Tokens, start: int, end: int, *, whole: bool = True) -> Iterator[Finding]:
    """All of the words, if one is a name. "All Staff" is nobody."""
    words = list(re.compile(r"[^\W\d_]+").finditer(tokens.text, start, end))
    named = [word for word in words if names.is_name(word[0], tokens.language)]
    if named:
        # In running text, the words before the name may be the sentence's.
        first = start if whole else named[0].start()
        score = 0.85 if len(words) > 1 else 0.5
        yield Finding(first, words[-1].end(), PERSON, score, "a name among addressees")
