"""``anonymize --cells values``."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import zscore

import reticent
from reticent.core.randomness import Randomness
from reticent.io.table import Column, Table
from reticent.tables.values.drawing import _Scores, _shown, draw_values
from reticent.tables.values.margins import margin_of
from reticent.tables.values.verify import rare_values_shown
from tests.privacy.test_conclusions import confounded


@pytest.fixture(scope="module")
def cohort():
    rng, frame = np.random.default_rng(2), confounded(1200).drop(columns=[*"def"])
    frame["site"] = rng.choice(["north", "south", "east", ""], 1200, p=[0.5, 0.3, 0.15, 0.05])
    frame.loc[:1, "site"] = ["lighthouse", "rig"]
    frame["town"] = rng.choice([f"town {n}" for n in range(60)], 1200)
    frame["seen"] = (np.datetime64("2020-01-01") + rng.integers(0, 900, 1200)).astype(str)
    frame["income"] = np.where(rng.random(1200) < 0.1, np.nan, rng.lognormal(10, 1, 1200).round())
    return frame


def test_values_are_plain_keep_conclusions_and_are_nobodys(cli, cohort):
    cohort.to_csv("in.csv", index=False)
    words = "in.csv", "--quasi", ",".join(cohort), "--cells", "values", "--json"
    facts = cli("anonymize", *words, "-o", "out.csv", "--save-recipe", "r.toml").json
    original, release = (pd.read_csv(name, parse_dates=["seen"]) for name in ("in.csv", "out.csv"))
    assert (release.dtypes == original.dtypes).all()
    assert facts["false_findings"] <= 0.03
    assert facts["linkage"] <= 1 / 5
    for name, column in original.items():
        counts = column.value_counts()
        assert not release[name].isin(counts.index[counts < 5]).any(), name
        assert release[name].isna().sum() == column.isna().sum()
    assert release["income"].max() < original["income"].max()
    assert release["income"].mean() == pytest.approx(original["income"].mean(), rel=0.01)
    numbers = ["nodes", "treated", "y", "a"]
    assert np.allclose(release[numbers].corr(), original[numbers].corr(), atol=0.02)

    assert cli("audit", "out.csv", "--json").json["guarantee_holds"] is None
    found = cli(
        "audit", "out.csv", "--original", "in.csv", "--analysis", "y ~ treated + nodes", "--json"
    )
    assert (found.code, found.json["breaches"]) == (0, [])
    assert found.json["analyses"][0]["overlap"] > 0.7
    assert cli("replay", "r.toml", "in.csv", "-o", "again.csv", "--json").json["cells"] == "values"
    assert cli("replay", "r.toml", "in.csv", "-o", "x.csv", "--previous", "out.csv").code == 2


def test_exchanging_members_of_a_group_changes_no_row():
    rng = np.random.default_rng(0)
    groups, owners = np.arange(600) // 6, np.arange(1, 601)
    numbers = (groups + rng.integers(0, 30, (3, 600))).astype(float)
    labels = rng.choice([f"c{n}" for n in range(40)], 600)
    exchanged = np.lexsort((rng.random(600), groups))

    def drawn(rows):
        columns = [Column.from_numbers("n", line[rows]) for line in numbers]
        columns.insert(0, Column.from_texts("c", labels[rows].tolist()))
        *margins, kept = (margin_of(c, owners, 5, numeric=c.kind != "text") for c in columns)
        return [column.texts() for column in draw_values(margins, [kept], groups, Randomness(1))]

    assert drawn(np.arange(600))[1:] == drawn(exchanged)[1:]


@pytest.mark.parametrize("names", [["site"], ["site", "income"], ["nodes", "site"]])
def test_scores_are_each_states_indicator_and_the_number_in_standard_units(cohort, names):
    """Against one-hot columns that pandas makes, whose order may differ."""
    frame, owners = cohort[names][2:].replace("", "west"), np.arange(1, len(cohort) - 1)
    columns, expected = [], []
    for name, cells in frame.items():
        if name == "site":
            columns.append(Column.from_texts(name, cells.tolist()))
            expected += [line for _, line in pd.get_dummies(cells).items()]
        else:
            columns.append(Column.from_numbers(name, cells.to_numpy(float)))
            expected += [cells.isna(), cells.notna()] * cells.hasnans + [cells.fillna(cells.mean())]
    scores = [_Scores(margin_of(c, owners, 1, numeric=c.kind != "text")) for c in columns]
    held = [(each.score_of_row, each.margin.numbers) for each in scores]
    shown = _shown(scores, held, np.zeros((0, len(frame))))
    assert len(shown) == len(expected)
    for line in zscore(np.array(expected, float), axis=1):
        assert any(np.allclose(line, own) for own in shown)


@given(
    st.lists(st.integers(-8, 8) | st.integers(0, 10**6), min_size=3, max_size=60),
    st.sampled_from(["number", "tenths", "date", "word", "mixed"]),
    st.integers(1, 3),
)
@example([0, 0, 1], "word", 1)
def test_no_rare_value_is_shown(numbers, kind, rows_each):
    spell = {
        "number": str,
        "tenths": lambda n: str(n / 10),
        "date": lambda n: str(np.datetime64("2000-01-01") + n % 5000),
        "word": lambda n: "Other" if n == 0 else f"w{n}",
        "mixed": lambda n: "refused" if n == 0 else "" if n == 1 else str(n),
    }[kind]
    raw = Column.from_texts("x", [spell(n) for n in numbers for _ in range(rows_each)])
    owners = np.arange(len(raw)) // rows_each + 1
    margin = margin_of(raw, owners, 3, numeric=kind != "word")
    (shown,) = draw_values([margin], [], np.zeros(len(raw), int), Randomness(0))
    people = pd.Series(owners).groupby(raw.texts()).nunique()
    assert not set(shown.values) & (set(people.index[people < 3]) - {""})
    assert not rare_values_shown(Table([raw]), Table([shown]), ["x"], owners, 3)


def test_the_verifier_counts_people_and_reads_numbers():
    raw = Table([Column.from_texts("x", ["7", "7", "7", "8", "8", "8"])])
    shown = Table([Column.from_texts("x", ["7.0", "8", "9"])])
    assert not rare_values_shown(raw, shown, ["x"], np.arange(1, 7), 3)
    assert rare_values_shown(raw, shown, ["x"], np.array([1, 1, 2, 3, 4, 5]), 3)


def test_values_of_suppressed_people_do_not_show_either():
    numbers = Column.from_numbers("x", np.array([1.0, 2, 4, 5, 3, 9]))
    margin = margin_of(numbers.take(np.arange(4)), np.arange(1, 5), 4, numeric=True, whole=numbers)
    assert set(margin.stock) == {6}


def test_a_top_code_is_spelled_out():
    frame = confounded(600)[["nodes", "y", "a"]]
    release = reticent.anonymize(frame, quasi=list(frame), top_code="a=90", cells="values")
    assert (release.table["a"] == "90+").sum() == (frame["a"] >= 90).sum()
    assert not release.audit().findings.broken


def test_sensitive_values_stay_and_keep_their_relations():
    frame = confounded(3000)[["nodes", "y", "a", "treated"]]
    release = reticent.anonymize(frame, quasi="nodes,y,a", sensitive="treated", cells="values")
    assert release.table["treated"].sum() == frame["treated"].sum()
    assert np.allclose(release.table.corr(), frame.corr(), atol=0.05)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"quasi": "a", "keep": "treated", "target": "treated"}, "no `target`"),
        ({"quasi": "a", "keep": "id", "person": "id"}, "links a person's rows"),
    ],
)
def test_what_it_cannot_do_is_refused(options, words):
    frame = confounded(200).assign(id=np.arange(200) // 2)
    with pytest.raises(reticent.UsageError, match=words):
        reticent.anonymize(frame, cells="values", **options)
