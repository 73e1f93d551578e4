"""Rank swapping, approximate swapping, and the masks that a tree guides."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from reticent.core.errors import GuaranteeError, UsageError
from reticent.tables.commands.mask import mask
from reticent.tables.masks import simple
from reticent.tables.masks.registry import MASKS
from tests.tables.masks.test_grouping import table_of


def in_order(release):
    return release.data.take(np.argsort(release.data["row"].numbers))


@given(st.integers(20, 300), st.integers(5, 100))
def test_rank_swapping_trades_values_within_the_window(rows, p):
    ranks = np.random.default_rng(rows).permutation(rows)
    table = table_of(x=ranks, row=range(rows))
    after = in_order(mask(table, method="rank-swap", columns="x", keep="row", p=f"{p}%", seed=p))
    after = after["x"].numbers.astype(int)
    assert np.abs(after - ranks).max() <= p * rows // 100
    partner = after[np.argsort(ranks)]
    assert (partner[partner] == np.arange(rows)).all()
    assert (after == ranks).sum() <= 1


@given(st.lists(st.sampled_from(["1", "1.0", "2", "3", "7", "", "NA"]), min_size=0, max_size=60))
def test_rank_swapping_keeps_tied_values_and_leaves_blanks(cells):
    cells = [*cells, *"1234567890"]
    table = table_of(x=cells, row=range(len(cells)))
    after = in_order(mask(table, method="rank-swap", columns="x", keep="row", p="10%"))["x"].texts()
    assert Counter(after) == Counter(cells)
    assert all(a == b for a, b in zip(after, cells, strict=True) if b in ("", "NA"))


def test_rank_windows_find_people_in_a_wide_table():
    rng = np.random.default_rng(0)
    table = table_of(**{name: rng.normal(size=500) for name in "abcdef"})
    wide, narrow = (mask(table, method="rank-swap", columns=c).facts for c in (table.names, "a"))
    assert wide["attacks"]["rank_windows"]["success"] > 0.95
    assert narrow["attacks"]["rank_windows"]["success"] == pytest.approx(1 / 51, rel=0.15)


def survey(rows=3000):
    rng = np.random.default_rng(0)
    a, b = rng.integers(4, size=(2, rows))
    c = (a + b + rng.integers(2, size=rows)) // 2
    return table_of(a=a, b=b, c=c, d=(c + rng.integers(3, size=rows)) % 5, row=range(rows))


@pytest.mark.parametrize("options", [{"columns": "a,b,c,d"}, {"columns": "a,b,c", "keep": "d"}])
def test_approximate_swapping_keeps_one_and_two_way_counts(options):
    table = survey()
    release = mask(table, method="approximate-swap", seed=1, **options)
    for names in [*"abcd", *combinations("abcd", 2)]:
        before, after = (
            Counter(zip(*(t[n].texts() for n in names), strict=True)) for t in (table, release.data)
        )
        assert (before - after).total() <= (0.002 * len(table) if len(names) == 2 else 0)
    assert release.facts["loss_by_column"]["a"]["changed"] > 0.6


def banded(rows=1500):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 100, (2, rows)).round(1)
    label = ((x > 40) & (y > 30)) ^ (rng.random(rows) < 0.1)
    return table_of(x=x, y=y, label=np.where(label, "yes", "no"), row=range(rows))


def stock_tree(table):
    features = np.column_stack([table["x"].numbers, table["y"].numbers])
    tree = DecisionTreeClassifier(max_leaf_nodes=3).fit(features, table["label"].texts()).tree_
    return tree.feature.tolist(), tree.threshold


@pytest.mark.parametrize(
    "options",
    [
        {"method": "class-swap", "columns": "label", "keep": "x,y"},
        {"method": "tree-noise", "columns": "x,y", "keep": "label", "target": "label"},
    ],
)
def test_another_learner_finds_the_same_splits(options):
    release = mask(banded(), seed=1, **options)
    (features, cuts), (features_after, cuts_after) = stock_tree(banded()), stock_tree(release.data)
    assert features == features_after and cuts == pytest.approx(cuts_after, abs=1)
    assert release.facts["loss"] > 0.05


def test_swapping_in_higher_nodes_hides_more():
    options = {"method": "class-swap", "columns": "label", "keep": "x,y", "seed": 1}
    leaves, high = (mask(banded(), depth=depth, **options).facts for depth in (12, 1))
    assert high["loss"] > 1.3 * leaves["loss"]
    found = [facts["attacks"]["induced_tree"]["success"] for facts in (leaves, high)]
    assert found[0] == pytest.approx(0.9, abs=0.03) and found[1] < 0.82


def test_tree_noise_needs_its_class():
    with pytest.raises(UsageError, match="`target"):
        mask(banded(), method="tree-noise", columns="x,y", target="label")


def shuffle(job):
    return [c.take(job.randomness.permutation(len(c))) for c in job.columns]


@pytest.mark.parametrize(
    ("broken", "options"),
    [
        (shuffle, {"method": "rank-swap", "columns": "x"}),
        (simple.resample, {"method": "approximate-swap", "columns": "x,y"}),
        (shuffle, {"method": "class-swap", "columns": "label", "keep": "x,y"}),
        (shuffle, {"method": "tree-noise", "columns": "x", "keep": "label", "target": "label"}),
        (shuffle, {"method": "downgrade", "columns": "x,y"}),
    ],
)
def test_the_checks_catch_a_broken_mask(broken, options, monkeypatch):
    monkeypatch.setitem(MASKS, options["method"], replace(MASKS[options["method"]], apply=broken))
    with pytest.raises(GuaranteeError, match="failed its check"):
        mask(banded(), **options)
