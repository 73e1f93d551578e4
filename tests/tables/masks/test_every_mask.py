"""The one suite that every mask in the registry passes."""

import json
from collections import Counter
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from reticent.core.errors import ReticentError, UsageError
from reticent.io.table import Column, Table
from reticent.io.tables import write_table
from reticent.tables.commands.mask import Method, mask
from reticent.tables.masks.registry import MASKS

MIXED = {"columns": "age,pay,born,town", "keep": "tag"}
CASES = {
    "microaggregate": MIXED,
    "condense": MIXED,
    "rank-swap": MIXED,
    "approximate-swap": MIXED,
    "class-swap": {"columns": "ill", "keep": "tag,age,town"},
    "tree-noise": {"columns": "age,pay,born,town", "keep": "tag,ill", "target": "ill"},
    "downgrade": MIXED,
    "shift": {"columns": "age,pay,born", "keep": "tag"},
    "recode": {"columns": "town", "keep": "tag"},
    "resample": MIXED,
    "row-mean": {"columns": "age,pay", "keep": "tag"},
    "discretize": {"columns": "age,pay,born", "keep": "tag"},
}
every_mask = pytest.mark.parametrize("method", MASKS)


def people(rows=200, blanks=0.0):
    rng = np.random.default_rng(5)
    age = rng.integers(18, 90, rows)
    cells = {
        "name": [f"Secret{row}" for row in range(rows)],
        "tag": [f"t{row:04}" for row in range(rows)],
        "age": age,
        "pay": np.round(900 + 31.7 * age + rng.normal(0, 300, rows), 2),
        "born": np.datetime64("1960-01-01") + rng.integers(0, 9000, rows),
        "town": rng.choice(["Ayr", "Bath", "Cork"], rows, p=[0.6, 0.3, 0.1]),
        "ill": np.where(age + rng.normal(0, 12, rows) > 55, "yes", "no"),
    }
    texts = {name: np.array(values).astype(str).astype(object) for name, values in cells.items()}
    for name in ("age", "pay", "born", "town", "ill"):
        gone = rng.random(rows) < blanks
        texts[name][gone] = rng.choice(["", "NA"], gone.sum())
    return Table([Column.from_texts(name, list(values)) for name, values in texts.items()])


def rows_of(table):
    return list(zip(*(column.texts() for column in table.columns), strict=True))


def masked(method, table=None, **options):
    table = people() if table is None else table
    return mask(table, method=method, **{**CASES[method], "seed": 1, **options})


def test_the_command_and_this_suite_know_every_mask():
    assert list(get_args(Method)) == list(MASKS) == list(CASES)


@every_mask
def test_only_named_columns_leave_and_only_masked_ones_change(method):
    original, case = people(), CASES[method]
    out = masked(method).data
    named = {*case["columns"].split(","), *case["keep"].split(",")}
    assert out.names == [name for name in original.names if name in named]
    out = out.take(np.argsort(out["tag"].texts()))
    changed = {name for name in out.names if out[name].texts() != original[name].texts()}
    assert changed and changed <= set(case["columns"].split(","))
    assert all(out[n].kind == original[n].kind or out[n].missing.all() for n in out.names)


@every_mask
def test_rows_leave_in_random_order(method):
    places = [int(tag[1:]) for tag in masked(method).data["tag"].texts()]
    assert abs(np.corrcoef(places, np.arange(200))[0, 1]) < 0.35


@every_mask
def test_a_seed_repeats_and_no_seed_does_not(method):
    first, again, free = masked(method), masked(method), masked(method, seed=None)
    assert rows_of(first.data) == rows_of(again.data) != rows_of(free.data)
    assert (first.manifest.randomness, free.manifest.randomness) == (
        "seeded, for tests only",
        "system",
    )


@every_mask
@pytest.mark.parametrize("blanks", [0, 0.15])
def test_the_guarantee_holds_or_is_disowned_and_every_measure_is_reported(method, blanks):
    release = masked(method, people(blanks=blanks))
    if release.guarantee.kind == "checked":
        sizes = Counter(rows_of(release.data.select(release.facts["masked"])))
        assert min(sizes.values()) == release.facts["k"] >= 3
    else:
        assert release.facts["k"] is None and "There is no guarantee" in " ".join(
            repr(release).split()
        )
    facts = json.loads(json.dumps(release.facts, allow_nan=False))
    assert facts["loss"] > 0
    assert 0 <= facts["record_linkage"] <= 1 and 0 <= facts["interval_disclosure"] <= 1
    assert "tag singles out 200 rows" in repr(release)


@every_mask
@pytest.mark.parametrize("rows", [0, 1, 2, 3, 11])
def test_tiny_tables_are_masked_whole_or_refused_clearly(method, rows):
    try:
        release = masked(method, people(rows))
    except ReticentError as error:
        assert "Secret" not in str(error)
    else:
        assert len(release.data) == rows >= (3 if release.guarantee.kind == "checked" else 1)
        json.dumps(release.facts, allow_nan=False)


@every_mask
def test_constant_columns_do_no_harm(method):
    # Forty rows under one name would be one person.
    table = people().select(people().names[1:]).take(np.zeros(40, int))
    try:
        json.dumps(masked(method, table).facts, allow_nan=False)
    except ReticentError as error:
        assert "left every cell as it was" in str(error)


@every_mask
def test_an_option_of_another_mask_is_refused(method):
    foreign = {"bins": 4} if method != "discretize" else {"k": 4}
    with pytest.raises(UsageError, match="does nothing in"):
        masked(method, **foreign)


@every_mask
def test_files_manifest_and_audit(method, cli, tmp_path):
    write_table(people(blanks=0.05), tmp_path / "in.csv")
    options = [word for name, value in CASES[method].items() for word in (f"--{name}", value)]
    made = cli("mask", "in.csv", "-o", "out.csv", "--method", method, *options, "--seed", 987654321)
    assert made.code == 0, made.err
    manifest = (tmp_path / "out.csv.release.json").read_text()
    assert not any(word in manifest for word in ("987654321", "in.csv", "Secret", "Bath"))
    audited = cli("audit", "out.csv", "--original", "in.csv", "--json")
    assert audited.code == 0, audited.err
    assert audited.json["checksum_matches"] and "record_linkage" in audited.json


@pytest.mark.parametrize("method", ["microaggregate", "rank-swap", "downgrade"])
def test_a_frame_comes_back_with_numbers_and_dates_and_without_its_index(method):
    days = pd.to_datetime(["2020-01-01"] * 20 + ["2021-05-05"] * 20)
    frame = pd.DataFrame({"n": [1] * 17 + [2, 3, 4] + [5] * 20, "day": days}, index=range(100, 140))
    out = mask(frame, method=method, columns="n,day", seed=1).table
    assert (out["n"].dtype.kind in "if", out["day"].dtype.kind) == (True, "M")
    assert list(out.index) == list(range(40))
