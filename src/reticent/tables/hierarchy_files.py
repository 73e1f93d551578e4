"""Folders of hierarchies in ARX's format: ``COLUMN.csv``, no header, one line a value."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from reticent.core.errors import InputError, UsageError
from reticent.io.table import Table
from reticent.io.tables import disarm_cells, read_rows

Listing = Sequence[Sequence[str]]

_NOT_IN_FILE_NAMES = '%/\\:*?"<>|'


def read_hierarchies(
    source: Any, columns: Sequence[str], table: Table | None = None, option: str = "``hierarchies``"
) -> dict[str, Listing]:
    """The listings for some of the columns, from a folder or a mapping of column to rows."""
    if source is None:
        return {}
    if isinstance(source, Mapping):
        if unknown := [name for name in source if name not in columns]:
            raise UsageError(f"{option}: there is no column '{unknown[0]}'.")
        return {
            name: [[str(cell) for cell in row] for row in rows] for name, rows in source.items()
        }
    folder = Path(source)
    if not folder.is_dir():
        raise InputError(f"{option} takes a folder of COLUMN.csv files; {folder} is not one.")
    files = {unquote(path.stem): path for path in folder.iterdir() if path.suffix.lower() == ".csv"}
    folded = {name.casefold(): path for name, path in files.items()}
    found = {name: files.get(name) or folded.get(name.casefold()) for name in columns}
    if not any(found.values()):
        raise InputError(f"No file in {folder} is named after a column, as in {columns[0]}.csv.")
    listed = {column.name: column for column in table.columns} if table is not None else {}
    return {
        name: read_rows(path, listed[name].values if name in listed else ())
        for name, path in found.items()
        if path
    }


@dataclass(frozen=True)
class HierarchyFolder:
    columns: Sequence[str]
    listing: Callable[[str], Listing]

    def write(self, folder: Path) -> None:
        folder.mkdir()
        for name in self.columns:
            safe = "".join(f"%{ord(c):02X}" if c in _NOT_IN_FILE_NAMES else c for c in name)
            rows = [disarm_cells(list(row)) for row in self.listing(name)]
            with (folder / f"{safe}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, delimiter=";", lineterminator="\n").writerows(rows)
