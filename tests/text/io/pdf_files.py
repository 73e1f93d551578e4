"""PDFs with a marker in every place that can hold one, and other programs' readings of a PDF."""

import io
import os
import shutil
import subprocess

import pytest
from PIL import Image, ImageDraw, ImageFont
from pypdf import PdfReader, PdfWriter
from pypdf.annotations import FreeText, Link, Rectangle, Text
from pypdf.generic import DecodedStreamObject, NameObject, StreamObject
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

#: Every marker starts so. No finder would take one: it goes only because of where it is.
MARKER = "qwx"
SENTENCE = "The results were sent to ann.lee@example.org and are all clear."
REDACTED = "The results were sent to [EMAIL] and are all clear."


def need(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


def drawn(*pages, size=(420, 300), **options):
    """Each page is a function that draws on ReportLab's canvas."""
    canvas = Canvas(out := io.BytesIO(), size, invariant=True, **options)
    for page in pages:
        canvas.setFont("Helvetica", 11)
        page(canvas)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def saying(*lines):
    def page(canvas):
        for number, line in enumerate(lines):
            canvas.drawString(30, 260 - 14 * number, line)

    return page


def picture_of(*lines, size=(1100, 260)):
    """As if scanned at 200 dpi."""
    image = Image.new("L", size, 235)
    font = ImageFont.load_default(32)
    ImageDraw.Draw(image).multiline_text((50, 40), "\n".join(lines), 20, font, spacing=14)
    return image


def hiding(canvas):
    canvas.drawString(30, 270, SENTENCE)
    canvas.drawString(30, 250, "Under a box: qwxblack and more")
    canvas.rect(94, 247, 48, 12, stroke=0, fill=1)
    canvas.drawString(30, 230, "qwxpaintedout")
    canvas.drawString(200, 230, "qwxtypedover")
    canvas.setFillGray(1)
    canvas.rect(28, 225, 300, 16, stroke=0, fill=1)
    canvas.drawString(30, 210, "qwxwhite")
    canvas.drawString(30, 270, "qwxwhitebeneath")
    canvas.setFillGray(0)
    canvas.drawString(30, 270, SENTENCE)
    canvas.drawString(200, 230, "nothing of note here")
    canvas.drawString(30, -40, "qwxoffpage")
    canvas.drawString(200, 130, "qwxannotated")
    for state in "3 Tr", "0 0 1 1 re W n":
        canvas.addLiteral(f"q {state}")
        canvas.drawString(200, 210, "qwxundrawn")
        canvas.addLiteral("Q")
    canvas.addLiteral("/Span <</ActualText (qwxactual)>> BDC")
    canvas.drawString(30, 190, "plain words")
    canvas.addLiteral("EMC")
    canvas.drawImage(ImageReader(picture_of("qwxpicture", size=(300, 110))), 30, 20, 120, 44)
    canvas.drawString(30, 100, "Contact:")
    form = canvas.acroForm
    form.textfield(name="qwxname", tooltip="qwxtip", value="qwx@example.org", x=90, y=94, height=18)
    form.textfield(name="h", value="qwxfield", x=250, y=94, height=18, annotationFlags="hidden")
    canvas.setFontSize(0.5)
    canvas.drawString(30, 170, "qwxtiny")


def planted(data):
    """With markers around the pages, and then saved again with a page taken out."""
    writer = PdfWriter(clone_from=io.BytesIO(data))
    writer.add_page(PdfReader(io.BytesIO(drawn(saying("qwxrevision")))).pages[0])
    writer.add_metadata({"/Title": "qwxtitle", "/Keywords": "qwxkeyword", "/Own": "qwxown"})
    (xmp := DecodedStreamObject()).set_data(b"<x>qwxxmp</x>")
    xmp[NameObject("/Type")] = NameObject("/Metadata")
    writer.root_object[NameObject("/Metadata")] = writer._add_object(xmp)
    writer.add_outline_item(title="qwxbookmark", page_number=0)
    writer.add_attachment("qwxfile.txt", b"qwxattached")
    for annotation in (
        Text(rect=(380, 20, 400, 40), text="qwxnote"),
        FreeText(text="qwxtyped", rect=(250, 20, 350, 40)),
        Link(rect=(30, 265, 90, 280), url="https://example.org/qwxlink"),
        Rectangle(rect=(196, 125, 280, 143), interior_color="000000"),
    ):
        writer.add_annotation(0, annotation)
    writer.write(first := io.BytesIO())
    again = PdfWriter(first, incremental=True)
    again.remove_page(len(again.pages) - 1)
    again.write(out := io.BytesIO())
    return out.getvalue()


def dump(data):
    """The file and every object in it, with the streams unpacked, in lower case."""
    reader, parts = PdfReader(io.BytesIO(data)), [data.decode("latin-1")]
    for number in range(1, reader.trailer["/Size"]):
        parts.append(repr(value := reader.get_object(number)))
        if isinstance(value, StreamObject):
            parts.append(value.get_data().decode("latin-1"))
    return "".join(parts).lower()


def poppler_text(data, *, well_formed=True):
    need("pdftotext")
    run = subprocess.run(["pdftotext", "-", "-"], input=data, capture_output=True, check=True)
    assert not (well_formed and run.stderr)
    return " ".join(run.stdout.decode().split())


def ocr_text(data):
    need("pdftoppm")
    need("tesseract")
    picture = subprocess.check_output(
        ["pdftoppm", "-r", "200", "-gray", "-l", "1", "-"], input=data
    )
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
    command = ["tesseract", "stdin", "stdout", "--dpi", "200"]
    return " ".join(
        subprocess.check_output(command, input=picture, env=one_thread).decode().split()
    )
