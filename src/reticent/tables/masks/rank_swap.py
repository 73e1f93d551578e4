"""Rank swapping: each value trades places with a random one of nearby rank."""

import numpy as np

from reticent.core.arrays import Ints, Words
from reticent.core.errors import UsageError
from reticent.core.kernels import lean
from reticent.io.table import Column
from reticent.tables.masks.job import Job
from reticent.tables.masks.values import comparable


def rank_swap(job: Job) -> list[Column]:
    return [column.take(_donors(column, job)) for column in job.columns]


def _donors(column: Column, job: Job) -> Ints:
    """The row whose value each row gets. Blanks have no rank, and stay."""
    values, donors = comparable(column, column), np.arange(len(column))
    present = np.flatnonzero(~np.isnan(values))
    window = int(job.options["p"] * len(present))
    if window < 1:
        raise UsageError(
            f"'{column.name}' has too few values for any to move by ``p``. Raise ``p``, or add "
            "rows."
        )
    # Equal values are ranked at random, or the source's order would decide where they go.
    present = present[job.randomness.permutation(len(present))]
    ranked = present[np.argsort(values[present])]
    partners = np.arange(len(ranked))
    scratch = np.empty(window + 1, np.int64), np.empty(len(ranked), np.int64)
    _pair(window, job.randomness.words(len(ranked)) >> np.uint64(1), partners, *scratch)
    donors[ranked] = ranked[partners]
    return donors


@lean
def _pair(window: int, draws: Words, partners: Ints, pool: Ints, places: Ints) -> None:
    """Going up the ranks, pair each free one with a free one at most ``window`` above it."""
    free, entered = 0, 0
    for rank in range(len(partners)):
        while entered <= rank + window and entered < len(partners):
            pool[free], places[entered] = entered, free
            free, entered = free + 1, entered + 1
        if partners[rank] != rank:
            continue
        free = _leave(pool, places, free, rank)
        if free > 0:
            other = pool[np.int64(draws[rank]) % free]
            free = _leave(pool, places, free, other)
            partners[rank], partners[other] = other, rank


@lean
def _leave(pool: Ints, places: Ints, free: int, rank: int) -> int:
    last = pool[free - 1]
    pool[places[rank]], places[last] = last, places[rank]
    return free - 1
