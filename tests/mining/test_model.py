import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent import InputError
from reticent.io.table import Column, Table
from reticent.mining.bayes import learn_bayes
from reticent.mining.model import Model
from reticent.mining.reading import learn_evidence, read_examples, table_shares
from reticent.mining.rows import RowSource, learn_tree
from reticent.mining.scores import read_model
from reticent.mining.tree import grow
from reticent.mining.wording import model_rules


def table(**columns):
    return Table(
        [Column.from_texts(name, list(map(str, cells))) for name, cells in columns.items()]
    )


def messy(seed):
    rng = np.random.default_rng(seed)
    return table(
        n=rng.choice(["1", "2.5", "7", "9", "", "?"], 120),
        day=rng.choice(["2020-01-01", "2020-03-05", "2021-01-01", ""], 120),
        c=rng.choice([*"abcdefghijklmnopq", "", "NA"], 120),
        y=rng.choice(["p", "q", "r"], 120),
    )


def fitted(rows, labels=None):
    examples = read_examples(rows, "y", labels=labels)
    return Model("y", examples.classes, [learn_tree(examples, min_leaf=1)]).as_saved()


def predicted(model, rows):
    return "".join(model.classes[n] for n in table_shares(model, rows).argmax(1))


@given(st.integers(0, 10**6))
def test_a_saved_model_decides_as_the_learned_one(seed):
    examples, new = read_examples(messy(seed), "y", least=6), messy(seed + 1)
    for part in (grow(RowSource(examples, 3), 6), learn_bayes(examples, 3)):
        model = Model("y", examples.classes, [part])
        assert np.allclose(
            table_shares(model, new), table_shares(model.as_saved(), new), atol=0.016
        )
        assert model_rules(model.as_saved())


def test_parts_on_different_columns_combine_as_naive_bayes_does():
    rows = messy(0)
    parts = [learn_bayes(read_examples(rows.select([n, "y"]), "y"), 1) for n in ("n", "c")]
    whole = learn_bayes(read_examples(rows.select(["n", "c", "y"]), "y"), 1)
    combined, single = Model("y", "pqr", parts, whole.prior).as_saved(), Model("y", "pqr", [whole])
    assert np.allclose(table_shares(combined, rows), table_shares(single, rows), atol=0.01)


@pytest.mark.parametrize(
    ("cells", "raw"),
    [
        (["[20..29]", "[30..39]", "*"], ["5", "29", "30", "77"]),
        (["{1|2}", "[3..9]", "*"], ["1", "2", "3", "9"]),
        (
            ["[2020-01-01..2020-12-31]", "2021-01-01", "*"],
            ["2020-01-01", "2020-12-31", "2021-01-01", "2022-02-02"],
        ),
        (["{a|b}", r"{c|\*d}", "*"], ["a", "B", "c", "*d"]),
        (["North", "South", "*"], ["02139", "02144", "x", "y"]),
    ],
)
def test_generalized_cells_teach_about_raw_values(cells, raw):
    labels = {"x": {"North": {"prefix": "021"}, "South": {"values": ["x", "y"]}}}
    model = fitted(table(x=cells * 20, y="pqp" * 20), labels if "North" in cells else None)
    assert predicted(model, table(x=raw)) == "ppqq"


def test_rules_read_as_sentences():
    rows = table(x=["2020-01-01", "2020-01-02", ""] * 9, y="pqq" * 9)
    assert model_rules(fitted(rows)) == [
        ("p (100%)", "if x < 2020-01-02"),
        ("q (100%)", "if 2020-01-02 <= x (or missing)"),
    ]


@pytest.mark.parametrize(
    "damage",
    [
        {"below": "a"},
        {"below": float("nan")},
        {"rest": 1},
        {"kind": "text"},
        {"left": []},
        {"left": {"shares": [1]}},
    ],
)
def test_a_damaged_model_is_an_error(damage, tmp_path):
    fitted(table(x=[1, 2] * 9, y="pq" * 9)).write(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["parts"][0]["tree"].update(damage)
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match="damaged"):
        read_model(path)


def test_a_set_that_stands_for_unnamed_values_teaches_about_them():
    meanings = {"rest": {"values": ["cook"], "others": True}}
    evidence = learn_evidence(Column.from_texts("job", ["rest", "smith"]), meanings=meanings)
    assert (evidence.spread[evidence.codes, -1] > 0).tolist() == [True, False]
