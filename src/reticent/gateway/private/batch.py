"""Several statements under one charge. Those on the same rows and keys share their measurements."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from reticent.gateway.private.plan import Limits, Plan
from reticent.gateway.rows import Rows
from reticent.gateway.sql.statement import Statement
from reticent.privacy.budget import CONVERTING, Amount, Budget, conversion
from reticent.privacy.noise.amounts import Noise

Answer = dict[str, Any]


class Batch:
    def __init__(
        self, questions: Sequence[Statement], limits: Callable[[Statement], Limits]
    ) -> None:
        alike: dict[str, list[Statement]] = {}
        for question in questions:
            for part in question.parts:
                alike.setdefault(part.grouping_sql(), []).append(part)
        self._places = {text: place for place, text in enumerate(alike)}
        self.plans = [Plan(_merged(parts), limits(parts[0])) for parts in alike.values()]
        self._weight = sum(plan.weight for plan in self.plans)
        self.thresholded = sum(plan.threshold is not None for plan in self.plans)

    def gains_by_gaussian(self, epsilon: Amount, delta: Amount) -> bool:
        """Whether, by public facts, Gaussian noise is the smaller for this charge."""
        if not delta or not (rho := conversion(epsilon, delta).rho_within(epsilon)):
            return False
        laplace = Noise(float(epsilon) / self._weight).deviation
        gaussian = Noise(float(rho) / self._weight, gaussian=True).deviation
        spreads = [spread for plan in self.plans for spread in plan.spreads]
        gain = math.exp(sum(map(math.log, spreads)) / 2 / len(spreads))
        return gaussian < laplace * gain

    def shares(self, cost: Budget, *, gaussian: bool) -> list[tuple[Noise, float]]:
        """Each plan's noise, and its delta for finding keys."""
        amount, delta = cost.rho or cost.epsilon, cost.delta
        if gaussian and not cost.rho:
            amount = conversion(cost.epsilon, cost.delta).rho_within(cost.epsilon)
            delta = cost.delta * (1 - CONVERTING)
        # A hair less, so that the shares' rounding stays within the charge.
        noise = Noise(float(amount) * (1 - 1e-12), gaussian)
        each = float(delta) / max(self.thresholded, 1)
        return [(noise.share(plan.weight / self._weight), each) for plan in self.plans]

    def run(
        self, rows: Sequence[Callable[[], Rows]], cost: Budget, *, gaussian: bool
    ) -> list[Answer]:
        """``rows`` gives each plan's."""
        if cost.epsilon == math.inf:
            return [plan.without_noise(own()) for plan, own in zip(self.plans, rows, strict=True)]
        each = zip(self.plans, rows, self.shares(cost, gaussian=gaussian), strict=True)
        return [plan.run(own(), noise, delta) for plan, own, (noise, delta) in each]

    def places(self, question: Statement) -> list[int]:
        """The plan of each of a question's grouping sets."""
        return [self._places[part.grouping_sql()] for part in question.parts]

    def answer_to(self, question: Statement, answers: Sequence[Answer]) -> Answer:
        """The question's own aggregates, with NULL for the keys that a subtotal leaves out."""
        keys: list[Any] = []
        estimates: list[list[list[Any]]] = [[] for _ in question.aggregates]
        for part, place in zip(question.parts, self.places(question), strict=True):
            for key in answers[place]["keys"]:
                held = dict(zip(part.keys, key, strict=True))
                keys.append([held.get(node) for node in question.keys])
            found = dict(zip(self.plans[place].calls, answers[place]["estimates"], strict=True))
            for n, call in enumerate(question.aggregates):
                before = estimates[n] or [[] for _ in found[call]]
                estimates[n] = [old + new for old, new in zip(before, found[call], strict=True)]
        return {"keys": keys, "estimates": estimates}


def _merged(parts: list[Statement]) -> Statement:
    if len(parts) == 1:
        return parts[0]
    results = [node for part in parts for node in part.results]
    return replace(
        parts[0],
        outputs={str(n): node for n, node in enumerate(results)},
        fields={name: field for part in parts for name, field in part.fields.items()},
    )
