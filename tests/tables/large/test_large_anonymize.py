"""``anonymize`` out of core, against the same job in memory and against plain counting."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import reticent
from reticent.core.errors import GuaranteeError, UsageError
from reticent.engine.hashing import hash_texts
from reticent.engine.table import LargeTable
from reticent.privacy.cells import parse_cell
from reticent.tables.large import floors, placing, protect
from tests.engine.large_tables import TINY, limits, people, rows_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("limits")
QUASI = ["age", "sex", "zip", "job"]


@pytest.fixture
def source(tmp_path):
    def write(rows=3000, **options):
        pq.write_table(people(rows, **options), path := tmp_path / "people.parquet")
        return path

    return write


def both(path, **options):
    small = reticent.anonymize(path, **options)
    large = reticent.anonymize(path, memory=TINY, **options)
    assert isinstance(large.data, LargeTable) and not isinstance(small.data, LargeTable)
    return small, large


def groups_of(release):
    groups = defaultdict(list)
    for row in pa.table(release.table).to_pylist():
        groups[tuple(row[name] for name in QUASI)].append(row)
    return list(groups.values())


def figures(release):
    return {name: value for name, value in release.facts.items() if name != "search_seconds"}


@pytest.mark.parametrize(
    ("persons", "options"),
    [
        (None, {"method": "global", "keep": "serial"}),
        (None, {"method": "global", "sensitive": "income", "l": 3}),
        (None, {"method": "global", "sensitive": "diagnosis", "t": 0.3}),
        (None, {"method": "mondrian", "sensitive": "diagnosis", "entropy_l": 2, "suppress": "2%"}),
        (None, {"sensitive": "diagnosis"}),
        (900, {"method": "global", "sensitive": "diagnosis", "t": 0.3, "keep": "serial"}),
        (900, {"sensitive": "diagnosis", "person": "patient_id"}),
        (900, {"method": "global", "pseudonymize": "patient_id", "shift_dates": "visit"}),
        (None, {"method": "global", "safe_harbor": True, "quasi": [*QUASI, "visit"]}),
        (900, {"method": "global", "relative_dates": "visit", "top_code": "age=70"}),
        (None, {"quasi": [], "keep": "sex"}),
    ],
)
def test_the_release_is_the_one_made_in_memory(source, tmp_path, monkeypatch, persons, options):
    monkeypatch.setattr(protect, "sample", lambda table, *_: table)
    key = {"key": tmp_path / "key"} if "pseudonymize" in options else {}
    small, large = both(source(persons=persons), **{"quasi": QUASI, **options, **key})
    assert figures(large) == figures(small)
    assert large.manifest == small.manifest
    assert large.findings.sections[:2] == small.findings.sections[:2]
    assert pa.table(large.table).schema == small.table.schema
    assert rows_of(large.table) == rows_of(small.table)


def test_roles_and_people_are_the_same_from_a_sample_of_values(source, limits):  # noqa: F811
    limits(values=1000)
    small, large = both(source(persons=2500), method="global", sensitive="income")
    assert not large.original.is_listed("patient_id") and not large.original.is_listed("income")
    assert large.facts["columns"] == small.facts["columns"]
    assert large.facts["columns"]["serial"] == "drop"
    assert rows_of(large.table) == rows_of(small.table)


def covers(cell, value, meanings):
    cell, value = parse_cell(str(cell), meanings), str(value)
    if cell.kind == "range":
        return cell.low <= float(value) <= cell.high
    return cell.kind == "any" or (
        value.startswith(cell.values[0]) if cell.kind == "prefix" else value in cell.values
    )


def assert_truthful(release, original):
    truth = original.to_pylist()
    rows = pa.table(release.table).to_pylist()
    assert len({row["serial"] for row in rows}) == len(rows) == release.facts["rows_out"]
    for row in rows:
        for name in QUASI:
            assert covers(row[name], truth[row["serial"]][name], release.manifest.labels.get(name))


@pytest.mark.parametrize("method", ["local", "mondrian"])
@pytest.mark.parametrize("options", [{"suppress": "1%"}, {"sensitive": "diagnosis", "t": 0.2}])
def test_parts_are_finished_on_their_own(source, limits, method, options):  # noqa: F811
    limits(alone=500, part=1500)
    small, large = both(source(4000), method=method, quasi=QUASI, keep="serial", **options)
    assert large.facts["parts"] >= 3
    assert large.facts["loss"] < 1.5 * small.facts["loss"]
    assert large.facts["rows_suppressed"] <= 40
    assert_truthful(large, people(4000))
    assert min(map(len, groups_of(large))) == large.facts["k"] >= 5
    if "t" in options:
        whole = Counter(people(4000)["diagnosis"].to_pylist())
        for group in groups_of(large):
            own = Counter(row["diagnosis"] for row in group)
            assert sum(abs(own[v] / len(group) - n / 4000) for v, n in whole.items()) / 2 < 0.2001


@pytest.mark.parametrize("linked", [False, True])
def test_parts_count_people(source, limits, linked):  # noqa: F811
    limits(alone=500, part=1000)
    keep = ["serial", *["patient_id"] * linked]
    large = reticent.anonymize(
        source(persons=800), quasi=QUASI, sensitive="diagnosis", keep=keep, memory=TINY
    )
    owner = people(persons=800)["patient_id"].to_pylist()
    groups = [{owner[row["serial"]] for row in group} for group in groups_of(large)]
    assert large.facts["parts"] >= 3 and min(map(len, groups)) >= 5
    assert not linked or sum(map(len, groups)) == len(set(owner))


def test_global_starts_from_the_levels_that_fit(source, limits):  # noqa: F811
    limits(alone=150)
    small, large = both(source(), method="global", quasi=QUASI, keep="serial")
    assert not large.facts["optimal"] and "Finer levels than" in repr(large)
    assert large.facts["loss"] > small.facts["loss"] and min(map(len, groups_of(large))) >= 5
    assert_truthful(large, people())


def test_global_counts_people_who_do_not_all_fit(source, limits):  # noqa: F811
    limits(alone=1200)
    options = {"method": "global", "quasi": QUASI, "keep": "serial", "suppress": "5%"}
    small, large = both(source(6000, persons=2000), **options)
    owner = people(6000, persons=2000)["patient_id"].to_pylist()
    sizes = [len({owner[row["serial"]] for row in group}) for group in groups_of(large)]
    assert len(sizes) > 10 and min(sizes) == large.facts["k"] >= 5
    assert not large.facts["optimal"] and "too many people" in repr(large)
    assert large.facts["loss"] >= small.facts["loss"]
    assert_truthful(large, people(6000, persons=2000))


def test_one_persons_many_rows_are_no_group_of_pools(tmp_path, limits, monkeypatch):  # noqa: F811
    limits(alone=300)
    table = {"patient_id": [*range(1, 1001), *[0] * 20], "age": [30] * 1000 + [70] * 20}
    pq.write_table(pa.table(table), path := tmp_path / "t.parquet")
    options = {"method": "global", "quasi": "age", "suppress": "5%", "memory": TINY}
    release = reticent.anonymize(path, **options)
    assert "too many people" in repr(release) and release.facts["k"] >= 1000
    # Pools that split a person would count rows, and the verifier does not use them.
    monkeypatch.setattr(floors, "part_of", lambda hashes, pools: np.arange(len(hashes)) % pools)
    with pytest.raises(GuaranteeError, match="failed its check"):
        reticent.anonymize(path, **options)


def test_a_common_filler_does_not_hide_who_is_who(tmp_path, limits):  # noqa: F811
    limits(values=200)
    fillers = pa.array([f"withheld{n}" for n in range(500)], pa.large_string())
    sampled = fillers[int(hash_texts(fillers).argmin())].as_py()
    contact = [f"user{n % 2000}@example.org" for n in range(6000)] + [sampled] * 300
    table = pa.table({"reach": contact, "age": [n % 2000 // 2 % 90 for n in range(6300)]})
    pq.write_table(table, path := tmp_path / "t.parquet")
    small, large = both(path, quasi="age", method="global")
    assert small.manifest.guarantee.terms["rows_are_people"] is False
    assert large.manifest == small.manifest


def test_like_rows_are_shared_out_and_ordered_at_random(source):
    release = reticent.anonymize(source(), quasi=QUASI, keep="serial", memory=TINY)
    assert_truthful(release, people())
    serial = pa.table(release.table)["serial"].to_numpy()
    assert abs(pa.compute.mean(pa.array(serial[1:] > serial[:-1])).as_py() - 0.5) < 0.03
    fifths = Counter((n // 600, number // 600) for n, number in enumerate(serial))
    assert sum((count - 120) ** 2 / 120 for count in fifths.values()) < 45


def test_a_seed_repeats_and_no_seed_does_not(source, tmp_path):
    def order(**options):
        release = reticent.anonymize(source(), quasi=QUASI, keep="serial", memory=TINY, **options)
        return pa.table(release.table)

    keyed = {"seed": 1, "key": tmp_path / "key"}
    assert order(**keyed) == order(**keyed)
    assert order() != order()


@pytest.mark.parametrize("alone", [10**9, 500])
def test_the_verifier_catches_a_search_that_cheats(source, limits, monkeypatch, alone):  # noqa: F811
    limits(alone=alone)
    solve = placing.solve

    def cheat(problem, treatment):
        return solve(placing.replace(problem, models=problem.models[:1]), treatment)

    monkeypatch.setattr(placing, "solve", cheat)
    with pytest.raises(GuaranteeError, match="failed its check"):
        reticent.anonymize(source(), quasi=QUASI, sensitive="diagnosis", t=0.2, memory=TINY)


@pytest.mark.parametrize("alone", [10**9, 500])
def test_an_impossible_model_names_the_nearest_that_works(source, limits, alone):  # noqa: F811
    limits(alone=alone)
    with pytest.raises(GuaranteeError, match="`l=5"):
        reticent.anonymize(source(), quasi=QUASI, sensitive="diagnosis", l=6, memory=TINY)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "diagnosis", "keep": "diagnosis"}, "`target` works only in memory"),
        ({"quasi": "income"}, "income has too many different values to generalize"),
        ({"quasi": "age", "sensitive": "income", "t": 0.2}, "to measure closeness"),
        ({"quasi": "age", "keep": "income", "safe_harbor": True}, "to screen it"),
        ({"quasi": "age", "method": "global", "keep": "patient_id"}, "people with several rows"),
        ({"quasi": "age", "method": "global", "sensitive": "job", "t": 0.2}, "several rows"),
    ],
)
def test_what_cannot_work_out_of_core_is_refused(source, limits, options, words):  # noqa: F811
    limits(values=1000, alone=100)
    with pytest.raises(UsageError, match=words):
        reticent.anonymize(source(persons=2000), memory=TINY, **options)


def test_a_recipe_replays_with_its_levels(source, tmp_path):
    first = reticent.anonymize(source(), method="global", quasi=QUASI, memory=TINY)
    first.save_recipe(tmp_path / "recipe.toml")
    assert "memory" not in (tmp_path / "recipe.toml").read_text()
    again = reticent.replay(tmp_path / "recipe.toml", source(6000), memory=TINY)
    assert isinstance(again.data, LargeTable) and again.facts["levels"] == first.facts["levels"]
