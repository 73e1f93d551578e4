"""What a database's or a frame's types mean is kept, in a table and through the gateway."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
import pytest

from reticent.core.errors import InputError
from reticent.gateway.fit import misfits
from reticent.gateway.policy import read_policy
from reticent.io.tables import read_table, to_frame
from tests.gateway.gateway_kit import asker, write_policy

X = {"x": {"bounds": [0, 100]}}
LOOSE = "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"


@pytest.fixture
def database(request, tmp_path):
    """Runs a script in a new database, and gives the source and table of each name in it."""

    def run(engine, script):
        if engine == "postgres":
            db = request.getfixturevalue("postgres").fresh()
            db.sql(f"CREATE EXTENSION citext; {LOOSE}; {script}")
            return db.address()
        if engine == "sqlite":
            with closing(sqlite3.connect(tmp_path / "d.db")) as db:
                db.executescript(script)
        else:
            with duckdb.connect(tmp_path / "d.db") as db:
                db.execute(script)
        return str(tmp_path / "d.db")

    return run


@pytest.mark.parametrize(
    ("engine", "kind", "one", "same", "other"),
    [
        ("postgres", "citext", "'Ann'", "'aNN'", "'Änn'"),
        ("postgres", "text COLLATE loose", "'Ann'", "'äNN'", "'Anne'"),
        ("postgres", "numeric", "30", "30.00", "3"),
        ("postgres", "bytea", r"'\xff01'", r"'\xFF01'", r"'\xfe01'"),
        ("sqlite", "TEXT COLLATE NOCASE", "'Änn'", "'ÄNN'", "'änn'"),
        ("sqlite", "TEXT COLLATE RTRIM", "'a'", "'a  '", "'A'"),
        ("sqlite", "", "9007199254740992", "9007199254740992", "9007199254740993"),
        ("sqlite", "", "3", "3.0", "3.5"),
        ("sqlite", "BLOB", "x'ff01'", "x'FF01'", "x'fe01'"),
        ("duckdb", "TEXT COLLATE NOCASE", "'Ann'", "'aNN'", "'Änn'"),
        ("duckdb", "DECIMAL(9, 2)", "30", "30.0", "3"),
        ("duckdb", "BLOB", r"'\xFF\x01'", r"'\xff\x01'", r"'\xFE\x01'"),
    ],
)
def test_ids_are_equal_when_the_database_holds_them_equal(
    database, tmp_path, engine, kind, one, same, other
):
    source = database(
        engine,
        f"""CREATE TABLE t (id {kind}, x int);
        CREATE TABLE c (id {kind}, develop boolean, contact boolean);
        INSERT INTO t VALUES ({one}, 1), ({same}, 2), ({other}, 4);
        INSERT INTO c (id, develop) VALUES ({one}, true), ({other}, true), ({same}, false)""",
    )
    sql = "SELECT COUNT(DISTINCT id), SUM(x) FROM t"
    assert asker(write_policy(tmp_path, source, X))(sql)["rows"] == [[2, 7]]
    path = write_policy(tmp_path, source, X, consent={"source": source, "table": "c"})
    assert asker(path)(sql)["rows"] == [[1, 4]]
    assert misfits(read_policy(path)) == []
    given = [f"{source}#t"] if engine == "postgres" else [source, None, {"table": "t"}]
    if kind != "numeric":
        assert len(read_table(*given)["id"].values) <= 2


def test_the_steward_hears_of_consent_that_matches_nobody(tmp_path):
    (tmp_path / "c.csv").write_text("id,develop,contact\nann,yes,yes\nANN,no,yes\n")
    path = write_policy(tmp_path, {"id": ["ann"], "x": [1]}, X, consent={"source": "c.csv"})
    told = " ".join(note.text for note in misfits(read_policy(path)))
    assert "1 consent row for develop matched nobody, 1 of them a no" in told


@pytest.mark.parametrize(
    ("engine", "kind", "cell", "text"),
    [
        ("postgres", "money", "12.5", "12.50"),
        ("postgres", "float4", "0.1", "0.1"),
        ("duckdb", "FLOAT", "0.1", "0.1"),
        ("duckdb", "DECIMAL(38, 10)", "0", "0.0000000000"),
        ("duckdb", "DECIMAL(9, 3)", "1.234", "1.234"),
        ("sqlite", "NUMERIC", "1.234", "1.234"),
    ],
)
def test_numbers_keep_their_value(database, tmp_path, engine, kind, cell, text):
    source = database(
        engine, f"CREATE TABLE t (id int, x {kind}); INSERT INTO t VALUES (1, {cell})"
    )
    found = asker(write_policy(tmp_path, source, X))(f"SELECT SUM(x) FROM t WHERE x = {cell}")
    assert found["rows"] == [[float(cell)]]
    assert read_table(f"{source}#t" if engine == "postgres" else source)["x"].texts() == [text]


@pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
def test_any_command_reads_a_table_of_a_database_file(cli, database, engine):
    rows = ", ".join(f"({20 + n % 7})" for n in range(70))
    source = database(
        engine, f"CREATE TABLE a (age int); INSERT INTO a VALUES {rows}; CREATE TABLE b (x int)"
    )
    assert "--read table=NAME" in cli("inspect", source).err
    with pytest.raises(InputError, match="Its tables are: a, b"):
        read_table(source, None, {"table": "c"})
    done = cli(
        "anonymize", source, "--read", "table=A", "-o", "safe.csv", "--quasi", "age", "--json"
    )
    assert done.json["rows_out"] == 70


def test_a_frames_decimals_bytes_and_zoned_midnights():
    first = datetime(1980, 2, 1, tzinfo=ZoneInfo("Europe/Berlin"))
    frame = pa.table(
        {
            "pay": pa.array([Decimal(0), Decimal("-1e-9"), None], pa.decimal128(38, 10)),
            "id": [b"\xff\x01", b"\xfe\x01", b"plain"],
            "born": pa.array(
                [first, first + timedelta(150), None], pa.timestamp("us", "Europe/Berlin")
            ),
        }
    )
    table = read_table(frame)
    assert table["pay"].texts() == ["0.0000000000", "-0.0000000010", ""]
    assert table["id"].texts() == ["\\xff01", "\\xfe01", "plain"]
    assert table["born"].texts() == ["1980-02-01", "1980-06-30", ""]
    assert to_frame(table).select(["pay", "born"]).equals(frame.select(["pay", "born"]))
