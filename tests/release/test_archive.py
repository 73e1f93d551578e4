"""A release's zip, as the workbench gives it, is a release wherever one is taken."""

import shutil
from pathlib import Path


def test_a_zip_is_audited_and_a_damaged_one_is_named(cli, examples):
    Path("out").mkdir()
    assert (
        cli("anonymize", examples / "patients.csv", "-o", "out/safe.csv", "--quasi", "sex").code
        == 0
    )
    shutil.make_archive("safe", "zip", "out")
    audited = cli("audit", "safe.zip", "--json", "--report", "report.html").json
    assert audited["guarantee_holds"] and audited["checksum_matches"]

    with Path("out/safe.csv").open("a") as data:
        data.write("F\n")
    shutil.make_archive("changed", "zip", "out")
    assert cli("audit", "changed.zip", "--json").json["checksum_matches"] is False

    for name in ("safe.csv", "safe.csv.release.json"):
        shutil.copy(f"out/{name}", f"out/other{name}")
    shutil.make_archive("two", "zip", "out")
    assert "does not hold one release" in cli("audit", "two.zip").err
    Path("cut.zip").write_bytes(Path("safe.zip").read_bytes()[:200])
    assert "Cannot unpack cut.zip" in cli("audit", "cut.zip").err
