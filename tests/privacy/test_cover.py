import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent.io.table import Column
from reticent.privacy import cover as module
from reticent.privacy.cells import parse_cell
from reticent.privacy.cover import Cover, Matcher

AGES = ["19", "20", "25", "29", "30", "60", "61", ""]
DATES = ["1969-12-31", "1970-01-01", "1970-02-03", "1979-12-31", "1980-01-01"]


def covered(label, values, meanings=None):
    raw = Column.from_texts("x", values)
    cover = Cover.of(Column.from_texts("x", [label]), raw, meanings)
    holds = cover.holds(np.zeros(len(values), int), raw.codes)
    assert cover.width[0] == holds.sum() == cover.total(np.ones(len(values)))[0]
    return [value for value, inside in zip(values, holds, strict=True) if inside]


@pytest.mark.parametrize(
    ("labels", "values", "expected"),
    [
        (["[20..29]", "[20, 30[", "20-29", "20 to 29", "[20,30)", "(19, 29]"], AGES, AGES[1:4]),
        (["]19, 30[", "20 - 29", "20~29", "{20|25|29}", "{20, 25, 29}", "2*"], AGES, AGES[1:4]),
        ([">=60", "60+", "≥ 60", ">30", "60 and over", "[60, inf)"], AGES, ["60", "61"]),
        (["<20", "<=19", "under 20", "-5-19", "19", "19.0"], AGES, ["19"]),
        (["*", "***"], AGES, AGES),
        (["", "NA"], AGES, [""]),
        (["Adults", "31", "30-20"], AGES, []),
        (["0213*", "021**", "021xx"], ["02138", "02139", "02238"], ["02138", "02139"]),
        (["1970-1979", "[1970, 1980[", "197*", "[1970-01-01..1979-12-31]"], DATES, DATES[1:4]),
        (["1970"], DATES, DATES[1:3]),
        (["1970-02", "1970-02-03"], DATES, ["1970-02-03"]),
        (["<=50K"], ["<=50K", ">50K"], ["<=50K"]),
        (["20-29"], ["20-29", "30-39"], ["20-29"]),
        (["MALE"], ["Male", "Female"], ["Male"]),
        (["\\*"], ["*", "a"], ["*"]),
    ],
)
def test_labels_of_every_notation(labels, values, expected):
    for label in labels:
        assert covered(label, values) == expected, label


def test_a_manifest_overrules_a_value_of_the_same_name():
    assert covered("Other", ["Other", "a", "b"], {"Other": {"values": ["a", "b"]}}) == ["a", "b"]


digit = st.integers(0, 5)
cell = st.one_of(
    digit.map(str),
    st.just("*"),
    st.lists(digit, min_size=2, max_size=2).map(lambda ends: f"[{min(ends)}..{max(ends)}]"),
    st.sets(digit, min_size=1).map(lambda some: "{" + "|".join(map(str, some)) + "}"),
)


@given(
    st.lists(st.tuples(cell, cell, cell), min_size=1, max_size=12, unique=True),
    st.lists(st.tuples(digit, digit, digit), min_size=1, max_size=12),
    st.sampled_from([2, 1000]),
)
def test_matching_agrees_with_trying_every_pair(monkeypatch, released, people, frontier):
    monkeypatch.setattr(module, "_FRONTIER", frontier)
    cells = [Column.from_texts("", column) for column in zip(*released, strict=True)]
    raws = [Column.from_texts("", list(map(str, column))) for column in zip(*people, strict=True)]
    matcher = Matcher(list(map(Cover.of, cells, raws)), [column.codes for column in cells])
    found = sorted(zip(*matcher.match([raw.codes for raw in raws]), strict=True))
    assert found == [
        (person, row)
        for person, row in itertools.product(range(len(people)), range(len(released)))
        if all(
            parse_cell(text).covers(raw)[raw.codes[person]]
            for text, raw in zip(released[row], raws, strict=True)
        )
    ]
