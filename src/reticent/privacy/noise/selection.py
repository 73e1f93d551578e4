"""A differentially private choice of the best of several things, by OpenDP's permute-and-flip."""

import math
from collections.abc import Callable

import numpy as np

from reticent.core.arrays import Ints


def chooser(sensitivity: int, epsilon: float) -> Callable[[Ints], int]:
    """Each call spends ``epsilon`` to find the place of a score that is near the highest.

    One person must move all scores the same way, and none by more than ``sensitivity``.
    """
    if epsilon == math.inf:
        return lambda scores: int(scores.argmax())
    from opendp.domains import atom_domain, vector_domain
    from opendp.measurements import make_noisy_max
    from opendp.measures import max_divergence
    from opendp.metrics import linf_distance
    from opendp.mod import enable_features

    enable_features("contrib")
    space = vector_domain(atom_domain(T="i64")), linf_distance(T="i64", monotonic=True)
    # A hair more, so that OpenDP's rounding up stays within the budget.
    measurement = make_noisy_max(*space, max_divergence(), sensitivity / epsilon * (1 + 1e-12))
    return lambda scores: int(measurement(np.ascontiguousarray(scores, np.int64)))
