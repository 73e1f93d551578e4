"""Keep a spreadsheet from running a cell: an apostrophe goes before it, until it is read."""

import pyarrow.compute as pc

from reticent.io import arrow
from reticent.io.arrow import Texts

# Apostrophes of the cell's own get one more, so that no two cells are written alike.
_FORMULA = r"(?s)'*(?:[\t\r]|\s*[-=+@]).*"
_NEGATIVE = r"- ?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def disarm(texts: Texts) -> Texts:
    doubtful = arrow.starts_with(texts, "'=+-@ \t\r\n")
    risky = arrow.matches(texts, _FORMULA, doubtful & ~arrow.matches(texts, _NEGATIVE, doubtful))
    return arrow.put(texts, risky, arrow.wrap(arrow.select(texts, risky), "'"))


def restore(texts: Texts) -> Texts:
    marked = arrow.matches(texts, "'" + _FORMULA, arrow.starts_with(texts, "'"))
    if not marked.any():
        return texts
    return arrow.put(texts, marked, pc.utf8_slice_codeunits(arrow.select(texts, marked), 1))


def disarm_cells(cells: list[str]) -> list[str]:
    """The cells as they must be written where a spreadsheet may open them."""
    return list(disarm(arrow.from_list(cells)).to_pylist())


def restore_cells(cells: list[str]) -> list[str]:
    return list(restore(arrow.from_list(cells)).to_pylist())
