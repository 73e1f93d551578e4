"""Microaggregation and condensation."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent.core.errors import GuaranteeError, UsageError
from reticent.io.table import Column, Table
from reticent.io.tables import read_table
from reticent.tables.commands.mask import mask
from reticent.tables.masks import partition as partitioning
from reticent.tables.masks.mdav import mdav
from reticent.tables.masks.partition import partition, partition_people

#: sdcMicro's MDAV: 100 SSE/SST for k = 3, 5 and 10.
SDCMICRO = {
    "census.csv": (5.692, 9.088, 14.156),
    "tarragona.csv": (16.933, 22.462, 33.193),
    "eia.csv.gz": (0.483, 1.667, 3.840),
}


def table_of(**columns):
    return Table([Column.from_texts(n, [str(v) for v in cells]) for n, cells in columns.items()])


def normal_table(rows, names="abc", **more):
    numbers = np.random.default_rng(0).normal(50, 10, (len(names), rows)).round(3)
    return table_of(**dict(zip(names, numbers, strict=True)), **more)


def squares(points, labels):
    return sum(((points[labels == g] - points[labels == g].mean(0)) ** 2).sum() for g in {*labels})


def least_squares(points, k):
    """By trying every partition."""
    if len(points) < k:
        return np.inf if len(points) else 0
    best = np.inf
    for size in range(k, 2 * k):
        for mates in combinations(range(1, len(points)), size - 1):
            group, rest = points[[0, *mates]], np.delete(points, [0, *mates], axis=0)
            best = min(best, ((group - group.mean(0)) ** 2).sum() + least_squares(rest, k))
    return best


@pytest.mark.parametrize("file", SDCMICRO)
def test_mdav_matches_sdcmicro_and_the_mask_loses_8_percent_less(file, shared_data):
    table = read_table(shared_data / "tables" / "casc" / file)
    points = np.column_stack([column.numbers for column in table.columns])
    points = (points - points.mean(0)) / points.std(0)
    for k, theirs in zip((3, 5, 10), SDCMICRO[file], strict=True):
        assert 100 * squares(points, mdav(points, k)) / points.size == pytest.approx(
            theirs, abs=1e-3
        )
        assert 100 * mask(table, columns=table.names, k=k, seed=k).facts["loss"] < 0.92 * theirs


def test_small_tables_come_near_the_optimum():
    rng = np.random.default_rng(0)
    samples = [rng.normal(size=(10, 2)) for _ in range(12)]
    ratios = [squares(x, partition(x, 3, rng)) / least_squares(x, 3) for x in samples]
    assert min(ratios) > 1 - 1e-9 and np.mean(ratios) < 1.03


@given(st.integers(2, 40), st.integers(0, 150), st.integers(1, 4), st.sampled_from([1, 3, 10**9]))
def test_groups_hold_k_to_2k_points(k, spare, columns, distinct):
    rng = np.random.default_rng(spare)
    sizes = np.bincount(partition(rng.integers(distinct, size=(k + spare, columns)) * 1.0, k, rng))
    assert k <= sizes.min() and sizes.max() < 2 * k


@given(st.lists(st.integers(0, 50), min_size=3, max_size=9))
def test_one_column_is_grouped_optimally(values):
    points = np.array(values, float)[:, None]
    found = squares(points, partition(points, 3, np.random.default_rng(0)))
    assert found == pytest.approx(least_squares(points, 3))


def test_blocks_cost_little(monkeypatch):
    monkeypatch.setattr(partitioning, "MDAV_BLOCK", 100)
    monkeypatch.setattr(partitioning, "REFINE_BLOCK", 100)
    points = np.random.default_rng(0).normal(size=(3000, 4))
    labels = partition(points, 3, np.random.default_rng(0))
    assert np.bincount(labels).min() == 3
    assert squares(points, labels) < squares(points, mdav(points, 3))


@given(st.lists(st.integers(1, 9), min_size=4, max_size=25))
def test_groups_hold_k_different_people(visits):
    rng, owners = np.random.default_rng(0), np.repeat(np.arange(len(visits)), visits)
    labels = partition_people(
        owners[:, None] + rng.normal(0, 0.01, (len(owners), 2)), owners, 4, rng
    )
    assert min(len({*owners[labels == g]}) for g in {*labels}) >= 4


@pytest.mark.parametrize(("name", "option"), [("patient_id", None), ("who", "WHO")])
def test_people_with_several_rows_count_once(name, option):
    owner = np.repeat(np.arange(30), 4)
    table = table_of(x=owner * 10 + np.tile([0, 1, 2, 3], 30), copy=owner, **{name: owner})
    release = mask(table, columns="x", keep="copy", person=option)
    members = defaultdict(set)
    for value, person in zip(release.data["x"].texts(), release.data["copy"].texts(), strict=True):
        members[value].add(person)
    assert min(map(len, members.values())) == release.facts["k"] >= 3
    assert release.audit(person=option).facts["guarantee_holds"]


def test_means_are_kept_and_loss_is_the_share_of_variance_lost():
    table = normal_table(300)
    release = mask(table, columns="a,b,c", k=4)
    before, after = ([c.numbers for c in t.columns] for t in (table, release.data))
    assert np.mean(after, 1) == pytest.approx(np.mean(before, 1), abs=1e-5)
    lost = 1 - np.var(after, 1) / np.var(before, 1)
    assert release.facts["loss"] == pytest.approx(lost.mean(), abs=1e-5)
    assert 0.1 < release.facts["record_linkage"] <= 1 / 4


def test_mixed_columns_and_blanks():
    table = table_of(
        x=[1, 2, 6, "", "NA", 90],
        day=["2020-01-01", "2020-01-02", "2020-01-06", *["1999-12-31"] * 3],
        kind=["a", "a", "b", "c", "c", "c"],
    )
    out = mask(table, columns="x,day,kind").data
    rows = Counter(zip(*(column.texts() for column in out.columns), strict=True))
    assert rows == {("3", "2020-01-03", "a"): 3, ("", "1999-12-31", "c"): 3}


def test_groups_of_columns_promise_k_for_each_alone():
    table = normal_table(200, "abcd")
    release = mask(table, columns="a,b,c,d", group=["a,b", "c"], seed=1)
    assert release.guarantee.terms["groups"] == [["a", "b"], ["c"], ["d"]]
    assert (release.facts["k"], release.facts["k_all_columns"]) == (3, 1)
    assert release.facts["loss"] < mask(table, columns="a,b,c,d").facts["loss"] / 3
    assert "An attack succeeds" in release.findings.verdict.text
    with pytest.raises(UsageError, match="two groups"):
        mask(table, columns="a,b", group=["a,b", "b"])


def test_the_check_catches_a_broken_partition(monkeypatch):
    monkeypatch.setattr(partitioning, "partition", lambda x, *_: np.arange(len(x)) // 2)
    with pytest.raises(GuaranteeError, match="failed its check"):
        mask(normal_table(30), columns="a,b")


def test_the_check_counts_people(monkeypatch):
    monkeypatch.setattr(partitioning, "partition_people", lambda _, people, *__: people)
    with pytest.raises(GuaranteeError, match="failed its check"):
        mask(normal_table(30, who=np.arange(30) // 5), columns="a,b", person="who")


@pytest.mark.parametrize("k", [3, 12])
def test_condensation_keeps_each_groups_mean_and_covariance(k):
    rng, cluster = np.random.default_rng(0), np.repeat(np.arange(5), k)
    numbers = (cluster[:, None] * 1000 + rng.normal(size=(5 * k, 4)) * [1, 2, 3, 4]).round(4)
    table = table_of(**dict(zip("abcd", numbers.T, strict=True)), cluster=cluster)
    out = mask(table, method="condense", columns="a,b,c,d", keep="cluster", k=k).data
    fresh = np.column_stack([out[name].numbers for name in "abcd"])
    assert not {*fresh[:, 0]} >= {*numbers[:, 0]}
    for each in range(5):
        before, after = numbers[cluster == each], fresh[out["cluster"].numbers == each]
        assert after.mean(0) == pytest.approx(before.mean(0), abs=1e-5)
        assert np.cov(after.T) == pytest.approx(np.cov(before.T), abs=1e-4)


def test_a_condensed_row_says_nothing_of_its_place_in_the_group():
    table = table_of(a=np.arange(3000), row=np.arange(3000))
    out = mask(table, method="condense", columns="a", keep="row", seed=1)
    # Two independent draws from a group differ by twice its variance.
    grouped = mask(table, columns="a", k=10, seed=1)
    assert out.facts["loss"] == pytest.approx(2 * grouped.facts["loss"], rel=0.1)
