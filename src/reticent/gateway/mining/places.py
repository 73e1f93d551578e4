"""The places that most people visit, and the moves that most people make between those."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.randomness import Randomness
from reticent.gateway.mining.allowance import Allowance, reach
from reticent.io.table import group_codes
from reticent.mining.itemsets.levelwise import mine_levels

#: The chance that anything which nobody did is reported, on each level.
_FALSE_FINDS = 0.05


@dataclass(frozen=True)
class Traces:
    people: Ints
    #: Each row's place, or -1 for none that is known.
    places: Ints
    #: None where moves are not asked for.
    times: Floats | None

    def moves(self) -> tuple[Ints, Ints, Ints]:
        """Who went from where to where, between one row and their next."""
        assert self.times is not None
        # Ties go by place, so that a person's moves follow from their own rows alone.
        order = np.lexsort((self.places, self.times, self.people))
        order = order[~np.isnan(self.times[order])]
        who, where = self.people[order], self.places[order]
        moved = (who[1:] == who[:-1]) & (where[1:] != where[:-1])
        moved &= np.minimum(where[1:], where[:-1]) >= 0
        return who[1:][moved], where[:-1][moved], where[1:][moved]


@dataclass(frozen=True)
class Found:
    #: A place, or a move's two places; and its count of people. The most frequent come first.
    counts: dict[tuple[int, ...], int]
    #: The noise is within this 95% of the time.
    error: int


class _Source:
    """Level one is places. Level two is pairs of frequent places, each counted both ways."""

    def __init__(
        self, traces: Traces, places: int, top: int, most: int, allowance: Allowance
    ) -> None:
        self._traces, self._places, self._top = traces, places, top
        self._most, self._allowance = most, allowance
        self.found: list[Found] = []

    def __call__(self, candidates: Ints) -> Bools:
        traces = self._traces
        if candidates.shape[1] == 1:
            share = Fraction(1, 1 if traces.times is None else 2)
            return self._frequent(candidates, traces.people, traces.places, share)
        ways = np.concatenate([candidates, candidates[:, ::-1]])
        keys = ways[:, 0].astype(np.int64) * self._places + ways[:, 1]
        order = np.argsort(keys)
        who, source, target = traces.moves()
        made = source.astype(np.int64) * self._places + target
        nearest = order[np.searchsorted(keys[order], made).clip(max=len(keys) - 1)]
        way = np.where(keys[nearest] == made, nearest, -1)
        return np.asarray(
            self._frequent(ways, who, way, self._allowance.left).reshape(2, -1).any(0)
        )

    def _frequent(self, things: Ints, people: Ints, codes: Ints, share: Fraction) -> Bools:
        most = min(self._most, len(things))
        counted = _favourites(people[codes >= 0], codes[codes >= 0], most)
        noisy = self._allowance.counts(np.bincount(counted, minlength=len(things)), most, share)
        best = np.argsort(-noisy.values, kind="stable")[: self._top]
        best = best[noisy.values[best] >= reach(noisy, _FALSE_FINDS / len(things))]
        counts = {tuple(things[at].tolist()): int(noisy.values[at]) for at in best}
        self.found.append(Found(counts, reach(noisy, 0.025) - 1))
        return np.isin(np.arange(len(things)), best)


def _favourites(people: Ints, codes: Ints, most: int) -> Ints:
    """Each person's ``most`` commonest codes, once each, with ties drawn at random."""
    of_row, first = group_codes([people, codes], len(codes))
    who, times = people[first], np.bincount(of_row, minlength=len(first))
    order = np.lexsort((Randomness().words(len(first)), -times, who))
    rank = np.arange(len(order)) - np.searchsorted(who, who)
    return codes[first[order[rank < most]]]


def frequent_places(
    traces: Traces, places: int, top: int, most: int, allowance: Allowance
) -> tuple[Found, Found]:
    """Places and moves. Each person counts towards at most ``most`` of each."""
    source = _Source(traces, places, top, most, allowance)
    mine_levels(places, source, 1 if traces.times is None else 2)
    visited, moves, *_ = *source.found, Found({}, 0)
    return visited, moves
