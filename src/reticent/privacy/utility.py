"""What a release is still good for: the same analysis run on it and on its original."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from reticent.core.arrays import Array, Floats, Ints
from reticent.io.table import Column
from reticent.privacy.cover import Cover
from reticent.privacy.linkage import sample_rows, standardized

#: On fewer rows, a rate that was measured on the original gives its counts away.
RATES_SHAREABLE_FROM = 1000
#: The most rows that a model is fitted to.
MODEL_ROWS = 20_000
CLUSTERS, QUERIES, PAIRS, BINS = 5, 200, 100, 16


@dataclass(frozen=True)
class Binned:
    """A column on a few bins. Row ``i`` puts the share ``shares[codes[i], b]`` in bin ``b``."""

    shares: Floats
    codes: Ints
    ordered: bool

    def distribution(self) -> Floats:
        totals: Floats = np.bincount(self.codes, minlength=len(self.shares)) @ self.shares
        return totals / len(self.codes)


def bin_values(raw: Column, most: int = BINS) -> tuple[Ints, list[str]]:
    """A bin for each value, and the bins' names: even ranges, or the commonest texts."""
    rows = np.bincount(raw.codes)
    present = np.flatnonzero(~raw.missing)
    if raw.kind == "text":
        order = present[np.argsort(-rows[present], kind="stable")]
        starts = np.arange(min(len(order), most))
    else:
        order = present[np.argsort(raw.value_numbers[present])]
        before = rows[order].cumsum() - rows[order]
        step = before * most // rows[order].sum() if len(order) > most else before
        starts = np.unique(step, return_index=True)[1]
    bins = np.full(len(rows), len(starts))
    bins[order] = np.searchsorted(starts, np.arange(len(order)), "right") - 1
    names = []
    for start, stop in zip(starts, [*starts[1:], len(order)], strict=False):
        low, high = (raw.dictionary[order[at]].as_py() for at in (start, stop - 1))
        names.append(
            low if low == high else "(others)" if raw.kind == "text" else f"{low} to {high}"
        )
    return bins, [*names, "(missing)"] if raw.missing.any() else names


def classes(
    raw: Column, cells: Column, meanings: Mapping[str, Any] | None = None
) -> tuple[Ints, Ints]:
    """Each raw and each released row's class: its value, or its quarter if numbers are many."""
    many = raw.kind != "text" and len(raw.missing) > BINS
    bins, _ = bin_values(raw, 4 if many else 2 * BINS)
    return bins[raw.codes], bins[Cover.of(cells, raw, meanings).typical][cells.codes]


def distribution_change(original: Binned, released: Binned) -> float:
    """The share of rows that would have to change bins to restore the distribution."""
    return float(np.abs(original.distribution() - released.distribution()).sum() / 2)


def correlation_changes(original: Floats, released: Floats) -> Floats:
    """For each pair of columns, how far its correlation moved."""
    before, after = (z.T @ z / len(z) for z in map(standardized, (original, released)))
    return np.abs(before - after)[np.triu_indices(len(before), 1)]


def association_changes(
    original: Sequence[Binned], released: Sequence[Binned], rng: np.random.Generator
) -> Floats:
    """The same for Cramér's V, which suits categories too. A wide table has its pairs sampled."""
    every = list(combinations(range(len(original)), 2))
    pairs = [every[pair] for pair in sample_rows(len(every), PAIRS, rng)]
    return np.abs(
        [
            _cramers_v(original[a], original[b]) - _cramers_v(released[a], released[b])
            for a, b in pairs
        ]
    )


def _cramers_v(first: Binned, second: Binned) -> float:
    from scipy.sparse import coo_array

    shape = len(first.shares), len(second.shares)
    cells = coo_array((np.ones(len(first.codes)), (first.codes, second.codes)), shape).tocsr()
    joint = first.shares.T @ (cells @ second.shares) / len(first.codes)
    joint = joint[joint.sum(axis=1) > 0][:, joint.sum(axis=0) > 0]
    expected = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float(np.sqrt(((joint - expected) ** 2 / expected).sum() / max(min(joint.shape) - 1, 1)))


def query_errors(
    original: Sequence[Binned], released: Sequence[Binned], rng: np.random.Generator
) -> Floats:
    """The relative errors of random counts with up to three conditions.

    Each is drawn around a real row, so none is empty. An error is relative to the true count, or
    to 0.1% of the rows where that is more.
    """
    rows, errors = len(original[0].codes), np.zeros(QUERIES)
    for query, row in enumerate(rng.integers(rows, size=QUERIES)):
        chosen = rng.permutation(len(original))[: rng.integers(1, 4)]
        wanted = {column: _condition(original[column], row, rng) for column in chosen}
        true, answer = (
            np.prod([(side[c].shares @ bins)[side[c].codes] for c, bins in wanted.items()], 0).sum()
            for side in (original, released)
        )
        errors[query] = abs(answer - true) / max(true, rows / 1000)
    return errors


def _condition(column: Binned, row: int, rng: np.random.Generator) -> Floats:
    """The row's own category, or a range around its number."""
    bins = np.arange(column.shares.shape[1])
    own = column.shares[column.codes[row]].argmax()
    below, above = rng.integers(len(bins) // 4 + 1, size=2) * column.ordered
    return np.asarray((own - below <= bins) & (bins <= own + above), float)


def misclassification_error(first: Ints, second: Ints) -> float:
    """The share of points that change cluster, after the best matching of two clusterings."""
    from scipy.optimize import linear_sum_assignment

    shared = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(shared, (first, second), 1)
    return float(1 - shared[linear_sum_assignment(shared, maximize=True)].sum() / len(first))


def cluster_error(
    original: Floats, released: Floats, rng: np.random.Generator, *, paired: bool = False
) -> float:
    """The misclassification error of k-means, in the units given. Numbers must be present.

    The original points are assigned by the centres that each table gives. With ``paired``, row
    ``i`` is the same person in both, the columns may differ, and each table is assigned by itself.
    Both runs start from the same clusters, so that k-means' own luck does not count as loss.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    rows = sample_rows(len(original), MODEL_ROWS, rng)
    original = original[rows]
    released = released[rows if paired else sample_rows(len(released), MODEL_ROWS, rng)]
    # Fewer distinct points than clusters is a loss to measure, not a fault to warn of.
    with one_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        count = min(CLUSTERS, len(original))
        before = KMeans(count, n_init=3, random_state=_seed(rng)).fit(original)
        used = np.unique(before.labels_)[: len(released)]
        start = before.cluster_centers_[used]
        if paired:
            start = np.array([released[before.labels_ == c].mean(axis=0) for c in used])
        after = KMeans(len(used), init=start, n_init=1).fit(released)
        moved = after.labels_ if paired else after.predict(original)
    return misclassification_error(before.labels_, moved)


def class_chances(
    features: Array, classes: Array, tested: Array, rng: np.random.Generator
) -> tuple[Array, Floats]:
    """Fit a random forest. Returns its classes, and the chance of each for each tested row."""
    from sklearn.ensemble import RandomForestClassifier

    rows = sample_rows(len(features), MODEL_ROWS, rng)
    forest = RandomForestClassifier(24, min_samples_leaf=5, n_jobs=-1, random_state=_seed(rng))
    forest.fit(features[rows], classes[rows])
    return forest.classes_, forest.predict_proba(tested)


def classifier_accuracy(
    features: Floats, classes: Ints, tested: Floats, truth: Ints, rng: np.random.Generator
) -> float:
    """The share of tested rows that a random forest fitted to ``features`` classifies rightly."""
    known, chances = class_chances(features, classes, tested, rng)
    return float(np.mean(known[chances.argmax(axis=1)] == truth))


def one_thread() -> AbstractContextManager[object]:
    """For small fits, whose threads would only spin and wait on a busy machine."""
    from threadpoolctl import threadpool_limits

    limits: AbstractContextManager[object] = threadpool_limits(1)
    return limits


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
