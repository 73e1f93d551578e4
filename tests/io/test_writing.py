import csv
import json
import subprocess
import sys
from datetime import datetime

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reticent.core.errors import UsageError
from reticent.core.manifest import Guarantee, Manifest, checksum, manifest_path
from reticent.io.table import Table
from reticent.io.tables import check_writable, read_table, write_table
from tests.io.table_cells import cells, table_of

EXTENSIONS = ["csv", "tsv", "csv.gz", "jsonl", "jsonl.gz", "parquet", "xlsx"]
RELEASE = {
    "age": ["[20..29]", "[-5..-1]", "31", "", "*", "-4"],
    "job": ["{a|b}", "\\*", "=1+1", "", "'=1+1", "<r>x</r>"],
    "zip": ["021**", "02139", "2139", "", "NA", 'a;=b,"c"\nd'],
    "born": ["[2020-01-01..2020-03-31]", "2020-01-01", "*", "", "*", "*"],
    "day": ["2020-01-01", "1973-10-26", "2020-01-01", "", "", "1900-03-01"],
    "old": ["1899-12-31", "1900-02-28", "", "", "", ""],
    "=kg": ["80.0", "-1.5", "0.30000000000000004", "", "0.3", "1.234"],
    "code": ["250.00", "250.0", "250", "", "250", "250"],
    "long": ["12345678901234567", "12345678901234568", "1", "", "1", "1"],
    "none": [""] * 6,
}


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("names", [list(RELEASE), ["job"], ["age"], ["none", "day"]])
def test_a_release_reads_back_without_its_manifest(tmp_path, extension, names):
    path = tmp_path / f"out.{extension}"
    write_table(table_of(RELEASE).select(names), path)
    assert cells(read_table(path)) == {name: RELEASE[name] for name in names}


def add_manifest(path):
    guarantee = Guarantee(kind="none", statement="", attacker="", not_covered=())
    manifest = Manifest(command="mask", method="", guarantee=guarantee, sha256=checksum(path))
    manifest.write(manifest_path(path))


def test_a_release_that_was_saved_again_is_an_ordinary_file(tmp_path):
    path = tmp_path / "out.csv"
    write_table(table_of({"id": ["a"], "kg": ["82,5"]}), path)
    add_manifest(path)
    assert read_table(path)["kg"].texts() == ["82,5"]
    path.write_text("id;kg\na;82,5\n")
    assert read_table(path)["kg"].texts() == ["82.5"]


cell = st.one_of(
    st.text("ab1-=+'\" ,;|\t\r\n.é*{}_", max_size=5),
    st.sampled_from(["1,234", "01/02/2003", "1.0", "1", "-0", "true", "1e5", "nan", "_x000D_"]),
)


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
@settings(max_examples=40)
@given(
    st.integers(1, 3).flatmap(lambda n: st.lists(st.tuples(*[cell] * n), min_size=1, max_size=5))
)
def test_any_cells_read_back_beside_a_manifest(tmp_path, extension, rows):
    columns = {f"c{n}": list(texts) for n, texts in enumerate(zip(*rows, strict=True))}
    path = tmp_path / f"out.{extension}"
    write_table(table_of(columns), path)
    add_manifest(path)
    assert cells(read_table(path)) == columns


def test_coded_columns_are_written_row_by_row(tmp_path):
    columns = {
        name: [f"{name}{n % size}" for n in range(50_000)]
        for name, size in zip("abcd", [2, 3, 9000, 5], strict=True)
    }
    write_table(Table([column.coded for column in table_of(columns).columns]), tmp_path / "o.csv")
    lines = [",".join(row) for row in zip(*columns.values(), strict=True)]
    assert (tmp_path / "o.csv").read_text().splitlines() == ["a,b,c,d", *lines]


def test_no_cell_runs_as_a_formula(tmp_path):
    texts = ["=1+1", "+x", "-2+3", "@SUM(A1)", "\t=1", " =1", "-5", "- 5.", "-1.5e3", "a;=1"]
    table = table_of({"=name": texts})
    write_table(table, tmp_path / "o.csv")
    with (tmp_path / "o.csv").open(newline="") as file:
        written = [cell for (cell,) in csv.reader(file, delimiter=";")]
    assert written == ["'=name", *("'" + text for text in texts[:6]), *texts[6:]]
    write_table(table, tmp_path / "o.xlsx")
    column = openpyxl.load_workbook(tmp_path / "o.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in column] == [(t, "s") for t in ["=name", *texts]]


def test_typed_formats_get_types(tmp_path):
    table = table_of({"n": ["-5"], "x": ["1.5"], "day": ["2020-01-31"], "zip": ["02139"]})
    for extension in ("xlsx", "parquet", "jsonl"):
        write_table(table, tmp_path / f"o.{extension}")
    _, row = openpyxl.load_workbook(tmp_path / "o.xlsx").active.values
    assert row == (-5, 1.5, datetime(2020, 1, 31), "02139")
    types = pq.read_schema(tmp_path / "o.parquet").types
    assert list(map(str, types)) == ["int64", "double", "date32[day]", "large_string"]
    record = json.loads((tmp_path / "o.jsonl").read_text())
    assert record == {"n": -5, "x": 1.5, "day": "2020-01-31", "zip": "02139"}


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_a_table_with_no_rows_keeps_its_header(tmp_path, extension):
    write_table(table_of({"a": [], "b": []}), tmp_path / f"o.{extension}")
    assert cells(read_table(tmp_path / f"o.{extension}")) == {"a": [], "b": []}


@pytest.mark.parametrize("name", ["out", "out.xpt", "out.xls", "out.parquet.gz", "out.gz"])
def test_unknown_extensions_are_refused(tmp_path, name):
    with pytest.raises(UsageError, match=r"\.csv"):
        check_writable(tmp_path / name)


def test_a_workbook_never_cuts_a_cell(tmp_path):
    with pytest.raises(UsageError, match="32,767 characters"):
        write_table(table_of({"a": ["x" * 40_000]}), tmp_path / "o.xlsx")


def test_csv_needs_no_heavy_library(examples, tmp_path):
    script = """
import sys, numpy, pathlib
from reticent.io.table import Column
from reticent.io.tables import read_table, write_table
table = read_table(sys.argv[1])
[(c.kind, c.values, c.numbers, c.missing, c.decimals) for c in table.columns]
table = table.count(table.names).distinct
numbers = Column.from_numbers("x", numpy.full(len(table), numpy.nan))
write_table(table.with_columns([*table.columns, numbers]), pathlib.Path(sys.argv[2]))
print(sorted({"pandas", "numba"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", script, examples / "patients.csv", tmp_path / "o.csv"]
    assert subprocess.check_output(command, text=True) == "[]\n"


FULL_DISK = """
import resource, sys
from reticent.cli.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))
for name in sys.argv[2:]:
    assert main(["mask", sys.argv[1], "--method", "shift", "--columns", "x", "-o", name]) == 2
"""


def test_a_full_disk_is_named_in_every_format(tmp_path):
    (tmp_path / "in.csv").write_text("x\n" + "\n".join(str(n**3) for n in range(3000)))
    names = [f"out.{kind}" for kind in ("csv", "csv.gz", "jsonl", "parquet", "xlsx")]
    command = [sys.executable, "-B", "-c", FULL_DISK, "in.csv", *names]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert all(f"Cannot write {name}" in done.stderr for name in names), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]
