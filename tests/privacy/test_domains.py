"""Every command gives one verdict on bounds and categories."""

import numpy as np
import pytest

from reticent import joint
from reticent.core.errors import UsageError
from reticent.io.table import Column
from reticent.joint.terms.schema import Field
from reticent.privacy.domains import Bounds, parse_bounds, parse_categories


@pytest.mark.parametrize(
    ("given", "bounds", "agreed"),
    [
        ("0:1e6", Bounds(0, 1_000_000), "0:1000000"),
        (" -1.5 : 250.00", Bounds(-1.5, 250), "-1.50:250.00"),
        ("0:1e-3", Bounds(0, 0.001), "0.000:0.001"),
        ((np.int64(0), np.float32(9.5)), Bounds(0, 9.5), "0.0:9.5"),
        ("0.1:99999999999999.9", Bounds(0.1, 99999999999999.9), "0.1:99999999999999.9"),
    ],
)
def test_bounds_mean_the_same_in_an_agreement(given, bounds, agreed):
    assert parse_bounds("x", given) == bounds
    assert Field.from_dict({"name": "x", "bounds": given}).to_dict()["bounds"] == agreed


def test_dates_are_days():
    assert parse_bounds("x", "1970-01-02:1971-01") == Bounds(1, 365, "date")


@pytest.mark.parametrize("given", ["5", "1:1", "2:1", "0:inf", "nan:1", "a:b", "0:1:2", ":", 7])
def test_bad_bounds_are_refused(given):
    with pytest.raises(UsageError, match="LOW:HIGH"):
        parse_bounds("x", given)


def test_a_cell_is_in_a_category_for_every_command_or_for_none():
    column = Column.from_texts("ok", ["Yes.", "NO", "1.0", "n/a", "cafe\u0301"])
    listed = ["yes", "no", "1", "?", "café"]
    assert parse_categories("ok", listed).read(column).tolist() == [0, 1, 2, 3, 4]
    assert Field("ok", categories=tuple(listed)).codes(column).tolist() == [0, 1, 2, 3, 4]


def test_the_exact_spelling_goes_first():
    assert parse_categories("x", "Jr,Jr.").read(Column.from_texts("x", ["Jr.", "Jr"])).tolist() == [
        1,
        0,
    ]


def test_numpy_numbers_bound_a_joint_input():
    bounds = np.int64(0), np.int64(9)
    assert joint.simulate(lambda p: p.open(p.total(3, bounds=bounds)), ["a", "b"])[0] == 6
