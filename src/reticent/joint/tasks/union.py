"""``union``: the keys that any party has, without who has them or how many do."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from reticent.core.findings import counted
from reticent.io.table import Table
from reticent.joint.engine.secret import stack
from reticent.joint.sets.keys import Keys
from reticent.joint.tasks import texts
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.keyed import NO_KEYS, SIZES, KeyedTask, meet
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.task import NORMALIZE, TaskResult
from reticent.joint.terms.agreement import Agreement


@dataclass(frozen=True, kw_only=True)
class Union(KeyedTask):
    def purpose(self) -> str:
        return f"List the values of {self.key_words} that any party has."

    def opens(self, agreement: Agreement) -> list[Opening]:
        return [
            SIZES,
            texts.LENGTH,
            Opening("members", "every key that some party has, once", kind="answer"),
        ]

    def caveats(self, agreement: Agreement) -> list[str]:
        return [
            "A learner sees that a key it lacks is someone else's: with two parties, whose. The "
            "size of the union, beside the parties' sizes, tells how much they overlap in all."
        ]

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        """Keys come out normalized, so letter case is kept where no two keys differ only by it."""
        wanted = {name.casefold() for name in self.key_names}
        columns = [
            c for table in tables.values() for c in table.columns if c.name.casefold() in wanted
        ]
        values = {" ".join(value.split()) for column in columns for value in column.values}
        whole = len(columns) == len(wanted) * len(tables)
        if (
            self.normalize == NORMALIZE
            and whole
            and len(set(map(str.casefold, values))) == len(values)
        ):
            return replace(self, normalize="spaces")
        return self

    def prepare(self, own: Holding) -> tuple[Keys, list[bytes]]:
        keys = self.keys_of(own)
        return keys, texts.encoded(keys.texts)

    def run(self, run: Run, prepared: tuple[Keys, list[bytes]] | None) -> TaskResult | None:
        from reticent.joint.sets.matching import Attached, Bins

        keys, entries = prepared or (NO_KEYS, [])
        (keys, sizes), width = meet(run, keys), texts.agree_width(run, entries)
        # Each holder keeps what no earlier one has. The largest goes first, and tests nothing.
        first, *later = order = sorted(sizes, key=lambda holder: -sizes[holder])
        parts = [texts.share_texts(run, entries, first, sizes[first], width)]
        for turn, holder in enumerate(later, 1):
            bins = Bins(run.party, holder, keys.digests, sizes[holder], run.salt)
            seen = [bins.in_all([bins.lookup(o, sizes[o], Attached())]) for o in order[:turn]]
            binned = [entries[key] if key >= 0 else b"" for key in bins.occupants.tolist()]
            rows = texts.share_texts(run, binned, holder, bins.count, width)
            parts.append(rows.kept(~stack(seen).any(0)[:, None]))
        found = texts.open_shuffled(run, "members", parts)
        if not run.learns:
            return None
        verdict = f"Together the parties have {counted(len(found), 'distinct key')}."
        return TaskResult(verdict, self.key_table(found), {"count": len(found)})
