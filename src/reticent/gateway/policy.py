"""The steward's policy: the data, who may ask what of it for which purpose, and the budgets."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from reticent.core.stored import StoredFormat
from reticent.gateway import fields
from reticent.gateway.consent import Consent
from reticent.gateway.fields import Field
from reticent.gateway.options import MOST_ROWS_PER_PERSON
from reticent.gateway.schema import Schema, Table, split_name
from reticent.gateway.sources import SOURCE_KEYS, Source, read_source
from reticent.privacy.budget import Budget
from reticent.privacy.policy import Accounts, Entries, PolicyFile

POLICY = StoredFormat("policy", 2, "toml")

_TOP = ("other_purposes", "data", "tables", "links", "consent", "exact", "columns")
_OF_A_TABLE = ("source", "encoding", "read", "person", "rows_per_person", "collected")
_DATA = (*_OF_A_TABLE, "table", "groups_per_person", "people", "edition")
_TABLE = (*_OF_A_TABLE, "public")
_CONSENT = (*SOURCE_KEYS, "person", "purpose", "granted", "not_needed_for")
_EXACT = ("min_people", "max_overlap", "auditing", "known")
_BUDGET = ("epsilon", "delta", "questions")


@dataclass(frozen=True)
class Analyst:
    name: str
    recipient: str
    purposes: tuple[str, ...]
    cap: Budget


@dataclass(frozen=True)
class Controls:
    """The classic controls on exact answers."""

    min_people: int
    max_overlap: int | None
    auditing: bool
    #: The columns that analysts may know about everyone. Auditing protects the others.
    known: tuple[str, ...]


@dataclass(frozen=True)
class Policy:
    path: Path
    accounts: Accounts
    schema: Schema
    #: Each is infinite where the policy gives none.
    groups_per_person: float
    people: float
    analysts: Mapping[str, Analyst]
    consent: Consent | None
    #: None under differential privacy.
    exact: Controls | None
    #: All that the policy says of which rows count. A change to it ends the stored answers.
    terms: str

    @property
    def sources(self) -> list[Source]:
        sources = [table.source for table in self.schema.tables.values()]
        return [*sources, self.consent.source] if self.consent else sources

    @property
    def files(self) -> tuple[Path, ...]:
        places = (source.place for source in self.sources)
        return self.path, self.accounts.ledger, *(p for p in places if isinstance(p, Path))


def read_policy(path: Path) -> Policy:
    return _policy(PolicyFile.read(POLICY, path, _TOP))


def policy_of(content: Mapping[str, object], name: str) -> Policy:
    """A policy that is in no file yet. Errors call it by this name."""
    return _policy(PolicyFile(content, Path(name), _TOP))


def _policy(top: PolicyFile) -> Policy:
    path = top.path
    purposes = [*fields.PURPOSES, *top.names("other_purposes", None)]
    data = top.table("data", _DATA)
    schema = _schema(top, data, purposes)
    exact = _controls(top.table("exact", _EXACT), schema.main.fields) if "exact" in top else None
    if exact and len(schema.tables) > 1:
        top.fail("[exact] answers come from one table. Take out [tables], or [exact].")
    accounts = top.accounts(lambda own: _cap(own, exact), _BUDGET, ("recipient", "purposes"))
    analysts = {
        name: _analyst(name, entries, purposes, accounts.analysts[name])
        for name, entries in top.tables("analysts", None)
    }
    days = {
        name if table is schema.main else f"{table.name}.{name}": field.days
        for table in schema.tables.values()
        for name, field in table.fields.items()
        if field.days
    }
    terms = [top.get("data"), top.get("consent", None), days]
    terms += [top.get(key) for key in ("tables", "links") if key in top]
    return Policy(
        path,
        accounts,
        schema,
        data.whole("groups_per_person", math.inf, most=MOST_ROWS_PER_PERSON),
        data.whole("people", math.inf, most=10**12),
        analysts,
        _consent(top, path, schema.main.person, purposes) if "consent" in top else None,
        exact,
        json.dumps(terms, default=str, sort_keys=True),
    )


def _schema(top: PolicyFile, data: Entries, purposes: list[str]) -> Schema:
    folder = top.path.parent
    main = _table(data, read_source(data, folder), _person(data))
    if not main.person:
        main = replace(main, rows_per_person=data.whole("rows_per_person", 1, most=1))
    tables = [main]
    for name, own in top.tables("tables", _TABLE):
        if "source" not in own and main.source.engine == "file":
            own.fail(
                "'source' is missing, and that of [data] is no database. Add the table's file or, "
                "if the database is damaged or was moved, put it back."
            )
        source = read_source(own, folder, name) if "source" in own else main.source.beside(name)
        tables.append(_table(own, source, own.text("person", None)))
    if not main.person and any(table.person for table in tables):
        data.fail("other tables name a 'person', so this one must too.")
    names = [table.name for table in tables]
    columns: dict[str, dict[str, Field]] = {name: {} for name in names}
    for name, own in top.tables("columns", fields.KEYS):
        table, column = split_name(name, names) if len(names) > 1 else (None, name)
        columns[table or main.name][column] = fields.read_field(column, own, purposes)
    tables = [replace(table, fields=columns[table.name]) for table in tables]
    links = top.table("links", None)
    schema = Schema(tables, {key: links.text(key) for key in top.get("links", {})}, top.fail)
    for own_table in schema.tables.values():
        if any(f.days for f in own_table.fields.values()) and not schema.is_dated(own_table):
            data.fail(
                f"retention in days needs 'collected' for {own_table.name}: the column with each "
                "row's date."
            )
    return schema


def _table(entries: Entries, source: Source, person: str | None) -> Table:
    public = entries.flag("public", False)
    if public and any(key in entries for key in ("person", "rows_per_person", "collected")):
        entries.fail("a public table has no 'person', 'rows_per_person' or 'collected'.")
    rows = entries.whole("rows_per_person", math.inf, most=MOST_ROWS_PER_PERSON)
    return Table(source, public, person, rows, entries.text("collected", None))


def _person(data: Entries) -> str | None:
    if "person" not in data:
        data.fail(
            "'person' is missing. Name the column that tells whose a row is, or write "
            "person = false if nobody has two rows."
        )
    return None if data.get("person") is False else str(data.text("person"))


def _cap(entries: Entries, exact: Controls | None) -> Budget:
    questions = entries.whole("questions", math.inf, least=0)
    if not exact:
        return Budget(entries.amount("epsilon"), entries.amount("delta", 0, below=1), questions)
    if "epsilon" in entries or "delta" in entries:
        entries.fail("[exact] answers have no epsilon or delta. Take them out, or set 'questions'.")
    return Budget(math.inf, math.inf, questions)


def _analyst(name: str, entries: Entries, purposes: list[str], cap: Budget) -> Analyst:
    recipient = entries.choice("recipient", fields.RECIPIENTS)
    allowed = entries.names("purposes", purposes, entries.get("purposes"))
    return Analyst(name, recipient, tuple(allowed), cap)


def _controls(entries: Entries, columns: Mapping[str, Field]) -> Controls:
    return Controls(
        entries.whole("min_people", 5),
        entries.whole("max_overlap", None, least=0),
        entries.flag("auditing", True),
        tuple(entries.names("known", columns)),
    )


def _consent(top: Entries, path: Path, person: str | None, purposes: list[str]) -> Consent:
    entries = top.table("consent", _CONSENT)
    if person is None:
        entries.fail("consent is by person, so [data] must name the 'person' column.")
    granted = entries.get("granted", None) is True or entries.text("granted", False)
    if granted and "purpose" not in entries:
        entries.fail("'granted' goes with 'purpose', the column that names each row's purpose.")
    return Consent(
        replace(read_source(entries, path.parent), whole=True),
        entries.text("person", person),
        entries.text("purpose", None),
        granted,
        tuple(entries.names("not_needed_for", purposes)),
    )
