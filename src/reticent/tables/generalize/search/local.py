"""The ``local`` method: each group gets the narrowest cells that cover its own members.

The cheapest groups are peeled off first, and then rounds of moves lower the loss. Both work in
small blocks that are cut anew each time, so the time grows as n log n.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.progress import progress
from reticent.io.table import group_codes
from reticent.tables.generalize.search.blocks import cut_into_blocks
from reticent.tables.generalize.search.counters import closed_under_union, has_closeness
from reticent.tables.generalize.search.forest import build_forest, label_groups
from reticent.tables.generalize.search.improve import improve_blocks
from reticent.tables.generalize.search.peel import peel_blocks
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.search.settle import passing
from reticent.tables.generalize.search.tally import new_bag
from reticent.tables.generalize.search.units import Units, make_units, strata

BLOCK_UNITS = 256
BLOCK_GROUPS = 64
MAX_ROUNDS = 10
#: A round that lowers the loss by a smaller share is the last.
ENOUGH = 0.002
_UNITS_PER_TASK = 2048
_CLEAN_CUTS = 4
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
        grouping.start(quick)
        loss = grouping.loss()
        for done in range(1 if quick else MAX_ROUNDS):
            progress("Improving groups", done / MAX_ROUNDS)
            grouping.improve()
            grouping.split()
            if (1 - ENOUGH) * loss <= (loss := grouping.loss()):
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
        #: Each unit's group, named after a member; -1 before it has one, and then if suppressed.
        self.group = np.full(len(self.points), -1, np.int32)
        # These draws protect nothing, and the same table should give the same groups.
        self.draws = np.random.default_rng(0)

    def start(self, quick: bool) -> None:
        """Peeling starts best, unless it uses up sensitive values that later groups need."""
        self._peel_all(BLOCK_UNITS // 4 if quick else BLOCK_UNITS)
        best, least = self.group, self.loss()
        # The other starts halve the table: by clean cuts if they pass, or else stratum by stratum.
        clean_cuts = [_CLEAN_CUTS] if len(self.rules.table) else []
        for tries in [*clean_cuts, 0] if has_closeness(self.rules) else clean_cuts:
            units, self.group = np.arange(len(best), dtype=np.int32), np.full_like(best, -1)
            self._group_rest(units, self._cut(units, 2 * self.rules.k - 1, self.strata, tries))
            if (loss := self.loss()) < least:
                best, least = self.group, loss
        self.group = best

    def _peel_all(self, size: int) -> None:
        pool, stalled = np.arange(len(self.group), dtype=np.int32), False
        while len(pool):
            progress("Forming groups", 1 - len(pool) / len(self.group))
            edges = self._cut(pool, max(size, 8 * self.rules.k), self.strata)
            last = stalled or len(edges) == 2
            self._peel(pool, edges, 1.0 if last else 0.5)
            if last:
                self._group_rest(pool, edges)
            rest = pool[self.group[pool] < 0]
            pool, stalled = rest, len(rest) > 0.8 * len(pool)

    def improve(self) -> None:
        """One round. A random member stands for each group when the blocks are cut."""
        units, edges = self._members()
        leaders = units[edges[:-1]]
        size = min(max(4 * BLOCK_UNITS * len(leaders) // len(units), 16), BLOCK_GROUPS)
        blocks = self._cut(leaders, size, _NO_STRATA)
        place = np.zeros(len(self.group), np.int64)
        place[self.group[leaders]] = np.arange(len(leaders))
        places = place[self.group[units]]
        order = np.argsort(places, kind="stable")
        units, edges = units[order], np.searchsorted(places[order], blocks)
        spare = self.problem.suppress - int(self.units.tally.rows[self.group < 0].sum())
        room = np.diff((edges * spare + self.draws.integers(edges[-1])) // edges[-1])

        def work(first: int, last: int) -> None:
            part = units, edges[first : last + 1], room[first:last]
            improve_blocks(*self.shared, new_bag(self.rules), self.strata, *part, self.group)

        self._in_parallel(edges, work)

    def split(self) -> None:
        """Peel the groups that have grown large enough to make two."""
        units, edges = self._members()
        sizes, losses = np.diff(edges), self.labelled()[2]
        rows = np.add.reduceat(self.units.tally.rows[units], edges[:-1])
        large = (rows >= 2 * self.rules.k) & (losses > 0)
        units, edges = units[np.repeat(large, sizes)], np.append(0, np.cumsum(sizes[large]))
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

    def loss(self) -> float:
        group, _, losses = self.labelled()
        return (
            float((np.append(losses, 1)[group] * self.units.tally.rows).sum()) / self.problem.rows
        )

    def _cut(self, units: Ints, size: int, layers: Ints, tries: int = _CLEAN_CUTS) -> Ints:
        seed = int(self.draws.integers(1 << 31))
        return cut_into_blocks(*self.shared, new_bag(self.rules), layers, units, size, tries, seed)

    def _peel(self, units: Ints, edges: Ints, share: float) -> None:
        def work(first: int, last: int) -> None:
            bags = new_bag(self.rules), new_bag(self.rules)
            peel_blocks(*self.shared, bags, units, edges[first : last + 1], share, self.group)

        self._in_parallel(edges, work)

    def _in_parallel(self, edges: Ints, work: Callable[[int, int], None]) -> None:
        """Call ``work(first, last)`` on runs of blocks."""
        cuts = np.flatnonzero(np.diff(edges[:-1] // _UNITS_PER_TASK, prepend=-1)).tolist()
        list(self.threads.map(work, cuts, [*cuts[1:], len(edges) - 1]))

    def _group_rest(self, units: Ints, edges: Ints) -> None:
        """Make a group of what is left in each block."""
        free = self.group[units] < 0
        block = np.repeat(np.arange(len(edges) - 1), np.diff(edges))[free]
        self.group[units[free]] = units[free][np.searchsorted(block, block)]

    def _members(self) -> tuple[Ints, Ints]:
        """The units that are kept, group by group in random order, and the groups' edges."""
        units = self.draws.permutation(np.flatnonzero(self.group >= 0).astype(np.int32))
        units = units[np.argsort(self.group[units], kind="stable")]
        return units, np.flatnonzero(np.diff(self.group[units], prepend=-1, append=-1))
