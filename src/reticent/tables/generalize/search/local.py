"""The ``local`` method: each group gets the narrowest cells that cover its own members.

The cheapest groups are peeled off first, and then rounds of moves lower the loss. Both work in
small blocks that are cut anew each time, so the time grows as n log n.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.kernels import lean
from reticent.core.progress import progress
from reticent.io.table import group_codes
from reticent.tables.generalize.search.absorb import absorb_blocks
from reticent.tables.generalize.search.blocks import cut_into_blocks, new_cutter
from reticent.tables.generalize.search.counters import closed_under_union, has_closeness
from reticent.tables.generalize.search.forest import build_forest, label_groups
from reticent.tables.generalize.search.improve import improve_blocks
from reticent.tables.generalize.search.peel import new_peeler, peel_blocks
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.search.regrouping import new_block
from reticent.tables.generalize.search.settle import passing
from reticent.tables.generalize.search.units import Units, make_units, strata

Found = TypeVar("Found")

BLOCK_UNITS = 512
BLOCK_GROUPS = 64
MAX_ROUNDS = 10
#: A round that lowers the loss by a smaller share is the last.
ENOUGH = 0.002
#: Work is shared out by the table's size alone, so that every machine finds the same groups.
_TASKS, _LEAST_TASK = 32, 2048
#: A large table tries its other starts on a few of its parts, and goes on if they come close.
_TRIAL_PARTS, _TRIAL_STEP, _CLOSE = 256, 32, 1.1
_CLEAN_CUTS = 4
#: Once a group has so many times k rows, units are also moved in bulk.
_CROWD = 16
_NO_STRATA = np.zeros(0, np.int32)


def search_local(problem: Problem, quick: bool = False) -> Plan:
    grouping = _search(problem, quick)
    group, labels, _ = grouping.labelled()
    units, cells = grouping.units, (labels - grouping.forest.offsets[:-1]).T
    return Plan(units.combination, units.rows, group[units.unit], cells, cells)


def group_locally(problem: Problem, quick: bool) -> tuple[Units, Ints]:
    """The units and each one's group, for a search that goes on from there."""
    grouping = _search(problem, quick)
    return grouping.units, grouping.labelled()[0]


def _search(problem: Problem, quick: bool) -> "_Grouping":
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        grouping = _Grouping(problem, threads)
        loss = grouping.start(quick)
        for done in range(1 if quick else MAX_ROUNDS):
            progress("Improving groups", done / MAX_ROUNDS)
            if (1 - ENOUGH) * loss <= (loss := grouping.improve()):
                break
    if not closed_under_union(grouping.rules):
        grouping.repair()
    return grouping


class _Grouping:
    def __init__(self, problem: Problem, threads: ThreadPoolExecutor) -> None:
        self.problem, self.threads = problem, threads
        self.units, self.rules = make_units(problem), problem.counters[1]
        self.forest, self.strata = build_forest(problem), strata(problem, self.units)
        nodes = problem.nodes[:, self.units.sample]
        self.points = np.ascontiguousarray(nodes.T + self.forest.offsets[:-1])
        self.shared = self.forest, self.points, self.units.tally, self.rules
        self.every = np.arange(len(self.points), dtype=np.int32)
        #: Each unit's group, named after a member; -1 before it has one, and then if suppressed.
        self.group = np.full_like(self.every, -1)
        #: The loss of each unit's rows, as of the last round.
        self.row_loss = np.ones(len(self.group))
        # These draws protect nothing, and the same table should give the same groups.
        self.draws = np.random.default_rng(0)

    def start(self, quick: bool) -> float:
        """Peeling starts best, unless it uses up sensitive values that later groups need."""
        self._peel_all(BLOCK_UNITS // 4 if quick else BLOCK_UNITS)
        best, least = self.group, self._losses()
        # The other starts halve the table: by clean cuts if they pass, or else stratum by stratum.
        clean_cuts = [_CLEAN_CUTS] if len(self.rules.table) else []
        sample = self._sample() if clean_cuts else []
        for tries in [*clean_cuts, 0] if has_closeness(self.rules) else clean_cuts:
            if sample:
                tried = np.concatenate(sample)
                if self._halve(sample, tries)[tried].sum() > _CLOSE * least[tried].sum():
                    continue
            if (losses := self._halve([self.every.copy()], tries)).sum() < least.sum():
                best, least = self.group, losses
        self.group, self.row_loss = best, least / self.units.tally.rows
        return float(least.sum())

    def _sample(self) -> list[Ints]:
        """Parts from all over a large table, each of which passes."""
        if len(self.every) < _TASKS * _LEAST_TASK:
            return []
        units = self.every.copy()
        edges = self._cut(units, len(units) // _TRIAL_PARTS, self.strata)
        return np.split(units, edges[1:-1])[::_TRIAL_STEP] if len(edges) > _TRIAL_STEP else []

    def _halve(self, parts: list[Ints], tries: int) -> Floats:
        self.group = np.full_like(self.every, -1)
        for units in parts:
            self._group_rest(units, self._cut(units, 2 * self.rules.k - 1, self.strata, tries))
        return self._losses()

    def _peel_all(self, size: int) -> None:
        pool, stalled = self.every.copy(), False
        while len(pool):
            progress("Forming groups", 1 - len(pool) / len(self.group))
            edges = self._cut(pool, max(size, 8 * self.rules.k), self.strata)
            last = stalled or len(edges) == 2
            self._peel(pool, edges, 1.0 if last else 0.5)
            if last:
                self._group_rest(pool, edges)
            rest = pool[self.group[pool] < 0]
            pool, stalled = rest, len(rest) > 0.8 * len(pool)

    def improve(self) -> float:
        """One round, which returns the loss."""
        if self._have_grown(_CROWD).any():
            self._regroup(absorb_blocks, BLOCK_GROUPS, lanes=len(self.group))
        size = 2 * BLOCK_UNITS * (self.group == self.every).sum() // (self.group >= 0).sum()
        self._regroup(improve_blocks, min(max(size, 16), BLOCK_GROUPS), lanes=BLOCK_UNITS)
        loss = float((self.row_loss * self.units.tally.rows).sum())
        self._split()
        return loss

    def _regroup(self, move: Callable[..., None], size: int, lanes: int) -> None:
        """Move units within blocks of so many groups. Each is placed by the unit that names it."""
        names = self.every[self.group == self.every]
        blocks = self._cut(names, size, _NO_STRATA)
        units, starts = self._members(names)
        edges = starts[blocks]
        spare = self.problem.suppress - int(self.units.tally.rows[self.group < 0].sum())
        room = np.diff((edges * spare + self.draws.integers(edges[-1])) // edges[-1])

        def work(first: int, last: int, seed: int) -> None:
            own = edges[first : last + 1]
            block = new_block(*self.shared, self.strata, np.diff(own).max(), lanes)
            move(block, units, own, room[first:last], seed, self.group, self.row_loss)

        self._in_parallel(edges, work)

    def _have_grown(self, times: int) -> Bools:
        """Which units name a group that loses something and has so many times k rows."""
        rows = np.bincount(self.group + 1, self.units.tally.rows, len(self.group) + 1)[1:]
        return np.asarray((rows >= times * self.rules.k) & (self.row_loss > 0))

    def _split(self) -> None:
        """Peel the groups that are large enough to make two."""
        units, edges = self._members(self.every[self._have_grown(2)])
        self.group[units] = -1
        self._peel(units, edges, 1.0)
        self._group_rest(units, edges)

    def repair(self) -> None:
        """Groups with equal labels are released as one, which may fail where each of them passed.

        Such a group joins the nearer of its neighbours in the order of their labels.
        """
        while True:
            group, labels, _ = self.labelled()
            codes = [np.unique(self.forest.code[c], return_inverse=True)[1] for c in labels.T]
            alike, first = group_codes(codes, len(labels))
            self.group = np.append(alike, -1)[group].astype(np.int32)
            fails = ~passing(self.units.tally, self.rules, self.group)
            if len(first) == 1 or not fails.any():
                return
            apart = (labels[first[1:]] != labels[first[:-1]]).sum(axis=1)
            before, after = np.append(np.inf, apart), np.append(apart, np.inf)
            joins = (fails & (before <= after))[1:] | (fails & (before > after))[:-1]
            self.group = np.concatenate([[0], np.cumsum(~joins), [-1]])[self.group].astype(np.int32)

    def labelled(self) -> tuple[Ints, Ints, Floats]:
        """Each unit's group, numbered from 0 in the order of their names; their labels and loss."""
        used = np.zeros(len(self.group) + 1, bool)
        used[self.group] = True
        group = np.append(np.cumsum(used[:-1]) - 1, -1)[self.group]
        labels = np.full((group.max() + 1, self.points.shape[1]), -1, np.int32)
        losses = np.empty(len(labels))
        label_groups(self.forest, self.points, group, labels, losses)
        return group, labels, losses

    def _losses(self) -> Floats:
        """What each unit's rows lose together."""
        group, _, losses = self.labelled()
        return np.asarray(np.append(losses, 1)[group] * self.units.tally.rows)

    def _cut(self, units: Ints, size: int, layers: Ints, tries: int = _CLEAN_CUTS) -> Ints:
        """Reorder ``units`` into blocks, and return their edges. Threads share the later cuts."""

        def cut(part: Ints, most: int, seed: int) -> Ints:
            cutter = new_cutter(*self.shared, layers, len(part))
            return cutter.edges[: cut_into_blocks(cutter, part, most, tries, seed) + 1]

        first_size = max(size, len(units) // 4, 4 * _LEAST_TASK)
        coarse = cut(units, first_size, int(self.draws.integers(1 << 31)))

        def work(first: int, last: int, seed: int) -> list[Ints]:
            parts = zip(coarse[first:last], coarse[first + 1 : last + 1], strict=True)
            return [start + cut(units[start:end], size, seed)[1:] for start, end in parts]

        return np.concatenate(
            [[0], *(e for found in self._in_parallel(coarse, work) for e in found)]
        )

    def _peel(self, units: Ints, edges: Ints, share: float) -> None:
        def work(first: int, last: int, _seed: int) -> None:
            own = edges[first : last + 1]
            peel_blocks(new_peeler(*self.shared, np.diff(own).max()), units, own, share, self.group)

        self._in_parallel(edges, work)

    def _in_parallel(self, edges: Ints, work: Callable[[int, int, int], Found]) -> list[Found]:
        """Call ``work(first, last, seed)`` on runs of blocks."""
        task = edges[:-1] // max(edges[-1] // _TASKS, _LEAST_TASK)
        cuts = np.flatnonzero(np.diff(task, prepend=-1)).tolist()
        seeds = self.draws.integers(1 << 31, size=len(cuts)).tolist()
        return list(self.threads.map(work, cuts, [*cuts[1:], len(edges) - 1], seeds))

    def _group_rest(self, units: Ints, edges: Ints) -> None:
        """Make a group of what is left in each block."""
        free = self.group[units] < 0
        block = np.repeat(np.arange(len(edges) - 1), np.diff(edges))[free]
        self.group[units[free]] = units[free][np.searchsorted(block, block)]

    def _members(self, names: Ints) -> tuple[Ints, Ints]:
        """The units of these groups, one group after another, and the groups' edges."""
        sizes = np.bincount(self.group + 1)[names + 1]
        edges, places = np.append(0, np.cumsum(sizes)), np.full_like(self.group, -1)
        places[names] = edges[:-1]
        units = np.empty(edges[-1], np.int32)
        _line_up(self.group, places, units)
        return units, edges


@lean
def _line_up(group: Ints, places: Ints, units: Ints) -> None:
    for unit in range(len(group)):
        if group[unit] >= 0 and places[group[unit]] >= 0:
            units[places[group[unit]]] = unit
            places[group[unit]] += 1
