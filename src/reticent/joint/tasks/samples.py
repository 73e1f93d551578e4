"""A column's values beside their groups, as shared totals and headcounts for each group."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from reticent.core.arrays import Array, Bools, Ints
from reticent.joint.engine.secret import stack
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.tasks import disclosure
from reticent.joint.tasks.disclosure import Headcount
from reticent.joint.tasks.run import Run
from reticent.joint.terms.schema import Field


@dataclass(frozen=True)
class Sample:
    """Whoever holds a value also holds its group. ``values`` are this party's present ones."""

    run: Run
    group_count: int
    values: Ints
    groups: Ints
    #: With split columns, the groups that are withheld in every figure. The parties then know how
    #: many people there are in all, and none has people of its own.
    withheld: Flags | None

    def sums(self, addends: Array, low: int, high: int) -> Shared:
        """One addend for each value, from ``low`` to ``high``. Shape (groups,)."""
        kind: Any = np.int64 if max(-low, high) * len(addends) < 2**63 else object
        own = np.zeros(self.group_count, kind)
        np.add.at(own, self.groups, addends.astype(kind))
        rows = self.run.agreement.max_rows
        return self.run.party.total(own, bounds=(rows * min(low, 0), rows * high), shape=own.shape)

    def counts(self, label: str, codes: Ints, width: int) -> Headcount:
        """One code for each value. Shape (groups, width)."""
        own = np.bincount(self.groups * width + codes, minlength=self.group_count * width)
        return self._headcount(label, own.reshape(-1, width))

    def below(self, label: str, pivots: Ints) -> Headcount:
        """How many of a group's values are below each pivot in its row."""
        parts = zip(self._by_group, pivots, strict=True)
        return self._headcount(label, np.array([np.searchsorted(*part) for part in parts]))

    def people(self, label: str) -> Headcount:
        counts = self.counts(label, np.zeros_like(self.values), 1)
        return counts.with_ways(counts.ways[..., 0])

    def counts_shown(self, people: Headcount) -> Flags:
        if self.withheld is None:
            return disclosure.enough(people, self.run.least)
        return disclosure.beside_total(people, self.run.least, self.withheld)

    def sums_shown(self, label: str, field: Field, people: Headcount, counted: Flags) -> Flags:
        """Of the groups that are ``counted``, those whose sum does not rest on a few."""
        run = self.run
        own = disclosure.commonest_values(self.values - field.low, self.groups, self.group_count)
        unusual = disclosure.unusual_among_holders(
            run.party, own, run.agreement.max_rows, field.high - field.low, self._learners(label)
        )
        return counted & disclosure.enough(unusual, run.least)

    def for_quantiles(self) -> Self:
        return self

    @cached_property
    def _by_group(self) -> list[Ints]:
        order = np.lexsort((self.values, self.groups))
        ends = np.searchsorted(self.groups[order], np.arange(1, self.group_count))
        return np.split(self.values[order], ends)

    def _learners(self, label: str) -> list[int]:
        return self.run.subtracting(label) if self.withheld is None else []

    def _headcount(self, label: str, own: Ints) -> Headcount:
        return Headcount.of_holders(self.run.counts(own), self._learners(label))


@dataclass(frozen=True)
class CrossedSample(Sample):
    """One party holds the values, and another the groups of the same people."""

    holder: str
    #: At the holder, which of the people have a value.
    present: Bools
    #: Shape (groups, people): a one where the person is in the group.
    marks: Shared

    def sums(self, addends: Array, low: int, high: int) -> Shared:
        return (self.marks @ self._shared(addends[:, None], min(low, 0), high))[:, 0]

    def counts(self, label: str, codes: Ints, width: int) -> Headcount:
        return Headcount.of(self.marks @ self._shared(codes[:, None] == np.arange(width), 0, 1))

    def below(self, label: str, pivots: Ints) -> Headcount:
        under = (self._shared(self.values[:, None] < row, 0, 1) for row in pivots)
        return Headcount.of(stack([self.marks[group] @ own for group, own in enumerate(under)]))

    def sums_shown(self, label: str, field: Field, people: Headcount, counted: Flags) -> Flags:
        """The values' holder knows their total."""
        flags = disclosure.usual_flags(self.values, self.run.least)
        unusual = (self.marks @ self._shared(flags, 0, 1)).T
        ways = people.also(Headcount(unusual, (False,) * len(unusual)))
        return disclosure.beside_total(ways, self.run.least, ~counted)

    def for_quantiles(self) -> Self:
        """The holder would know whose value a quantile is, and so that person's group.

        So it first gives each run of at least the least count of values the run's middle one.
        """
        ordered, least = np.sort(self.values), max(self.run.least, 1)
        ends = [0]
        for end in np.flatnonzero(np.diff(ordered)) + 1:
            if min(end - ends[-1], len(ordered) - end) >= least:
                ends.append(int(end))
        if not len(ordered):
            return self
        starts = np.array(ends)
        middles = ordered[(starts + np.r_[starts[1:], len(ordered)] - 1) // 2]
        runs = np.searchsorted(ordered[starts], self.values, "right") - 1
        return replace(self, values=middles[runs])

    def _shared(self, rows: Array, low: int, high: int) -> Shared:
        own = np.zeros((len(self.present), rows.shape[1]), rows.dtype)
        own[self.present] = rows
        shape = self.marks.shape[1], rows.shape[1]
        return self.run.party.input(own, self.holder, bounds=(low, high), shape=shape)
