"""Take noise out of one column's histogram: a cell that does not stand out is like its peers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reticent.core.arrays import Floats
from reticent.synthesis.cells import Cells

#: A cell stands out at so many standard deviations from its peers.
_CLEAR = 3
#: A range's peers are its neighbours, with these weights.
_NEIGHBOURS = np.array([1, 2, 3, 0, 3, 2, 1])


def smoothed(cells: Cells, noisy: Floats, variance: Floats) -> Floats:
    result, ranges = noisy.copy(), slice(cells.ranges)
    if cells.ranges > len(_NEIGHBOURS):
        widths = np.diff(np.array(cells.edges, np.float64))
        result[ranges] = _like_neighbours(noisy[ranges], variance[ranges], widths)
    rare = (np.arange(len(noisy)) >= cells.ranges) & (noisy < _CLEAR * np.sqrt(variance))
    if rare.sum() > 3:
        # At the least, rare labels differ as much as counts drawn from an exponential law.
        mean = max(float(noisy[rare].mean()), 0.1 * float(np.sqrt(variance[rare].mean())))
        result[rare] = mean + (noisy[rare] - mean) * mean**2 / (mean**2 + variance[rare])
    return result


def _like_neighbours(noisy: Floats, variance: Floats, widths: Floats) -> Floats:
    reach = len(_NEIGHBOURS) // 2
    around = sliding_window_view(np.pad(noisy / widths, reach, "reflect"), len(_NEIGHBOURS))
    usual = np.maximum(np.median(around, axis=1), 0) * widths
    plain = np.abs(noisy - usual) < _CLEAR * np.sqrt(variance) + usual / 2
    counts, spans = (np.convolve(part * plain, _NEIGHBOURS, "same") for part in (noisy, widths))
    plain &= spans > 0
    if not plain.any():
        return noisy
    expected = np.maximum(counts[plain] / spans[plain] * widths[plain], 0)
    gaps, noise = noisy[plain] - expected, variance[plain]
    # How far ranges truly differ from their neighbours, for each row expected.
    spread = max(float((gaps**2 - noise).sum() / max(expected.sum(), 1)), 1)
    result = noisy.copy()
    result[plain] = expected + gaps * spread * expected / (spread * expected + noise)
    return result
