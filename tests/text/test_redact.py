import gzip
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from tests.text.io.word_files import letter

NOTE = "Écrit 😀 to ann@example.com\r\nabout the cough."
REDACTED = "Écrit 😀 to [EMAIL]\r\nabout the cough."


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().split("\n") if line]


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


def test_a_file_keeps_everything_but_its_findings(cli):
    Path("in.txt").write_bytes(NOTE.encode())
    assert cli("text", "redact", "in.txt", "-o", "out.txt", "--kinds", "email").code == 0
    assert Path("out.txt").read_bytes().decode() == REDACTED
    masked = reticent.text_redact("in.txt", replace="mask", kinds="EMAIL").text
    assert masked == NOTE.replace("ann@example.com", "*" * 15)


@given(st.lists(st.text("é😀e\u0301ß \r\n\u2028", max_size=6), min_size=2, max_size=4))
def test_offsets_count_the_characters_of_the_source(gaps):
    text = " a.b@example.com ".join(gaps)
    for source in ([text], pd.DataFrame({"text": ["x" + text + "x"]})):
        release = reticent.text_redact(source, kinds="EMAIL")
        original = source[0] if isinstance(source, list) else source["text"][0]
        found = [original[span["start"] : span["end"]] for span in release.spans[0]["spans"]]
        assert found == ["a.b@example.com"] * (len(gaps) - 1)


def test_records_lose_their_ids_their_other_fields_and_their_order(cli):
    records = [
        {"ID": f"mrn-{n:03}x", "Text": f"visit {n}, see MRN-{n:03}X", "ward": n, "more": {"a": 1}}
        for n in range(30)
    ]
    write_lines("in.jsonl", records)
    cli("text", "redact", "in.jsonl", "-o", "out.jsonl", "--spans", "s.jsonl", "--keep", "ward")
    out, spans = lines("out.jsonl"), lines("s.jsonl")
    assert {frozenset(record) for record in out} == {frozenset(["ID", "Text", "ward"])}
    assert "x" not in Path("out.jsonl").read_text().lower().replace("text", "")
    wards = [record["ward"] for record in out]
    assert sorted(wards) == list(range(30)) != wards
    assert [line["id"] for line in spans] == [record["ID"] for record in records]
    assert {r["ID"]: r["ward"] for r in out} == {s["released_as"]: n for n, s in enumerate(spans)}
    assert Path("s.jsonl").stat().st_mode & 0o077 == 0
    cli("text", "redact", "in.jsonl", "-o", "kept.csv", "--keep", "id")
    assert set(pd.read_csv("kept.csv")["ID"]) == {record["ID"] for record in records}


def test_records_as_programs_really_write_them(cli):
    text = '\ufeff{"id": 1, "text": "half \\ud83d a@example.com"}\r\n\r\n{"text": null}\r\n'
    Path("in.jsonl.gz").write_bytes(gzip.compress(text.encode()))
    release = reticent.text_redact("in.jsonl.gz")
    assert release.texts == ["half \ufffd [EMAIL]", ""]
    assert [line["id"] for line in release.spans] == [1, 3]


def test_a_folder_is_renamed_and_nothing_unread_passes_through(cli):
    Path("in/Ubbo Qwyrt").mkdir(parents=True)
    Path("in/Ubbo Qwyrt/qwyrt visit.TXT").write_text("ubbo has a cough")
    Path("in/Ubbo Qwyrt/qwyrt.docx").write_bytes(letter())
    for name in ("qwyrt.pdf", ".qwyrt", "broken qwyrt.docx", "binary qwyrt.txt"):
        Path("in", name).write_bytes(b"qwyrt\0\1\2\xff\0\0\0")
    Path("in/link.txt").symlink_to("Ubbo Qwyrt/qwyrt visit.TXT")
    run = cli("text", "redact", "in", "-o", "out", "--person", "folder", "--report", "r.html")
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    assert sorted(path.suffix for path in files) == [".docx", ".txt"]
    assert len({path.parent for path in files}) == 1
    assert "qwyrt" not in (str(files) + run.out + run.err).lower()
    assert next(Path("out").rglob("*.txt")).read_text() == "[PERSON] has a cough"
    assert "5 files were not read" in run.out and "qwyrt.pdf" in Path("r.html").read_text()
    cli("text", "redact", "in", "-o", "named", "--keep", "names")
    assert Path("named/Ubbo Qwyrt/qwyrt visit.TXT").exists()


def test_a_frame_comes_back_as_a_frame_without_its_rows_identifiers():
    frame = pd.DataFrame(
        {
            "name": ["Ubbo Qwyrt", "Ylva Vex"],
            "a": ["ask ubbo", "=ylva"],
            "b": ["", "vex"],
            "n": [1, 2],
        }
    )
    release = reticent.text_redact(frame, column="a,b", keep="n")
    assert release.table.sort_values("n")["a"].tolist() == ["ask [PERSON]", "=[PERSON]"]
    assert list(release.table.columns) == ["a", "b", "n"] and release.table["n"].dtype == "int64"
    assert release.texts[1] == {"a": "=[PERSON]", "b": "[PERSON]"}
    assert reticent.text_redact(pd.Series(["a@example.com", None])).texts == ["[EMAIL]", ""]
    assert release.originals == ["ask ubbo", "", "=ylva", "vex"]


def test_the_person_column_counts_as_an_identifier_whatever_its_name():
    frame = pd.DataFrame({"w": ["zork"], "text": ["ask zork"]})
    assert "zork" not in reticent.text_redact(frame, person="w", replace="surrogate").text


@pytest.mark.parametrize("text", ["Call Ann Qwyrt", "Qwyrt " * 2000, "Qwyrt\0", "", "http://Qwyrt"])
def test_a_string_is_never_taken_for_a_text_nor_quoted(text):
    with pytest.raises(reticent.InputError, match="text=") as error:
        reticent.text_redact(text)
    assert "Qwyrt" not in str(error.value)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", [], "no document"),
        ('{"text": "a"}\nqwyrt', [], "line 2 is not a JSON object"),
        ('{"body": "qwyrt"}', [], "--column"),
        ('{"text": ["qwyrt"]}', [], "not a string"),
        ('{"text": "a"}', ["--keep", "ward"], "'ward'"),
        ('{"text": "a"}', ["--keep", "text"], "Choose one"),
        ('{"text": "a"}', ["--max-shift", "9"], "surrogate"),
        ('{"text": "a"}', ["--kinds", "names"], "PERSON"),
        ('{"text": "a"}', ["--deny", "qwyrt"], "one term a line"),
        ('{"text": "a"}', ["--spans", "in.jsonl", "--force"], "is an input"),
        ('{"text": "a"}', ["--read", "sheet=1"], "does not apply"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(cli, content, options, message):
    Path("in.jsonl").write_text(content)
    run = cli("text", "redact", "in.jsonl", "-o", "out.jsonl", *options)
    assert run.code == 2 and message in run.err and "qwyrt" not in run.err
    assert [path.name for path in Path().iterdir()] == ["in.jsonl"]


def test_a_review_replaces_exactly_its_spans(cli):
    write_lines("in.jsonl", [{"id": 7, "text": "😀 a@example.com, b@example.com, zork, Zork, vex"}])
    cli("text", "redact", "in.jsonl", "-o", "a.jsonl", "--spans", "s.jsonl", "--kinds", "EMAIL")
    (line,) = lines("s.jsonl")
    line["spans"][0]["rejected"] = True
    line["spans"] += [{"text": "zork", "kind": "pet"}, {"start": 44, "end": 47, "kind": "PERSON"}]
    write_lines("s.jsonl", [line])
    cli("text", "redact", "in.jsonl", "-o", "b.jsonl", "--reviewed", "s.jsonl")
    assert lines("b.jsonl")[0]["text"] == "😀 a@example.com, [EMAIL], [PET], [PET], [PERSON]"


def test_the_first_format_of_spans_still_opens():
    span = {"start": 0, "end": 3, "kind": "PERSON", "text": "Ann", "score": 0.9, "reason": "a name"}
    line = {"id": 0, "spans": [span], "released_as": "p00", "version": 1}
    assert reticent.text_redact(text="Ann left", reviewed=[line]).text == "[PERSON] left"


@pytest.mark.parametrize(
    ("review", "message"),
    [
        ([], "nobody checked"),
        ([{"id": 0, "spans": []}, {"id": 1, "spans": []}], "fits no document"),
        ([{"id": 0, "spans": [{"start": 0, "end": 99}]}], "within its text"),
        ([{"id": 0, "spans": [{"start": 1, "end": 4, "text": "Ann"}]}], "between its offsets"),
        ([{"id": 0, "spans": [{"text": "Anne"}]}], "not in the document"),
        ([{"id": 0, "spans": [{"text": "Ann", "rejected": "false"}]}], "true or false"),
        ([{"id": 0, "spans": [], "version": 2}], "Upgrade"),
    ],
)
def test_a_review_that_does_not_fit_is_refused(review, message):
    with pytest.raises(reticent.InputError, match=message):
        reticent.text_redact(text="Ann left", reviewed=review)


def test_the_attack_finds_a_name_that_was_left_in_another_document(tmp_path):
    review = [{"id": 0, "spans": [{"text": "Qwyrt"}, {"text": "Vexa"}]}, {"id": 1, "spans": []}]
    release = reticent.text_redact(["Qwyrt and Vexa", "ask Qwyrt"], reviewed=review)
    assert release.facts["still_found"] == 0.5 and "Qwyrt" not in repr(release)
    release.to_html(tmp_path / "r.html")
    assert "Qwyrt" in (tmp_path / "r.html").read_text()

    kept = reticent.text_redact(["a@example.com", "b@example.com"], allow=["b@example.com"]).audit()
    assert kept.facts["still_found"] == 0.5 and kept.facts["suspects"] == {"EMAIL": 1}
    assert kept.facts["guarantee_holds"] is None


def test_the_report_lists_the_least_certain_passages():
    from reticent.text.finding import Finding
    from reticent.text.io.document import Document
    from reticent.text.summary import MOST_PASSAGES, Tally

    tally = Tally()
    for n in (n * 7 % 500 for n in range(500)):
        tally.add(Document(n, {"text": f"{n:03} left"}), [[Finding(0, 3, "ID", n / 500, "why")]])
    shown = [row[-1] for row in tally.passages().blocks[1].rows]
    assert shown == [f"«{n:03}» left" for n in range(MOST_PASSAGES)]


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"name": "Ubbo Qwyrt"}, {}),
        ({"id": "Ubbo Qwyrt"}, {}),
        ({"patient": {"ward": "cough", "surname": "Qwyrt"}}, {}),
        ({"name": [{"given": ["Ubbo"], "family": "Qwyrt"}]}, {}),
        ({"w": "qwyrt"}, {"person": "w", "replace": "surrogate"}),
    ],
)
def test_a_record_loses_its_own_identifiers_as_a_row_does(fields, options):
    record = {"text": "a cough, qwyrt", "topic": "cough", **fields}
    text = reticent.text_redact([record], kinds="EMAIL", **options).text
    assert "qwyrt" not in text and "cough" in text


def test_a_key_in_the_folder_is_not_released_and_no_file_is_lost(cli):
    Path("in").mkdir()
    for name in (b"M\xfcller.txt", b"M\xf6ller.txt"):
        Path("in", os.fsdecode(name)).write_text("a cough")
    assert cli("text", "redact", "in", "-o", "out", "--key", "in/key").code == 0
    assert [path.read_text() for path in Path("out").iterdir()] == ["a cough"] * 2


def test_an_empty_deny_list_is_not_ignored(tmp_path):
    (tmp_path / "deny.txt").write_text(" \n")
    with pytest.raises(reticent.InputError, match="`deny` lists no term"):
        reticent.text_redact(text="a cough", deny=tmp_path / "deny.txt")


def test_half_a_character_in_a_key_or_an_id_stops_nothing(cli):
    write_lines("in.jsonl", [{"id": "\ud800", "text": "Dr. Ann Lee", "\ud800": 1}])
    first = cli(
        "text", "redact", "in.jsonl", "-o", "a.jsonl", "--spans", "s.jsonl", "--report", "r.html"
    )
    second = cli("text", "redact", "in.jsonl", "-o", "b.jsonl", "--reviewed", "s.jsonl")
    assert (first.code, second.code) == (0, 0)
