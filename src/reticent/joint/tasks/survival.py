"""``survival``: Kaplan-Meier curves over all parties' people, shown at agreed times.

A whole curve steps at each person's own event. So it is found on shares, and a point is opened only
when enough people have had the event since the last one.
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np

from reticent.core.arrays import Array, Ints
from reticent.core.errors import UsageError
from reticent.core.findings import counted
from reticent.core.options import Names, Option, split_names
from reticent.joint.engine.functions import divide, sqrt
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.tasks.disclosure import Headcount, enough, without_the_few
from reticent.joint.tasks.events import TimeToEvent
from reticent.joint.tasks.figures import WITHHELD, Groups, figures_outcome, noise_caveats
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.mining.encoding import attribute_of
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.task import MIN_COUNT, By, MinCount, Needs, TaskResult
from reticent.joint.terms.agreement import Agreement
from reticent.joint.terms.schema import Field
from reticent.privacy.domains import folded

MAX_GROUPS = 16
MAX_TIMES = 100
#: Finer times are grouped into this many equal spans, and count as tied within one.
_MOMENTS = 4096
_DEFAULT_TIMES = 20
_DECIMALS = 4
_NORMAL_95 = 1.959964


@dataclass(frozen=True, kw_only=True)
class Survival(TimeToEvent):
    refuses_malicious: ClassVar[str] = "nothing checks that a party's counts fit each other"

    by: By = None
    times: Annotated[
        Names | None,
        Option(
            "The times to show. Default: up to 20 round ones.",
            metavar="A,B,C",
            takes="words",
            repeat=True,
        ),
    ] = None
    min_count: MinCount = MIN_COUNT

    def purpose(self) -> str:
        groups = f", by {' and '.join(split_names(self.by))}" if self.by else ""
        return f"Estimate the share still without {self.event} after each {self.time}{groups}."

    def needs(self) -> Needs:
        return Needs([self.time_column], [self.event_column, *split_names(self.by)])

    def check(self, agreement: Agreement) -> None:
        self.event_codes(agreement.field(self.event_column))
        self._times(agreement.field(self.time_column))
        if len(Groups(agreement, self.by)) > MAX_GROUPS:
            raise UsageError(f"survival takes up to {MAX_GROUPS} groups.")

    def opens(self, agreement: Agreement) -> list[Opening]:
        what = "at each time, the share without the event, its error, and about how many remain"
        if self.min_count:
            what += f", if {self.min_count} remain and as many had the event since the last shown"
        return [Opening("curves", what)]

    def caveats(self, agreement: Agreement) -> list[str]:
        return noise_caveats(None, "one row")

    def ring_bits(self, agreement: Agreement) -> int:
        return 128

    def prepare(self, own: Holding) -> Ints:
        """Those who have the event, and all who leave, by group and moment."""
        field, groups = own.agreement.field(self.time_column), Groups(own.agreement, self.by)
        event, starts = own.agreement.field(self.event_column), self._moments(field)
        (steps, present), codes = own.steps(field.name), own.codes(event.name)
        present = present & (np.array(list(map(folded, event.categories)))[codes] != "?")
        if gaps := int((~present).sum()):
            own.notes.append(
                f"Left out {counted(gaps, 'row')} with no {field.name} or {event.name}."
            )
        cells = groups.of_rows(own) * len(starts) + np.searchsorted(starts, steps, "right") - 1
        chosen = present & np.isin(codes, self.event_codes(event)), present
        tallies = [np.bincount(cells[rows], minlength=len(groups) * len(starts)) for rows in chosen]
        return np.reshape(tallies, (2, len(groups), len(starts)))

    def run(self, run: Run, prepared: Ints | None) -> TaskResult | None:
        field, groups = run.agreement.field(self.time_column), Groups(run.agreement, self.by)
        times, starts = self._times(field), self._moments(field)
        starts = starts[starts <= times[-1]]
        events, leaving = (
            np.zeros((2, len(groups), len(starts)), np.int64) if prepared is None else prepared
        )
        at_risk = np.c_[np.cumsum(leaving[:, ::-1], 1)[:, ::-1], np.zeros(len(groups), np.int64)]
        events, periods = events[:, : len(starts)], np.searchsorted(times, starts)
        within = (periods[:, None] == np.arange(len(times))).astype(np.int64)
        ends = np.searchsorted(starts, times, "right")
        happened, remaining = (
            Headcount.of_holders(run.counts(own), run.subtracting("curves"))
            for own in (events @ within, at_risk[:, ends])
        )
        least, shown = max(run.least, 1), _points_shown(happened, remaining, run.least)
        totals = run.counts(np.stack([events, at_risk[:, : len(starts)]])).sum(0)
        estimates = [
            (part * 10**_DECIMALS + 0.5) // 1
            for part in _kaplan_meier(totals[0], totals[1], within)
        ]
        figures = stack([*estimates, without_the_few(remaining, least) // least * least], -1)
        if (opened := run.open_shown("curves", figures, shown[..., None])) is None:
            return None
        rows = [
            [*labels, field.spell(time), *(_spelled(point) if seen[0] else [WITHHELD] * 4)]
            for labels, points, visible in zip(groups.labels, *opened, strict=True)
            for time, point, seen in zip(times.tolist(), points, visible, strict=True)
        ]
        names = [*groups.names, field.name], ["survival", "low", "high", "at_risk"]
        result = figures_outcome(run, *names, rows, self.min_count, None)
        points = counted(int(opened[1][..., 0].sum()), "point")
        return replace(result, verdict=f"Found {counted(len(groups), 'curve')}, shown at {points}.")

    def _times(self, field: Field) -> Ints:
        """In steps."""
        try:
            times = [float(time) for time in split_names(self.times)]
        except ValueError:
            times = [np.nan]
        times = times or [*attribute_of(field, _DEFAULT_TIMES, {}).cuts]
        steps = np.unique(np.floor(np.round(np.array(times) * 10**field.decimals, 6)))
        if len(steps) > MAX_TIMES or not ((field.low <= steps) & (steps <= field.high)).all():
            raise UsageError(
                f"``times`` takes up to {MAX_TIMES} numbers within {field.name}'s bounds."
            )
        return steps.astype(np.int64)

    def _moments(self, field: Field) -> Ints:
        """The first step of each span that counts as one moment. Each shown time ends one."""
        width = -(-(field.high - field.low + 1) // _MOMENTS)
        return np.union1d(np.arange(field.low, field.high + 1, width), self._times(field) + 1)


def _points_shown(happened: Headcount, remaining: Headcount, least: int) -> Flags:
    """Of shape (groups, times). The events of a withheld point go towards the next."""
    if not least:
        return remaining.total > 0
    allowed, shown = enough(remaining, least), []
    since = happened.ways[..., 0] * 0
    for time in range(happened.ways.shape[-1]):
        since = (since + happened.ways[..., time]).assume(0, happened.ways.high)
        shown.append(enough(happened.with_ways(since), least) & allowed[:, time])
        since = since.kept(~shown[-1])
    return stack(shown, -1)


def _kaplan_meier(events: Shared, at_risk: Shared, within: Ints) -> tuple[Shared, Shared]:
    """The estimate at each period's end, and its logarithm's error by Greenwood's formula."""
    spared = (at_risk - events).assume(0, at_risk.high)
    quotients = divide(stack([events * spared, events]), at_risk * spared, 1)
    hazards, greenwood = quotients[0], quotients[1]
    factors, periods = (1 - hazards).assume(-0.01, 1.01), within.argmax(1)
    while (firsts := _pairs(periods)).size:
        alone = np.setdiff1d(np.arange(len(periods)), np.r_[firsts, firsts + 1])
        joined = (factors[:, firsts] * factors[:, firsts + 1]).assume(-0.01, 1.01)
        order = np.argsort(np.r_[firsts, alone])
        factors = concatenate([joined, factors[:, alone]], 1)[:, order]
        periods = periods[np.r_[firsts, alone]][order]
    curve = [factors[:, 0]]
    for period in range(1, len(periods)):
        curve.append((curve[-1] * factors[:, period]).assume(-0.01, 1.01))
    return stack(curve, 1), sqrt((greenwood @ np.cumsum(within, 1)).assume(-1, 2))


def _pairs(periods: Ints) -> Ints:
    """The first of each two neighbours in one period."""
    rank = np.arange(len(periods)) - np.searchsorted(periods, periods)
    return np.flatnonzero((rank[:-1] % 2 == 0) & (periods[:-1] == periods[1:]))


def _spelled(point: Array) -> list[str]:
    """The estimate, its 95% interval on the log-log scale, and the people who remain."""
    share, error = point[:2].astype(float) / 10**_DECIMALS
    ends = [share, share]
    if 0 < share < 1:
        ends = share ** np.exp(np.array([1, -1]) * _NORMAL_95 * error / -np.log(share))
    return [*(f"{value:.{_DECIMALS}f}" for value in (share, *ends)), str(point[2])]
