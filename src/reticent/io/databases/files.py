"""A table of a SQLite or DuckDB file. The file is opened read-only, and nothing outside it is."""

import sqlite3
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from types import NoneType
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError, suggest
from reticent.io import arrow, frames, layout
from reticent.io.databases.keys import Equality
from reticent.io.databases.table import DatabaseTable, quoted, spelled_alike
from reticent.io.layout import Sheet

_BATCH_ROWS = 10_000
_SQLITE_TYPES = {int: pa.int64(), float: pa.float64(), str: arrow.TEXT}
_EXACT_IN_DUCKDB = ("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE")
_SEALED = ["enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions"]


def engine_of(path: Path) -> Literal["sqlite", "duckdb"] | None:
    if path.is_file():
        with suppress(OSError), path.open("rb") as file:
            start = file.read(16)
            if start == b"SQLite format 3\0":
                return "sqlite"
            if start[8:12] == b"DUCK" and b"\0" in start:
                return "duckdb"
    return None


class _FileTable(DatabaseTable):
    relation: str

    def __init__(self, database: Any) -> None:
        self._database = database

    def fetch(self, names: Sequence[str]) -> list[Any]:
        return self._select(names, [quoted(name) for name in names])

    @abstractmethod
    def _select(self, names: Sequence[str], cells: Sequence[str]) -> list[Any]: ...

    def equality(self, name: str) -> Equality:
        if self.kind(name) != "text" or self.types[self.names.index(name)] in ("BLOB", "UUID"):
            return Equality()
        return Equality.probe(
            self.relation, quoted(name), lambda sql: self._database.execute(sql).fetchall()[0][0]
        )

    def sheet(self, source: str) -> Sheet:
        [(rows,)] = self._database.execute(f"SELECT count(*) FROM {self.relation}").fetchall()
        layout.check_shape(rows, len(self.names), source)
        cells = [
            spelled_alike(quoted(n)) if any(self.equality(n)) else quoted(n) for n in self.names
        ]
        arrays = self._select(self.names, cells)
        columns = list(map(frames.from_array, self.names, arrays))
        for column in columns:
            if self.kind(column.name) in ("integer", "number") and column.origin.is_text:
                column.origin = frames.NUMBERS
        return Sheet(source, columns, np.arange(1, len(arrays[0]) + 1))


class _DuckDB(_FileTable):
    def __init__(self, database: Any, name: str) -> None:
        super().__init__(database)
        self.relation = ".".join(map(quoted, name.split(".")))
        described = database.execute(f"DESCRIBE {self.relation}").fetchall()
        self.names, self.types = [row[0] for row in described], [row[1] for row in described]

    def equality(self, name: str) -> Equality:
        is_text = self.types[self.names.index(name)] == "VARCHAR"
        return super().equality(name) if is_text else Equality()

    def _select(self, names: Sequence[str], cells: Sequence[str]) -> list[Any]:
        listed = (
            f"{self._exact(name, cell)} AS c{n}"
            for n, (name, cell) in enumerate(zip(names, cells, strict=True))
        )
        sql = f"SELECT {', '.join(listed)} FROM {self.relation}"
        return list(self._database.sql(sql).to_arrow_table().columns)

    def _exact(self, name: str, cell: str) -> str:
        declared = self.types[self.names.index(name)]
        if declared in _EXACT_IN_DUCKDB:
            return cell
        if self.kind(name) == "date":
            return f"CASE WHEN isfinite({cell}) THEN {cell} END"
        return f"'\\x' || lower(hex({cell}))" if declared == "BLOB" else f"CAST({cell} AS TEXT)"


class _SQLite(_FileTable):
    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        super().__init__(database)
        self.relation = quoted(name)
        described = database.execute(
            "SELECT name, type FROM pragma_table_xinfo(?)", [name]
        ).fetchall()
        self.names, self.types = [row[0] for row in described], [row[1] for row in described]

    def _select(self, names: Sequence[str], cells: Sequence[str]) -> list[Any]:
        sql = f"SELECT {', '.join(cells)} FROM {self.relation}"
        try:
            return self._columns(sql, len(cells))
        except sqlite3.OperationalError:
            # A text that is not UTF-8 must not stop the read. This way of decoding is slower.
            self._database.text_factory = lambda data: data.decode(errors="backslashreplace")
            return self._columns(sql, len(cells))

    def _columns(self, sql: str, width: int) -> list[Any]:
        cells = chain.from_iterable(self._database.execute(sql))
        columns: list[list[Any]] = [[] for _ in range(width)]
        while batch := list(islice(cells, _BATCH_ROWS * width)):
            for n, parts in enumerate(columns):
                parts.append(_sqlite_array(batch[n::width]))
        return list(map(_joined, columns))


def _sqlite_array(cells: list[Any]) -> Any:
    """Any cell may be of any type. In a mix, each is spelled as it would be among its like."""
    held = set(map(type, cells)) - {NoneType}
    if len(held) <= 1 and bytes not in held:
        return pa.array(cells, _SQLITE_TYPES[held.pop()] if held else pa.null())
    floats = iter(
        _texts(pa.array([c for c in cells if type(c) is float], pa.float64())).to_pylist()
    )
    spellings: dict[type, Any] = {
        NoneType: lambda _: None,
        float: lambda _: next(floats),
        bytes: lambda cell: f"\\x{cell.hex()}",
    }
    return pa.array([spellings.get(type(cell), str)(cell) for cell in cells], arrow.TEXT)


def _texts(array: Any) -> Any:
    return (
        frames.with_nulls(frames.from_array("", array).cells())
        if array.type != arrow.TEXT
        else array
    )


def _joined(parts: list[Any]) -> Any:
    types = {part.type for part in parts} - {pa.null()}
    if len(types) == 1:
        kind = types.pop()
        return pa.chunked_array([part.cast(kind) for part in parts])
    return pa.chunked_array(map(_texts, parts), arrow.TEXT)


@contextmanager
def opened(path: Path, table: str | None) -> Iterator[_FileTable]:
    """With no name, the file's only table. An error never has the database's own words."""
    try:
        with _connected(path) as (database, tables):
            name = _chosen(path, table, tables)
            yield (_SQLite if engine_of(path) == "sqlite" else _DuckDB)(database, name)
    except _Failed:
        raise InputError(
            f"Cannot read {path}: another program is writing the file, it is damaged, or a view "
            "fails or reaches outside it."
        ) from None


class _Failed(Exception):
    """The database's message could quote a row."""


@contextmanager
def _connected(path: Path) -> Iterator[tuple[Any, list[str]]]:
    if engine_of(path) == "sqlite":
        try:
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
                listed = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
                yield db, [name for (name,) in db.execute(listed) if not name.startswith("sqlite_")]
        except sqlite3.Error:
            raise _Failed from None
        return
    import duckdb

    try:
        with duckdb.connect(str(path), True, dict.fromkeys(_SEALED, False)) as duck:
            duck.execute("SET TimeZone = 'UTC'")
            found = duck.execute("SELECT table_schema, table_name FROM information_schema.tables")
            yield (
                duck,
                [f"{schema}.{name}".removeprefix("main.") for schema, name in found.fetchall()],
            )
    except duckdb.Error:
        raise _Failed from None


def _chosen(path: Path, table: str | None, tables: list[str]) -> str:
    if table is None and len(tables) == 1:
        return tables[0]
    wanted = (table or "").casefold()
    for name in tables:
        if name.casefold() in (wanted, wanted.removeprefix("main.")):
            return name
    problem = (
        f"has no table '{table}'.{suggest(table, tables)}"
        if table
        else "needs ``read table=NAME``."
    )
    raise InputError(f"{path} {problem} Its tables are: {', '.join(sorted(tables)) or 'none'}.")
