"""What each party adds for a task, and what the key holder makes of the total."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol

import numpy as np

from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import counted
from reticent.core.shares import parse_share
from reticent.io.table import Table
from reticent.joint.tasks.figures import preview
from reticent.joint.tasks.mining.encoding import features_of
from reticent.joint.tasks.mining.estimates import Precision, regression_result
from reticent.joint.tasks.partitions import exact_product
from reticent.joint.tasks.task import TaskResult
from reticent.joint.terms.schema import Field
from reticent.mining.arithmetic import Arithmetic
from reticent.mining.linear import least_squares, scatter
from reticent.mining.reading import needed_column
from reticent.mining.scores import Feature

MAX_VALUES = 1_000_000


class Totals(Protocol):
    @property
    def opens(self) -> str:
        """What the key holder can read, in plain words."""

    @property
    def fields(self) -> Sequence[Field]:
        """The columns that are read."""

    @property
    def size(self) -> int:
        """How many numbers each party encrypts."""

    @property
    def largest(self) -> int:
        """The most that one row adds to any of them."""

    def measure(self, data: Any) -> list[int]: ...

    def finish(self, totals: Sequence[int]) -> TaskResult: ...


def _listed(verdict: str, table: Table, facts: dict[str, Any]) -> TaskResult:
    return TaskResult(verdict, table, facts, [preview(table)])


@dataclass(frozen=True)
class Sums:
    fields: Sequence[Field]
    opens = "each number's count and sum, and each category's count"

    @property
    def size(self) -> int:
        return sum(len(field.categories) or 2 for field in self.fields)

    @property
    def largest(self) -> int:
        return max(field.high - field.low or 1 for field in self.fields)

    def measure(self, data: Table) -> list[int]:
        values: list[int] = []
        for field in self.fields:
            column = needed_column(data, field.name)
            if field.categories:
                values += np.bincount(field.codes(column), minlength=len(field.categories)).tolist()
            else:
                steps, present = field.steps(column)
                values += [int(present.sum()), sum((steps - field.low).tolist())]
        return values

    def finish(self, totals: Sequence[int]) -> TaskResult:
        rows, rest = [], iter(totals)
        for field in self.fields:
            rows += [(field.name, name, str(next(rest)), "", "") for name in field.categories]
            if not field.categories:
                count = next(rest)
                total = next(rest) + count * field.low
                mean = f"{total / count / 10**field.decimals:.10g}" if count else ""
                rows.append((field.name, "", str(count), field.spell(total), mean))
        names = ["column", "category", "count", "sum", "mean"]
        facts = {"rows": [dict(zip(names, row, strict=True)) for row in rows]}
        return _listed(
            f"Added {counted(len(self.fields), 'column')}.", Table.from_rows(names, rows), facts
        )


@dataclass(frozen=True)
class ItemsetCounts:
    """With one pass of files, every itemset up to a length must be counted."""

    items: Sequence[str]
    max_length: int
    support: str
    opens = "the number of baskets, and the count of every itemset up to the length, rare or not"
    largest = 1
    fields = ()

    @property
    def size(self) -> int:
        return sum(math.comb(len(self.items), n) for n in range(self.max_length + 1))

    def _levels(self) -> list[Any]:
        lengths = range(1, min(self.max_length, len(self.items)) + 1)
        places = range(len(self.items))
        return [np.array(list(itertools.combinations(places, n)), np.int32) for n in lengths]

    def measure(self, data: Any) -> list[int]:
        from reticent.mining.itemsets.counting import count_itemsets

        sets = data.over(self.items).sets
        return [
            len(sets),
            *(int(n) for level in self._levels() for n in count_itemsets(sets, level)),
        ]

    def finish(self, totals: Sequence[int]) -> TaskResult:
        from reticent.io.baskets.sets import Sets
        from reticent.mining.itemsets.tables import itemsets_table

        least = max(
            1, math.ceil(parse_share(self.support, "``support``", counts=True).of(totals[0]))
        )
        sets, counts = Sets.joined(map(Sets.from_matrix, self._levels())), np.array(totals[1:])
        table = itemsets_table(sets, self.items, {"count": counts}, np.flatnonzero(counts >= least))
        verdict = f"Found {counted(len(table), 'frequent itemset')}."
        return _listed(verdict, table, {"itemsets": len(table), "baskets": totals[0]})


@dataclass(frozen=True)
class CrossProducts:
    """For a linear regression of the last field on the others."""

    fields: Sequence[Field]
    opens = "the number of rows, and the sum of every column and of every product of two"

    def _columns(self) -> list[tuple[Feature, Field]]:
        if self.fields[-1].categories:
            raise UsageError("The target must be a number: give it ``bounds``.")
        by_name = {field.name: field for field in self.fields}
        features = [*features_of(self.fields[:-1], True), Feature(self.fields[-1].name)]
        return [(feature, by_name[feature.column]) for feature in features]

    @property
    def size(self) -> int:
        return math.comb(len(self._columns()) + 2, 2)

    @property
    def largest(self) -> int:
        return Sums(self.fields).largest ** 2

    def measure(self, data: Table) -> list[int]:
        """Rows that lack a number are left out."""
        whole = np.ones(len(data), bool)
        values = [whole.astype(np.int64)]
        for feature, field in self._columns():
            column = needed_column(data, field.name)
            if field.categories:
                field.codes(column)
                values.append(feature.of(column).astype(np.int64))
            else:
                steps, present = field.steps(column)
                values.append(steps - field.low)
                whole &= present
        rows = np.column_stack(values)[whole]
        return list(map(int, exact_product(rows.T, rows)[np.triu_indices(len(values))]))

    def finish(self, totals: Sequence[int]) -> TaskResult:
        features, fields = zip(*self._columns(), strict=True)
        if (count := totals[0]) <= len(features):
            raise GuaranteeError(
                "There are fewer whole rows than columns, so nothing can be fitted."
            )
        products, upper = np.zeros((len(fields) + 1,) * 2, object), np.triu_indices(len(fields) + 1)
        products[upper] = products.T[upper] = np.array(totals, object)
        covariances = scatter(products).astype(float)
        spreads = np.sqrt(np.maximum(covariances.diagonal(), 1))
        fit = least_squares(Arithmetic(), covariances / np.outer(spreads, spreads), invert=True)
        units = np.array([10.0**field.decimals for field in fields])
        slopes = fit.weights * (spreads / units)[-1] / (spreads / units)[:-1]
        means = [Fraction(s, count) + f.low for s, f in zip(products[0, 1:], fields, strict=True)]
        centre = np.array(means, float)
        intercept = (centre / units) @ np.r_[-slopes, 1]
        residue = max(
            covariances[-1, -1] - covariances[:-1, -1] @ (fit.weights * spreads[-1] / spreads[:-1]),
            0,
        )
        inverse = fit.inverse / fit.inverse_unit / np.outer(spreads[:-1], spreads[:-1])
        at_zero = 1 / count**2 + centre[:-1] @ inverse @ centre[:-1]
        variances = np.r_[at_zero, inverse.diagonal() * units[:-1] ** 2] * residue
        errors = np.sqrt(variances / (count - fit.used.sum() - 1)) / units[-1]
        about = {"learned": "jointly, by rows, from encrypted files"}
        return regression_result(
            fields[-1].name,
            features[:-1],
            np.r_[intercept, slopes],
            fit.used,
            Precision(count, errors),
            about,
        )
