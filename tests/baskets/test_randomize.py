import csv
import json
import math
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import reticent
from reticent.baskets.commands import randomize as baskets_randomize
from reticent.baskets.randomizing.estimates import REACH, Randomized
from reticent.baskets.randomizing.methods import randomize
from reticent.baskets.randomizing.operator import Operator
from reticent.core.randomness import Randomness
from reticent.io.baskets.sets import Sets
from tests.baskets import brute

BOTH = pytest.mark.parametrize("make", [Operator.flipping, Operator.select_a_size])


@BOTH
def test_no_output_tells_two_baskets_apart_by_more_than_epsilon(make):
    operator, draws = make(1.5, 2), 150_000
    tallies = []
    for seed, basket in enumerate([[], [0], [0, 1], [2, 3], [0, 1, 2]]):
        copies = Sets.from_lists([basket]).take(np.zeros(draws, int))
        out = randomize(copies, 4, operator, Randomness(seed))
        outputs = np.bincount(out.owners, 2.0**out.codes, draws).astype(int)
        tallies.append(np.bincount(outputs, minlength=16))
    tallies = np.array(tallies)[:, np.min(tallies, axis=0) > 500]
    assert np.log(tallies.max(axis=0) / tallies.min(axis=0)).max() == pytest.approx(1.5, abs=0.12)


def test_mask_flips_each_item_on_its_own():
    operator = Operator.flipping(2 * 3 * math.log(4), 3)
    assert operator.background == pytest.approx(0.2)
    assert operator.kept == pytest.approx([0.008, 0.096, 0.384, 0.512])


@BOTH
def test_estimates_are_unbiased_and_their_bars_cover(make):
    rng = np.random.default_rng(0)
    lists = [rng.choice(8, rng.integers(5), replace=False).tolist() for _ in range(3000)]
    baskets, operator, true = Sets.from_lists(lists), make(6, 4), brute.frequent(lists)
    scores = {1: [], 2: [], 3: []}
    for seed in range(100):
        release = Randomized(randomize(baskets, 8, operator, Randomness(seed)), 8, operator)
        for size, found in scores.items():
            candidates = list(combinations(range(8), size))
            counts, errors = release.estimate(np.array(candidates))
            found.extend((counts - [true[frozenset(c)] for c in candidates]) / errors)
    for found in scores.values():
        assert abs(np.mean(found)) < 0.12
        assert np.mean(np.abs(found) <= REACH) == pytest.approx(0.95, abs=0.02)


def test_select_a_size_is_less_noisy_than_mask():
    noise = [make(4, 5)._noisiness() for make in (Operator.select_a_size, Operator.flipping)]
    assert noise[0] < noise[1] / 2


@pytest.fixture
def run(cli):
    Path("b.txt").write_text("a b\n" * 1500 + "c private\n" * 1000 + "a\n" * 500)
    Path("i.txt").write_text("a\nb\nc\nd\n")
    words = ["baskets", "randomize", "b.txt", "--items", "i.txt", "--length", 2, "-o", "o.txt"]
    return lambda *options: cli(*words, "--seed", 1, *options)


def test_mine_corrects_for_the_randomization(cli, run):
    facts = run("--flip", "20%", "--json").json
    assert facts["epsilon"] == pytest.approx(4 * math.log(4)) and facts["items_unlisted"] == 1000
    assert facts["breach"]["posterior"] == pytest.approx(2.56 / (2.56 + 0.99))
    assert "private" not in Path("o.txt").read_text() + Path("o.txt.release.json").read_text()
    assert Counter(map(len, brute.read_lines("o.txt")))[0] > 0
    assert (
        cli("baskets", "mine", "o.txt", "--support", "20%", "-o", "m.csv", "--json").json["baskets"]
        == 3000
    )
    found = {row.pop("items"): row for row in csv.DictReader(Path("m.csv").read_text().split())}
    true = {"{a}": 2000, "{b}": 1500, "{c}": 1000, "{a|b}": 1500}
    assert set(found) == set(true)
    for items, row in found.items():
        assert abs(float(row["count"]) - true[items]) < float(row["high"]) - float(row["low"]) < 250
    rules = reticent.baskets_mine("o.txt", support="20%", confidence="90%").to_mlxtend()
    assert list(rules.antecedents) == [{"b"}]
    assert cli("audit", "o.txt", "--original", "b.txt").code == 0


def test_audit_catches_an_overstated_epsilon(cli, run):
    run("--epsilon", 3)
    manifest = json.loads(Path("o.txt.release.json").read_text())
    manifest["guarantee"]["terms"]["epsilon"] = 1
    Path("o.txt.release.json").write_text(json.dumps(manifest))
    assert cli("audit", "o.txt").code == 1
    manifest["parameters"]["tilt"] = []
    Path("o.txt.release.json").write_text(json.dumps(manifest))
    assert "damaged" in cli("baskets", "mine", "o.txt", "--support", 5).err


def test_baskets_that_were_not_randomized_are_not_released(run, monkeypatch):
    monkeypatch.setattr(baskets_randomize, "randomize", lambda baskets, *_: baskets)
    assert run("--epsilon", 3).code == 2 and not Path("o.txt").exists()


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--epsilon", 1, "--flip", "9%"],
        ["--flip", "50%"],
        ["--flip", "9%", "--method", "select-a-size"],
    ],
)
def test_the_noise_is_stated_once(run, options):
    assert run(*options).code == 2


def test_a_keyed_seed_never_reuses_its_draws_on_other_baskets(tmp_path):
    def released(last):
        options = {"items": list("abcdef"), "length": 2, "epsilon": 1, "key": tmp_path / "k"}
        return reticent.baskets_randomize([["a", "b"]] * 200 + [last], seed=1, **options).table

    first, other = released(["c"]), released(["d"])
    assert first == released(["c"])
    assert sum(a == b for a, b in zip(first, other, strict=True)) < 100


def test_the_public_list_settles_letter_case():
    release = reticent.baskets_randomize([["MILK"], ["milk"]], items=["Milk"], length=1, epsilon=1)
    assert release.facts["items_unlisted"] == 0
