"""``synthesize`` out of core looks at the very counts that it would in memory."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import reticent
from reticent.engine.table import LargeTable
from reticent.synthesis import accountant, selection, training
from tests.engine.large_tables import TINY, limits, people  # noqa: F401


@pytest.fixture
def counts_seen(monkeypatch):
    """Each histogram that is measured, without noise, before the marginals are chosen."""
    seen, real = [], accountant.gaussian_counts

    def exact(counts, *terms):
        seen.append(counts.tolist())
        return replace(real(counts, *terms), values=counts)

    def learn(self, table, cells_of):
        parts = table.each_part(lambda part: cells_of(part).T.tolist())
        seen.append(sorted(row for part in parts for row in part))

    monkeypatch.setattr(accountant, "gaussian_counts", exact)
    monkeypatch.setattr(selection.Learner, "learn", learn)
    monkeypatch.setattr(training, "_MOST_CANDIDATES", 1000)
    return seen


def source(tmp_path, **options):
    table = people(**options).drop_columns("serial")
    left = table["visit"].to_numpy() + np.arange(len(table)) % 9
    income = [None if n % 10 == 0 else x for n, x in enumerate(table["income"].to_pylist())]
    table = table.drop_columns("income").append_column("income", pa.array(income))
    pq.write_table(table.append_column("left", pa.array(left)), path := tmp_path / "t.parquet")
    return path


@pytest.mark.parametrize("persons", [None, 1500])
def test_the_counts_are_those_of_memory(tmp_path, limits, counts_seen, persons):  # noqa: F811
    limits(values=500)
    path, options = source(tmp_path, persons=persons), {"epsilon": 1000, "rows": 10}
    reticent.synthesize(path, **options)
    small, counts_seen[:] = counts_seen[:], []
    large = reticent.synthesize(path, memory=TINY, **options)
    assert not large.original.is_listed("income")
    assert large.model.tables[0].orders[0].as_gap
    if persons:
        # Which of a person's rows are used is a draw, and how many is not.
        small, counts_seen = small[:2], counts_seen[:2]
    assert counts_seen == small


def test_rows_are_drawn_in_parts(tmp_path, limits):  # noqa: F811
    limits(alone=900)
    release = reticent.synthesize(source(tmp_path), epsilon=20, never="age<30", memory=TINY)
    rows = pa.table(release.table).to_pandas()
    assert isinstance(release.data, LargeTable) and abs(len(rows) - 3000) < 100
    assert rows.age.min() >= 30 and (rows.left >= rows.visit).all()
    assert (rows.diagnosis[rows.age < 55] == "migraine").mean() < 0.1
    assert (rows.diagnosis[rows.age > 65] == "migraine").mean() > 0.15


@pytest.mark.usefixtures("limits")
def test_a_report_that_cannot_be_made_is_named_as_the_cause(cli, tmp_path):
    (tmp_path / "t.csv").write_text("sex,smokes\n" + "F,no\nM,yes\nF,yes\n" * 900)
    words = "synthesize t.csv -o out.csv --epsilon 10 --report r.html --memory"
    done = cli(*words.split(), TINY)
    assert "--report shows an audit" in done.err
    assert "Judging synthetic rows works only in memory" in done.err
    assert not (tmp_path / "out.csv").exists()
