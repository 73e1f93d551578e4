import json

import numpy as np
import pandas as pd
import pytest

import reticent
from reticent import GuaranteeError
from reticent.core.keys import KEY
from reticent.tabulation import protect
from reticent.tabulation.methods.cell_key import count_noise


@pytest.fixture
def noisy(tmp_path):
    key = tmp_path / "key"
    KEY.write(key, {"secret": "01" * 32})

    def tabulate(table, **options):
        return reticent.tabulate(
            table, **{"method": "cell-key", "key": key, "person": "who", **options}
        )

    return tabulate


def people(count=3000):
    who = np.arange(count)
    return pd.DataFrame(
        {
            "who": who,
            "a": who % 7,
            "b": who // 3 % 11,
            "c": who // 5 % 13,
            "pay": 100 + who**2 % 977,
        }
    )


def values(table, *names):
    return {
        tuple(map(str, line[:-1])): str(line[-1])
        for line in table[[*names, "value"]].to_numpy().tolist()
    }


@pytest.mark.parametrize(("least", "noise"), [(2, 2), (3, 3), (3, 8), (5, 5), (10, 10), (10, 25)])
def test_a_counts_noise_is_unbiased_bounded_and_leaves_no_small_count(least, noise):
    for count in range(1, least + noise + 1):
        steps, chances = count_noise(count, least, noise)
        assert abs(steps @ chances) < 1e-6 and np.abs(steps).max() <= noise
        assert noise > least or steps**2 @ chances > (0.4 * noise) ** 2 / 2
        assert not set((count + steps).tolist()) & {*range(-noise, 0), *range(1, least)}


@pytest.mark.parametrize("options", [{}, {"sum": "pay"}, {"person": "none"}])
def test_a_cell_is_the_same_in_every_table_and_any_order_of_rows(noisy, options):
    table = people()
    one = values(noisy(table, rows="a", cols="b", **options).table, "a", "b")
    other = noisy(table.sample(frac=1, random_state=0), rows="c,b", cols="a", **options).table
    assert values(other[other["c"] == "Total"], "a", "b") == one
    part = values(noisy(table[table["a"] == 3], rows="b", **options).table, "b")
    assert part == {(b,): value for (a, b), value in one.items() if a == "3"}


def test_a_person_with_several_rows_is_in_a_key_once(noisy):
    table = people()
    once = noisy(table, rows="a", cols="b").table["value"]
    twice = noisy(pd.concat([table, table]), rows="a", cols="b").table["value"]
    assert list(twice) == list(2 * once)


def test_the_noise_under_a_key_never_changes(noisy):
    assert list(noisy(people(), rows="a").table["value"])[:4] == [428, 430, 429, 428]
    assert list(noisy(people(), rows="a", sum="pay").table["value"])[:4] == [
        251380,
        244556,
        253718,
        254429,
    ]
    assert list(noisy(people(), rows="a", person="none").table["value"])[:4] == [429, 426, 427, 433]


def test_noise_has_its_stated_spread_and_follows_the_key(noisy, tmp_path):
    table = people(30_000)
    release = noisy(table, rows="a,b", cols="c")
    inner = release.table.query("a != 'Total' and b != 'Total' and c != 'Total'")
    errors = inner["value"].to_numpy() - table.groupby(["a", "b", "c"]).size().to_numpy()
    assert abs(errors.mean()) < 0.2 and 1.85 < errors.std() < 2.15
    assert not release.table.equals(noisy(table, rows="a,b", cols="c", key=tmp_path / "new").table)
    assert "01" * 8 not in json.dumps(release.manifest.parameters) + repr(release)


def test_it_claims_no_guarantee_since_enough_tables_average_the_noise_out(noisy):
    table = people(200)
    splits = {f"s{n}": np.random.default_rng(n).integers(0, 2, 200) for n in range(8 * 8)}
    shown = [noisy(table.assign(s=split), rows="s") for split in splits.values()]
    assert shown[0].guarantee.kind == "none"
    assert len({release.table["value"][2] for release in shown}) == 1
    assert abs(np.mean([release.table["value"][:2].sum() for release in shown]) - 200) < 1


def test_a_release_shows_its_attacks_and_hides_sums_of_few(noisy):
    release = noisy(people(), tables=["a,b,c", "a,b"], sum="pay")
    assert "Subtracting" in repr(release) and "Averaging each" in repr(release)
    table = release.tables["a_b_c"].set_index(["a", "b", "c"])["value"]
    sizes = people().astype(str).groupby(["a", "b", "c"]).size()
    assert all((table[cell] == "*") == (size < 5) for cell, size in sizes.items())
    assert release.audit().facts["faults"] == {}


def test_a_count_that_is_left_small_is_caught(noisy, monkeypatch):
    def exact(layout, measure, *_):
        return layout.contains @ measure.amounts, np.zeros(len(layout), bool)

    monkeypatch.setattr(protect, "with_noise", exact)
    with pytest.raises(GuaranteeError, match="sensitive, yet shown"):
        noisy(people(), rows="a,b", cols="c")
