"""Zero-concentrated differential privacy (zCDP), from OpenDP's exact samplers. It takes no seed.

Costs in rho add up, however the measurements are chosen (Bun and Steinke). ``epsilon_for`` turns
a total into the epsilon and delta that people know.
"""

import math
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import UsageError

_MAX_SIGMA = 1e15
#: A hair more noise, so that OpenDP's rounding up stays within the budget.
_MARGIN = 1 + 1e-12
#: Orders of Rényi divergence, less one. Each gives a valid bound, so a grid loses no privacy.
_ORDERS = np.geomspace(1e-6, 1e9, 6000)


@dataclass(frozen=True)
class GaussianCounts:
    values: Ints
    #: Of the discrete Gaussian noise on each value. Its variance is at most the square.
    sigma: float
    #: What OpenDP's own accounting says was spent: never more than was offered.
    rho: float


def gaussian_counts(counts: Ints, sensitivity: float, rho: float) -> GaussianCounts:
    """``sensitivity`` is the farthest that one person moves the counts, in Euclidean distance."""
    from opendp.domains import atom_domain, vector_domain
    from opendp.measurements import make_gaussian
    from opendp.metrics import l2_distance
    from opendp.mod import enable_features

    sigma = gaussian_sigma(sensitivity, rho)
    enable_features("contrib")
    space = vector_domain(atom_domain(T="i64")), l2_distance(T="f64")
    measurement = make_gaussian(*space, scale=sigma)
    noisy = measurement(np.ascontiguousarray(counts.ravel(), np.int64)) if counts.size else []
    values = np.array(noisy, np.int64).reshape(counts.shape)
    return GaussianCounts(values, sigma, measurement.map(float(sensitivity)))


def gaussian_sigma(sensitivity: float, rho: float) -> float:
    sigma = sensitivity / math.sqrt(2 * rho) * _MARGIN if rho > 0 else math.inf
    if not 0 < sigma < _MAX_SIGMA:
        raise UsageError("That epsilon is so small that the answer would be pure noise. Raise it.")
    return sigma


def gumbel_ranking(scores: Ints, sensitivity: int, rho: float, most: int) -> list[int]:
    """The places of the highest scores after Gumbel noise, best first.

    The first that passes any test made of public facts is a draw of the exponential mechanism
    among all that pass, and costs ``rho`` (Cesar and Rogers). Nothing else may be used.
    """
    from opendp.domains import atom_domain, vector_domain
    from opendp.measurements import make_noisy_top_k
    from opendp.measures import zero_concentrated_divergence
    from opendp.metrics import linf_distance
    from opendp.mod import enable_features

    enable_features("contrib")
    space = vector_domain(atom_domain(T="i64")), linf_distance(T="i64")
    # The mechanism's epsilon is 2 * sensitivity / scale, and its rho is epsilon ** 2 / 8.
    scale = gaussian_sigma(sensitivity, rho)
    ranking = make_noisy_top_k(
        *space, zero_concentrated_divergence(), min(most, len(scores)), scale
    )
    return [int(place) for place in ranking(np.ascontiguousarray(scores, np.int64))]


def epsilon_for(rho: float, delta: float) -> float:
    """The epsilon that rho gives at this delta, by Canonne, Kamath and Steinke's bound."""
    return max(0.0, float((rho * (_ORDERS + 1) + _conversion_cost(delta)).min())) if rho else 0.0


def rho_for(epsilon: float, delta: float) -> float:
    """The most rho that stays within an epsilon and a delta."""
    order, overhead = best_order(epsilon, delta)
    return max(0.0, (epsilon - overhead) / order) / _MARGIN


def best_order(epsilon: float, delta: float) -> tuple[float, float]:
    """The order at which most rho fits, and the epsilon that converting from it costs."""
    costs = _conversion_cost(delta)
    best = ((epsilon - costs) / (_ORDERS + 1)).argmax()
    return float(_ORDERS[best] + 1), float(costs[best])


def _conversion_cost(delta: float) -> Floats:
    return np.asarray((-math.log(delta) - np.log1p(_ORDERS)) / _ORDERS - np.log1p(1 / _ORDERS))
