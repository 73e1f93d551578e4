"""``tally``: add up many respondents' answers, and reject invalid ones without seeing them.

The holders are the talliers. An answer stays private unless all of them collude.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import xor
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from reticent.core.arrays import Ints, Words
from reticent.core.errors import InputError, UsageError
from reticent.core.findings import counted
from reticent.core.options import split_names
from reticent.io.settings import as_typed
from reticent.io.table import Column, Table
from reticent.joint.engine.ordering import one_hot
from reticent.joint.engine.rings import unpack
from reticent.joint.engine.secret import stack
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.tasks.ballots import Ballots, read_ballots, seal
from reticent.joint.tasks.disclosure import Headcount, beside_total, enough, unusual_or_all
from reticent.joint.tasks.figures import (
    WITHHELD,
    figures_outcome,
    noise_caveats,
    ring_for,
    withholding,
)
from reticent.joint.tasks.holding import Holding, find_column
from reticent.joint.tasks.run import Opening, Run, noise_reach
from reticent.joint.tasks.summaries import open_cells
from reticent.joint.tasks.task import (
    MIN_COUNT,
    Columns,
    Epsilon,
    MinCount,
    Needs,
    Task,
    TaskResult,
    common_columns,
)
from reticent.joint.terms.agreement import Agreement
from reticent.joint.terms.schema import Field


@dataclass(frozen=True, kw_only=True)
class Tally(Task):
    refuses_malicious: ClassVar[str] = "a tallier could change its share of a ballot unseen"

    columns: Columns = None
    min_count: MinCount = MIN_COUNT
    epsilon: Epsilon = None

    def purpose(self) -> str:
        return f"Add up respondents' sealed answers to {', '.join(split_names(self.columns))}."

    def needs(self) -> Needs:
        return Needs(either=split_names(self.columns))

    def check(self, agreement: Agreement) -> None:
        if not split_names(self.columns):
            raise UsageError("tally needs the questions: give ``columns COLS``.")

    def opens(self, agreement: Agreement) -> list[Opening]:
        what = "each answer's count, or the sum of a number"
        what += withholding(self.min_count, self.epsilon)
        return [
            Opening(
                "ballots",
                "which ballots each tallier has, by their random ids",
                "everyone",
                "check",
            ),
            Opening("valid", "how many ballots are valid", kind="check"),
            Opening("totals", what),
        ]

    def caveats(self, agreement: Agreement) -> list[str]:
        return [
            "Ballots are not signed: whoever collects them must see to one for each person.",
            *noise_caveats(self.epsilon, "the answers on one valid ballot"),
        ]

    def ring_bits(self, agreement: Agreement) -> int:
        span = max(map(_last, agreement.fields)) + 1
        noise = noise_reach(2 * span * len(agreement.fields), self.epsilon) * len(agreement.holders)
        return ring_for(2 * span * agreement.max_rows + noise)

    def read(self, source: Any, encoding: str | None, read: Any) -> Ballots:
        if encoding or as_typed(read):
            raise UsageError(
                "``encoding`` and ``read`` apply to tables, and a tally reads ballots."
            )
        return source if isinstance(source, Ballots) else read_ballots(Path(source))

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        return replace(self, columns=self.columns or common_columns(tables))

    def rehearsal_data(self, agreement: Agreement, tables: Sequence[Table]) -> Sequence[Ballots]:
        """Every row of every table is a respondent."""
        members = [agreement.members[holder] for holder in agreement.holders]
        answers = [
            self.answers(agreement, partial(find_column, table, member))
            for table, member in zip(tables, members, strict=True)
        ]
        return [seal(agreement, np.concatenate(answers))] * len(tables)

    def answers(self, agreement: Agreement, find: Callable[[str], Column | None]) -> Ints:
        """Each respondent's answers, counted from zero."""
        columns = []
        for field in map(agreement.field, split_names(self.columns)):
            if (column := find(field.name)) is None:
                raise UsageError(f"The question {field.name} has no answer.")
            if field.categories:
                columns.append(field.codes(column))
                continue
            steps, present = field.steps(column)
            if not present.all():
                raise InputError(f"An answer to {field.name} is missing. A number cannot be blank.")
            columns.append(steps - field.low)
        return np.stack(columns, 1)

    def prepare(self, own: Holding) -> tuple[Words, Words]:
        ids, shares = own.data.unseal(own.agreement, own.identity, len(split_names(self.columns)))
        if lost := len(own.data) - len(ids):
            why = "damaged, repeated, or made for another agreement"
            own.notes.append(f"Set aside {counted(lost, 'ballot')}: {why}.")
        return ids, shares

    def run(self, run: Run, prepared: tuple[Words, Words] | None) -> TaskResult | None:
        fields = list(map(run.agreement.field, split_names(self.columns)))
        ids, shares = prepared or (
            np.zeros((0, 2), np.uint64),
            np.zeros((0, len(fields)), np.uint64),
        )
        places, count = _ballots_in_common(run, ids)
        answers = [_answer(run, shares[places, n], count, _last(f)) for n, f in enumerate(fields)]
        valid = stack([a <= _last(field) for a, field in zip(answers, fields, strict=True)]).all(0)
        voters, rows = valid.sum(), []
        counted_valid = run.open("valid", voters)
        epsilon = self.epsilon and self.epsilon / len(fields)
        for field, answer in zip(fields, answers, strict=True):
            total = self._counts if field.categories else self._sum
            figures = total(run, field, answer, valid, voters, epsilon)
            rows += [[field.name, name, figure] for name, (figure,) in figures.items()]
        if not run.learns:
            return None
        # Changing one answer moves two counts, so a count has half of its question's epsilon.
        outcome = figures_outcome(
            run, ["column", "statistic"], ["value"], rows, self.min_count, epsilon and epsilon / 2
        )
        facts = {"valid": int(counted_valid), "rejected": count - int(counted_valid)}
        verdict = (
            f"Counted {counted(facts['valid'], 'ballot')}, and rejected {facts['rejected']:,}."
        )
        return replace(outcome, verdict=verdict, facts={**outcome.facts, **facts})

    def _counts(
        self, run: Run, field: Field, answer: Shared, valid: Flags, _: Shared, epsilon: float | None
    ) -> dict[str, list[str]]:
        counts = (one_hot(answer, len(field.categories)) & valid[:, None]).sum(0)
        names = [f"count of {category}" for category in field.categories]
        people = Headcount.of(run.noisy(counts, 2, epsilon)[None])
        shown = (enough if epsilon else beside_total)(people, run.least)
        return open_cells(run, "totals", people, shown, names)

    def _sum(
        self,
        run: Run,
        field: Field,
        answer: Shared,
        valid: Flags,
        voters: Shared,
        epsilon: float | None,
    ) -> dict[str, list[str]]:
        people = Headcount.of(voters)
        if run.least > 1 and not epsilon:
            people = people.also(Headcount.of(_unusual(answer, valid, voters)))
        total = run.noisy(answer.kept(valid).sum(), _last(field), epsilon)
        opened = run.open_shown("totals", stack([voters, total]), enough(people, run.least))
        if opened is None:
            return {}
        (count, steps), visible = opened[0].tolist(), opened[1][0]
        steps += count * field.low
        mean = repr(steps / (count * 10**field.decimals)) if count else ""
        figures = {"sum": field.spell(steps), "mean": mean}
        return {name: [figure if visible else WITHHELD] for name, figure in figures.items()}


def _unusual(answers: Shared, valid: Flags, voters: Shared) -> Shared:
    """The ballots that a sum rests on. If most give one answer, most agree on each digit."""
    digits = answers.to_bits()
    usual = (digits & valid).sum(1) * 2 > voters
    return unusual_or_all(((digits ^ usual[:, None]).any(0) & valid).sum(), voters)


def _last(field: Field) -> int:
    """The largest valid answer, counted from zero."""
    return len(field.categories) - 1 if field.categories else field.high - field.low


def _ballots_in_common(run: Run, ids: Words) -> tuple[Ints, int]:
    """This tallier's ballots that all talliers have, in one order, and how many those are."""
    network, sizes = run.party.network, run.sizes("ballots", len(ids))
    if network.me in sizes:
        for peer in set(range(len(run.party.names))) - {network.me}:
            network.send(peer, ids)
    lists = [ids if h == network.me else network.receive(h, (n, 2)) for h, n in sizes.items()]
    common = sorted(set.intersection(*(set(map(bytes, own)) for own in lists)))
    place = {bytes(ballot): n for n, ballot in enumerate(ids)}
    return np.array([place[ballot] for ballot in common if place], np.int64), len(common)


def _answer(run: Run, shares: Words, count: int, last: int) -> Shared:
    """Any string of so many bits is some number, so validity is one comparison."""
    width = max(1, last.bit_length())
    own = unpack(shares[:, None], width)
    first, *others = (
        run.party.input_flags(own, h, shape=(count, width)) for h in run.party.holders
    )
    digits = reduce(xor, others, first).to_int()
    return (digits @ (1 << np.arange(width))).assume(0, (1 << width) - 1)
