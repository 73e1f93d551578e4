import random

import pytest

import reticent
from reticent.io.table import Column
from reticent.privacy.roles import suggest_role
from tests.tables.generalize.by_hand import patients, table_of

draw = random.Random(0)


def word():
    return "".join(draw.choices("bdfgklmnprst", k=3) + draw.choices("aeiou", k=3))


@pytest.mark.parametrize(
    ("name", "make", "role"),
    [
        ("x", lambda n: f"{word()}@example.org", "identifier"),
        ("x", lambda n: f"000-12-{1000 + n % 9}", "identifier"),
        ("x", lambda n: f"+1 (202) 555-01{n % 50:02}", "identifier"),
        ("x", lambda n: f"{word().title()} {word().title()}", "identifier"),
        ("x", lambda n: f"{n % 40} {word()} Street", "identifier"),
        ("x", lambda n: f"AB{n * 37}", "identifier"),
        ("x", lambda n: n + 1, "identifier"),
        ("x", lambda n: draw.randrange(10**9, 10**10), "identifier"),
        ("PatientID", lambda n: n // 3, "identifier"),
        ("LAST_NAME", lambda n: "abcdefg"[n % 7], "identifier"),
        ("x", lambda n: " ".join(word() for _ in range(9)), "free text"),
        ("Comments", lambda n: ["ok", "late", "call"][n % 3], "free text"),
        ("x", lambda n: ["flu", "asthma", "lung cancer"][n % 3], "sensitive"),
        ("x", lambda n: ["E11.9", "I10.0", "J45.20"][n % 3], "sensitive"),
        ("annualIncome", lambda n: 1000 * (n % 70), "sensitive"),
        ("diagnosis_date", lambda n: f"2020-01-{n % 28 + 1:02}", "quasi-identifier"),
        ("x", lambda n: f"{1900 + n // 2}-0{n % 9 + 1}-11", "quasi-identifier"),
        ("x", lambda n: f"0{2000 + 7 * n}", "quasi-identifier"),
        ("x", lambda n: round(draw.gauss(70, 9), 3), "quasi-identifier"),
        (
            "x",
            lambda n: ["high school graduate with no degree at all", "none"][n % 2],
            "quasi-identifier",
        ),
        ("valid", lambda n: n % 2, "quasi-identifier"),
    ],
)
def test_roles_come_from_values_and_names(name, make, role):
    texts = [str(make(n)) for n in range(200)]
    suggestion = suggest_role(Column.from_texts(name, texts))
    assert suggestion.role == role
    assert not any(len(text) > 3 and text in suggestion.reason for text in texts)


def test_inspect_counts_unique_people_and_its_next_command_runs(cli, examples):
    facts = cli("inspect", examples / "patients.csv", "--json").json
    assert {c["name"]: c["type"] for c in facts["columns"]}["zip"] == "postcode"
    assert cli(*facts["next"].split()[1:]).code == 0

    rows = [{"patient_id": who, "age": age} for who, age in ["a1", "a1", "b2", "c2", "d3", "d2"]]
    facts = reticent.inspect(table_of(rows)).facts
    assert (facts["people"], facts["unique_share"]) == (4, 0.5)


@pytest.mark.parametrize(
    "keys",
    [
        lambda who, row: {"patient_id": who, "visit_id": row},
        lambda who, row: {"id": row, "email": f"{who}@example.org"},
        lambda who, row: {"mrn": who.upper() if row[-1] in "02468" else who},
        lambda who, row: {"first_name": who[:2], "surname": f"x{who[2:]}"},
    ],
)
def test_an_identifier_that_repeats_makes_k_count_people(keys):
    rows = patients(60, visits=8)
    table = table_of([{**keys(r["who"], r["row"]), "age": r["age"], "n": r["row"]} for r in rows])
    release = reticent.anonymize(table, quasi="age", keep="n")
    who, people = {row["row"]: row["who"] for row in rows}, {}
    for age, row in zip(release.data["age"].texts(), release.data["n"].texts(), strict=True):
        people.setdefault(age, set()).add(who[row])
    assert min(map(len, people.values())) >= 5


@pytest.mark.parametrize("method", ["local", "global", "mondrian"])
@pytest.mark.parametrize(
    ("name", "rare"),
    [
        ("remarks", ["MARK is the mayor"]),
        ("x", [f"MARK {n} came in with a neighbour again" for n in range(9)]),
        ("x", [f"MARK{n}@example.org" for n in range(3)] * 4),
        ("x", ["MARK One", "MARK Two", "MARK Two"]),
    ],
)
def test_a_few_personal_cells_in_a_plain_column_do_not_leave(method, name, rare):
    cells = [*rare, *(["none", "n.a."] * 100)]
    rows = [{"age": 20 + n % 40, name: cell} for n, cell in enumerate(cells)]
    release = reticent.anonymize(table_of(rows), method=method)
    assert "MARK" not in f"{[c.values for c in release.data.columns]} {release.manifest}"


def test_an_empty_key_column_does_not_make_everyone_one_person():
    rows = [{"patient_id": "", "age": row["age"]} for row in patients(40)]
    assert reticent.anonymize(table_of(rows)).facts["rows_out"] == 40
