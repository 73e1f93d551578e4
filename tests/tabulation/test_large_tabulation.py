"""``tabulate`` out of core writes the tables that it would in memory."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import reticent
from reticent.engine.table import LargeTable
from reticent.tabulation import large
from tests.engine.large_tables import TINY, limits, people  # noqa: F401


def source(tmp_path, persons=None, ids=True):
    table, rng = people(persons=persons), np.random.default_rng(1)
    gain = np.round(rng.standard_cauchy(len(table)) ** 3).clip(-1e7, 1e7)
    more = {
        "gain": pa.array(gain, mask=rng.random(len(table)) < 0.1),
        "weight": rng.integers(10, 99, len(table)) / 10,
        "ward": np.where(rng.random(len(table)) < 0.9, "east", table["diagnosis"].to_numpy(False)),
    }
    columns = {name: table[name] for name in ("patient_id", "sex", "job", "income")} | more
    if persons:
        blank = rng.random(len(table)) < 0.01
        columns["patient_id"] = pa.array(table["patient_id"].to_numpy(False), mask=blank)
    if not ids:
        del columns["patient_id"]
    pq.write_table(pa.table(columns), path := tmp_path / "t.parquet")
    return path


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({}, {}),
        ({}, {"sum": "gain", "dominance": "3,80%"}),
        ({}, {"sum": ["gain", "income"], "min_count": 8}),
        ({"persons": 900}, {}),
        ({"persons": 900}, {"sum": "gain", "sampling_weight": "weight"}),
        ({}, {"method": "cell-key"}),
        ({"ids": False}, {"method": "cell-key", "sum": "income", "person": "none"}),
        ({"persons": 900}, {"method": "cell-key", "sum": "gain"}),
    ],
)
def test_the_tables_are_those_of_memory(tmp_path, limits, shape, options):  # noqa: F811
    limits(values=500)
    path, options = source(tmp_path, **shape), {"rows": "job", "cols": "ward", **options}
    options |= {"key": tmp_path / "key"} if "method" in options else {}
    small = reticent.tabulate(path, **options)
    release = reticent.tabulate(path, memory=TINY, **options)
    assert isinstance(release.original, LargeTable)
    assert release.table == small.table and release.manifest == small.manifest
    assert release.facts == small.facts
    assert release.audit().facts == small.audit().facts


def test_only_the_largest_are_kept_apart(tmp_path, limits, monkeypatch):  # noqa: F811
    real, sizes = large.condensed, []

    def watched(*arguments):
        sizes.append(len((found := real(*arguments))[0]))
        return found

    monkeypatch.setattr(large, "condensed", watched)
    reticent.tabulate(source(tmp_path), rows="sex", sum="gain", memory=TINY)
    # For each sex: two people, and a crowd of each sign.
    assert sizes == [8]


def test_too_many_people_in_several_cells_are_refused(tmp_path, limits):  # noqa: F811
    limits(alone=100)
    with pytest.raises(reticent.UsageError, match="people who are in several"):
        reticent.tabulate(source(tmp_path, 900), rows="ward", memory=TINY)
