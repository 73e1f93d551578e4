"""One person's row never changes how the others are read, where a guarantee rests on that."""

import csv
import json
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.core.errors import InputError
from reticent.gateway import casts
from reticent.gateway.values import to_list
from reticent.io import respelling
from reticent.io.codebook import Codebook
from reticent.io.settings import cell_by_cell
from reticent.io.table import Column
from reticent.io.tables import read_table

ROWS = 24
NAMES = ["id", "dose", "size", "born", "seen", "smoker", "country"]
FORMATS = ["csv", "jsonl", "xlsx", "parquet", "sav", "dta", "frame"]
#: These have one type for a column, so a word cannot stand among numbers.
TYPED = ("parquet", "sav", "dta")
HOSTILE = ["unknown", "1,5", "1,234", "12/31/1970", datetime(2020, 1, 2, 9), 9, "+"]
HOSTILE_TYPED = ["unknown", 0.5, "1,234", "12/31/1970", datetime(2020, 1, 2, 9), 9, "+"]
DOMAINS = "--bounds dose=0:99 --bounds size=0:9999 --bounds born=1900-01-01:2020-01-01"
LISTS = "--categories smoker=no,yes,1,2 --categories country=ZA,BW"
ALL = "dose,size,born,smoker,country"
#: Each promises that one person moves its result by little.
COMMANDS = {
    "perturb": f"perturb {{}} -o out.csv --epsilon 9 --person id --columns {ALL} {DOMAINS} {LISTS}",
    "synthesize": f"synthesize {{}} -o out.csv --epsilon 1 --person id {DOMAINS} {LISTS}",
    "reweight": "reweight {} --public public.csv --epsilon 1 --person id -o out.csv",
    "joint count": "joint check terms.toml --as a --offline --data {}",
    "joint encrypt": "joint encrypt office.request.json --as a --data {} -o out.sealed",
    "query ask": "query ask policy.toml --as ann --purpose develop --epsilon 1",
}
POLICY = """format = "reticent-policy"
version = 1
data = {{ source = "{}", table = "t", person = "id", rows_per_person = 1 }}
budget.epsilon = 9
analysts.ann = {{ recipient = "ours", purposes = ["develop"], epsilon = 9 }}
[columns]
dose = {{ bounds = [0, 99], purposes = ["develop"] }}
size = {{ bounds = [0, 9999], decimal = "comma", purposes = ["develop"] }}
born = {{ type = "date", purposes = ["develop"] }}
seen = {{ type = "text", purposes = ["develop"] }}
smoker = {{ categories = ["no", "yes"], purposes = ["develop"] }}
"""
SQL = "SELECT SUM(dose), SUM(size) FROM t WHERE smoker = 'yes' AND seen > '' AND born IS NULL"


def person(n):
    born = f"{13 + n % 15}/{1 + n % 12:02}/{1940 + n}"
    key = f"{(10, 100)[n % 2] + n} {100 + n} {200 + n}"
    dose = 1.125 if n % 3 == 0 else 70 / 1.72**2 + n
    return [
        key,
        dose,
        f"{n},5",
        born,
        datetime(2020, 1, 1 + n),
        1 + n % 2,
        ["ZA", "BW", "NA", "-"][n % 4],
    ]


def write(kind, rows, stem):
    path, frame = Path(f"{stem}.{kind}"), pandas.DataFrame(rows, columns=NAMES)
    if kind == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([NAMES, *rows])
    elif kind == "jsonl":
        path.write_text(
            "".join(
                json.dumps(dict(zip(NAMES, row, strict=True)), default=str) + "\n" for row in rows
            )
        )
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in [NAMES, *rows]:
            book.active.append(row)
        book.save(path)
    elif kind == "parquet":
        frame.to_parquet(path)
    elif kind in ("sav", "dta"):
        labels = {"smoker": {1: "no", 2: "yes"}}
        getattr(pyreadstat, f"write_{kind}")(frame, str(path), variable_value_labels=labels)
    return frame if kind == "frame" else path


def neighbours(kind):
    rows = list(map(person, range(ROWS)))
    hostile = HOSTILE_TYPED if kind in TYPED else HOSTILE
    return write(kind, rows, "without"), write(kind, [*rows, hostile], "with")


def meaning(column):
    """A number may be spelled with another zero, where it is the same number."""
    numbers = column.read_as("number").numbers[:ROWS]
    cells = zip(
        column.texts(), numbers.tolist(), column.missing[column.codes].tolist(), strict=False
    )
    return [(text if np.isnan(number) else number, missing) for text, number, missing in cells]


@pytest.fixture
def first_read(monkeypatch):
    """The columns that a command got, by the name of their source."""
    seen, respell = {}, respelling.respell

    def watch(sheet, *arguments, **options):
        respell(sheet, *arguments, **options)
        seen.setdefault(Path(sheet.source).stem, {c.name: c for c in sheet.columns})

    def watch_cast(column, *arguments):
        """The gateway casts each column by its policy."""
        values = cast(column, *arguments)
        texts = ["" if value is None else str(value) for value in to_list(values)]
        seen["with" if len(column) > ROWS else "without"][column.name] = Column.from_texts(
            "", texts
        )
        return values

    cast = casts.from_column
    monkeypatch.setattr(respelling, "respell", watch)
    monkeypatch.setattr(casts, "from_column", watch_cast)
    return seen


@pytest.mark.parametrize("kind", FORMATS[:-1])
@pytest.mark.parametrize("name", COMMANDS)
def test_every_other_row_is_read_as_before(cli, first_read, name, kind):
    write("csv", list(map(person, range(9))), "public")
    if name == "joint count":
        for party in "ab":
            cli("joint", "init", "--as", party)
        cli(
            *[
                "joint",
                "agree",
                "count",
                "a.card",
                "b.card",
                "--on",
                "id,born,seen",
                "--epsilon",
                "1",
                "-o",
                "terms.toml",
            ]
        )
    if name == "joint encrypt":
        cli(
            *[
                "joint",
                "keygen",
                "sum",
                "--as",
                "office",
                "--parties",
                "a,b,c",
                "--bounds",
                "size=0:9999.0",
            ]
        )
    for path in neighbours(kind):
        words = [*COMMANDS[name].format(path).split(), "--force"]
        if name == "query ask":
            Path("policy.toml").write_text(f'ledger = "{path.stem}.ledger"\n' + POLICY.format(path))
            cli("query", "budget", "policy.toml", "--start")
            first_read.pop(path.stem, None)
            words.insert(3, SQL)
        if name == "joint encrypt":
            words += ["--type", "size=number"]
        done = cli(*words)
        assert done.code == 0 or "too few rows to learn" in done.err, done.err
    covered = {"perturb": ["id", *ALL.split(",")], "query ask": NAMES[:-1]}.get(name, NAMES)
    for column in covered:
        assert meaning(first_read["with"][column]) == meaning(first_read["without"][column]), column


@pytest.mark.parametrize("kind", FORMATS)
def test_the_reader_itself(cli, kind):
    without, beside = (read_table(source, None, cell_by_cell(None)) for source in neighbours(kind))
    for name in NAMES:
        assert meaning(beside[name]) == meaning(without[name]), name
    assert without["size"].numbers[1] == 1.5 and without["born"].texts()[0] == "1940-01-13"


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("column", ["id", "size", "born", "seen"])
def test_every_other_pseudonym_is_as_before(cli, kind, column):
    without, beside = (
        set(
            reticent.anonymize(source, k=1, quasi="country", pseudonymize=column, key="key")
            .data[column]
            .values
        )
        for source in neighbours(kind)
    )
    assert len(without) == ROWS and without < beside


@pytest.mark.parametrize("kind", FORMATS[:-1])
def test_every_other_basket_is_read_as_before(cli, first_read, kind):
    Path("items.txt").write_text("1.5\n2.5\n")
    job = "-o out.csv --force --basket id --item size --items items.txt --epsilon 1 --length 1"
    for path in neighbours(kind):
        assert cli("baskets", "randomize", path, *job.split()).code == 0
    for column in ("id", "size"):
        assert meaning(first_read["with"][column]) == meaning(first_read["without"][column])


def test_a_byte_of_another_encoding_stops_the_run(cli):
    Path("t.csv").write_bytes("id,town\n1,Köln\n".encode() + "2,Zürich\n".encode("cp1252"))
    with pytest.raises(InputError, match="encoding"):
        read_table("t.csv", None, cell_by_cell(None))
    with pytest.raises(InputError, match="encoding"):
        reticent.anonymize("t.csv", k=1, keep="id", pseudonymize="town", key="key")


CELLS = st.sampled_from(
    [
        "7",
        "7.0",
        "8.0",
        "9.0",
        "1.5",
        "1,5",
        "2,5",
        "1.234",
        "2.345",
        "1,234",
        "12 345",
        "10 100 200",
        "555 123 456",
        "555 987 654",
        "007",
        "3 kg",
        "01/02/2003",
        "13/02/2003",
        "02/13/2003",
        "01.02.2003",
        "2003-02-01",
        "2003-02-01 00:00:00",
        "2003-02-01 09:00:00",
        "unknown",
        "Yes",
        "yes.",
        "NA",
        "ZA",
        "BW",
        "-",
        "+",
        "*",
        "(12)",
    ]
)


@given(st.lists(CELLS, min_size=1, max_size=6), st.integers(1, 9), CELLS, st.booleans())
def test_one_more_cell_changes_no_other_or_stops_the_run(cells, times, extra, as_key):
    read = {"codebook": Codebook().with_keys("x")} if as_key else cell_by_cell(None)
    try:
        without, beside = (
            read_table(pandas.DataFrame({"x": rows}), None, read)["x"]
            for rows in (cells * times, [*cells * times, extra])
        )
    except InputError:
        return
    assert beside.texts()[:-1] == without.texts()
    assert beside.blank[beside.codes][:-1].tolist() == without.blank[without.codes].tolist()
