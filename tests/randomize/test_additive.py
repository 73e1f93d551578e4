import numpy as np
import pytest
from scipy.stats import kstest

import reticent
from reticent import InputError
from reticent.core.randomness import Randomness
from reticent.privacy.noise.additive import Noise
from tests.randomize.noise_tables import attack, in_order, people, table_of


def noisy(table, privacy="100%", **options):
    options = {"columns": "age", "bounds": "age=20:80", "keep": "row", **options}
    return reticent.perturb(table, privacy=privacy, **options)


@pytest.mark.parametrize("shape", ["gaussian", "uniform", "multiplicative"])
@pytest.mark.parametrize("person", [None, "row"])
def test_privacy_is_the_width_of_the_95_percent_interval(shape, person):
    table = people(8000)
    ages = table["age"].numbers
    released = in_order(noisy(table, "50%", noise=shape, person=person, seed=1), "age")
    errors = (released - ages) / (ages if shape == "multiplicative" else 60)
    assert np.ptp(np.quantile(errors, [0.025, 0.975])) == pytest.approx(0.5, rel=0.04)


@pytest.mark.parametrize("shape", ["gaussian", "uniform", "multiplicative"])
@pytest.mark.parametrize("value", [-3.0, 2.0])
def test_the_channel_is_that_of_the_draws(shape, value):
    noise, randomness, at = Noise(shape, 1.5), Randomness(2), np.array([value])
    drawn = noise.apply(np.full(4000, value), randomness)
    assert kstest(drawn, lambda edges: noise.below(edges, at)[:, 0]).pvalue > 1e-3
    blurred, mix = noise.blur(drawn, np.tile([0, 3], 2000), randomness), np.array([0.5, 0, 0, 0.5])
    assert kstest(blurred, lambda edges: noise.below_blurred(edges, at, mix)[:, 0]).pvalue > 1e-3


def test_keyed_noise_follows_the_person_and_the_value(tmp_path):
    table, keyed = people(1000), {"person": "row", "key": tmp_path / "key"}
    first = in_order(noisy(table, **keyed), "age")
    assert (in_order(noisy(table.take(np.arange(500)[::-1]), **keyed), "age") == first[:500]).all()
    ages = table["age"].numbers
    moved = in_order(noisy(table_of(row=np.arange(1000), age=ages * 0.999), **keyed), "age")
    other = in_order(noisy(table, person="row", key=tmp_path / "other"), "age")
    for again in (moved, other):
        assert abs(np.corrcoef(first - ages, again - ages)[0, 1]) < 0.12
    with pytest.raises(InputError, match="Every row needs"):
        noisy(table_of(row=["a", ""], age=np.ones(2)), **keyed)


def test_copies_under_one_key_tell_no_more_than_the_best(tmp_path):
    table, keyed = people(), {"person": "row", "key": tmp_path / "key"}
    ages = table["age"].numbers
    copies = [noisy(table, level, **keyed) for level in ("50%", "60%", "150%")]
    errors = np.array([in_order(copy, "age") - ages for copy in copies])
    steps = np.diff(errors, axis=0, prepend=0)
    assert np.abs(np.corrcoef(steps) - np.eye(3)).max() < 0.08
    assert attack(copies[0].audit(other=copies[1:]), "Averaging copies")["success"] < 0.01
    loose = [noisy(table, "50%") for _ in range(4)]
    success = attack(loose[0].audit(other=loose[1:]), "Averaging copies")["success"]
    assert success == pytest.approx(0.75, abs=0.04)


def test_each_person_chooses_a_level():
    ages = np.random.default_rng(0).triangular(20, 50, 80, 12_000)
    table = table_of(row=np.arange(12_000), age=ages, level=["Low", "top", ""] * 4000)
    release = noisy(table, "50%", levels="level", keep="row,level", seed=1)
    low, top, unsaid = (in_order(release, "age") - ages).reshape(-1, 3).std(0)
    assert top > 1.5 * low and unsaid == pytest.approx(top, rel=0.08)
    assert release.audit().facts["columns"]["age"]["information_loss"] < 0.06


def test_filtering_removes_most_noise_from_correlated_columns_only():
    rng = np.random.default_rng(0)
    names = [f"c{n}" for n in range(12)]
    for factors, least, most in ((1, 0.85, 0.95), (12, 0, 0.2)):
        points = rng.uniform(0, 1, (factors, 3000))[np.arange(12) % factors]
        table = table_of(**dict(zip(names, points, strict=True)))
        bounds = dict.fromkeys(names, (0, 1))
        release = reticent.perturb(table, columns=names, bounds=bounds, privacy="40%", seed=1)
        assert least <= attack(release, "Spectral filtering")["success"] < most
        if factors == 1:
            assert "Spectral filtering" in release.findings.verdict.text
        else:
            assert attack(release, "Likelihood linkage")["success"] > 0.8
            assert reticent.audit(release, outside=table).facts["outside_linked"] > 0.8


def test_slight_noise_is_reported_as_no_protection():
    release = noisy(people(500), "0.1%")
    assert attack(release, "Reading values as they are")["success"] == 1
    assert release.findings.verdict.tone == "bad"


@pytest.mark.parametrize("seed", [4, 12, 42])
def test_gaps_in_the_density_give_values_away(seed):
    ages = np.random.default_rng(0).normal(np.tile([28, 72], 2500), 2)
    release = noisy(table_of(row=np.arange(5000), age=ages), "60%", seed=seed)
    found = attack(release, "Density gaps in age")
    assert found["success"] > 0.98 and found["baseline"] == 0.5


def test_a_column_with_no_value_has_no_gaps_and_no_distribution():
    table = table_of(row=np.arange(1200), age=np.full(1200, np.nan))
    for seed in range(8):
        release = reticent.perturb(table, columns="age", bounds="age=0:1", epsilon=1, seed=seed)
        assert "Density gaps in age" not in release.audit(seed=seed).facts["attacks"]
    with pytest.raises(reticent.UsageError, match="holds no value"):
        reticent.reconstruct(noisy(table), column="age")


def test_measures_match_their_formulas():
    ages = np.random.default_rng(0).normal(50, 6, 20_000)
    audit = noisy(table_of(row=np.arange(20_000), age=ages), "39.2%", seed=1).audit(seed=1)
    expected = {
        "interval_privacy": 0.392,
        "variance_ratio": 1,
        "entropy_privacy": 6 * np.sqrt(2 * np.pi * np.e) / 60,
        "conditional_privacy_loss": 1 - 1 / np.sqrt(2),
    }
    found = audit.facts["columns"]["age"]
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.04)
    assert audit.facts["misclassification_error"] > 0.2
