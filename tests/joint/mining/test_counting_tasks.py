"""Trees, naive Bayes and itemsets equal the plain miners on the pooled data."""

import itertools
from collections import Counter

import numpy as np
import pytest

import reticent
from reticent.core.errors import GuaranteeError, UsageError
from reticent.mining.attributes import Attribute, Evidence, Examples
from reticent.mining.reading import table_shares
from reticent.mining.rows import RowSource, tree_shares
from reticent.mining.tree import grow
from tests.joint.joint_stage import rows_of, table
from tests.joint.mining.mining_parties import SPLITS, checked, cut, mined, people

DATA = people(240)
CUTS = {"age": (30, 40, 50, 60, 70), "dose": (3, 6, 9)}
AGREED = [f"{name}={','.join(map(str, cuts))}" for name, cuts in CUTS.items()]


def pooled_tree(data, depth, least, criterion):
    numbers = [Attribute(name, "number", cuts) for name, cuts in CUTS.items()]
    evidence = [Evidence(a, a.bin_numbers(data[a.name] + 0.0)) for a in numbers]
    for ward in sorted(set(data["ward"])):
        alone = Attribute("ward", "text", categories=(ward,))
        evidence.append(Evidence(alone, alone.bin_texts(data["ward"].tolist())))
    classes, labels = np.unique(data["ill"], return_inverse=True)
    examples = Examples(evidence, labels, classes, np.ones(len(labels)))
    tree = grow(RowSource(examples, least, criterion), depth)
    return classes[tree_shares(tree, evidence, len(labels)).argmax(1)].tolist()


def predictions(result, data):
    return reticent.predict(result, table(**data)).data["ill"].texts()


@SPLITS
def test_the_tree_is_the_pooled_one(split, parties):
    options = {"target": "ill", "depth": 3, "cuts": AGREED, "min_count": 0}
    result = mined("tree", DATA, split, parties, dealer=parties == 3, **options)
    assert predictions(result, DATA) == pooled_tree(DATA, 3, 1, "gini")
    assert all(set(leaf) == {0, 1} for leaf in result.data.parts[0].leaves.values())


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_three_classes_with_a_least_leaf(criterion):
    data = {**DATA, "ill": np.where((DATA["dose"] > 8) & (DATA["age"] < 45), "odd", DATA["ill"])}
    options = {"depth": 3, "cuts": AGREED, "min_count": 22, "criterion": criterion}
    result = mined("tree", data, "columns", 2, target="ill", dealer=True, **options)
    assert predictions(result, data) == pooled_tree(data, 3, 22, criterion)


@SPLITS
def test_naive_bayes_is_the_pooled_one(split, parties):
    from sklearn.naive_bayes import CategoricalNB

    options = {"cuts": AGREED, "min_count": 0, "accept_disclosure": True}
    result = mined("bayes", DATA, split, parties, target="ill", **options)
    x = [np.digitize(DATA[name], cuts) for name, cuts in CUTS.items()]
    x = np.column_stack([*x, np.unique(DATA["ward"], return_inverse=True)[1]])
    expected = CategoricalNB().fit(x, DATA["ill"]).predict_proba(x)
    assert table_shares(result.data, table(**DATA)) == pytest.approx(expected, abs=3e-3)


def test_bayes_hides_small_counts_and_rare_unlisted_categories(tmp_path):
    ward = DATA["ward"].astype(object)
    ward[[0, 100, 200, 201]], ward[[1, 2, 3, 101, 102, 103, 202, 203]] = "secret", "Annex"
    options = {"target": "ill", "unlisted": "ward,ill", "observers": "o", "dealer": True}
    result = mined("bayes", {**DATA, "ward": ward}, "rows", 3, **options)
    (wards,) = (a for a in result.data.parts[0].attributes if a.name == "ward")
    assert wards.categories == ("annex", "east", "north", "west")
    counts = np.unique(DATA["ill"], return_counts=True)[1] // 5 * 5
    assert result.data.parts[0].prior == pytest.approx(counts / counts.sum(), abs=1e-3)
    with pytest.raises(GuaranteeError, match="accept_disclosure"):
        mined("bayes", DATA, "rows", 2, target="ill")


@pytest.mark.parametrize("task", ["tree", "bayes"])
@pytest.mark.parametrize("split", ["rows", "columns"])
def test_a_holdout_opens_its_accuracy(task, split):
    data = {**DATA, "ill": np.where(DATA["dose"] >= 6, "yes", "no")}
    options = {"cuts": AGREED, "holdout": "25%", "unlisted": "ward", "observers": "o"}
    assert mined(task, data, split, 3, target="ill", dealer=True, **options).facts["accuracy"] == 1


def test_mismatched_columns_are_named():
    first, second = cut(DATA, "rows", 2)
    with pytest.raises(UsageError, match="dose is not at party2; ward is not at party2"):
        checked("tree", first, second.select(["age", "ill"]), target="ill")
    with pytest.raises(UsageError, match="party2 lacks the columns dose, ward"):
        checked("tree", first, second.select(["age", "ill"]), target="ill", columns="dose,ward")
    with pytest.raises(GuaranteeError, match="fewer than the agreed 241"):
        mined("tree", DATA, "columns", 2, target="ill", min_overlap=241)


FLAGS = np.random.default_rng(2).random((600, 7)) < [0.7, 0.6, 0.6, 0.5, 0.5, 0.4, 0.02]
ITEMS = dict(zip("abcdefg", FLAGS.T.astype(int), strict=True))
COUNTS = Counter(
    subset
    for row in FLAGS
    for size in range(1, 8)
    for subset in itertools.combinations(itertools.compress("abcdefg", row), size)
)
FREQUENT = {subset: count for subset, count in COUNTS.items() if count >= 0.0825 * 600}


def spelled(items):
    return "{" + "|".join(items) + "}"


@SPLITS
def test_itemsets_are_those_of_brute_force(split, parties):
    options = {"support": "8.25%", "counts": True, "accept_disclosure": True}
    found = rows_of(mined("itemsets", ITEMS, split, parties, **options))
    assert sorted(found) == sorted((spelled(s), str(n)) for s, n in FREQUENT.items())


@pytest.mark.parametrize("split", ["rows", "columns"])
def test_rules_need_no_counts(split):
    options = {"support": 50, "confidence": "70%", "observers": "o", "dealer": True}
    expected = {
        (spelled(left), spelled(i for i in whole if i not in left))
        for whole, count in FREQUENT.items()
        for size in range(1, len(whole))
        for left in itertools.combinations(whole, size)
        if 10 * count >= 7 * COUNTS[left]
    }
    assert set(rows_of(mined("itemsets", ITEMS, split, 2, **options))) == expected != set()


def test_long_tables_and_items_of_one_name():
    shop = table(id=[*range(20), *range(10)], thing=["tea"] * 20 + ["jam"] * 10)
    other = table(id=range(25), thing=["tea"] * 6 + ["gin"] * 19)
    result = checked("itemsets", shop, other, on="id", item="thing", support=6, max_length=2)
    assert {"{jam|party2:tea}", "{gin|party1:tea}"} < {row[0] for row in rows_of(result)}
    assert "{gin|jam}" not in {row[0] for row in rows_of(result)}


def test_nothing_frequent_is_an_empty_table():
    result = checked("itemsets", [["a"], ["b"]], [["a"], ["c"]], support="50%", confidence="50%")
    assert (result.facts["itemsets"], rows_of(result)) == (0, [])
