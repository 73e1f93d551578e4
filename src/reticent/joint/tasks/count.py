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
from reticent.joint.engine.secret import concatenate, stack
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.errors import BoundsError
from reticent.joint.sets.keys import Keys
from reticent.joint.tasks.disclosure import (
    USUAL_VALUES,
    Headcount,
    beside_total,
    enough,
    usual_flags,
)
from reticent.joint.tasks.figures import (
    WITHHELD,
    Groups,
    figures_outcome,
    noise_caveats,
    ring_for,
    withholding,
)
from reticent.joint.tasks.filters import Filter
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.keyed import NO_KEYS, SIZES, KeyedTask, meet
from reticent.joint.tasks.run import Opening, Run, noise_reach
from reticent.joint.tasks.task import MIN_COUNT, By, Epsilon, MinCount, Needs, TaskResult
from reticent.joint.terms.agreement import Agreement

MAX_GROUPS = 256


@dataclass(frozen=True)
class _Own:
    """One entry for each distinct key."""

    digests: Words
    passes: Bools
    #: This party's marks: one for each group if it holds them, and then, if it holds the column to
    #: add up, whether the amount differs from each usual one.
    marks: Bools
    amounts: Ints

    def take(self, keys: Ints) -> "_Own":
        return _Own(self.digests[keys], self.passes[keys], self.marks[keys], self.amounts[keys])


@dataclass(frozen=True)
class _Layout:
    """Who holds the groups and the amounts, by number. None is nobody."""

    grouper: int | None
    groups: int
    adder: int | None
    bounds: tuple[int, int]
    #: How many marks say whether an amount is unusual. None are needed under noise.
    usual: int

    def width(self, holder: int) -> int:
        groups = self.groups if holder == self.grouper else 0
        return groups + (self.usual if holder == self.adder else 0)


#: For each place: whether all parties have that person, each holder's marks, and the amount.
_Aligned = tuple[Flags, dict[int, Flags], Shared | None]


@dataclass(frozen=True, kw_only=True)
class Count(KeyedTask):
    where: Annotated[
        Names | None,
        Option("A party's filter on its own rows.", metavar="PARTY:COL=VALUE", repeat=True),
    ] = None
    by: By = None
    sum: Annotated[str | None, Option("A column to add up over them.", takes="column")] = None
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
        if self.register and self.match == "similar":
            raise UsageError("A register is the same at every party, so it is matched exactly.")
        groups, holders = (
            Groups(agreement, self.by),
            [agreement.names[h] for h in agreement.holders],
        )
        if len({field.holder for field in groups.fields}) > 1 or len(groups) > MAX_GROUPS:
            raise UsageError(f"``by`` takes one party's columns, with up to {MAX_GROUPS} groups.")
        for test in self._filters(agreement.names):
            if (test.holder or test.column.rpartition(":")[0]) not in ("", *holders):
                raise UsageError(f"``where`` must name a party with data: {', '.join(holders)}.")

    def opens(self, agreement: Agreement) -> list[Opening]:
        same = Opening("register", "whether all parties list the same people", "everyone", "check")
        what = "the count and the sum" if self.sum else "the count"
        what += (" of each group" if self.by else "") + withholding(self.min_count, self.epsilon)
        return [SIZES, *same.only_if(self.register), Opening("totals", what)]

    def caveats(self, agreement: Agreement) -> list[str]:
        return noise_caveats(self.epsilon, "one person's entry with one party")

    def ring_bits(self, agreement: Agreement) -> int:
        reach = max(1, *map(abs, self._layout(agreement).bounds))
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

    def prepare(self, own: Holding) -> tuple[Keys, _Own]:
        keys, groups = self.keys_of(own), Groups(own.agreement, self.by)
        rows = keys.of_row >= 0
        for test in self._filters(own.agreement.names):
            if test.holder in ("", own.name):
                rows &= test.passes(own.column(test.column))
        owners = keys.of_row[rows]
        passes = np.bincount(owners, minlength=len(keys)) > 0
        marks, amounts = np.zeros((len(keys), 0), bool), np.zeros(len(keys), np.int64)
        if groups.fields and own.has(groups.fields[0].name):
            marks = np.zeros((len(keys), len(groups)), bool)
            marks[owners, groups.of_rows(own)[rows]] = True
            if (marks.sum(1) > 1).any():
                raise InputError("Rows with the same key fall in different groups. Keep one each.")
        if self.sum and own.has(self.sum):
            amounts = self._amounts(own, self.sum, rows, owners, len(keys))
            if self._layout(own.agreement).usual:
                unusual = np.zeros((len(keys), USUAL_VALUES), bool)
                unusual[passes] = usual_flags(amounts[passes], self.min_count)
                marks = np.hstack([marks, unusual])
        return keys, _Own(keys.digests, passes, marks, amounts)

    def _amounts(self, own: Holding, name: str, rows: Bools, owners: Ints, keys: int) -> Ints:
        """A person's rows add up, and the total must stay within the bounds."""
        (steps, present), field = own.steps(name), own.agreement.field(name)
        totals = np.bincount(owners, (steps * present)[rows], keys)
        if ((totals < min(field.low, 0)) | (totals > max(field.high, 0))).any():
            raise BoundsError(f"Rows with one key add up to more {name} than the bounds allow.")
        return totals.astype(np.int64)

    def run(self, run: Run, prepared: tuple[Keys, _Own] | None) -> TaskResult | None:
        nobody = _Own(NO_KEYS.digests, np.zeros(0, bool), np.zeros((0, 0), bool), NO_KEYS.of_row)
        keys, own = prepared or (NO_KEYS, nobody)
        keys, sizes = meet(run, keys)
        own, layout = replace(own, digests=keys.digests), self._layout(run.agreement)
        align = self._on_register if self.register else self._by_matching
        common, marks, amounts = align(run, own, sizes, layout)
        people, sums = [], []
        for group in range(layout.groups):
            cell = common if layout.grouper is None else common & marks[layout.grouper][group]
            counted = cell[None]
            if layout.adder is not None and layout.usual:
                counted = concatenate([counted, marks[layout.adder][-layout.usual :] & cell])
            people.append(counted.sum(1))
            if amounts is not None:
                sums.append(amounts.kept(cell).sum())
        ways, epsilon = stack(people, 1), self.epsilon and self.epsilon / (2 if sums else 1)
        totals = [run.noisy(ways[0], 1, epsilon)]
        if sums:
            totals.append(run.noisy(stack(sums), max(map(abs, layout.bounds)), epsilon))
        shown = [enough(Headcount.of(totals[0]), run.least)] * len(totals)
        if run.least and not epsilon:
            shown[0] = shown[-1] = self._shown(run, own, layout, ways[:1], ~shown[0])
            if layout.usual:
                shown[-1] = self._shown(run, own, layout, ways, ~shown[0])
        opened = run.open_shown("totals", stack(totals, 1), stack(shown, 1))
        return None if opened is None else self._outcome(run, *opened, epsilon)

    def _shown(self, run: Run, own: _Own, layout: _Layout, ways: Shared, withheld: Flags) -> Flags:
        """The groups that may open, though a holder knows how many of its people pass its filter.

        ``ways`` counts each group's people and, for sums, those with an unusual amount.
        """
        agreement, party = run.agreement, run.party
        filters = {test.holder for test in self._filters(agreement.names)}
        people, known, rests = Headcount(ways, (False,) * len(ways)), [], []
        for holder in party.holders:
            name, learns = party.names[holder], holder in agreement.learners
            if not learns and filters & {"", name}:
                continue
            count = len(ways) if learns and holder == layout.adder else 1
            groups = layout.groups if learns and holder == layout.grouper else 1
            totals = _own_totals(own, count, groups) if holder == party.index else None
            bounds = 0, agreement.max_rows
            shared = party.input(totals, holder, bounds=bounds, shape=(count, groups))
            # That all of a party's people pass another's filter would tell about each of them.
            may_be_empty = (not filters - {name},) * count
            if groups > 1:
                withheld |= ~enough(Headcount(shared - ways[:count], may_be_empty), run.least)
            known.append(Headcount(ways[:count], (False,) * count))
            rests.append(Headcount(shared.sum(1) - ways[:count].sum(1), may_be_empty))
        withheld |= ~enough(people, run.least)
        if not known:
            return ~withheld
        return beside_total(
            known[0].also(*known[1:]), run.least, withheld, rests[0].also(*rests[1:])
        )

    def _on_register(self, run: Run, own: _Own, sizes: dict[int, int], layout: _Layout) -> _Aligned:
        party, size = run.party, max(sizes.values())
        own = own.take(np.argsort(own.digests[:, 0]))
        digest = np.unpackbits(
            np.frombuffer(hashlib.sha256(own.digests.tobytes()).digest(), np.uint8)
        )
        first, *others = (party.input_flags(digest, holder, shape=(256,)) for holder in sizes)
        if run.open("register", stack([first ^ other for other in others]).any()):
            raise GuaranteeError("The parties' lists of people differ. Agree without ``register``.")
        passes = [party.input_flags(own.passes, holder, shape=(size,)) for holder in sizes]
        return stack(passes).all(0), *_inputs(run, own.marks, own.amounts, layout, size, [*sizes])

    def _by_matching(self, run: Run, own: _Own, sizes: dict[int, int], layout: _Layout) -> _Aligned:
        from reticent.joint.sets.matching import Attached, Bins

        # Keys that a filter drops are left out. Tables keep their public size, so it cannot show.
        own, leader = own.take(np.flatnonzero(own.passes)), min(sizes, key=sizes.__getitem__)
        bins = Bins(run.party, leader, own.digests, sizes[leader], run.salt)
        binned = bins.spread(own.marks), bins.spread(own.amounts)
        marks, amounts = _inputs(run, *binned, layout, bins.count, [leader])
        answers = []
        for other in (holder for holder in sizes if holder != leader):
            width, adds = layout.width(other), other == layout.adder
            attached = Attached(
                width,
                layout.bounds if adds else None,
                own.marks if width else None,
                own.amounts if adds else None,
            )
            answers.append(answer := bins.lookup(other, sizes[other], attached))
            marks[other] = answer.flags
            amounts = answer.number if adds else amounts
        return bins.in_all(answers), marks, amounts

    def _layout(self, agreement: Agreement) -> _Layout:
        groups = Groups(agreement, self.by)
        grouper = agreement.number(groups.fields[0].holder) if groups.fields else None
        if not self.sum:
            return _Layout(grouper, len(groups), None, (0, 0), 0)
        field = agreement.field(self.sum)
        bounds = min(field.low, 0), max(field.high, 0)
        usual = USUAL_VALUES if self.min_count > 1 and not self.epsilon else 0
        return _Layout(grouper, len(groups), agreement.number(field.holder), bounds, usual)

    def _filters(self, parties: list[str]) -> list[Filter]:
        return [Filter.parse(text, parties) for text in as_list(self.where)]

    def _outcome(self, run: Run, opened: Array, shown: Bools, epsilon: float | None) -> TaskResult:
        groups, rows = Groups(run.agreement, self.by), []
        for labels, (count, *total), seen in zip(
            groups.labels, opened.tolist(), shown, strict=True
        ):
            figures = [str(count), *(run.agreement.field(str(self.sum)).spell(t) for t in total)]
            rows.append([*labels, *np.where(seen, figures, WITHHELD).tolist()])
        names = ["count", "sum"] if self.sum else ["count"]
        outcome = figures_outcome(run, groups.names, names, rows, self.min_count, epsilon)
        if groups.fields:
            return outcome
        facts: dict[str, Any] = {**outcome.facts, **outcome.facts["rows"][0]}
        if facts["count"] is None:
            return replace(outcome, facts=facts)
        return replace(outcome, verdict=f"The count is {facts['count']:,}.", facts=facts)


def _inputs(
    run: Run, marks: Bools, amounts: Ints, layout: _Layout, size: int, among: list[int]
) -> tuple[dict[int, Flags], Shared | None]:
    """The marks and amounts of the holders ``among`` those that know the order."""
    party, shared = run.party, None
    flags = {
        holder: party.input_flags(marks, holder, shape=(size, width)).T
        for holder in among
        if (width := layout.width(holder))
    }
    if layout.adder is not None and layout.adder in among:
        shared = party.input(amounts, layout.adder, bounds=layout.bounds, shape=(size,))
    return flags, shared


def _own_totals(own: _Own, ways: int, groups: int) -> Ints:
    """A holder's own people, and then those with unusual amounts, in all or in each group."""
    counted = own.passes[:, None]
    if ways > 1:
        counted = np.hstack([counted, own.marks[:, -USUAL_VALUES:]])
    members = own.marks[:, :groups] if groups > 1 else counted[:, :1]
    return np.array([members[column].sum(0) for column in counted.T])
