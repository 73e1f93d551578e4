import csv
import datetime
import random
import shlex
import shutil
import sys
import time
from collections import Counter

import openpyxl
import pytest

from tests.web.looking import check_access, saved, tab_to
from tests.web.running import eventually

VERIFIED = ".bench[data-state=verified]"
MARKUP = '"><img src=x onerror=alert(1)><script>alert(2)</script>'


def open_table(page, path):
    page.set_input_files("input[type=file]", path)
    page.wait_for_selector(VERIFIED)


def release(page, into):
    page.wait_for_selector(VERIFIED)
    button = page.get_by_role("button", name="Download release", exact=True)
    return read(saved(page, button.click, into) / "safe.csv")


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def smallest_group(rows, width=None):
    return min(Counter(tuple(row[:width]) for row in rows[1:]).values())


@pytest.fixture
def people(tmp_path):
    draw = random.Random(0)
    jobs, ills = ["nurse", "doctor", "cook", "baker"], ["flu", "asthma", "gout", "acne"]
    rows = [[draw.randint(20, 80), draw.choice(jobs), draw.choice(ills)] for _ in range(200)]
    return write(tmp_path / "people.csv", [["age", "job", "diagnosis"], *rows])


def test_from_a_messy_workbook_to_an_audited_release_in_two_clicks(page, cli, tmp_path):
    book, draw = openpyxl.Workbook(), random.Random(1)
    sheet = book.active
    for row in [["Clinic export"], [], [None, "Name", " Date of birth ", "ZIP", "Sex", "Notes"]]:
        sheet.append(row)
    sheet.merge_cells("A1:F1")
    for n in range(300):
        born = datetime.date(1950, 1, 1) + datetime.timedelta(draw.randrange(15000))
        sex = draw.choice(["F", "M", " F", "M ", "N/A"])
        sheet.append([None, f"Ann Lee{n}", born, 2100 + n % 30, sex, f"Rang Ann Lee{n}."])
        sheet.cell(sheet.max_row, 4).number_format = "00000"
        if n % 90 == 0:
            sheet.append([])
    book.save(tmp_path / "export.xlsx")

    with page.expect_file_chooser() as chooser:
        page.get_by_text("Choose a file").click()
    chooser.value.set_files(tmp_path / "export.xlsx")
    rows = release(page, tmp_path / "out")

    assert rows[0] == ["Date of birth", "ZIP", "Sex"]
    assert len(rows) == 301
    assert smallest_group(rows) >= 5
    audit = cli("audit", "out/safe.csv", "--json")
    assert (audit.code, audit.json["guarantee_holds"], audit.json["checksum_matches"]) == (0, 1, 1)
    shown = page.locator(".released tbody tr").all_inner_texts()
    assert [line.split("\t") for line in shown] == rows[1:9]
    assert "its name says that it holds names" in page.inner_text(".columns")
    assert "token" not in page.url
    page.reload()
    page.wait_for_selector(".drop")


def test_roles_sliders_chart_reports_and_the_command(page, people, cli, tmp_path):
    check_access(page)
    open_table(page, people)
    assert page.get_by_label("Diversity l", exact=True).is_disabled()
    page.get_by_text("Release it, protected").click()
    page.get_by_label("Diversity l", exact=True).fill("3")
    page.wait_for_selector(VERIFIED)
    page.get_by_role("button", name="Global, k = 10").click()
    page.get_by_label("Closeness t", exact=True).fill("0.3")
    rows = release(page, tmp_path / "out")
    assert smallest_group(rows, 2) >= 10
    assert min(Counter(row[:2] for row in set(map(tuple, rows[1:]))).values()) >= 3

    words = shlex.split(page.inner_text(".command code"))
    assert " ".join(words).endswith("--sensitive diagnosis --l 3 --t 0.3")
    assert cli(*words[1:]).code == 0
    assert sorted(read(tmp_path / "safe.csv")) == sorted(rows)

    page.get_by_text("Attack it and write the reports").click()
    private, shared = (page.get_by_role("region", name=n) for n in ("Keep private", "To share"))
    saved(page, private.get_by_text("report.html").click, tmp_path)
    saved(page, private.get_by_text("recipe.toml").click, tmp_path)
    saved(page, shared.get_by_text("shareable.html").click, tmp_path)
    assert "The guarantee holds" in (tmp_path / "report.html").read_text()
    assert len((tmp_path / "shareable.html").read_text()) < len(
        (tmp_path / "report.html").read_text()
    )
    assert cli("replay", "recipe.toml", "people.csv", "-o", "again.csv", "--json").json["k"] >= 10
    page.wait_for_selector(".plot [role=button]")
    check_access(page)


def test_by_keyboard_alone(page, people, tmp_path):
    with page.expect_file_chooser() as chooser:
        tab_to(page, page.locator("input[type=file]"))
        page.keyboard.press("Space")
    chooser.value.set_files(people)
    page.wait_for_selector(".plot [role=button]")
    tab_to(page, page.get_by_role("button", name="Local, k = 10"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_label("Group size k", exact=True))
    for _ in range(4):
        page.keyboard.press("ArrowRight")
    page.wait_for_selector(VERIFIED)
    tab_to(page, page.get_by_role("button", name="Download release", exact=True))
    folder = saved(page, lambda: page.keyboard.press("Enter"), tmp_path / "out")
    assert smallest_group(read(folder / "safe.csv")) >= 14


def test_an_error_sits_beside_its_cause_and_nothing_old_can_be_downloaded(page, people, tmp_path):
    open_table(page, people)
    k = page.get_by_label("Group size k, exactly")
    k.fill("500")
    assert not page.locator(".download").count()
    page.wait_for_selector(".field:has([type=range]) .error:has-text('cannot be met')")
    assert not page.locator(".download").count()
    for value in (40, 3, 30, 2, 25):
        k.fill(str(value))
        page.wait_for_timeout(90)
    assert smallest_group(release(page, tmp_path / "out")) >= 25
    assert "--k 25" in page.inner_text(".command")
    assert not page.locator(".error:not(:empty)").count()


def test_an_edited_hierarchy_and_a_key_reach_the_release_and_the_command(
    page, people, cli, tmp_path
):
    open_table(page, people)
    page.get_by_label("age", exact=True).select_option("Leave out")
    page.get_by_label("diagnosis", exact=True).select_option("Keep as is")
    page.get_by_label("Group size k, exactly").fill("70")
    page.get_by_label("Hierarchy of job").click()
    page.get_by_label("Rename a whole group at once").uncheck()
    for job, group in {"nurse": "care", "doctor": "care", "cook": "food", "baker": "food"}.items():
        page.get_by_label(f"Level 1 of {job}").fill(group)
    check_access(page)
    page.get_by_text("Apply").click()
    page.wait_for_selector("text=Edited")
    assert {row[0] for row in release(page, tmp_path / "out")[1:]} == {"care", "food"}

    page.get_by_label("age", exact=True).select_option("Pseudonymize")
    page.get_by_text("Make a new key").click()
    page.get_by_label("Group size k, exactly").fill("2")
    rows = release(page, tmp_path / "out")
    for name in ("hierarchies.zip", ".key"):
        saved(
            page, page.get_by_role("region", name="Keep private").get_by_text(name).click, tmp_path
        )
    assert cli(*shlex.split(page.inner_text(".command code"))[1:]).code == 0
    assert sorted(read(tmp_path / "safe.csv")) == sorted(rows)


def test_a_hierarchy_that_does_not_fit_is_refused_in_its_editor(page, people, tmp_path):
    open_table(page, people)
    page.get_by_label("Hierarchy of job").click()
    (tmp_path / "job.csv").write_text("nurse;care;*\ndoctor;care;*\n")
    page.set_input_files("dialog input[type=file]", tmp_path / "job.csv")
    page.get_by_text("Apply").click()
    assert "lacks 2 values" in page.inner_text("dialog .notice.bad")


def test_an_ambiguous_file_is_settled_by_a_click(page, tmp_path):
    rows = [["born", "sex"], *[[f"0{n % 9 + 1}/02/1990", "F"] for n in range(45)]]
    page.set_input_files("input[type=file]", write(tmp_path / "t.csv", rows))
    page.get_by_text("Read with dates=day-first").click()
    assert {row[0][:7] for row in release(page, tmp_path / "out")[1:]} == {"1990-02"}
    assert "--read dates=day-first" in page.inner_text(".command")


def test_markup_in_names_headers_and_cells_stays_text(page, tmp_path):
    rows = [[MARKUP, "age"], *[[f"{MARKUP}{n % 2}", 20 + n % 9] for n in range(60)]]
    open_table(page, write(tmp_path / "<b onclick=alert(3)>.csv", rows))
    page.get_by_text("Attack it and write the reports").click()
    page.wait_for_selector("text=Privacy audit")
    page.locator("text=Hierarchy").first.click()
    page.wait_for_selector("dialog td")
    for place in (".columns", ".released", ".terms", ".report", "dialog"):
        assert MARKUP in page.text_content(place)
    assert not page.locator("main img, body script, dialog img, [onerror], [onclick]").count()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_large_table_is_previewed_and_a_cancelled_job_stops(page, workbench, people, tmp_path):
    draw = random.Random(2)
    rows = [[draw.randrange(90) for _ in range(8)] for _ in range(200_000)]
    page.set_input_files("input[type=file]", write(tmp_path / "big.csv", [list("abcdefgh"), *rows]))
    page.wait_for_selector(".bench[data-state=preview]")
    assert "preview from 5,000 sampled rows" in page.inner_text(".state")
    assert not page.locator(".download").count()
    before = workbench.children()
    page.get_by_role("button", name="Cancel").click()
    page.wait_for_selector("text=Cancelled.")

    def idle():
        used = workbench.children()
        time.sleep(0.4)
        return used == workbench.children()

    eventually(idle)
    # Finishing would take several times as long.
    assert sum(used - before.get(pid, 0) for pid, used in workbench.children().items()) < 3
    assert not page.locator(".download").count()
    open_table(page, shutil.copy(people, tmp_path / "next.csv"))
    assert "200 rows" in page.inner_text(".state")
