"""What every method must do under every model."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

import reticent
from reticent.privacy.cells import parse_cell
from reticent.tables.generalize import methods as generalize
from tests.tables.generalize.by_hand import (
    MODELS,
    grouped,
    holds,
    named,
    patients,
    rows_of,
    sensitive_in,
    table_of,
)

QUASI = ["age", "sex", "zip", "job"]
methods = pytest.mark.parametrize("method", ["local", "global", "mondrian", "suppress"])


@pytest.fixture(autouse=True, scope="module")
def brief_annealing():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reticent.tables.generalize.search.blanking.suppression._MOST_ROUNDS", 2)
        yield


def release_of(rows, **options):
    """The release, and its rows with their source's ``who`` put back."""
    options = {"quasi": QUASI, "keep": "row", "person": "who", **options}
    release = reticent.anonymize(table_of(rows), **options)
    who = {row["row"]: row["who"] for row in rows}
    return release, [{**row, "who": who[row["row"]]} for row in rows_of(release.data)]


@methods
@pytest.mark.parametrize("models", MODELS, ids=named)
@settings(max_examples=6)
@given(
    seed=st.integers(0, 10**6),
    people=st.sampled_from([40, 90, 400]),
    visits=st.sampled_from([1, 3]),
    blanks=st.sampled_from([0, 0.1]),
    suppress=st.sampled_from(["0", "10%"]),
)
def test_the_models_hold_and_the_cells_are_true(
    method, models, seed, people, visits, blanks, suppress
):
    rows = patients(people, seed, visits, blanks)
    options = {"method": method, "models": models, "suppress": suppress}
    try:
        release, released = release_of(rows, sensitive=sensitive_in(models), **options)
    except reticent.GuaranteeError:
        assert not all(holds(rows, model, rows) for model in models)
        return
    for group in grouped(released, QUASI):
        assert all(holds(group, model, whole) for model in models for whole in (rows, released))
    assert len(released) >= len(rows) * (0.9 if suppress != "0" else 1)
    source, number = table_of(rows), {row["row"]: n for n, row in enumerate(rows)}
    for name in QUASI:
        meanings = release.manifest.labels.get(name)
        cells = {cell: parse_cell(cell, meanings) for cell in release.data[name].values}
        covers = {cell: read.covers(source[name]) for cell, read in cells.items()}
        assert all(covers[row[name]][source[name].codes[number[row["row"]]]] for row in released)


@methods
def test_the_order_is_random_and_a_seed_repeats_it(method):
    rows = patients(600)

    def order(**options):
        return [int(row["row"][1:]) for row in release_of(rows, method=method, **options)[1]]

    assert abs(spearmanr(order(), range(len(order())))[0]) < 0.25
    assert order() != order()
    assert order(seed=1) == order(seed=1) != order(seed=2)


@methods
def test_the_source_order_does_not_change_the_cells(method):
    rows = patients(300)
    one, other = (
        sorted(str({**row, "row": "", "who": ""}) for row in release_of(r, method=method)[1])
        for r in (rows, rows[::-1])
    )
    assert one == other


@methods
def test_the_manifest_holds_no_seed_key_path_or_rare_value(method, tmp_path):
    rows = patients(200)
    rows[7] |= {"job": "astronaut", "age": "117", "zip": "99950"}
    options = {"seed": 987654321, "key": tmp_path / "secret.key", "suppress": "5%"}
    release, released = release_of(rows, method=method, **options)
    release.save(tmp_path / "out.csv")
    manifest = (tmp_path / "out.csv.release.json").read_text()
    secret = json.loads((tmp_path / "secret.key").read_text())["secret"]
    for private in ("987654321", secret, str(tmp_path), "astronaut", "99950", "seeded"):
        assert private not in manifest
    if "r7" not in {row["row"] for row in released}:
        assert "astronaut" not in (tmp_path / "out.csv").read_text()


@methods
def test_a_broken_search_is_caught_and_nothing_is_released(method, monkeypatch):
    solve = generalize.solve

    def leave_one_alone(problem, treatment):
        plan = solve(problem, treatment)
        group = plan.group.copy()
        group[0] = plan.low.shape[1]
        cells = np.column_stack([plan.low, problem.nodes[:, plan.combination[0]]])
        return replace(plan, group=group, low=cells, high=cells)

    monkeypatch.setattr(generalize, "solve", leave_one_alone)
    with pytest.raises(reticent.GuaranteeError, match="failed its check"):
        release_of(patients(100), method=method)


@methods
def test_one_row_and_all_blank_columns(method):
    with pytest.raises(reticent.GuaranteeError, match="`k=1"):
        release_of(patients(1), method=method)
    assert len(release_of(patients(1), method=method, k=1)[1]) == 1
    rows = [{**row, "age": ""} for row in patients(20)]
    assert {row["age"] for row in release_of(rows, method=method)[1]} == {""}


@methods
def test_weights_spare_a_column(method):
    losses = [
        release_of(patients(300), method=method, weights=weights)[0].facts["column_loss"]["age"]
        for weights in ({"age": 0.1}, ["age=20"])
    ]
    assert losses[1] < losses[0] / 2


@pytest.mark.parametrize("blanks", [0, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_mondrian_regions_do_not_overlap(seed, blanks):
    rows = patients(500, seed, blanks=blanks)
    release, source = release_of(rows, method="mondrian")[0], table_of(rows)
    regions = release.data.count(QUASI).distinct
    overlap = np.ones((len(regions),) * 2, bool)
    for name in QUASI:
        meanings = release.manifest.labels.get(name)
        covers = np.array(
            [parse_cell(c, meanings).covers(source[name]) for c in regions[name].texts()]
        )
        overlap &= covers @ covers.T
    assert len(regions) > 30
    assert (overlap == np.eye(len(regions))).all()


def test_local_loses_least_and_drops_no_row_unless_asked():
    rows = patients(1000)
    facts = {m: release_of(rows, method=m)[0].facts for m in ("local", "mondrian", "global")}
    assert facts["local"]["rows_out"] == facts["mondrian"]["rows_out"] == 1000
    assert facts["local"]["loss"] < 0.9 * min(facts["mondrian"]["loss"], facts["global"]["loss"])


@pytest.mark.parametrize("method", ["local", "mondrian"])
def test_suppression_is_used_where_it_lowers_the_loss(method):
    rows = [{"a": "x", "b": "y"}] * 5 + [{"a": "p", "b": "q"}] * 5 + [{"a": "odd", "b": "one"}]
    trees = {name: [[row[name], "*"] for row in rows[::5]] for name in "ab"}
    options = {"method": method, "quasi": "a,b", "hierarchies": trees, "suppress": 1}
    facts = reticent.anonymize(table_of(rows), **options).facts
    assert (facts["rows_out"], facts["mean_cell_loss"]) == (10, pytest.approx(1 / 11))


def test_many_like_rows_can_each_be_lent():
    rows = [{"a": "x"}] * 1000 + [{"a": "y"}] * 2
    cells = reticent.anonymize(table_of(rows), quasi="a").data["a"].texts()
    assert (cells.count("x"), cells.count("*")) == (997, 5)
