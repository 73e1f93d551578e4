"""Linked tables out of core, against the same job in memory and against plain counting."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import reticent
from reticent.engine.table import LargeTable
from reticent.tables.large import protect
from tests.engine.large_tables import TINY, limits, people, rows_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("limits")
OPTIONS = {
    "person": "patients.patient_id,visits.who",
    "link": "claims.visit_no=visits.no",
    "quasi": "age,sex",
    "sensitive": "diagnosis",
    "keep": "serial,cost",
    "suppress": "1%",
}


@pytest.fixture
def extract(tmp_path):
    """The last 100 patients have no visit, and two visits are of people who are no patients."""

    def write(change=lambda tables: None):
        rng, patients = np.random.default_rng(0), people(600)
        who = [*(f"p{n:06}" for n in rng.integers(500, size=1500)), "stranger1", "stranger2"]
        events = people(len(who), seed=1)
        visits = {"no": np.arange(len(who)), "who": who, "seen": events["visit"]}
        tables = {
            "patients": patients.select(["patient_id", "age", "sex", "serial"]).to_pydict(),
            "visits": visits | {"diagnosis": events["diagnosis"]},
            "claims": {"visit_no": rng.integers(1500, size=700), "cost": rng.integers(9, size=700)},
        }
        change(tables)
        for name, columns in tables.items():
            pq.write_table(pa.table(columns), tmp_path / f"{name}.parquet")
        return [tmp_path / f"{name}.parquet" for name in tables]

    return write


def test_the_release_is_the_one_made_in_memory(extract, tmp_path, limits, monkeypatch):  # noqa: F811
    limits(values=550)
    monkeypatch.setattr(protect, "sample", lambda table, *_: table)
    options = {**OPTIONS, "method": "global", "key": tmp_path / "key"}
    small = reticent.anonymize(*extract(), **options)
    large = reticent.anonymize(*extract(), memory=TINY, **options)
    assert all(isinstance(table, LargeTable) for table in large.data.tables.values())
    assert large.facts["columns"]["visits.seen"] == "relative-dates"
    for name in ("columns", "rows_out", "k", "groups", "column_loss", "false_findings"):
        assert large.facts[name] == pytest.approx(small.facts[name])
    assert large.manifest == small.manifest
    for name, table in small.tables.items():
        assert rows_of(large.tables[name]) == rows_of(table)


def test_parts_keep_each_person_in_one_group_of_like_people(extract, tmp_path, limits):  # noqa: F811
    limits(alone=200, part=600)
    large = reticent.anonymize(*extract(), memory=TINY, **OPTIONS)
    assert large.facts["parts"] > 1 and large.facts["rows_suppressed"] >= 2
    patients, visits, claims = (pa.table(table).to_pandas() for table in large.tables.values())
    groups = defaultdict(set)
    for row in patients.itertuples():
        seen_in = row.patient_id in set(visits.who), row.patient_id in set(claims.who)
        groups[row.age, row.sex, seen_in].add(row.patient_id)
    assert min(map(len, groups.values())) >= 5
    assert set(claims.who) <= set(visits.who) <= set(patients.patient_id)
    assert (visits.groupby("who").seen.min() == 0).all()
    assert abs(np.corrcoef(patients.serial, patients.index)[0, 1]) < 0.2
    large.save(tmp_path / "out")
    assert reticent.audit(tmp_path / "out").facts["guarantee_holds"]


@pytest.mark.parametrize(
    ("table", "column", "cells", "words"),
    [
        ("visits", "who", ["", *["p000001"] * 1501], "has no who"),
        ("visits", "who", [f"visit{n}" for n in range(1502)], "no column that tells the person"),
        ("visits", "no", np.arange(1502) // 2, "belongs to several people"),
        ("claims", "visit_no", np.arange(700) + 1000, "that visits lacks"),
    ],
)
def test_keys_that_do_not_link_are_refused(extract, table, column, cells, words):
    def change(tables):
        tables[table][column] = cells

    with pytest.raises(reticent.ReticentError, match=words):
        reticent.anonymize(*extract(change), memory=TINY, **OPTIONS)
