"""What synthetic rows keep of the real ones, each measure beside that of a fresh real sample."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from reticent.core.arrays import Ints
from reticent.io.table import Column, Table
from reticent.privacy.domains import folded
from reticent.privacy.features import Features
from reticent.privacy.utility import MODEL_ROWS, classifier_accuracy

_BINS, _MOST_LABELS, _MOST_TABLES, _CATEGORIES = 10, 60, 300, 30


def binned(real: Column, other: Column) -> tuple[Ints, Ints]:
    """Both columns on the real one's tenths, or its commonest labels. The last bin is the rest."""
    if real.kind != "text":
        numbers = real.numbers
        edges = np.unique(np.nanquantile(numbers, np.linspace(0, 1, _BINS + 1)[1:-1]))
        first, second = (
            np.where(np.isnan(own), _BINS, np.searchsorted(edges, own))
            for own in (numbers, other.read_as(real.kind).numbers)
        )
        return first, second
    commonest = np.argsort(-real.counts)[:_MOST_LABELS]
    places = {folded(real.values[value]): place for place, value in enumerate(commonest.tolist())}
    first, second = (
        np.array([places.get(folded(value), len(commonest)) for value in own.values])[own.codes]
        for own in (real, other)
    )
    return first, second


def marginal_errors(original: Table, other: Table, rng: np.random.Generator) -> list[float]:
    """The mean total variation distance of tables of one, two and three columns."""
    pairs = [binned(original[name], other[name]) for name in other.names]
    errors = []
    for size in range(1, min(3, len(pairs)) + 1):
        sets = list(combinations(range(len(pairs)), size))
        chosen = (sets[place] for place in rng.permutation(len(sets))[:_MOST_TABLES])
        errors.append(float(np.mean([_distance([pairs[n] for n in own]) for own in chosen])))
    return errors


def _distance(pairs: Sequence[tuple[Ints, Ints]]) -> float:
    shape = [max(first.max(), second.max()) + 1 for first, second in pairs]
    real, other = (
        np.bincount(np.ravel_multi_index(side, shape), minlength=int(np.prod(shape))) / len(side[0])
        for side in zip(*pairs, strict=True)
    )
    return float(np.abs(real - other).sum() / 2)


def accuracies(
    tested: Table, teachers: Sequence[Table], target: str, rng: np.random.Generator
) -> list[float]:
    """Of a classifier learned from each table, and lastly of guessing the commonest class."""
    names = [name for name in teachers[0].names if name != target]
    features = Features(names, {}, _CATEGORIES).fit(tested)
    asked, found = features.encode(tested), []
    for teacher in teachers:
        rows = teacher.take(rng.permutation(len(teacher))[:MODEL_ROWS])
        truth, taught = binned(tested[target], rows[target])
        found.append(classifier_accuracy(features.encode(rows), taught, asked, truth, rng))
    return [*found, float(np.bincount(truth).max() / len(truth))]
