"""Boxes as released cells. A cell depends on the cuts, never on what its own group holds."""

from collections.abc import Container
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.io.table import Column, group_codes
from reticent.privacy.cells import ANY, parse_cell, set_cell, value_cell
from reticent.privacy.schemes import MAX_SET
from reticent.tables.generalize.labels import Labelled, label_column
from reticent.tables.generalize.search.problem import Plan, Problem
from reticent.tables.generalize.targeted.scales import Grid, Scale
from reticent.tables.generalize.targeted.task import Boxes, Task


def label_boxes(
    task: Task, boxes: Boxes, only: Container[str] | None = None
) -> tuple[Ints, dict[str, Labelled]]:
    """The rows that are released, and each quasi-identifier's cells for them."""
    group = boxes.group[task.problem.counts.of_row]
    rows = np.flatnonzero(group >= 0)
    columns, group = {}, group[rows]
    for index, name in enumerate(task.problem.hierarchies):
        if only is not None and name not in only:
            continue
        if (leaves := task.scales[index].leaves) is None:
            columns[name] = _run_cells(task, boxes, index, name, group)
        else:
            ends = np.searchsorted(leaves, [boxes.low[index], boxes.high[index] + 1])
            plan = _node_plan(task.problem, boxes, name, ends[0], ends[1] - 1)
            columns[name] = label_column(task.problem, plan, name, group)
    return rows, columns


def _node_plan(problem: Problem, boxes: Boxes, name: str, first: Ints, last: Ints) -> Plan:
    """A plan for one column, given each group's first and last leaf."""
    tree = problem.hierarchies[name]
    nodes = np.where(last - first == len(tree.leaves) - 1, tree.root, tree.common(first, last))
    cells = np.broadcast_to(nodes, boxes.low.shape)
    return Plan(np.arange(len(boxes.group)), problem.counts.rows, boxes.group, cells, cells)


def _run_cells(task: Task, boxes: Boxes, index: int, name: str, group_of_row: Ints) -> Labelled:
    scale, column = task.scales[index], task.problem.counts.distinct[name]
    released = np.bincount(column.codes[boxes.group >= 0], minlength=len(scale.atom)) > 0
    groups = np.flatnonzero(np.bincount(group_of_row))
    low, high = boxes.low[index, groups], boxes.high[index, groups]
    of_group = np.zeros(groups[-1] + 1, np.int32)
    of_group[groups], first = group_codes([low, high], len(groups))
    cells: list[str] = []
    meanings: dict[str, Any] = {}
    for start, stop in zip(low[first].tolist(), high[first].tolist(), strict=True):
        inside = released & (scale.atom >= start) & (scale.atom <= stop)
        if stop - start == scale.size - 1:
            cells.append(ANY)
        elif scale.grid and start <= len(scale.grid.lines):
            cells.append(_range(scale, scale.grid, column, released, start, stop))
        else:
            cells.append(_set([column.values[n] for n in np.flatnonzero(inside)], meanings))
    below = np.append(0, np.cumsum(np.bincount(scale.atom)))
    losses = (below[high[first] + 1] - below[low[first]] - 1) / max(len(scale.atom) - 1, 1)
    return Labelled(cells, of_group[group_of_row], losses, meanings)


def _set(members: list[str], meanings: dict[str, Any]) -> str:
    """A set's cell. A long one joins ``meanings``."""
    if len(members) <= MAX_SET:
        return set_cell(members) if len(members) > 1 else value_cell(members[0])
    # The brackets keep it apart from every value, in which they would be escaped.
    cell = f"[set {len(meanings) + 1}]"
    meanings[cell] = {"values": members}
    return cell


def _range(scale: Scale, grid: Grid, column: Column, released: Bools, start: int, stop: int) -> str:
    outer = grid.span(released & (scale.atom <= len(grid.lines)))
    first = grid.lines[start - 1] if start else outer[0]
    last = grid.lines[stop] - 1 if stop < len(grid.lines) else outer[1]
    text = grid.cell(first, last)
    if first == last and (cell := parse_cell(text)).low == cell.high:
        spellings = np.flatnonzero(released & (scale.atom == start))
        return column.values[spellings[0]] if len(spellings) == 1 else text
    return text
