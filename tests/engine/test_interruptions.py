"""A full disk, Ctrl-C or a kill leaves no partial release, and the old one as it was."""

import os
import signal
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reticent.core.errors import InputError, UsageError
from reticent.core.scratch import private_folder, sweep
from reticent.engine.local import LocalEngine
from reticent.engine.memory import Memory
from tests.engine.large_tables import TINY, people

# The real command line, which at one moment of its work has something done to it.
RUN = """
import os, resource, signal, sys
from reticent.cli.main import main
from reticent.io.formats import delimited
from reticent.engine import duck
from reticent.engine.memory import Memory

moment, fault, *words = sys.argv[1:]
module, name = (delimited, "write") if moment == "write" else (duck, "_connect")
original = getattr(module, name)

def harmed(*arguments, **options):
    result = original(*arguments, **options)
    if fault == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    else:
        os.kill(os.getpid(), getattr(signal, fault))
    return result

setattr(module, name, harmed)
Memory.rows_in_part, Memory.batch_bytes = lambda *_: 1000, 100_000
sys.exit(main(words))
"""
WORDS = ["anonymize", "in.parquet", "--quasi", "age,sex", "--method", "global", "-o", "out/r.csv"]


def contents(folder):
    return {str(path): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("moment", "fault", "code", "words"),
    [
        ("write", "full", 2, "Cannot write out/r.csv"),
        ("group", "full", 2, "Cannot keep working files"),
        ("group", "SIGTERM", 130, "Stopped"),
        ("write", "SIGKILL", -signal.SIGKILL, ""),
        ("group", "SIGKILL", -signal.SIGKILL, ""),
    ],
)
def test_the_old_release_survives(cli, tmp_path, monkeypatch, moment, fault, code, words):
    pq.write_table(people(), "in.parquet")
    (out := tmp_path / "out").mkdir()
    (spills := tmp_path / "spills").mkdir()
    assert cli(*WORDS).code == 0
    old = contents(out)
    command = [sys.executable, "-c", RUN, moment, fault, *WORDS, "--memory", TINY, "--force"]
    run = subprocess.run(
        command, env={**os.environ, "TMPDIR": str(spills)}, capture_output=True, text=True
    )
    assert (run.returncode, words in run.stderr) == (code, True), run.stderr
    assert old.items() <= contents(out).items()
    left = [path for path in (*out.iterdir(), *spills.iterdir()) if str(path) not in old]
    assert len(left) == (fault == "SIGKILL")
    if left:
        assert left[0].name.startswith(".") and left[0].stat().st_mode & 0o077 == 0
        monkeypatch.setattr("tempfile.tempdir", str(spills))
        assert cli(*WORDS, "--memory", TINY, "--force").code == 0
        assert not left[0].exists() and contents(out).keys() == old.keys()


def test_a_live_folder_is_not_swept(tmp_path):
    with private_folder(tmp_path) as folder:
        sweep(tmp_path)
        assert folder.is_dir()
    assert not any(tmp_path.iterdir())


def test_a_steps_error_passes_through_duckdb(monkeypatch):
    monkeypatch.setattr(Memory, "batch_bytes", 1)
    batch = pa.table({"c0": [1, 2]})

    def fail(batch, number):
        if number:
            raise InputError("ours")
        return batch

    rows = LocalEngine(Memory.parse("1GB")).load([batch, batch], batch.schema)
    with pytest.raises(InputError, match="ours"):
        rows.map(fail, batch.schema).count(["c0"])


def test_duckdbs_own_errors_quote_nothing(monkeypatch):
    monkeypatch.setattr(Memory, "spare", 2 << 20)
    batch = pa.table({"c0": pa.array([f"secret{n}" for n in range(50_000)], pa.large_string())})
    with pytest.raises(UsageError, match=r"^Grouping the rows needs more than 1 GB\. Raise"):
        LocalEngine(Memory.parse("1GB")).load([batch], batch.schema).count(["c0"])
