"""``pool``: all parties' rows, in an order that hides where each came from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from reticent.core.errors import InputError, UsageError
from reticent.core.findings import counted
from reticent.core.options import split_names
from reticent.io.table import Column, Table
from reticent.joint.sets.keys import JOINT
from reticent.joint.tasks import texts
from reticent.joint.tasks.figures import refuse_disclosure
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.task import (
    AcceptDisclosure,
    Columns,
    Needs,
    Task,
    TaskResult,
    common_columns,
)
from reticent.joint.terms.agreement import Agreement


@dataclass(frozen=True, kw_only=True)
class Pool(Task):
    columns: Columns = None
    accept_disclosure: AcceptDisclosure = False

    def purpose(self) -> str:
        return f"Pool all parties' rows of {', '.join(split_names(self.columns))}, shuffled."

    def needs(self) -> Needs:
        return Needs(free=split_names(self.columns))

    def check(self, agreement: Agreement) -> None:
        if not split_names(self.columns):
            raise UsageError("pool needs the columns that may leave: give ``columns COLS``.")
        refuse_disclosure(agreement, self.accept_disclosure)

    def opens(self, agreement: Agreement) -> list[Opening]:
        sizes = Opening("sizes", "how many rows each party has", "everyone", "check")
        return [
            sizes,
            texts.LENGTH,
            Opening("rows", "every row in full, but not whose it is", kind="answer"),
        ]

    def caveats(self, agreement: Agreement) -> list[str]:
        return [
            "The rows are not anonymized. A row's own values, such as a local postcode or a way of "
            "spelling, can tell whose it is. A learner recognizes its own rows."
        ]

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        return replace(self, columns=self.columns or common_columns(tables))

    def prepare(self, own: Holding) -> list[bytes]:
        cells = [_alike(own.column(name)) for name in split_names(self.columns)]
        return texts.encoded([JOINT.join(row) for row in zip(*cells, strict=True)])

    def run(self, run: Run, prepared: list[bytes] | None) -> TaskResult | None:
        entries, names = prepared or [], split_names(self.columns)
        sizes, width = run.sizes("sizes", len(entries)), texts.agree_width(run, entries)
        parts = [
            texts.share_texts(run, entries, holder, size, width) for holder, size in sizes.items()
        ]
        rows = [text.split(JOINT) for text in texts.open_shuffled(run, "rows", parts)]
        if not run.learns:
            return None
        if len(rows) != sum(sizes.values()) or any(len(row) != len(names) for row in rows):
            raise InputError("A party gave rows that do not have the agreed columns.")
        verdict = f"Pooled {counted(len(rows), 'row')}."
        return TaskResult(verdict, Table.from_rows(names, rows), {"count": len(rows)})


def _alike(column: Column) -> list[str]:
    """Each row's text, without the habits that would mark its origin: NA, or 1.50 for 1.5."""
    values = [value.replace(JOINT, "\ufffd") for value in column.values]
    if column.kind == "number":
        plain = ["." in value and "e" not in value.lower() for value in values]
        values = [
            v.rstrip("0").rstrip(".") or "0" if cut else v
            for v, cut in zip(values, plain, strict=True)
        ]
    values = ["" if gone else value for value, gone in zip(values, column.missing, strict=True)]
    return [values[code] for code in column.codes.tolist()]
