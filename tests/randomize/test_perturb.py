"""What every way of perturbing must do, and what local privacy must."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import reticent
from reticent import GuaranteeError, InputError, UsageError
from reticent.io.tables import write_table
from reticent.privacy.noise.mechanisms import Window
from tests.randomize.noise_tables import in_order, people, table_of

BOUNDS = {"age": (20, 80), "pay": (0, 100)}
VALUES = {
    "local": {"epsilon": 2, "bounds": BOUNDS},
    **{
        shape: {"privacy": "50%", "noise": shape, "bounds": BOUNDS}
        for shape in ("gaussian", "uniform", "multiplicative")
    },
}
MAPS = {m: {"method": m} for m in ("rotate", "project", "geometric", "translate", "scale")}
WAYS = VALUES | MAPS
TOWNS = {"columns": "town", "categories": "town=Ash,Birch,Cedar"}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_shuffles_drops_repeats_and_audits(way, tmp_path):
    table = people(300)

    def run(**more):
        return reticent.perturb(table, columns="age,pay", keep="row", **WAYS[way], **more)

    release = run(seed=918273)
    rows = release.data["row"].numbers
    assert sorted(rows) == list(range(300)) and abs(np.corrcoef(rows, range(300))[0, 1]) < 0.25
    assert not {"town", "group"} & set(release.data.names)
    assert run(seed=918273).table.equals(release.table)
    assert not run().table.equals(run().table)
    assert "row" in release.guarantee.not_covered[0]
    assert (release.guarantee.kind == "none") == ("Attacks" in repr(release)) == (way != "local")
    release.save(tmp_path / "out.csv")
    manifest = (tmp_path / "out.csv.release.json").read_text()
    assert "918273" not in manifest and "seeded, for tests only" in manifest
    audit = reticent.audit(tmp_path / "out.csv", original=table)
    assert json.dumps(audit.facts, allow_nan=False) and not (
        way == "local" and audit.findings.broken
    )


@pytest.mark.parametrize("way", WAYS)
def test_the_manifest_does_not_depend_on_the_data(way):
    tables = people(50), people(80, seed=1)
    first, second = (reticent.perturb(t, columns="age,pay", **WAYS[way]) for t in tables)
    assert first.manifest == second.manifest


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("ages", [[30.0], [30.0] * 9, [np.nan] * 9, [30, np.nan, 1e9, -5]])
def test_odd_tables(way, ages):
    table = table_of(age=np.array(ages), pay=np.full(len(ages), 5.0))
    if way in MAPS and np.isnan(ages).any():
        with pytest.raises(InputError, match="every cell"):
            reticent.perturb(table, columns="age,pay", **WAYS[way])
        return
    release = reticent.perturb(table, columns="age,pay", **WAYS[way])
    assert len(release.data) == len(ages)
    assert json.dumps([release.facts, release.audit().facts], allow_nan=False)
    if way in VALUES:
        assert not (np.abs(release.data["age"].numbers) > 500).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 1}, "`bounds='age=LOW:HIGH"),
        ({"epsilon": 1, "columns": "town"}, "`categories='town=A,B,C"),
        ({"privacy": "100%"}, "`bounds='age=LOW:HIGH"),
        ({}, "Give one of"),
        ({"epsilon": 1, "privacy": "5%"}, "Give one of"),
        ({"epsilon": 1, "noise": "uniform"}, "does not go with"),
        ({"method": "rotate", "dimensions": 1}, "does not go with"),
        ({"method": "rotate"}, "from 2"),
        ({"epsilon": 1, "bounds": "age=9:1"}, "LOW below HIGH"),
        ({"epsilon": 1, "bounds": "age=0:inf"}, "LOW below HIGH"),
        ({"epsilon": 1, "bounds": ["age=0:1", "AGE=0:2"]}, "once"),
        ({"epsilon": 1, "bounds": "pay=0:1"}, "must be in `columns"),
        ({"epsilon": 1e-9, "bounds": "age=0:1"}, "pure noise"),
        ({"epsilon": 1, "bounds": "age=0:1", "key": "unused"}, "`key` needs"),
        ({"epsilon": 1, "bounds": "age=0:1", "keep": "age"}, "both"),
        ({"privacy": "0", "bounds": "age=0:1"}, "no usable width"),
        ({"privacy": "100", "bounds": "age=0:1"}, "ambiguous"),
        ({"privacy": "5%", **TOWNS}, "only `epsilon"),
    ],
)
def test_mistakes_name_their_fix(options, message):
    with pytest.raises(UsageError, match=message) as error:
        reticent.perturb(people(20), **{"columns": "age", **options})
    assert "Ash" not in str(error.value)


def test_epsilon_is_split_over_columns_and_capped_rows():
    table = table_of(who=np.repeat(np.arange(100), 5), age=np.full(500, 30), pay=np.ones(500))
    options = {"epsilon": 2, "bounds": BOUNDS, "person": "who", "rows_per_person": 2, "keep": "who"}
    release = reticent.perturb(table, columns="age,pay", **options)
    assert set(np.bincount(release.data["who"].codes)) == {2}
    for column in release.manifest.parameters["columns"].values():
        wave = column["square_wave"]
        assert np.log(wave["high"] / wave["low"]) == pytest.approx(0.5, abs=1e-6)


def test_a_repeating_identifier_counts_as_one_person():
    table = table_of(patient_id=[f"P{n // 3:04}" for n in range(300)], town=["Ash"] * 300)
    assert reticent.perturb(table, epsilon=1, **TOWNS).facts["rows_out"] == 100


def test_missing_is_randomized_and_outliers_are_clamped():
    ages = np.tile([np.nan, 1e6], 3000)
    table = table_of(row=np.arange(6000), age=ages)
    release = reticent.perturb(table, columns="age", keep="row", epsilon=1, bounds="age=0:100")
    gone = np.isnan(in_order(release, "age"))
    assert gone[::2].mean() / gone[1::2].mean() == pytest.approx(np.e, rel=0.25)
    assert np.nanmax(release.data["age"].numbers) < 130
    assert reticent.reconstruct(release, column="age").facts["missing"] == pytest.approx(
        0.5, abs=0.1
    )


def test_categories_match_in_any_case_and_unlisted_ones_never_leave():
    table = table_of(town=["ASH", "birch", "Secretville"] * 50)
    release = reticent.perturb(table, epsilon=50, **TOWNS)
    assert sorted(release.data["town"].texts()) == [""] * 50 + ["Ash"] * 50 + ["Birch"] * 50
    assert "50 values not in `categories" in repr(release) and "Secret" not in repr(release)


@pytest.mark.parametrize("numbers", [False, True])
def test_a_randomizer_that_tells_the_truth_is_caught(monkeypatch, numbers):
    draw = Window.draw
    monkeypatch.setattr(Window, "draw", lambda w, *rest: draw(replace(w, high=2 * w.high), *rest))
    options = {"columns": "age", "bounds": "age=20:80"} if numbers else TOWNS
    with pytest.raises(GuaranteeError, match="does not look randomized"):
        reticent.perturb(people(), epsilon=1, **options)


def test_audit_finds_an_understated_epsilon_and_raw_values(cli):
    write_table(people(), Path("in.csv"))
    options = ["--columns", "town", "--categories", "town=Ash,Birch,Cedar", "--epsilon", 1]
    assert cli("perturb", "in.csv", "-o", "out.csv", *options).code == 0
    assert cli("audit", "out.csv", "--original", "in.csv").code == 0
    path = Path("out.csv.release.json")
    manifest = json.loads(path.read_text())
    manifest["guarantee"]["terms"]["epsilon"] = 0.9
    path.write_text(json.dumps(manifest))
    run = cli("audit", "out.csv")
    assert run.code == 1 and "not 0.9" in run.out

    release = reticent.perturb(people(), epsilon=1, **TOWNS)
    release.data = people().select(["town"])
    assert reticent.audit(release).findings.broken


def test_a_keyed_seed_gives_other_noise_to_other_data(tmp_path):
    def noise(shift):
        table = table_of(row=np.arange(500), age=np.full(500, 50.0 + shift))
        options = {"privacy": "50%", "bounds": "age=0:100", "seed": 1, "key": tmp_path / "key"}
        release = reticent.perturb(table, columns="age", keep="row", **options)
        assert release.manifest.randomness == "system"
        return in_order(release, "age")

    assert (noise(0) == noise(0)).all()
    assert abs(np.corrcoef(noise(0), noise(1))[0, 1]) < 0.2


def test_a_recipe_replays(cli):
    write_table(people(100), Path("in.csv"))
    options = ["--columns", "age", "--bounds", "age=20:80", "--epsilon", 1]
    assert cli("perturb", "in.csv", "-o", "a.csv", *options, "--save-recipe", "r.toml").code == 0
    assert cli("replay", "r.toml", "in.csv", "-o", "b.csv", "--json").json["rows_out"] == 100
