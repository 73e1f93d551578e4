"""Audits of releases in which people have several rows, and the exit code of a red verdict."""

import numpy as np
import pandas as pd
import pytest

import reticent


@pytest.fixture
def visits(tmp_path):
    rng = np.random.default_rng(3)
    who = np.repeat(np.arange(150), rng.integers(1, 8, 150))
    frame = pd.DataFrame(
        {
            "patient_id": [f"P{n:04}" for n in who],
            "age": rng.integers(20, 80, 150)[who],
            "sex": rng.choice(["F", "M"], 150)[who],
            "stay": rng.integers(1, 15, len(who)),
            "diagnosis": rng.choice(["flu", "gout", "asthma", "ulcer"], len(who)),
        }
    )
    frame.to_csv(tmp_path / "visits.csv", index=False)
    return frame


@pytest.mark.parametrize(
    "how",
    [
        "anonymize --quasi age,sex,stay --sensitive diagnosis",
        "anonymize --quasi age,sex --keep stay --sensitive diagnosis --method mondrian",
        "anonymize --quasi age,sex,stay --sensitive diagnosis --method global --entropy-l 2",
        "anonymize --quasi age,sex,stay --keep diagnosis --target diagnosis --method decompose",
        "anonymize --quasi age,sex,stay --sensitive diagnosis --t 0.3",
        "mask --columns age,stay --k 5",
    ],
)
def test_the_original_confirms_people_with_several_rows(cli, visits, how):
    output = "out" if "decompose" in how else "out.csv"
    assert cli(*how.split(), "visits.csv", "-o", output).code == 0
    assert cli("audit", output, "--json").json["guarantee_holds"] is None
    done = cli("audit", output, "--original", "visits.csv", "--json")
    assert done.json["guarantee_holds"] is True
    assert done.json["k"] >= 5


def test_five_rows_of_one_person_are_not_five_people():
    original = pd.DataFrame({"patient_id": [*"aaaaa", *"bcdef"], "age": [90] * 5 + [30] * 5})
    release = original[["age"]].sample(frac=1, random_state=0)
    found = reticent.audit(release, original=original, quasi="age", person="patient_id", k=5)
    assert (found.facts["guarantee_holds"], found.facts["k"]) == (False, 1)


def test_a_person_cannot_fill_a_seat_in_two_groups():
    """Three people fit each group, but the one who fits both has a single row."""
    original = pd.DataFrame({"patient_id": [*"aabcdde"], "age": [20, 20, 21, 30, 40, 40, 41]})
    original.loc[7] = ["e", 41]
    release = pd.DataFrame({"age": ["[20..30]", "[30..41]"] * 4})
    found = reticent.audit(release, original=original, quasi="age", person="patient_id", k=3)
    assert found.facts["guarantee_holds"] is None


def test_a_red_verdict_exits_1(cli, visits):
    people = visits.drop_duplicates("patient_id")
    people.to_csv("people.csv", index=False)
    done = cli("audit", "people.csv")
    assert (done.code, "Not safe to release" in done.out) == (1, True)
    assert cli("audit", "people.csv", "visits.csv", "--person", "patient_id").code == 1

    pd.DataFrame({"age": [30, 40] * 5, "diagnosis": ["flu", "gout"] * 5}).to_csv(
        "t.csv", index=False
    )
    words = "audit", "t.csv", "--quasi", "age", "--sensitive", "diagnosis", "--k", 5
    assert cli(*words).code == 1
    assert cli(*words, "--l", 1).code == 0
