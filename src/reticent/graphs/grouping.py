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
from reticent.graphs.annealing import anneal
from reticent.graphs.communities import community_levels
from reticent.graphs.io.network import Groups, Network, unpack
from reticent.graphs.sample import draw
from reticent.graphs.utility import mean_path

#: Work is counted in neighbours read. Each node is offered so many swaps, within a limit.
OFFERS, MOST_WORK = 200, 2e9
STAGES, THINNINGS = 24, 8
HEAT = 25.0, 0.5
#: What an edge past the cap costs, from the first stage to the last.
PENALTY = 3.0, 30.0
DENSE_REWARD = 3.0
#: The weight of like degrees. Up to this many edges, samples' distances steer it between stages.
LIKE_DEGREES, MOST_STEERED = 0.4, 300_000
#: It moves by this factor while a sample's mean path, over the original's, is outside these.
STEERING, PATH_RATIOS, MOST_LIKE = 1.2, (1.02, 1.06), 4 * LIKE_DEGREES


def choose_groups(network: Network, k: int, cap: Fraction, randomness: Randomness) -> Ints:
    """Each node's group. Sizes are k or more, and differ by at most one."""
    search = Search(network, k, cap, randomness)
    if len(search.sizes) > 1:
        search.cool()
        search.thin()
    return search.group


class Search:
    def __init__(self, network: Network, k: int, cap: Fraction, randomness: Randomness) -> None:
        self.network, self.cap, self.randomness = network, cap, randomness
        self.generator, count = randomness.generator(), network.size // k
        self.members = np.lexsort((network.degrees, *community_levels(network, self.generator)))
        self.bounds = np.arange(count + 1) * network.size // count
        self.sizes = np.diff(self.bounds)
        self.group = np.empty(network.size, np.int32)
        self.group[self.members] = np.repeat(np.arange(count), self.sizes)
        self.least, self.like = int(self.sizes.min()), LIKE_DEGREES

    def run(self, focus: Ints, heat: float, penalty: float, work: float) -> None:
        network, least = self.network, self.least
        anneal(
            lists=network.lists,
            group=self.group,
            members=self.members,
            bounds=self.bounds,
            extra=self.sizes - least,
            focus=focus,
            costs=_costs(least, self.cap, penalty, len(network)),
            weights=(heat, self.like / network.degrees.mean(), work),
            state=self.generator.integers(1, 2**62, 1).astype(np.uint64),
            found=np.zeros((2, np.sort(network.degrees)[-least - 1 :].sum() + 1, 2), np.int32),
        )

    def cool(self) -> None:
        network, full = self.network, OFFERS * 2 * len(self.network) * self.least
        work = min(full, MOST_WORK)
        wanted = mean_path(network, self.generator) if len(network) <= MOST_STEERED else 0
        # A search that is cut short cannot afford to melt the communities that it starts from.
        heats = np.geomspace(max(HEAT[0] * work / full, 2 * HEAT[1]), HEAT[1], STAGES)
        for stage, penalty in enumerate(np.geomspace(*PENALTY, STAGES)):
            progress("Grouping", stage / STAGES)
            if wanted and stage:
                sample = draw(Groups.of(network, self.group), self.randomness)
                ratio = mean_path(sample, self.generator, 8 * len(network)) / wanted
                if ratio > PATH_RATIOS[1]:
                    self.like = min(self.like * STEERING, MOST_LIKE)
                elif ratio < PATH_RATIOS[0]:
                    self.like *= 1 / STEERING
            self.run(np.arange(len(self.sizes)), heats[stage], penalty, work / STAGES)

    def thin(self) -> None:
        """Work on the blocks still above the cap: capping them hides less than regrouping does."""
        for attempt in range(1, THINNINGS + 1):
            blocks = Groups.of(self.network, self.group)
            crowded = np.union1d(*unpack(blocks.keys[blocks.counts > most_shown(blocks, self.cap)]))
            if not len(crowded):
                return
            volume = np.bincount(self.group, self.network.degrees)[crowded].sum()
            work = min(OFFERS / 10 * volume * self.least, MOST_WORK / STAGES)
            self.run(crowded.astype(np.int64), HEAT[1], PENALTY[1] * 3.0**attempt, work)


def most_shown(groups: Groups, cap: Fraction) -> Ints:
    """The highest count that each block may show."""
    pairs = groups.pairs
    room = np.unique(pairs)
    return np.array([math.floor(cap * n) for n in room.tolist()])[np.searchsorted(room, pairs)]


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
