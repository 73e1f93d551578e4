"""A table file is read by the policy's rules, so that no row bears on another."""

import math
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent.core.errors import InputError
from reticent.gateway.casts import from_array, from_column
from reticent.gateway.fields import Field
from reticent.gateway.values import to_list
from reticent.io import frames
from reticent.io.column import Column
from reticent.io.settings import Settings
from reticent.io.tables import read_table, write_table
from tests.gateway.gateway_kit import COLUMNS, asker, write_policy

CELLS = [
    *("1", "1.0", "007", "1,234", "1.234", "2,5", "2.5", "1 000", "(3)", "3-", "5 kg", "9 lb"),
    *("90+", "1e999", "", "NA", "\uff11", "yes", "N", "f", "F", "F.", "e\u0301", "\u00e9"),
    *("2020-01-02", "2020-02-30", "2020-01-02 03:04:05.123456789", "2020-01-02T03:04:05.1Z"),
    *("2020-01-02 03:04:05+01", "1/2/2020", "13/2/2020", "2/13/2020", "1.2.20", "3 May 2020"),
]
FIELDS = [
    Field("x", "number", unit="kg"),
    Field("x", "date"),
    Field("x", "boolean"),
    Field("x", "text", is_id=True),
    Field("x", "text", categories=("F", "1")),
]
RULES = [Settings(), Settings(decimal="comma", dates="day-first"), Settings(years=1950)]


@given(st.lists(st.sampled_from(CELLS)), st.sampled_from(FIELDS), st.sampled_from(RULES))
def test_each_cell_is_read_as_it_would_be_alone(cells, field, rules):
    def read(texts):
        return to_list(from_column(Column.from_texts("x", texts), field, rules))

    assert read(cells) == [read([cell])[0] for cell in cells]


@pytest.mark.parametrize(
    ("cells", "kind", "field"),
    [
        ([1, None, -(2**60)], pa.int64(), Field("x", "number")),
        ([0.1, math.inf, None, 1e22, 1.0], pa.float64(), Field("x", "number")),
        ([0.0, 1.0, 2.0, None], pa.float64(), Field("x", "boolean")),
        ([-700_000, 19_000, None], pa.date32(), Field("x", "date")),
        ([-1, 10**15 + 7, None], pa.timestamp("us", "UTC"), Field("x", "date")),
    ],
)
def test_a_databases_typed_cells_are_read_as_their_texts_would_be(cells, kind, field):
    array = pa.array(cells, kind)
    spelled = from_column(frames.from_array("x", array), field, RULES[0])
    assert to_list(from_array(array, field, field.kind, RULES[0])) == to_list(spelled)


def test_two_spellings_of_an_id_are_one_person():
    ids = Column.from_texts("x", ["7", "7.0", "\uff17", "8"])
    assert len(np.unique(from_column(ids, FIELDS[3], RULES[0]).codes)) == 2


FORMS = {
    "clean": "id,sex,pay,seen\n1,F,1000.5,2020-01-13\n2,F,2.5,2020-03-02\n3,F,,\n4,M,7,\n",
    "european": "Löhne für Müller\n\nID;Sex;Pay;Seen\n1;f;1.000,5 €;13.01.2020\n"
    "2;F.;2,5 €;02.03.2020\n3;F;NA;\n;;;\n4;m;7 €;01.01.2021\n",
    "british": 'id,sex,pay,seen\r\n1, F ,"£1,000.5",13/01/2020\r\n2,F,£2.5,02/03/2020\r\n3,F,,\r\n',
    "american": "id\tsex\tpay\tseen\n1\tF\t1,000.5\t1/13/2020\n2\tF\t2.5\tMar 2, 2020\n3\tF\t\t\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("form", FORMS)
def test_a_draft_fixes_how_a_messy_file_is_read(cli, form, encoding):
    Path("t.csv").write_bytes(FORMS[form].encode(encoding))
    words = (
        "--person id --categories sex=F,M --bounds pay=0:2000 --bounds seen=2019-01-01:2022-01-01"
    )
    words += " --analyst ann --purpose develop --budget inf"
    run = cli("query", "init", "t.csv", "-o", "p.toml", *words.split())
    assert (run.code, "Check the" in run.out) == (0, False)
    sql = "SELECT COUNT(*), SUM(pay), MIN(seen), MAX(seen) FROM t WHERE sex = 'F'"
    assert asker("p.toml")(sql)["rows"] == [[3, 1003, "2020-01-13", "2020-03-02"]]


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.jsonl", "t.csv.gz"])
def test_typed_and_packed_files_give_the_same(cli, name):
    Path("clean.csv").write_text(FORMS["clean"])
    write_table(read_table("clean.csv"), Path(name))
    words = "--person id --bounds pay=0:2000 --bounds seen=2019-01-01:2022-01-01 --analyst ann"
    cli("query", "init", name, "-o", "p.toml", *words.split(), "--purpose=develop", "--budget=inf")
    assert asker("p.toml")("SELECT SUM(pay), MAX(seen) FROM t")["rows"] == [[1010, "2020-03-02"]]


def test_an_encoding_is_never_guessed_for_an_answer(tmp_path):
    (tmp_path / "t.csv").write_bytes("id,city\n1,Évora\n".encode("windows-1252"))
    with pytest.raises(InputError, match="keys 'read' and 'encoding'"):
        asker(write_policy(tmp_path, "t.csv", {"city": COLUMNS["city"]}))("SELECT COUNT(*) FROM t")


def test_each_column_keeps_its_own_decimal_mark(cli):
    Path("t.csv").write_text('id,a,b\n1,"1,5",1.234\n2,"2,5",2.5\n')
    words = "--person id --bounds a=0:9 --bounds b=0:9999 --analyst ann --purpose develop"
    cli("query", "init", "t.csv", "-o", "p.toml", *words.split(), "--budget", "inf")
    assert asker("p.toml")("SELECT SUM(a), MIN(b) FROM t")["rows"] == [[4, 1.234]]


def test_a_stray_cell_stops_no_answer_and_only_the_steward_hears_of_it(cli, tmp_path):
    table = {"id": [1, 2, 3], "age": ["30", "40", "90+"], "sex": ["F", "M", "X"]}
    path = write_policy(tmp_path, table, {name: COLUMNS[name] for name in ("age", "sex")})
    sql = "SELECT COUNT(*), AVG(age) FROM t"
    with_stray = asker(path)(sql, math.inf)
    assert with_stray["rows"] == [[3, 35]]
    Path("policy.ledger").unlink()
    told = " ".join(cli("query", "budget", path, "--start").out.split())
    assert ("'age' has 1 cell" in told, "'sex' has 1 cell" in told, "90+" in told) == (
        True,
        True,
        False,
    )
    write_policy(tmp_path, table | {"age": ["30", "40", ""]}, {"age": COLUMNS["age"]})
    assert asker(path)(sql, math.inf) == with_stray


def test_a_draft_stops_at_a_row_of_totals(cli):
    Path("t.csv").write_text("id,pay\n1,10\n2,20\n3,35\nTotal,65\n")
    words = "query init t.csv -o p.toml --person id --bounds pay=0:99 --purpose develop"
    words += " --analyst ann --budget inf"
    assert "1 row about nobody" in cli(*words.split()).err
    assert cli(*words.split(), "--read", "skip=5").code == 0
    assert asker("p.toml")("SELECT SUM(pay) FROM t")["rows"] == [[65]]


def test_one_time_of_day_does_not_change_how_a_workbooks_days_read_as_text(tmp_path):
    for n, hour in enumerate([0, 9]):
        book = openpyxl.Workbook()
        for row in [("id", "x"), (1, datetime(2020, 1, 2)), (2, datetime(2020, 1, 3, hour))]:
            book.active.append(row)
        book.save(tmp_path / f"{n}.xlsx")
        ask = asker(write_policy(tmp_path, f"{n}.xlsx", {"x": {"type": "text"}}))
        assert ask("SELECT COUNT(*) FROM t WHERE x = '2020-01-02'")["rows"] == [[1]]
