"""Counts of people and of distinct values, and the choice of keys that may show."""

import math
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Bools
from reticent.core.randomness import Randomness
from reticent.gateway.options import MOST_ROWS_PER_PERSON
from reticent.gateway.private.bound import Bound, Search, share_of_search
from reticent.gateway.private.contributions import FEW_ROWS, Cells, Term, Total, describe
from reticent.gateway.private.estimates import Domain, Measured, Noisy, finest_grid
from reticent.gateway.private.measurement import Forecast, Measurement
from reticent.gateway.sql.groups import Groups
from reticent.gateway.sql.nodes import Node
from reticent.privacy.noise.aggregates import cap_rows
from reticent.privacy.noise.amounts import Noise

#: In finding keys, a person weighs in at most so many groups: those with most of their rows.
_MOST_VOTES = 16
#: Where other people hold a value too, dropping it loses nothing, so a low bound costs less.
_SHARED_VALUES = 8


def capped(
    groups: Groups, name: str, most: float, noise: Noise, measured: Measured, cost: float
) -> tuple[Groups, Bound, Noise]:
    """A few random rows of each person, how many, and what is left of the noise's amount.

    ``cost`` is how many times the noise's deviation a row of bound costs, beside one that is lost.
    """
    bound = Bound(most)
    if most > FEW_ROWS:
        share = share_of_search(noise)
        searching, noise = noise.share(share), noise.share(1 - share)
        sizes = np.bincount(groups.rows.people, groups.rows.counts).astype(np.float64)
        bound = Search(most, 1, True).find(sizes, searching, cost * noise.deviation * len(groups))
        if bound.value > MOST_ROWS_PER_PERSON:
            # More could overflow the noise, and no data may make an answer fail.
            bound = replace(bound, value=MOST_ROWS_PER_PERSON, at_worst=math.inf)
        measured.notes.append(describe(name, bound, share))
    return groups.capped(bound.value), bound, noise


def after_search(most: float, noise: Noise) -> Noise:
    """What ``capped`` leaves."""
    return noise.share(1 - share_of_search(noise)) if most > FEW_ROWS else noise


class Distinct(Measurement):
    """How many values each group holds, where each person brings only a few."""

    def __init__(self, call: Node, miss: float, rows: float) -> None:
        self._call, self._miss, self._rows = call, miss, rows

    def forecast(self, noise: Noise) -> list[Forecast]:
        spent, searched = after_search(self._rows, noise), self._rows > FEW_ROWS
        return [Forecast.of(self._call.sql(), spent, self._rows, searched=searched)]

    def run(self, groups: Groups, noise: Noise, measured: Measured) -> None:
        name, (subject,) = self._call.sql(), self._call.args
        groups = groups.distinct(subject)
        groups, bound, noise = capped(groups, name, self._rows, noise, measured, _SHARED_VALUES)
        counts = noise.add(groups.distinct_counts(subject), bound.value)
        noisy = Noisy(counts.astype(np.float64), bound.value * noise.deviation, noise)
        total = Total(Term(name, Domain(0, 1, True), self._rows), noisy, bound, bound.at_worst)
        measured.estimates[self._call] = total.estimate(self._miss, corrected=False)
        measured.evidence.append(noisy)


class People(Measurement):
    """Each person counts in a few groups at most. With a row each, that also counts the rows."""

    takes_merged_people = True

    def __init__(self, calls: list[Node], most: int) -> None:
        self.calls, self.most, self.spread = calls, most, most

    def sensitivity(self, noise: Noise) -> float:
        return math.sqrt(self.most) if noise.gaussian else self.most

    def forecast(self, noise: Noise) -> list[Forecast]:
        return [Forecast.of(call.sql(), noise, self.sensitivity(noise)) for call in self.calls]

    def run(self, groups: Groups, noise: Noise, measured: Measured) -> None:
        self._note(self._count(groups, noise)[1], measured)

    def _count(self, groups: Groups, noise: Noise) -> tuple[Bools, Noisy]:
        if groups.rows.owners is None:
            counts = groups.sizes()
        else:
            people, of_member = groups.members()
            counted = of_member[cap_rows(people, self.most, Randomness())]
            counts = np.bincount(counted, minlength=len(groups))
        shared, sensitivity = counts >= 2, self.sensitivity(noise)
        noisy = noise.add(counts, sensitivity).astype(np.float64)
        return shared, Noisy(noisy, sensitivity * noise.deviation, noise)

    def _note(self, noisy: Noisy, measured: Measured) -> None:
        for call in self.calls:
            measured.add_total(call, noisy)


class Threshold(People):
    """Chooses the keys that show, where they are not public.

    A key that one person holds never shows. Delta covers those that a person brings up to two.
    Where the statement counts people in a few groups, that count also chooses. Otherwise each
    person has one vote, which they spread over their groups by their rows in each.
    """

    def __init__(self, calls: list[Node], most: float, *, one_row_each: bool) -> None:
        super().__init__(calls, int(most if calls else min(most, _MOST_VOTES)))
        self._by_count = bool(calls) or one_row_each

    def level(self, noise: Noise, delta: float) -> float:
        """The people, or whole votes, that a group needs."""
        if self._by_count:
            return 2 + noise.exceeded_by_chance(self.sensitivity(noise), delta / self.most)
        grid = finest_grid(noise)
        return 2 + noise.exceeded_by_chance(grid, delta / self.most) / grid

    def choose(self, groups: Groups, noise: Noise, delta: float, measured: Measured) -> Groups:
        shared, noisy = self._count(groups, noise) if self._by_count else self._vote(groups, noise)
        shown = shared & (noisy.value >= self.level(noise, delta))
        self._note(replace(noisy, value=noisy.value[shown]), measured)
        return groups.only(shown)

    def _vote(self, groups: Groups, noise: Noise) -> tuple[Bools, Noisy]:
        cells, grid = Cells(groups), finest_grid(noise)
        votes = cells.totals()
        order = np.lexsort((Randomness().words(len(votes)), -votes, cells.people))
        # Cells are in the order of their people already.
        places = np.arange(len(order)) - np.searchsorted(cells.people, cells.people)
        votes[order[places >= self.most]] = 0
        shares = votes / cells.norms(votes, noise.norm)[cells.people]
        shared = np.bincount(cells.groups[votes > 0], minlength=len(groups)) >= 2
        values = np.zeros(len(groups))
        values[shared] = noise.add(cells.on_grid(shares, grid)[shared], grid) / grid
        return shared, Noisy(values, noise.deviation, noise)
