"""A tree and naive Bayes from private answers. A person has at most ``per_person`` rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.gateway.mining.allowance import Allowance
from reticent.gateway.mining.options import MAX_DEPTH
from reticent.mining.attributes import Attribute, Examples, bin_ends
from reticent.mining.bayes import Bayes
from reticent.mining.rows import RowSource, boxes
from reticent.mining.tree import Node, Split, Tree, grow, next_level

_FOR_SIZE, _FOR_LEAVES = Fraction(1, 50), Fraction(1, 5)
_FOR_TRUST, _TRUSTS = Fraction(1, 10), (1, 0.6, 0.35, 0.2, 0.1, 0.05)
#: A tree grows while an average leaf has this many rows for each unit of noise.
_ROWS_A_LEAF = 200
#: Gini's impurity is scored in whole numbers, in steps of one in this many.
_STEPS = 16


class PrivateSource(RowSource):
    """Chooses each split by permute-and-flip, and counts each leaf with noise.

    A row is in one node of a level, so a level's choices together cost what one does.
    """

    def __init__(
        self, examples: Examples, per_person: int, allowance: Allowance, depth: int
    ) -> None:
        super().__init__(examples)
        self._per_person, self._allowance = per_person, allowance
        self._share = (allowance.left - _FOR_LEAVES) / depth

    def best_splits(self, level: Sequence[Node]) -> list[Split | None]:
        # A row adds from 0 to 2 to the impurity of any split.
        choose = self._allowance.chooser(2 * _STEPS * self._per_person, self._share)
        scores = np.hstack([*map(_purity, self.attributes, self._counts(level))])
        allowed = np.hstack([*self._allowed(level)])
        starts = np.cumsum([0, *(attribute.size for attribute in self.attributes)])
        splits: list[Split | None] = []
        for score, options in zip(scores, map(np.flatnonzero, allowed), strict=True):
            if not len(options):
                splits.append(None)
                continue
            chosen = options[choose(score[options])]
            index = int(np.searchsorted(starts, chosen, "right")) - 1
            bins, at = np.arange(self.attributes[index].size), chosen - starts[index]
            splits.append(
                Split(index, bins <= at if self.attributes[index].ordered else bins == at)
            )
        if any(splits):
            self._enter(next_level(level, splits), self.flow.down(self.evidence, level, splits))
        return splits

    def _allowed(self, level: Sequence[Node]) -> Iterator[Bools]:
        """The splits that leave a bin on each side. That follows from the tree alone."""
        for index, attribute in enumerate(self.attributes):
            box = boxes(level, index, attribute.size)
            beyond = box.sum(1, keepdims=True) - (box.cumsum(1) if attribute.ordered else box)
            yield (box > 0) & (beyond > 0)

    def class_weights(self, leaves: Sequence[Node]) -> Floats:
        """A leaf that is mostly noise leans on its ancestors."""
        counts = super().class_weights(leaves).astype(np.int64)
        noisy = self._allowance.counts(counts, self._per_person, self._allowance.left)
        totals: dict[int, Ints] = {}
        for leaf, row in zip(leaves, noisy.values, strict=True):
            for up in range(leaf.number.bit_length()):
                totals[leaf.number >> up] = totals.get(leaf.number >> up, 0) + row
        weights = {0: np.ones(counts.shape[1])}
        for number in sorted(totals):
            parent = weights[number // 2] / weights[number // 2].sum()
            weights[number] = np.maximum(totals[number], 0) + (3 * noisy.scale + 1e-6) * parent
        return np.array([weights[leaf.number] for leaf in leaves])


def _purity(attribute: Attribute, counts: Floats) -> Ints:
    """For each node and split, minus Gini's impurity. A split takes a bin, or all bins up to it."""
    whole = counts.astype(np.int64)
    left = whole.cumsum(2) if attribute.ordered else whole
    score = np.zeros((len(whole), attribute.size), np.int64)
    for side in (left, whole.sum(2, keepdims=True) - left):
        rows = side.sum(1)
        score += _STEPS * (side**2).sum(1) // np.maximum(rows, 1) - _STEPS * rows
    return score


def private_tree(
    examples: Examples, per_person: int, allowance: Allowance, depth: int | None
) -> Tree:
    if depth is None:
        rows = allowance.counts(np.array([len(examples)]), per_person, _FOR_SIZE).values[0]
        leaves = max(int(rows), 1) * min(allowance.epsilon / per_person / _ROWS_A_LEAF, 0.05)
        depth = min(max(round(math.log2(leaves)), 1), MAX_DEPTH)
    return grow(PrivateSource(examples, per_person, allowance, depth), depth).pruned()


def private_bayes(examples: Examples, per_person: int, allowance: Allowance) -> Bayes:
    counts = np.hstack([examples.counts(evidence) for evidence in examples.evidence])
    sensitivity = per_person * len(examples.evidence)
    noisy = allowance.counts(counts.astype(np.int64), sensitivity, 1 - _FOR_TRUST)
    sizes = np.array([attribute.size for attribute in examples.attributes])
    found = np.split(noisy.values, np.cumsum(sizes)[:-1], axis=1)
    # Each table gives the classes' totals, and one with fewer bins gives them with less noise.
    totals = np.maximum(np.average([t.sum(1) for t in found], axis=0, weights=1 / sizes), 1)
    attributes, tables = [], []
    for attribute, table in zip(examples.attributes, found, strict=True):
        if attribute.ordered:
            ends = bin_ends(np.maximum(table[:, :-1].sum(0), 0), max(10, 10 * noisy.scale))
            table = np.add.reduceat(table, [0, *ends, attribute.size - 1], axis=1)
            attribute = replace(attribute, cuts=tuple(attribute.cuts[end - 1] for end in ends))
        attributes.append(attribute)
        # Rows that favour no class, as many as the noise could hide, keep a rare bin from deciding.
        tables.append(np.maximum(table, 0) + 3 * noisy.scale * (totals / totals.sum())[:, None])
    return _tempered(Bayes.from_counts(attributes, totals, tables), examples, per_person, allowance)


def _tempered(model: Bayes, examples: Examples, per_person: int, allowance: Allowance) -> Bayes:
    """Columns that repeat each other outvote the prior. Trust them as far as gets most right."""
    columns = zip(examples.evidence, model.attributes, model.chances, strict=True)
    votes = sum(np.log(chances.T + 1e-300)[e.coarsened(a).codes] for e, a, chances in columns)
    guesses = ((np.log(model.prior) + trust * votes).argmax(1) for trust in _TRUSTS)
    right = np.array([(guess == examples.labels).sum() for guess in guesses])
    trust = _TRUSTS[allowance.chooser(per_person, _FOR_TRUST)(right)]
    return replace(model, chances=[chances**trust for chances in model.chances])
