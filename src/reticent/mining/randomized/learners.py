"""Classifiers from randomized rows: the default, Agrawal and Srikant's three trees, and Liu's."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.mining.attributes import Evidence, Examples
from reticent.mining.bayes import Bayes, learn_bayes
from reticent.mining.randomized.axes import Axis, count_cells, exact_axis
from reticent.mining.randomized.em import Style, deconvolve, iterate
from reticent.mining.randomized.joint import draw_posterior, joint_examples
from reticent.mining.randomized.training import Noisy, Training, pick_rows, reconstruct
from reticent.mining.rows import RowSource, learn_tree
from reticent.mining.tree import Node, Split, Tree, grow

Method = Literal["joint", "byclass", "global", "local", "weighted"]

#: Local reconstruction stops in nodes too small to bear it.
_LOCAL_ROWS = 1000
_LOCAL_STEPS = 10
#: Liu's tree sends every row everywhere, and gains nothing from more levels.
_WEIGHTED_DEPTH = 8


def noisy_tree(training: Training, method: Method, depth: int, min_leaf: int) -> Tree:
    rng = np.random.default_rng(0)
    if method == "joint":
        examples = joint_examples(training, rng)
        return learn_tree(examples, depth, _least_leaf(training, examples, min_leaf))
    labels = _labels(training, rng)
    if method == "weighted":
        evidence = [column.posterior() for column in training.noisy]
        depth = min(depth, _WEIGHTED_DEPTH)
    else:
        groups = None if method == "global" else labels
        evidence = [_by_rank(column, groups, rng) for column in training.noisy]
    examples = training.examples([*evidence, *training.kept], labels)
    least = _least_leaf(training, examples, min_leaf)
    if method == "local":
        return grow(_LocalSource(examples, least, training.noisy), depth).pruned()
    return learn_tree(examples, depth, least)


def _least_leaf(training: Training, examples: Examples, min_leaf: int) -> float:
    """A rule must stand for more rows than the randomization alone can make up."""
    used = {attribute.name for attribute in examples.attributes}
    return max([min_leaf, *(c.phantoms for c in training.noisy if c.attribute.name in used)])


def noisy_bayes(training: Training, min_leaf: int) -> Bayes:
    """Naive Bayes needs just each column's distribution in each class."""
    total, classes = len(training), training.target.cells
    exact = [exact_axis(c.codes, c.attribute.size) for c in training.kept if c.spread is None]
    tables = [_by_class(training, column) for column in training.noisy]
    tables += [reconstruct([training.target, axis]) for axis in exact]
    attributes = [c.attribute for c in training.noisy]
    attributes += [c.attribute for c in training.kept if c.spread is None]
    # One example for each class, which is spread over the bins as the class is.
    evidence = [
        Evidence(attribute, np.arange(classes), table / (table.sum(1)[:, None] + 1e-300))
        for attribute, table in zip(attributes, tables, strict=True)
    ]
    weights = total * reconstruct([training.target])
    return learn_bayes(training.examples(evidence, np.arange(classes), weights), min_leaf)


def _by_class(training: Training, column: Noisy) -> Floats:
    """Each class's (rows) share in each bin. A value that may be nobody's speaks for no class."""
    axis = column.axis()
    shares = reconstruct([training.target, axis])
    doubtful = shares.sum(0) * len(training) < column.phantoms
    doubtful[: axis.ordered] = False
    shares[:, doubtful] = 0
    return shares @ column.bins_of_cells(axis)


def _labels(training: Training, rng: np.random.Generator) -> Ints:
    axes = [training.target]
    return draw_posterior(reconstruct(axes), axes, np.arange(len(training)), rng, None)[0]


def _by_rank(column: Noisy, groups: Ints | None, rng: np.random.Generator) -> Evidence:
    axis = column.axis()
    groups = np.zeros(len(axis.seen), np.intp) if groups is None else groups
    count = int(groups.max()) + 1
    counts = count_cells([exact_axis(groups, count), axis])
    shares = np.array([deconvolve(row, [axis], styles=[Style(0.01)]).shares for row in counts])
    return Evidence(column.attribute, _assign(column, axis, groups, shares, rng))


def _assign(
    column: Noisy, axis: Axis, groups: Ints, shares: Floats, rng: np.random.Generator
) -> Ints:
    """Deal each group's rows out to the bins in the order of their randomized values.

    Categories have no order, and are drawn from their posterior.
    """
    if isinstance(column.released, Axis):
        posterior = (shares[:, None] * axis.channel + 1e-300).reshape(-1, axis.cells)
        posterior /= posterior.sum(1, keepdims=True)
        return pick_rows(posterior, groups * axis.cells + axis.one_bin(), rng)
    order, sizes = np.lexsort((column.released, groups)), np.bincount(groups)
    sorted_groups = groups[order]
    ranks = (np.arange(len(order)) + 0.5 - (sizes.cumsum() - sizes)[sorted_groups]) / sizes[
        sorted_groups
    ]
    table = shares @ column.bins_of_cells(axis)
    found = (
        np.searchsorted(np.cumsum(table), sorted_groups + ranks) - sorted_groups * table.shape[1]
    )
    bins = np.empty(len(order), np.intp)
    bins[order] = np.clip(found, 0, table.shape[1] - 1)
    return bins


class _LocalSource(RowSource):
    """ByClass again in every node, for the columns that have not been split on the way to it."""

    def __init__(self, examples: Examples, min_leaf: float, noisy: Sequence[Noisy]) -> None:
        super().__init__(examples, min_leaf)
        self._noisy, self._rng = noisy, np.random.default_rng(0)

    def best_splits(self, level: Sequence[Node]) -> list[Split | None]:
        large = np.bincount(self.groups)[self.groups] >= _LOCAL_ROWS
        for index, column in enumerate(self._noisy):
            free = np.array([node.number > 1 and index not in node.box for node in level])
            if (redone := large & free[self.flow.places]).any():
                rows = self.flow.rows[redone]
                codes = self.evidence[index].codes.copy()
                codes[rows] = self._redo(column.take(rows), self.groups[redone])
                self.evidence[index] = replace(self.evidence[index], codes=codes)
        return super().best_splits(level)

    def _redo(self, column: Noisy, groups: Ints) -> Ints:
        distinct, groups = np.unique(groups, return_inverse=True)
        axis = column.axis()
        counts = count_cells([exact_axis(groups, len(distinct)), axis])
        path = iterate(counts, [axis], [Style(0.01)] * len(distinct))
        return _assign(column, axis, groups, next(islice(path, _LOCAL_STEPS, None)), self._rng)
