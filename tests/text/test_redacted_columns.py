"""``anonymize --redact``: the text loses its row's own values, and stays outside the guarantee."""

import csv
import json
from pathlib import Path

import pyarrow as pa

import reticent


def rows(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def people():
    notes = [
        "saw qwyrt, the falconer, about a cough. no fever.",
        "QWYRTH's weight is 81,5 and he was born 6.10.1973; file zx-99.",
    ]
    return pa.table(
        {
            "patient_id": [f"ZX{n + 98}" for n in range(8)],
            "name": ["Ubbo Qwyrt", "Ylva Qwyrt", *(f"Aa{c} Bb{c}" for c in "cdefgh")],
            "born": ["1973-10-06"] * 8,
            "job": ["falconer"] * 8,
            "smoker": ["no"] * 8,
            "weight": [81.5] * 8,
            "row": list("abcdefgh"),
            "notes": [*notes, *[""] * 6],
        }
    )


def test_a_row_loses_its_own_values_however_they_are_spelled():
    release = reticent.anonymize(people(), k=2, redact="notes", keep="row")
    notes = {row["row"]: row["notes"] for row in release.table.to_pylist()}
    assert "cough. no fever." in notes["a"]
    for value in ("qwyrt", "falconer", "81", "1973", "zx"):
        assert value not in (notes["a"] + notes["b"]).lower()
    assert not notes["c"]


def test_values_in_a_linked_table_count_as_the_persons_own():
    visits = pa.table({"patient_id": people()["patient_id"], "notes": ["saw ubbo today"] * 8})
    tables = {"people": people().select(["patient_id", "name", "job"]), "visits": visits}
    release = reticent.anonymize(tables, k=2, person="patient_id", redact="notes")
    assert "saw [PERSON] today" in release.tables["visits"]["notes"].to_pylist()


def test_the_manifest_the_audit_and_a_replay_know_the_column(cli, examples, tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("".join((examples / "patients.csv").read_text().splitlines(True)[:200]))
    options = "--quasi", "sex,birth_date", "--redact", "notes", "--save-recipe", "r.toml"
    run = cli("anonymize", source, "-o", "a.csv", *options)
    assert "does not cover notes" in run.out
    manifest = json.loads(Path("a.csv.release.json").read_text())
    assert manifest["parameters"]["redacted"] == ["notes"]
    assert any("notes" in gap for gap in manifest["guarantee"]["not_covered"])
    audit = cli("audit", "a.csv", "--original", source, "--json").json
    assert audit["guarantee_holds"] and any("notes" in text for text in audit["concerns"])

    assert cli("replay", "r.toml", source, "-o", "b.csv", "--previous", "a.csv").code == 0
    names = {part for row in rows(source) for part in row["name"].split()}
    for release in ("a.csv", "b.csv"):
        words = {word for row in rows(release) for word in row["notes"].replace(".", "").split()}
        assert "[PERSON]" in words and not words & names
