"""A lattice of levels as a landscape, for when it is too large to search whole."""

from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from reticent.core.arrays import Ints
from reticent.tables.generalize.search.heuristics import Landscape, State

_STEPS_PER_LEVEL = 60
#: The shares of moves that only raise a column, only lower one, and lower two.
_ONLY_RAISED, _ONLY_LOWERED, _TWO_LOWERED = 0.1, 0.2, 0.3


def level_landscape(
    score: Callable[[Ints], float], start: Ints, heights: Sequence[int], spent: Callable[[], float]
) -> Landscape:
    def moved(state: State, rng: Random, far: bool) -> State:
        """Lower one column, raise another, or both; ``far`` goes all the way."""
        levels, choice = list(state), rng.random()
        lower = [n for n, level in enumerate(state) if level]
        higher = [n for n, level in enumerate(state) if level < heights[n] - 1]
        lowerings = 2 if rng.random() < _TWO_LOWERED else 1
        for _ in range(lowerings if choice > _ONLY_RAISED and lower else 0):
            n = rng.choice(lower)
            levels[n] = rng.randrange(state[n]) if far else state[n] - 1
        if choice < 1 - _ONLY_LOWERED and higher:
            n = rng.choice(higher)
            levels[n] = heights[n] - 1 if far else rng.randrange(state[n] + 1, heights[n])
        return tuple(levels)

    return Landscape(
        lambda state: score(np.array(state)),
        tuple(start.tolist()),
        lambda state, rng: moved(state, rng, far=True),
        lambda state, rng: moved(state, rng, far=False),
        _STEPS_PER_LEVEL * sum(heights),
        spent,
    )
