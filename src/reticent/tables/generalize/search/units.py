"""The units that local recoding places: single rows, bundles of like rows, or linked people."""

from dataclasses import dataclass

import numpy as np

from reticent.core.arrays import Ints
from reticent.io.table import group_codes
from reticent.tables.generalize.search.problem import Problem
from reticent.tables.generalize.search.tally import Tally

_STRATA_PER_COLUMN = 16


@dataclass(frozen=True)
class Units:
    #: Each part is so many rows of one combination, and belongs to one unit.
    combination: Ints
    rows: Ints
    unit: Ints
    #: One combination of each unit.
    sample: Ints
    tally: Tally


def make_units(problem: Problem) -> Units:
    combination, rows = np.arange(len(problem.counts.rows)), problem.counts.rows
    # With a person column, a combination is one person's like rows, and they stay together.
    if not problem.person:
        combination, rows = _bundles(rows, singles=problem.counters[1].k + 1)
    unit = np.arange(len(rows))
    if problem.owner is not None:
        combination = np.argsort(problem.owner, kind="stable")
        rows, unit = rows[combination], problem.owner[combination]
    firsts = np.flatnonzero(np.diff(unit, prepend=-1))
    tally = tally_of_parts(problem, combination, rows, firsts)
    return Units(combination, rows, unit, combination[firsts], tally)


def tally_of_parts(problem: Problem, combination: Ints, rows: Ints, firsts: Ints) -> Tally:
    """The tally of units that are runs of parts, each run beginning at one of ``firsts``."""
    tally = problem.counters[0]
    people = np.ones_like(rows) if problem.person else rows
    lengths = np.diff(tally.start)[combination]
    starts = np.append(0, np.cumsum(lengths))
    entries = np.arange(starts[-1]) + np.repeat(tally.start[combination] - starts[:-1], lengths)
    fields = [
        np.add.reduceat(rows, firsts),
        np.add.reduceat(np.where(tally.people[combination] > 0, people, 0), firsts),
        np.append(starts[firsts], starts[-1]),
        tally.counter[entries],
        np.repeat(people, lengths),
    ]
    return Tally(*(field.astype(np.int32) for field in fields))


def _bundles(counts: Ints, singles: int) -> tuple[Ints, Ints]:
    """Single rows first and then doubling bundles, so that any number of them can be lent."""
    parts = np.minimum(counts, singles)
    parts += np.frexp(counts - parts)[1]
    combination = np.repeat(np.arange(len(counts)), parts)
    rank = np.arange(len(combination)) - (np.cumsum(parts) - parts)[combination]
    size = 1 << np.maximum(rank - singles, 0)
    before = np.minimum(rank, singles) + size - 1
    return combination, np.minimum(size, counts[combination] - before)


def strata(problem: Problem, units: Units) -> Ints:
    """A number for each unit, equal where the sensitive values are alike."""
    codes = []
    for name in dict.fromkeys(model.columns[0] for model in problem.models if model.columns):
        column = problem.counts.distinct[name]
        rank = np.argsort(np.argsort(column.value_numbers, kind="stable"))
        if column.kind != "text" and len(rank) > _STRATA_PER_COLUMN:
            rank = rank * _STRATA_PER_COLUMN // len(rank)
        codes.append(rank[column.codes[units.sample]])
    return group_codes(codes, len(units.sample))[0].astype(np.int32)
