"""The person is found by how the other columns behave, whatever the header says."""

import csv
import random

import pytest

import reticent
from reticent.io.table import Table
from reticent.privacy.people import find_people
from reticent.privacy.roles import suggest_roles
from tests.engine.large_tables import TINY, limits  # noqa: F401


def table_of(rows):
    return Table.from_rows(list(rows[0]), [[str(cell) for cell in row.values()] for row in rows])


def person_of(rows, **options):
    table = table_of(rows)
    people = find_people(table, suggest_roles(table), **options)
    return people and people.columns


def panel(seed, people=120):
    draw, rows = random.Random(seed), []
    for number in draw.sample(range(1000, 9999), people):
        own = {"who": number, "sex": draw.choice("FM"), "age": draw.randint(20, 80)}
        own["height"] = draw.randint(150, 200)
        for wave in range(draw.randint(1, 8)):
            rows.append({**own, "wave": wave, "pulse": draw.randint(55, 110)})
    draw.shuffle(rows)
    return rows


def households(seed, waves=1):
    draw, rows = random.Random(seed), []
    for home in range(200):
        rooms = draw.randint(1, 6)
        for line in range(1, draw.randint(2, 7)):
            own = {"hh": home, "person_no": line, "sex": draw.choice("FM"), "rooms": rooms}
            own["age"] = draw.randint(0, 80)
            rows += [{**own, "wave": wave} for wave in range(waves)]
    return rows


def only(rows, **names):
    """The columns that are the values, under the names that are the keys."""
    return [{new: row[old] for new, old in names.items()} for row in rows]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("header", ["Hospital No", "v1", "Fall", "school"])
@pytest.mark.parametrize("others", [("sex", "age", "pulse"), ("sex", "wave", "height")])
def test_a_code_within_which_traits_stay_the_same_is_the_person(seed, header, others):
    rows = only(panel(seed), **{header: "who"}, **{name: name for name in others})
    assert person_of(rows) == [header]
    assert suggest_roles(table_of(rows))[header].role == "identifier"


def test_a_few_typing_errors_do_not_hide_the_person():
    rows = only(panel(0), x="who", sex="sex", age="age")
    for row in rows[:3]:
        row["sex"] = "F" if row["sex"] == "M" else "M"
    assert person_of(rows) == ["x"]


def test_a_small_trial_s_subjects_are_people():
    rows = [{"Subject": n, "time": hour, "level": n * hour} for n in range(6) for hour in range(11)]
    assert person_of(rows) == ["Subject"]
    with pytest.raises(reticent.UsageError, match="same Subject"):
        person_of([{"Subject": n % 6, "level": n * n % 7} for n in range(90)])


def test_a_header_that_would_leave_next_to_nobody_is_asked_about():
    draw = random.Random(0)
    rows = [{"persnum": 170 + n % 12, "age": draw.randint(18, 80)} for n in range(900)]
    with pytest.raises(reticent.UsageError, match="same persnum"):
        person_of(rows)


def test_a_visit_s_number_is_not_taken_for_the_person():
    rows = [{**row, "x": f"V{n:04}"} for n, row in enumerate(panel(1)) for _ in range(3)]
    assert person_of(only(rows, x="x", y="who", sex="sex", age="age")) == ["y"]


def test_doubt_is_a_question_that_either_answer_settles(cli, tmp_path):
    rows = only(panel(2), x="who", a="height", b="pulse")
    path = tmp_path / "t.csv"
    path.write_text("x,a,b\n" + "".join("{x},{a},{b}\n".format(**row) for row in rows))
    asked = cli("anonymize", path, "-o", tmp_path / "out.csv")
    assert asked.code == 2
    assert "--person x" in asked.err
    assert "--person none" in asked.err
    assert not (tmp_path / "out.csv").exists()
    assert cli("inspect", path).code == 0
    assert person_of(rows, person="x") == ["x"]
    assert person_of(rows, person="none") is None


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "make",
    [
        lambda draw, age: {"pid": draw.choice(["Democrat", "Republican", "Independent", "Other"])},
        lambda draw, age: {"pid": draw.randint(1, 7)},
        lambda draw, age: {"subject": draw.choice(["Maths", "English", "History"])},
        lambda draw, age: {"school_id": (s := draw.randrange(60)), "pupils": s * 37 % 101},
        lambda draw, age: {"x": (x := draw.randrange(90)), "band": x // 10, "square": x * x},
        lambda draw, age: {"x": age + 100, "group": age // 10},
    ],
)
def test_what_is_plainly_no_person_brings_no_question(seed, make):
    draw = random.Random(seed)
    ages = [draw.randint(18, 90) for _ in range(900)]
    assert person_of([{"sex": draw.choice("FM"), "age": n, **make(draw, n)} for n in ages]) is None


@pytest.mark.parametrize("seed", range(3))
def test_a_household_and_a_line_number_are_the_person_only_together(seed):
    assert person_of(households(seed)) is None
    assert sorted(person_of(households(seed, waves=3))) == ["hh", "person_no"]


@pytest.mark.usefixtures("limits")
@pytest.mark.parametrize("once", [False, True])
@pytest.mark.parametrize("memory", [None, "tiny"])
@pytest.mark.parametrize("method", ["local", "global", "mondrian"])
def test_groups_hold_k_known_people_and_blank_ids_add_nobody(method, memory, once, tmp_path):
    rows = list({row["who"]: row for row in panel(3, 400)}.values()) if once else panel(3)
    for row in rows[::9]:
        row["who"] = ""
    path = tmp_path / "t.csv"
    lines = (f"{r['who']},{r['sex']},{r['age']},{r['pulse'] % 3},{n}\n" for n, r in enumerate(rows))
    path.write_text("Hospital No,sex,age,ill,n\n" + "".join(lines))
    options = {"quasi": "sex,age", "sensitive": "ill", "keep": "n", "method": method}
    options["person"] = "Hospital No" if once else None
    release = reticent.anonymize(path, memory=memory and TINY, **options)
    release.save(tmp_path / "out.csv")
    groups = {}
    for line in csv.DictReader((tmp_path / "out.csv").open()):
        if who := rows[int(line["n"])]["who"]:
            groups.setdefault((line["sex"], line["age"]), set()).add((who, line["ill"]))
        else:
            groups.setdefault((line["sex"], line["age"]), set())
    assert min(len({who for who, _ in group}) for group in groups.values()) >= 5
    assert min(len({ill for _, ill in group}) for group in groups.values()) >= 2
    assert "blank id" in release.findings.counted
    assert method == "global" or release.facts["rows_out"] == len(rows)
