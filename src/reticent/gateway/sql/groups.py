"""The rows that a statement selects, each in its group."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.gateway.rows import MERGED, Rows
from reticent.gateway.sql.demand import Summary
from reticent.gateway.sql.evaluate import evaluate
from reticent.gateway.sql.nodes import Node
from reticent.gateway.values import is_null, places, ranks, to_list
from reticent.io.table import group_codes


def values_of(node: Node, rows: Rows) -> Any:
    known = {
        part: rows.values(part if part in rows.columns else part.value)
        for part in set(node.walk(rows.columns))
        if part.op == "column" or part in rows.columns
    }
    return evaluate(node, known, len(rows))


@dataclass(frozen=True)
class Groups:
    rows: Rows
    of_row: Ints
    #: Each group's key, in the keys' own order: never in that of the rows.
    keys: Sequence[tuple[Any, ...]]

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Ints | Bools) -> "Groups":
        return Groups(self.rows.take(rows), self.of_row[rows], self.keys)

    def only(self, kept: Bools) -> "Groups":
        within = self.take(kept[self.of_row])
        keys = [self.keys[group] for group in np.flatnonzero(kept).tolist()]
        return Groups(within.rows, (np.cumsum(kept) - 1)[within.of_row], keys)

    def subject(self, node: Node) -> Floats:
        """What an aggregate reads. Of a text, only whether it is NULL; of merged rows, the mean."""
        if (total := Summary("sum", (node,))) in self.rows.columns:
            return self.rows.numbers(total) / self.rows.numbers(MERGED)
        values = values_of(node, self.rows)
        return np.where(is_null(values), np.nan, 0) if node.kind == "text" else values

    def covariance(self, *subjects: Node) -> Floats | float:
        """Of two subjects, within each merged row."""
        summary = Summary("covariance", subjects)
        return self.rows.numbers(summary) if summary in self.rows.columns else 0.0

    def sizes(self) -> Ints:
        """The rows in each group."""
        return np.bincount(self.of_row, self.rows.counts, len(self)).astype(np.int64)

    def capped(self, most: float) -> "Groups":
        """A random ``most`` of each person's rows."""
        rows, kept = self.rows.capped(most)
        groups = Groups(rows, self.of_row, self.keys)
        return groups if kept is None else groups.take(kept)

    def distinct(self, *subjects: Node) -> "Groups":
        """One row for each person, group and value other than NULL."""
        firsts = self._firsts([self.rows.people], subjects)
        if self.rows.counts is None:
            return firsts
        return Groups(firsts.rows.counted(1), firsts.of_row, self.keys)

    def distinct_counts(self, subject: Node) -> Ints:
        return np.bincount(self._firsts([], [subject]).of_row, minlength=len(self))

    def _firsts(self, parts: list[Ints], subjects: Sequence[Node]) -> "Groups":
        columns = [values_of(subject, self.rows) for subject in subjects]
        first = group_codes([self.of_row, *parts, *map(ranks, columns)], len(self.of_row))[1]
        for column in columns:
            first = first[~is_null(column[first])]
        return self.take(first)

    def members(self) -> tuple[Ints, Ints]:
        """Each person once for each of their groups: the people, and the groups."""
        pairs = np.sort(self.rows.people.astype(np.int64) * len(self) + self.of_row)
        return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(len(self), 1))


def selected(where: Node | None, rows: Rows) -> Rows:
    return rows.take(values_of(where, rows) == 1) if where else rows


def observed_groups(keys: Sequence[Node], rows: Rows) -> Groups:
    """By the keys that the rows hold, which are themselves private."""
    if not keys:
        return Groups(rows, np.zeros(len(rows), np.int64), [()])
    columns = [values_of(key, rows) for key in keys]
    of_row, first = group_codes([ranks(column) for column in columns], len(rows))
    return Groups(rows, of_row, list(zip(*(to_list(c[first]) for c in columns), strict=True)))


def listed_groups(keys: Sequence[Node], rows: Rows, lists: Sequence[list[Any]]) -> Groups:
    """By every mix of public keys. NULL also stands for any value that is not listed."""
    of_row = np.zeros(len(rows), np.int64)
    for key, listed in zip(keys, lists, strict=True):
        of_row = of_row * (len(listed) + 1) + places(values_of(key, rows), listed) % (
            len(listed) + 1
        )
    return Groups(rows, of_row, list(product(*([*listed, None] for listed in lists))))
