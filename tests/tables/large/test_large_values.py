"""Plain values out of core, against the same job in memory."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import reticent
from reticent.engine.table import LargeTable
from reticent.tables.values import large as values
from tests.engine.large_tables import TINY, limits, people  # noqa: F401

QUASI = ["age", "sex", "zip", "job", "income", "visit"]


@pytest.fixture
def source(tmp_path, limits):  # noqa: F811
    def write(persons=None):
        limits(part=1000)
        table = people(persons=persons).to_pandas()
        table["income"] = (table.income / 100).round() + 8 * table.age
        table.loc[::700, "job"] = [f"rare{n}" for n in range(5)]
        table.loc[::50, "income"] = np.nan
        pq.write_table(pa.table(table), path := tmp_path / "people.parquet")
        return path, table

    return write


@pytest.mark.parametrize(("persons", "options"), [(None, {"top_code": "age=80"}), (900, {})])
def test_each_column_is_as_in_memory_and_correlations_are_kept(source, persons, options):
    path, original = source(persons)
    options = {"quasi": QUASI, "sensitive": "diagnosis", "cells": "values", **options}
    small = reticent.anonymize(path, **options)
    large = reticent.anonymize(path, memory=TINY, **options)
    assert isinstance(large.data, LargeTable) and large.facts["linkage"] < 0.2
    rows, expected = pa.table(large.table).to_pandas(), small.table.to_pandas()
    for name in expected:
        counts = (each[name].astype(str).value_counts().to_dict() for each in (rows, expected))
        assert next(counts) == next(counts)
    assert large.findings.sections[1] == small.findings.sections[1]
    age = rows.age.astype(str).str.rstrip("+").astype(float)
    assert age.corr(rows.income) == pytest.approx(original.age.corr(original.income), abs=0.03)


def test_the_verifier_catches_a_rare_value(source, monkeypatch):
    real = values._condensed
    monkeypatch.setattr(values, "_condensed", lambda table, name, k: real(table, name, 1))
    with pytest.raises(reticent.GuaranteeError, match="under 5 people hold"):
        reticent.anonymize(source()[0], quasi=QUASI, cells="values", memory=TINY)
