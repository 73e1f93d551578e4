"""Exact products, the shared arithmetic, stored models, and the guide's list of openings."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.joint.engine.backends import simulate
from reticent.joint.tasks import mining
from reticent.joint.tasks.mining.arithmetic import SharedArithmetic
from reticent.joint.tasks.partitions import exact_product, product
from reticent.mining.arithmetic import Arithmetic
from reticent.mining.clusters import kmeans, mixture, nearest_centres, spread_centres
from reticent.mining.linear import logistic_loss, newton
from tests.joint.joint_stage import table
from tests.joint.mining.mining_parties import GUIDE


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(1, 52), st.integers(0, 40))
def test_products_are_exact(bits, rows):
    values = np.random.default_rng(bits).integers(-(2**bits), 2**bits, (rows, 3))
    assert (exact_product(values.T, values) == values.T.astype(object) @ values).all()


def test_packed_products_are_exact_at_their_bounds():
    left, right = np.ones((160, 1023), int), np.random.default_rng(0).integers(0, 2, (1023, 13))
    right[:, ::2] = 1

    def program(party):
        sides = (party.input(side, n, bounds=(0, 1)) for n, side in enumerate((left, right)))
        return party.open(product(*sides))

    assert (simulate(program, 2, bits=64)[0] == left @ right).all()


def test_the_miners_keep_their_promises_and_agree_with_plain_arrays():
    """Only the clear back end tests the bounds that the miners promise."""
    rng = np.random.default_rng(1)
    rows = np.c_[np.ones(40), rng.uniform(-1, 1, (40, 2))]
    marks = (rows[:, 1:2] + rng.normal(size=(40, 1)) > 0).astype(int)

    def mine(ops, x, labels):
        start = spread_centres(ops, x, 2, np.ones(3))
        centres = kmeans(ops, x, start, np.ones(3), 2).centres
        members = nearest_centres(ops, x, centres, np.ones(3))
        fit = newton(ops, x, labels, logistic_loss, ops.constant(np.zeros(3)), 3)
        return ops.join([mixture(ops, x, members, True, 1).centres, fit.weights[None]])

    def program(party):
        x = party.input(rows, 0, bounds=(-1, 1), dtype=float)
        return party.open(mine(SharedArithmetic(party), x, party.input(marks, 1, bounds=(0, 1))))

    found = simulate(program, 2, backend="clear")[0]
    assert found == pytest.approx(mine(Arithmetic(), rows, marks), abs=0.02)


def test_a_stored_formula_still_predicts():
    rows = table(Age=[30, 70, ""], ward=["East", "west", "east"])
    found = reticent.predict(Path(__file__).parent / "samples" / "formula.json", rows)
    assert found.data["cost"].texts() == ["10", "15", ""]


def test_the_guide_lists_just_the_openings_that_tasks_declare():
    source = "".join(path.read_text() for path in Path(mining.__file__).parent.glob("*.py"))
    declared = {"sizes", "enough", "members", "length", *re.findall(r'Opening\(\s*"(\w+)"', source)}
    section = GUIDE.read_text().partition("## What is opened")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)) == declared
    assert "party.open(" not in source
