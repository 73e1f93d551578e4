"""Shared counts of itemsets, where the parties hold different baskets or different items."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.io.baskets.data import Baskets, Layout, in_order, name_items
from reticent.io.baskets.sets import Sets
from reticent.io.baskets.tables import from_table
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Shared
from reticent.joint.sets.keys import Keys
from reticent.joint.tasks.disclosure import Headcount, without_the_few
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.mining.naming import common_names, find_holders
from reticent.joint.tasks.partitions import ByColumns, product
from reticent.joint.tasks.run import Run
from reticent.mining.itemsets.counting import count_itemsets

#: Elements of one product, which bounds its memory.
_BATCH = 1 << 22
_NONE = Baskets(Sets.from_matrix(np.zeros((0, 1), np.int32)), [])


@dataclass(frozen=True)
class OwnBaskets:
    #: With keys, one basket for each.
    baskets: Baskets
    keys: Keys | None = None
    columns: Sequence[str] = ()


def keyed_baskets(
    own: Holding, on: Sequence[str], keys: Keys, item: str | None, columns: Sequence[str]
) -> OwnBaskets:
    """From a long table, some columns of an ordinary one, or a one-hot one."""
    table = own.table
    if item:
        own.notes[:] = [note for note in own.notes if "repeated an earlier key" not in note]
        items, keyed = own.column(item), keys.of_row >= 0
        raw = Sets.from_pairs(keys.of_row[keyed], items.codes[keyed], len(keys))
        return OwnBaskets(name_items(raw, items.values), keys)
    taken = {own.column(name).name for name in on}
    rest = table.select(name for name in table.names if name not in taken)
    held = [name for name in columns if name.casefold() in map(str.casefold, rest.names)]
    if not (held if columns else rest.names):
        return OwnBaskets(Baskets(Sets.from_lists([[]] * len(keys)), []), keys)
    layout = Layout("columns", columns=held) if columns else None
    return OwnBaskets(from_table(rest, layout).take(keys.first_rows), keys, held)


class RowBaskets:
    def __init__(self, run: Run, own: OwnBaskets | None, least: Callable[[Any], Any]) -> None:
        baskets = own.baskets if own else _NONE
        self._run = run
        self.baskets = self._headcount(np.array([len(baskets)]))
        self.least = least(self.baskets.total[0])
        counts = baskets.sets.item_counts(len(baskets.items)).tolist()
        named = dict(zip(baskets.items, counts, strict=True))
        self.items = in_order(
            common_names(
                run, named, lambda people: without_the_few(people, run.least) >= self.least
            )
        )
        self._sets = baskets.over(self.items).sets

    def count(self, candidates: Ints) -> Headcount:
        return self._headcount(count_itemsets(self._sets, candidates))

    def _headcount(self, own: Ints) -> Headcount:
        return Headcount.of_holders(self._run.counts(own), self._run.subtracting("frequent"))


class ColumnBaskets:
    """An item that several parties name is told apart as ``party:item``."""

    def __init__(
        self,
        run: Run,
        own: OwnBaskets | None,
        columns: Sequence[str],
        overlap: int,
        least: Callable[[Any], Any],
    ) -> None:
        party = self._party = run.party
        if columns:
            find_holders(run, columns, own.columns if own else ())
        split = ByColumns(run, own.keys if own else None, overlap)
        baskets = own.baskets.take(own.keys.of_row[split.rows]) if own and own.keys else _NONE
        self.total, self.least = split.count, least(split.count)
        self.baskets = Headcount.of(party.constant(np.array([split.count])))
        counts = baskets.sets.item_counts(len(baskets.items))
        frequent = [baskets.items[n] for n in np.flatnonzero(counts >= self.least).tolist()]
        run.audience("names")
        named = [(h, name) for h in party.holders for name in party.announce(frequent, h, _texts)]
        uses = Counter(name for _, name in named)
        spelled = {
            (f"{party.names[h]}:{name}" if uses[name] > 1 else name): (h, name) for h, name in named
        }
        self.items = in_order(spelled)
        self._holders = np.array([spelled[item][0] for item in self.items])
        mine = [
            name if h == party.index else "" for h, name in map(spelled.__getitem__, self.items)
        ]
        sets = baskets.over(mine).sets
        #: By item and basket. A last row of ones stands for an item of another party.
        self._has = np.zeros((len(mine) + 1, self.total), bool)
        self._has[sets.codes, sets.owners], self._has[-1] = True, True

    def count(self, candidates: Ints) -> Headcount:
        """Each holder joins its own items. Candidates of the same holders are counted together."""
        holders = self._holders[candidates]
        teams = np.bitwise_or.reduce(1 << holders, axis=1)
        places, counts = [], []
        for team in np.unique(teams).tolist():
            rows = np.flatnonzero(teams == team)
            parts = {
                h: np.sort(np.where(holders[rows] == h, candidates[rows], -1), axis=1)
                for h in self._party.holders
                if team >> h & 1
            }
            for chosen, found in self._count_team(parts):
                places.append(rows[chosen])
                counts.append(found)
        return Headcount.of(concatenate(counts)[np.argsort(np.concatenate(places))])

    def _count_team(self, parts: dict[int, Ints]) -> Iterator[tuple[Ints, Shared]]:
        """The holder with the fewest distinct parts chooses: one transfer serves a whole row."""
        chooser = min(parts, key=lambda holder: len(np.unique(parts[holder], axis=0)))
        own, widest = parts.pop(chooser), max(1, _BATCH // self.total)
        if not parts:
            for rows in np.array_split(np.arange(len(own)), len(own) // widest + 1):
                held = self._holding(own[rows], chooser).sum(1)
                bounds = 0, self.total
                yield rows, self._party.input(held, chooser, bounds=bounds, shape=rows.shape)
            return
        lefts, left = np.unique(own, axis=0, return_inverse=True)
        _, firsts, right = np.unique(
            np.hstack([*parts.values()]), axis=0, return_index=True, return_inverse=True
        )
        for rows in _blocks(left.ravel(), right.ravel(), widest):
            tall, down = np.unique(left.ravel()[rows], return_inverse=True)
            wide, across = np.unique(right.ravel()[rows], return_inverse=True)
            first, *others = (self._share(part[firsts[wide]], h) for h, part in parts.items())
            sums = product(self._share(lefts[tall], chooser), math.prod(others, start=first).T)
            yield rows, sums[down, across]

    def _holding(self, parts: Ints, holder: int) -> Bools:
        if holder != self._party.index:
            return np.zeros((len(parts), self.total), bool)
        return np.asarray(self._has[parts].all(1))

    def _share(self, parts: Ints, holder: int) -> Shared:
        held = self._holding(parts, holder)
        return self._party.input(held, holder, bounds=(0, 1), shape=held.shape)


def _blocks(left: Ints, right: Ints, widest: int) -> Iterator[Ints]:
    """Groups of candidates, each of which fills a good part of its grid of left and right parts."""
    order = np.argsort(left, kind="stable")
    block: list[Ints] = []
    columns: set[int] = set()
    for same in np.split(order, np.flatnonzero(np.diff(left[order])) + 1):
        for rows in np.array_split(same, -(-len(same) // widest)):
            grown = columns.union(right[rows].tolist())
            sparse = (len(block) + 1) * len(grown) > 2 * (sum(map(len, block)) + len(rows))
            if block and (sparse or max(len(grown), len(block)) > widest):
                yield np.concatenate(block)
                block, grown = [], set(right[rows].tolist())
            block.append(rows)
            columns = grown
    yield np.concatenate(block)


def _texts(told: Any) -> bool:
    return isinstance(told, list) and all(isinstance(name, str) and name for name in told)
