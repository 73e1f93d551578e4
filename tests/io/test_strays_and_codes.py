"""A column has the type of its great majority, and codes for no value are not values."""

import csv
import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.core.errors import InputError, UsageError
from reticent.io import arrow
from reticent.io.parsing import parse_each
from reticent.io.spelling.codes import holds_codes, likely_missing_codes
from reticent.io.table import Column

AGES = [str(20 + n % 50) for n in range(100)]
DAYS = [f"{1 + n % 28:02}/{1 + n % 12:02}/{1950 + n % 40}" for n in range(100)]


def column_of(read, cells, **settings):
    return read("n,x\n" + "".join(f'r{n},"{cell}"\n' for n, cell in enumerate(cells)), **settings)


@pytest.mark.parametrize("stray", ["unknown", "0000-00-00", "31/02/1970", "90+", "3O"])
@pytest.mark.parametrize(("cells", "kind"), [(AGES, "number"), (DAYS, "date")])
def test_a_stray_leaves_the_rest_as_they_were(read, cells, kind, stray):
    clean, table = column_of(read, cells)["x"], column_of(read, [*cells[:7], stray, *cells[7:]])
    column = table["x"]
    assert column.kind == kind and column.texts()[7] == stray
    assert np.delete(column.numbers, 7).tolist() == clean.numbers.tolist()
    assert "'x', line 9 " in table.notes[0] and stray not in table.notes[0].partition("line")[2]


@pytest.mark.parametrize(
    "cells",
    [
        [*AGES, "V45.1", "E880"],
        [*AGES, "02139", "none"],
        [*AGES, "*"],
        [*AGES, "20-29"],
        ["1", "2", "3", "other"] * 20,
    ],
)
def test_codes_and_labels_among_numbers_are_no_strays(read, cells):
    assert column_of(read, cells)["x"].kind == "text"


@given(
    st.lists(st.dates().map(str) | st.from_regex(r"\A\d{4}-[01]\d-[0-3]\d\Z") | st.text(max_size=4))
)
def test_each_date_is_read_as_numpy_reads_it(texts):
    def day(text):
        try:
            return np.datetime64(text, "D").astype(float) if len(text) == 10 else np.nan
        except ValueError:
            return np.nan

    found = parse_each(arrow.from_list(texts), "date")
    assert np.array_equal(found, list(map(day, texts)), equal_nan=True)


@pytest.mark.parametrize("gap", ["\\N", ".", ".a", "<NA>", "-", "NaT", "(null)"])
def test_what_programs_export_for_no_value_is_missing(read, gap):
    column = column_of(read, ["pos", gap, "neg"])["x"]
    assert column.missing[column.codes].tolist() == [False, True, False]


def test_a_dash_beside_a_plus_is_an_answer(read):
    assert not column_of(read, ["+", "-", "+"])["x"].missing.any()


@pytest.mark.parametrize(
    ("others", "is_missing"),
    [(["ZA", "BW"], False), (["CA", "DE", "GA"], True), (["NY", "TX"], True)],
)
def test_na_among_countries_is_namibia(read, others, is_missing):
    column = column_of(read, [*others, "NA"])["x"]
    assert column.missing.any() == column.take(np.array([-1])).missing.any() == is_missing


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 2, -9], ["-9"]),
        ([1, 2, 3, 4, 5, 8, 9, 9], ["8", "9"]),
        ([*range(20), 98, 99], ["98", "99"]),
        ([*range(18, 90), 999, -1, -1], ["-1", "999"]),
        (["flu", "cold", "9"], ["9"]),
        ([-2, -1, 0, 1, 2], []),
        ([-1, 1], []),
        (range(1, 10), []),
        ([*range(18, 95), 99], []),
        ([0, 1, 2, 3, 4, 5, 6, 6, 9], []),
        (range(-20, 20), []),
    ],
)
def test_likely_missing_codes(values, codes):
    assert likely_missing_codes(Column.from_texts("x", list(map(str, values)))) == codes


@pytest.mark.parametrize(
    ("values", "is_code"),
    [
        ([0, 1], True),
        ([1, 2, 3, 4, 5], True),
        (range(30), False),
        ([1, 1.5], False),
        ([40, 41], False),
    ],
)
def test_flags_and_codes(values, is_code):
    assert holds_codes(Column.from_texts("x", list(map(str, values)) * 10)) == is_code


def survey(rows=300):
    draw = random.Random(0)
    return {
        "age": [draw.randrange(18, 90) for _ in range(rows)],
        "marital": [draw.randrange(1, 6) for _ in range(rows)],
        "hiv": [draw.choice([1, 1, 1, 2, -9, -9]) for _ in range(rows)],
    }


def test_a_code_is_asked_about_and_then_is_no_second_answer():
    table = pa.table(survey())
    with pytest.raises(UsageError, match=r"missing.*hiv.*-9"):
        reticent.anonymize(table, quasi="age", sensitive="hiv")
    rows = reticent.anonymize(table, quasi="age", sensitive="hiv", missing={"hiv": [-9]}).table
    groups = rows.group_by("age").aggregate([("hiv", "distinct")])["hiv_distinct"].to_pylist()
    assert all(sorted(answers) == [1, 2] for answers in groups)
    real = reticent.anonymize(table, quasi="age", sensitive="hiv", missing="hiv=none").table
    assert -9 in real["hiv"].to_pylist()


@pytest.mark.parametrize("method", ["microaggregate", "condense", "tree-noise"])
def test_a_mask_averages_no_code(method):
    table = pa.table(survey())
    more = {"method": method} | ({"target": "hiv", "keep": "hiv"} if method == "tree-noise" else {})
    rows = reticent.mask(table, columns="age,marital", **more).table
    assert set(rows["marital"].to_pylist()) <= {1, 2, 3, 4, 5}
    rows = reticent.mask(table, columns="age,marital", type="marital=number", k=70).table
    assert any(value % 1 for value in rows["marital"].to_pylist())
    with pytest.raises(UsageError, match="no answer"):
        reticent.mask(table, columns="hiv")


def visits(path, stray="unknown"):
    draw = random.Random(1)
    rows = [
        [f"p{n}", DAYS[n % 100], draw.randrange(20, 80), draw.randrange(10**4)] for n in range(400)
    ]
    rows[3][1:] = ["31/02/1970", stray, stray]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["patient_id", "seen", "age", "income"], *rows])
    return path


@pytest.mark.parametrize("engine", [{}, {"memory": "1KB"}], ids=["in memory", "out of core"])
@pytest.mark.parametrize("model", [{"l": 3}, {"t": 0.2}, {"t": 0.95, "distance": "equal", "k": 40}])
def test_strays_keep_ranges_bands_and_distances_and_pass_the_audit(tmp_path, model, engine):
    source = visits(tmp_path / "in.csv")
    release = reticent.anonymize(source, quasi="seen,age", sensitive="income", **model, **engine)
    release.save(tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").open()))
    assert sum(".." in row["age"] + row["seen"] for row in rows) > 300
    assert "unknown" in {row["income"] for row in rows}
    assert reticent.audit(tmp_path / "out.csv", original=source).facts["guarantee_holds"]


def test_a_mistyped_date_never_leaves_unshifted(tmp_path):
    source = visits(tmp_path / "in.csv", "95+")
    shifted = reticent.anonymize(source, quasi="age", shift_dates="seen", key=tmp_path / "key")
    harbored = reticent.anonymize(source, keep="seen,age", safe_harbor=True)
    for release in (shifted, harbored):
        assert release.data["seen"].texts().count("") == 1
    assert "95+" not in harbored.data["age"].texts()


@pytest.mark.parametrize("method", ["rank-swap", "shift", "microaggregate"])
def test_a_stray_never_leaves_unmasked(tmp_path, method):
    release = reticent.mask(visits(tmp_path / "in.csv", "95+"), columns="age", method=method)
    assert "95+" not in release.data["age"].values


def test_a_declared_type_that_most_cells_lack_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'patient_id', line 2: .* should hold numbers"):
        reticent.inspect(visits(tmp_path / "in.csv"), type="patient_id=number")
