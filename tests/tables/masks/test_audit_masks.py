import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from reticent.core.manifest import checksum, manifest_path, read_manifest

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def made(cli, examples):
    source = examples / "patients.csv"
    words = "--columns", "height_cm,weight_kg", "--keep", "diagnosis", "--k", 4, "--json"
    return source, cli("mask", source, "-o", "out.csv", *words).json


def test_the_audit_agrees_with_the_release(cli, made):
    source, facts = made
    found = cli("audit", "out.csv", "--original", source, "--target", "diagnosis", "--json").json
    assert found["k"] == facts["k"] == 4
    assert found["loss"] == pytest.approx(facts["loss"], rel=0.2)
    assert found["utility"]["classifier"]["target"] == "diagnosis"
    assert "not measured" in cli("audit", "out.csv").out


def test_a_false_manifest_with_a_true_checksum_is_caught(cli, made):
    path = Path("out.csv")
    path.write_text(path.read_text() + "1,1,asthma\n")
    replace(read_manifest(path), sha256=checksum(path)).write(manifest_path(path))
    found = cli("audit", path, "--json")
    assert (found.code, found.json["k"], found.json["checksum_matches"]) == (1, 1, True)


def test_options_for_plain_tables_are_honoured(cli, made):
    assert cli("audit", "out.csv", "--k", 4).code == 0
    assert cli("audit", "out.csv", "--k", 5).code == 1
    assert cli("audit", "out.csv", "--k", 2, "--quasi", "height_cm,weight_kg,diagnosis").code == 1


def test_the_wrong_original_is_refused(cli, made):
    Path("other.csv").write_text("height_cm,weight_kg,diagnosis\n170,70,asthma\n")
    assert (
        "not what this release was made from"
        in cli("audit", "out.csv", "--original", "other.csv").err
    )


def test_a_shareable_report_holds_the_attacks_and_no_dropped_value(cli, examples):
    words = "--method", "rank-swap", "--columns", "weight_kg", "--report", "r.html", "--shareable"
    assert cli("mask", examples / "patients.csv", "-o", "out.csv", *words).code == 0
    page = Path("r.html").read_text()
    assert "no guarantee" in page and "Rank windows" in page and "P00001" not in page


@pytest.mark.parametrize(("name", "k"), [("microaggregate.csv", 3), ("rank-swap.csv", None)])
def test_stored_manifests_still_open(cli, tmp_path, name, k):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    found = cli("audit", name, "--original", "original.csv", "--json")
    assert (found.code, found.json["k"]) == (0, k) and found.json["loss"] > 0
