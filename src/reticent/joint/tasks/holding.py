"""A party's own data, seen through the agreement."""

from dataclasses import dataclass, field
from typing import Any

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError, UsageError, suggest
from reticent.io.spelling.codes import ask_about_codes
from reticent.io.table import Column, Table
from reticent.joint.net.identity import Identity
from reticent.joint.terms.agreement import Agreement, Member


@dataclass
class Holding:
    agreement: Agreement
    identity: Identity
    #: What the task's ``read`` gave: as a rule, a table.
    data: Any
    #: For this party's own summary. They never travel.
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.data) > self.agreement.max_rows:
            raise InputError(
                f"The data has more than the agreed {self.agreement.max_rows:,} rows. "
                "Agree on a higher ``max_rows``."
            )
        self.notes += getattr(self.data, "notes", ())

    @property
    def name(self) -> str:
        return self.identity.card.name

    @property
    def table(self) -> Table:
        table: Table = self.data
        return table

    def has(self, name: str) -> bool:
        """Whether the agreement expects a described column from this party."""
        return self.agreement.field(name).holder in ("", self.name)

    def column(self, name: str) -> Column:
        member = self.agreement.members[self.agreement.number(self.name)]
        if (column := find_column(self.table, member, name)) is None:
            raise UsageError(
                f"{self.name} has no column '{name}'.{suggest(name, self.table.names)} If it has "
                f"another name there, the agreement needs ``alias {self.name}:{name}=OWN_NAME``."
            )
        return column

    def steps(self, name: str) -> tuple[Ints, Bools]:
        """A number column in steps of its last decimal place, and which rows have a value."""
        ask_about_codes(column := self.column(name), least_rows=2)
        return self.agreement.field(name).steps(column)

    def codes(self, name: str) -> Ints:
        return self.agreement.field(name).codes(self.column(name))


def find_column(table: Table, member: Member, name: str) -> Column | None:
    aliases = {agreed.casefold(): own for agreed, own in member.aliases.items()}
    wanted = aliases.get(name.casefold(), name)
    alike = [column for column in table.columns if column.name.casefold() == wanted.casefold()]
    return next((column for column in alike if column.name == wanted), alike[0] if alike else None)
