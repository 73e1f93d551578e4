"""Quantiles of one expression, with their intervals, from one noisy tree of counts.

Each level cuts every range of the level above into sixteen. Noise is drawn for a range only when a
search first enters it, which is the same as drawing it for the whole tree.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.gateway.private.bound import Search, share_of_search
from reticent.gateway.private.contributions import FEW_ROWS
from reticent.gateway.private.counts import after_search, capped
from reticent.gateway.private.estimates import Domain, Estimate, Measured, Noisy
from reticent.gateway.private.measurement import Forecast, Measurement
from reticent.gateway.sql.groups import Groups
from reticent.gateway.sql.nodes import Node
from reticent.privacy.noise.amounts import Noise

_FAN, _USUAL_DEPTH = 16, 3
#: Stands for an unknown loss.
_FAR = 1e9
_EDGES = np.linspace(0, 1, _FAN + 1)
#: A quantile may lie between two ranks.
_ONE_RANK = 0.999
#: Dropping a person's rows at random moves a quantile little, while noise adds up over the tree.
_COST_OF_A_ROW = 12


class Quantiles(Measurement):
    def __init__(self, misses: Mapping[Node, float], domain: Domain, rows: float) -> None:
        self._misses, self._domain, self._rows = misses, domain, rows
        (self._subject,) = next(iter(misses)).args
        self.takes_merged_people = domain.is_bounded

    def forecast(self, noise: Noise) -> list[Forecast]:
        if not self._domain.is_bounded:
            noise = noise.share(1 - share_of_search(noise))
        # The noise on a rank is that of a few counts on each level.
        level = after_search(self._rows, noise).share(1 / _USUAL_DEPTH)
        ranks = Forecast.of("", level, self._rows, searched=self._rows > FEW_ROWS)
        counts = math.sqrt(_FAN * _USUAL_DEPTH / 4)
        margin, times = (part and part * counts for part in ranks[1:])
        return [Forecast(f"the rank of {call.sql()}", margin, times) for call in self._misses]

    def run(self, groups: Groups, noise: Noise, measured: Measured) -> None:
        groups, domain = groups.take(~np.isnan(groups.subject(self._subject))), self._domain
        if not domain.is_bounded:
            share = share_of_search(noise)
            domain, noise = (
                self._find_domain(groups, noise.share(share), share, measured),
                noise.share(1 - share),
            )
        if not domain.is_bounded:
            unknown = Estimate(*np.outer([np.nan, -np.inf, np.inf], np.ones(len(groups))))
            measured.estimates |= dict.fromkeys(self._misses, unknown)
            return
        name = f"the rows of {self._subject.sql()}"
        groups, bound, noise = capped(groups, name, self._rows, noise, measured, _COST_OF_A_ROW)
        tree = _Tree(groups.subject(self._subject), domain, groups, noise, bound.value)
        dropped = min(bound.at_worst, _FAR) * np.maximum(tree.total, 1)
        searches = [_Search(tree, call.value, miss, dropped) for call, miss in self._misses.items()]
        for call, (value, low, high) in zip(
            self._misses, _descend(tree, domain, searches), strict=True
        ):
            # Values past a bound that was found may lie anywhere beyond it.
            low = np.where(low <= domain.low, self._domain.low, low)
            high = np.where(high >= domain.high, self._domain.high, high)
            measured.estimates[call] = Estimate(value, low, high)
        measured.evidence.append(Noisy(tree.total, math.sqrt(_FAN) * tree.deviation, noise))

    def _find_domain(
        self, groups: Groups, noise: Noise, share: float, measured: Measured
    ) -> Domain:
        domain, people = self._domain, groups.rows.people
        sizes = np.zeros(people.max(initial=0) + 1)
        np.maximum.at(sizes, people, np.abs(groups.subject(self._subject)))
        size = Search(math.inf, math.inf, domain.whole).largest(sizes, noise)
        size = float(np.ceil(size)) if domain.whole else size
        found = f"its size was held to {size:.4g}, found with {share:.0%} of that figure's charge"
        if size == math.inf:
            found = "at this budget the people are too few to find any"
        measured.notes.append(f"The policy gives no bounds for {self._subject.sql()}, and {found}.")
        low = domain.low if domain.low > -math.inf else min(-size, domain.high)
        return replace(
            domain, low=low, high=domain.high if domain.high < math.inf else max(size, low)
        )


def _descend(tree: "_Tree", domain: Domain, searches: list["_Search"]) -> list[Estimate]:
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
    return found


class _Tree:
    def __init__(
        self, values: Floats, domain: Domain, groups: Groups, noise: Noise, rows: float
    ) -> None:
        extent = domain.high - domain.low + domain.whole or 1
        # Another level costs noise, and repays it only where there is little.
        self.depth = _USUAL_DEPTH + 1 if rows * noise.deviation <= math.sqrt(2) else _USUAL_DEPTH
        while domain.whole and self.depth > 1 and _FAN ** (self.depth - 1) >= extent:
            self.depth -= 1
        leaves, self._rows, self.noise = _FAN**self.depth, rows, noise.share(1 / self.depth)
        self.deviation = rows * self.noise.deviation
        self.step = math.ceil(extent / leaves) if domain.whole else extent / leaves
        present = ~np.isnan(values)
        places = (values[present].clip(domain.low, domain.high) - domain.low) / self.step
        leaf = np.nan_to_num(places).clip(0, leaves - 1).astype(np.int64)
        keys, counts = groups.of_row[present] * leaves + leaf, groups.rows.counts
        order = np.argsort(keys)
        counts = np.ones(len(keys)) if counts is None else counts[present][order]
        #: The rows before each of the sorted keys.
        self._keys, self._before = keys[order], np.append(0, counts.cumsum()).astype(np.int64)
        self.roots = np.arange(len(groups)) * leaves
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
        exact = np.diff(self._before[np.searchsorted(self._keys, edges)])
        return self.noise.add(exact, self._rows)


class _Search:
    """Three ways down the tree in each group: to a quantile, and to its interval's two ends.

    An edge's excess is the values below it, less the share of all. The quantile is where that
    passes zero. An end can pass the true quantile only if the noise is too large at an edge of a
    range that holds it, and there is one such range on each level.
    """

    def __init__(self, tree: _Tree, share: float, miss: float, dropped: Floats) -> None:
        self._tree, self._reach = tree, tree.noise.reach(miss / tree.depth)
        #: At the worst, all the rows that were dropped lie on one side.
        self._slack = dropped[:, None] * max(share, 1 - share) + _ONE_RANK
        self.starts = np.tile(tree.roots, (3, 1))
        ends, total = np.array([-share, 1 - share]), np.tile(tree.total, (3, 1))
        #: At the two edges of the range that a way has come to, with their noises' covariance.
        self._excess = total[..., None] * ends
        self._spread = np.broadcast_to(_FAN * np.outer(ends, ends), (*total.shape, 2, 2))
        # Nearer to an end than this, a search would follow the noise through empty ranges.
        terms = _FAN * (max(share, 1 - share) ** 2 + (tree.depth - 1) / 4)
        clear = math.sqrt(2 * math.log(2 * tree.depth / miss) * terms) * tree.deviation + _ONE_RANK
        safe, rank = np.minimum(clear, tree.total / 2), share * tree.total
        self._aim = rank.clip(safe, tree.total - safe) - rank

    def descend(self, counts: Ints, level: int) -> None:
        """The counts are shifted to add up to their parent's, which takes most of their noise."""
        below = np.concatenate([np.zeros_like(counts[..., :1]), counts.cumsum(-1)], -1)
        mix = np.stack([1 - _EDGES, _EDGES])
        excess = self._excess @ mix + below - _EDGES * below[..., -1:]
        spread = ((self._spread @ mix) * mix).sum(-2) + _FAN * _EDGES * (1 - _EDGES)
        margin = self._reach * np.sqrt(spread.clip(0)) * self._tree.deviation + self._slack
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
