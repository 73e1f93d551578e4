"""A PostgreSQL table or query as input, and a table as output, with its manifest as its comment."""

import hashlib
import json
import secrets
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.errors import InputError, ReticentError, UsageError
from reticent.core.manifest import Manifest, manifest_path, read_manifest
from reticent.io import arrow, frames, layout
from reticent.io.databases.keys import Equality
from reticent.io.databases.postgres import (
    Address,
    Connection,
    connect,
    literal,
    one_snapshot,
    quote,
    snapshot,
)
from reticent.io.databases.table import DatabaseTable, grouping, spelled_alike
from reticent.io.layout import Sheet
from reticent.io.parsing import parse_dates

_EXACT_TYPES = ("int2", "int4", "int8", "float8")
_NUMBER_TYPES = (*_EXACT_TYPES, "float4", "numeric", "money")
_TEXT_TYPES = ("text", "varchar", "bpchar")
_CAST_TYPES = (*_NUMBER_TYPES, "text", "varchar", "date", "timestamp", "timestamptz")
#: The types that an output's column may get, and the texts that each gives back unchanged.
_SPELLINGS = {
    "bigint": r"0|-?[1-9]\d{0,17}",
    "numeric": r"(?:0|-?[1-9]\d{0,99})(?:\.\d{1,100})?|-0\.0{0,50}[1-9]\d{0,50}",
    "date": r"[1-9]\d{3}-\d\d-\d\d",
}
#: The same through any address of a database, and on its standbys.
_IDENTITY = """concat_ws(' ', current_database(),
    (SELECT oid FROM pg_database WHERE datname = current_database()), {})"""
#: Whether any column here can hold two different texts equal.
_HAS_LOOSE_TEXTS = """SELECT EXISTS (SELECT FROM pg_type WHERE typname = 'citext')
    OR EXISTS (SELECT FROM pg_collation WHERE NOT collisdeterministic)"""
_MORE_MEMORY = """SELECT set_config(name, '64MB', true) FROM pg_settings
    WHERE name = 'work_mem' AND source = 'default'"""
_NO_SHARED_SCAN = dict.fromkeys(
    ["min_parallel_table_scan_size", "min_parallel_index_scan_size"], "5000GB"
)
_IS_LARGE_AND_PLAIN = """SELECT true FROM pg_class WHERE oid = to_regclass({}) AND relkind = 'r'
    AND NOT relhassubclass AND reltuples > 200000 AND concat(reloptions) NOT LIKE '%parallel%'"""
_HASHES = {
    **dict.fromkeys(["int2", "int4", "int8"], "hashint8"),
    **dict.fromkeys([*_TEXT_TYPES, "uuid"], "hashtext"),
}
_MANIFEST_MARK = '"format": "reticent-release"'


class Reader(DatabaseTable):
    """A table or query, with each cell as the text that a CSV export would hold."""

    engine = "postgres"

    def __init__(self, connection: Connection, address: Address) -> None:
        self._connection, self._address = connection, address
        fields = connection.schema(f"SELECT * FROM {address.relation} AS source")
        self.names: list[str] = fields.names
        self.types = [(f.metadata or {}).get(b"POSTGRESQL:type", b"").decode() for f in fields]
        if not self.names:
            raise InputError(f"There are no columns in {address}.")
        self._note_touched()
        self.source = str(address)[0].upper() + str(address)[1:]
        self._ahead: deque[Any] = deque()
        self._rest = self._stream()

    def _note_touched(self) -> None:
        """The server has locked whatever lies behind a view or query."""
        held = self._connection.rows(
            f"SELECT {_IDENTITY.format('relation')} FROM pg_locks "
            "WHERE pid = pg_backend_pid() AND locktype = 'relation'"
        )
        self._connection.touched.update(identity for (identity,) in held)

    def read_ahead(self, enough: Callable[[int, int], bool]) -> bool:
        """A query's size is not known. False if it ends before its rows and bytes are enough."""
        rows = size = 0
        for batch in self._rest:
            self._ahead.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
            if enough(rows, size):
                return True
        return False

    def batches(self) -> Iterator[Any]:
        """All rows, once."""
        while self._ahead:
            yield self._ahead.popleft()
        yield from self._rest

    def close(self) -> None:
        self._rest.close()

    @cached_property
    def _relation(self) -> str:
        """With its columns named c0, c1 and so on."""
        columns = ", ".join(f"c{n}" for n in range(len(self.names)))
        return f"{self._address.relation} AS source ({columns})"

    @cached_property
    def _has_loose_texts(self) -> bool:
        return bool(self._connection.rows(_HAS_LOOSE_TEXTS)[0][0])

    def equality(self, name: str) -> Equality:
        if self.kind(name) != "text" or not self._has_loose_texts:
            return Equality()
        # A type that takes no such text, such as uuid, has only one spelling of each value.
        column, count = f"c{self.names.index(name)}", self._connection.value_or_none
        return Equality.probe(self._relation, column, count)

    def fetch(self, names: Sequence[str]) -> list[Any]:
        cells = (f"{self.exact(name)} AS {self.reference(name)}" for name in names)
        return self._arrays(f"SELECT {', '.join(cells)} FROM {self._relation}")

    def reference(self, name: str) -> str:
        return f"c{self.names.index(name)}"

    def exact(self, name: str) -> str:
        kind = self.types[self.names.index(name)]
        cell = _in_units(self.reference(name), kind)
        # A cast to a number could fail on one person's row. A cast to text cannot.
        return cell if kind in _EXACT_TYPES else f'({cell}::text COLLATE "C")'

    def grouped(
        self, keys: Sequence[str], totals: Sequence[str], where: str, apart: str | None
    ) -> list[Any]:
        halves = self._halves(apart) if apart and totals else []
        # Floats are added by one process with a hash table. That takes each group's rows in their
        # own order, whatever other rows there are.
        settings = {"enable_sort": "off", "jit": "off", "parallel_tuple_cost": "0"}
        if totals:
            settings |= _NO_SHARED_SCAN if halves else {"max_parallel_workers_per_gather": "0"}
        changes = "; ".join(f"SET LOCAL {name} = '{value}'" for name, value in settings.items())
        self._connection.execute(changes)
        self._connection.rows(_MORE_MEMORY)
        tests = [f"{half} AND ({where})" for half in halves] or [where]
        parts = (f"({grouping(self._relation, keys, totals, test)})" for test in tests)
        arrays = self._arrays(" UNION ALL ".join(parts))
        self._connection.execute("; ".join(f"SET LOCAL {name} TO DEFAULT" for name in settings))
        return arrays

    def _halves(self, name: str) -> list[str]:
        """Tests that share a large, plain table's groups between two processes."""
        hashing = _HASHES.get(self.types[self.names.index(name)])
        if not hashing or self._address.is_query:
            return []
        if not self._connection.rows(_IS_LARGE_AND_PLAIN.format(literal(self._address.relation))):
            return []
        return [f"coalesce({hashing}({self.exact(name)}), 0) & 1 = {n}" for n in (0, 1)]

    def _arrays(self, sql: str) -> list[Any]:
        schema = self._connection.schema(sql)
        return list(pa.Table.from_batches(self._connection.batches(sql), schema).columns)

    def _stream(self) -> Generator[Any, None, None]:
        """NULL is blank. concat spells any value as COPY does; a cast is quicker, for some."""
        texts = []
        for n, (name, kind) in enumerate(zip(self.names, self.types, strict=False)):
            cell = spelled_alike(f"c{n}") if any(self.equality(name)) else _in_units(f"c{n}", kind)
            texts.append(
                f"coalesce({cell}::text, '')" if kind in _CAST_TYPES else f"concat({cell})"
            )
        sql = f"SELECT {', '.join(texts)} FROM {self._relation}"
        for batch in self._connection.batches(sql):
            yield pa.record_batch([cells.cast(arrow.TEXT) for cells in batch], names=self.names)
        self._note_touched()

    @property
    def origins(self) -> list[frames.Origin | None]:
        """So that a typed number is never read as 1.234 thousand, and a typed text stays one."""
        known = dict.fromkeys(_NUMBER_TYPES, frames.NUMBERS)
        known |= dict.fromkeys(_TEXT_TYPES, frames.Origin(pa.string()))
        return list(map(known.get, self.types))

    @cached_property
    def manifest(self) -> Manifest | None:
        if self._address.is_query:
            return None
        table = f"{literal(self._address.relation)}::regclass"
        [(comment,)] = self._connection.rows(f"SELECT obj_description({table}, 'pg_class')")
        if _MANIFEST_MARK not in (comment or ""):
            return None
        with _manifest_file() as output:
            manifest_path(output).write_text(comment, "utf-8")
            try:
                return read_manifest(output)
            except ReticentError:
                raise InputError(
                    f"The manifest in the comment on {self._address} is damaged, or is of a later "
                    "release. Write the table again, or upgrade Reticent."
                ) from None

    @property
    def is_release(self) -> bool:
        """Whether it has a manifest, and still the checksum there."""
        return self.manifest is not None and self.manifest.sha256 == _checksum(
            self._connection, self._address.relation, *self.names
        )

    def sheet(self) -> Sheet:
        batches, rows = [], 0
        for batch in self.batches():
            rows += len(batch)
            layout.check_shape(rows, len(self.names), self.source)
            batches.append(batch)
        schema = pa.schema([(name, arrow.TEXT) for name in self.names])
        whole = pa.Table.from_batches(batches, schema)
        columns = list(map(frames.from_array, self.names, whole.columns))
        for column, origin in zip(columns, self.origins, strict=True):
            column.origin = origin
        return Sheet(self.source, columns, np.arange(1, rows + 1))


def _in_units(cell: str, kind: str) -> str:
    """Money is spelled with a sign and separators, and travels as cents."""
    return f"{cell}::numeric" if kind == "money" else cell


@contextmanager
def reading(address: Address, *, whole: bool = False) -> Iterator[Reader]:
    """With ``whole``, a read that row security could cut short fails, whatever the address says."""
    with snapshot(address) as connection:
        if whole:
            connection.execute("SET LOCAL row_security = off")
        reader = Reader(connection, address)
        with closing(reader):
            yield reader


@contextmanager
def _manifest_file() -> Iterator[Path]:
    """Somewhere to pass a manifest through the one reader and writer of its format."""
    with tempfile.TemporaryDirectory(prefix="reticent-") as folder:
        yield Path(folder) / "table"


@lru_cache(8)
def _checksum(connection: Connection, table: str, *names: str) -> str:
    """Of the column names and the rows in any order, since a table has none."""
    half = "sum(('x' || substr(hash, {}, 16))::bit(64)::bigint)"
    hashes = "encode(sha256(convert_to(ROW(source.*)::text, 'UTF8')), 'hex')"
    [(total,)] = connection.rows(
        f"SELECT concat_ws(' ', count(*), {half.format(1)}, {half.format(17)}) "
        f"FROM (SELECT {hashes} AS hash FROM {table} AS source OFFSET 0) AS hashes"
    )
    return hashlib.sha256(json.dumps([*names, total]).encode()).hexdigest()


def check_target(address: Address, *, force: bool, inputs: Iterable[Address] = ()) -> None:
    """Refuse, before the work, a table that could not be written or would lose something."""
    with one_snapshot() as touched:
        for source in inputs:
            with reading(source):
                pass
    with connect(address) as connection:
        _target(connection, address, force, touched)


def _target(
    connection: Connection, address: Address, force: bool, touched: Collection[str]
) -> tuple[str, str, bool]:
    """The output's schema and name, and whether it replaces a table."""
    if address.is_query:
        raise UsageError("An output is a table, not a query. End the address with #TABLE.")
    *given, name = address.name
    chosen = literal(given[0]) if given else "current_schema()"
    schemas = connection.rows(
        "SELECT nspname::text, has_schema_privilege(oid, 'CREATE') FROM pg_namespace "
        f"WHERE nspname = {chosen}"
    )
    if not schemas or not schemas[0][1]:
        raise UsageError(
            f"Cannot write {address}: its schema does not exist, or this role may not create "
            "tables there. Name another, as in #SCHEMA.TABLE."
        )
    schema = schemas[0][0]
    existing = connection.rows(
        f"SELECT {_IDENTITY.format('found.oid')}, relkind = 'r' AND NOT relispartition, "
        "relrowsecurity OR EXISTS (SELECT FROM pg_policy WHERE polrelid = found.oid) "
        f"FROM pg_class AS found WHERE oid = to_regclass({literal(quote(schema, name))})"
    )
    for identity, plain, has_row_security in existing:
        if identity in touched:
            fault = "it is an input, which is never replaced. Choose another name"
        elif not plain:
            fault = "that is a view, a partition or the like. Choose another name"
        elif has_row_security:
            fault = "it has row security, which a new table would lack. Choose another name"
        elif not force:
            fault = "it exists. Pass ``force`` to replace it, or choose another name"
        else:
            continue
        raise UsageError(f"Cannot write {address}: {fault}.")
    return schema, name, bool(existing)


@contextmanager
def writing(
    address: Address,
    names: Sequence[str],
    batches: Iterable[Any],
    manifest: Manifest | None,
    *,
    force: bool,
    touched: Collection[str] = (),
    as_text: Collection[str] = (),
    private: bool = False,
) -> Iterator[None]:
    """Write batches of texts as a table, in their order. It appears when the block ends well."""
    if not names:
        raise UsageError("No column is left to write. Keep at least one.")
    with connect(address, write=True) as connection:
        schema, name, replaces = _target(connection, address, force, touched)
        # Under another name, so that the old table can be read until the last moment.
        draft = f"reticent_{secrets.token_hex(8)}"
        table = quote(schema, draft)
        connection.execute(f"CREATE TABLE {table} ({', '.join(f'{quote(n)} text' for n in names)})")
        types = {name: list(_SPELLINGS) for name in names if name not in as_text}
        filled = set()
        for batch in batches:
            cells = dict(zip(names, map(_blank_as_null, batch.columns), strict=True))
            connection.append(schema, draft, pa.table(cells))
            types = {name: _fitting(kinds, cells[name]) for name, kinds in types.items()}
            filled |= {name for name in types if cells[name].null_count < len(batch)}
        _retype(connection, table, {n: types[n][0] for n in filled if types[n]})
        if manifest:
            signed = replace(manifest, sha256=_checksum(connection, table, *names))
            connection.execute(f"COMMENT ON TABLE {table} IS {literal(_as_text(signed))}")
        if private:
            _revoke(connection, table, _grants(connection, table))
        if replaces:
            old = quote(schema, name)
            connection.lock(old)
            # Again under the lock, since row security may have been turned on meanwhile.
            _target(connection, address, force, touched)
            _revoke(connection, table, _grants(connection, table) - _grants(connection, old))
            connection.execute(f"DROP TABLE {old}")
        connection.execute(f"ALTER TABLE {table} RENAME TO {quote(name)}")
        yield


def _blank_as_null(texts: Any) -> Any:
    texts = texts.cast(arrow.TEXT)
    return pc.if_else(pc.equal(texts, arrow.scalar("")), pa.nulls(1, arrow.TEXT)[0], texts)


def _fitting(kinds: list[str], cells: Any) -> list[str]:
    values = cells.drop_null().unique() if kinds else cells
    return [
        kind
        for kind in kinds
        if arrow.matches(values, _SPELLINGS[kind]).all()
        and (kind != "date" or parse_dates(values) is not None)
    ]


def _retype(connection: Connection, table: str, types: dict[str, str]) -> None:
    changes = [
        f"ALTER {quote(n)} TYPE {kind} USING {quote(n)}::{kind}" for n, kind in types.items()
    ]
    if changes:
        connection.execute(f"ALTER TABLE {table} {', '.join(changes)}")


def _as_text(manifest: Manifest) -> str:
    with _manifest_file() as path:
        manifest.write(path)
        return path.read_text("utf-8")


def _grants(connection: Connection, table: str) -> set[tuple[str, ...]]:
    """Each privilege and its role, the owner's aside."""
    return set(
        connection.rows(
            "SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text "
            f"END FROM pg_class, aclexplode(relacl) WHERE oid = {literal(table)}::regclass "
            "AND grantee <> relowner"
        )
    )


def _revoke(connection: Connection, table: str, grants: set[tuple[str, ...]]) -> None:
    for privilege, role in grants:
        connection.execute(f"REVOKE {privilege} ON {table} FROM {role}")
