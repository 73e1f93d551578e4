"""A white-box audit: replay one run's noise on a neighbouring table, and add up the real loss."""

from dataclasses import replace

import numpy as np
import pandas
import pytest
from scipy.stats import norm

import reticent
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.privacy.noise import gaussian
from reticent.synthesis import accountant
from reticent.synthesis.accountant import Accountant
from reticent.synthesis.discovery import find_cells
from reticent.synthesis.rows import Values

ROWS_EACH = 3


def visits(people):
    rng, count = np.random.default_rng(0), people * ROWS_EACH
    came = np.datetime64("2020-01-01") + rng.integers(0, 300, count)
    return pandas.DataFrame(
        {
            "id": np.repeat(np.arange(people), ROWS_EACH),
            "ward": rng.choice(list("abc"), count),
            "dose": rng.integers(0, 900, count),
            "came": came.astype(str),
            "left": (came + rng.integers(0, 9, count)).astype(str),
        }
    )


def real_loss(monkeypatch, weakening):
    """The rho between two neighbours, by the noise that was really added, and the rho claimed."""
    table = visits(3000)
    # The worst case: all of the added person's rows fall in the same cells.
    neighbour = pandas.concat([table, table.iloc[[0] * ROWS_EACH].assign(id=-1)])
    monkeypatch.setattr(Randomness, "generator", lambda _: np.random.default_rng(0))
    measured, ranked, scales, noise, losses = [], [], [], [], []
    truly_choose = Accountant.choose

    def measure(counts, sensitivity, rho):
        honest = gaussian.gaussian_sigma(sensitivity, rho)
        found = replace(
            gaussian.gaussian_counts(counts, sensitivity / weakening, rho), sigma=honest
        )
        noise.extend((found.values - counts) / honest)
        measured.append((counts, found))
        return found

    def rank(scores, sensitivity, rho, most):
        scales.append(gaussian.gaussian_sigma(sensitivity, rho) / accountant._SCORE_STEPS)
        return gaussian.gumbel_ranking(scores, sensitivity, rho, most)

    def choose(self, scores, allowed, rho):
        ranked.append((scores, truly_choose(self, scores, allowed, rho), scales[-1]))
        return ranked[-1][1]

    def measure_again(counts, _sensitivity, _rho):
        first, found = measured.pop(0)
        losses.append(((counts - first) ** 2).sum() / 2 / (found.sigma * np.std(noise)) ** 2)
        return found

    def choose_again(self, scores, allowed, rho):
        truly_choose(self, scores, allowed, rho)
        first, choice, scale = ranked.pop(0)
        losses.append((np.ptp(scores - first) / scale) ** 2 / 8)
        return choice

    monkeypatch.setattr(accountant, "gumbel_ranking", rank)
    for rows, counts, way in [(table, measure, choose), (neighbour, measure_again, choose_again)]:
        monkeypatch.setattr(accountant, "gaussian_counts", counts)
        monkeypatch.setattr(Accountant, "choose", way)
        release = reticent.synthesize(
            rows, epsilon=5, person="id", rows_per_person=ROWS_EACH, rows=10
        )
    assert not measured and not ranked
    return sum(losses), release.facts["rho"]


def test_the_real_loss_is_within_the_claim(monkeypatch):
    loss, claimed = real_loss(monkeypatch, 1)
    # The noise's size is estimated, to a few per cent.
    assert 0.6 * claimed < loss < 1.15 * claimed
    assert gaussian.epsilon_for(claimed, 1e-9 / 2) <= 5


def test_the_audit_catches_halved_noise(monkeypatch):
    loss, claimed = real_loss(monkeypatch, 2)
    assert loss > 2 * claimed


def test_one_persons_label_or_extreme_never_shows():
    rng = np.random.default_rng(0)
    labels = Column.from_texts("job", ["astronaut", *rng.choice(["nurse", "cook"], 999)])
    pay = Column.from_numbers("pay", np.array([987_654.321, *rng.integers(100, 900, 999)]))
    for _ in range(200):
        budget = Accountant(1, 1e-10, 4)
        assert (
            "astronaut" not in find_cells(Values(Table([labels])), None, budget, 0.01).cells.labels
        )
        cells = find_cells(Values(Table([pay])), None, budget, 0.05).cells
        assert cells.edges[-1] <= 2000 * 10**cells.decimals


@pytest.mark.parametrize(("max_rows", "floor"), [(1, 0), (5, 0), (5, 40)])
@pytest.mark.parametrize("sigma", [0.3, 2, 50])
def test_the_threshold_holds_under_the_exact_discrete_law(sigma, max_rows, floor):
    threshold = Accountant(1, 1e-10, 1, max_rows, floor).threshold(sigma)
    noise = np.arange(-1000, 1001)
    chances = norm.pdf(noise / sigma) / norm.pdf(noise / sigma).sum()
    assert max_rows * chances[floor + max_rows + noise > threshold].sum() <= 1e-10
