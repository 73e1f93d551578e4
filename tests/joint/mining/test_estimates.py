"""Standard errors, intervals and tests, against the textbook formulas on the pooled rows."""

import json

import numpy as np
import pytest
from scipy import stats

from reticent.joint.tasks.registry import task_of
from reticent.joint.terms.agreement import Agreement
from tests.joint.joint_stage import ThreadStage
from tests.joint.mining.mining_parties import mined

RNG = np.random.default_rng(6)
YEAR, DOSE = RNG.integers(2001, 2020, 120), RNG.normal(0.02, 0.005, 120).round(4)
X = np.c_[np.ones(120), YEAR, DOSE]
COST = (X @ [-4000, 2, 900] + RNG.normal(0, 30, 120)).round(2)
ILL = (X @ [-201, 0.1, 5] + RNG.logistic(size=120) > 0).astype(int)


def fit(y, split, **options):
    data = {"year": YEAR, "dose": DOSE, "y": y}
    return mined("regress", data, split, 2, target="y", dealer=True, **options)


def figures(facts, key):
    return np.array([facts[key]["year"], facts[key]["dose"]])


def errors_of(facts):
    return [facts["intercept_standard_error"], *figures(facts, "standard_errors")]


@pytest.mark.parametrize("split", ["rows", "columns"])
def test_least_squares(split, tmp_path):
    beta, (residue,), *_ = np.linalg.lstsq(X, COST)
    errors = np.sqrt((np.linalg.pinv(X) ** 2).sum(1) * residue / 117)
    result = fit(COST, split)
    facts = result.facts
    assert facts["people"] == 120 and errors_of(facts) == pytest.approx(errors, rel=1e-5)
    assert figures(facts, "p_values") == pytest.approx(
        2 * stats.t.sf(abs(beta / errors)[1:], 117), rel=1e-4
    )
    assert (
        pytest.approx(np.array(stats.t.interval(0.95, 117, beta[1:], errors[1:])), rel=1e-4)
        == figures(facts, "intervals").T
    )
    result.save(tmp_path / "model.json")
    stored = json.loads((tmp_path / "model.json").read_text())["about"]
    assert stored["standard_errors"] == facts["standard_errors"]


def test_logistic_errors_and_odds_ratios():
    result = fit(ILL, "rows", family="logistic", rounds=6)
    facts = result.facts
    beta = np.r_[facts["intercept"], figures(facts, "coefficients")]
    chances = 1 / (1 + np.exp(-X @ beta))
    errors = np.sqrt((np.linalg.pinv(X * np.sqrt(chances * (1 - chances))[:, None]) ** 2).sum(1))
    assert errors_of(facts) == pytest.approx(errors, rel=1e-4)
    low, high = np.exp(stats.norm.interval(0.95, beta[1], errors[1]))
    assert facts["odds_ratio_intervals"]["year"] == pytest.approx([low, high], rel=1e-4)
    assert "Odds ratio" in str(result)


def test_a_penalized_fit_has_no_errors():
    facts = fit(COST, "rows", ridge=2).facts
    assert facts["people"] == 120 and "standard_errors" not in facts


def test_an_agreement_from_before_standard_errors_opens_none():
    assert "people" not in fit(COST, "rows", coefficients_only=True).facts
    content = ThreadStage.agreement.content
    options = {
        k: v for k, v in content["options"].items() if k not in ("coefficients_only", "match")
    }
    earlier = Agreement({**content, "options": options})
    assert "errors" not in {opening.label for opening in task_of(earlier).opens(earlier)}
