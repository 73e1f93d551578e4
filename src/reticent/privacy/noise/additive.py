"""Noise on the numbers themselves, after Agrawal and Srikant. It carries no guarantee."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import InputError
from reticent.core.randomness import Randomness
from reticent.io.table import Column
from reticent.privacy.noise.keyed import KeyedDraws

Shape = Literal["gaussian", "uniform", "multiplicative"]

#: Liu's second phase: each level's interval, over the width of the first phase's 95% interval.
LEVELS = {"low": 0.125, "medium": 0.25, "high": 0.5, "top": 1.0}

_Z95 = 1.959964
_erfc = np.frompyfunc(math.erfc, 1, 1)


@dataclass(frozen=True)
class Noise:
    """``width`` is that of the noise's 95% interval; if multiplicative, over the value itself."""

    shape: Shape
    width: float

    def __post_init__(self) -> None:
        if self.shape not in ("gaussian", "uniform", "multiplicative"):
            raise ValueError
        if not 1e-18 < self.width < 1e18:
            raise ValueError

    @property
    def deviation(self) -> float:
        """The standard deviation; if multiplicative, that of the factor's logarithm."""
        if self.shape == "uniform":
            return self.width / 0.95 / math.sqrt(12)
        return (self.width / 2 if self.shape == "gaussian" else math.asinh(self.width / 2)) / _Z95

    def apply(self, values: Floats, source: Randomness | KeyedDraws) -> Floats:
        if self.shape == "uniform":
            offsets = _uniform(source, f"{self}", len(values)) - 0.5
            return np.asarray(values + offsets * self.width / 0.95)
        if isinstance(source, KeyedDraws):
            steps = source.gaussian(self.shape, self.deviation)
        else:
            steps = self.deviation * source.normal(len(values))
        return np.asarray(values + steps if self.shape == "gaussian" else values * np.exp(steps))

    def below(self, edges: Floats, values: Floats) -> Floats:
        """The chance that each value (columns) comes out under each edge (rows)."""
        gaps = edges[:, None] - values
        if self.shape == "uniform":
            return np.asarray(np.clip(gaps * 0.95 / self.width + 0.5, 0, 1))
        if self.shape == "multiplicative":
            ratios = edges[:, None] / np.where(values == 0, 1e-150, values)
            gaps = np.where(values < 0, -1, 1) * np.log(np.maximum(ratios, 1e-300))
        return np.asarray(_erfc(-gaps / self.deviation / math.sqrt(2)) / 2, float)

    def blur(self, noisy: Floats, levels: Ints, source: Randomness | KeyedDraws) -> Floats:
        """The second phase: a uniform draw from the interval, of each person's own length."""
        lengths = self.width * np.array(list(LEVELS.values()))[levels]
        within = _uniform(source, f"blur {self}", len(noisy))
        return np.asarray((np.floor(noisy / lengths) + within) * lengths)

    def below_blurred(self, edges: Floats, values: Floats, mix: Floats) -> Floats:
        """``below`` after the second phase, for people who hold the levels in these shares."""
        chances = np.zeros((len(edges), len(values)))
        for share, level in zip(mix, LEVELS.values(), strict=True):
            length = self.width * level
            starts, parts = np.divmod(edges / length, 1)
            lower, upper = (self.below((starts + n) * length, values) for n in (0, 1))
            chances += share * (lower + parts[:, None] * (upper - lower))
        return chances


def _uniform(source: Randomness | KeyedDraws, name: str, count: int) -> Floats:
    return source.uniform(name) if isinstance(source, KeyedDraws) else source.uniform(count)


def read_levels(column: Column) -> Ints:
    """Each row's place in ``LEVELS``. Whoever did not choose gets the top one."""
    names = list(LEVELS)
    pairs = zip(column.values, column.missing, strict=True)
    chosen = [names[-1] if gone else value.lower() for value, gone in pairs]
    if not set(chosen) <= set(names):
        raise InputError(f"Every cell of '{column.name}' must be blank or: {', '.join(names)}.")
    return np.array([names.index(name) for name in chosen], np.intp)[column.codes]
