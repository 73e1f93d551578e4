"""A policy's tables, and the keys that lead from each row to its person."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, NoReturn, Protocol

from reticent.core.errors import suggest
from reticent.gateway.fields import Field
from reticent.gateway.sources import Source


class Place(NamedTuple):
    table: str
    #: In folded case.
    column: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"


class Link(NamedTuple):
    foreign: Place
    target: Place


@dataclass(frozen=True)
class Table:
    source: Source
    public: bool = False
    #: The column that tells whose a row is. Without one, ``parents`` do, or each row is a person.
    person: str | None = None
    #: Infinite where the policy gives no bound.
    rows_per_person: float = math.inf
    #: The column with the date from which retention runs.
    collected: str | None = None
    fields: Mapping[str, Field] = field(default_factory=dict)
    #: Its links to tables that are nearer to the person.
    parents: tuple[Link, ...] = ()

    @property
    def name(self) -> str:
        return self.source.table

    @property
    def collected_field(self) -> Field | None:
        """It is read as ``[columns]`` says that it is written, if it is listed there."""
        if self.collected is None:
            return None
        alike = (f for f in self.fields.values() if f.name.casefold() == self.collected.casefold())
        return Field(self.collected, "date", dates=next((field.dates for field in alike), None))

    @property
    def open_fields(self) -> list[Field]:
        return [field for field in self.fields.values() if field.purposes]


class Failing(Protocol):
    def __call__(self, problem: str) -> NoReturn: ...


class Schema:
    """The first table is the policy's ``[data]``."""

    def __init__(self, tables: Sequence[Table], links: Mapping[str, str], fail: Failing) -> None:
        self.tables = {table.name: table for table in tables}
        if len({name.casefold() for name in self.tables}) < len(tables):
            fail("two tables have the same name. Keep one.")
        self.links = [
            Link(self._place(foreign, fail), self._place(target, fail))
            for foreign, target in links.items()
        ]
        self.people = [Place(t.name, t.person.casefold()) for t in tables if t.person]
        if self.people:
            self.people = self.family(self.people[0])
        self._check_links(fail)
        self._find_people(fail)

    @property
    def main(self) -> Table:
        return next(iter(self.tables.values()))

    def family(self, place: Place) -> list[Place]:
        """All the columns that hold the same keys as this one."""
        found = {place}
        while True:
            joined = [ends for ends in [*self.links, self.people] if not found.isdisjoint(ends)]
            if (grown := found.union(*joined)) == found:
                return sorted(found)
            found = grown

    def keys(self, table: Table) -> list[Place]:
        places = {*self.people, *(end for link in self.links for end in link)}
        return sorted(place for place in places if place.table == table.name)

    def is_unique(self, place: Place) -> bool:
        return any(link.target == place for link in self.links)

    def is_private(self, place: Place) -> bool:
        """Whether each of its values belongs to one person."""
        return not any(self.tables[member.table].public for member in self.family(place))

    def is_dated(self, table: Table) -> bool:
        """Whether its rows have a date of collection, or get one from a row that they belong to."""
        parents = (self.tables[link.target.table] for link in table.parents)
        return bool(table.collected) or any(map(self.is_dated, parents))

    def _place(self, text: str, fail: Failing) -> Place:
        table, column = split_name(text, list(self.tables))
        if table is None:
            hint = suggest(text.rpartition(".")[0], self.tables)
            fail(f"a link joins TABLE.COLUMN to TABLE.COLUMN, and '{text}' names no table.{hint}")
        return Place(table, column.casefold())

    def _check_links(self, fail: Failing) -> None:
        for foreign, target in self.links:
            if self.tables[foreign.table].public and not self.tables[target.table].public:
                fail(f"{foreign} refers to a private table, so {foreign.table} cannot be public.")
            if not (self.people or self.tables[target.table].public):
                fail(f"{foreign} refers to a private table, so [data] must name the 'person'.")
        for place in self.people:
            if self.tables[place.table].public:
                fail(f"{place} holds people's ids, so {place.table} cannot be public.")
            if sum(other.table == place.table for other in self.people) > 1:
                fail(f"a row of {place.table} would be about two people. Leave the table out.")

    def _find_people(self, fail: Failing) -> None:
        """Tables are reached in rounds, so that no way to the person goes in a circle."""
        for place in self.people:
            table = self.tables[place.table]
            self.tables[table.name] = replace(table, person=table.person or place.column)
        reached = {place.table for place in self.people}
        waiting = [t for t in self.tables.values() if not t.public and t.name not in reached]
        if not self.people:
            # Each of its rows is a person.
            waiting.remove(self.main)
        while waiting:
            ways = [link for link in self.links if link.target.table in reached]
            found = {t.name: [way for way in ways if way.foreign.table == t.name] for t in waiting}
            if not any(found.values()):
                fail(
                    f"no link leads from {waiting[0].name} to the person. Add one, or mark the "
                    "table as public if it is about nobody."
                )
            for table in waiting:
                self.tables[table.name] = replace(table, parents=tuple(found[table.name]))
            reached |= {name for name, links in found.items() if links}
            waiting = [table for table in waiting if table.name not in reached]


def split_name(text: str, tables: Sequence[str]) -> tuple[str | None, str]:
    """TABLE.COLUMN, in any letter case. The table is None where the text starts with none."""
    for table in sorted(tables, key=len, reverse=True):
        if text.strip().casefold().startswith(f"{table.casefold()}."):
            return table, text.strip()[len(table) + 1 :]
    return None, text
