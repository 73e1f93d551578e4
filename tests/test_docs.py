"""Every example in the manual runs, in one scratch folder a page, and prints what the page shows.

With RETICENT_REFRESH_DOCS=1, the figures that are printed are written into the pages.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reticent
from reticent.catalog import COMMANDS, load_command
from reticent.core.options import parameters
from tests.manual import as_printed, examples_in, printed_by

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples_in(page.read_text("utf-8"))], ids=name_of
)
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    refresh = bool(os.environ.get("RETICENT_REFRESH_DOCS"))
    text, names, outputs = page.read_text("utf-8"), {"__name__": "example"}, []
    for example in examples_in(text):
        printed = printed_by(example, names, in_a_shell=page.name == "README.md")
        found = as_printed(example.shown, printed, any_figures=refresh or example.figures_vary)
        if found != example.shown:
            outputs.append((example, found))
    if refresh and outputs:
        for example, found in reversed(outputs):
            text = text[: example.offset] + found + text[example.offset + len(example.shown) :]
        page.write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("shown", "any_figures"),
    [
        ("Hid 9 cells.", False),
        ("Hid 8 rows.", True),
        ("Total 1,200\nHid 8 cells.", True),
        ("Total 1", False),
    ],
)
def test_an_output_that_has_changed_is_caught(shown, any_figures):
    printed = "Hid 8 cells.\n\n  Total  1,200\n"
    assert as_printed("Hid 3 …\n...\nTotal 7", printed, any_figures=True).endswith("Total 1,200\n")
    with pytest.raises(AssertionError, match="was not printed"):
        as_printed(shown, printed, any_figures=any_figures)


@pytest.mark.parametrize("page", sorted({*ROOT.glob("*.md"), *PAGES}), ids=name_of)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_site_builds_strictly_and_lists_every_public_name(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    commands, python = (
        (tmp_path / "reference" / page / "index.html").read_text("utf-8")
        for page in ("commands", "python")
    )
    assert [name for name in COMMANDS if f"usage: reticent {name} " not in commands] == []
    assert [name for name in reticent.__all__ if f">{name}</h3>" not in python] == []
    for name in COMMANDS:
        entry = python.partition(f">{name.replace(' ', '_')}</h3>")[2].partition("<h3")[0]
        assert all(f"{p.name}</code></td>" in entry for p in parameters(load_command(name))), name
