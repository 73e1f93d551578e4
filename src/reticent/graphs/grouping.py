"""Choose groups whose edge counts keep the network's structure.

After Hay et al., the counts should fit as few graphs as possible. Two more terms reward dense
blocks, which keep triangles, and groups of like degree, which keep hubs and so distances.
"""

import math
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.formats.network import Groups, Network
from reticent.graphs.annealing import anneal
from reticent.graphs.communities import community_levels
from reticent.graphs.sample import draw
from reticent.graphs.utility import mean_path

#: Work is counted in neighbours read. Each node is offered so many swaps, within a limit.
OFFERS, MOST_WORK = 200, 2e9
STAGES = 24
HEAT = 25.0, 0.5
#: What an edge past the cap costs, from the first stage to the last.
PENALTY = 3.0, 30.0
DENSE_REWARD = 3.0
#: The weight of like degrees. Up to this many edges, samples' distances steer it between stages.
LIKE_DEGREES, MOST_STEERED = 0.4, 300_000


def choose_groups(network: Network, k: int, cap: Fraction, randomness: Randomness) -> Ints:
    """Each node's group. Sizes are k or more, and differ by at most one."""
    generator, count = randomness.generator(), network.size // k
    members = np.lexsort((network.degrees, *community_levels(network, generator)))
    bounds = np.arange(count + 1) * network.size // count
    sizes = np.diff(bounds)
    group = np.empty(network.size, np.int32)
    group[members] = np.repeat(np.arange(count), sizes)
    if count == 1:
        return group
    least, like = int(sizes.min()), LIKE_DEGREES
    full = OFFERS * 2 * len(network) * least
    work = min(full, MOST_WORK) / STAGES
    state = generator.integers(1, 2**62, 1).astype(np.uint64)
    scratch = np.zeros((2, np.sort(network.degrees)[-least - 1 :].sum() + 1, 2), np.int32)
    wanted = mean_path(network, generator) if len(network) <= MOST_STEERED else 0
    # A search that is cut short cannot afford to melt the communities that it starts from.
    hottest = max(HEAT[0] * work * STAGES / full, 2 * HEAT[1])
    heats = np.geomspace(hottest, HEAT[1], STAGES)
    schedule = zip(heats, np.geomspace(*PENALTY, STAGES), strict=True)
    for stage, (heat, penalty) in enumerate(schedule):
        progress("Grouping", stage / STAGES)
        costs = _costs(least, cap, penalty, len(network))
        weights = heat, like / network.degrees.mean(), work
        anneal(network.lists, group, members, bounds, sizes - least, costs, weights, state, scratch)
        if wanted and stage < STAGES - 1:
            sample = draw(Groups.of(network, group), randomness)
            ratio = mean_path(sample, generator, 4 * 2 * len(network)) / wanted
            like *= 1.2 if ratio > 1.06 else 1 / 1.2 if ratio < 1.02 else 1
            like = min(like, 4 * LIKE_DEGREES)
    return group


def _costs(size: int, cap: Fraction, penalty: float, edges: int) -> Floats:
    """For each kind of block and each count, chiefly the logarithm of the ways to place it."""
    between = [size * size, size * (size + 1), (size + 1) ** 2]
    within = [size * (size - 1) // 2, (size + 1) * size // 2]
    # While a swap is weighed, a group has one member too many.
    counts = np.arange(1, min((size + 2) ** 2, edges) + 1)
    costs = np.zeros((5, len(counts) + 1))
    for row, pairs in zip(costs, between + within, strict=True):
        steps = np.log(np.maximum(pairs + 1 - counts, 1) / counts)
        steps -= DENSE_REWARD * (2 * counts - 1) / max(pairs, 1)
        np.cumsum(np.where(counts > math.floor(cap * pairs), penalty, steps), out=row[1:])
    return costs
