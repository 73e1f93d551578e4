"""What the default finders find, what they leave, and that offsets and time hold."""

import time
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reticent.core.errors import UsageError
from reticent.text.finders import Finder
from reticent.text.finders import finder as finder_module
from reticent.text.finding import KINDS, Finding, merge

FINDER = Finder()


def found(text, finder=FINDER):
    return [(text[f.start : f.end], f.kind) for f in finder.find(text)]


def left(text, finder=FINDER):
    for finding in reversed(finder.find(text)):
        text = text[: finding.start] + "_" + text[finding.end :]
    return text


SHAPES = {
    "EMAIL": ["ann.o'neil+x@mail.example.co.uk", "zoë@exämple.org", "ann [at] example [dot] org"],
    "URL": ["https://example.org/a?b=1#c", "www.example.com/ann", "example.org/u/ann"],
    "IP": ["192.0.2.17", "2001:db8::ff00:42:8329"],
    "PHONE": [
        "(617) 555-0132", "617.555.0132 x12", "+44 20 7946 0958", "+14155550132", "020 7946 0958",
        "1-800-555-0199", "+33 1 99 00 12 34", "+46 (0)8 465 004 00", "555-0132",
    ],
    "ID": [
        "078-05-1120", "4111 1111 1111 1111", "GB82 WEST 1234 5698 7654 32", "943 476 5919",
        "QQ 12 34 56 C", "1HGCM82633A004352", "00:1A:2B:3C:4D:5E", "ab-123456", "xk48213z",
        "123e4567-e89b-12d3-a456-426614174000", "41234/08", "@ann_lee", "8249813",
    ],
    "DATE": [
        "3/4/21", "03.04.2020", "2020-03-12T10:00:00Z", "12-Mar-2020", "12MAR2020", "March 2020",
        "5th of May 1999", "Sept. 3rd, '19", "june 7", "3. März 2020", "Tuesday", "1 May\n2004",
    ],
    "LOCATION": ["12 Elm Street, Apt 4", "SW1A 1AA", "K1A 0B1", "PO Box 12", "51.5014, -0.1419"],
    "AMOUNT": ["$1,250.50", "EUR 9,000", "300 Swiss francs"],
    "PERSON": ["Dr. J. R. van der Berg", "Mrs Zqxwv", "Siobhan O'Brien", "José Álvarez-Núñez"],
    "ORGANIZATION": ["St. Brendan's Hospital", "Norvex Logistics Ltd"],
}  # fmt: skip


@pytest.mark.parametrize(("kind", "value"), [(k, v) for k, vs in SHAPES.items() for v in vs])
def test_each_shape_is_found_whole(kind, value):
    assert found(f"The file lists {value} near the top.") == [(value, kind)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Her MRN is 4471.", "Her MRN is _."),
        ("licence plate AB12 CDE was seen", "licence plate _ was seen"),
        ("Use pager 4552 today.", "Use pager _ today."),
        ("It is in /home/jdoe/notes now.", "It is in /home/_/notes now."),
        ("DOB 03/04/1950 M, 8249813 L knee", "DOB _ M, _ L knee"),
        ("dob 4 may 1950 m, mrn 48213 l knee", "dob _ m, mrn _ l knee"),
        ("We met Ann Gasparin there.", "We met _ there."),
        ("She was born in 1931.", "She was born in _."),
        ("A 92-year-old and a 45-year-old.", "A _-year-old and a 45-year-old."),
        ("She is aged ninety-three.", "She is aged _."),
        ("Write to a@b.org c@d.org e@f.org.", "Write to _ _ _."),
        ("Discussed with Will and Hope.", "Discussed with _ and _."),
    ],
)
def test_context_tells(text, expected):
    assert left(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "She has Parkinson's disease, Crohn's disease and Hodgkin lymphoma.",
        "Foley catheter placed. Bell's palsy resolved. Romberg sign negative.",
        "Heparin 25000 units, vitamin D 50,000 IU, metformin 500-1000 mg, digoxin 0.125 mg.",
        "BP 120/80, pain 7/10, HbA1c 7.2%, Na 140, K 4.1. COVID-19 negative.",
        "Dapagliflozin was stopped. Will continue Lasix. May need a CT.",
        "I don't know why it won't charge. Please send another.",
        "the app keeps crashing when i open the settings",
        "PATIENT DENIES CHEST PAIN AND WILL RETURN IF WORSE",
        "",
    ],
)
def test_ordinary_words_and_doses_stay(text):
    assert found(text) == []


@pytest.mark.parametrize("recase", [str, str.lower, str.upper])
def test_case_does_not_matter(recase):
    text = "Pt Harold Jennings was seen on 3 March 2021 for asthma. His daughter Amy drove him."
    assert left(recase(text)) == recase("Pt _ was seen on _ for asthma. His daughter _ drove him.")


def test_a_comma_between_fields_is_no_decimal_mark():
    assert {("03/04/1950", "DATE"), ("8249813", "ID")} <= set(found("x,03/04/1950,45,8249813,12"))


def test_a_person_may_share_a_name_with_a_disease():
    text = "Mr Parkinson has Parkinson's disease. Parkinson is well. Ann Addison's test is done."
    assert left(text) == "_ has Parkinson's disease. _ is well. _'s test is done."


def test_a_name_spreads_through_its_own_document_only():
    alone = "Table is ready."
    both, other = FINDER.find_all([f"{alone} {'It is so. ' * 30_000}Mr Table left.", alone])
    assert both[0][:3] == (0, 5, "PERSON")
    assert other == []


@pytest.mark.parametrize(
    ("valid", "mistyped"),
    [
        ("4111 1111 1111 1111", "4111 1111 1111 1112"),
        ("DE89 3704 0044 0532 0130 00", "DE88 3704 0044 0532 0130 00"),
        ("943 476 5919", "943 476 5918"),
    ],
)
def test_a_checksum_adds_certainty_and_failing_it_clears_nothing(valid, mistyped):
    (sure,), (unsure,) = FINDER.find_all([valid, mistyped])
    assert "checksum" in sure.reason
    assert "checksum" not in unsure.reason
    assert sure.score > unsure.score
    assert (unsure.start, unsure.end) == (0, len(mistyped))


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_offsets_count_characters(form):
    name = unicodedata.normalize(form, "Zoë Müller")
    text = f"😀👩‍⚕️ İİ ß\t\r\n  I met {name} today 😀 at zoe@example.org\ud800"
    assert found(text) == [(name, "PERSON"), ("zoe@example.org", "EMAIL")]


def test_lists_and_kinds_steer():
    text = "Ask Ann Lee or Bruce Lee about bluebird at ann@example.org."
    assert left(text, Finder(allow=["bruce LEE"], deny=["Bluebird"])) == (
        "Ask _ or Bruce Lee about _ at _."
    )
    assert left(text, Finder(allow=["Lee"])) == "Ask _ or _ about bluebird at _."
    assert left("Bruce Lee", Finder(allow=["Bruce Lee"], deny=["Bruce Lee"])) == "_"
    assert found(text, Finder(kinds=["email"])) == [("ann@example.org", "EMAIL")]
    assert left("aged 45, 7 years old", Finder(ages_from=0)) == "aged _, _ years old"
    with pytest.raises(UsageError, match="PERSON"):
        Finder(kinds=["persons"])


PARTS = [value for values in SHAPES.values() for value in values] + list(" \n\0.,-@/'(+é😀\u0301")
TEXTS = st.lists(st.sampled_from([*PARTS, " and ", "Mr "]) | st.text(max_size=4), max_size=12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(TEXTS.map("".join), max_size=3))
def test_findings_are_sound_and_the_same_alone_or_together(texts):
    for text, findings in zip(texts, FINDER.find_all(texts), strict=True):
        assert [f[:3] for f in findings] == [f[:3] for f in FINDER.find(text)]
        assert all(0 <= f.start < f.end <= len(text) for f in findings)
        assert all(f.kind in KINDS and 0 < f.score <= 1 and f.reason for f in findings)
        assert all(a.end <= b.start for a, b in pairwise(findings))


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8))))
def test_merging_covers_exactly_what_its_parts_did(spans):
    merged = merge(Finding(start, start + size, "ID", 1, "") for start, size in spans)
    covered = [n for finding in merged for n in range(finding.start, finding.end)]
    assert covered == sorted({n for start, size in spans for n in range(start, start + size)})


def test_windows_cut_nothing(monkeypatch):
    text = "Ann Lee wrote from ann@example.org on 3 May 2020. " * 60 + "9" * 5000
    whole = [finding[:3] for finding in FINDER.find(text)]
    monkeypatch.setattr(finder_module, "WINDOW", 333)
    assert [finding[:3] for finding in FINDER.find(text)] == whole
    assert len(whole) == 181


@pytest.mark.parametrize(
    "unit", ["7", ".", "@", " ", "1.", "7_", "a@", "a.com.", "Mr A. ", "id-1-"]
)
def test_a_long_run_takes_no_quadratic_time(unit):
    """Linear is a tenth of the limit, and a pattern that reads the run from each token is over."""
    started = time.process_time()
    FINDER.find(unit * (60_000 // len(unit)) + "5 mg")
    assert time.process_time() - started < 4
