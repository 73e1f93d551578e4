"""The disclosure rule: whether a figure may be published, and if not how far it must be in doubt.

It is the same for a cell, a margin, and any cells taken together: each is a set of atoms.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Ints
from reticent.io.table import group_codes
from reticent.tabulation.io.records import Measure
from reticent.tabulation.rules import Rules

NOBODY = -1


class Tally(NamedTuple):
    """For each of some sets of atoms."""

    values: Ints
    people: Ints
    #: How many more it would take to reach the threshold. Zero if there are none at all.
    lacking: Ints
    #: The sum of each person's absolute contribution, and the largest of those in order.
    gross: Ints
    largest: Ints
    #: The sole contributor, who knows the value.
    owners: Ints


class Contributions:
    """Each atom's contributors. Those who are small and nowhere else are only added up."""

    def __init__(self, measure: Measure, atom_count: int, rules: Rules) -> None:
        self.measure, self.rules = measure, rules
        self._ranks = max(2, rules.dominance[0] if rules.dominance else 0)
        atoms, people, amounts, heads = (
            measure.atoms,
            measure.people,
            measure.amounts,
            measure.heads,
        )
        if np.bincount(people, minlength=1).max() > 1:
            of_record, first = group_codes([atoms, people], len(atoms))
            atoms, people, heads = atoms[first], people[first], heads[first]
            amounts = _totals(of_record, amounts, len(first))
        sizes = np.where(heads == 1, np.abs(amounts), 0)
        large = _largest(atoms, sizes, self._ranks, atom_count)[1]
        named = (heads == 1) & (large | (np.bincount(people)[people] > 1))
        self._crowd_people = _totals(atoms[~named], heads[~named], atom_count)
        self._crowd_gross = _totals(atoms[~named], np.abs(amounts[~named]), atom_count)
        self._values = _totals(atoms, amounts, atom_count)
        shape, places = (atom_count, people.max(initial=0) + 1), (atoms[named], people[named])
        self._amounts = sparse.csr_array((amounts[named], places), shape)
        self._present = sparse.csr_array((np.ones(named.sum(), bool), places), shape)

    def tally(self, sets: Any) -> Tally:
        """``sets`` is a matrix that marks the atoms of each."""
        count = sets.shape[0]
        present, nets = sets.astype(bool) @ self._present, sets @ self._amounts
        nets.data = np.abs(nets.data)  # abs() of the matrix would sort it first.
        people = np.diff(present.indptr) + sets @ self._crowd_people
        of_net = np.repeat(np.arange(count), np.diff(nets.indptr))
        largest = _largest(of_net, nets.data, self._ranks, count)[0]
        owners, sole = np.full(count, NOBODY), np.flatnonzero(people == 1)
        # Each owner is known by their first cell, so that the order of the rows changes nothing.
        whose = present.indices[present.indptr[sole]]
        _, first, of_sole = np.unique(whose, return_index=True, return_inverse=True)
        owners[sole] = sole[first][of_sole]
        gross = nets.sum(axis=1) + sets @ self._crowd_gross
        surely = people
        if (unnamed := self.measure.unnamed) is not None:
            surely = people - present @ (np.arange(present.shape[1]) == unnamed)
        lacking = np.where(people > 0, np.maximum(self.rules.min_count - surely, 0), 0)
        return Tally(sets @ self._values, people, lacking, gross, largest, owners)

    def needs(self, tally: Tally, *, pooled: bool = False) -> dict[str, Ints]:
        """For each rule, how far each figure must be able to move; zero where it is content."""
        rules, lacking = self.rules, tally.lacking
        if self.measure.kind == "weights":
            least = lacking * -(-tally.gross // np.maximum(tally.people, 1))
        else:
            least = lacking if self.measure.counts else np.ones_like(lacking)
        protection = _times(tally.gross, rules.protection)
        needs = {"threshold": np.where(lacking > 0, np.maximum(least, protection), 0)}
        if rules.p:
            rest = tally.gross - tally.largest[:2].sum(0)
            needs["p%"] = np.maximum(_times(tally.largest[0], rules.p) - rest, 0)
        if rules.dominance and not pooled:
            n, k = rules.dominance
            needs["dominance"] = np.maximum(
                _times(tally.largest[:n].sum(0), 1 / k) - tally.gross, 0
            )
        if rules.protect_all:
            return {r: np.where(n > 0, np.maximum(n, protection), 0) for r, n in needs.items()}
        return needs

    def zero_need(self) -> int:
        """A share of nothing is no protection, so a hidden zero goes by the median amount."""
        measure, rules = self.measure, self.rules
        if measure.counts:
            return rules.min_count
        each = np.abs(measure.amounts) // np.maximum(measure.heads, 1)
        each = np.sort(each[each > 0])
        median = np.array([measure.median]) if measure.median else each[len(each) // 2 :][:1]
        share = Fraction(rules.min_count) if measure.kind == "weights" else rules.protection
        return int(_times(median, share).max(initial=1))


def _totals(groups: Ints, amounts: Ints, count: int) -> Ints:
    totals = np.zeros(count, np.int64)
    np.add.at(totals, groups, amounts)
    return totals


def _largest(groups: Ints, sizes: Ints, ranks: int, count: int) -> tuple[Ints, Bools]:
    """Each group's largest sizes in order, and which entries those are."""
    largest, taken = np.zeros((ranks, count), np.int64), np.zeros(len(sizes), bool)
    left = sizes.copy()
    for rank in largest:
        np.maximum.at(rank, groups, left)
        level = np.flatnonzero(left == rank[groups])
        one_each = np.full(count, -1)
        one_each[groups[level]] = level
        chosen = one_each[one_each >= 0]
        taken[chosen], left[chosen] = True, -1
    return largest, taken


def _times(amounts: Ints, share: Fraction) -> Ints:
    """Exact, and rounded up."""
    if not share:
        return np.zeros_like(amounts)
    exact = -(-amounts.astype(object) * share.numerator // share.denominator)
    return np.asarray(exact, np.int64)
