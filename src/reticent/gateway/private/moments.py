"""Counts, sums, means and variances of one expression, from one noisy measurement.

A value is scaled to t in [0, 1], and split into parts that add up to one: (1 - t, t) for a mean,
and ((1 - t)^2, 2t(1 - t), t^2) for a variance. A row then moves all the totals by one in all, so
the count and the lower moments come at no extra cost. The parts are whole numbers on a fine grid,
so that no floating-point rounding can raise the sensitivity.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.gateway.private.estimates import Domain, Estimate, Measured, Noisy, finest_grid
from reticent.gateway.private.measurement import Forecast, Measurement
from reticent.gateway.sql.groups import Groups
from reticent.gateway.sql.nodes import COUNT, Node
from reticent.privacy.noise.amounts import Noise

DEGREES = {"count": 0, "sum": 1, "avg": 1, "var_pop": 2, "var_samp": 2}


class FewRows(Measurement):
    """The aggregates of one subject, where the policy gives each person only a few rows."""

    takes_merged_people = True

    def __init__(
        self, misses: Mapping[Node, float], domain: Domain | None, rows: int, *, counts_rows: bool
    ) -> None:
        self._misses, self._rows, self._counts_rows = misses, rows, counts_rows
        self._subjects, self._domain = next(iter(misses)).args, domain or Domain(0, 0, True)
        self._degree = max(DEGREES[call.op] for call in misses)
        self._is_lone_sum = [call.op for call in misses] == ["sum"] and not counts_rows

    def forecast(self, noise: Noise) -> list[Forecast]:
        domain, steps = self._domain, np.linspace(0, 1, self._degree + 1)
        width = domain.high - domain.low
        weights = {
            "count": np.ones(len(steps)),
            "sum": [domain.extent] if self._is_lone_sum else domain.low + width * steps,
            # At the worst, for a mean at either bound.
            "avg": width * steps,
        }
        found = []
        for call in self._misses:
            name = (
                f"{call.sql()}, times its rows" if call.op not in ("count", "sum") else call.sql()
            )
            size = math.hypot(*weights.get(call.op, [width**2]))
            found.append(Forecast.of(name, noise, self._rows * size))
        if self._counts_rows and self._subjects:
            found.append(Forecast.of(COUNT.sql(), noise, self._rows * math.sqrt(len(steps) + 1)))
        return found

    def run(self, groups: Groups, noise: Noise, measured: Measured) -> None:
        spend = Spend(groups, noise, self._rows)
        subjects = [groups.subject(subject) for subject in self._subjects]
        values = subjects[0] if subjects else np.zeros(len(groups.of_row))
        if self._is_lone_sum:
            measured.add_total(next(iter(self._misses)), lone_sum(values, self._domain, spend))
            return
        with_nulls = self._counts_rows and bool(subjects)
        spreads = groups.covariance(*self._subjects * 2)
        moments = Moments(values, spreads, self._domain, self._degree, spend, with_nulls=with_nulls)
        measured.evidence.append(moments.rows)
        if with_nulls:
            measured.add_total(COUNT, moments.rows)
        for call, miss in self._misses.items():
            if call.op in ("count", "sum"):
                measured.add_total(call, moments.count if call.op == "count" else moments.sum)
            elif call.op == "avg":
                measured.estimates[call] = moments.mean(miss)
            else:
                measured.estimates[call] = moments.variance(miss, of_sample=call.op == "var_samp")


@dataclass(frozen=True)
class Spend:
    """One measurement's rows, its share of the budget, and the most rows of one person."""

    groups: Groups
    noise: Noise
    rows: int

    def totals(self, parts: list[Ints], grid: int) -> tuple[Floats, float]:
        """Each group's noisy total of each part. A row's parts add up to at most ``grid``."""
        exact, counts = np.zeros((len(parts), len(self.groups)), np.int64), self.groups.rows.counts
        times = 1 if counts is None else counts.astype(np.int64)
        for total, part in zip(exact, parts, strict=True):
            np.add.at(total, self.groups.of_row, part * times)
        return self.noise.add(exact, self.rows * grid) / grid, self.rows * self.noise.deviation

    def grid(self, extent: float, whole: bool) -> int:
        """Whole values fall on it exactly. It is fine, since merged rows' means lie between."""
        finest = finest_grid(self.noise, self.rows)
        is_whole = whole and extent % 1 == 0 and 1 <= extent <= finest
        return finest - finest % int(extent) if is_whole else finest


def lone_sum(values: Floats, domain: Domain, spend: Spend) -> Noisy:
    """Where no count is wanted, a sum does better on its own."""
    extent = domain.extent or 1
    grid = spend.grid(extent, domain.whole)
    shares = np.nan_to_num(values.clip(domain.low, domain.high) / extent)
    totals, deviation = spend.totals([_on_grid(shares, -grid, grid)], grid)
    return Noisy(totals[0] * extent, deviation * extent, spend.noise)


def _on_grid(shares: Floats, least: int, grid: int) -> Ints:
    return np.rint(shares * grid).clip(least, grid).astype(np.int64)


class Moments:
    def __init__(
        self,
        values: Floats,
        spreads: Floats | float,
        domain: Domain,
        degree: int,
        spend: Spend,
        *,
        with_nulls: bool,
    ) -> None:
        """``spreads`` has the variance within each merged row."""
        self.domain, self.width = domain, domain.high - domain.low
        self._noise = spend.noise
        degree = degree if self.width else 0
        grid = spend.grid(self.width, domain.whole and degree == 1) if degree else 1
        present = ~np.isnan(values)
        parts = [np.where(present, grid, 0)]
        if degree:
            shares = (values.clip(domain.low, domain.high) - domain.low) / self.width
            upper = _on_grid(np.nan_to_num(shares), 0, grid)
            lower = parts[0] - upper
            if degree == 2:
                upper, lower = upper * upper // grid, lower * lower // grid
                within = _on_grid(np.nan_to_num(np.divide(spreads, self.width**2)), 0, grid)
                within = np.minimum(within, (parts[0] - lower - upper) // 2)
                upper, lower = upper + within, lower + within
            parts = [lower, parts[0] - lower - upper, upper] if degree == 2 else [lower, upper]
        if with_nulls:
            parts.append(np.where(present, 0, grid))
        totals, self.deviation = spend.totals(parts, grid)
        self.totals = totals[: degree + 1]
        #: What each part adds to the sum of t.
        self.steps = np.linspace(0, 1, degree + 1)
        self.count = self._mix(np.ones(degree + 1))
        self.rows = Noisy(totals.sum(0), self.deviation * math.sqrt(len(totals)), spend.noise)
        self.sum = self._mix(domain.low + self.width * self.steps)

    def _mix(self, weights: Floats) -> Noisy:
        return Noisy(weights @ self.totals, self.deviation * math.hypot(*weights), self._noise)

    def mean(self, miss: float) -> Estimate:
        return Estimate(*(self.domain.low + self.width * end for end in self._mean_share(miss)))

    def _mean_share(self, miss: float) -> Estimate:
        """Fieller's interval: the means m for which the total of (t - m) could be noise alone."""
        count, total = self.count.value, self.steps @ self.totals
        noise = (self._noise.reach(miss) * self.deviation) ** 2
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
            margin = (
                self._noise.reach(miss) * self.deviation * np.sqrt((slopes**2).sum(0)) / count.low
            )
            margin = np.where(count.low > 1.5, margin + ((mean.high - mean.low) / 2) ** 2, np.inf)
            value = square - mean.value**2
            found = Estimate(value, np.fmax(value - margin, 0), np.fmin(value + margin, 1))
            found = found.within(0, 0.25)
            if of_sample:
                sizes = np.maximum([count.value, count.high, count.low], 2)
                found = Estimate(*(found * sizes / (sizes - 1)))
                found.value[count.value < 1.5] = np.nan
        return Estimate(*(part * self.width**2 for part in found))
