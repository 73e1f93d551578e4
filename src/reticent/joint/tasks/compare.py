"""``compare``: whose total is largest (Yao's millionaires), without any total."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.options import Option, split_names
from reticent.io.table import Table
from reticent.joint.engine.secret import stack
from reticent.joint.tasks.figures import ring_for
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.task import Columns, Needs, Task, TaskResult, common_columns
from reticent.joint.terms.agreement import Agreement


@dataclass(frozen=True, kw_only=True)
class Compare(Task):
    columns: Columns = None
    rank: Annotated[bool, Option("Open every party's rank, and not only who leads.")] = False

    def purpose(self) -> str:
        return f"Find which party has the largest total of {', '.join(split_names(self.columns))}."

    def needs(self) -> Needs:
        return Needs(numbers=split_names(self.columns))

    def check(self, agreement: Agreement) -> None:
        if not split_names(self.columns):
            raise UsageError("compare needs the columns whose totals to compare: ``columns COLS``.")

    def opens(self, agreement: Agreement) -> list[Opening]:
        what = "each party's rank" if self.rank else "which parties have the largest total"
        return [Opening("order", what, kind="answer")]

    def caveats(self, agreement: Agreement) -> list[str]:
        return [
            "A party that runs again with other figures halves the range of the others' largest "
            "total each time."
        ]

    def ring_bits(self, agreement: Agreement) -> int:
        return ring_for(self._reach(agreement))

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        return replace(self, columns=self.columns or common_columns(tables, "number"))

    def prepare(self, own: Holding) -> list[int]:
        columns = map(own.steps, split_names(self.columns))
        return [sum(steps[present].tolist()) for steps, present in columns]

    def run(self, run: Run, prepared: list[int] | None) -> TaskResult | None:
        columns, reach = split_names(self.columns), self._reach(run.agreement)
        own = np.array(prepared or [], object)
        totals = stack(run.party.inputs(own, bounds=(-reach, reach), shape=(len(columns),)), 1)
        beaten = totals[:, :, None] < totals[:, None, :]
        opened = run.open("order", beaten.sum(-1) + 1 if self.rank else ~beaten.any(-1))
        if opened is None:
            return None
        parties = [run.party.names[holder] for holder in run.party.holders]
        places = {
            c: dict(zip(parties, row, strict=True))
            for c, row in zip(columns, opened.tolist(), strict=True)
        }
        leaders = {c: [p for p in parties if places[c][p] == 1] for c in columns}
        rows = [
            [column, party, str(place) if self.rank else "yes" if place else "no"]
            for column in columns
            for party, place in places[column].items()
        ]
        return TaskResult(
            " ".join(f"The largest {c}: {' and '.join(leaders[c])}." for c in columns),
            Table.from_rows(["column", "party", "rank" if self.rank else "largest"], rows),
            {"largest": leaders, **({"ranks": places} if self.rank else {})},
        )

    def _reach(self, agreement: Agreement) -> int:
        return agreement.max_rows * max(max(-f.low, f.high) for f in agreement.fields)
