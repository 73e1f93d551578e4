"""Baskets of named items, and the layout that they came in."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Literal

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.kernels import kernel
from reticent.core.randomness import Randomness
from reticent.io.baskets.sets import Sets
from reticent.io.table import MISSING, Table

UNKNOWN = "?"
NOBODY = -1


@dataclass(frozen=True)
class Layout:
    """How baskets are written down. A manifest holds it, so that a release needs no options."""

    kind: Literal["lines", "long", "one-hot", "columns"] = "lines"
    separator: str = ","
    #: The basket and item columns of a long table, or the columns of an ordinary one.
    columns: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Baskets:
    sets: Sets
    #: Each code's name, in an order that depends on the names alone.
    items: Sequence[str]
    layout: Layout = Layout()
    #: The library whose frame went in.
    frame: str = "pyarrow"
    #: What the reader decided that the user should know.
    notes: Sequence[str] = ()
    #: For each basket, the items that are written as unknown.
    unknown: Sets | None = None
    #: The table that they were read from, if it may tell whose they are, and a row of each basket.
    source: tuple[Table, Ints] | None = None
    #: Where some people have several baskets: each basket's person, or ``NOBODY`` for a blank id.
    person: Ints | None = None

    def __len__(self) -> int:
        return len(self.sets)

    def lists(self) -> list[list[str]]:
        return self.sets.lists(self.items)

    def take(self, rows: Ints) -> "Baskets":
        unknown = None if self.unknown is None else self.unknown.take(rows)
        person = None if self.person is None else self.person[rows]
        return replace(self, sets=self.sets.take(rows), unknown=unknown, source=None, person=person)

    def shuffled(self, randomness: Randomness) -> "Baskets":
        return self.take(randomness.permutation(len(self)))

    def renamed(self, names: Sequence[str]) -> "Baskets":
        """Item ``i`` becomes ``names[i]``. Items merge where names agree, and go where blank."""
        named = name_items(Sets(self.sets.starts.copy(), self.sets.codes.copy()), names)
        return replace(self, sets=named.sets, items=named.items)

    def over(self, items: Sequence[str]) -> "Baskets":
        """The same baskets, numbered by another list of items and without what it lacks."""
        recode = np.array(list(map(item_finder(items), self.items)), np.int32)
        return replace(self, sets=self.sets.recoded(recode), items=items, unknown=None)


def item_name(text: str) -> str:
    """An item as it is compared: trimmed, on one line, in one Unicode form; blank if missing."""
    if text.isdecimal():
        return text
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    return "" if name.lower() in MISSING else name


def plainly(name: str) -> str:
    """A name without full-width letters and a closing full stop."""
    return unicodedata.normalize("NFKC", name).removesuffix(".")


def folded(name: str) -> str:
    """The same for the ways in which people type one name."""
    return name if name.isdecimal() else plainly(name).casefold()


def item_finder(items: Sequence[str]) -> Callable[[str], int]:
    """Finds an item by its name, or failing that as typed another way, if just one matches."""
    exact = {name: code for code, name in enumerate(items)}
    loose: dict[str, int] = {}
    for code, name in enumerate(map(folded, items)):
        loose[name] = -1 if name in loose else code
    return lambda name: exact[name] if name in exact else loose.get(folded(name), -1)


def in_order(names: Iterable[str]) -> list[str]:
    """The distinct names: whole numbers by size, and then the others."""
    every = sorted(set(names) - {""})
    return [*sorted(filter(str.isdecimal, every), key=len), *filterfalse(str.isdecimal, every)]


def name_items(raw: Sets, texts: Sequence[str]) -> Baskets:
    """Baskets from codes into ``texts``, in any order and with repeats. Uses ``raw`` up."""
    names = [item_name(text) for text in texts]
    items = in_order(names)
    place = {name: code for code, name in enumerate(items)}
    _tidy(raw.starts, raw.codes, np.array([place.get(name, -1) for name in names], np.int32))
    return Baskets(Sets(raw.starts, raw.codes[: raw.starts[-1]]), items)


@kernel
def _tidy(starts: Ints, codes: Ints, recode: Ints) -> None:
    """Renumber, sort and close up every basket, in place."""
    last_in = np.full(len(recode), -1, np.int64)
    read = written = 0
    for basket in range(len(starts) - 1):
        first = written
        while read < starts[basket + 1]:
            code = recode[codes[read]]
            read += 1
            if code >= 0 and last_in[code] != basket:
                last_in[code] = basket
                codes[written] = code
                written += 1
        starts[basket + 1] = written
        gap = 1
        while 9 * gap < written - first:
            gap = 3 * gap + 1
        while gap:
            for place in range(first + gap, written):
                code, hole = codes[place], place
                while hole - gap >= first and codes[hole - gap] > code:
                    codes[hole] = codes[hole - gap]
                    hole -= gap
                codes[hole] = code
            gap //= 3
