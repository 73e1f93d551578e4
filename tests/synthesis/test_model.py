"""The junction tree and the fit, against the full joint table."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax

from reticent.synthesis import selection
from reticent.synthesis.fitting import Factor, fit, weighted_tree
from reticent.synthesis.grid import Grid, levels
from reticent.synthesis.polishing import polished_sample


def problem(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 8, 5)
    grid = Grid([levels(rng.random(size), rng.integers(size + 1)) for size in sizes])
    sets = [sorted(rng.choice(5, rng.integers(1, 4), replace=False)) for _ in range(6)]
    marginals = list({tuple(int(rng.choice(grid.variables(c))) for c in own) for own in sets})
    weights = [rng.normal(0, 1, grid.size(marginal)) for marginal in marginals]
    return rng, grid, marginals, weights, np.indices(sizes).reshape(5, -1)


def index(grid, marginal, cells):
    groups = [grid.groups[v][cells[grid.columns[v]]] for v in marginal]
    return np.ravel_multi_index(groups, grid.sizes[list(marginal)])


def joint(grid, marginals, weights, cells):
    pairs = zip(marginals, weights, strict=True)
    return softmax(sum(own[index(grid, marginal, cells)] for marginal, own in pairs))


@given(st.integers(0, 10**6))
def test_the_tree_gives_the_marginals_of_the_whole_table(seed):
    _, grid, marginals, weights, cells = problem(seed)
    tree, chances = weighted_tree(grid, marginals, weights), joint(grid, marginals, weights, cells)
    for marginal in marginals:
        assert tree.chances(marginal) == pytest.approx(
            np.bincount(index(grid, marginal, cells), chances)
        )


@pytest.mark.parametrize("seed", range(4))
def test_samples_follow_the_whole_table_and_polishing_brings_them_nearer(seed):
    rng, grid, marginals, weights, cells = problem(seed)
    tree, chances = weighted_tree(grid, marginals, weights), joint(grid, marginals, weights, cells)
    finest = tuple(grid.variables(column)[0] for column in range(5))

    def error(drawn, marginal):
        wanted = np.bincount(index(grid, marginal, cells), chances)
        found = np.bincount(index(grid, marginal, drawn), minlength=len(wanted)) / drawn.shape[1]
        return np.abs(found - wanted).sum() / 2

    plain = cells[:, rng.choice(len(chances), 200_000, p=chances)]
    assert error(tree.sample(200_000, rng), finest) < 1.1 * error(plain, finest)
    triple = finest[::2]
    assert error(polished_sample(tree, 2000, rng), triple) < 0.7 * error(plain[:, :2000], triple)


@pytest.mark.parametrize("seed", range(4))
def test_the_fit_is_the_penalized_optimum(seed):
    rng, grid, marginals, weights, cells = problem(seed)
    rows, indexes = 3000, [index(grid, marginal, cells) for marginal in marginals]
    factors = []
    for marginal, own in zip(marginals, indexes, strict=True):
        true = rows * np.bincount(own, joint(grid, marginals, weights, cells))
        even, variance = np.full(len(true), rows / len(true)), np.full(len(true), 400.0)
        factors.append(Factor.of(marginal, true + rng.normal(0, 20, len(true)), variance, even))
    noisy, slack = (np.concatenate([getattr(f, n) for f in factors]) for n in ("noisy", "slack"))
    starts = np.cumsum([0, *(len(factor.noisy) for factor in factors)])
    places = np.array(indexes) + starts[:-1, None]

    def fitted(flat):
        return rows * np.bincount(
            places.ravel(), np.tile(softmax(flat[places].sum(0)), len(places))
        )

    def loss(flat):
        value = rows * np.logaddexp.reduce(flat[places].sum(0)) - flat @ noisy + slack @ flat**2 / 2
        return value, fitted(flat) - noisy + slack * flat

    options = {"maxiter": 20_000, "ftol": 1e-15}
    best = minimize(loss, np.zeros(len(noisy)), jac=True, method="L-BFGS-B", options=options).x
    tree = fit(grid, factors, rows, 300)
    found = np.concatenate([rows * tree.chances(marginal) for marginal in marginals])
    assert found == pytest.approx(fitted(best), abs=2.5)  # An eighth of the noise.


@given(st.integers(0, 10**6))
def test_one_row_moves_no_score_by_more_than_one(seed):
    rng = np.random.default_rng(seed)
    truth, drawn = rng.integers(0, 10 ** rng.integers(1, 4), (2, 200)).astype(np.int32)
    scores = [
        selection._scores(own, drawn, np.arange(201), 1.5, float(10 ** (seed % 4 - 1)))
        for own in (truth, truth + 1)
    ]
    assert np.abs(scores[0] - scores[1]).max() <= 1
