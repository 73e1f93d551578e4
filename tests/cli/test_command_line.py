import os
import subprocess
import sys

import pytest

import reticent
from reticent import catalog
from reticent.cli.main import main
from reticent.core.findings import Findings, Grid, Note, Section
from reticent.release.report.terminal import to_text


@pytest.mark.parametrize("name", catalog.COMMANDS)
def test_every_command_has_help_and_a_function(name, capsys):
    with pytest.raises(SystemExit) as stopped:
        main([*name.split(), "--help"])
    assert stopped.value.code == 0
    assert f"usage: reticent {name}" in capsys.readouterr().out
    assert getattr(reticent, name.replace(" ", "_")) is catalog.load_command(name)


def shown_help(words, capsys):
    with pytest.raises(SystemExit):
        main([*words.split(), "--help"])
    return capsys.readouterr().out


def test_help_puts_the_common_before_the_rare(cli, capsys):
    overview = cli("--help").out
    assert all(f"  {name} " in overview for name in catalog.COMMANDS)
    assert overview.index("  audit ") < overview.index("  mask ") < overview.index("  joint run ")
    options = shown_help("anonymize", capsys)
    places = [options.index(f"  {flag} ") for flag in ("--quasi", "-o", "--entropy-l", "--spark")]
    assert places == sorted(places) and "``" not in options


@pytest.mark.parametrize("command", ["joint local", "joint agree"])
def test_a_joint_task_shows_only_its_own_options(command, capsys):
    stats, tree = (shown_help(f"{command} {task}", capsys) for task in ("stats", "tree"))
    assert "--quantiles" in stats and "--depth" not in stats
    assert "--depth" in tree and "--quantiles" not in tree
    assert "--depth" not in shown_help(command, capsys)


def test_every_public_name_exists():
    assert all(getattr(reticent, name).__name__ == name for name in reticent.__all__)


@pytest.mark.parametrize(
    ("words", "heavy"),
    [(["--help"], "numpy"), (["inspect", "patients.csv"], "numba pandas scipy sklearn")],
)
def test_light_commands_import_nothing_heavy(words, heavy, examples):
    script = (
        "import sys; from reticent.cli.main import main\n"
        f"main({words}); sys.exit(any(name in sys.modules for name in {heavy.split()}))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=examples, capture_output=True)
    assert (done.returncode, b"Error" in done.stderr) == (0, False)


def test_mistyped_commands_and_missing_files(cli):
    assert "Did you mean 'anonymize'" in cli("anonymise").err
    assert cli().code == 2
    assert "-o" in cli("anonymize", "x.csv").err
    assert (cli("inspect", "x.csv").code, "x.csv" in cli("inspect", "x.csv").err) == (2, True)


def test_an_unexpected_fault_shows_no_data(cli, monkeypatch):
    def fail(name):
        raise KeyError("a personal value")

    monkeypatch.delenv("RETICENT_DEBUG")
    monkeypatch.setattr("reticent.cli.run.load_command", fail)
    done = cli("inspect", "x.csv")
    assert (done.code, "personal value'" in done.err, "KeyError" in done.err) == (2, False, True)


def test_control_characters_do_not_reach_the_terminal():
    section = Section("\x1b[2J", [Grid([("a\x1b[31m", "b\r\x07")])])
    assert to_text(Findings("", Note("\x9b"), [section])).replace("\n", "").isprintable()


def test_a_terminal_that_lacks_a_letter_does_not_fail_the_job(tmp_path):
    (tmp_path / "t.csv").write_text("âge,sex\n30,F\n40,M\n", "utf-8")
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "reticent", "inspect", tmp_path / "t.csv"]
    assert "\\xe2ge" in subprocess.check_output(command, env=environment, text=True)
