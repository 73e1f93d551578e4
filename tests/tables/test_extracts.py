"""Health extracts: each table's own key, and event tables that stay useful."""

import random
from collections import Counter, defaultdict
from datetime import date, timedelta

import pytest

import reticent
from tests.tables.generalize.by_hand import grouped, rows_of, table_of

PERSON = "patients.Id,visits.PATIENT"
CODES = [f"E{10 + n}.{n % 7}" for n in range(24)]


def extract(people=120):
    draw, patients, visits, found = random.Random(0), [], [], []
    for number in range(people):
        born = date(1940, 1, 1) + timedelta(draw.randrange(20_000))
        patients.append({"Id": f"a{number}", "birth_date": born, "sex": draw.choice("FM")})
        for at, code in enumerate(CODES):
            if draw.random() < (0.9 if at < 5 else 0.2):
                day = date(2015, 1, 1) + timedelta(draw.randrange(3000))
                visits.append({"Id": len(visits) + 1, "PATIENT": f"a{number}", "START": day})
                found.append({"VISIT": len(visits), "CODE": code})
    return {"patients": patients, "visits": visits, "found": found}


def release_of(rows, **options):
    tables = {name: table_of(part) for name, part in rows.items()}
    return reticent.anonymize(
        tables, **{"person": PERSON, "link": "found.VISIT=visits.Id", **options}
    )


def parts(release):
    return {file[:-4]: rows_of(table) for file, table in release.data.tables.items()}


def test_events_keep_their_codes_and_intervals_and_people_their_birth_dates(tmp_path):
    rows = extract()
    release = release_of(rows)
    out = parts(release)
    days, codes = defaultdict(list), defaultdict(set)
    for visit, row in zip(rows["visits"], rows["found"], strict=True):
        days[visit["PATIENT"]].append(visit["START"].toordinal())
        codes[visit["PATIENT"]].add(row["CODE"])
    before = Counter(
        (tuple(sorted(day - min(days[who]) for day in days[who])), frozenset(codes[who]))
        for who in days
    )
    days, codes = defaultdict(list), defaultdict(set)
    for visit, row in zip(out["visits"], out["found"], strict=True):
        days[visit["PATIENT"]].append(int(visit["START"]))
        codes[row["PATIENT"]].add(row["CODE"])
    assert before == Counter((tuple(sorted(days[who])), frozenset(codes[who])) for who in days)

    groups = grouped(out["patients"], ["birth_date", "sex"])
    assert len(groups) >= 15
    for group in groups:
        assert len(group) >= 5
        assert set.intersection(*(codes[row["Id"]] for row in group)) <= set(CODES[:5])

    release.save(tmp_path / "study")
    assert reticent.audit(tmp_path / "study").facts["guarantee_holds"]
    lost = release.audit().facts["utility"]
    assert lost["found"]["columns"]["CODE"]["loss"] == 0
    assert 0 < lost["patients"]["columns"]["birth_date"]["loss"] < 0.3


def test_long_keys_are_followed_without_being_named():
    rows = extract(30)
    for visit, row in zip(rows["visits"], rows["found"], strict=True):
        visit["Id"] = row["VISIT"] = f"visit-{visit['Id']:06}"
    assert "PATIENT" in parts(release_of(rows, link=None))["found"][0]


def test_a_placeholder_date_does_not_give_the_index_date_away():
    rows = extract(30)
    rows["visits"][0]["START"] = "9999-12-31"
    days = [row["START"] for row in parts(release_of(rows))["visits"]]
    assert days.count("") == 1
    assert max(int(day) for day in days if day) < 3000


@pytest.mark.parametrize(
    ("options", "visit", "message"),
    [
        ({"link": None}, 1, "found has no column that tells the person"),
        ({"person": "patients.Id,visit.PATIENT"}, 1, "no table has a column"),
        ({}, 99_999, "row 1 of found has a VISIT that visits lacks"),
    ],
)
def test_a_table_that_cannot_be_linked_is_named(options, visit, message):
    rows = extract(30)
    rows["found"][0]["VISIT"] = visit
    with pytest.raises(reticent.ReticentError, match=message):
        release_of(rows, **options)
