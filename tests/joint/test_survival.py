"""Kaplan-Meier curves and Cox fits, against SciPy on the pooled rows."""

import numpy as np
import pytest
from scipy import optimize, stats

from reticent.core.errors import GuaranteeError, UsageError
from tests.joint.joint_stage import rehearse
from tests.joint.mining.mining_parties import cut, mined

RNG = np.random.default_rng(5)
AGE, ARM = RNG.integers(30, 80, 160), RNG.choice(["new", "old"], 160)
ENDS = np.ceil(RNG.exponential(20 * np.exp(-(AGE - 55) / 30 - 0.6 * (ARM == "old"))))
WEEKS = np.minimum(ENDS, RNG.integers(5, 50, 160)).astype(int)
DIED = ENDS == WEEKS
DATA = {"age": AGE, "arm": ARM, "weeks": WEEKS, "fate": np.where(DIED, "dead", "living")}
TIMED = {"time": "weeks", "event": "fate=dead", "dealer": True}


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_curves_are_the_pooled_ones():
    result = rehearse(
        "survival", *cut(DATA, "rows", 3), by="arm", times="4,10,20", observers="o", **TIMED
    )
    assert len(result.facts["rows"]) == 6
    for row in result.facts["rows"]:
        own, week = row["arm"] == ARM, int(row["weeks"])
        curve = stats.ecdf(stats.CensoredData.right_censored(WEEKS[own], ~DIED[own])).sf
        ends = [
            np.nan_to_num(end.evaluate(week)) for end in curve.confidence_interval(method="log-log")
        ]
        found = [row["survival"], row["low"], row["high"]]
        assert found == pytest.approx([float(curve.evaluate(week)), *ends], abs=3e-4)
        assert row["at_risk"] == (WEEKS[own] > week).sum() // 5 * 5


def test_shown_points_lie_five_of_the_others_events_apart():
    sites = cut(DATA, "rows", 2)
    rows = rehearse("survival", *sites, times=list(range(1, 40)), **TIMED).facts["rows"]
    shown = [0, *(int(row["weeks"]) for row in rows if row["survival"] is not None)]
    assert 4 < len(shown) < 20
    for half in np.split(np.arange(160), 2):
        events = np.diff([(DIED[half] & (WEEKS[half] <= week)).sum() for week in shown])
        assert ((events == 0) | (events >= 5)).all()


@pytest.mark.parametrize("split", ["rows", "columns"])
def test_cox_maximizes_the_partial_likelihood(split):
    x = np.c_[(AGE - 55) / 10, ARM == "old"]

    def loss(beta):
        at_risk = np.exp(x @ beta) @ (WEEKS[:, None] >= WEEKS[DIED])
        return np.log(at_risk).sum() - (x @ beta)[DIED].sum()

    beta, steps = optimize.minimize(loss, [0, 0], tol=1e-9).x, np.eye(2) * 1e-3
    curvature = [
        [
            loss(beta + a + b) - loss(beta + a - b) - loss(beta - a + b) + loss(beta - a - b)
            for a in steps
        ]
        for b in steps
    ]
    errors = np.sqrt(np.linalg.inv(np.array(curvature) / 4e-6).diagonal())
    facts = mined("cox", DATA, split, 2, rounds=4, **TIMED).facts
    for key, expected in (("coefficients", beta), ("standard_errors", errors)):
        assert [facts[key]["age"] * 10, facts[key]["arm=old"]] == pytest.approx(expected, rel=1e-4)
    assert (facts["people"], facts["events"]) == (160, DIED.sum())
    assert facts["hazard_ratios"]["arm=old"] == pytest.approx(np.exp(beta[1]), rel=1e-4)


def test_the_event_is_never_guessed_and_must_have_happened():
    sites = cut(DATA, "rows", 2)
    with pytest.raises(UsageError, match="They are dead, living"):
        rehearse("survival", *sites, **{**TIMED, "event": "fate"})
    nobody = cut({**DATA, "fate": ["living"] * 160}, "rows", 2)
    with pytest.raises(GuaranteeError, match="had the event"):
        rehearse("cox", *nobody, categories="fate=living,dead", **TIMED)
