from pathlib import Path

import numpy as np
import pytest

import reticent
from reticent import UsageError
from reticent.io.tables import write_table
from reticent.randomize import reweighting
from tests.randomize.noise_tables import people, table_of


def skewed():
    """Older people, mostly from one town."""
    table, rng = people(30_000, seed=1), np.random.default_rng(0)
    chance = (table["age"].numbers / 80) ** 2 * np.where(table["town"].codes == 0, 0.3, 1)
    return table.take(np.flatnonzero(rng.random(30_000) < chance)).select(["age", "town", "group"])


def test_weighted_averages_are_the_private_ones():
    private, public = skewed(), people()
    release = reticent.reweight(private, public=public, epsilon=2)
    weights = release.data["weight"].numbers
    assert release.data["age"].texts() == public["age"].texts() and weights.mean() == pytest.approx(
        1, 1e-4
    )
    wanted = private["age"].numbers.mean()
    assert wanted - public["age"].numbers.mean() > 9
    assert np.average(public["age"].numbers, weights=weights) == pytest.approx(wanted, abs=1)
    town = release.audit().facts["columns"]["town"]
    assert town["information_loss"] < 0.02 < 0.2 < town["unweighted_loss"]
    assert (
        reticent.learn(release, target="town", columns="group")
        .facts["rules"][0]
        .startswith("Birch")
    )


def test_one_person_moves_the_counts_by_no_more_than_the_noise_allows(monkeypatch):
    calls, real = [], reweighting.noisy_counts
    monkeypatch.setattr(reweighting, "noisy_counts", lambda *a: calls.append(a) or real(*a))
    for extra in (0, 50):
        who = np.append(np.arange(2000), np.full(extra, -1))
        towns = ["Ash"] * 2000 + ["Secretville"] * extra
        private = table_of(who=who, age=np.append(np.full(2000, 30), [999] * extra), town=towns)
        release = reticent.reweight(
            private, public=people(300), epsilon=30, person="who", rows_per_person=3
        )
    assert "Secretville" not in repr(release) + repr(release.manifest)
    for (before, sensitivity, _), (after, *_) in zip(calls[:2], calls[2:], strict=True):
        assert np.abs(after - before).sum() == sensitivity
    assert calls[0][2] + calls[1][2] == pytest.approx(30) and release.facts["epsilon"] <= 30


def test_a_tiny_budget_leaves_the_weights_nearly_flat():
    release = reticent.reweight(skewed(), public=people(), epsilon=1e-4)
    assert release.facts["effective_rows"] > 1000


def test_seeds_and_the_private_table_as_public_are_refused(cli):
    write_table(people(50), Path("a.csv"))
    run = cli("reweight", "a.csv", "--public", "a.csv", "--epsilon", 1, "--seed", 1, "-o", "w.csv")
    assert run.code == 2 and "--seed" in run.err
    with pytest.raises(UsageError, match="private table itself"):
        reticent.reweight("a.csv", public="a.csv", epsilon=1)


def test_a_guess_at_who_is_who_is_not_guaranteed():
    private = table_of(patient_id=["P1", "P1", "P2", "P3"], age=np.arange(4.0))
    for person in (None, "patient_id"):
        weighted = reticent.reweight(private, public=people(50), epsilon=1, person=person)
        assert "Left out 1 row" in repr(weighted)
        local = reticent.perturb(private, columns="age", bounds="age=0:9", epsilon=1, person=person)
        for release in (weighted, local):
            assert ("`person" in " ".join(release.guarantee.not_covered)) == (person is None)


def test_the_stored_sample_still_opens():
    sample = Path(__file__).parent / "samples" / "weights-1.csv"
    columns = reticent.audit(sample, original=skewed()).facts["columns"]
    assert columns["town"]["information_loss"] < 0.05 < columns["town"]["unweighted_loss"]
    assert reticent.learn(sample, target="town", depth=1).facts["rules"][0].startswith("Birch")
