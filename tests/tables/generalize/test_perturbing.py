"""PRAM and masks beside the groups."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import reticent
from reticent.tables.perturbing import COLUMN_MASKS
from tests.tables.generalize.by_hand import patients, rows_of, table_of, write_csv

draw = random.Random(0)
ROWS = [
    {
        "row": f"r{n}",
        "sex": "FM"[n % 2],
        "roof": draw.choices(["tin", "tile", "straw"], [7, 2, 1])[0],
    }
    for n in range(6000)
]
MATRIX = "from;tin;tile;straw\ntile;0;0,8;0,2\ntin;0,6;0,4;\nstraw;0,1;0,2;0,7\n"


def shares(values):
    return {value: count / len(values) for value, count in Counter(values).items()}


def test_an_own_matrix_is_followed_and_reconstruct_undoes_it(cli):
    write_csv("in.csv", ROWS)
    Path("m").mkdir()
    Path("m/roof.csv").write_text(MATRIX)
    release = reticent.anonymize("in.csv", quasi="sex", keep="row", pram_matrices="m", seed=1)
    pairs = [(ROWS[int(row["row"][1:])]["roof"], row["roof"]) for row in rows_of(release.data)]
    assert shares([new for old, new in pairs if old == "tin"]) == pytest.approx(
        {"tin": 0.6, "tile": 0.4}, abs=0.03
    )
    release.save("out.csv")
    found = cli("reconstruct", "out.csv", "--column", "roof", "--json").json
    true = shares([row["roof"] for row in ROWS])
    assert dict(zip(found["values"], found["shares"], strict=True)) == pytest.approx(true, abs=0.03)
    assert cli("reconstruct", "out.csv", "--column", "roof,sex").code == 0
    assert cli("audit", "out.csv", "--original", "in.csv", "--json").json["guarantee_holds"]


def test_the_default_matrix_keeps_shares_and_names_no_rare_category():
    rows = [*ROWS, {"row": "r", "sex": "F", "roof": "gold"}]
    release = reticent.anonymize(table_of(rows), quasi="sex", keep="row", pram="roof=70%", seed=1)
    assert "gold" not in f"{release.manifest} {release.data['roof'].values}"
    found, true = shares(release.data["roof"].texts()), shares([row["roof"] for row in ROWS])
    assert {value: found[value] for value in true} == pytest.approx(true, abs=0.02)
    before = {row["row"]: row["roof"] for row in rows}
    stayed = np.mean([row["roof"] == before[row["row"]] for row in rows_of(release.data)])
    assert stayed == pytest.approx(0.7 + 0.3 * sum(s * s for s in true.values()), abs=0.02)


def test_a_person_s_rows_get_one_draw():
    rows = [{**row, "who": f"w{n}"} for n, row in enumerate(ROWS[:100])] * 5
    options = {"quasi": "sex", "keep": "who", "person": "who", "pram": "roof=0.2"}
    released = rows_of(reticent.anonymize(table_of(rows), **options).data)
    assert len({(row["who"], row["roof"]) for row in released}) == 100


@pytest.mark.parametrize("mask", [*(m for m in COLUMN_MASKS if m != "recode"), "rank-swap:30%"])
def test_masked_columns_leave_beside_verified_groups(mask):
    rows = [{**r, "pay": 1000 + 37 * n, "rent": n * 53 % 400} for n, r in enumerate(patients(200))]
    release = reticent.anonymize(
        table_of(rows), quasi="age,sex", keep="row", mask={"pay": mask, "rent": mask}, seed=1
    )
    before = {row["row"]: row["pay"] for row in rows}
    assert np.mean([float(r["pay"]) != before[r["row"]] for r in rows_of(release.data)]) > 0.5
    assert release.manifest.parameters["masked"]["pay"] == mask.partition(":")[0]
    assert release.facts["k"] >= 5 and "Record linkage: pay, rent" in str(release)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pram": "sex=0.5"}, "take it out of"),
        ({"pram": "row=0.5"}, "2 to 200 categories"),
        ({"pram": "roof=100%"}, "nothing changes"),
        ({"pram": "roof=0.5", "mask": "roof=recode"}, "Choose one"),
        ({"mask": "roof=rankswap"}, "Did you mean 'rank-swap'"),
        ({"mask": "roof=recode:3"}, "takes nothing"),
        (
            {"pram_matrices": {"roof": [["", "tin", "tile"], ["tin", 1, 0], ["tile", 0, 1]]}},
            "lacks 1",
        ),
        ({"pram_matrices": {"roof": [["", "a", "b"], ["a", 0.5, 0], ["b", 0, 1]]}}, "add up to 1"),
        ({"pram_matrices": {"roof": [["", "a", "b"], ["a", 0.5, 0.5]]}}, "one line that starts"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(reticent.ReticentError, match=message):
        reticent.anonymize(table_of(ROWS[:200]), quasi="sex", **options)
