"""``count``: how many people all parties have, and a sum over them, without showing who."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np

from reticent.core.arrays import Array, Bools, Ints, Words
from reticent.core.errors import GuaranteeError, InputError, UsageError
from reticent.core.options import Names, Option, as_list, split_names
from reticent.io.table import Table
from reticent.joint.engine.secret import Flags, stack
from reticent.joint.engine.shared import Shared
from reticent.joint.errors import BoundsError
from reticent.joint.tasks.figures import (
    WITHHELD,
    Groups,
    figures_outcome,
    large_enough,
    noise_caveats,
    ring_for,
    shown_cells,
)
from reticent.joint.tasks.filters import Filter
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.keyed import NO_KEYS, SIZES, KeyedTask
from reticent.joint.tasks.run import Run, noise_reach
from reticent.joint.tasks.task import MIN_COUNT, By, Epsilon, MinCount, Needs, Opening, Outcome
from reticent.joint.terms.agreement import Agreement

MAX_GROUPS = 256


@dataclass(frozen=True)
class _Own:
    """One entry for each distinct key."""

    digests: Words
    passes: Bools
    #: Only at the party that holds the groups, or the column to add up.
    groups: Bools | None = None
    amounts: Ints | None = None

    def take(self, keys: Ints) -> "_Own":
        return _Own(*(None if part is None else part[keys] for part in vars(self).values()))  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class Count(KeyedTask):
    where: Annotated[
        Names | None,
        Option("A party's filter on its own rows.", metavar="PARTY:COL=VALUE", repeat=True),
    ] = None
    by: By = None
    sum: Annotated[str | None, Option("A column to add up over them.", metavar="COL")] = None
    register: Annotated[
        bool, Option("All parties list exactly the same people, which is much quicker.")
    ] = False
    min_count: MinCount = MIN_COUNT
    epsilon: Epsilon = None

    def purpose(self) -> str:
        clauses = [
            f"Count the people, matched on {self.key_words}, whom every party has",
            "where " + " and ".join(as_list(self.where)) if self.where else "",
            "by " + " and ".join(split_names(self.by)) if self.by else "",
            f"and add up their {self.sum}" if self.sum else "",
        ]
        return ", ".join(filter(None, clauses)) + "."

    def needs(self) -> Needs:
        free = self.key_names + [
            name
            for test in self._filters([])
            for name in (test.column, test.column.partition(":")[2].strip())
        ]
        return Needs(as_list(self.sum), split_names(self.by), free=free, split=True)

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        groups, holders = (
            Groups(agreement, self.by),
            [agreement.names[h] for h in agreement.holders],
        )
        if len({field.holder for field in groups.fields}) > 1 or len(groups) > MAX_GROUPS:
            raise UsageError(f"--by takes one party's columns, with up to {MAX_GROUPS} groups.")
        for test in self._filters(agreement.names):
            if (test.holder or test.column.rpartition(":")[0]) not in ("", *holders):
                raise UsageError(f"--where must name a party with data: {', '.join(holders)}.")

    def opens(self, agreement: Agreement) -> list[Opening]:
        same = Opening("register", "whether all parties list the same people", "everyone")
        what = "the count and the sum" if self.sum else "the count"
        what += " of each group" * bool(self.by) + ", with noise" * bool(self.epsilon)
        what += f", unless the count is below {self.min_count}" * bool(self.min_count)
        return [SIZES, *[same] * self.register, Opening("totals", what)]

    def caveats(self, agreement: Agreement) -> list[str]:
        return noise_caveats(self.epsilon, "one person's entry with one party")

    def ring_bits(self, agreement: Agreement) -> int:
        reach = max(self._sensitivity(agreement), 1)
        noise = len(agreement.holders) * noise_reach(2 * reach, self.epsilon)
        return ring_for((2 * agreement.max_rows + 400) * reach + noise)

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        """A filter that names no party goes to those that have its column."""
        where = []
        for text, test in zip(as_list(self.where), self._filters(list(tables)), strict=True):
            having = [
                f"{party}:{text}"
                for party, table in tables.items()
                if not test.holder and test.column.casefold() in map(str.casefold, table.names)
            ]
            where += having or [text]
        return replace(self, where=where or None)

    def prepare(self, own: Holding) -> _Own:
        keys, groups = own.keys(self.on, self.normalize), Groups(own.agreement, self.by)
        rows = keys.of_row >= 0
        for test in self._filters(own.agreement.names):
            if test.holder in ("", own.name):
                rows &= test.passes(own.column(test.column))
        owners = keys.of_row[rows]
        found = _Own(keys.digests, np.bincount(owners, minlength=len(keys)) > 0)
        if groups.fields and own.has(groups.fields[0].name):
            marks = np.zeros((len(keys), len(groups)), bool)
            marks[owners, groups.of_rows(own)[rows]] = True
            if (marks.sum(1) > 1).any():
                raise InputError("Rows with the same key fall in different groups. Keep one each.")
            found = replace(found, groups=marks)
        if self.sum and own.has(self.sum):
            found = replace(found, amounts=self._amounts(own, self.sum, rows, owners, len(keys)))
        return found

    def _amounts(self, own: Holding, name: str, rows: Bools, owners: Ints, keys: int) -> Ints:
        """A person's rows add up, and the total must stay within the bounds."""
        (steps, present), field = own.steps(name), own.agreement.field(name)
        totals = np.bincount(owners, (steps * present)[rows], keys)
        if ((totals < min(field.low, 0)) | (totals > max(field.high, 0))).any():
            raise BoundsError(f"Rows with one key add up to more {name} than the bounds allow.")
        return totals.astype(np.int64)

    def run(self, run: Run, prepared: _Own | None) -> Outcome | None:
        own = prepared or _Own(NO_KEYS.digests, np.zeros(0, bool))
        sizes = run.sizes(SIZES.label, len(own.digests))
        align = self._on_register if self.register else self._by_matching
        common, marks, amounts = align(run, own, sizes)
        cells = (
            (common & marks[group] for group in range(len(marks)))
            if marks is not None
            else [common]
        )
        counts, sums = [], []
        for cell in cells:
            counts.append(cell.sum())
            if amounts is not None:
                sums.append(amounts.kept(cell).sum())
        epsilon = self.epsilon and self.epsilon / (1 + bool(sums))
        totals = [run.noisy(stack(counts), 1, epsilon)]
        if sums:
            totals.append(run.noisy(stack(sums), self._sensitivity(run.agreement), epsilon))
        # On a whole register the groups add up to its size, which everyone is told.
        whole = self.register and self.by and not self.where
        shown = (shown_cells if whole else large_enough)(totals[0], self.min_count)
        opened = run.open("totals", stack([shown.to_int(), *(t.kept(shown) for t in totals)], 1))
        return None if opened is None else self._outcome(run, opened, epsilon)

    def _on_register(
        self, run: Run, own: _Own, sizes: dict[int, int]
    ) -> tuple[Flags, Flags | None, Shared | None]:
        party, size = run.party, max(sizes.values())
        own = own.take(np.argsort(own.digests[:, 0]))
        digest = np.unpackbits(
            np.frombuffer(hashlib.sha256(own.digests.tobytes()).digest(), np.uint8)
        )
        first, *others = (party.input_flags(digest, holder, shape=(256,)) for holder in sizes)
        if run.open("register", stack([first ^ other for other in others]).any()):
            raise GuaranteeError("The parties' lists of people differ. Agree without --register.")
        passes = [party.input_flags(own.passes, holder, shape=(size,)) for holder in sizes]
        return stack(passes).all(0), *self._inputs(run, own.groups, own.amounts, size, list(sizes))

    def _by_matching(
        self, run: Run, own: _Own, sizes: dict[int, int]
    ) -> tuple[Flags, Flags | None, Shared | None]:
        from reticent.joint.sets.matching import Attached, Bins

        # Keys that a filter drops are left out. Tables keep their public size, so it cannot show.
        own, leader = own.take(np.flatnonzero(own.passes)), min(sizes, key=sizes.__getitem__)
        bins = Bins(run.party, leader, own.digests, sizes[leader], run.salt)
        binned = (None if part is None else bins.spread(part) for part in (own.groups, own.amounts))
        marks, amounts = self._inputs(run, next(binned), next(binned), bins.count, [leader])
        (grouper, width), (adder, bounds) = self._attachments(run.agreement)
        answers = []
        for other in (holder for holder in sizes if holder != leader):
            attached = Attached(
                width * (other == grouper),
                bounds if other == adder else None,
                own.groups,
                own.amounts,
            )
            answers.append(answer := bins.lookup(other, sizes[other], attached))
            marks = answer.flags if other == grouper else marks
            amounts = answer.number if other == adder else amounts
        return bins.in_all(answers), marks, amounts

    def _inputs(
        self, run: Run, groups: Array | None, amounts: Array | None, size: int, among: list[int]
    ) -> tuple[Flags | None, Shared | None]:
        """The groups and amounts, where their holder is ``among`` those that know the order."""
        (grouper, width), (adder, bounds) = self._attachments(run.agreement)
        party = run.party
        return (
            party.input_flags(groups, grouper, shape=(size, width)).T if grouper in among else None,
            party.input(amounts, adder, bounds=bounds, shape=(size,)) if adder in among else None,
        )

    def _attachments(
        self, agreement: Agreement
    ) -> tuple[tuple[int, int], tuple[int, tuple[int, int]]]:
        """Who holds the groups and how many; who holds the amounts and their bounds. -1: nobody."""
        groups = Groups(agreement, self.by)
        grouper = agreement.number(groups.fields[0].holder) if groups.fields else -1
        if not self.sum:
            return (grouper, len(groups)), (-1, (0, 0))
        field = agreement.field(self.sum)
        bounds = min(field.low, 0), max(field.high, 0)
        return (grouper, len(groups)), (agreement.number(field.holder), bounds)

    def _sensitivity(self, agreement: Agreement) -> int:
        return max(map(abs, self._attachments(agreement)[1][1]))

    def _filters(self, parties: list[str]) -> list[Filter]:
        return [Filter.parse(text, parties) for text in as_list(self.where)]

    def _outcome(self, run: Run, opened: Array, epsilon: float | None) -> Outcome:
        groups, rows = Groups(run.agreement, self.by), []
        for labels, (shown, count, *total) in zip(groups.labels, opened.tolist(), strict=True):
            figures = [str(count), *(run.agreement.field(str(self.sum)).spell(t) for t in total)]
            rows.append([*labels, *(figure if shown else WITHHELD for figure in figures)])
        names = ["count", "sum"][: 1 + bool(self.sum)]
        outcome = figures_outcome(run, groups.names, names, rows, self.min_count, epsilon)
        if groups.fields:
            return outcome
        facts: dict[str, Any] = {**outcome.facts, **outcome.facts["rows"][0]}
        if facts["count"] is None:
            return replace(outcome, facts=facts)
        return replace(outcome, verdict=f"The count is {facts['count']:,}.", facts=facts)
