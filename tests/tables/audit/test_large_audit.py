"""``audit`` and ``perturb`` out of core, against the same in memory."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import reticent
from reticent.core.errors import GuaranteeError, UsageError
from reticent.engine.table import LargeTable
from reticent.randomize import perturbation
from tests.engine.large_tables import TINY, limits, people, rows_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("limits")
QUASI = ["age", "sex", "zip"]
LOCAL = {"columns": "age,sex", "bounds": "age=18:80", "categories": "sex=F,M", "epsilon": 3}
RISK = ["rows", "people", "groups", "k", "l", "unique", "guarantee_holds", "breaches"]


def saved(table, path):
    pq.write_table(table, path)
    return path


def assert_same_risk(small, large):
    assert {n: large.facts[n] for n in RISK} == {n: small.facts[n] for n in RISK}
    assert large.facts["t"] == pytest.approx(small.facts["t"])
    assert large.facts["prosecutor"] == pytest.approx(small.facts["prosecutor"])
    assert large.facts["rows_suppressed"] == small.facts["rows_suppressed"]
    assert large.findings.broken == small.findings.broken
    assert "on every row" in repr(large)


@pytest.mark.parametrize("persons", [None, 900])
def test_any_table_is_measured_on_every_row(tmp_path, persons):
    table = people(persons=persons)
    starred = pa.array(np.arange(len(table)) % 50 == 0)
    for name in QUASI:
        cells = pa.compute.if_else(starred, "*", table[name].cast(pa.string()))
        table = table.set_column(table.schema.names.index(name), name, cells)
    options = {"quasi": QUASI, "sensitive": "diagnosis,income", "k": 2, "l": 2, "t": 0.5}
    path = saved(table, tmp_path / "t.parquet")
    small, large = reticent.audit(path, **options), reticent.audit(path, memory=TINY, **options)
    assert_same_risk(small, large)
    assert large.findings.broken and large.facts["rows_suppressed"] == 60
    assert large.facts["attacks"] == small.facts["attacks"]


def test_a_release_is_checked_against_its_manifest_and_original(tmp_path):
    source = saved(people(), tmp_path / "t.parquet")
    release = reticent.anonymize(source, quasi=QUASI, sensitive="diagnosis", t=0.3, memory=TINY)
    release.save(out := tmp_path / "out.csv")
    small = reticent.audit(out, original=source)
    for large in (reticent.audit(out, original=people(), memory=TINY), release.audit()):
        assert_same_risk(small, large)
        assert large.facts["guarantee_holds"] and large.facts["rows_sampled"] > 500
        assert large.facts["before"]["unique"] == small.facts["before"]["unique"]
    with pytest.raises(UsageError, match="`outside` works only in memory"):
        reticent.audit(out, outside=source, memory=TINY)


def test_one_rare_row_among_many_breaks_the_guarantee(tmp_path):
    table = pa.table({"sex": ["F", "M"] * 1500 + ["X"]})
    found = reticent.audit(saved(table, tmp_path / "t.parquet"), k=2, memory=TINY)
    assert found.findings.broken and found.facts["unique"] == 1


@pytest.mark.parametrize("persons", [None, 900])
def test_local_privacy_is_the_same_out_of_core(tmp_path, persons):
    source = saved(people(persons=persons), tmp_path / "t.parquet")
    options = {**LOCAL, "keep": "serial,patient_id", **({"rows_per_person": 2} if persons else {})}
    small, large = (reticent.perturb(source, memory=m, **options) for m in (None, TINY))
    assert isinstance(large.data, LargeTable)
    assert (large.manifest, large.facts) == (small.manifest, small.facts)
    assert set(small.findings.sections[0].blocks[1:]) < set(large.findings.sections[0].blocks[1:])
    table, truth = pa.table(large.table), people(persons=persons)
    assert table.schema == small.table.schema
    assert max(Counter(table["patient_id"].to_pylist()).values()) == (2 if persons else 1)
    kept = np.mean(table["sex"].to_numpy() == truth["sex"].take(table["serial"]).to_numpy())
    each = np.exp(1.5 / (2 if persons else 1))
    assert kept == pytest.approx(each / (each + 2), abs=0.04)
    assert not large.audit().findings.broken


def test_noise_is_drawn_once_and_differs_between_batches(tmp_path):
    source = saved(pa.table({"x": np.full(4000, 50.0)}), tmp_path / "t.parquet")
    release = reticent.perturb(source, columns="x", bounds="x=0:100", privacy="50%", memory=TINY)
    release.save(tmp_path / "out.csv")
    noisy = pa.table(release.table)["x"].to_numpy()
    assert noisy.tolist() == pyarrow.csv.read_csv(tmp_path / "out.csv")["x"].to_pylist()
    assert noisy.std() == pytest.approx(25 / 1.96, rel=0.05)
    # Were a stream reused, every value would come once for each batch.
    assert np.mean(np.unique(noisy, return_counts=True)[1] == 1) > 0.4
    assert release.facts["attacks"]


def test_keyed_noise_is_the_noise_drawn_in_memory(tmp_path):
    source = saved(people(persons=900), tmp_path / "t.parquet")
    options = {"columns": "age", "bounds": "age=0:99", "privacy": "50%", "person": "patient_id"}
    options |= {"keep": "serial", "key": tmp_path / "key"}
    small, large = (reticent.perturb(source, memory=m, **options) for m in (None, TINY))
    assert rows_of(large.table) == rows_of(small.table)


def test_a_randomizer_that_tells_the_truth_is_caught(tmp_path, monkeypatch):
    source = saved(people(), tmp_path / "t.parquet")
    options = {"columns": "sex", "categories": "sex=F,M", "epsilon": 1, "memory": TINY}
    reticent.perturb(source, **options).save(out := tmp_path / "out.parquet")
    other = pa.table({"sex": ["M"] * 3000})
    assert not reticent.audit(out, original=source, memory=TINY).findings.broken
    assert reticent.audit(out, original=other, memory=TINY).findings.broken
    monkeypatch.setattr(perturbation, "randomize", lambda table, *_: table)
    with pytest.raises(GuaranteeError, match="does not look randomized"):
        reticent.perturb(source, **options)


def test_geometry_is_refused(tmp_path):
    source = saved(people(), tmp_path / "t.parquet")
    with pytest.raises(UsageError, match="`method='rotate'` works only in memory"):
        reticent.perturb(source, columns="age,income", method="rotate", memory=TINY)
