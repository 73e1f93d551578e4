"""Top and bottom codes, bands, least levels and rounding; and hierarchies that codes imply."""

import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.privacy.cover import Cover
from tests.tables.generalize.by_hand import patients, read_csv, rows_of, table_of, write_csv

ROWS = patients(300)
SOURCE = {row["row"]: row for row in ROWS}
WAYS = [{"method": m} for m in ("local", "mondrian", "global", "suppress")] + [{"target": "ill"}]


@pytest.fixture(autouse=True, scope="module")
def brief_annealing():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reticent.tables.generalize.search.blanking.suppression._MOST_ROUNDS", 2)
        yield


def ends(cell):
    numbers = [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", cell)]
    low = -1e9 if cell == "*" or cell.startswith("<=") else numbers[0]
    return low, 1e9 if cell == "*" or cell.endswith("+") else numbers[-1]


def released(tmp_path, rows=ROWS, **options):
    write_csv(tmp_path / "in.csv", rows)
    reticent.anonymize(tmp_path / "in.csv", **options).save(tmp_path / "out.csv", force=True)
    return read_csv(tmp_path / "out.csv")


@pytest.mark.parametrize("way", WAYS, ids=str)
@settings(max_examples=8)
@given(
    top=st.sampled_from([None, 63, 70]),
    bottom=st.sampled_from([None, 20, 24]),
    width=st.sampled_from([None, 3, 10]),
    tenths=st.booleans(),
)
def test_cells_are_true_and_no_finer_than_asked(way, top, bottom, width, tenths):
    rows = (
        [{**r, "age": int(r["age"]) + n % 10 / 10} for n, r in enumerate(ROWS)] if tenths else ROWS
    )
    asked = {"top_code": top, "bottom_code": bottom, "bands": width}
    options = {option: {"age": x} for option, x in asked.items() if x}
    release = reticent.anonymize(table_of(rows), quasi="age,sex", keep="row,ill", **way, **options)
    ages, unit = {row["row"]: float(row["age"]) for row in rows}, 0.1 if tenths else 1
    for row in rows_of(release.data):
        low, high = ends(row["age"])
        assert low <= ages[row["row"]] <= high
        assert not top or (low <= top and (high < top or high == 1e9))
        assert not bottom or (high >= bottom and (low > bottom or low == -1e9))
        for edge in (low, high + unit) if width else ():
            edge = round(edge, 1)
            assert abs(edge) >= 1e9 or edge % width == 0 or edge in (top, (bottom or 0) + unit)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("action", ["quasi", "keep", "sensitive"])
def test_a_top_code_reads_the_same_everywhere(action, large, tmp_path, monkeypatch):
    monkeypatch.setattr("reticent.engine.sources.outgrows", lambda *_: large)
    named = {"quasi": ["sex"], "keep": ["row"], "sensitive": []}
    named[action].append("age")
    rows = released(tmp_path, **named, top_code="age=70", method="mondrian", k=3)
    assert {row["age"] for row in rows if int(SOURCE[row["row"]]["age"]) >= 70} == {"70+"}
    facts = reticent.audit(tmp_path / "out.csv", original=tmp_path / "in.csv").facts
    assert facts["guarantee_holds"] and "fit" not in str(facts["concerns"])


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("way", WAYS[:4], ids=str)
def test_a_least_level_holds_under_every_method(way, large, tmp_path, monkeypatch):
    monkeypatch.setattr("reticent.engine.sources.outgrows", lambda *_: large)
    rows = released(tmp_path, quasi="age,zip", least_level=["age=2", "zip=1"], k=2, **way)
    assert all(
        low % 10 == 0 and high % 10 == 9
        for low, high in (ends(r["age"]) for r in rows if r["age"] != "*")
    )
    assert all(row["zip"].endswith("*") for row in rows)


def test_own_labels_keep_their_words_and_get_true_meanings():
    tree = [[age, "young" if age < 50 else "old", "*"] for age in range(18, 81)]
    options = {"hierarchies": {"age": tree}, "least_level": "age=1", "top_code": "age=70"}
    release = reticent.anonymize(table_of(ROWS), quasi="age", keep="row", **options)
    raw = table_of([SOURCE[row] for row in release.data["row"].texts()])["age"]
    cover = Cover.of(release.data["age"], raw, release.manifest.labels["age"])
    assert release.data["age"].values == ["old", "young"]
    assert cover.holds(release.data["age"].codes, raw.codes).all()


def test_rounding_and_bands_outside_the_groups():
    rows = [{"sex": "F", "pay": pay, "hours": n} for n, pay in enumerate([149, 150, -20, "", 0.3])]
    options = {"keep": "pay,hours", "round": "pay=100", "bands": "hours=2", "k": 1}
    cells = {
        (r["pay"], r["hours"]) for r in rows_of(reticent.anonymize(table_of(rows), **options).data)
    }
    assert cells == {
        ("100", "[0..1]"),
        ("200", "[0..1]"),
        ("0", "[2..3]"),
        ("", "[2..3]"),
        ("0", "[4..5]"),
    }


def staff(chief=2_500_000):
    draw = random.Random(1)
    rows = [
        {"who": f"w{n}", "age": draw.randint(20, 65), "pay": draw.randint(45_000, 90_000)}
        for n in range(200)
    ]
    return [*rows, *({"who": "chief", "age": 58, "pay": chief + month} for month in range(6))]


@pytest.mark.parametrize("large", [False, True])
def test_k_people_share_the_top_of_a_column_with_an_extreme(large, tmp_path, monkeypatch):
    monkeypatch.setattr("reticent.engine.sources.outgrows", lambda *_: large)
    pay = sorted(int(r["pay"]) for r in released(tmp_path, staff(), sensitive="pay", person="who"))
    true = sorted(row["pay"] for row in staff())
    assert 6 + 4 <= pay.count(pay[-1]) <= 6 + 8 and pay[:190] == true[:190]
    manifest = json.loads(Path(tmp_path, "out.csv.release.json").read_text())
    assert manifest["labels"]["pay"] == {str(pay[-1]): {"from": pay[-1]}}


def test_the_default_code_spares_ordinary_columns_and_can_be_turned_off(tmp_path):
    def highest(rows, **options):
        return (
            reticent.anonymize(table_of(rows), sensitive="pay", **options).data["pay"].numbers.max()
        )

    assert highest(staff(95_000), person="who") == 95_005
    assert highest(staff(), person="who", top_code="pay=none") == 2_500_005
    start = 'format = "reticent-recipe"\nversion = 1\ncommand = "anonymize"\n[options]\n'
    Path(tmp_path, "r.toml").write_text(f'{start}sensitive = ["pay"]\nperson = "who"\n')
    assert reticent.replay(tmp_path / "r.toml", table_of(staff())).data["pay"].numbers.max() > 1e6


def test_a_replay_keeps_to_the_codes(tmp_path):
    options = {"sensitive": "pay", "person": "who", "bands": "age=5", "top_code": "age=60"}
    first = reticent.anonymize(table_of(staff()), **options)
    first.save_recipe(tmp_path / "r.toml")
    again = reticent.replay(tmp_path / "r.toml", table_of(staff()), previous=first)
    assert sorted(map(str, rows_of(again.data))) == sorted(map(str, rows_of(first.data)))


def test_a_classifier_learns_from_open_ends_and_applies_to_raw_rows():
    rows = [{"age": r["age"], "old": int(r["age"]) >= 70} for r in ROWS]
    release = reticent.anonymize(table_of(rows), keep="old", top_code="age=70", bands="age=10")
    assert reticent.learn(release, target="old", test=table_of(rows)).facts["accuracy"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top_code": "job=5"}, "is for numbers"),
        ({"top_code": "pain=5"}, "which is dropped"),
        ({"bands": "age=0"}, "above 0"),
        ({"top_code": "age=old"}, "a number, or none"),
        ({"top_code": "age=20", "bottom_code": "age=30"}, "must be below"),
        ({"round": "age=5"}, "must cover the true"),
        ({"least_level": "age=40"}, "go from 0 to"),
        ({"least_level": "pain=1"}, "no quasi-identifier"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(reticent.UsageError, match=message):
        reticent.anonymize(table_of(ROWS), quasi="age,job", **options)


@pytest.mark.parametrize("way", WAYS[:3], ids=str)
@pytest.mark.parametrize(
    ("make", "cell"),
    [
        (lambda d: f"{d.choice('EIJ')}{d.randrange(10, 14)}.{d.randrange(10)}", r"[EIJ]1\d?\*+"),
        (lambda d: f"{d.uniform(47, 48):.5f}, {d.uniform(-123, -122):.5f}", r"\[4\S+\] \[-12\S+\]"),
        (
            lambda d: f"POINT ({d.uniform(2, 3):.5f} {d.uniform(48, 49):.5f})",
            r"\[4\S+\] \[[123]\S+\]",
        ),
    ],
)
def test_diagnosis_codes_and_coordinates_have_hierarchies(way, make, cell):
    draw = random.Random(0)
    rows = [{"row": f"r{n}", "x": make(draw) if n % 40 else ""} for n in range(400)]
    release = reticent.anonymize(table_of(rows), quasi="x", keep="row", k=10, **way)
    cells, raw = (
        release.data["x"],
        table_of([rows[int(r[1:])] for r in release.data["row"].texts()]),
    )
    assert sum(bool(re.fullmatch(cell, text)) for text in cells.texts()) > 300
    cover = Cover.of(cells, raw["x"], release.manifest.labels.get("x"))
    assert cover.holds(cells.codes, raw["x"].codes).all() and cover.width[cells.codes].mean() < 100
