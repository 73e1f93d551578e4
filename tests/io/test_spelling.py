from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reticent.core.errors import InputError


def lines(*columns, separator=";"):
    rows = [["id", *"xy"[: len(columns)]], *zip("abcdefgh", *columns, strict=False)]
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1,5", "-2", "", "NA"], ["1.5", "-2", "", "NA"]),
        (["1.234,56", "7"], ["1234.56", "7"]),
        (["1,234.56", "1,000"], ["1234.56", "1000"]),
        (["1.234.567", "1.000"], ["1234567", "1000"]),
        (["1 234,5", "12\u00a0000", "\u22123,25"], ["1234.5", "12000", "-3.25"]),
        (["1'234.5"], ["1234.5"]),
        (["(1,200.5)", "3-", "4"], ["-1200.5", "-3", "4"]),
        (["173 cm", "180cm", "165"], ["173", "180", "165"]),
        (["$1,200.50", "-$3"], ["1200.50", "-3"]),
        (["39.0", "", "100.0"], ["39", "", "100"]),
        (["\uff11\uff12", "a\u00a0b\u200b"], ["12", "a b"]),
        (["12,34,567"], ["1234567"]),
        (["0,125", "1,250"], ["0.125", "1.250"]),
        (["26/10/1973", "1/2/2003", "?"], ["1973-10-26", "2003-02-01", "?"]),
        (["10/26/1973", "1/2/2003", "2004-05-06"], ["1973-10-26", "2003-01-02", "2004-05-06"]),
        (["01.02.2003"], ["2003-02-01"]),
        (["2003/2/1"], ["2003-02-01"]),
        (
            ["1 Feb 2003", "March 2nd, 2004", "3. Mai 2005"],
            ["2003-02-01", "2004-03-02", "2005-05-03"],
        ),
        (["01FEB2003"], ["2003-02-01"]),
        (["2003-02-01 00:00:00", "2003-02-02T00:00:00.000"], ["2003-02-01", "2003-02-02"]),
        (
            ["2/21/2003 1:05 PM", "2/1/2003 12:00 AM"],
            ["2003-02-21 13:05:00", "2003-02-01 00:00:00"],
        ),
    ],
)
def test_numbers_and_dates_get_one_spelling(read, written, meant):
    assert read(lines(written))["x"].texts() == meant


@pytest.mark.parametrize(
    "written",
    [
        ["02139", "10001"],
        ["12345678901234567890", "12345678901234567891"],
        ["250.00", "250.0", "250"],
        ["1,2", "1,2,3"],
        ["555 123 456", "555 987 654"],
        ["10.0.0.1"],
        ["173 cm", "2 m"],
        ["428.0", "401.9"],
        ["45-67-89"],
        ["1,234", "[1..5]"],
    ],
)
def test_codes_stay_as_they_are(read, written):
    assert read(lines(written))["x"].texts() == written


@pytest.mark.parametrize(
    ("written", "setting", "meant"),
    [
        ("1,234", {"decimal": "comma"}, "1.234"),
        ("1,234", {"decimal": "point"}, "1234"),
        ("1.234", {"decimal": "comma"}, "1234"),
        ("01/02/2003", {"dates": "day-first"}, "2003-02-01"),
        ("01/02/2003", {"dates": "month-first"}, "2003-01-02"),
        ("01/02/2003", {"dates": "text"}, "01/02/2003"),
        ("26-Oct-29", {"years": 1930}, "2029-10-26"),
        ("26-Oct-30", {"years": 1930}, "1930-10-26"),
    ],
)
def test_what_is_ambiguous_is_asked(read, written, setting, meant):
    content = "Title\n\n" + lines(["", written])
    with pytest.raises(
        InputError, match=f"column 'x', line 5: .*`read='{next(iter(setting))}="
    ) as e:
        read(content)
    assert written not in str(e.value)
    assert read(content, **setting)["x"].texts() == ["", meant]


def test_a_stray_spelling_of_a_category_is_the_usual_one(read):
    table = read("status\n" + "married\nsingle\nf\nF\nF\n" * 4 + "MARRIED\nsingle.\n")
    assert table["status"].values == ["F", "married", "single"]
    assert table["status"].texts()[-2:] == ["married", "single"]
    assert "3 spellings" in table.notes[0]


@pytest.mark.parametrize(
    "values",
    [["AA", "Aa", "aa"], ["AABB", "AaBb", "aabb"], ["ABC1", "abc1"], ["*", "Other", "other"]],
)
def test_case_that_may_carry_meaning_is_kept(read, values):
    assert read("\n".join(["x", *values * 4]))["x"].values == values


def test_cells_can_be_left_as_they_are(read):
    assert read(lines(["1,5", "2 kg"], ["01/02/2003"] * 2), cells="as-is")["x"].texts()[0] == "1,5"


def test_other_columns_settle_a_doubt(read):
    assert read(lines(["1.234"], ["0,5"]))["x"].texts() == ["1234"]
    assert read(lines(["1,234"], ["0.5"]))["x"].texts() == ["1234"]
    assert read(lines(["01/02/2003"], ["12/31/2003"]))["x"].texts() == ["2003-01-02"]
    assert read(lines(["1.234"], separator=","))["x"].texts() == ["1.234"]


def test_a_setting_that_the_dates_contradict_is_refused(read):
    with pytest.raises(InputError, match="line 3: this date cannot be month-first"):
        read(lines(["01/02/2003", "31/01/2003"]), dates="month-first")


def test_a_mistyped_date_does_not_leave_the_others_unread(read):
    with pytest.raises(InputError, match=r"line 4: .* no real date"):
        read(lines(["26/10/1973", "01/02/2003", "31/02/2003"]))


@given(
    st.lists(st.dates(date(1000, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%m-%d-%Y", "%d.%m.%Y", "%d %B %Y", "%a, %b %d, %Y"]),
)
def test_dates_are_read_rightly_or_not_at_all(read, days, form):
    content = lines([day.strftime(form) for day in days])
    try:
        table = read(content)
    except InputError:
        assert all(day.day <= 12 for day in days)
    else:
        assert table["x"].texts() == [day.isoformat() for day in days]
