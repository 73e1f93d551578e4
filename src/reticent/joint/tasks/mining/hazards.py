"""``cox``: proportional hazards. Nobody's time, nor the order of the times, is ever opened."""

from dataclasses import dataclass, replace

import numpy as np

from reticent.core.errors import GuaranteeError
from reticent.joint.engine.ordering import sort_rows
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.events import TimeToEvent
from reticent.joint.tasks.mining.arithmetic import SharedArithmetic
from reticent.joint.tasks.mining.base import Own
from reticent.joint.tasks.mining.encoding import attribute_of
from reticent.joint.tasks.mining.estimates import Precision, linear_result
from reticent.joint.tasks.mining.fitted import FEATURE_PLACES, SETTLED, Fitted, open_errors
from reticent.joint.tasks.mining.people import PLENTY, ROWS, People
from reticent.joint.tasks.run import Opening
from reticent.joint.tasks.task import Needs, TaskResult
from reticent.joint.terms.agreement import Agreement
from reticent.mining.linear import cox
from reticent.mining.scores import ScoreModel

#: Risks below 10^-7 of the highest are not held. Past this cumulative hazard, that would show.
_MOST_HAZARD = 10**5
_SLACK = 1e-7


@dataclass(frozen=True, kw_only=True)
class Cox(TimeToEvent, Fitted):
    @property
    def targets(self) -> list[str]:
        return [self.time_column, self.event_column]

    def purpose(self) -> str:
        return f"Fit a Cox regression of the {self.time} until {self.event}."

    def needs(self) -> Needs:
        return replace(super().needs(), numbers=[self.time_column], categories=[self.event_column])

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        self.event_codes(agreement.field(self.event_column))

    def reveals(self, agreement: Agreement) -> list[Opening]:
        return [
            self.rare,
            *ROWS.only_if(not self.on),
            SETTLED,
            Opening("model", "the coefficients, and which columns add nothing", after="rare"),
            Opening(
                "errors", "the number of people and of events, and standard errors", after="rare"
            ),
        ]

    def mine(self, people: People, own: Own) -> TaskResult | None:
        run, features = people.run, self.features(people)
        time, event = (people.fields[name] for name in self.targets)
        sizes = None if people.split else people.sizes()
        self.require_people(people, features)
        happened = np.isin(people.bins(attribute_of(event, 0, {})), self.event_codes(event))
        counted = people.headcount("model", np.array(happened.sum()), event.holder)
        if not run.require(PLENTY.label, counted, self.least):
            raise GuaranteeError(
                f"Fewer than {self.least} people, besides a learner's own, had the event."
            )
        names, span = [feature.column for feature in features], time.high - time.low
        x = people.matrix(people.values(features), names, FEATURE_PLACES, sizes).whole
        events = people.stacked(happened[:, None].astype(np.int8), event.name, 1, sizes)
        latest_first = people.stacked(span - people.steps(time.name), time.name, span, sizes)
        times, rows = sort_rows(latest_first, concatenate([events, x.with_fraction(0)], 1))
        events, x = rows[:, :1].assume(0, 1), rows[:, 1:].with_fraction(FEATURE_PLACES)
        fit, hazard = cox(SharedArithmetic(run.party), x, events, _tied(times, events), self.rounds)
        self.require_settled(run, (abs(fit.last_gain) < _SLACK * len(x)) & (hazard < _MOST_HAZARD))
        weights, used = run.open("model", fit.weights), run.open("model", fit.used)
        errors = open_errors(run, fit, features, intercept=False)
        if (count := run.open("errors", counted.total)) is None:
            return None
        about = {"learned": f"jointly, by {'columns' if self.on else 'rows'}", "events": int(count)}
        model = ScoreModel(
            "log_hazard", (), features, np.zeros(1), (weights * used)[None], about=about
        )
        result = linear_result(model, used, Precision(len(x), errors, "hazard"))
        verdict = f"{result.verdict} {int(count):,} had the event."
        return replace(result, verdict=verdict, facts={**result.facts, "events": int(count)})


def _tied(times: Shared, events: Shared) -> Shared:
    """For sorted times: all the events of each time at its last row, and 0 at the others."""
    same = neighbours = (times[1:] == times[:-1])[:, None]
    sums, step = events, 1
    while step < len(times):
        sums = concatenate([sums[:step], sums[step:] + sums[:-step].kept(same)])
        if 2 * step < len(times):
            same = same[step:] & same[:-step]
        step *= 2
    return concatenate([sums[:-1].kept(~neighbours), sums[-1:]]).assume(0, len(times))
