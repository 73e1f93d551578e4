"""From columns to axes: which labels a table shows, and under which of them each row falls."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from reticent.core.arrays import Bools, Ints
from reticent.core.errors import InputError
from reticent.core.findings import counted
from reticent.io.table import Column, Table, group_codes
from reticent.tabulation.io.axes import MISSING, OTHER, TOTAL, Axis, Trail, spell
from reticent.tabulation.io.hierarchies import Hierarchy


@dataclass(frozen=True)
class Labelling:
    """What decides the labels of a table."""

    #: A label that is not public needs so many people.
    min_count: int
    #: A variable's public labels in order, or None if all that occur may be shown.
    public: Mapping[str, Sequence[str] | None] = field(default_factory=dict)
    hierarchies: Mapping[str, Hierarchy] = field(default_factory=dict)
    #: Variables that are crossed with their neighbours even if they nest.
    crossed: Sequence[str] = ()


@dataclass(frozen=True)
class Amounts:
    """What each row adds to one figure."""

    #: In steps of the last decimal place, for the rows that are ``known``.
    steps: Ints
    known: Bools
    decimals: int
    #: False where the amounts had to be rounded to whole steps.
    exact: bool
    #: The summed column's own decimal places.
    places: int = 0
    #: The median amount that is not zero, where the rows are sums and so do not show it.
    median: int | None = None


@dataclass(frozen=True)
class Holders:
    """Who is behind the rows. Without either, each row is another person."""

    of_row: Ints | None = None
    #: In a table that is counted or condensed, how many people each row stands for.
    heads: Ints | None = None
    #: The one person whom all rows with a blank id are taken for.
    unnamed: int | None = None
    #: In a condensed table, each figure's amounts by its column.
    amounts: Mapping[str | None, Amounts] = field(default_factory=dict)

    def count(self, groups: Ints) -> Ints:
        """How many people each group surely has."""
        if self.of_row is None:
            return np.bincount(groups, self.heads).astype(np.int64)
        once = group_codes([groups, self.of_row], len(groups))[1]
        heads = 1 if self.heads is None else self.heads[once]
        named = np.where(self.of_row[once] != self.unnamed, heads, 0)
        return np.bincount(groups[once], named).astype(np.int64)


def labels_of(column: Column) -> list[str]:
    """For each of its values."""
    values = zip(column.values, column.blank.tolist(), strict=True)
    return [MISSING if blank else spell(value) for value, blank in values]


def nests(table: Table, names: Sequence[str], labelling: Labelling) -> list[list[str]]:
    """The variables in runs, the outermost first, in which each value has one parent."""
    apart = {*labelling.hierarchies, *labelling.crossed}
    apart |= {name for name, listed in labelling.public.items() if listed}
    runs: list[list[str]] = []
    for name in names:
        if not runs or name in apart or runs[-1][0] in apart:
            runs.append([name])
        elif _lies_in(table[name], table[runs[-1][-1]]):
            runs[-1].append(name)
        elif _lies_in(table[runs[-1][0]], table[name]):
            runs[-1].insert(0, name)
        else:
            runs.append([name])
    return runs


def _lies_in(inner: Column, outer: Column) -> bool:
    known = ~inner.blank[inner.codes]
    parents = np.zeros(len(inner.blank), np.int64)
    parents[inner.codes] = outer.codes
    agrees = (parents[inner.codes] == outer.codes)[known].all()
    return bool(agrees and len(set(parents[~inner.blank].tolist())) > 1)


def build_axis(
    table: Table, names: Sequence[str], holders: Holders, labelling: Labelling, notes: list[str]
) -> Axis:
    if hierarchy := labelling.hierarchies.get(names[0]):
        return _from_hierarchy(table[names[0]], hierarchy, notes)
    levels = [_shown(table[name], holders, labelling, notes) for name in names]
    if len(names) == 1:
        return Axis.from_leaves(names, ([label] for label in levels[0][0]))
    ranks = [rank[table[name].codes] for name, (_, rank) in zip(names, levels, strict=True)]
    rows = group_codes(ranks, len(table))[1].tolist()
    shown = [labels for labels, _ in levels]
    leaves = ([labels[r[row]] for labels, r in zip(shown, ranks, strict=True)] for row in rows)
    notes.append(
        f"{' in '.join(reversed(names))}: each label has one parent, so the table shows which. "
        f"If that is private, name {names[0]} in ``sensitive``."
    )
    return Axis.from_leaves(names, leaves)


def _shown(
    column: Column, holders: Holders, labelling: Labelling, notes: list[str]
) -> tuple[list[str], Ints]:
    """The labels in order, and each value's place among them. Rare or unlisted ones become one."""
    labels, listed = labels_of(column), labelling.public.get(column.name)
    if listed is None:
        least = 0 if column.name in labelling.public else labelling.min_count
        shown = (holders.count(column.codes) >= least) & ~column.blank
        order = np.argsort(column.value_numbers, kind="stable")
        listed = [labels[code] for code in order[shown[order]].tolist()]
    places = {label: place for place, label in enumerate(dict.fromkeys(listed))}
    texts = [label if label in places or label == MISSING else OTHER for label in labels]
    for label in (OTHER, MISSING):
        if label in texts:
            places.setdefault(label, len(places))
    if pooled := texts.count(OTHER) - labels.count(OTHER):
        notes.append(
            f"{column.name}: {counted(pooled, 'rare or unlisted label')} became {OTHER}. "
            "If anyone may know them, name the column in ``public_labels``."
        )
    if any(label.endswith(" (category)") and spell(label) != label for label in places):
        notes.append(f"{column.name} has a value called {TOTAL}, shown as '{spell(TOTAL)}'.")
    return list(places), np.array([places[text] for text in texts])


def _from_hierarchy(column: Column, hierarchy: Hierarchy, notes: list[str]) -> Axis:
    """The branches that hold a row."""
    labels = set(labels_of(column))
    held = [trail for label, trail in hierarchy.items() if trail and label in labels]
    if not held:
        raise InputError(
            f"No value of {column.name} is in its hierarchy. Check that both use the same codes."
        )
    inner = {trail[:depth] for trail in held for depth in range(len(trail))}
    leaves = [(*trail, _own_rows(trail)) if trail in inner else trail for trail in held]
    if unlisted := labels - {trail[-1] for trail in held} - {MISSING}:
        leaves.append((OTHER,))
        notes.append(
            f"{column.name}: {counted(len(unlisted), 'label')} that its hierarchy lacks became "
            f"{OTHER}."
        )
    notes.append(f"The labels in the hierarchy of {column.name} are shown however rare they are.")
    if MISSING in labels:
        leaves.append((MISSING,))
    return Axis.from_leaves([column.name], leaves)


def _own_rows(trail: Trail) -> str:
    """The label for rows that are coded no finer than a subtotal."""
    return f"{trail[-1]} (unspecified)"


def place_rows(table: Table, axis: Axis, hierarchies: Mapping[str, Hierarchy]) -> Ints:
    """Each row's leaf, or -1 where the axis has none for it."""
    columns = [table[name] for name in table.find(axis.columns, "The table")]
    labels = [labels_of(column) for column in columns]
    if len(columns) == 1:
        leaves = _leaves_of(labels[0], axis, hierarchies.get(columns[0].name, {}))
        return np.array(leaves)[columns[0].codes]
    of_row, first = group_codes([column.codes for column in columns], len(table))
    values = zip(*(column.codes[first].tolist() for column in columns), strict=True)
    ends = set(axis.leaves.tolist())
    leaves = []
    for codes in values:
        node = axis.root
        for level, code in zip(labels, codes, strict=True):
            if node >= 0 and node not in ends:
                trail = axis.trails[node]
                node = axis.nodes.get((*trail, level[code]), axis.nodes.get((*trail, OTHER), -1))
        leaves.append(node)
    return np.array(leaves)[of_row]


def _leaves_of(labels: Sequence[str], axis: Axis, hierarchy: Hierarchy) -> list[int]:
    """A table may stop at a coarser level than the rows do."""
    leaves = {axis.trails[leaf][-1]: leaf for leaf in axis.leaves.tolist()}
    found = []
    for label in labels:
        choices = label, _own_rows((label,)), *reversed(hierarchy.get(label, ())), OTHER
        found.append(next((leaves[choice] for choice in choices if choice in leaves), -1))
    return found
