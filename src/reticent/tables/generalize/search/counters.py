"""Turn privacy models and grouped counts into the counters and rules that the searches test."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Floats, Ints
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
    counts: Counts, models: Sequence[m.Model], person: str | None, whole: Mapping[str, Column]
) -> tuple[t.Tally, t.Rules]:
    """One unit for each distinct combination."""
    size = len(counts.rows)
    rules = [
        _rule(model, counts.distinct, person, whole)
        for model in models
        if not isinstance(model, m.KAnonymity)
    ]
    edges = np.cumsum([t.PEOPLE + 1, *(len(rule.numbers) + 1 for rule in rules)])
    feeds = [
        np.where(feed < 0, -1, feed + low)
        for rule, low in zip(rules, edges, strict=False)
        for feed in rule.feeds
    ]
    people, weights, parent = counts.rows, counts.rows, np.zeros(0, np.int64)
    if person:
        owner = counts.distinct[person].codes
        several = np.bincount(owner)[owner] > 1
        people, weights = (~several).astype(np.int64), np.ones(size, np.int64)
        feeds.append(np.where(several, t.PEOPLE, -1))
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
        max((model.k for model in models if isinstance(model, m.KAnonymity)), default=1),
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


def has_closeness(rules: t.Rules) -> bool:
    return any(kind in (t.EQUAL, t.ORDERED) for kind in rules.table[:, 0])


def closed_under_union(rules: t.Rules) -> bool:
    """Whether groups that pass always make a group that passes."""
    return not len(rules.table) or not (len(rules.parent) or t.GUARD in rules.table[:, 0])


def spare_copy(rules: t.Rules) -> t.Rules:
    """Rules that ``refer_to`` may change."""
    mutable = ("whole", "below", "area", "rank")
    return rules._replace(**{name: getattr(rules, name).copy() for name in mutable})


def _rule(model: m.Model, table: Table, person: str | None, whole: Mapping[str, Column]) -> _Rule:
    if isinstance(model, m.Diversity):
        rule = _diversity(model, table[model.column])
        return rule if person else rule._replace(feeds=rule.feeds[:1])
    if isinstance(model, m.TCloseness):
        if model.column in whole:
            return _closeness_to(model, table[model.column], whole[model.column])
        return _closeness(model, table[model.column])
    if isinstance(model, m.OwnGuard):
        return _guard(model, table[model.column], table[model.levels])
    assert isinstance(model, m.OwnK)
    column = table[model.column]
    return _Rule(t.OWN_K, (0, 0), np.nan_to_num(column.value_numbers), [column.codes])


def _ranks(column: Column, band: float | None = None) -> tuple[Ints, int]:
    """Each value's place in order, shared by spellings of one value; missing ones come last."""
    keys: list[tuple[bool, float | str]] = [
        (True, 0)
        if gone
        else (
            False,
            text.casefold() if column.kind == "text" else math.floor(x / band) if band else x,
        )
        for text, x, gone in zip(
            column.values, column.value_numbers.tolist(), column.missing.tolist(), strict=True
        )
    ]
    place = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return np.array([place[key] for key in keys]), len(place)


def _diversity(model: m.Diversity, column: Column) -> _Rule:
    ranks, count = _ranks(column, model.band)
    feeds = [np.where(column.missing, -1, feed)[column.codes] for feed in (ranks, count)]
    if isinstance(model, m.RecursiveDiversity):
        return _Rule(t.RECURSIVE, (model.l, model.c), np.zeros(count), feeds)
    kind = t.ENTROPY if isinstance(model, m.EntropyDiversity) else t.DISTINCT
    return _Rule(kind, (model.l, 0), np.zeros(count), feeds)


def _closeness(model: m.TCloseness, column: Column) -> _Rule:
    ranks, count = _ranks(column)
    feeds = [ranks[column.codes]]
    if model.distance == "hierarchical":
        # That distance is the mean of the equal distances on each level below the top.
        hierarchy = listed_hierarchy(model.hierarchy, column)
        leaf = hierarchy.leaf_of_value[np.unique(ranks, return_index=True)[1]][feeds[0]]
        feeds += [count + path[leaf] for path in hierarchy.paths[1:-1]]
        count += hierarchy.root
    kind = t.ORDERED if model.distance == "ordered" else t.EQUAL
    return _Rule(kind, (model.t, 0), np.zeros(count), feeds)


def _closeness_to(model: m.TCloseness, column: Column, whole: Column) -> _Rule:
    """The whole table's values are numbered together with the part's, as rows after them."""
    codes = np.append(column.codes, len(column.values) + np.arange(len(whole.values)))
    rule = _closeness(model, Column.from_codes("", [*column.values, *whole.values], codes))
    size, width = len(column), len(rule.numbers)
    people = np.sum([np.bincount(feed[size:], whole.counts, width) for feed in rule.feeds], axis=0)
    return rule._replace(feeds=[feed[:size] for feed in rule.feeds], whole=people)


def _guard(model: m.OwnGuard, column: Column, levels: Column) -> _Rule:
    hierarchy = listed_hierarchy(model.hierarchy, column)
    nodes, leaf = hierarchy.root + 1, hierarchy.leaf_of_value[column.codes]
    asked = np.nan_to_num(levels.numbers, nan=-1).astype(np.int64)
    demand = np.where(asked < 0, -1, hierarchy.paths[asked, leaf])
    feeds = [demand, *(nodes + path[leaf] for path in hierarchy.paths[:-1]), 2 * nodes]
    known = ~column.missing[column.codes]
    return _Rule(
        t.GUARD, (model.l, 0), np.zeros(2 * nodes), [np.where(known, f, -1) for f in feeds]
    )
