"""Take noise out of one column's histogram: a cell that does not stand out is like its peers."""

from itertools import product

import numpy as np

from reticent.core.arrays import Floats
from reticent.synthesis.cells import Cells

#: A label is rare under so many standard deviations of its noise.
_CLEAR = 3
_FEWEST_RANGES = 8
#: How far a range's peers reach, in ranges, and by what ratio it may truly differ from them.
#: The pair that explains the counts best is taken.
_REACHES, _ROUGHNESS = (1.5, 3, 5), (0.02, 0.1, 0.3, 0.7)
_STEPS = 5


def smoothed(cells: Cells, noisy: Floats, variance: Floats) -> Floats:
    result, ranges = noisy.copy(), slice(cells.ranges)
    if cells.ranges >= _FEWEST_RANGES:
        edges = np.array(cells.edges, np.float64)
        tried = product(_REACHES, _ROUGHNESS)
        fits = [_like_neighbours(noisy[ranges], variance[ranges], edges, *each) for each in tried]
        result[ranges] = max(fits, key=lambda fit: fit[0])[1]
    rare = (np.arange(len(noisy)) >= cells.ranges) & (noisy < _CLEAR * np.sqrt(variance))
    if rare.sum() > 3:
        # At the least, rare labels differ as much as counts drawn from an exponential law.
        mean = max(float(noisy[rare].mean()), 0.1 * float(np.sqrt(variance[rare].mean())))
        result[rare] = mean + (noisy[rare] - mean) * mean**2 / (mean**2 + variance[rare])
    return result


def _like_neighbours(
    noisy: Floats, variance: Floats, edges: Floats, reach: float, roughness: float
) -> tuple[float, Floats]:
    """A range is either *plain*, and near the line through its plain neighbours, or stands out.

    Returns the counts' log-likelihood, and each range's expected count.
    """
    widths, places = np.diff(edges), np.arange(len(noisy))
    nearness = np.exp(-0.5 * (np.subtract.outer(places, places) / reach) ** 2) - np.eye(len(noisy))
    # One that stands out may hold any number of rows, though large ones are rarer.
    scale = np.maximum(np.median(noisy), np.sqrt(variance))
    if_outstanding = scale / (scale + np.abs(noisy)) ** 2
    plain = 1 / (1 + (noisy / (3 * scale)) ** 4)
    for _ in range(_STEPS):
        expected, doubt = _from_neighbours(noisy, variance, widths, nearness * plain)
        spread = expected + (roughness * expected) ** 2 + doubt
        gaps, total = noisy - expected, spread + variance
        if_plain = np.exp(-0.5 * gaps**2 / total) / np.sqrt(2 * np.pi * total)
        share = (plain.sum() + 1) / (len(plain) + 2)
        likelihood = share * if_plain + (1 - share) * if_outstanding
        plain = share * if_plain / likelihood
    return float(np.log(likelihood).sum()), noisy - plain * gaps * variance / total


def _from_neighbours(
    noisy: Floats, variance: Floats, widths: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Each range's count by a weighted line through the others' densities, and its variance."""
    places = np.arange(len(noisy))
    offsets = -np.subtract.outer(places, places)
    weights = weights + 1e-9 * (offsets != 0)
    weights = weights / weights.sum(axis=1, keepdims=True)
    centre = (weights * offsets).sum(axis=1, keepdims=True)
    breadth = (weights * (offsets - centre) ** 2).sum(axis=1, keepdims=True) + 1
    parts = weights * (1 - centre * (offsets - centre) / breadth) * np.divide.outer(widths, widths)
    return np.maximum(parts @ noisy, 0), parts**2 @ variance
