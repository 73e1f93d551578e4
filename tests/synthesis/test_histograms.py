import numpy as np
import pandas
import pytest
from scipy.special import softmax
from scipy.stats import chisquare

import reticent
from reticent.synthesis.accountant import Accountant
from reticent.synthesis.cells import Cells
from reticent.synthesis.smoothing import smoothed


def test_a_thin_tail_within_public_bounds_is_not_piled_on_one_value():
    rng = np.random.default_rng(0)
    age = np.concatenate([rng.integers(18, 66, 9400), rng.integers(66, 96, 600)])
    rows = pandas.DataFrame({"age": age, "sex": rng.choice(["F", "M"], len(age))})
    release = reticent.synthesize(rows, epsilon=0.5, bounds="age=18:99", categories="sex=F,M")
    old = release.table.age[release.table.age > 65]
    assert len(old) == pytest.approx(600, abs=300)
    assert old.mean() > 71 and old.value_counts().max() < len(old) / 3


def test_smoothing_takes_out_noise_and_leaves_spikes():
    rng = np.random.default_rng(1)
    truth = 600 * np.exp(-(((np.arange(60) - 25) / 20) ** 2))
    truth[40] = 3000
    noisy = truth + rng.normal(0, 50, 60)
    result = smoothed(Cells("x", "number", [], range(61)), noisy, np.full(60, 50.0**2))
    assert np.abs(result - truth).sum() < 0.6 * np.abs(noisy - truth).sum()
    assert result[40] == pytest.approx(noisy[40])


def test_the_choice_is_the_exponential_mechanism_among_what_is_allowed():
    scores, draws = np.linspace(6, 0, 45), 1500
    allowed = np.arange(45) % 3 == 1
    accountant = Accountant(draws, 0, 0)
    chosen = [accountant.choose(scores, allowed.__getitem__, 0.1) for _ in range(draws)]
    counts = np.bincount(chosen, minlength=45)
    assert not counts[~allowed].any()
    scale = 17 / 16 / np.sqrt(2 * 0.1)
    assert chisquare(counts[allowed], draws * softmax(scores[allowed] / scale)).pvalue > 1e-6
