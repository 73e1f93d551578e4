import json
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reticent.io.baskets.files import BasketSource
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.counting import count_itemsets, count_overlaps
from reticent.mining.itemsets.depth_first import mine_baskets
from reticent.mining.itemsets.levelwise import mine_levels
from reticent.mining.itemsets.patterns import Lattice, TooManyPatterns
from reticent.mining.itemsets.rules import confident_rules

ITEMS = 8
# Repeats take the baskets past one word of bits, and make items that always go together.
baskets = st.lists(
    st.tuples(st.sets(st.integers(0, ITEMS - 1)), st.sampled_from([1, 1, 2, 40])), max_size=12
).map(lambda drawn: [sorted(basket) for basket, times in drawn for _ in range(times)])
thresholds = st.sampled_from([1, 2, 3, 41])


def subsets(items):
    return [part for size in range(1, len(items) + 1) for part in combinations(items, size)]


def brute_force(lists, least):
    counts = Counter(part for basket in lists for part in subsets(basket))
    return {part: count for part, count in counts.items() if count >= least}


def as_pairs(itemsets):
    return sorted(zip(map(tuple, itemsets.sets.lists()), itemsets.counts.tolist(), strict=True))


@settings(max_examples=200)
@given(
    baskets,
    thresholds,
    st.sampled_from(["frequent", "closed", "maximal"]),
    st.sampled_from([None, None, 1, 2, 5]),
)
def test_depth_first_equals_brute_force(lists, least, kind, longest):
    frequent = brute_force(lists, least)

    def wanted(itemset, count):
        larger = [frequent.get(tuple(sorted({*itemset, i}))) for i in {*range(ITEMS)} - {*itemset}]
        fits = {"frequent": True, "closed": count not in larger, "maximal": not any(larger)}[kind]
        return fits and len(itemset) <= (longest or ITEMS)

    found = mine_baskets(Sets.from_lists(lists), least, kind, longest)
    assert as_pairs(found) == sorted(pair for pair in frequent.items() if wanted(*pair))


@given(baskets, thresholds)
def test_levelwise_asks_once_a_level_and_only_about_the_border(lists, least):
    frequent, asked = brute_force(lists, least), []

    def is_frequent(candidates):
        asked.append(list(map(tuple, candidates.tolist())))
        return count_itemsets(Sets.from_lists(lists), candidates) >= least

    assert sorted(map(tuple, mine_levels(ITEMS, is_frequent).lists())) == sorted(frequent)
    for size, batch in enumerate(asked, 1):
        assert batch == [
            itemset
            for itemset in combinations(range(ITEMS), size)
            if size == 1 or all(part in frequent for part in combinations(itemset, size - 1))
        ]


@given(baskets, thresholds, st.sampled_from([Fraction(0), Fraction(2, 3), Fraction(1)]))
def test_rules_equal_brute_force(lists, least, confidence):
    frequent = brute_force(lists, least)
    expected = [
        (whole, left, tuple(item for item in whole if item not in left))
        for whole, count in frequent.items()
        for left in subsets(whole)[:-1]
        if count >= confidence * frequent[left]
    ]
    itemsets = mine_baskets(Sets.from_lists(lists), least)
    rules = confident_rules(Lattice(itemsets.sets), itemsets.counts, confidence)
    sides = (itemsets.sets.take(rows).lists() for rows in vars(rules).values())
    assert sorted(tuple(map(tuple, rule)) for rule in zip(*sides, strict=True)) == sorted(expected)


@given(baskets)
def test_overlaps_equal_brute_force(lists):
    candidates = np.array([[0, 1, 2], [0, 1, 7], [3, 4, 5]])
    found = count_overlaps(Sets.from_lists(lists), candidates)
    for candidate, counts in zip(candidates.tolist(), found.tolist(), strict=True):
        overlaps = [len({*candidate} & {*basket}) for basket in lists]
        assert counts == [overlaps.count(many) for many in range(4)]


def test_a_lattice_finds_its_own_sets_and_no_others():
    lattice = Lattice(Sets.from_lists([[2, 5], [5], [2], [7]]))
    others = Sets.from_lists([[7], [2, 5], [], [2, 7], [1, 2], [2, 5, 7]])
    assert lattice.find(others).tolist() == [3, 0, 4, -1, -1, -1]


def test_one_long_basket_is_refused_unless_condensed():
    basket = Sets.from_lists([range(30)])
    with pytest.raises(TooManyPatterns):
        mine_baskets(basket, 1)
    with pytest.raises(TooManyPatterns):
        mine_levels(30, lambda candidates: np.ones(len(candidates), bool), limit=10_000)
    assert as_pairs(mine_baskets(basket, 1, "closed")) == [(tuple(range(30)), 1)]
    assert len(mine_baskets(basket, 1, max_length=2)) == 30 + 435


def test_the_limit_is_exact():
    basket = Sets.from_lists([range(6)])
    assert len(mine_baskets(basket, 1, limit=63)) == 63
    with pytest.raises(TooManyPatterns):
        mine_baskets(basket, 1, limit=62)


def test_counts_on_public_data(shared_data):
    folder = shared_data / "baskets"
    for case in json.loads((folder / "itemset_counts.json").read_text())["cases"]:
        sets = BasketSource().open(folder / case["file"]).sets
        assert len(mine_baskets(sets, case["min_support"])) == case["itemsets"], case
