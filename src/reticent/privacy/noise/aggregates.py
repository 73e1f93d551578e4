"""Differential privacy for aggregates, from OpenDP's exact samplers. It takes no seed."""

import math
from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import UsageError
from reticent.core.randomness import Randomness

_MAX_SCALE = 1e15


@dataclass(frozen=True)
class NoisyCounts:
    values: Ints
    #: Of the discrete Laplace noise on each value.
    scale: float
    #: What OpenDP's own accounting says was spent: never more than was offered.
    epsilon: float

    @property
    def variance(self) -> float:
        ratio = math.exp(-1 / self.scale)
        return 2 * ratio / math.expm1(-1 / self.scale) ** 2

    def exceeded_by_chance(self, chance: float) -> int:
        """The least whole number that the noise reaches with no more than this chance."""
        return max(1, math.ceil(-self.scale * math.log(chance * (1 + math.exp(-1 / self.scale)))))


def noisy_counts(counts: Ints, sensitivity: int, epsilon: float) -> NoisyCounts:
    """``sensitivity`` is the most that one person adds to, or takes from, all counts together."""
    # Not the prelude, which takes a second to import scikit-learn.
    from opendp.domains import atom_domain, vector_domain
    from opendp.measurements import make_laplace
    from opendp.metrics import l1_distance
    from opendp.mod import enable_features

    # A hair more, so that OpenDP's rounding up stays within the budget.
    scale = sensitivity / epsilon * (1 + 1e-12)
    if not 0 < scale < _MAX_SCALE:
        raise UsageError("That epsilon is so small that the answer would be pure noise. Raise it.")
    enable_features("contrib")
    space = vector_domain(atom_domain(T="i64")), l1_distance(T="i64")
    measurement = make_laplace(*space, scale=scale)
    values = np.array(
        measurement(np.ascontiguousarray(counts.ravel(), np.int64)), np.int64
    ).reshape(counts.shape)
    return NoisyCounts(values, scale, measurement.map(sensitivity))


def cap_rows(people: Ints, most: int, randomness: Randomness) -> Ints:
    """The rows to use: a random ``most`` of each person's."""
    words, sizes = randomness.words(len(people)), np.bincount(people)
    crowded = np.flatnonzero(sizes[people] > most)
    crowded = crowded[np.argsort(words[crowded])]
    # With each row's turn in the low bits, one plain sort groups the people and keeps the shuffle.
    bits = len(crowded).bit_length()
    keys = np.sort(people[crowded].astype(np.int64) << bits | np.arange(len(crowded)))
    past_cap = keys[most:][keys[most:] >> bits == keys[:-most] >> bits]
    kept = np.ones(len(people), bool)
    kept[crowded[past_cap & ((1 << bits) - 1)]] = False
    return np.flatnonzero(kept)
