from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from reticent import GuaranteeError
from reticent.tabulation import protect
from reticent.tabulation.methods import cover, problem, suppression
from tests.tabulation.tabulation_oracle import Oracle, cells_of, hidden_of, rows_of, run


def random_rows(seed, shape, sums):
    draw = np.random.default_rng(seed)
    rows = rows_of(draw.choice([0, 1, 2, 4, 5, 6, 9, 12, 20, 30], shape))
    if not sums:
        return rows
    people = draw.integers(0, 2 * len(rows), len(rows)).tolist()
    amounts = np.ceil(draw.lognormal(3, 1.5, len(rows))).astype(int).tolist()
    return [(row[0], *rest) for row, *rest in zip(rows, people, amounts, strict=True)]


@pytest.mark.parametrize("sums", [False, True])
@pytest.mark.parametrize(("seed", "shape"), [(0, (3, 3)), (1, (3, 4)), (2, (4, 3)), (3, (2, 2, 2))])
def test_the_pattern_is_safe_and_as_small_as_brute_force_finds(seed, shape, sums):
    rows = random_rows(seed, shape, sums)
    release, oracle = run(rows, sum="amount" if sums else None), Oracle(rows, sums)
    assert all(value in (None, oracle.true[cell]) for cell, value in cells_of(release).items())
    assert oracle.needs and oracle.safe(hidden_of(release))
    assert release.facts["optimal"] and release.facts["suppressed"] == oracle.fewest()


@pytest.mark.parametrize("sums", [False, True])
@pytest.mark.parametrize("limits", [{}, {"SMALL": 0}, {"SMALL": 0, "EFFORT": 0}])
def test_the_solver_alone_and_boxes_alone_are_safe(monkeypatch, sums, limits):
    for name, limit in limits.items():
        monkeypatch.setattr(cover, name, limit)
    monkeypatch.setattr(suppression, "EXACT_CELLS", 0)
    rows = random_rows(5, (4, 3, 2), sums)
    assert Oracle(rows, sums).safe(hidden_of(run(rows, sum="amount" if sums else None)))


def test_two_people_alone_in_their_cells_cannot_solve_for_each_other():
    rows = rows_of([[1, 1, 20], [30, 30, 30], [40, 40, 40]])
    assert ("x0", "x2") in hidden_of(run(rows))


def test_small_cells_are_no_cover_for_each_other():
    # Hidden cells are not empty, so the four alone would show that each is at most 3.
    assert len(hidden_of(run(rows_of([[2, 2, 20], [2, 2, 30], [40, 40, 40]])))) > 4


def test_cost_value_hides_more_cells_of_less_value():
    rows = rows_of([[2, 10, 200], [200, 10, 10], [10, 200, 10]])
    by_cells, by_value = run(rows).facts, run(rows, metric="value").facts
    assert (by_cells["suppressed"], by_value["suppressed"]) == (4, 6)
    assert by_value["share_suppressed"] < by_cells["share_suppressed"]


def test_the_order_of_the_rows_changes_nothing():
    rows = random_rows(7, (4, 4), True)
    assert cells_of(run(rows, sum="amount")) == cells_of(run(rows[::-1], sum="amount"))


def hiding(monkeypatch, cells, moves=()):
    def suppress(posed, cost):
        hidden = posed.forced.copy()
        hidden[cells] = True
        evidence = np.array(moves, float).reshape(-1, len(posed.layout.atoms))
        return suppression.Pattern(hidden, False, [sparse.csr_array(evidence)])

    monkeypatch.setattr(protect, "suppress", suppress)


@pytest.mark.parametrize(
    ("counts", "cells", "fault"),
    [
        ([[2, 9, 20], [30, 30, 30]], [], "an outsider"),
        ([[2, 2, 20], [30, 30, 30]], [4, 5], "an outsider"),
        ([[1, 4, 20], [30, 30, 30]], [4, 5], "an outsider"),
        ([[1, 4, 4], [30, 30, 30]], [4, 5, 6], None),
        ([[1, 3, 3], [30, 30, 30]], [4, 5, 6], None),
        ([[1, 2, 3, 1], [30, 30, 30, 30]], [5, 6, 7, 8], "an outsider"),
        ([[1, 9, 20], [30, 3, 30], [30, 30, 30]], [1, 4], "sole contributor"),
    ],
)
def test_the_verifier_agrees_with_brute_force_on_given_patterns(monkeypatch, counts, cells, fault):
    hiding(monkeypatch, cells)
    rows = rows_of(counts)
    oracle = Oracle(rows)
    assert oracle.safe({*oracle.needs, *(oracle.cells[at] for at in cells)}) == (fault is None)
    if fault is None:
        assert run(rows).facts["secondary"] == len(cells)
    else:
        with pytest.raises(GuaranteeError, match=fault):
            run(rows)


@pytest.mark.parametrize("move", [[3, 0, 0, 0, 0, 0], [3, -3, 0, -3, 3, 0], [3, -3, 0, 0, 0, 0]])
def test_false_evidence_is_not_believed(monkeypatch, move):
    hiding(monkeypatch, [1], [move, np.negative(move) / 3])
    with pytest.raises(GuaranteeError, match="outsider"):
        run(rows_of([[2, 9, 20], [30, 30, 30]]))


def test_a_rule_that_the_method_forgets_is_caught(monkeypatch):
    def pose(records, rules, earlier):
        return problem.pose(records, replace(rules, p=0))

    monkeypatch.setattr(protect, "pose", pose)
    rows = [(place, who, 1000 if who == 0 else 1) for place, who, _ in rows_of([[9, 9], [9, 9]])]
    with pytest.raises(GuaranteeError, match="sensitive, yet shown"):
        run(rows, sum="amount")


def test_the_audit_solves_for_the_same_ranges_as_brute_force():
    rows = random_rows(11, (4, 4), False)
    release, oracle = run(rows), Oracle(rows)
    hidden, ranges = hidden_of(release), release.audit(original=None).facts["ranges"]
    assert {tuple(found["cell"]) for found in ranges} == hidden
    for found in ranges:
        ends = [oracle.end(hidden, [tuple(found["cell"])], sign) for sign in (-1, 1)]
        assert [found["low"], found["high"]] == ends


def span(release, rows, cell, known=()):
    oracle, hidden = Oracle(rows, sums=True), hidden_of(release)
    return [oracle.end(hidden, [cell], sign, known) for sign in (-1, 1)]


def test_one_persons_number_of_rows_is_not_pinned_from_below():
    # The lone row in the opposite corner cannot fall, and so neither could the hundred.
    rows = rows_of([[0, 60, 70], [60, 1, 80], [90, 90, 90]]) + [(("x0", "x0"), -1, 1)] * 100
    release = run(rows)
    assert span(release, rows, ("x0", "x0"))[0] <= 80
    assert release.audit().facts["guarantee_holds"]


def test_the_verifier_catches_rows_pinned_from_below(monkeypatch):
    hiding(monkeypatch, [1, 4])
    rows = rows_of([[0, 60, 70], [60, 2, 80], [90, 90, 90]]) + [(("x0", "x0"), -1, 1)] * 100
    with pytest.raises(GuaranteeError, match="outsider"):
        run(rows)


@pytest.mark.parametrize(
    ("counts", "own"),
    [
        # The exception in a group would learn the value of all the others.
        ([[20, 1, 0], [20, 30, 40], [20, 30, 40]], ("x0", "x1")),
        # Someone in another group would solve for the hidden zero.
        ([[20, 0, 0], [20, 1, 9], [9, 9, 40], [20, 90, 20]], ("x1", "x1")),
    ],
)
def test_a_sole_contributor_cannot_learn_a_groups_sensitive_value(counts, own):
    rows = rows_of(counts)
    release = run(rows, sensitive="b")
    (zero,) = (cell for cell in hidden_of(release) if not Oracle(rows).true[cell])
    assert zero[0] == "x0" and span(release, rows, zero, [own])[1] >= 5


def test_a_margin_with_one_exception_gets_a_hidden_zero_too(monkeypatch):
    rows = rows_of([[[20, 0, 0], [0, 1, 0]], [[50, 40, 30], [50, 40, 30]]])
    assert ("x0", "Total", "x2") in hidden_of(run(rows, sensitive="c"))
    monkeypatch.setattr(problem, "find_decoys", lambda layout, *_: layout.atoms[:0])
    with pytest.raises(GuaranteeError, match="whole group"):
        run(rows_of([[20, 1, 0], [20, 30, 40]]), sensitive="b")


def test_a_margin_of_many_zeros_can_hide_an_empty_cell():
    rows = rows_of([[[9, 0], [9, 9]], [[9, 9], [9, 9]]])
    rows = [(place, who, 50 * (place[:2] != ("x0", "x0"))) for place, who, _ in rows]
    release = run(rows, sum="amount", sensitive="c")
    assert ("x0", "x0", "x1") in hidden_of(release) and release.audit().facts["guarantee_holds"]


POOLS = {
    "p%": [[10000, 20, 10, 10, 10], [3000, 10, 10, 10, 10], [900] * 6, [800] * 6],
    "threshold": [[500, 500], [500, 500], [900] * 6, [800] * 6],
}


@pytest.mark.parametrize("rule", POOLS)
def test_two_sensitive_cells_are_no_cover_if_their_sum_is_sensitive(monkeypatch, rule):
    amounts = [(f"x{at}", amount) for at, cell in enumerate(POOLS[rule]) for amount in cell]
    rows = [((label,), who, amount) for who, (label, amount) in enumerate(amounts)]
    assert hidden_of(run(rows, sum="amount")) == {("x0",), ("x1",), ("x3",)}
    hiding(monkeypatch, [])
    with pytest.raises(GuaranteeError, match="whose sum"):
        run(rows, sum="amount")


LABELS = st.sampled_from(["p", "q", "r", "Total", ""])
AMOUNTS = st.sampled_from([0, 0, 1, 2, 7, 50, 10**9, -3, 0.25])


@settings(max_examples=30)
@given(
    st.integers(1, 3).flatmap(
        lambda ways: st.lists(
            st.tuples(st.tuples(*[LABELS] * ways), st.integers(0, 25), AMOUNTS),
            min_size=1,
            max_size=40,
        )
    ),
    st.sampled_from([{}, {"sum": "amount"}, {"sum": "amount", "dominance": "2,80%"}]),
    st.sampled_from([{}, {"sensitive": None}, {"public_labels": None}, {"person": "none"}]),
)
def test_any_rows_give_a_table_that_a_fresh_audit_passes(rows, kind, options):
    assert run(rows, min_count=3, **kind, **options).audit().facts["guarantee_holds"]
