"""The people whom a task mines, whether the parties hold different rows or different columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.core.errors import GuaranteeError
from reticent.io.table import Column
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.disclosure import Headcount
from reticent.joint.tasks.mining.arithmetic import Matrix
from reticent.joint.tasks.partitions import Block, ByColumns, ByRows
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.terms.schema import Field
from reticent.mining.attributes import Attribute
from reticent.mining.reading import plain_evidence
from reticent.mining.scores import Feature
from reticent.mining.tree import Node

ROWS = Opening("rows", "how many rows each party brings", "everyone", "check")
PLENTY = Opening("plenty", "whether there are enough people to learn from", "everyone", "check")


def filled(column: Column) -> Bools:
    """Which rows have a value. Numbers tell without being sorted."""
    return ~(np.isnan(column.numbers) if column.kind == "number" else column.missing[column.codes])


def only(column: Column, rows: Ints) -> Column:
    """Some rows, in rising order. A whole column is kept, with all that is known of it."""
    return column if len(rows) == len(column) else column.take(rows)


@dataclass(frozen=True)
class People:
    """By rows, this party's own people. By columns, the common ones, in one order at all parties.

    A column that this party lacks reads as zeros, which the engine never uses.
    """

    run: Run
    #: Every column of the task. By columns, each names its holder.
    fields: Mapping[str, Field]
    #: This party's columns, for just these people.
    columns: Mapping[str, Column]
    #: Where each is in this party's table.
    rows: Ints
    split: ByColumns | None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def most(self) -> int:
        """A public bound on the number of people at all parties."""
        agreement = self.run.agreement
        return len(self) if self.split else agreement.max_rows * len(agreement.holders)

    def take(self, chosen: Bools) -> "People":
        places = np.flatnonzero(chosen)
        columns = {name: only(column, places) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[places])

    def present(self, name: str) -> Bools:
        if (column := self.columns.get(name)) is None:
            return np.zeros(len(self), bool)
        return filled(column)

    def steps(self, name: str) -> Ints:
        """A number's steps above its lower bound."""
        if name not in self.columns:
            return np.zeros(len(self), np.int64)
        return self.fields[name].steps(self.columns[name])[0] - self.fields[name].low

    def bins(self, attribute: Attribute) -> Ints:
        if attribute.name not in self.columns:
            return np.zeros(len(self), np.int64)
        return plain_evidence(attribute, self.columns[attribute.name]).codes

    def values(self, features: Sequence[Feature]) -> Floats:
        found = np.zeros((len(self), len(features)))
        for place, feature in enumerate(features):
            if feature.column in self.columns:
                found[:, place] = feature.of(self.columns[feature.column])
        return found

    def by_holder(self, names: Sequence[str]) -> dict[str, list[int]]:
        """The places of each holder's columns. By rows there is one entry, with no name."""
        places: dict[str, list[int]] = {}
        for place, name in enumerate(names):
            places.setdefault(self.fields[name].holder, []).append(place)
        return places

    def own(self, values: Array, holder: str, low: float, high: float) -> Any:
        """A holder's values for each person: plain by rows, and shared by columns."""
        if not self.split:
            return values
        kind = float if values.dtype.kind == "f" else int
        party = self.run.party
        return party.input(values, holder, bounds=(low, high), shape=values.shape, dtype=kind)

    def total(self, values: Any, high: float, real: bool = False) -> Shared:
        """The sum, over everyone, of what came from ``own`` and lies from 0 to ``high``."""
        total: Shared = values.sum(0)
        if self.split:
            return total.assume(0, high * len(self))
        bounds = 0, high * self.run.agreement.max_rows
        kind = float if real else int
        return self.run.party.total(total, bounds=bounds, shape=np.shape(total), dtype=kind)

    def headcount(self, label: str, own: Ints, holder: str) -> Headcount:
        """From counts of this party's people or, by columns, those that the ``holder`` made."""
        run = self.run
        if not self.split:
            return Headcount.of_holders(run.counts(own), run.subtracting(label))
        bounds = 0, len(self)
        return Headcount.of(run.party.input(own, holder, bounds=bounds, shape=np.shape(own)))

    def require(self, label: str, least: int, having: str | None = None) -> None:
        """Stop unless the figure can rest on so many people, perhaps ``having`` some column."""
        count = len(self) if having is None else int(self.present(having).sum())
        holder = self.fields[having or next(iter(self.fields))].holder
        people = self.headcount(label, np.array(count), holder)
        if not self.run.require(PLENTY.label, people, least):
            value = f"a {having}" if having else "every value"
            others = " besides each learner's own" if len(people.ways) > 1 else ""
            raise GuaranteeError(
                f"This needs at least {least:,} people with {value}{others}, or the result would "
                "give their rows away. Bring more, or use fewer ``columns``."
            )

    def cross(self, left: Sequence[Block], right: Sequence[Block]) -> Shared:
        split = self.split.aligned(len(self)) if self.split else ByRows(self.run)
        return split.cross(left, right)

    def reach(
        self, attributes: Sequence[Attribute], bins: Sequence[Ints], nodes: Sequence[Node]
    ) -> dict[str, Bools]:
        """For each holder with a condition, who meets its conditions for each node."""
        passed: dict[str, Bools] = {}
        for place, node in enumerate(nodes):
            for index, allowed in sorted(node.box.items()):
                holder = self.fields[attributes[index].name].holder
                if holder not in passed:
                    passed[holder] = np.ones((len(self), len(nodes)), bool)
                passed[holder][:, place] &= allowed[bins[index]]
        return passed

    def all_of(self, flags: Iterable[tuple[str, Bools]]) -> Any:
        """1 where every holder's flag holds, and else 0. At least one holder must have flags."""
        first, *others = (self.own(own.astype(np.int8), holder, 0, 1) for holder, own in flags)
        return math.prod(others, start=first)

    def sizes(self, label: str = ROWS.label) -> dict[int, int]:
        """By rows, everyone learns how many people each holder has here."""
        return self.run.sizes(label, len(self))

    def matrix(self, values: Floats, names: Sequence[str], places: int, sizes: Any) -> Matrix:
        """Everyone's values, from -1 to 1, with so many binary places. ``names`` are their columns.

        By rows it needs ``sizes``. By columns, each holder's columns must stand together.
        """
        party, unit = self.run.party, 1 << places
        raw = np.rint(values * unit).astype(np.int64)

        def block(own: Ints, holder: int | str, rows: int) -> Shared:
            shared = party.input(own, holder, bounds=(-unit, unit), shape=(rows, own.shape[1]))
            return shared.with_fraction(places)

        if not self.split:
            return Matrix([block(raw, holder, rows) for holder, rows in sizes.items() if rows], 0)
        groups = self.by_holder(names).items()
        return Matrix([block(raw[:, own], holder, len(self)) for holder, own in groups], 1)

    def stacked(self, values: Ints, name: str, high: int, sizes: Any) -> Shared:
        """Everyone's whole numbers that go with one column, in the order of ``matrix``."""
        party = self.run.party
        holders = {self.fields[name].holder: len(self)} if self.split else sizes
        return concatenate(
            [
                party.input(values, holder, bounds=(0, high), shape=(rows, *values.shape[1:]))
                for holder, rows in holders.items()
                if rows
            ]
        )
