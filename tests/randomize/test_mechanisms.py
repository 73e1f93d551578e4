import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from reticent.core.randomness import Randomness
from reticent.privacy.noise.mechanisms import Hashing, Unary, Window, choose_oracle, variance
from reticent.randomize.distributions import frequencies
from reticent.randomize.verify import worst_odds

epsilons = st.floats(0.01, 25)


def exp_from_below(x):
    """Exactly, by the series: no float takes part."""
    return sum(Fraction(x) ** n / math.factorial(n) for n in range(90))


def unary_table(oracle):
    def chance(bits, value):
        ones = [oracle.hit if place == value else oracle.miss for place in range(oracle.size)]
        return math.prod(p if bit else 1 - p for bit, p in zip(bits, ones, strict=True))

    reports = product((0, 1), repeat=oracle.size)
    return [[chance(bits, value) for value in range(oracle.size)] for bits in reports]


def assert_spends(table, oracle, epsilon):
    odds = max(Fraction(max(row), min(row)) for row in table)
    assert odds == worst_odds(oracle) <= exp_from_below(epsilon)
    assert math.log(odds) > 0.998 * min(epsilon, 20)


@given(st.integers(2, 40), epsilons, st.sampled_from([Window.response, Window.square_wave]))
def test_a_windows_table_gives_its_epsilon(size, epsilon, make):
    window = make(size, epsilon)
    assert set(window.table().sum(0).tolist()) == {window.total}
    assert_spends(window.table().tolist(), window, epsilon)


@given(epsilons)
def test_unary_and_hashed_tables_give_their_epsilon(epsilon):
    unary, hashing = Unary.at(3, epsilon), Hashing.at(50, min(epsilon, 4))
    assert_spends(unary_table(unary), unary, epsilon)
    assert_spends(hashing.response.table().tolist(), hashing, min(epsilon, 4))


@pytest.mark.parametrize("window", [Window.response(5, 1), Window.square_wave(12, 0.7)])
def test_windows_draw_by_their_table(window):
    for value in range(window.size):
        reports = window.draw(np.full(40_000, value), Randomness(value))
        expected = window.table()[:, value] / window.total * 40_000
        assert chisquare(window.tally(reports), expected).pvalue > 1e-4


def test_unary_draws_by_its_table():
    oracle = Unary.at(4, 1)
    for value, chances in enumerate(np.array(unary_table(oracle), float).T):
        reports = oracle.draw(np.full(60_000, value), Randomness(value))
        assert not (reports & 15).any()
        assert chisquare(np.bincount(reports[:, 0] >> 4), 60_000 * chances).pvalue > 1e-4


def test_hashing_draws_by_its_table():
    oracle = Hashing.at(64, 1.2)
    reports = oracle.draw(np.full(60_000, 32), Randomness(1))
    step, offset, bucket = reports.view("<u4").astype(np.int64).T
    hashed = (step[:, None] * np.arange(64) + offset[:, None]) % 2**32 * oracle.buckets // 2**32
    assert (oracle.supports(reports) == (hashed == bucket[:, None])).all()
    pairs = np.bincount(bucket * oracle.buckets + hashed[:, 32])
    table = oracle.response.table()
    assert chisquare(pairs, 60_000 * table.ravel() / table.sum()).pvalue > 1e-4
    assert np.delete(oracle.tally(reports), 32) / 60_000 == pytest.approx(oracle.miss, abs=0.01)


@pytest.mark.parametrize("name", ["response", "unary", "hashing"])
def test_estimates_have_their_stated_variance_and_bands(name):
    oracle, rng = choose_oracle(30, 1.5, name), np.random.default_rng(0)
    values = rng.choice(30, 20_000, p=rng.dirichlet(np.ones(30)))
    true, raw, fitted, covered = np.bincount(values, minlength=30) / 20_000, [], [], []
    for seed in range(20):
        tally = oracle.tally(oracle.draw(values, Randomness(seed)))
        shares, lower, upper = frequencies(oracle, tally, 20_000)
        assert shares.sum() == pytest.approx(1) and shares.min() >= 0
        raw.append((tally / 20_000 - float(oracle.miss)) / float(oracle.hit - oracle.miss) - true)
        fitted.append(shares - true)
        covered.append((lower <= true) & (true <= upper))
    assert np.var(raw) * 20_000 == pytest.approx(variance(oracle), rel=0.15)
    assert np.var(fitted) < np.var(raw)
    assert 0.92 < np.mean(covered) < 0.99


def test_the_least_variance_is_chosen():
    assert choose_oracle(5, 1).name == "response"
    assert choose_oracle(100, 1).name in ("unary", "hashing")
    assert choose_oracle(100, 6).name == "response"
    assert choose_oracle(5000, 1).name == "hashing"
