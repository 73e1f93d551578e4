import importlib
import json
import random
import re
from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path

import pyarrow as pa
import pytest

import reticent
from reticent.text.generalizing import label

CITIES = {"Boston": "East", "Philadelphia": "East", "Seattle": "West", "San Francisco": "West"}


def corpus(count=60):
    draw = random.Random(count)
    for n in range(count):
        age, city = draw.randint(20, 80), draw.choice(list(CITIES))
        day = date(2020, 1, 1) + timedelta(draw.randrange(700))
        text = f"A patient aged {age} who lives in {city} came on {day}, and on 2001-02-03."
        text = text if n % 7 else "A cough."
        yield {"text": text, "who": f"w{n // 3}", "truth": [age, city, str(day)]}


def shown(text):
    return dict(re.findall(r"\[(\w+): (.*?)\]", text))


def test_labels_are_true_shared_by_k_and_still_say_something():
    records = list(corpus())
    release = reticent.text_generalize(records, k=4)
    labels = list(map(shown, release.texts))
    assert (
        min(Counter(frozenset(own.items()) for own in labels).values()) == release.facts["k"] >= 4
    )
    assert min(sum(kind in own for own in labels) for kind in ("AGE", "DATE", "LOCATION")) > 10
    for own, record, text in zip(labels, records, release.texts, strict=True):
        age, city, day = record["truth"]
        ages, days = own.get("AGE", "0 to 99").split(" to "), own.get("DATE", day).split(" to ")
        assert int(ages[0]) <= age <= int(ages[-1]) and city in own.get("LOCATION", city)
        assert days[0] <= day and day[: len(days[-1])] <= days[-1]
        assert "2001" not in text


@pytest.mark.parametrize("linked", [False, True])
def test_k_counts_people(linked, tmp_path):
    records, options = list(corpus()), {"keep": "who"} if linked else {}
    release = reticent.text_generalize(records, k=3, person="who", **options)
    people = defaultdict(set)
    for record, text in zip(records, release.texts, strict=True):
        people[frozenset(shown(text).items())].add(record["who"])
    assert min(map(len, people.values())) >= 3
    release.save(tmp_path / "out.jsonl")
    assert reticent.audit(tmp_path / "out.jsonl").facts["guarantee_holds"] is (linked or None)


def test_places_follow_a_hierarchy_and_others_are_tagged():
    listed = {"place": [[city.upper(), coast] for city, coast in list(CITIES.items())[1:]]}
    release = reticent.text_generalize(list(corpus()), k=8, hierarchies=listed)
    places = {shown(text).get("LOCATION") for text in release.texts}
    assert {None} < places <= {None, "East", "West", *(row[0] for row in listed["place"])}


def test_text_that_looks_like_a_label_is_not_taken_for_one():
    release = reticent.text_generalize(["[DATE: soon] ok", "ok"], k=2)
    assert release.texts == ["[DATE] ok", "ok"]


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("[2020-01-01..2020-12-31]", "2020"),
        ("[2020-01-01..2020-06-30]", "2020-01 to 2020-06"),
        ("[2020-01-02..2020-02-29]", "2020-01-02 to 2020-02-29"),
    ],
)
def test_periods_read_plainly(cell, words):
    assert label("DATE", cell, {}) == f"[DATE: {words}]"


def test_too_few_documents_are_an_error():
    with pytest.raises(reticent.GuaranteeError, match="fewer than k"):
        reticent.text_generalize(["a", "b"])


def test_the_check_catches_a_method_that_blurs_too_little(monkeypatch):
    module = importlib.import_module("reticent.text.commands.generalize")
    weak = module.KAnonymity(1)
    monkeypatch.setattr(module, "KAnonymity", lambda _: weak)
    with pytest.raises(reticent.GuaranteeError, match="failed its check"):
        reticent.text_generalize(list(corpus()))


def test_audit_counts_again(cli, tmp_path):
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, corpus())))
    k = cli("text", "generalize", "in.jsonl", "-o", "out.csv", "--json").json["k"]
    assert cli("audit", "out.csv", "--k", k).code == 0
    assert cli("audit", "out.csv", "--k", k + 1).code == 1


def test_no_label_names_an_address_or_a_place_that_few_mention():
    places = ["12 Qwyrt Street"] * 4 + ["Reykjavik", "Boston", "Seattle"] + ["Boston"] * 3
    texts = reticent.text_generalize([f"She lives in {p}." for p in places], k=3).texts
    assert {shown(text).get("LOCATION") for text in texts} == {None, "Boston"}


@pytest.mark.parametrize("form", [list, pa.Table.from_pylist])
def test_an_identifier_that_repeats_makes_k_count_people(form):
    records = [
        {"patient_id": f"P{n // 5}", "text": f"She is aged {30 + n // 5}."} for n in range(30)
    ]
    release = reticent.text_generalize(form(records), k=3)
    people = defaultdict(set)
    for record, text in zip(records, release.texts, strict=True):
        people[text].add(record["patient_id"])
    assert min(map(len, people.values())) >= 3 and "patient_id" in repr(release)


def test_audit_counts_people_by_their_kept_file_names(cli):
    Path("in/notes").mkdir(parents=True)
    for name in ("a.txt", "a.md", "b.txt"):
        Path("in/notes", name).write_text("a cough")
    cli("text", "generalize", "in", "-o", "out", "--k", 2, "--person", "file", "--keep", "names")
    assert cli("audit", "out", "--json").json["k"] == 2
