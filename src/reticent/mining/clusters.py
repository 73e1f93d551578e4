"""k-means and Gaussian mixtures, on plain or shared rows that lie within -1 and 1."""

from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Floats
from reticent.core.progress import progress
from reticent.mining.arithmetic import Arithmetic, Numbers, eliminate

#: Added to every variance, so that a cluster of equal values keeps a density.
VARIANCE_FLOOR = 1e-7
#: Rows that are tried for each starting centre.
_TRIALS = 4


@dataclass(frozen=True)
class Clusters:
    sizes: Numbers
    centres: Numbers
    #: Of a mixture: one matrix for each cluster.
    covariances: Numbers = None
    #: Each row's share in each cluster, from which the rest was found.
    members: Numbers = None


def offsets(ops: Arithmetic, x: Numbers, centres: Numbers, metric: Floats) -> Numbers:
    """Each row's squared distance to each centre, less its own squared length.

    ``metric`` weighs each column's square, by at most 1.
    """
    weighted = centres * metric
    return (weighted * centres).sum(1) - x @ (weighted.T * 2)


def spread_centres(ops: Arithmetic, x: Numbers, count: int, metric: Floats) -> Numbers:
    """Greedy k-means++. The draws protect nothing, so they are the same in every run."""
    rng, (rows, width) = np.random.default_rng(0), x.shape
    lengths = ((x * x) @ metric)[:, None]
    nearest, centres = ops.constant(np.full((rows, 1), 4 * width)), []
    for _ in range(count):
        reach = ops.running_sum(nearest[:, 0])[:, None]
        passed = ops.count(reach[:-1] > reach[-1] * rng.random(_TRIALS))
        ends = [ops.constant(np.full((1, _TRIALS), end)) for end in (0, 1)]
        # Rounding can put a distance just below zero, so the sums need not quite rise.
        picks = ops.join([passed, ends[1]]) - ops.join([ends[0], passed])
        tried = ops.within((x.T @ picks).T, -3, 3)
        distances = ops.minimum(lengths + offsets(ops, x, tried, metric), nearest)
        best = ops.mark_lowest(distances.sum(0))
        nearest = ops.within(distances @ best, -1, 4 * width)[:, None]
        centres.append(ops.within(best @ tried, -3, 3)[None])
    return ops.join(centres)


def nearest_centres(ops: Arithmetic, x: Numbers, centres: Numbers, metric: Floats) -> Numbers:
    """For each row and centre, 1 if that is its nearest."""
    return ops.mark_lowest(offsets(ops, x, centres, metric))


def kmeans(ops: Arithmetic, x: Numbers, centres: Numbers, metric: Floats, rounds: int) -> Clusters:
    """Lloyd's rounds. A centre with no row stays where it is."""
    for turn in range(rounds):
        progress("Moving the centres", turn / rounds)
        members = nearest_centres(ops, x, centres, metric)
        sizes = members.sum(0)[:, None]
        means = ops.divide((x.T @ members).T, sizes, 2)
        centres = ops.within(means + centres * (sizes < 1), -3, 3)
    return Clusters(sizes[:, 0], centres, members=members)


def mixture(ops: Arithmetic, x: Numbers, members: Numbers, full: bool, rounds: int) -> Clusters:
    """Expectation-maximization, from each row's share in each cluster."""
    rows, width = x.shape
    modelled = np.ones((width, width), int) if full else np.eye(width, dtype=int)
    first, second = np.nonzero(np.triu(modelled))
    place = np.zeros((width, width), int)
    place[first, second] = place[second, first] = width + np.arange(len(first))
    terms = ops.join([x, x[:, first] * x[:, second]], 1)

    def fitted(members: Numbers) -> Clusters:
        sizes = ops.within(members.sum(0), 0, rows + 1)
        moments = ops.within(ops.divide(members.T @ terms, sizes[:, None], 2), -2, 2)
        centres = moments[:, :width]
        spread = (moments[:, place] - centres[:, :, None] * centres[:, None]) * modelled
        return Clusters(sizes, centres, spread + VARIANCE_FLOOR * np.eye(width), members)

    clusters = fitted(members)
    for turn in range(rounds):
        progress("Fitting the mixture", turn / rounds)
        constant, linear, square = log_densities(ops, clusters)
        weights = ops.join([linear, square[:, first, second] * np.where(first == second, 1, 2)], 1)
        costs = -(terms @ weights.T + constant)
        odds = ops.decay(costs - ops.lowest(costs)[:, None])
        clusters = fitted(ops.divide(odds, odds.sum(1)[:, None], 1.01))
    return clusters


def log_densities(ops: Arithmetic, clusters: Clusters) -> tuple[Numbers, Numbers, Numbers]:
    """Each cluster's log odds for a row x, as a, b and C in a + b x + x C x."""
    count, width = clusters.centres.shape
    identity = ops.constant(np.tile(np.eye(width), (count, 1, 1)))
    inverse, pivots = eliminate(
        ops, clusters.covariances, identity, 8 / VARIANCE_FLOOR, VARIANCE_FLOOR / 4
    )
    linear = (inverse @ clusters.centres[:, :, None])[:, :, 0]
    logs = ops.log(ops.join([clusters.sizes[:, None], pivots], 1))
    constant = logs[:, 0] - (logs[:, 1:] + linear * clusters.centres).sum(1) * 0.5
    return constant, linear, inverse * -0.5
