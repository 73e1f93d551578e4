"""What ``graph query`` answers: some of a node's neighbours, and statistics with noise.

The statistics have edge-level differential privacy. A node with no edge is not in an edge list, so
nothing here counts such nodes, or tells them from strangers.
"""

import hashlib
import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.graphs.io.files import places
from reticent.graphs.io.network import Network
from reticent.io import arrow
from reticent.privacy.noise.aggregates import noisy_counts

#: Fixed in advance, since bands chosen from the data would disclose it: 1, 2, 3, 4, 6, 8, 12...
THRESHOLDS = np.unique(np.outer([1, 3], 2 ** np.arange(16)))[:-1]


def version(network: Network) -> str:
    digest = hashlib.sha256(network.keys.data)
    for part in arrow.utf8_of(network.labels):
        digest.update(part.data)
    return digest.hexdigest()


def _find(network: Network, name: str) -> int:
    return int(places(arrow.from_list([name]), network.labels)[0])


def _linked(network: Network, name: str) -> Ints:
    node = _find(network, name)
    return network.neighbours(node) if node >= 0 else np.zeros(0, np.int32)


def neighbours(network: Network, name: str, most: int, digest: Callable[[str], bytes]) -> list[str]:
    """Always the same ones, by a keyed hash, so that asking again or together shows no others."""
    names: list[str] = network.labels.take(arrow.from_numpy(_linked(network, name))).to_pylist()
    # An edge has one rank from both its ends, however the asker spelled the name.
    own = network.labels[_find(network, name)].as_py()
    return sorted(sorted(names, key=lambda other: digest(json.dumps(sorted([own, other]))))[:most])


def edge_count(network: Network, epsilon: float) -> dict[str, Any]:
    return _count(len(network), epsilon)


def degree(network: Network, name: str, epsilon: float) -> dict[str, Any]:
    return _count(len(_linked(network, name)), epsilon)


def _count(true: int, epsilon: float) -> dict[str, Any]:
    noisy = noisy_counts(np.array([true]), 1, epsilon)
    return {"value": max(int(noisy.values[0]), 0), "margin": _margin(noisy.scale)}


def reaching(network: Network) -> Ints:
    """How many nodes reach each threshold. One edge moves these counts by at most 2 in all."""
    return network.size - np.searchsorted(np.sort(network.degrees), THRESHOLDS)


def degree_distribution(network: Network, epsilon: float) -> dict[str, Any]:
    from scipy.optimize import isotonic_regression

    noisy = noisy_counts(reaching(network), 2, epsilon)
    falling = np.maximum(isotonic_regression(noisy.values, increasing=False).x, 0).round()
    shown = max(int(np.count_nonzero(falling)), 1)
    return {
        "degree_at_least": THRESHOLDS[:shown].tolist(),
        "nodes": falling[:shown].astype(int).tolist(),
        "margin": _margin(noisy.scale),
    }


def _margin(scale: float) -> int:
    """Discrete Laplace noise stays within this 95 times in 100."""
    return max(math.ceil(scale * math.log(40 / (1 + math.exp(-1 / scale)))) - 1, 0)
