"""Protected tables on their way to files, and the same files opened again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.arrays import Bools
from reticent.core.errors import InputError, UsageError
from reticent.core.options import as_list
from reticent.io.table import Table
from reticent.io.tables import check_writable, read_table, to_frame, write_table
from reticent.release.results import Release
from reticent.release.safeguards import require_verified
from reticent.release.subject import Subject
from reticent.tabulation.claim import Claim, read_claim
from reticent.tabulation.io.axes import TOTAL, Shape
from reticent.tabulation.io.counted import MARGIN
from reticent.tabulation.io.hierarchies import Hierarchy
from reticent.tabulation.io.published import (
    DAMAGED,
    VALUE,
    Published,
    infer_shape,
    read_every_line,
    read_published,
)
from reticent.tabulation.io.records import Counting
from reticent.tabulation.io.sheets import (
    PAGES,
    WORKBOOK,
    Sheet,
    read_wide,
    write_page,
    write_workbook,
)
from reticent.tabulation.io.wide import Stub, Wide


@dataclass(frozen=True)
class LinkedTables:
    """Several tables by their names, in the long layout."""

    tables: Mapping[str, Table]


class TabulationRelease(Release):
    output_help = (
        "Where to write the table, in the format of the extension, or as .html. Several tables go "
        "into a folder, a workbook or a page."
    )
    #: For each table that hides cells, those that are hidden for their own sake. Never saved.
    sensitive: Sequence[Bools] = ()

    @classmethod
    def check_output(cls, path: Path, arguments: Mapping[str, Any]) -> None:
        _check_path(path, len(as_list(arguments.get("tables"))), arguments.get("layout"))

    @cached_property
    def tables(self) -> dict[str, Any]:
        """Each table by its name, as the kind of frame that went in."""
        names = read_claim(self.manifest).names
        return dict(zip(names, map(to_frame, _long_tables(self.data)), strict=True))

    def printed(self) -> list[tuple[Sheet, list[list[bool]] | None]]:
        """Each table in the wide layout, and which of its figures are ``sensitive``."""
        claim = read_claim(self.manifest)
        pairs = zip(claim.shapes, self.sensitive, strict=False)
        marks = [Wide(shape, claim.figures).marks(cells) for shape, cells in pairs]
        return list(zip_longest(_wide_sheets(claim, _long_tables(self.data)), marks))

    def _write(self, path: Path) -> None:
        claim, tables = read_claim(self.manifest), _long_tables(self.data)
        _check_path(path, len(tables), "wide" if claim.wide else None)
        if _is_wide(path, claim):
            _write_wide(claim, tables, path)
        elif len(tables) > 1:
            path.mkdir()
            for name, table in zip(claim.names, tables, strict=True):
                write_table(table, path / f"{name}.csv")
        elif path.suffix.lower() == WORKBOOK:
            write_workbook([_long_sheet(claim, tables[0])], path)
        else:
            write_table(tables[0], path)


def _long_tables(data: Any) -> list[Table]:
    return list(data.tables.values()) if isinstance(data, LinkedTables) else [data]


def _check_path(path: Path, tables: int, layout: str | None) -> None:
    suffix = path.suffix.lower()
    if layout == "long" and (suffix in PAGES or (suffix == WORKBOOK and tables > 1)):
        raise UsageError(f"{path.name} can only be wide. Leave ``layout`` out, or write .csv.")
    if suffix in (*PAGES, WORKBOOK):
        return
    if layout == "wide":
        raise UsageError("``layout wide`` is for printing: end the name in .xlsx or .html.")
    if tables <= 1:
        check_writable(path)
    elif suffix:
        raise UsageError(
            f"Several tables do not fit in {path.name}. Name a folder, a .xlsx or a .html file."
        )


def _is_wide(path: Path, claim: Claim) -> bool:
    suffix = path.suffix.lower()
    return suffix in PAGES or (suffix == WORKBOOK and (claim.wide or len(claim.shapes) > 1))


def _long_sheet(claim: Claim, table: Table) -> Sheet:
    labels = zip(*(table[name].texts() for name in claim.shapes[0].columns), strict=True)
    stubs = [[Stub(text, 0, is_total=False) for text in line] for line in labels]
    body = list(zip(*(table[name].texts() for name in claim.figures), strict=True))
    return Sheet(claim.names[0], [table.names], stubs, body)


def _wide_sheets(claim: Claim, tables: Sequence[Table]) -> list[Sheet]:
    what = " and ".join(claim.counting.sums) or ("Rows" if claim.kind == "rows" else "People")
    sheets = []
    for name, shape, table in zip(claim.names, claim.shapes, tables, strict=True):
        wide, title = Wide(shape, claim.figures), f"{what} by {', '.join(shape.columns)}"
        sheets.append(Sheet(name, wide.header, wide.stubs, wide.body(table), title, claim.footnote))
    return sheets


def _write_wide(claim: Claim, tables: Sequence[Table], path: Path) -> None:
    write = write_page if path.suffix.lower() in PAGES else write_workbook
    write(_wide_sheets(claim, tables), path)
    # What was verified is the long layout, so the file must say just the same.
    before, after = (as_published(claim, each) for each in (tables, _read_wide(path, claim)))
    pairs = (pair for both in zip(before, after, strict=True) for pair in zip(*both, strict=True))
    if not all(
        np.array_equal(a.values, b.values) and (a.hidden == b.hidden).all() for a, b in pairs
    ):
        require_verified(["The wide layout differs from the table that was checked."])


def _read_wide(path: Path, claim: Claim) -> list[Table]:
    layouts = [Wide(shape, claim.figures) for shape in claim.shapes]
    sheets = read_wide(path, [(len(wide.header), len(wide.shape.down)) for wide in layouts])
    return [wide.to_long(rows) for wide, rows in zip(layouts, sheets, strict=True)]


def as_published(claim: Claim, tables: Sequence[Table]) -> list[list[Published]]:
    """For each figure, each table as its recipient reads it."""
    shapes = claim.shapes or [_first_edition_shape(claim, tables[0])]
    return [
        [
            replace(
                read_published(table, shape, name, places), zeros_hidden=claim.rules.zeros_hidden
            )
            for table, shape in zip(tables, shapes, strict=True)
        ]
        for name, places in zip(claim.figures, claim.decimals, strict=True)
    ]


def _first_edition_shape(claim: Claim, table: Table) -> Shape:
    if table.names != [*claim.variables, VALUE]:
        raise InputError(DAMAGED)
    return infer_shape(table, claim.variables, {}, ours=True)


def open_ours(subject: Subject) -> tuple[Claim, list[list[Published]]]:
    assert subject.manifest is not None
    if subject.manifest.command != "tabulate":
        raise InputError(f"That is a release of {subject.manifest.command}, and no tabulation.")
    claim, data = read_claim(subject.manifest), subject.data
    if isinstance(data, LinkedTables):
        tables = _long_tables(data)
    elif isinstance(data, Path) and _is_wide(data, claim):
        tables = _read_wide(data, claim)
    elif isinstance(data, Path) and len(claim.shapes) > 1:
        tables = [read_every_line(data / f"{name}.csv", ours=True) for name in claim.names]
    else:
        tables = [read_table(data)]
    return claim, as_published(claim, tables)


def open_foreign(
    source: Any, counting: Counting, hierarchies: Mapping[str, Hierarchy], known: Sequence[str]
) -> list[list[Published]]:
    """For each figure, another tool's table with a line for each cell.

    ``known`` has the columns of the rows behind it, if those are at hand.
    """
    table = read_every_line(source, ours=False)
    taken = {name.casefold() for name in (*counting.columns, VALUE)}
    of_rows = {name.casefold() for name in (*known, *hierarchies)}
    variables = [
        column.name
        for column in table.columns[:-1]
        if column.name.casefold() not in taken
        and (column.name.casefold() in of_rows or any(map(MARGIN.fullmatch, column.values)))
    ]
    if not (variables and len(table)):
        raise InputError(
            f"A published table needs a line for each cell: its labels, with {TOTAL} in a margin, "
            "and its figure last. Save it that way."
        )
    others = {name.casefold(): name for name in table.names if name not in variables}
    wanted = counting.sums or [counting.counts or VALUE]
    if len(wanted) > 1:
        names = table.find(wanted, "``sum``")
    else:
        names = [others.get(wanted[0].casefold()) or others.get(VALUE) or table.names[-1]]
    trees = {name.casefold(): tree for name, tree in hierarchies.items()}
    own = {name: trees[name.casefold()] for name in variables if name.casefold() in trees}
    shape = infer_shape(table, variables, own, ours=False)
    return [[read_published(table, shape, name, None)] for name in names]
