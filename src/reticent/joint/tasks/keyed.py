"""What the tasks that match people by key have alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

import numpy as np

from reticent.core.arrays import Ints, Words
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import counted
from reticent.core.options import Option, split_names
from reticent.io import arrow
from reticent.io.table import Table
from reticent.joint.engine.shared import Flags
from reticent.joint.sets.keys import JOINT, Keys, check_rules, read_keys
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.task import NORMALIZE, Needs, Normalize, On, Task
from reticent.joint.terms.agreement import Agreement

SIZES = Opening("sizes", "how many distinct keys each party has", "everyone", "check")
NO_KEYS = Keys(arrow.from_list([]), np.zeros((0, 2), np.uint64), np.zeros(0, np.int64))
MAX_SIMILAR_FIELDS = 6
#: A party's derived keys, which take about 700 bytes each while they are matched.
MAX_DERIVED_KEYS = 12_000_000
#: Up to this share of rows, a repeated similar key is taken for namesakes.
_NAMESAKES = 0.05


@dataclass(frozen=True, kw_only=True)
class MatchingTask(Task):
    """A task that can match people by key."""

    on: On = None
    normalize: Normalize = NORMALIZE
    match: Annotated[
        Literal["exact", "similar"],
        Option("With similar, keys may have typos, swapped names or a blank part."),
    ] = "exact"

    @property
    def key_names(self) -> list[str]:
        return split_names(self.on)

    @property
    def key_words(self) -> str:
        if self.match == "similar":
            return f"similar {' and '.join(self.key_names)}"
        rules = [rule for rule in split_names(self.normalize) if rule != "none"]
        return " and ".join(self.key_names) + (f" (ignoring {', '.join(rules)})" if rules else "")

    def check(self, agreement: Agreement) -> None:
        check_rules(split_names(self.normalize))
        if not self.on and (self.normalize, self.match) != (NORMALIZE, "exact"):
            raise UsageError("``normalize`` and ``match`` apply to keys, so they need ``on COLS``.")
        if self.match == "exact":
            return
        if len(agreement.holders) != 2 or len(self.key_names) > MAX_SIMILAR_FIELDS:
            raise UsageError(
                f"``match similar`` links two parties' data, on up to {MAX_SIMILAR_FIELDS} columns."
            )
        if self.noise():
            raise UsageError(
                "With ``match similar``, one person can change whether others are linked, so "
                "``epsilon`` would not hold. Match exactly, or leave the noise out."
            )

    def keys_of(self, own: Holding, rows: Ints | None = None, distinct: bool = False) -> Keys:
        """With ``distinct``, the task takes one row a person."""
        columns = [own.column(name) for name in self.key_names]
        columns = columns if rows is None else [column.take(rows) for column in columns]
        keys = read_keys(columns, split_names(self.normalize), partial=self.match == "similar")
        notes = keys.notes()
        if self.match == "similar":
            keys, notes = self._without_namesakes(keys, distinct)
        if distinct and keys.repeated_rows:
            raise InputError(f"{keys.repeated_rows:,} rows repeat a key. Keep one row a person.")
        own.notes += notes
        return keys

    def _without_namesakes(self, keys: Keys, distinct: bool) -> tuple[Keys, list[str]]:
        """Rows with one key may be different people, surely so if a part of it is blank."""
        from reticent.joint.sets.similar import rules_for

        if len(keys) > (most := MAX_DERIVED_KEYS // len(rules_for(len(self.key_names)))):
            raise InputError(
                f"``match similar`` takes {most:,} people on {len(self.key_names)} columns. Use "
                "fewer columns, or link part by part, such as by year of birth."
            )
        doubtful = np.bincount(keys.of_row[keys.of_row >= 0], minlength=len(keys)) > 1
        if not distinct or keys.repeated_rows > _NAMESAKES * len(keys.of_row):
            doubtful &= np.array(["" in text.split(JOINT) for text in keys.texts], bool)
        kept = keys.without(doubtful)
        if not (lost := kept.blank_rows):
            return kept, kept.notes()
        return kept, [
            f"{counted(lost, 'row')} with a blank or shared key matched nobody.",
            *kept.notes()[1:],
        ]


@dataclass(frozen=True, kw_only=True)
class KeyedTask(MatchingTask):
    """A set operation on the keys."""

    refuses_malicious: ClassVar[str] = "set operations are private only if all follow the protocol"

    def needs(self) -> Needs:
        return Needs(free=self.key_names)

    def check(self, agreement: Agreement) -> None:
        if not self.key_names:
            raise UsageError(f"{agreement.task} needs the key columns: give ``on COLS``.")
        super().check(agreement)

    def key_table(self, texts: Sequence[str]) -> Table:
        return Table.from_rows(self.key_names, [text.split(JOINT) for text in sorted(texts)])


def meet(run: Run, keys: Keys) -> tuple[Keys, dict[int, int]]:
    """This party's keys, with digests that match exactly, and how many each holder has."""
    sizes, options = run.sizes(SIZES.label, len(keys)), run.agreement.options
    if options.get("match") != "similar" or run.party.index not in sizes:
        return keys, sizes
    from reticent.joint.sets.linking import linked_digests
    from reticent.joint.sets.similar import derive_keys

    derived = derive_keys(keys.texts, len(split_names(options["on"])))
    return replace(keys, digests=linked_digests(run.party, derived, sizes, run.salt)), sizes


def at_least(run: Run, found: Flags, least: int) -> tuple[Flags, bool]:
    """The flags, or none if fewer than ``least`` hold. Which of the two is opened as "enough"."""
    if not least:
        return found, True
    enough = found.sum() >= least
    return found & enough, bool(run.open("enough", enough))


def common_keys(run: Run, keys: Keys, sizes: dict[int, int], least: int) -> tuple[Ints, bool]:
    """Which of its own keys all holders have, at each holder in the audience of "members".

    They come in one order at all of them. Also returns whether there were at least ``least``.
    """
    from reticent.joint.sets.matching import Attached, Bins

    party, enough = run.party, True
    leader, *told = (holder for holder in run.recipients("members") if holder in sizes)
    others = [holder for holder in sizes if holder != leader]
    bins = Bins(party, leader, keys.digests, sizes[leader], run.salt)
    if len(others) == 1 and not least:
        run.audience("members")
        own = bins.members(others[0], sizes[others[0]])
    else:
        found = bins.in_all([bins.lookup(other, sizes[other], Attached()) for other in others])
        found, enough = at_least(run, found, least)
        if not enough and len(run.recipients("enough")) == len(party.names):
            return bins.occupants[:0], False
        opened = run.open("members", found, only=leader)
        own = bins.occupants[:0] if opened is None else bins.occupants[opened]
    if party.index == leader:
        own = own[np.argsort(keys.digests[own, 0])]
        for holder in told:
            party.network.send_json(holder, len(own))
            party.network.send(holder, keys.digests.take(own, 0))
    elif party.index in told:
        own = _hear_members(run, leader, keys.digests)
    return own, enough


def _hear_members(run: Run, leader: int, digests: Words) -> Ints:
    from reticent.joint.sets.cuckoo import find

    network = run.party.network
    count = network.receive_json(leader, lambda n: type(n) is int and 0 <= n <= len(digests))
    own = find(digests, network.receive(leader, (count, 2)))
    if (own < 0).any():
        raise network.garbled(leader)
    return own
