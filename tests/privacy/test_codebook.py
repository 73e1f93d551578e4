"""The codebook: drafted, edited, and taken by every command that reads a table."""

import json
import tomllib
from pathlib import Path

import pandas
import pyreadstat
import pytest

import reticent
from benchmarks.workloads import JOBS
from reticent.catalog import COMMANDS, load_command
from reticent.core.errors import InputError
from reticent.core.options import parameters
from reticent.io.codebook import Entry
from reticent.io.tables import read_table
from reticent.privacy.codebook import open_codebook

HEAD = 'format = "reticent-codebook"\nversion = 1\n'
ON_TABLES = [job for job in JOBS if {"people.csv", "firms.csv", "north.csv"} & set(job.words)]
#: One for each command, but for the rehearsal, which starts processes.
ON_TABLES = list(
    {job.command: job for job in reversed(ON_TABLES) if job.command != "joint local"}.values()
)


def messy(path):
    lines = ["member no;born;height;dose;married;country;code;pay"]
    for n in range(120):
        born = "unknown" if n == 5 else f"{n % 28 + 1:02}/{n % 12 + 1:02}/{1950 + n % 40}"
        cells = [
            f"{10 + 9 * n} {100 + n} {200 + n}",
            born,
            f"{150 + n % 40} cm",
            f"{n % 9},{n % 7}5",
        ]
        cells += [
            f"{n % 2}.0",
            ["NA", "ZA", "BW"][n % 3],
            f"0{n % 7}",
            ["-", "-9", n * 3][min(n % 9, 2)],
        ]
        lines.append(";".join(map(str, cells)))
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def test_a_draft_reads_its_table_as_it_was_read(cli):
    assert cli("inspect", messy("t.csv"), "--save-codebook", "t.toml").code == 0
    book = open_codebook("t.toml")
    assert book.columns["born"] == Entry("date", role="quasi-identifier", dates="day-first")
    assert (book.columns["height"].unit, book.columns["dose"].decimal) == ("cm", "comma")
    assert book.columns["married"].type == "category"
    assert '# missing = ["-9"]' in (text := Path("t.toml").read_text())
    assert "1950" not in text and "ZA" not in text
    plain, described = read_table("t.csv"), read_table("t.csv", None, {"codebook": book})
    assert described.digest() == plain.digest()
    assert [c.missing.tolist() for c in described.columns] == [
        c.missing.tolist() for c in plain.columns
    ]


def test_a_draft_lets_a_private_command_read_a_messy_file(cli):
    cli("inspect", messy("t.csv"), "--save-codebook", "t.toml")
    job = [
        "perturb",
        "t.csv",
        "-o",
        "o.csv",
        "--columns",
        "height",
        "--bounds",
        "height=140:200",
        "--epsilon",
        "9",
    ]
    assert "--codebook" in cli(*job).err
    assert cli(*job, "--codebook", "t.toml").code == 0


def test_roles_treatments_domains_and_hierarchies_act_as_options_do(cli, examples):
    Path("sex.csv").write_text("F;person\nM;person\n")
    Path("b.toml").write_text(
        HEAD + 'columns.zip.role = "identifier"\ncolumns.diagnosis.treatment = "sensitive"\n'
        'columns.SEX = { hierarchy = "sex.csv", categories = ["F", "M"] }\n'
        'columns.gone.type = "text"'
    )
    table = examples / "patients.csv"
    done = cli("anonymize", table, "-o", "o.csv", "--codebook", "b.toml", "--save-recipe", "r.toml")
    names = read_table("o.csv").names
    assert "diagnosis" in names and "zip" not in names and "data lacks: gone" in done.out
    assert "person" in Path("r.toml").read_text().partition("[chosen")[2]
    assert cli("replay", "r.toml", table, "-o", "again.csv").code == 0
    assert cli("audit", "o.csv", "--original", table, "--codebook", "b.toml", "--json").json[
        "guarantee_holds"
    ]
    dropped = reticent.anonymize(table, codebook="b.toml", drop="diagnosis")
    assert "diagnosis" not in dropped.data.names
    noisy = reticent.perturb(table, codebook="b.toml", columns="sex", epsilon=1)
    assert noisy.manifest.parameters["columns"]["sex"]["categories"] == ["F", "M"]


def test_an_agreement_takes_its_domains_from_a_codebook(cli):
    Path("b.toml").write_text(HEAD + "columns.age.bounds = [0, 99.5]\ncolumns.pay.bounds = [0, 9]")
    for party in ("north", "south"):
        cli("joint", "init", "--as", party)
    job = ["joint", "agree", "stats", "north.card", "south.card", "--columns", "age"]
    job.append("--accept-disclosure")
    assert cli(*job, "--codebook", "b.toml", "-o", "a.toml").code == 0
    text = Path("a.toml").read_text()
    assert "0.0:99.5" in text and "pay" not in text


def test_an_id_that_is_no_number_is_still_a_person(cli):
    Path("t.csv").write_text("id,age\n" + "".join(f"{n},30\n" for n in [1, 1, 2, "A7", "B8", "B8"]))
    assert reticent.inspect("t.csv", person="id", type="id=number").facts["people"] == 4


def test_the_first_stored_codebook_opens():
    book = open_codebook(Path(__file__).parent / "samples" / "codebook-1.toml")
    assert (book.person, book.links) == ("id", {"visits.patient": "patients.id"})
    assert book.entry("Q1").missing == ("-9", "97:99") and book.read == {"separator": ";"}
    assert book.entry("born", "patients") == Entry("date", dates="day-first", years=1930)


def test_every_command_that_reads_a_table_takes_the_options():
    for name in COMMANDS:
        options = {parameter.name for parameter in parameters(load_command(name))}
        assert "read" not in options or {"codebook", "type", "missing", "person"} <= options, name


@pytest.mark.parametrize("job", ON_TABLES, ids=lambda job: job.title)
def test_every_job_takes_a_draft_and_refuses_a_mistyped_column(cli, tmp_path, job):
    job.prepare(tmp_path, 300)
    table = next(word for word in job.words if word in ("people.csv", "firms.csv", "north.csv"))
    assert cli("inspect", table, "--save-codebook", "book.toml", "--person", "id").code == 0
    done = cli(*job.words, "--force", "--missing", "idd=-9")
    assert done.code == 2 and "'idd'" in done.err
    done = cli(*job.words, "--force", "--codebook", "book.toml")
    assert done.code in (0, 1), done.err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('columns.a.typ = "text"', "Did you mean 'type'"),
        ('columns.a.type = "word"', "column 'a', 'type': Write one of number"),
        ('[columns.t.a]\ntype = "text"', "needs quotes"),
        ("columns.a.bounds = [5, 1]", "LOW below HIGH"),
        ('columns.a = { bounds = [1, 5], categories = ["x"] }', "both"),
        ('columns.a.dates = "european"', "day-first"),
        ("columns.a.labels = 3", "keys and values"),
        ("columns.a.hierarchy = 3", "'hierarchy'"),
        ("columns = 3", "keys and values"),
        ("person = 3", "in quotes"),
        ('persons = "id"', "Did you mean 'person'"),
        ('read.seperator = ";"', "separator"),
    ],
)
def test_a_slip_is_named(tmp_path, content, words):
    (tmp_path / "b.toml").write_text(HEAD + content)
    with pytest.raises(InputError, match=words):
        open_codebook(tmp_path / "b.toml")


def test_an_spss_file_fills_the_codebook(cli):
    frame = pandas.DataFrame({"q1": [1, 2, 9, 2] * 10, "q2": [1, 4, 7, 98] * 10})
    pyreadstat.write_sav(
        frame,
        "s.sav",
        column_labels={"q1": "Ever smoked"},
        variable_value_labels={
            "q1": {1: "no", 2: "yes", 9: "refused"},
            "q2": {1: "low", 7: "high"},
        },
        missing_ranges={"q1": [9], "q2": [{"lo": 97, "hi": 99}]},
    )
    table = read_table("s.sav")
    assert table["q1"].texts()[:3] == ["no", "yes", ""]
    assert table["q2"].texts()[:4] == ["1", "4", "7", ""]
    cli("inspect", "s.sav", "--save-codebook", "s.toml")
    q1, q2 = tomllib.loads(Path("s.toml").read_text())["columns"].values()
    assert (q1["label"], q1["missing"], q1["labels"]["2"]) == ("Ever smoked", ["9"], "yes")
    assert (q2["type"], q2["missing"]) == ("number", ["97:99"])
    assert (
        read_table("s.sav", None, {"codebook": open_codebook("s.toml")}).digest() == table.digest()
    )


def test_a_frictionless_schema_is_a_codebook(cli):
    fields = [
        {"name": "day", "type": "date", "format": "%m/%d/%Y"},
        {
            "name": "dose",
            "type": "number",
            "decimalChar": ",",
            "constraints": {"minimum": 0, "maximum": 9},
        },
        {
            "name": "sex",
            "type": "integer",
            "categories": [{"value": 1, "label": "F"}, {"value": 2, "label": "M"}],
        },
    ]
    Path("s.json").write_text(json.dumps({"fields": fields, "missingValues": ["", "-99"]}))
    Path("t.csv").write_text('day,dose,sex\n01/02/2003,"1,234",2\n-99,-99,1\n')
    book = open_codebook("s.json")
    rows = [column.texts() for column in read_table("t.csv", None, {"codebook": book}).columns]
    assert rows == [["2003-01-02", ""], ["1.234", ""], ["M", "F"]]
    assert book.columns["dose"].bounds == [0, 9]


def test_several_tables_are_drafted_with_their_person_and_links(cli):
    Path("patients.csv").write_text("id,age\n" + "".join(f"P{n},{20 + n}\n" for n in range(40)))
    Path("visits.csv").write_text(
        "id,patient_id\n" + "".join(f"V{n},P{n % 40}\n" for n in range(120))
    )
    found = cli("inspect", "patients.csv", "visits.csv", "--save-codebook", "b.toml", "--json").json
    book = open_codebook("b.toml")
    assert found["tables"]["visits"]["people"] == 40
    assert book.person == "patients.id,visits.patient_id"
    assert book.links == {"visits.patient_id": "patients.id"} and "visits.id" in book.columns


def test_top_codes_and_bands_act_as_options_do_and_wait_while_a_column_is_dropped(examples):
    table, entry = examples / "patients.csv", {"top_code": 180, "bands": 10}
    book = {"columns": {"height_cm": entry, "weight_kg": entry}}

    def cells(**options):
        release = reticent.anonymize(table, quasi="height_cm", **options)
        return sorted(release.table["height_cm"].to_pylist())

    declared = cells(codebook=book)
    assert "180+" in declared
    assert declared == cells(top_code={"height_cm": 180}, bands={"height_cm": 10})
    assert "170+" in cells(codebook=book, top_code={"height_cm": 170})
    with pytest.raises(InputError, match="Write a number"):
        cells(codebook={"columns": {"height_cm": {"top_code": "tall"}}})
