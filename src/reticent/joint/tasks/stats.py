"""``stats``: counts, sums, means, variances, quantiles and histograms over all parties' rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Annotated, Self

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import UsageError
from reticent.core.options import Names, Option, split_names
from reticent.core.progress import progress
from reticent.core.shares import parse_share
from reticent.io.table import Table
from reticent.joint.sets.keys import Keys
from reticent.joint.tasks.disclosure import Headcount, beside_total
from reticent.joint.tasks.figures import (
    Groups,
    figures_outcome,
    noise_caveats,
    refuse_disclosure,
    ring_for,
    withholding,
)
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.keyed import MatchingTask
from reticent.joint.tasks.partitions import Block, ByColumns
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.samples import CrossedSample, Sample
from reticent.joint.tasks.summaries import STATISTICS, Summary
from reticent.joint.tasks.task import (
    MIN_COUNT,
    AcceptDisclosure,
    By,
    Columns,
    Epsilon,
    MinCount,
    Needs,
    TaskResult,
    common_columns,
)
from reticent.joint.terms.agreement import Agreement
from reticent.joint.terms.schema import Field

MAX_GROUPS = 4096
MAX_CELLS = 1 << 20


@dataclass(frozen=True)
class _Own:
    """A party's rows. What it does not hold is None, or absent from ``columns``."""

    keys: Keys | None
    groups: Ints | None
    columns: Mapping[str, tuple[Ints, Bools]]


@dataclass(frozen=True, kw_only=True)
class Stats(MatchingTask):
    columns: Columns = None
    by: By = None
    statistics: Annotated[
        Names, Option("Any of count, sum, mean, variance; or none.", metavar="NAMES", repeat=True)
    ] = "count,sum,mean,variance"
    quantiles: Annotated[
        Names | None, Option("Quantiles, such as 25%,50%,75%.", metavar="SHARES", repeat=True)
    ] = None
    bins: Annotated[
        int | None,
        Option("A histogram of so many equal bins between the bounds.", least=2, most=4096),
    ] = None
    min_count: MinCount = MIN_COUNT
    epsilon: Epsilon = None
    accept_disclosure: AcceptDisclosure = False

    @property
    def _wanted(self) -> list[str]:
        return [name.lower() for name in split_names(self.statistics) if name.lower() != "none"]

    @property
    def _shares(self) -> list[Fraction]:
        return [parse_share(text, "``quantiles``").amount for text in split_names(self.quantiles)]

    def purpose(self) -> str:
        groups = f", by {' and '.join(split_names(self.by))}" if self.by else ""
        people = (
            f"the people whom all have, matched on {self.key_words}"
            if self.on
            else "all parties' rows"
        )
        return f"Summarize {', '.join(split_names(self.columns))} over {people}{groups}."

    def needs(self) -> Needs:
        by, columns, keys = map(split_names, (self.by, self.columns, self.on))
        return Needs(categories=by, either=columns, free=keys, split=bool(keys))

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        fields, groups = self._fields(agreement), len(Groups(agreement, self.by))
        if not fields:
            raise UsageError("stats needs the columns to summarize: give ``columns COLS``.")
        if unknown := set(self._wanted) - set(STATISTICS):
            raise UsageError(
                f"``statistics`` takes {', '.join(STATISTICS)}; not '{unknown.pop()}'."
            )
        if (self.bins or self.quantiles) and all(field.categories for field in fields):
            raise UsageError("``bins`` and ``quantiles`` need a column of numbers.")
        if not all(0 < share < 1 and share.denominator <= 10**6 for share in self._shares):
            raise UsageError("A quantile lies strictly between 0% and 100%, with up to 4 decimals.")
        if self.quantiles and self.epsilon:
            raise UsageError(
                "Quantiles are exact, so they cannot go with ``epsilon``. Use ``bins``."
            )
        cells = max(max(len(f.categories) for f in fields), self.bins or 0, 16 * len(self._shares))
        if groups > MAX_GROUPS or groups * cells > MAX_CELLS:
            raise UsageError(f"stats takes up to {MAX_GROUPS:,} groups and {MAX_CELLS:,} cells.")
        if not self._figures(agreement):
            raise UsageError(
                "Nothing is left to compute. Name ``statistics``, ``quantiles`` or ``bins``."
            )
        if self.on:
            self._check_split(agreement)
        else:
            self._check_stacked(agreement)

    def _check_split(self, agreement: Agreement) -> None:
        if len({field.holder for field in Groups(agreement, self.by).fields}) > 1:
            raise UsageError("With ``on``, ``by`` takes one party's columns.")
        if self.epsilon or agreement.security == "malicious":
            raise UsageError(
                "With ``on``, the parties learn whom they share, by a set operation. So it "
                "cannot go with ``epsilon`` (use the task count) or with ``security malicious``."
            )

    def _check_stacked(self, agreement: Agreement) -> None:
        if self.quantiles and len(agreement.holders) == 2 and not self.accept_disclosure:
            raise UsageError(
                "Every party learns the quantiles, which with two parties tells each about the "
                "other's values. Add a third, use ``bins``, or pass ``accept_disclosure``."
            )
        refuse_disclosure(
            agreement, self.accept_disclosure or bool(self.epsilon), "add ``epsilon``, "
        )

    def opens(self, agreement: Agreement) -> list[Opening]:
        return (ByColumns.openings(self.min_count) if self.on else []) + self._figures(agreement)

    def _figures(self, agreement: Agreement) -> list[Opening]:
        kinds = {bool(field.categories) for field in self._fields(agreement)}
        each = (" in each group" if self.by else "") + withholding(self.min_count, self.epsilon)
        named = ", ".join(dict.fromkeys(["count", *self._wanted] if self.epsilon else self._wanted))
        openings = []
        if self._wanted and False in kinds:
            openings.append(Opening("moments", f"the {named} of each number column{each}"))
        if self.bins or True in kinds:
            openings.append(Opening("histograms", f"the count in each bin or category{each}"))
        if self.quantiles:
            openings.append(Opening("quantiles", f"each quantile{each}", "everyone"))
        return openings

    def caveats(self, agreement: Agreement) -> list[str]:
        caveats = noise_caveats(self.epsilon, "one row")
        if self.on:
            caveats.append(
                "The party that holds the groups can choose them. One that holds a column can try "
                "which of its values add up to a small group's exact sum."
            )
        elif not self.epsilon:
            caveats.append("A learner can take its own rows from a total, and has the others'.")
        if self.quantiles:
            caveats.append("A quantile is some person's own value.")
        return caveats

    def ring_bits(self, agreement: Agreement) -> int:
        return max(ring_for(summary.largest()) for summary in self._summaries(agreement))

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        """By default, the number columns that all parties have or, with keys, that one has."""
        names = common_columns(tables, "number")
        if self.on:
            every = [
                c.name for table in tables.values() for c in table.columns if c.kind == "number"
            ]
            names = [name for name in every if every.count(name) == 1]
        used = {name.casefold() for name in split_names(self.by) + split_names(self.on)}
        numbers = [name for name in names if name.casefold() not in used]
        return replace(self, columns=self.columns or numbers)

    def prepare(self, own: Holding) -> _Own:
        keys, groups = None, Groups(own.agreement, self.by)
        if self.on:
            keys = self.keys_of(own, distinct=True)
        held = [s for s in self._summaries(own.agreement) if own.has(s.field.name)]
        codes = groups.of_rows(own) if all(map(own.has, groups.names)) else None
        return _Own(keys, codes, {summary.field.name: summary.read(own) for summary in held})

    def run(self, run: Run, prepared: _Own | None) -> TaskResult | None:
        groups, summaries, rows = Groups(run.agreement, self.by), self._summaries(run.agreement), []
        for done, sample in enumerate(self._samples(run, prepared or _Own(None, None, {}), groups)):
            progress("Summarizing", done / len(summaries))
            summary = summaries[done]
            figures = summary.compute(run, sample)
            for group, labels in enumerate(groups.labels if run.learns else []):
                rows += [
                    [*labels, summary.field.name, name, f[group]] for name, f in figures.items()
                ]
        if not run.learns:
            return None
        header = [*groups.names, "column", "statistic"]
        return figures_outcome(run, header, ["value"], rows, self.min_count, summaries[0].epsilon)

    def _samples(self, run: Run, own: _Own, groups: Groups) -> Iterator[Sample]:
        """One for each column."""
        split = ByColumns(run, own.keys, self.min_count) if self.on else None
        rows, count = split.rows if split else slice(None), len(groups)
        grouper, nothing = groups.fields[0].holder if groups.fields else "", np.zeros(0, np.int64)
        withheld = None
        if split:
            # One choice for all columns, or one's counts would undo another's cover.
            known = run.party.name == (grouper or run.party.names[run.party.holders[0]])
            sizes = np.bincount(
                own.groups[rows] if known and own.groups is not None else nothing, minlength=count
            )
            withheld = ~beside_total(Headcount.of_holders(run.counts(sizes), []), run.least)
        for field in self._fields(run.agreement):
            values, present = own.columns.get(field.name, (nothing, nothing.astype(bool)))
            if field.name in own.columns:
                values, present = values[rows], present[rows]
            if split and grouper not in ("", field.holder):
                marks = None if own.groups is None else own.groups[:, None] == np.arange(count)
                shared = split.share(Block(marks, count, (0, 1), grouper)).T
                yield CrossedSample(
                    run, count, values[present], nothing, withheld, field.holder, present, shared
                )
            else:
                codes = (
                    own.groups[rows][present]
                    if own.groups is not None and len(present)
                    else nothing
                )
                yield Sample(run, count, values[present], codes, withheld)

    def _fields(self, agreement: Agreement) -> list[Field]:
        return [agreement.field(name) for name in split_names(self.columns)]

    def _summaries(self, agreement: Agreement) -> list[Summary]:
        summaries = [
            Summary(field, agreement, self._wanted, self._shares, self.bins)
            for field in self._fields(agreement)
        ]
        if not self.epsilon:
            return summaries
        share = self.epsilon / sum(summary.noisy_parts for summary in summaries)
        return [replace(summary, epsilon=share) for summary in summaries]
