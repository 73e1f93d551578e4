import io
import json
import random
import shutil
from pathlib import Path

import pypdfium2
import pytest
from pypdf import PdfReader, PdfWriter
from pypdf.generic import DecodedStreamObject, NameObject
from reportlab.graphics.barcode.code128 import Code128
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Paragraph, Table

import reticent
from reticent.core.errors import GuaranteeError, InputError
from reticent.text.io.edits import edited
from reticent.text.io.pdf import engine, ocr, setting, syntax
from reticent.text.io.pdf.document import PdfFile
from tests.text.io.pdf_files import (
    MARKER,
    REDACTED,
    SENTENCE,
    drawn,
    dump,
    hiding,
    need,
    ocr_text,
    picture_of,
    planted,
    poppler_text,
    saying,
)

HTML = f"""<title>qwxtitle</title><body style="font: 15px sans-serif; margin: 20px">
<p style="text-align: justify">{SENTENCE} The office staff finally filed it.</p>
<p>Under a box: <span style="background: black">qwxblack</span> and more</p>
<p style="color: white">qwxwhite</p><p style="opacity: 0.01">qwxclear</p>
<div style="height: 0; overflow: hidden">qwxclipped</div>
<a href="https://example.org/qwxlink">a link</a>
<svg aria-label="qwxalt" width="90" height="30">
<path d="M0 20 C 30 -20 50 50 90 9" stroke="red"/></svg>
"""


def text_of(data):
    return PdfFile(data, "x").text


def words_of(data):
    return " ".join(text_of(data).split())


def without(data, *words):
    file = PdfFile(data, "x")
    starts = sorted((file.text.index(word), word) for word in words)
    return file.released([(at, at + len(word), "[PERSON]") for at, word in starts])


def redacted(tmp_path, data, **options):
    (tmp_path / "in.pdf").write_bytes(data)
    reticent.text_redact(tmp_path / "in.pdf", **options).save(tmp_path / "out.pdf", force=True)
    return (tmp_path / "out.pdf").read_bytes()


def printed_by_chromium():
    need("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(HTML)
        return page.pdf(width="560px", height="480px", print_background=True, tagged=True)


@pytest.mark.parametrize("make", [lambda: drawn(hiding), printed_by_chromium])
def test_no_marker_survives_in_any_reading(tmp_path, make):
    source = planted(make())
    assert poppler_text(source, well_formed=False).count(MARKER) >= 3
    assert dump(source).count(MARKER) >= 12
    out = redacted(tmp_path, source)
    text, seen = poppler_text(out), ocr_text(out)
    assert REDACTED in text and "Under a box: [REDACTED] and more" in text
    assert "results were sent" in seen
    for reading in text, seen.lower(), dump(out):
        assert MARKER not in reading and "ann.lee" not in reading


def test_only_what_is_seen_is_read():
    assert " ".join(text_of(planted(drawn(hiding))).replace("\u2588", "").split()) == (
        f"{SENTENCE} Under a box: and more nothing of note here plain words "
        "Contact: qwx@example.org"
    )


@pytest.mark.parametrize("alignment", [0, 1, 2, 4])
def test_the_new_file_does_not_depend_on_a_removed_word(alignment):
    """Left, centred, right and justified, and with the word underlined and highlighted."""

    def letter(name):
        text = (
            f'We have now heard from <u><font backColor="yellow">{name}</font></u> about those '
            "misunderstandings, and there is nothing further that we can do about any one of them "
            "for as long as the office stays closed to the public."
        )
        paragraph = Paragraph(text, ParagraphStyle("", alignment=alignment))

        def page(canvas):
            paragraph.wrapOn(canvas, 270, 200)
            paragraph.drawOn(canvas, 75, 150)

        return without(drawn(page), name)

    assert letter("Ilija Illic") == letter("Wm Zimmerman")


def test_a_page_without_findings_looks_as_it_did():
    def page(canvas):
        canvas.setFillColorRGB(0.1, 0.2, 0.5)
        canvas.rect(20, 200, 380, 40, fill=1)
        canvas.setFillGray(1)
        canvas.drawString(30, 215, "Light on dark (with brackets) \\ and \u00e9\u00df")
        canvas.setFillGray(0)
        canvas.setFont("Times-Bold", 20)
        canvas.drawString(30, 150, "Spaced out", charSpace=2)
        canvas.rotate(30)
        canvas.drawString(150, -40, "At an angle")

    source = drawn(page)
    pages = (pypdfium2.PdfDocument(data)[0] for data in (source, without(source)))
    before, after = (own.render(4, grayscale=True).to_numpy().astype(int) for own in pages)
    assert (abs(before - after) > 128).sum() < 0.03 * (before[400:] < 128).sum()


def test_columns_are_read_one_after_the_other_however_they_were_drawn():
    left = ["It was in the spring that they first", "heard from a man who was called Peter"]
    left += ["Thompson and who had in the mean-", "time moved away from the town and"]
    right = ["was living with his sister at the coast", "where nobody knew of what he had done"]
    right += ["and where he hoped that he could be", "left in peace for the rest of his days."]

    def across(canvas):
        canvas.drawCentredString(210, 280, "A title over both of the columns")
        canvas.setFontSize(9)
        for number, pair in enumerate(zip(left, right, strict=True)):
            for x, line in zip((30, 220), pair, strict=True):
                canvas.drawString(x, 250 - 11 * number, line)

    whole = " ".join([*left, *right]).replace("mean- ", "mean")
    assert whole in text_of(drawn(across))


def test_a_table_is_read_by_rows_with_each_cell_whole():
    wrapped = Paragraph("Annabel Victoria Lee", ParagraphStyle(""))
    rows = [["Name", "Ward", "Age"], [wrapped, "North", "41"], ["Bo Ek", "South", "7"]]
    table = Table(rows, [90, 60, 40], style=[("GRID", (0, 0), (-1, -1), 0.5, "black")])

    def page(canvas):
        table.wrapOn(canvas, 400, 300)
        table.drawOn(canvas, 30, 100)

    assert text_of(drawn(page)).splitlines() == [
        "Name\tWard\tAge",
        "Annabel Victoria Lee\tNorth\t41",
        "Bo Ek\tSouth\t7",
    ]


def test_a_forms_values_follow_their_labels():
    def page(canvas):
        saying("Name: ______________________ Ward: ________")(canvas)
        canvas.drawString(30, 230, "Phone:")
        canvas.drawString(70, 261, "Ann Lee")
        canvas.drawString(238, 261, "North")
        canvas.acroForm.textfield(value="555 0100", x=90, y=225, height=18, fontSize=10)

    lines = [line.split() for line in text_of(drawn(page)).splitlines() if line]
    assert lines == [["Name:", "Ann", "Lee", "Ward:", "North"], ["Phone:", "555", "0100"]]


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_and_cropped_page_reads_the_same(tmp_path, turn):
    writer = PdfWriter(clone_from=io.BytesIO(drawn(saying(SENTENCE, "", "Next."))))
    writer.pages[0].rotate(turn).cropbox.lower_left = 20, 100
    writer.write(source := io.BytesIO())
    assert text_of(source.getvalue()) == f"{SENTENCE}\n\nNext.\n"
    assert words_of(redacted(tmp_path, source.getvalue())) == f"{REDACTED} Next."


def test_any_edits_give_the_edited_text():
    file = PdfFile(drawn(saying(SENTENCE, "A short line", SENTENCE), saying("The end")), "x")
    draws = random.Random(1)
    for _ in range(20):
        cuts = sorted(draws.sample(range(len(file.text)), 8))
        pairs = zip(cuts[::2], cuts[1::2], strict=True)
        edits = [(a, b, f"[{a}]") for a, b in pairs if file.text[a:b].strip()]
        pages = PdfReader(io.BytesIO(file.released(edits))).pages
        read = "".join(page.extract_text() for page in pages)
        assert "".join(read.split()) == "".join(edited(file.text, edits).split())


def test_drawings_and_codes_go_and_a_tick_stays():
    def page(canvas):
        saying("Signed and agreed")(canvas)
        canvas.bezier(30, 200, 60, 240, 90, 170, 130, 210)
        Code128("4711", barWidth=1).drawOn(canvas, 200, 150)
        canvas.rect(30, 100, 10, 10)
        canvas.lines([(32, 105, 35, 102), (35, 102, 39, 109)])

    read = PdfFile(drawn(page), "x").page(0)
    assert len(read.pictures) == 2
    assert [shape.box for shape in read.shapes] == [(30, 100, 40, 110)] * 2


def test_a_font_that_misnames_its_letters_is_boxed(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)

    def page(canvas):
        saying(SENTENCE, SENTENCE)(canvas)
        canvas.setFont("Courier", 11)
        canvas.drawString(30, 100, "from peggy appleby")

    writer = PdfWriter(clone_from=io.BytesIO(drawn(page)))
    wrong = b"1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange <61> <7A> <0044> "
    fonts = writer.pages[0]["/Resources"]["/Font"]
    (font,) = (fonts[name] for name in fonts if fonts[name]["/BaseFont"] == "/Courier")
    font[NameObject("/ToUnicode")] = writer._add_object(meanings := DecodedStreamObject())
    meanings.set_data(wrong + b"endbfrange")
    writer.write(source := io.BytesIO())
    assert words_of(without(source.getvalue())).endswith("clear. [UNREAD]")


def test_pictures_stay_only_if_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)

    def page(canvas):
        saying(SENTENCE)(canvas)
        canvas.drawImage(ImageReader(picture_of("A logo", size=(200, 100))), 30, 20, 100, 50)

    assert not PdfReader(io.BytesIO(redacted(tmp_path, drawn(page)))).pages[0].images
    assert PdfReader(io.BytesIO(redacted(tmp_path, drawn(page), keep="pictures"))).pages[0].images
    assert "pictures" in (tmp_path / "out.pdf.release.json").read_text()


def test_the_check_catches_a_writer_that_keeps_a_word_or_adds_anything(monkeypatch):
    source = drawn(saying(SENTENCE))
    with monkeypatch.context() as patch:
        patch.setattr(setting, "_cuts", lambda *_: {})
        with pytest.raises(GuaranteeError, match="does not say what it should"):
            without(source, "results")
    page = syntax.Objects.page
    for fault in (
        lambda self, w, h, resources, content: page(self, w, h, resources, f"{content}\n% results"),
        lambda self, w, h, resources, content: page(self, w, h, f"{resources}/F(results)", content),
        lambda self, *rest: (self.add("", b"0 0 m"), page(self, *rest)),
    ):
        monkeypatch.setattr(syntax.Objects, "page", fault)
        with pytest.raises(GuaranteeError, match="more than its pages"):
            without(source, "results")


def test_sanitizing_reviewing_and_folders(cli):
    Path("in").mkdir()
    Path("in/a.pdf").write_bytes(drawn(saying(SENTENCE), saying("The Falcon plan is off.")))
    Path("in/b.txt").write_bytes(drawn(saying("It is a PDF all the same.")))
    Path("terms.txt").write_text("falcon")
    assert cli("text", "sanitize", "in/a.pdf", "--secrets", "terms.txt", "-o", "s.pdf").code == 0
    assert "The [REDACTED] plan" in words_of(Path("s.pdf").read_bytes())
    assert cli("audit", "s.pdf", "--secrets", "terms.txt", "--json").json["guarantee_holds"]

    assert cli("text", "redact", "in", "-o", "first", "--spans", "spans.jsonl").code == 0
    assert [path.suffix for path in Path("first").iterdir()] == [".pdf", ".pdf"]
    lines = [json.loads(line) for line in Path("spans.jsonl").read_text().splitlines()]
    lines[0]["spans"] = [{"text": "results", "kind": "OTHER"}]
    Path("spans.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cli("text", "redact", "in", "-o", "second", "--reviewed", "spans.jsonl", "--keep", "names")
    assert "The [OTHER] were sent to ann.lee@" in words_of(Path("second/a.pdf").read_bytes())

    assert cli("text", "redact", "in/a.pdf", "-o", "a.txt").code == 0
    assert Path("a.txt").read_text().startswith(REDACTED)
    assert "End -o in .pdf" in cli("text", "redact", "in/a.pdf", "-o", "a.docx").err


def test_each_characters_box_lies_on_its_ink():
    file = PdfFile(drawn(saying("first"), saying("Only words")), "x")
    picture, boxes = file.picture(1, 2), file.boxes(1)
    assert "".join(file.text[start:end] for start, end, _ in boxes) == "Only words"
    for _, _, (left, bottom, right, top) in boxes:
        picture[int(600 - 2 * top) : int(602 - 2 * bottom), int(2 * left) : int(2 * right) + 2] = (
            255
        )
    assert picture.min() > 200 > file.picture(1, 2).min()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (drawn(saying(SENTENCE), encrypt="secret"), "password"),
        (drawn(saying(SENTENCE))[:-200], "damaged"),
        (b"", "damaged"),
        (b"%PDF-1.4\nnonsense\n%%EOF", "damaged"),
        (drawn(*[saying("x")] * 4), "limit of 3 pages"),
        (drawn(saying("x"), size=(20_000, 300)), "200 inches"),
        (
            drawn(lambda c: c.drawImage(ImageReader(picture_of(SENTENCE)), 0, 0, 400, 99)),
            "is a scan",
        ),
    ],
    ids=range(7),
)
def test_refusals(monkeypatch, data, cause):
    monkeypatch.setattr(engine, "MOST_PAGES", 3)
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    with pytest.raises(InputError, match=cause):
        PdfFile(data, "x")


def test_a_blank_page_is_no_scan(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    assert len(PdfReader(io.BytesIO(without(drawn(saying(), saying("x y"))))).pages) == 2


def test_columns_go_on_past_a_gap_across_both():
    def column(side):
        return [f"and {side} line {number} runs on" for number in range(8)]

    def page(canvas):
        for side, left, top in ("left", 30, 260), ("right", 220, 274):
            for number, line in enumerate(column(side)):
                canvas.drawString(left, top - 14 * number - 70 * (number > 3), line)

    assert words_of(drawn(page)) == " ".join(column("left") + column("right"))
