from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd
import pytest

import reticent
from tests.tables.generalize.by_hand import patients, read_csv, write_csv


def write_tables(without_visits):
    rows = patients(200, visits=3)
    people = {row["who"]: {n: row[n] for n in ("who", "age", "sex", "zip")} for row in rows}
    write_csv("people.csv", list(people.values()))
    visits = [row for row in rows if int(row["who"][1:]) >= without_visits]
    write_csv("visits.csv", [{n: row[n] for n in ("who", "job", "ill", "pain")} for row in visits])
    roles = ["--quasi", "age,sex,zip,job", "--sensitive", "ill", "--keep", "pain"]
    return ["people.csv", "visits.csv", "--person", "who", *roles]


def joined(folder):
    """Each person's set of cells on the join, and their visits."""
    visits = defaultdict(list)
    for row in read_csv(f"{folder}/visits.csv"):
        visits[row["who"]].append(row)
    people = read_csv(f"{folder}/people.csv")
    assert set(visits) <= {row["who"] for row in people}
    jobs = {who: frozenset(visit["job"] for visit in own) for who, own in visits.items()}
    return [((r["age"], r["sex"], r["zip"], jobs.get(r["who"])), visits[r["who"]]) for r in people]


@pytest.mark.parametrize("method", ["local", "global", "mondrian"])
def test_k_holds_on_the_join(cli, method):
    assert cli("anonymize", *write_tables(30), "-o", "out", "--method", method).code == 0
    people = joined("out")
    sizes = Counter(cells for cells, _ in people)
    assert min(sizes.values()) >= 5
    assert "w17" not in Path("out/people.csv").read_text()
    facts = cli("audit", "out/people.csv", "out/visits.csv", "--json").json
    assert facts["k"] == min(sizes.values())
    assert facts["checksum_matches"]
    trails = Counter((cells, *sorted(visit["pain"] for visit in own)) for cells, own in people)
    alone = sum(count == 1 for count in trails.values()) / len(people)
    assert facts["singled_out"]["by_kept"] == pytest.approx(alone)


def test_the_few_without_visits_are_suppressed_only_if_allowed(cli):
    words = write_tables(2)
    assert "--suppress 2" in cli("anonymize", *words, "-o", "out").err
    assert cli("anonymize", *words, "-o", "out", "--suppress", 2).code == 0
    assert len(joined("out")) == 198


def test_audit_catches_an_edit_and_raw_tables(cli):
    words = write_tables(0)
    cli("anonymize", *words, "-o", "out")
    assert cli("audit", "out").code == 0
    rows = read_csv("out/visits.csv")
    write_csv("out/visits.csv", [{**rows[0], "job": "z"}, *rows[1:]])
    edited = cli("audit", "out", "--json")
    assert (edited.code, edited.json["k"]) == (1, 1)
    assert cli("audit", *words[:4], "--k", 2).code == 1
    assert "did not write" in cli("anonymize", *words, "-o", "out", "--force").err


def test_frames_in_and_out(cli):
    write_tables(0)
    frames = {name: pd.read_csv(f"{name}.csv", dtype=str) for name in ("people", "visits")}
    release = reticent.anonymize(frames, person="who", sensitive="ill")
    join = release.tables["people"].merge(release.tables["visits"], on="who")
    assert len(join) == len(frames["visits"])
    assert release.audit().facts["k"] >= 5


def test_a_missing_link_is_explained(cli):
    words = write_tables(0)
    assert "--person" in cli("anonymize", *words[:2], "-o", "out").err
    assert (
        "visits has no column" in cli("anonymize", *words[:2], "--person", "age", "-o", "out").err
    )
