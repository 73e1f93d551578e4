"""Generated tables, and limits so small that a few thousand rows take every out-of-core path."""

import numpy as np
import pyarrow as pa
import pytest

from reticent.engine.memory import Memory

TINY = "1KB"


def people(rows=3000, seed=0, persons=None):
    rng = np.random.default_rng(seed)
    who = np.arange(rows) if persons is None else rng.integers(persons, size=rows)

    def own(values, skew=1.0):
        weights = np.arange(1, len(values) + 1) ** -skew
        return np.asarray(values)[rng.choice(len(values), rows, p=weights / weights.sum())][who]

    age = own(np.arange(18, 90), 0)
    ills = np.array(["flu", "gout", "ulcer", "asthma", "migraine"])
    return pa.table(
        {
            "patient_id": [f"P{number:06}" for number in who],
            "age": age,
            "sex": own(["F", "M"]),
            "zip": own([f"0{2100 + n}" for n in range(40)], 0.7),
            "job": own([f"job{n}" for n in range(9)]),
            "diagnosis": ills[(rng.integers(4, size=rows) + (age > 60)) % 5],
            "income": np.round(rng.lognormal(10, 0.5, rows), 2),
            "visit": np.datetime64("2024-01-01") + rng.integers(300, size=rows),
            "serial": np.arange(rows),
        }
    )


@pytest.fixture
def limits(monkeypatch):
    """``limits(part=500)`` sets how many rows make a part; and so on."""

    def set_limits(batch_bytes=20_000, values=10**6, alone=10**9, part=700):
        monkeypatch.setattr(Memory, "batch_bytes", batch_bytes)
        monkeypatch.setattr(Memory, "values", values)
        monkeypatch.setattr(Memory, "rows_alone", lambda *_: alone)
        monkeypatch.setattr(Memory, "rows_in_part", lambda *_: part)

    set_limits()
    return set_limits


def rows_of(table, names=None):
    """In sorted order, so that shuffled tables compare."""
    table = pa.table(table)
    return sorted(map(repr, table.select(names or table.schema.names).to_pylist()))
