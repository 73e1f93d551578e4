"""People grow older between releases. A group then grows with them, by a year at its upper end.

Moving someone to another group would show their values twice: as what the one group lost, and as
what the two have in common.
"""

from dataclasses import replace

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.io.table import Column
from reticent.privacy.cells import parse_cell, range_cell
from reticent.privacy.labels import number_in
from reticent.tables.generalize.series.intersection import Overlap

#: A column of whole numbers up to this may hold ages, whatever it is called.
_OLDEST = 125


def after_birthdays(overlap: Overlap) -> Overlap:
    """The earlier release with some cells a year wider, if more rows then find their group."""
    best, column, seated = overlap, 0, np.count_nonzero(overlap.homes >= 0)
    if seated == min(len(overlap.homes), len(overlap.group_of_row)):
        return overlap
    for number, raw in enumerate(overlap.raw.columns):
        if raw.kind == "number" and not raw.decimals and np.nanmax(raw.value_numbers) <= _OLDEST:
            wider = _widened(overlap, raw.name, np.ones(len(overlap.cells), bool))
            if (count := np.count_nonzero(wider.homes >= 0)) > seated:
                best, column, seated = wider, number, count
    if best is overlap:
        return overlap
    homes = _renumbered(best.homes, best, overlap)
    cells, raw = overlap.cells.columns[column], overlap.raw.columns[column]
    fits = overlap.covers[column].holds(cells.codes[homes], raw.codes[overlap.place])
    outgrown = np.isin(np.arange(len(overlap.cells)), homes[~fits])
    grown = _widened(overlap, raw.name, outgrown)
    grown.homes = _renumbered(homes, overlap, grown)
    return grown


def _widened(overlap: Overlap, name: str, groups: Bools) -> Overlap:
    table = overlap.earlier.table
    texts, codes = table[name].values, table[name].codes
    spellings = [*texts, *map(_a_year_wider, texts)]
    wider = Column.from_codes(name, spellings, codes + len(texts) * groups[overlap.group_of_row])
    table = table.with_columns([wider if c.name == name else c for c in table.columns])
    return Overlap(overlap.job, replace(overlap.earlier, table=table), overlap.key)


def _a_year_wider(text: str) -> str:
    cell = parse_cell(text)
    low, high = (cell.low, cell.high) if cell.kind == "range" else (number_in(text),) * 2
    return text if np.isnan(low) else range_cell(f"{low:g}", f"{high + 1:g}")


def _renumbered(groups: Ints, source: Overlap, target: Overlap) -> Ints:
    """Groups of one spelling of a release as those of another. -1 stays."""
    same = np.full(len(source.cells) + 1, -1)
    same[source.group_of_row] = target.group_of_row
    return same[groups]
