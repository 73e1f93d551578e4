"""A linear-chain CRF: its file, and each token's chance of each label, for many chains at once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from reticent.core.stored import StoredFormat
from reticent.text.finders.features import REACH, VOCABULARY, Aspects, describe, parts
from reticent.text.finders.language import DATA, ENGLISH, Language
from reticent.text.finders.locales import LANGUAGES
from reticent.text.finders.tokens import Positions, Tokens
from reticent.text.finding import KINDS

FORMAT = StoredFormat("text-model", 2, upgrades={1: lambda content: content.update(language="en")})
#: The label of a token that identifies nobody. It is every model's first.
OUTSIDE = "O"
#: Joins the values of a feature's aspects.
JOINER = "|"

_LARGEST_TABLE = 1 << 22
_LARGEST_WEIGHT = 40

Chances = NDArray[np.float32]


@dataclass(frozen=True)
class Crf:
    labels: Sequence[str]
    #: The weight of each label, by row, being followed by each.
    transitions: Sequence[Sequence[float]]
    #: By template and then by value, a weight for each label, written with spaces between.
    weights: Mapping[str, Mapping[str, str]]
    #: Whose lexicon and classes of words the weights rest on.
    language: Language = ENGLISH

    @classmethod
    def read(cls, path: Path) -> "Crf":
        with FORMAT.open(path) as content:
            language = LANGUAGES[content["language"]]
            model = cls(content["labels"], content["transitions"], content["weights"], language)
            if model.labels[0] != OUTSIDE or not set(model.labels[1:]) <= set(KINDS):
                raise ValueError
            _ = model._compiled
            return model

    def write(self, path: Path) -> None:
        content = {"labels": self.labels, "transitions": self.transitions, "weights": self.weights}
        FORMAT.write(path, {"language": self.language.code, **content})

    @property
    def vocabulary(self) -> set[str]:
        """The words and word endings that the file holds."""
        return {value for aspect in VOCABULARY for value in self._compiled.codes[aspect]}

    def chances(self, tokens: Tokens) -> Chances:
        """For each token, the probability of each of ``KINDS``."""
        if tokens.language is not self.language:
            tokens = Tokens(tokens.text, self.language)
        scores = self._compiled.scores(tokens)
        # These products are too narrow for threads, which would only spin on the other cores.
        with _thread_pools().limit(limits=1, user_api="blas"):
            return by_kind(_marginals(scores, self._compiled.steps, tokens.chains), self.labels)

    @cached_property
    def _compiled(self) -> "_Tables":
        return _Tables(self)


def by_kind(chances: Chances, labels: Sequence[str]) -> Chances:
    """A column for each of ``KINDS`` from one for each label. Other labels are left out."""
    return chances @ np.array([[label == kind for kind in KINDS] for label in labels], np.float32)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def shipped_path(language: Language) -> Path:
    return DATA / f"{language.name.lower()}.json"


@cache
def shipped(language: Language = ENGLISH) -> Crf:
    return Crf.read(shipped_path(language))


class _Tables:
    """For each template, an array from its aspects' codes to a row of weights. Code 0 has none."""

    def __init__(self, model: Crf) -> None:
        width = len(model.labels)
        self.steps = np.exp(_checked(model.transitions).reshape(width, width))
        self.codes: dict[str, dict[str, int]] = {aspect: {} for aspect in Aspects._fields}
        coded = {name: self._encode(name, list(rows)) for name, rows in model.weights.items()}
        self.templates = []
        for name, rows in model.weights.items():
            shape = [len(self.codes[aspect]) + 1 for aspect, _ in parts(name)]
            if math.prod(shape) > _LARGEST_TABLE:
                raise ValueError
            table = np.zeros(shape, np.int32)
            table[coded[name]] = np.arange(1, len(rows) + 1)
            weights = _checked(" ".join(["0"] * width + [*rows.values()]).split())
            self.templates.append((parts(name), table, weights.reshape(len(rows) + 1, width)))

    def _encode(self, template: str, features: list[str]) -> tuple[list[int], ...]:
        columns = zip(*(feature.split(JOINER) for feature in features), strict=True)
        return tuple(
            [known.setdefault(value, len(known) + 1) for value in column]
            for known, column in zip(
                (self.codes[a] for a, _ in parts(template)), columns, strict=True
            )
        )

    def scores(self, tokens: Tokens) -> Chances:
        aspects, places = describe(tokens)
        size, padded = len(tokens), np.pad(places, REACH, "edge")
        columns = {
            aspect: np.fromiter(map(known.get, aspects[aspect], repeat(0)), np.intp)[padded]
            for aspect, known in self.codes.items()
        }
        total = np.zeros((size, len(self.steps)), np.float32)
        for template, table, weights in self.templates:
            codes = tuple(columns[aspect][REACH + offset :][:size] for aspect, offset in template)
            total += weights.take(table[codes], axis=0)
        return total


def _checked(numbers: Sequence[object]) -> Chances:
    array = np.array(numbers, np.float32)
    if not (np.abs(array) < _LARGEST_WEIGHT).all():
        raise ValueError
    return array


def _marginals(scores: Chances, steps: Chances, chains: Positions) -> Chances:
    """The forward-backward algorithm, taking the n-th token of every chain in one step."""
    lengths = np.diff(chains, append=len(scores))
    firsts = chains[np.argsort(-lengths, kind="stable")]
    alive = np.cumsum(np.bincount(lengths)[::-1])[-2::-1].tolist()
    order = np.concatenate([firsts[:count] + step for step, count in enumerate(alive)])
    scores = scores.take(order, axis=0)
    ahead = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -_LARGEST_WEIGHT))
    forward, ones = ahead.copy(), np.ones_like(steps)
    cuts = np.cumsum(alive)[:-1]
    forwards, aheads = np.split(forward, cuts), np.split(ahead, cuts)
    for before, now in pairwise(forwards):
        now *= before[: len(now)] @ steps
        now /= now @ ones
    for step in range(len(alive) - 1, 0, -1):
        backward = aheads[step] @ steps.T
        backward /= backward @ ones
        aheads[step - 1][: len(backward)] *= backward
        forwards[step - 1][: len(backward)] *= backward
    chances: Chances = np.empty_like(forward)
    chances[order] = forward / (forward @ ones)
    return chances
