"""Noisy totals in which each person's whole contribution, over all groups, is bounded.

A person whose totals are longer than the bound, in the noise's norm, is scaled down to it. Several
totals that make one mean or correlation share each person's scale, so that they stay in step.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.gateway.private.bound import Bound, Search, share_of_search
from reticent.gateway.private.estimates import Domain, Estimate, Noisy, finest_grid
from reticent.gateway.sql.groups import Groups
from reticent.privacy.noise.amounts import Noise

#: Up to so many rows a person, their public bound is too near the truth to repay a search.
FEW_ROWS = 20
#: Covers the rounding in a person's norm.
_JUST_UNDER = 1 - 2**-30


@dataclass(frozen=True)
class Term:
    """A number that each row adds to a total."""

    name: str
    domain: Domain
    #: The most rows of one person, and the policy's bound on their total. Either may be infinite.
    rows: float
    per_person: float = math.inf

    @property
    def most(self) -> float:
        return min(self.rows * (self.domain.extent or 1), self.per_person)

    @property
    def is_searched(self) -> bool:
        return self.per_person == math.inf and (self.rows > FEW_ROWS or self.most == math.inf)


@dataclass(frozen=True)
class Total:
    term: Term
    noisy: Noisy
    bound: Bound
    #: The share lost at the worst, by this bound or those of the totals that it is in step with.
    at_worst: float

    def estimate(self, miss: float, *, corrected: bool = True) -> Estimate:
        value, low, high = self.noisy.estimate(miss)
        if self.bound.value == math.inf:
            return Estimate(value * np.nan, value - np.inf, value + np.inf)
        domain, slack = self.term.domain, np.full(len(value), np.inf)
        if self.at_worst < math.inf:
            size = np.maximum(np.abs(low), np.abs(high))
            if domain.low < 0 < domain.high:
                # Gains and losses may cancel in the total, but not in what was clipped.
                size = np.maximum(size, self.bound.kept / max(len(value), 1))
            slack = self.at_worst * size
            value = value * (1 + self.bound.lost) if corrected else value
        low = low - slack if domain.low < 0 else low
        high = high + slack if domain.high > 0 else high
        return Estimate(value, np.fmin(low, value), np.fmax(high, value))


class Cells:
    """Each pair of a person and a group that some row has."""

    def __init__(self, groups: Groups) -> None:
        self.count, self._counts = len(groups), groups.rows.counts
        pairs = groups.rows.people.astype(np.int64) * self.count + groups.of_row
        pairs, self._of_row = np.unique(pairs, return_inverse=True)
        self.people, self.groups = np.divmod(pairs, max(self.count, 1))

    def totals(self, values: Floats | None = None) -> Floats:
        """Of the rows' values, or else the number of rows."""
        if self._counts is not None:
            values = self._counts if values is None else values * self._counts
        return np.bincount(self._of_row, values, len(self.people)).astype(np.float64)

    def norms(self, totals: Floats, norm: int) -> Floats:
        """For each person."""
        with np.errstate(over="ignore"):
            return np.asarray(np.bincount(self.people, np.abs(totals) ** norm) ** (1 / norm))

    def on_grid(self, shares: Floats, grid: int) -> Ints:
        """Each group's total. Cutting towards zero never lengthens a person's contribution."""
        found = np.zeros(self.count, np.int64)
        np.add.at(found, self.groups, (shares * (grid * _JUST_UNDER)).astype(np.int64))
        return found


def split(noise: Noise, term: Term) -> tuple[Noise, Noise]:
    """A term's amount, for the search and for the total."""
    share = share_of_search(noise) if term.is_searched else 0
    return noise.share(share), noise.share(1 - share)


def measure(
    terms: Sequence[Term], totals: Sequence[Floats], cells: Cells, noise: Noise
) -> list[Total]:
    """``totals`` has each term's total in each cell. Every term spends all of ``noise``."""
    norms = [cells.norms(own, noise.norm) for own in totals]
    bounds = [_bound(term, own, cells.count, noise) for term, own in zip(terms, norms, strict=True)]
    with np.errstate(all="ignore"):
        scales = [np.fmin(b.value / own, 1) for b, own in zip(bounds, norms, strict=True)]
    scale, at_worst = np.min(scales, 0)[cells.people], max(bound.at_worst for bound in bounds)
    found = []
    for term, own, bound in zip(terms, totals, bounds, strict=True):
        spent = split(noise, term)[1]
        grid, unit = finest_grid(spent), bound.value if bound.value < math.inf else 0
        exact = cells.on_grid(own * scale / bound.value, grid)
        noisy = Noisy(spent.add(exact, grid) * (unit / grid), unit * spent.deviation, spent)
        found.append(Total(term, noisy, bound, at_worst))
    return found


def _bound(term: Term, norms: Floats, groups: int, noise: Noise) -> Bound:
    if not term.is_searched:
        return Bound(term.most)
    searching, spent = split(noise, term)
    search = Search(term.most, term.domain.extent or 1, term.domain.whole)
    # Each group gets noise. Under the Euclidean norm, clipping also takes from each.
    return search.find(norms, searching, spent.deviation * max(groups, 1) ** (1 / noise.norm))


def describe(name: str, bound: Bound, share: float, norm: int = 1) -> str:
    """A note for the analyst, on a bound that was searched for."""
    if bound.lost == math.inf:
        return (
            f"At this budget the people are too few to find how much each adds to {name}. Each "
            "counted as one row at most, so the truth may be far off, and the range is open. "
            "Spend more, or pass ``rows_per_person``."
        )
    spread = " (the root of its squares over the groups)" if norm == 2 else ""
    text = f"One person's part of {name}{spread} was held to {_rounded(bound.value)}, a bound "
    text += f"found with {share:.0%} of that figure's charge."
    if 0.005 <= bound.at_worst < math.inf:
        text += f" That took an estimated {bound.lost / (1 + bound.lost):.0%}, and the range "
        text += f"allows for {bound.at_worst / (1 + bound.at_worst):.0%}."
    return text


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if 100 <= number < 1e15 else f"{number:.3g}"
