"""Cells, automatic hierarchies, and hierarchy files."""

import datetime
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.io.table import Column
from reticent.privacy.cells import parse_cell, set_cell, value_cell
from reticent.privacy.listed import listed_hierarchy
from reticent.privacy.schemes import build_hierarchy, choose_scheme
from tests.tables.generalize.by_hand import patients, read_csv, table_of, write_csv

marks = st.text("ab*[]{}|\\.19 -", max_size=8)


@given(st.lists(marks, min_size=1, max_size=4))
def test_any_value_survives_as_a_cell_and_in_a_set(values):
    assert parse_cell(set_cell(values)).values == tuple(values)
    assert parse_cell(value_cell(values[0])).kind == "value"
    assert parse_cell(value_cell(values[0])).values == (values[0],)


def columns_of(values):
    return st.lists(st.one_of(values, values, values, st.sampled_from(["", "?"])), min_size=1)


@given(
    st.one_of(
        columns_of(st.integers(-(10**12), 10**12).map(str)),
        columns_of(st.integers(0, 120).map(str)),
        columns_of(st.decimals(-1000, 1000, places=2).map(lambda d: f"{d:f}")),
        columns_of(st.floats(-1e18, 1e18).map(repr)),
        columns_of(st.dates(datetime.date(1800, 1, 1)).map(str)),
        columns_of(st.datetimes(datetime.datetime(1900, 1, 1)).map(lambda t: str(t)[:19])),
        columns_of(marks.map(str.strip)),
    ),
    st.booleans(),
)
def test_every_label_covers_its_values(texts, postcode):
    column = Column.from_texts("c", texts)
    tree = build_hierarchy(choose_scheme(column, postcode=postcode), column)
    everything = np.ones(len(tree.leaves), bool)
    assert tree.label(tree.root, everything)[0] in ("*", *column.values)
    for node in range(tree.root + 1):
        cell, meaning = tree.label(node, everything)
        under = (tree.first[node] <= tree.leaf_of_value) & (tree.leaf_of_value <= tree.last[node])
        assert parse_cell(cell, {cell: meaning}).covers(column)[under].all(), cell


def path_of(value, texts, **options):
    column = Column.from_texts("c", [str(text) for text in texts])
    rows = build_hierarchy(choose_scheme(column, **options), column).rows()
    return next(row for row in rows if row[0] == value)


def test_ranges_are_round_and_blanks_stand_alone():
    ages = [*range(18, 91), ""]
    assert path_of("27", ages)[:5] == ["27", "[25..29]", "[20..29]", "[20..39]", "[0..39]"]
    assert set(path_of("", ages)[:-1]) == {""}
    assert "[-10..-1]" in path_of("-3", range(-50, 50))
    assert "[1.5..1.99]" in path_of("1.72", [n / 100 for n in range(0, 900, 2)])
    assert path_of("02134", ["02134", "02139", "02144", "03100"], postcode=True)[1] == "0213*"
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in range(0, 900, 7)]
    assert path_of("2020-02-05", days)[1:3] == [
        "[2020-02-01..2020-02-29]",
        "[2020-01-01..2020-03-31]",
    ]


def test_a_few_words_do_not_turn_numbers_into_categories():
    ages = [*range(18, 90), "refused"]
    assert "[20..29]" in path_of("27", ages)
    assert set(path_of("refused", ages)[:-1]) == {"refused"}


def test_range_ends_are_not_a_group_s_own():
    rows = [{"pay": 31_417 + 977 * n} for n in range(200)]
    for method in ("local", "mondrian", "global"):
        for cell in (
            reticent.anonymize(table_of(rows), quasi="pay", method=method).data["pay"].values
        ):
            assert re.fullmatch(r"\[(0|\d+000)\.\.\d+999\]|\*", cell)


def test_no_label_names_a_value_that_only_suppressed_rows_hold():
    rows = [{"job": job, "sex": "F"} for job in "aaabbbcccddd"] + [{"job": "spy", "sex": "M"}]
    for label in ("{a|b|spy}", "office"):
        tree = [
            [job, label if job in ("a", "b", "spy") else "{c|d}", "*"] for job in ("spy", *"abcd")
        ]
        options = {"method": "global", "suppress": 1, "hierarchies": {"job": tree}}
        release = reticent.anonymize(table_of(rows), quasi="job,sex", **options)
        assert release.facts["levels"] == {"job": 1, "sex": 0}
        assert "spy" not in f"{release.data['job'].values} {release.manifest}"


def test_exported_hierarchies_give_the_same_release(cli):
    write_csv("in.csv", patients(300, blanks=0.05))
    quasi = ["--quasi", "age,sex,zip,job"]
    assert cli("inspect", "in.csv", *quasi, "-o", "trees").code == 0
    cli("anonymize", "in.csv", *quasi, "-o", "a.csv", "--seed", 1, "--method", "global")
    edited = ["--hierarchies", "trees", "--method", "global"]
    assert cli("anonymize", "in.csv", *quasi, "-o", "b.csv", "--seed", 1, *edited).code == 0
    assert read_csv("a.csv") == read_csv("b.csv")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["1", "x", "*"]], "lacks 1 value of the table, the first in data row 2"),
        ([["1", "x", "*"], ["2", "*"]], "Line 2 .* has 2 levels"),
        ([["1", "x", "p", "*"], ["2", "x", "q", "*"]], "Lines 1 and 2 .* one parent"),
        ([["1", "[0..1]", "*"], ["2", "[0..1]", "*"]], "line 2 .* does not contain"),
        ([["1"] * 30], "limit of 24 levels"),
        ([], "empty"),
    ],
)
def test_a_faulty_hierarchy_is_explained(rows, message):
    with pytest.raises(reticent.InputError, match=message):
        listed_hierarchy(rows, Column.from_texts("c", ["1", "2"]))


def test_a_hierarchy_may_spell_values_otherwise_and_lack_blanks_and_a_top():
    tree = listed_hierarchy([["MALE", "m"], ["female", "f"]], Column.from_texts("c", ["Male", ""]))
    assert [tree.leaves[leaf] for leaf in tree.leaf_of_value] == ["", "MALE"]
    assert tree.height == 3
