"""Rows from a model. Nothing here sees the real ones, so it costs no privacy."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import GuaranteeError
from reticent.core.progress import progress
from reticent.io.table import Column, Table, group_codes
from reticent.synthesis.cells import Cells
from reticent.synthesis.model import Synthesizer, TableModel, count_name
from reticent.synthesis.polishing import polished_sample
from reticent.synthesis.rules import Rule
from reticent.synthesis.training import inherited_groups

#: A row that breaks a rule is drawn again at most so many times, and then left out.
_REDRAWS = 40
#: Rows drawn for each that is wanted, so that each person's rows can be found among them.
_POOL, _SMALLEST_POOL = 5, 20_000


def sample(
    model: Synthesizer, rows: int, generator: np.random.Generator, *, polish: bool = True
) -> dict[str, Table]:
    """By file. ``rows`` is the size of the first table. Very many rows need no ``polish``."""
    progress("Drawing rows")
    first, *others = model.tables
    rules = [Rule.parse(text) for text in model.never]

    def draw(places: Ints) -> Ints:
        return first.tree.sample(len(places), generator)

    cells = polished_sample(first.tree, rows, generator) if polish else draw(np.arange(rows))
    people, cells, _ = _Sampler(first, rules, generator).lawful(cells, draw, Table([]))
    tables = {first.file: _keyed(first, people, np.arange(len(people)))}
    for other in others:
        owners = np.repeat(np.arange(len(people)), cells[first.place(count_name(other.file))])
        wanted = [
            inherited_groups(first, n)[cells[first.place(n), owners]] for n in other.inherited
        ]
        draw_for = _matching(other, wanted, generator)
        beside = people.select(n for n in people.names if n not in other.names).take(owners)
        table, _, kept = _Sampler(other, rules, generator).lawful(
            draw_for(np.arange(len(owners))), draw_for, beside
        )
        tables[other.file] = _keyed(other, table, owners[kept])
    return tables


def _keyed(model: TableModel, table: Table, people: Ints) -> Table:
    if model.key:
        keys = Column.from_numbers(model.key, (people + 1).astype(np.float64))
        table = table.with_columns([*table.columns, keys])
    return table.select(model.names)


def _matching(
    model: TableModel, wanted: Sequence[Ints], generator: np.random.Generator
) -> Callable[[Ints], Ints]:
    """Draws rows whose inherited cells are those wanted: all of them, or else the first few."""

    def draw(places: Ints) -> Ints:
        pool = model.tree.sample(max(_POOL * len(places), _SMALLEST_POOL), generator)
        size = pool.shape[1]
        chosen = generator.integers(size, size=len(places))
        alike = np.zeros(size + len(places), np.int64)
        for name, groups in zip(model.inherited, wanted, strict=True):
            both = np.concatenate([pool[model.place(name)], groups[places]])
            alike, _ = group_codes([alike, both], len(both))
            order = np.argsort(alike[:size], kind="stable")
            low, high = (
                np.searchsorted(alike[order], alike[size:], side) for side in ("left", "right")
            )
            found = low < high
            chosen[found] = order[generator.integers(low[found], high[found])]
        return pool[:, chosen]

    return draw


class _Sampler:
    def __init__(
        self, model: TableModel, rules: Sequence[Rule], generator: np.random.Generator
    ) -> None:
        self.model, self.rules, self.generator = model, rules, generator
        self.names = [name for name in model.names if name != model.key]
        self.gaps = {order.later: order.earlier for order in model.orders if order.as_gap}

    def lawful(
        self, cells: Ints, draw: Callable[[Ints], Ints], beside: Table
    ) -> tuple[Table, Ints, Ints]:
        """The rows, their cells, and which of those given they stand for.

        ``draw`` gives new cells for some rows. ``beside`` has each row's person's columns.
        """
        numbers = self._numbers(cells)
        open_rows = np.arange(cells.shape[1])
        for turn in range(_REDRAWS):
            if turn:
                cells[:, open_rows] = draw(open_rows)
                numbers[:, open_rows] = self._numbers(cells[:, open_rows])
            own = self._table(cells[:, open_rows], numbers[:, open_rows])
            open_rows = open_rows[self._unlawful(own, beside.take(open_rows))]
            if not len(open_rows):
                break
        if 2 * len(open_rows) > cells.shape[1]:
            raise GuaranteeError("Hardly any row keeps the rules in ``never``. Check them.")
        kept = np.delete(np.arange(cells.shape[1]), open_rows)
        return self._table(cells[:, kept], numbers[:, kept]), cells[:, kept], kept

    def _numbers(self, cells: Ints) -> Floats:
        pairs = zip(self.model.cells, cells, strict=True)
        numbers = np.array([own.numbers(drawn, self.generator) for own, drawn in pairs])
        for later, earlier in self.gaps.items():
            numbers[self.model.place(later)] += numbers[self.model.place(earlier)]
        return numbers

    def _table(self, cells: Ints, numbers: Floats) -> Table:
        columns = []
        for name in self.names:
            place = self.model.place(name)
            own: Cells = self.model.cells[place]
            own = replace(own, kind="date") if name in self.gaps else own
            columns.append(own.column(cells[place], numbers[place]))
        return Table(columns)

    def _unlawful(self, own: Table, beside: Table) -> Bools:
        both = Table([*own.columns, *beside.columns])
        broken = np.zeros(len(own), bool)
        for order in self.model.orders:
            broken |= both[order.later].numbers < both[order.earlier].numbers
        for rule in self.rules:
            if rule.is_about(both.names):
                broken |= rule.broken_by(both)
        return broken
