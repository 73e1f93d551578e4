"""Shannon entropy, in nats. Kernels and verifiers keep their own."""

import numpy as np

from reticent.core.arrays import Array, Floats

_TINY = 1e-300


def entropy(counts: Array) -> float:
    """Of one distribution, given as counts or shares in an array of any shape."""
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))


def weighted_entropy(counts: Floats) -> Floats:
    """Each row's entropy times its total, so that the sides of a split add up."""
    total = counts.sum(1) + _TINY
    return np.asarray(total * np.log(total) - (counts * np.log(counts + _TINY)).sum(1))
