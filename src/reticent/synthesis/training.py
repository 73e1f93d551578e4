"""From tables to a model: share out the budget, find each column's cells, and learn."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import GuaranteeError
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.privacy.domains import Bounds, Categories, Domain
from reticent.privacy.noise.aggregates import cap_rows
from reticent.privacy.noise.gaussian import rho_for
from reticent.synthesis.accountant import Accountant
from reticent.synthesis.cells import Cells
from reticent.synthesis.dates import Order, find_orders, gap_column
from reticent.synthesis.discovery import PURPOSE, Found, find_cells, need
from reticent.synthesis.fitting import Factor
from reticent.synthesis.grid import Grid, levels
from reticent.synthesis.model import TableModel, count_name
from reticent.synthesis.selection import Learner
from reticent.synthesis.smoothing import smoothed

#: Shares of a table's budget.
_FOR_CAP, _FOR_ROWS, _FOR_DATES = 0.03, 0.005, 0.05
#: The share for finding cells: where all are declared, and at most where few rows must clear the
#: thresholds.
_FOR_CELLS = (0.3, 0.7)
#: The latter share is raised until a label that this part of the rows hold would be found.
_SMALL_LABEL = 0.02
#: The caps on a person's rows that are tried, and the share of people who should lose no row.
_CAPS, _WHOLE_PEOPLE = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64]), 0.9
#: A higher cap is not worth it once the noise on a count passes this share of the rows.
_MOST_NOISE = 0.02
#: How many of the people's columns another table's model sees, and with how many groups.
_INHERITED, _INHERITED_GROUPS = 6, 10
_LONGEST_GAP = Bounds(0, 36_525)
#: The model of fewer rows than so many standard deviations of their count would be noise alone.
_FEWEST_ROWS = 3


@dataclass(frozen=True)
class Source:
    """A table to learn from."""

    file: str
    #: The columns to model.
    table: Table
    #: The columns to write: those, and in linked tables the key.
    names: Sequence[str]
    key: str | None
    domains: Mapping[str, Domain]
    #: Whose each row is, if a person may have several. In linked tables, a row of the first.
    people: Ints | None
    max_rows: int | None = None
    target: str | None = None


@dataclass
class Training:
    """Half of delta goes to the thresholds, and half to turning rho into epsilon."""

    sources: Sequence[Source]
    epsilon: float
    delta: float
    randomness: Randomness
    spent: Counter[str] = field(default_factory=Counter)
    #: Columns in which no value was common enough to be shown.
    too_rare: list[str] = field(default_factory=list)

    def models(self) -> list[TableModel]:
        widths = [len(source.table.columns) + 1 for source in self.sources]
        rho = rho_for(self.epsilon, self.delta / 2) * (1 - 1e-9)
        # A column is thresholded at most twice.
        delta_each = self.delta / 2 / (2 * sum(widths))
        budgets = [Accountant(rho * width / sum(widths), delta_each, 2 * width) for width in widths]
        kept = [self._cap(*pair) for pair in zip(self.sources, budgets, strict=True)]

        first, *others = self.sources
        counts: list[tuple[Column, Categories]] = []
        for source, rows, budget in zip(others, kept[1:], budgets[1:], strict=True):
            assert source.people is not None
            each = np.bincount(source.people[rows], minlength=len(first.table))
            listed = Categories(tuple(map(str, range(budget.max_rows + 1))))
            counts.append(
                (Column.from_numbers(count_name(source.file), each.astype(float)), listed)
            )
        people = first.table.take(kept[0])
        model, cells = self._fit(first, people, budgets[0], counts, [])
        models = [model]
        for source, rows, budget in zip(others, kept[1:], budgets[1:], strict=True):
            assert source.people is not None
            owners = source.people[rows]
            inherited = _inherited(model, source, people.take(owners), cells[:, owners])
            models.append(self._fit(source, source.table.take(rows), budget, [], inherited)[0])
        for budget in budgets:
            self.spent.update(budget.spent)
        return models

    def _cap(self, source: Source, accountant: Accountant) -> Ints:
        """The rows to use. From here on the accountant charges for as many as a person may have."""
        if source.people is None:
            return np.arange(len(source.table))
        accountant.max_rows = source.max_rows or _private_cap(source.people, accountant)
        return cap_rows(source.people, accountant.max_rows, self.randomness)

    def _fit(
        self,
        source: Source,
        table: Table,
        accountant: Accountant,
        counts: Sequence[tuple[Column, Categories]],
        inherited: Sequence["_Inherited"],
    ) -> tuple[TableModel, Ints]:
        """The model, and the rows' cells, which are private."""
        rows = _count_rows(table, accountant)
        dates = [each.column for each in inherited if each.column.kind == "date"]
        dates += [column for column in table.columns if column.kind == "date"]
        given = [each.column.name for each in inherited]
        orders = find_orders(dates, given, accountant, _FOR_DATES * accountant.rho)

        found = self._find_all(
            source, _modelled(table, source.domains, orders) + list(counts), rows, accountant
        )
        found += [each.found(accountant, _FOR_ROWS * accountant.rho) for each in inherited]
        names = [each.cells.name for each in found]
        noisy = [smoothed(each.cells, each.noisy, each.variance) for each in found]
        grid = Grid(
            [levels(own, each.cells.ranges) for own, each in zip(noisy, found, strict=True)]
        )
        generator = self.randomness.generator()
        cells = np.array([_filled(*pair, generator) for pair in zip(found, noisy, strict=True)])
        factors = [
            Factor.of((grid.variables(column)[0],), own, each.variance, own)
            for column, (own, each) in enumerate(zip(noisy, found, strict=True))
        ]
        target = names.index(source.target) if source.target in names else None
        places = [names.index(name) for name in given]
        Learner(grid, factors, rows, accountant, generator, target, places).learn(cells)

        model = TableModel(
            source.file,
            [name for name in source.names if name in names or name == source.key],
            source.key,
            [each.cells for each in found],
            given,
            grid,
            [factor.marginal for factor in factors],
            [factor.weights for factor in factors],
            [order for order in orders if {order.earlier, order.later} <= set(names)],
            round(rows),
            accountant.max_rows,
        )
        return _without_lost_gaps(model, orders), cells

    def _find_all(
        self,
        source: Source,
        columns: Sequence[tuple[Column, Domain | None]],
        rows: float,
        accountant: Accountant,
    ) -> list[Found]:
        needs = np.array([need(*pair) for pair in columns])
        share, most = _FOR_CELLS
        if any(domain is None for _, domain in columns):
            threshold = accountant.threshold(accountant.sigma(accountant.left / len(columns)))
            share = float(np.clip((threshold / (_SMALL_LABEL * rows)) ** 2, share, most))
        budgets = (share * accountant.left * needs / needs.sum()).tolist()
        found = []
        for done, ((column, domain), rho) in enumerate(zip(columns, budgets, strict=True)):
            progress("Finding labels and ranges", done / len(columns))
            if own := find_cells(column, domain, accountant, rho):
                found.append(own)
            else:
                self.too_rare.append(column.name)
        if not {each.cells.name for each in found} & set(source.names):
            raise GuaranteeError(
                f"No value in {source.file} is common enough to be shown at this ``epsilon``. "
                "Raise it, or declare public ``categories`` and ``bounds``."
            )
        return found


def _private_cap(people: Ints, accountant: Accountant) -> int:
    """The least cap that leaves most people whole, unless its noise would drown the table."""
    sizes = np.bincount(people)
    fitting = np.minimum(np.searchsorted(_CAPS, sizes[sizes > 0]), len(_CAPS) - 1)
    counts = np.bincount(fitting, minlength=len(_CAPS))
    noisy = accountant.measure(counts, _FOR_CAP * accountant.rho, "capping rows")
    counted = np.where(noisy.counts > 2 * noisy.sigma, noisy.counts, 0)
    enough = np.cumsum(counted) >= _WHOLE_PEOPLE * counted.sum()
    rows = np.minimum.outer(_CAPS, _CAPS) @ counted
    # A marginal gets about a thirtieth of the budget.
    affordable = _CAPS * accountant.sigma(accountant.rho / 30) <= _MOST_NOISE * rows
    return int(_CAPS[min(enough.argmax(), max(affordable.sum() - 1, 1))])


def _count_rows(table: Table, accountant: Accountant) -> float:
    """A small table is counted again with more of the budget, since all else rests on this."""
    total = precision = 0.0
    for share in (_FOR_ROWS, 10 * _FOR_ROWS):
        noisy = accountant.measure(np.array([len(table)]), share * accountant.rho, "counting rows")
        total += float(noisy.counts[0]) / noisy.sigma**2
        precision += 1 / noisy.sigma**2
        if total / precision > 100 * noisy.sigma:
            break
    if total / precision < max(_FEWEST_ROWS / math.sqrt(precision), 1):
        raise GuaranteeError("There are too few rows to learn from at this ``epsilon``. Raise it.")
    return total / precision


def _modelled(
    table: Table, domains: Mapping[str, Domain], orders: Sequence[Order]
) -> list[tuple[Column, Domain | None]]:
    columns = {column.name: (column, domains.get(column.name)) for column in table.columns}
    for order in orders:
        if order.as_gap:
            columns[order.later] = (
                gap_column(table[order.earlier], table[order.later]),
                _LONGEST_GAP,
            )
    return list(columns.values())


def _without_lost_gaps(model: TableModel, orders: Sequence[Order]) -> TableModel:
    """A gap from a date that was too rare to be shown is no date."""
    lost = {order.later for order in orders if order.as_gap and order not in model.orders}
    kept = [order for order in model.orders if not {order.earlier, order.later} & lost]
    return replace(model, names=[name for name in model.names if name not in lost], orders=kept)


def _filled(found: Found, noisy: Floats, generator: np.random.Generator) -> Ints:
    """A row whose value has no cell gets one at random, whatever the other rows hold."""
    cells, chances = found.of_rows.astype(np.int32), np.maximum(noisy, 1e-9)
    lacking = found.of_rows < 0
    cells[lacking] = generator.choice(len(noisy), lacking.sum(), p=chances / chances.sum())
    return cells


@dataclass(frozen=True)
class _Inherited:
    """A column of the table of people, for each row of another table."""

    column: Column
    groups: Ints
    size: int

    def found(self, accountant: Accountant, rho: float) -> Found:
        noisy = accountant.measure(np.bincount(self.groups, minlength=self.size), rho, PURPOSE)
        cells = Cells(self.column.name, "text", [str(group) for group in range(self.size)])
        return Found(cells, noisy.counts, np.full(self.size, noisy.sigma**2), self.groups)


def inherited_groups(people: TableModel, name: str) -> Ints:
    """The group in which another table's model sees each cell of a column of the people."""
    return people.grid.groups[people.grid.within(people.place(name), _INHERITED_GROUPS)]


def _inherited(people: TableModel, source: Source, owners: Table, cells: Ints) -> list[_Inherited]:
    gaps = {order.later for order in people.orders if order.as_gap}
    names = [name for name in people.names if name not in {people.key, *gaps, *source.names}]
    found = []
    for name in names[:_INHERITED]:
        groups = inherited_groups(people, name)
        own = groups[cells[people.place(name)]]
        found.append(_Inherited(owners[name], own, int(groups.max()) + 1))
    return found
