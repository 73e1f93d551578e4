import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import reticent
from reticent.privacy.features import Features

RELEASE = pd.DataFrame(
    {
        "age": ["[20..29]", "40", "*", ">=60"],
        "job": ["{cook|nurse}", "nurse", "*", "Trades"],
        "zip": ["021**", "02138", "100**", "100**"],
    }
)
LABELS = {"job": {"Trades": {"values": ["mason", "smith"]}}}


def fitted():
    return Features(labels=LABELS).set_output(transform="pandas").fit(RELEASE)


def test_ranges_become_middles_and_sets_share_their_indicator():
    frame = fitted().transform(RELEASE)
    assert frame["age"].tolist() == [24.5, 40, 41.5, 60]
    assert 0.5 < frame["job=nurse"][0] == 1 - frame["job=cook"][0] < frame["job=nurse"][1] == 1
    assert np.allclose(frame["job={mason|smith}"], [0, 0, 1 / 3, 1])
    assert frame["zip=021*"].tolist() == [1, 1, 0, 0]


def test_raw_rows_get_the_same_columns():
    raw = pd.DataFrame({"zip": ["10001"], "job": ["smith"], "age": [33]})
    row = fitted().transform(raw).iloc[0]
    assert row[row != 0].to_dict() == {"age": 33, "job={mason|smith}": 1, "zip=100*": 1}


def test_dates_are_days_and_missing_numbers_are_marked():
    frame = pd.DataFrame({"day": ["[1970-01-01..1970-01-11]", "1970-01-02", ""]})
    assert Features().fit_transform(frame).tolist() == [[5, 0], [1, 0], [3, 1]]


def test_a_small_category_keeps_its_share(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.integers(0, 40, 4000) for name in "abc"})
    rows["race"] = rng.choice(list("pqrst"), 4000, p=[0.6, 0.25, 0.1, 0.035, 0.015])
    rows.loc[0, "race"] = "unusual"
    release = reticent.anonymize(rows, quasi=list(rows))
    release.save(tmp_path / "out.csv")
    decoded = Features("race").set_output(transform="pandas").fit_transform(tmp_path / "out.csv")
    for race in "pqrst":
        assert abs(decoded[f"race={race}"].sum() - (rows["race"] == race).sum()) < 10
    shares = release.manifest.parameters["shares"]["race"]
    assert set(shares) == set("pqrst")
    assert all(round(share * 4000) % 10 == 0 for share in shares.values())


def test_shares_need_not_add_up_exactly():
    cells = pd.DataFrame({"x": ["a"] * 50 + ["b"] * 5 + ["{a|b}"] * 45})
    decoded = Features(shares={"x": {"a": 0.899, "b": 0.1}}).fit_transform(cells)
    assert np.allclose(decoded.mean(axis=0), [0.9, 0.1], atol=0.001)


def test_it_works_in_a_pipeline():
    model = clone(make_pipeline(Features("age"), DecisionTreeClassifier()))
    model.fit(RELEASE, ["young", "middle", "middle", "old"])
    assert model.predict(pd.DataFrame({"age": [21, 75]})).tolist() == ["young", "old"]
