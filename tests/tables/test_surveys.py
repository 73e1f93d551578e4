"""Sampling weights and households."""

import random
from collections import defaultdict

import numpy as np
import pytest
from scipy.stats import nbinom

import reticent
from reticent.privacy.cells import parse_cell
from reticent.tables.generalize import make_ups
from reticent.tables.generalize.households import generalize_households
from reticent.tables.surveys import household_risks, individual_risks
from tests.tables.generalize.by_hand import grouped, rows_of, table_of

QUASI = ["region", "roof", "sex", "age"]


def survey(seed=0, homes=150):
    draw, rows = random.Random(seed), []
    for home in range(homes):
        stratum = draw.randrange(4)
        shared = {"hid": home, "region": f"r{draw.randrange(12)}", "roof": draw.choice("abcde")}
        shared |= {"stratum": stratum, "w": 50 + 25 * stratum}
        for _ in range(draw.randint(1, 5)):
            own = {"sex": draw.choice("FM"), "age": draw.randint(0, 80), "ill": draw.choice("xyz")}
            rows.append(shared | own)
    return rows


@pytest.mark.parametrize("weight", [1.5, 20, 400])
@pytest.mark.parametrize("count", [1, 2, 30])
def test_a_risk_is_the_expected_inverse_of_the_population_s_count(count, weight):
    unseen = np.arange(200_000)
    expected = nbinom.pmf(unseen, count, 1 / weight) @ (1 / (count + unseen))
    risks = individual_risks(np.zeros(count, int), np.full(count, float(weight)))
    assert risks == pytest.approx(expected, rel=1e-9 if count < 3 else 0.01)


def test_a_census_and_a_household():
    risks = individual_risks(np.array([0, 1, 1, 2, 2, 2, 2]), np.ones(7))
    assert risks.tolist() == [1, 0.5, 0.5, 0.25, 0.25, 0.25, 0.25]
    shared = household_risks(risks, np.array([0, 1, 1, 1, 2, 2, 0]))
    assert shared == pytest.approx([1, 0.8125, 0.8125, 0.8125, 0.4375, 0.4375, 1])


@pytest.mark.parametrize("method", ["local", "global", "mondrian"])
@pytest.mark.parametrize("seed", range(2))
def test_members_keep_their_own_cells_and_share_the_household_s(method, seed):
    options = {"quasi": QUASI, "sensitive": "ill", "method": method, "unique_households": True}
    release = reticent.anonymize(table_of(survey(seed)), household="hid", **options)
    rows, homes = rows_of(release.data), defaultdict(set)
    for row in rows:
        homes[row["hid"]].add((row["region"], row["roof"]))
    assert all(len(cells) == 1 and home.startswith("p") for home, cells in homes.items())
    assert min(map(len, grouped(rows, QUASI))) >= 5
    assert method != "local" or np.mean([row["sex"] in "FM" for row in rows]) > 0.7
    assert "Households are not protected" in release.findings.verdict.text
    audited = release.audit().facts
    assert audited["guarantee_holds"] and "households are unique" in " ".join(audited["concerns"])


def by_make_up(rows):
    """For each make-up, the members of each household that has it."""
    homes, found = defaultdict(list), defaultdict(list)
    for number, row in enumerate(rows):
        homes[row["hid"] or number].append(row)
    for home, members in homes.items():
        cells = sorted(tuple(member[name] for name in QUASI) for member in members)
        found[isinstance(home, int), *cells].append(members)
    return list(found.values())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "global"},
        {"method": "mondrian", "t": 0.3},
        {"method": "suppress", "bands": "age=20", "k": 3},
        {"least_level": "age=2", "entropy_l": 2},
    ],
)
def test_whoever_knows_a_whole_household_finds_k_of_them(options, monkeypatch):
    monkeypatch.setattr("reticent.tables.generalize.search.blanking.suppression._MOVES", 1000)
    rows, k = survey(), options.get("k", 5)
    rows += [rows[0] | {"hid": "large", "age": age} for age in range(9)]
    for number, row in enumerate(rows):
        # No child is ill, so the youngest's seat cannot be diverse by itself.
        row |= {"n": number, "ill": "x" if row["age"] < 25 else row["ill"]}
        row["hid"] = "" if row["hid"] in (1, 2, 3, 4) else row["hid"]
    release = reticent.anonymize(
        table_of(rows), household="hid", quasi=QUASI, sensitive="ill", keep="n", **options
    )
    released = rows_of(release.data)
    assert {rows[int(row["n"])]["hid"] for row in released} >= set(range(5, 150))
    assert "large" not in {rows[int(row["n"])]["hid"] for row in released}
    for households in by_make_up(released):
        assert len(households) >= k
        for group in grouped([row for members in households for row in members], QUASI):
            assert len({row["ill"] for row in group}) > 1
    for row in released:
        age, cell = rows[int(row["n"])]["age"], parse_cell(row["age"])
        assert cell.kind != "range" or cell.low <= age <= cell.high
    assert options or np.mean([row["sex"] in "FM" for row in released]) > 0.6
    assert release.audit().facts["guarantee_holds"]


def test_a_household_of_a_rare_size_is_left_out_only_within_the_limit():
    rows = survey()
    rows += [rows[0] | {"hid": "large"}] * 9
    with pytest.raises(reticent.GuaranteeError, match="suppress=9"):
        reticent.anonymize(table_of(rows), household="hid", quasi=QUASI, suppress=0)


def test_the_verifier_catches_a_unique_make_up(monkeypatch):
    def person_by_person(job, _, suppress, randomness):
        return generalize_households(job, suppress, randomness)

    monkeypatch.setattr(make_ups, "generalize_make_ups", person_by_person)
    with pytest.raises(reticent.GuaranteeError, match="Not every make-up"):
        reticent.anonymize(table_of(survey()), household="hid", quasi=QUASI)


def test_weights_stay_and_what_they_give_away_is_said(tmp_path):
    rows = survey()
    release = reticent.anonymize(table_of(rows), quasi=QUASI, household="hid", sampling_weight="w")
    assert sorted(release.data["w"].numbers) == sorted(row["w"] for row in rows)
    assert "w gives away stratum:" in " ".join(str(release).split())
    release.save(tmp_path / "out.csv")
    facts = reticent.audit(tmp_path / "out.csv").facts
    for name in ("expected_reidentifications", "expected_with_households", "unique_households"):
        assert facts[name] == pytest.approx(release.facts[name])
    assert reticent.replay(release.recipe, table_of(survey(1))).facts["expected_with_households"]


def test_a_pseudonymized_household_is_no_person(tmp_path):
    options = {"quasi": "sex,age", "pseudonymize": "hid", "key": tmp_path / "k"}
    release = reticent.anonymize(table_of(survey()), **options)
    assert set(release.data["sex"].values) >= {"F", "M"}
    assert release.facts["household_k"] >= 5


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [({"quasi": "w"}, 50, "cannot name it"), ({}, "", "0 or more"), ({}, -1, "0 or more")],
)
def test_a_weight_is_never_generalized_or_guessed(options, change, message):
    rows = survey(homes=20)
    rows[3]["w"] = change
    with pytest.raises(reticent.ReticentError, match=message):
        reticent.anonymize(table_of(rows), sampling_weight="w", **options)
