"""Read and write tables, in the format of a file's extension or as a frame."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError, ReticentError, UsageError
from reticent.core.manifest import checksum, read_manifest
from reticent.io import frames, layout, respelling
from reticent.io.databases import files as database_files
from reticent.io.databases import postgres_tables
from reticent.io.databases.postgres import Address
from reticent.io.files import extension, open_output, read_text
from reticent.io.formats import delimited, folders, jsonl, labelled, statistical
from reticent.io.formulas import disarm_cells, restore_cells
from reticent.io.frames import to_frame
from reticent.io.layout import Sheet
from reticent.io.settings import Settings, codebook_of
from reticent.io.table import Column, Table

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
        return described(source.in_memory(), read)
    if address := Address.parse(source):
        with postgres_tables.reading(address) as reader:
            return read_table(reader, encoding, read)
    settings, library = Settings.parse(read, encoding), "pyarrow"
    if isinstance(source, postgres_tables.Reader):
        settings.refuse(["encoding", "sheet", "separator", "header"], "a database")
        verbatim, sheet = not settings.are_given and source.is_release, source.sheet()
        if not verbatim:
            layout.trim(sheet)
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        verbatim = not settings.are_given and is_release(path)
        sheets = read_sheets(path, settings, verbatim)
        sheet = folders.join_sheets(sheets, str(path)) if path.is_dir() else next(sheets)
    else:
        verbatim = False
        settings.refuse(["encoding", "sheet", "separator", "header"], "a frame")
        sheet, library = frames.read_frame(source)
        layout.trim(sheet)
    respelling.respell_names(sheet)
    layout.name_columns(sheet)
    respelling.respell(sheet, settings, verbatim)
    pa.default_memory_pool().release_unused()
    return Table(sheet.columns, library, sheet.all_notes, settings.codebook)


def described(table: Table, read: Any) -> Table:
    """A table that was read before, with what a command's codebook says of it."""
    if not (codebook := codebook_of(read)).options or table.weights is not None:
        return table
    sheet = Sheet("The table", list(table.columns), np.arange(1, len(table) + 1))
    respelling.respell(sheet, Settings(codebook=codebook), verbatim=True)
    return replace(table, columns=sheet.columns, codebook=codebook)


def is_release(path: Path) -> bool:
    """A release is spelled canonically already: to interpret it again could only misread it."""
    with suppress(ReticentError, OSError):
        manifest = read_manifest(path) if path.is_file() else None
        return manifest is not None and manifest.sha256 == checksum(path)
    return False


def list_files(path: Path) -> list[Path]:
    """A file, or those that make up a folder's table."""
    return folders.list_files(path, [*_SEPARATORS, *_PARQUET]) if path.is_dir() else [path]


def is_parquet(path: Path) -> bool:
    return extension(path) in _PARQUET


def is_delimited(path: Path) -> bool:
    return not database_files.engine_of(path) and extension(path) not in (
        *_WORKBOOKS,
        *_JSON_LINES,
        ".json",
        *_PARQUET,
        *statistical.READERS,
    )


def read_sheets(
    path: Path, settings: Settings, verbatim: bool, block_bytes: int | None = None
) -> Iterator[Sheet]:
    """A sheet for each file or, of CSV and Parquet, for every so many bytes."""
    if path.is_dir():
        for file in list_files(path):
            for sheet in read_sheets(file, settings, verbatim, block_bytes):
                yield folders.with_keys(sheet, folders.keys_of(file, path))
    elif database_files.engine_of(path):
        settings.refuse(["encoding", "sheet", "separator", "header"], "a database")
        with database_files.opened(path, settings.table) as table:
            sheet = table.sheet(f"{path}#{settings.table}" if settings.table else str(path))
        layout.trim(sheet)
        yield sheet
    elif settings.table:
        settings.refuse(["table"], "this file, which is no SQLite or DuckDB file")
    elif is_delimited(path):
        settings.refuse(["sheet"], "a text file")
        yield from delimited.read(path, settings, verbatim=verbatim, block_bytes=block_bytes)
    elif extension(path) in _WORKBOOKS:
        from reticent.io.formats import excel

        settings.refuse(["encoding", "separator"], "a workbook")
        yield excel.read(path, settings, verbatim=verbatim)
    else:
        for sheet in _typed_sheets(path, settings, block_bytes):
            if not verbatim:
                layout.trim(sheet)
            yield sheet


def refuse_for_parquet(settings: Settings) -> None:
    settings.refuse(["sheet", "separator", "header"], "a .parquet file")
    settings.refuse(["encoding"], "Parquet")


def _typed_sheets(path: Path, settings: Settings, block_bytes: int | None) -> Iterator[Sheet]:
    suffix = extension(path)
    if suffix in _PARQUET:
        from reticent.io.formats import parquet

        refuse_for_parquet(settings)
        if block_bytes is None:
            yield parquet.read(path)
            return
        schema = parquet.describe(path)[1]
        for batch in parquet.batches(path, block_bytes):
            yield frames.read_arrow(batch, str(path), schema)
        return
    settings.refuse(["sheet", "separator", "header"], f"a {suffix} file")
    if suffix in statistical.READERS:
        yield statistical.read(path, suffix, settings.encoding)
    else:
        yield jsonl.read(path, settings.text_encoding)


def read_rows(path: Path, values: Collection[str] = ()) -> list[list[str]]:
    """The cells of a small delimited file that has no header, such as a hierarchy.

    The first column lists a table's values, so it is respelled as a table's column would be.
    A level's labels that differ only in letter case are one, in the commonest spelling.
    The column's own ``values`` settle the encoding.
    """
    rows = delimited.read_rows(path, values)
    leaves = [row[0] for row in rows]
    sheet = Sheet(str(path), [Column.from_texts("", leaves)], np.arange(len(rows)))
    with suppress(InputError):
        respelling.respell(sheet, Settings())
    spelled = zip(rows, sheet.columns[0].texts(), strict=True)
    usual: dict[tuple[int, str], str] = {}
    labels = Counter((level, cell) for row in rows for level, cell in enumerate(row))
    for (level, cell), _ in labels.most_common():
        usual.setdefault((level, cell.casefold()), cell)
    return [
        [leaf if cell == row[0] else usual[n, cell.casefold()] for n, cell in enumerate(row)]
        for row, leaf in spelled
    ]


def check_writable(path: Path) -> None:
    """Refuse an extension that no table can be written as. Cheap, so call it before the work."""
    if not is_written_as_text(path) and path.suffix.lower() not in (
        *_PARQUET,
        ".xlsx",
        *labelled.WRITERS,
    ):
        raise UsageError(
            f"Cannot write a table as {path.name}. End its name in .csv, .tsv or .jsonl "
            "(each also with .gz), .parquet, .xlsx, .sav or .dta."
        )


@singledispatch
def write_table(table: Table, path: Path) -> None:
    """Write in the format of the path's extension."""
    check_writable(path)
    if not table.columns:
        raise UsageError("No column is left to write. Keep at least one.")
    suffix = extension(path)
    if suffix in _PARQUET:
        from reticent.io.formats import parquet

        parquet.write(table, path)
    elif suffix in _WORKBOOKS:
        from reticent.io.formats import excel

        excel.write(table, path)
    elif suffix in labelled.WRITERS:
        labelled.write(table, path)
    else:
        write_as_text([table], path)


def is_written_as_text(path: Path) -> bool:
    return extension(path) in (*_SEPARATORS, *_JSON_LINES)


def write_as_text(pieces: Iterable[Table], path: Path) -> None:
    """One table's rows, some at a time."""
    suffix = extension(path)
    with open_output(path) as file:
        for number, piece in enumerate(pieces):
            if suffix in _JSON_LINES:
                jsonl.write(piece, file)
            else:
                delimited.write(piece, file, _SEPARATORS[suffix], header=not number)
