"""What FROM stands for: tables, joins and subqueries, and how their rows are made.

Every row that these give is made from one person's rows and from public ones. That holds by
construction: rows of two private sides meet only if they have the same owner, and a private
subquery's groups never span owners. So whatever bounds a person in one table bounds them here.

No join gives more rows than its sides have together, so no value can exhaust the memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.gateway.rows import MERGED, Rows
from reticent.gateway.schema import Table
from reticent.gateway.sql.demand import Demand, column_named, conjuncts
from reticent.gateway.sql.evaluate import evaluate
from reticent.gateway.sql.exact import aggregate
from reticent.gateway.sql.groups import Groups, selected, values_of
from reticent.gateway.sql.nodes import Node
from reticent.gateway.values import Values, Words, ranks
from reticent.io.table import group_codes

Make = Callable[[], Rows]
#: Takes a table, its own names for the query's columns and for its keys, and what is wanted.
Read = Callable[[Table, Mapping[str, str], Mapping[str, str], Demand], Make]


class Relation(ABC):
    private: bool
    #: The policy's bound, or infinity.
    rows_per_person: float
    #: The keys that no two rows share.
    unique: frozenset[str]

    @abstractmethod
    def load(self, demand: Demand, read: Read) -> Make:
        """Say now what is to be read. The rows are made later, if the budget allows."""

    @abstractmethod
    def sql(self, literals: bool) -> str: ...


@dataclass
class Scan(Relation):
    table: Table
    #: The table's own names for the query's columns and keys.
    columns: Mapping[str, str]
    keys: Mapping[str, str]
    unique: frozenset[str]

    def __post_init__(self) -> None:
        self.private, self.rows_per_person = not self.table.public, self.table.rows_per_person

    def load(self, demand: Demand, read: Read) -> Make:
        needed = demand.columns
        columns = {name: own for name, own in self.columns.items() if name in needed}
        keys = {name: own for name, own in self.keys.items() if name in needed}
        return read(self.table, columns, keys, demand)

    def sql(self, literals: bool) -> str:
        return self.table.name


@dataclass
class Join(Relation):
    """One side is unique on its key. If a key repeats there all the same, its first row is used."""

    left: Relation
    right: Relation
    keys: tuple[str, str]
    #: The rest of ON.
    test: Node | None
    keeps_left: bool

    def __post_init__(self) -> None:
        self._looks_right = self.keys[1] in self.right.unique
        self.many = self.left if self._looks_right else self.right
        self.private = self.left.private or self.right.private
        self.rows_per_person, self.unique = self.many.rows_per_person, self.many.unique
        if self._looks_right and self.keys[0] in self.left.unique:
            self.unique |= self.right.unique

    def load(self, demand: Demand, read: Read) -> Make:
        demand = demand.also(*map(column_named, self.keys), self.test)
        many, one = demand, demand.as_columns(merges_rows=False)
        if self.keeps_left and not self._looks_right:
            # What this side computed would not hold for the NULLs that LEFT JOIN adds.
            many = demand.as_columns(merges_rows=True)
        left = self.left.load(many if self._looks_right else one, read)
        right = self.right.load(one if self._looks_right else many, read)
        return lambda: self._join(left(), right())

    def _join(self, left: Rows, right: Rows) -> Rows:
        same_owner = self.left.private and self.right.private
        if self._looks_right:
            lefts, rights = np.arange(len(left)), _match(left, right, self.keys, same_owner)
        else:
            lefts, rights = _match(right, left, self.keys[::-1], same_owner), np.arange(len(right))
        met = (lefts >= 0) & (rights >= 0)
        lefts, rights = lefts[met], rights[met]
        if self.test:
            met = values_of(self.test, self._paired(left, lefts, right, rights)) == 1
            lefts, rights = lefts[met], rights[met]
        if self.keeps_left:
            alone = np.flatnonzero(np.bincount(lefts, minlength=len(left)) == 0)
            lefts, rights = np.append(lefts, alone), np.append(rights, np.full(len(alone), -1))
        return self._paired(left, lefts, right, rights)

    def _paired(self, left: Rows, lefts: Ints, right: Rows, rights: Ints) -> Rows:
        columns = {
            name: _at(rows.values(name), places)
            for rows, places in [(left, lefts), (right, rights)]
            for name in rows.columns
        }
        if MERGED in columns:
            columns[MERGED] = np.nan_to_num(columns[MERGED], nan=1)
        owned, places = (left, lefts) if self.left.private else (right, rights)
        return _made(columns, owned, places)

    def sql(self, literals: bool) -> str:
        on = " = ".join(self.keys) + (f" AND {self.test.sql(literals)}" if self.test else "")
        join = "LEFT JOIN" if self.keeps_left else "JOIN"
        return f"{self.left.sql(literals)} {join} {self.right.sql(literals)} ON {on}"


@dataclass
class Marked(Relation):
    """The source's rows, with a column that says whether their key is in a subquery."""

    source: Relation
    among: Relation
    keys: tuple[str, str]
    name: str
    #: IN gives NULL for a NULL key, and EXISTS gives false.
    passes_null: bool

    def __post_init__(self) -> None:
        self.private, self.rows_per_person = self.source.private, self.source.rows_per_person
        self.unique = self.source.unique

    def load(self, demand: Demand, read: Read) -> Make:
        source = self.source.load(demand.also(column_named(self.keys[0])), read)
        among = self.among.load(Demand((column_named(self.keys[1]),)), read)
        return lambda: self._mark(source(), among())

    def _mark(self, rows: Rows, among: Rows) -> Rows:
        marks = (_match(rows, among, self.keys, self.among.private) >= 0).astype(np.float64)
        if self.passes_null:
            marks[rows.words(self.keys[0]).codes < 0] = np.nan
        column = np.zeros(rows.total)
        column[rows.chosen] = marks
        return replace(rows, columns={**rows.columns, self.name: column})

    def sql(self, literals: bool) -> str:
        test = f"{self.keys[0]} {'IN' if self.passes_null else 'EXISTS IN'}"
        return f"{self.source.sql(literals)}, {test} {self.among.sql(literals)} AS {self.name}"


@dataclass
class Subquery(Relation):
    source: Relation
    where: Node | None
    #: None where rows pass one by one.
    keys: tuple[Node, ...] | None
    having: Node | None
    outputs: Mapping[str, Node]
    rows_per_person: float
    unique: frozenset[str]

    def __post_init__(self) -> None:
        self.private = self.source.private

    def load(self, demand: Demand, read: Read) -> Make:
        if self.keys is None:
            own = Demand(tuple(self.outputs.values()), conjuncts(self.where))
            own = replace(own, merges_rows=demand.merges_rows, merges_people=demand.merges_people)
        else:
            results = filter(None, [self.having, *self.outputs.values()])
            calls = [call for node in results for call in node.aggregates]
            own = Demand.of(self.where, self.keys, calls, {})
        source = self.source.load(own, read)
        return lambda: self._select(selected(self.where, source()))

    def _select(self, rows: Rows) -> Rows:
        if self.keys is None:
            columns = {name: values_of(node, rows) for name, node in self.outputs.items()}
            columns |= {} if rows.counts is None else {MERGED: rows.counts}
            return _made(columns, rows, np.arange(len(rows)))
        keys = {key: values_of(key, rows) for key in self.keys}
        parts = [*map(ranks, keys.values()), *([rows.people] if self.private else [])]
        of_row, first = group_codes(parts, len(rows))
        groups = Groups(rows, of_row, [()] * len(first))
        known = {key: values[first] for key, values in keys.items()}
        for node in filter(None, [self.having, *self.outputs.values()]):
            known |= {
                call: aggregate(call, groups) for call in node.aggregates if call not in known
            }
        columns = {name: evaluate(node, known, len(first)) for name, node in self.outputs.items()}
        made = _made(columns, rows, first)
        return made.take(evaluate(self.having, known, len(first)) == 1) if self.having else made

    def sql(self, literals: bool) -> str:
        listed = ", ".join(f"{node.sql(literals)} AS {name}" for name, node in self.outputs.items())
        text = f"SELECT {listed} FROM {self.source.sql(literals)}"
        clauses = {"WHERE": [self.where], "GROUP BY": self.keys or (), "HAVING": [self.having]}
        for word, nodes in clauses.items():
            if parts := [node.sql(literals) for node in nodes if node]:
                text += f" {word} {', '.join(parts)}"
        return f"({text})"


def _match(rows: Rows, among: Rows, keys: tuple[str, ...], same_owner: bool) -> Ints:
    """For each row, the first of ``among`` with its key, or -1."""
    theirs = among.words(keys[1])
    wanted, held = rows.words(keys[0]).among(theirs), theirs.codes.astype(np.int64)
    if same_owner:
        assert rows.owners is not None and among.owners is not None
        owners, size = rows.owners[rows.chosen].among(among.owners), len(theirs.texts)
        wanted = np.where((wanted < 0) | (owners < 0), -1, owners * size + wanted)
        held = np.where(held < 0, -1, among.people.astype(np.int64) * size + held)
    held, first = np.unique(np.append(held, np.iinfo(np.int64).max), return_index=True)
    places = np.searchsorted(held, wanted)
    return np.where((held[places] == wanted) & (wanted >= 0), first[places], -1)


def _at(values: Values, places: Ints) -> Any:
    """-1 gives NULL."""
    if isinstance(values, Words):
        return Words(values.texts, np.append(values.codes, -1)[places])
    return np.append(values, np.nan)[places]


def _made(columns: Mapping[Any, Values], source: Rows, places: Ints) -> Rows:
    """New rows, each of which belongs to the owner of a row of the source."""
    owners = None if source.owners is None else source.owners[source.chosen[places]]
    return Rows({}, columns, owners, len(places), np.arange(len(places)))
