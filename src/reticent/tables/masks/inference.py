"""How well classifiers infer a confidential column from cells in which a blank is a value too."""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import UsageError
from reticent.io.table import Column
from reticent.mining.attributes import Attribute, Evidence, Examples
from reticent.mining.bayes import bayes_shares, learn_bayes
from reticent.mining.rows import DEPTH, RowSource, tree_shares
from reticent.mining.tree import grow
from reticent.privacy.linkage import sample_rows
from reticent.tables.masks.values import bands

JUDGED_ROWS = 40_000
MIN_LEAF = 20


def confidential_classes(column: Column) -> Ints:
    """Each row's class, or -1 for a blank. A continuous column counts by its quarters."""
    codes = bands(column, 20, 4)
    held = np.unique(codes[codes > 0])
    if len(held) < 2:
        raise UsageError(f"``target`` '{column.name}' has under two values, so nothing to infer.")
    return np.where(codes > 0, np.searchsorted(held, codes), -1)


def predictor(column: Column) -> Ints:
    return bands(column, 100 if column.kind == "text" else 20, 20)


def class_shares(cells: Ints, classes: Ints) -> Floats:
    """For each class, the share of its rows with each code."""
    known, size = classes >= 0, cells.max() + 2
    pairs = classes[known] * size + cells[known]
    counts = np.bincount(pairs, minlength=(classes.max() + 1) * size).reshape(-1, size)
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def balanced_accuracy(guesses: Ints, classes: Ints) -> float:
    """The mean over classes of the share found, so that naming the commonest one is no success."""
    sizes = np.bincount(classes)
    return float(np.mean(np.bincount(classes, guesses == classes)[sizes > 0] / sizes[sizes > 0]))


class Judge:
    """Naive Bayes and a tree, each trained on half of the rows and tested on the other half."""

    def __init__(self, classes: Ints, kept: Sequence[Ints], rng: np.random.Generator) -> None:
        self.classes, self.kept = classes, kept
        known = np.flatnonzero(classes >= 0)
        self.rows = rng.permutation(known[sample_rows(len(known), JUDGED_ROWS, rng)])
        self.chance = 1 / len(np.unique(classes[self.rows]))
        #: Where only the tree won last: the column that it gained most from, and the rows it got.
        self.combination: tuple[int, Bools] | None = None

    def score(self, cells: Ints | Sequence[Ints]) -> float:
        examples = self._examples(cells)
        return max(self._bayes(examples), self._tree(examples, 0))

    def beats(self, most: float, cells: Ints) -> bool:
        examples, self.combination = self._examples(cells), None
        return self._bayes(examples) > most or self._tree(examples, len(cells)) > most

    def _examples(self, cells: Ints | Sequence[Ints]) -> Examples:
        evidence = [
            Evidence(Attribute("", "text", categories=("",) * int(codes.max())), codes)
            for codes in (*cells, *self.kept)
        ]
        sizes = np.bincount(self.classes[self.rows], minlength=self.classes.max() + 1)
        weights = len(self.rows) * self.chance / sizes.clip(1)
        return Examples(evidence, self.classes, [""] * len(sizes), weights[self.classes])

    def _bayes(self, examples: Examples) -> float:
        guesses = np.zeros_like(self.classes)
        for train, test in self._folds():
            model = learn_bayes(examples.take(train), 0)
            guesses[test] = bayes_shares(model, examples.take(test).evidence, len(test)).argmax(1)
        return balanced_accuracy(guesses[self.rows], self.classes[self.rows])

    def _tree(self, examples: Examples, masked: int) -> float:
        guesses, gains = np.zeros_like(self.classes), np.zeros(len(examples.evidence))
        for train, test in self._folds():
            source = RowSource(examples.take(train), min(MIN_LEAF, len(train) / 10))
            tree = grow(source, DEPTH).pruned()
            for number, split in tree.splits.items():
                gains[split.attribute] += source.gains[number]
            test = np.setdiff1d(np.arange(len(guesses)), train) if masked else test
            guesses[test] = tree_shares(tree, examples.take(test).evidence, len(test)).argmax(1)
        if masked:
            self.combination = int(gains[:masked].argmax()), guesses == self.classes
        return balanced_accuracy(guesses[self.rows], self.classes[self.rows])

    def _folds(self) -> list[tuple[Ints, Ints]]:
        first, second = self.rows[::2], self.rows[1::2]
        return [(first, second), (second, first)]
