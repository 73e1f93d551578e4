"""Plain and generalized tables as evidence, to learn from or to predict on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import InputError, UsageError, suggest
from reticent.io.table import MISSING, Column, Kind, Table
from reticent.mining.attributes import (
    MAX_BINS,
    PREFIX_MARK,
    Attribute,
    Evidence,
    Examples,
    exact_evidence,
    plain_texts,
    roundest,
)
from reticent.mining.model import Model
from reticent.privacy.cells import Cell, parse_cell

MAX_CLASSES = 100

#: A manifest's ``labels``: for each column, what its labels mean.
Labels = Mapping[str, Mapping[str, Any]]


def read_examples(
    table: Table,
    target: str,
    *,
    least: int = 1,
    labels: Labels | None = None,
    weights: Floats | None = None,
) -> Examples:
    """Every other column as a predictor. A category needs ``least`` rows to be named."""
    classes, codes = read_classes(table[target])
    evidence = [
        learn_evidence(column, least, (labels or {}).get(column.name))
        for column in table.columns
        if column.name != target
    ]
    return Examples(evidence, codes, classes, np.ones(len(table)) if weights is None else weights)


def read_classes(column: Column) -> tuple[list[str], Ints]:
    if len(column.values) > MAX_CLASSES:
        raise UsageError(
            f"The target '{column.name}' has {len(column.values):,} values, and a classifier takes "
            f"at most {MAX_CLASSES}. Group its values first, or choose another target."
        )
    classes, recode = np.unique(plain_texts(column), return_inverse=True)
    return classes.tolist(), recode[column.codes]


def table_shares(model: Model, table: Table, labels: Labels | None = None) -> Floats:
    """Each row's chance of each of the model's classes."""

    def read(attribute: Attribute) -> Evidence:
        column = needed_column(table, attribute.name)
        return read_evidence(attribute, column, (labels or {}).get(column.name))

    return model.shares(read, len(table))


def needed_column(table: Table, name: str) -> Column:
    alike = [other for other in table.names if other.casefold() == name.casefold()]
    if not alike:
        raise InputError(f"The table lacks the column '{name}'.{suggest(name, table.names)}")
    return table[name if name in alike else alike[0]]


def learn_evidence(
    column: Column, least: int = 1, meanings: Mapping[str, Any] | None = None
) -> Evidence:
    """A column in bins that are chosen from it."""
    cells = _generalized(column, meanings)
    if cells is None:
        return exact_evidence(column, least)
    atoms = Column.from_texts(column.name, [value for cell in cells for value in cell.values])
    ranges = [cell for cell in cells if cell.kind == "range"]
    kind: Kind = atoms.kind
    if ranges and atoms.missing.all():
        kind = "date" if ranges[0].dates else "number"
    if kind == "text" or any(cell.kind == "prefix" for cell in cells):
        attribute = Attribute(column.name, "text", categories=_categories(column, cells, least))
    else:
        attribute = Attribute(column.name, kind, _cuts(cells, atoms))
    return _spread(attribute, column, cells)


def read_evidence(
    attribute: Attribute, column: Column, meanings: Mapping[str, Any] | None = None
) -> Evidence:
    """A column in the bins of a model."""
    if (cells := _generalized(column, meanings)) is not None:
        return _spread(attribute, column, cells)
    return plain_evidence(attribute, column)


def plain_evidence(attribute: Attribute, column: Column) -> Evidence:
    """Each row's bin depends on that row alone."""
    if not attribute.ordered:
        return Evidence(attribute, attribute.bin_texts(plain_texts(column))[column.codes])
    if column.kind != attribute.kind and not column.missing.all():
        raise InputError(
            f"'{column.name}' should hold {attribute.kind}s, and holds something else too. "
            "Blank the cells that are not."
        )
    return Evidence(attribute, attribute.bin_numbers(column.numbers))


def _generalized(column: Column, meanings: Mapping[str, Any] | None) -> list[Cell] | None:
    if not meanings and (
        column.kind != "text" or not any(text[:1] in "[{*" for text in column.values if text)
    ):
        return None
    return [parse_cell(text, meanings) for text in column.values]


def _cuts(cells: Sequence[Cell], atoms: Column) -> tuple[float, ...]:
    points = set(atoms.value_numbers[~atoms.missing].tolist())
    lows = points | {cell.low for cell in cells if cell.kind == "range"}
    highs = points | {cell.high for cell in cells if cell.kind == "range"}
    gaps = [
        (a, b)
        for a, b in pairwise(sorted((lows | highs) - {-np.inf, np.inf}))
        if a in highs or b in lows
    ]
    return tuple(roundest(*gap) for gap in gaps[:: len(gaps) // MAX_BINS + 1])


def _names(cell: Cell, text: str) -> list[str]:
    """The categories that a cell mentions."""
    if cell.kind == "range" or cell.box:
        return [text]
    mark = PREFIX_MARK * (cell.kind == "prefix")
    return ["" if value.lower() in MISSING else value + mark for value in cell.values]


def _categories(column: Column, cells: Sequence[Cell], least: int) -> tuple[str, ...]:
    rows: Counter[str] = Counter()
    counts = np.bincount(column.codes).tolist()
    for text, cell, count in zip(column.values, cells, counts, strict=True):
        rows.update(dict.fromkeys(_names(cell, text), count))
    return tuple(sorted(name for name, count in rows.most_common(MAX_BINS - 1) if count >= least))


def _spread(attribute: Attribute, column: Column, cells: Sequence[Cell]) -> Evidence:
    """Each cell is shared among the bins that it covers, as the whole column suggests."""
    covered = np.zeros((len(cells), attribute.size))
    names = [_names(cell, text) for cell, text in zip(cells, column.values, strict=True)]
    for row, cell in enumerate(cells):
        covered[row, -1] = cell.others
        if cell.kind == "any":
            covered[row, : max(1, attribute.size - 1)] = 1
        elif cell.kind == "range" and attribute.ordered:
            first, last = attribute.bin_numbers(np.array([cell.low, cell.high]))
            covered[row, first : last + 1] = 1
            names[row] = []
        elif cell.kind == "prefix" and not attribute.ordered:
            covered[row, :-1] = [name.startswith(cell.values[0]) for name in attribute.categories]
    atoms = Column.from_texts(column.name, [name for listed in names for name in listed])
    owners = np.repeat(np.arange(len(cells)), [len(listed) for listed in names])
    covered[owners, plain_evidence(attribute, atoms).codes] = 1
    covered[~covered.any(1), -1] = 1

    patterns, recode = np.unique(covered, axis=0, return_inverse=True)
    codes, spread = recode[column.codes], patterns / patterns.sum(1, keepdims=True)
    counts = np.bincount(codes, minlength=len(patterns))
    for _ in range(10):
        spread = patterns * (counts @ spread + 1e-3)
        spread /= spread.sum(1, keepdims=True)
    return Evidence(attribute, codes, spread)
