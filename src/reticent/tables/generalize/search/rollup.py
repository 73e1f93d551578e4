"""Score one full-domain generalization, rolling its classes up from a finer one in a cache.

A class is known by the sum of its nodes' random 64-bit marks, so any number of columns fits one
word. Two classes could collide, about once in 2^64 pairs; the verifier would catch the harm.
"""

import math
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Array, Floats, Ints, Words
from reticent.core.kernels import leading_zeros, lean
from reticent.tables.generalize.search.counters import closed_under_union, has_closeness, spare_copy
from reticent.tables.generalize.search.problem import Problem
from reticent.tables.generalize.search.tally import (
    FAILS,
    HOPELESS,
    IN,
    PASSES,
    Bag,
    Rules,
    Tally,
    add,
    clear,
    judge,
    new_bag,
    refer_to,
)

CACHE_BYTES = 200 << 20
CACHE_SLOTS = 20
#: Why a generalization is rolled up: to score it, to roll others up from it, or to apply it.
CANDIDATE, SOURCE, FINAL = range(3)


class Space(NamedTuple):
    #: Each column's node for each combination, numbered across columns.
    nodes: Ints
    #: For each level and node, its ancestor's mark and loss.
    marks: Words
    losses: Floats
    #: For each column and level, the mean loss with nothing suppressed.
    plain_loss: Floats
    worst_loss: Floats
    #: For each column, its levels and its values.
    heights: Ints
    values: Ints
    weights: Floats
    rows: int
    suppress: int
    discernibility: bool
    #: Whether any failure rules out every finer generalization too.
    monotone: bool
    closeness: bool


class Cache(NamedTuple):
    """Each slot holds the classes of one generalization. Slot 0 holds the combinations."""

    levels: Ints
    size: Ints
    used: Ints
    key: Words
    #: One combination of each class.
    sample: Ints
    rows: Ints
    people: Ints
    start: Ints
    counter: Ints
    weight: Ints


class Scratch(NamedTuple):
    keys: Words
    known: Words
    table: Array
    #: The class of each entry of the source, and the entries of each class as a linked list.
    into: Ints
    head: Ints
    next: Ints
    verdict: Array
    #: The work done so far, in entries read.
    clock: Ints
    bag: Bag
    own_rules: Rules


def prepare(problem: Problem, discernibility: bool) -> tuple[Space, Cache, Scratch]:
    tally, rules = problem.counters
    trees = list(problem.hierarchies.values())
    size, entries, height = len(tally.rows), len(tally.counter), max(h.height for h in trees)
    offsets = np.cumsum([0, *(tree.root + 1 for tree in trees)])
    above = np.hstack([t.ancestors(height) + at for t, at in zip(trees, offsets, strict=False)])
    marks = _scramble(np.arange(1, offsets[-1] + 1, dtype=np.uint64))
    losses = np.concatenate([tree.loss for tree in trees])[above]
    nodes = problem.nodes + offsets[:-1, None].astype(np.int32)
    keys, rows_under = np.zeros(size, np.uint64), np.zeros(offsets[-1], np.int64)
    _sum_up(nodes, tally.rows, marks, keys, rows_under)
    space = Space(
        nodes=nodes,
        marks=np.ascontiguousarray(marks[above]),
        losses=np.ascontiguousarray(losses),
        plain_loss=np.add.reduceat(losses * rows_under, offsets[:-1], axis=1).T.copy()
        / problem.rows,
        worst_loss=np.maximum.reduceat(
            np.where(rows_under > 0, losses, 0), offsets[:-1], axis=1
        ).T.copy(),
        heights=np.array([tree.height for tree in trees]),
        values=np.array([len(tree.leaves) for tree in trees]),
        weights=problem.weights,
        rows=problem.rows,
        suppress=min(problem.suppress, problem.rows - 1),
        discernibility=discernibility,
        monotone=problem.suppress == 0 and closed_under_union(rules),
        closeness=has_closeness(rules),
    )
    slots = min(max(CACHE_BYTES // (24 * size + 8 * entries), 4), CACHE_SLOTS)
    cache = Cache(
        np.zeros((slots, len(trees)), np.int64),
        np.zeros(slots, np.int64),
        np.zeros(slots, np.int64),
        np.empty((slots, size), np.uint64),
        np.empty((slots, size), np.int32),
        *(np.empty((slots, len(part)), np.int32) for part in tally),
    )
    cache.size[0], cache.key[0], cache.sample[0] = size, keys, np.arange(size)
    for stored, part in zip(cache[-len(tally) :], tally, strict=True):
        stored[0] = part
    into, head, following = np.empty((3, size), np.int32)
    scratch = Scratch(
        keys=np.empty(size, np.uint64),
        known=np.empty(size + 1, np.uint64),
        table=np.empty(4 << size.bit_length(), np.uint32),
        into=into,
        head=head,
        next=following,
        verdict=np.empty(size, np.int8),
        clock=np.zeros(1, np.int64),
        bag=new_bag(rules),
        own_rules=spare_copy(rules),
    )
    return space, cache, scratch


@lean
def _sum_up(nodes: Ints, rows: Ints, marks: Words, keys: Words, rows_under: Ints) -> None:
    for column in range(len(nodes)):
        for entry in range(len(keys)):
            node = np.uint32(nodes[column, entry])
            keys[entry] += marks[node]
            rows_under[node] += rows[entry]


def _scramble(words: Words) -> Words:
    """Well-mixed words. They protect nothing, so they are the same in every run."""
    for _ in range(3):
        words = words * np.uint64(0x9E3779B97F4A7C15)
        words ^= words >> np.uint64(29)
    return words


@lean
def evaluate(
    space: Space, cache: Cache, scratch: Scratch, rules: Rules, levels: Ints, purpose: int
) -> tuple[float, int, float]:
    """The score (infinite if infeasible), the rows that any finer one must suppress, and a floor
    under the discernibility of any coarser one.

    After ``FINAL``, ``scratch.verdict[scratch.into]`` is each combination's verdict.
    """
    source, slot = _choose_slots(cache, levels, purpose == FINAL)
    _roll_up(space, cache, scratch, levels, source, slot)
    scratch.clock[0] += cache.size[source] + 4 * cache.start[source, cache.size[source]] + 50
    cache.used[source] = cache.used[slot] = scratch.clock[0]
    verdict, rows = scratch.verdict, cache.rows[slot]
    for group in range(cache.size[slot]):
        verdict[group] = HOPELESS if cache.people[slot, group] < rules.k else PASSES
    cache.start[slot, cache.size[slot]], complete = 0, True
    if cache.start[0, cache.size[0]]:
        # Once failures that say nothing of finer ones pass the limit, no more is to be learned.
        patience = space.suppress if purpose == CANDIDATE and not space.monotone else space.rows
        complete = _merge_counters(cache, scratch, rules, source, slot, patience)
    suppressed = certain = floor = 0
    for group in range(cache.size[slot]):
        size = rows[group]
        suppressed += 0 if verdict[group] == PASSES else size
        certain += size if verdict[group] == HOPELESS else 0
        floor += size * max(size, rules.k)
    certain = suppressed if space.monotone else certain
    if space.closeness and 0 < suppressed <= space.suppress:
        suppressed = _settle(space, cache, scratch, slot, suppressed)
    score = math.inf if suppressed > space.suppress else _score(space, cache, verdict, slot)
    if not complete:
        cache.size[slot] = 0
    return score, certain, float(floor)


@lean
def _choose_slots(cache: Cache, levels: Ints, base: bool) -> tuple[int, int]:
    """The smallest finer slot to read, and the stalest other one to write."""
    source = stalest = 0
    for slot in range(1, len(cache.size)):
        finer = not base and 0 < cache.size[slot] < cache.size[source]
        for column in range(len(levels) * finer):
            finer &= cache.levels[slot, column] <= levels[column]
        if finer:
            source = slot
    for slot in range(1, len(cache.size)):
        if slot != source and (stalest == 0 or cache.used[slot] < cache.used[stalest]):
            stalest = slot
    return source, stalest


@lean
def _roll_up(
    space: Space, cache: Cache, scratch: Scratch, levels: Ints, source: int, slot: int
) -> None:
    size, keys, sample = cache.size[source], scratch.keys, cache.sample[source]
    current = cache.key[source]
    for column in range(len(levels)):
        cache.levels[slot, column] = levels[column]
        if levels[column] != cache.levels[source, column]:
            new, old = space.marks[levels[column]], space.marks[cache.levels[source, column]]
            nodes = space.nodes[column]
            for entry in range(size):
                node = np.uint32(nodes[np.uint32(sample[entry])])
                keys[entry] = current[entry] + new[node] - old[node]
            current = keys
    shift = np.uint64(leading_zeros(np.uint64(size)) - 2)
    mask, table, into = ~np.uint64(0) >> shift, scratch.table, scratch.into
    for place in range(np.int64(mask) + 1):
        table[place] = 0
    # Classes count from 1 in the table, and ``known[0]`` makes an empty place look like a match.
    # So the loop has no branch that the processor could mispredict.
    known, samples, classes = scratch.known, cache.sample[slot], np.uint32(0)
    for entry in range(size):
        key = known[0] = current[entry]
        place = key >> shift
        while known[table[place]] != key:
            place = (place + np.uint64(1)) & mask
        new = np.uint32(table[place] == 0)
        classes = np.uint32(classes + new)
        group = table[place] = np.uint32(table[place] + new * classes)
        known[group], into[entry] = key, group - 1
    cache.size[slot] = classes
    rows, people = cache.rows[slot], cache.people[slot]
    for n in range(classes):
        cache.key[slot, n], rows[n], people[n] = known[n + 1], 0, 0
    finer_rows, finer_people = cache.rows[source], cache.people[source]
    for entry in range(size):
        home = np.uint32(into[entry])
        samples[home] = sample[entry]
        rows[home] += finer_rows[entry]
        people[home] += finer_people[entry]


@lean
def _tally(cache: Cache, slot: int) -> Tally:
    return Tally(
        cache.rows[slot],
        cache.people[slot],
        cache.start[slot],
        cache.counter[slot],
        cache.weight[slot],
    )


@lean
def _merge_counters(
    cache: Cache, scratch: Scratch, rules: Rules, source: int, slot: int, patience: int
) -> bool:
    bag, head, finer, merged = scratch.bag, scratch.head, _tally(cache, source), _tally(cache, slot)
    for group in range(cache.size[slot]):
        head[group] = -1
    for entry in range(cache.size[source]):
        scratch.next[entry], head[scratch.into[entry]] = head[scratch.into[entry]], entry
    counters, written = len(rules.whole), 0
    for group in range(cache.size[slot]):
        clear(bag)
        entry = head[group]
        while entry >= 0:
            add(bag, rules, finer, entry, IN)
            entry = scratch.next[entry]
        scratch.verdict[group] = judge(bag, rules)
        if scratch.verdict[group] == FAILS:
            patience -= merged.rows[group]
        if patience < 0:
            return False
        # Tokens are stored, so they must not be counted in their parents as well.
        for n in range(bag.totals[0] if len(rules.parent) else 0):
            if bag.touched[n] >= counters:
                bag.counts[rules.parent[bag.touched[n] - counters]] -= 1
        merged.start[group] = written
        for n in range(bag.totals[0]):
            count = bag.counts[bag.touched[n]]
            if count:
                merged.counter[written], merged.weight[written] = bag.touched[n], count
                written += 1
    merged.start[cache.size[slot]] = written
    return True


@lean
def _settle(space: Space, cache: Cache, scratch: Scratch, slot: int, suppressed: int) -> int:
    """Suppress further until closeness also holds against the rows that remain."""
    bag, rules, classes, before = scratch.bag, scratch.own_rules, _tally(cache, slot), 0
    while before < suppressed <= space.suppress:
        before = suppressed
        clear(bag)
        for group in range(cache.size[slot]):
            if scratch.verdict[group] == PASSES:
                add(bag, rules, classes, group, IN)
        refer_to(bag, rules)
        for group in range(cache.size[slot]):
            if scratch.verdict[group] == PASSES:
                clear(bag)
                add(bag, rules, classes, group, IN)
                scratch.verdict[group] = judge(bag, rules)
                if scratch.verdict[group] != PASSES:
                    suppressed += classes.rows[group]
    return suppressed


@lean
def _score(space: Space, cache: Cache, verdict: Array, slot: int) -> float:
    """Discernibility, or the logarithm of 1 plus the loss."""
    rows, score = cache.rows[slot], 0.0
    if space.discernibility:
        for group in range(cache.size[slot]):
            score += float(rows[group]) * (rows[group] if verdict[group] == PASSES else space.rows)
        return score
    for column in range(len(space.heights)):
        level, extra = cache.levels[slot, column], 0.0
        for group in range(cache.size[slot]):
            if verdict[group] != PASSES:
                node = space.nodes[column, cache.sample[slot, group]]
                extra += rows[group] * (1 - space.losses[level, node])
        loss = space.plain_loss[column, level] + extra / space.rows
        score += space.weights[column] * math.log1p(loss)
    return score
