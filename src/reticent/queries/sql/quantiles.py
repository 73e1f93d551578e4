"""Quantiles of one expression, with their intervals, from one noisy tree of counts.

Each level cuts every range of the level above into sixteen. Noise is drawn for a range only when a
search first enters it, which is the same as drawing it for the whole tree.
"""

import math
from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.privacy.aggregates import noisy_counts
from reticent.queries.sql.moments import Domain, Estimate, Noisy, Spend

_FAN = 16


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
    total = tree.top.sum(1)
    targets = []
    for share, miss in asked:
        margin = tree.margin(share, miss)
        # Nearer to an end than this, a search would follow the noise through empty ranges.
        safe = np.minimum(margin, total / 2)
        rank = share * total
        targets += [rank.clip(safe, total - safe), rank - margin, rank + margin]
    leaves, within = tree.search(np.array(targets))
    found = []
    for n in range(0, len(targets), 3):
        ends = leaves[n] + within[n], leaves[n + 1], leaves[n + 2] + 1
        value, low, high = (domain.low + tree.step * end for end in ends)
        if domain.whole:
            value = np.floor(np.minimum(value, domain.low + tree.step * (leaves[n] + 1) - 1))
            high = high - 1
        value = np.where(total >= 0.5, value, np.nan)
        estimate = Estimate(value, np.fmin(low, value), np.fmax(high, value))
        found.append(estimate.within(domain.low, domain.high))
    return found, Noisy(total, math.sqrt(2 * _FAN) * tree.scale)


class _Tree:
    def __init__(
        self, values: Floats, domain: Domain, groups: Ints, count: int, spend: Spend
    ) -> None:
        extent = domain.high - domain.low + domain.whole or 1
        # Another level costs noise, and repays it only where there is little.
        self.depth = 4 if spend.epsilon >= spend.rows else 3
        while domain.whole and self.depth > 1 and _FAN ** (self.depth - 1) >= extent:
            self.depth -= 1
        self.leaves, self.spend = _FAN**self.depth, spend
        self.step = math.ceil(extent / self.leaves) if domain.whole else extent / self.leaves
        present = ~np.isnan(values)
        places = (values[present].clip(domain.low, domain.high) - domain.low) / self.step
        leaf = np.nan_to_num(places).clip(0, self.leaves - 1).astype(np.int64)
        self.keys = np.sort(groups[present] * self.leaves + leaf)
        self.roots = np.arange(count) * self.leaves
        self.top = self._children(self.roots, self.leaves // _FAN)

    def _children(self, starts: Ints, size: int) -> Ints:
        edges = starts[:, None] + size * np.arange(_FAN + 1)
        exact = np.diff(np.searchsorted(self.keys, edges))
        noisy = noisy_counts(exact, self.spend.rows * self.depth, self.spend.epsilon)
        self.variance, self.scale = noisy.variance, noisy.scale
        return noisy.values

    def margin(self, share: float, miss: float) -> float:
        """The ranks that noise may add at any level of a search, by the bound for a normal sum."""
        terms = _FAN * max(share, 1 - share) ** 2 + _FAN * (self.depth - 1)
        return math.sqrt(2 * math.log(2 * self.depth / miss) * terms * self.variance) + 1 - 1e-9

    def search(self, ranks: Floats) -> tuple[Ints, Floats]:
        """For each row of ranks and each group: the leaf that holds it, and how far into it."""
        starts, size = np.broadcast_to(self.roots, ranks.shape), self.leaves
        for level in range(self.depth):
            size //= _FAN
            entered, which = np.unique(starts, return_inverse=True)
            counts = (self._children(entered, size) if level else self.top)[which]
            after = counts.cumsum(-1)
            reached = after >= ranks[..., None]
            # An upper end goes to the last range that could hold its rank, and others to the first.
            reached[2::3] = np.minimum.accumulate(reached[2::3, :, ::-1], -1)[..., ::-1]
            child = np.where(reached.any(-1), reached.argmax(-1), _FAN - 1)[..., None]
            own = np.take_along_axis(counts, child, -1)[..., 0]
            ranks = ranks - np.take_along_axis(after, child, -1)[..., 0] + own
            starts = starts + size * child[..., 0]
        return starts - self.roots, (ranks / np.maximum(own, 1)).clip(0, 1)
