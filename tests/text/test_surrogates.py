import pickle
import re
from datetime import date, timedelta

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.text.dates import read_date
from reticent.text.finding import KINDS, Finding
from reticent.text.io.document import Document
from reticent.text.io.edits import edited
from reticent.text.replacing import Redactor
from reticent.text.scan import scan
from reticent.text.surrogates import Surrogates


def surrogate(text, kind, key=b"key"):
    return Surrogates(key, 365, None).edits(text, [Finding(0, len(text), kind, 1, "")], "ann")[0][2]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2021-03-04", "2021-04-03"),
        ("20210304", "20210403"),
        ("2021-03-04T10:30:00Z", "2021-04-03T10:30:00Z"),
        ("March 1st, 2021", "March 31st, 2021"),
        ("12TH of DEC. 2020", "11TH of JAN. 2021"),
        ("Tue 2 Feb '21", "Thu 4 Mar '21"),
        ("3/14/21", "4/13/21"),
        ("14/03/2021", "13/04/2021"),
        ("04.03.2021", "03.04.2021"),
        ("05-may-2021", "04-jun-2021"),
        ("5. Februar 2021", "7. März 2021"),
        ("Sept 2019", "Oct 2019"),
        ("07/2019", "08/2019"),
        ("June 5", "July 5"),
        ("1999", "2000"),
        ("Monday", "Wednesday"),
        ("1900-01-01", None),
    ],
)
def test_a_date_moves_in_its_own_spelling(old, new):
    assert read_date(old, None).shifted(30) == new


@pytest.mark.parametrize(
    "text", ["03/04/2021", "3 to 5 March 2020", "two weeks", "31 June 2020", "2019-2020", "12", ""]
)
def test_what_is_not_one_certain_date_is_not_guessed(text):
    assert read_date(text, None) is None


@given(
    st.dates(date(1901, 1, 1), date(2090, 1, 1)),
    st.integers(-365, 365).filter(bool),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%A, %d %B %Y", "%d-%b-%Y", "%Y%m%d"]),
)
def test_shifts_agree_with_the_calendar(day, days, spelling):
    moved = read_date(day.strftime(spelling), "day-first").shifted(days)
    assert read_date(moved, "day-first").when == day + timedelta(days)


@given(st.text(min_size=1, max_size=20) | st.from_regex(r"[0-9A-Za-z/. -]{1,12}", fullmatch=True))
def test_no_surrogate_is_its_original(text):
    for kind in KINDS:
        assert surrogate(text, kind).casefold() != text.casefold()


def test_a_name_keeps_its_form_and_stays_one_person():
    first, last = surrogate("Mary Núñez", "PERSON").split()
    assert surrogate("Dr. NUNEZ, mary", "PERSON") == f"Dr. {last.upper()}, {first.lower()}"
    assert surrogate("Núñez's", "PERSON") == f"{last}'s"
    assert surrogate("mary.nunez@clinic.net", "EMAIL") == f"{first}.{last}@example.org".lower()
    assert len({surrogate("Mary Núñez", "PERSON", bytes([n])) for n in range(20)}) > 15


def test_codes_keep_their_format_whatever_their_punctuation():
    dashed, plain = surrogate("(617) 555-0100", "PHONE"), surrogate("6175550100", "PHONE")
    assert re.fullmatch(r"\(\d{3}\) \d{3}-\d{4}", dashed) and re.sub(r"\D", "", dashed) == plain
    assert re.fullmatch(r"[A-Z]{2}-\d\d[a-z]", surrogate("AB-12c", "ID"))
    assert re.fullmatch(r"\d\d (?!Elm )\w+ Street", surrogate("12 Elm Street", "LOCATION"))
    assert "Court" not in surrogate("12 Court Street", "LOCATION")
    assert re.fullmatch(r"9\d years old", surrogate("103 years old", "AGE"))


def test_a_key_fixes_the_surrogates_for_good():
    """Users' keys must go on giving what they gave."""
    assert surrogate("Mary Lee", "PERSON") == "Leah Lawson"
    assert surrogate("2020-02-02", "DATE") == "2019-06-22"
    assert surrogate("AB-1234", "ID") == "EC-8567"


def test_a_texts_dates_agree_with_its_tables(tmp_path):
    days = [str(date(2020, 1, 1) + timedelta(9 * n)) for n in range(6)]
    rows = pa.table(
        {"who": list("AABBCC"), "day": days, "row": days, "text": [f"Seen on {d}." for d in days]}
    )
    shared = {"person": "who", "pseudonymize": "who", "keep": "row", "key": tmp_path / "key"}
    table = reticent.anonymize(rows, k=1, shift_dates="day", drop="text", **shared).table
    notes = reticent.text_redact(rows, replace="surrogate", **shared).table
    expected = {r["row"]: (r["who"], f"Seen on {r['day']}.") for r in table.to_pylist()}
    assert {str(r["row"]): (r["who"], r["text"]) for r in notes.to_pylist()} == {
        str(row): pair for row, pair in expected.items()
    }


def test_an_open_date_follows_its_document_or_the_option_or_is_tagged():
    def gap(text, spelling, **options):
        new = reticent.text_redact(text=text, replace="surrogate", **options).text
        first, second = (read_date(d, spelling).when for d in re.findall(r"[\d/]{10}", new))
        return (second - first).days

    assert gap("Seen 03/04/2021 and 13/04/2021", "day-first") == 10
    assert gap("Seen 03/04/2021 and 03/05/2021", "month-first", read="dates=month-first") == 1
    release = reticent.text_redact(text="Seen 03/04/2021", replace="surrogate")
    assert release.text == "Seen [DATE]" and "dates=day-first" in repr(release)


def test_a_redactor_travels_and_treats_a_text_alike_in_any_batch():
    def treated(redactor, documents):
        scanned = scan(documents, redactor.search)
        return [edited(d.texts["text"], redactor.edits(d, found)[0]) for d, found in scanned]

    redactor = Redactor(b"hidden", style="surrogate")
    texts = ["Seen on 2020-01-05.", "ask qwyrt", ""]
    documents = [Document(0, {"text": t}, t[:1], known=[("Qwyrt", "PERSON")]) for t in texts]
    whole = treated(redactor, documents)
    sent = pickle.loads(pickle.dumps(redactor))
    assert [treated(sent, [document])[0] for document in documents] == whole
    assert "2020-01-05" not in whole[0] and "[" not in whole[0] and "qwyrt" not in whole[1]
    assert "hidden" not in repr(redactor)


def test_only_a_sure_finding_gets_a_surrogate():
    text = "Mr Colin Okafor, MRN 48213, peaked at 73519. We gave him Zorvexa. Okafor agreed."
    out = reticent.text_redact(text=text, replace="surrogate", seed=1).text
    shape = r"Mr \w+ (\w+), MRN \d{5}, peaked at \[ID\]\. We gave him \[\w+\]\. \1 agreed\."
    assert re.fullmatch(shape, out)
    assert not re.search("Okafor|48213", out)
