"""Sampling weights and households."""

import random
from collections import defaultdict

import numpy as np
import pytest
from scipy.stats import nbinom

import reticent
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
    options = {"quasi": QUASI, "sensitive": "ill", "method": method}
    release = reticent.anonymize(table_of(survey(seed)), household="hid", **options)
    rows, homes = rows_of(release.data), defaultdict(set)
    for row in rows:
        homes[row["hid"]].add((row["region"], row["roof"]))
    assert all(len(cells) == 1 and home.startswith("p") for home, cells in homes.items())
    assert min(map(len, grouped(rows, QUASI))) >= 5
    assert method != "local" or np.mean([row["sex"] in "FM" for row in rows]) > 0.7
    assert release.audit().facts["guarantee_holds"]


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
    assert any("household" in gap for gap in release.guarantee.not_covered)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [({"quasi": "w"}, 50, "cannot name it"), ({}, "", "0 or more"), ({}, -1, "0 or more")],
)
def test_a_weight_is_never_generalized_or_guessed(options, change, message):
    rows = survey(homes=20)
    rows[3]["w"] = change
    with pytest.raises(reticent.ReticentError, match=message):
        reticent.anonymize(table_of(rows), sampling_weight="w", **options)
