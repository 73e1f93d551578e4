"""Apply an operator to every basket."""

import numpy as np

from reticent.baskets.randomizing.operator import Operator
from reticent.core.arrays import Bools, Ints
from reticent.core.errors import UsageError
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.io.baskets.sets import Sets

MOST_ENTRIES = 400_000_000
_BLOCK_CELLS = 1 << 21


def randomize(baskets: Sets, items: int, operator: Operator, randomness: Randomness) -> Sets:
    """The randomized baskets in random order, without the padding."""
    if len(baskets) * items * operator.background > MOST_ENTRIES:
        raise UsageError(
            f"The release would hold over {MOST_ENTRIES:,} items, nearly all of them noise. "
            "List fewer ``items``, lower ``length`` or raise ``epsilon``."
        )
    order, step, blocks = np.arange(len(baskets)), max(1, _BLOCK_CELLS // items), []
    for start in range(0, len(order), step):
        progress("Randomizing", start / len(order))
        block = _cut(baskets.take(order[start : start + step]), operator.length, randomness)
        shown = randomness.chance(operator.background, (len(block), items))
        shown[block.owners, block.codes] = _staying(block, operator, randomness)
        blocks.append(Sets.from_sizes(shown.sum(axis=1), np.flatnonzero(shown) % items))
    return Sets.joined(blocks)


def _places(baskets: Sets) -> Ints:
    return np.arange(len(baskets.codes)) - baskets.starts[baskets.owners]


def _cut(baskets: Sets, length: int, randomness: Randomness) -> Sets:
    """At most ``length`` items of each basket, chosen at random."""
    if baskets.sizes.max() <= length:
        return baskets
    kept = np.empty(len(baskets.codes), bool)
    kept[np.lexsort([randomness.words(len(kept)), baskets.owners])] = _places(baskets) < length
    return baskets.keep(kept)


def _staying(baskets: Sets, operator: Operator, randomness: Randomness) -> Bools:
    """Draw how many of each padded basket stay, and then which, one place at a time."""
    left = np.searchsorted(np.cumsum(operator.kept)[:-1], randomness.uniform(len(baskets)))
    stays = np.empty((int(baskets.sizes.max()), len(baskets)), bool)
    for place in range(len(stays)):
        stays[place] = randomness.integers(operator.length - place, len(baskets)) < left
        left -= stays[place]
    return stays[_places(baskets), baskets.owners]
