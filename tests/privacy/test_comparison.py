import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent.io.table import Column, Table
from reticent.privacy.comparison import compare
from reticent.privacy.linkage import link_nearest, nearest
from reticent.privacy.utility import cluster_error, correlation_changes, misclassification_error


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def table(**columns):
    return Table([Column.from_texts(name, list(map(str, c))) for name, c in columns.items()])


def test_a_shuffled_copy_has_lost_nothing(rng):
    x = rng.integers(100, size=600)
    original = table(x=x, y=x + rng.integers(9, size=600), z=np.where(x > 49, "a", "b"))
    _, facts = compare(original, original.take(rng.permutation(600)), rng, target="z")
    assert facts["columns"]["x"] == {"exact": 1, "loss": 0, "distribution_change": 0}
    assert facts["query_error"]["ninth_decile"] == facts["misclassification_error"] == 0
    assert facts["correlation_change"]["most"] == pytest.approx(0)
    assert facts["classifier"]["release"] > 0.95 > 0.6 > facts["classifier"]["baseline"]


def test_hiding_a_column_costs_what_depended_on_it(rng):
    x = rng.integers(100, size=600)
    z = np.where(x > 49, "a", "b")
    _, facts = compare(table(x=x, z=z), table(x=["*"] * 600, z=z), rng, target="z")
    assert facts["columns"]["x"]["loss"] == 1
    assert facts["association_change"]["most"] > 0.9
    assert facts["classifier"]["release"] < 0.62 < 0.95 < facts["classifier"]["original"]


def test_loss_and_shift_by_hand(rng):
    _, facts = compare(table(x=[1, 1, 1, 2, 3]), table(x=["1-2"] * 4 + [3]), rng)
    expected = {"exact": 0.2, "loss": 0.4, "distribution_change": 0.2}
    assert facts["columns"]["x"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "blur", [lambda x: x, lambda x: x + 0.5, lambda x: [f"{v}-{v + 9}" for v in x]]
)
def test_tested_people_are_held_out_of_the_release(rng, blur):
    noise = {f"x{n}": rng.integers(10**4, size=2000) for n in range(8)}
    z = rng.choice(["a", "b"], 2000)
    release = table(**{name: blur(x) for name, x in noise.items()}, z=z)
    _, facts = compare(table(**noise, z=z), release.take(rng.permutation(2000)), rng, target="z")
    # A forest that had seen them would be right about nine times in ten.
    assert facts["classifier"]["release"] < 0.6


@pytest.mark.parametrize("cells", [["a"], [""] * 12, ["1"] * 12, ["1", ""] * 6])
def test_degenerate_columns(rng, cells):
    original = table(x=cells, y=cells, z=cells)
    _, facts = compare(original, original, rng, target="z")
    assert json.loads(json.dumps(facts, allow_nan=False))["misclassification_error"] == 0


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_clusters_are_matched_as_well_as_possible(pairs):
    first, second = np.array(pairs).T
    renamings = itertools.permutations(range(4))
    best = min(np.mean(np.array(names)[first] != second) for names in renamings)
    assert misclassification_error(first, second) == pytest.approx(best)


def test_rotation_keeps_clusters_and_moves_correlations(rng):
    points = rng.normal(size=(500, 3)) * [5, 1, 1]
    turned = points @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    assert cluster_error(points, turned, rng, paired=True) < 0.02
    assert cluster_error(points, rng.permutation(turned), rng, paired=True) > 0.5
    before, after = np.corrcoef(points.T), np.corrcoef(turned.T)
    assert correlation_changes(points, turned).max() == pytest.approx(abs(before - after).max())


def test_nearest_record_shares_credit_between_equal_rows(rng):
    people = np.repeat(rng.normal(size=(50, 3)), 4, axis=0)
    known = people + rng.normal(size=people.shape) / 1e4
    assert link_nearest(known, known * 7 + 1, rng).success == 1
    assert link_nearest(known, people, rng).success == pytest.approx(1 / 4)


def test_nearest_agrees_with_every_distance(rng):
    points, among = rng.normal(size=(300, 3)), rng.normal(size=(2500, 3))
    distances = np.linalg.norm(points[:, None] - among, axis=2)
    assert (nearest(points, among) == distances.argmin(axis=1)).all()
