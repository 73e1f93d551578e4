import itertools
import random

import pytest

import reticent
from reticent.io.table import Table


def orders(seed, people=25):
    """Each order's shopper and items. A few shoppers order again and again; some ids are blank."""
    draw = random.Random(seed)
    found = []
    for person in range(people):
        usual = draw.sample("abcdefg", 3)
        for _ in range(draw.choice([1, 1, 2, 9])):
            who = "" if draw.random() < 0.05 else f"c{person}"
            found.append((who, {*draw.sample(usual, 2), draw.choice("abc")}))
    return found


def long_table(baskets):
    rows = [[str(n), who, item] for n, (who, items) in enumerate(baskets) for item in sorted(items)]
    return Table.from_rows(["order", "customer_id", "item"], rows)


def people_with(baskets, held, lacking=()):
    matching = [who for who, items in baskets if items >= set(held) and items.isdisjoint(lacking)]
    return len(set(matching) - {""}) if matching else None


@pytest.mark.parametrize("seed", range(6))
def test_known_items_match_k_people(seed):
    baskets = orders(seed)
    options = {"basket": "order", "item": "item", "k": 4, "m": 2}
    release = reticent.baskets_anonymize(long_table(baskets), **options)
    assert "customer_id" in release.findings.counted
    for items in release.data.lists():
        for known in [*itertools.combinations(items, 1), *itertools.combinations(items, 2)]:
            assert people_with(baskets, known) >= 4


def test_one_shopper_s_many_orders_are_no_crowd():
    baskets = [("c0", {"insulin", "milk"})] * 8 + [(f"c{n}", {"milk"}) for n in range(1, 9)]
    table, options = long_table(baskets), {"basket": "order", "item": "item", "k": 5}
    assert "insulin" not in reticent.baskets_anonymize(table, **options).data.items
    assert "insulin" in reticent.baskets_anonymize(table, person="none", **options).data.items
    patterns = reticent.baskets_mine(table, support=5, **options)
    assert "insulin" not in str([column.values for column in patterns.data.columns])


@pytest.mark.parametrize("seed", range(6))
def test_published_patterns_have_no_cell_of_few_people(seed):
    baskets = orders(seed, 60)
    found = reticent.baskets_mine(long_table(baskets), basket="order", item="item", support=2, k=4)
    itemsets = [set(text.split("|")) for text in found.data.columns[0].texts()]
    assert max(map(len, itemsets)) > 1
    for items in itemsets:
        for size in range(len(items) + 1):
            for held in itertools.combinations(items, size):
                people = people_with(baskets, held, items - set(held))
                assert people is None or people >= 4


def test_an_order_of_two_people_is_refused():
    table = Table.from_rows(["order", "who", "item"], [["1", "a", "x"], ["1", "b", "y"]])
    with pytest.raises(reticent.InputError, match="rows of different who"):
        reticent.baskets_anonymize(table, basket="order", item="item", person="who")
