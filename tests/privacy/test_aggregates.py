import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent.core.randomness import Randomness
from reticent.privacy.noise.aggregates import cap_rows, noisy_counts


def test_noise_is_discrete_laplace_at_the_stated_scale():
    noisy = noisy_counts(np.full((100, 100), 7), sensitivity=3, epsilon=1.5)
    assert 1.499 < noisy.epsilon <= 1.5 and noisy.values.shape == (100, 100)
    assert noisy.values.var() == pytest.approx(noisy.variance, rel=0.15)
    assert np.mean(noisy.values == 7) == pytest.approx(np.tanh(0.25), abs=0.03)


@given(st.lists(st.integers(0, 6), min_size=1), st.integers(1, 4))
def test_each_person_keeps_up_to_the_cap(people, most):
    people = np.array(people)
    rows = cap_rows(people, most, Randomness(0))
    assert len(set(rows)) == len(rows)
    assert (np.bincount(people[rows]) == np.minimum(np.bincount(people), most)).all()
