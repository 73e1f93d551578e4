"""The nearest degrees that k nodes share each (Liu and Terzi's dynamic programme)."""

import math
from typing import Literal

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.kernels import inline, kernel
from reticent.graphs.io.network import Network

Edits = Literal["add", "remove", "both"]

#: How much a change within the slack counts, beside one past it.
_WITHIN_SLACK = 0.1


def plan_degrees(degrees: Ints, k: int, edits: Edits, slack: int = 0) -> Ints:
    """Each node's target. A change of up to ``slack`` is cheap: hubs' own edits will supply it."""
    order = np.argsort(-degrees, kind="stable")
    falling = degrees[order]
    # Past 4k nodes of one degree, some group holds only that degree, and the rest can join it.
    order = order[np.arange(len(order)) - np.searchsorted(-falling, -falling) < 4 * k]
    falling = degrees[order]
    reaching = np.searchsorted(-falling, -np.arange(falling[0] + 2), "right")
    place = {"add": 0.0, "both": 0.5, "remove": 1.0}[edits]
    targets = degrees.copy()
    sums = np.append(0, np.cumsum(falling))
    targets[order] = _plan(falling, sums, reaching, k, place, slack)
    return targets


@inline
def _outside(sums: Ints, reaching: Ints, start: int, end: int, low: int, high: int) -> int:
    """How far in all the degrees from ``start`` to ``end`` lie outside ``low`` to ``high``."""
    above = min(max(reaching[min(high + 1, len(reaching) - 1)], start), end)
    under = min(max(reaching[max(low, 0)], start), end)
    over = sums[above] - sums[start] - (above - start) * high
    short: int = (end - under) * low - (sums[end] - sums[under])
    return short + int(over)


@kernel
def _plan(falling: Ints, sums: Ints, reaching: Ints, k: int, place: float, slack: int) -> Ints:
    size = len(falling)
    least = np.zeros(size + 1, np.float64)
    cut, targets = np.zeros(size + 1, np.int64), np.zeros(size, np.int64)
    for end in range(1, size + 1):
        least[end] = math.inf
        for start in range(max(end - 2 * k + 1, 0), end - k + 1):
            target = falling[start + int(place * (end - 1 - start))]
            cost = least[start] + _WITHIN_SLACK * _outside(
                sums, reaching, start, end, target, target
            )
            cost += _outside(sums, reaching, start, end, target - slack, target + slack)
            if cost < least[end]:
                least[end], cut[end] = cost, start
    while size:
        for at in range(cut[size], size):
            targets[at] = falling[cut[size] + int(place * (size - 1 - cut[size]))]
        size = cut[size]
    return targets


def fewest_edits(network: Network, k: int, edits: Edits) -> int:
    """A number of edits that no method can do without.

    An edit changes two degrees. And it helps two of the highest nodes only if it joins them.
    """
    degrees = network.degrees
    halved = (int(np.abs(plan_degrees(degrees, k, edits) - degrees).sum()) + 1) // 2
    if edits != "add":
        return halved
    # Some k nodes must reach the top degree: no k need less than the highest do.
    top = np.sort(degrees)[-k:]
    return max(halved, int((top[-1] - top).sum()) - k * (k - 1) // 2)
