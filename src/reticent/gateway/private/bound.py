"""Find, privately, how much of a total one person may hold.

The only look at the data is one noisy histogram of the people's contributions, on a logarithmic
scale. All else is done with that. Its thin upper tail drowns in the noise, so a curve is fitted to
the whole of it and stands in for the bins that do not stand clear. At the bound that is chosen, the
expected noise and the expected loss from clipping are least together.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from reticent.core.arrays import Floats
from reticent.privacy.noise.amounts import Noise

#: The upper edges of the bins rise by this factor, over these powers of it.
_STEP, _LOWEST, _HIGHEST = math.sqrt(2), -40, 120
#: The curves reach so many steps past the bins.
_BEYOND = 16
#: The search takes the share of a measurement that gives this noise on a bin, within these limits.
_BIN_DEVIATION, _LEAST_SHARE, _MOST_SHARE = 35, 0.1, 0.4
#: That noise alone passes for people, in any bin.
_STRAY_CHANCE = 1e-4
#: The fewest deviations by which a curve over many bins must stand out.
_CLEAR_CURVE = 5
#: The curves' widths, in bins.
_WIDTHS = (0.3, 1, 1.5, 2, 2.5, 3, 4, 6)
#: The heavy tail: past the top tenth, the people above a size fall with this power of it.
_TAIL_SHARE, _TAIL_POWER = 0.1, 2.5
#: The loss at the worst is also at least so many times the estimate.
_MARGIN = 2
#: Of that loss, the part that is expected to remain once the answer is corrected.
_UNMENDED = 0.25
_MOST_LOST = 0.3


@dataclass(frozen=True)
class Bound:
    value: float
    #: What clipping is estimated to take, as a share of what it leaves. Infinite if unknown.
    lost: float = 0
    #: The same if the tail is as heavy as the noise could hide. Intervals allow for this.
    at_worst: float = 0
    #: The estimated sum of all clipped contributions.
    kept: float = 0


@dataclass(frozen=True)
class Search:
    """The public facts on one person's contribution."""

    #: The most that it can be, and that one row adds. Either may be infinite.
    most: float
    one_row: float
    whole: bool

    def find(self, sizes: Floats, noise: Noise, cost: float) -> Bound:
        """``cost`` is the error that each unit of bound brings, in units of clipped total."""
        histogram = self._histogram(sizes, noise)
        if histogram is None:
            return (
                Bound(self.most)
                if self.most < math.inf
                else Bound(self.one_row, math.inf, math.inf)
            )
        edges, people, heavy = histogram
        middles = edges / math.sqrt(_STEP)
        middles = np.minimum(np.ceil(middles), edges) if self.whole else middles
        excess = np.maximum(middles - edges[:, None], 0)
        clipped, at_worst = excess @ people, np.maximum(excess @ heavy, _MARGIN * excess @ people)
        kept = np.minimum(middles, edges[:, None]) @ people
        error = np.where(clipped <= _MOST_LOST * kept, _UNMENDED * at_worst + cost * edges, np.inf)
        best = int(error.argmin())
        lost, worst = (float(part[best] / kept[best]) for part in (clipped, at_worst))
        return Bound(float(edges[best]), lost, worst, float(kept[best]))

    def largest(self, sizes: Floats, noise: Noise) -> float:
        """A size that hardly anyone passes. Infinite where the people are too few to tell."""
        histogram = self._histogram(sizes, noise)
        if histogram is None:
            return self.most
        edges, people, _ = histogram
        return float(edges[np.argmax(people.sum() - people.cumsum() < 0.5)])

    def _histogram(self, sizes: Floats, noise: Noise) -> tuple[Floats, Floats, Floats] | None:
        """The bins' upper edges, their likely people, and their people under a heavy tail."""
        edges, curves = _bins(self.most, self.whole)
        bins = np.searchsorted(edges[:-1], sizes[sizes > 0])
        noisy = noise.add(np.bincount(bins, minlength=len(edges)), 1)
        people = _denoised(noisy.astype(np.float64), noise, edges, curves)
        return None if people is None else (edges, *people)


def share_of_search(noise: Noise) -> float:
    return min(max(noise.share_for(_BIN_DEVIATION), _LEAST_SHARE), _MOST_SHARE)


def _denoised(
    noisy: Floats, noise: Noise, edges: Floats, curves: Floats
) -> tuple[Floats, Floats] | None:
    reach = noise.reach(_STRAY_CHANCE / len(noisy))
    heights = np.maximum(curves @ noisy, 0)
    clearness = heights / noise.deviation
    # The narrower a curve, the more its noise has the long tails of one bin's.
    is_clear = clearness > np.maximum(reach * curves.max(1), _CLEAR_CURVE)
    if not is_clear.any():
        return None
    curves, heights, clearness = curves[is_clear], heights[is_clear], clearness[is_clear]
    likelihoods = np.exp((clearness**2 - clearness.max() ** 2) / 2)
    fitted = (likelihoods * heights) @ curves / likelihoods.sum()
    clear = reach * noise.deviation
    plausible = (noisy + 2 * noise.deviation).clip(0, clear)
    people = np.where(noisy > clear, noisy, np.minimum(fitted, plausible))
    above = people.sum() - people.cumsum()
    start = int(np.argmax(above <= _TAIL_SHARE * people.sum()))
    tail = -np.diff(np.minimum(edges[start] / edges, 1) ** _TAIL_POWER, prepend=1)
    heavy = np.minimum(_TAIL_SHARE * people.sum() * tail, plausible)
    return people, np.maximum(people, heavy)


@lru_cache(16)
def _bins(most: float, whole: bool) -> tuple[Floats, Floats]:
    """The bins' upper edges, and the curves over them."""
    steps = np.arange(-_BEYOND if whole else _LOWEST, _HIGHEST + 1)
    # Powers of two, so that whole edges are exact.
    fine = 2.0 ** (steps / 2)
    edges = np.unique(np.floor(fine[steps >= 0])) if whole else fine
    if most < edges[-1]:
        edges = np.append(edges[edges < most], most)
    return edges, _curves(edges, fine[: np.searchsorted(fine, edges[-1]) + _BEYOND])


def _curves(edges: Floats, fine: Floats) -> Floats:
    """Log-normal, Weibull and power-law histograms at every place and width, of unit length.

    They are drawn on the ``fine`` edges. The first and last bins hold all that lies beyond them.
    """
    offsets = np.arange(len(fine)) - np.arange(0, len(fine), 0.5)[:, None]
    steps = np.concatenate([offsets / width for width in _WIDTHS]).clip(-30, 30)
    logs = [-(steps**2) / 2, steps - np.exp(steps), np.where(steps <= 0, steps, -np.inf)]
    # Each bin starts at the first fine edge above the bin before it.
    starts = np.append(0, np.searchsorted(fine, edges[:-1], "right")).clip(max=len(fine) - 1)
    curves = np.add.reduceat(np.exp(np.concatenate(logs).clip(-300)), starts, 1)
    return np.asarray(curves / np.linalg.norm(curves, axis=1, keepdims=True))
