"""One option means one thing in every command, and old recipes follow the names."""

from collections import defaultdict

import pyarrow as pa
import pytest

import reticent
from reticent.catalog import COMMANDS, load_command
from reticent.core.options import parameters
from reticent.release.recipe import read_recipe
from reticent.tables.masks.assessment import read_claim

#: Names with two meanings, each of which is the usual word in its own field. The manual lists them.
HOMONYMS = {"--by", "--counts", "--k", "--model", "--p", "--rows", "--start", "--table"}
#: One meaning, given in two forms: a dealer's name or just that there is one; a population's rows
#: or their number; your own address or a named party's; a public table's file or its name.
TWO_FORMS = {"--dealer", "--population", "--address", "--public"}


def uses():
    """For each flag, the commands that take it, with their parameters."""
    found = defaultdict(dict)
    for name in COMMANDS:
        for parameter in parameters(load_command(name)):
            if not parameter.positional:
                found[parameter.flag][name] = parameter
                if alias := parameter.option.alias:
                    found[f"--{alias}"][name] = parameter
    return found


def kind_of_value(parameter):
    if parameter.choices:
        return "a choice"
    if parameter.type is bool:
        return "a switch"
    if parameter.option.reads or parameter.option.is_only_a_path:
        return "a file"
    if parameter.type is not object or parameter.placeholder in ("N", "X", "E"):
        return "a number"
    shown = parameter.placeholder.removeprefix("[PARTY:]")
    return {"COLS": "COL", "1%|N": "SHARE"}.get(shown, shown)


def test_an_option_takes_one_kind_of_value():
    kinds = {
        flag: {kind_of_value(parameter) for parameter in by_command.values()}
        for flag, by_command in uses().items()
    }
    mixed = {flag: found for flag, found in kinds.items() if len(found) > 1}
    assert {f: k for f, k in mixed.items() if f not in HOMONYMS | TWO_FORMS} == {}


def test_a_cap_on_rows_says_whose_they_are():
    for flag, whose in [("--max-rows", "a party"), ("--rows-per-person", "one person")]:
        assert all(whose in parameter.option.help for parameter in uses()[flag].values())


def test_the_manual_lists_the_names_with_two_meanings(examples):
    page = (examples.parent / "docs" / "reference" / "conventions.md").read_text("utf-8")
    assert [flag for flag in HOMONYMS if f"| `{flag}` |" not in page] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_an_argument_is_called_table_exactly_where_it_is_one(name):
    for parameter in parameters(load_command(name)):
        if parameter.positional:
            is_table = parameter.placeholder == "TABLE"
            assert is_table == (parameter.name == ("tables" if parameter.variadic else "table"))
            assert parameter.name != "file"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("perturb a.csv -o b.csv --columns a --max-rows 2", "now called --rows-per-person"),
        ("anonymize a.csv -o b.csv --sensitiv=secret", "--sensitiv. Did you mean '--sensitive'?"),
        ("anonymize a.csv -o b.csv -k 10", "no option -k. Did you mean '--k'?"),
        ("anonymize a.csv -o b.csv --quasi sex, zip", "no space after a comma"),
        ("redact a.txt", "Did you mean 'text redact'?"),
        ("predict a.json a.csv b.csv -o c.csv", "Unrecognized arguments: b.csv"),
    ],
)
def test_a_slip_is_answered_with_what_was_meant(cli, words, said):
    run = cli(*words.split())
    assert run.code == 2 and said in run.err


def test_help_takes_a_command(cli, capsys):
    with pytest.raises(SystemExit):
        cli("help", "text", "redact")
    assert "usage: reticent text redact" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "old", "new"),
    [
        ("perturb", "max_rows", "rows_per_person"),
        ("perturb", "noise", "noise"),
        ("reweight", "max_rows", "rows_per_person"),
        ("synthesize", "max_rows", "rows_per_person"),
        ("mask", "noise", "jitter"),
        ("baskets hide", "noise", "insert"),
        ("tabulate", "noise", "max_noise"),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_recipe_opens_under_the_present_names(tmp_path, version, command, old, new):
    start = f'format = "reticent-recipe"\nversion = {version}\ncommand = "{command}"\n'
    (path := tmp_path / "recipe.toml").write_text(f"{start}[options]\n{old} = 3\n")
    assert read_recipe(path).options == {new: 3}
    assert new in {parameter.name for parameter in parameters(load_command(command))}


def test_a_manifest_keeps_its_name_for_the_jitter(examples, tmp_path):
    options = {"columns": "height_cm", "keep": "sex", "target": "sex", "jitter": "30%"}
    release = reticent.mask(examples / "patients.csv", method="tree-noise", **options)
    assert release.manifest.parameters["options"]["noise"] == 0.3
    assert read_claim(release.manifest).options["jitter"] == "30%"


def test_learn_weighs_rows_by_the_sampling_weight():
    rows = {"a": ["x"] * 40, "y": ["no"] * 30 + ["yes"] * 10, "w": [1] * 30 + [9] * 10}
    guesses = [
        reticent.learn(pa.table(rows), target="y", columns="a", sampling_weight=w).facts["rules"][0]
        for w in ("none", "w")
    ]
    assert "no" in guesses[0] and "yes" in guesses[1]
