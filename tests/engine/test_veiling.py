"""What a cluster's driver learns of the columns that a job does not need. Threads stand in."""

import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import reticent
from reticent.engine import together
from reticent.engine.engine import Rows
from reticent.engine.local import LocalEngine
from reticent.engine.table import LargeTable
from tests.engine.large_tables import TINY, limits, people, rows_of  # noqa: F401


@pytest.fixture
def gathered(monkeypatch, limits):  # noqa: F811
    """Everything that steps return to this process, which takes its engine for a cluster."""
    seen, real = [], Rows.gather

    def watched(*arguments, **options):
        found = list(real(*arguments, **options))
        seen.append(pickle.dumps(found))
        return iter(found)

    def collected(table):
        seen.append(pickle.dumps(found := collect(table)))
        return found

    collect = LargeTable.collect
    monkeypatch.setattr(LargeTable, "collect", collected)
    monkeypatch.setattr(LocalEngine, "in_one_process", False)
    monkeypatch.setattr(together, "_ROWS_AT_ONCE", 1000)
    monkeypatch.setattr(Rows, "gather", watched)
    return seen


@pytest.fixture
def source(tmp_path):
    """Only its behaviour shows that ``ref`` tells the person."""
    table = people(persons=900)
    ids = table["patient_id"].to_pylist()
    table = table.drop_columns(["patient_id", "serial"])
    table = table.append_column("ref", pa.array(f"QX{who[1:]}" for who in ids))
    table = table.append_column(
        "remark", pa.array(f"Seen by Dr Okapi on day {n}." for n in range(3000))
    )
    pq.write_table(table, path := tmp_path / "people.parquet")
    return path


def test_identifiers_and_text_stay_with_the_executors(source, gathered, tmp_path):
    options = {"method": "global", "sensitive": "diagnosis", "drop": "visit"}
    options |= {"pseudonymize": "ref", "key": tmp_path / "key"}
    small = reticent.anonymize(source, **options)
    large = reticent.anonymize(source, memory=TINY, **options)
    assert any(b"migraine" in seen for seen in gathered)
    assert not [seen for seen in gathered if b"qx000" in seen.lower() or b"Okapi" in seen]
    assert large.facts["person"] == ["ref"]
    assert large.findings.sections[0] == small.findings.sections[0]
    assert rows_of(large.table) == rows_of(small.table)


def test_a_table_needs_only_its_own_variables(source, gathered, tmp_path):
    options = {"rows": "sex", "cols": "job", "method": "cell-key", "key": tmp_path / "key"}
    large = reticent.tabulate(source, memory=TINY, **options)
    assert not [seen for seen in gathered if b"QX0" in seen or b"migraine" in seen]
    assert large.table == reticent.tabulate(source, **options).table
