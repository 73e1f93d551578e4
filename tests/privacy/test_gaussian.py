import numpy as np
import pytest
from scipy.stats import norm

from reticent.privacy.noise.gaussian import epsilon_for, gaussian_counts, gumbel_ranking, rho_for


@pytest.mark.parametrize("epsilon", [0.01, 0.2, 1, 10, 1000])
@pytest.mark.parametrize("delta", [1e-5, 1e-9, 1e-15])
def test_rho_gives_the_epsilon_and_is_near_the_gaussians_exact_curve(epsilon, delta):
    rho = rho_for(epsilon, delta)
    assert 0.999 * epsilon < epsilon_for(rho, delta) <= epsilon

    def exact_delta(rho):
        """Balle and Wang's, for the Gaussian mechanism, which no bound on zCDP can beat."""
        distance = (2 * rho) ** 0.5
        lower = np.exp(epsilon + norm.logcdf(-distance / 2 - epsilon / distance))
        return norm.cdf(distance / 2 - epsilon / distance) - lower

    assert exact_delta(rho) <= delta < exact_delta(1.5 * rho)


def test_the_noise_has_the_variance_that_was_paid_for():
    noisy = gaussian_counts(np.full(5000, 7), 3, 0.02)
    assert noisy.rho <= 0.02
    assert noisy.sigma == pytest.approx(15)
    assert noisy.values.std() == pytest.approx(15, rel=0.07)
    assert noisy.values.mean() == pytest.approx(7, abs=1.5)


def test_the_first_allowed_place_follows_the_exponential_mechanism():
    rho, scores = 1 / 8, np.array([9, 2, 0])
    rankings = [gumbel_ranking(scores, 1, rho, 3) for _ in range(1200)]
    chosen = [next(place for place in ranking if place != 0) for ranking in rankings]
    # With an epsilon of 1, the odds are exp(1 * 2 / 2).
    assert np.mean(np.array(chosen) == 1) == pytest.approx(np.e / (1 + np.e), abs=0.07)
