"""A table whose rows an engine holds. This process knows each column's values and their counts."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
import pyarrow as pa

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import UsageError
from reticent.engine.engine import PART, Batch, Engine, Rows
from reticent.engine.pieces import Field, Piece, number_type, to_batch
from reticent.io import arrow
from reticent.io.table import Column, Table

Found = TypeVar("Found")
Arrays = Mapping[str, Any]
#: What a step returns under this name chooses the rows that go on.
CHOSEN = "chosen"


@dataclass(frozen=True, kw_only=True, repr=False)
class LargeTable(Table):
    """Each of ``columns`` is a weighted list of values: all of them, or a sample if they are many.

    So whatever looks at one column at a time takes it for the table. The rows come in pieces.
    """

    rows: Rows
    fields: Mapping[str, Field]
    #: Fields of numbers that go along with the columns. With ``ROWS``, the rows are weighted.
    extras: Sequence[str] = ()
    #: Whether the rows are stored in random order.
    mixed: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{len(self):,} rows of {', '.join(self.names)}, not in memory>"

    @property
    def total(self) -> int:
        return len(self)

    @property
    def engine(self) -> Engine:
        return self.rows.engine

    def select(self, names: Iterable[str]) -> Self:
        return replace(self, columns=[self[name] for name in names])

    def renamed(self, names: Sequence[str]) -> Self:
        fields = {new: self.fields[old] for old, new in zip(self.names, names, strict=True)}
        return replace(self, columns=Table(self.columns).renamed(names).columns, fields=fields)

    def in_memory(self) -> NoReturn:
        raise UsageError(
            f"This works only in memory, and the table is past {self.engine.memory}. "
            "Save it, and pass the file."
        )

    def require_memory(self, what: str) -> NoReturn:
        if not self.engine.in_one_process:
            raise UsageError(
                f"{what} works only in memory, and not on Spark. Do without one of them."
            )
        raise UsageError(
            f"{what} works only in memory, and this table needs more than {self.engine.memory}. "
            "Raise ``memory``, or do without."
        )

    def parts(self) -> Iterator[Table]:
        return (piece.table() for piece in self.pieces())

    def each_part(self, work: Callable[[Table], Found]) -> Iterator[Found]:
        return self.gather(lambda piece: work(piece.table()))

    def derived(
        self, inputs: Sequence[str], make: Callable[..., Column], origin: Any = None
    ) -> Self:
        column = unlisted(inputs[0], origin)
        return self.adding(column, inputs, lambda piece: make(*map(piece.column, inputs)))

    def take(self, rows: Ints) -> NoReturn:
        self.in_memory()

    def count(self, names: Sequence[str]) -> NoReturn:
        self.in_memory()

    def distinct(self, *names: str) -> int:
        if len(names) == 1 and self.is_listed(names[0]):
            return super().distinct(*names)
        return len(self.select(names).plain().counted())

    def digest(self, *settings: object) -> str:
        """Draws are keyed by a batch's number, so the batches' ends are part of it."""
        parts = self.gather(lambda piece: piece.table().digest(piece.number))
        return hashlib.sha256(repr((settings, sorted(parts))).encode()).hexdigest()

    def is_listed(self, name: str) -> bool:
        return self.fields[name].listed

    @property
    def types(self) -> dict[str, Any]:
        """The columns' fields, as they are stored."""
        return {
            field.name: number_type(len(column.dictionary)) if field.listed else arrow.TEXT
            for column in self.columns
            for field in [self.fields[column.name]]
        }

    @property
    def row_bytes(self) -> int:
        fields = [self.fields[name] for name in self.names]
        return sum(4 if field.listed else 8 + field.text_bytes for field in fields)

    def measured(self) -> Self:
        """Knowing how long its unlisted cells are, which decides how many make a part."""
        texts = self.select(name for name in self.names if not self.is_listed(name))

        def measure(piece: Piece) -> Ints:
            return np.array([column.stock.nbytes for column in piece.table().columns])

        sizes = np.sum(list(texts.gather(measure)), axis=0) // max(len(self), 1)
        pairs = zip(texts.names, sizes.tolist(), strict=True)
        measured = {name: replace(self.fields[name], text_bytes=size) for name, size in pairs}
        return replace(self, fields={**self.fields, **measured})

    def adding(self, column: Column, inputs: Sequence[str], make: Callable[[Piece], Any]) -> Self:
        """With a column that is made from others: its cells, or its rows in a weighted list."""
        source = self.select(inputs)
        piece, listed = source._pieces(), column.weights is not None
        field = Field("", listed, source._inputs(), lambda *batch: make(piece(*batch)))
        return self._with(column, field)

    def beside(self, other: "LargeTable", name: str, alias: str | None = None) -> Self:
        """With a column of another table that reads the same rows."""
        return self._with(other[name].renamed(alias or name), other.fields[name])

    def _with(self, column: Column, field: Field) -> Self:
        last = max(int(field.name[1:]) for field in self.fields.values())
        fields = {**self.fields, column.name: replace(field, name=f"c{last + 1}")}
        columns = {known.name: known for known in self.columns} | {column.name: column}
        return replace(self, columns=list(columns.values()), fields=fields)

    def with_list(self, column: Column) -> Self:
        """With a list whose rows take the places of those of the list by that name."""
        return replace(self, columns=[column if c.name == column.name else c for c in self.columns])

    def plain(self, *extras: str) -> Self:
        """With only these extra fields."""
        return replace(self, extras=extras)

    def map(self, step: Callable[[Piece], Arrays], types: Any, by_part: bool = False) -> Rows:
        """Each piece through a step that returns an array for each of these fields."""
        piece, schema = self._pieces(), pa.schema(types)

        def run(batch: Batch, number: int) -> Batch:
            arrays = step(piece(batch, number))
            made = to_batch(arrays, schema)
            return made.filter(arrow.from_numpy(arrays[CHOSEN])) if CHOSEN in arrays else made

        rows = self.rows.select(self._inputs())
        return (rows.map_parts if by_part else rows.map)(run, schema)

    def gather(self, step: Callable[[Piece], Found], by_part: bool = False) -> Iterator[Found]:
        rows, piece = self.readable()
        return rows.gather(lambda batch, number: step(piece(batch, number)), by_part)

    def readable(self) -> tuple[Rows, Callable[[Batch, int], Piece]]:
        """The fields that its columns need, and the way from a batch of them to a piece."""
        return self.rows.select(self._inputs()), self._pieces()

    def over(self, rows: Rows) -> Self:
        """The same columns, read from rows that store them."""
        fields = {n: Field.stored(f.name, f.listed, f.text_bytes) for n, f in self.fields.items()}
        columns = [
            _in_order(column) if self.is_listed(column.name) else column for column in self.columns
        ]
        extras = [name for name in rows.schema.names if name not in self.types]
        return replace(self, columns=columns, rows=rows, fields=fields, extras=extras, mixed=False)

    def marked(
        self,
        step: Callable[[Piece], Arrays],
        types: Arrays | None = None,
        *,
        by_part: bool = False,
        only: Sequence[str] | None = None,
    ) -> Self:
        """With the extra fields that a step returns. It may read more than the ``only`` columns."""
        table = self if only is None else self.select(only)
        names, extras = table.names, {n: self.rows.schema.field(n).type for n in self.extras}

        def run(piece: Piece) -> Arrays:
            return {**piece.stored(names), **{n: piece.extra(n) for n in extras}, **step(piece)}

        return table.over(self.map(run, {**table.types, **extras, **(types or {})}, by_part))

    def rewritten(
        self,
        step: Callable[[Piece], Arrays],
        changed: Sequence[Column],
        shown: Sequence[str],
        by_part: bool = False,
    ) -> Self:
        """The ``shown`` columns, of which the step returns the ``changed`` ones. Kept."""
        table = self.plain()
        for column in changed:
            table = table._with(column, Field.stored("", listed=False))
        fields = {column.name: table.fields[column.name].name for column in changed}
        table, same = table.select(shown), [name for name in shown if name not in fields]

        def run(piece: Piece) -> Arrays:
            made = step(piece)
            return {**made, **piece.stored(same), **{f: made[n].cells() for n, f in fields.items()}}

        return table.over(self.map(run, table.types, by_part).keep()).measured()

    def where(self, choose: Callable[[Piece], Bools]) -> Self:
        return self.marked(lambda piece: {CHOSEN: choose(piece)})

    def in_parts(self, part: Callable[[Piece], Ints]) -> Self:
        """Ready for a step ``by_part``."""
        return self.marked(lambda piece: {PART: part(piece)}, {PART: pa.int32()})

    def in_one_part(self) -> Self:
        return self.in_parts(lambda piece: np.zeros(len(piece), np.int32))

    def kept(self) -> Self:
        """The rows as they are now, stored, with their extra fields."""
        table = self.marked(lambda _: {})
        return replace(table, rows=table.rows.keep())

    def counted(self) -> Self:
        """The distinct rows, each weighted by how often it comes, whatever its weight was."""
        return self.over(self.map(Piece.stored, self.types).count(list(self.types)))

    def pieces(self) -> Iterator[Piece]:
        """In this process, in order."""
        rows, piece = self.readable()
        for number, batch in enumerate(rows.batches()):
            yield piece(batch, number)

    def collect(self) -> Table:
        """In memory: for counts that are known to fit."""
        table = self.marked(lambda _: {})
        batches = [table.rows.schema.empty_table(), *table.rows.batches()]
        return table._pieces()(pa.concat_tables(batches), 0).table()

    def whole(self, work: Callable[[Table], Found]) -> Found:
        """The result of work on all rows at once, wherever the engine holds them. They must fit."""
        (found,) = self.in_one_part().gather(lambda piece: work(piece.table()), by_part=True)
        return found

    def recounted(self) -> Self:
        """With lists of only the values that its rows hold, now that some rows are gone."""
        sizes = {c.name: len(c.dictionary) for c in self.columns if self.is_listed(c.name)}
        totals = {name: np.zeros(size, np.int64) for name, size in sizes.items()}

        def count(piece: Piece) -> dict[str, Ints]:
            return {n: np.bincount(piece.codes(n), minlength=size) for n, size in sizes.items()}

        for found in self.select(sizes).gather(count) if sizes else ():
            totals = {name: totals[name] + found[name] for name in totals}
        table = self
        for name, counts in totals.items():
            column = _in_order(self[name]).weighted(counts).take(counts > 0)
            table = table.recoded(column, np.cumsum(counts > 0) - 1)
        return table

    def recoded(self, column: Column, row_of_value: Ints) -> Self:
        """With another list for a listed column, and the row there of each of its values."""
        return self.adding(
            column, [column.name], lambda piece: row_of_value[piece.codes(column.name)]
        )

    def _inputs(self) -> list[str]:
        inputs = (field for name in self.names for field in self.fields[name].inputs)
        return list(dict.fromkeys([*inputs, *self.extras]))

    def _pieces(self) -> Callable[[Batch, int], Piece]:
        """Holds no rows, so that an engine can ship it."""
        fields = {name: self.fields[name] for name in self.names}
        empty = arrow.from_list([])
        columns = [c if fields[c.name].listed else c.with_cells(empty, None) for c in self.columns]
        lists = Table(columns, self.frame)
        return lambda batch, number: Piece(lists, fields, batch, number)


def _in_order(column: Column) -> Column:
    """A list with one row for each value."""
    codes = np.arange(len(column.dictionary), dtype=np.int32)
    return column.with_cells(column.dictionary, codes, column.counts)


def merging(column: Column, same: Ints) -> Column:
    """A list in which the first of the values with the same number stands for all of them."""
    _, first, inverse = np.unique(same, return_index=True, return_inverse=True)
    picks = first[inverse][column.codes]
    merged = Column.from_picks(column.name, column.dictionary, picks)
    return merged.weighted(column.weights).described(column.entry)


def unlisted(name: str, origin: Any = None) -> Column:
    """Stands for a column of which no value is known."""
    return Column(name, [], None, origin)
