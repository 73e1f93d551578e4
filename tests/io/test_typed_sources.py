from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

from reticent.core.errors import InputError, UsageError
from reticent.io.table import Column
from reticent.io.tables import read_table, to_frame
from tests.io.table_cells import cells

CELLS = {
    "zip": ["02139", "10001", "00501"],
    "age": ["31", "", "45"],
    "kg": ["82.5", "1.234", "70"],
    "born": ["1973-10-26", "1965-11-06", "2001-01-02"],
}


def people():
    born = [date.fromisoformat(text) for text in CELLS["born"]]
    columns = {"zip": CELLS["zip"], "age": [31, None, 45], "kg": [82.5, 1.234, 70], "born": born}
    return pd.DataFrame(columns, index=[7, 3, 99])


SAVERS = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "jsonl": lambda frame, path: pl.from_pandas(frame).cast({"age": int}).write_ndjson(path),
    "sav": pyreadstat.write_sav,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("extension", SAVERS)
def test_every_format_gives_the_same_cells(tmp_path, extension):
    path = tmp_path / f"people.{extension}"
    SAVERS[extension](people(), path)
    last = "70.0" if extension == "jsonl" else "70"
    assert cells(read_table(path)) == {**CELLS, "kg": ["82.5", "1.234", last]}


@pytest.mark.parametrize("extension", [*SAVERS, "sas7bdat", "xls"])
@pytest.mark.parametrize("content", [b"", b"secret,1\n" * 200, b"PK\x03\x04secret"], ids=len)
def test_a_file_of_another_kind_is_refused(read, extension, content):
    with pytest.raises(InputError) as error:
        read(content, f"table.{extension}")
    assert "secret" not in str(error.value)


def test_value_labels_replace_codes_only_if_all_have_one(tmp_path):
    labels = {"sex": {1: "f", 2: "m"}, "mood": {1: "low"}}
    frame = pd.DataFrame({"sex": [1, 2, None], "mood": [1, 2, 3]})
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    assert cells(read_table(tmp_path / "a.sav")) == {"sex": ["f", "m", ""], "mood": ["1", "2", "3"]}


def test_json_lines(read):
    table = read('{"a": 12345678901234567890}\n\n{"b": true, "a": "x"}\n', "t.jsonl")
    assert cells(table) == {"a": ["12345678901234567890", "x"], "b": ["", "true"]}
    assert cells(read('[{"a": 1.0},\n{"a": null}]', "t.json")) == {"a": ["1", ""]}
    for bad in ['{"a": secret', "[" * 100_000]:
        with pytest.raises(InputError, match="line 3") as error:
            read('{"a": 1}\n\n' + bad, "t.jsonl")
        assert "secret" not in str(error.value)


def test_a_sheet_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Patients"],
        [],
        ["zip", "plus", "dose", "kg"],
        [2139, 5010001, 1e-12, "82,5"],
        [],
    ]:
        sheet.append(row)
    sheet.append([10001, 100011234, 1.234, "70"])
    for row in (4, 6):
        sheet.cell(row, 1).number_format, sheet.cell(row, 2).number_format = "00000", r"00000\-0000"
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert cells(table) == {
        "zip": ["02139", "10001"],
        "plus": ["00501-0001", "10001-1234"],
        "dose": ["1e-12", "1.234"],
        "kg": ["82.5", "70"],
    }
    assert len(table.notes) == 3


def test_a_column_may_mix_cell_types(tmp_path):
    book = openpyxl.Workbook()
    rows = [
        ["a", "b"],
        [date(2020, 1, 2), time(9, 30)],
        [timedelta(2), None],
        [7, None],
        [True, None],
    ]
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert table["a"].texts()[2:] == ["7", "true"]
    assert table["b"].texts() == ["09:30:00", "", "", ""]


def test_sheets_of_like_size_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        people().to_excel(writer, sheet_name="Old", index=False)
        people()[:2].to_excel(writer, sheet_name="New", index=False)
    with pytest.raises(InputError, match="`read='sheet="):
        read_table(tmp_path / "a.xlsx")
    assert [len(read_table(tmp_path / "a.xlsx", read=f"sheet={s}")) for s in ("new", 1)] == [2, 3]
    with pytest.raises(UsageError, match="no such sheet"):
        read_table(tmp_path / "a.xlsx", read="sheet=3")


def test_a_stray_far_cell_does_not_fill_the_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", "b"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        read_table(tmp_path / "a.xlsx")


def test_pandas_columns_keep_their_types_and_lose_the_index():
    frame = people().assign(
        digits=["1", "2", "3"],
        small=np.array([1, 2, 3], np.uint8),
        single=np.array([0.1, np.nan, 2], np.float32),
        nullable=pd.array([2**60 + 1, None, 3], "Int64"),
        flag=[True, False, True],
        maybe=pd.array([True, None, False], "boolean"),
        seen=pd.to_datetime(["2020-01-01 10:30:00.5", None, "2020-01-03 00:00:00.0"]),
        day=pd.to_datetime(["2020-01-01"] * 3),
        zoned=pd.to_datetime(["2020-01-01", "2020-07-01", None]).tz_localize("Europe/Paris"),
        stay=pd.to_timedelta([1, 2, None], "D"),
        price=[Decimal("1.50"), None, Decimal("2.00")],
        grade=pd.Categorical(["low", "high", None], ["low", "high"], ordered=True),
    )
    pd.testing.assert_frame_equal(to_frame(read_table(frame)), frame.reset_index(drop=True))


def test_whole_numbers_that_gain_a_blank_become_nullable():
    table = read_table(pd.DataFrame({"n": [2**60 + 1, 2], "b": [True, False]}))
    blanked = [Column.from_texts(c.name, [c.texts()[0], ""]) for c in table.columns]
    for new, old in zip(blanked, table.columns, strict=True):
        new.origin = old.origin
    frame = to_frame(table.with_columns(blanked))
    assert list(map(str, frame.dtypes)) == ["Int64", "boolean"]
    assert frame.to_dict("list") == {"n": [2**60 + 1, None], "b": [True, None]}


def test_odd_pandas_columns_become_text():
    frame = pd.DataFrame({0: [1, "a", None], "band": pd.cut([1, 5, 9], [0, 4, 10])})
    assert cells(read_table(frame)) == {"0": ["1", "a", ""], "band": ["(0, 4]", *["(4, 10]"] * 2]}


def test_a_removed_row_leaves_no_category_behind():
    frame = pd.DataFrame({"illness": pd.Categorical(["flu", "rare", "flu"])})
    assert list(to_frame(read_table(frame).take(np.array([0, 2])))["illness"].cat.categories) == [
        "flu"
    ]


def test_polars_and_arrow_come_back_as_they_went_in():
    columns = {"zip": ["10001", None], "n": [1, None], "at": [datetime(2020, 1, 1, 9), None]}
    frame = pl.DataFrame(columns).cast({"n": pl.Int16})
    for given in (frame, frame.lazy()):
        result = to_frame(read_table(given))
        assert (result.schema, result.rows()) == (frame.schema, frame.rows())
    assert to_frame(read_table(pa.table(columns))).equals(pa.table(columns))


def test_what_is_no_table_is_refused():
    with pytest.raises(UsageError, match="path or"):
        read_table(42)


def test_bytes_that_are_no_text_are_read_in_hexadecimal():
    assert "ff" in read_table(pa.table({"a": [b"\xff"]}))["a"].texts()[0]


def test_an_idle_setting_names_the_kind_of_file(cli):
    Path("rows.jsonl").write_text('{"age": 30}\n')
    done = cli("inspect", "rows.jsonl", "--read", "sheet=First")
    assert "does not apply to a .jsonl file" in done.err
