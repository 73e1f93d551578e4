"""Where rows come from. A database is opened read-only, and is only ever asked for whole columns.

No text of an analyst's reaches it, so no query can touch a file or another table, or make it fail.
"""

import re
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from reticent.core.errors import InputError, ReticentError, suggest
from reticent.gateway import casts
from reticent.gateway.fields import Field
from reticent.gateway.values import Values
from reticent.io.arrow import TEXT
from reticent.io.databases import postgres
from reticent.io.databases.postgres import Address
from reticent.io.settings import Settings, cell_by_cell
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.privacy.policy import Entries

SOURCE_KEYS = ("source", "table", "encoding", "read")
Engine = Literal["file", "duckdb", "sqlite", "postgres"]

#: A view may rest on the clock or on another server, which no snapshot shows.
_TRUST_SECONDS = 60
_BATCH = 10_000
_TYPES = {
    "integer": r"u?(tiny|small|big)?int(eger|\d+)?",
    "number": r"(float|double|real|numeric|decimal).*",
    "date": r"(date|timestamp).*",
    "boolean": r"bool(ean)?",
}


@dataclass(frozen=True)
class Source:
    place: Path | Address
    #: The name that follows FROM, in a DuckDB or SQLite file and in analysts' queries.
    table: str
    encoding: str | None = None
    read: tuple[str, ...] = ()
    #: Whether a read that row security could cut short fails, whatever the address says.
    whole: bool = False

    @property
    def engine(self) -> Engine:
        return engine_of(self.place)

    def stamp(self) -> object:
        """Something cheap that changes whenever the rows may have."""
        if isinstance(self.place, Address):
            with postgres.connect(self.place) as connection:
                moment = connection.rows("SELECT pg_current_snapshot()::text")
            return moment, time.monotonic() // _TRUST_SECONDS
        states = []
        for ending in ("", ".wal", "-wal"):
            with suppress(OSError):
                state = Path(f"{self.place}{ending}").stat()
                states.append((state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns))
        return states


@dataclass(frozen=True)
class Reader:
    table: str
    names: Sequence[str]
    #: Takes columns by the source's own names.
    fetch: Callable[[list[str], Sequence[Field]], list[Values]]
    #: The type that a draft proposes for a column.
    type_of: Callable[[str], str]

    def spelled(self, name: str) -> str | None:
        alike = [own for own in self.names if own.casefold() == name.casefold()]
        return name if name in alike else alike[0] if alike else None

    def require(self, name: str) -> str:
        if (own := self.spelled(name)) is None:
            raise InputError(
                f"The table {self.table} has no column '{name}'." + suggest(name, self.names)
            )
        return own

    def read(self, fields: Sequence[Field]) -> list[Values]:
        return self.fetch([self.require(field.name) for field in fields], fields)


def engine_of(place: Path | Address) -> Engine:
    if isinstance(place, Address):
        return "postgres"
    if place.is_file():
        with suppress(OSError), place.open("rb") as file:
            start = file.read(16)
            if start == b"SQLite format 3\0":
                return "sqlite"
            if start[8:12] == b"DUCK" and b"\0" in start:
                return "duckdb"
    return "file"


def read_source(entries: Entries, folder: Path) -> Source:
    text = entries.text("source")
    place = Address.parse(text) or folder / Path(text).expanduser()
    if isinstance(place, Address):
        table = entries.text("table") if place.is_query or not place.target else place.name[-1]
        place = place if place.target else Address(place.server, table)
    else:
        table = place.name.partition(".")[0]
    read = entries.get("read", [])
    pairs = [f"{k}={v}" for k, v in read.items()] if isinstance(read, dict) else read
    if not isinstance(pairs, list):
        entries.fail("'read' takes settings such as { dates = \"day-first\" }.")
    if engine_of(place) != "file" and (pairs or "encoding" in entries):
        entries.fail("'read' and 'encoding' are for table files. Take them out.")
    table = entries.text("table", table)
    return Source(place, table, entries.text("encoding", None), tuple(map(str, pairs)))


@contextmanager
def opened(source: Source) -> Iterator[Reader]:
    """Every failure is an ``InputError``, which is for the steward and never sent to an analyst."""
    try:
        with _OPENERS[source.engine](source) as reader:
            yield reader
    except ReticentError as error:
        names_setting = {"read", "encoding"} & set(error.options)
        hint = " A policy has the keys 'read' and 'encoding' for this." if names_setting else ""
        raise InputError(error.message + hint) from None


@contextmanager
def _file(source: Source) -> Iterator[Reader]:
    table, settings = read_cells(source)
    interpreted = cache(lambda: read_table(source.place, source.encoding, source.read or None))

    def fetch(names: list[str], fields: Sequence[Field]) -> list[Values]:
        pairs = zip(names, fields, strict=True)
        return [casts.from_file(table[name], field, settings) for name, field in pairs]

    def type_of(name: str) -> str:
        column = interpreted()[name]
        return "integer" if column.kind == "number" and not column.decimals else column.kind

    yield Reader(source.table, table.names, fetch, type_of)


def read_cells(source: Source) -> tuple[Table, Settings]:
    """A table file's cells as they are written, and the policy's rules for reading each."""
    assert isinstance(source.place, Path)
    settings = Settings.parse(source.read, None)
    layout = {key: getattr(settings, key) for key in ("sheet", "separator", "header")}
    read = {key: value for key, value in layout.items() if value is not None}
    as_written = cell_by_cell(read | {"cells": "as-is"}, ask=False)
    return read_table(source.place, source.encoding, as_written), settings


@contextmanager
def _duckdb(source: Source) -> Iterator[Reader]:
    import duckdb

    sealed = ["enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions"]
    relation = ".".join(map(quote, source.table.split(".")))
    try:
        with duckdb.connect(str(source.place), True, dict.fromkeys(sealed, False)) as db:
            db.execute("SET TimeZone = 'UTC'")
            types = {row[0]: row[1] for row in db.execute(f"DESCRIBE {relation}").fetchall()}

            def fetch(names: list[str], fields: Sequence[Field]) -> list[Values]:
                plain = [_type(types[name]) == "integer" for name in names]
                sql = _select(names, fields, plain, relation, "TRY_CAST({} AS DOUBLE)")
                return _cast(db.sql(sql).to_arrow_table().columns, fields)

            yield Reader(source.table, list(types), fetch, lambda name: _type(types[name]))
    except duckdb.Error as error:
        raise _unreadable(source, isinstance(error, duckdb.CatalogException)) from None


@contextmanager
def _postgres(source: Source) -> Iterator[Reader]:
    assert isinstance(source.place, Address)
    relation = f"{source.place.relation} AS source"
    with postgres.connect(source.place) as connection:
        if source.whole:
            connection.execute("SET LOCAL row_security = off")
        schema = connection.schema(f"SELECT * FROM {relation}")

        def fetch(names: list[str], fields: Sequence[Field]) -> list[Values]:
            types = [schema.field(name).type for name in names]
            plain = [
                pa.types.is_integer(kind) or (kind == pa.float64() and field.kind == "number")
                for kind, field in zip(types, fields, strict=True)
            ]
            # A cast to a number could fail on one person's row. A cast to text cannot.
            sql = _select(names, fields, plain, relation, "CAST({} AS TEXT)")
            table = pa.Table.from_batches(connection.batches(sql), connection.schema(sql))
            return _cast(table.columns, fields)

        def type_of(name: str) -> str:
            found = schema.field(name)
            is_decimal = b"numeric" in (found.metadata or {}).values()
            return "number" if is_decimal else _type(str(found.type))

        yield Reader(source.table, schema.names, fetch, type_of)


@contextmanager
def _sqlite(source: Source) -> Iterator[Reader]:
    assert isinstance(source.place, Path)
    relation = quote(source.table)
    try:
        with closing(sqlite3.connect(f"{source.place.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.execute(f"SELECT * FROM {relation} LIMIT 0")
            types = dict(db.execute("SELECT name, type FROM pragma_table_xinfo(?)", [source.table]))

            def fetch(names: list[str], fields: Sequence[Field]) -> list[Values]:
                db.text_factory = bytes
                # Any cell may be of any type, and SQLite's own text for a float drops digits.
                rows = db.execute(_select(names, fields, [False] * len(names), relation, "{}"))
                parts: list[list[Any]] = [[] for _ in names]
                cells = chain.from_iterable(rows)
                while batch := list(islice(cells, _BATCH * len(names))):
                    for n, (part, field) in enumerate(zip(parts, fields, strict=True)):
                        part.append(_sqlite_cells(batch[n :: len(names)], field))
                kinds = [pa.float64() if field.kind == "number" else TEXT for field in fields]
                return _cast(list(map(pa.chunked_array, parts, kinds)), fields)

            yield Reader(source.table, list(types), fetch, lambda name: _type(types[name]))
    except sqlite3.Error as error:
        raise _unreadable(source, "no such table" in str(error)) from None


def _sqlite_cells(cells: list[Any], field: Field) -> Any:
    with suppress(pa.ArrowException, TypeError):
        return pa.array(cells, pa.float64() if field.kind == "number" else TEXT)
    # A text among numbers, or bytes that are not UTF-8.
    texts = [
        c.decode(errors="replace") if type(c) is bytes else c if c is None else str(c)
        for c in cells
    ]
    array = pa.array(texts, TEXT)
    return pa.array(casts.from_database(array, field)) if field.kind == "number" else array


_OPENERS = {"file": _file, "duckdb": _duckdb, "sqlite": _sqlite, "postgres": _postgres}


def _type(declared: str) -> str:
    fitting = (kind for kind, form in _TYPES.items() if re.fullmatch(form, declared.lower()))
    return next(fitting, "text")


def _select(
    names: list[str], fields: Sequence[Field], plain: list[bool], relation: str, as_number: str
) -> str:
    forms = [
        "{}" if is_plain else as_number if field.kind == "number" else "CAST({} AS TEXT)"
        for field, is_plain in zip(fields, plain, strict=True)
    ]
    cells = (
        f"{form.format(quote(name))} AS c{n}"
        for n, (form, name) in enumerate(zip(forms, names, strict=True))
    )
    return f"SELECT {', '.join(cells)} FROM {relation}"


def _cast(arrays: Sequence[Any], fields: Sequence[Field]) -> list[Values]:
    return [casts.from_database(array, field) for array, field in zip(arrays, fields, strict=True)]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _unreadable(source: Source, no_table: bool) -> InputError:
    """The database's own message could quote a row."""
    if no_table:
        return InputError(f"{source.place} has no table '{source.table}'. Name it in 'table'.")
    return InputError(
        f"Cannot read '{source.table}' in {source.place}: another program is writing the file, "
        "it is damaged, or a view fails or reaches outside it."
    )
