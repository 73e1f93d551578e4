"""Rules from frequent itemsets, for a source that only says which of a batch are confident."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Array, Bools, Ints
from reticent.io.baskets.sets import runs
from reticent.mining.itemsets.patterns import LIMIT, Lattice, TooManyPatterns

#: Takes the rows of candidate rules' whole itemsets and of their antecedents.
Source = Callable[[Ints, Ints], Bools]

_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Rules:
    """Each rule as three rows of a lattice."""

    whole: Ints
    antecedent: Ints
    consequent: Ints

    def __len__(self) -> int:
        return len(self.whole)

    def take(self, rows: Ints | Bools) -> "Rules":
        return Rules(self.whole[rows], self.antecedent[rows], self.consequent[rows])


def mine_rules(lattice: Lattice, is_confident: Source, limit: int = LIMIT) -> Rules:
    """Every confident rule. Items move one at a time from the antecedent to the consequent.

    Confidence only falls on the way, so a rule that fails is not grown. The source is asked once
    for each size of consequent, or in a few batches where there are very many rules.
    """
    rows = np.arange(lattice.empty)
    # Rows: whole, antecedent, consequent, and the first place in the antecedent that may move.
    level = np.stack([rows, rows, np.full_like(rows, lattice.empty), np.zeros_like(rows)])
    found, room, size = [level[:, :0]], limit, 0
    while level.shape[1]:
        size += 1
        passed = [level[:, :0]]
        for grown in _grown(lattice, level):
            grown = grown[:, is_confident(grown[0], grown[1])]
            if (room := room - grown.shape[1]) < 0:
                raise TooManyPatterns(limit, "rules", "Raise ``support`` or ``confidence``.")
            grown[2] = lattice.extend(grown[2], grown[4], size)
            passed.append(grown[:4])
        level = np.concatenate(passed, axis=1)
        found.append(level)
    return Rules(*np.concatenate(found, axis=1)[:3])


def _grown(lattice: Lattice, level: Ints) -> Iterator[Ints]:
    """Batches of rules with one more item out of the antecedent; that item is a fifth row."""
    starts = lattice.sets.starts
    for start in range(0, level.shape[1], _BLOCK):
        block = level[:, start : start + _BLOCK]
        sizes = starts[block[1] + 1] - starts[block[1]]
        moves = np.where(sizes > 1, sizes - block[3], 0)
        if moves.any():
            whole, antecedent, consequent = np.repeat(block[:3], moves, axis=1)
            places = runs(block[3], moves)
            items = lattice.sets.codes[starts[antecedent] + places]
            yield np.stack([whole, lattice.drop(antecedent, places), consequent, places, items])


def reaches(confidence: Fraction, whole: Array, antecedent: Array) -> Bools:
    """Whether counts give at least this confidence, with no rounding for whole numbers."""
    ratio = confidence.limit_denominator(10**9)
    reached: Bools = whole * ratio.denominator >= antecedent * ratio.numerator
    return reached


def confident_rules(
    lattice: Lattice, counts: Array, confidence: Fraction, limit: int = LIMIT
) -> Rules:
    """The rules where the counts are in the clear."""
    return mine_rules(
        lattice, lambda whole, part: reaches(confidence, counts[whole], counts[part]), limit
    )
