"""Nothing is released, lost or left at a dead end by surprise."""

import csv
import random

import openpyxl

from tests.web.looking import check_access, saved

VERIFIED = ".bench[data-state=verified]"


def month(folder, number):
    draw = random.Random(number)
    rows = [
        [f"M{n:04}", draw.randint(20, 80), draw.choice("FM"), draw.choice(["02139", "02141"])]
        for n in range(120)
    ]
    with (path := folder / f"month{number}.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["member_id", "age", "sex", "zip"], *rows])
    return path


def released(page, into):
    page.wait_for_selector(VERIFIED)
    saved(page, page.get_by_role("button", name="Download release", exact=True).click, into)
    with (into / "safe.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def review(page, folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content.encode())
    page.get_by_role("link", name="Text", exact=True).click()
    page.set_input_files(".drop.low input", [folder / name for name in files])


def mark(page, words):
    page.get_by_label("Words").fill(words)
    page.get_by_text("Mark everywhere").click()


def exported(page):
    page.get_by_role("button", name="Export").click()
    page.wait_for_selector(".result")
    return page.locator(".result p").all_text_contents()


def test_marking_finds_every_spelling_and_says_which_letter_is_which(page, tmp_path):
    spellings = ["blue\u00a0heron", "blue  heron", "blue\nheron", "o\u2019kelp"]
    letters = {f"{n}.txt": f"we saw {text} there" for n, text in enumerate(spellings)}
    letters["4.txt"] = "我们昨天在河边看到蓝鹭飞过。"
    review(page, tmp_path, {**letters, "scan.docx": "no Word file"})
    assert "scan.docx is left out" in page.inner_text(".notice.warning")
    for words in ("blue heron", "o'kelp"):
        mark(page, words)
    page.wait_for_selector("text=4 findings")
    page.get_by_role("button", name="Review it anyway").click()
    page.wait_for_selector("text=read as English")
    mark(page, "蓝鹭")
    texts = exported(page)
    assert texts == [*["we saw [PERSON] there"] * 4, "我们昨天在河边看到[PERSON]飞过。"]
    titles = page.locator(".result h3").all_text_contents()
    saved(page, page.get_by_text("safe.zip").click, tmp_path / "out")
    before, after = titles[4].split(" is now ")
    saved(page, page.get_by_text("names.csv").click, tmp_path)
    assert f"{before},{after}" in (tmp_path / "names.csv").read_text("utf-8-sig").split()
    assert (before, (tmp_path / "out" / "safe" / after).read_text("utf-8")) == ("4.txt", texts[4])


def test_a_mark_respects_other_findings_can_be_undone_and_survives_a_reload(page, tmp_path):
    text = "the kelp at www.kelp.example.com and www.example.org/kelp is kelp"
    review(page, tmp_path, {"note.txt": text})
    page.locator("mark", has_text="www.kelp").click()
    page.get_by_role("button", name="Reject", exact=True).click()
    mark(page, "kelp")
    marked = "the [PERSON] at www.kelp.example.com and [URL] is [PERSON]"
    assert exported(page) == [marked]
    assert "1 finding that you rejected" in page.inner_text(".tools .error")
    page.get_by_role("button", name="Undo").click()
    page.evaluate("""() => {
      const node = document.querySelector(".paper p").firstChild;
      getSelection().setBaseAndExtent(node, 4, node, 8);
    }""")
    page.get_by_role("button", name="Only here").click()
    page.reload()
    page.set_viewport_size({"width": 1280, "height": 400})
    assert exported(page) == [marked.replace("is [PERSON]", "is kelp")]
    assert "kelp" not in page.evaluate("JSON.stringify(sessionStorage)")
    page.get_by_text("Choose another text").click()
    assert "not downloaded" in page.asked.pop()


def test_a_table_dropped_as_text_is_asked_for_its_column(page, tmp_path):
    review(page, tmp_path, {"t.csv": "id,note\n1,Write to ann@example.org\n2,Nothing new\n"})
    page.get_by_role("group", name="Column").get_by_role("button", name="note").click()
    assert exported(page) == ["Write to [EMAIL]", "Nothing new"]


def test_a_pick_outlasts_its_file_and_a_failed_upload_leaves_none(page, tmp_path):
    page.goto(page.url.partition("#")[0] + "#run/anonymize")
    tables = page.get_by_label("Tables", exact=True)
    tables.set_input_files(month(tmp_path, 1))
    page.get_by_text("More options").click()
    page.get_by_role("group", name="Drop").get_by_label("zip").check()
    tables.set_input_files(month(tmp_path, 2))
    page.wait_for_selector(".drop:has-text('month2')")
    page.reload()
    page.get_by_text("Run anonymize").click()
    assert page.inner_text(".command code").endswith("month2.csv -o safe.csv --drop zip")
    (tmp_path / "broken.zip").write_text("no archive")
    tables.set_input_files(tmp_path / "broken.zip")
    page.wait_for_selector("text=Cannot unpack")
    page.get_by_text("Run anonymize").click()
    assert "has not arrived" in page.inner_text(".field:has([aria-invalid=true]) > .error")
    page.get_by_role("button", name="Remove").click()
    page.get_by_text("Run anonymize").click()
    page.wait_for_selector(".error:text-is('Choose a file.')")
    tables.set_input_files(month(tmp_path, 2))
    page.get_by_text("More options").click()
    page.get_by_role("group", name="Pseudonymize").get_by_label("member_id").check()
    page.get_by_text("Run anonymize").click()
    page.wait_for_selector('.error:has-text("last time\'s key")')


def test_a_key_is_asked_for_and_outlasts_the_file_and_a_reload(page, cli, tmp_path):
    page.set_input_files("input[type=file]", month(tmp_path, 1))
    page.get_by_label("member_id", exact=True).select_option("Pseudonymize")
    page.get_by_label("zip", exact=True).select_option("Leave out")
    page.wait_for_selector("text=until there is a key")
    assert not page.locator(".download").count()
    page.get_by_role("button", name="Make a new key").click()
    first = released(page, tmp_path / "first")
    fingerprint = page.inner_text(".fingerprint b")
    assert "New" in page.inner_text(".fingerprint")
    check_access(page)
    page.get_by_role("button", name="Remove").click()
    assert "not been downloaded" in page.asked.pop()

    page.get_by_label("Choose another file").set_input_files(month(tmp_path, 2))
    page.wait_for_selector("h1:has-text('month2')")
    page.reload()
    second = released(page, tmp_path / "second")
    assert "zip" not in second[0]
    assert {row["member_id"] for row in first} == {row["member_id"] for row in second}

    key = f"reticent-{fingerprint}.key"
    saved(page, page.get_by_role("region", name="Keep private").get_by_text(key).click, tmp_path)
    words = ["anonymize", "month2.csv", "-o", "o.csv", "--force", "--pseudonymize", "member_id"]
    assert f"Key\n  Its fingerprint is {fingerprint}" in cli(*words, "--key", key).out
    assert "key is new" in cli(*words, "--key", "mistyped.key").out


def test_escape_asks_before_it_discards_a_hierarchy(page, tmp_path):
    page.set_input_files("input[type=file]", month(tmp_path, 1))
    page.get_by_label("Hierarchy of sex").click()
    page.get_by_label("Level 1 of F").fill("anyone")
    page.keyboard.press("Escape")
    assert page.get_by_label("Level 1 of F").input_value() == "anyone"
    assert "Discard" in page.asked.pop()


def test_a_question_about_the_data_is_answered_beside_the_verdict(page, tmp_path):
    draw = random.Random(3)
    rows = [[170 + n % 12, draw.randint(18, 80)] for n in range(900)]
    with (path := tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["persnum", "age"], *rows])
    page.set_input_files("input[type=file]", path)
    answers = page.locator(".state .offers button")
    answers.get_by_text("Each row is a different person").wait_for()
    assert "same persnum" in page.inner_text(".state") and not page.locator(".download").count()
    answers.get_by_text("Each row is a different person").click()
    page.wait_for_selector(VERIFIED)
    assert "--person none" in page.inner_text(".command code")
    page.get_by_label("Choose another file").set_input_files(path)
    answers.get_by_text("persnum tells the person").wait_for()


def test_types_and_missing_codes_reach_the_reader(page, tmp_path):
    rows = [[-9 if n % 10 == 0 else 20 + n % 40, 19000 + n] for n in range(100)]
    with (path := tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["age", "visit_date"], *rows])
    page.set_input_files("input[type=file]", path)
    page.get_by_text("Read with days=sas").click()
    page.get_by_label("Describe age").click()
    page.get_by_label("Codes for no value").fill("-9")
    for _ in range(2):
        page.keyboard.press("Escape")
        assert "Discard" in page.asked.pop()
    page.get_by_text("Apply").click()
    page.wait_for_selector(".declared:has-text('-9')")
    page.get_by_label("Describe visit_date").click()
    page.get_by_label("Type", exact=True).select_option("number")
    page.get_by_text("Apply").click()
    page.wait_for_selector("[data-column=visit_date]:text('Number')")
    page.get_by_label("visit_date", exact=True).select_option("Keep as is")
    rows = released(page, tmp_path / "out")
    assert not any("-9" in row["age"] for row in rows)
    assert min(row["visit_date"] for row in rows) == "19000"
    assert page.locator(".state .notice.row.warning").count()


def test_sheets_are_listed_and_answers_add_up(page, tmp_path):
    book = openpyxl.Workbook()
    for sheet, age in [(book.active, 30), (book.create_sheet("Year 2"), 60)]:
        for row in [["born", "age"], *[[f"0{n % 9 + 1}/02/1990", age] for n in range(45)]]:
            sheet.append(row)
    book.save(tmp_path / "years.xlsx")
    page.set_input_files("input[type=file]", tmp_path / "years.xlsx")
    page.get_by_label("Sheet", exact=True).select_option("Sheet")
    page.get_by_text("Read with dates=day-first").click()
    page.get_by_label("Group size k, exactly").fill("7")
    page.get_by_label("Sheet", exact=True).select_option("Year 2")
    assert {row["age"] for row in released(page, tmp_path / "out")} == {"60"}
    command = page.inner_text(".command code")
    assert command.count("sheet=") == 1 and "dates=day-first" in command and "--k 7" in command
