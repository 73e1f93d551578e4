"""Files as people type them, through whole commands: the clean result, or the cause."""

from pathlib import Path

import pytest

from benchmarks.workloads import JOBS
from reticent.io.tables import read_rows

SIZE = 60


def prepared(title):
    job = next(job for job in JOBS if job.title == title)
    job.prepare(Path.cwd(), SIZE)
    return job.words


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1), "utf-8")


@pytest.mark.parametrize("title", ["anonymize", "mask", "perturb"])
def test_a_header_alone_gets_the_same_advice(cli, title):
    words = prepared(title)
    Path("people.csv").write_text(Path("people.csv").read_text().splitlines()[0])
    assert "a header and no rows. Check that it was exported" in cli(*words).err


def test_dashes_for_units_leave_numbers_numbers(cli):
    words = [*prepared("inspect"), "--json"]
    clean = cli(*words).json
    edit("people.csv", "\n", "\n,,-,,,,-,-,,\n")
    assert cli(*words).json["columns"] == clean["columns"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[chosen.levels]", "[chosen.Levels]", "Did you mean 'levels'"),
        ('"anonymize"', '"Anonymize"', "Did you mean 'anonymize'"),
    ],
)
def test_a_mistyped_recipe_is_refused(cli, old, new, cause):
    words = prepared("replay")
    edit("recipe.toml", old, new)
    assert cause in cli(*words).err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\naddress", "\nAddress", "Did you mean 'address'"),
        ("columns = []", 'columns = [{name = "a", bounds = "0:9", Holder = "north"}]', "'holder'"),
    ],
)
def test_a_mistyped_agreement_is_refused(cli, old, new, cause):
    words = prepared("joint check")
    edit("terms.toml", old, new)
    assert cause in cli(*words).err


def test_secrets_pasted_with_no_break_spaces_are_the_same_secrets(cli):
    words = [*prepared("baskets hide"), "--seed", "1", "--force"]
    assert cli(*words).code == 0
    clean = Path("out.txt").read_text()
    edit("secrets.txt", " ", "\xa0")
    assert cli(*words).code == 0
    assert Path("out.txt").read_text() == clean


def test_an_item_that_the_hierarchy_lacks_is_not_called_a_row(cli):
    Path("baskets.txt").write_text("tea jam\n" * 9 + "tea rum\n")
    Path("tree.csv").write_text("tea,drinks\njam,food\n")
    error = cli("baskets", "anonymize", "baskets.txt", "--hierarchy", "tree.csv", "-o", "o.txt").err
    assert "lacks 1 value" in error
    assert "row" not in error


@pytest.mark.parametrize("previous", [[], ["--previous", "first.csv"]], ids=str)
def test_a_recipe_holds_for_a_header_in_capitals(cli, previous):
    words = [*prepared("replay"), *previous, "--seed", "1", "--force"]
    assert cli(*words).code == 0
    clean = Path("out.csv").read_text().split("\n", 1)
    header = Path("people.csv").read_text().splitlines()[0]
    edit("people.csv", header, header.upper())
    assert cli(*words).code == 0
    assert Path("out.csv").read_text().split("\n", 1) == [clean[0].upper(), clean[1]]
    edit("people.csv", ",job0,", ",astronaut,")
    assert "hierarchy for JOB lacks" in cli(*words).err


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", "Drinks of 2026;;\n;;\n"),
        ("", "# Exported: today\n# Source: the till\n"),
        ("", "sep=;\n"),
        ("", "drink;place;top\n"),
        ("é", "e\N{COMBINING ACUTE ACCENT}"),
        (" ", "\xa0"),
    ],
)
def test_a_hierarchy_as_a_spreadsheet_saves_it(cli, old, new):
    rows = [["tea", "Le café", "*"], ["cocoa", "Le café", "*"], ["rum", "Le bar", "*"]]
    Path("drink.csv").write_text("".join(";".join(row) + "\n" for row in rows), "utf-8")
    edit("drink.csv", old, new)
    assert read_rows(Path("drink.csv")) == rows


@pytest.mark.parametrize("typed", ["person", " PERSON ", "Person."])
def test_a_label_is_one_kind_however_it_is_typed(cli, typed):
    words = [*prepared("text evaluate"), "--json"]
    edit("labelled.jsonl", '"PERSON"', f'"{typed}"')
    assert list(cli(*words).json["recall_by_kind"]) == ["PERSON"]


def test_a_label_in_stray_letter_case_is_the_same_group(tmp_path):
    (tmp_path / "job.csv").write_text("cook;Manual;*\ndriver;manual;*\nfarmer;Manual;*\n")
    assert {row[1] for row in read_rows(tmp_path / "job.csv")} == {"Manual"}
