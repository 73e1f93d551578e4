"""PostgreSQL: addresses, and connections whose errors quote no data, host or credential."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from reticent.core.errors import InputError, UsageError, import_extra

EXAMPLE = "postgresql://USER@HOST/DATABASE#TABLE"
#: PostgreSQL cuts a longer name short, in silence.
MOST_NAME_BYTES = 63

_SCHEME = re.compile(r"(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_PASSWORD = re.compile(r"^[^/@#]*:(?:[^/ ]*|[^?#]*)@|^[^#]*[?&]\w*(?:password|secret|_key)=", re.I)
_QUERY = re.compile(r"[(\s]*(?:(?:select|with|values|table)\b(?![.$]|$)|--|/\*)", re.IGNORECASE)
_WORD = r'"(?:[^"]|"")+"|[^\W\d][\w$]*'
_NAME = re.compile(rf"(?:({_WORD})\.)?({_WORD})")

#: Whatever the server's or the role's habits, values are spelled one way.
_SETTINGS = """SELECT set_config(name, value, false) FROM (VALUES
    ('client_encoding', 'UTF8'), ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'),
    ('TimeZone', 'UTC'), ('extra_float_digits', '1'), ('bytea_output', 'hex'),
    ('standard_conforming_strings', 'on')) AS settings (name, value)"""
#: With row security off, a read that a policy would cut short fails. The address may override both.
_DEFAULTS = """SELECT set_config(name, value, false) FROM pg_settings
    JOIN (VALUES ('row_security', 'off'), ('lock_timeout', '30s')) AS wanted (name, value)
    USING (name) WHERE source <> 'client'"""
#: Others queue behind a request for a lock, so each try is short, and a pause follows it.
_LOCK_TRIES, _LOCK_WAIT, _LOCK_PAUSE_SECONDS = 30, "200ms", 0.8

#: By SQLSTATE, or by its class.
_FAILURES = {
    "22": "a value does not fit its type, or holds a NUL or bytes of another encoding",
    "25006": "an input is only read, and a standby takes no output",
    "2BP01": "a view or a foreign key depends on the table. Drop that, or choose another name",
    "3F000": "there is no such schema. Create it first",
    "40": "another transaction got in the way. Try again",
    "42501": "this role lacks a privilege, or is under row security. Connect as another role",
    "42P01": 'there is no such table. A name with capitals goes in quotes, as in #"Visits"',
    "42P07": "the table exists. Pass ``force`` to replace it, or choose another name",
    "42703": "the query names a column that does not exist",
    "42": "the query is not one valid SELECT. Try it in psql",
    "53100": "the server's disk is full",
    "53": "the server is out of memory or connections",
    "54": "the table is past one of PostgreSQL's limits, such as 1,600 columns",
    "55P03": "another transaction keeps the table locked. Try again when it has ended",
    "57": "the server stopped the work, at a time limit or on request",
}
_ROW_SECURITY = (
    "row security may hide rows from this role, and a part must not pass for the whole. Connect "
    "as the table's owner or a role with BYPASSRLS. To read just this role's rows, set "
    "PGOPTIONS='-c row_security=on'; consent is never read in part"
)
#: The driver drops the SQLSTATE of a failure that comes among the rows.
_STATES_BY_WORDS = {"ERROR:  canceling statement due to (statement timeout|user)": "57014"}
#: A failure to connect has no SQLSTATE, only libpq's words.
_REFUSALS = {
    "password": "the password is missing or wrong. Put it in ~/.pgpass or PGPASSWORD",
    "does not exist": "the server has no such database or role",
    "pg_hba.conf|authentication": "the server does not admit this role from here",
    "SSL|certificate": "TLS failed. Check sslmode and the certificates",
    "invalid|service": f"libpq does not understand the address. It looks like {EXAMPLE}",
}


@dataclass(frozen=True)
class Address:
    """A database, and after ``#`` a table's name or a query, both as SQL spells them."""

    server: str = field(repr=False)
    target: str = field(default="", repr=False)

    @classmethod
    def parse(cls, source: Any) -> "Address | None":
        """None unless ``source`` is a ``postgresql://`` address."""
        if not isinstance(source, str) or not (scheme := _SCHEME.match(source)):
            return source if isinstance(source, Address) else None
        rest = source[scheme.end() :]
        if _PASSWORD.search(rest) or _PASSWORD.search(unquote(rest.partition("#")[0])):
            raise UsageError(
                "A password in an address shows in the shell's history and the list of processes. "
                "Take it out, and put it in ~/.pgpass or PGPASSWORD."
            )
        server, _, target = rest.partition("#")
        return cls(f"postgresql://{server}", target.strip().rstrip("; \t\r\n"))

    @property
    def is_query(self) -> bool:
        return bool(_QUERY.match(self.target))

    @property
    def name(self) -> list[str]:
        """The table's schema, if it is given, and its name."""
        if not (found := _NAME.fullmatch(self.target)):
            raise UsageError(
                f"End the address with # and a table's name, as in {EXAMPLE}. An unusual name "
                "goes in double quotes, and an input may also be #SELECT ..."
            )
        return [_unquoted(word) for word in found.groups() if word]

    @property
    def relation(self) -> str:
        """The table or query, to follow FROM. It needs an alias."""
        return f"({self.target}\n)" if self.is_query else quote(*self.name)

    def __str__(self) -> str:
        """Neither the server nor the query, which may hold personal values."""
        return "the query" if self.is_query else f"the table {'.'.join(self.name)}"


def _unquoted(word: str) -> str:
    # SQL folds only ASCII letters.
    return word[1:-1].replace('""', '"') if word[0] == '"' else word.encode().lower().decode()


def quote(*names: str) -> str:
    """An identifier; with several names, a qualified one."""
    for name in names:
        if not 0 < len(name.encode()) <= MOST_NAME_BYTES or "\0" in name:
            raise UsageError(
                f"PostgreSQL takes names of 1 to {MOST_NAME_BYTES} bytes. Rename '{name}'."
            )
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class _Locked(InputError):
    """Another transaction holds the table."""


class Connection:
    """One transaction. It runs one statement at a time: finish a stream before the next."""

    def __init__(self, driver: Any, link: Any) -> None:
        self._driver, self._link = driver, link
        #: The relations that were read, which no output may replace.
        self.touched: set[str] = set()

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        try:
            with self._link.cursor() as cursor:
                yield cursor
        except (self._driver.Error, OSError, pa.ArrowException) as error:
            raise _failure(error) from None

    def execute(self, sql: str) -> None:
        with self._cursor() as cursor:
            cursor.executescript(sql)

    def lock(self, table: str) -> None:
        """Hold the table alone until the transaction ends, without holding up its readers."""
        self.execute(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'; SAVEPOINT unlocked")
        for _ in range(_LOCK_TRIES):
            with suppress(_Locked):
                self.execute(f"LOCK TABLE {table}")
                return
            self.execute("ROLLBACK TO unlocked")
            time.sleep(_LOCK_PAUSE_SECONDS)
        raise InputError(f"PostgreSQL failed: {_FAILURES['55P03']}.")

    def batches(self, sql: str) -> Iterator[Any]:
        """A SELECT's result as Arrow batches of about 16 MB. ``numeric`` arrives as text."""
        with self._cursor() as cursor:
            cursor.execute(sql)
            yield from cursor.fetch_record_batch()

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """A small result, whole."""
        columns = ([column.to_pylist() for column in batch] for batch in self.batches(sql))
        return [row for batch in columns for row in zip(*batch, strict=True)]

    def value_or_none(self, sql: str) -> Any:
        """A SELECT's one value. If it fails, the transaction goes on."""
        self.execute("SAVEPOINT tried")
        try:
            return self.rows(sql)[0][0]
        except InputError:
            self.execute("ROLLBACK TO tried")
            return None

    def schema(self, sql: str) -> Any:
        """The Arrow schema of a SELECT, which is not run."""
        with self._cursor() as cursor:
            return cursor.adbc_execute_schema(sql)

    def append(self, schema: str, table: str, batch: Any) -> None:
        with self._cursor() as cursor:
            cursor.adbc_ingest(table, batch, mode="append", db_schema_name=schema)


def _failure(error: Exception) -> InputError:
    said = str(error)
    found = re.search(r"SQLSTATE: (\w{5})\s*$", said)
    guessed = next((s for words, s in _STATES_BY_WORDS.items() if re.search(words, said)), "")
    state = getattr(error, "sqlstate", None) or (found[1] if found else guessed)
    if "row-level security" in said:
        cause = _ROW_SECURITY
    elif re.fullmatch(r"[0-9A-Z]{5}", state):
        cause = _FAILURES.get(state) or _FAILURES.get(state[:2], "its log has the cause")
        cause += f" (SQLSTATE {state})"
    else:
        cause = "the query failed on some row, or the connection broke. Its log has the cause"
    return (_Locked if state == "55P03" else InputError)(f"PostgreSQL failed: {cause}.")


@contextmanager
def connect(address: Address, *, write: bool = False) -> Iterator[Connection]:
    """A transaction: read-only, on one snapshot; or with ``write``, committed if all goes well."""
    driver = import_extra("adbc_driver_postgresql.dbapi", "postgres")
    try:
        link = driver.connect(address.server, autocommit=True)
    except driver.Error as error:
        causes = (cause for words, cause in _REFUSALS.items() if re.search(words, str(error)))
        cause = next(causes, "the server does not answer. Check the host and port with psql")
        raise InputError(f"Cannot connect to PostgreSQL: {cause}.") from None
    try:
        connection = Connection(driver, link)
        connection.rows(f"{_SETTINGS} UNION ALL {_DEFAULTS}")
        connection.execute("BEGIN" if write else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield connection
        if write:
            connection.execute("COMMIT")
    finally:
        with suppress(driver.Error):
            link.close()


@dataclass
class _Shared:
    cleanup: ExitStack
    connections: dict[str, Connection] = field(default_factory=dict)
    touched: set[str] = field(default_factory=set)


_shared: ContextVar[_Shared | None] = ContextVar("shared", default=None)


@contextmanager
def one_snapshot() -> Iterator[set[str]]:
    """Within this, each database is read as of one moment. Yields the relations that get read."""
    with ExitStack() as cleanup:
        shared = _shared.get() or _Shared(cleanup)
        cleanup.callback(_shared.reset, _shared.set(shared))
        yield shared.touched


@contextmanager
def snapshot(address: Address) -> Iterator[Connection]:
    """A read-only connection: that of the ``one_snapshot`` around it, if there is one."""
    with ExitStack() as own:
        shared = _shared.get() or _Shared(own)
        if address.server not in shared.connections:
            connection = shared.cleanup.enter_context(connect(address))
            connection.touched = shared.touched
            shared.connections[address.server] = connection
        yield shared.connections[address.server]
