"""Shared counts as the tree grower's source. Only each node's chosen split is opened."""

from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.joint.engine.functions import log
from reticent.joint.engine.ordering import argmax, where
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.tasks.disclosure import Headcount, enough
from reticent.joint.tasks.figures import ring_for
from reticent.joint.tasks.mining.encoding import classes_of
from reticent.joint.tasks.mining.people import People
from reticent.joint.tasks.partitions import product
from reticent.joint.terms.agreement import Agreement
from reticent.mining.attributes import Attribute
from reticent.mining.reading import MAX_CLASSES
from reticent.mining.tree import Node, Split

#: A target that is a number is rounded to this many bits of its range.
_TARGET_BITS = 16
#: Elements of one step, which bounds its memory.
_BATCH = 1 << 22
_NODES = 64


def tree_ring(agreement: Agreement, numeric: bool) -> int:
    """Two gains are compared as fractions, which takes the sixth power of a count."""
    most = agreement.max_rows * len(agreement.holders)
    return max(128, ring_for((4**_TARGET_BITS if numeric else MAX_CLASSES) * most**6 // 32))


class Tallies:
    """Sums of outcomes by node and bin. Outcomes are classes, or else 1 and the target's number."""

    def __init__(self, people: People, attributes: Sequence[Attribute], target: str) -> None:
        self.people, self.attributes, self.field = people, attributes, people.fields[target]
        self.bins = [people.bins(attribute) for attribute in attributes]
        self.starts = np.cumsum([0, *(attribute.size for attribute in attributes)])
        span = self.field.high - self.field.low
        self.shift = max(0, span.bit_length() - _TARGET_BITS)
        self.high = span >> self.shift or 1
        if self.field.categories:
            classes = classes_of(self.field)
            self.outcomes: Ints = np.eye(classes.size, dtype=np.int8)[people.bins(classes), :-1]
        else:
            self.outcomes = np.c_[people.present(target), people.steps(target) >> self.shift]

    def at(self, nodes: Sequence[Node]) -> Shared:
        """Of shape (holders, nodes, outcomes, the bins of all attributes).

        By columns the people are nobody's own, and the first axis has one place.
        """
        passed = self.people.reach(self.attributes, self.bins, nodes)
        if self.people.split:
            return self._across_columns(passed, len(nodes))[None]
        tallies = np.zeros((len(nodes), self.outcomes.shape[1], self.starts[-1]), np.int64)
        for place, tally in enumerate(tallies):
            rows = np.flatnonzero(passed[""][:, place]) if passed else slice(None)
            outcomes = self.outcomes[rows].T.astype(float)
            for bins, start, end in zip(self.bins, self.starts, self.starts[1:], strict=False):
                here = bins[rows]
                tally[:, start:end] = [np.bincount(here, own, end - start) for own in outcomes]
        run = self.people.run
        bounds = 0, self.high * run.agreement.max_rows
        return stack(run.party.inputs(tallies, bounds=bounds, shape=tallies.shape))

    def _across_columns(self, passed: dict[str, Bools], nodes: int) -> Shared:
        people, owner = self.people, self.field.holder
        groups = people.by_holder([attribute.name for attribute in self.attributes])
        step = max(1, _BATCH // max(nodes * self.outcomes.shape[1], int(self.starts[-1])))
        sums = []
        for start in range(0, len(people), step):
            rows = slice(start, start + step)
            outcomes = self.outcomes[rows, None]
            reached = passed[owner][rows] if owner in passed else np.ones((1, nodes), bool)
            weights = people.own(outcomes * reached[..., None], owner, 0, self.high)
            if others := [(h, own[rows, :, None]) for h, own in passed.items() if h != owner]:
                weights = weights * people.all_of(others)
            weights = weights.reshape(len(outcomes), -1)
            parts = [
                product(people.own(self._marks(own, rows), holder, 0, 1), weights)
                for holder, own in groups.items()
            ]
            sums.append(concatenate(parts))
        order = [np.arange(*self.starts[n : n + 2]) for own in groups.values() for n in own]
        tallies = stack(sums).sum(0)[np.argsort(np.concatenate(order))]
        return tallies.T.reshape(nodes, self.outcomes.shape[1], -1)

    def _marks(self, indexes: Sequence[int], rows: slice) -> Bools:
        sizes = [np.arange(self.attributes[n].size)[:, None] for n in indexes]
        return np.vstack([s == self.bins[n][rows] for s, n in zip(sizes, indexes, strict=True)])


class SharedSource:
    """A number splits at a cut, with missing values above it, and a category against the rest."""

    def __init__(self, tallies: Tallies, least: int, criterion: str = "gini") -> None:
        self.attributes, self._tallies, self._run = tallies.attributes, tallies, tallies.people.run
        self._least, self._criterion = least, criterion
        self._numeric, self._most = not tallies.field.categories, tallies.people.most
        self._candidates = [
            Split(index, (np.less_equal if a.ordered else np.equal)(np.arange(a.size), place))
            for index, a in enumerate(self.attributes)
            for place in range(a.size - 1)
        ]
        self._learners = [] if tallies.people.split else self._run.subtracting("splits")
        #: For each node, by holder, outcome and bin.
        self._counts = {1: tallies.at([Node()])[:, 0]}
        self._totals = {1: self._bounded(self._whole(self._counts[1]).sum(0))}

    def best_splits(self, level: Sequence[Node]) -> list[Split | None]:
        batches = (level[start : start + _NODES] for start in range(0, len(level), _NODES))
        return [split for batch in batches for split in self._choose(batch)]

    def class_weights(self, leaves: Sequence[Node]) -> Floats:
        """1 for the commonest class, or else the mean. Zeros outside the opening's audience."""
        totals, field = stack([self._totals[leaf.number] for leaf in leaves]), self._tallies.field
        if not self._numeric:
            winners, classes = self._run.open("leaves", argmax(totals)), totals.shape[1]
            return np.zeros(totals.shape) if winners is None else np.eye(classes)[winners]
        sizes = self._sizes(totals)
        # Half a step more, so that the mean is rounded and not cut.
        sums = totals[:, 1] * (2 << self._tallies.shift) + sizes * (1 << self._tallies.shift)
        steps = np.minimum(self._run.open("leaves", sums // (sizes * 2)) + field.low, field.high)
        return np.asarray(steps[:, None] / 10**field.decimals)

    def _choose(self, nodes: Sequence[Node]) -> list[Split | None]:
        counts = self._count(nodes)
        lefts = self._left_sides(counts)
        left = self._bounded(lefts.sum(0))
        whole = stack([self._totals[node.number] for node in nodes])[..., None]
        sizes, size = self._sizes(left), self._sizes(whole)
        rest = (size - sizes).assume(0, self._most)
        sides = stack([lefts, self._bounded(self._whole(counts)[..., None] - lefts)], 1)
        people = Headcount.of_holders(self._sizes(sides.moveaxis(3, 1)), self._learners)
        people = people.with_ways(people.ways.assume(0, self._most))
        allowed = enough(people, self._least).all(0)
        if self._criterion == "entropy":
            best = _best_by_entropy(left, whole, allowed)
        else:
            told = slice(1, 2) if self._numeric or left.shape[1] == 2 else slice(None)
            gaps = left[:, told] * size[:, None] - sizes[:, None] * whole[:, told]
            reach = self._tallies.high * self._most**2 // 4 + 1
            gaps = gaps.assume(-reach, reach)
            balance = (sizes * rest).assume(0, self._most**2 // 4 + 1)
            best = _largest_fraction((gaps * gaps).sum(1).kept(allowed), where(allowed, balance, 1))
        chosen = self._run.open("splits", best).tolist()
        for place, (node, number) in enumerate(zip(nodes, chosen, strict=True)):
            if number:
                side = left[place, :, number - 1]
                self._totals[2 * node.number] = side
                self._totals[2 * node.number + 1] = self._bounded(whole[place, :, 0] - side)
        return [self._candidates[number - 1] if number else None for number in chosen]

    def _count(self, nodes: Sequence[Node]) -> Shared:
        """A right child's counts are its parent's less its sibling's."""
        if lefts := [node for node in nodes if node.number % 2 == 0]:
            counts = self._tallies.at(lefts)
            for place, node in enumerate(lefts):
                self._counts[node.number] = counts[:, place]
                rest = self._counts.pop(node.number // 2) - counts[:, place]
                self._counts[node.number + 1] = self._bounded(rest)
        return stack([self._counts[node.number] for node in nodes], 1)

    def _whole(self, counts: Shared) -> Shared:
        return counts[..., : self.attributes[0].size].sum(-1)

    def _left_sides(self, counts: Shared) -> Shared:
        parts = []
        for start, attribute in zip(self._tallies.starts, self.attributes, strict=False):
            own = counts[..., start : start + attribute.size - 1]
            parts.append(own @ np.tri(own.shape[-1], dtype=int).T if attribute.ordered else own)
        return self._bounded(concatenate(parts, -1))

    def _bounded(self, sums: Shared) -> Shared:
        return sums.assume(0, self._most * self._tallies.high)

    def _sizes(self, sums: Shared) -> Shared:
        return (sums[:, 0] if self._numeric else sums.sum(1)).assume(0, self._most)


def _largest_fraction(above: Shared, below: Shared) -> Shared:
    """For each node, the place from 1 of its first largest fraction, or 0 if none is above zero."""
    nodes, count = above.shape
    places = above.coerced(np.tile(np.arange(1, count + 1), (nodes, 1)))
    none = above.coerced(np.tile([0, 1, 0], (nodes, 1, 1)))
    rows = concatenate([none, stack([above, below, places], -1)], 1)
    while (count := rows.shape[1]) > 1:
        early, late = rows[:, : count - 1 : 2], rows[:, 1::2]
        tops = stack([late[..., 0], early[..., 0]]).assume(0, above.high)
        crossed = tops * stack([early[..., 1], late[..., 1]]).assume(0, below.high)
        winners = where((crossed[0] > crossed[1])[..., None], late, early)
        rows = concatenate([winners, rows[:, count // 2 * 2 :]], 1)
    return rows[:, 0, 2].assume(0, above.shape[1])


def _best_by_entropy(left: Shared, whole: Shared, allowed: Flags) -> Shared:
    """Information gain, as in ID3. It is rounded, so equal gains are told apart by chance."""
    sides = concatenate([left, (whole - left).assume(0, whole.high), whole], -1)
    counts = concatenate([sides, sides.sum(1)[:, None]], 1)
    terms = counts * log(counts)
    purity, count = terms[:, :-1].sum(1) - terms[:, -1], left.shape[-1]
    gains = (purity[:, :count] + purity[:, count:-1] - purity[:, -1:]).kept(allowed)
    rounding = counts[:, -1, -1:] * 2.0**-26 + 1e-6
    return argmax(concatenate([rounding, gains], 1))
