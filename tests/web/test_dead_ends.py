"""Forms that once stopped short: secrets, a rotation's key, codebooks, replay and long results."""

import json
import random
import shlex

from tests.web.looking import check_access, saved


def form(page, command):
    page.goto(f"{page.url.partition('#')[0]}#run/{command}")
    return page.locator("main > :not([hidden])")


def test_a_secret_is_picked_or_typed_and_a_rotation_gets_a_new_key(page, cli, examples, tmp_path):
    baskets = ["tea milk", "tea jam", "milk jam bread", "bread tea"] * 15
    (tmp_path / "baskets.txt").write_text("\n".join(baskets))
    hide = form(page, "baskets hide")
    hide.get_by_label("Source", exact=True).set_input_files(tmp_path / "baskets.txt")
    hide.get_by_label("Support", exact=True).fill("20%")
    page.wait_for_selector(".drop:has-text('baskets.txt')")
    hide.get_by_text("Pick from what can be mined").click()
    hide.get_by_label("{tea|milk}").or_(hide.get_by_label("{milk|tea}")).check()
    typed = hide.get_by_label("Secrets, typed")
    typed.fill(typed.input_value() + "\nbread tea")
    check_access(page)
    hide.get_by_text("Run baskets hide").click()
    saved(page, hide.get_by_role("button", name="safe.zip").click, tmp_path / "out")
    left = [set(line.split()) for line in (tmp_path / "out/safe.txt").read_text().splitlines()]
    assert all(sum({"tea", other} <= basket for basket in left) < 12 for other in ("milk", "bread"))
    saved(page, hide.get_by_role("button", name="secrets.txt").click, tmp_path)
    assert cli(*shlex.split(hide.locator(".command code").inner_text())[1:]).code == 0

    perturb = form(page, "perturb")
    perturb.get_by_label("Table", exact=True).set_input_files(examples / "patients.csv")
    for name in ("height_cm", "weight_kg"):
        perturb.get_by_role("group", name="Columns").get_by_label(name).check()
    perturb.get_by_text("More options").click()
    perturb.get_by_label("Method", exact=True).select_option("rotate")
    perturb.get_by_text("Make a new key").click()
    perturb.locator(".fingerprint b").wait_for()
    rotated = []
    for folder in ("first", "second"):
        perturb.get_by_text("Run perturb").click()
        saved(page, perturb.get_by_role("button", name="safe.zip").click, tmp_path / folder)
        rotated.append(sorted((tmp_path / folder / "safe.csv").read_text().splitlines()))
    assert rotated[0] == rotated[1]
    key = f"reticent-{perturb.locator('.fingerprint b').inner_text()}.key"
    saved(page, perturb.get_by_label("Download Key").click, tmp_path)
    assert json.loads((tmp_path / key).read_text())["format"] == "reticent-transform"
    assert key in perturb.locator(".command code").inner_text()


def test_the_text_screen_s_recipe_is_replayed_on_several_letters(workbench, tmp_path):
    letters = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for letter in letters:
        letter.write_text("Please write to ann@example.org about it.")
    values = {"source": workbench.upload(*letters)}
    lines = workbench.job("find", values=values)["lines"]
    answer = workbench.job("export", values=values, lines=lines)
    recipe = workbench.upload(*workbench.fetch(answer, "Recipe", tmp_path / "recipe"))
    again = workbench.run("replay", recipe=recipe, inputs=workbench.upload(*letters))
    folder, _ = workbench.fetch(again, "Release", tmp_path / "out")
    assert [path.read_text() for path in folder.iterdir()] == [
        "Please write to [EMAIL] about it."
    ] * 2


def test_all_of_a_model_s_rules_are_shown(workbench, tmp_path):
    draw = random.Random(0)
    rows = [(draw.randrange(100), draw.randrange(100)) for _ in range(3000)]
    lines = [f"{a},{b},{'pqrstu'[(a // 17 + b // 17) % 6]}" for a, b in rows]
    (table := tmp_path / "t.csv").write_text("\n".join(["a,b,c", *lines]))
    answer = workbench.run("learn", table=workbench.upload(table), target="c", depth="9")
    (figures,) = workbench.fetch(answer, "Figures", tmp_path / "figures")
    assert 20 < len(json.loads(figures.read_text())["rules"]) == answer["summary"].count("<tr")


def test_a_form_takes_a_codebook_that_names_only_what_was_uploaded(workbench, examples, tmp_path):
    table = workbench.upload(examples / "patients.csv")
    (sexes := tmp_path / "sexes.csv").write_text("F;anyone\nM;anyone\n")

    def book(hierarchy):
        start = 'format = "reticent-codebook"\nversion = 1\n[columns.sex]\n'
        (path := tmp_path / "book.toml").write_text(f'{start}hierarchy = "{hierarchy}"\n')
        return path

    def run(codebook):
        return workbench.run("anonymize", tables=table, quasi="sex", k="1500", codebook=codebook)

    answer = run(workbench.upload(book("sexes.csv"), sexes))
    assert answer["samples"][0]["rows"][0] == ["anyone"]
    inline = {"columns": {"sex": {"hierarchy": str(sexes)}}}
    for codebook in (workbench.upload(book(sexes)), workbench.upload(book("../sexes.csv")), inline):
        assert run(codebook)["field"] == "codebook"
    recipe = workbench.upload(*workbench.fetch(answer, "Recipe", tmp_path / "recipe"))
    files = workbench.upload(book(sexes))
    replayed = workbench.run("replay", recipe=recipe, inputs=table, recipe_files=files)
    assert "only in a terminal" in replayed["error"]
