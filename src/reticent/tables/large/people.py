"""Whose each row of a large table is. The engine counts; the rules are those used in memory."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pyarrow.compute as pc

from reticent.core.arrays import Ints
from reticent.core.options import Names
from reticent.core.randomness import Randomness
from reticent.engine.draws import Draws
from reticent.engine.engine import ROWS
from reticent.engine.hashing import hash_rows, hash_texts, part_of
from reticent.engine.pieces import Piece
from reticent.engine.table import CHOSEN, Arrays, Found, LargeTable, unlisted
from reticent.io import arrow
from reticent.io.table import Column, Table
from reticent.privacy.noise.aggregates import cap_rows
from reticent.privacy.people import People, find_people, identity, shows_owner
from reticent.privacy.roles import Suggestion
from reticent.tables.coarsening import PAST_OLDEST, ImpliedAges
from reticent.tables.generalize.source import Source
from reticent.tables.generalize.treatment import PERSON, person_column
from reticent.tables.large.linked import LargeStack
from reticent.tables.linked import Stack


@dataclass(frozen=True, kw_only=True)
class LargePeople(People):
    #: The table that they were found in, with a column that tells them apart.
    table: LargeTable
    number: int

    @property
    def count(self) -> int:
        return self.number

    def mark(self, table: LargeTable) -> LargeTable:
        """The table with that column, for one that reads the same rows."""
        return table.beside(self.table, PERSON)


def large_people(
    table: LargeTable, roles: Mapping[str, Suggestion], person: Names | None
) -> LargePeople | None:
    found = find_people(table, roles, person, partial(_repeating, table))
    assert found is None or isinstance(found, LargePeople)
    return found


def by_people(table: LargeTable, row_bytes: int) -> LargeTable:
    """In parts that hold all of a person's rows, where work on a row takes so many bytes."""
    parts = math.ceil(len(table) / table.engine.memory.rows_in_part(row_bytes))
    if person_column(table):
        return table.in_parts(lambda p: part_of(hash_rows(p.table([PERSON]), len(p)), parts))
    return table.in_parts(lambda piece: (np.arange(len(piece)) + piece.number) % parts)


def capped(table: LargeTable, people: LargePeople, most: int, randomness: Randomness) -> LargeTable:
    """A random ``most`` of each person's rows. Kept."""
    marked, draws = people.mark(table), Draws.of(randomness)

    def choose(piece: Piece) -> Arrays:
        chosen = np.zeros(len(piece), bool)
        chosen[cap_rows(piece.column(PERSON).codes, most, draws(piece))] = True
        return {CHOSEN: chosen}

    table.engine.begin("Capping each person's rows")
    parts = by_people(marked, 100 + 4 * marked.row_bytes)
    return parts.marked(choose, by_part=True, only=table.names).plain().kept().recounted()


def _repeating(table: LargeTable, names: list[str], anybodys: bool) -> People | None:
    on_cluster = not table.engine.in_one_process

    def who(piece: Piece) -> Column:
        texts, blanks = [], []
        for column in map(identity, piece.table(names).columns):
            blanks.append(column.for_rows(column.stock_blank))
            texts.append(pc.if_else(arrow.from_numpy(blanks[-1]), arrow.scalar(""), column.cells()))
        joined = pc.binary_join_element_wise(*texts, arrow.scalar("\x1f"))
        if on_cluster:
            # A search on the driver must tell people apart, and need not know who they are.
            joined = arrow.from_numpy(hash_texts(joined)).cast(arrow.TEXT)
        if anybodys:
            joined = pc.if_else(arrow.from_numpy(np.any(blanks, axis=0)), arrow.scalar(""), joined)
        elif (blank := np.all(blanks, axis=0)).any():
            rows = arrow.from_numpy(np.flatnonzero(blank)).cast(arrow.TEXT)
            joined = arrow.put(joined, blank, arrow.wrap(rows, f"\x1e{piece.number} "))
        return Column(PERSON, joined, None)

    def blank_rows(piece: Piece) -> int:
        column = piece.column(PERSON)
        return int(piece.extra(ROWS)[column.for_rows(column.stock_blank)].sum())

    table.engine.begin("Counting people")
    marked = table.adding(unlisted(PERSON), names, who)
    ids = marked.select([PERSON]).counted()
    blank = sum(ids.gather(blank_rows))
    if (count := len(ids) - min(blank, 1)) == len(table):
        return None
    return LargePeople(names, np.zeros(0, np.int64), blank, table=marked, number=count)


@dataclass(frozen=True)
class LargeSource(Source):
    table: LargeTable
    stack_type: ClassVar[type[Stack]] = LargeStack

    def find_people(self, roles: Mapping[str, Suggestion], person: Names | None) -> People | None:
        return large_people(self.table, roles, person)

    def links_rows(self, name: str, people: People) -> bool:
        if name in people.columns:
            return True
        marked = self.with_people(self.table.select([name]), people)
        known = marked.where(lambda piece: ~(c := piece.column(name)).for_rows(c.stock_blank))
        return shows_owner(len(known.counted()), len(known), self.table.distinct(name))

    def once_each(self, table: Table, name: str, people: People | None) -> Column:
        """Only a category's scheme depends on how many hold each value."""
        assert isinstance(table, LargeTable)
        if people is None or table[name].kind != "text" or not table.is_listed(name):
            return table[name]
        pairs = self.with_people(table.select([name]), people).counted()
        return pairs.select([name]).plain().recounted()[name]

    def each_part(self, table: Table, work: Callable[[Table], Found]) -> Iterable[Found]:
        assert isinstance(table, LargeTable)
        return table.gather(lambda piece: work(piece.table()))

    def rewritten(self, table: Table, name: str, change: Callable[[Column], Column]) -> Table:
        assert isinstance(table, LargeTable)
        if table.is_listed(name):
            return table.with_list(change(table[name]))
        # A weighted column would be taken for a list of all the values, and this is a sample.
        sample = change(table[name]).weighted(None)
        sample.share = table[name].share
        return table.adding(sample, [name], lambda piece: change(piece.column(name)))

    def with_people(self, table: Table, people: People) -> LargeTable:
        assert isinstance(table, LargeTable) and isinstance(people, LargePeople)
        return people.mark(table)

    def without_implied_ages(self, table: Table, ages: ImpliedAges, people: People | None) -> Table:
        """A person's rows are not together, so the table's worst case stands in for them."""
        assert isinstance(table, LargeTable)
        inputs = [*ages.ages, *ages.pooled]
        for name in inputs:
            if not table.is_listed(name):
                table.require_memory(f"Screening {name} for ``safe_harbor``")
        others, pooled = ages.worst_case(table) if people else None, table

        def rows_in_list(name: str, extra: int, piece: Piece) -> Ints:
            late = ages.too_late(piece.table(inputs), others=others)[name]
            return np.where(late, extra, piece.codes(name))

        for name in ages.pooled:
            texts = [*table[name].values, PAST_OLDEST]
            listed = Column.from_codes(name, texts, np.arange(len(texts)))
            listed = listed.weighted(np.ones(len(texts), np.int64))
            made = table.adding(listed, inputs, partial(rows_in_list, name, len(texts) - 1))
            pooled = pooled.beside(made, name)
        return pooled.recounted()
