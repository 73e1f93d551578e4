"""Turn privacy models and grouped counts into the counters and rules that the searches test."""

import math
from collections.abc import Mapping, Sequence
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Bools, Floats, Ints
from reticent.io.table import Column, Counts, Table, group_codes
from reticent.privacy import models as m
from reticent.privacy.listed import listed_hierarchy
from reticent.tables.generalize.search import tally as t


class _Rule(NamedTuple):
    kind: int
    limits: tuple[float, float]
    #: What each counter stands for, where that is a number.
    numbers: Floats
    #: Each array gives every combination one counter, or -1. The total follows the last counter.
    feeds: list[Ints]
    #: For closeness to a larger table: its people at each counter.
    whole: Ints | None = None


def build_counters(
    counts: Counts, models: Sequence[m.Model], person: str | None, whole: Mapping[m.Model, Column]
) -> tuple[t.Tally, t.Rules]:
    """One unit for each distinct combination."""
    size = len(counts.rows)
    # Every test begins with k, which needs no counter.
    rules = [
        _beside(model, counts.distinct, whole[model])
        if model in whole
        else _rule(model, counts.distinct, person)
        for model in models
        if model.columns
    ]
    nobody = np.zeros(size, bool)
    if person:
        nobody = counts.distinct[person].blank[counts.distinct[person].codes]
        rules = [_without(nobody, rule) for rule in rules]
    edges = np.cumsum([t.PEOPLE + 1, *(len(rule.numbers) + 1 for rule in rules)])
    feeds = [
        np.where(feed < 0, -1, feed + low)
        for rule, low in zip(rules, edges, strict=False)
        for feed in rule.feeds
    ]
    people, weights, parent = counts.rows, counts.rows, np.zeros(0, np.int64)
    if person:
        owner = counts.distinct[person].codes
        several = (np.bincount(owner)[owner] > 1) | nobody
        people, weights = (~several).astype(np.int64), np.ones(size, np.int64)
        feeds.append(np.where(several & ~nobody, t.PEOPLE, -1))
        leaves = [
            rule.feeds[0] if rule.kind == t.EQUAL else None for rule in rules for _ in rule.feeds
        ]
        for feed, leaf in zip(feeds, [*leaves, None], strict=True):
            shared = np.flatnonzero(several & (feed >= 0))
            # Under closeness, a person with two values of one class counts twice towards it.
            what = feed if leaf is None else leaf
            token, first = group_codes([owner[shared], what[shared]], len(shared))
            token, parent = token + edges[-1] + len(parent), np.append(parent, feed[shared][first])
            feed[shared] = token
    grid = np.array(feeds, np.int32).reshape(len(feeds), size).T
    entries = (grid >= 0).sum(axis=1)
    tally = t.Tally(
        counts.rows.astype(np.int32),
        people.astype(np.int32),
        np.append(0, np.cumsum(entries)).astype(np.int32),
        grid[grid >= 0],
        np.repeat(weights, entries).astype(np.int32),
    )
    table = [(rule.kind, edges[n], edges[n + 1] - 1) for n, rule in enumerate(rules)]
    built = t.Rules(
        m.least_people(models),
        np.array(table, np.int64).reshape(-1, 3),
        np.array([rule.limits for rule in rules], np.float64).reshape(-1, 2),
        np.concatenate([[0.0], *(np.append(rule.numbers, 0) for rule in rules)]),
        below=np.zeros(edges[-1]),
        area=np.zeros(edges[-1]),
        rank=np.zeros(edges[-1]),
        parent=parent.astype(np.int32),
    )
    if has_closeness(built):
        bag = t.new_bag(built)
        t.fill(bag, built, tally, np.arange(size, dtype=np.int32))
        for rule, low in zip(rules, edges, strict=False):
            if rule.whole is not None:
                bag.counts[low : low + len(rule.whole)] = rule.whole
        t.refer_to(bag, built)
    return tally, built


def _without(nobody: Bools, rule: _Rule) -> _Rule:
    """A row with a blank id may be a member's own, so it makes demands and meets none.

    A distribution is compared as it is released, with all such rows as one more person's.
    """
    if rule.kind >= t.EQUAL or rule.kind == t.OWN_K:
        return rule
    demands = 1 if rule.kind == t.GUARD else 0
    counted = [np.where(nobody, -1, feed) for feed in rule.feeds[demands:]]
    return rule._replace(feeds=[*rule.feeds[:demands], *counted])


def has_closeness(rules: t.Rules) -> bool:
    """Whether some rule compares a group with the whole table."""
    return bool((rules.table[:, 0] >= t.EQUAL).any())


def closed_under_union(rules: t.Rules) -> bool:
    """Whether groups that pass always make a group that passes."""
    return not len(rules.table) or not (len(rules.parent) or t.GUARD in rules.table[:, 0])


def spare_copy(rules: t.Rules) -> t.Rules:
    """Rules that ``refer_to`` may change."""
    mutable = ("whole", "below", "area", "rank")
    return rules._replace(**{name: getattr(rules, name).copy() for name in mutable})


def _ranks(column: Column, band: float | None = None) -> tuple[Ints, int]:
    """Each value's place in order, shared by spellings of one value; missing ones come last."""
    keys: list[tuple[bool, float | str]] = [
        (True, "" if blank else text.casefold())
        if gone
        else (
            False,
            text.casefold() if column.kind == "text" else math.floor(x / band) if band else x,
        )
        for text, x, gone, blank in zip(
            column.values,
            column.value_numbers.tolist(),
            column.missing.tolist(),
            column.blank.tolist(),
            strict=True,
        )
    ]
    place = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return np.array([place[key] for key in keys]), len(place)


@singledispatch
def _rule(model: m.Model, table: Table, person: str | None) -> _Rule:
    raise NotImplementedError


def _diversity(kind: int, model: m.Diversity, c: float, table: Table, person: str | None) -> _Rule:
    column = table[model.column]
    ranks, count = _ranks(column, model.band)
    # The total needs a counter of its own only where people may hold several values.
    counters: list[Ints | int] = [ranks, count] if person else [ranks]
    skipped = column.missing
    if aside := {value.casefold() for value in model.set_aside}:
        skipped = skipped | np.array([value.casefold() in aside for value in column.values])
    feeds = [np.where(skipped, -1, counter)[column.codes] for counter in counters]
    return _Rule(kind=kind, limits=(model.l, c), numbers=np.zeros(count), feeds=feeds)


@_rule.register
def _(model: m.DistinctDiversity, table: Table, person: str | None) -> _Rule:
    return _diversity(t.DISTINCT, model, 0, table, person)


@_rule.register
def _(model: m.EntropyDiversity, table: Table, person: str | None) -> _Rule:
    return _diversity(t.ENTROPY, model, 0, table, person)


@_rule.register
def _(model: m.RecursiveDiversity, table: Table, person: str | None) -> _Rule:
    return _diversity(t.RECURSIVE, model, model.c, table, person)


@_rule.register
def _(model: m.OwnK, table: Table, person: str | None) -> _Rule:
    column = table[model.column]
    return _Rule(
        kind=t.OWN_K,
        limits=(0, 0),
        numbers=np.nan_to_num(column.value_numbers),
        feeds=[column.codes],
    )


@_rule.register
def _(model: m.TCloseness, table: Table, person: str | None) -> _Rule:
    column = table[model.column]
    ranks, count = _ranks(column)
    feeds = [ranks[column.codes]]
    if model.distance == "hierarchical":
        # That distance is the mean of the equal distances on each level below the top.
        hierarchy = listed_hierarchy(model.hierarchy, column)
        leaf = hierarchy.leaf_of_value[np.unique(ranks, return_index=True)[1]][feeds[0]]
        feeds += [count + path[leaf] for path in hierarchy.paths[1:-1]]
        count += hierarchy.root
    kind = t.ORDERED if model.distance == "ordered" else t.EQUAL
    return _Rule(kind=kind, limits=(model.t, 0), numbers=np.zeros(count), feeds=feeds)


@_rule.register
def _(model: m.ShareCap, table: Table, person: str | None) -> _Rule:
    return _each_share(t.CAP, model.margin, table[model.column], model.band)


@_rule.register
def _(model: m.BetaLikeness, table: Table, person: str | None) -> _Rule:
    return _each_share(t.LIKENESS, model.beta, table[model.column])


def _each_share(kind: int, limit: float, column: Column, band: float | None = None) -> _Rule:
    ranks, count = _ranks(column, band)
    return _Rule(kind=kind, limits=(limit, 0), numbers=np.zeros(count), feeds=[ranks[column.codes]])


def _beside(model: m.Model, table: Table, whole: Column) -> _Rule:
    """The whole table's values are numbered together with the part's, as rows after them."""
    column = table[whole.name]
    codes = np.append(column.codes, len(column.values) + np.arange(len(whole.values)))
    both = Column.from_codes(whole.name, [*column.values, *whole.values], codes)
    rule = _rule(model, Table([both]), None)
    size, width = len(column), len(rule.numbers)
    people = np.sum([np.bincount(feed[size:], whole.counts, width) for feed in rule.feeds], axis=0)
    return rule._replace(feeds=[feed[:size] for feed in rule.feeds], whole=people)


@_rule.register
def _(model: m.OwnGuard, table: Table, person: str | None) -> _Rule:
    column, levels = table[model.column], table[model.levels]
    hierarchy = listed_hierarchy(model.hierarchy, column)
    nodes, leaf = hierarchy.root + 1, hierarchy.leaf_of_value[column.codes]
    asked = np.nan_to_num(levels.numbers, nan=-1).astype(np.int64)
    demand = np.where(asked < 0, -1, hierarchy.paths[asked, leaf])
    feeds = [demand, *(nodes + path[leaf] for path in hierarchy.paths[:-1]), 2 * nodes]
    known = ~column.missing[column.codes]
    return _Rule(
        kind=t.GUARD,
        limits=(model.l, 0),
        numbers=np.zeros(2 * nodes),
        feeds=[np.where(known, f, -1) for f in feeds],
    )
