import csv
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.baskets import safe_patterns
from reticent.io.baskets.sets import Sets
from reticent.mining.itemsets.levelwise import mine_levels
from tests.baskets import brute

SMALL = [["a", "b"], ["a", "b", "c|d"], ["a"], ["b"], ["a", "b"]]


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.reader(file))


def counts(result, total):
    frame = result.to_mlxtend()
    return dict(zip(frame.itemsets, (frame.support * total).round(), strict=True))


def test_the_files_that_mine_writes(cli):
    Path("b.txt").write_text("\n".join(map(" ".join, SMALL)))
    assert (
        cli("baskets", "mine", "b.txt", "--support", 1, "--kind", "closed", "-o", "i.csv").code == 0
    )
    header, *found = rows("i.csv")
    assert header == ["items", "count"]
    assert sorted(found) == [["{a|b|c\\|d}", "1"], ["{a|b}", "3"], ["{a}", "4"], ["{b}", "4"]]
    run = cli("baskets", "mine", "b.txt", "--support", "0.5", "--confidence", "75%", "-o", "r.csv")
    assert "read as 50%" in run.out
    header, *found = rows("r.csv")
    assert header == ["antecedent", "consequent", "count", "support", "confidence", "lift"]
    assert sorted(found)[0] == ["{a}", "{b}", "3", "0.6", "0.75", "0.9375"]


@pytest.mark.parametrize("more", [[], ["--confidence", "50%"], ["--k", "2"], ["--kind", "maximal"]])
def test_nothing_frequent_is_an_empty_table(cli, more):
    Path("b.txt").write_text("a b\n")
    run = cli("baskets", "mine", "b.txt", "--support", 2, "-o", "o.csv", "--json", *more)
    assert run.json["itemsets"] == 0 and len(rows("o.csv")) == 1


def test_rules_as_mlxtend_gives_them():
    frame = reticent.baskets_mine(SMALL, support=3, confidence="70%").to_mlxtend()
    rule = frame[frame.antecedents == frozenset("a")].iloc[0]
    assert rule.consequents == {"b"}
    assert list(rule.iloc[2:]) == pytest.approx([0.8, 0.8, 0.6, 0.75, 0.9375, -0.04, 0.8])


def test_rules_of_maximal_itemsets_only():
    frame = reticent.baskets_mine(SMALL, support=1, confidence="1%", kind="maximal").to_mlxtend()
    assert len(frame) == 6
    assert {len(a | c) for a, c in zip(frame.antecedents, frame.consequents, strict=True)} == {3}


def test_an_explosion_is_refused_with_advice(cli):
    Path("b.txt").write_text(" ".join(map(str, range(30))))
    run = cli("baskets", "mine", "b.txt", "--support", 1, "-o", "o.csv")
    assert run.code == 2 and "--kind closed" in run.err and not Path("o.csv").exists()


def smallest_derivable_group(published, total):
    """Play the reader: bound every itemset from its subsets, and learn those that are pinned."""
    known, smallest = {frozenset(): total, **published}, total
    for whole in brute.subsets("abcde"):
        parts = [frozenset(), *brute.subsets(whole)]
        if any(part not in known for part in parts[:-1]):
            continue
        tables = []
        for guess in [known[whole]] if whole in known else range(total + 1):
            supports = {**known, whole: guess}
            cells = [
                sum((-1) ** len(more - held) * supports[more] for more in parts if held <= more)
                for held in parts
            ]
            tables += [cells] * (min(cells) >= 0)
        if len(tables) == 1:
            known[whole] = tables[0][-1]
        groups = [max(cell) for cell in zip(*tables, strict=True) if min(cell) > 0]
        smallest = min([smallest, *groups])
    return smallest


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.sets(st.sampled_from("abcde")), st.sampled_from([1, 3, 4])),
        min_size=3,
        max_size=9,
    ),
    st.sampled_from([None, 2]),
)
def test_k_lets_no_small_group_be_derived(drawn, longest):
    baskets = [basket for basket, times in drawn for _ in range(times)]
    found = reticent.baskets_mine(baskets, support=3, k=3, max_length=longest)
    published = counts(found, len(baskets))
    assert published.items() <= brute.frequent(baskets, 3, longest or 9).items()
    assert smallest_derivable_group(published, len(baskets)) >= 3


def test_k_withholds_what_pins_down_an_unpublished_itemset():
    # Every a has b, so abc = ac, and bc - ac is the one basket with b and c but no a.
    baskets = [*["abc"] * 5, *["ab"] * 5, "bc", *["b"] * 5, *["c"] * 5, *["d"] * 5]
    baskets = list(map(set, baskets))
    pairs = counts(reticent.baskets_mine(baskets, support=3, max_length=2), 26)
    assert smallest_derivable_group(pairs, 26) == 1
    published = counts(reticent.baskets_mine(baskets, support=3, k=3), 26)
    assert len(published) == len(pairs) - 1 and smallest_derivable_group(published, 26) >= 3


def test_k_withholds_nothing_where_every_group_is_large():
    baskets = [set(part) for size in range(4) for part in combinations("abc", size)] * 5
    assert len(reticent.baskets_mine(baskets, support=5, k=5)) == 7
    assert len(reticent.baskets_mine(baskets, support=5, k=5, kind="maximal")) == 1


def test_k_asks_only_about_pairs_that_occur():
    baskets = [[f"a{n}", f"b{n % 7}"] for n in range(200)] * 6
    found = reticent.baskets_mine(baskets, support=6, max_length=2, k=5, limit=5000)
    assert len(found) == 200 + 7 + 200
    with pytest.raises(reticent.UsageError) as error:
        reticent.baskets_mine(baskets, support=6, max_length=2, k=5, limit=300)
    assert "max_length" not in str(error.value)


@pytest.mark.parametrize("owners", [None, 8, 30])
def test_k_gives_the_same_as_if_every_pair_were_asked_about(owners, monkeypatch):
    def mined(seed):
        draws = np.random.default_rng(seed)
        held = draws.random((40, 7)) < draws.choice([0.1, 0.2, 0.5, 0.9, 1], 7)
        person = owners and draws.integers(-1, owners, 40)
        baskets = Sets.from_pairs(*np.nonzero(held), 40)
        return safe_patterns.safe_itemsets(baskets, 3 + seed % 9, 3, person=person).sets.lists()

    found = list(map(mined, range(60)))
    monkeypatch.setattr(
        safe_patterns,
        "mine_levels",
        lambda items, source, limit, pairs_among: mine_levels(items, source),
    )
    assert found == list(map(mined, range(60)))
