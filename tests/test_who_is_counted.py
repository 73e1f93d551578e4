"""Every command that counts people finds them alike, and says so beside its verdict."""

import random
from pathlib import Path

import pytest

COMMANDS = [
    "tabulate t.csv --rows sex --cols kind -o out.csv",
    "inspect t.csv",
    "anonymize t.csv -o out.csv",
    "audit t.csv",
    "mask t.csv -o out.csv --columns weight",
    "learn t.csv -o out.json --target kind --k 5",
    "perturb t.csv -o out.csv --columns weight --bounds weight=40:120 --epsilon 2",
    "synthesize t.csv -o out.csv --epsilon 20",
    "baskets anonymize t.csv --columns sex,kind -o out.csv",
    "baskets mine t.csv --columns sex,kind --support 10% --k 5",
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split(" t.csv")[0])
def test_the_person_is_found_and_named(cli, command):
    draw, lines = random.Random(0), ["Hospital No,sex,age,weight,kind"]
    for number in draw.sample(range(10_000, 99_999), 120):
        own = f"{number},{draw.choice('FM')},{draw.randint(20, 80)}"
        visits = range(draw.randint(1, 8))
        lines += [f"{own},{draw.uniform(50, 99):.1f},{draw.choice('abc')}" for _ in visits]
    Path("t.csv").write_text("\n".join(lines))

    def opening(*more):
        return " ".join(cli(*command.split(), *more).out.split("\n\n")[0].split())

    assert "120 people, told apart by Hospital No" in opening()
    force = ["--force"] if " -o " in command else []
    assert "taken for a different person's" in opening("--person", "none", *force)


def test_documents_are_counted_by_person_and_blank_ids_add_nobody(cli):
    owners = ["a1", "a1", "b2", "c3", "d4", ""]
    lines = [f"{who},A {40 + n}-year-old came in." for n, who in enumerate(owners)]
    Path("t.csv").write_text("\n".join(["patient_id,note", *lines]))
    words = ["text", "generalize", "t.csv", "--column", "note", "-o", "out.csv", "--k", "5"]
    assert "has 4 people" in cli(*words).err
    assert cli(*words, "--person", "none").code == 0


@pytest.mark.parametrize("named", [[], ["--person", "patient_id"]])
@pytest.mark.parametrize("visits", [1, 3])
def test_a_person_s_id_never_leaves_as_a_protected_column(cli, named, visits):
    lines = [f"{1000 + n},{20 + n % 50}" for n in range(200) for _ in range(visits)]
    Path("t.csv").write_text("\n".join(["patient_id,age", *lines]))
    words = ["anonymize", "t.csv", "-o", "out.csv", *named]
    assert "patient_id is the --person column" in cli(*words, "--sensitive", "patient_id").err
    assert not Path("out.csv").exists()
    assert cli(*words, "--quasi", "patient_id,age").code == (2 if named else 0)
    assert named or "\n1000," not in Path("out.csv").read_text()
