"""``itemsets``: frequent itemsets and rules, opening only whether each candidate passes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from reticent.core.errors import UsageError
from reticent.core.findings import counted
from reticent.core.options import Option, split_names
from reticent.core.shares import Share, ShareLike, parse_share
from reticent.io.table import Table
from reticent.io.tables import read_table
from reticent.joint.engine.ordering import maximum
from reticent.joint.engine.secret import concatenate
from reticent.joint.engine.shared import Flags, Shared
from reticent.joint.tasks.disclosure import Headcount, enough, without_the_few
from reticent.joint.tasks.figures import preview, refuse_disclosure, withholding
from reticent.joint.tasks.holding import Holding
from reticent.joint.tasks.mining.base import SplitTask
from reticent.joint.tasks.mining.naming import HOLDERS, union_openings
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.task import (
    MIN_COUNT,
    AcceptDisclosure,
    Columns,
    MinCount,
    Needs,
    TaskResult,
)
from reticent.joint.terms.agreement import Agreement

if TYPE_CHECKING:
    from reticent.io.baskets.sets import Sets
    from reticent.joint.tasks.mining.baskets import OwnBaskets

#: Thresholds are exact up to this denominator.
_FINEST = 10**7


@dataclass(frozen=True, kw_only=True)
class Itemsets(SplitTask):
    support: Annotated[
        ShareLike | None,
        Option(
            "The least share or count of baskets that is frequent.", metavar="1%|N", takes="share"
        ),
    ] = None
    confidence: Annotated[
        ShareLike | None, Option("Find rules, of at least this confidence.", takes="share")
    ] = None
    max_length: Annotated[int | None, Option("The most items in an itemset.", least=1)] = None
    counts: Annotated[bool, Option("Also open each frequent itemset's count.")] = False
    basket: Annotated[
        str | None, Option("In a long table, the column of order ids.", takes="column")
    ] = None
    item: Annotated[str | None, Option("In a long table, the column of items.", takes="column")] = (
        None
    )
    columns: Columns = None
    min_count: MinCount = MIN_COUNT
    accept_disclosure: AcceptDisclosure = False

    @property
    def threshold(self) -> Share:
        if self.support is None:
            raise UsageError("itemsets needs a threshold: give ``support``, such as 1%.")
        return parse_share(self.support, "``support``", counts=True)

    @property
    def least_confidence(self) -> Share | None:
        return None if self.confidence is None else parse_share(self.confidence, "``confidence``")

    def purpose(self) -> str:
        rules = (
            f", and their rules of {self.least_confidence} confidence"
            if self.least_confidence
            else ""
        )
        floor = f" (and at least {self.min_count})" if self.min_count > 1 else ""
        return f"Find the itemsets in {self.threshold} of the baskets{floor}{rules}."

    def needs(self) -> Needs:
        return Needs(free=split_names(self.on))

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        self.purpose()
        if self.on and (self.basket or (self.item and self.columns)):
            raise UsageError(
                "With ``on``, the key is the basket. Give ``item`` or ``columns``, or none."
            )
        if self.counts and not self.on:
            refuse_disclosure(agreement, self.accept_disclosure, "leave out ``counts``, ")

    def opens(self, agreement: Agreement) -> list[Opening]:
        if self.on:
            items = [*HOLDERS.only_if(self.columns), *self.lining_up()]
            items.append(Opening("names", "each party's frequent items", "everyone", "answer"))
        else:
            items = union_openings("items", "that are frequent")
        rules = Opening("confident", "which rules reach the confidence", "everyone", "answer")
        what = "the number of baskets, and each frequent itemset's count"
        counts = Opening("counts", what + withholding(self.min_count))
        frequent = Opening("frequent", "which itemsets are frequent", "everyone", "answer")
        return [
            *items,
            frequent,
            *rules.only_if(self.least_confidence),
            *counts.only_if(self.counts),
        ]

    def read(self, source: Any, encoding: str | None, read: Any) -> Any:
        from reticent.io.baskets.files import BasketSource

        if self.on:
            return read_table(source, encoding, read)
        return BasketSource(self.basket, self.item, self.columns, encoding, read).open(source)

    def read_rehearsed(self, source: Any, encoding: str | None, read: Any) -> Any:
        return self.read(source, encoding, read)

    def prepare(self, own: Holding) -> "OwnBaskets":
        from reticent.joint.tasks.mining.baskets import OwnBaskets, keyed_baskets

        if not self.on:
            return OwnBaskets(own.data)
        return keyed_baskets(
            own,
            self.key_names,
            self.keys_of(own, distinct=not self.item),
            self.item,
            split_names(self.columns),
        )

    def run(self, run: Run, prepared: "OwnBaskets | None") -> TaskResult | None:
        from reticent.joint.tasks.mining.baskets import ColumnBaskets, RowBaskets
        from reticent.mining.itemsets.levelwise import mine_levels

        source: RowBaskets | ColumnBaskets
        if self.on:
            columns = split_names(self.columns)
            source = ColumnBaskets(run, prepared, columns, self.min_overlap, self._least)
        else:
            source = RowBaskets(run, prepared, self._least)
        kept = []

        def is_frequent(candidates: Any) -> Any:
            people = source.count(candidates)
            passed = run.open("frequent", without_the_few(people, run.least) >= source.least)
            kept.append(people.ways[:, passed])
            return passed

        run.audience("frequent")
        sets = (
            mine_levels(len(source.items), is_frequent, self.max_length) if source.items else None
        )
        # The empty itemset, which every basket has, comes last.
        people = source.baskets.with_ways(concatenate([*kept, source.baskets.ways], 1))
        return self._outcome(run, source, sets, people)

    def _least(self, total: Any) -> Any:
        """The least frequent count among so many baskets, whether that is public or shared."""
        share, floor = self.threshold, max(self.min_count, 1)
        if share.is_count or not isinstance(total, Shared):
            return max(math.ceil(share.of(total)), floor)
        ratio = share.amount.limit_denominator(_FINEST)
        needed = (total * ratio.numerator + ratio.denominator - 1) // ratio.denominator
        return maximum(needed, floor)

    def _outcome(
        self, run: Run, source: Any, sets: "Sets | None", people: Headcount
    ) -> TaskResult | None:
        from reticent.io.baskets.sets import Sets
        from reticent.mining.itemsets import patterns, tables
        from reticent.mining.itemsets.rules import mine_rules

        sets, rules = sets or Sets.from_matrix(np.zeros((0, 1), np.int32)), None
        shared = people.total
        if self.least_confidence:
            ratio = self.least_confidence.amount.limit_denominator(_FINEST)
            run.audience("confident")
            rules = mine_rules(
                patterns.Lattice(sets),
                lambda whole, part: run.open(
                    "confident", shared[whole] * ratio.denominator >= shared[part] * ratio.numerator
                ),
            )
        counts = None
        if self.counts and (opened := run.open_shown("counts", shared, _shown(run, sets, people))):
            counts = opened[0] if opened[1].all() else np.where(opened[1], opened[0], np.nan)
        if not run.learns:
            return None
        figures: Mapping[str, Any] = {} if counts is None else {"count": counts[:-1]}
        if rules is None:
            table = tables.itemsets_table(sets, source.items, figures, np.arange(len(sets)))
        else:
            if counts is not None:
                figures = tables.rule_figures(
                    patterns.Itemsets(sets, counts[:-1]), rules, counts[-1]
                )
            table = tables.rules_table(sets, source.items, rules, figures, np.arange(len(rules)))
        return self._summary(table, len(sets), None if rules is None else len(rules))

    def _summary(self, table: Table, itemsets: int, rules: int | None) -> TaskResult:
        verdict = f"Found {counted(itemsets, 'frequent itemset')}"
        verdict += "." if rules is None else f" and {counted(rules, 'rule')}."
        notes = [
            share.reading
            for share in (self.threshold, self.least_confidence)
            if share and share.reading
        ]
        if self.counts and "" in table["count"].values:
            notes.append("A blank count is withheld: a learner could narrow it to a few people.")
        if not self.counts:
            notes.append("Counts stay hidden unless the agreement has ``counts``.")
        return TaskResult(
            verdict, table, {"itemsets": itemsets, "rules": rules}, [preview(table, notes)]
        )


def _shown(run: Run, sets: "Sets", people: Headcount) -> Flags:
    """The counts that may open. Taking one from a subset's gives the baskets that lack an item.

    A withheld count withholds those of all larger sets, so no longer chain leads to a few either.
    """
    from reticent.mining.itemsets.patterns import Lattice

    lattice, ways = Lattice(sets), people.ways
    allowed = enough(people, run.least)
    levels, known = [allowed[-1:]], np.array([lattice.empty])
    for size in np.unique(sets.sizes).tolist():
        rows = np.flatnonzero(sets.sizes == size)
        subsets = np.stack([lattice.drop(rows, place) for place in range(size)])
        lacking = people.with_ways(ways[:, subsets] - ways[:, None, rows]).or_nobody()
        apart = enough(lacking, run.least) & levels[-1][np.searchsorted(known, subsets)]
        levels.append(apart.all(0) & allowed[rows])
        known = rows
    return concatenate([*levels[1:], levels[0]])
