from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reticent
from reticent.core.errors import GuaranteeError
from reticent.text.io.markup import html, rtf
from reticent.text.io.markup.html import HtmlFile
from reticent.text.io.markup.html_limits import MOST_TAGS
from reticent.text.io.markup.rtf import RtfFile

pytestmark = pytest.mark.usefixtures("cli")
PAGE = """<!DOCTYPE html><html lang="qwyrt"><head><meta charset="windows-1252">
<meta name="author" content="Zorv Qwyrt"><title>On qwyrt</title><link href="qwyrt.css">
<style>.qwyrt:after{content:"Qwyrt"} .off,.tab{display:none} .tab.on{display:block}
@media print{p{display:none}}</style><script>let a = "Qwyrt"</script></head>
<body onload="qwyrt()"><!-- Qwyrt --><qwyrt-card id="qwyrt" data-name="Qwyrt">
<p style="font-family:Qwyrt;font-weight:bold">Caf\xe9   for
Q&#119;<i>y</i>&shy;rt&nbsp;&amp; co</p></qwyrt-card>
<p class="off">Qwyrt</p><p hidden>Qwyrt</p><del>Qwyrt</del><p style="DISPLAY: none">Qwyrt</p>
<p class="tab on">Open tab</p><template>Qwyrt</template><svg><text>Qwyrt</text></svg>
<table><tr><th>Ward</th> <th>Bed</th></tr><tr><td><p>East</p></td><td>Qwyrt</td></tr></table>
<a href="mailto:qwyrt@example.org">Write</a><a href="#">Ring</a>
<img src="qwyrt.png" alt="Qwyrt"><iframe srcdoc="Qwyrt">Qwyrt</iframe>
<form><input value="Typed Qwyrt"><input type="hidden" value="Qwyrt">
<select><option>Qwyrt<option selected value="Qwyrt">Chosen</select></form>
<pre>a  &lt;b&gt;
c</pre></body></html>""".encode("cp1252")

RICH = rb"""{\rtf1\ansi\ansicpg1252\deff0{\fonttbl{\f0 Qwyrt;}{\f1\fcharset204 Arial;}}
{\stylesheet{\s1 Qwyrt;}}{\*\revtbl{Unknown;}{Qwyrt;}}{\info{\title Qwyrt}{\author Zorv Qwyrt}}
{\*\docvar {Qwyrt}{Qwyrt}}{\header Head of qwyrt{\field{\*\fldinst{ PAGE }}{\fldrslt 7}}}
{\headerf Qwyrt}\qwyrt1
{\b Caf\'e9} for Q\'77{\i y}\-
r\u116?\~\{co\}{\v Qwyrt}{\deleted Qwyrt}{\*\bkmkstart Qwyrt}{\*\annotation Qwyrt}\par
{\f1 \'c4\'e0} \u-10179?\u-8704?{\footnote Note on Qwyrt}
{\field{\*\fldinst HYPERLINK "mailto:qwyrt"}{\fldrslt Write}}{\pict\bin7 Qwyrt}}}\par
{\shp{\*\shpinst{\sp{\sn a}{\sv Qwyrt}}{\shptxt Box}}{\shprslt Qwyrt}}
\trowd\cellx900\cellx1800\intbl East\cell Qwyrt\cell\row}Qwyrt"""

FILES = {".html": PAGE, ".rtf": RICH}


def test_a_pages_text_is_what_a_browser_shows():
    page = HtmlFile(PAGE, "x")
    assert page.text.splitlines() == [
        "On qwyrt",
        "Café for Qwyrt & co",
        "Open tab",
        "Ward\tBed",
        "East\tQwyrt",
        "Write Ring",
        "Typed Qwyrt Chosen",
        "a  <b>",
        "c",
    ]
    assert page.losses["hidden passage"] == 3
    assert b'<p style="font-weight:bold">' in page.released([])


def test_an_rtf_files_text_is_what_a_word_processor_shows():
    assert [line for line in RtfFile(RICH, "x").text.splitlines() if line] == [
        "Head of qwyrt",
        "Café for Qwyrt {co}",
        "Да \U0001f600",
        "Note on Qwyrt",
        "Write",
        "Box",
        "East\tQwyrt\t",
    ]


@pytest.mark.parametrize("suffix", FILES)
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    "words", [["redact", "--kinds", "PERSON"], ["sanitize", "--secrets", "terms.txt"]]
)
def test_a_marker_is_gone_from_every_place(cli, suffix, named, words):
    Path("terms.txt").write_text("Qwyrt\n")
    source, out = Path("in" + (suffix if named else ".txt")), Path(f"out{suffix}")
    source.write_bytes(FILES[suffix])
    run = cli("text", words[0], source, *words[1:], "-o", out)
    assert run.code == 0, run.err
    assert b"Caf" in out.read_bytes() and b"qw" not in out.read_bytes().lower()
    assert cli("audit", out, "--secrets", "terms.txt", "--original", source).code == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_page_is_read_in_its_true_encoding(encoding):
    assert HtmlFile(PAGE.decode("cp1252").encode(encoding), "x").text == HtmlFile(PAGE, "x").text


@settings(max_examples=60)
@given(st.data(), st.sampled_from([(HtmlFile, PAGE), (RtfFile, RICH)]))
def test_what_is_put_in_stays_text(data, given_file):
    reader, source = given_file
    file = reader(source, "x")
    cuts = sorted(data.draw(st.sets(st.integers(0, len(file.text)), max_size=10)))
    new = st.sampled_from(["<script>a</script>", "&lt;", r"}{\v b", "\\pict", "é\U00020000", ""])
    edits = [(a, b, data.draw(new)) for a, b in zip(cuts[::2], cuts[1::2], strict=False)]
    again = reader(file.released(edits), "x").text
    assert all(text in again for _, _, text in edits)


@pytest.mark.parametrize(
    ("module", "leak"),
    [
        (html, "<!-- Qwyrt -->"),
        (html, '<meta name="author" content="Qwyrt">'),
        (html, '<style>a{content:"Qwyrt"}</style>'),
        (html, "<title>Qwyrt</title>"),
        (rtf, r"{\info{\author Qwyrt}}"),
        (rtf, r"{\v Qwyrt}"),
        (rtf, r"{\header Qwyrt}"),
    ],
)
def test_the_check_catches_a_writer_that_leaks(monkeypatch, module, leak):
    monkeypatch.setattr(module, "_HEAD", module._HEAD + leak)
    Path("in.txt").write_bytes(PAGE if module is html else RICH)
    with pytest.raises(GuaranteeError, match="Read back"):
        reticent.text_redact("in.txt")


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.html", lambda: b"<ul><li>" * 100_000, "2,000 levels"),
        ("a.html", lambda: b"<br>" * (MOST_TAGS + 1), "limit"),
        ("a.html", lambda: b"".join(b"<p><b id=%d></p>" % n for n in range(1500)), "unclosed"),
        ("a.html", lambda: bytes(range(256)), "not a text file"),
        ("a.rtf", lambda: RICH[:300], "cut short"),
        ("a.rtf", lambda: b"Qwyrt", "not RTF"),
        ("a.rtf", lambda: b"{\\rtf1" + b"{" * 100_000, "200 levels"),
        ("a.rtf", lambda: b"{\\rtf1" + b"\\b" * rtf.MOST_WORDS, "limit"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(cli, name, make, cause):
    Path(name).write_bytes(make())
    run = cli("text", "redact", name, "-o", "out.txt")
    assert (run.code, cause in " ".join(run.err.split())) == (2, True), run.err


def test_an_old_page_need_not_close_its_tags():
    rows = b"<tr><td><font size=2>a<td><b>b" * 3000
    assert HtmlFile(b"<table>" + rows, "x").text == "a\tb\n" * 3000
