"""From the places of a large table's rows to the cells that they leave with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Ints
from reticent.engine.pieces import Piece
from reticent.engine.table import LargeTable
from reticent.engine.together import concatenated
from reticent.io.table import Column
from reticent.tables.generalize.job import Job
from reticent.tables.generalize.labels import Labelled, concatenate, label_nodes
from reticent.tables.generalize.meanings import discreet
from reticent.tables.large.linked import SIDE, sides_of
from reticent.tables.large.placing import KEPT, Placed, cell_field, ends_of

#: Whether a row is released, as 0 or 1.
IS_KEPT = "\0kept"
#: Before a column's name: its values beside its cells, and those without their bands and codes.
TRUE, UNCHANGED = "\0true ", "\0unchanged "


def with_cells(
    job: Job, cohorts: Sequence[Placed]
) -> tuple[LargeTable, dict[str, Labelled], dict[str, Ints]]:
    """All the rows; and for each quasi-identifier its cells, and how many released rows have each.

    A row that is not released has some other row's cell.
    """
    flags = Column.from_codes(IS_KEPT, ["0", "1"], np.arange(2)).weighted(np.ones(2, np.int64))
    tables = [each.table.adding(flags, [], lambda piece: piece.extra(KEPT)) for each in cohorts]
    labelled, counts = {}, {}
    for name in job.having("quasi"):
        numbers, parts, rows = zip(*(_label(job, each, name) for each in cohorts), strict=True)
        whole = discreet(job, name, concatenate(parts))
        places = np.split(np.arange(len(whole.codes)), np.cumsum(list(map(len, numbers)))[:-1])
        for n, placed in enumerate(cohorts):
            tables[n] = tables[n].beside(placed.table, name, TRUE + name)
            if name in placed.trees:
                column = whole.column(name, places[n]).weighted(np.ones(len(places[n]), np.int64))
                tables[n] = _looked_up(tables[n], column, _field(placed, name), numbers[n])
        labelled[name] = replace(whole, codes=np.zeros(0, np.int64))
        counts[name] = np.bincount(whole.codes, np.concatenate(rows)).astype(np.int64)
    return concatenated(tables), labelled, counts


def _field(placed: Placed, name: str) -> str:
    return cell_field(list(placed.trees).index(name))


def _looked_up(table: LargeTable, column: Column, field: str, numbers: Ints) -> LargeTable:
    return table.adding(column, [], lambda piece: np.searchsorted(numbers[:-1], piece.extra(field)))


def _label(job: Job, placed: Placed, name: str) -> tuple[Ints, Labelled, Ints]:
    """The numbers of the cells that are released, their texts, and their own table's rows."""
    if name not in placed.trees:
        none = np.zeros(1, np.int64)
        return none, Labelled([""], none, np.zeros(1), {}), none
    tree, field, stack = placed.trees[name], _field(placed, name), job.source.stack
    side = stack.part_of(name) if stack else None

    def count(piece: Piece) -> tuple[Ints, Ints, Ints]:
        kept = piece.extra(KEPT) > 0
        cells = piece.extra(field)[kept]
        found, rows = np.unique(cells, return_counts=True)
        if side is not None:
            own = cells[sides_of(piece)[kept] == side]
            rows = np.bincount(np.searchsorted(found, own), minlength=len(found))
        return found, rows, np.flatnonzero(np.bincount(piece.codes(name)[kept]))

    table = placed.table.select([name, SIDE] if stack else [name]).plain(field, KEPT)
    numbers, rows = np.zeros(0, np.int64), np.zeros(0, np.int64)
    released = np.zeros(len(tree.leaves), bool)
    for found, more, values in table.gather(count):
        numbers, same = np.unique(np.concatenate([numbers, found]), return_inverse=True)
        rows = np.bincount(same, np.concatenate([rows, more])).astype(np.int64)
        released[tree.leaf_of_value[values]] = True
    return numbers, label_nodes(tree, *ends_of(numbers, tree), released), rows
