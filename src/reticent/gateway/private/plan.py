"""A statement's aggregates under differential privacy for each person.

The plan, with every refusal, comes from the policy and the query alone. It takes as few
measurements as will answer all the aggregates.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any

import numpy as np

from reticent.core.errors import UsageError
from reticent.gateway.private.contributions import FEW_ROWS
from reticent.gateway.private.counts import Distinct, People, Threshold
from reticent.gateway.private.estimates import Domain, Estimate, Measured, Noisy
from reticent.gateway.private.measurement import MISS, Forecast, Measurement
from reticent.gateway.private.moments import DEGREES, FewRows
from reticent.gateway.private.quantiles import Quantiles
from reticent.gateway.private.totals import Totals
from reticent.gateway.rows import Rows
from reticent.gateway.sql.demand import Demand
from reticent.gateway.sql.exact import aggregate
from reticent.gateway.sql.groups import listed_groups, observed_groups, selected
from reticent.gateway.sql.nodes import COUNT, COUNTS, PEOPLE, Node
from reticent.gateway.sql.ranges import MOST_LISTED, bounds, is_whole, public_keys
from reticent.gateway.sql.statement import Statement
from reticent.gateway.values import to_list
from reticent.privacy.noise.amounts import Noise

MOST_ESTIMATES = 50_000
#: That some empty group with a NULL key is shown.
_STRAY_CHANCE = 1e-4


@dataclass(frozen=True)
class Limits:
    """What one person may add to one answer. Infinite where it is found privately."""

    rows: float
    groups: float


class Plan:
    def __init__(self, statement: Statement, limits: Limits) -> None:
        self.statement, self.calls, fields = statement, statement.aggregates, statement.fields
        lists: Any = [public_keys(key, statement.where, fields) for key in statement.keys]
        size = math.inf if None in lists else math.prod(len(listed) + 1 for listed in lists)
        #: None where the keys must be found in the rows.
        self.lists = lists if size <= min(MOST_LISTED, MOST_ESTIMATES / len(self.calls)) else None
        self.limits, self._size = Limits(limits.rows, min(limits.groups, size)), size
        self.domains = {
            subject: self._domain(subject)
            for call in self.calls
            if call.op not in COUNTS
            for subject in call.args
        }
        self.misses = {call: self._miss(call) for call in self.calls}
        # With a row each, the people are the rows.
        people = [PEOPLE] if PEOPLE in self.calls and self.limits.groups <= FEW_ROWS else []
        if limits.rows == 1 and COUNT in self.calls and (people or self.lists is None):
            people.append(COUNT)
        self.counts_people = bool(people)
        #: With the statement, these tell one question from another.
        self.asked = [self.limits.rows, self.limits.groups]
        self.threshold = None
        if self.lists is None:
            self.threshold = Threshold(people, self.limits.groups, one_row_each=limits.rows == 1)
        self.measurements = list(self._measurements([c for c in self.calls if c not in people]))
        if people and not self.threshold:
            self.measurements.append(People(people, int(self.limits.groups)))

    @property
    def demand(self) -> Demand:
        demand = Demand.of(self.statement.where, self.statement.keys, self.calls, self._bounds)
        return replace(demand, merges_people=all(m.takes_merged_people for m in self.measurements))

    @property
    def _bounds(self) -> dict[Node, tuple[float, float]]:
        return {subject: (domain.low, domain.high) for subject, domain in self.domains.items()}

    @property
    def weight(self) -> int:
        return sum(part.weight for part in self.measurements) + bool(self.threshold)

    @property
    def spreads(self) -> list[float]:
        """For each unit of weight, a guess at how many groups a person's part lies in."""
        parts = [*self.measurements, *filter(None, [self.threshold])]
        most = min(self._size, FEW_ROWS)
        return [math.sqrt(min(p.spread, most)) for p in parts for _ in range(p.weight)]

    def _domain(self, subject: Node) -> Domain:
        low, high = bounds(subject, self.statement.fields)
        if subject.kind == "date" or is_whole(subject, self.statement.fields):
            return Domain(float(np.floor(low)), float(np.ceil(high)), True)
        return Domain(low, high, False)

    def _miss(self, call: Node) -> float:
        """The chance that an aggregate's interval misses: less where a result joins several."""
        joined = (node.aggregates for node in self.statement.outputs.values())
        return MISS / max((len(calls) for calls in joined if call in calls), default=1)

    def _measurements(self, calls: list[Node]) -> Iterator[Measurement]:
        families: dict[tuple[str, tuple[Node, ...]], dict[Node, float]] = {}
        for call in calls:
            family = "moments" if call.op in DEGREES else call.op.removesuffix("_disc")
            families.setdefault((family, call.args), {})[call] = self.misses[call]
        rows = self.limits.rows
        few = {
            subjects: misses
            for (family, subjects), misses in families.items()
            if family == "moments" and rows <= FEW_ROWS and all(map(self._is_plain, subjects))
        }
        for subjects, misses in few.items():
            # The count of rows comes free with any other.
            if subjects or len(few) == 1:
                domain = self.domains.get(subjects[0]) if subjects else None
                yield FewRows(misses, domain, int(rows), counts_rows=() in few)
        for (family, subjects), misses in families.items():
            if family != "moments" or subjects not in few:
                yield self._measurement(family, subjects, misses)

    def _is_plain(self, subject: Node) -> bool:
        """Whether its rows' bounds are all that is known of it."""
        is_bounded = subject not in self.domains or self.domains[subject].is_bounded
        return is_bounded and self._per_person(subject) == math.inf

    def _per_person(self, subject: Node) -> float:
        field = self.statement.fields[subject.value] if subject.op == "column" else None
        return (field and field.per_person) or math.inf

    def _measurement(
        self, family: str, subjects: tuple[Node, ...], misses: dict[Node, float]
    ) -> Measurement:
        rows, call = self.limits.rows, next(iter(misses))
        if family == "quantile":
            if subjects[0].kind == "date" and not self.domains[subjects[0]].is_bounded:
                raise UsageError(
                    f"The policy gives no bounds for {subjects[0].sql()}. Ask the steward to add "
                    "them, or give your own with LEAST and GREATEST."
                )
            return Quantiles(misses, self.domains[subjects[0]], rows)
        if family == "people":
            return Totals(misses, [], self.limits.groups)
        if family == "distinct_keys":
            return Totals(misses, [], rows)
        if family == "distinct":
            return Distinct(call, misses[call], rows)
        domains = [self.domains.get(subject, Domain(0, 0, True)) for subject in subjects]
        return Totals(misses, domains, rows, min(map(self._per_person, subjects), default=math.inf))

    def forecast(self, noise: Noise) -> list[Forecast]:
        shares = ((part, noise.share(part.weight / self.weight)) for part in self.measurements)
        found = [forecast for part, share in shares for forecast in part.forecast(share)]
        if self.threshold:
            found += self.threshold.forecast(noise.share(1 / self.weight))
        return found

    def level(self, noise: Noise, delta: float) -> float | None:
        """The people that a group needs to show, where the keys are not public."""
        if self.threshold is None:
            return None
        return self.threshold.level(noise.share(1 / self.weight), delta)

    def run(self, rows: Rows, noise: Noise, delta: float) -> dict[str, Any]:
        rows, measured = selected(self.statement.where, rows), Measured()
        if self.threshold:
            groups = observed_groups(self.statement.keys, rows)
            groups = self.threshold.choose(groups, noise.share(1 / self.weight), delta, measured)
        else:
            groups = listed_groups(self.statement.keys, rows, self.lists or [])
        # Rows are capped once the keys are settled, so that none is spent on a hidden group.
        capped = groups.capped(self.limits.rows)
        noted: list[list[int]] = []
        for part in self.measurements:
            given, before = groups if isinstance(part, People) else capped, set(measured.estimates)
            part.run(given, noise.share(part.weight / self.weight), measured)
            answered = [self.calls.index(call) for call in measured.estimates.keys() - before]
            noted += [sorted(answered)] * (len(measured.notes) - len(noted))
        for call, totals in measured.totals.items():
            measured.evidence.append(pooled := _pooled(totals))
            measured.estimates[call] = pooled.estimate(self.misses[call])
        shown = np.array([self.lists is None or None not in key for key in groups.keys], bool)
        for noisy in measured.evidence:
            shown |= noisy.stands_out(_STRAY_CHANCE / len(measured.evidence) / max(len(groups), 1))
        estimates = (self._tidied(call, measured.estimates[call]) for call in self.calls)
        return {
            "keys": [key for key, show in zip(groups.keys, shown, strict=True) if show],
            "estimates": [[to_list(part[shown]) for part in estimate] for estimate in estimates],
            "notes": measured.notes,
            "noted": noted,
        }

    def notes(self, answer: dict[str, Any], calls: list[Node]) -> list[str]:
        """Of a batch's answer, those on these aggregates."""
        places = {self.calls.index(call) for call in calls}
        noted = zip(answer.get("notes", []), answer.get("noted") or repeat(places), strict=False)
        return [note for note, about in noted if places.intersection(about)]

    def _tidied(self, call: Node, estimate: Estimate) -> Estimate:
        if call.op != "sum" and call.op not in COUNTS:
            return estimate
        domain = self.domains[call.args[0]] if call.op == "sum" else Domain(0, 1, True)
        estimate = estimate.within(
            -np.inf if domain.low < 0 else 0, np.inf if domain.high > 0 else 0
        )
        return estimate.rounded() if domain.whole else estimate

    def without_noise(self, rows: Rows) -> dict[str, Any]:
        rows = selected(self.statement.where, rows).bounded(self.limits.rows)
        groups = observed_groups(self.statement.keys, rows)
        found = [[to_list(aggregate(call, groups, self._bounds))] for call in self.calls]
        return {"keys": groups.keys, "estimates": found}


def _pooled(counts: list[Noisy]) -> Noisy:
    """Independent estimates of one total, weighted by their precision."""
    if len(counts) == 1:
        return counts[0]
    least = min(count.deviation for count in counts)
    weights = np.array([(least / count.deviation) ** 2 for count in counts])
    value = weights @ [count.value for count in counts] / weights.sum()
    return Noisy(value, least / math.sqrt(weights.sum()), counts[0].noise)
