from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from reticent.io.tables import read_table
from reticent.privacy.models import KAnonymity
from reticent.privacy.schemes import choose_scheme
from reticent.tables.generalize.methods import pose
from reticent.tables.generalize.search.full_domain import Lattice
from reticent.tables.generalize.search.heuristics import SEARCHES
from reticent.tables.generalize.search.levels import level_landscape
from reticent.tables.generalize.targeted.grids import Grids
from reticent.tables.generalize.targeted.scoring import error
from reticent.tables.generalize.targeted.task import Task
from reticent.tables.generalize.treatment import Treatment
from tests.tables.generalize.targeted.target_tables import people


def posed(rows, quasi, k, suppress):
    table = read_table(rows)
    schemes = {name: choose_scheme(table[name]) for name in quasi}
    treatment = Treatment("global", schemes, [KAnonymity(k)], target="class")
    return pose(table, treatment, suppress), schemes


def small_task(k):
    rows = people(600)
    rows = rows.set_column(0, "age", pa.array(rows["age"].to_numpy() // 12))
    problem, schemes = posed(rows, ["age", "job"], k, 30)
    return Task.of(problem, "class", schemes)


@pytest.mark.parametrize("k", [5, 60])
def test_exact_search_and_every_heuristic_find_what_brute_force_does(k):
    task = small_task(k)
    brute, exact = Grids(task), Grids(task)
    for state in product(*(range(1 << scale.size - 1) for scale in task.scales)):
        brute.score(state)
    assert exact.search_all() and exact.best_score == brute.best_score and any(exact.best)
    for search in SEARCHES.values():
        grids = Grids(task)
        land = grids.landscape()
        land.steps = 1500
        search(land)
        assert grids.best_score == brute.best_score


def test_the_score_is_error_rate_plus_half_of_brier():
    rng = np.random.default_rng(0)
    lifts, prior = rng.random((2, 7, 3)) + 0.1, np.array([0.5, 0.3, 0.2])
    counts = rng.integers(0, 9, (7, 3)).astype(float)
    shares = lifts * prior / (lifts * prior).sum(2, keepdims=True)
    each = [
        (shares[m, g].argmax() != c) + ((shares[m, g] - np.eye(3)[c]) ** 2).sum() / 2
        for m, g, c in product(range(2), range(7), range(3))
        for _ in range(int(counts[g, c]))
    ]
    assert error(lifts, prior, counts) == pytest.approx(np.mean(each))


@pytest.mark.parametrize("search", SEARCHES)
def test_heuristics_reach_the_proven_optimum_of_a_lattice(search):
    problem, _ = posed(people(800), ["age", "job", "score", "noise"], 5, 40)
    exact, lattice = Lattice(problem, "loss"), Lattice(problem, "loss")
    exact.score(exact.heights - 1)
    assert exact.search_all()
    heights = lattice.heights
    SEARCHES[search](level_landscape(lattice.score, heights - 1, heights.tolist(), float))
    assert lattice.best_score == pytest.approx(exact.best_score, rel=0.01)


def test_a_time_limit_ends_a_search():
    grids = Grids(small_task(5), time_limit=1e-9)
    assert not grids.search_all()
    land = grids.landscape()
    land.steps = 10**9
    for search in SEARCHES.values():
        search(land)
    assert grids.best_score < np.inf
