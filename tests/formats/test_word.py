import io
import zipfile

import pytest
from formats.word_files import letter, package, paragraph, part, run, unpacked
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.core.errors import InputError
from reticent.formats import word_package
from reticent.formats.document import edited
from reticent.formats.word import WordFile

ENTITY = '<!DOCTYPE a [<!ENTITY b "c">]>'


def test_the_text_is_what_a_reader_sees():
    assert WordFile(letter(), "x").text.splitlines() == [
        "Dear Qwyrt, hello & welcome",
        "Added Qwyrt",
        "link Qwyrt merged",
        "Form",
        "Box for Qwyrt",
        "Cell Qwyrt",
        "Signed, vex",
        "Header of Qwyrt",
        "Page ",
        "Note on Qwyrt",
        "Ask Qwyrt",
    ]


def test_no_name_survives_anywhere_in_the_file(tmp_path):
    (tmp_path / "in.docx").write_bytes(letter())
    release = reticent.text_redact(tmp_path / "in.docx", deny=["Qwyrt"])
    release.save(tmp_path / "out.docx")
    saved = (tmp_path / "out.docx").read_bytes()
    for private in ("qwyrt", "zorblat", "vex", "2019"):
        assert private in unpacked(letter()).lower()
        assert private not in unpacked(saved).lower()
    assert ", hello &amp; welcome" in unpacked(saved) and "<w:b />" in unpacked(saved)
    assert ">PAGE<" in unpacked(saved)
    assert {entry.date_time[0] for entry in zipfile.ZipFile(io.BytesIO(saved)).infolist()} == {1980}
    assert "1 hidden passage, 1 picture or shape" in " ".join(repr(release).split())


@given(st.lists(st.text("ab <&é😀", max_size=4), min_size=1, max_size=6), st.data())
def test_edits_across_runs_give_what_they_give_on_plain_text(runs, data):
    escaped = [text.replace("&", "&amp;").replace("<", "&lt;") for text in runs]
    word = WordFile(package(paragraph(*map(run, escaped))), "x")
    cuts = sorted(data.draw(st.sets(st.integers(0, len(word.text) - 1))))
    edits = [(start, end, f"<{start}>") for start, end in zip(cuts[::2], cuts[1::2], strict=False)]
    assert WordFile(word.rewritten(edits), "x").text == edited("".join(runs) + "\n", edits)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"not a zip", "damaged"),
        (letter()[:-900], "damaged"),
        (package("<w:p>"), "damaged"),
        (package("", more={"word/document.xml": "<other/>"}), "damaged"),
        (
            package("", more={"word/document.xml": ENTITY + part("document", "")}),
            "damaged",
        ),
        (package("<w:p>" * 200 + "</w:p>" * 200), "levels of nesting"),
        (package("<w:p/>" * 2000), "XML elements"),
        (package(" " * (2 << 20)), "MB of XML"),
    ],
    ids=range(8),
)
def test_damaged_and_oversized_files_are_refused(data, message, monkeypatch):
    monkeypatch.setattr(word_package, "MOST_XML_BYTES", 1 << 20)
    monkeypatch.setattr(word_package, "MOST_ELEMENTS", 1000)
    with pytest.raises(InputError, match=message):
        WordFile(data, "x")
