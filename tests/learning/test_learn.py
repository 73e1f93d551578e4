import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import reticent
from reticent.io.tables import read_table, write_table
from reticent.learning.estimators import BayesClassifier, TreeClassifier
from reticent.randomize.collection import Randomizer
from tests.randomize.noise_tables import people, table_of

SAMPLES = Path(__file__).parents[1] / "randomize" / "samples"
TEST = people(2000, seed=9)


@pytest.fixture(scope="module")
def noisy():
    options = {"columns": "age", "bounds": "age=20:80", "keep": "town,group", "privacy": "100%"}
    return reticent.perturb(people(10_000), seed=1, **options)


@pytest.mark.parametrize(
    ("way", "least"),
    [
        ({}, 0.93),
        ({"method": "byclass"}, 0.93),
        ({"method": "local"}, 0.93),
        ({"model": "bayes"}, 0.93),
        ({"method": "global"}, 0.6),
        ({"method": "weighted"}, 0.6),
    ],
)
def test_every_learner_sees_through_noise(noisy, way, least):
    assert reticent.learn(noisy, target="group", test=TEST, **way).facts["accuracy"] > least


@pytest.mark.parametrize("method", ["global", "weighted"])
def test_the_weaker_learners_find_one_cut(method):
    ages = np.random.default_rng(0).uniform(0, 100, 5000)
    table = table_of(age=ages, old=ages > 50)
    release = reticent.perturb(
        table, columns="age", keep="old", bounds="age=0:100", privacy="50%", seed=1
    )
    assert reticent.learn(release, target="old", method=method, test=table).facts["accuracy"] > 0.94


def test_the_default_finds_an_interaction_that_a_stock_tree_misses():
    points = np.random.default_rng(0).random((3, 30_000))
    labels = (np.abs(points[0] - 0.5) < 0.2) ^ (points[1] < 0.4)
    table = table_of(a=points[0], b=points[1], c=points[2], y=labels)
    bounds = dict.fromkeys("abc", (0, 1))
    release = reticent.perturb(
        table, columns="a,b,c", keep="y", bounds=bounds, privacy="100%", seed=1
    )
    seen = np.column_stack([release.data[name].numbers for name in "abc"])
    stock = DecisionTreeClassifier(max_depth=6).fit(seen, release.data["y"].texts())
    ours = reticent.learn(release, target="y", test=table).facts["accuracy"]
    assert ours > 0.9 and ours > stock.score(points.T, labels.astype(str)) + 0.05


@pytest.mark.parametrize("mechanism", ["response", "unary"])
@pytest.mark.parametrize("model", ["tree", "bayes"])
def test_the_target_may_be_randomized_too(mechanism, model):
    categories = ["group=A,B", "town=Ash,Birch,Cedar"]
    options = {"bounds": "age=20:80", "categories": categories, "mechanism": mechanism, "seed": 1}
    release = reticent.perturb(people(10_000), columns="age,town,group", epsilon=6, **options)
    learned = reticent.learn(release, target="group", model=model, test=TEST)
    assert learned.facts["accuracy"] > 0.9


def test_cross_validation_says_so_and_does_not_flatter(noisy):
    assert (
        "cross-validated on the randomized rows"
        in reticent.learn(noisy, target="group").findings.verdict.text
    )
    rng = np.random.default_rng(0)
    table = table_of(x=rng.random(2000), z=rng.random(2000), y=rng.choice(["p", "q"], 2000))
    for model in ("tree", "bayes"):
        facts = reticent.learn(table, target="y", model=model, min_leaf=1).facts
        assert facts["cross_validated"] and facts["accuracy"] < 0.55


def test_learn_save_predict(cli):
    write_table(people(), Path("in.csv"))
    write_table(TEST.select(["row", "age"]), Path("new.csv"))
    run = cli("learn", "in.csv", "--target", "GROUP", "-o", "model.json", "--json")
    assert run.json["rules"][0] == "A (100%) if age < 40" and run.json["accuracy"] > 0.99
    assert cli("predict", "model.json", "new.csv", "-o", "out.csv").code == 0
    assert np.mean(read_table("out.csv")["group"].codes == TEST["group"].codes) > 0.99
    write_table(TEST.select(["row"]), Path("bare.csv"))
    assert "lacks the column 'age'" in cli("predict", "model.json", "bare.csv", "-o", "x.csv").err


@pytest.mark.parametrize("model", ["tree", "bayes"])
def test_a_model_names_no_rare_value_and_no_identifier(model, tmp_path):
    rng = np.random.default_rng(0)
    jobs = np.array(["astronaut"] * 3 + ["nurse", "driver"] * 600)
    ids = [f"P{n // 20:05}" for n in range(len(jobs))]
    pay = np.append([987654.0] * 3, rng.normal(50, 5, 1200))
    table = table_of(
        patient_id=ids, job=jobs, pay=pay, y=(jobs == "nurse") ^ (np.arange(1203) < 20)
    )
    reticent.learn(table, target="y", model=model).save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert "nurse" in text or "driver" in text
    assert "astronaut" not in text and "P000" not in text and "98765" not in text


@pytest.mark.parametrize("rows", [1, 2, 7])
@pytest.mark.parametrize(
    "way", [{}, {"model": "bayes"}, {"method": "local"}, {"method": "weighted"}]
)
def test_tiny_releases(rows, way):
    release = reticent.perturb(
        people(rows), columns="age", keep="group", bounds="age=0:99", epsilon=1
    )
    assert json.dumps(reticent.learn(release, target="group", **way).facts, allow_nan=False)


def test_an_anonymized_release_teaches_about_raw_rows():
    release = reticent.anonymize(people(2000), quasi="age,town", keep="group", k=20)
    for model in ("tree", "bayes"):
        assert (
            reticent.learn(release, target="group", model=model, test=TEST).facts["accuracy"] > 0.95
        )


@pytest.mark.parametrize("estimator", [TreeClassifier(min_leaf=1), BayesClassifier(min_leaf=1)])
@pytest.mark.filterwarnings("ignore")
def test_estimators_pass_scikit_learns_checks(estimator, noisy):
    check_estimator(estimator)
    assert estimator.fit(noisy, "group").score(TEST, TEST["group"].texts()) > 0.9


def test_stored_samples_still_open(tmp_path):
    rows = table_of(age=np.array([30.0, 50.0]), town=["Ash", "Birch"])
    for name in ("tree-1.json", "bayes-1.json"):
        assert reticent.predict(SAMPLES / name, rows).data["group"].texts() == ["A", "B"]
    assert set(Randomizer.load(SAMPLES / "randomizer-1.json", max_epsilon=2).randomize({})) == {
        "age",
        "town",
    }
    shares = reticent.reconstruct(SAMPLES / "local-1.csv", column="town").facts["shares"]
    assert shares[0] > shares[2]
    assert not reticent.audit(SAMPLES / "local-1.csv").findings.broken
    assert reticent.reconstruct(SAMPLES / "noise-1.csv", column="age").facts["edges"][0] == 20
    point = table_of(age=np.array([1.0]), pay=np.array([0.0]))
    release = reticent.perturb(
        point, columns="age,pay", method="rotate", key=SAMPLES / "transform-1.json"
    )
    matrix = json.loads((SAMPLES / "transform-1.json").read_text())["matrix"]
    assert release.data["pay"].numbers[0] == pytest.approx(matrix[1][0])


def _local(seed, keep, rows=2000):
    options = {"bounds": "age=20:80", "categories": "town=Ash,Birch,Cedar", "epsilon": 2}
    table = people(rows)
    luck = table_of(luck=np.random.default_rng(seed).choice(list("uvwxyz"), rows))
    table = table.with_columns([*table.columns, *luck.columns])
    return reticent.perturb(table, columns="age,town", keep=keep, seed=seed, **options)


@pytest.mark.parametrize("seed", range(4))
def test_no_rule_is_fitted_to_noise_alone(seed):
    (rule,) = reticent.learn(_local(seed, "luck"), target="luck").facts["rules"]
    assert rule.endswith("always")


@pytest.mark.parametrize("seed", range(4))
def test_no_rule_is_about_a_value_that_nobody_has(seed):
    release = _local(seed, "group", 10_000)
    facts = reticent.learn(release, target="group", test=TEST).facts
    assert facts["accuracy"] > 0.75 and not any("is missing" in rule for rule in facts["rules"])
    rules = reticent.learn(release, target="group", model="bayes", test=TEST).facts["rules"]
    assert rules and not any("is missing" in rule for rule in rules)


def test_k_is_offered_only_where_it_is_taken(noisy):
    assert "`k` gives" in repr(reticent.learn(TEST, target="group", depth=1))
    assert "`k" not in repr(reticent.learn(noisy, target="group", test=TEST))
