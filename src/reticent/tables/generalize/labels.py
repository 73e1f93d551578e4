"""A plan's nodes as released cells, with each cell's loss and meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.io.table import Column, group_codes
from reticent.privacy.cells import parse_cell
from reticent.privacy.hierarchy import Hierarchy
from reticent.tables.generalize.search.problem import Plan, Problem


@dataclass(frozen=True)
class Labelled:
    """Row ``i`` gets ``cells[codes[i]]``. Cells may repeat."""

    cells: Sequence[str]
    codes: Ints
    #: Each cell's loss.
    losses: Floats
    #: The meaning of each cell that does not explain itself.
    meanings: Mapping[str, Any]

    def column(self, name: str, order: Ints) -> Column:
        return Column.from_codes(name, self.cells, self.codes[order])

    def exact(self) -> Bools:
        """Which cells are the values themselves."""
        return np.array([parse_cell(cell, self.meanings).kind == "value" for cell in self.cells])


def label_column(problem: Problem, plan: Plan, name: str, group_of_row: Ints) -> Labelled:
    index, tree = list(problem.hierarchies).index(name), problem.hierarchies[name]
    kept = plan.group >= 0
    released = np.zeros(len(tree.leaves), bool)
    released[tree.leaf_of_value[problem.counts.distinct[name].codes[plan.combination[kept]]]] = True
    groups = np.flatnonzero(np.bincount(plan.group[kept]))
    labelled = label_nodes(tree, plan.low[index, groups], plan.high[index, groups], released)
    of_group = np.zeros(groups[-1] + 1, np.int32)
    of_group[groups] = labelled.codes
    return replace(labelled, codes=of_group[group_of_row])


def label_nodes(tree: Hierarchy, low: Ints, high: Ints, released: Bools) -> Labelled:
    """The cell for each run of nodes. It names only the leaves that are ``released``."""
    codes, first = group_codes([low, high], len(low))
    cells, meanings = [], []
    for start, stop in zip(low[first].tolist(), high[first].tolist(), strict=True):
        cell, meaning = tree.label(start, released)
        if start != stop:
            cell = cell.partition("..")[0] + ".." + tree.label(stop, released)[0].partition("..")[2]
        cells.append(cell)
        exact = {"values": [tree.leaves[start]]} if tree.level[start] == 0 else None
        meanings.append((cell, meaning, exact))
    losses = tree.loss_between(low[first], high[first])
    explained = merge_meanings([{cell: meaning} for cell, meaning, _ in meanings if meaning])
    # A hierarchy may spell a label like one of its values, and the cell then stands for both.
    alike = [{cell: exact} for cell, _, exact in meanings if exact and cell in explained]
    return Labelled(cells, codes, losses, merge_meanings([explained, *alike]))


def merge_meanings(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One label used for several nodes means any of their values."""
    merged: dict[str, Any] = {}
    for part in parts:
        for cell, meaning in part.items():
            known = merged.setdefault(cell, meaning)
            if "values" in known:
                values = sorted({*known["values"], *meaning.get("values", ())})
                merged[cell] = {**meaning, **known, "values": values}
    return dict(sorted(merged.items()))


def concatenate(parts: Sequence[Labelled]) -> Labelled:
    offsets = np.cumsum([0, *(len(part.cells) for part in parts)])
    return Labelled(
        [cell for part in parts for cell in part.cells],
        np.concatenate([part.codes + at for part, at in zip(parts, offsets, strict=False)]),
        np.concatenate([part.losses for part in parts]),
        merge_meanings([part.meanings for part in parts]),
    )
