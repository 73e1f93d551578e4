"""The best split of many nodes at once, from counts in the clear."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.entropy import weighted_entropy
from reticent.mining.attributes import Attribute
from reticent.mining.tree import Split

Criterion = Literal["entropy", "gini"]

#: Categories are tried in order of their share of each of a node's few commonest classes.
_ORDERINGS = 3
_TINY = 1e-9


def choose_splits(
    counts: Iterable[tuple[Attribute, Floats]],
    nodes: int,
    min_leaf: float,
    criterion: Criterion = "entropy",
) -> tuple[list[Split | None], Floats]:
    """Each node's split and its gain, given each attribute's counts by node, class and bin.

    Each side keeps ``min_leaf`` weight. Ties go to the first attribute and the first cut.
    """
    splits: list[Split | None] = [None] * nodes
    best = np.zeros(nodes)
    for index, (attribute, table) in enumerate(counts):
        for order in _orders(attribute, table):
            gains, left = _best_cut(attribute, table, order, min_leaf, criterion)
            for node in np.flatnonzero(gains > best * (1 + _TINY) + 1e-6).tolist():
                splits[node], best[node] = Split(index, left[node]), gains[node]
    return splits, best


def _orders(attribute: Attribute, table: Floats) -> Iterator[Ints]:
    """Orders of each node's bins, such that some first few make the best left side."""
    nodes, classes, bins = table.shape
    if attribute.ordered:
        yield np.arange(bins)[None]
        if table[:, :, -1].any():
            yield np.roll(np.arange(bins), 1)[None]
        return
    commonest = np.argsort(-table.sum(2), axis=1, kind="stable")
    for rank in range(1 if classes <= 2 else _ORDERINGS):
        shares = table[np.arange(nodes), commonest[:, rank]] / (table.sum(1) + _TINY)
        yield np.argsort(shares, axis=1, kind="stable")


def _best_cut(
    attribute: Attribute, table: Floats, order: Ints, min_leaf: float, criterion: Criterion
) -> tuple[Floats, Bools]:
    below = np.cumsum(np.take_along_axis(table, order[:, None], axis=2), axis=2)
    whole = below[:, :, -1:]
    gains = _impurity(whole, criterion) - _impurity(below, criterion)
    gains -= _impurity(whole - below, criterion)
    sizes, total = below.sum(1), whole.sum(1)
    gains[np.minimum(sizes, total - sizes) < max(min_leaf - _TINY, _TINY)] = 0
    cut = gains.argmax(1)[:, None]
    size = np.take_along_axis(sizes, cut, axis=1)
    # Across empty bins the cut goes in the middle, and so not at any row's own value.
    cut = cut + ((sizes[:, :-1] == size).sum(1, keepdims=True) - 1) // 2
    left = np.argsort(order, axis=1) <= cut
    # A value that no row here holds follows the majority.
    unseen = table.sum(1) <= 0
    if attribute.ordered:
        unseen[:, :-1] = False
    return gains.max(1), np.where(unseen, 2 * size >= total, left)


def _impurity(counts: Floats, criterion: Criterion) -> Floats:
    """Times the weight, so that the sides of a split add up."""
    if criterion == "entropy":
        return weighted_entropy(counts)
    total = counts.sum(1) + 1e-300
    return np.asarray(total - (counts**2).sum(1) / total)
