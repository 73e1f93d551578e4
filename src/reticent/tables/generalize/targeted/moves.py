"""The moves that every search of cuts shares: among columns, and among one column's cuts.

A column's gene is its cuts, a bit for each boundary, times the number of tables, plus its table.
"""

from itertools import accumulate
from random import Random

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.entropy import weighted_entropy
from reticent.tables.generalize.search.heuristics import State
from reticent.tables.generalize.targeted.scales import FREE, Scale
from reticent.tables.generalize.targeted.task import Task

#: A column comes in with at most so many of its best cuts.
_STOCK_CUTS = 3


class Cuts:
    """One column's boundaries, and which of them must be cut together."""

    def __init__(self, scale: Scale, counts: Floats) -> None:
        self.size = scale.size - 1
        #: For each boundary, the cuts that it brings with it.
        self.brings = [_brought(scale.depth.tolist(), n) for n in range(self.size)]
        self._below = np.zeros((scale.size + 1, counts.shape[1]))
        self._below[1 : len(counts) + 1] = counts
        self._below = self._below.cumsum(0)
        self._chances: dict[int, list[float]] = {}
        #: The best cut, the best two, and so on.
        self.stock = [0]
        while len(self.stock) <= _STOCK_CUTS and (gains := self.gains(self.stock[-1])).any():
            self.stock.append(self.stock[-1] | self.brings[int(gains.argmax())])
        self.worth = float(self.gains(0).max(initial=0))

    def gains(self, cuts: int) -> Floats:
        """What cutting each boundary too would tell about the target, the column taken alone."""
        made = np.array([0, *(n + 1 for n in _bits(cuts)), self.size + 1])
        at = np.arange(1, self.size + 1)
        after = np.searchsorted(made, at)
        low, high, middle = self._below[made[after - 1]], self._below[made[after]], self._below[at]
        whole, left, right = map(weighted_entropy, (high - low, middle - low, high - middle))
        gains = whole - left - right
        return np.where(gains > 1e-9, gains, 0)

    def added(self, cuts: int, rng: Random) -> int:
        if cuts not in self._chances:
            gains = self.gains(cuts)
            self._chances[cuts] = list(accumulate((gains + gains.mean() / 4 + 1e-9).tolist()))
        return cuts | rng.choices(self.brings, cum_weights=self._chances[cuts])[0]

    def without(self, cuts: int, boundary: int) -> int:
        return sum(1 << n for n in _bits(cuts) if not self.brings[n] >> boundary & 1)

    def changed(self, cuts: int, rng: Random) -> int:
        """With a cut added, taken away, moved a little, or moved anywhere."""
        if (choice := rng.random()) < 0.25:
            return self.added(cuts, rng)
        rest = self.without(cuts, boundary := rng.choice(_bits(cuts)))
        if choice < 0.8 and choice >= 0.4:
            near = boundary + rng.choice((-1, 1)) * (1 + int(rng.expovariate(0.5)))
            return rest | self.brings[min(max(near, 0), self.size - 1)]
        return rest if choice < 0.4 else self.added(rest, rng)


class Moves:
    def __init__(self, task: Task, tables: int) -> None:
        self.tables = tables
        self.columns = [Cuts(scale, task.counts(n)) for n, scale in enumerate(task.scales)]
        self._chances = [column.worth**0.5 + 1e-9 for column in self.columns]

    def gene(self, cuts: int, table: int) -> int:
        return cuts * self.tables + table if cuts else 0

    def split(self, state: State) -> list[dict[int, int]]:
        """For each table that has any, its columns' cuts."""
        tables: dict[int, dict[int, int]] = {}
        for column, gene in enumerate(state):
            if gene:
                tables.setdefault(gene % self.tables, {})[column] = gene // self.tables
        return list(tables.values())

    def among_columns(self, state: State, rng: Random) -> State:
        """Suppress a column, bring one in or to another table, or do both."""
        genes, choice = list(state), rng.random()
        if choice < 0.55 and any(genes):
            genes[rng.choice([n for n, gene in enumerate(genes) if gene])] = 0
        if choice > 0.15:
            column = rng.choices(range(len(genes)), self._chances)[0]
            stock, cuts = self.columns[column].stock, state[column] // self.tables
            if not cuts or self.tables == 1:
                cuts = stock[min(1 + int(rng.expovariate(0.9)), len(stock) - 1)]
            used = {gene % self.tables for gene in genes if gene}
            empty = next((n for n in range(self.tables) if n not in used), 0)
            genes[column] = self.gene(cuts, rng.choice([*sorted(used), empty]))
        return tuple(genes)

    def among_cuts(self, state: State, rng: Random) -> State:
        """Change one column's cuts, and now and then another's, which may pay for the first."""
        genes = list(state)
        for _ in range(1 + (rng.random() < 0.25)):
            if not any(genes):
                return self.among_columns(state, rng)
            column = rng.choice([n for n, gene in enumerate(genes) if gene])
            cuts, table = divmod(genes[column], self.tables)
            genes[column] = self.gene(self.columns[column].changed(cuts, rng), table)
        return tuple(genes)


def _bits(cuts: int) -> list[int]:
    return [n for n, bit in enumerate(reversed(f"{cuts:b}")) if bit == "1"]


def _brought(depth: list[int], boundary: int) -> int:
    """A boundary, and those that make whole nodes of the cells on both sides of it."""
    cuts = 1 << boundary
    for outwards in (range(boundary - 1, -1, -1), range(boundary + 1, len(depth))):
        least = min(depth[boundary], FREE - 1)
        for other in outwards:
            if depth[other] <= least:
                cuts, least = cuts | 1 << other, depth[other]
    return cuts
