"""What a Python user reads and what their type checker sees."""

import doctest
import inspect
import pydoc
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

import reticent
from reticent.catalog import COMMANDS, load_command
from reticent.core.options import parameters
from scripts.write_stubs import stubs

#: In the catalog's order, since an example may use the files of an earlier one.
FUNCTIONS = dict.fromkeys(
    [
        *map(load_command, COMMANDS),
        *filter(inspect.isfunction, (getattr(reticent, name) for name in reticent.__all__)),
    ]
)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_short_lines_and_every_parameter(name):
    function = load_command(name)
    shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert max(map(len, shown.splitlines()[1:])) <= 100
    assert not re.search(r"(?<![-\w])--[a-z]", shown)
    assert all(f"{parameter.name} : " in shown for parameter in parameters(function))


def test_every_public_function_has_an_example_that_runs(examples, tmp_path, monkeypatch):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    at_once = SimpleNamespace(Event=lambda: SimpleNamespace(wait=lambda: None))
    monkeypatch.setattr(sys.modules[reticent.query_serve.__module__], "threading", at_once)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for function in FUNCTIONS:
        name, text = function.__name__, function.__doc__
        assert f"reticent.{name}(" in text, f"{name} has no example"
        runner.run(doctest.DocTestParser().get_doctest(text, {"reticent": reticent}, name, "", 0))
    assert runner.failures == 0


def test_the_stubs_are_current():
    stale = [path.name for path, text in stubs().items() if path.read_text("utf-8") != text]
    assert not stale, "run scripts/write_stubs.py"


RIGHT = [
    'reticent.anonymize(Path("a.csv"), hierarchies="h", read={"sheet": 2}).audit(k=5)',
    'reticent.anonymize(polars.DataFrame(), read="header=2").audit(original=polars.DataFrame())',
    'reticent.joint_local("stats", "a.csv", "b.csv", columns=["age"], epsilon=1)',
    "joint.sort",
]
WRONG = [
    "reticent.anonymize(42)",
    'reticent.anonymize("a.csv", hierarchies=3.5)',
    'reticent.anonymize("a.csv", read=7)',
    'reticent.anonymize("a.csv").audit(orignal="a.csv")',
    'reticent.audit("a.csv", orignal="a.csv")',
    'reticent.joint_local("stats", "a.csv", colums="age")',
    'reticent.joint_local("stats", "a.csv", epsilon="lots")',
    "joint.nonsense",
]


def test_a_type_checker_catches_mistakes_and_nothing_else(examples, tmp_path):
    head = ["from pathlib import Path", "import polars, reticent", "from reticent import joint"]
    lines = [*head, *RIGHT, *WRONG]
    (tmp_path / "use.py").write_text("\n".join(lines))
    # In the project's folder, so that the type check of the source has filled the cache.
    command = [sys.executable, "-m", "mypy", tmp_path / "use.py"]
    done = subprocess.run(command, cwd=examples.parent, capture_output=True, text=True)
    refused = {lines[int(n) - 1] for n in re.findall(r"use\.py:(\d+): error", done.stdout)}
    assert refused == set(WRONG), done.stdout
