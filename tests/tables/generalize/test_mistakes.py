"""What other tools get wrong, and what users do."""

import json
from pathlib import Path

import pandas as pd
import pytest

import reticent
from tests.tables.generalize.by_hand import grouped, patients, read_csv, table_of, write_csv

QUASI = ["age", "sex", "zip", "job"]


@pytest.fixture
def run(cli):
    write_csv("in.csv", patients(200, blanks=0.1))
    return lambda *words: cli(
        "anonymize", "in.csv", "-o", "out.csv", "--quasi", ",".join(QUASI), *words
    )


def test_the_main_job(cli, examples):
    done = cli("anonymize", examples / "patients.csv", "-o", "safe.csv", "--sensitive", "diagnosis")
    assert done.code == 0
    rows = read_csv("safe.csv")
    source = list(read_csv(examples / "patients.csv")[0])
    assert list(rows[0]) == [n for n in source if n not in ("patient_id", "name", "notes")]
    groups = grouped(rows, list(rows[0])[:-1])
    assert min(map(len, groups)) >= 5
    assert min(len({row["diagnosis"] for row in group}) for group in groups) >= 2
    for expected in ("2,000 rows", "cells are exact", "Typical cell", "Not covered", "--keep"):
        assert expected in done.out


def test_the_index_of_a_frame_does_not_come_out():
    frame = pd.DataFrame(patients(50)).set_index("who")
    table = reticent.anonymize(frame, quasi=QUASI).table
    assert list(table.columns) == QUASI
    assert list(table.index) == list(range(50))


def test_nothing_leaves_unchanged_unless_named():
    rows = [
        {"age": 20 + n % 9, "remarks": f"seen {n}", "income": n, "misc": f"secret-{n}", "x": n % 3}
        for n in range(60)
    ]
    assert reticent.anonymize(table_of(rows)).data.names == ["age", "x"]
    assert reticent.anonymize(table_of(rows), quasi="age").data.names == ["age"]


def test_blanks_are_in_the_groups(run):
    facts = run("--json").json
    assert min(map(len, grouped(read_csv("out.csv"), QUASI))) == facts["k"] >= 5
    assert facts["rows_out"] == 200


def test_a_bare_fraction_is_a_share_and_suppressed_rows_are_no_group(run):
    done = run("--method", "global", "--suppress", "0.05")
    assert "--suppress 0.05 was read as 5%" in done.out
    rows = read_csv("out.csv")
    assert 190 <= len(rows) < 200
    assert f"{200 - len(rows)} of 200 are suppressed" in " ".join(done.out.split())
    assert not any(set(row.values()) == {"*"} for row in rows)


@pytest.mark.parametrize("method", ["local", "global", "mondrian"])
@pytest.mark.parametrize(
    "asked", ["--k 201", "--l 5", "--entropy-l 3.9", "--recursive-l 1,3", "--recursive-l 2,9"]
)
def test_an_impossible_guarantee_names_a_setting_that_works(run, method, asked):
    common = ["--sensitive", "ill", "--method", method, "--suppress", "0"]
    done = run(*common, *asked.split())
    assert done.code == 2
    assert [path.name for path in Path().iterdir()] == ["in.csv"]
    assert run(*common, *done.err.strip().removesuffix(".").split()[-2:]).code == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--l 3", "--sensitive"),
        ("--metric discernibility", "--method global"),
        ("--time-limit 3", "--method global"),
        ("--sensitive ill --distance equal", "needs --t"),
        ("--sensitive ill --t 0.2 --distance ordered", "holds text"),
        ("--sensitive ill --t 0.2 --distance hierarchical", "ill.csv"),
        ("--sensitive ill --recursive-l 3", "C,N"),
        ("--keep age", "both --quasi and --keep"),
        ("--keep il", "Did you mean 'ill'"),
        ("--weights ill=2", "not a quasi-identifier"),
        ("--weights age=-1", "0.001"),
        ("--suppress 5.5", "5.5%"),
        ("--k 0", "at least 1"),
        ("--k 3 --k 4", "twice"),
        ("--method best", "local"),
        ("--pseudonymize who", "--key"),
        ("--person age", "--person column"),
        ("--hierarchies nowhere", "folder"),
        ("--shareable", "--report"),
    ],
)
def test_no_option_is_silently_ignored(run, words, message):
    done = run(*words.split())
    assert (done.code, done.out) == (2, "")
    assert message in done.err


def test_a_header_alone_is_an_error(cli):
    Path("in.csv").write_text("age,sex\n")
    assert cli("anonymize", "in.csv", "-o", "out.csv").code == 2


def test_a_wide_table_finishes_and_gets_advice():
    rows = [{f"q{c}": (n * (c + 3)) % (5 + c) for c in range(25)} for n in range(500)]
    assert "quasi='q0," in repr(reticent.anonymize(table_of(rows)))


def test_a_kept_column_that_singles_people_out_is_named(run):
    assert "row singles out 100% of the people" in run("--keep", "row").out


def test_a_continuous_sensitive_column_counts_by_bands():
    rows = [{"age": n // 4, "pay": 20_000 + 150 * n} for n in range(400)]
    release = reticent.anonymize(table_of(rows), quasi="age", sensitive="pay")
    band = release.guarantee.terms["models"][-1]["band"]
    pairs = set(zip(release.data["age"].texts(), release.data["pay"].numbers // band, strict=True))
    assert band == 5000
    assert all(sum(age == cell for age, _ in pairs) >= 2 for cell in release.data["age"].values)


def test_outputs_are_replaced_only_by_force_and_the_input_never(run, cli):
    assert [run().code, run().code, run("--force").code] == [0, 2, 0]
    before = Path("in.csv").read_bytes()
    Path("link.csv").symlink_to("in.csv")
    for output in ("in.csv", "link.csv"):
        assert "is an input" in cli("anonymize", "in.csv", "-o", output, "--force").err
    assert Path("in.csv").read_bytes() == before


def test_a_seeded_manifest_says_so(run):
    run("--seed", 1)
    manifest = json.loads(Path("out.csv.release.json").read_text())
    assert manifest["randomness"] == "seeded, for tests only"
