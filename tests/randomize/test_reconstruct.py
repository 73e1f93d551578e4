from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent import InputError
from reticent.mining.randomized.axes import number_axis
from reticent.mining.randomized.em import through
from reticent.privacy.domains import Bounds
from reticent.privacy.noise.additive import Noise
from reticent.privacy.noise.fields import NoisyNumber, local_field
from reticent.randomize.collection import Collector, Randomizer
from tests.randomize.noise_tables import people, table_of

VALUES = np.random.default_rng(0).beta(2, 5, 20_000)


def loss(shares, true):
    return np.abs(np.array(shares) - true / true.sum()).sum() / 2


@pytest.mark.parametrize(
    "way",
    [
        {"epsilon": 2},
        *({"privacy": "50%", "noise": n} for n in ("gaussian", "uniform", "multiplicative")),
    ],
)
@pytest.mark.parametrize("method", ["em", "bayes"])
def test_reconstruction_finds_the_distribution(way, method):
    release = reticent.perturb(table_of(x=VALUES), columns="x", bounds="x=0:1", seed=1, **way)
    facts = reticent.reconstruct(release, column="x", method=method).facts
    true = np.histogram(VALUES, facts["edges"])[0]
    assert sum(facts["shares"]) == pytest.approx(1) and loss(facts["shares"], true) < 0.065
    if method == "em":
        inside = (facts["lower"] <= true / 20_000 + 1e-3) & (true / 20_000 - 1e-3 <= facts["upper"])
        assert inside.mean() >= 0.85
        assert np.subtract(facts["upper"], facts["lower"]).max() < 0.12


def test_with_no_noise_to_speak_of_it_is_the_histogram():
    ages = np.random.default_rng(0).integers(0, 101, 5000) ** 2 // 100
    release = reticent.perturb(table_of(x=ages), columns="x", bounds="x=0:100", epsilon=99)
    facts = reticent.reconstruct(release, column="x").facts
    assert loss(facts["shares"], np.histogram(ages, facts["edges"])[0]) < 0.012


@given(st.floats(0.05, 12), st.integers(2, 30), st.booleans(), st.booleans())
def test_every_channel_is_a_distribution(level, cells, local, fine):
    bounds = Bounds(-3, 8)
    field = (
        local_field("x", bounds, level)
        if local
        else NoisyNumber("x", bounds, Noise("uniform", level))
    )
    axis = number_axis(field, np.array([-3, 1, np.nan]), np.linspace(-3, 8, cells + 1), fine=fine)
    assert axis.channel.min() >= 0 and np.allclose(axis.channel.sum(0), 1)


def test_axes_are_applied_as_their_kronecker_product():
    rng = np.random.default_rng(0)
    tensor, matrices = rng.random((2, 3, 4, 5)), [rng.random((n + 2, n)) for n in (3, 4, 5)]
    assert np.allclose(
        through(tensor, matrices), np.einsum("nabc,xa,yb,zc->nxyz", tensor, *matrices)
    )


@pytest.mark.parametrize("mechanism", ["response", "unary", "hashing"])
def test_joint_distributions_through_a_file(mechanism, cli):
    table = people(12_000)
    domains = {"bounds": "age=20:80", "categories": "group=A,B", "mechanism": mechanism}
    release = reticent.perturb(
        table, columns="age,group", keep="town", epsilon=6, seed=1, **domains
    )
    release.save("out.csv")
    facts = cli("reconstruct", "out.csv", "--column", "age,group", "--bins", 3, "--json").json
    assert facts["columns"][1]["values"] == ["A", "B"]
    assert loss(facts["shares"], np.array([[1, 0], [0, 1], [1, 0]])) < 0.07
    facts = cli("reconstruct", "out.csv", "--column", "group", "--json").json
    assert facts["shares"] == pytest.approx([2 / 3, 1 / 3], abs=0.03)
    facts = cli("reconstruct", "out.csv", "--column", "town", "--json", "--report", "r.html").json
    assert facts["shares"] == pytest.approx([0.6, 0.3, 0.1], abs=0.02)
    assert "<svg" in Path("r.html").read_text()


def test_dates_stay_dates():
    days = np.datetime64("2020-01-01") + np.random.default_rng(0).integers(0, 183, 4000)
    for way in ({"epsilon": 3}, {"privacy": "20%"}):
        bounds = "day=2020-01-01:2020-12-31"
        release = reticent.perturb(table_of(day=days), columns="day", bounds=bounds, seed=1, **way)
        assert release.data["day"].kind == "date"
        assert reticent.reconstruct(release, column="day", bins=2).facts["shares"][0] > 0.95


def test_a_changed_or_plain_file_is_refused(cli):
    reticent.perturb(people(50), columns="age", keep="group", bounds="age=0:99", epsilon=1).save(
        "a.csv"
    )
    Path("a.csv").write_text(Path("a.csv").read_text() + "5,A\n")
    for words in (
        ["reconstruct", "a.csv", "--column", "age"],
        ["learn", "a.csv", "--target", "group"],
    ):
        run = cli(*words)
        assert run.code == 2 and "checksum" in run.err
    with pytest.raises(InputError, match="needs a release"):
        reticent.reconstruct(people(50), column="age")


@pytest.mark.parametrize("mechanism", ["response", "unary", "hashing"])
def test_clients_and_a_collector(mechanism, tmp_path):
    design = Randomizer(8, bounds={"x": (0, 1)}, categories={"c": ["a", "b"]}, mechanism=mechanism)
    design.save(tmp_path / "design.json")
    with pytest.raises(InputError, match="max_epsilon"):
        Randomizer.load(tmp_path / "design.json", max_epsilon=7.9)
    client, collector = Randomizer.load(tmp_path / "design.json", max_epsilon=8), Collector(design)
    records = ({"x": x, "c": "a" if x < 0.2 else "B", "name": "Kim"} for x in VALUES[:1500])
    reports = [client.randomize(record) for record in records]
    assert set(reports[0]) == {"x", "c"}
    bad = [{"x": "0.5"}, {"x": "99", "c": reports[0]["c"]}, {"x": "", "c": "xzz"}, None, "text"]
    collector.extend(iter(reports[1:700] + bad + reports[700:]))
    collector.add(reports[0])
    assert (collector.count, collector.rejected) == (1500, 5)
    share = np.mean(VALUES[:1500] < 0.2)
    assert collector.estimate("c").shares[0] == pytest.approx(share, abs=0.11)
    assert collector.estimate("x", bins=5).shares[0] == pytest.approx(share, abs=0.11)


@pytest.mark.parametrize("way", [{"privacy": "25%"}, {"privacy": "100%"}, {"epsilon": 2}], ids=str)
def test_bands_cover_a_count_with_many_zeros(way):
    stays = np.repeat(np.arange(6), [3540, 600, 175, 50, 25, 10])
    covered = 0
    for seed in range(5):
        noisy = reticent.perturb(
            pa.table({"stays": stays}), columns="stays", bounds="stays=0:8", seed=seed, **way
        )
        facts = reticent.reconstruct(noisy, column="stays", bins=8).facts
        assert facts["edges"] == list(range(9))
        covered += facts["lower"][0] <= 3540 / 4400 <= facts["upper"][0]
    assert covered >= 4


@pytest.mark.parametrize(
    ("bins", "edges"), [(20, list(range(10))), (3, [0, 3, 6, 8]), (1, [0, 8])], ids=str
)
def test_whole_numbers_get_whole_bins(bins, edges):
    values = np.arange(900) % 9
    noisy = reticent.perturb(pa.table({"x": values}), columns="x", bounds="x=0:8", privacy="1%")
    facts = reticent.reconstruct(noisy, column="x", bins=bins).facts
    assert facts["edges"] == edges
    assert np.allclose(facts["shares"], np.histogram(values, edges)[0] / 900, atol=0.01)
