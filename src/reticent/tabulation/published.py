"""A tabulation as its recipient reads it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError
from reticent.io.table import Table
from reticent.tabulation.records import HIDDEN, MAX_CELLS, TOTAL, VALUE

_NUMBER = re.compile(r"-?\d{1,16}(\.\d{1,15})?([eE][-+]?\d{1,2})?")


@dataclass(frozen=True)
class Published:
    names: Sequence[str]
    #: Each variable's labels, in the file's order but with the margin's last.
    labels: Sequence[Sequence[str]]
    #: Flat, in steps of the last decimal place, and zero where hidden.
    values: Ints
    hidden: Bools

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.labels))

    @cached_property
    def numbers(self) -> Ints:
        """Each cell's number, at its place in the table."""
        return np.arange(len(self.values)).reshape(self.shape)

    def lines(self, axis: int) -> Ints:
        """The cells of each line along a variable, with their margin last."""
        return np.moveaxis(self.numbers, axis, -1).reshape(-1, self.shape[axis])

    @cached_property
    def sums(self) -> Any:
        """A matrix that gives, for each line, its margin less its cells."""
        from scipy import sparse

        lines = [line for axis in range(len(self.shape)) for line in self.lines(axis)]
        ends = np.cumsum([0, *map(len, lines)])
        signs = np.full(ends[-1], -1)
        signs[ends[1:] - 1] = 1
        return sparse.csr_array((signs, np.concatenate(lines), ends))

    def adds_up(self) -> bool:
        """Whether each line with no hidden cell does."""
        lines = (self.lines(axis) for axis in range(len(self.shape)))
        shown = (self.values[line[~self.hidden[line].any(1)]] for line in lines)
        return all((line[:, :-1].sum(1) == line[:, -1]).all() for line in shown)

    def labels_of(self, cell: int) -> list[str]:
        place = zip(self.labels, np.unravel_index(cell, self.shape), strict=True)
        return [labels[int(at)] for labels, at in place]


def read_published(table: Table, names: Sequence[str], decimals: int) -> Published:
    damaged = InputError("This is not the table that its manifest describes. Get both again.")
    if table.names != [*names, VALUE] or len(table) > MAX_CELLS:
        raise damaged
    labels, places = [], []
    for name in names:
        texts = table[name].texts()
        labels.append([*(label for label in dict.fromkeys(texts) if label != TOTAL), TOTAL])
        place = {label: at for at, label in enumerate(labels[-1])}
        places.append([place[text] for text in texts])
    if math.prod(shape := tuple(map(len, labels))) != len(table) or min(shape) < 2:
        raise damaged
    cells = np.ravel_multi_index(places, shape)
    column = table[VALUE]
    shown = ["0" if text == HIDDEN else text for text in column.values]
    if len(np.unique(cells)) < len(cells) or not all(map(_NUMBER.fullmatch, shown)):
        raise damaged
    steps = [Decimal(text).scaleb(decimals) for text in shown]
    if any(abs(step) > 2**60 or step % 1 for step in steps):
        raise damaged
    codes = column.codes[np.argsort(cells)]
    hidden = np.array([text == HIDDEN for text in column.values])
    return Published(names, labels, np.array(list(map(int, steps)))[codes], hidden[codes])
