"""What suppression must achieve: which cells to hide, and how far each must be able to move."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from reticent.core.arrays import Array, Bools, Ints
from reticent.tabulation.io.axes import MISSING, OTHER
from reticent.tabulation.io.published import Published
from reticent.tabulation.io.records import Records
from reticent.tabulation.methods.decoys import find_decoys
from reticent.tabulation.methods.layout import Layout, row_of
from reticent.tabulation.methods.sensitivity import NOBODY, Contributions
from reticent.tabulation.rules import Rules


class Duty(NamedTuple):
    """Nobody may rule out that the sum of these cells is greater, or less, by this much."""

    measure: int
    cells: tuple[int, ...]
    change: int
    #: Whether that goes for an attacker who knows the largest contribution to each other cell.
    tight: bool = False
    #: How often the change was halved, since earlier tables leave no room for it.
    halved: int = 0


class Figures:
    """One measure of every cell."""

    def __init__(
        self, layout: Layout, contributions: Contributions, decoys: Ints, held: Bools
    ) -> None:
        """``held`` marks the cells of which an attacker would know that they are not empty."""
        self.layout, self.contributions = layout, contributions
        tally = self.tally = contributions.tally(layout.contains)
        self.owners, atoms = tally.owners, layout.atom_cells
        #: What hiding the cell loses: its value, or with negative amounts their absolute sum.
        self.sizes: Ints = layout.contains @ tally.gross[atoms]
        needs = contributions.needs(tally)
        #: For each rule, the cells that it finds sensitive.
        self.reasons = {rule: (need > 0) & layout.in_a_table for rule, need in needs.items()}
        self.sensitive: Bools = np.any(list(self.reasons.values()), axis=0)

        # An attacker may know which atoms are zero, so none of those moves for another's sake.
        zeros = self.sensitive & (self.sizes == 0)
        self.movable = (tally.people[atoms] > 0) & (self._in_any(zeros) | (tally.gross[atoms] > 0))
        self.movable[decoys] = True
        self.usable: Bools = layout.contains @ self.movable.astype(np.int64) > 0
        self.decoys: Bools = self.usable & (tally.people == 0) & layout.in_a_table
        self.needs: Ints = np.max(list(needs.values()), axis=0) * self.sensitive
        if (zeros := zeros | self.decoys).any():
            self.needs[zeros] = np.maximum(self.needs[zeros], contributions.zero_need())

        #: How far the cell could fall without contradicting what everyone knows.
        self.room: Ints = self.sizes
        self.tight_room: Ints = self.sizes
        if tally.values.min() >= 0:
            self.room = tally.values - self._floors(held)
            self.tight_room = self.room.copy()
            largest = np.where(tally.people > 1, tally.largest[0], 0)[atoms]
            self.tight_room[atoms] = np.minimum(self.room[atoms], tally.values[atoms] - largest)

    def _in_any(self, cells: Bools) -> Bools:
        return np.asarray(self.layout.containing @ cells.astype(np.int64) > 0)

    def _floors(self, held: Bools) -> Ints:
        """A hidden count is not zero, and a label that was not pooled has enough people."""
        layout, rules = self.layout, self.contributions.rules
        floors = np.zeros(len(layout), np.int64)
        if self.contributions.measure.counts:
            floors[held] = 1
            for stride, axis in zip(layout.strides, layout.axes, strict=True):
                named = [
                    node - axis.root
                    for node, trail in enumerate(axis.trails[:-1])
                    if trail[-1] not in (OTHER, MISSING)
                    and axis.column_of(node) not in rules.public
                ]
                floors[layout.find(layout.keys[-1] + stride * np.array(named, int))] = (
                    rules.min_count
                )
        return np.minimum(floors, self.tally.values)

    @cached_property
    def drops(self) -> Ints:
        """How far each atom could fall along with all the cells that it is in."""
        return _reduced(np.minimum, self.layout.containing, self.room)

    def duties(self, measure: int) -> list[Duty]:
        kind, cells = self.contributions.measure.kind, np.flatnonzero(self.needs)
        # A count of people could be any from 1 up. A count need fall only as far as one atom can.
        falls = self.tally.values if kind == "people" else self.needs
        most = self.room
        if self.contributions.measure.counts:
            most = _reduced(np.maximum, self.layout.contains, self.drops)
        tight = self.reasons.get("p%", np.zeros(len(most), bool))
        columns = cells, self.needs[cells], np.minimum(falls, most)[cells], tight[cells]
        duties = []
        for cell, rise, fall, is_tight in zip(*(part.tolist() for part in columns), strict=True):
            duties.append(Duty(measure, (cell,), rise, is_tight))
            if fall:
                duties.append(Duty(measure, (cell,), -fall))
        return duties + self.pool_duties(measure, self.sensitive)

    def pool_duties(self, measure: int, chosen: Bools) -> list[Duty]:
        """A margin gives away the sum of its line's hidden cells, so the rules hold for that."""
        if self.contributions.measure.kind == "people":
            return []  # A count that can reach the threshold takes its pool there with it.
        pools = sparse.csr_array(self.layout.lines.members.multiply(chosen))
        pools.eliminate_zeros()
        pools = pools[np.diff(pools.indptr) > 1]
        tally = self.contributions.tally(pools @ self.layout.contains)
        needs = np.max(list(self.contributions.needs(tally, pooled=True).values()), axis=0)
        return [
            Duty(measure, tuple(sorted(row_of(pools, pool).tolist())), int(needs[pool]))
            for pool in np.flatnonzero((needs > 0) & (tally.gross > 0)).tolist()
        ]

    def room_for(self, duty: Duty) -> Ints:
        return self.tight_room if duty.tight else self.room

    def carriers(self, cell: int) -> Ints:
        """The atoms that can carry a change of this cell: zeros only if no others can."""
        atoms = row_of(self.layout.contains, cell)
        cells = self.layout.atom_cells[atoms]
        for able in (self.tally.gross[cells] > 0, self.tally.people[cells] > 0):
            if (able := able & self.movable[atoms]).any():
                return np.compress(able, atoms)
        return np.compress(self.movable[atoms], atoms)

    def threats(self, duty: Duty, owners: frozenset[int]) -> frozenset[int]:
        """Those of these owners whom the duty is against."""
        if len(duty.cells) > 1 or not (owners := owners - {NOBODY}):
            return frozenset()
        atoms = self.carriers(duty.cells[0])
        if self.decoys[duty.cells[0]]:
            # Whoever is alone in a margin knows which of its cells are empty.
            above = np.concatenate([row_of(self.layout.containing, atom) for atom in atoms])
            return owners.difference(self.owners[above].tolist())
        # Nothing hides a cell from its owner, or lets a margin fall below someone's own part.
        inside = set(self.owners[self.layout.atom_cells[atoms]].tolist())
        return owners - inside if duty.change < 0 or len(inside) == 1 else owners


@dataclass(frozen=True)
class Problem:
    layout: Layout
    figures: Sequence[Figures]
    #: Published earlier, and so known whatever is hidden now.
    frozen: Bools
    #: Hidden in an earlier table, or in no table at all.
    unseen: Bools

    @cached_property
    def sensitive(self) -> Bools:
        return np.asarray(np.any([each.sensitive for each in self.figures], axis=0))

    @cached_property
    def forced(self) -> Bools:
        """What every pattern hides."""
        decoys = np.any([each.decoys for each in self.figures], axis=0)
        return np.asarray((self.sensitive | decoys | self.unseen) & ~self.frozen)

    @cached_property
    def usable(self) -> Bools:
        """The cells that can move."""
        return np.asarray(np.any([each.usable for each in self.figures], axis=0) & ~self.frozen)

    @cached_property
    def duties(self) -> list[Duty]:
        """The hardest first: what is hidden for them often serves the others."""
        found = [duty for n, each in enumerate(self.figures) for duty in each.duties(n)]
        return sorted(dict.fromkeys(found), key=lambda duty: -abs(duty.change))

    def pool_duties(self, hidden: Bools) -> list[Duty]:
        return [duty for n, each in enumerate(self.figures) for duty in each.pool_duties(n, hidden)]


def pose(records: Records, rules: Rules, earlier: Sequence[Published] = ()) -> Problem:
    """``earlier`` has tables of the records' shapes that are published already."""
    layout = Layout(records.axes, records.shapes, records.atoms)
    decoys = [records.atoms[:0] for _ in records.measures]
    if rules.sensitive or rules.zeros_hidden:
        frozen = _known(layout, earlier)[0]
        for n, measure in enumerate(records.measures):
            tally = Contributions(measure, len(layout.atoms), rules).tally(layout.contains)
            decoys[n] = find_decoys(layout, tally, rules, frozen)
    added = np.unique(np.concatenate(decoys), axis=0)
    added = added[~np.isin(added @ layout.strides, records.atoms @ layout.strides)]
    if len(added):
        layout = Layout(records.axes, records.shapes, np.concatenate([records.atoms, added]))
    figures, (frozen, hidden) = [], _known(layout, earlier)
    held = hidden if rules.zeros_hidden else layout.in_a_table
    for measure, own in zip(records.measures, decoys, strict=True):
        places = np.flatnonzero(np.isin(layout.atoms @ layout.strides, own @ layout.strides))
        figures.append(
            Figures(layout, Contributions(measure, len(layout.atoms), rules), places, held)
        )
    return Problem(layout, figures, frozen, hidden | ~layout.in_a_table)


def _known(layout: Layout, earlier: Sequence[Published]) -> tuple[Bools, Bools]:
    """The cells that earlier tables show, and those that they hide."""
    shown, hidden = np.zeros((2, len(layout)), bool)
    for table in earlier:
        cells = layout.tables[layout.shapes.index(table.shape)]
        shown[cells[~table.hidden]] = hidden[cells[table.hidden]] = True
    return shown, hidden


def _reduced(choose: np.ufunc, marks: Any, values: Array) -> Ints:
    """The least or the most of the values that each row marks; zero if it marks none."""
    found, held = np.zeros(marks.shape[0], np.int64), np.diff(marks.indptr) > 0
    found[held] = choose.reduceat(values[marks.indices], marks.indptr[:-1][held])
    return found
