import csv
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import reticent
from tests.tabulation.tabulation_oracle import cells_of, frame, hidden_of, rows_of, run

COUNTS = [[2, 9, 20], [30, 31, 32], [10, 11, 12]]
TABULATE = "tabulate", "in.csv", "--rows", "a", "--cols", "b", "-o", "out.csv"


@pytest.fixture
def source(cli):
    frame(rows_of(COUNTS)).to_pandas().to_csv("in.csv", index=False)


def lines_of(path):
    return list(csv.reader(Path(path).read_text().splitlines()))


def test_the_command_writes_a_line_a_cell_and_its_audit_and_replay_agree(cli, source):
    extras = "--save-recipe", "r.toml", "--report", "r.html", "--shareable", "--json"
    assert cli(*TABULATE, *extras).json["primary"] == 1
    lines = lines_of("out.csv")
    assert lines[:3] == [["a", "b", "value"], ["x0", "x0", "*"], ["x0", "x1", "*"]]
    assert len(lines) == 17 and lines[-1] == ["Total", "Total", "157"]
    assert cli("audit", "out.csv", "--json").json["guarantee_holds"] is None
    assert cli("audit", "out.csv", "--original", "in.csv", "--json").json["guarantee_holds"]
    assert "does not apply" in cli("audit", "out.csv", "--k", "3").err
    assert cli("replay", "r.toml", "in.csv", "-o", "again.csv").code == 0
    assert lines_of("again.csv") == lines
    assert "Too few people" not in Path("r.html").read_text()


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.jsonl"])
@pytest.mark.parametrize("options", [{}, {"method": "round", "base": 2.5}])
def test_other_formats_pass_their_audit(tmp_path, name, options):
    rows = [(place, who, 1.25) for place, who, _ in rows_of(COUNTS)]
    run(rows, sum="amount", **options).save(tmp_path / name)
    assert reticent.audit(tmp_path / name, original=frame(rows)).facts["guarantee_holds"]


def test_the_audit_finds_a_cell_that_was_put_back_without_the_rows():
    release = run(rows_of(COUNTS))
    value = release.data["value"]
    texts = value.texts()
    texts[1] = "9"
    columns = [*release.data.columns[:-1], value.from_texts("value", texts)]
    release.data = release.data.with_columns(columns)
    found = release.audit(original=None)
    assert found.findings.broken and found.facts["faults"] == {"narrowed by an outsider": 1}


def test_the_audit_fails_on_other_rows():
    found = run(rows_of(COUNTS)).audit(original=frame(rows_of(COUNTS)[:-1]))
    assert found.findings.broken


def test_a_stored_release_still_opens(tmp_path):
    shutil.copytree(Path(__file__).parent / "samples", tmp_path, dirs_exist_ok=True)
    found = reticent.audit(tmp_path / "table.csv", original=frame(rows_of(COUNTS)))
    assert found.facts["guarantee_holds"] and found.facts["checksum_matches"]


def test_one_persons_many_rows_are_one_contributor_even_unasked():
    rows = rows_of([[9, 20], [30, 40]])
    table = frame([(place, max(who, 8), 1) for place, who, _ in rows])
    table = table.rename_columns(["a", "b", "patient_id", "amount"])
    release = reticent.tabulate(table, rows="a", cols="b")
    assert ("x0", "x0") in hidden_of(release) and cells_of(release)["Total", "Total"] == 99
    assert release.audit().facts["guarantee_holds"]
    assert not hidden_of(reticent.tabulate(table, rows="a", cols="b", person="none"))


@pytest.mark.parametrize(
    ("amounts", "options", "hidden"),
    [
        ([100, 50, 4, 3, 2], {}, True),
        ([100, 50, 4, 3, 3], {}, False),
        ([-100, 50, 4, -3, 2], {}, True),
        ([100, 50, 4, 3, 3], {"p": "11%"}, True),
        ([40, 41, 7, 6, 6], {"dominance": "2,80%"}, True),
        ([40, 40, 7, 7, 6], {"dominance": (2, "80%")}, False),
        ([20, 20, 20, 20, None], {}, True),
        ([0, 0], {}, True),
        ([0] * 5, {}, False),
    ],
)
def test_rules_at_their_edges(amounts, options, hidden):
    rows = [(("x",), who, amount) for who, amount in enumerate(amounts)]
    rows += [((label,), 100 * ord(label) + who, 50) for label in "yz" for who in range(9)]
    assert (("x",) in hidden_of(run(rows, sum="amount", **options))) == hidden


def labelled(**options):
    jobs = ["cook"] * 9 + ["Total"] * 6 + ["astronaut", "spy"] + ["", "NA", None] * 2
    return reticent.tabulate(pd.DataFrame({"job": jobs}), rows="job", **options)


def test_rare_labels_never_leave_and_total_is_only_the_margin(tmp_path):
    release = labelled()
    labels = ["Total (category)", "cook", "(other)", "(missing)", "Total"]
    assert list(release.table["job"]) == labels
    release.save(tmp_path / "out.csv")
    release.to_html(tmp_path / "report.html")
    assert not any("astronaut" in path.read_text() for path in tmp_path.iterdir())
    assert release.audit().facts["guarantee_holds"]


def test_public_labels_stay_and_listed_ones_keep_their_order():
    assert "astronaut" in set(labelled(public_labels="job").table["job"])
    listed = labelled(categories="job=pilot,COOK").table
    assert list(listed["job"])[:2] == ["pilot", "cook"]
    assert list(map(int, listed["value"])) == [0, 9, 8, 6, 23]


def test_numbers_are_in_order_and_sums_are_exact():
    table = pd.DataFrame({"age": [100, 9, 20] * 5, "pay": [0.1, 0.2, 1e9] * 5})
    write = reticent.tabulate(table, rows="age", sum="pay").data
    assert write["age"].texts() == ["9", "20", "100", "Total"]
    assert write["value"].texts() == ["1.0", "5000000000.0", "0.5", "5000000001.5"]


def test_a_group_that_shares_one_diagnosis_is_not_shown_to():
    table = frame(rows_of([[12, 0, 0], [20, 21, 22], [30, 31, 32]]))
    plain = reticent.tabulate(table, rows="a", cols="b", sensitive="none")
    assert not hidden_of(plain) and "In 1 group everyone has the same b" in repr(plain)
    release = reticent.tabulate(table, rows="a", cols="b")
    ranges = {tuple(r["cell"]): r["high"] for r in release.audit().facts["ranges"]}
    assert ranges["x0", "x2"] >= 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sum a", "named twice"),
        ("--sum nope", "no column 'nope'"),
        ("--p 5%", "are for --sum"),
        ("--sum amount --dominance 85%", "as in 2,85%"),
        ("--sum amount --p 10", "ambiguous"),
        ("--base 5", "does not apply"),
        ("--method round --metric value", "does not apply"),
        ("--method round --base 3", "below --min-count"),
        ("--method round --base 5.5", "multiple of 1"),
        ("--method round --sum amount", "needs --base"),
        ("--public-labels who", "not a variable"),
        ("--categories a=y", "among those listed"),
        ("--min-count 1", "at least 2"),
    ],
)
def test_mistakes_are_named_and_write_nothing(cli, source, options, message):
    result = cli(*TABULATE, *options.split())
    assert result.code == 2 and message in result.err and not Path("out.csv").exists()


def test_a_header_alone_is_said_to_have_no_rows(cli):
    Path("in.csv").write_text("a,b,pay\n")
    assert "no rows" in cli(*TABULATE, "--sum", "pay").err


def test_a_table_past_the_limit_is_refused():
    table = pd.DataFrame({"a": range(600), "b": range(600)})
    with pytest.raises(reticent.UsageError, match="past the limit"):
        reticent.tabulate(table, rows="a", cols="b", public_labels="a,b")


def test_a_damaged_manifest_is_an_error(cli, source):
    cli(*TABULATE)
    manifest = json.loads(Path("out.csv.release.json").read_text())
    del manifest["guarantee"]["terms"]["p"]
    Path("out.csv.release.json").write_text(json.dumps(manifest))
    assert "damaged" in cli("audit", "out.csv").err
