"""Tables as people lay them out give the rows of the plain table, or a question."""

import csv
import datetime
import json
import random
from pathlib import Path

import openpyxl
import pandas
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.core.errors import InputError, UsageError
from reticent.io.settings import Settings, cell_by_cell
from reticent.io.spelling import durations
from reticent.io.tables import read_rows, read_sheets, read_table

HEADER = ["id", "region", "salary"]
PEOPLE = [[f"P{n}", "North" if n < 20 else "South", 1000 + n * n] for n in range(40)]
NORTH, SOUTH = (sum(row[2] for row in part) for part in (PEOPLE[:20], PEOPLE[20:]))
TOTAL, BLANK = NORTH + SOUTH, ["", "", ""]


def save(path, rows, merged=()):
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return path
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def cells(table):
    return [table.names, *map(list, zip(*(c.texts() for c in table.columns), strict=True))]


def as_text(rows):
    return [[str(cell) for cell in row] for row in rows]


@pytest.fixture(params=[".csv", ".xlsx"])
def read(request, tmp_path):
    return lambda rows, how=None: read_table(save(tmp_path / f"t{request.param}", rows), read=how)


def with_subtotals(north, south, *footer):
    return [*PEOPLE[:20], north, *PEOPLE[20:], south, *footer]


LAYOUTS = {
    "total and average": [*PEOPLE, ["Total", "", TOTAL], ["Average", "", TOTAL / 40]],
    "total and source": [*PEOPLE, ["Total", "", TOTAL], BLANK, ["Source: HR"]],
    "total of staff": [*PEOPLE, ["Total staff", 40, TOTAL]],
    "label beside the sum": [*PEOPLE, ["", "Summe:", f"{TOTAL:,}".replace(",", ".") + ",00 €"]],
    "no label": [*PEOPLE, ["", "", TOTAL]],
    "no label, then a mean": [*PEOPLE, ["", "", TOTAL], ["Mean", "", round(TOTAL / 40, 1)]],
    "footnotes": [*PEOPLE, ["* before tax"], ["Figures are as of the end of March"], ["A. Clerk"]],
    "a count of rows": [*PEOPLE, BLANK, ["(40 rows affected)"]],
    "Excel's subtotals": with_subtotals(
        ["", "North Total", NORTH], ["", "South Total", SOUTH], ["", "Grand Total", TOTAL]
    ),
    "subtotals in full rows": with_subtotals(
        ["Subtotal", "North", NORTH], ["Subtotal", "South", SOUTH]
    ),
    "subtotals with no label": with_subtotals(["", "", NORTH], ["", "", SOUTH], ["", "", TOTAL]),
    "total on top": [["Total", "", TOTAL], *PEOPLE],
    "Qualtrics": [
        ["Response ID", "Where do you work?", "What do you earn?"],
        [json.dumps({"ImportId": f"QID{n}"}) for n in range(3)],
        *PEOPLE,
    ],
    "questions": [["Staff number", "Where do you work?", "What do you earn?"], *PEOPLE],
    "questions and units": [
        ["Number", "Your region", "Salary before tax"],
        ["", "", "EUR"],
        *PEOPLE,
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_that_are_nobodys_are_skipped_and_noted(read, layout):
    table = read([HEADER, *LAYOUTS[layout]])
    assert cells(table) == as_text([HEADER, *PEOPLE])
    assert any(note.startswith("Skipped") for note in table.notes)


ONLY_PEOPLE = {
    "no id": [*PEOPLE, ["", "", 1234]],
    "only an id": [*PEOPLE, ["P40", "", ""]],
    "a region called Total": [
        [i, "Total" if n % 7 == 4 else r, s] for n, (i, r, s) in enumerate(PEOPLE)
    ],
    "one operation": [*PEOPLE[:9], ["P50", "Total knee replacement", 1500], *PEOPLE[9:]],
    "a last operation": [*PEOPLE, ["P50", "Total hip", 1500]],
    "Max": [*PEOPLE, ["Max", "North", 1500], ["Sum Lee", "South", 1600]],
    "refuses first": [["P50", "East", "refused"], *PEOPLE],
    "many without id": [["" if n % 3 == 2 else i, "", s] for n, (i, _, s) in enumerate(PEOPLE)],
}


@pytest.mark.parametrize("kind", ONLY_PEOPLE)
def test_people_who_look_like_totals_stay(read, kind):
    assert cells(read([HEADER, *ONLY_PEOPLE[kind]]))[1:] == as_text(ONLY_PEOPLE[kind])


@pytest.mark.parametrize("seed", range(20))
def test_sparse_tables_of_small_numbers_lose_no_row(tmp_path, seed):
    draw = random.Random(seed)
    rows = [
        [draw.choice([0, 0, 1, 2, ""] if draw.random() < 0.2 else [0, 1]) for _ in range(4)]
        for _ in range(draw.randint(5, 40))
    ]
    rows = [row for row in rows if row != [""] * 4]
    assert len(read_table(save(tmp_path / "t.csv", [list("abcd"), *rows]))) == len(rows)


def test_a_sum_that_does_not_add_up_is_a_question(read):
    rows = [HEADER, *PEOPLE, ["", "", TOTAL + 2500]]
    with pytest.raises(InputError, match=r"skip=42.*skip=none"):
        read(rows)
    assert (len(read(rows, "skip=42")), len(read(rows, "skip=none"))) == (40, 41)
    assert cells(read(rows, "skip=2-4,42"))[1:] == as_text(PEOPLE[3:])
    with pytest.raises(UsageError, match="lines such as"):
        read(rows, "skip=last")


def test_where_no_row_may_change_another_totals_are_never_guessed(read):
    rows = [HEADER, *PEOPLE, ["Total", "", TOTAL]]
    with pytest.raises(InputError, match="skip=42"):
        read(rows, cell_by_cell(None))
    assert len(read(rows, cell_by_cell("skip=42"))) == 40
    assert len(read(rows, cell_by_cell(None, ask=False))) == 41


def test_subtotals_are_found_far_down_a_long_file(tmp_path):
    people = [[f"P{n}", "North", n % 7] for n in range(11_000)]
    rows = [HEADER, *people, ["Subtotal", "", sum(row[2] for row in people)], *PEOPLE]
    assert len(read_table(save(tmp_path / "t.csv", rows))) == 11_040


def test_a_short_line_among_the_data_is_still_an_error(tmp_path):
    for rows in ([*PEOPLE[:5], ["P50", "North"], *PEOPLE[5:]], [*PEOPLE, ["P50", "North"]]):
        with pytest.raises(InputError, match="has 2 cells"):
            read_table(save(tmp_path / "t.csv", [HEADER, *rows]))


@pytest.mark.parametrize("layout", ["Excel's subtotals", "total and source", "Qualtrics"])
def test_a_file_in_blocks_loses_the_same_rows(tmp_path, layout):
    path = save(tmp_path / "t.csv", [HEADER, *LAYOUTS[layout]])
    sheets = list(read_sheets(path, Settings(), False, 200))
    assert len(sheets) > 1
    assert [text for sheet in sheets for text in sheet.columns[0].texts()] == [r[0] for r in PEOPLE]


PRESSURES = [[f"P{n}", 110 + n, 70 + n, 112 + n, 71 + n] for n in range(12)]


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        (
            "id,Before,,After,",
            ",sys,dia,sys,dia",
            "id,Before: sys,Before: dia,After: sys,After: dia",
        ),
        (
            ",Before,,After,",
            "id,sys,dia,sys,dia",
            "id,Before: sys,Before: dia,After: sys,After: dia",
        ),
        (
            "id,Age?,Rate us,,",
            ",Open-Ended Response,a,b,c",
            "id,Age?,Rate us: a,Rate us: b,Rate us: c",
        ),
    ],
)
def test_two_tiers_of_header_are_joined(read, upper, lower, names):
    table = read([upper.split(","), lower.split(","), *PRESSURES])
    assert cells(table) == as_text([names.split(","), *PRESSURES])


GROUPED = [["region", "age"], *[[{0: "North", 20: "South"}.get(n, ""), n] for n in range(45)]]
REGIONS = ["North"] * 20 + ["South"] * 20


def test_cells_merged_down_a_column_stand_in_each_row(tmp_path):
    path = save(tmp_path / "t.xlsx", [["Staff"], [], *GROUPED], ["A1:B1", "A4:A23", "A24:A43"])
    assert read_table(path)["region"].texts() == REGIONS + [""] * 5


def test_blanks_under_labels_are_a_question(read, tmp_path):
    with pytest.raises(InputError, match="fill=region"):
        read(GROUPED)
    assert read(GROUPED, "fill=Region")["region"].texts() == REGIONS + ["South"] * 5
    assert read(GROUPED, "fill=none")["region"].texts().count("") == 43
    sheets = read_sheets(save(tmp_path / "b.csv", GROUPED), Settings(fill=("region",)), False, 60)
    assert [text for sheet in sheets for text in sheet.columns[0].texts()][:40] == REGIONS


DAYS = [datetime.date(1985, 1, 1) + datetime.timedelta(97 * n) for n in range(30)]
ISO = [day.isoformat() for day in DAYS]


def column_of(read, name, values, how=None):
    return read([["n", name], *enumerate(values)], how)[name]


def test_eight_digits_are_dates_unless_they_are_codes(read):
    compact = [int(day.strftime("%Y%m%d")) for day in DAYS]
    assert column_of(read, "x", compact).texts() == ISO
    odd = column_of(read, "dob", [*compact, 19990230])
    assert (odd.kind, odd.texts()) == ("date", [*ISO, "19990230"])
    assert column_of(read, "student", range(20240101, 20240129)).kind == "number"
    assert column_of(read, "dob", compact, "dates=text").kind == "number"


@pytest.mark.parametrize(("days", "zero"), [("sas", "1960-01-01"), ("unix", "1970-01-01")])
def test_day_numbers_under_a_dates_name(read, days, zero):
    def counted(since):
        return [(day - datetime.date.fromisoformat(since)).days for day in DAYS]

    assert column_of(read, "BirthDate", counted("1899-12-30")).texts() == ISO
    with pytest.raises(InputError, match="days=excel"):
        column_of(read, "visit_date", counted(zero))
    assert column_of(read, "visit_date", counted(zero), f"days={days}").texts() == ISO
    for name, how in [("visit_date", "days=none"), ("sales_to_date", None), ("candidate", None)]:
        assert column_of(read, name, counted(zero), how).kind == "number"


def test_a_declared_date_is_read_from_each_cell_alone(read):
    how = cell_by_cell("days=excel", entries={"d": reticent.io.codebook.Entry(type="date")})
    assert column_of(read, "d", [19850101, 31048.5], how).texts() == [ISO[0], f"{ISO[0]} 12:00:00"]


HOURS, SPELLED = [1.5, 36, 24 * 60 + 1, 0], ["01:30:00", "36:00:00", "1441:00:00", "00:00:00"]


def test_durations_are_hours_in_workbooks_and_frames(tmp_path):
    stays = [datetime.timedelta(hours=hours) for hours in HOURS]
    rows = [["n", "stay"], *enumerate(stays), ["Total", sum(stays, datetime.timedelta())]]
    assert read_table(save(tmp_path / "t.xlsx", rows))["stay"].texts() == SPELLED
    frame = pandas.DataFrame({"age": range(20, 25), "stay": [*stays, None]})
    assert read_table(frame)["stay"].texts() == [*SPELLED, ""]
    released = reticent.anonymize(frame, quasi="age", keep="stay").table["stay"]
    assert sorted(released.dropna()) == sorted(stays)


@given(st.lists(st.integers(-(10**12), 10**12)), st.sampled_from(["s", "ms", "us", "ns"]))
def test_a_duration_comes_back_from_its_spelling(ticks, unit):
    array = pa.array(ticks, pa.duration(unit))
    assert durations.parse(durations.spell(array), array.type).equals(array)


def test_statas_floats_and_periods(tmp_path):
    months = pandas.to_datetime(["1959-10-01", "2020-04-01", None])
    frame = pandas.DataFrame({"bmi": [22.1, 0.1, None], "m": months, "q": months})
    frame.astype({"bmi": "float32"}).to_stata(
        tmp_path / "t.dta", write_index=False, convert_dates={"m": "tm", "q": "tq"}
    )
    assert cells(read_table(tmp_path / "t.dta"))[1:] == [
        ["22.1", "1959-10-01", "1959-10-01"],
        ["0.1", "2020-04-01", "2020-04-01"],
        ["", "", ""],
    ]


@pytest.mark.parametrize("form", ["jsonl", "parquet", "large", "frame"])
def test_a_nested_column_leaves_only_when_named(tmp_path, form):
    rows = [{"age": 20 + n % 30, "kin": [{"name": "Ann", "age": n % 2}]} for n in range(60)]
    source = frame = pandas.DataFrame(rows)
    if form == "jsonl":
        frame.to_json(source := tmp_path / "t.jsonl", orient="records", lines=True)
    elif form != "frame":
        frame.to_parquet(source := tmp_path / "t.parquet")
    options = {"memory": "1KB", "method": "global"} if form == "large" else {}
    for named in ({}, {"drop": "kin"}):
        assert reticent.anonymize(source, **named, **options).data.names == ["age"]
    assert json.loads(read_table(source)["kin"].texts()[1]) == rows[1]["kin"]


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1252", ["Tromsø", "Bodø"]),
        ("cp1252", ["Málaga", "Logroño"]),
        ("cp1250", ["Plzeň", "Děčín"]),
    ],
)
def test_a_short_hierarchy_in_an_old_encoding_fits_its_table(cli, encoding, towns):
    save(Path("t.csv"), [["town", "n"], *[[towns[n % 2], n] for n in range(8)]])
    Path("h").mkdir()
    Path("h/town.csv").write_text("".join(f"{town};Süd;*\n" for town in towns), encoding)
    done = cli("anonymize", "t.csv", "-o", "o.csv", "--quasi", "town", "--hierarchies", "h")
    assert done.code == 0, done.err
    assert read_table("o.csv")["town"].values == ["Süd"]
    assert encoding != "cp1252" or [row[0] for row in read_rows(Path("h/town.csv"))] == towns
