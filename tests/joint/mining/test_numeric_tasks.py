"""Regressions, classifiers and clusters agree with scikit-learn on the pooled data."""

from unittest.mock import patch

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

import reticent
from reticent.core.errors import GuaranteeError, UsageError
from reticent.joint.tasks.mining.base import TableTask
from reticent.joint.tasks.mining.regression import LinearTask
from tests.joint.joint_stage import rows_of, table
from tests.joint.mining.mining_parties import SPLITS, checked, cut, mined, people

RNG = np.random.default_rng(3)
X = (RNG.normal(size=(150, 3)) @ [[1, 0.5, 0], [0, 1, 0.4], [0, 0, 1]] + [5, 0, -2]).round(3)
WIDE = (X * [1e-3, 1e3, 1]).round(6)
Y = (WIDE @ [2, -3, 0.5] + 7 + RNG.normal(size=150) / 1e3).round(5)
SICK = (X @ [1, -1, 0.5] - 4 + RNG.logistic(size=150) > 0).astype(int)
BLOBS = (RNG.normal(size=(90, 3)) + np.tile([[0, 0, 0], [3, 3, 0]], (45, 1))).round(2)
START = np.array([[0.5, 1, 0], [1, 1.5, 0.5]])


def named(x, **others):
    return {**dict(zip("abc", x.T, strict=False)), **others}


def fitted(result):
    return [result.facts["intercept"], *(result.facts["coefficients"][name] for name in "abc")]


def expected(model):
    return pytest.approx(np.r_[model.intercept_, model.coef_.ravel()], rel=1e-3)


@SPLITS
def test_linear_regression_over_scales_a_million_apart(split, parties):
    result = mined("regress", named(WIDE, y=Y), split, parties, target="y", dealer=parties == 3)
    assert fitted(result) == expected(LinearRegression(tol=1e-15).fit(WIDE, Y))


@pytest.mark.parametrize("split", ["rows", "columns"])
def test_repeated_columns_categories_and_a_holdout(split, tmp_path):
    kind = np.where(X[:, 2] > -2, "p", "q")
    y = (2 * X[:, 0] + 3 * (kind == "q") + 1).round(3)
    data = {"a": X[:, 0], "twice": 2 * X[:, 0], "kind": kind, "same": [4] * 150, "y": y}
    result = mined("regress", data, split, 2, target="y", holdout="20%", dealer=True)
    assert result.facts["dropped"] == ["twice", "same"] or split == "columns"
    assert len(result.facts["dropped"]) == 2 and result.facts["rmse"] < 1e-2
    result.save(tmp_path / "model.json")
    found = reticent.predict(tmp_path / "model.json", table(**data)).data["y"].numbers
    assert found == pytest.approx(y, abs=1e-6)


@pytest.mark.parametrize("split", ["rows", "columns"])
def test_a_rare_category_gets_no_coefficient(split):
    data = {"y": Y, "kind": ["lone"] + ["p", "q", "p"] * 49 + ["q"] * 2}
    result = mined("regress", data, split, 2, target="y", dealer=True)
    assert list(result.facts["coefficients"]) == ["kind=q"]
    listed = patch.object(LinearTask, "drafted", TableTask.drafted)
    with listed, pytest.raises(GuaranteeError, match="fewer than 5 people"):
        mined("regress", data, split, 2, target="y", dealer=True)


def test_a_category_must_have_enough_people_once_some_are_held_out():
    data = {"y": Y, "kind": ["few"] * 5 + ["p", "q", "p"] * 48 + ["q"] * 2}
    assert mined("regress", data, "rows", 2, target="y", dealer=True).facts["coefficients"]
    with pytest.raises(GuaranteeError, match="fewer than 5 people"):
        mined("regress", data, "rows", 2, target="y", dealer=True, holdout="50%")


def test_ridge_and_too_few_people():
    result = mined("regress", named(X, y=Y), "rows", 2, target="y", ridge=30.5, dealer=True)
    assert fitted(result) == expected(Ridge(30.5).fit(X, Y))
    with pytest.raises(GuaranteeError, match="at least 8 people"):
        mined("regress", named(X[:7], y=Y[:7]), "rows", 2, target="y", dealer=True)


@SPLITS
def test_logistic_regression(split, parties):
    options = {"target": "y", "family": "logistic", "rounds": 5, "dealer": True}
    result = mined("regress", named(WIDE, y=SICK), split, parties, **options)
    pooled = LogisticRegression(C=1e12, tol=1e-10, max_iter=1000).fit(X, SICK)
    pooled.coef_ /= [1e-3, 1e3, 1]
    assert fitted(result) == expected(pooled)


def test_an_unsettled_fit_opens_nothing():
    options = {"target": "y", "family": "logistic", "rounds": 2, "dealer": True}
    with pytest.raises(UsageError, match="not settled"):
        mined("regress", named(X[:, :1], y=SICK), "rows", 2, **options)


@SPLITS
def test_svm(split, parties):
    result = mined("svm", named(WIDE, y=SICK), split, parties, target="y", rounds=4, dealer=True)
    ours = reticent.predict(result, table(**named(WIDE))).data["y"].numbers
    pooled = LinearSVC(intercept_scaling=100).fit(scale(X), SICK).predict(scale(X))
    assert (ours == pooled).mean() > 0.99


def start_options(rounds):
    start = [f"{name}={a},{b}" for name, a, b in zip("abc", *START, strict=True)]
    return {"k": 2, "start": start, "rounds": rounds, "dealer": True}


def centres(result):
    return np.array(result.facts["centres"])[:, np.argsort(result.facts["columns"])]


@SPLITS
def test_kmeans_from_the_same_start(split, parties):
    result = mined("kmeans", named(BLOBS), split, parties, **start_options(3))
    pooled = KMeans(2, init=START, n_init=1, max_iter=3, tol=0).fit(BLOBS)
    assert centres(result) == pytest.approx(pooled.cluster_centers_, abs=1e-5)
    labels = reticent.predict(result, table(**named(BLOBS))).data["cluster"].numbers
    assert (labels == pooled.labels_ + 1).all()


def test_kmeans_finds_its_own_start_and_withholds_a_small_cluster_and_one_more():
    x = np.r_[BLOBS[:40, :2] * 3 + np.tile([[0, 0], [30, 30]], (20, 1)), [[-200, 200]] * 2]
    result = mined("kmeans", named(x.round(2)), "rows", 2, k=3, rounds=2)
    assert (result.facts["sizes"], result.facts["withheld"]) == ([20], 2)


@SPLITS
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_mixture_from_the_same_start(split, parties):
    kind = "full" if parties == 2 else "diagonal"
    result = mined("mixture", named(BLOBS), split, parties, covariance=kind, **start_options(2))
    labels = KMeans(2, init=START, n_init=1, max_iter=2, tol=0).fit(BLOBS).labels_
    groups = [BLOBS[labels == n] for n in range(2)]
    pooled = GaussianMixture(
        2,
        covariance_type=kind[:4],
        max_iter=2,
        tol=0,
        weights_init=np.bincount(labels) / len(labels),
        means_init=[group.mean(0) for group in groups],
        precisions_init=[
            np.linalg.inv(np.cov(g.T, bias=True)) if kind == "full" else 1 / g.var(0)
            for g in groups
        ],
    ).fit(BLOBS)
    assert centres(result) == pytest.approx(pooled.means_, abs=1e-3)
    found = reticent.predict(result, table(**named(BLOBS))).data["cluster"].numbers
    assert (found == pooled.predict(BLOBS) + 1).all()


@SPLITS
def test_knn_gives_the_asker_its_labels(split, parties):
    y = np.where(np.arange(150) % 10 == 5, "", SICK.astype(str))
    result = mined("knn", named(X, y=y), split, parties, target="y", dealer=True)
    found, pooled = result.data, KNeighborsClassifier(5).fit(X[y != ""], y[y != ""])
    keys = found["id"].texts() if split == "columns" else list(map(str, range(150)))
    labels = dict(zip(keys, found["y"].texts(), strict=True))
    assert [labels[str(row)] for row in range(5, 150, 10)] == pooled.predict(X[5::10]).tolist()


@pytest.mark.parametrize("split", ["rows", "columns"])
def test_knn_on_a_holdout(split):
    data = named(BLOBS[:, :1] + np.tile([[0], [50]], (45, 1)), y=["p", "q"] * 45)
    assert mined("knn", data, split, 2, target="y", holdout="20%", k=3).facts["accuracy"] == 1


@pytest.mark.parametrize("split", ["rows", "columns"])
def test_impute_fills_numbers_and_categories(split):
    data = people(120)
    whole = {"pay": np.where(data["dose"] < 6, "-10.5", "20.5"), "dose": data["dose"]}
    whole |= {"band": np.where(data["dose"] < 3, "low", "high")}
    holed = {name: values.astype(object) for name, values in whole.items()}
    holed["pay"][5::9], holed["band"][3::7] = "", "NA"
    result = mined("impute", holed, split, 2, depth=2, dealer=True)
    keys = result.data["id"].texts() if split == "columns" else list(map(str, range(120)))
    for name in ("pay", "band"):
        found = dict(zip(keys, result.data[name].texts(), strict=True))
        assert [found[str(row)] for row in range(120)] == whole[name].tolist()


@pytest.mark.parametrize("task", ["tree", "bayes", "regress", "mixture"])
def test_joint_predictions_are_the_plain_ones(task, tmp_path):
    data, path = named(X, y=Y if task == "regress" else SICK), tmp_path / "model.json"
    options = {"k": 2, "rounds": 1, "columns": "a,b"} if task == "mixture" else {"target": "y"}
    options |= {"depth": 2, "bins": 6} if task == "tree" else {}
    mined(task, data, "columns", 2, dealer=True, **options).save(path)
    plain = reticent.predict(path, table(**named(X))).data.columns[-1].numbers
    rows = rows_of(checked("predict", *cut(named(X), "columns", 3), on="id", model=path))
    found = [float(value) for _, value in sorted(rows, key=lambda row: int(row[0]))]
    assert found == pytest.approx(plain, abs=1e-5)
