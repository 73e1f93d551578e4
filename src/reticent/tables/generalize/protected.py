"""A table that has passed its checks, and what its summary needs to know of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import numpy as np

from reticent.core.arrays import Ints
from reticent.io.table import Table
from reticent.privacy.conclusions import Conclusions, check_paired
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.treatment import Generalized
from reticent.tables.kept import share_alone
from reticent.tables.verify import Groups

Found = TypeVar("Found")


@dataclass(frozen=True)
class Census:
    """What the verifier counted in a table's groups. Those of a table's parts add up."""

    groups: int
    rows: int
    people: int
    k: int
    #: The sum of each group's rows, squared.
    squares: int

    @classmethod
    def of(cls, groups: Groups) -> "Census":
        sizes = zip(*np.unique(groups.rows, return_counts=True), strict=True)
        squares = sum(int(size) ** 2 * int(count) for size, count in sizes)
        return cls(len(groups), int(groups.rows.sum()), int(groups.people.sum()), groups.k, squares)

    def __add__(self, other: "Census") -> "Census":
        sums = {name: value + vars(other)[name] for name, value in vars(self).items()}
        return Census(**{**sums, "k": min(self.k, other.k)})


@dataclass(frozen=True)
class Protected:
    job: Job
    generalized: Generalized
    #: The released rows, with the columns that the verifier needs and that never leave.
    checked: Table
    census: Census
    notes: Sequence[str] = ()
    #: Where a table is decomposed, these leave, and ``table``, which is their true join, never.
    projections: Sequence[Table] = ()

    @property
    def table(self) -> Table:
        """What leaves, once the release has shuffled it; for linked tables, still as a stack."""
        return self.checked.select(self.job.released)

    @property
    def analyzed(self) -> list[str]:
        """The released columns that an analyst would compute with."""
        return self.job.having("quasi", "sensitive", "keep")

    def split(self) -> dict[str, Table]:
        """Linked tables, each by its name."""
        assert self.job.source.stack is not None
        return self.job.source.stack.split(self.table, self.generalized.rows)

    def conclusions(self) -> Conclusions | None:
        """Whether regressions on the cells agree with the source's; for linked tables, on each."""
        job, rows, stack = self.job, self.generalized.rows, self.job.source.stack
        labels = {name: cells.meanings for name, cells in self.generalized.columns.items()}
        if self.projections:
            return None
        if stack is None:
            return check_paired(job.unchanged, self.table.select(self.analyzed), rows, labels)
        found = []
        for part, columns in enumerate(stack.names.values()):
            names = [n for n in columns.values() if n in self.analyzed and n != stack.person]
            own, kept = np.flatnonzero(stack.part_of_row == part), stack.part_of_row[rows] == part
            sides = (
                job.unchanged.select(names).take(own),
                self.table.select(names).take(np.flatnonzero(kept)),
            )
            found.append(check_paired(*sides, own.searchsorted(rows[kept]), labels))
        checked = list(filter(None, found))
        return reduce(Conclusions.__add__, checked) if checked else None

    def cell_counts(self, name: str) -> tuple[Ints, int]:
        """The released rows with each of a quasi-identifier's cells, and its table's rows."""
        stack, labelled = self.job.source.stack, self.generalized.columns[name]
        codes, total = labelled.codes, len(self.job.table)
        if stack:
            own = stack.part_of_row == stack.part_of(name)
            codes, total = codes[own[self.generalized.rows]], int(own.sum())
        return np.bincount(codes, minlength=len(labelled.cells)), total

    def singled_out(self, *names: str) -> float:
        """The share of people who are alone in their group with some value of these columns."""
        job, beside = self.job, self.projections[0] if self.projections else self.table
        known = [*(quasi for quasi in job.having("quasi") if quasi in beside.names), *names]
        owner = job.people.of_row[self.generalized.rows] if job.people else None
        return share_alone(self.table, known, owner)

    def on_sample(self, rows: int, work: Callable[[Table], Found]) -> Found:
        """The result of some work on at most about so many of the job's rows."""
        table = self.job.table
        if len(table) > rows:
            table = table.take(np.random.default_rng(0).choice(len(table), rows, replace=False))
        return work(table)
