from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent.io.table import Column, group_codes
from tests.io.table_cells import cells, table_of

texts = st.lists(st.sampled_from(["", "a", "B", "é", "10", "9", "a b"]), max_size=30)


@given(texts, st.booleans(), st.data())
def test_values_are_sorted_distinct_and_used_after_any_take(rows, coded, data):
    column = Column.from_texts("x", rows)
    chosen = data.draw(st.lists(st.integers(0, len(rows) - 1))) if rows else []
    taken = (column.coded if coded else column).take(np.array(chosen, int))
    expected = [rows[n] for n in chosen]
    assert taken.texts() == expected
    assert taken.values == sorted(set(expected))
    assert [taken.values[code] for code in taken.codes] == expected


def test_codes_may_point_at_repeated_and_unused_texts():
    column = Column.from_codes("x", ["b", "unused", "a", "b"], np.array([3, 2, 0]))
    assert (column.values, column.codes.tolist()) == (["a", "b"], [1, 0, 1])


@pytest.mark.parametrize(
    ("rows", "kind", "numbers"),
    [
        (["1", "-2.5", "NA", "", "0", "0.5", "1e3"], "number", [1, -2.5, None, None, 0, 0.5, 1e3]),
        (["1970-01-02", "?", "1969-12-31 12:00:00"], "date", [1, None, -0.5]),
        (["02139", "10001"], "text", [None, None]),
        (["12345678901234567"], "text", [None]),
        (["+4915112345678"], "text", [None]),
        (["1", "inf"], "text", [None, None]),
        (["1_000"], "text", [None]),
        (["today"], "text", [None]),
        (["", "n/a"], "text", [None, None]),
    ],
)
def test_kinds(rows, kind, numbers):
    column = Column.from_texts("x", rows)
    assert column.kind == kind
    np.testing.assert_array_equal(column.numbers, np.array(numbers, float))
    np.testing.assert_array_equal(column.value_numbers[column.codes], column.numbers)


@given(st.lists(st.floats(allow_infinity=False), max_size=20))
def test_numbers_survive_being_spelled(numbers):
    column = Column.from_numbers("x", np.array(numbers))
    np.testing.assert_array_equal(column.numbers, numbers)


def test_numbers_are_spelled_plainly():
    column = Column.from_numbers("x", np.array([1.0, -0.001, 2.345, np.nan, 123456789012.0]), 1)
    assert column.texts() == ["1", "0", "2.3", "", "123456789012"]
    assert column.decimals == 1


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 2**31 - 1])] * 4), max_size=40))
def test_groups_match_sorting_the_rows(rows):
    numbers, first = group_codes(list(np.array(rows, np.int32).reshape(-1, 4).T), len(rows))
    distinct = sorted(set(rows))
    assert numbers.tolist() == [distinct.index(row) for row in rows]
    assert first.tolist() == [rows.index(row) for row in distinct]


def test_count():
    columns = {"a": list("xyxx"), "b": ["1", "", "1", ""]}
    counts = table_of(columns).count(["a", "b"])
    found = zip(zip(*cells(counts.distinct).values(), strict=True), counts.rows, strict=True)
    assert dict(found) == Counter(zip(*columns.values(), strict=True))
