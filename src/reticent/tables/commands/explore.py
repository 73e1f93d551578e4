"""What a front end needs beside the commands: previews, hierarchies, and losses to choose by."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import Chart, Findings, Note, Section
from reticent.engine.sources import is_large
from reticent.io.table import Table
from reticent.release.results import Product, Release, Result
from reticent.tables.commands.anonymize import anonymize
from reticent.tables.hierarchy_files import HierarchyFolder, read_hierarchies
from reticent.tables.release import TableFolder


def is_table_in_memory(data: object) -> bool:
    return isinstance(data, Table) and not is_large(data)


def first_rows(table: Table, count: int) -> list[list[str]]:
    cells = [column.texts() for column in table.take(np.arange(min(count, len(table)))).columns]
    return [list(row) for row in zip(*cells, strict=True)]


def sample_rows(table: Table, count: int) -> Table:
    """The same rows each time, so that two settings can be compared on them."""
    return table.take(np.random.default_rng(0).choice(len(table), count, replace=False))


def output_name(result: Product, source: Path) -> str:
    """Never the input's name, which could identify someone."""
    stem = "safe" if isinstance(result, Release) else "result"
    if isinstance(result.data, Table):
        return f"{stem}.csv"
    if "JSON" in result.output_help:
        return f"{stem}.json"
    if source.is_dir() or isinstance(result.data, TableFolder | HierarchyFolder):
        return stem
    return stem + Path(source.name.removesuffix(".gz")).suffix


def read_hierarchy(folder: str, column: str) -> Sequence[Sequence[str]]:
    return read_hierarchies(folder, [column])[column]


def write_hierarchy(folder: Path, column: str, rows: list[list[str]]) -> None:
    HierarchyFolder([column], lambda _: rows).write(folder)


def trade_off(table: Any, **options: Any) -> Result:
    """What each method loses at several k. Takes ``anonymize``'s options, less those two.

    ``facts["points"]`` holds the ``method``, ``k`` and ``mean_cell_loss`` of each that is possible.

    Examples
    --------
    >>> compared = reticent.trade_off("examples/patients.csv", quasi="sex,zip")
    >>> sorted(compared.facts["points"][0])
    ['k', 'mean_cell_loss', 'method']
    """
    sections = anonymize(table, k=2, method="mondrian", **options).extra_sections()
    charts = [block for part in sections for block in part.blocks if isinstance(block, Chart)]
    if not charts:
        raise UsageError("Methods are compared on one table's quasi-identifiers, with no target.")
    points = [
        {"method": method, "k": k, "mean_cell_loss": loss}
        for method, losses in charts[0].series.items()
        for k, loss in zip(charts[0].x, losses, strict=True)
        if not np.isnan(loss)
    ]
    about = (
        "Estimates from quick searches, on a sample where the table is large, with global leaving "
        "out up to 5% of the rows. A release usually loses the same or less."
    )
    shown = [
        Section(part.title, [block for block in part.blocks if not isinstance(block, Note)])
        for part in sections
    ]
    return Result(Findings("Loss against k", Note(about), shown, {"points": points}))
