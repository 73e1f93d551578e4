"""What mining found, as a summary, a table, or the columns that mlxtend gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from reticent.baskets.randomizing.estimates import REACH
from reticent.core.arrays import Array, Bools, Floats, Ints
from reticent.core.findings import Grid, percent
from reticent.io.table import Table
from reticent.mining.itemsets import tables
from reticent.mining.itemsets.depth_first import Kind
from reticent.mining.itemsets.patterns import Itemsets, Lattice
from reticent.mining.itemsets.rules import Rules, confident_rules
from reticent.privacy.cells import set_cell

_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Mined:
    itemsets: Itemsets
    items: Sequence[str]
    baskets: int
    #: Each count's standard error, where the counts are estimates.
    errors: Floats | None = None
    #: The itemsets of the kind that was asked for, where the others are kept for rules.
    wanted: Bools | None = None
    rules: Rules | None = None

    def __len__(self) -> int:
        return len(self._wholes)

    @property
    def itemset_count(self) -> int:
        return len(self.itemsets) if self.wanted is None else int(self.wanted.sum())

    def condensed(self, kind: Kind) -> "Mined":
        """Only the itemsets that are closed, or maximal, among these."""
        if kind == "frequent":
            return self
        sets, counts = self.itemsets.sets, np.append(self.itemsets.counts, 0)
        subsets = Lattice(sets).without
        wanted = np.ones(len(counts), bool)
        wanted[subsets[(counts[subsets] == counts[sets.owners]) | (kind == "maximal")]] = False
        return replace(self, wanted=wanted[:-1])

    def with_rules(self, confidence: Fraction, limit: int) -> "Mined":
        lattice = Lattice(self.itemsets.sets)
        rules = confident_rules(lattice, self.itemsets.counts, confidence, limit)
        return replace(
            self, rules=rules if self.wanted is None else rules.take(self.wanted[rules.whole])
        )

    def table(self) -> Table:
        order, sets = self._order(), self.itemsets.sets
        figures = self._figures()
        if self.rules is None:
            sets = sets if self.wanted is None else sets.take(self._wholes)
            return tables.itemsets_table(sets, self.items, figures, order)
        return tables.rules_table(sets, self.items, self.rules, figures, order)

    def mlxtend_columns(self) -> dict[str, Any]:
        order = self._order() if self.rules is not None else self._wholes[self._order()]
        return tables.mlxtend_columns(self.itemsets, self.items, self.rules, self.baskets, order)

    def first_rows(self) -> Grid:
        figures, rows = self._figures(), []
        for row in self._order(_SHOWN).tolist():
            count = f"{figures['count'][row]:,.0f}"
            if self.errors is not None:
                count += f" ± {figures['high'][row] - figures['count'][row]:,.0f}"
            cells = [count, percent(figures["count"][row] / self.baskets)]
            if self.rules is None:
                rows.append([*cells, self._cell(self._wholes[row])])
                continue
            rule = " -> ".join(
                self._cell(side[row]) for side in (self.rules.antecedent, self.rules.consequent)
            )
            rows.append(
                [*cells, percent(figures["confidence"][row]), f"{figures['lift'][row]:.2f}", rule]
            )
        last = ["Items"] if self.rules is None else ["Confidence", "Lift", "Rule"]
        return Grid(rows, ["Count", "Support", *last])

    def _cell(self, row: int) -> str:
        return set_cell(self.items[code] for code in self.itemsets.sets[row].tolist())

    @cached_property
    def _wholes(self) -> Ints:
        """The itemset behind each row of the result."""
        if self.rules is not None:
            return self.rules.whole
        return np.arange(len(self.itemsets)) if self.wanted is None else np.flatnonzero(self.wanted)

    def _figures(self) -> dict[str, Array]:
        figures = {"count": self.itemsets.counts[self._wholes]}
        if self.rules is not None:
            figures = tables.rule_figures(self.itemsets, self.rules, self.baskets)
        if self.errors is not None:
            counts, reach = figures["count"], REACH * self.errors[self._wholes]
            figures |= {
                "count": counts.round(1),
                "low": (counts - reach).round(1),
                "high": (counts + reach).round(1),
            }
        return figures

    def _order(self, first: int | None = None) -> Ints:
        """Itemsets by falling count, and rules by falling confidence; then the shorter first."""
        counts = self.itemsets.counts[self._wholes]
        lead = (
            counts if self.rules is None else counts / self.itemsets.counts[self.rules.antecedent]
        )
        rows = np.arange(len(lead))
        if first and first < len(lead):
            rows = np.flatnonzero(lead >= np.partition(lead, -first)[-first])
        wholes, starts = self._wholes[rows], self.itemsets.sets.starts
        sizes = starts[wholes + 1] - starts[wholes]
        if self.rules is None and counts.dtype.kind == "i":
            keys = [sizes, counts.max(initial=0) - counts[rows]]
            # Narrow keys are sorted by radix, several times faster.
            keys = [key.astype(np.min_scalar_type(key.max(initial=0))) for key in keys]
        else:
            keys = [sizes, -counts[rows], -lead[rows]]
        return rows[np.lexsort(keys)][:first]
