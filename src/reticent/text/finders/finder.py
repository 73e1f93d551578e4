"""Every finder behind one door: patterns, lists and models, whose findings add up."""

import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, compress
from pathlib import Path

import numpy as np

from reticent.core.errors import UsageError, suggest
from reticent.text.finders import (
    crf,
    harmless,
    listed,
    local_patterns,
    names,
    patterns,
    spreading,
    structure,
    tagging,
)
from reticent.text.finders.addressees import addressees
from reticent.text.finders.addresses import streets_before
from reticent.text.finders.detection import language_of
from reticent.text.finders.language import ENGLISH, Language
from reticent.text.finders.locales import LANGUAGES
from reticent.text.finders.medicine import Medicine
from reticent.text.finders.neural import Transformer
from reticent.text.finders.own import OwnPatterns
from reticent.text.finders.plausible import plausible
from reticent.text.finders.rules import Rules
from reticent.text.finders.tagging import Opinion
from reticent.text.finders.tokens import EDGE, Flags, Tokens, split_words
from reticent.text.finding import DATE, KINDS, PERSON, SURE, Finding, merge
from reticent.text.terms import Term, Terms

#: Characters read at once, and those read on either side of them for context.
WINDOW, MARGIN = 200_000, 1_000
DETECT = "detect"
NEEDS_MODEL = "``model_only`` needs ``model``. Add one, or drop it."
_OWN_MODEL, _LISTED = "your model", "a listed name"


class Finder:
    """Finds identifiers. Statistically: it misses some, and takes some ordinary words.

    ``deny`` terms are always found. A finding made up of ``allow`` terms alone is dropped.
    ``model`` adds a file from ``text train``, or a transformer by its folder or hub name.
    With ``model_only`` it takes the place of the shipped model and the lists of names.
    ``language`` is a code, or "detect" to choose one for each text.
    ``patterns`` are regular expressions, each with `` -> KIND`` after it unless it finds an ID.
    Findings that score less than ``min_score`` are dropped.
    """

    def __init__(
        self,
        *,
        allow: Iterable[str] = (),
        deny: Iterable[str] = (),
        model: str | os.PathLike[str] | crf.Crf | None = None,
        kinds: Iterable[str] | None = None,
        ages_from: int = 90,
        patterns: Iterable[str] = (),
        min_score: float = 0.0,
        language: str = DETECT,
        model_only: bool = False,
    ) -> None:
        if language != DETECT and language not in LANGUAGES:
            raise UsageError(f"``language`` takes {DETECT}, {', '.join(LANGUAGES)}.")
        if model_only and model is None:
            raise UsageError(NEEDS_MODEL)
        self._language, self._model_only = LANGUAGES.get(language), model_only
        self._patterns = OwnPatterns(lines) if (lines := list(patterns)) else None
        self._min_score = min_score
        self._kinds = _checked_kinds(kinds)
        self._ages_from = ages_from
        self._allow = _Phrases(allow)
        self._deny = Terms(terms, "on the deny list") if (terms := [*map(Term, deny)]) else None
        self._model = _load(model) if isinstance(model, str | os.PathLike) else model

    def find(self, text: str) -> list[Finding]:
        """The findings of one document, in order and not overlapping."""
        return self.find_all([text])[0]

    def find_all(self, texts: Iterable[str]) -> list[list[Finding]]:
        """The findings of each of many documents: far quicker than one at a time."""
        texts = list(texts)
        places: defaultdict[Language, list[int]] = defaultdict(list)
        # A model for a language that is not shipped knows best how to read it.
        fallback = self._model.language if isinstance(self._model, crf.Crf) else ENGLISH
        for place, text in enumerate(texts):
            places[self._language or language_of(text) or fallback].append(place)
        results: dict[int, list[Finding]] = {}
        for language, own in places.items():
            results.update(zip(own, self._find_in(language, [texts[n] for n in own]), strict=True))
        return [results[place] for place in range(len(texts))]

    def _find_in(self, language: Language, texts: list[str]) -> list[list[Finding]]:
        joined = EDGE.join(["", *texts, ""])
        starts = list(accumulate((len(text) + len(EDGE) for text in texts), initial=len(EDGE)))
        windows = [self._read(joined, start, language) for start in range(0, len(joined), WINDOW)]
        found, mentions = zip(*windows, strict=True)
        repeated = spreading.spread(np.concatenate(mentions), starts)
        results: list[list[Finding]] = [[] for _ in texts]
        for finding in merge(f for f in chain(*found, repeated) if f.score >= self._min_score):
            number = bisect_right(starts, finding.start) - 1
            results[number].append(_moved(finding, -starts[number]))
        for own in (self._deny, self._patterns):
            if own:
                results = [merge([*f, *own.find(t)]) for f, t in zip(results, texts, strict=True)]
        return results

    def _read(self, text: str, start: int, language: Language) -> tuple[list[Finding], np.ndarray]:
        """The findings and the possible names that touch one window, at the text's offsets."""
        first = max(start - MARGIN, 0)
        tokens = Tokens(EDGE + text[first : start + WINDOW + MARGIN] + EDGE, language)
        shift = first - len(EDGE)
        low, high = start - shift, start + WINDOW - shift
        allowed = self._allow.cover(tokens)
        barred = harmless.cover(tokens)
        found = _without(allowed, tokens, self._find(tokens, barred))
        found = [finding for finding in found if finding.end > low and finding.start < high]
        outside = (tokens.ends <= low) | (tokens.starts >= high)
        mentions = spreading.mentions(tokens, found, shift, allowed | barred | outside)
        return [_moved(finding, shift) for finding in found], mentions

    def _find(self, tokens: Tokens, barred: Flags) -> list[Finding]:
        medicine = Medicine(tokens)

        def sifted(guesses: list[Finding]) -> list[Finding]:
            if tokens.language is ENGLISH:
                return medicine.without_terms(guesses)
            return plausible(tokens, medicine.without_shapes(guesses))

        found = medicine.without_shapes(_rules(tokens.language, self._ages_from).find(tokens))
        # An unsure date gets no surrogate, so a model may widen it.
        patterned = tokens.within(f[:2] for f in found if f.kind != DATE or f.score >= SURE)
        for reason, opinion in self._opinions(tokens).items():
            marked = tagging.findings(tokens, opinion, patterned, barred, reason)
            # The user's own model knows better what identifies in the user's text.
            marked = marked if reason == _OWN_MODEL else sifted(marked)
            found += tagging.weighed(tokens, marked)
        found = [finding for finding in found if finding.kind in self._kinds]
        if not self._model_only:
            barred = barred | tokens.within(finding[:2] for finding in found)
            known = tagging.findings(tokens, listed.opinion(tokens), patterned, barred, _LISTED)
            found += sifted(known)
        text, language = tokens.text, tokens.language
        found = [names.whole(text, f, language) if f.kind == PERSON else f for f in found]
        found += [*addressees(tokens, found)]
        if language is not ENGLISH:
            found += streets_before(text, found)
        found = structure.with_labels(text, found, language)
        return [finding for finding in found if finding.kind in self._kinds]

    def _opinions(self, tokens: Tokens) -> dict[str, Opinion]:
        """Each model's opinion, by the reason that its findings give."""
        if self._model and self._model_only:
            return {_OWN_MODEL: Opinion.of(self._model.chances(tokens))}
        shipped = crf.shipped(tokens.language).chances(tokens)
        if isinstance(self._model, crf.Crf):
            own = self._model.chances(tokens)
            return {"the statistical model": Opinion.of(shipped), _OWN_MODEL: Opinion.of(own)}
        if self._model:
            both = self._model.vote(tokens, shipped)
            return {"the statistical model and the transformer": Opinion.of(both)}
        return {"the statistical model": Opinion.of(shipped)}


def _rules(language: Language, ages_from: int) -> Rules:
    if language is ENGLISH:
        return patterns.rules(ages_from)
    return local_patterns.rules(language, ages_from)


def _load(model: str | os.PathLike[str]) -> crf.Crf | Transformer:
    if Path(model).is_file() or Path(model).suffix == ".json":
        return crf.Crf.read(Path(model))
    return Transformer(os.fspath(model))


def _moved(finding: Finding, by: int) -> Finding:
    return Finding(finding.start + by, finding.end + by, *finding[2:])


def _checked_kinds(kinds: Iterable[str] | None) -> frozenset[str]:
    chosen = frozenset(KINDS if kinds is None else map(str.upper, kinds))
    if unknown := min(chosen.difference(KINDS), default=None):
        raise UsageError(
            f"``kinds`` takes {', '.join(KINDS)}; not '{unknown}'.{suggest(unknown, KINDS)}"
        )
    return chosen


class _Phrases:
    """Whole terms, whatever their case, accents and punctuation."""

    def __init__(self, terms: Iterable[str]) -> None:
        self._phrases: set[Sequence[str]] = set()
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for term in terms:
            if words := split_words(term):
                self._phrases.add(words)
                self._lengths[words[0]].add(len(words))

    def cover(self, tokens: Tokens) -> Flags:
        """Which tokens are part of a term."""
        covered = np.zeros(len(tokens), bool)
        if self._phrases:
            places = np.flatnonzero(tokens.is_word | tokens.is_edge)
            words = tuple(tokens.folded[code] for code in tokens.codes[places].tolist())
            for n, word in enumerate(words):
                for length in self._lengths.get(word, ()):
                    if words[n : n + length] in self._phrases:
                        covered[places[n : n + length]] = True
        return covered


def _without(allowed: Flags, tokens: Tokens, found: list[Finding]) -> list[Finding]:
    """The findings that have a word that is not allowed. Those stay whole."""
    others = np.append(0, np.cumsum(tokens.is_word & ~allowed))
    firsts, afters = tokens.touched(finding[:2] for finding in found)
    return list(compress(found, others[afters] > others[firsts]))
