"""A statement's aggregates under differential privacy for each person.

The plan, with every refusal, comes from the policy and the query alone. Epsilon is split evenly
among as few measurements as will answer all the aggregates.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from reticent.core.arrays import Bools
from reticent.core.randomness import Randomness
from reticent.gateway.fields import Field
from reticent.gateway.rows import Rows
from reticent.gateway.sql.exact import aggregate
from reticent.gateway.sql.groups import Groups, listed_groups, observed_groups, selected
from reticent.gateway.sql.moments import Domain, Estimate, Moments, Noisy, Spend, lone_sum
from reticent.gateway.sql.nodes import COUNT, PEOPLE, Node
from reticent.gateway.sql.quantiles import quantiles
from reticent.gateway.sql.ranges import MOST_LISTED, bounds, is_whole, public_keys
from reticent.gateway.sql.statement import Statement
from reticent.gateway.values import to_list
from reticent.privacy.budget import Budget
from reticent.privacy.noise.aggregates import cap_rows, noisy_counts

MISS = 0.05
MOST_ESTIMATES = 50_000
#: That some empty group with a NULL key is shown.
_STRAY_CHANCE = 1e-4
_DEGREES = {"count": 0, "sum": 1, "avg": 1, "var_pop": 2, "var_samp": 2}


@dataclass(frozen=True)
class Limits:
    """What one person may add to one answer."""

    rows: int
    groups: int


class Plan:
    def __init__(self, statement: Statement, fields: Mapping[str, Field], limits: Limits) -> None:
        self.statement, self.calls = statement, statement.aggregates
        lists: Any = [public_keys(key, statement.where, fields) for key in statement.keys]
        size = math.inf if None in lists else math.prod(len(listed) + 1 for listed in lists)
        #: None where the keys must be found in the rows.
        self.lists = lists if size <= min(MOST_LISTED, MOST_ESTIMATES / len(self.calls)) else None
        self.limits = Limits(limits.rows, int(min(limits.groups, size)))
        self.moments: dict[Node, list[Node]] = {}
        self.quantiles: dict[Node, list[Node]] = {}
        self.domains: dict[Node, Domain] = {}
        for call in filter(lambda call: call.args, self.calls):
            (subject,) = call.args
            family = self.moments if call.op in _DEGREES else self.quantiles
            family.setdefault(subject, []).append(call)
            if call.op != "count":
                self.domains[subject] = _domain(subject, fields)
        self.counts_people = PEOPLE in self.calls or self.lists is None
        # With a row each, the people are the rows.
        self.rows_are_people = self.counts_people and limits.rows == limits.groups == 1
        self.counts_rows = COUNT in self.calls and not self.rows_are_people
        alone = self.counts_rows and not self.moments
        self.shares = len(self.moments) + len(self.quantiles) + self.counts_people + alone

    @property
    def misses(self) -> list[float]:
        """The chance that each aggregate's interval misses: less where a result joins several."""
        joined = [node.aggregates for node in self.statement.outputs.values()]
        return [MISS / max([len(j) for j in joined if call in j], default=1) for call in self.calls]

    def run(self, rows: Rows, cost: Budget) -> dict[str, Any]:
        rows = selected(self.statement, rows)
        if cost.epsilon == math.inf:
            return self._without_noise(
                observed_groups(self.statement, rows.bounded(self.limits.rows))
            )
        spend = Spend(float(cost.epsilon) / self.shares, self.limits.rows)
        totals: dict[Node, Noisy] = {}
        if self.lists is None:
            groups, totals[PEOPLE] = self._threshold(rows, spend, float(cost.delta))
        else:
            groups = listed_groups(self.statement, rows, self.lists)
            if self.counts_people:
                totals[PEOPLE] = _with_noise(self._people(groups), self.limits.groups, spend)
        # Rows are capped once the keys are settled, so that none is spent on a hidden group.
        groups = groups.take(cap_rows(groups.rows.people, self.limits.rows, Randomness()))
        found, evidence = self._measure(groups, spend, totals)
        shown = np.array([self.lists is None or None not in key for key in groups.keys], bool)
        shown |= evidence
        return {
            "keys": [key for key, show in zip(groups.keys, shown, strict=True) if show],
            "estimates": [[to_list(part[shown]) for part in found[call]] for call in self.calls],
        }

    def _people(self, groups: Groups) -> Any:
        people, of_member = groups.members()
        kept = cap_rows(people, self.limits.groups, Randomness())
        return np.bincount(of_member[kept], minlength=len(groups))

    def _threshold(self, rows: Rows, spend: Spend, delta: float) -> tuple[Groups, Noisy]:
        """A key that one person holds never shows. Delta covers one that they bring up to two."""
        groups = observed_groups(self.statement, rows)
        people = self._people(groups)
        kept = people >= 2
        noisy = noisy_counts(people[kept], self.limits.groups, spend.epsilon)
        passing = noisy.values >= 2 + noisy.exceeded_by_chance(delta / self.limits.groups)
        kept[kept.copy()] = passing
        return groups.only(kept), Noisy(noisy.values[passing] * 1.0, math.sqrt(2) * noisy.scale)

    def _measure(
        self, groups: Groups, spend: Spend, totals: dict[Node, Noisy]
    ) -> tuple[dict[Node, Estimate], Bools]:
        """The estimates, and the groups that the noisy figures show to hold rows."""
        miss = dict(zip(self.calls, self.misses, strict=True))
        found: dict[Node, Estimate] = {}
        where = groups.of_row, len(groups), spend
        seen: list[Noisy] = []
        row_counts = []
        for subject, calls in self.moments.items():
            values, domain = groups.subject(subject), self.domains.get(subject, Domain(0, 0, True))
            if [call.op for call in calls] == ["sum"] and not self.counts_rows:
                totals[calls[0]] = lone_sum(values, domain, *where)
                continue
            degree = max(_DEGREES[call.op] for call in calls)
            moments = Moments(values, domain, degree, *where, with_nulls=self.counts_rows)
            row_counts.append(moments.rows)
            for call in calls:
                if call.op in ("count", "sum"):
                    totals[call] = moments.count if call.op == "count" else moments.sum
                elif call.op == "avg":
                    found[call] = moments.mean(miss[call])
                else:
                    found[call] = moments.variance(miss[call], of_sample=call.op == "var_samp")
        for subject, calls in self.quantiles.items():
            asked = [(call.value, miss[call]) for call in calls]
            estimates, total = quantiles(
                groups.subject(subject), self.domains[subject], asked, *where
            )
            found.update(zip(calls, estimates, strict=True))
            seen.append(total)
        if self.counts_rows and not row_counts:
            sizes = np.bincount(groups.of_row, minlength=len(groups))
            row_counts.append(_with_noise(sizes, spend.rows, spend))
        if COUNT in self.calls:
            totals[COUNT] = _pooled(row_counts) if self.counts_rows else totals[PEOPLE]
        for call in totals.keys() & miss.keys():
            found[call] = self._total(call, totals[call].estimate(miss[call]))
        seen += [*row_counts, *totals.values()]
        chance = _STRAY_CHANCE / len(seen) / max(len(groups), 1)
        return found, np.any([noisy.stands_out(chance) for noisy in seen], 0)

    def _total(self, call: Node, estimate: Estimate) -> Estimate:
        domain = self.domains[call.args[0]] if call.op == "sum" else Domain(0, 1, True)
        estimate = estimate.within(
            -np.inf if domain.low < 0 else 0, np.inf if domain.high > 0 else 0
        )
        return estimate.rounded() if domain.whole else estimate

    def _without_noise(self, groups: Groups) -> dict[str, Any]:
        found = []
        for call in self.calls:
            domain = self.domains.get(call.args[0]) if call.args else None
            found.append(
                [to_list(aggregate(call, groups, (domain.low, domain.high) if domain else None))]
            )
        return {"keys": groups.keys, "estimates": found}


def _domain(subject: Node, fields: Mapping[str, Field]) -> Domain:
    low, high = bounds(subject, fields)
    if subject.kind == "date" or is_whole(subject, fields):
        return Domain(np.floor(low), np.ceil(high), True)
    return Domain(low, high, False)


def _with_noise(counts: Any, sensitivity: int, spend: Spend) -> Noisy:
    noisy = noisy_counts(counts, sensitivity, spend.epsilon)
    return Noisy(noisy.values * 1.0, math.sqrt(2) * noisy.scale)


def _pooled(counts: list[Noisy]) -> Noisy:
    """Independent estimates of one count, weighted by their precision."""
    least = min(count.deviation for count in counts)
    weights = np.array([(least / count.deviation) ** 2 for count in counts])
    return Noisy(
        weights @ [count.value for count in counts] / weights.sum(),
        least / math.sqrt(weights.sum()),
    )
