"""A table of a SQLite or DuckDB file. The file is opened read-only, and nothing outside it is."""

import atexit
import hashlib
import sqlite3
import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from types import NoneType
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from reticent.core.errors import InputError, suggest
from reticent.core.scratch import private_folder
from reticent.io import arrow, frames, layout
from reticent.io.databases.keys import Equality
from reticent.io.databases.table import DatabaseTable, grouping, quoted, spelled_alike
from reticent.io.layout import Sheet

_BATCH_ROWS = 10_000
_SQLITE_TYPES = {int: pa.int64(), float: pa.float64(), str: arrow.TEXT}
_EXACT_IN_DUCKDB = ("BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE")
_SEALED = ["autoinstall_known_extensions", "autoload_known_extensions"]
#: DuckDB groups within this memory, and puts the rest on disk. Each thread needs its own part.
_MEMORY, _MOST_THREADS = "400MB", 4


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

    def reference(self, name: str) -> str:
        return quoted(name)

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
    engine = "duckdb"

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

    def exact(self, name: str) -> str:
        cell = self._exact(name, quoted(name))
        return f'({cell} COLLATE "binary")' if cell.endswith("AS TEXT)") else cell

    def grouped(
        self, keys: Sequence[str], totals: Sequence[str], where: str, apart: str | None
    ) -> list[Any]:
        [(threads,)] = self._database.execute("SELECT current_setting('threads')").fetchall()
        self._database.execute(f"SET threads = {min(threads, _MOST_THREADS)}")
        self._database.execute(f"SET memory_limit = '{_MEMORY}'; SET enable_progress_bar = false")
        result = self._database.sql(grouping(self.relation, keys, totals, where))
        return list(result.to_arrow_table().columns)

    def _exact(self, name: str, cell: str) -> str:
        declared = self.types[self.names.index(name)]
        if declared in _EXACT_IN_DUCKDB:
            return cell
        if self.kind(name) == "date":
            return f"CASE WHEN isfinite({cell}) THEN {cell} END"
        return f"'\\x' || lower(hex({cell}))" if declared == "BLOB" else f"CAST({cell} AS TEXT)"


class _SQLite(_FileTable):
    engine = "sqlite"

    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        super().__init__(database)
        self.relation = quoted(name)
        described = database.execute(
            "SELECT name, type FROM pragma_table_xinfo(?)", [name]
        ).fetchall()
        self.names, self.types = [row[0] for row in described], [row[1] for row in described]
        options = database.execute("PRAGMA compile_options").fetchall()
        self.has_rounding = ("ENABLE_MATH_FUNCTIONS",) in options

    def _select(self, names: Sequence[str], cells: Sequence[str]) -> list[Any]:
        return self._arrays(f"SELECT {', '.join(cells)} FROM {self.relation}", len(cells))

    def exact(self, name: str) -> str:
        return f"({quoted(name)} COLLATE BINARY)"

    def grouped(
        self, keys: Sequence[str], totals: Sequence[str], where: str, apart: str | None
    ) -> list[Any]:
        self._database.execute("PRAGMA threads = 2")
        if not self._database.in_transaction:
            # So that a second read sees the same rows.
            self._database.execute("BEGIN")
        return self._arrays(
            grouping(self.relation, keys, totals, where), 1 + len(keys) + len(totals)
        )

    def _arrays(self, sql: str, width: int) -> list[Any]:
        try:
            return self._columns(sql, width)
        except sqlite3.OperationalError:
            # A text that is not UTF-8 must not stop the read. This way of decoding is slower.
            self._database.text_factory = lambda data: data.decode(errors="backslashreplace")
            return self._columns(sql, width)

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
def opened(path: Path, table: str | None, *, spills: bool = False) -> Iterator[_FileTable]:
    """With no name, the file's only table. An error never has the database's own words.

    With ``spills``, work that outgrows DuckDB's memory goes to a private folder.
    """
    try:
        with _connected(path, spills) as (database, tables):
            name = _chosen(path, table, tables)
            yield (_SQLite if engine_of(path) == "sqlite" else _DuckDB)(database, name)
    except _Failed:
        raise InputError(
            f"Cannot read {path}: another program is writing the file, it is damaged, or a view "
            "fails or reaches outside it."
        ) from None


class _Failed(Exception):
    """The database's message could quote a row."""


@cache
def _spill_folder() -> Path:
    """One for the process, since all of its connections to a file must have the same settings."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(private_folder(Path(tempfile.gettempdir())))


@contextmanager
def _connected(path: Path, spills: bool) -> Iterator[tuple[Any, list[str]]]:
    if engine_of(path) == "sqlite":
        try:
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
                listed = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
                yield db, [name for (name,) in db.execute(listed) if not name.startswith("sqlite_")]
        except sqlite3.Error:
            raise _Failed from None
        return
    import duckdb

    config: dict[str, Any] = dict.fromkeys(_SEALED, False)
    if spills:
        own = hashlib.sha256(bytes(path.resolve())).hexdigest()
        config["temp_directory"] = str(_spill_folder() / own)
    try:
        with duckdb.connect(str(path), True, config) as duck:
            # Not among the settings above, where it would forbid the folder.
            duck.execute("SET enable_external_access = false")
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
