import subprocess
import sys
from pathlib import Path

from reticent.cli.compile import JOBS


def test_every_job_runs_and_leaves_no_file(cli):
    done = cli("compile", *(name for name in JOBS if name != "joint"))
    assert done.code == 0 and "Compiling baskets" in done.out
    assert not list(Path().iterdir())


def test_a_real_job_then_compiles_nothing(cli, examples):
    cli("compile", "anonymize")
    words = ["anonymize", examples / "patients.csv", "-o", "safe.csv", "--sensitive", "diagnosis"]
    done = subprocess.run(
        [sys.executable, "-m", "reticent", *words], capture_output=True, text=True
    )
    assert done.returncode == 0 and "Compiling" not in done.stderr


def test_a_misspelt_command_is_named(cli):
    done = cli("compile", "anonymise")
    assert done.code == 2 and "anonymize" in done.err
