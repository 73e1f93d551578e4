import json
import shlex

import pytest

from tests.web.looking import check_access, saved, tab_to

# Each emoji is one character to Python and two to JavaScript.
NOTE = "😀😀 <b>Dr. Ann Lee</b> wrote to ann@example.org.\r\n🎉 Ring (617) 555-0142; birdie knows xxzebraxx. Birdie!"  # noqa: E501

SELECT = """(words) => {
  const walker = document.createTreeWalker(document.querySelector(".paper"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, at = node.data.indexOf(words);
    if (at >= 0) return getSelection().setBaseAndExtent(node, at, node, at + words.length);
  }
}"""


def export(page, into):
    page.get_by_role("button", name="Export").click()
    return saved(page, page.get_by_text("safe.zip").click, into)


def test_a_review_rejects_marks_and_exports_exactly_that(page, cli, tmp_path):
    (tmp_path / "note.txt").write_bytes(NOTE.encode())
    page.get_by_role("link", name="Text", exact=True).click()
    page.wait_for_selector("text=Or paste it")
    check_access(page)
    page.set_input_files(".drop.low input", tmp_path / "note.txt")
    assert page.locator("mark[data-kind=EMAIL]").inner_text() == "ann@example.org"
    assert not page.locator(".paper b").count()

    tab_to(page, page.locator("mark").first)
    while page.evaluate("document.activeElement.dataset.kind") != "PHONE":
        page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    words = page.get_by_label("Words")
    words.fill("nowhere")
    words.press("Enter")
    page.wait_for_selector(".tools .error:has-text('does not hold')")
    # The answer for one word comes only after the next has been selected.
    held = []
    page.route("**/detail/mark", lambda route: held.append(route), times=1)
    words.fill("birdie")
    words.press("Enter")
    page.evaluate(SELECT, "zebra")
    page.wait_for_function("input => input.value === 'zebra'", arg=words.element_handle())
    for _ in range(1000):
        if not held:
            page.wait_for_timeout(10)
    held[0].continue_()
    page.wait_for_selector("mark:text-is('birdie')")
    page.get_by_label("Kind").select_option("ID")
    page.get_by_text("Mark everywhere").click()

    text = (export(page, tmp_path / "out") / "safe.txt").read_bytes().decode()
    assert text.endswith("[EMAIL].\r\n🎉 Ring (617) 555-0142; [PERSON] knows xx[ID]xx. [PERSON]!")
    assert text.startswith("😀😀 <b>")
    assert "Lee" not in text
    assert page.text_content(".result") == text
    private = page.get_by_role("region", name="Keep private")
    saved(page, private.get_by_text("review.jsonl").click, tmp_path)
    assert cli(*shlex.split(page.inner_text(".command code"))[1:]).code == 0
    assert (tmp_path / "safe.txt").read_bytes().decode() == text
    check_access(page)

    page.locator("mark[data-kind=PHONE]").click()
    page.get_by_role("button", name="Accept").click()
    assert not page.locator(".download").count()
    assert "[PHONE]" in (export(page, tmp_path / "again") / "safe.txt").read_text()


@pytest.mark.parametrize("form", ["pasted", "records", "files"])
def test_each_form_of_text_can_be_reviewed(page, tmp_path, form):
    texts = ["Write to ann@example.org, wren.", "Nothing but a wren."]
    page.get_by_role("link", name="Text", exact=True).click()
    files = {"a.txt": texts[0], "b.txt": texts[1]}
    if form == "records":
        files = {
            "n.jsonl": "\n".join(json.dumps({"id": n, "text": t}) for n, t in enumerate(texts))
        }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    if form == "pasted":
        page.get_by_label("Or paste it").fill(" ".join(texts))
        page.get_by_text("Find identifiers").click()
    else:
        page.set_input_files(".drop.low input", [tmp_path / name for name in files])
    page.get_by_label("Words").fill("wren")
    page.keyboard.press("Enter")
    written = [path for path in export(page, tmp_path / "out").rglob("*") if path.is_file()]
    released = "".join(path.read_text() for path in written if "release" not in path.name)
    assert (released.count("[EMAIL]"), released.count("[PERSON]")) == (1, 2)


def test_a_form_from_its_error_to_its_release_and_on_to_audit(page, examples, tmp_path):
    page.get_by_role("link", name="More methods").click()
    assert "ledger" in page.inner_text(".methods:has(h2:text('Query'))")
    check_access(page)
    page.get_by_role("link", name="Mask columns").click()
    page.get_by_label("Table", exact=True).set_input_files(examples / "patients.csv")
    page.get_by_role("group", name="Columns").get_by_label("height_cm").check()
    k = page.get_by_label("k", exact=True)
    k.fill("0")
    k.press("Enter")
    assert "“k” must be at least" in page.inner_text(".field:has([aria-invalid=true]) .error")
    assert k.get_attribute("aria-invalid") == "true"
    k.fill("4")
    k.press("Enter")
    page.wait_for_selector("text=Steward's report")
    assert page.inner_text(".command code").endswith("-o safe.csv --columns height_cm --k 4")
    check_access(page)
    with page.expect_download() as started:
        page.get_by_text("safe.zip").click()
    started.value.save_as(tmp_path / "safe.zip")
    k.fill("5")
    assert not page.locator(".download").count()

    page.get_by_role("link", name="Audit", exact=True).click()
    page.get_by_label("Files", exact=True).set_input_files(tmp_path / "safe.zip")
    page.wait_for_selector(".drop:has-text('safe.csv')")
    page.get_by_text("Run audit").click()
    assert "At least 4 people" in page.inner_text(".report")


def test_a_tab_without_the_token_gets_no_session(page):
    other = page.context.new_page()
    other.goto(page.url)
    assert "not connected" in other.inner_text("main h1")
    other.close()
