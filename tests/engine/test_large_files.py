"""Reading and writing piece by piece gives what reading and writing whole does."""

import gzip
import subprocess
import sys
from datetime import datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.core.errors import InputError, UsageError
from reticent.engine.memory import Memory
from reticent.engine.sources import is_large, open_source
from reticent.io.formats import delimited
from reticent.io.formats.folders import join_sheets
from reticent.io.settings import Settings
from reticent.io.spelling.codes import likely_missing_codes
from reticent.io.tables import read_table, write_table
from tests.engine.large_tables import TINY, limits, people, rows_of  # noqa: F401


def cells(table):
    table = table.collect() if is_large(table) else table
    return {column.name: column.texts() for column in table.columns}


def assert_read_alike(path, read=None):
    small, large = read_table(path, read=read), open_source(path, None, read, TINY)
    assert is_large(large) and cells(large) == cells(small)
    assert sorted(large.notes) == sorted(small.notes)
    return large


def messy_lines():
    yield from ("Patients by district;;;;;", "", "Ort;Größe;Geburt;Stand;Betrag;")
    for n in range(3000):
        stand = "MARRIED" if n == 2900 else ["married", "single"][n % 2]
        town = '"Köln;\nSüd"' if n % 700 == 699 else f" Ort {n % 7}"
        # Only one late row shows that the day comes first.
        born = f"{13 if n == 2950 else n % 12 + 1}/{n % 11 + 1}/1980"
        yield f"{town};{160 + n % 30},5;{born};{stand};{n // 900 + 2}.{n % 900 + 100};"
        if n % 1000 == 500:
            yield from (";;;;;", "Ort;Größe;Geburt;Stand;Betrag;")
    yield "Total;1;;;2;"


@pytest.mark.parametrize(
    ("name", "encoding", "end", "values"),
    [
        ("a.csv", "cp1252", "\r\n", 1500),
        ("a.csv.gz", "utf-8-sig", "\n", 10**6),
        ("a.txt", "utf-16", "\r", 10**6),
    ],
)
def test_a_messy_file(tmp_path, limits, name, encoding, end, values):  # noqa: F811
    limits(batch_bytes=9001, values=values)
    data = end.join(messy_lines()).encode(encoding)
    (path := tmp_path / name).write_bytes(gzip.compress(data) if "gz" in name else data)
    large = assert_read_alike(path)
    assert large.is_listed("Betrag") == (values > 3000)
    assert [cells(large)[name][1] for name in ("Geburt", "Betrag")] == ["1980-02-02", "2101"]


CELL = st.text('ab,"\n\r 1', max_size=5)


@given(st.lists(st.tuples(CELL, CELL), min_size=4, max_size=30), st.integers(24, 60))
def test_blocks_may_end_anywhere(tmp_path, rows, size):
    quoted = ([cell and '"' + cell.replace('"', '""') + '"' for cell in row] for row in rows)
    text = "x,y\r\n" + "".join(f"{one},k{n}\r\nk,{two}\n" for n, (one, two) in enumerate(quoted))
    (path := tmp_path / "a.csv").write_bytes(text.encode())
    options = Settings(separator=",", header=1)
    (whole,) = delimited.read(path, options, verbatim=False)
    blocks = list(delimited.read(path, options, verbatim=False, block_bytes=size))
    assert cells(join_sheets(iter(blocks), "")) == cells(whole)
    assert [line for block in blocks for line in block.lines] == list(whole.lines)


@pytest.mark.parametrize(
    ("late", "words"),
    [
        ("1,2,3,4", "line 4002 has 4 cells"),
        ('"open,2,', "line 4002: a quoted cell"),
        ("1,2,secret", "column 3 has no name"),
    ],
)
def test_a_late_fault_names_its_line(tmp_path, limits, late, words):  # noqa: F811
    limits(batch_bytes=5000)
    (path := tmp_path / "a.csv").write_text("a,b,\n" + "10,20,\n" * 4000 + late + "\n1,2,\n")
    with pytest.raises(InputError, match=words):
        open_source(path, None, None, TINY)


def test_a_stray_word_among_very_many_numbers_changes_no_other(tmp_path, limits):  # noqa: F811
    limits(values=1100)
    lines = ["a;b", *(f"x;{n},5" for n in range(20_000))]
    lines[15_001] = "x;unknown"
    (path := tmp_path / "a.csv").write_text("\n".join(lines))
    large = open_source(path, None, None, TINY)
    assert cells(large) == cells(read_table(path)) and "holds no number" in large.notes[0]


def test_a_missing_code_among_very_many_numbers_is_found(tmp_path, limits):  # noqa: F811
    limits(values=1100)
    (path := tmp_path / "a.csv").write_text("\n".join(["a", "-9", *map(str, range(20_000))]))
    assert likely_missing_codes(open_source(path, None, None, TINY)["a"]) == ["-9"]


def typed_table(rows=3000):
    start = datetime(2020, 1, 1)
    return pa.table(
        {
            "late": [start + timedelta(days=n, hours=n > 2900) for n in range(rows)],
            "days": [start + timedelta(days=n) for n in range(rows)],
            "share": [None if n < 1500 else n / 8 for n in range(rows)],
            "price": [Decimal(n) / 100 for n in range(rows)],
            "flag": [None, True, False] * (rows // 3),
            "code": [f" {n}" if n % 5 else None for n in range(rows)],
            "nothing": pa.nulls(rows),
        }
    )


@pytest.mark.parametrize("values", [10**6, 1100])
def test_typed_columns_come_in_and_go_out_alike(tmp_path, limits, values):  # noqa: F811
    limits(values=values)
    pq.write_table(typed_table(), path := tmp_path / "a.parquet", row_group_size=1000)
    large = assert_read_alike(path)
    for name in ("out.csv", "out.jsonl", "out.parquet"):
        write_table(read_table(path), small := tmp_path / f"small-{name}")
        write_table(large, tmp_path / name)
        if name.endswith("parquet"):
            assert pq.read_table(tmp_path / name) == pq.read_table(small)
        else:
            assert (tmp_path / name).read_text() == small.read_text()
    with pytest.raises(UsageError, match="written as CSV"):
        write_table(large, tmp_path / "out.xlsx")


@pytest.mark.parametrize("layout", ["parquet", "mixed", "keyed"])
def test_a_folder_is_one_table(tmp_path, limits, layout):  # noqa: F811
    table, folder = people(600).drop_columns("income"), tmp_path / "people"
    for sex in "FM":
        part = table.filter(pa.compute.equal(table["sex"], sex))
        (place := folder / f"sex={sex}" if layout == "keyed" else folder).mkdir(0o700, True, True)
        if layout == "mixed" and sex == "M":
            pyarrow.csv.write_csv(part.select(part.schema.names[::-1]), place / "M.csv")
        else:
            part = part.drop_columns("sex") if layout == "keyed" else part
            pq.write_table(part, place / f"{sex}.parquet")
    (folder / "_SUCCESS").touch()
    found = cells(assert_read_alike(folder))
    assert rows_of(pa.table(found), table.schema.names) == rows_of(
        pa.table(cells(read_table(table)))
    )
    (folder / "other.csv").write_text("a,b\n1,2\n")
    for memory in (None, TINY):
        with pytest.raises(InputError, match="different columns"):
            open_source(folder, None, None, memory)


def test_memory_is_read_as_people_write_it():
    assert {Memory.parse(text).limit for text in ("2GB", "2 gb", "2G", "2048MiB")} == {2**31}
    for text in ("4", "0GB", "lots"):
        with pytest.raises(UsageError, match="such as 4GB"):
            Memory.parse(text)


def test_a_small_job_imports_no_engine(examples):
    code = (
        "import sys, reticent; reticent.anonymize(sys.argv[1], method='mondrian', quasi='sex')\n"
        "assert not {'duckdb', 'reticent.engine.table'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, examples / "patients.csv"], check=True)


def test_a_large_release_is_a_stream(tmp_path, limits):  # noqa: F811
    pq.write_table(people(), path := tmp_path / "a.parquet")
    stream = reticent.anonymize(path, quasi="age,sex", method="global", memory=TINY).table
    assert max(map(len, stream.to_batches())) < 1000 < len(stream)
    assert pa.table(stream) == pa.table(stream)
