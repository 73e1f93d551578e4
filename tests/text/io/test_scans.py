import io
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader

import reticent
from reticent.core.errors import GuaranteeError, InputError
from reticent.text.io.formats import Handling
from reticent.text.io.pdf import ocr
from reticent.text.io.pdf.document import ImageFile, PdfFile
from reticent.text.io.pdf.writer import Writer
from tests.text.io.pdf_files import drawn, need, ocr_text, picture_of, poppler_text, saying

LINES = "The results were sent to Margaret Thompson today", "and all of them are clear."


@pytest.fixture(autouse=True)
def tesseract():
    need("tesseract")


def saved(image, kind="PNG", **options):
    image.save(out := io.BytesIO(), kind, dpi=(200, 200), **options)
    return out.getvalue()


def name_in(file):
    return [(at := file.text.index("Margaret"), at + len("Margaret Thompson"), "[PERSON]")]


def test_a_crooked_scan_loses_its_name_and_its_signature(cli):
    image = picture_of(*LINES)
    scrawl = [(600 + n + 9 * math.cos(n / 4), 200 + 22 * math.sin(n / 3.1)) for n in range(250)]
    ImageDraw.Draw(image).line(scrawl, 20, 3)
    Path("in.jpg").write_bytes(saved(image.rotate(1.5, Image.BICUBIC, fillcolor=235), "JPEG"))
    run = cli("text", "redact", "in.jpg", "-o", "out.pdf")
    assert "unread passage" in run.out
    out = Path("out.pdf").read_bytes()
    assert "The results were sent to [PERSON] today" in poppler_text(out)
    seen = ocr_text(out)
    assert (
        "results were sent" in seen
        and "Marg" not in seen
        and "son" not in seen.replace("PERSON", "")
    )
    page = PdfFile(out, "x", Handling(released=True)).picture(0, 200 / 72)
    assert page[170:240, 740:860].min() > 150
    assert cli("audit", "out.pdf").code == 0


def test_each_frame_is_read_whichever_way_up():
    page = picture_of(*LINES, *LINES, size=(900, 260))
    data = saved(
        page.rotate(90, expand=True), "TIFF", save_all=True, append_images=[picture_of("End")]
    )
    file = ImageFile(data, "x")
    assert file.text.count("Margaret Thompson") == 2 and file.text.endswith("End\n")
    assert file.picture(0, 200 / 72).shape[:2] == (260, 900)


def test_a_scans_own_text_layer_and_a_box_over_it_are_not_trusted():
    def page(canvas):
        canvas.drawImage(ImageReader(picture_of(*LINES)), 0, 0, 396, 94)
        canvas.rect(150, 62, 118, 18, fill=1)
        canvas.drawString(340, 5, "A-17")
        canvas.addLiteral("3 Tr")
        canvas.drawString(18, 66, "qwxlayer")

    text = PdfFile(drawn(page, size=(396, 94)), "x").text
    assert "are clear" in text and "qwx" not in text and "Margaret" not in text


def test_what_was_found_is_blacked_out_in_a_kept_picture(tmp_path):
    def page(canvas):
        saying("Write to Margaret Thompson about it.")(canvas)
        canvas.drawImage(ImageReader(picture_of(*LINES)), 10, 20, 396, 94)

    (tmp_path / "in.pdf").write_bytes(drawn(page))
    reticent.text_redact(tmp_path / "in.pdf", keep="pictures").save(tmp_path / "out.pdf")
    seen = ocr_text((tmp_path / "out.pdf").read_bytes())
    assert "are clear" in seen and "Margaret" not in seen


def test_the_check_catches_a_name_that_is_left_in_the_picture(monkeypatch):
    def everything(self, page, scan, sheet):
        ink = np.roll(scan.ink(), 170, axis=0)
        size = f"/Width {ink.shape[1]}/Height {ink.shape[0]}"
        return self._objects.add(
            f"/Subtype/Image{size}/ImageMask true", np.packbits(~ink, 1).tobytes()
        )

    file = ImageFile(saved(picture_of(*LINES)), "x")
    monkeypatch.setattr(Writer, "_stencil", everything)
    with pytest.raises(GuaranteeError, match="picture of page 1"):
        file.released(name_in(file))


def test_refusals(monkeypatch):
    whole = saved(picture_of(*LINES))
    with pytest.raises(InputError, match="damaged"):
        ImageFile(whole[: len(whole) // 2], "x")
    with pytest.raises(InputError, match="million pixels"):
        ImageFile(saved(Image.new("1", (9000, 9000))), "x")
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    with pytest.raises(InputError, match="Tesseract"):
        ImageFile(whole, "x")
