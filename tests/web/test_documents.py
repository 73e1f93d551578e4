"""A PDF is reviewed on its pages, and a mail in its parts."""

import email.policy
from email.message import EmailMessage

import pypdf

from tests.web.looking import check_access, saved

#: In points from the page's top left.
LEFT, TOP = 200, 300
LETTER = f"""<body style="margin: 0; font: 14pt sans-serif">
<p>Please write to ann@example.org about the grey moorhen, and see www.example.org/forms too.</p>
<p style="position: absolute; left: {LEFT}pt; top: {TOP}pt; margin: 0">blue heron flies</p>
<p style="break-before: page">On the next page there is a blue heron again.</p>"""

INK = """(word) => {
  const canvas = document.querySelector(".pdf-page canvas");
  const [box, page] = [word, canvas].map((each) => each.getBoundingClientRect());
  const area = [box.left - page.left, box.top - page.top, box.width, box.height];
  const { data } = canvas.getContext("2d").getImageData(...area.map((n) => n * canvas.width / page.width));
  return [data.filter((value) => value < 100).length / data.length, ...area.map((n) => n * 612 / page.width)];
}"""  # noqa: E501


def export(page, into):
    page.get_by_role("button", name="Export").click()
    return saved(page, page.get_by_role("button", name="Download release", exact=True).click, into)


def test_a_pdf_is_marked_on_its_pages_and_a_mail_in_its_parts(page, tmp_path):
    printer = page.context.new_page()
    printer.set_content(LETTER)
    letter = printer.pdf(path=tmp_path / "letter.pdf")
    printer.close()
    page.get_by_role("link", name="Text", exact=True).click()
    page.set_input_files(".drop.low input", tmp_path / "letter.pdf")
    page.wait_for_selector(".pdf-page canvas")
    assert page.locator(".pdf-page").count() == 2
    blue, heron = (page.locator(".word", has_text=word).first for word in ("blue", "heron"))
    ink, left, top, *_ = blue.evaluate(INK)
    assert ink > 0.05 and abs(left - LEFT) < 3 and abs(top - TOP) < 5

    heron.scroll_into_view_if_needed()
    start, end = blue.bounding_box(), heron.bounding_box()
    page.mouse.move(start["x"] + start["width"] / 2, start["y"] + start["height"] / 2)
    page.mouse.down()
    page.mouse.move(end["x"] + end["width"] / 2, end["y"] + end["height"] / 2, steps=4)
    page.mouse.up()
    words = page.get_by_label("Words").element_handle()
    page.wait_for_function("input => input.value === 'blue heron'", arg=words)
    page.get_by_text("Mark everywhere").click()
    page.wait_for_selector("text=4 findings")
    page.locator("mark[data-kind=URL] .word").click()
    page.get_by_role("button", name="Reject", exact=True).click()
    first, second = pypdf.PdfReader(export(page, tmp_path / "pdf") / "safe.pdf").pages
    left = first.extract_text() + second.extract_text()
    assert "heron" not in left and "ann@" not in left and "www.example.org/forms" in left
    page.wait_for_selector(".result canvas")
    page.get_by_label("Show the text alone").check()
    check_access(page)

    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = (
        "Ann Lee <ann@example.org>",
        "bo@example.org",
        "Moorhen",
    )
    mail.set_content("The letter about the moorhen is attached.")
    mail.add_attachment(letter, maintype="application", subtype="pdf", filename="letter.pdf")
    mail.add_attachment(b"\0\1", maintype="application", subtype="zip", filename="more.zip")
    (tmp_path / "note.eml").write_bytes(mail.as_bytes())
    page.get_by_text("Choose another text").click()
    page.set_input_files(".drop.low input", tmp_path / "note.eml")
    page.get_by_role("heading", name="Attachment 1 (.pdf)").wait_for()
    assert page.locator(".part").count() == 3
    assert "more.zip is left out" in page.inner_text(".title ~ .notice")
    page.get_by_label("Words").fill("moorhen")
    page.keyboard.press("Enter")
    with (export(page, tmp_path / "mail") / "safe.eml").open("rb") as file:
        sent = email.message_from_binary_file(file, policy=email.policy.default)
    (attached,) = sent.iter_attachments()
    (tmp_path / "attached.pdf").write_bytes(attached.get_content())
    inside = pypdf.PdfReader(tmp_path / "attached.pdf").pages[0].extract_text()
    assert "[PERSON]" in inside and "moorhen" not in inside + sent.get_body().get_content()
    assert sent["Subject"] == "[PERSON]" and "Ann" not in sent["From"]
