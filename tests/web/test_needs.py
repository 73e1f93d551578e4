"""The four needs, the codebook and linked tables, from the page to the files that it gives."""

import csv
import random
import shlex
import tomllib
from collections import Counter

import openpyxl

from reticent.core.findings import percent
from tests.web.looking import check_access, saved

VERIFIED = ".bench[data-state=verified]"


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def release(page, into):
    page.wait_for_selector(VERIFIED)
    return saved(page, page.get_by_role("button", name="Download release", exact=True).click, into)


def command(page):
    return shlex.split(page.inner_text(".command code"))[1:]


def false_findings(page, need):
    return page.locator(f".need[data-need={need}] .false", has_text="%").inner_text()


def test_each_need_shows_its_figures_and_gives_its_release(page, cli, tmp_path):
    draw, jobs = random.Random(0), ["nurse", "cook", "clerk", "baker"]
    rows = [
        [20 + n % 50, draw.choice(jobs), "FM"[n % 2], 50 + n % 50 + draw.randrange(9)]
        for n in range(400)
    ]
    rows += [[30, "diver", "F" if n else "M", 70] for n in range(9)]
    table = write(tmp_path / "staff.csv", [["age", "job", "sex", "weight_kg"], *rows])
    page.set_input_files("input[type=file]", table)
    release(page, tmp_path / "ranges")
    facts = cli(*command(page), "--json").json
    assert false_findings(page, "ranges") == percent(facts["false_findings"])
    assert false_findings(page, "values") and "1 in 5" in page.inner_text(".need[data-need=values]")

    page.get_by_role("radio", name="Plain values").check()
    values = read(release(page, tmp_path / "values") / "safe.csv")
    assert len(values) == 409 and all(row["age"].replace(".", "").isdigit() for row in values)
    assert "downloaded another release" in page.inner_text(".state")

    page.get_by_role("radio", name="Synthetic rows").check()
    page.get_by_label("weight_kg", exact=True).select_option("Leave out")
    page.get_by_label("Privacy budget ε, exactly").fill("8")
    assert list(read(release(page, tmp_path / "drawn") / "safe.csv")[0]) == ["age", "job", "sex"]
    audited = cli("audit", "drawn/safe.csv", "--original", table, "--json").json
    assert false_findings(page, "synthetic") == percent(audited["false_findings"])
    assert "--epsilon 8.0 --drop weight_kg" in " ".join(command(page))

    page.get_by_role("radio", name="A published table").check()
    page.reload()
    sheet = openpyxl.load_workbook(release(page, tmp_path / "table") / "safe.xlsx").active
    printed = {row[0]: [str(cell) for cell in row[1:]] for row in sheet.values}
    lines = [line.split("\t") for line in page.locator(".sheet tbody tr").all_inner_texts()]
    assert len(lines) == 6 and all(printed[job] == figures for job, *figures in lines)
    assert printed["Total"] == [*map(str, Counter(row[2] for row in rows).values()), "409"]
    diver = page.locator(".sheet tr", has_text="diver").locator("td")
    assert diver.nth(1).get_attribute("class") == "sensitive"
    assert (
        page.locator(".sheet td.sensitive").count()
        == 1
        < page.locator(".sheet td.covering").count()
    )
    assert cli(*command(page)).code == 0
    check_access(page)


def test_the_codebook_is_edited_downloaded_and_loaded(page, cli, tmp_path):
    draw = random.Random(1)
    rows = [
        [
            f"H{n // 2:03}",
            18 + n * 7 % 80,
            "NS"[n // 2 % 2],
            100 + n // 2 % 2,
            [1, 2, 2, -9, 1][n % 5],
        ]
        for n in range(300)
    ]
    draw.shuffle(rows)
    table = write(tmp_path / "survey.csv", [["hh", "age", "region", "wt", "hiv"], *rows])
    page.set_input_files("input[type=file]", table)
    for name, action in {"hh": "Household", "wt": "Sampling weight", "hiv": "Sensitive"}.items():
        page.get_by_label(name, exact=True).select_option(action)
    page.locator(".state").get_by_text("-9 in hiv means no answer").click()
    page.wait_for_selector(VERIFIED)
    page.get_by_label("Describe age").click()
    page.get_by_label("Top code").fill("old")
    page.get_by_text("Apply").click()
    assert "Write a number" in page.inner_text("dialog .notice.bad")
    check_access(page)
    page.get_by_label("Top code").fill("80")
    page.get_by_label("Bands").fill("20")
    page.get_by_text("Apply").click()
    page.wait_for_selector(".declared:has-text('top 80')")

    def cells(path):
        return sorted((row["age"], row["region"], row["wt"], row["hiv"]) for row in read(path))

    first = release(page, tmp_path / "first") / "safe.csv"
    assert {"80+", "[20..39]"} <= {row["age"] for row in read(first)}
    assert {row["hiv"] for row in read(first)} == {"1", "2", ""}
    assert not {row["hh"] for row in read(first)} & {row[0] for row in rows}
    book = saved(page, page.get_by_label("Download the codebook").click, tmp_path) / "codebook.toml"
    content = tomllib.loads(book.read_text())
    assert (content["household"], content["columns"]["hiv"]["missing"]) == ("hh", ["-9"])
    for words in (command(page), ["anonymize", table, "-o", "safe.csv", "--codebook", book]):
        assert cli(*words, "--force").code == 0
        assert cells(tmp_path / "safe.csv") == cells(first)

    page.agrees = True
    page.get_by_text("Start afresh").click()
    assert "Discard the codebook" in page.asked.pop()
    outside = tmp_path / "outside.toml"
    outside.write_text(f'{book.read_text()}hierarchy = "{table}"\n')
    page.get_by_label("Load a codebook").set_input_files(outside)
    page.wait_for_selector("text=A whole path works only in a terminal")
    assert not page.locator(".declared .tag").count()
    page.get_by_label("Load a codebook").set_input_files(book)
    page.wait_for_selector(".declared:has-text('top 80')")
    assert cells(release(page, tmp_path / "second") / "safe.csv") == cells(first)


def test_linked_tables_are_released_and_audited_together(page, cli, tmp_path):
    draw = random.Random(2)

    def extract(month):
        people = [[f"P{n:07}", draw.randint(20, 80), "FM"[n % 2]] for n in range(100)]
        visits = [
            [person, f"2020-{draw.randint(1, 12):02}-{draw.randint(13, 28)}", draw.choice("ABC")]
            for person, *_ in people * 3
        ]
        return [
            write(tmp_path / f"admissions{month}.csv", [["patient", "seen", "ward"], *visits]),
            write(tmp_path / f"people{month}.csv", [["patient_id", "age", "sex"], *people]),
        ]

    page.set_input_files("input[type=file]", extract(1))
    page.get_by_label("people1.sex", exact=True).select_option("Leave out")
    assert page.get_by_label("Column of people in admissions1").input_value() == "patient"
    assert page.get_by_role("radio", name="Plain values").is_disabled()
    page.get_by_label("Choose another file").set_input_files(extract(2))
    page.wait_for_selector("h1:has-text('people2')")
    folder = release(page, tmp_path / "out") / "safe"
    people, visits = read(folder / "people2.csv"), read(folder / "admissions2.csv")
    assert (list(people[0]), list(visits[0])) == (["patient_id", "age"], ["patient", "seen"])
    assert Counter(row["patient"] for row in visits) == {row["patient_id"]: 3 for row in people}
    assert min(Counter(row["age"] for row in people).values()) >= 5
    assert all(row["seen"].isdigit() for row in visits) and "P0" not in people[0]["patient_id"]
    assert cli(*command(page)).code == 0
    page.get_by_text("Attack it and write the reports").click()
    page.wait_for_selector("text=The guarantee holds. On the join")
    check_access(page)
