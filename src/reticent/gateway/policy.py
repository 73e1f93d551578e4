"""The steward's policy: the data, who may ask what of it for which purpose, and the budgets."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from reticent.core.stored import StoredFormat
from reticent.gateway import fields
from reticent.gateway.fields import Field
from reticent.gateway.options import MOST_ROWS_PER_PERSON
from reticent.gateway.sources import SOURCE_KEYS, Source, read_source
from reticent.privacy.budget import Budget
from reticent.privacy.policy import Accounts, Entries, PolicyFile

POLICY = StoredFormat("policy", 1, "toml")

_TOP = ("other_purposes", "data", "consent", "exact", "columns")
_DATA = (*SOURCE_KEYS, "person", "rows_per_person", "groups_per_person", "collected", "edition")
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
class Consent:
    source: Source
    person: str
    #: The column that names a row's purpose. Without one, each purpose has a column of its own.
    purpose: str | None
    #: The column that says yes or no; True where the steward says that every row is an opt-in.
    granted: str | bool
    not_needed_for: tuple[str, ...]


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
    source: Source
    #: None where each row is a different person.
    person: str | None
    rows_per_person: int
    groups_per_person: int
    #: The column with the date from which retention runs.
    collected: str | None
    fields: Mapping[str, Field]
    analysts: Mapping[str, Analyst]
    consent: Consent | None
    #: None under differential privacy.
    exact: Controls | None
    #: All that the policy says of which rows count. A change to it ends the stored answers.
    terms: str

    @property
    def collected_field(self) -> Field | None:
        """It is read as ``[columns]`` says that it is written, if it is listed there."""
        if self.collected is None:
            return None
        alike = (
            f for name, f in self.fields.items() if name.casefold() == self.collected.casefold()
        )
        return Field(self.collected, "date", dates=next((field.dates for field in alike), None))

    @property
    def open_fields(self) -> list[Field]:
        return [field for field in self.fields.values() if field.purposes]

    @property
    def files(self) -> tuple[Path, ...]:
        places = [self.source.place, self.consent and self.consent.source.place]
        return (
            self.path,
            self.accounts.ledger,
            *(place for place in places if isinstance(place, Path)),
        )


def read_policy(path: Path) -> Policy:
    top = PolicyFile(POLICY, path, _TOP)
    purposes = [*fields.PURPOSES, *top.names("other_purposes", None)]
    data = top.table("data", _DATA)
    source, person = read_source(data, path.parent), _person(data)
    listed = top.tables("columns", fields.KEYS)
    columns = {name: fields.read_field(name, entries, purposes) for name, entries in listed}
    if source.engine != "file" and any(any(field.spelling) for field in columns.values()):
        top.fail("'unit', 'decimal' and 'dates' are for table files. Take them out.")
    collected = data.text("collected", None)
    days = {name: field.days for name, field in columns.items() if field.days}
    if collected is None and days:
        data.fail("retention in days needs 'collected': the column with each row's date.")
    rows = data.whole("rows_per_person", 1, most=MOST_ROWS_PER_PERSON if person else 1)
    if person and "exact" not in top and "rows_per_person" not in data:
        data.fail("'rows_per_person' is missing. Add the most rows that count for one person.")
    exact = _controls(top.table("exact", _EXACT), columns) if "exact" in top else None
    accounts = top.accounts(lambda own: _cap(own, exact), _BUDGET, ("recipient", "purposes"))
    analysts = top.tables("analysts", None)
    return Policy(
        path,
        accounts,
        source,
        person,
        rows,
        data.whole("groups_per_person", rows, most=MOST_ROWS_PER_PERSON),
        collected,
        columns,
        {
            name: _analyst(name, entries, purposes, accounts.analysts[name])
            for name, entries in analysts
        },
        _consent(top, path, person, purposes) if "consent" in top else None,
        exact,
        json.dumps([top.get("data"), top.get("consent", None), days], default=str, sort_keys=True),
    )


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
        read_source(entries, path.parent),
        entries.text("person", person),
        entries.text("purpose", None),
        granted,
        tuple(entries.names("not_needed_for", purposes)),
    )
