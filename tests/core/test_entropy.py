import numpy as np
import pytest
from scipy import stats

from reticent.core.entropy import entropy, weighted_entropy


def test_entropy_agrees_with_scipy():
    counts = np.array([[4, 0, 1], [0, 0, 7], [0.5, 0.25, 0.25]])
    assert entropy(counts) == pytest.approx(stats.entropy(counts.ravel()))
    assert weighted_entropy(counts) == pytest.approx(counts.sum(1) * stats.entropy(counts, axis=1))
    assert weighted_entropy(np.zeros((1, 2))) == pytest.approx([0])
