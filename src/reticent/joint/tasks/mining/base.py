"""What the mining tasks have alike: their options, their columns, and lining people up."""

import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import GuaranteeError, UsageError
from reticent.core.findings import counted
from reticent.core.options import Names, Option, split_names
from reticent.io.spelling.codes import ask_about_codes
from reticent.io.table import Column, Table
from reticent.joint.engine.shared import Flags
from reticent.joint.sets.keys import Keys
from reticent.joint.tasks.disclosure import Headcount, enough, without_the_few
from reticent.joint.tasks.holding import Holding, find_column
from reticent.joint.tasks.keyed import MatchingTask
from reticent.joint.tasks.mining.naming import HOLDERS, common_names, find_holders, union_openings
from reticent.joint.tasks.mining.people import PLENTY, People, filled, only
from reticent.joint.tasks.partitions import ByColumns
from reticent.joint.tasks.run import Opening, Run
from reticent.joint.tasks.task import (
    MIN_COUNT,
    Columns,
    MinCount,
    Needs,
    TaskResult,
)
from reticent.joint.terms.agreement import Agreement
from reticent.joint.terms.schema import Field
from reticent.privacy.domains import folded

#: A rehearsal takes a text column with more values than this for a name or a note.
_DRAFT_CATEGORIES = 64
_MIN_OVERLAP = 10
_IDENTIFIER = re.compile(r"(^|[\W_])id$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class SplitTask(MatchingTask):
    """A task on different people, or with ``on`` on different columns of the same people."""

    refuses_malicious: ClassVar[str] = "nothing checks that a party's counts fit each other"

    min_overlap: Annotated[
        int, Option("With ``on``, the fewest people that all parties must have.", least=1)
    ] = _MIN_OVERLAP

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        if not self.on and self.min_overlap != _MIN_OVERLAP:
            raise UsageError("``min_overlap`` goes with ``on COLS``.")

    def lining_up(self) -> list[Opening]:
        return ByColumns.openings(self.min_overlap) if self.on else []

    def caveats(self, agreement: Agreement) -> list[str]:
        return [
            "The result is exact, with no noise. A party that pads its data with entries it knows, "
            "or compares the results of two agreements, can still learn about one person."
        ]


@dataclass(frozen=True)
class Own:
    """A holder's table, and in it the rows and the columns that take part."""

    table: Table
    rows: Ints
    columns: Mapping[str, Column] = field(default_factory=dict)
    keys: Keys | None = None
    #: The table's own name for each of those columns, and for the keys.
    names: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class TableTask(SplitTask):
    #: Whether a row can take part without one of its numbers.
    takes_gaps: ClassVar[bool] = False
    #: Whether the result has a figure for each category, so that the unnamed must join a named one.
    figures_by_category: ClassVar[bool] = False

    columns: Columns = None
    unlisted: Annotated[
        Names | None,
        Option("Columns whose categories a private union finds.", takes="columns", repeat=True),
    ] = None
    min_count: MinCount = MIN_COUNT

    @abstractmethod
    def reveals(self, agreement: Agreement) -> list[Opening]:
        """What the task opens once the people and the categories are settled."""

    @abstractmethod
    def mine(self, people: People, own: Own) -> TaskResult | None: ...

    @property
    def targets(self) -> list[str]:
        return []

    @property
    def predictors(self) -> list[str]:
        taken = {name.casefold() for name in self.targets}
        names = {n.casefold(): n for n in split_names(self.unlisted) + split_names(self.columns)}
        return [name for key, name in names.items() if key not in taken]

    @property
    def names(self) -> list[str]:
        return [*self.predictors, *self.targets]

    @property
    def undescribed(self) -> list[str]:
        unlisted = {name.casefold() for name in split_names(self.unlisted)}
        return [name for name in self.names if name.casefold() in unlisted]

    def target_kind(self) -> str:
        """The field of ``Needs`` in which the targets belong."""
        return "categories"

    def needs(self) -> Needs:
        kinds: dict[str, Any] = {"numbers": [], "categories": [], "either": []}
        for name in self.names:
            if name not in self.undescribed:
                kinds[self.target_kind() if name in self.targets else "either"].append(name)
        return Needs(**kinds, free=split_names(self.on) + self.undescribed, split=bool(self.on))

    def check(self, agreement: Agreement) -> None:
        super().check(agreement)
        if not self.predictors:
            raise UsageError(
                f"{agreement.task} needs columns to learn from: give ``columns COLS``."
            )
        if self.target_kind() == "numbers" and set(self.targets) & set(self.undescribed):
            raise UsageError(
                "The target is a number here, so it takes ``bounds``, not ``unlisted``."
            )

    def opens(self, agreement: Agreement) -> list[Opening]:
        which = f"of {', '.join(self.undescribed)} that at least {self.least} people have"
        union = union_openings("categories", which) if self.unlisted else []
        holders = [HOLDERS] if self.on and self.undescribed else []
        if set(self.targets) & set(self.undescribed):
            what = "whether some people's class is too rare to be named"
            union.append(Opening("unnamed", what, "everyone", "check"))
        return [*holders, *self.lining_up(), *union, PLENTY, *self.reveals(agreement)]

    @property
    def least(self) -> int:
        return max(self.min_count, 1)

    def drafted(self, tables: Mapping[str, Table]) -> Self:
        if self.columns:
            return self
        taken = {name.casefold() for name in (*split_names(self.on), *self.targets)}
        return replace(self, columns=_predictors(tables, taken, bool(self.on)))

    def required(self, name: str, column: Column, numeric: bool) -> Bools | bool:
        """The rows that can take part, as far as this column goes."""
        needed = name in self.targets or (numeric and not self.takes_gaps)
        return filled(column) if needed else True

    def prepare(self, own: Holding) -> Own:
        columns, usable = self._own_columns(own), np.ones(len(own.table), bool)
        for name, column in columns.items():
            described = None if name in self.undescribed else own.agreement.field(name)
            numeric = described is not None and not described.categories
            usable &= (needed := self.required(name, column, numeric))
            if gaps := int(np.size(needed) - np.sum(needed)):
                own.notes.append(f"Left out {counted(gaps, 'row')} with no {name}.")
            if numeric:
                ask_about_codes(column, least_rows=2)
            if described:
                checked = np.flatnonzero(filled(column) | (name not in self.targets))
                (described.steps if numeric else described.codes)(only(column, checked))
        rows, keys = np.flatnonzero(usable), None
        names = {name: column.name for name, column in columns.items()}
        if self.on:
            keys = self.keys_of(own, rows, distinct=True)
            names |= {name: own.column(name).name for name in split_names(self.on)}
        columns = {name: only(column, rows) for name, column in columns.items()}
        return Own(own.table, rows, columns, keys, names)

    def _own_columns(self, own: Holding) -> dict[str, Column]:
        member = own.agreement.members[own.agreement.number(own.name)]
        found = {name: find_column(own.table, member, name) for name in self.names}
        expected = [
            name
            for name, column in found.items()
            if (not self.on or column is not None if name in self.undescribed else own.has(name))
        ]
        if len(lacking := [name for name in expected if found[name] is None]) > 1:
            raise UsageError(f"{own.name} lacks the columns {', '.join(lacking)}. See ``alias``.")
        return {name: own.column(name) for name in expected}

    def run(self, run: Run, prepared: Own | None) -> TaskResult | None:
        own = prepared or Own(Table([]), np.zeros(0, np.int64))
        holders = dict.fromkeys(self.undescribed, "")
        split, rows, columns = None, own.rows, own.columns
        if self.on:
            holders = holders and find_holders(run, self.undescribed, columns)
            split = ByColumns(run, own.keys, self.min_overlap)
            rows = rows[split.rows] if prepared else np.zeros(split.count, np.int64)
            columns = {name: column.take(split.rows) for name, column in columns.items()}
        found = self._categories(run, columns) if self.unlisted else {}
        fields = {
            name: Field(name, holders[name], categories=found.get(name, ("?",)))
            if name in holders
            else replace(run.agreement.field(name), name=name)
            for name in self.names
        }
        columns = {
            name: self._named(column, fields[name]) if name in holders else column
            for name, column in columns.items()
        }
        outcome = self.mine(People(run, fields, columns, rows, split), own)
        return outcome if run.learns else None

    def _categories(self, run: Run, columns: Mapping[str, Column]) -> dict[str, tuple[str, ...]]:
        counts: Counter[str] = Counter()
        for place, name in enumerate(self.undescribed):
            if (column := columns.get(name)) is not None:
                tally = np.bincount(column.codes).tolist()
                for value, count in zip(column.values, tally, strict=True):
                    counts[f"{place} {folded(value)}"] += count
        capped = {name: min(count, self.least) for name, count in counts.items()}
        found: dict[str, tuple[str, ...]] = {}
        for entry in common_names(run, capped, self._may_be_named):
            number, _, category = entry.partition(" ")
            name = self.undescribed[int(number)]
            found[name] = (*found.get(name, ()), category)
        if targets := [name for name in self.targets if name in self.undescribed]:
            named = {name: {"?", *found.get(name, ())} for name in targets if name in columns}
            lost = any(folded(v) not in named[name] for name in named for v in columns[name].values)
            if run.open("unnamed", run.counts(np.array(int(lost))).sum() > 0):
                raise GuaranteeError(
                    f"A class of {' or '.join(targets)} has too few people to be named. List the "
                    "classes with ``categories``, or leave those rows out."
                )
        return found

    def _may_be_named(self, people: Headcount) -> Flags:
        if self.figures_by_category:
            return enough(people, self.least)
        return without_the_few(people, self.least) >= self.least

    def _named(self, column: Column, described: Field) -> Column:
        if not self.figures_by_category or described.name in self.targets:
            return column
        first, named = described.categories[0], set(described.categories)
        texts = [value if folded(value) in named else first for value in column.values]
        return Column.from_texts(column.name, texts).take(column.codes)


def _predictors(tables: Mapping[str, Table], taken: set[str], split: bool) -> list[str]:
    """Numbers, and texts with few values. By rows, every party must have each."""
    seen: dict[str, dict[str, Column]] = {}
    for party, table in tables.items():
        for column in table.columns:
            if column.name.casefold() not in taken and not _IDENTIFIER.search(column.name):
                seen.setdefault(column.name.casefold(), {})[party] = column
    names, faults = [], []
    for held in seen.values():
        name = next(iter(held.values())).name
        kinds = {party: c.kind for party, c in held.items() if filled(c).any()}
        numeric = [party for party, kind in kinds.items() if kind == "number"]
        if not (numeric or _categorical(list(held.values()))) or not kinds:
            continue
        if not split and (lacking := [party for party in tables if party not in held]):
            faults.append(f"{name} is not at {' or '.join(lacking)}")
        elif 0 < len(numeric) < len(kinds):
            faults.append(
                f"{name} holds only numbers at {' and '.join(numeric)}, and text elsewhere"
            )
        names.append(name)
    if faults:
        raise UsageError(
            f"The files' columns do not match: {'; '.join(faults)}. Correct them, choose with "
            "``columns``, or give ``on COL`` if the files hold different columns of the same "
            "people."
        )
    return names


def _categorical(columns: Sequence[Column]) -> bool:
    values = {folded(v) for column in columns for v in column.values[: 4 * _DRAFT_CATEGORIES]}
    return len(values) <= min(_DRAFT_CATEGORIES, max(2, sum(map(len, columns)) // 2))
