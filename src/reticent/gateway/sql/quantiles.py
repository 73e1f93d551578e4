"""Quantiles of one expression, with their intervals, from one noisy tree of counts.

Each level cuts every range of the level above into sixteen. Noise is drawn for a range only when a
search first enters it, which is the same as drawing it for the whole tree.
"""

import math
from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.gateway.sql.moments import Domain, Estimate, Noisy, Spend, reach
from reticent.privacy.noise.aggregates import noisy_counts

_FAN = 16
_EDGES = np.linspace(0, 1, _FAN + 1)
#: A quantile may lie between two ranks.
_ONE_RANK = 1 - 1e-9


def quantiles(
    values: Floats,
    domain: Domain,
    asked: Sequence[tuple[float, float]],
    groups: Ints,
    count: int,
    spend: Spend,
) -> tuple[list[Estimate], Noisy]:
    """An estimate for each share, asked with the chance that it may miss; and the values' count."""
    tree = _Tree(values, domain, groups, count, spend)
    searches = [_Search(tree, share, miss) for share, miss in asked]
    for level in range(tree.depth):
        counts = tree.children(np.array([search.starts for search in searches]), level)
        for search, own in zip(searches, counts, strict=True):
            search.descend(own, level)
    found = []
    for search in searches:
        leaves = search.starts - tree.roots
        ends = leaves[0] + search.within(), leaves[1], leaves[2] + 1
        value, low, high = (domain.low + tree.step * end for end in ends)
        if domain.whole:
            value = np.floor(np.minimum(value, domain.low + tree.step * (leaves[0] + 1) - 1))
            high = high - 1
        value = np.where(tree.total >= 0.5, value, np.nan)
        estimate = Estimate(value, np.fmin(low, value), np.fmax(high, value))
        found.append(estimate.within(domain.low, domain.high))
    return found, Noisy(tree.total, math.sqrt(2 * _FAN) * tree.scale)


class _Tree:
    def __init__(
        self, values: Floats, domain: Domain, groups: Ints, count: int, spend: Spend
    ) -> None:
        extent = domain.high - domain.low + domain.whole or 1
        # Another level costs noise, and repays it only where there is little.
        self.depth = 4 if spend.epsilon >= spend.rows else 3
        while domain.whole and self.depth > 1 and _FAN ** (self.depth - 1) >= extent:
            self.depth -= 1
        leaves, self._spend = _FAN**self.depth, spend
        self.step = math.ceil(extent / leaves) if domain.whole else extent / leaves
        present = ~np.isnan(values)
        places = (values[present].clip(domain.low, domain.high) - domain.low) / self.step
        leaf = np.nan_to_num(places).clip(0, leaves - 1).astype(np.int64)
        self._keys = np.sort(groups[present] * leaves + leaf)
        self.roots = np.arange(count) * leaves
        self._top = self._measure(self.roots, 0)
        self.total = self._top.sum(1)

    def size(self, level: int) -> int:
        """The leaves in each of a level's ranges."""
        return int(_FAN ** (self.depth - 1 - level))

    def children(self, starts: Ints, level: int) -> Ints:
        """The noisy counts within the ranges that start here. Call it once for a level."""
        entered, which = np.unique(starts, return_inverse=True)
        return (self._measure(entered, level) if level else self._top)[which]

    def _measure(self, starts: Ints, level: int) -> Ints:
        edges = starts[:, None] + self.size(level) * np.arange(_FAN + 1)
        exact = np.diff(np.searchsorted(self._keys, edges))
        noisy = noisy_counts(exact, self._spend.rows * self.depth, self._spend.epsilon)
        self.variance, self.scale = noisy.variance, noisy.scale
        return noisy.values


class _Search:
    """Three ways down the tree in each group: to a quantile, and to its interval's two ends.

    An edge's excess is the values below it, less the share of all. The quantile is where that
    passes zero. An end can pass the true quantile only if the noise is too large at an edge of a
    range that holds it, and there is one such range on each level.
    """

    def __init__(self, tree: _Tree, share: float, miss: float) -> None:
        self._tree, self._reach = tree, reach(miss / tree.depth)
        self.starts = np.tile(tree.roots, (3, 1))
        ends, total = np.array([-share, 1 - share]), np.tile(tree.total, (3, 1))
        #: At the two edges of the range that a way has come to, with their noises' covariance.
        self._excess = total[..., None] * ends
        self._spread = np.broadcast_to(_FAN * np.outer(ends, ends), (*total.shape, 2, 2))
        # Nearer to an end than this, a search would follow the noise through empty ranges.
        terms = _FAN * (max(share, 1 - share) ** 2 + (tree.depth - 1) / 4)
        clear = math.sqrt(2 * math.log(2 * tree.depth / miss) * terms * tree.variance) + _ONE_RANK
        safe, rank = np.minimum(clear, tree.total / 2), share * tree.total
        self._aim = rank.clip(safe, tree.total - safe) - rank

    def descend(self, counts: Ints, level: int) -> None:
        """The counts are shifted to add up to their parent's, which takes most of their noise."""
        below = np.concatenate([np.zeros_like(counts[..., :1]), counts.cumsum(-1)], -1)
        mix = np.stack([1 - _EDGES, _EDGES])
        excess = self._excess @ mix + below - _EDGES * below[..., -1:]
        spread = ((self._spread @ mix) * mix).sum(-2) + _FAN * _EDGES * (1 - _EDGES)
        margin = self._reach * np.sqrt(spread.clip(0) * self._tree.variance) + _ONE_RANK
        child = np.stack(
            [
                _first(excess[0, :, 1:] >= self._aim[:, None]),
                _first((excess + margin)[1, :, 1:] >= 0),
                _FAN - 1 - _first((excess - margin)[2, :, -2::-1] <= 0),
            ]
        )
        edges = child[..., None] + np.arange(2)
        at, weights = _EDGES[edges], mix.T[edges]
        first, second = at[..., :, None], at[..., None, :]
        own = _FAN * (np.minimum(first, second) - first * second)
        self._spread = weights @ self._spread @ weights.swapaxes(-1, -2) + own
        self._excess = np.take_along_axis(excess, edges, -1)
        self.starts = self.starts + self._tree.size(level) * child

    def within(self) -> Floats:
        """How far into its leaf the quantile lies."""
        left, right = self._excess[0].T
        return np.asarray(((self._aim - left) / np.maximum(right - left, 1)).clip(0, 1))


def _first(marked: Bools) -> Ints:
    """The first marked child, or else the last."""
    return np.where(marked.any(-1), marked.argmax(-1), _FAN - 1)
