"""Every form, asked as the page asks."""

import json
import select
import shlex
import socket
from types import SimpleNamespace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import reticent
from reticent.catalog import AUDITORS, COMMANDS, load_command
from reticent.cli.parser import parse
from reticent.core.options import parameters, split_names
from reticent.release.command_line import as_one, command_line
from reticent.release.recipe import Recipe
from reticent.release.subject import open_subject
from reticent.tables.commands.explore import trade_off
from reticent.web import forms

WITH_FORMS = [c["name"] for group in forms.catalog() for c in group["commands"] if not c["barred"]]
BODY = ["height_cm", "weight_kg"]
#: For each release: its files, and its other fields as they are typed.
RELEASES = {
    "anonymize": ({"tables": "patients.csv"}, {"quasi": ["sex", "zip"], "k": "7"}),
    "mask": ({"table": "patients.csv"}, {"columns": BODY, "method": "rank-swap", "p": "10%"}),
    "synthesize": ({"tables": "patients.csv"}, {"epsilon": "9", "drop": ["zip", "occupation"]}),
    "perturb": (
        {"table": "patients.csv"},
        {"columns": "sex", "categories": ["sex=F,M"], "epsilon": "2"},
    ),
    "reweight": (
        {"table": "patients.csv", "public": "public.csv"},
        {"columns": ["sex"], "epsilon": "1"},
    ),
    "baskets hide": ({"source": "baskets.txt", "secrets": "secrets.txt"}, {"support": "10%"}),
    "baskets randomize": (
        {"source": "baskets.txt", "items": "items.txt"},
        {"length": "3", "epsilon": "4"},
    ),
    "baskets anonymize": ({"source": "baskets.txt"}, {"k": "3"}),
    "text redact": ({"source": "notes.jsonl"}, {"replace": "mask", "spans": True}),
    "text generalize": ({"source": "notes.jsonl"}, {"k": "2"}),
    "text sanitize": ({"source": "notes.jsonl", "secrets": "items.txt"}, {}),
    "graph anonymize": ({"edges": "edges.txt"}, {"k": "4"}),
    "tabulate": ({"table": "patients.csv"}, {"rows": ["marital_status"], "cols": ["sex"]}),
}


@pytest.fixture
def files(tmp_path, examples):
    lines = (examples / "patients.csv").read_text().splitlines()
    contents = {
        "patients.csv": lines[:151],
        "public.csv": ["sex", *"FM" * 20],
        "baskets.txt": ["tea milk", "tea jam", "milk jam bread", "bread tea"] * 15,
        "notes.jsonl": [
            json.dumps({"id": n, "text": f"Dr. Ann Lee, aged {40 + n}, had tea."}) for n in range(8)
        ],
        "edges.txt": [f"p{n} p{(n + step) % 40}" for n in range(40) for step in (1, 7)],
        "secrets.txt": ["tea milk"],
        "items.txt": ["tea", "milk", "jam", "bread"],
    }
    for name, content in contents.items():
        (tmp_path / name).write_text("\n".join(content) + "\n")
    return tmp_path


def test_every_release_has_a_form_and_a_test():
    assert set(AUDITORS) == set(RELEASES) <= set(WITH_FORMS)


@pytest.mark.parametrize("command", WITH_FORMS)
def test_a_form_asks_for_all_that_its_command_needs(workbench, command):
    fields = workbench.job("form", command=command)["fields"]
    needed = {p.name for p in parameters(load_command(command)) if p.required or p.positional}
    withheld = {p.name for p in parameters(load_command(command))} - {f["name"] for f in fields}
    assert withheld <= {"spark", "policy"}, (
        "If it can name no place and is no code, give it takes=."
    )
    assert needed == {field["name"] for field in fields if field.get("required")}
    assert not [f["help"] for f in fields if "Python" in f["help"] or "://" in f["help"]]


@pytest.mark.parametrize("command", RELEASES)
def test_a_release_downloads_with_its_manifest_and_its_command_runs(workbench, cli, files, command):
    names, typed = RELEASES[command]
    uploads = {field: workbench.upload(files / name) for field, name in names.items()}
    answer = workbench.run(command, **uploads, **typed)
    assert "error" not in answer
    shared = {item["label"]: item["share"] for item in answer["downloads"]}
    assert [label for label in shared if shared[label]] == ["Release", "Shareable report"]
    assert {"Recipe", "Steward's report"} < set(shared)
    data, manifest = workbench.fetch(answer, "Release", files / "out")
    (recipe,) = workbench.fetch(answer, "Recipe", files / "private")
    assert manifest.name == f"{data.name}.release.json"
    assert open_subject(data).intact
    assert str(workbench.temporary) not in recipe.read_text() + str(answer)
    assert cli(*shlex.split(answer["command"])[1:]).code == 0


def test_a_downloaded_release_can_be_audited_and_a_changed_one_is_broken(workbench, files):
    answer = workbench.run("mask", table=workbench.upload(files / "patients.csv"), columns=BODY)
    data, manifest = workbench.fetch(answer, "Release", files / "out")
    # The original has the release's name, and must not be taken for it.
    original = workbench.upload((files / "patients.csv").rename(files / data.name))
    audited = workbench.run("audit", files=workbench.upload(data, manifest), original=original)
    assert audited["command"] == "reticent audit safe.csv --original original/safe.csv"
    assert "Broken" not in audited["summary"]
    data.write_text(data.read_text() + "1,2\n")
    assert "Broken" in workbench.run("audit", files=workbench.upload(data, manifest))["summary"]


def test_what_is_no_release_is_never_marked_to_share(workbench, files):
    table = workbench.upload(files / "patients.csv")
    learned = workbench.run("learn", table=table, target="sex", columns=BODY)
    model = workbench.upload(*workbench.fetch(learned, "Result", files / "model"))
    for answer in (learned, workbench.run("predict", model=model, table=table)):
        assert (answer["downloads"][0]["label"], answer["downloads"][0]["share"]) == ("Result", 0)


@pytest.mark.parametrize(
    ("values", "field", "words"),
    [
        ({}, "columns", "Fill this in"),
        ({"columns": "hieght_cm"}, "columns", "Did you mean 'height_cm'"),
        ({"columns": BODY, "k": "few"}, "k", "whole number"),
        ({"columns": [{"a": 1}]}, "columns", "plain words"),
        ({"columns": BODY, "models": []}, None, "no field"),
    ],
)
def test_an_error_names_its_field(workbench, files, values, field, words):
    answer = workbench.run("mask", table=workbench.upload(files / "patients.csv"), **values)
    assert answer["field"] == field
    assert words in answer["error"]


def test_no_path_or_address_gets_through_a_form_a_recipe_or_a_policy(workbench, files):
    table = workbench.upload(files / "patients.csv")
    with socket.create_server(("127.0.0.1", 0)) as database:
        address = f"postgresql://127.0.0.1:{database.getsockname()[1]}/db#people"
        for place in (str(files / "public.csv"), "../../public.csv", address):
            assert "no longer has" in workbench.run("inspect", tables=[place])["error"]
            Recipe("reweight", {"public": place, "epsilon": 1}).write(files / "r.toml")
            answer = workbench.run(
                "replay", recipe=workbench.upload(files / "r.toml"), inputs=table
            )
            assert answer["field"] == "recipe_files"
        master = address.replace("postgresql", "spark")
        assert "no field" in workbench.run("anonymize", tables=table, spark=master)["error"]
        Recipe("anonymize", {"spark": master}).write(files / "r.toml")
        answer = workbench.run("replay", recipe=workbench.upload(files / "r.toml"), inputs=table)
        assert "in a terminal" in answer["error"]
        assert "TOML" in workbench.run("audit", files=workbench.upload(files / "r.toml"))["error"]
        assert not select.select([database], [], [], 0)[0]
    values = {"table": table, "columns": BODY}
    answer = workbench.job("run", command="mask", values=values, output=str(files / "x.csv"))
    assert answer["downloads"]
    assert not (files / "x.csv").exists()
    for command in set(COMMANDS) - set(WITH_FORMS):
        assert "in a terminal" in workbench.run(command)["error"]


def test_a_recipe_is_replayed_with_the_files_that_it_names(workbench, files):
    Recipe("baskets hide", {"secrets": "secrets.txt", "support": "10%"}).write(files / "r.toml")
    recipe, baskets, secrets = (
        workbench.upload(files / name) for name in ("r.toml", "baskets.txt", "secrets.txt")
    )
    answer = workbench.run("replay", recipe=recipe, inputs=baskets, recipe_files=secrets)
    assert answer["command"] == "reticent replay r.toml baskets.txt -o safe.txt"


NAMES = st.text("ab -,'\"$=é", min_size=1, max_size=5).filter(lambda name: name.strip(" ,"))


@given(NAMES, st.lists(NAMES, min_size=1, max_size=3, unique=True), st.booleans())
def test_the_equivalent_command_parses_back(file, columns, harbor):
    assume("--" not in columns)  # argparse drops it, however it is quoted.
    arguments = {"tables": [file], "quasi": as_one(columns), "k": 7, "safe_harbor": harbor}
    words = shlex.split(command_line("anonymize", arguments, file))[2:]
    parsed = SimpleNamespace(**parse("anonymize", reticent.anonymize, words))
    assert [name.removeprefix("./") for name in [*parsed.tables, parsed.output]] == [file, file]
    assert split_names(parsed.quasi, columns) == columns
    assert (parsed.k, getattr(parsed, "safe_harbor", False)) == ("7", harbor)


def test_a_point_of_the_trade_off_is_what_its_setting_loses(files):
    options = {"quasi": BODY, "sensitive": "diagnosis"}
    points = trade_off(files / "patients.csv", **options).facts["points"]
    assert {point["method"] for point in points} == {"local", "global", "mondrian"}
    for point in points:
        settings = {"k": point["k"], "method": point["method"]}
        loss = reticent.anonymize(files / "patients.csv", **settings, **options).facts
        assert loss["mean_cell_loss"] == pytest.approx(point["mean_cell_loss"], abs=0.03)
