"""The ledger: what each analyst has spent, the answers they were given, and every request.

An answer is returned only after its charge is on disk. A ledger is never started by accident, since
a new one is a new budget: a missing one is an error, and so is a copy whose original still exists.
A restored backup, or a copy on another machine, cannot be told from the real one.
"""

import hmac
import json
import os
import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from reticent.core.errors import InputError
from reticent.core.publish import Output, publish
from reticent.privacy.budget import Budget, Caps, Refused

#: Version 2 has the same tables, and a cost there may hold a rho.
VERSION = 2
_APPLICATION = int.from_bytes(b"RetL")
_WAIT_SECONDS = 60
#: The row of ``balances`` that holds the whole data set's spending.
_EVERYONE = ""
_NOTHING = Budget()
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE identity (secret BLOB NOT NULL, home BLOB NOT NULL);
CREATE TABLE balances (analyst TEXT PRIMARY KEY, spent TEXT NOT NULL);
CREATE TABLE answers (key BLOB PRIMARY KEY, at TEXT NOT NULL, answer TEXT NOT NULL);
CREATE TABLE receipts (key BLOB, analyst TEXT, PRIMARY KEY (key, analyst));
CREATE TABLE memos (memo BLOB NOT NULL);
CREATE TABLE tokens (analyst TEXT PRIMARY KEY, digest BLOB NOT NULL);
CREATE TABLE log (at TEXT, analyst TEXT, purpose TEXT, shape TEXT, outcome TEXT, cost TEXT);
"""

#: Sees, under the lock, an answer and the memos of all earlier ones. It returns what may leave of
#: the answer and its memo, or raises ``Refused``.
Vet = Callable[[Any, list[bytes]], tuple[Any, bytes]]


@dataclass(frozen=True)
class Request:
    analyst: str
    #: For the log: the question without its literals.
    shape: str
    #: What was asked. A repeat's price shows whatever is in it. Only a keyed hash is kept.
    #: Requests with the same key and cost get the same answer; with none, no answer is kept.
    key: str | None = None
    purpose: str = ""


@dataclass(frozen=True)
class Receipt:
    answer: Any
    cost: Budget
    #: What the analyst paid: nothing for an answer that they had already.
    charged: Budget
    #: The most that the analyst can still spend, under both caps.
    left: Budget
    #: When the answer was first given, if that was not now.
    stored_at: str | None = None


class Entry(NamedTuple):
    at: str
    analyst: str
    purpose: str
    shape: str
    outcome: str
    cost: Budget


class Ledger:
    """Safe across threads and processes: each step has its own connection and transaction."""

    def __init__(self, path: Path, how_to_start: str = "start a new one") -> None:
        self.path = path.resolve()
        self._how_to_start = how_to_start
        with self._transaction("DEFERRED") as db:
            self._secret, home = db.execute("SELECT secret, home FROM identity").fetchone()
        if home != bytes(self.path):
            self._refuse_copy(Path(os.fsdecode(home)))
            with self._transaction() as db:
                db.execute("UPDATE identity SET home = ?", [bytes(self.path)])

    @classmethod
    def create(cls, path: Path, past: Sequence[Entry] = ()) -> "Ledger":
        """Start a ledger with nothing spent but ``past``. It never replaces one."""
        publish([cls.output(path, past)], force=False, inputs=())
        return cls(path)

    @staticmethod
    def output(path: Path, past: Sequence[Entry] = ()) -> Output:
        def write(draft: Path) -> None:
            with closing(sqlite3.connect(draft)) as db, db:
                db.executescript(f"BEGIN; {_SCHEMA}")
                identity = [secrets.token_bytes(32), bytes(path.resolve())]
                db.execute("INSERT INTO identity VALUES (?, ?)", identity)
                for entry in past:
                    _add(db, entry.analyst, entry.cost)
                    _add(db, _EVERYONE, entry.cost)
                    _log(db, entry)

        return Output(path, write, private=True)

    def answer(
        self,
        request: Request,
        cost: Budget,
        caps: Caps,
        compute: Callable[[], Any],
        vet: Vet | None = None,
    ) -> Receipt:
        """The stored answer, or ``compute``'s (JSON) once it is paid for. Refusals are logged.

        ``compute`` runs outside the lock, and its result is dropped unseen if the budget went
        meanwhile. It must not fail in a way that depends on the data: a failure costs nothing.
        Another analyst's stored answer costs the analyst, and not the data set.
        """
        key = None if request.key is None else self.digest(f"{cost}\n{request.key}")
        try:
            with self._transaction() as db:
                if receipt := _repeat(db, request, key, cost, caps):
                    return receipt
                _check(db, request.analyst, cost, caps)
            answer = compute()
            with self._transaction() as db:
                if receipt := _repeat(db, request, key, cost, caps):
                    return receipt
                _check(db, request.analyst, cost, caps)
                if vet:
                    memos = db.execute("SELECT memo FROM memos ORDER BY rowid")
                    answer, memo = vet(answer, [memo for (memo,) in memos])
                    db.execute("INSERT INTO memos VALUES (?)", [memo])
                text = json.dumps(answer, allow_nan=False)
                if key:
                    db.execute("INSERT INTO answers VALUES (?, ?, ?)", [key, _now(), text])
                _add(db, _EVERYONE, cost)
                _charge(db, request, key, cost, "answered")
                return Receipt(json.loads(text), cost, cost, _left(db, request.analyst, caps))
        except Exception as error:
            self.record(request, "refused" if isinstance(error, Refused) else "failed")
            raise

    def reserve(self, request: Request, cost: Budget, caps: Caps) -> None:
        """Pay in advance, for work that may show its results before it ends."""
        with self._transaction() as db:
            _check(db, request.analyst, cost, caps)
            _add(db, _EVERYONE, cost)
            _charge(db, request, None, cost, "started")

    def refund(self, request: Request, cost: Budget) -> None:
        """Give back what ``reserve`` took, for work that showed nothing."""
        with self._transaction() as db:
            for account in (request.analyst, _EVERYONE):
                _set(db, account, _spent(db, account).less(cost))
            _log(db, _entry(request, "refunded", cost))

    def record(self, request: Request, outcome: str) -> None:
        """Log what cost nothing, such as a request that ended before it reached ``answer``."""
        with self._transaction() as db:
            _log(db, _entry(request, outcome, Budget()))

    def spent(self, analyst: str = _EVERYONE) -> Budget:
        """By one analyst, or on the whole data set."""
        with self._transaction("DEFERRED") as db:
            return _spent(db, analyst)

    def left(self, analyst: str, caps: Caps) -> Budget:
        with self._transaction("DEFERRED") as db:
            return _left(db, analyst, caps)

    def left_after(self, analyst: str, cost: Budget, caps: Caps) -> Budget:
        """What a charge would leave, or its refusal. Nothing is charged."""
        with self._transaction("DEFERRED") as db:
            _check(db, analyst, cost, caps)
            return _left(db, analyst, caps, cost)

    def entries(self, last: int = -1) -> list[Entry]:
        """The log, oldest first."""
        with self._transaction("DEFERRED") as db:
            rows = db.execute("SELECT * FROM log ORDER BY rowid DESC LIMIT ?", [last]).fetchall()
        return [Entry._make([*row[:-1], Budget.parse(row[-1])]) for row in reversed(rows)]

    def issue_token(self, analyst: str) -> str:
        """A new token in place of the analyst's last. Only its hash is kept."""
        token = secrets.token_hex(32)
        with self._transaction() as db:
            db.execute("REPLACE INTO tokens VALUES (?, ?)", [analyst, self.digest(token)])
        return token

    def revoke_token(self, analyst: str) -> bool:
        with self._transaction() as db:
            return db.execute("DELETE FROM tokens WHERE analyst = ?", [analyst]).rowcount > 0

    def holder(self, token: str) -> str | None:
        with self._transaction("DEFERRED") as db:
            rows = db.execute("SELECT analyst, digest FROM tokens").fetchall()
        digest = self.digest(token)
        holders = [analyst for analyst, kept in rows if hmac.compare_digest(kept, digest)]
        return holders[0] if holders else None

    def digest(self, text: str) -> bytes:
        """A hash under this ledger's own key."""
        return hmac.digest(self._secret, text.encode(errors="surrogatepass"), "sha256")

    @contextmanager
    def _transaction(self, mode: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        if not self.path.is_file():
            raise InputError(
                f"There is no ledger at {self.path}. If it was moved or deleted, put it back: it "
                f"holds what was spent. If nothing was ever answered, {self._how_to_start}."
            )
        try:
            address = f"{self.path.as_uri()}?mode=rw"
            with closing(sqlite3.connect(address, _WAIT_SECONDS, uri=True)) as db, db:
                # EXTRA also syncs the folder, without which a power cut could undo a charge.
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute(f"BEGIN {mode}")
                self._check_format(db)
                yield db
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot use the ledger {self.path}: {error}. Nothing is answered without it."
            ) from None

    def _check_format(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
            raise InputError(f"{self.path} is not a Reticent ledger. Put the ledger back.")
        if db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
            raise InputError(f"{self.path} is a ledger of a later release. Upgrade Reticent.")

    def _refuse_copy(self, home: Path) -> None:
        try:
            if home.samefile(self.path):
                return
            with closing(
                sqlite3.connect(f"{home.as_uri()}?mode=ro", _WAIT_SECONDS, uri=True)
            ) as db:
                (secret,) = db.execute("SELECT secret FROM identity").fetchone()
        except (OSError, sqlite3.DatabaseError):
            return
        if secret == self._secret:
            raise InputError(
                f"{self.path} is a copy of the ledger {home}, and two ledgers would spend the "
                "budget twice. Use that one, or delete it if this one takes its place."
            )


def _repeat(
    db: sqlite3.Connection, request: Request, key: bytes | None, cost: Budget, caps: Caps
) -> Receipt | None:
    stored = db.execute("SELECT at, answer FROM answers WHERE key = ?", [key]).fetchone()
    if stored is None:
        return None
    paid = db.execute(
        "SELECT 1 FROM receipts WHERE key = ? AND analyst = ?", [key, request.analyst]
    )
    due = Budget() if paid.fetchone() else cost
    caps.analyst.check(_spent(db, request.analyst), due, "your")
    _charge(db, request, key, due, "repeated")
    return Receipt(json.loads(stored[1]), cost, due, _left(db, request.analyst, caps), stored[0])


def _check(db: sqlite3.Connection, analyst: str, cost: Budget, caps: Caps) -> None:
    if analyst == _EVERYONE:
        raise Refused("Name who is asking.")
    caps.analyst.check(_spent(db, analyst), cost, "your")
    caps.total.check(_spent(db, _EVERYONE), cost, "the data set's")


def _charge(
    db: sqlite3.Connection, request: Request, key: bytes | None, cost: Budget, outcome: str
) -> None:
    _add(db, request.analyst, cost)
    if key:
        db.execute("INSERT OR IGNORE INTO receipts VALUES (?, ?)", [key, request.analyst])
    _log(db, _entry(request, outcome, cost))


def _spent(db: sqlite3.Connection, analyst: str) -> Budget:
    row = db.execute("SELECT spent FROM balances WHERE analyst = ?", [analyst]).fetchone()
    return Budget.parse(row[0]) if row else Budget()


def _left(db: sqlite3.Connection, analyst: str, caps: Caps, more: Budget = _NOTHING) -> Budget:
    own = caps.analyst.left(_spent(db, analyst) + more)
    shared = caps.total.left(_spent(db, _EVERYONE) + more)
    return Budget(*map(min, own.parts, shared.parts))


def _add(db: sqlite3.Connection, analyst: str, cost: Budget) -> None:
    _set(db, analyst, _spent(db, analyst) + cost)


def _set(db: sqlite3.Connection, analyst: str, spent: Budget) -> None:
    if spent.rho:
        db.execute(f"PRAGMA user_version = {VERSION}")
    db.execute("REPLACE INTO balances VALUES (?, ?)", [analyst, str(spent)])


def _entry(request: Request, outcome: str, cost: Budget) -> Entry:
    return Entry(_now(), request.analyst, request.purpose, request.shape, outcome, cost)


def _log(db: sqlite3.Connection, entry: Entry) -> None:
    db.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?)", [*entry[:-1], str(entry.cost)])


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
