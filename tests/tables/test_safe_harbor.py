"""Safe Harbor keeps only what is shown to be harmless, and no row implies an age over 89."""

import csv
import random

import pytest

import reticent
from tests.engine.large_tables import TINY, limits  # noqa: F401
from tests.tables.generalize.by_hand import rows_of, table_of


def released(name, cells, **options):
    rows = [{name: cell, "sex": "mf"[n % 2]} for n, cell in enumerate(cells * 12)]
    return reticent.anonymize(table_of(rows), safe_harbor=True, k=1, **options).data


UNPROVEN = [
    ["Tensas", "Cameron"],
    ["Hillside School", "Corner Bakery"],
    ["Springfield", "Boston", "Salem"],
    ["BG1", "BG2"],
    ["2/26", "3/14"],
    ["Q3", "Q4"],
    ["Monday", "Friday"],
    ["44364", "44365"],
    ["22450", "22461"],
    ["42.3601", "42.4105"],
    ["yes", "no", "ask Okafor"],
]


@pytest.mark.parametrize("cells", UNPROVEN)
def test_what_is_not_shown_harmless_is_dropped_unless_named(cells):
    assert released("x", cells).names == ["sex"]
    assert released("x", cells, keep="x").names == ["x", "sex"]


@pytest.mark.parametrize("cells", [["2021-W08", "2021-W09"], ["2021-Q3", "Q4 2021"], ["Ann Lee"]])
def test_weeks_quarters_and_names_cannot_be_named(cells):
    with pytest.raises(reticent.UsageError, match="must remove x"):
        released("x", cells, keep="x")


@pytest.mark.parametrize(
    "cells",
    [
        ["Never married", "Divorced"],
        ["Ohio", "New York", "Texas"],
        ["White", "Black", "Asian"],
        ["IIa", "IIb", "IV"],
        ["<=50K", ">50K"],
        ["120", "135"],
        ["36.6", "38.25"],
        ["2019", "2020"],
    ],
)
def test_categories_measurements_and_years_stay(cells):
    assert set(released("x", cells)["x"].values) == set(cells)


def test_an_age_in_months_is_pooled_from_ninety_years():
    assert set(released("age_months", ["95", "1079", "1100"])["age_months"].values) == {
        *("95", "1079", "1080+")
    }


def test_a_later_year_is_pooled_just_where_it_shows_an_age_over_89():
    rows = [
        {"age": age, "enrolled": "2010-03-20", "died": f"{year}-05-20"}
        for age, year in [(85, 2014), (85, 2015), (60, 2024), (93, 2010), (93, 2011)]
    ]
    found = rows_of(reticent.anonymize(table_of(rows), safe_harbor=True, k=1).data)
    assert sorted((row["age"], row["enrolled"], row["died"]) for row in found) == [
        ("60", "2010", "2024"),
        ("85", "2010", "2014"),
        ("85", "2010", "at 90+"),
        ("90+", "2010", "2010"),
        ("90+", "2010", "at 90+"),
    ]


@pytest.mark.usefixtures("limits")
@pytest.mark.parametrize("memory", [None, TINY])
@pytest.mark.parametrize("visits", [1, 3])
def test_no_person_s_rows_imply_an_age_over_89(memory, visits, tmp_path):
    draw, lines, people = random.Random(0), [], []
    for person in range(300):
        age, first = draw.randint(70, 89), draw.randint(2005, 2010)
        for visit in range(visits):
            year = first + 4 * visit
            left = year + draw.randrange(9)
            lines.append(f"{person},{age},{year}-03-20,{left}-05-20,{len(people)}.5\n")
            people.append((age, first))
    (tmp_path / "t.csv").write_text("patient_id,age,seen,left,score\n" + "".join(lines))
    options = {"quasi": "age,seen,left", "keep": "score", "k": 1, "memory": memory}
    reticent.anonymize(tmp_path / "t.csv", safe_harbor=True, **options).save(tmp_path / "out.csv")
    ages = [
        age + int(row[name]) - first
        for row in csv.DictReader((tmp_path / "out.csv").open())
        for age, first in [people[int(float(row["score"]))]]
        for name in ("seen", "left")
        if row[name].isdigit()
    ]
    assert max(ages) == 89


@pytest.mark.parametrize(
    ("header", "in_a_year"),
    [
        ("followup_years", 1),
        ("futime", 1),
        ("futime", 12),
        ("time", 365),
        ("OS_MONTHS", 12),
        ("Survival (weeks)", 52),
        ("days_to_death", 365),
    ],
)
def test_follow_up_is_pooled_just_where_it_shows_an_age_over_89(header, in_a_year):
    cases = [(85, 4, False), (85, 5, True), (60, 29, False), (93, 0, False), (93, 1, True)]
    rows = [
        {"age": age, header: years * in_a_year, "score": f"{n}.5"}
        for n, (age, years, _) in enumerate(cases)
    ]
    options = {"quasi": "age", "keep": [header, "score"], "k": 1}
    found = rows_of(reticent.anonymize(table_of(rows), safe_harbor=True, **options).data)
    assert [row[header] for row in sorted(found, key=lambda row: row["score"])] == [
        "at 90+" if pooled else str(years * in_a_year) for _, years, pooled in cases
    ]


@pytest.mark.parametrize(
    ("odd", "shown"),
    [("999", set()), ("99", set()), ("120", set()), (">10", set()), ("lost", {"lost"})],
)
def test_an_odd_cell_does_not_let_long_follow_up_pass(odd, shown):
    rows = [{"age": 85, "futime": cell} for cell in [*["1", "3", "7", "12"] * 10, odd, odd]]
    release = reticent.anonymize(table_of(rows), safe_harbor=True, k=1, quasi="age", keep="futime")
    assert set(release.data["futime"].values) == {"1", "3", "at 90+", *shown}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("reaction_time", ["12", "30"]),
        ("protime", ["12", "14"]),
        ("followup_weight", ["70", "81"]),
        ("survival", ["0", "1"]),
    ],
)
def test_other_numbers_do_not_add_to_an_age(header, cells):
    rows = [{"age": 89, header: cell} for cell in cells]
    release = reticent.anonymize(table_of(rows), safe_harbor=True, k=1, quasi="age", keep=header)
    assert set(release.data[header].values) == set(cells)


@pytest.mark.usefixtures("limits")
@pytest.mark.parametrize("memory", [None, TINY])
def test_follow_up_adds_to_the_age_in_a_person_s_other_row(memory, tmp_path):
    draw, lines, ages = random.Random(0), [], []
    for person in range(300):
        age = draw.randint(70, 89)
        for shown in (age, ""):
            lines.append(f"{person},{shown},{draw.randrange(9)},{len(ages)}.5\n")
            ages.append(age)
    (tmp_path / "t.csv").write_text("patient_id,age,futime,score\n" + "".join(lines))
    options = {"quasi": "age", "keep": "futime,score", "k": 1, "memory": memory}
    reticent.anonymize(tmp_path / "t.csv", safe_harbor=True, **options).save(tmp_path / "out.csv")
    rows = [row for row in csv.DictReader((tmp_path / "out.csv").open()) if row["futime"].isdigit()]
    assert max(ages[int(float(row["score"]))] + int(row["futime"]) for row in rows) == 89
