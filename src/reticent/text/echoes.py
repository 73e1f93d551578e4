"""A name found in one window or column of a document is found in its others."""

import re
from collections.abc import Sequence
from itertools import chain, compress

from reticent.privacy.lexicon import fold, is_ordinary, look_up
from reticent.text.finding import PERSON, Finding, merge

_TITLES = frozenset(["mrs", "miss", "prof", "sir", "doctor"])
_WORD = re.compile(r"[^\W\d_]{3,}")


def with_echoes(texts: Sequence[str], found: list[list[Finding]]) -> list[list[Finding]]:
    pairs = list(zip(texts, found, strict=True))
    spelled = {text[f.start : f.end] for text, own in pairs for f in own if f.kind == PERSON}
    if not (
        names := list({w.lower() for whole in spelled for w in _WORD.findall(whole)} - _TITLES)
    ):
        return found
    # As with May or Will, an ordinary word that also stands in lower case needs its context.
    ordinary = set(compress(names, is_ordinary(look_up(list(map(fold, names))))))
    wanted = set(names)
    mentions = [[m for m in _WORD.finditer(text) if m[0].lower() in wanted] for text in texts]
    wanted -= ordinary.intersection(match[0] for match in chain(*mentions))
    return [
        merge(own + [_echo(match) for match in matches if match[0].lower() in wanted])
        for own, matches in zip(found, mentions, strict=True)
    ]


def _echo(match: re.Match[str]) -> Finding:
    return Finding(*match.span(), PERSON, 0.6, "a name elsewhere in the document")
