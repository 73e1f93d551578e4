"""Installs the last commit in clean environments, and runs every command's job in each.

    python tests/clean_install.py 3.11 3.14

Each Python gets the wheel and the git URL, with and without the extras. No package may be built
from source, so no compiler is needed. The neural extra is left to its own test.
"""

import os
import re
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from importlib import metadata, util
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXTRAS = "[ocr,paillier,postgres,spark,stats,web]"
RESTRICTIVE = re.compile(r"GPL|General Public|SSPL|BUSL|Commons Clause|Non-?Commercial")
PAILLIER = {"joint encrypt", "joint add", "joint decrypt"}


def check_jobs(extras):
    sys.path.append(str(ROOT))
    from benchmarks.workloads import JOBS, main

    jobs = [job for job in JOBS if extras or job.command not in PAILLIER]
    for job in jobs:
        job.prepare(".", 300)
        job.start_ledger()
        with redirect_stdout(None):
            assert main([*job.words, "--force"]) == 0, job.title
    return len(jobs)


def check_base():
    for heavy in ("torch", "pyspark", "pandas", "starlette", "gmpy2"):
        assert not util.find_spec(heavy), heavy
    for words in (
        "ui",
        "inspect postgresql:///db#t",
        "anonymize people.csv --spark local -o x.csv",
    ):
        command = [sys.executable, "-m", "reticent", *words.split()]
        assert "pip install" in subprocess.run(command, capture_output=True, text=True).stderr, (
            words
        )
    for package in metadata.distributions():
        about = package.metadata
        # A whole licence text may quote others that cover a bundled runtime.
        named = about.get("License-Expression") or about.get("License", "")[:80]
        classes = [line for line in about.get_all("Classifier", []) if line.startswith("License")]
        assert not RESTRICTIVE.search(" ".join([named, *classes])), package.name


def check_extras():
    command = [sys.executable, "-m", "reticent"]
    with subprocess.Popen([*command, "ui", "--no-browser"], stdout=subprocess.PIPE) as workbench:
        assert b"token=" in workbench.stdout.readline()
        workbench.terminate()
    for module in (
        "io.databases.postgres",
        "engine.spark.engine",
        "io.formats.statistical",
        "gateway.commands.serve",
    ):
        __import__(f"reticent.{module}")


def install(python, requirement, folder):
    subprocess.run(["uv", "venv", "-q", "--clear", "-p", python, folder], check=True)
    # PySpark is published as source alone, and is plain Python and Java.
    binary = ["--only-binary", ":all:", "--no-binary", "pyspark", "--no-binary", "reticent"]
    options = binary[:4] if requirement.endswith(".whl") else binary
    subprocess.run(["uv", "pip", "install", "-q", "-p", folder, *options, requirement], check=True)
    # With the same times, kernels compiled for one install serve the next.
    for path in folder.glob("lib/*/site-packages/reticent/**/*.py"):
        os.utime(path, (0, 0))


def try_everything(pythons, scratch):
    subprocess.run(["git", "clone", "-q", ROOT, scratch / "source"], check=True)
    subprocess.run(["uv", "build", "-q", "--wheel", "-o", scratch, scratch / "source"], check=True)
    sources = {"wheel": next(scratch.glob("*.whl")).as_uri(), "git URL": f"git+{ROOT.as_uri()}"}
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(scratch / "kernels")}
    for python in pythons:
        for kind, source in sources.items():
            for extras in ("", EXTRAS):
                install(python, f"reticent{extras} @ {source}", scratch / "environment")
                print(kind, extras or "alone", end=": ", flush=True)
                command = [scratch / "environment/bin/python", "-P", __file__, "--inside", extras]
                folder = tempfile.mkdtemp(dir=scratch)
                subprocess.run(command, cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    if sys.argv[1] == "--inside":
        count = check_jobs(sys.argv[2])
        check_extras() if sys.argv[2] else check_base()
        print(count, "jobs ran on Python", sys.version.split()[0])
    else:
        with tempfile.TemporaryDirectory() as temporary:
            try_everything(sys.argv[1:], Path(temporary))
