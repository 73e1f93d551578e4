import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reticent
from reticent.core.errors import InputError
from reticent.text.io.edits import edited
from reticent.text.io.word import package as word_package
from reticent.text.io.word.document import WordFile
from tests.text.io.word_files import (
    field,
    instruction,
    letter,
    package,
    paragraph,
    part,
    run,
    unpacked,
)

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


def with_parts(body, **parts):
    """Each part is given as its role's root and content."""
    linked = [(name, name.rstrip("12"), f"{name}.xml") for name in parts]
    return package(body, linked, {f"word/{name}.xml": part(*p) for name, p in parts.items()})


def style(name, content):
    return f'<w:style w:styleId="{name}">{content}</w:style>'


SECRET = paragraph(run("Zorblat"))
HIDING = "styles", style("a", "<w:rPr><w:vanish/></w:rPr>") + style("b", '<w:basedOn w:val="a"/>')
RANGE = '<w:commentRangeStart w:id="4"/>'
UNSEEN = {
    "character style": with_parts(
        paragraph(run("Zorblat", '<w:rStyle w:val="b"/>')), styles=HIDING
    ),
    "paragraph style": with_parts(
        paragraph('<w:pPr><w:pStyle w:val="a"/></w:pPr>', run("Zorblat")), styles=HIDING
    ),
    "black highlight": package(paragraph(run("Zorblat", '<w:highlight w:val="black"/>'))),
    "black shading": package(
        paragraph(run("Zorblat", '<w:color w:val="000000"/><w:shd w:fill="000000"/>'))
    ),
    "hidden field": package(
        paragraph(field(instruction("REF a"), "")).replace(
            '<w:fldChar w:fldCharType="end"/>',
            '<w:rPr><w:vanish/></w:rPr><w:t>Zorblat</w:t><w:fldChar w:fldCharType="end"/>',
        )
    ),
    "font": package(paragraph(run("a", '<w:rFonts w:ascii="Zorblat Sans" w:cs="Arial zorblat"/>'))),
    "list label": with_parts(
        "", numbering=("numbering", '<w:lvl><w:lvlText w:val="%1Zorblat_zorblat 20-19"/></w:lvl>')
    ),
    "footnote": with_parts(
        "", footnotes=("footnotes", f'<w:footnote w:id="4">{SECRET}</w:footnote>')
    ),
    "comment": with_parts(
        paragraph(RANGE, '<w:del><w:r><w:commentReference w:id="4"/></w:r></w:del>'),
        comments=("comments", f'<w:comment w:id="4">{SECRET}</w:comment>'),
    ),
    "header of no section": with_parts("", header=("hdr", SECRET)),
    **{
        f"{kind} footer": with_parts(
            f'<w:sectPr><w:footerReference w:type="{kind}" r:id="footer"/></w:sectPr>',
            footer=("ftr", SECRET),
        )
        for kind in ("first", "even")
    },
}


@pytest.mark.parametrize("place", UNSEEN)
def test_what_word_does_not_show_is_left_behind(place):
    saved = unpacked(WordFile(UNSEEN[place], "x").rewritten([])).lower()
    assert not any(trace in saved for trace in ("zorblat", "20-19", "commentrange", "footer"))


def test_what_word_does_show_stays():
    shown = run("a", '<w:rStyle w:val="a"/><w:vanish w:val="0"/><w:rFonts w:ascii="Courier New"/>')
    section = '<w:sectPr><w:headerReference w:type="first" r:id="header"/><w:titlePg/></w:sectPr>'
    word = WordFile(
        with_parts(paragraph(shown) + section, styles=HIDING, header=("hdr", SECRET)), "x"
    )
    assert word.text == "a\nZorblat\n" and "Courier New" in unpacked(word.rewritten([]))


@pytest.mark.parametrize(
    "look",
    [
        '<w:color w:val="FFFFFF"/><w:highlight w:val="black"/>',
        '<w:highlight w:val="yellow"/>',
        '<w:color w:val="auto"/><w:shd w:fill="auto"/>',
    ],
)
def test_marked_words_that_can_be_read_stay(look):
    assert WordFile(package(paragraph(run("a", look))), "x").text == "a\n"


def test_an_author_counts_beside_a_stock_word(tmp_path):
    last = "<lastModifiedBy>Microsoft Office User</lastModifiedBy>"
    authors = f"<c><creator>Ubbo Vex (Admin)</creator>{last}</c>"
    data = package(paragraph(run("vex is an office user")), more={"core.xml": authors})
    (tmp_path / "a.docx").write_bytes(data)
    assert reticent.text_redact(tmp_path / "a.docx").text == "[PERSON] is an office user\n"
