"""What every release of baskets must do."""

import csv
import shutil
from pathlib import Path

import pandas as pd
import pytest

import reticent
from tests.baskets import brute

COMMANDS = {
    "hide": ["--secrets", "s.txt", "--support", "10"],
    "randomize": ["--items", "i.txt", "--length", "3", "--flip", "0.01%"],
    "anonymize": ["--k", "2"],
}
every = pytest.mark.parametrize("name", COMMANDS)
SOURCE = [["z", "b", "a"]] * 30 + [["y", "c"]] * 30


@pytest.fixture
def release(cli):
    Path("b.txt").write_text("\n".join(map(",".join, SOURCE)))
    Path("s.txt").write_text("a,b")
    Path("i.txt").write_text("z\ny\nc\nb\na")

    def release(name, *options, source="b.txt", out="o.txt"):
        run = cli("baskets", name, source, *COMMANDS[name], "-o", out, "--force", *options)
        assert run.code == 0, run.err
        return Path(out).read_bytes()

    return release


@every
def test_order_says_nothing_and_a_seed_repeats(release, name):
    lines = release(name, "--seed", 1).decode().split()
    assert 5 < sum("z" in line for line in lines[:30]) < 25
    assert all(line.split(",") == sorted(line.split(",")) for line in lines)
    assert release(name, "--seed", 1).decode().split() == lines
    assert release(name) != release(name)


@every
def test_a_long_table_stays_long_with_new_ids(cli, release, name):
    rows = [(f"order{n}", item, "private") for n, basket in enumerate(SOURCE) for item in basket]
    pd.DataFrame(rows, columns=["Order", "Item", "Note"]).to_csv("l.csv", index=False)
    options = ["--basket", "order", "--item", "item", "--report", "r.html"]
    header, *rows = csv.reader(
        release(name, *options, source="l.csv", out="o.csv").decode().split()
    )
    assert header == ["Order", "Item"]
    assert {order for order, _ in rows} == {str(n) for n in range(1, 61)}
    assert cli("baskets", "mine", "o.csv", "--support", 20, "--json").json["baskets"] == 60


@every
@pytest.mark.parametrize("out", ["o.txt.gz", "o.xlsx", "o.parquet"])
def test_a_release_is_mined_in_any_format_unless_changed(cli, release, name, out):
    release(name, "--seed", 1, out=out)
    assert {"c", "y"} in list(reticent.baskets_mine(out, support=25).to_mlxtend().itemsets)
    Path(out).write_bytes(Path(out).read_bytes() + b"a\n")
    assert cli("baskets", "mine", out, "--support", 25).code == 2


@every
def test_a_recipe_replays(cli, release, name):
    release(name, "--save-recipe", "r.toml")
    run = cli("replay", "r.toml", "b.txt", "-o", "again.txt")
    assert run.code == 0 and len(brute.read_lines("again.txt")) == 60, run.err


def test_a_one_hot_frame_comes_back_as_one():
    frame = pd.DataFrame({"a": [True] * 6, "b": [True] * 4 + [False] * 2}, index=range(50, 56))
    out = reticent.baskets_hide(frame, secrets=[["a", "b"]], support=3, margin=0).table
    assert list(out) == ["a", "b"] and list(out.index) == list(range(6))
    assert (out.a & out.b).sum() == 2 and out.to_numpy().sum() == 8


def test_an_ordinary_table_keeps_its_columns():
    frame = pd.DataFrame({"id": range(6), "sex": ["F"] * 6, "job": ["cook"] * 4 + ["vet"] * 2})
    options = {"columns": "sex,job", "secrets": ["sex=F job=cook"], "support": 3, "margin": 0}
    out = reticent.baskets_hide(frame, **options).table
    assert list(out) == ["sex", "job"] and ((out.sex == "F") & (out.job == "cook")).sum() == 2


@pytest.mark.parametrize("name", [*COMMANDS, "log"])
def test_releases_of_the_first_version_still_open(cli, name):
    shutil.copytree(Path(__file__).parent / "stored", ".", dirs_exist_ok=True)
    options = ["--secrets", "secrets.txt", "--support", 3] if name == "hide" else []
    assert cli("audit", f"{name}.csv", *options).code == 0
