"""Counts, sums, means and variances of one expression, from one noisy measurement.

A value is scaled to t in [0, 1], and split into parts that add up to one: (1 - t, t) for a mean,
and ((1 - t)^2, 2t(1 - t), t^2) for a variance. A row then moves all the totals by one in all, so
the count and the lower moments come at no extra cost. The parts are whole numbers on a fine grid,
so that no floating-point rounding can raise the sensitivity.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.privacy.noise.aggregates import noisy_counts

#: With rows below 2^31, totals stay well within 64 bits.
_FINEST = 2**30


class Estimate(NamedTuple):
    value: Floats
    low: Floats
    high: Floats

    def within(self, low: float, high: float) -> "Estimate":
        return Estimate(*(part.clip(low, high) for part in self))

    def rounded(self) -> "Estimate":
        return Estimate(*map(np.rint, self))


@dataclass(frozen=True)
class Noisy:
    """Totals with a sum of Laplace noises, and the standard deviation of that."""

    value: Array
    deviation: float

    def estimate(self, miss: float) -> Estimate:
        margin = reach(miss) * self.deviation
        return Estimate(self.value, self.value - margin, self.value + margin)

    def stands_out(self, chance: float) -> Bools:
        return np.abs(self.value) > reach(chance) * self.deviation


@dataclass(frozen=True)
class Domain:
    low: float
    high: float
    whole: bool


@dataclass(frozen=True)
class Spend:
    """One measurement's share of the budget, and the rows that one person may have in it."""

    epsilon: float
    rows: int

    def totals(
        self, parts: list[Ints], grid: int, groups: Ints, count: int
    ) -> tuple[Floats, float]:
        """Each group's noisy total of each part. A row's parts add up to at most ``grid``."""
        exact = np.zeros((len(parts), count), np.int64)
        for total, part in zip(exact, parts, strict=True):
            np.add.at(total, groups, part)
        noisy = noisy_counts(exact, self.rows * grid, self.epsilon)
        return noisy.values / grid, math.sqrt(2) * noisy.scale / grid

    def grid(self, extent: float, whole: bool) -> int:
        finest = max(1, int(min(_FINEST, 2**48 * self.epsilon / self.rows)))
        return int(extent) if whole and extent % 1 == 0 and 1 <= extent <= finest else finest


def reach(miss: float) -> float:
    """The deviations that Laplace noise exceeds by this chance. Up to 5%, sums of it do so less."""
    return math.log(1 / miss) / math.sqrt(2)


def lone_sum(values: Floats, domain: Domain, groups: Ints, count: int, spend: Spend) -> Noisy:
    """Where no count is wanted, a sum does better on its own."""
    extent = max(-domain.low, domain.high) or 1
    grid = spend.grid(extent, domain.whole)
    shares = np.nan_to_num(values.clip(domain.low, domain.high) / extent)
    totals, deviation = spend.totals([_on_grid(shares, -grid, grid)], grid, groups, count)
    return Noisy(totals[0] * extent, deviation * extent)


def _on_grid(shares: Floats, least: int, grid: int) -> Ints:
    return np.rint(shares * grid).clip(least, grid).astype(np.int64)


class Moments:
    def __init__(
        self,
        values: Floats,
        domain: Domain,
        degree: int,
        groups: Ints,
        count: int,
        spend: Spend,
        *,
        with_nulls: bool,
    ) -> None:
        self.domain, self.width = domain, domain.high - domain.low
        degree = degree if self.width else 0
        grid = spend.grid(self.width, domain.whole and degree == 1) if degree else 1
        present = ~np.isnan(values)
        parts = [present * grid]
        if degree:
            shares = (values.clip(domain.low, domain.high) - domain.low) / self.width
            upper = _on_grid(np.nan_to_num(shares), 0, grid)
            lower = parts[0] - upper
            if degree == 2:
                upper, lower = upper * upper // grid, lower * lower // grid
            parts = [lower, *[parts[0] - lower - upper] * (degree - 1), upper]
        totals, self.deviation = spend.totals(
            parts + [~present * grid] * with_nulls, grid, groups, count
        )
        self.totals = totals[: degree + 1]
        #: What each part adds to the sum of t.
        self.steps = np.linspace(0, 1, degree + 1)
        self.count = self._mix(np.ones(degree + 1))
        self.rows = Noisy(totals.sum(0), self.deviation * math.sqrt(len(totals)))
        self.sum = self._mix(domain.low + self.width * self.steps)

    def _mix(self, weights: Floats) -> Noisy:
        return Noisy(weights @ self.totals, self.deviation * math.hypot(*weights))

    def mean(self, miss: float) -> Estimate:
        return Estimate(*(self.domain.low + self.width * end for end in self._mean_share(miss)))

    def _mean_share(self, miss: float) -> Estimate:
        """Fieller's interval: the means m for which the total of (t - m) could be noise alone."""
        count, total = self.count.value, self.steps @ self.totals
        noise = (reach(miss) * self.deviation) ** 2
        a = count**2 - noise * len(self.steps)
        b = count * total - noise * self.steps.sum()
        c = total**2 - noise * (self.steps @ self.steps)
        clear = (a > 0) & (count > 0)
        with np.errstate(all="ignore"):
            root = np.sqrt(np.maximum(b * b - a * c, 0))
            value = np.where(count >= 0.5, total / count, np.nan)
            ends = np.where(clear, (b - root) / a, 0), np.where(clear, (b + root) / a, 1)
        return Estimate(value, np.fmin(ends[0], value), np.fmax(ends[1], value)).within(0, 1)

    def variance(self, miss: float, *, of_sample: bool) -> Estimate:
        """First-order error over the least that the count can be, plus the mean's error squared."""
        count, mean = self.count.estimate(miss), self._mean_share(miss)
        with np.errstate(all="ignore"):
            square = (self.totals[-1] / count.value).clip(0, 1) if self.width else mean.value**2
            steps = self.steps[:, None]
            slopes = ((steps == 1) - square) - 2 * mean.value * (steps - mean.value)
            margin = reach(miss) * self.deviation * np.sqrt((slopes**2).sum(0)) / count.low
            margin = np.where(count.low > 1.5, margin + ((mean.high - mean.low) / 2) ** 2, np.inf)
            value = square - mean.value**2
            found = Estimate(value, np.fmax(value - margin, 0), np.fmin(value + margin, 1))
            found = found.within(0, 0.25)
            if of_sample:
                sizes = np.maximum([count.value, count.high, count.low], 2)
                found = Estimate(*(found * sizes / (sizes - 1)))
                found.value[count.value < 1.5] = np.nan
        return Estimate(*(part * self.width**2 for part in found))
