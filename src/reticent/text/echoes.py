"""A name found in one window or column of a document is found in its others."""

import re
from collections.abc import Sequence
from itertools import chain, compress

from reticent.privacy.lexicon import fold, is_ordinary
from reticent.text.finders.detection import read_as
from reticent.text.finders.words import BESIDE_NAMES
from reticent.text.finding import PERSON, Finding, merge

_WORD = re.compile(r"[^\W\d_]{3,}")


def with_echoes(texts: Sequence[str], found: list[list[Finding]]) -> list[list[Finding]]:
    pairs = list(zip(texts, found, strict=True))
    spelled = {text[f.start : f.end] for text, own in pairs for f in own if f.kind == PERSON}
    if not spelled:
        return found
    language = read_as(max(texts, key=len))
    words = {word.lower() for whole in spelled for word in _WORD.findall(whole)}
    names = [w for w in words if language.role(fold(w)) not in BESIDE_NAMES - {"particle"}]
    # As with May or Will, an ordinary word that also stands in lower case needs its context.
    ordinary = set(compress(names, is_ordinary(language.look_up(list(map(fold, names))))))
    wanted = set(names)
    mentions = [[m for m in _WORD.finditer(text) if m[0].lower() in wanted] for text in texts]
    wanted -= ordinary.intersection(match[0] for match in chain(*mentions))
    return [
        merge(own + [_echo(match) for match in matches if match[0].lower() in wanted])
        for own, matches in zip(found, mentions, strict=True)
    ]


def _echo(match: re.Match[str]) -> Finding:
    return Finding(*match.span(), PERSON, 0.6, "a name elsewhere in the document")
