"""``intersect``: the keys that every party has."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from reticent.core.arrays import Ints
from reticent.core.errors import UsageError
from reticent.core.findings import counted
from reticent.core.options import Option
from reticent.io.table import Column, Table
from reticent.joint.sets.keys import JOINT, Keys
from reticent.joint.tasks import texts
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.keyed import NO_KEYS, SIZES, KeyedTask, at_least, common_keys, meet
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.task import MinCount, TaskResult
from reticent.joint.terms.agreement import Agreement


@dataclass(frozen=True, kw_only=True)
class Intersect(KeyedTask):
    min_count: MinCount = 0
    own_rows: Annotated[
        bool, Option("Give each learner its own matching rows, and not only the keys.")
    ] = False

    def purpose(self) -> str:
        return f"Find the values of {self.key_words} that every party has."

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        if self.own_rows and not _holder_learns(agreement):
            raise UsageError("``own_rows`` needs a learner that holds data.")

    def opens(self, agreement: Agreement) -> list[Opening]:
        enough = Opening(
            "enough", f"whether at least {self.min_count} keys are common", kind="check"
        )
        return [
            SIZES,
            *enough.only_if(self.min_count),
            *texts.LENGTH.only_if(not _holder_learns(agreement)),
            Opening("members", "the keys that every party has", kind="answer"),
        ]

    def caveats(self, agreement: Agreement) -> list[str]:
        return [
            "A learner can list anyone as its own, and so ask whether all the others know that "
            "person. If keys can be guessed, it can list them all: watch each party's size."
        ]

    def prepare(self, own: Holding) -> tuple[Keys, Table]:
        columns = [own.column(name).renamed(name) for name in self.key_names]
        shown = own.table if self.own_rows else own.table.with_columns(columns)
        return self.keys_of(own), shown

    def run(self, run: Run, prepared: tuple[Keys, Table] | None) -> TaskResult | None:
        keys, table = prepared or (NO_KEYS, None)
        keys, sizes = meet(run, keys)
        if _holder_learns(run.agreement):
            own, enough = common_keys(run, keys, sizes, self.min_count)
            found = self._pass_on(run, keys, own)
        else:
            own, (found, enough) = keys.of_row[:0], self._blind(run, keys, sizes)
        if not run.learns:
            return None
        count = len(found) if table is None else len(own)
        data = self.key_table(found) if table is None else table.take(self._rows(keys, own))
        if self.match == "similar" and table is not None:
            # The parties spell a person differently, so they need a number that both know.
            links = np.zeros(len(keys))
            links[own] = np.arange(1, len(own) + 1)
            name = "link" + "_" * sum(name.rstrip("_") == "link" for name in data.names)
            numbers = Column.from_numbers(name, links[keys.of_row[self._rows(keys, own)]])
            data = data.with_columns([*data.columns, numbers])
        if not enough:
            verdict = f"Withheld: fewer than {self.min_count} keys are common."
            return TaskResult(verdict, data, {"count": None})
        run.matched = count, {run.party.names[h]: size for h, size in sizes.items()}
        return TaskResult(
            f"All parties have {counted(count, 'key')} in common.", data, {"count": count}
        )

    def _rows(self, keys: Keys, own: Ints) -> Ints:
        if self.own_rows:
            return np.flatnonzero(np.isin(keys.of_row, own))
        return np.sort(keys.first_rows[own])

    def _pass_on(self, run: Run, keys: Keys, own: Ints) -> list[str]:
        """The first learner with data spells the keys out for the observers."""
        network, agreement = run.party.network, run.agreement
        leader = next(party for party in agreement.learners if party in agreement.holders)
        observers = [party for party in agreement.learners if party not in agreement.holders]
        if network.me == leader and observers:
            entries = np.array(texts.encoded(list(map(keys.texts.__getitem__, own))), "S")
            for observer in observers:
                network.send_json(observer, [len(entries), entries.itemsize])
                network.send(observer, entries)
        if network.me not in observers:
            return []
        count, width = network.receive_json(
            leader,
            lambda size: (
                [type(n) for n in size] == [int, int]
                and 0 <= size[0] <= agreement.max_rows
                and 0 < size[1] <= texts.MAX_TEXT_BYTES
            ),
        )
        entries = network.receive(leader, (count,), f"S{width}")
        found = [entry[:-1].decode(errors="replace") for entry in entries.tolist()]
        if any(text.count(JOINT) != len(self.key_names) - 1 for text in found):
            raise network.garbled(leader)
        return found

    def _blind(self, run: Run, keys: Keys, sizes: dict[int, int]) -> tuple[list[str], bool]:
        """Where no holder may learn the result, membership stays shared to the end."""
        from reticent.joint.sets.matching import Attached, Bins

        leader, *others = sizes
        bins = Bins(run.party, leader, keys.digests, sizes[leader], run.salt)
        found = bins.in_all([bins.lookup(other, sizes[other], Attached()) for other in others])
        found, enough = at_least(run, found, self.min_count)
        entries = [*texts.encoded(keys.texts), b""]
        width, binned = (
            texts.agree_width(run, entries),
            [entries[k] for k in bins.occupants.tolist()],
        )
        rows = texts.share_texts(run, binned, leader, bins.count, width)
        return texts.open_shuffled(run, "members", [rows.kept(found[:, None])]), enough


def _holder_learns(agreement: Agreement) -> bool:
    return bool(set(agreement.learners) & set(agreement.holders))
