import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import reticent
from reticent.core.manifest import checksum, manifest_path, read_manifest
from reticent.privacy.features import Features
from reticent.tables.audit import lineup


@pytest.fixture
def saved(people, tmp_path):
    reticent.anonymize(people, sensitive="illness").save(tmp_path / "out.csv")
    return tmp_path / "out.csv"


def by_name(result):
    return {found["attack"]: found for found in result.facts["attacks"]}


def edit(path, change, *, reseal):
    frame = pd.read_csv(path, dtype=str)
    change(frame).to_csv(path, index=False)
    if reseal:
        replace(read_manifest(path), sha256=checksum(path)).write(manifest_path(path))


def one_age(frame):
    frame.loc[0, "age"] = "99"
    return frame


def test_an_untouched_release_passes(cli, saved):
    run = cli("audit", saved, "--json")
    assert (run.code, run.json["guarantee_holds"], run.json["checksum_matches"]) == (0, True, True)
    assert run.json["k"] >= 5


@pytest.mark.parametrize("change", [one_age, lambda frame: frame.drop(columns="age")])
def test_an_edit_breaks_the_checksum(cli, saved, change):
    edit(saved, change, reseal=False)
    run = cli("audit", saved, "--json")
    assert (run.code, run.json["checksum_matches"]) == (1, False)
    assert not run.json.get("guarantee_holds")


@pytest.mark.parametrize(
    ("change", "clause"),
    [(one_age, "at least 5 people"), (lambda f: f.assign(illness="flu"), "2 different illness")],
)
def test_an_edit_under_a_new_checksum_breaks_the_guarantee(cli, saved, change, clause):
    edit(saved, change, reseal=True)
    for narrower in ([], ["--quasi", "sex"]):
        run = cli("audit", saved, "--json", *narrower)
        assert (run.code, run.json["checksum_matches"]) == (1, True)
        assert clause in " ".join(run.json["breaches"])


@pytest.mark.parametrize("method", ["local", "global", "mondrian"])
def test_the_attacks_get_no_more_than_the_guarantee_allows(people, method):
    release = reticent.anonymize(people, sensitive="illness", method=method, seed=1)
    result = release.audit(outside=people[["age", "sex", "zip"]], seed=1)
    found = by_name(result)
    assert 0 < found["linkage"]["highest"] <= 0.2
    assert 0 < found["outside linkage"]["highest"] <= 0.2
    assert found["homogeneity"]["success"] == 0
    assert found["row order"]["success"] < found["row order"]["baseline"] + 0.1
    assert result.facts["before"]["k"] == 1


def test_homogeneity_succeeds_without_diversity(people):
    result = reticent.audit(reticent.anonymize(people, sensitive="illness", l=1))
    assert by_name(result)["homogeneity"]["success"] > 0.1
    assert "still exposed" in result.facts["verdict"]


def test_what_rows_cannot_confirm_is_not_passed(people):
    visits = pd.concat([people.assign(patient_id=range(len(people)))] * 2)
    facts = reticent.audit(reticent.anonymize(visits, sensitive="illness")).facts
    assert facts["guarantee_holds"] is None
    assert (
        "k-anonymity, distinct l-diversity and share cap could not be checked" in facts["verdict"]
    )


def test_the_original_confirms_groups_of_just_k_people_with_many_rows():
    rng = np.random.default_rng(0)
    rows = rng.integers(1, 60, 120)
    visits = pd.DataFrame({name: rng.integers(20, 80, len(rows)) for name in ("age", "weight")})
    visits = visits.rename_axis("who").loc[np.repeat(visits.index, rows)].reset_index()
    visits["day"] = visits.groupby("who").cumcount()
    release = reticent.anonymize(visits, person="who", quasi="age,weight,day", seed=1)
    assert release.audit().facts["guarantee_holds"] is True
    assert release.audit(k=6).facts["guarantee_holds"] is not True


def test_a_large_table_is_attacked_on_a_sample_and_says_so(people, monkeypatch):
    release = reticent.anonymize(people, sensitive="illness", seed=1)
    whole = by_name(release.audit(seed=1))
    monkeypatch.setattr(lineup, "_PROFILES", 500)
    monkeypatch.setattr(lineup, "_TRIAL", 100)
    result = release.audit(seed=1)
    assert "took a sample" in str(result)
    assert by_name(result)["group"]["success"] == pytest.approx(whole["group"]["success"], abs=0.06)


def test_a_seed_repeats_an_audit(people, banded):
    first, second = (reticent.audit(banded[:300], original=people[:300], seed=4) for _ in range(2))
    assert json.dumps(first.facts) == json.dumps(second.facts)


def test_features_read_a_release_with_its_manifest(people, saved):
    features = Features("age,zip").fit(saved)
    released, raw = features.transform(saved), features.transform(people)
    assert released.shape == raw.shape
    assert released[:, 0].mean() == pytest.approx(people.age.mean(), abs=1)


def test_owners_are_found_beside_a_rounded_column_and_not_in_a_strange_original():
    visits = pd.DataFrame(
        {"patient_id": n // 2, "age": 20 + n // 10, "pulse": 60.5 + n % 30} for n in range(400)
    )
    release = reticent.anonymize(visits, quasi="age", keep="pulse", round={"pulse": 10})
    assert release.audit().facts["guarantee_holds"] is True
    release = reticent.anonymize(visits, quasi="age", keep="pulse")
    strange = visits.assign(pulse=visits.pulse + 0.1)
    assert reticent.audit(release, original=strange).facts["guarantee_holds"] is None
