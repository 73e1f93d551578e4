"""The table that every method works on: columns of coded, canonically spelled texts."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import InputError, UsageError, suggest
from reticent.core.options import Names, split_names
from reticent.core.randomness import Randomness
from reticent.io.codebook import Codebook
from reticent.io.column import Column, Kind
from reticent.io.parsing import MISSING

__all__ = ["MISSING", "Column", "Counts", "Kind", "Table", "group_codes", "only_column"]

Found = TypeVar("Found")


def only_column(found: Sequence[str], flag: str) -> str:
    if len(found) != 1:
        raise UsageError(f"{flag} takes one column.")
    return found[0]


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    #: The library whose frame went in, and so comes out: "pandas", "polars" or "pyarrow".
    frame: str = "pyarrow"
    #: What the reader decided that the user should know, such as a skipped title.
    notes: Sequence[str] = ()
    #: What the steward declared. Each column has its own entry with it.
    codebook: Codebook = field(default_factory=Codebook)
    #: Each column's suggested role, where it was found elsewhere, from values that stay there.
    suggested: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_rows(cls, names: Sequence[str], rows: Sequence[Sequence[str]]) -> "Table":
        return cls([Column.from_texts(n, [row[at] for row in rows]) for at, n in enumerate(names)])

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def weights(self) -> Ints | None:
        """How many like rows each row stands for, where the table is a larger one's counts."""
        return self.columns[0].weights if self.columns else None

    @property
    def total(self) -> int:
        """How many rows the table stands for."""
        return self.columns[0].total if self.columns else 0

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.names.index(name)]

    def find(self, names: Names | None, flag: str) -> list[str]:
        """The columns that an option names, in any letter case, as the table spells them."""
        spelled = {name.casefold(): name for name in self.names}
        found = []
        for name in split_names(names, self.names):
            if name not in self.names and name.casefold() not in spelled:
                raise UsageError(f"{flag}: there is no column '{name}'.{suggest(name, self.names)}")
            found.append(name if name in self.names else spelled[name.casefold()])
        return list(dict.fromkeys(found))

    def find_one(self, name: str, flag: str) -> str:
        return only_column(self.find(name, flag), flag)

    def require_rows(self, what: str = "The table") -> None:
        if not len(self):
            raise InputError(
                f"{what} has a header and no rows. Check that it was exported or copied whole."
            )

    def select(self, names: Iterable[str]) -> "Table":
        return self.with_columns([self[name] for name in names])

    def with_columns(self, columns: Sequence[Column]) -> Self:
        """A table of just these columns, that comes out as the same kind of frame."""
        return replace(self, columns=columns)

    def in_memory(self) -> "Table":
        """Itself. A table whose rows are kept elsewhere refuses."""
        return self

    def require_memory(self, what: str) -> None:
        """A table whose rows are kept elsewhere refuses work that needs them all at once."""

    def parts(self) -> Iterator["Table"]:
        """The rows in order, as tables that each fit in memory."""
        yield self

    def each_part(self, work: Callable[["Table"], Found]) -> Iterator[Found]:
        """The results of some work on each part, wherever it is kept, in any order."""
        yield work(self)

    def derived(
        self, inputs: Sequence[str], make: Callable[..., Column], origin: Any = None
    ) -> "Table":
        """With the first of these columns replaced by what is made of them all, row by row."""
        made = make(*self.select(inputs).columns)
        return self.with_columns([made if c.name == inputs[0] else c for c in self.columns])

    def shuffled(self, randomness: Randomness) -> "Table":
        return self.take(randomness.permutation(len(self)))

    def renamed(self, names: Sequence[str]) -> "Table":
        pairs = zip(self.columns, names, strict=True)
        return self.with_columns([c if c.name == name else c.renamed(name) for c, name in pairs])

    def take(self, rows: Ints) -> "Table":
        return self.with_columns([column.take(rows) for column in self.columns])

    def digest(self, *settings: object) -> str:
        """A hash of the cells, and of what is to be done to them."""
        found = hashlib.sha256(repr(settings).encode())
        for column in self.columns:
            found.update(repr((column.name, column.texts())).encode())
        return found.hexdigest()

    def distinct(self, *names: str) -> int:
        """How many values a column has, or how many combinations several have."""
        if len(names) == 1:
            return len(self[names[0]].dictionary)
        return len(group_codes([self[name].codes for name in names], len(self))[1])

    def count(self, names: Sequence[str]) -> "Counts":
        """Group the rows by these columns."""
        of_row, first = group_codes([self[name].codes for name in names], len(self))
        rows = np.bincount(of_row, self.weights, len(first)).astype(np.int64, copy=False)
        distinct = [self[name].take(first).weighted(None) for name in names]
        return Counts(self.with_columns(distinct), rows, of_row)


@dataclass(frozen=True)
class Counts:
    """A table's distinct combinations, how many rows hold each, and which each row holds."""

    distinct: Table
    rows: Ints
    of_row: Ints


def group_codes(codes: Sequence[Ints], length: int) -> tuple[Ints, Ints]:
    """Number the distinct rows of arrays of codes, in their lexical order.

    Returns each row's number, and the first row of each number.
    """
    key, span = np.zeros(length, np.int64), 1
    # The row's own number goes in the low bits: sorting values is much quicker than an argsort.
    row_bits = length.bit_length()
    for column in codes:
        size = int(column.max(initial=0)) + 1
        if span * size << row_bits >= 2**63:
            key, first = _number_keys(key, span, row_bits)
            span = len(first)
        key *= size
        key += column
        span *= size
    return _number_keys(key, span, row_bits)


def _number_keys(key: Ints, span: int, row_bits: int) -> tuple[Ints, Ints]:
    """Uses ``key`` up."""
    if span << row_bits >= 2**63:
        _, first, numbers = np.unique(key, return_index=True, return_inverse=True)
        return numbers, first
    key <<= row_bits
    key |= np.arange(len(key))
    key.sort()
    order = key & ((1 << row_bits) - 1)
    key >>= row_bits
    starts = np.ones(len(key), bool)
    np.not_equal(key[1:], key[:-1], out=starts[1:])
    key[order] = np.cumsum(starts) - 1
    return key, order[starts]
