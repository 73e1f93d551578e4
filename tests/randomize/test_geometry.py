import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestNeighbors

import reticent
from reticent import InputError, UsageError
from reticent.core.randomness import Randomness
from reticent.privacy.noise.geometry import climb, draw_transform, weakest_difference
from tests.randomize.noise_tables import attack, in_order, table_of


def mapped(points, method, **options):
    names = [f"c{n}" for n in range(points.shape[1])]
    table = table_of(row=np.arange(len(points)), **dict(zip(names, points.T, strict=True)))
    release = reticent.perturb(table, columns=names, keep="row", method=method, **options)
    moved = [in_order(release, name) for name in release.data.names if name != "row"]
    return release, np.column_stack(moved)


POINTS = np.random.default_rng(0).uniform(0, 1, (1500, 5)) * [1, 2, 3, 4, 5]


@pytest.mark.parametrize("method", ["rotate", "translate", "scale"])
def test_neighbours_and_clusters_stay_and_known_rows_undo_it(method):
    release, moved = mapped(POINTS, method)
    assert not np.allclose(moved, POINTS)
    neighbours = [NearestNeighbors().fit(p).kneighbors()[1] for p in (POINTS, moved)]
    clusters = [KMeans(4, init=p[:4], tol=0).fit_predict(p) for p in (POINTS, moved)]
    assert np.array_equal(*neighbours) and np.array_equal(*clusters)
    assert attack(release, "Known samples")["success"] == 1
    assert "knows 6 people's rows" in release.findings.verdict.text


def test_ica_and_the_centre_undo_a_rotation_and_a_shift_hides_the_centre():
    rotated, shifted = (mapped(POINTS, method, seed=1)[0] for method in ("rotate", "geometric"))
    assert attack(rotated, "Independent components")["success"] > 0.8
    assert attack(rotated, "Rotation centre")["success"] == 1
    assert attack(shifted, "Rotation centre")["success"] < 0.5
    assert rotated.audit().facts["misclassification_error"] < 0.01


def test_projection_keeps_distances_on_average():
    points = np.random.default_rng(0).normal(size=(200, 60))
    _, moved = mapped(points, "project", dimensions=30, seed=1)
    ratios = pdist(moved) / pdist(points)
    assert moved.shape[1] == 30 and ratios.mean() == pytest.approx(1, abs=0.03)


def test_climbing_beats_every_random_rotation():
    covariance = np.diag([1, 1.2, 1.4, 1.6, 1.8])
    starts = [draw_transform("rotate", POINTS, 5, 0, Randomness(n)).matrix for n in range(50)]
    best = climb(starts[0], covariance, Randomness(0))
    assert np.allclose(best @ best.T, np.eye(5))
    assert weakest_difference(best, covariance) > max(
        weakest_difference(m, covariance) for m in starts
    )


def test_the_key_maps_new_rows_alike(tmp_path):
    key = tmp_path / "map.key"
    release, first = mapped(POINTS, "geometric", key=key, jitter="0")
    assert key.stat().st_mode & 0o077 == 0 and "matrix" not in repr(release.manifest)
    assert np.allclose(mapped(POINTS[:1], "geometric", key=key, jitter="0")[1], first[:1])
    with pytest.raises(InputError, match="other method"):
        mapped(POINTS, "rotate", key=key)


def test_a_model_of_mapped_rows_refuses_plain_ones():
    table = table_of(a=POINTS[:, 0], b=POINTS[:, 1], y=POINTS[:, 0] > 0.5)
    release = reticent.perturb(table, columns="a,b", keep="y", method="rotate")
    assert reticent.learn(release, target="y", test=release).facts["accuracy"] > 0.9
    with pytest.raises(UsageError, match="same `key"):
        reticent.learn(release, target="y", test=table)
