import pandas as pd
import pyreadstat
import pytest

from reticent.io.tables import read_table
from tests.io.table_cells import cells


def as_in_germany(frame, path):
    frame = frame.assign(birth_date=frame["birth_date"].dt.strftime("%d.%m.%Y"))
    text = "Patienten März\r\n\r\n" + frame.to_csv(index=False, sep=";", decimal=",")
    path.write_bytes(text.encode("windows-1252"))


SAVERS = {
    "german.csv": as_in_germany,
    "unicode.txt": lambda f, path: f.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "american.csv.gz": lambda f, path: f.to_csv(path, index=False, date_format="%m/%d/%Y"),
    "a.xlsx": lambda f, path: f.to_excel(path, index=False, startrow=1),
    "a.parquet": lambda f, path: f.to_parquet(path),
    "a.jsonl": lambda f, path: f.to_json(path, orient="records", lines=True, date_format="iso"),
    "a.sav": pyreadstat.write_sav,
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_table_gives_the_same_release_however_it_was_saved(cli, examples, tmp_path, name):
    frame = pd.read_csv(examples / "patients.csv", dtype={"zip": str}, parse_dates=["birth_date"])
    frame[:200].to_csv(tmp_path / "clean.csv", index=False, float_format="%g")
    SAVERS[name](frame[:200], tmp_path / name)
    releases = []
    for source, output in [("clean.csv", "first.csv"), (name, "second.csv")]:
        run = cli("anonymize", source, "-o", output, "--sensitive", "diagnosis", "--seed", 1)
        assert run.code == 0, run.err
        releases.append(cells(read_table(tmp_path / output)))
    assert releases[0] == releases[1]
