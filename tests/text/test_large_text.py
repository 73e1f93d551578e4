"""Free text out of core, against the same in memory."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import reticent
from reticent.core.errors import UsageError
from reticent.engine.table import LargeTable
from tests.engine.large_tables import TINY, limits, rows_of  # noqa: F401


@pytest.fixture
def notes(tmp_path, limits):  # noqa: F811
    limits(batch_bytes=3000, part=50)
    names = [f"Vor{letter}ix Quell{letter}" for letter in "abcdefghijklmnopqrst"]
    table = {
        "patient_id": [f"P{n % 20:05}" for n in range(120)],
        "name": names * 6,
        "sex": ["F", "M"] * 60,
        "note": [
            f"Seen on 2024-03-{n % 28 + 1:02}; {names[n % 20].lower()} is on 617-555-0{100 + n}."
            for n in range(120)
        ],
    }
    pyarrow.csv.write_csv(pa.table(table), path := tmp_path / "notes.csv")
    return path


@pytest.mark.parametrize("options", [{}, {"replace": "surrogate", "person": "patient_id"}])
def test_text_redact_gives_the_same_rows(notes, tmp_path, options):
    options |= {"column": "note", "keep": "sex", "pseudonymize": "patient_id"}
    small, large = (
        reticent.text_redact(notes, key=tmp_path / "key", memory=memory, **options)
        for memory in (None, TINY)
    )
    assert isinstance(large.data, LargeTable) and large.manifest == small.manifest
    assert rows_of(large.table) == rows_of(small.table)
    assert "quell" not in "".join(rows_of(large.table)).lower()
    assert large.facts == small.facts


def test_what_needs_every_row_at_once_is_refused(notes, tmp_path):
    with pytest.raises(UsageError, match="`spans` works only in memory"):
        reticent.text_redact(notes, column="note", spans=tmp_path / "s.jsonl", memory=TINY)
    release = reticent.text_redact(notes, column="note", memory=TINY)
    for needs_rows in (
        lambda: release.texts,
        release.audit,
        lambda: reticent.inspect(release.data),
    ):
        with pytest.raises(UsageError, match="only in memory"):
            needs_rows()


def test_a_stray_word_among_sampled_dates_is_redacted_too(tmp_path, limits):  # noqa: F811
    limits(values=50)
    born = [str(day) for day in np.datetime64("1970-01-01") + np.arange(600)]
    born[7] = "whitsuntide"
    table = {"born": born, "sex": ["F", "M"] * 300, "note": [f"Born {day}." for day in born]}
    pyarrow.csv.write_csv(pa.table(table), path := tmp_path / "t.csv")
    release = reticent.anonymize(path, quasi="sex", drop="born", redact="note", memory=TINY)
    assert release.original["born"].kind == "date"
    assert set(pa.table(release.table)["note"].to_pylist()) == {"Born [DATE]."}


def test_anonymize_redacts_a_column_by_each_persons_own_values(notes):
    options = {"quasi": "sex", "redact": "note", "k": 2}
    small, large = (reticent.anonymize(notes, memory=m, **options) for m in (None, TINY))
    assert rows_of(large.table) == rows_of(small.table)
    assert "quell" not in "".join(rows_of(large.table)).lower()


def test_rows_in_another_language_are_left_out(tmp_path, limits):  # noqa: F811
    limits(batch_bytes=3000, part=50)
    dutch = "Zij woont bij een dochter in het noorden van de stad."
    notes = [dutch if n % 3 == 0 or n < 80 else f"Visit {n} went well." for n in range(200)]
    table = pa.table({"note": notes, "ward": [f"w{n}" for n in range(200)]})
    pyarrow.csv.write_csv(table, path := tmp_path / "t.csv")
    small, large = (
        reticent.text_redact(path, column="note", keep="ward", memory=m) for m in (None, TINY)
    )
    assert isinstance(large.data, LargeTable) and rows_of(large.table) == rows_of(small.table)
    assert len(large.data) == 80 and large.facts["documents_in_other_languages"] == 120
