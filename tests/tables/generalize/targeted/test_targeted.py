from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.core.errors import GuaranteeError, UsageError
from reticent.io.tables import read_table, write_table
from reticent.tables.generalize.targeted import choice, grids
from tests.tables.generalize.targeted.target_tables import QUASI, fits, groups, people

METHODS = ["mondrian", "global"]
ROWS = people(1500)


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr(grids, "STEPS", 400)
    monkeypatch.setattr(choice, "STEPS", 12)


def release_of(table=ROWS, quasi=QUASI, **options):
    named = {} if "class" in options.get("sensitive", "") else {"keep": "class"}
    return reticent.anonymize(table, target="class", quasi=quasi, **{"k": 20, **named, **options})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("search", ["bees", "annealing", "genetic"])
def test_the_rule_survives_and_applies_to_unseen_rows(method, search):
    release = release_of(quasi=["age", "job", "noise"], method=method, search=search)
    assert release.facts["search"] == search
    assert reticent.learn(release, target="class", test=people(3000, 1)).facts["accuracy"] > 0.88
    assert any(cell.startswith("[47..") for cell in release.data["age"].values)


@pytest.mark.parametrize("method", METHODS)
def test_cells_never_overlap_and_hold_every_kept_row(method):
    release = release_of(method=method, suppress="5%")
    fitting = fits(release, read_table(ROWS), QUASI)
    sizes = [len(rows) for rows in groups(release.data, QUASI).values()]
    assert len(sizes) > 1 and min(sizes) >= 20
    assert fitting.sum(1).tolist() == sizes
    assert fitting.sum(0).max() == 1
    assert len(release.data) >= 1425


def test_regions_cover_rows_that_were_never_seen():
    quasi = ["age", "job", "noise"]
    fitting = fits(release_of(quasi=quasi), read_table(people(2000, 2)), quasi)
    assert (fitting.sum(0) == 1).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("suppress", [0, "10%"])
@pytest.mark.parametrize(
    "options",
    [
        {"sensitive": "class"},
        {"sensitive": "class", "t": 0.25},
        {"sensitive": "ill", "entropy_l": 2.8},
        {"sensitive": "ill", "recursive_l": "2,3"},
        {"own_k": "wish", "k": 2},
        {"sensitive": "ill", "own_level": "guard"},
    ],
)
def test_every_model_holds(method, suppress, options):
    release = release_of(method=method, suppress=suppress, **options)
    found = groups(release.data, QUASI).values()
    assert len(found) > 1 and (suppress or len(release.data) == len(ROWS))
    whole = np.mean(np.array(release.data["class"].texts()) == "yes")
    for rows in found:
        if "t" in options:
            assert abs(np.mean([row["class"] == "yes" for row in rows]) - whole) <= 0.25 + 1e-9
        elif "recursive_l" in options:
            counts = sorted(Counter(row["ill"] for row in rows).values())
            assert len(counts) == 3 and counts[-1] < 2 * counts[0]
        elif name := options.get("sensitive"):
            assert len({row[name] for row in rows}) >= 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("linked", [False, True])
def test_k_counts_people(method, linked):
    owner = np.repeat(np.arange(400), 3)
    table = people(400).take(owner).append_column("who", pa.array([f"p{n}" for n in owner]))
    table = table.set_column(0, "age", pa.array(table["age"].to_numpy() + np.arange(1200) % 3))
    keep = ["class", "who"] if linked else ["class"]
    release = release_of(table, ["age", "job"], method=method, person="who", keep=keep, k=15)
    fitting = fits(release, read_table(table), ["age", "job"])
    assert len(fitting) > 1 and min(len(set(owner[rows])) for rows in fitting) >= 15
    if linked:
        found = groups(release.data, ["age", "job"]).values()
        homes = Counter(who for rows in found for who in {row["who"] for row in rows})
        assert set(homes.values()) == {1}


@pytest.mark.parametrize("method", METHODS)
def test_a_given_hierarchy_is_cut_into_its_own_labels(method):
    jobs = [["0", "none", "*"], *([j, "even" if j in "bd" else "odd", "*"] for j in "abcde")]
    release = release_of(quasi=["age", "job"], method=method, hierarchies={"job": jobs}, k=150)
    assert set(release.data["job"].values) <= {"even", "odd", "*", *"abcde"}
    assert "even" in release.data["job"].values
    assert fits(release, read_table(ROWS), ["age", "job"]).sum(0).max() == 1


def test_no_cell_tells_of_a_value_that_only_suppressed_rows_hold():
    table = pa.table(
        {
            "pay": [*[10, 30] * 100, 987654],
            "town": [*["x", "x", "y", "z"] * 50, "secret"],
            "class": [*["no", "yes"] * 100, "no"],
        }
    )
    table = table.set_column(0, "pay", pa.array([*map(str, table["pay"].to_pylist()[:-1]), ""]))
    release = release_of(table, ["pay", "town"], method="global", suppress=1, k=5)
    assert len(release.data) == 200
    assert "secret" not in str(release.data["town"].values) + str(release.manifest)
    assert release.data["pay"].values == ["[10..19]", "[20..39]"]


def test_a_rare_category_does_not_follow_its_holders_target():
    def cell_of_rare(label):
        table = pa.table(
            {
                "job": [*"ab" * 100, "rare"],
                "class": [*["no", "yes"] * 90, *["no"] * 20, label],
            }
        )
        cells = release_of(table, ["job"]).data["job"].values
        return next(cell for cell in cells if cell.endswith("|*}"))

    assert cell_of_rare("yes") == cell_of_rare("no")


def test_a_long_set_is_named_and_explained_in_the_manifest():
    towns = np.repeat(np.arange(60), 10)
    table = pa.table({"town": [f"t{n}" for n in towns], "class": (towns % 2).astype(str)})
    release = release_of(table, ["town"], k=5)
    assert release.data["town"].values == ["[set 1]", "[set 2]"]
    assert reticent.learn(release, target="class", test=table).facts["accuracy"] == 1


def test_a_random_target_is_hardly_cut():
    labels = np.random.default_rng(5).choice(list("stuvwxyz"), len(ROWS))
    assert release_of(ROWS.set_column(9, "class", pa.array(labels)), k=5).facts["groups"] < 20


def test_a_replay_keeps_the_cells_while_they_pass():
    first = release_of(quasi=["age", "job"], k=100)
    grown = reticent.replay(first.recipe, pa.concat_tables([ROWS, people(500, 4)]))
    assert len(grown.data) == 2000
    assert groups(grown.data, ["age", "job"]).keys() == groups(first.data, ["age", "job"]).keys()
    shrunk = reticent.replay(first.recipe, people(250, 4))
    assert len(shrunk.data) == 250 and shrunk.facts["k"] >= 100


cell = st.one_of(st.just(""), st.integers(-30, 30).map(str), st.sampled_from(["2.5", "1000"]))
row = st.tuples(cell, st.sampled_from(["a", "b", "*", "{c|d}", "?"]), st.sampled_from("xyz"))


@settings(max_examples=30)
@given(st.lists(row, min_size=4, max_size=25), st.integers(1, 4), st.sampled_from(METHODS))
def test_any_small_table_is_released_truthfully(rows, k, method):
    rows = [*rows * 2, ("1", "a", "x"), ("1", "a", "y")]
    table = pa.table(dict(zip(["n", "c", "class"], zip(*rows, strict=True), strict=True)))
    release = release_of(table, ["n", "c"], k=k, method=method, suppress="20%")
    sizes = [len(rows) for rows in groups(release.data, ["n", "c"]).values()]
    assert min(sizes) >= k and sum(sizes) >= 0.8 * len(rows)
    assert fits(release, read_table(table), ["n", "c"]).sum(1).tolist() == sizes


def test_a_search_that_ignores_k_is_caught(monkeypatch):
    monkeypatch.setattr(grids, "survivors", lambda task, _: np.ones(len(task.labels), bool))
    monkeypatch.setattr("reticent.tables.generalize.targeted.task.Task.room", 10**6)
    with pytest.raises(GuaranteeError, match="failed its check"):
        release_of(method="global", k=400)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"keep": "ill"}, "`target` must be released"),
        ({"method": "local"}, "never overlap"),
        ({"weights": {"age": 2}}, "`target` replaces"),
        ({"table": ROWS.filter(np.array(ROWS["class"]) == "no")}, "nothing to predict"),
        ({"method": "decompose", "sensitive": "class", "t": 0.2}, "adds up"),
    ],
)
def test_mistakes_name_their_fix(options, words):
    with pytest.raises(UsageError, match=words):
        release_of(**options)


def test_options_that_need_a_target():
    with pytest.raises(UsageError, match="needs `target"):
        reticent.anonymize(ROWS, method="decompose")
    with pytest.raises(UsageError, match="steer `method='global"):
        reticent.anonymize(ROWS, search="bees")


@pytest.mark.parametrize("method", [*METHODS, "decompose"])
def test_release_audit_report_and_replay(cli, tmp_path, method):
    write_table(read_table(ROWS), tmp_path / "in.csv")
    write_table(read_table(people(1500, 3)), tmp_path / "next.csv")
    options = ["--target", "Class", "--keep", "class", "--quasi", "age,job,zip", "--k", 20]
    files = ["--save-recipe", "r.toml", "--report", "r.html", "--json"]
    made = cli("anonymize", "in.csv", "-o", "out.csv", *options, "--method", method, *files).json
    audit = cli("audit", "out.csv", "--json").json
    assert audit["guarantee_holds"] and audit["k"] == made["k"] >= 20
    again = cli("replay", "r.toml", "next.csv", "-o", "again.csv", "--json").json
    assert (again["method"], again["target"]) == (method, "class") and again["k"] >= 20
    learned = cli("learn", "again.csv", "--target", "class", "--test", "in.csv", "--json").json
    assert learned["accuracy"] > 0.87
