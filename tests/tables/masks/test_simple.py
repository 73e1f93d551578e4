"""The simple masks, and the attacks that undo them."""

import json

import numpy as np
import pytest

from reticent.core.errors import InputError, UsageError
from reticent.tables.commands.mask import mask
from tests.tables.masks.test_grouping import normal_table, table_of


def undone(release):
    return release.facts["attacks"]["undoing"]["success"]


def test_shift_is_undone_and_its_amount_stays_out_of_the_manifest():
    table = table_of(x=[12, 14, 11, 15, 9])
    release = mask(table, method="shift", columns="x", by=731.125)
    assert sorted(release.data["x"].numbers - 731.125) == [9, 11, 12, 14, 15]
    assert undone(release) == release.facts["record_linkage"] == 1
    assert "731" not in json.dumps(release.manifest.parameters)


def test_times_of_day_are_shifted_as_times():
    table = table_of(at=["2020-02-28T23:30:00", "2020-12-31T06:00:01"])
    out = mask(table, method="shift", columns="at", by=1).data
    assert out["at"].values == ["2020-02-29T23:30:00", "2021-01-01T06:00:01"]


def test_recoding_is_undone_by_frequencies():
    table = table_of(x=["M"] * 6 + ["F"] * 3 + ["X", ""])
    release = mask(table, method="recode", columns="x")
    assert release.data["x"].values[0] == "" and not {"M", "F", "X"} & {*release.data["x"].values}
    assert sorted(np.bincount(release.data["x"].codes)) == [1, 1, 3, 6] and undone(release) == 1


def test_row_mean_is_undone_by_the_other_column():
    table = table_of(age=[25, 22, 24, 28], pay=[25000, 24000, 24500, 23700])
    release = mask(table, method="row-mean", columns="pay", keep="age")
    assert sorted(release.data["pay"].numbers) == [11864, 12011, 12262, 12512.5]
    assert undone(release) == 1


def test_resampling_draws_real_values_and_breaks_links():
    table = normal_table(400)
    release = mask(table, method="resample", columns="a,b", seed=1)
    assert {*release.data["a"].values} < {*table["a"].values}
    assert release.facts["record_linkage"] < 0.02


def test_discretizing_uses_round_bands_and_counts_who_is_alone():
    release = mask(table_of(x=[3, 9, 10, 19.5, 47]), method="discretize", columns="x", bins=5)
    assert sorted(release.data["x"].numbers) == [5, 5, 15, 15, 45]
    assert release.facts["attacks"]["singling_out"]["success"] == 0.2


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"method": "shift", "columns": "word"}, UsageError, "takes numbers or dates"),
        ({"method": "shift", "columns": "x", "by": 0}, UsageError, "change nothing"),
        ({"method": "row-mean", "columns": "x"}, UsageError, "two columns"),
        ({"method": "rank-swap", "columns": "x"}, UsageError, "Raise `p"),
        ({"method": "rank-swap", "columns": "x", "p": 5}, UsageError, "ambiguous"),
        ({"method": "condense", "columns": "x", "k": 2}, UsageError, "or more: two rows"),
        ({"columns": "x", "keep": "X"}, UsageError, "both"),
        ({"columns": "x", "key": "unused.key"}, UsageError, "needs `seed"),
        ({"columns": "void"}, InputError, "no values"),
        ({"columns": "x", "keep": "huge"}, InputError, "Rescale"),
        ({"columns": "tiny"}, InputError, "Rescale"),
    ],
)
def test_mistakes_name_their_fix(options, error, words):
    table = table_of(
        x=[1, 2, 3], word="abc", void=["", "NA", ""], huge=["1e300", 1, 2], tiny=[0, 0, "1e-300"]
    )
    with pytest.raises(error, match=words):
        mask(table, **options)


def test_a_word_among_numbers_is_refused_but_codes_are_categories():
    with pytest.raises(InputError, match="1 cell, first in row 41"):
        mask(table_of(x=[*range(1, 41), "about 7"]), columns="x")
    codes = [*(f"{code:03}" for code in range(40)), "V45"]
    assert {*mask(table_of(x=codes), columns="x").data["x"].values} < {*codes}
