"""Each column's values and their counts, which settle its spelling once for all rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reticent.core.arrays import Bools, Ints, Words
from reticent.core.errors import InputError
from reticent.engine import writing  # noqa: F401  (teaches the writers about large tables)
from reticent.engine.engine import Batch, Engine, Rows
from reticent.engine.hashing import Index, Sketch, hash_texts, within
from reticent.engine.pieces import Field, whole
from reticent.engine.table import LargeTable
from reticent.io import arrow, frames, layout, respelling
from reticent.io.layout import Sheet
from reticent.io.parsing import is_missing
from reticent.io.settings import Settings
from reticent.io.spelling.cells import read_cells, respelled, without_codes
from reticent.io.spelling.codes import may_be_code
from reticent.io.table import Column, Table

#: How many values stand for a column that has too many to list, and how many in a batch are few.
SAMPLED_VALUES, _FEW_VALUES = 20_000, 2_500
#: A value costs as much to list as so many bytes of its text do.
_VALUE_BYTES = 100


@dataclass(frozen=True)
class Raw:
    """A source's rows, before anything is known of their values."""

    rows: Rows
    #: A column of no rows for each field, with its name and origin; and the reader's notes.
    sheet: Sheet
    #: Whether it is a release, and so spelled canonically already.
    verbatim: bool = False

    @classmethod
    def of(cls, rows: Rows, source: str = "The frame", verbatim: bool = False) -> "Raw":
        """From rows with the user's own names and types."""
        # pandas stores its index as columns.
        rows = rows.select([n for n in rows.schema.names if not n.startswith("__index_level_")])
        columns = [Column(f.name, [], None, frames.Origin(f.type).plain) for f in rows.schema]
        return cls(rows, Sheet(source, columns, np.zeros(0, np.int64)), verbatim)


@dataclass(frozen=True)
class Surveyed:
    """A source's columns, each as a weighted list of its values or of a sample of them."""

    columns: Sequence[Column]
    #: The lists as the source spells them; None where cells are not looked up in a list.
    written: Sequence[Column | None]
    notes: Sequence[str]

    @classmethod
    def of(
        cls,
        sheet: Sheet,
        counted: Sequence[Column],
        shares: Sequence[float],
        settings: Settings,
        *,
        verbatim: bool,
    ) -> "Surveyed":
        listed = [
            Column(known.name, values.stock, None, known.origin, values.weights)
            for known, values in zip(sheet.columns, counted, strict=True)
        ]
        sheet = replace(sheet, columns=listed, notes=[*sheet.notes])
        if not verbatim:
            layout.trim(sheet)
        respelling.respell_names(sheet)
        layout.name_columns(sheet)
        written = [c.renamed(named.name) for c, named in zip(listed, sheet.columns, strict=True)]
        _spell(sheet, settings, verbatim)
        columns = [column.coded for column in sheet.columns]
        for column, share in zip(columns, shares, strict=True):
            column.share = share
        pairs = zip(written, shares, strict=True)
        return cls(columns, [c if share == 1 else None for c, share in pairs], sheet.all_notes)

    def over(self, raw: Raw, settings: Settings) -> LargeTable:
        columns, fields, as_written = [], {}, raw.verbatim or bool(settings.cells)
        for n, field in enumerate(raw.rows.schema):
            column, written = self.columns[n], self.written[n]
            read: Callable[[Batch, int], Any]
            if written is not None:
                read = _finder(field, written, raw.sheet.source)
            else:
                column = column if as_written else _as_sampled(column)
                read = _speller(field, column, as_written)
            columns.append(column)
            length = column.stock.nbytes // max(len(column.stock), 1)
            fields[column.name] = Field(f"c{n}", written is not None, [field.name], read, length)
        return LargeTable(
            columns, notes=self.notes, codebook=settings.codebook, rows=raw.rows, fields=fields
        )


def survey(raw: Raw, settings: Settings, prose: Collection[str] = ()) -> LargeTable:
    raw.rows.engine.begin("Surveying")
    counted, shares = _values_but(prose, raw)
    found = Surveyed.of(raw.sheet, counted, shares, settings, verbatim=raw.verbatim)
    return found.over(raw, settings)


def beside(large: Table, table: Table) -> LargeTable:
    """Any table as one that a large table's engine holds."""
    if isinstance(table, LargeTable):
        return table
    assert isinstance(large, LargeTable)
    return loaded(large.engine, [table])


def loaded(engine: Engine, parts: Iterable[Table]) -> LargeTable:
    """Tables with the same columns, as one that the engine holds. Each is let go once stored."""
    first = next(parts := iter(parts))
    schema = pa.schema([(f"c{n}", arrow.TEXT) for n in range(len(first.columns))])
    named = [Column(column.name, [], None, column.origin) for column in first.columns]

    def batches() -> Iterator[Batch]:
        for part in chain([first], parts):
            whole = pa.table([column.cells() for column in part.columns], schema.names)
            yield from engine.cut(whole)

    sheet = Sheet("The table", named, np.zeros(0, np.int64))
    table = survey(Raw(engine.load(batches(), schema), sheet, verbatim=True), Settings())
    pairs = zip(table.columns, first.columns, strict=True)
    return table.with_columns([c.described(own.entry) if own.entry.type else c for c, own in pairs])


def _spell(sheet: Sheet, settings: Settings, verbatim: bool) -> None:
    sheet.columns = list(map(frames.as_dates, sheet.columns))
    if not verbatim:
        layout.trim(sheet)
    respelling.respell(sheet, settings, verbatim)


def _cells(batch: Batch, field: Any, coded: bool = True) -> Column:
    """As the source spells them. Each value is spelled once, and one text may come twice."""
    cells, picks = whole(batch[field.name]), None
    if coded and not pa.types.is_dictionary(cells.type):
        with suppress(pa.ArrowNotImplementedError):
            cells = cells.dictionary_encode()
    if pa.types.is_dictionary(cells.type):
        blank = arrow.from_numpy(np.array([len(cells.dictionary)], np.int32))[0]
        picks = arrow.to_numpy(cells.indices.cast(pa.int32()).fill_null(blank))
        cells = cells.dictionary
    texts = frames.with_midnight(Column("", frames.spell_field(field, cells), None, _origin(field)))
    stock = texts.stock if picks is None else pa.concat_arrays([texts.stock, arrow.from_list([""])])
    return Column(field.name, stock, picks)


def _origin(field: Any) -> frames.Origin:
    return frames.Origin(field.type).plain


def _held(cells: Column) -> Column:
    """Each stocked text that some row holds, weighted by their number."""
    picks = np.arange(len(cells)) if cells.picks is None else cells.picks
    counts = np.bincount(picks, minlength=len(cells.stock))
    return Column("", cells.stock, None, None, counts).take(counts > 0)


class ValueCounts:
    """One column's counts, summed over batches."""

    def __init__(self) -> None:
        self._parts: list[Column] = []
        self._size = self._merged = 0

    def add(self, values: Column) -> None:
        self._parts.append(values)
        self._size += len(values)
        if self._size > 2 * self._merged + 500_000:
            self.merged()

    def merged(self) -> Column:
        texts = pa.concat_arrays([arrow.from_list([]), *(part.stock for part in self._parts)])
        weights = np.concatenate([np.zeros(0), *(np.asarray(p.weights) for p in self._parts)])
        column = Column("", texts, None, None, weights)
        self._parts = [Column("", column.dictionary, None, None, column.counts)]
        self._size = self._merged = len(self._parts[0])
        return self._parts[0]


def _values_but(prose: Collection[str], raw: Raw) -> tuple[list[Column], list[float]]:
    """One blank stands for each ``prose`` column."""
    unread, fields = {name.casefold() for name in prose}, raw.rows.schema.names
    named = zip(fields, raw.sheet.columns, strict=True)
    read = [field for field, column in named if column.name.strip().casefold() not in unread]
    counted, shares = _count_values(raw.rows.select(read)) if read else ([], [])
    values, share = dict(zip(read, counted, strict=True)), dict(zip(read, shares, strict=True))
    blank = Column("", [""], None, None, np.ones(1, np.int64))
    return [values.get(field, blank) for field in fields], [share.get(f, 0.5) for f in fields]


def _count_values(rows: Rows) -> tuple[list[Column], list[float]]:
    """Each field's values, and the share of all that they are.

    One pass counts those that repeat, and estimates how many the others are. A second takes all of
    those, or a sample by hash, in which each value still has its true count.
    """
    fields = list(rows.schema)
    counts, shares = first_look(rows, counting=True)
    if rest := [n for n in range(len(fields)) if n not in counts]:
        counts |= {n: ValueCounts() for n in rest}
        take = partial(sampled_values, [fields[n] for n in rest], [shares[n] for n in rest])
        for found in rows.select([fields[n].name for n in rest]).gather(take):
            for n, values in zip(rest, found, strict=True):
                counts[n].add(values)
    return [fairly_weighted(counts[n].merged(), share) for n, share in enumerate(shares)], shares


def first_look(rows: Rows, *, counting: bool) -> tuple[dict[int, ValueCounts], list[float]]:
    """The counts of the fields with few values, and the share of each field's values that fits.

    Without ``counting``, only hashes come to this process.
    """
    fields, most = list(rows.schema), rows.engine.memory.values

    def look(batch: Batch, _: int) -> list[tuple[Column | None, Sketch, float]]:
        found = []
        for field in fields:
            values = _held(_cells(batch, field))
            few = counting and len(values) <= min(max(len(batch) // 2, _FEW_VALUES), most)
            cost = 1 + values.stock.nbytes / len(values) / _VALUE_BYTES
            found.append((values if few else None, Sketch(hash_texts(values.stock)), cost))
        return found

    counts = {n: ValueCounts() for n in range(len(fields))}
    sketches, costs = [Sketch() for _ in fields], [1.0] * len(fields)
    for found in rows.gather(look):
        for n, (values, sketch, cost) in enumerate(found):
            sketches[n], costs[n] = sketches[n] + sketch, max(costs[n], cost)
            if values is None or sketches[n].estimate * costs[n] > most:
                counts.pop(n, None)
            elif n in counts:
                counts[n].add(values)
    return counts, [
        1.0
        if sketch.estimate * cost <= most
        else min(SAMPLED_VALUES, most / cost) / sketch.estimate
        for sketch, cost in zip(sketches, costs, strict=True)
    ]


def fairly_weighted(values: Column, share: float) -> Column:
    """One common filler, such as "withheld", must not outweigh a sample and so hide its role."""
    if share == 1:
        return values
    counts, known = np.asarray(values.weights), ~is_missing(values.stock)
    most = max(int(counts[known].sum()) // 100, 1)
    fair = np.maximum((counts * share).astype(np.int64), np.minimum(counts, most))
    return values.weighted(np.where(known, fair, counts))


def sampled_values(
    fields: Sequence[Any], shares: Sequence[float], batch: Batch, _: int
) -> list[Column]:
    """Missing values, and what stands out among numbers, are always taken."""
    found = []
    for field, share in zip(fields, shares, strict=True):
        values = _held(_cells(batch, field, coded=share == 1))
        taken = within(hash_texts(values.stock), share) | _stands_out(values.stock)
        found.append(values.take(taken))
    return found


def _stands_out(texts: Any) -> Bools:
    """So that a stray word is noted, and a code such as -9 is asked about."""
    words = ~arrow.starts_with(texts, "0123456789-.")
    few_words = words.sum() <= max(len(texts) // 1000, 1)
    return np.asarray(is_missing(texts) | may_be_code(texts) | (words & few_words))


def _finder(field: Any, values: Column, source: str) -> Callable[[Batch, int], Ints]:
    """Looks each cell up among a column's values, as the source spells them."""

    def hashes(salt: int) -> Words:
        return hash_texts(values.stock, salt)

    index, salt = Index.of(hashes)

    def find(batch: Batch, _: int) -> Ints:
        cells = _cells(batch, field)
        rows = cells.for_rows(index.find(hash_texts(cells.stock, salt)))
        if rows.min() < 0:
            raise InputError(f"{source} changed while it was being read. Run the command again.")
        return rows

    return find


def _as_sampled(column: Column) -> Column:
    """A sample's kind holds for the whole column, so a word that it missed is a stray."""
    if column.kind == "text" or column.entry.is_key:
        return column
    return column.described(replace(column.entry, type=column.kind, respell=column.kind))


def _speller(field: Any, column: Column, as_written: bool) -> Callable[[Batch, int], Column]:
    """Reads each batch by the entry that a sample of the values settled."""
    name, origin, entry = column.name, column.origin, column.entry
    # A batch of times is spelled in full, since it cannot tell whether all are midnight.
    if origin and pa.types.is_timestamp(origin.type) and not arrow.holds_any(column.stock, ":"):
        entry = replace(entry, keep_zeros=False)

    def read(batch: Batch, _: int) -> Column:
        texts = _cells(batch, field, coded=False).cells()
        if as_written:
            return respelled(without_codes(Column(name, texts, None, origin, entry=entry)))
        return read_cells(Column(name, pc.utf8_trim_whitespace(texts), None, origin), entry)

    return read
