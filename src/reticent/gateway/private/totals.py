"""Counts, sums, means, variances and correlations from totals of whole contributions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from reticent.core.arrays import Floats
from reticent.gateway.private import contributions
from reticent.gateway.private.bound import share_of_search
from reticent.gateway.private.contributions import Cells, Term, Total
from reticent.gateway.private.estimates import Domain, Estimate, Measured
from reticent.gateway.private.measurement import Forecast, Measurement
from reticent.gateway.sql.groups import Groups
from reticent.gateway.sql.nodes import COUNTS, Node
from reticent.privacy.domains import LARGEST
from reticent.privacy.noise.amounts import Noise

#: The totals that each aggregate needs, as products of its subjects x and y. "" counts rows.
_PRODUCTS = {
    "count": [""],
    "people": [""],
    "distinct_keys": [""],
    "sum": ["x"],
    "avg": ["", "x"],
    "var_pop": ["", "x", "xx"],
    "var_samp": ["", "x", "xx"],
    "corr": ["", "x", "y", "xx", "yy", "xy"],
}


class Totals(Measurement):
    """The aggregates of one subject, or one pair. ``COUNT(*)`` has no subject."""

    def __init__(
        self,
        misses: Mapping[Node, float],
        domains: Sequence[Domain],
        rows: float,
        per_person: float = np.inf,
    ) -> None:
        self.misses, self._call = misses, next(iter(misses))
        self._domains = dict(zip("xy", domains, strict=False))
        products = sorted({product for call in misses for product in _PRODUCTS[call.op]})
        # Beside a count, values are taken from the end nearest zero, which makes them smaller.
        self._origins = {
            letter: float(np.clip(0, domain.low, domain.high)) if "" in products else 0.0
            for letter, domain in self._domains.items()
        }
        given = {"x": per_person} if self._origins.get("x") == 0 else {}
        self._terms = {
            product: Term(
                self._name(product), self._domain(product), rows, given.get(product, np.inf)
            )
            for product in products
        }
        self.weight, self.spread = len(products), rows

    def _name(self, product: str) -> str:
        subjects = dict(zip("xy", self._call.args, strict=False))
        if not product:
            is_count = self._call.op in COUNTS
            return self._call.sql() if is_count else f"the count of {self._call.args[0].sql()}"
        return f"the sum of {' * '.join(subjects[letter].sql() for letter in product)}"

    def _domain(self, product: str) -> Domain:
        extent, is_signed, whole = 1.0, False, True
        for letter in product:
            domain, origin = self._domains[letter], self._origins[letter]
            extent *= max(origin - domain.low, domain.high - origin) or 1
            is_signed |= domain.low < origin and product != letter * 2
            whole &= domain.whole
        return Domain(-extent if is_signed else 0, extent, whole)

    def forecast(self, noise: Noise) -> list[Forecast]:
        found = []
        for term in self._terms.values():
            spent = contributions.split(noise.share(1 / self.weight), term)[1]
            found.append(Forecast.of(term.name, spent, term.most, searched=term.is_searched))
        return found

    def run(self, groups: Groups, noise: Noise, measured: Measured) -> None:
        noise = noise.share(1 / self.weight)
        if self._call.op in ("people", "distinct_keys"):
            groups = groups.distinct(*self._call.args)
        values, present = {}, np.ones(len(groups.of_row), bool)
        for letter, subject in zip(self._domains, self._call.args, strict=False):
            domain = self._domains[letter]
            own = groups.subject(subject).clip(domain.low, domain.high).clip(-LARGEST, LARGEST)
            values[letter] = own - self._origins[letter]
            present &= ~np.isnan(own)
        cells, subjects, sums = Cells(groups), dict(zip("xy", self._call.args, strict=False)), []
        for product in self._terms:
            within = groups.covariance(*(subjects[letter] for letter in product))
            means = np.prod([values[letter] for letter in product], 0) + within
            sums.append(cells.totals(np.where(present, means, 0)))
        found = contributions.measure(list(self._terms.values()), sums, cells, noise)
        for total in found:
            if total.bound.value < np.inf:
                measured.evidence.append(total.noisy)
            if total.term.is_searched:
                norm = noise.norm if len(groups) > 1 else 1
                share = share_of_search(noise)
                measured.notes.append(
                    contributions.describe(total.term.name, total.bound, share, norm)
                )
        for call, miss in self.misses.items():
            measured.estimates[call] = self._estimate(
                call, dict(zip(self._terms, found, strict=True)), miss
            )

    def _estimate(self, call: Node, totals: Mapping[str, Total], miss: float) -> Estimate:
        origin = self._origins.get("x", 0)
        if call.op == "sum" and origin:
            count, rest = totals[""].estimate(miss), totals["x"].estimate(miss)
            return _propagated(lambda n, x: origin * n + x, [count, rest])
        if call.op not in _RATIOS:
            return totals[_PRODUCTS[call.op][0]].estimate(miss)
        # A variance is a small difference of large totals, which unlike corrections would upset.
        parts = [totals[p].estimate(miss, corrected=call.op == "avg") for p in _PRODUCTS[call.op]]
        value, low, high = _propagated(_RATIOS[call.op], parts)
        is_clear = (parts[0].low > 0) & (parts[0].high < np.inf)
        found = Estimate(
            np.where(
                parts[0].value >= (0.5 if call.op in ("avg", "var_pop") else 1.5), value, np.nan
            ),
            np.where(is_clear, low, -np.inf),
            np.where(is_clear, high, np.inf),
        )
        domain = self._domains["x"]
        if call.op == "avg":
            return Estimate(*(origin + part for part in found)).within(domain.low, domain.high)
        if call.op == "corr":
            return found.within(-1, 1)
        return found.within(0, (domain.high - domain.low) ** 2 / 2)


def _propagated(formula: Callable[..., Floats], parts: Sequence[Estimate]) -> Estimate:
    """Each total goes to its ends in turn. Their noises are independent, so squares add."""
    values = [part.value for part in parts]
    with np.errstate(all="ignore"):
        value = formula(*values)
        below, above = np.zeros_like(value), np.zeros_like(value)
        for n, part in enumerate(parts):
            ends = np.array([formula(*values[:n], end, *values[n + 1 :]) for end in part[1:]])
            below += np.nan_to_num((value - ends.min(0)).clip(0), nan=np.inf, posinf=np.inf) ** 2
            above += np.nan_to_num((ends.max(0) - value).clip(0), nan=np.inf, posinf=np.inf) ** 2
        low, high = value - np.sqrt(below), value + np.sqrt(above)
    return Estimate(
        value, np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    )


def _correlation(n: Any, x: Any, y: Any, xx: Any, yy: Any, xy: Any) -> Any:
    return (n * xy - x * y) / np.sqrt(n * xx - x * x) / np.sqrt(n * yy - y * y)


_RATIOS: dict[str, Callable[..., Floats]] = {
    "avg": lambda n, x: x / n,
    "var_pop": lambda n, x, xx: xx / n - (x / n) ** 2,
    "var_samp": lambda n, x, xx: (xx - x * x / n) / (n - 1),
    "corr": _correlation,
}
