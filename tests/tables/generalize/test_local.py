"""The ``local`` search on the shapes that its blocks, threads and bulk moves exist for."""

import numpy as np
import pyarrow as pa
import pytest

import reticent
from reticent.tables.generalize.search import local, regrouping
from reticent.tables.generalize.search.forest import WHOLE
from tests.tables.generalize.by_hand import patients, table_of


def screened(count, share):
    draws = np.random.default_rng(0)
    columns = {"age": draws.integers(18, 90, count), "zip": draws.integers(10_000, 10_400, count)}
    return pa.table({**columns, "ill": np.where(draws.random(count) < share, "yes", "no")})


def test_bulk_moves_share_out_the_rows_beside_a_rare_value(monkeypatch):
    def loss():
        release = reticent.anonymize(screened(6000, 0.005), quasi="age,zip", sensitive="ill")
        return release.facts["mean_cell_loss"]

    # As little work for each row as a large table gets.
    monkeypatch.setattr(regrouping, "_WORK", 0)
    in_bulk = loss()
    monkeypatch.setattr(local, "_CROWD", 10**6)
    assert in_bulk < 0.9 * loss()


def test_the_groups_do_not_depend_on_the_number_of_cores(monkeypatch):
    monkeypatch.setattr(local, "_LEAST_TASK", 64)
    found = []
    for cores in (1, 5):
        monkeypatch.setattr(local.os, "cpu_count", lambda cores=cores: cores)
        release = reticent.anonymize(screened(5000, 0.3), quasi="age,zip", sensitive="ill", seed=1)
        found.append(release.table)
    assert found[0].equals(found[1])


@pytest.mark.parametrize(
    "options", [{}, {"k": 40}, {"suppress": "5%"}, {"least_level": "age=2"}, {"t": 0.1}]
)
def test_a_round_reckons_the_loss_of_its_labels_and_never_raises_it(options, monkeypatch):
    """Moves are priced by rows of distances, and labels are then found by walking the trees."""
    regroup, rounds = local._Grouping._regroup, []

    def checked(grouping, *arguments, **named):
        before = grouping._losses().sum()
        regroup(grouping, *arguments, **named)
        after, rows = grouping._losses(), grouping.units.tally.rows
        assert grouping.row_loss == pytest.approx(after / rows, abs=100 / WHOLE)
        rounds.append(before - after.sum())

    monkeypatch.setattr(local._Grouping, "_regroup", checked)
    table = table_of(patients(1500, blanks=0.05))
    reticent.anonymize(table, quasi="age,sex,zip,job", sensitive="ill", person="none", **options)
    assert min(rounds) > -1e-4 and max(rounds) > 0
