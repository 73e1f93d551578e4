"""Read and write tables, in the format of a file's extension or as a frame."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError, ReticentError, UsageError
from reticent.core.manifest import checksum, read_manifest
from reticent.formats import (
    delimited,
    frames,
    jsonl,
    layout,
    postgres_tables,
    spelling,
    statistical,
)
from reticent.formats.files import open_output, read_text
from reticent.formats.formulas import disarm_cells, restore_cells
from reticent.formats.frames import to_frame
from reticent.formats.layout import Sheet
from reticent.formats.postgres import Address
from reticent.formats.settings import Settings
from reticent.formats.table import Column, Table

__all__ = [
    "check_writable",
    "disarm_cells",
    "read_rows",
    "read_table",
    "read_text",
    "restore_cells",
    "to_frame",
    "write_table",
]

_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
_JSON_LINES = (".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls")


def read_table(source: Any, encoding: str | None = None, read: Any = None) -> Table:
    """A table from a path, an address, a frame or a ``Table``, with the reading options."""
    if isinstance(source, Table):
        return source
    settings, library = Settings.parse(read, encoding), "pyarrow"
    if address := Address.parse(source):
        settings.refuse(["encoding", "sheet", "separator", "header"], "a database")
        with postgres_tables.reading(address) as reader:
            sheet, verbatim = reader.sheet(), not read and reader.is_release
        if not verbatim:
            layout.trim(sheet)
    elif isinstance(source, str | os.PathLike):
        verbatim = not read and _is_release(Path(source))
        sheet = _read_file(Path(source), settings, verbatim)
    else:
        verbatim = False
        settings.refuse(["encoding", "sheet", "separator", "header"], "a frame")
        sheet, library = frames.read_frame(source)
        layout.trim(sheet)
    spelling.respell_names(sheet)
    layout.name_columns(sheet)
    if settings.cells:
        settings.refuse(["decimal", "dates", "years"], "cells=as-is")
    elif not verbatim:
        spelling.respell(sheet, settings)
    pa.default_memory_pool().release_unused()
    return Table(sheet.columns, library, sheet.notes)


def _is_release(path: Path) -> bool:
    """A release is spelled canonically already: to interpret it again could only misread it."""
    with suppress(ReticentError, OSError):
        manifest = read_manifest(path) if path.is_file() else None
        return manifest is not None and manifest.sha256 == checksum(path)
    return False


def _read_file(path: Path, settings: Settings, verbatim: bool) -> Sheet:
    extension = _extension(path)
    if extension in _WORKBOOKS:
        from reticent.formats import excel

        settings.refuse(["encoding", "separator"], "a workbook")
        return excel.read(path, settings, verbatim=verbatim)
    if extension not in (*_JSON_LINES, ".json", *_PARQUET, *statistical.READERS):
        settings.refuse(["sheet"], "a text file")
        return delimited.read(path, settings, verbatim=verbatim)
    settings.refuse(["sheet", "separator", "header"], f"a {extension} file")
    if extension in _PARQUET:
        from reticent.formats import parquet

        settings.refuse(["encoding"], "Parquet")
        sheet = parquet.read(path)
    elif extension in statistical.READERS:
        sheet = statistical.read(path, extension, settings.encoding)
    else:
        sheet = jsonl.read(path, settings.encoding)
    if not verbatim:
        layout.trim(sheet)
    return sheet


def _extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_rows(path: Path, encoding: str | None = None) -> list[list[str]]:
    """The cells of a small delimited file that has no header, such as a hierarchy.

    The first column lists a table's values, so it is respelled as a table's column would be.
    """
    rows = delimited.read_rows(path, encoding)
    leaves = [row[0] for row in rows]
    sheet = Sheet(str(path), [Column.from_texts("", leaves)], np.arange(len(rows)))
    with suppress(InputError):
        spelling.respell(sheet, Settings())
    spelled = zip(rows, sheet.columns[0].texts(), strict=True)
    return [[leaf if cell == row[0] else cell for cell in row] for row, leaf in spelled]


def check_writable(path: Path) -> None:
    """Refuse an extension that no table can be written as. Cheap, so call it before the work."""
    as_text = _extension(path) in (*_SEPARATORS, *_JSON_LINES)
    if not as_text and path.suffix.lower() not in (*_PARQUET, ".xlsx"):
        raise UsageError(
            f"Cannot write a table as {path.name}. End its name in .csv, .tsv or .jsonl "
            "(each also with .gz), .parquet or .xlsx."
        )


def write_table(table: Table, path: Path) -> None:
    """Write in the format of the path's extension."""
    check_writable(path)
    if not table.columns:
        raise UsageError("No column is left to write. Keep at least one.")
    extension = _extension(path)
    if extension in _PARQUET:
        from reticent.formats import parquet

        parquet.write(table, path)
    elif extension in _WORKBOOKS:
        from reticent.formats import excel

        excel.write(table, path)
    else:
        with open_output(path) as file:
            if extension in _JSON_LINES:
                jsonl.write(table, file)
            else:
                delimited.write(table, file, _SEPARATORS[extension])
