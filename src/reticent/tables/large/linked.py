"""Linked tables that are not in memory, as one stack with each person's rows together."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import InputError
from reticent.engine.hashing import hash_rows, part_of
from reticent.engine.pieces import Piece
from reticent.engine.sources import is_large
from reticent.engine.survey import beside
from reticent.engine.table import Arrays, LargeTable, unlisted
from reticent.engine.together import concatenated
from reticent.io import arrow
from reticent.io.table import Column, Table, group_codes
from reticent.privacy.people import identity
from reticent.tables.linked import Found, Stack
from reticent.tables.links import Place, key_name, named_keys, stated_routes, unlinked

#: The number of the table that a row comes from; and a digit for each table, 1 if it has the key.
SIDE, COHORT = "\0side", "\0cohort"
_KEY, _OWNER = "\0key", "\0owner"


@dataclass(frozen=True)
class LargeStack(Stack):
    """``part_of_row`` is empty. Each batch of ``table`` holds all the rows of its people."""

    table: LargeTable
    #: The same rows, with ``SIDE`` and ``COHORT`` too.
    marked: LargeTable

    @classmethod
    def of(
        cls, parts: Mapping[str, Table], person: str, links: Mapping[str, str] | None = None
    ) -> "LargeStack":
        large = next(filter(is_large, parts.values()))
        tables = {stem: beside(large, table) for stem, table in parts.items()}
        keys = _with_keys(tables, person, links or {})
        person, sides, names = keys[next(iter(tables))], [], {}
        for stem, table in tables.items():
            names[stem] = {n: person if n == keys[stem] else f"{stem}.{n}" for n in table.names}
            sides.append(_keyed(table, keys[stem], stem).renamed([*names[stem].values(), _KEY]))
        own = [side.select(n for n in side.names if n != person) for side in sides]
        marked = _stacked(own)
        marked = marked.renamed([person if name == _KEY else name for name in marked.names])
        for place, stem in enumerate(tables):
            # A key that shares nothing with the people's may number their visits instead.
            if not any(cohort[0] == cohort[place] == "1" for cohort in marked[COHORT].values):
                raise unlinked(stem, keys)
        notes = [f"{stem}: {note}" for stem, table in parts.items() for note in table.notes]
        table = replace(marked.select(marked.names[:-2]), notes=notes)
        # A table that was given no key is known as it was read, with all its values.
        known = {
            s: part if part.names == tables[s].names else tables[s] for s, part in parts.items()
        }
        return cls(table, person, known, names, np.zeros(0, np.int64), marked)

    def each_part(self, names: Sequence[str], work: Callable[[Stack], Found]) -> Iterable[Found]:
        empty = Stack(Table([]), self.person, {}, self.names, self.part_of_row)
        return self.marked.select([self.person, *names, SIDE]).gather(
            lambda piece: work(replace(empty, table=piece.table(), part_of_row=sides_of(piece)))
        )

    def names_in(self, cohort: str) -> list[str]:
        """The columns that the people of a cohort have."""
        pairs = zip(cohort, self.names.values(), strict=True)
        return [name for digit, names in pairs if digit == "1" for name in names.values()]


def sides_of(piece: Piece) -> Ints:
    return piece.column(SIDE).numbers.astype(np.int64)


def with_value(table: LargeTable, name: str, value: str) -> LargeTable:
    """The rows that have this value in a listed column."""
    code = table[name].values.index(value) if value in table[name].values else -1
    return table.where(lambda piece: piece.codes(name) == code)


def _with_keys(
    tables: dict[str, LargeTable], person: str, links: Mapping[str, str]
) -> dict[str, str]:
    """Each table's column of people. One that has none is given one, by a link that is stated."""
    keys, routes = named_keys(tables, person), stated_routes(tables, links)
    for stem, _ in routes:
        if stem != next(iter(keys)):
            keys.pop(stem, None)
    while pending := [stem for stem in tables if stem not in keys]:
        stated = [(a, b) for a, b in routes.items() if a[0] in pending and b[0] in keys]
        if not stated:
            raise unlinked(pending[0], keys)
        _follow(tables, keys, *stated[0])
    return keys


def _follow(tables: dict[str, LargeTable], keys: dict[str, str], start: Place, end: Place) -> None:
    (stem, name), (other, target) = start, end
    if target == keys[other]:
        keys[stem] = name
        return
    filled = tables[other].where(lambda p: ~(c := p.column(target)).for_rows(c.stock_blank))
    owners = _keyed(_keyed(filled, keys[other], other, _OWNER), target, other).select(
        [_KEY, _OWNER]
    )
    if owners.distinct(_KEY, _OWNER) > owners.distinct(_KEY):
        raise InputError(f"Some {target} of {other} belongs to several people, so it tells none.")
    joined = _stacked([_keyed(tables[stem], name, stem), owners])
    if "10" in joined[COHORT].values:
        raise InputError(
            f"A row of {stem} has a {name} that {other} lacks, so it cannot be linked. Add that, "
            "or remove the row."
        )
    keys[stem], names = key_name(tables[stem], other, keys[other]), tables[stem].names
    own = with_value(joined, SIDE, "0").select([_OWNER, *names]).plain().kept().recounted()
    tables[stem] = own.renamed([keys[stem], *names])


def _keyed(table: LargeTable, name: str, stem: str, alias: str = _KEY) -> LargeTable:
    """With a column of keys as they are compared."""

    def key(piece: Piece) -> Column:
        if (column := piece.column(name)).stock_blank.any():
            raise InputError(
                f"A row of {stem} has no {name}, so it cannot be linked. Fill it in, or remove the "
                "row."
            )
        return identity(column)

    sample = identity(table[name]).weighted(None).renamed(alias)
    sample.share = table[name].share
    return table.adding(sample, [name], key)


def _stacked(tables: Sequence[LargeTable]) -> LargeTable:
    """Every row of every table, with its key's first row of each other table beside it.

    The tables have the column ``_KEY`` in common, and no other.
    """
    own = [[name for name in table.names if name != _KEY] for table in tables]
    columns = [table[name] for table, names in zip(tables, own, strict=True) for name in names]
    order, padded = [_KEY, *(column.name for column in columns), SIDE], []
    for place, table in enumerate(tables):
        constants = [(c, "") for c in columns if c.name not in table.names]
        for column, text in [*constants, (unlisted(SIDE), str(place))]:
            listed = column.with_cells(arrow.from_list([text]), np.zeros(1, int), np.ones(1, int))
            table = table.adding(listed, [_KEY], lambda piece: np.zeros(len(piece), np.int8))
        padded.append(table.select(order))
    rows = concatenated(padded).adding(unlisted(COHORT), [_KEY], lambda piece: piece.column(_KEY))
    size = rows.engine.memory.rows_in_part(100 + 6 * rows.row_bytes)
    parts = -(-sum(map(len, tables)) // size)
    rows = rows.in_parts(lambda piece: part_of(hash_rows(piece.table([_KEY]), len(piece)), parts))
    cohort_field = rows.fields[COHORT].name

    def fill(piece: Piece) -> Arrays:
        side, key, every = sides_of(piece), piece.column(_KEY).codes, np.arange(len(piece))
        made, present = dict[str, Any](), []
        for place, names in enumerate(own):
            first, theirs = np.full(key.max() + 1, -1), np.flatnonzero(side == place)[::-1]
            first[key[theirs]] = theirs
            present.append(first[key] >= 0)
            source = np.where(present[-1] & (side != place), first[key], every)
            made |= {field: cells.take(source) for field, cells in piece.stored(names).items()}
        cohort, firsts = group_codes(list(np.array(present, np.int64)), len(piece))
        digits = ["".join(str(int(there[row])) for there in present) for row in firsts]
        return made | {cohort_field: Column.from_codes("", digits, cohort).cells()}

    filled = rows.marked(fill, by_part=True).plain().kept().recounted()
    found = filled.select([COHORT]).counted().collect()[COHORT].coded

    def codes(piece: Piece) -> Ints:
        column = piece.column(COHORT)
        return column.places_in(found)[column.codes]

    listed = found.with_cells(found.dictionary, np.arange(len(found.counts)), found.counts)
    return filled.adding(listed, [COHORT], codes)
