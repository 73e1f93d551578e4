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
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.run import Run
from reticent.joint.tasks.task import TaskResult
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


def withholding(least: int, epsilon: float | None = None) -> str:
    """The end of the sentence that tells each party which figures are opened."""
    if epsilon:
        return f", with noise, unless the count is below {least}" if least else ", with noise"
    if not least:
        return ""
    return f", unless a learner could narrow it down to fewer than {least} people"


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
            "to that, pass ``accept_disclosure``."
        )


def noise_caveats(epsilon: float | None, unit: str) -> list[str]:
    if epsilon:
        return [
            f"Each run is differentially private for {unit}, with epsilon {epsilon:g}, even if all "
            "other parties collude. Whatever is opened without noise is outside that guarantee."
        ]
    return [
        "The figures are exact. A party that pads its data with entries it knows gets past the "
        "least count, and two agreements whose data differ by one person reveal that person. Only "
        "noise (``epsilon``) stops that."
    ]


def figures_outcome(
    run: Run,
    label_names: Sequence[str],
    figure_names: Sequence[str],
    rows: Sequence[Sequence[str]],
    least: int,
    count_epsilon: float | None,
) -> TaskResult:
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
            f"{WITHHELD} marks a figure that rests on fewer than {max(least, 1)} people once a "
            "learner takes away what it holds, or that would give such a figure away. See "
            "``min_count``."
        )
    if count_epsilon:
        deviation = run.noise_deviation(1, count_epsilon)
        notes.append(f"Figures carry noise. On a count, its standard deviation is {deviation:.3g}.")
    verdict = f"Computed {counted(len(rows) * len(figure_names), 'figure')}"
    verdict += f"; {withheld:,} withheld." if withheld else "."
    table = Table.from_rows(names, rows)
    return TaskResult(
        verdict, table, {"rows": records, "withheld": withheld}, [preview(table, notes)]
    )


def preview(table: Table, notes: Sequence[str] = ()) -> Section:
    """The first rows of a result."""
    head = table.take(np.arange(min(len(table), _SHOWN_ROWS)))
    rows = list(zip(*(column.texts() for column in head.columns), strict=True))
    if len(table) > _SHOWN_ROWS:
        more = f"These are the first {_SHOWN_ROWS} of {len(table):,} rows."
        notes = [*notes, f"{more} ``output`` writes them all."]
    return Section("Result", [Grid(rows, table.names), *map(Note, notes)])


def _number(figure: str) -> float | None:
    return None if figure in ("", WITHHELD) else json.loads(figure)
