"""Whether every sensitive figure is in enough doubt, for every attacker.

It is if another table fits all that the attacker knows and differs there by the protection
distance. Such tables are solved for. Whoever has found some may offer them; none is trusted.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.progress import progress
from reticent.io.table import group_codes
from reticent.tabulation.checks.attacker import Alternatives, Attacker, Demand, Knowledge
from reticent.tabulation.checks.truth import (
    SHARED,
    Truth,
    atoms_in,
    lines_of,
    recount,
    zero_distance,
)
from reticent.tabulation.io.axes import MISSING, OTHER, Shape
from reticent.tabulation.io.records import Measure, Records
from reticent.tabulation.rules import HALVINGS, Rules

OUTSIDER, INSIDER = "narrowed by an outsider", "narrowed by another cell's sole contributor"
POOLED = "that are hidden in one line, and whose sum is sensitive and can be narrowed"
WHOLE_GROUP, UNDECIDED = "seen to hold a whole group", "undecided"
#: No fault of the new tables: the earlier ones alone give that much away.
EARLIER = "narrowed by the earlier tables"


class Evidence(NamedTuple):
    """A matrix with a row for each other table: how it changes each of these atoms."""

    atoms: Ints
    moves: Any


class Marks(NamedTuple):
    """For each cell of one table after another."""

    hidden: Bools
    #: Whether its table was published before the new ones.
    earlier: Bools
    #: Whether an attacker can tell it from zero, if it is a count that is not zero.
    held: Bools


def label_totals(shapes: Sequence[Shape], rules: Rules) -> Ints:
    """The cells that total a label which is shown only because enough people hold it."""
    cells, end = [], 0
    for shape in shapes:
        end += shape.size
        for k, axis in enumerate(shape.axes):
            stride = int(np.prod(shape.lengths[k + 1 :]))
            cells += [
                end - 1 - (axis.root - node) * stride
                for node in range(axis.root)
                if axis.trails[node][-1] not in (OTHER, MISSING)
                and axis.column_of(node) not in rules.public
            ]
    return np.array(cells, np.int64)


def telling_lines(members: Any, truth: Truth) -> Iterator[tuple[int, Ints]]:
    """Lines whose people have one value, leaving aside any one person; and their empty cells."""
    some_empty = members @ (truth.people == 0).astype(np.int64) > 0
    one_shared = members @ (truth.people > 1).astype(np.int64) <= 1
    for line in np.flatnonzero(some_empty & one_shared).tolist():
        cells = members.indices[members.indptr[line] : members.indptr[line + 1]]
        empty = truth.people[cells] == 0
        if 0 < len(set(truth.sole[cells[~empty]].tolist())) <= 2:
            yield line, cells[empty]


class Protection:
    """The rows of its knowledge are the tables' cells, then pools of them, and then the atoms."""

    def __init__(
        self,
        records: Records,
        measure: Measure,
        rules: Rules,
        truth: Truth,
        marks: Marks,
    ) -> None:
        hidden, earlier, held = marks
        self._records, self._measure, self._rules, self._truth = records, measure, rules, truth
        self._hidden = hidden
        self._members, self._margins, names = lines_of(records.shapes)
        self._groups = [
            (line, empty)
            for line, empty in telling_lines(self._members, truth)
            if names[line] in rules.sensitive
        ]
        cells = atoms_in(records.shapes, records.axes, records.atoms)
        pools, self._pool_distances = self._pools(cells)
        self._find_unknowns(cells)
        cells = atoms_in(records.shapes, records.axes, self._atoms)
        self._containing = cells.T.tocsr()
        every = sparse.eye_array(len(self._atoms), dtype=np.int64)
        sets = sparse.vstack([cells, pools @ cells, every], "csr")
        self._pool_rows = len(hidden) + np.arange(pools.shape[0])
        self._knowledge = self._know(sets, hidden, held)
        self._attacker, self._before = Attacker(self._knowledge), None
        self._shown_earlier = earlier & ~hidden
        if earlier.any():
            self._before = Attacker(self._know(sets, hidden | ~earlier, held & earlier))

    def _pools(self, cells: Any) -> tuple[Any, Ints]:
        """Each line's sensitive cells, and its hidden ones, where they are sensitive together."""
        if self._measure.kind == "people" or self._rules.edition == 1:
            return self._members[:0], np.zeros(0, np.int64)
        chosen = self._truth.distances > 0, self._hidden
        pools = sparse.vstack([self._members.multiply(each) for each in chosen], "csr")
        pools.eliminate_zeros()
        pools = pools[np.diff(pools.indptr) > 1]
        truth = recount(pools @ cells, self._measure, replace(self._rules, dominance=None))
        sensitive = (truth.distances > 0) & ~truth.blank
        return pools[sensitive], truth.distances[sensitive]

    def _find_unknowns(self, cells: Any) -> None:
        """The attacker knows which atoms are zero, unless a zero is hidden for its own sake."""
        records, truth = self._records, self._truth
        every = sparse.eye_array(len(records.atoms), dtype=np.int64, format="csr")
        of_atoms = recount(every, self._measure, None)
        in_zero = cells.T @ (truth.blank & (truth.distances > 0)).astype(np.int64) > 0
        held = of_atoms.people > 0
        real = np.flatnonzero(held & (in_zero | ~of_atoms.blank))
        empties, lines = [records.atoms[:0]], list(self._groups)
        if self._rules.zeros_hidden:
            for line in np.flatnonzero(self._members @ truth.distances).tolist():
                members = self._members[[line]].indices
                lines.append((line, members[truth.people[members] == 0]))
        for line, empty in lines:
            margin = self._margins[line]
            group = cells.indices[cells.indptr[margin] : cells.indptr[margin + 1]]
            for cell in empty[self._hidden[empty]].tolist():
                empties += self._moved_into(records.atoms[group[held[group]]], margin, cell)
        decoys = np.unique(np.concatenate(empties), axis=0)
        self._atoms = np.concatenate([records.atoms[real], decoys])

        def padded(values: Any, fill: Any) -> Any:
            return np.append(values[real], np.full(len(decoys), fill))

        self._values, self._people = padded(of_atoms.values, 0), padded(of_atoms.people, 0)
        self._sole, self._blank = padded(of_atoms.sole, SHARED), padded(of_atoms.blank, True)
        self._largest = np.where(self._people > 1, padded(of_atoms.largest, 0), 0)

    def _moved_into(self, atoms: Ints, margin: int, cell: int) -> list[Ints]:
        """The atoms that a group's people would be in, had they the value of an empty cell."""
        for shape in self._records.shapes:
            if cell < shape.size:
                break
            cell, margin = cell - shape.size, margin - shape.size
        nodes = np.array(np.unravel_index([cell, margin], shape.lengths))
        k = int(np.argmax(nodes[:, 0] != nodes[:, 1]))
        axis, moved = shape.axes[k], []
        trail, leaf = axis.trails[nodes[k, 0]], int(nodes[k, 0])
        while leaf >= 0 and axis.trails[leaf][: len(trail)] == trail:
            if leaf == 0 or axis.parents[leaf - 1] != leaf:
                moved.append(atoms.copy())
                moved[-1][:, self._records.axes.index(axis)] = leaf
            leaf -= 1
        return moved

    def _know(self, sets: Any, hidden: Bools, held: Bools) -> Knowledge:
        truth, pools = self._truth, len(self._pool_rows)
        lowest = -(sets @ self._values).astype(float)
        atoms = slice(len(self._hidden) + pools, None)
        if self._measure.counts:
            floors = held.astype(float)
            floors[label_totals(self._records.shapes, self._rules)] = self._rules.min_count
            lowest[: len(floors)] += np.minimum(floors, truth.values)
        tight = lowest.copy()
        tight[atoms] += self._largest
        if min(self._values.min(initial=0), truth.values.min()) < 0:
            lowest = tight = np.full(len(lowest), -np.inf)
        shown = np.append(~hidden, np.zeros(len(lowest) - len(self._hidden), bool))
        sole = np.concatenate([truth.sole, np.full(pools, SHARED), self._sole])
        return Knowledge(sets, shown, lowest, tight, sole)

    def faults(self, offered: Evidence | None) -> Counter[str]:
        self._offered = Alternatives(self._knowledge, self._as_moves(offered))
        truth, rules, faults = self._truth, self._rules, []
        zero = zero_distance(self._measure, rules) if truth.blank.any() else 0
        cells = np.flatnonzero((truth.distances > 0) & self._hidden).tolist()
        for done, cell in enumerate(cells):
            progress("Verifying", done / len(cells))
            rise = max(int(truth.distances[cell]), zero if truth.blank[cell] else 0)
            tight = bool(truth.estimable[cell]) and rules.edition > 1
            found = self._fault(Demand(cell, rise, tight))
            if found in (None, EARLIER) and (fall := self._fall(cell, rise)):
                found = self._fault(Demand(cell, -fall)) or found
            faults.append(found)
        for row, distance in zip(self._pool_rows, self._pool_distances.tolist(), strict=True):
            found = self._fault(Demand(int(row), distance))
            faults.append(POOLED if found == OUTSIDER else found)
        for line, empty in self._groups:
            found = self._group_fault(empty, zero)
            if found == WHOLE_GROUP and self._before and self._known_empty(line, empty):
                found = EARLIER
            faults.append(found)
        return Counter(filter(None, faults))

    def _as_moves(self, offered: Evidence | None) -> Any:
        """Less the changes to atoms that are no unknowns, without which a move will not fit."""
        count = len(self._atoms)
        if offered is None or not count:
            return sparse.csr_array((0, count))
        both = np.concatenate([self._atoms, offered.atoms])
        number, first = group_codes(list(both.T), len(both))
        own = first[number[count:]]
        known = np.flatnonzero(own < count)
        renumbered = (np.ones(len(known)), (known, own[known])), (len(own), count)
        return offered.moves @ sparse.csr_array(*renumbered)

    def _group_fault(self, empty: Ints, distance: int) -> str | None:
        """One of the group's empty cells must be able to hold people."""
        demands = [Demand(cell, distance) for cell in empty[self._hidden[empty]].tolist()]
        demands.sort(key=lambda demand: next(self._offered.knowers(demand), None) is None)
        found: list[str] = []
        for demand in demands:
            if (fault := self._fault(demand)) is None:
                return None
            found.append(fault)
        return next((fault for fault in (EARLIER, UNDECIDED) if fault in found), WHOLE_GROUP)

    def _known_empty(self, line: int, empty: Ints) -> bool:
        """Whether each atom that the group's people could have instead is in a published zero."""
        records, margin = self._records, self._margins[line]
        group = self._inside(margin)
        group = self._atoms[group[self._people[group] > 0]]
        moved = [atoms for cell in empty for atoms in self._moved_into(group, margin, cell)]
        cells = atoms_in(records.shapes, records.axes, np.concatenate(moved))
        return bool(
            (cells.T @ (self._shown_earlier & (self._truth.people == 0)).astype(np.int64)).all()
        )

    def _inside(self, cell: int) -> Ints:
        sets = self._knowledge.sets
        atoms: Ints = sets.indices[sets.indptr[cell] : sets.indptr[cell + 1]]
        return atoms

    def _above(self, atom: int) -> Ints:
        cells: Ints = self._containing.indices[slice(*self._containing.indptr[atom:][:2])]
        return cells

    def _fall(self, cell: int, distance: int) -> int:
        """Nothing need pass a floor, and a count need fall only as far as one of its atoms can."""
        kind, lowest = self._measure.kind, self._knowledge.lowest
        if self._truth.blank[cell] or (kind == "people" and self._rules.edition == 1):
            return 0
        spare: Floats = -lowest[cell]
        if self._measure.counts:
            spare = max(-lowest[self._above(atom)].max() for atom in self._inside(cell))
            spare = np.minimum(spare, self._values[self._inside(cell)].max())
        return int(spare if kind == "people" else np.minimum(spare, distance))

    def _threats(self, demand: Demand, people: set[int]) -> set[int]:
        """Not whom the cell describes, who knows it empty, or for a fall who knows a part."""
        if not people or demand.row >= len(self._hidden):
            return set()
        atoms = self._inside(demand.row)
        if not self._truth.people[demand.row]:
            above = np.concatenate([self._above(atom) for atom in atoms])
            return people.difference(self._truth.sole[above].tolist())
        held = self._people[atoms] > 0 if self._blank[atoms].all() else ~self._blank[atoms]
        holders = set(self._sole[atoms[held]].tolist())
        return people if demand.change > 0 and len(holders) > 1 else people - holders

    def _fault(self, demand: Demand, halved: int = 0) -> str | None:
        """Where earlier tables alone rule a change out, half of it is asked for."""
        unfooled: set[int] | None = None
        for knowers in self._offered.knowers(demand):
            if not (unfooled := knowers if unfooled is None else unfooled & knowers):
                return None
        excused = False
        while unfooled is None or (unfooled := self._threats(demand, unfooled)):
            person = None if unfooled is None else min(unfooled)
            move = self._attacker.alternative(demand, person)
            if isinstance(move, str):
                if not (self._before and isinstance(self._before.alternative(demand, person), str)):
                    return OUTSIDER if person is None else INSIDER
                excused, unfooled = True, (unfooled or set()) - {person}
                continue
            tested = [] if move is None else [*Alternatives(self._knowledge, move).knowers(demand)]
            if not tested or person in tested[0]:
                return UNDECIDED
            unfooled = tested[0] if unfooled is None else unfooled & tested[0]
        if excused and halved < HALVINGS and (half := int(demand.change / 2)):
            return self._fault(demand._replace(change=half), halved + 1) or EARLIER
        return EARLIER if excused else None
