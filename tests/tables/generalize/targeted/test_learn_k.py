import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.core.errors import GuaranteeError, UsageError
from reticent.mining.rows import learn_tree
from tests.tables.generalize.targeted.target_tables import people

ROWS = people(1500).select(["age", "job", "score", "noise", "class"])


def saved(learned, tmp_path):
    learned.save(tmp_path / "model.json", force=True)
    return json.loads((tmp_path / "model.json").read_text())


def described(node, rows):
    """The rows of every node and of every named category, by walking the file."""
    yield rows
    if "shares" in node:
        return
    name, rest = node["column"], node["rest"] == "left"

    def goes_left(row):
        if "except" in node:
            return (row[name] in node["except"]) != rest
        if row[name] == "":
            return rest
        return float(row[name]) < node["below"] if "below" in node else not rest

    for value in node.get("except", ()):
        yield [row for row in rows if row[name] == value]
    yield from described(node["left"], [row for row in rows if goes_left(row)])
    yield from described(node["right"], [row for row in rows if not goes_left(row)])


def test_the_tree_keeps_the_rule_and_states_its_guarantee(tmp_path):
    learned = reticent.learn(ROWS, target="class", k=60, test=people(2000, 1))
    file = saved(learned, tmp_path)
    sizes = [len(rows) for rows in described(file["parts"][0]["tree"], ROWS.to_pylist())]
    assert learned.facts["accuracy"] > 0.88 and learned.facts["k"] == min(sizes) >= 60
    assert "at least 60 people" in file["about"]["guarantee"] and file["about"]["not_covered"]
    assert "Not covered" in repr(learned)


row = st.tuples(
    st.integers(0, 25),
    st.sampled_from(["", "1", "2", "7.5", "40"]),
    st.sampled_from(["", *"abcde"]),
    st.sampled_from("xy"),
)


@settings(max_examples=40)
@given(st.lists(row, min_size=25, max_size=90), st.integers(2, 5))
def test_every_part_describes_k_people(tmp_path, rows, k):
    rows = [*rows, *((100 + n, "1", "a", "x") for n in range(k))]
    table = pa.table(dict(zip(["who", "n", "c", "class"], zip(*rows, strict=True), strict=True)))
    learned = reticent.learn(table, target="class", k=k, person="who", min_leaf=1, test=table)
    parts = described(saved(learned, tmp_path)["parts"][0]["tree"], table.to_pylist())
    assert min(len({row["who"] for row in part}) for part in parts) >= k


def test_one_person_with_many_rows_gets_no_rule(tmp_path):
    table = pa.table(
        {
            "patient_id": [*(f"P{n:04}" for n in range(60)), *["P9999"] * 50],
            "job": [*"ab" * 30, *["astronaut"] * 50],
            "class": [*["no", "no", "no", "yes"] * 15, *["yes"] * 50],
        }
    )
    assert "astronaut" in str(reticent.learn(table, target="class").facts["rules"])
    assert "astronaut" not in str(saved(reticent.learn(table, target="class", k=10), tmp_path))


def test_a_rare_class_is_not_named(tmp_path):
    table = ROWS.set_column(4, "class", pa.array(["rare", *ROWS["class"].to_pylist()[1:]]))
    assert saved(reticent.learn(table, target="class", k=5), tmp_path)["classes"] == ["no", "yes"]


def test_spellings_of_one_category_count_together():
    jobs = [job.upper() if n % 50 == 0 else job for n, job in enumerate(ROWS["job"].to_pylist())]
    table = ROWS.set_column(1, "job", pa.array(jobs))
    assert reticent.learn(table, target="class", k=5).facts["k"] >= 5


def test_a_learner_that_ignores_k_is_caught(monkeypatch):
    monkeypatch.setattr(
        "reticent.mining.fitting.anonymous_tree", lambda rows, depth, _: learn_tree(rows, depth, 1)
    )
    with pytest.raises(GuaranteeError, match="failed its check"):
        reticent.learn(ROWS, target="class", k=330)


def test_mistakes_name_their_fix():
    release = reticent.anonymize(ROWS, quasi="age", keep="class", method="mondrian", k=200)
    for source, options, words in [
        (ROWS, {"k": 5, "model": "bayes"}, "`k"),
        (ROWS, {"k": 5, "sampling_weight": "noise"}, "`k"),
        (release, {"k": 5}, "plain rows"),
        (release.table, {"k": 5}, "generalized"),
    ]:
        with pytest.raises(UsageError, match=words):
            reticent.learn(source, target="class", **options)
    with pytest.raises(GuaranteeError, match="Lower `k"):
        reticent.learn(ROWS.take(np.arange(20)), target="class", k=30)
