"""From tables to a model: share out the budget, find each column's cells, and learn."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from reticent.core.arrays import Floats, Ints
from reticent.core.errors import GuaranteeError
from reticent.core.progress import progress
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.privacy.domains import Bounds, Categories, Domain
from reticent.privacy.noise.gaussian import rho_for
from reticent.synthesis.accountant import Accountant
from reticent.synthesis.cells import Cells
from reticent.synthesis.dates import Order, find_orders, with_gap
from reticent.synthesis.discovery import PURPOSE, Found, find_cells, need
from reticent.synthesis.fitting import Factor
from reticent.synthesis.grid import Grid, levels
from reticent.synthesis.model import TableModel, count_name
from reticent.synthesis.rows import Source, Values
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
#: A value that under one row in so many hold is never shown, so the others always fit in memory.
_MOST_CANDIDATES = 500_000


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
        first, *others = (self._cap(*pair) for pair in zip(self.sources, budgets, strict=True))

        counts: list[tuple[Column, Categories]] = []
        for source, budget in zip(others, budgets[1:], strict=True):
            assert source.people is not None
            each = np.bincount(source.people, minlength=len(first.table))
            listed = Categories(tuple(map(str, range(budget.max_rows + 1))))
            counts.append(
                (Column.from_numbers(count_name(source.file), each.astype(float)), listed)
            )
        model, people_cells = self._fit(first, budgets[0], counts, [])
        models = [model]
        for source, budget in zip(others, budgets[1:], strict=True):
            assert source.people is not None
            owners = first.table.take(source.people)
            inherited = _inherited(model, source, owners, people_cells()[:, source.people])
            models.append(self._fit(source, budget, [], inherited)[0])
        for budget in budgets:
            self.spent.update(budget.spent)
        return models

    def _cap(self, source: Source, accountant: Accountant) -> Source:
        """The rows to use. From here on the accountant charges for as many as a person may have."""
        if source.people is None:
            return source
        accountant.max_rows = source.max_rows or _private_cap(source, accountant)
        return source.capped(accountant.max_rows, self.randomness)

    def _fit(
        self,
        source: Source,
        accountant: Accountant,
        counts: Sequence[tuple[Column, Categories]],
        inherited: Sequence["_Inherited"],
    ) -> tuple[TableModel, Callable[[], Ints]]:
        """The model, and for a table in memory the way to its rows' cells, which are private."""
        table, domains = source.table, {**source.domains, **{c.name: own for c, own in counts}}
        rows = _count_rows(table, accountant)
        accountant.floor = int(rows // _MOST_CANDIDATES)
        theirs = [each.column for each in inherited]
        dates = table.with_columns([c for c in (*theirs, *table.columns) if c.kind == "date"])
        given = [column.name for column in theirs]
        orders = find_orders(dates, given, accountant, _FOR_DATES * accountant.rho)

        for order in (order for order in orders if order.as_gap):
            table, domains[order.later] = with_gap(table, order), _LONGEST_GAP
        table = table.with_columns([*table.columns, *(column for column, _ in counts)])
        found = self._find_all(source, table, domains, rows, accountant)
        found += [each.found(accountant, _FOR_ROWS * accountant.rho) for each in inherited]
        table = table.with_columns([*table.columns, *theirs])
        names = [each.cells.name for each in found]
        noisy = [smoothed(each.cells, each.noisy, each.variance) for each in found]
        grid = Grid(
            [levels(own, each.cells.ranges) for own, each in zip(noisy, found, strict=True)]
        )
        generator = self.randomness.generator()
        cells_of = partial(_cells_of, found, noisy)
        factors = [
            Factor.of((grid.variables(column)[0],), own, each.variance, own)
            for column, (own, each) in enumerate(zip(noisy, found, strict=True))
        ]
        target = names.index(source.target) if source.target in names else None
        places = [names.index(name) for name in given]
        Learner(grid, factors, rows, accountant, generator, target, places).learn(table, cells_of)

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
        return _without_lost_gaps(model, orders), partial(cells_of, table)

    def _find_all(
        self,
        source: Source,
        table: Table,
        domains: Mapping[str, Domain],
        rows: float,
        accountant: Accountant,
    ) -> list[Found]:
        columns = [(column, domains.get(column.name)) for column in table.columns]
        needs = np.array([need(*pair) for pair in columns])
        share, most = _FOR_CELLS
        if any(domain is None for _, domain in columns):
            threshold = accountant.threshold(accountant.sigma(accountant.left / len(columns)))
            share = float(np.clip((threshold / (_SMALL_LABEL * rows)) ** 2, share, most))
        budgets = (share * accountant.left * needs / needs.sum()).tolist()
        found = []
        for done, ((column, domain), rho) in enumerate(zip(columns, budgets, strict=True)):
            progress("Finding labels and ranges", done / len(columns))
            if own := find_cells(Values.of(table, column.name), domain, accountant, rho):
                found.append(own)
            else:
                self.too_rare.append(column.name)
        if not {each.cells.name for each in found} & set(source.names):
            raise GuaranteeError(
                f"No value in {source.file} is common enough to be shown at this ``epsilon``. "
                "Raise it, or declare public ``categories`` and ``bounds``."
            )
        return found


def _private_cap(source: Source, accountant: Accountant) -> int:
    """The least cap that leaves most people whole, unless its noise would drown the table."""

    def by_cap(sizes: Ints) -> Ints:
        fitting = np.minimum(np.searchsorted(_CAPS, sizes), len(_CAPS) - 1)
        return np.bincount(fitting, minlength=len(_CAPS))

    counts = np.sum(list(source.people_by_rows(by_cap)), axis=0)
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


def _without_lost_gaps(model: TableModel, orders: Sequence[Order]) -> TableModel:
    """A gap from a date that was too rare to be shown is no date."""
    lost = {order.later for order in orders if order.as_gap and order not in model.orders}
    kept = [order for order in model.orders if not {order.earlier, order.later} & lost]
    return replace(model, names=[name for name in model.names if name not in lost], orders=kept)


def _cells_of(found: Sequence[Found], noisy: Sequence[Floats], rows: Table) -> Ints:
    """A line for each column. A value with no cell gets one at random, whatever other rows hold."""
    generator = Randomness().generator()
    cells = np.array([each.place(rows[each.cells.name]) for each in found], np.int32)
    for line, counts in zip(cells, noisy, strict=True):
        lacking, chances = line < 0, np.maximum(counts, 1e-9)
        line[lacking] = generator.choice(len(counts), lacking.sum(), p=chances / chances.sum())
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
        return Found(cells, noisy.counts, np.full(self.size, noisy.sigma**2), lambda _: self.groups)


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
