"""SPSS and Stata output keeps labels, and reads back as what was verified."""

from datetime import date

import pandas
import pyreadstat
import pytest

import reticent
from reticent.core.errors import UsageError
from reticent.io.table import Table
from reticent.io.tables import read_table, write_table

STATUS = {1: "single", 2: "married", 3: "widowed", 4: "held by nobody"}


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_a_release_keeps_its_labels(tmp_path, kind):
    rows = [(20 + n % 50, 1 + n % 7 % 3, 1 + n % 2, 1 + n % 5) for n in range(200)]
    pyreadstat.write_sav(
        pandas.DataFrame(rows, columns=["age", "status", "smoker", "mood"]),
        str(source := tmp_path / "in.sav"),
        column_labels={"age": "Age last birthday", "smoker": "Ever smoked"},
        variable_value_labels={
            "status": STATUS,
            "smoker": {1: "no", 2: "yes"},
            "mood": {1: "low", 5: "high"},
        },
    )
    release = reticent.anonymize(source, quasi="age,status", sensitive="smoker", keep="mood", k=20)
    release.save(out := tmp_path / f"out.{kind}")
    frame, facts = getattr(pyreadstat, f"read_{kind}")(str(out))
    assert facts.column_names_to_labels["age"] == "Age last birthday"
    assert facts.variable_value_labels["smoker"] == {1: "no", 2: "yes"}
    assert facts.variable_value_labels["mood"] == {1: "low", 5: "high"}
    assert set(facts.variable_value_labels["status"].values()) == set(release.data["status"].values)
    assert (frame["smoker"].sum(), frame["mood"].sum()) == (300, 600)
    assert b"held by nobody" not in out.read_bytes()
    assert read_table(out).digest() == release.data.digest()
    assert reticent.audit(out, original=source).facts["guarantee_holds"]


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_names_types_and_texts_come_back(tmp_path, kind):
    names = ["marital-status", "2nd visit", "by", "zip", "größe", "note"]
    rows = [
        ["x", "2020-01-31", "1.5", "02139", "7", "=é " + "long " * 500 + "end"],
        ["y", "", "", "10001", "8", ""],
    ]
    write_table(table := Table.from_rows(names, rows), path := tmp_path / f"t.{kind}")
    frame, _ = getattr(pyreadstat, f"read_{kind}")(str(path))
    assert frame.iloc[0, :4].tolist() == ["x", date(2020, 1, 31), 1.5, "02139"]
    assert read_table(path).digest() == table.digest()


def test_names_that_would_merge_are_refused(tmp_path):
    with pytest.raises(UsageError, match="'a b'"):
        write_table(Table.from_rows(["a-b", "a b"], [["1", "2"]]), tmp_path / "t.sav")
