import shutil
from collections import Counter
from pathlib import Path

import pytest

from reticent.privacy.cells import parse_cell
from tests.tables.generalize.by_hand import grouped, patients, read_csv, write_csv

QUASI = ["age", "sex", "job"]
ROWS = [{name: row[name] for name in ("who", *QUASI, "ill")} for row in patients(400)]
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def first(cli):
    def run(*words):
        write_csv("jan.csv", ROWS[:300])
        words = ["--sensitive", "ill", "--save-recipe", "r.toml", *words]
        assert cli("anonymize", "jan.csv", "-o", "one.csv", *words).code == 0

    return run


@pytest.fixture
def replay(cli):
    def run(rows, *words):
        write_csv("feb.csv", rows)
        return cli("replay", "r.toml", "feb.csv", "-o", "two.csv", "--force", *words)

    return run


def counted(path):
    return Counter(tuple(row.values()) for row in read_csv(path))


def fitting(path, person):
    def fits(text, value):
        cell = parse_cell(text)
        if cell.kind == "range":
            return cell.low <= float(value) <= cell.high
        return cell.kind == "any" or value in cell.values

    return [row for row in read_csv(path) if all(fits(row[n], person[n]) for n in QUASI)]


@pytest.mark.parametrize("words", [[], ["--method", "global"], ["--t", "0.4"]], ids=str)
def test_earlier_people_keep_their_groups(first, replay, words):
    first(*words)
    assert replay(ROWS).code == 0
    assert (counted("one.csv") - counted("two.csv")).total() <= (15 if words else 0)
    assert min(map(len, grouped(read_csv("two.csv"), QUASI))) >= 5


def test_the_recipe_is_private_and_holds_no_secret_or_identifier(first):
    first("--seed", 424242, "--key", "k.key")
    text = Path("r.toml").read_text()
    assert Path("r.toml").stat().st_mode & 0o077 == 0
    assert not any(secret in text for secret in ("424242", "k.key", '"w17"'))


def test_numbers_extend_and_one_newcomer_finds_a_group(first, replay):
    first()
    assert replay([*ROWS[:300], {**ROWS[300], "age": "250"}]).code == 0
    assert len(read_csv("two.csv")) == 301


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: {**row, "notes": "x"}, "does not know the column notes"),
        (lambda row: {**row, "job": "astronaut"}, "hierarchy for job lacks"),
        (lambda row: {**row, "age": "old"}, "age should hold numbers"),
        (lambda row: {n: row[n] for n in row if n != "sex"}, "no column 'sex'"),
    ],
)
def test_what_the_recipe_never_saw_stops_the_run(first, replay, change, message):
    first()
    done = replay([change(row) for row in ROWS])
    assert (done.code, Path("two.csv").exists()) == (2, False)
    assert message in done.err
    assert "astronaut" not in done.err


@pytest.mark.parametrize("method", ["local", "mondrian"])
def test_previous_refuses_or_withholds_whom_the_two_would_expose(first, replay, method):
    first("--method", method, "--l", 3)
    refused = replay(ROWS[60:], "--previous", "one.csv")
    assert (refused.code, Path("two.csv").exists()) == (2, False)
    enough = refused.err.strip().removesuffix(".").split()[-2:]
    assert replay(ROWS[60:], "--previous", "one.csv", *enough).code == 0
    withheld, exposed = 340 - len(read_csv("two.csv")), 0
    for person in ROWS[60:300]:
        values = [{row["ill"] for row in fitting(path, person)} for path in ("one.csv", "two.csv")]
        exposed += values[0] & values[1] == {person["ill"]}
    assert exposed == 0 < withheld


def test_a_pseudonym_pins_each_person_to_their_earlier_group(first, replay):
    first("--pseudonymize", "who", "--key", "k.key")
    assert "used a key" in replay(ROWS).err
    assert "no key" in replay(ROWS, "--key", "typo.key").err
    words = ["--previous", "one.csv", "--key", "k.key", "--withhold", "50%"]
    assert replay(ROWS[10:], *words).code == 0
    before = {row["who"]: [row[name] for name in QUASI] for row in read_csv("one.csv")}
    rows = [{**row, "before": str(before.get(row["who"]))} for row in read_csv("two.csv")]
    assert len(rows) > 300
    assert min(map(len, grouped(rows, [*QUASI, "before"]))) >= 5


def test_an_edited_recipe_is_obeyed_or_explained(first, replay):
    first()
    text = Path("r.toml").read_text()
    Path("r.toml").write_text(text.replace("k = 5", "k = 12"))
    assert replay(ROWS, "--json").json["k"] >= 12
    for old, new, message in [
        ("k = 5", "kk = 5", "Did you mean 'k'"),
        ("k = 5", "k = ", "not valid TOML"),
        ("version = 3", "version = 99", "Upgrade"),
        ("codes =", "code =", "damaged"),
        ("steps =", "step =", "damaged"),
    ]:
        Path("r.toml").write_text(text.replace(old, new))
        assert message in replay(ROWS).err


def test_files_of_format_version_1_still_open(cli, replay):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    assert cli("audit", "one.csv", "--json").json["k"] >= 5
    assert replay(ROWS[:40], "--previous", "one.csv", "--key", "sample.key").code == 0
    assert counted("one.csv") == counted("two.csv")


@pytest.mark.parametrize("leavers", [0, 40])
def test_nobodys_true_groups_share_a_single_value(cli, leavers):
    # A kept row number tells this test, but not replay, who is who: it differs between the files.
    people = [{name: row[name] for name in (*QUASI, "ill")} for row in patients(1200)]
    write_csv("jan.csv", [{**row, "n": n} for n, row in enumerate(people[:900])])
    write_csv("feb.csv", [{**row, "n": n + 5000} for n, row in enumerate(people)][leavers:][::-1])
    words = ["--quasi", ",".join(QUASI), "--sensitive", "ill", "--keep", "n"]
    assert cli("anonymize", "jan.csv", "-o", "one.csv", *words, "--save-recipe", "r.toml").code == 0
    words = ["--previous", "one.csv", "--withhold", "2%"]
    assert cli("replay", "r.toml", "feb.csv", "-o", "two.csv", *words).code == 0

    def values_around(path):
        groups = grouped(read_csv(path), QUASI)
        return {int(r["n"]) % 5000: sorted(row["ill"] for row in g) for g in groups for r in g}

    before, after = values_around("one.csv"), values_around("two.csv")
    changed = [n for n in after if n in before and after[n] not in before.values()]
    assert changed
    assert min(len({*before[n]} & {*after[n]}) for n in changed) >= 2


WAYS = [
    ["--method", "local"],
    ["--method", "mondrian"],
    ["--method", "global"],
    ["--target", "ill"],
]


def two_releases(cli, before, after, way):
    write_csv("jan.csv", before)
    write_csv("feb.csv", after)
    words = ["--quasi", ",".join(QUASI), "--sensitive", "ill", *way]
    assert cli("anonymize", "jan.csv", "-o", "one.csv", *words, "--save-recipe", "r.toml").code == 0
    words = ["--previous", "one.csv", "--withhold", "10%"]
    assert cli("replay", "r.toml", "feb.csv", "-o", "two.csv", *words).code == 0


@pytest.mark.parametrize("joiners", [1, 40])
@pytest.mark.parametrize("way", WAYS, ids=str)
def test_subtracting_leaves_a_newcomer_among_k_people_and_l_values(cli, way, joiners):
    people = patients(400 + joiners)
    two_releases(cli, people[:400], people, way)
    before, after = (
        Counter(tuple(row[name] for name in (*QUASI, "ill")) for row in read_csv(path))
        for path in ("one.csv", "two.csv")
    )
    gained = [dict(zip((*QUASI, "ill"), row, strict=True)) for row in (after - before).elements()]
    assert gained or joiners == 1
    for group in grouped(gained, QUASI):
        assert len(group) >= 5 and len({row["ill"] for row in group}) >= 2


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_birthday_leaves_l_values_in_common(cli, way):
    people = patients(270)
    older = [{**row, "age": str(int(row["age"]) + (n % 9 == 0))} for n, row in enumerate(people)]
    two_releases(cli, people, older, way)
    for then, now in zip(people[::9], older[::9], strict=True):
        values = [
            {row["ill"] for row in fitting(*pair)} for pair in (("one.csv", then), ("two.csv", now))
        ]
        assert values[0] & values[1] != {then["ill"]}


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_a_group_grows_with_a_birthday_and_loses_nobody(cli, way):
    people = [
        {"age": age, "sex": "F", "job": "a", "ill": ill}
        for age, ills in ((39, "abc"), (40, "cde"))
        for ill in ills * 3
    ]
    two_releases(cli, people, [{**people[2], "age": 40}, *people[:2], *people[3:]], way)
    groups = grouped(read_csv("two.csv"), QUASI)
    assert sorted(sorted(row["ill"] for row in group) for group in groups) == [
        sorted("abc" * 3),
        sorted("cde" * 3),
    ]
