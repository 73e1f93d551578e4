"""k-degree anonymity with few edits.

An edit between two nodes that both need it counts twice, so those come first. What hubs still need
then goes to nodes that can change degree for free, because both their old degree and their new one
stay common. Whatever is left is forced, and the degrees are planned again.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.graphs.degree.plan import Edits, plan_degrees
from reticent.graphs.degree.search import improve
from reticent.graphs.io.network import Network, pair_keys

#: After so many plans, ``both`` only adds, which must come to an end.
_FREE_ROUNDS = 20
#: After so many, no node seems free to take up an odd end.
_PATIENT_ROUNDS = 3
_DETOURS = 200
_WAYS = {"add": [1], "remove": [-1], "both": [-1, 1]}


def equalize_degrees(
    network: Network, k: int, edits: Edits, generator: np.random.Generator
) -> Network:
    """The edited graph. Only ``remove`` can leave nodes with no edge, and then k or more."""
    adding = edits == "add"
    editor = (
        _start_adding(network, k, generator) if adding else Editor(network, k, edits, generator)
    )
    for attempt in count():
        if attempt == _FREE_ROUNDS and edits == "both":
            editor.edits = "add"
        if not editor.plan():
            break
        if attempt >= _PATIENT_ROUNDS and editor.edits == "both":
            editor.make_even()
        for way in _WAYS[editor.edits]:
            editor.pair(way)
            editor.spread(way)
    return editor.result()


def _start_adding(network: Network, k: int, generator: np.random.Generator) -> "Editor":
    """Only adding costs so many edges that several first plans are worth trying."""

    def paired(targets: Ints, first: Ints, second: Ints) -> Editor:
        editor = Editor(network, k, "add", generator)
        editor.aim(targets)
        for node in np.unique(first).tolist():
            editor.edit(node, second[first == node], 1)
        editor.pair(1)
        return editor

    def edges(editor: Editor) -> int:
        return int(editor.needs.sum() + (editor.degrees.sum() - network.degrees.sum()) // 2)

    none = np.zeros(0, np.int64)
    plans = (plan_degrees(network.degrees, k, "add", slack) for slack in (0, k, 2 * k, 4 * k))
    best = min((paired(plan, none, none) for plan in plans), key=edges)
    targets, first, second = improve(network, best.targets, k, generator)
    best = min(best, paired(targets, first, second), paired(targets, none, none), key=edges)
    best.spread(1)
    return best


class Editor:
    def __init__(
        self, network: Network, k: int, edits: Edits, generator: np.random.Generator
    ) -> None:
        self.network, self.k, self.edits, self.generator = network, k, edits, generator
        self.degrees = network.degrees.copy()
        self.targets = self.degrees.copy()
        #: For each node, those to which an edge was added or removed.
        self.toggled: defaultdict[int, set[int]] = defaultdict(set)
        self._marks = np.zeros(network.size, bool)
        self._shuffled = generator.permutation(network.size)

    @property
    def needs(self) -> Ints:
        return self.targets - self.degrees

    def plan(self) -> bool:
        """Choose the targets. False where the degrees are anonymous already."""
        floor = int(self.edits != "remove")
        self.aim(plan_degrees(np.maximum(self.degrees, floor), self.k, self.edits))
        return bool(self.needs.any())

    def aim(self, targets: Ints) -> None:
        self.targets = targets
        #: How many nodes are to have each degree.
        self.classes = np.bincount(self.targets, minlength=self.targets.max() + 2)

    def make_even(self) -> None:
        """Degrees must have an even sum. Shifting the smallest class of odd size gives one."""
        if self.targets.sum() % 2:
            odd = np.flatnonzero(self.classes % 2)
            degree = odd[self.classes[odd].argmin()]
            self.aim(self.targets + (self.targets == degree) * (-1 if degree > 1 else 1))

    def neighbours(self, node: int) -> Ints:
        original = self.network.neighbours(node)
        if not (toggled := self.toggled.get(node)):
            return original
        return np.setxor1d(original, np.fromiter(toggled, np.int32), assume_unique=True)

    def possible(self, node: int, others: Ints, way: int) -> Bools:
        """To which of the others an edge can be added (1) or removed (-1)."""
        linked = self.neighbours(node)
        self._marks[linked] = True
        found: Bools = (self._marks[others] == (way < 0)) & (others != node)
        self._marks[linked] = False
        return found

    def edit(self, node: int, others: Ints, way: int) -> None:
        listed = others.tolist()
        self.toggled[node].symmetric_difference_update(listed)
        for other in listed:
            self.toggled[other] ^= {node}
        self.degrees[node] += way * len(others)
        self.degrees[others] += way

    def need(self, nodes: Ints | int, way: int) -> Ints:
        return np.asarray(way * (self.targets[nodes] - self.degrees[nodes]))

    def _needy(self, way: int) -> Ints:
        needs = way * self.needs
        nodes = np.flatnonzero(needs > 0)
        return nodes[np.argsort(-needs[nodes], kind="stable")]

    def pair(self, way: int) -> None:
        """The neediest node takes the next neediest, as in Havel and Hakimi's construction."""
        waiting = self._needy(way)
        while len(waiting) > 1:
            node, waiting = int(waiting[0]), waiting[1:]
            chosen = waiting[self.possible(node, waiting, way)][: self.need(node, way)]
            self.edit(node, chosen, way)
            needs = self.need(waiting, way)
            waiting = waiting[np.argsort(-needs, kind="stable")[: np.count_nonzero(needs)]]

    def spread(self, way: int) -> None:
        needy = self._needy(way)
        for at, node in enumerate(needy.tolist()):
            for pool in self._pools(node, way):
                if self.need(node, way) <= 0:
                    break
                self._take_free(node, pool[self.possible(node, pool, way)], way)
            while self.need(node, way) > 0 and self._detour(node, needy[at : at + 5], way):
                pass
            if (left := int(self.need(node, way))) > 0:
                self._force(node, left, way)

    def _pools(self, node: int, way: int) -> Iterator[Ints]:
        """Whom to try, in order: friends of friends keep distances and communities as they were."""
        if self.need(node, way) <= 0:
            return
        linked = self.generator.permutation(self.neighbours(node))
        if way < 0:
            yield from (linked, linked)
            return
        enough = np.searchsorted(np.cumsum(self.degrees[linked]), 50 * self.need(node, way))
        if around := [self.network.neighbours(other) for other in linked[: enough + 1]]:
            near = self.generator.permutation(np.concatenate(around))
            yield near[np.sort(np.unique(near, return_index=True)[1])]
        yield self.generator.choice(
            self._shuffled, min(10 * int(self.need(node, way)), len(self._shuffled)), replace=False
        )
        yield from (self._shuffled, self._shuffled)

    def _take_free(self, node: int, pool: Ints, way: int) -> None:
        pool = pool[self.targets[pool] + way >= 0]
        now = self.targets[pool]
        order = np.argsort(now, kind="stable")
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order)) - np.searchsorted(now[order], now[order])
        free = (rank < self.classes[now] - self.k) & (self.classes[now + way] >= self.k)
        chosen = pool[free][: self.need(node, way)]
        np.subtract.at(self.classes, self.targets[chosen], 1)
        self.targets[chosen] += way
        np.add.at(self.classes, self.targets[chosen], 1)
        self.edit(node, chosen, way)

    def _detour(self, node: int, others: Ints, way: int) -> bool:
        """Serve two needs that cannot meet: take back an edit x-y, and make node-x and y-other."""
        needy = others[self.need(others, way) > (others == node)].tolist()
        made = ((x, y) for x, toggled in self.toggled.items() for y in toggled)
        pairs = np.array(list(islice(made, _DETOURS)), np.int64).reshape(-1, 2)
        pairs = pairs[self.network.has(*pairs.T) == (way < 0)]
        pairs = pairs[self.possible(node, pairs[:, 0], way)]
        for other in needy:
            for x, y in pairs[self.possible(other, pairs[:, 1], way)][:1]:
                self.edit(int(x), np.array([y]), -way)
                self.edit(node, np.array([x]), way)
                self.edit(other, np.array([y]), way)
                return True
        return False

    def _force(self, node: int, wanted: int, way: int) -> None:
        """Those who need the edit come first, and then those in the largest classes."""
        pool = self._shuffled if way > 0 else self.generator.permutation(self.neighbours(node))
        pool = pool[self.possible(node, pool, way)]
        order = np.lexsort((-self.classes[self.targets[pool]], -np.sign(self.need(pool, way))))
        self.edit(node, pool[order[:wanted]], way)

    def result(self) -> Network:
        made = [(x, y) for x, others in self.toggled.items() for y in others if x < y]
        keys = pair_keys(*np.array(made, np.int64).reshape(-1, 2).T)
        return Network(self.network.size, np.setxor1d(self.network.keys, keys, assume_unique=True))
