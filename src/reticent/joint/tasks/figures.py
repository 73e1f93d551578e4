"""What the tasks that open figures have alike: groups, small counts, noise and the result."""

import itertools
import json
import math
from collections.abc import Sequence

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import GuaranteeError
from reticent.core.findings import Grid, Note, Section, counted
from reticent.core.options import Names, split_names
from reticent.io.table import Table
from reticent.joint.engine.ordering import argmin, one_hot, where
from reticent.joint.engine.secret import Flags
from reticent.joint.engine.shared import Shared
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.run import Run
from reticent.joint.tasks.task import Outcome
from reticent.joint.terms.agreement import Agreement

WITHHELD = "*"
_SHOWN_ROWS = 40


class Groups:
    """Every combination of some columns' agreed categories. With no column, one group."""

    def __init__(self, agreement: Agreement, by: Names | None) -> None:
        self.fields = [agreement.field(name) for name in split_names(by)]
        self.names = [field.name for field in self.fields]

    def __len__(self) -> int:
        return min(math.prod(len(field.categories) for field in self.fields), 1 << 62)

    @property
    def labels(self) -> list[tuple[str, ...]]:
        return list(itertools.product(*(field.categories for field in self.fields)))

    def of_rows(self, own: Holding) -> Ints:
        groups = np.zeros(len(own.table), np.int64)
        for field in self.fields:
            groups = groups * len(field.categories) + own.codes(field.name)
        return groups


def large_enough(counts: Shared, least: int) -> Flags:
    """With no least count nothing is withheld, not even a count that noise made negative."""
    return counts >= (least or counts.low)


def shown_cells(counts: Shared, least: int) -> Flags:
    """Which cells of each histogram, along the last axis, may be opened beside their total.

    The total less the shown cells gives away the sum of the withheld ones. So where that sum is
    itself small, the smallest other cell is withheld too.
    """
    small = ~large_enough(counts, least)
    exposed = small.any(-1) & (counts.kept(small).sum(-1) < least)
    smallest = one_hot(argmin(where(small, counts.high + 1, counts)), counts.shape[-1])
    return ~(small | (smallest & exposed[..., None]))


def ring_for(largest: int) -> int:
    """Bits for shares of numbers up to this size, with room for differences and signs."""
    return 64 * -(-(largest.bit_length() + 3) // 64)


def refuse_disclosure(agreement: Agreement, accepted: bool, ways_out: str = "") -> None:
    if (
        len(agreement.holders) == 2
        and set(agreement.learners) & set(agreement.holders)
        and not accepted
    ):
        raise GuaranteeError(
            "With two parties, each can take its own part from the result and has the other's. Add "
            f"a third party, let only an observer learn the result, {ways_out}or, if both agree "
            "to that, pass --accept-disclosure."
        )


def noise_caveats(epsilon: float | None, unit: str) -> list[str]:
    if epsilon:
        return [
            f"Each run is differentially private for {unit}, with epsilon {epsilon:g}, even if all "
            "other parties collude. Whatever is opened without noise is outside that guarantee."
        ]
    return [
        "The figures are exact. A party that pads its data with entries it knows gets past the "
        "smallest count, and two runs that differ by one person reveal that person. Only noise "
        "(--epsilon) stops that."
    ]


def figures_outcome(
    run: Run,
    label_names: Sequence[str],
    figure_names: Sequence[str],
    rows: Sequence[Sequence[str]],
    least: int,
    count_epsilon: float | None,
) -> Outcome:
    """Rows of labels and then figures. In the facts, a withheld or undefined figure is null."""
    names, split = [*label_names, *figure_names], len(label_names)
    names = [name + "_" * names[n + 1 :].count(name) for n, name in enumerate(names)]
    records = [
        dict(zip(names, [*row[:split], *map(_number, row[split:])], strict=True)) for row in rows
    ]
    withheld = sum(row[split:].count(WITHHELD) for row in rows)
    notes = []
    if withheld:
        notes.append(
            f"{WITHHELD} marks a figure that rests on fewer than {max(least, 1)} people, or that "
            "would give such a figure away. See --min-count."
        )
    if count_epsilon:
        deviation = run.noise_deviation(1, count_epsilon)
        notes.append(f"Figures carry noise. On a count, its standard deviation is {deviation:.3g}.")
    verdict = f"Computed {counted(len(rows) * len(figure_names), 'figure')}"
    verdict += f"; {withheld:,} withheld." if withheld else "."
    if len(rows) > _SHOWN_ROWS:
        notes.append(
            f"These are the first {_SHOWN_ROWS} of {len(rows):,} rows. -o writes them all."
        )
    sections = [Section("Result", [Grid(rows[:_SHOWN_ROWS], names), *map(Note, notes)])]
    return Outcome(
        verdict, Table.from_rows(names, rows), {"rows": records, "withheld": withheld}, sections
    )


def _number(figure: str) -> float | None:
    return None if figure in ("", WITHHELD) else json.loads(figure)
