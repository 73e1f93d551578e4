"""What holds for every command: bad files get a clear error, and no output holds a marker."""

import gzip
import os
import random
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from benchmarks.workloads import JOBS
from benchmarks.workloads.generated import MARKER
from reticent.catalog import AUDITORS, COMMANDS, load_command
from reticent.core.options import parameters
from tests.other_jobs import OTHER_JOBS

SIZE = 300
SEED = "8675309123"
#: These read no data, or wait for other parties. Their families test them.
APART = {f"joint {name}" for name in ("init", "keygen", "run", "answer")}
APART |= {f"query {name}" for name in ("describe", "budget", "token", "serve")}
EVERY_INPUT = [
    pytest.param(job, name, id=f"{job.title}: {name}")
    for job in [*JOBS, *OTHER_JOBS]
    for name in job.inputs
]
RELEASES = [job for job in [*JOBS, *OTHER_JOBS] if job.command in {*AUDITORS, "replay"}]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


@pytest.fixture
def start(cli, made, tmp_path, monkeypatch):
    """Puts a job's inputs in a folder whose name is a marker, with an empty temporary folder."""

    def copy(job):
        job.prepare(made, SIZE)
        monkeypatch.chdir(shutil.copytree(made, tmp_path / f"{MARKER}_folder"))
        job.start_ledger()
        (tmp_path / "temporary").mkdir()
        monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
        monkeypatch.setattr(tempfile, "tempdir", None)
        return files(tmp_path)

    return copy


def files(folder):
    return {path for path in folder.rglob("*") if path.is_file() or path.name.startswith(".")}


def content(path):
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def test_every_command_has_a_job():
    assert {job.command for job in JOBS} | APART == set(COMMANDS)


@pytest.mark.parametrize(("job", "name"), EVERY_INPUT)
def test_a_bad_file_gets_a_clear_error_and_leaves_nothing(cli, start, tmp_path, job, name):
    before = start(job)
    lines = Path(name).read_bytes().splitlines(keepends=True)
    forms = {
        "empty": b"",
        "binary": random.Random(0).randbytes(3000) + MARKER.encode(),
        "one line": lines[0],
        "two lines": b"".join(lines[:2]),
        "cut short": b"".join(lines)[: sum(map(len, lines)) * 2 // 3],
    }
    for form, data in forms.items():
        Path(name).write_bytes(data)
        done = cli(*job.words)
        assert MARKER.lower() not in done.err.lower(), form
        if done.code == 2:
            assert len(done.err.split("Error: ")[1].split()) > 4, form
            assert files(tmp_path) == before, form
        else:
            assert form not in ("empty", "binary") or done.code == 1, form
            for path in files(tmp_path) - before:
                path.unlink()


@pytest.mark.parametrize("job", RELEASES, ids=lambda job: job.title)
def test_nothing_shareable_holds_a_marker_a_path_or_the_seed(cli, start, tmp_path, job):
    before = start(job)
    assert job in OTHER_JOBS or any(MARKER.encode() in content(Path(name)) for name in job.inputs)
    words = [str(Path(word).resolve()) if word in job.inputs else word for word in job.words]
    seeded = any(parameter.name == "seed" for parameter in parameters(load_command(job.command)))
    done = cli(*words, "--report", "report.html", "--shareable", *["--seed", SEED] * seeded)
    assert done.code == 0
    written = files(tmp_path) - before
    assert len({path.relative_to(Path.cwd()).parts[0] for path in written}) == 3
    shown = {path.name: content(path).decode(errors="replace") for path in written}
    if job.passes_values:
        del shown[job.words[job.words.index("-o") + 1]]
    for name, text in {**shown, "progress": done.err}.items():
        assert MARKER.lower() not in text.lower(), name
        assert SEED not in text, name


def test_input_past_a_limit_is_refused_within_little_memory_and_time(tmp_path):
    script = Path(__file__).with_name("past_limits.py")
    environment = {**os.environ, "PYTHONPATH": str(script.parent.parent)}
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert done.stdout.count("ok |") > 3 * len(EVERY_INPUT)
