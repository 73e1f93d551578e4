"""What a sensitive column gets unless the steward says otherwise."""

from collections import Counter
from pathlib import Path

import pytest

import reticent
from tests.tables.generalize.by_hand import grouped, read_csv, rows_of, table_of, write_csv

#: Nearly everybody in ward C is ill, and few others are.
ROWS = [
    *(
        {"ward": "AB"[n % 2], "age": 20 + n % 10, "ill": "no" if n % 29 else "yes"}
        for n in range(600)
    ),
    *({"ward": "C", "age": 40, "ill": "yes" if n else "no"} for n in range(40)),
]


def highest_rise(rows, quasi, value_of=lambda row: row["ill"]):
    usual = Counter(map(value_of, rows))
    return max(
        count / len(group) - usual[value] / len(rows)
        for group in grouped(rows, quasi)
        for value, count in Counter(map(value_of, group)).items()
    )


def names(release):
    return [model["name"] for model in release.guarantee.terms["models"]][1:]


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("method", ["local", "mondrian", "global"])
def test_no_group_is_lopsided_by_default(method, large, monkeypatch, tmp_path):
    monkeypatch.setattr("reticent.engine.sources.outgrows", lambda *_: large)
    write_csv(tmp_path / "in.csv", ROWS)
    reticent.anonymize(tmp_path / "in.csv", sensitive="ill", method=method).save(tmp_path / "o.csv")
    assert highest_rise(read_csv(tmp_path / "o.csv"), ["ward", "age"]) <= 0.5


@pytest.mark.parametrize("large", [False, True])
def test_close_numbers_count_as_one_value(large, monkeypatch, tmp_path):
    monkeypatch.setattr("reticent.engine.sources.outgrows", lambda *_: large)
    pay = [20_000 + n * 97 % 60_000 for n in range(601)] + [70_001 + n for n in range(39)]
    write_csv(tmp_path / "in.csv", [{**r, "ill": p} for r, p in zip(ROWS, pay, strict=True)])
    release = reticent.anonymize(tmp_path / "in.csv", sensitive="ill")
    band = release.guarantee.terms["models"][-1]["band"]
    release.save(tmp_path / "o.csv")
    rows = read_csv(tmp_path / "o.csv")
    assert highest_rise(rows, ["ward", "age"], lambda row: int(row["ill"]) // band) <= 0.5


@pytest.mark.parametrize(
    ("options", "models"),
    [
        ({"entropy_l": 1.1}, ["entropy l-diversity", "share cap"]),
        ({"t": 0.6}, ["t-closeness", "distinct l-diversity"]),
        ({"beta": 2}, ["beta-likeness", "distinct l-diversity"]),
        ({"l": 1}, ["share cap"]),
        ({"t": 1}, ["distinct l-diversity"]),
        ({"l": 1, "t": 1}, []),
    ],
)
def test_naming_one_kind_of_model_keeps_the_other(options, models):
    assert names(reticent.anonymize(table_of(ROWS), sensitive="ill", **options)) == models


def test_audit_raises_the_concern_where_the_cap_is_off():
    def concerns(**options):
        release = reticent.anonymize(table_of(ROWS), sensitive="ill", **options)
        lopsided = highest_rise(rows_of(release.data), ["ward", "age"]) > 0.5
        return lopsided, "points likelier" in str(release.audit().facts["concerns"])

    assert (concerns(t=1), concerns()) == ((True, True), (False, False))


@pytest.mark.parametrize(
    ("line", "models"),
    [
        ("", ["distinct l-diversity"]),
        ("t = 0.6", ["t-closeness"]),
        ("t = 0.6\nl = 2", ["distinct l-diversity", "t-closeness"]),
        ('models = [{name = "t-closeness", column = "ill", t = 0.6}]', ["t-closeness"]),
    ],
)
def test_a_recipe_of_version_1_keeps_its_models(line, models, tmp_path):
    start = 'format = "reticent-recipe"\nversion = 1\ncommand = "anonymize"\n[options]\n'
    Path(tmp_path, "r.toml").write_text(f'{start}sensitive = ["ill"]\n{line}\n')
    assert names(reticent.replay(tmp_path / "r.toml", table_of(ROWS))) == models
