"""What a search is given, and the plan that it returns. Both are plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.io.table import Column, Counts
from reticent.privacy.hierarchy import Hierarchy
from reticent.privacy.models import Model

if TYPE_CHECKING:
    from reticent.tables.generalize.search.tally import Rules, Tally


@dataclass(frozen=True)
class Problem:
    counts: Counts
    #: For each quasi-identifier, a hierarchy fitted to its column in ``counts``.
    hierarchies: Mapping[str, Hierarchy]
    models: Sequence[Model]
    #: How much each quasi-identifier's loss counts. They sum to 1.
    weights: Floats
    #: The most rows that may be left out.
    suppress: int = 0
    #: The column that tells people apart, where some have several rows.
    person: str | None = None
    #: Whether all of a person's rows must share a group.
    linked: bool = False
    #: The lowest level of some columns: by choice, or since ``counts`` tell no finer ones apart.
    floors: Mapping[str, int] = field(default_factory=dict)
    #: For a part of a table: the whole one's people by value, for each relative model.
    whole: Mapping[Model, Column] = field(default_factory=dict)

    @cached_property
    def rows(self) -> int:
        return int(self.counts.rows.sum())

    @cached_property
    def counters(self) -> "tuple[Tally, Rules]":
        # Numba loads here, so not before the input has been read and found sound.
        from reticent.tables.generalize.search.counters import build_counters

        return build_counters(self.counts, self.models, self.person, self.whole)

    @cached_property
    def owner(self) -> Ints | None:
        """Whose each combination is, where a person's rows must stay together."""
        return self.counts.distinct[self.person].codes if self.linked and self.person else None

    @cached_property
    def nodes(self) -> Ints:
        """For each column and combination, the lowest node that it may be released under."""
        nodes = np.empty((len(self.hierarchies), len(self.counts.rows)), np.int32)
        for row, (name, hierarchy) in zip(nodes, self.hierarchies.items(), strict=True):
            floor = self.floors.get(name, 0)
            lowest = hierarchy.paths[floor, hierarchy.leaf_of_value]
            row[:] = lowest[self.counts.distinct[name].codes]
            if self.owner is not None:
                row[:] = enclosing(hierarchy, row, self.owner, floor)[self.owner]
        return nodes


def enclosing(hierarchy: Hierarchy, nodes: Ints, group: Ints, floor: int = 0) -> Ints:
    """For each group, the lowest node above all of its nodes."""
    low, high = np.full(group.max() + 1, len(hierarchy.leaves) - 1), np.zeros(group.max() + 1, int)
    np.minimum.at(low, group, hierarchy.first[nodes])
    np.maximum.at(high, group, hierarchy.last[nodes])
    return hierarchy.common(low, high, floor)


@dataclass(frozen=True)
class Plan:
    """Shares out each combination's rows among groups, and gives each group its cells.

    Part ``p`` is ``rows[p]`` rows of ``combination[p]``, in ``group[p]``; group -1 is suppressed.
    """

    combination: Ints
    rows: Ints
    group: Ints
    #: For each column and group, the first and last node of its cell. They differ only in a range.
    low: Ints
    high: Ints
    #: What the search adds to the summary's facts.
    facts: Mapping[str, Any] = field(default_factory=dict)
