"""No set or manifest names a value that generalizing hid."""

import datetime
import json
import random
from pathlib import Path

import numpy as np
import pytest

import reticent
from reticent.privacy.cover import Cover
from tests.tables.generalize.by_hand import read_csv, table_of, write_csv

draw = random.Random(3)
ROWS = [
    {
        "n": n,
        "born": str(datetime.date(1960, 1, 2) + datetime.timedelta(draw.randrange(14000))),
        "pay": str(draw.randrange(2000, 9000) * 10 + 3),
        "zip": draw.choice(["021", "100", "941"]) + f"{draw.randrange(100):02}",
        "job": f"rare{n}x" if n % 20 == 0 else draw.choice(["cook", "pilot", "nurse"]),
        "ill": draw.choice("abc"),
    }
    for n in range(240)
]
QUASI = ["born", "pay", "zip", "job"]
CLASSES = {
    "born": lambda value: "born 1960-79" if value < "1980" else "born later",
    "pay": lambda value: "modest" if int(value) < 50000 else "high",
    "zip": lambda value: "west" if value[0] == "9" else "east",
    "job": lambda value: "ward" if value == "nurse" else "other work",
}
WAYS = [
    {"method": "local"},
    {"method": "mondrian"},
    {"method": "global"},
    {"method": "mondrian", "target": "ill"},
    {"method": "global", "target": "ill"},
]


def hierarchies(as_sets):
    found = {}
    for name, class_of in CLASSES.items():
        values = sorted({row[name] for row in ROWS})
        sets = {
            label: "{" + "|".join(value for value in values if class_of(value) == label) + "}"
            for label in map(class_of, values)
        }
        found[name] = [[v, sets[class_of(v)] if as_sets else class_of(v), "*"] for v in values]
    return found


def check(rows, labels):
    """Nothing hidden is named, and every cell still covers its own row's value."""
    text, raw = json.dumps([rows, labels]), table_of([ROWS[int(row["n"])] for row in rows])
    for name in QUASI:
        cells = table_of(rows)[name]
        hidden = {row[name] for row in ROWS} - {*cells.values, "cook", "pilot", "nurse"}
        hidden -= {value for value in hidden if value.endswith(("-01", "-30", "-31"))}
        assert not [value for value in hidden if value in text]
        cover = Cover.of(cells, raw[name], labels.get(name))
        assert cover.holds(cells.codes, raw[name].codes).all()


def saved(release, folder):
    release.save(folder / "out.csv", force=True)
    manifest = json.loads(Path(folder, "out.csv.release.json").read_text())
    return read_csv(folder / "out.csv"), manifest["labels"]


@pytest.mark.parametrize("as_sets", [False, True])
@pytest.mark.parametrize("way", WAYS, ids=str)
def test_own_labels_and_sets_name_nothing_hidden(way, as_sets, tmp_path):
    options = {"quasi": QUASI, "keep": "n,ill", "hierarchies": hierarchies(as_sets), **way}
    release = reticent.anonymize(table_of(ROWS[:200]), **options)
    check(*saved(release, tmp_path))
    again = reticent.replay(release.recipe, table_of(ROWS), previous=release, withhold="20%")
    check(*saved(again, tmp_path))


def test_out_of_core_too(tmp_path, monkeypatch):
    monkeypatch.setattr("reticent.engine.sources.outgrows", lambda *_: True)
    write_csv(tmp_path / "in.csv", ROWS)
    options = {"quasi": QUASI, "keep": "n", "hierarchies": hierarchies(False), "memory": "1GB"}
    release = reticent.anonymize(tmp_path / "in.csv", **options)
    assert type(release.data).__name__ == "LargeTable"
    check(*saved(release, tmp_path))


def test_labels_are_described_by_round_ends_a_prefix_or_common_values():
    options = {"method": "global", "suppress": 0, "hierarchies": hierarchies(False), "k": 3}
    labels = reticent.anonymize(table_of(ROWS), quasi=QUASI, **options).manifest.labels
    assert labels["born"]["born 1960-79"] == {"range": "[1960-01-01..1979-12-31]"}
    assert labels["pay"]["modest"] == {"range": "[20000..49999]"}
    assert labels["zip"] == {"east": {"values": [], "others": True}, "west": {"prefix": "941"}}
    assert labels["job"]["other work"] == {"values": ["cook", "pilot"], "others": True}


def test_a_category_that_became_rare_leaves_its_set():
    jobs = ["cook"] * 40 + ["pilot"] * 40 + ["spy"] * 3 + ["judge"] * 4
    first = reticent.anonymize(
        table_of([{"job": job} for job in jobs]), method="global", suppress=0
    )
    assert "spy" in str(first.data["job"].values)
    later = reticent.replay(first.recipe, table_of([{"job": job} for job in np.delete(jobs, 80)]))
    assert "spy" not in f"{later.data['job'].values} {later.manifest}"
