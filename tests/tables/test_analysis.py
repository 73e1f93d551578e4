"""``audit --analysis``, against likelihoods written out in full."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import linregress

import reticent
from reticent.tables.analysis.compare import Estimate


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(1)
    age, arm = rng.integers(30, 80, 150), rng.choice(["a", "b", "c"], 150)
    risk = np.exp((age - 55) / 25 + (arm == "b"))
    return pd.DataFrame(
        {
            "age": age,
            "arm": arm,
            "follow up": np.ceil(rng.exponential(8 / risk)),
            "died": (rng.random(150) < risk / (1 + risk)).astype(int),
        }
    )


def analysis(release, original, formula):
    facts = reticent.audit(release, original=original, quasi="age", analysis=formula).facts
    return facts["analyses"][0]


def figures(found, side="original"):
    return np.array([[term[side]["value"], term[side]["error"]] for term in found["terms"]]).T


def maximum(likelihood, size):
    slopes = minimize(lambda b: -likelihood(b), np.zeros(size), method="Powell", tol=1e-12).x
    steps = 1e-4 * np.eye(size)
    curvature = [
        [
            sum(i * j * likelihood(slopes + i * a + j * b) for i in (1, -1) for j in (1, -1)) / 4e-8
            for a in steps
        ]
        for b in steps
    ]
    return np.array([slopes, np.sqrt(np.linalg.inv(-np.array(curvature)).diagonal())])


def test_linear(cohort):
    found = analysis(cohort, cohort, "log(`follow up`) ~ age")
    line = linregress(cohort["age"], np.log(cohort["follow up"]))
    assert (found["model"], found["overlap"]) == ("linear", pytest.approx(1))
    assert np.allclose(figures(found).ravel(), [line.slope, line.stderr])


def test_logistic(cohort):
    x = np.column_stack([cohort["age"] - 55, cohort["arm"] == "b", cohort["arm"] == "c", [1] * 150])
    found = analysis(cohort, cohort, "died ~ age + arm")
    expected = maximum(lambda b: cohort["died"] @ (x @ b) - np.logaddexp(0, x @ b).sum(), 4)
    assert [term["term"] for term in found["terms"]] == ["age", "arm=b", "arm=c"]
    assert np.allclose(figures(found), expected[:, :3], atol=1e-4)


def test_cox_with_tied_times(cohort):
    x = np.column_stack([cohort["age"] - 55, cohort["arm"] == "b", cohort["arm"] == "c"])
    time, died = cohort["follow up"].to_numpy(), cohort["died"].to_numpy() == 1

    def efron(slopes):
        risk, total = np.exp(x @ slopes), (x @ slopes)[died].sum()
        for moment in set(time[died]):
            tied = risk[died & (time == moment)]
            gone = np.arange(len(tied)) / len(tied) * tied.sum()
            total -= np.log(risk[time >= moment].sum() - gone).sum()
        return total

    found = analysis(cohort, cohort, "Surv(follow up, died) ~ age + arm")
    assert found["model"] == "Cox"
    assert np.allclose(figures(found), maximum(efron, 3), atol=1e-4)


def test_terms(cohort):
    found = analysis(cohort, cohort, "`follow up` ~ AGE*C(died) + I(age^2) + age")
    assert [term["term"] for term in found["terms"]] == ["age", "died=1", "age^2", "age:died=1"]


@pytest.mark.parametrize(
    ("other", "overlap"), [((0, 1), 1), ((1.959964, 1), 0.5), ((0, 2), 0.75), ((9, 1), 0)]
)
def test_overlap(other, overlap):
    assert Estimate(0, 1).overlap(Estimate(*other)) == pytest.approx(overlap)


def test_a_blurred_confounder_gives_a_false_finding(cli):
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 2000)
    treated = (rng.random(2000) < age / 100).astype(int)
    original = pd.DataFrame({"age": age, "treated": treated, "y": age + rng.integers(0, 9, 2000)})
    found = analysis(original.assign(age="*"), original, "y ~ treated + age")
    assert [term["false_finding"] for term in found["terms"]] == [True, False]
    assert (found["terms"][1]["release"], found["terms"][1]["finding_lost"]) == (None, True)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("died", "needs one ~"),
        ("died ~ ", "cannot read"),
        ("died ~ 1", "nothing after"),
        ("died ~ agee", "no column 'agee'"),
        ("died ~ age - 1", "cannot read"),
        ("died ~ sqrt(age)", "cannot read"),
        ("arm ~ age", "numbers, or two values"),
        ("died ~ log(arm)", "does not hold numbers"),
        ("Surv(age) ~ arm", "a time and an event"),
        ("Surv(age, arm) ~ died", "must have two values"),
    ],
)
def test_a_wrong_formula_is_explained(cohort, formula, words):
    with pytest.raises(reticent.UsageError, match=words):
        analysis(cohort, cohort, formula)


def test_it_needs_the_original(cohort):
    with pytest.raises(reticent.UsageError, match="needs `original`"):
        reticent.audit(cohort, analysis="died ~ age")
