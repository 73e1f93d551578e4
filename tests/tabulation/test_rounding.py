import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from reticent import GuaranteeError
from reticent.core.randomness import Randomness
from reticent.tabulation import protect
from reticent.tabulation.io.axes import Axis, Shape
from reticent.tabulation.methods import rounding
from reticent.tabulation.methods.layout import Layout
from tests.tabulation.tabulation_oracle import Oracle, cells_of, covers, rows_of, run


@settings(max_examples=30)
@given(arrays(int, array_shapes(max_dims=3, max_side=4), elements=st.integers(1, 12)))
def test_cells_go_to_a_neighbouring_multiple_and_still_add_up(counts):
    rows = rows_of(counts)
    release, oracle = run(rows, method="round", seed=1), Oracle(rows)
    cells, bases = cells_of(release), release.guarantee.terms["bases"]
    assert bases == 1 or counts.ndim == 3
    for cell, value in cells.items():
        assert value % 5 == 0 and abs(value - oracle.true[cell]) < 5 * bases
        assert value == sum(cells[part] for part in oracle.inner if covers(cell, part))


FLAT = Axis.from_leaves(["a"], "xyz")
RAGGED = Axis.from_leaves(["b"], ["pk", "pl", "q", "rsm", "rsn", "ro"])
PAIR = Axis.from_leaves(["c"], "uv")


@pytest.mark.parametrize("axes", [(FLAT,), (FLAT, RAGGED), (RAGGED, FLAT), (FLAT, PAIR, RAGGED)])
def test_the_draw_is_unbiased_in_every_cell_and_margin(axes):
    shape, randomness = Shape(axes), Randomness(1)
    layout = Layout(axes, [shape], np.column_stack(np.unravel_index(shape.inner, shape.lengths)))
    rests = np.random.default_rng(0).integers(0, 5, len(shape.inner))
    draws = np.array([rounding._draw(layout, rests, 5, randomness) for _ in range(500)])
    draws, true = draws @ layout.contains.T, layout.contains @ rests
    error = np.abs(draws.mean(0) - true)
    assert len(axes) == 3 or np.abs(draws - true).max() < 5
    assert (error <= 4 * draws.std(0) / np.sqrt(len(draws))).all()


def test_a_table_with_no_controlled_rounding_states_its_wider_bound(monkeypatch):
    monkeypatch.setattr(rounding, "_SEARCHED_CELLS", 0)
    release = run(rows_of(np.full((3, 30, 3), 2)), method="round", seed=0)
    assert release.facts["unbiased"] and release.guarantee.terms["bases"] > 1
    assert release.audit().facts["guarantee_holds"]


def test_rounding_each_cell_alone_is_caught(monkeypatch):
    monkeypatch.setattr(protect, "round_table", lambda _, values, *rest: (values // 5 * 5, False))
    with pytest.raises(GuaranteeError, match="not adding up"):
        run(rows_of([[3, 4], [8, 9]]), method="round")


def test_sums_need_a_base_that_covers_the_largest_contributor():
    rows = [(place, who, 900.5 if who == 0 else -1) for place, who, _ in rows_of([[9, 9], [9, 9]])]
    with pytest.raises(GuaranteeError, match="Raise `base"):
        run(rows, sum="amount", method="round", base=10)
    assert cells_of(run(rows, sum="amount", method="round", base=100))["x0", "x0"] in (800, 900)
