"""Measure k, l and t on a table as its recipient reads it. Shares no logic with any search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.core.errors import InputError, UsageError
from reticent.io import arrow
from reticent.io.table import Column, Counts, Table, group_codes
from reticent.privacy import models as m
from reticent.privacy.models import Model, Rows, TCloseness, least_people, model_from_terms

#: Rounding error only: the counts (2, 2, 2) have an entropy of exactly ln 3.
ROUNDING = 1e-11


@dataclass(frozen=True)
class Terms:
    """A table's guarantee, as its manifest holds it."""

    quasi: Sequence[str]
    models: Sequence[Model]
    sensitive: Sequence[str] = ()
    #: False where people have several rows. Then rows overstate the people in a group.
    rows_are_people: bool = True
    #: The released column that tells whose a row is, if any.
    person: str | None = None

    @property
    def k(self) -> int:
        return least_people(self.models)

    def to_dict(self) -> dict[str, Any]:
        return {
            "k": self.k,
            "quasi": list(self.quasi),
            "sensitive": list(self.sensitive),
            "models": [model.terms() for model in self.models],
            "rows_are_people": self.rows_are_people,
            "person": self.person,
        }

    @classmethod
    def from_dict(cls, terms: Mapping[str, Any]) -> "Terms":
        try:
            return cls(
                [str(name) for name in terms["quasi"]],
                [model_from_terms(model) for model in terms["models"]],
                [str(name) for name in terms["sensitive"]],
                bool(terms["rows_are_people"]),
                terms["person"],
            )
        except (KeyError, TypeError, ValueError):
            raise InputError("The manifest's guarantee is damaged. Get it again.") from None


def group_table(
    table: Table, quasi: Sequence[str], others: Sequence[str] = (), person: str | None = None
) -> "Groups":
    """The groups of a table, able to measure the ``others`` columns."""
    names = dict.fromkeys([*quasi, *others, *([person] if person else [])])
    return Groups(table.count(list(names)), quasi, person)


class _Shares(NamedTuple):
    """Sorted (group, value, its share of the group), and each value's share of a whole table."""

    groups: Ints
    values: Ints
    shares: Floats
    whole: Floats
    #: The spellings in both tables, and one of them for each value.
    spellings: Column
    sample: Ints

    @property
    def rises(self) -> Floats:
        return self.shares - self.whole[self.values]


class Groups:
    """The sets of rows that look alike. Each measure returns one figure for each group."""

    def __init__(self, counts: Counts, quasi: Sequence[str], person: str | None = None) -> None:
        self.counts, self.table = counts, counts.distinct
        size = len(counts.rows)
        #: The group of each distinct combination, and one combination of each group.
        self.of_combination, self.first = group_codes([self.table[q].codes for q in quasi], size)
        self._person = self.table[person].codes if person else None
        #: A row with a blank id may be a member's own, so it adds no person and no value.
        self._somebody = ~self.table[person].blank[self._person] if person else np.ones(size, bool)
        self.rows = self._sum(self.of_combination, counts.rows)
        self.people = self._people_where(self._somebody)

    def __len__(self) -> int:
        return len(self.first)

    @property
    def of_row(self) -> Ints:
        return self.of_combination[self.counts.of_row]

    @property
    def k(self) -> int:
        return int(self.people.min()) if len(self) else 0

    @property
    def owners(self) -> Ints:
        """``people`` for measures of risk, where rows whose ids are all blank are somebody's."""
        return np.maximum(self.people, 1)

    def holders(self, values: Ints, groups: Ints | None = None) -> tuple[Ints, Ints, Ints]:
        """Sorted (group, value, people who hold it), given each combination's value or -1."""
        present = np.flatnonzero(values >= 0)
        groups = (self.of_combination if groups is None else groups)[present]
        values, weights = values[present], self.counts.rows[present]
        if self._person is not None:
            _, once = group_codes([groups, values, self._person[present]], len(present))
            groups, values, weights = groups[once], values[once], np.ones(len(once), np.int64)
        pairs, first = group_codes([groups, values], len(groups))
        return groups[first], values[first], np.bincount(pairs, weights).astype(np.int64)

    def classes(self, name: str, band: float | None = None) -> Ints:
        """Each combination's value as diversity counts it: by band, in any case, missing as -1."""
        return _classes(self.table[name], band)[self.table[name].codes]

    def _diverse_values(self, name: str, band: float | None, common: Sequence[str] = ()) -> Ints:
        column, aside = self.table[name], {value.casefold() for value in common}
        counted = self._somebody
        if aside:
            counted = (
                counted & np.array([v.casefold() not in aside for v in column.values])[column.codes]
            )
        return np.where(counted, self.classes(name, band), -1)

    def distinct_l(self, name: str, band: float | None = None, common: Sequence[str] = ()) -> Ints:
        """The number of different values; at most 1 where everyone shares one."""
        values = self._diverse_values(name, band, common)
        groups, _, people = self.holders(values)
        known = self._people_where(values >= 0)
        distinct = np.minimum(self._sum(groups), known)
        distinct[groups[people == known[groups]]] = 1
        return distinct

    def entropy_l(self, name: str, band: float | None = None) -> Floats:
        """The exponential of the values' entropy."""
        groups, _, people = self.holders(self._diverse_values(name, band))
        shares = people / self._sum(groups, people)[groups]
        return np.exp(np.bincount(groups, -shares * np.log(shares), len(self)))

    def recursive_c(self, name: str, l: int, band: float | None = None) -> Floats:
        """The commonest value's count over the sum of the counts from the l-th commonest on."""
        groups, _, people = self.holders(self._diverse_values(name, band))
        people = people[np.lexsort((-people, groups))]
        rank = np.arange(len(groups)) - np.searchsorted(groups, groups)
        top, tail = (self._sum(groups, people * part) for part in (rank == 0, rank >= l - 1))
        return np.where(tail > 0, top / np.maximum(tail, 1), np.inf)

    def shares(
        self, name: str, band: float | None, reference: "Groups", ordered: bool = False
    ) -> "_Shares":
        """A missing value is a value of its own here, as is each stray. They come last."""
        ours, theirs = self.table[name], reference.table[name]
        both = Column.from_texts("", [*ours.values, *theirs.values]).described(theirs.entry)
        both = both.as_measurement() if band or ordered else both
        words = np.where(both.blank, 0, 1 + alike(both))
        place = np.where(both.missing, len(both.values) + words, _classes(both, band))
        _, sample, place = np.unique(place, return_index=True, return_inverse=True)
        own, other = np.split(place[both.codes], [len(ours.values)])
        groups, values, people = self.holders(own[ours.codes])
        _, held, holders = reference.holders(other[theirs.codes], np.zeros_like(theirs.codes))
        whole = np.bincount(held, holders, len(sample)) / holders.sum()
        return _Shares(
            groups, values, people / self._sum(groups, people)[groups], whole, both, sample
        )

    def t(self, model: TCloseness, reference: "Groups | None" = None) -> Floats:
        """The earth mover's distance to this table's distribution, or to the reference's."""
        groups, values, shares, whole, both, sample = self.shares(
            model.column, None, reference or self, model.distance == "ordered"
        )
        distance = model.distance or ("equal" if both.kind == "text" else "ordered")
        if distance == "ordered":
            return self._ordered_distance(groups, values, shares, whole)
        levels = [np.arange(len(whole))]
        if distance == "hierarchical":
            levels += [level[sample] for level in _ancestors(both, model.hierarchy)[1:-1]]
        total = np.zeros(len(self))
        for node in levels:
            pairs, first = group_codes([groups, node[values]], len(groups))
            excess = np.bincount(pairs, shares) - np.bincount(node, whole)[node[values[first]]]
            total += np.bincount(groups[first], np.maximum(excess, 0), len(self))
        return total / len(levels)

    def _ordered_distance(self, groups: Ints, at: Ints, shares: Floats, whole: Floats) -> Floats:
        # A group's cumulative share is flat between its values, so each stretch is one look-up.
        cumulative = np.cumsum(whole)
        area = np.concatenate([[0], np.cumsum(cumulative)])
        starts = np.searchsorted(groups, np.arange(len(self)))
        # Taking 1 off at each new group keeps the running sum small, and so precise.
        height = np.cumsum(shares - np.isin(np.arange(len(groups)), starts[1:]))
        until = np.append(at[1:], 0)
        until[starts - 1] = len(whole)
        cross = np.clip(np.searchsorted(cumulative, height), at, until)
        gaps = height * (2 * cross - at - until) + area[at] + area[until] - 2 * area[cross]
        total: Floats = np.bincount(groups, gaps) + area[at[starts]]
        return total / max(len(whole) - 1, 1)

    def passes(self, model: Model, wholes: Sequence["Groups"] = ()) -> Bools:
        """Which groups meet a model. A relative one must hold beside each of the ``wholes``.

        By default that is this table alone.
        """
        wholes = wholes if wholes and model.relative else [self]
        return np.asarray(np.all([_passes(model, self, whole) for whole in wholes], axis=0))

    def without(self, failing: Ints) -> Bools:
        """True for every group but these."""
        return np.equal(self._sum(failing), 0)

    def guarded(self, model: m.OwnGuard) -> Bools:
        column, asked = self.table[model.column], self.table[model.levels].numbers
        known = ~column.missing[column.codes]
        people = self._people_where(known & self._somebody)
        safe = np.ones(len(self), bool)
        for level, node in enumerate(_ancestors(column, model.hierarchy)):
            nodes = np.where(known, node[column.codes], -1)
            groups, values, holders = self.holders(np.where(self._somebody, nodes, -1))
            width, crowded = len(column.values), holders * model.l > people[groups]
            exposed = np.isin(
                self.of_combination * width + nodes, (groups * width + values)[crowded]
            )
            safe[self.of_combination[exposed & known & (asked == level)]] = False
        return safe

    def _people_where(self, chosen: Bools) -> Ints:
        groups, _, people = self.holders(chosen.astype(np.int64) - 1)
        return self._sum(groups, people)

    def _sum(self, groups: Ints, weights: Ints | None = None) -> Ints:
        return np.bincount(groups, weights, len(self)).astype(np.int64)


@singledispatch
def _passes(model: Model, groups: Groups, whole: Groups) -> Bools:
    raise UsageError(f"{type(model).__name__} is no privacy model that Reticent can check.")


@_passes.register
def _(model: m.KAnonymity, groups: Groups, whole: Groups) -> Bools:
    return groups.people >= model.k


@_passes.register
def _diverse(model: m.Diversity, groups: Groups, whole: Groups) -> Bools:
    return groups.distinct_l(model.column, model.band, model.set_aside) >= model.l


@_passes.register
def _(model: m.EntropyDiversity, groups: Groups, whole: Groups) -> Bools:
    even = groups.entropy_l(model.column, model.band) >= model.l * (1 - ROUNDING)
    return _diverse(model, groups, whole) & even


@_passes.register
def _(model: m.RecursiveDiversity, groups: Groups, whole: Groups) -> Bools:
    even = groups.recursive_c(model.column, int(model.l), model.band) < model.c
    return _diverse(model, groups, whole) & even


@_passes.register
def _(model: TCloseness, groups: Groups, whole: Groups) -> Bools:
    return groups.t(model, whole) <= model.t + 100 * ROUNDING


@_passes.register
def _(model: m.ShareCap, groups: Groups, whole: Groups) -> Bools:
    found = groups.shares(model.column, model.band, whole)
    return groups.without(found.groups[found.rises > model.margin + ROUNDING])


@_passes.register
def _(model: m.BetaLikeness, groups: Groups, whole: Groups) -> Bools:
    found = groups.shares(model.column, None, whole)
    usual = found.whole[found.values]
    most = np.minimum(model.beta, -np.log(np.maximum(usual, ROUNDING)))
    return groups.without(found.groups[found.rises > most * usual + ROUNDING])


@_passes.register
def _(model: m.OwnK, groups: Groups, whole: Groups) -> Bools:
    short = groups.table[model.column].numbers > groups.people[groups.of_combination]
    return groups.without(groups.of_combination[short])


@_passes.register
def _(model: m.OwnGuard, groups: Groups, whole: Groups) -> Bools:
    return groups.guarded(model)


def _classes(column: Column, band: float | None) -> Ints:
    if band:
        column = column.as_measurement()
        same = np.unique(np.floor(column.value_numbers / band), return_inverse=True)[1]
    else:
        same = alike(column)
    return np.where(column.missing, -1, same)


def alike(column: Column) -> Ints:
    """A number for each value, equal for values that differ only in spelling."""
    if column.kind == "text":
        return Column.from_texts("", [value.casefold() for value in column.values]).codes
    same = np.unique(column.value_numbers, return_inverse=True)[1]
    if (strays := column.strays).any():
        words = Column("", arrow.select(column.dictionary, strays), None).coded.read_as("text")
        same[strays] = same.max() + 1 + alike(words)
    return same


def _ancestors(column: Column, hierarchy: Rows) -> list[Ints]:
    """For each level, each value's node. A value that the hierarchy lacks stands alone."""
    rows = {row[0].casefold(): row for row in hierarchy}
    height = len(hierarchy[0]) if hierarchy else 2
    names = [
        "" if gone else value.casefold()
        for value, gone in zip(column.values, column.missing, strict=True)
    ]
    return [
        Column.from_texts(
            "", [f"+{rows[name][level]}" if name in rows else f"-{name}" for name in names]
        ).codes
        for level in range(height - 1)
    ] + [np.zeros(len(names), np.int64)]


def breaches(groups: Groups, models: Sequence[Model], reference: Groups | None = None) -> list[str]:
    """One sentence for each model that some group breaks. None holds a value."""
    if not len(groups):
        return ["The table has no rows."]
    wholes = [groups, reference] if reference else []
    failing = [int((~groups.passes(model, wholes)).sum()) for model in models]
    return shortfalls(models, failing, len(groups))


def shortfalls(models: Sequence[Model], failing: Sequence[int], groups: int) -> list[str]:
    return [
        f"Not every group {model.statement()}: {count:,} of {groups:,} fall short."
        for model, count in zip(models, failing, strict=True)
        if count
    ]
