"""The table that a job starts from, with its columns' roles and its people."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from reticent.core.errors import UsageError
from reticent.core.options import Names
from reticent.io.table import Column, Table, only_column
from reticent.privacy.people import (
    People,
    find_people,
    links_rows,
    once_each,
)
from reticent.privacy.roles import Suggestion, suggest_roles
from reticent.privacy.schemes import Scheme
from reticent.tables.coarsening import ImpliedAges, with_pooled_rows
from reticent.tables.generalize.treatment import with_people
from reticent.tables.hierarchy_files import read_hierarchies
from reticent.tables.linked import Stack

Found = TypeVar("Found")


@dataclass(frozen=True)
class Source:
    """The table to release, which is a stack where several are linked."""

    table: Table
    stack: Stack | None = None
    stack_type: ClassVar[type[Stack]] = Stack

    @classmethod
    def of(
        cls, tables: Mapping[str, Table], person: str | None, links: Mapping[str, str] | None = None
    ) -> "Source":
        for name, table in tables.items():
            table.require_rows(f"The table {name}" if len(tables) > 1 else "The table")
        if len(tables) == 1:
            if links:
                raise UsageError("``link`` joins several tables, and there is one.")
            return cls(next(iter(tables.values())))
        if person is None:
            raise UsageError("Several tables need ``person``, the column that links them.")
        stack = cls.stack_type.of(tables, person, links)
        return cls(stack.table, stack)

    def find(self, names: Names | None, flag: str) -> list[str]:
        return (self.stack or self.table).find(names, flag)

    def find_one(self, name: str | None, flag: str) -> str | None:
        return None if name is None else only_column(self.find(name, flag), flag)

    @cached_property
    def own_names(self) -> dict[str, tuple[Table, str]]:
        """Each column's table, and its name there."""
        if self.stack is None:
            return {name: (self.table, name) for name in self.table.names}
        return {
            stacked: (self.stack.parts[stem], name)
            for stem, names in self.stack.names.items()
            for name, stacked in names.items()
        }

    @cached_property
    def roles(self) -> dict[str, Suggestion]:
        if self.stack is None:
            return suggest_roles(self.table)
        return {
            self.stack.names[stem][name]: role
            for stem, part in self.stack.parts.items()
            for name, role in suggest_roles(part).items()
        }

    # What follows looks at whole rows, so a source that is not in memory has its own way.

    def find_people(self, roles: Mapping[str, Suggestion], person: Names | None) -> People | None:
        return find_people(self.table, roles, person)

    def links_rows(self, name: str, people: People) -> bool:
        return links_rows(self.table[name], people)

    def once_each(self, table: Table, name: str, people: People | None) -> Column:
        return once_each(table[name], people)

    def each_part(self, table: Table, work: Callable[[Table], Found]) -> Iterable[Found]:
        return [work(table)]

    def rewritten(self, table: Table, name: str, change: Callable[[Column], Column]) -> Table:
        """With a column in which each value is changed on its own."""
        return table.derived([name], change)

    def with_people(self, table: Table, people: People) -> Table:
        return with_people(table, people.numbers)

    def without_implied_ages(self, table: Table, ages: ImpliedAges, people: People | None) -> Table:
        late = ages.too_late(table, people.of_row if people else None)
        return table.with_columns(
            [with_pooled_rows(c, late[c.name]) if c.name in late else c for c in table.columns]
        )

    def listings(self, hierarchies: Any) -> dict[str, Scheme]:
        own = {name: own for name, (_, own) in self.own_names.items()}
        found = read_hierarchies(
            hierarchies, list(dict.fromkeys([*own.values(), *own])), self.table
        )
        rows = {name: found.get(name, found.get(own[name])) for name in own}
        rows = {name: rows[name] or self.table[name].entry.hierarchy for name in own}
        given = {"kind": "listed", "given": True}
        return {name: {**given, "rows": r} for name, r in rows.items() if r is not None}
