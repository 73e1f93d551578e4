"""Other tables that fit all that is published: solved for, or offered and then tested."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Floats, Ints
from reticent.tabulation.checks.truth import SHARED
from reticent.tabulation.rules import WHOLE_STEPS
from reticent.tabulation.solver import Program

_NODES, _ROUNDINGS = 500, 20
#: Beside the change that is asked for, an error of this share is the solver's.
_TOLERANCE = 1e-6
_NOISE = 1e-9


class Demand(NamedTuple):
    """The attacker must be unable to rule out that the set is greater, or less, by this much."""

    row: int
    change: int
    #: Whether the attacker also knows each atom's largest contribution.
    tight: bool = False


@dataclass(frozen=True)
class Knowledge:
    """What an attacker knows of some sets of atoms. Each atom is a set too, and these come last."""

    sets: Any
    shown: Bools
    #: The least change that each set can take, without and with knowing the largest contributions.
    lowest: Floats
    tight_lowest: Floats
    sole: Ints

    @property
    def atoms(self) -> slice:
        return slice(len(self.shown) - self.sets.shape[1], None)


class Alternatives:
    """Changes to the atoms, each tested against all that the attacker knows."""

    def __init__(self, knowledge: Knowledge, moves: Any) -> None:
        changes = sparse.coo_array(moves @ knowledge.sets.T)
        (move, row), change, count = changes.coords, changes.data, moves.shape[0]

        def most(values: Any) -> Floats:
            found = np.zeros(count)
            np.maximum.at(found, move, values)
            return found

        self._whole = most(change % 1) == 0
        noise = ~self._whole[move] & (np.abs(change) <= _NOISE * most(np.abs(change))[move])
        seen = np.where(knowledge.shown[row] | noise, np.abs(change), 0)
        floors = knowledge.lowest, knowledge.tight_lowest
        self._errors = [most(np.maximum(seen, lowest[row] - change)) for lowest in floors]
        known = (knowledge.sole[row] != SHARED) & ~noise
        owners = np.ones(known.sum(), bool), (move[known], knowledge.sole[row[known]])
        self._knowers = sparse.csr_array(owners, (count, knowledge.sole.max() + 2))
        self._of_row = changes.tocsc()

    def knowers(self, demand: Demand) -> Iterator[set[int]]:
        """For each alternative that fits and goes far enough, who could rule it out."""
        need, entries = abs(demand.change), slice(*self._of_row.indptr[demand.row :][:2])
        slack = _TOLERANCE * need if need > WHOLE_STEPS else 0
        moves = self._of_row.indices[entries]
        fit = self._of_row.data[entries] * np.sign(demand.change) >= need - slack
        fit &= (self._errors[demand.tight][moves] <= slack) & (self._whole[moves] | (slack > 0))
        for move in moves[fit].tolist():
            yield set(self._knowers.indices[slice(*self._knowers.indptr[move:][:2])].tolist())


class Attacker:
    """Solves for a change to the atoms that leaves every published cell as it is."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge

    @cached_property
    def _free(self) -> Ints:
        """The atoms that no published cell gives away by itself."""
        sets, shown = self._knowledge.sets, self._knowledge.shown
        given = sets[shown & (np.diff(sets.indptr) == 1)].indices
        return np.setdiff1d(np.arange(sets.shape[1]), given)

    @cached_property
    def _sets(self) -> Any:
        return self._knowledge.sets[:, self._free].astype(float)

    @cached_property
    def _limits(self) -> tuple[Any, Floats, Floats]:
        """The published cells, and those whose floor is above the sum of their atoms' floors."""
        knowledge = self._knowledge
        implied = self._sets @ knowledge.lowest[knowledge.atoms][self._free]
        rows = (knowledge.shown | (knowledge.lowest > implied)) & (np.diff(self._sets.indptr) > 0)
        shown = knowledge.shown[rows]
        return (
            self._sets[rows],
            np.where(shown, 0, knowledge.lowest[rows]),
            np.where(shown, 0, np.inf),
        )

    @cached_property
    def _nearest(self) -> Program:
        matrix, least, most = self._limits
        fixed = least == most
        return Program(_both_ways(matrix[fixed]), least[fixed], most[fixed], presolve="off")

    def alternative(self, demand: Demand, person: int | None) -> Any | Literal["ruled out"] | None:
        """As a matrix of one row, with the person's own sets as they are. None if undecided."""
        knowledge, free = self._knowledge, self._free
        if not self._sets[[demand.row]].nnz:
            return "ruled out"
        unit = max(abs(demand.change) / WHOLE_STEPS, 1)
        own = np.flatnonzero(knowledge.sole == person)
        limits, floors, ceilings = self._limits
        unfixed = floors != ceilings
        target = self._sets[[demand.row]] * np.sign(demand.change)
        asked = sparse.vstack([target, limits[unfixed], self._sets[own]])
        least = np.concatenate([[abs(demand.change)], floors[unfixed], np.zeros(len(own))]) / unit
        most = np.append(np.full(1 + unfixed.sum(), np.inf), np.zeros(len(own)))
        lowest = knowledge.tight_lowest if demand.tight else knowledge.lowest
        low, high = lowest[knowledge.atoms][free] / unit, np.full(len(free), np.inf)

        self._nearest.ask(_both_ways(asked), least, most)
        if (found := self._closest(low, high)) is None:
            return "ruled out" if self._nearest.impossible else None
        if unit == 1 and (found := self._rounded(found, low.copy(), high.copy())) is None:
            whole = Program(limits, floors, ceilings, mip_max_nodes=_NODES).whole()
            whole.ask(asked, least, most)
            if (found := whole.solve(np.zeros(len(free)), low, high)) is None:
                return "ruled out" if whole.impossible else None
        move = np.zeros((1, knowledge.sets.shape[1]))
        move[0, free] = found * unit if unit > 1 else np.rint(found)
        return sparse.csr_array(move)

    def _closest(self, least: Floats, most: Floats) -> Floats | None:
        low, high = (np.maximum(np.append(a, -b), 0) for a, b in ((least, most), (most, least)))
        found = self._nearest.solve(np.ones(len(low)), low, high)
        return None if found is None else found[: len(most)] - found[len(most) :]

    def _rounded(self, found: Floats | None, least: Floats, most: Floats) -> Floats | None:
        """A quick try for whole numbers, before the full search."""
        for _ in range(_ROUNDINGS):
            if found is None or not (split := np.abs(found - np.rint(found)) > 1e-6).any():
                return found
            at = np.argmax(np.where(split, np.abs(found) % 1, 0))
            least[at] = most[at] = np.sign(found[at]) * np.ceil(abs(found[at]))
            found = self._closest(least, most)
        return None


def _both_ways(matrix: Any) -> Any:
    """For a program whose unknowns are each atom's rise, and then each one's fall."""
    return sparse.hstack([matrix, -matrix])
