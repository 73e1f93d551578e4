"""Fit a CRF to labelled documents, with CRFsuite."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from pathlib import Path

import numpy as np
import pycrfsuite

from reticent.core.errors import InputError
from reticent.core.progress import progress
from reticent.privacy.lexicon import is_ordinary
from reticent.text.finders.crf import JOINER, OUTSIDE, Crf
from reticent.text.finders.features import TEMPLATES, VOCABULARY, describe, parts
from reticent.text.finders.labels import Labelled
from reticent.text.finders.language import ENGLISH, Language
from reticent.text.finders.tokens import EDGE, Tokens, split_words
from reticent.text.finding import PERSON

#: A word or an ending must be in this many documents, outside any label, to enter a vocabulary.
LEAST_DOCUMENTS = 3
MOST_WORDS = 20_000
MOST_CHARACTERS = 20_000_000
ROUNDS = 70
SETTINGS = {"c1": 0.2, "c2": 3, "max_iterations": ROUNDS, "feature.possible_transitions": True}

_BATCH = 500


def check_size(documents: Sequence[Labelled]) -> None:
    if sum(len(document.text) for document in documents) > MOST_CHARACTERS:
        raise InputError(
            f"Training takes at most {MOST_CHARACTERS:,} characters. Give it a sample."
        )


def vocabulary(documents: Sequence[Labelled], language: Language = ENGLISH) -> set[str]:
    """The words and endings that a model may hold.

    Each is used outside the labels of several documents, and is never part of a labelled name.
    Nor is it a name or a town of the word lists, unless it is also an ordinary word.
    """
    names = labelled_names(documents)
    counts: dict[str, Counter[str]] = {aspect: Counter() for aspect in VOCABULARY}
    for tokens, labels in _batches(documents, language):
        aspects, places = describe(tokens)
        outside = np.array(labels) == OUTSIDE
        owners = np.cumsum(tokens.is_edge)[outside].tolist()
        for aspect, counter in counts.items():
            values = (aspects[aspect][place] for place in places[outside].tolist())
            counter.update(value for _, value in set(zip(owners, values, strict=True)))
    words, endings = (
        sorted((v for v, n in c.items() if n >= LEAST_DOCUMENTS and v), key=lambda v: (-c[v], v))
        for c in counts.values()
    )
    traits = language.look_up(words)
    is_name = (traits["lists"] > 0) & ~is_ordinary(traits)
    return {*list(compress(words, ~is_name))[:MOST_WORDS], *endings[:MOST_WORDS]} - names


def labelled_names(documents: Iterable[Labelled]) -> set[str]:
    """Every word of every labelled name."""
    names = (d.text[s.start : s.end] for d in documents for s in d.spans if s.kind == PERSON)
    return set(split_words(" ".join(names)))


def train(documents: Sequence[Labelled], allowed: set[str], language: Language = ENGLISH) -> Crf:
    """A model whose only words are among ``allowed``."""
    trainer = _Trainer(verbose=False)
    seen: set[str] = set()
    for tokens, labels in _batches(documents, language):
        items = features(tokens, allowed)
        for first, after in pairwise(tokens.chains.tolist()):
            if not tokens.is_edge[first]:
                trainer.append(items[first:after], labels[first:after])
                seen.update(labels[first:after])
    if OUTSIDE not in seen or len(seen) == 1:
        raise InputError("Training needs both labelled and unlabelled words. Check the spans.")
    trainer.set_params(SETTINGS)
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "model"))
        trainer.train(path)
        with (tagger := pycrfsuite.Tagger()).open(path):
            return replace(from_tagger(tagger), language=language)


class _Trainer(pycrfsuite.Trainer):  # type: ignore[misc]
    def message(self, message: str) -> None:
        if self.logparser.feed(message) == "iteration":
            progress("Training", len(self.logparser.iterations) / ROUNDS)


def features(tokens: Tokens, allowed: set[str]) -> list[list[str]]:
    """Each token's features, as CRFsuite takes them."""
    aspects, places = describe(tokens)
    for aspect in VOCABULARY:
        aspects[aspect] = [value if value in allowed else "" for value in aspects[aspect]]
    coded = {name: np.unique(values, return_inverse=True) for name, values in aspects.items()}
    columns = []
    for template in TEMPLATES:
        values = [coded[aspect][0].tolist() for aspect, _ in parts(template)]
        codes = [coded[aspect][1][np.roll(places, -offset)] for aspect, offset in parts(template)]
        shape = list(map(len, values))
        used, inverse = np.unique(np.ravel_multi_index(codes, shape), return_inverse=True)
        rows = np.transpose(np.unravel_index(used, shape)).tolist()
        picked = ([*map(list.__getitem__, values, row)] for row in rows)
        names = [f"{template}={JOINER.join(row)}" if all(row) else "" for row in picked]
        columns.append(np.array(names, object)[inverse].tolist())
    return [[*filter(None, row)] for row in zip(*columns, strict=True)]


def from_tagger(tagger: pycrfsuite.Tagger) -> Crf:
    fitted = tagger.info()
    labels = [OUTSIDE, *sorted(set(fitted.labels) - {OUTSIDE})]
    transitions = [[round(fitted.transitions.get((a, b), 0), 2) for b in labels] for a in labels]
    weights: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for feature in sorted({feature for feature, _ in fitted.state_features}):
        row = [round(fitted.state_features.get((feature, label), 0), 2) for label in labels]
        if any(row):
            template, _, value = feature.partition("=")
            weights[template][value] = " ".join(f"{weight or 0:g}" for weight in row)
    return Crf(labels, transitions, dict(weights))


def _batches(
    documents: Sequence[Labelled], language: Language
) -> Iterator[tuple[Tokens, list[str]]]:
    """The tokens of many documents at a time, with each token's label."""
    for first in range(0, len(documents), _BATCH):
        batch = documents[first : first + _BATCH]
        tokens = Tokens(EDGE + "".join(document.text + EDGE for document in batch), language)
        offsets = np.cumsum([len(EDGE), *(len(d.text) + len(EDGE) for d in batch)]).tolist()
        spans = [(s, offset) for d, offset in zip(batch, offsets, strict=False) for s in d.spans]
        firsts, afters = tokens.touched((at + s.start, at + s.end) for s, at in spans)
        labels = [OUTSIDE] * len(tokens)
        for (span, _), start, after in zip(spans, firsts, afters, strict=True):
            labels[start:after] = [span.kind] * (after - start)
        yield tokens, labels
