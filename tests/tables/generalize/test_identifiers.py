"""Pseudonyms, shifted dates, Safe Harbor, and each person's own demands."""

import datetime
import hmac
import json
import stat
from collections import Counter

import pytest

import reticent
from tests.tables.generalize.by_hand import ILLNESSES, grouped, patients, rows_of, table_of

QUASI = ["age", "sex", "zip", "job"]
methods = pytest.mark.parametrize("method", ["local", "global", "mondrian"])


def released(rows, **options):
    return {row["row"]: row for row in rows_of(reticent.anonymize(table_of(rows), **options).data)}


def test_pseudonyms_are_keyed_and_the_same_in_every_file(tmp_path):
    key, rows = tmp_path / "key", patients(30)
    options = {"quasi": "age", "keep": "row"}
    one = released(rows, pseudonymize="who", key=key, **options)
    renamed = [{"owner": row["who"].upper(), "age": 1, "row": row["row"]} for row in rows]
    other = released(renamed, pseudonymize="owner", key=key, **options)
    assert {r: row["who"] for r, row in one.items()} == {
        r: row["owner"] for r, row in other.items()
    }
    secret = bytes.fromhex(json.loads(key.read_text())["secret"])
    assert one["r3"]["who"] == "p" + hmac.digest(secret, b"pseudonym\0w3", "sha256").hex()[:24]
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert released(rows, pseudonymize="who", key=tmp_path / "new", **options)["r3"] != one["r3"]


@methods
def test_rows_that_a_pseudonym_links_share_a_group_and_leave_together(method, tmp_path):
    rows = patients(150, visits=4)
    options = {"quasi": QUASI, "keep": "row", "sensitive": "ill", "suppress": "10%"}
    out = released(rows, pseudonymize="who", key=tmp_path / "k", method=method, **options)
    for own in grouped(rows, ["who"]):
        cells = {str([out.get(row["row"], {}).get(name) for name in QUASI]) for row in own}
        assert len(cells) == 1
    assert all(len({row["who"] for row in group}) >= 5 for group in grouped(out.values(), QUASI))


def test_each_person_s_dates_move_alike(tmp_path):
    rows = patients(80, visits=3)
    for n, row in enumerate(rows):
        row["seen"] = f"{datetime.date(2024, 1, 1) + datetime.timedelta(n)} 08:15:00"
    options = {"quasi": "sex", "keep": "row", "person": "who", "key": tmp_path / "k"}
    out = released(rows, shift_dates="seen", max_shift=10, **options)
    parse = datetime.datetime.fromisoformat
    shifts = {(r["who"], parse(out[r["row"]]["seen"]) - parse(r["seen"])) for r in rows}
    assert len(shifts) == 80
    assert {shift for _, shift in shifts} <= {datetime.timedelta(n) for n in range(-10, 11) if n}
    assert len({shift for _, shift in shifts}) > 10
    assert out == released(rows, shift_dates="seen", max_shift=10, **options)


def harbor_rows():
    zips, ages = ["02134", "03601", "2139", "90210-1234", "SW1A 1AA"], [34, 89, 90, 104, 7]
    born = ["1990-05-06", "1960-02-03", "1921-01-01", "1915-07-07", "2020-12-31"]
    return [
        {"row": n, "zip": z, "age": a, "born": b, "city": "abc"[n % 3], "email": f"{n}@example.org"}
        for n, (z, a, b) in enumerate(zip(zips, ages, born, strict=True))
    ]


@pytest.mark.parametrize("action", ["quasi", "keep"])
def test_safe_harbor(action):
    options = {"safe_harbor": True, "k": 1, action: "zip,age,born"}
    rows = rows_of(reticent.anonymize(table_of(harbor_rows()), **options).data)
    old = f"<={datetime.date.today().year - 90}"
    assert sorted(tuple(row.values()) for row in rows) == [
        ("000", "7", "2020"),
        ("000", "89", "1960"),
        ("021", "34", "1990"),
        ("021", "90+", old),
        ("902", "90+", old),
    ]


def test_safe_harbor_keeps_ranges_below_the_pooled_ages():
    rows = [{"age": 60 + n % 45, "n": n} for n in range(300)]
    cells = reticent.anonymize(table_of(rows), quasi="age", safe_harbor=True, k=20).data["age"]
    assert Counter(cells.texts())["90+"] == sum(row["age"] > 89 for row in rows)
    assert "[60..64]" in cells.values


@pytest.mark.parametrize(
    "options",
    [{"pseudonymize": "email"}, {"shift_dates": "born"}, {"keep": "city"}, {"quasi": "email"}],
)
def test_safe_harbor_refuses_what_it_forbids(options, tmp_path):
    key = tmp_path / "k" if "pseudonymize" in options else None
    with pytest.raises(reticent.UsageError, match="`safe_harbor"):
        reticent.anonymize(table_of(harbor_rows()), safe_harbor=True, key=key, **options)


@methods
def test_each_person_gets_their_own_k(method):
    rows = [{**row, "wish": {0: 40, 1: ""}.get(n % 50, 2)} for n, row in enumerate(patients(300))]
    out = released(rows, quasi=QUASI, keep="row", own_k="wish", k=2, method=method)
    size = {row["row"]: len(group) for group in grouped(out.values(), QUASI) for row in group}
    assert all(size.get(row["row"], 99) >= (row["wish"] or 2) for row in rows)
    assert "wish" not in out["r2"]
    assert method == "global" or min(size.values()) < 10


@methods
def test_each_person_s_guarded_class_stays_uncertain(method):
    kind = {row[0]: row[1] for row in ILLNESSES}
    rows = [{**row, "guard": 1 if kind[row["ill"]] == "grave" else ""} for row in patients(300)]
    options = {"sensitive": "ill", "own_level": "guard", "hierarchies": {"ill": ILLNESSES}}
    out = released(rows, quasi=QUASI, keep="row", method=method, **options)
    groups = grouped(out.values(), QUASI)
    assert len(groups) > 5
    assert all(2 * sum(kind[row["ill"]] == "grave" for row in g) <= len(g) for g in groups)
    assert "guard" not in next(iter(out.values()))


def test_own_demands_are_checked_and_never_released():
    table = table_of([{**row, "wish": 2.5, "k2": 2} for row in patients(20)])
    with pytest.raises(reticent.UsageError, match="whole numbers"):
        reticent.anonymize(table, own_k="wish")
    with pytest.raises(reticent.UsageError, match="never released"):
        reticent.anonymize(table, own_k="k2", keep="k2")


@pytest.mark.parametrize(
    ("command", "option"), [(reticent.anonymize, "quasi"), (reticent.mask, "columns")]
)
def test_releases_under_one_seed_and_key_do_not_share_their_order(command, option, tmp_path):
    def order(column):
        options = {option: column, "keep": "row", "seed": 1, "key": tmp_path / "key"}
        return command(table_of(patients(60)), **options).data["row"].texts()

    assert order("age") == order("age")
    assert sum(a == b for a, b in zip(order("age"), order("job"), strict=True)) < 10


def test_a_placeholder_date_does_not_show_the_shift():
    ends = ["9999-12-31", "0001-01-01", "1900-01-01", "2020-05-05", "2020-05-05"]
    rows = [{"who": f"w{n}", "row": f"r{n}", "end": end} for n, end in enumerate(ends)]
    out = released(rows, person="who", keep="row", shift_dates="end")
    assert [out[row["row"]]["end"] == row["end"] for row in rows] == [True] * 3 + [False] * 2
