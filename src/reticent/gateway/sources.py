"""Where rows come from. A database is opened read-only, and only gets SQL that Reticent made."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from reticent.core.errors import InputError, ReticentError, suggest
from reticent.gateway import casts
from reticent.gateway.fields import Field
from reticent.gateway.values import Values
from reticent.io.databases import files, postgres, postgres_tables
from reticent.io.databases.keys import Equality
from reticent.io.databases.postgres import Address
from reticent.io.databases.table import DatabaseTable
from reticent.io.settings import Settings, as_mapping, cell_by_cell
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.privacy.policy import Entries

SOURCE_KEYS = ("source", "table", "encoding", "read")

#: A view may rest on the clock or on another server, which no snapshot shows.
_TRUST_SECONDS = 60
#: The settings that say how cells are written. The others say where they are.
_OF_CELLS = ("decimal", "dates", "years", "days", "missing")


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
    def engine(self) -> str:
        if isinstance(self.place, Address):
            return "postgres"
        return files.engine_of(self.place) or "file"

    @property
    def database(self) -> object:
        return self.place.server if isinstance(self.place, Address) else self.place

    def beside(self, table: str) -> "Source":
        """Another table of the same database, and in PostgreSQL of the same schema."""
        if not isinstance(self.place, Address):
            return Source(self.place, table)
        schema = [] if self.place.is_query or "." in table else self.place.name[:-1]
        target = ".".join([*map(postgres.quote, schema), table])
        return Source(Address(self.place.server, target), table)

    def stamp(self) -> object:
        """Something cheap that changes whenever the rows may have."""
        if isinstance(self.place, Address):
            with postgres.snapshot(self.place) as connection:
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
    source: Source
    table: Table | DatabaseTable

    @property
    def names(self) -> Sequence[str]:
        return self.table.names

    def require(self, name: str) -> str:
        """The column's name as the source spells it."""
        if not (alike := [own for own in self.names if own.casefold() == name.casefold()]):
            raise InputError(
                f"The table {self.source.table} has no column '{name}'." + suggest(name, self.names)
            )
        return name if name in alike else alike[0]

    def read(self, fields: Sequence[Field]) -> list[Values]:
        table, names = self.table, [self.require(field.name) for field in fields]
        settings = Settings.parse(self.source.read, None)
        if isinstance(table, Table):
            pairs = zip(names, fields, strict=True)
            return [casts.from_column(table[name], field, settings) for name, field in pairs]
        distinct = list(dict.fromkeys(names))
        arrays = dict(zip(distinct, table.fetch(distinct), strict=True))
        return [
            casts.from_array(arrays[name], field, table.kind(name), settings)
            for name, field in zip(names, fields, strict=True)
        ]

    def equality(self, name: str) -> Equality:
        return (
            Equality() if isinstance(self.table, Table) else self.table.equality(self.require(name))
        )


def read_source(entries: Entries, folder: Path, name: str | None = None) -> Source:
    """``name`` is the table's, where the policy gives it in a heading."""
    text, table = entries.text("source"), name or entries.text("table", None)
    place = Address.parse(text) or folder / Path(text).expanduser()
    if isinstance(place, Address):
        if place.is_query or not place.target:
            table = table or entries.text("table")
        place = place if place.target else Address(place.server, table)
    table = table or (
        place.name[-1] if isinstance(place, Address) else place.name.partition(".")[0]
    )
    read = entries.get("read", [])
    pairs = [f"{k}={v}" for k, v in read.items()] if isinstance(read, dict) else read
    if not isinstance(pairs, list):
        entries.fail("'read' takes settings such as { dates = \"day-first\" }.")
    source = Source(place, table, entries.text("encoding", None), tuple(map(str, pairs)))
    if source.engine != "file" and (pairs or source.encoding):
        entries.fail("'read' and 'encoding' are for table files. Take them out.")
    return source


@contextmanager
def opened(source: Source) -> Iterator[Reader]:
    """Every failure is an ``InputError``, which is for the steward and never sent to an analyst."""
    try:
        if source.engine == "file":
            given = as_mapping(source.read)
            layout = {key: value for key, value in given.items() if key not in _OF_CELLS}
            as_written = cell_by_cell(layout | {"cells": "as-is"}, ask=False)
            yield Reader(source, read_table(source.place, source.encoding, as_written))
        else:
            with _database(source) as table:
                yield Reader(source, table)
    except ReticentError as error:
        in_policy = {"read", "encoding"} & set(error.options)
        hint = " A policy has the keys 'read' and 'encoding' for this." if in_policy else ""
        raise InputError(f"{error.message}{hint}") from None


def _database(source: Source) -> AbstractContextManager[DatabaseTable]:
    if isinstance(source.place, Address):
        return postgres_tables.reading(source.place, whole=source.whole)
    return files.opened(source.place, source.table, spills=True)
