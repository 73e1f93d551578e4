"""Privacy models as the searches test them: counters that add up as units join a group.

A unit adds to a few counters: one for each sensitive value that it holds, for example. A person
with several rows adds to a token instead, and a token counts once towards its parent counter
however many of the person's rows are in the group. So every counter counts people.
"""

import math
from typing import NamedTuple

import numpy as np

from reticent.core.arrays import Floats, Ints, Words
from reticent.core.kernels import inline, lean, trailing_zeros

#: A group passes, fails, or fails in a way that every part of it does too.
PASSES, FAILS, HOPELESS = range(3)
#: The kinds of rule. Those from ``EQUAL`` on compare a group with the whole table.
DISTINCT, ENTROPY, RECURSIVE, OWN_K, GUARD, EQUAL, ORDERED, CAP, LIKENESS = range(9)
#: The counter of people with several rows.
PEOPLE = 0
IN, OUT = 1, -1
_ROUNDING = 1e-12


class Tally(NamedTuple):
    """Unit ``u`` adds ``weight[e]`` to ``counter[e]`` for ``e`` from ``start[u]`` to the next."""

    rows: Ints
    #: People with no other row.
    people: Ints
    start: Ints
    counter: Ints
    weight: Ints


class Rules(NamedTuple):
    k: int
    #: For each rule: its kind, and the range of its counters. The one after them is its total.
    table: Ints
    #: For each rule: l or t, and c.
    limits: Floats
    #: For each counter that is no token, the people in the whole table, or the k that it asks for.
    whole: Floats
    #: For ordered distance: the running sum of ``whole``; and over the values that somebody
    #: holds, the running sum of that and their running count.
    below: Floats
    area: Floats
    rank: Floats
    #: Each token's counter. Tokens are numbered after the counters.
    parent: Ints


class Bag(NamedTuple):
    """One group's counters. Work is in proportion to those touched."""

    counts: Ints
    touched: Ints
    marks: Words
    #: How many counters are touched, and the people with no other row.
    totals: Ints
    largest: Ints


def new_bag(rules: Rules) -> Bag:
    size = len(rules.whole) + len(rules.parent)
    return Bag(
        counts=np.zeros(size, np.int64),
        touched=np.zeros(size, np.int32),
        marks=np.zeros(size // 64 + 1, np.uint64),
        totals=np.zeros(2, np.int64),
        largest=np.zeros(len(rules.whole), np.int64),
    )


@inline
def clear(bag: Bag) -> None:
    for n in range(bag.totals[0]):
        counter = bag.touched[n]
        bag.counts[counter] = 0
        bag.marks[counter >> 6] = 0
    bag.totals[0] = bag.totals[1] = 0


@inline
def add(bag: Bag, rules: Rules, tally: Tally, unit: int, sign: int) -> None:
    """Put a unit in the bag, or take it out: ``sign`` is ``IN`` or ``OUT``."""
    bag.totals[1] += sign * tally.people[unit]
    counters = len(rules.whole)
    for entry in range(tally.start[unit], tally.start[unit + 1]):
        counter, change = np.int64(tally.counter[entry]), sign * tally.weight[entry]
        while change:
            bit = np.uint64(1) << np.uint64(counter & 63)
            if not bag.marks[counter >> 6] & bit:
                bag.marks[counter >> 6] |= bit
                bag.touched[bag.totals[0]] = counter
                bag.totals[0] += 1
            before = bag.counts[counter]
            bag.counts[counter] = before + change
            if counter < counters:
                break
            change = np.int64(before + change > 0) - np.int64(before > 0)
            counter = np.int64(rules.parent[counter - counters])


@inline
def people_in(bag: Bag) -> int:
    return int(bag.totals[1] + bag.counts[PEOPLE])


@lean
def judge(bag: Bag, rules: Rules) -> int:
    people = people_in(bag)
    if people < rules.k:
        return HOPELESS
    worst = PASSES
    for rule in range(len(rules.table)):
        kind, low, high = rules.table[rule, 0], rules.table[rule, 1], rules.table[rule, 2]
        limit = rules.limits[rule, 0]
        if kind <= RECURSIVE:
            worst = max(worst, _diversity(bag, kind, low, high, limit, rules.limits[rule, 1]))
        elif EQUAL <= kind <= ORDERED:
            if distance(bag, rules, rule) > limit + _ROUNDING:
                worst = max(worst, FAILS)
        elif kind >= CAP:
            if not _shares_low(bag, rules, rule):
                worst = max(worst, FAILS)
        elif not _personal(bag, rules, rule, people):
            worst = max(worst, FAILS)
    return worst


@lean
def _diversity(bag: Bag, kind: int, low: int, high: int, l: float, c: float) -> int:
    distinct, total, top, information = 0, 0, 0, 0.0
    for n in range(bag.totals[0]):
        counter = bag.touched[n]
        count = bag.counts[counter]
        if low <= counter < high and count > 0:
            bag.largest[distinct] = count
            distinct, total, top = distinct + 1, total + count, max(top, count)
            if kind == ENTROPY and count > 1:
                information += count * math.log(count)
    # The total has a counter of its own only where people may hold several values.
    known = bag.counts[high] if bag.counts[high] else total
    if min(distinct, known) < l:
        return HOPELESS
    if top == known and l > 1:
        return FAILS
    if kind == ENTROPY:
        return FAILS if math.log(total / l) - information / total < -_ROUNDING else PASSES
    if kind == RECURSIVE:
        for _ in range(int(l) - 1):
            commonest = 0
            for n in range(distinct):
                if bag.largest[n] > bag.largest[commonest]:
                    commonest = n
            total -= bag.largest[commonest]
            bag.largest[commonest] = 0
        return PASSES if top / total < c else FAILS
    return PASSES


@lean
def _total(bag: Bag, low: int, high: int) -> int:
    total = 0
    for n in range(bag.totals[0]):
        if low <= bag.touched[n] < high:
            total += bag.counts[bag.touched[n]]
    return total


@lean
def _shares_low(bag: Bag, rules: Rules, rule: int) -> bool:
    """Whether no value's share of the bag is too far above its share of the whole table."""
    low, high, limit = rules.table[rule, 1], rules.table[rule, 2], rules.limits[rule, 0]
    total = _total(bag, low, high)
    for n in range(bag.totals[0]):
        counter = bag.touched[n]
        if low <= counter < high:
            usual = rules.whole[counter] / rules.below[high - 1]
            rise = limit
            if rules.table[rule, 0] == LIKENESS:
                rise = usual * min(limit, -math.log(usual))
            if bag.counts[counter] > total * (usual + rise + _ROUNDING):
                return False
    return True


@lean
def distance(bag: Bag, rules: Rules, rule: int) -> float:
    """The earth mover's distance between the bag and the whole table."""
    low, high = rules.table[rule, 1], rules.table[rule, 2]
    whole = rules.below[high - 1]
    scale, gaps = whole / _total(bag, low, high), 0.0
    if rules.table[rule, 0] == EQUAL:
        for n in range(bag.totals[0]):
            counter = bag.touched[n]
            if low <= counter < high:
                gaps += max(bag.counts[counter] * scale - rules.whole[counter], 0.0)
        return float(gaps / whole)
    held, since = 0, low
    for word in range(low >> 6, (high >> 6) + 1):
        marks = bag.marks[word]
        while marks:
            counter = word * 64 + trailing_zeros(marks)
            marks &= marks - np.uint64(1)
            if low <= counter < high:
                gaps += _area_between(rules, held * scale, since, counter)
                held, since = held + bag.counts[counter], counter
    gaps += _area_between(rules, whole, since, high)
    return float(gaps / whole / max(rules.rank[high] - 1, 1))


@lean
def _area_between(rules: Rules, height: float, start: int, stop: int) -> float:
    """The sum of ``|height - below[i]|`` over a range, in which ``below`` only rises."""
    low, high = start, stop
    while low < high:
        middle = (low + high) // 2
        if rules.below[middle] < height:
            low = middle + 1
        else:
            high = middle
    area, rank = rules.area, rules.rank
    width = 2 * rank[low] - rank[start] - rank[stop]
    return float(height * width + area[start] + area[stop] - 2 * area[low])


@lean
def _personal(bag: Bag, rules: Rules, rule: int, people: int) -> bool:
    """Demands for a k; or demands to guard a node, followed by as many counts of its holders."""
    kind, low, high = rules.table[rule, 0], rules.table[rule, 1], rules.table[rule, 2]
    demands = high - low if kind == OWN_K else (high - low) // 2
    for n in range(bag.totals[0]):
        counter = bag.touched[n]
        if low <= counter < low + demands and bag.counts[counter]:
            if kind == OWN_K and rules.whole[counter] > people:
                return False
            holders = bag.counts[counter + demands] if kind == GUARD else 0
            if holders * rules.limits[rule, 0] > bag.counts[high]:
                return False
    return True


@lean
def refer_to(bag: Bag, rules: Rules) -> None:
    """Make the bag the table that relative rules compare a group with."""
    for rule in range(len(rules.table)):
        kind, low, high = rules.table[rule, 0], rules.table[rule, 1], rules.table[rule, 2]
        if kind >= EQUAL:
            below = 0.0
            for counter in range(low, high):
                below += bag.counts[counter]
                rules.whole[counter], rules.below[counter] = bag.counts[counter], below
                held = bag.counts[counter] > 0
                rules.area[counter + 1] = rules.area[counter] + (below if held else 0)
                rules.rank[counter + 1] = rules.rank[counter] + held


@lean
def fill(bag: Bag, rules: Rules, tally: Tally, units: Ints) -> None:
    """Make the bag hold just these units."""
    clear(bag)
    for unit in units:
        add(bag, rules, tally, unit, IN)
