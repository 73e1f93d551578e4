"""Baskets held in tables: long, one-hot, ordinary, or spread under "item 1", "item 2" and so on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import InputError, UsageError
from reticent.io.baskets.data import UNKNOWN, Baskets, Layout, item_name, name_items
from reticent.io.baskets.sets import Sets
from reticent.io.table import MISSING, Column, Table

YES = frozenset(["1", "1.0", "true", "t", "yes", "y"])
NO = frozenset(["0", "0.0", "false", "f", "no", "n"]) | MISSING
#: A one-hot table is dense, so it is never built past this size.
MOST_CELLS = 500_000_000

_NUMBERED = re.compile(r"(?:item|product)[ _]?(\d+)", re.IGNORECASE)
#: A heading under which rows are numbered, and not an item.
_ROW_NUMBERS = re.compile(
    r"(?:order|basket|transaction|invoice)?[ _]?(?:id|no|number)?|tid|index|item\(s\)"
    r"|unnamed: 0|column[ _]?1",
    re.IGNORECASE,
)


def numbers_rows(heading: str) -> bool:
    return bool(_ROW_NUMBERS.fullmatch(heading))


def is_spread(header: Sequence[str]) -> bool:
    """Whether the headings count the places in a basket."""
    places = [_NUMBERED.fullmatch(name) for name in header[numbers_rows(header[0]) :]]
    return bool(places) and all(place and int(place[1]) == n for n, place in enumerate(places, 1))


def from_table(table: Table, layout: Layout | None) -> Baskets:
    """Without a layout, the table must show that it is one-hot or spread."""
    if layout is None or layout.kind in ("one-hot", "lines"):
        baskets = _from_plain(table, layout)
    elif layout.kind == "long":
        baskets = _from_long(table, *layout.columns)
    else:
        names = table.find(layout.columns, "``columns``")
        cells = _from_cells([table[name] for name in names], prefixed=True)
        source = table, np.arange(len(table))
        baskets = replace(cells, layout=Layout("columns", columns=names), source=source)
    return replace(baskets, frame=table.frame, notes=table.notes)


def _from_long(table: Table, basket: str, item: str) -> Baskets:
    owners, items = (
        table[table.find([name], flag)[0]]
        for name, flag in [(basket, "``basket``"), (item, "``item``")]
    )
    if owners.name == items.name:
        raise UsageError("``basket`` and ``item`` name the same column. Give each its own.")
    if len(blank := np.flatnonzero(owners.blank[owners.codes])):
        raise InputError(
            f"Data row {blank[0] + 1:,} has no {owners.name}, so its item is in no basket. "
            "Fill it in, or remove the row."
        )
    raw = Sets.from_pairs(owners.codes, items.codes, len(owners.values))
    layout = Layout("long", columns=[owners.name, items.name])
    row_of_basket = np.empty(len(owners.values), np.int64)
    row_of_basket[owners.codes] = np.arange(len(owners))
    return replace(name_items(raw, items.values), layout=layout, source=(table, row_of_basket))


def _from_plain(table: Table, layout: Layout | None) -> Baskets:
    columns = list(table.columns)
    others = [c for c in columns if not {value.lower() for value in c.values} <= YES | NO]
    if (others or (layout and layout.kind == "lines")) and is_spread(table.names):
        return _from_cells(columns[numbers_rows(columns[0].name) :], prefixed=False)
    # A first column that differs in every row holds the baskets' ids.
    if len(columns) > 1 and others == columns[:1] and len(columns[0].values) == len(table):
        columns, others = columns[1:], []
    if others:
        raise InputError(
            f"This table is not one-hot: its column {table.names.index(others[0].name) + 1} holds "
            "more than 0 and 1. For one item a row pass ``basket COL`` ``item COL``; for an "
            "ordinary table pass ``columns COLS``."
        )
    holders = (
        np.flatnonzero(np.array([value.lower() in YES for value in c.values], bool)[c.codes])
        for c in columns
    )
    return from_holders(holders, [column.name for column in columns], len(table))


def from_holders(holders: Iterable[Ints], names: Sequence[str], count: int) -> Baskets:
    """One-hot baskets from the rows that hold each item."""
    rows = list(holders)
    codes = np.repeat(np.arange(len(rows)), [len(held) for held in rows])
    raw = Sets.from_pairs(np.concatenate([codes[:0], *rows]), codes, count)
    return replace(name_items(raw, names), layout=Layout("one-hot"))


def from_flags(frame: Any) -> Baskets | None:
    """A one-hot frame of Booleans, or a sparse one, without spelling out its cells."""
    if hasattr(frame, "sparse") or hasattr(frame, "tocsr"):
        matrix = (frame if hasattr(frame, "tocsr") else frame.sparse.to_coo()).tocoo()
        if not np.isin(matrix.data, (0, 1)).all():
            raise InputError("This sparse table is not one-hot: it holds more than 0 and 1.")
        held = matrix.data != 0
        raw = Sets.from_pairs(matrix.row[held], matrix.col[held], matrix.shape[0])
        names = list(map(str, getattr(frame, "columns", range(matrix.shape[1]))))
        kind = "pandas" if hasattr(frame, "sparse") else "pyarrow"
        return replace(name_items(raw, names), layout=Layout("one-hot"), frame=kind)
    if hasattr(frame, "iloc") and all(dtype == np.dtype(bool) for dtype in frame.dtypes):
        holders = (np.flatnonzero(flags) for flags in frame.to_numpy().T)
        baskets = from_holders(holders, list(map(str, frame.columns)), len(frame))
        return replace(baskets, frame="pandas")
    return None


def _from_cells(columns: Sequence[Column], prefixed: bool) -> Baskets:
    names: list[str] = []
    codes = np.empty((len(columns[0]), len(columns)), np.int32)
    for place, column in enumerate(columns):
        codes[:, place] = column.codes + len(names)
        prefix = f"{column.name}=" * prefixed
        present = zip(column.values, ~column.blank, strict=True)
        names += [prefix + value if there else "" for value, there in present]
    return name_items(Sets.from_matrix(codes), names)


def to_table(baskets: Baskets) -> Table:
    """The baskets in their layout, numbered anew from 1."""
    build = {"long": _long, "one-hot": _one_hot, "columns": _ordinary, "lines": _spread}
    return Table(build[baskets.layout.kind](baskets), baskets.frame)


def _entries(baskets: Baskets) -> tuple[Ints, Ints, list[str]]:
    """Every (basket, code) in order, and the codes' texts. An empty basket has one blank."""
    unknown = baskets.sets.owners[:0] if baskets.unknown is None else baskets.unknown.owners
    empty = np.setdiff1d(np.flatnonzero(baskets.sets.sizes == 0), unknown)
    marks = np.repeat([0, 1], [len(unknown), len(empty)]) + len(baskets.items)
    owners = np.concatenate([baskets.sets.owners, unknown, empty])
    order = np.argsort(owners, kind="stable")
    codes = np.concatenate([baskets.sets.codes, marks])
    return owners[order], codes[order], [*baskets.items, UNKNOWN, ""]


def _long(baskets: Baskets) -> list[Column]:
    owners, codes, texts = _entries(baskets)
    basket, item = baskets.layout.columns
    return [
        Column.from_numbers(basket, owners.astype(float) + 1),
        Column.from_codes(item, texts, codes),
    ]


def _spread(baskets: Baskets) -> list[Column]:
    owners, codes, texts = _entries(baskets)
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    cells = _blank_cells(int(places.max(initial=0)) + 1, len(baskets), len(texts) - 1)
    cells[places, owners] = codes
    return [Column.from_codes(f"item {n}", texts, column) for n, column in enumerate(cells, 1)]


def _one_hot(baskets: Baskets) -> list[Column]:
    cells = _blank_cells(len(baskets.items), len(baskets), 0)
    cells[baskets.sets.codes, baskets.sets.owners] = 1
    if baskets.unknown is not None:
        cells[baskets.unknown.codes, baskets.unknown.owners] = 2
    texts = ["0", "1", UNKNOWN]
    return [Column.from_codes(name, texts, cells[n]) for n, name in enumerate(baskets.items)]


def _ordinary(baskets: Baskets) -> list[Column]:
    names = baskets.layout.columns
    prefixes = [item_name(f"{name}=") for name in names]
    longest_first = sorted(range(len(names)), key=lambda n: -len(names[n]))
    homes = [
        next(n for n in longest_first if item.startswith(prefixes[n])) for item in baskets.items
    ]
    texts = [item[len(prefixes[n]) :] for item, n in zip(baskets.items, homes, strict=True)]
    home = np.array(homes, np.int64)
    cells = _blank_cells(len(names), len(baskets), len(texts))
    if baskets.unknown is not None:
        cells[home[baskets.unknown.codes], baskets.unknown.owners] = len(texts) + 1
    cells[home[baskets.sets.codes], baskets.sets.owners] = baskets.sets.codes
    return [
        Column.from_codes(name, [*texts, "", UNKNOWN], cells[n]) for n, name in enumerate(names)
    ]


def _blank_cells(columns: int, rows: int, blank: int) -> Ints:
    if columns * rows > MOST_CELLS:
        raise UsageError(
            f"As a table, these baskets are past the limit of {MOST_CELLS:,} cells. "
            "Give them as one basket a line, or as a long table, and write text."
        )
    return np.full((columns, rows), blank, np.int32)
