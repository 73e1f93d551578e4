from pathlib import Path

from reportlab.lib.utils import ImageReader

from tests.text.io.pdf_files import MARKER, SENTENCE, drawn, hiding, picture_of, planted, saying


def audited(cli, data, *options):
    Path("theirs.pdf").write_bytes(data)
    run = cli("audit", "theirs.pdf", "--json", *options)
    assert MARKER not in run.out
    return run


def test_text_under_boxes_and_in_earlier_revisions_is_found(cli):
    run = audited(cli, planted(drawn(hiding)))
    assert run.code == 1
    assert run.json["words_under_boxes"] == 2 and run.json["words_in_earlier_revisions"] == 1
    assert run.json["words_hidden"] >= 5 and "1 attachment" in str(run.json["concerns"])


def test_a_box_with_nothing_beneath_or_with_light_text_on_it_passes(cli):
    def page(canvas):
        saying("It was sent to")(canvas)
        canvas.rect(100, 255, 200, 15, fill=1)
        canvas.rect(30, 200, 200, 20, fill=1)
        canvas.setFillGray(1)
        canvas.drawString(35, 206, "A heading in white")

    run = audited(cli, drawn(page))
    assert run.code == 0 and run.json["words_under_boxes"] == run.json["words_hidden"] == 0


def test_hidden_text_fails_if_it_identifies_somebody(cli):
    def white(text):
        return drawn(lambda canvas: (canvas.setFillGray(1), saying(text)(canvas)))

    assert audited(cli, white("a printer's remark")).code == 0
    assert audited(cli, white(SENTENCE)).code == 1


def test_a_scans_text_layer_passes_until_a_box_lies_over_the_scan(cli):
    def scan(canvas):
        canvas.drawImage(ImageReader(picture_of(SENTENCE)), 0, 0, 396, 94)
        canvas.addLiteral("3 Tr")
        canvas.drawString(18, 68, SENTENCE)

    assert audited(cli, drawn(scan, size=(396, 94))).code == 0
    run = audited(cli, drawn(lambda c: (scan(c), c.rect(130, 60, 130, 22, fill=1)), size=(396, 94)))
    assert run.code == 1 and len(run.json["breaches"]) == 2


def test_secret_terms_are_looked_for_beside_the_pages_too(cli):
    data = planted(drawn(saying("Nothing here.")))
    for term, code in ("qwxbookmark", 1), ("qwxnote", 1), ("qwxxmp", 1), ("falcon", 0):
        Path("terms.txt").write_text(term)
        breaches = audited(cli, data, "--secrets", "terms.txt").json["breaches"]
        assert ("A secret term is in the file." in breaches) == bool(code)
