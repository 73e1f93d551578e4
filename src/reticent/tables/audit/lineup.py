"""People whom an attacker knows, each set against the released groups that fit them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.io.table import Table
from reticent.privacy.cover import Matcher
from reticent.tables.audit.case import Case, group_people

#: The most partial matches for which everyone is matched, and those spent on a sample otherwise.
WORK, _SAMPLE_WORK, _TRIAL = 100_000_000, 15_000_000, 2000
_PROFILES = 150_000
#: Steps of balancing, times the figures that each step touches.
_BALANCING = 400_000_000
#: A chance too small to matter.
NEGLIGIBLE = 1e-3


class Lineup:
    """People with the same known values are one *profile*. A *pair* is a profile and a group."""

    def __init__(self, case: Case, known: Table, names: Sequence[str], *, census: bool) -> None:
        """With ``census``, the known table holds everyone in the release, so each row is taken."""
        self.case, self.known, self.names = case, known, names
        whole = list(names) == list(case.quasi)
        self.groups = case.groups if whole else group_people(case.release, names, (), case.people)
        some_row = np.empty(len(self.groups), np.int64)
        some_row[self.groups.of_row] = np.arange(len(case.release))
        self.covers = [case.cover(name, known) for name in names]
        #: For each column, each group's cell.
        self.cells = [case.release[name].codes[some_row] for name in names]
        self.matcher = Matcher(self.covers, self.cells)

        counts = known.count(names)
        some_row = np.empty(len(counts.rows), np.int64)
        some_row[counts.of_row] = np.arange(len(known))
        chosen = self._affordable(some_row)
        #: One row of each profile, its number of rows, and each row's profile or -1.
        self.row, self.weight = some_row[chosen], counts.rows[chosen]
        place = np.full(len(some_row), -1)
        place[chosen] = np.arange(len(chosen))
        self.of_row = place[counts.of_row]
        #: For each column, each profile's value.
        self.values = [known[name].codes[self.row] for name in names]
        self.profile, self.group = self.matcher.match(self.values)
        #: The share of the known rows that are attacked.
        self.sampled = float(self.weight.sum() / len(known))
        self.census = census and self.sampled == 1

    def _affordable(self, rows: Ints) -> Ints:
        order = self.case.rng.permutation(len(rows))
        self.matcher.match([self.known[name].codes[rows[order[:_TRIAL]]] for name in self.names])
        each = max(self.matcher.steps / min(_TRIAL, len(rows)), 1)
        if each * len(rows) <= WORK and len(rows) <= _PROFILES:
            return np.arange(len(rows))
        return np.sort(order[: int(np.clip(_SAMPLE_WORK / each, _TRIAL, _PROFILES))])

    def __len__(self) -> int:
        return len(self.row)

    def fitted(self) -> float:
        """About what share of the released rows fit somebody."""
        people = self.weight[np.unique(self.profile)].sum() / self.sampled
        return min(float(people / min(len(self.case.release), len(self.known))), 1)

    @cached_property
    def density(self) -> Floats:
        """The logarithm of each group's size over the share of people expected to fit it."""
        density = np.log(self.groups.rows)
        for name, cover, cells in zip(self.names, self.covers, self.cells, strict=True):
            share = cover.total(np.bincount(self.known[name].codes)) / len(self.known)
            density -= np.log(np.maximum(share, 0.5 / len(self.known)))[cells]
        return density

    @cached_property
    def chance(self) -> Floats:
        """For each pair, the chance that a person of the profile is in the group.

        The attacker with a census reasons by elimination: each group has only so many seats.
        """
        size = self.groups.rows.astype(float)
        pull = np.exp(self.density - self.density.max()) + 1e-100
        if not self.census:
            return self._normalized(pull[self.group])
        absent = max(len(self.known) - len(self.case.release), 0)
        fits = self.matrix(np.ones(len(self.group)))
        spare = pull.min() if absent else 0
        for _ in range(min(300, max(30, _BALANCING // max(fits.nnz, 1)))):
            push = self.weight / np.maximum(fits @ pull + spare, 1e-200)
            pull = np.clip(size / np.maximum(fits.T @ push, 1e-200), 1e-100, 1e100)
            spare = absent / push.sum()
        chance: Floats = pull[self.group] / (fits @ pull + spare)[self.profile]
        return chance

    def _normalized(self, odds: Floats) -> Floats:
        return odds / np.bincount(self.profile, odds)[self.profile]

    def matrix(self, figures: Floats) -> Any:
        """A figure for each pair, as a sparse matrix of profiles by groups."""
        from scipy.sparse import csr_array

        kept = figures > 0
        where = self.profile[kept], self.group[kept]
        return csr_array((figures[kept], where), (len(self), len(self.groups)))

    @cached_property
    def likely(self) -> Floats:
        """The chances, with the negligible ones as zero."""
        return np.where(self.chance > NEGLIGIBLE, self.chance, 0)

    def best(self, figures: Floats, default: float = 0) -> Floats:
        """For each profile, the largest of its pairs' figures."""
        return largest(self.profile, figures, len(self), default)

    @cached_property
    def home(self) -> Ints:
        """Each profile's likeliest group, or any group if none fits."""
        home = np.zeros(len(self), np.int64)
        top = self.chance == self.best(self.chance)[self.profile]
        home[self.profile[top]] = self.group[top]
        return home

    def mean(self, figures: Floats) -> float:
        """The mean over people of a figure for each profile."""
        return float(self.weight @ figures / self.weight.sum())

    def tally(self, classes: Ints, count: int) -> Floats:
        """How many people of each profile are in each class, given each known row's class."""
        attacked = self.of_row >= 0
        return cross_count(self.of_row[attacked], classes[attacked], (len(self), count))


def largest(owners: Ints, figures: Floats, count: int, default: float) -> Floats:
    top = np.full(count, float(default))
    np.maximum.at(top, owners, figures)
    return top


def cross_count(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Floats:
    cells = rows.astype(np.int64) * shape[1] + columns
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(float)
