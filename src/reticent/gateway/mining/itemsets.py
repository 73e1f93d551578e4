"""The most frequent itemsets, chosen one at a time."""

from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.gateway.mining.allowance import Allowance
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.counting import count_itemsets
from reticent.mining.itemsets.levelwise import mine_levels
from reticent.privacy.noise.aggregates import NoisyCounts

_FOR_CHOICES = Fraction(3, 4)

Itemset = tuple[int, ...]


class _Frontier:
    """Tells the miner that the chosen itemsets are frequent, and keeps the others that it asks of.

    The next most frequent is among those, and they follow from the choices alone. So a person with
    a basket of any length moves each count by one, and no basket need be cut short.
    """

    def __init__(self, baskets: Sets, items: int, exclusive: Ints | None) -> None:
        self._baskets, self._exclusive = baskets, exclusive
        self.chosen: dict[Itemset, int] = {}
        self.open = {(item,): n for item, n in enumerate(baskets.item_counts(items).tolist())}
        self._singles = np.zeros(items, bool)

    def __call__(self, candidates: Ints) -> Bools:
        if candidates.shape[1] == 1:
            return self._singles
        asked = list(map(tuple, candidates.tolist()))
        new = np.array([one not in self.chosen and one not in self.open for one in asked])
        if self._exclusive is not None:
            new &= np.diff(self._exclusive[candidates]).all(1)
        if new.any():
            counts = count_itemsets(self._baskets, candidates[new]).tolist()
            self.open.update(zip(map(tuple, candidates[new].tolist()), counts, strict=True))
        return np.array([one in self.chosen for one in asked])

    def take(self, place: int) -> None:
        itemset = list(self.open)[place]
        self.chosen[itemset] = self.open.pop(itemset)
        self._singles[list(itemset)] = True


def top_itemsets(
    baskets: Sets,
    items: int,
    top: int,
    per_person: int,
    allowance: Allowance,
    max_length: int | None = None,
    exclusive: Ints | None = None,
) -> tuple[list[Itemset], NoisyCounts]:
    """A person has at most ``per_person`` baskets. Items alike in ``exclusive`` never meet."""
    frontier = _Frontier(baskets, items, exclusive)
    while len(frontier.chosen) < top and frontier.open:
        choose = allowance.chooser(per_person, _FOR_CHOICES / top)
        frontier.take(choose(np.fromiter(frontier.open.values(), np.int64)))
        mine_levels(items, frontier, max_length)
    counts = np.fromiter(frontier.chosen.values(), np.int64)
    return list(frontier.chosen), allowance.counts(counts, per_person * len(counts), allowance.left)
