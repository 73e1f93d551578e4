"""Values that few people hold, and words that stray into columns of numbers or dates."""

import pytest

import reticent
from reticent.io.tables import read_table
from tests.tables.generalize.by_hand import grouped, patients, rows_of, table_of


def cells_and_labels(release):
    return f"{rows_of(release.data)} {release.manifest.labels}"


def test_many_rows_of_one_person_do_not_make_a_category_common():
    rows = [{"who": f"w{n}", "job": ["cook", "pilot", "nurse"][n % 3]} for n in range(30)]
    rows += [{"who": "one", "job": "astronaut"}] * 4
    release = reticent.anonymize(table_of(rows), person="who")
    assert "astronaut" not in cells_and_labels(release)


def telling_jobs():
    jobs = [["cook", "pilot", f"rare{n}"][n % 3] for n in range(150)]
    return [{"job": job, "ill": "abc"[n % 3]} for n, job in enumerate(jobs)]


@pytest.mark.parametrize("method", ["mondrian", "global"])
def test_a_target_s_sets_name_no_rare_category_and_still_cover_it(method):
    table = table_of(telling_jobs())
    release = reticent.anonymize(table, quasi="job", keep="ill", target="ill", method=method)
    assert "rare" not in cells_and_labels(release)
    assert release.manifest.labels == {"job": {"[set 1]": {"values": [], "others": True}}}
    loss = release.audit().facts["utility"]["columns"]["job"]["loss"]
    assert loss == pytest.approx(49 / 51 / 3)
    assert reticent.replay(release.recipe, table, previous=release).facts["rows_out"] == 150


def test_a_new_category_stops_a_replay_though_an_earlier_cell_covers_it():
    rows = telling_jobs()
    release = reticent.anonymize(table_of(rows), quasi="job", keep="ill", target="ill")
    with pytest.raises(reticent.InputError, match="data row 151"):
        reticent.replay(release.recipe, table_of([*rows, {"job": "new", "ill": "c"}]))


def test_ranges_cover_the_numbers_among_words():
    rows = [{**r, "age": r["age"] if n % 20 else "refused"} for n, r in enumerate(patients(200))]
    release = reticent.anonymize(table_of(rows), quasi="age,sex", sensitive="ill")
    assert not any("fit no original" in text for text in release.audit().facts["concerns"])
    again = reticent.replay(release.recipe, table_of(rows), previous=release)
    assert sorted(again.data["age"].texts()) == sorted(release.data["age"].texts())


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("admitted", ["2020-01-03", "unknown"]),
        ("admitted", ["26/10/1973", "unknown"]),
        ("admitted", ["2020-01", "2020-02"]),
        ("admitted", ["Jan 2020", "March 2021"]),
        ("admitted", ["20200103", "20200105"]),
        ("born", ["1920", "refused"]),
        ("birthdate", ["7305", "7306"]),
        ("status", ["none"] * 9 + ["a", "b", "c", "ask ann@example.org"]),
    ],
)
def test_safe_harbor_drops_what_it_cannot_coarsen(name, cells):
    rows = [{name: cell, "stage": ["1.2", "marital 2"][n % 2]} for n, cell in enumerate(cells * 9)]
    assert reticent.anonymize(table_of(rows), safe_harbor=True, k=1).data.names == ["stage"]


def test_safe_harbor_never_keeps_the_person_column():
    rows = [{"w": n % 9, "sex": "mf"[n % 2]} for n in range(30)]
    with pytest.raises(reticent.UsageError, match="must remove w"):
        reticent.anonymize(table_of(rows), safe_harbor=True, person="w", keep="w")


def test_guarding_does_not_switch_the_default_diversity_off():
    rows = [{"age": 20 + n // 10, "ill": "ab"[n // 10 % 2], "level": ""} for n in range(60)]
    release = reticent.anonymize(table_of(rows), sensitive="ill", own_level="level")
    for group in grouped(rows_of(release.data), ["age"]):
        assert {row["ill"] for row in group} == {"a", "b"}


@pytest.mark.parametrize("spell", [str.lower, str.upper])
@pytest.mark.parametrize("age", [20, 21, 22])
def test_neither_newcomers_nor_spelling_hide_someone_from_the_comparison(age, spell):
    def table(*rows):
        return table_of([{"age": age, "ill": ill} for age, ill in rows])

    levels = {"age": [[n, "*"] for n in range(20, 24)]}
    options = {"k": 2, "sensitive": "ill", "method": "mondrian", "hierarchies": levels}
    first = reticent.anonymize(table((age, "a"), (23, "b")), **options)
    # One of this age was in a group of a and b, so a group of a and c would give them away.
    later = [(n, spell(ill)) for n in range(20, 24) for ill in ("aac" if n == age else "ab")]
    second = reticent.replay(first.recipe, table(*later), previous=first, withhold="99%")
    for group in grouped(rows_of(second.data), ["age"]):
        assert {row["ill"].lower() for row in group} != {"a", "c"}


def test_a_released_workbook_gives_its_dates_back(tmp_path):
    rows = [{"age": n % 3, "seen": f"2020-01-{n + 10}"} for n in range(18)]
    release = reticent.anonymize(table_of(rows), quasi="age", keep="seen")
    release.save(tmp_path / "out.xlsx")
    assert rows_of(read_table(tmp_path / "out.xlsx")) == rows_of(release.data)
