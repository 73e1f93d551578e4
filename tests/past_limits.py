"""Gives every command input past its limits, in one process with capped memory and CPU time."""

import gzip
import io
import os
import resource
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from benchmarks.workloads import JOBS
from reticent.cli.main import main
from tests.other_jobs import OTHER_JOBS

MEMORY = 3 << 30
SECONDS = 10


def huge(path, clean):
    """Past every limit of size, and sparse, so that it takes no disk."""
    path.write_bytes(clean)
    os.truncate(path, 5 << 30)


def wide(path, _clean):
    path.write_text(",".join(f"c{n}" for n in range(50_000)) + "\n" + "1," * 49_999 + "1\n")


def deep(path, _clean):
    path.write_text("a = " * (path.suffix == ".toml") + "[" * 200_000)


def packed(path, clean):
    path.write_bytes(gzip.compress(clean) + _BOMB * 500)


_BOMB = gzip.compress(b"1" * (10 << 20))


def attempt(job, name, form):
    clean, errors = Path(name).read_bytes(), io.StringIO()
    job.start_ledger()
    form(Path(name), clean)
    started = time.process_time()
    with redirect_stdout(None), redirect_stderr(errors):
        code = main([*job.words, "--force"])
    Path(name).write_bytes(clean)
    seconds, message = time.process_time() - started, errors.getvalue().rpartition("Error: ")[2]
    failed = seconds > SECONDS or "of its own" in message or "Out of memory" in message
    print(
        "FAILED" if failed else "ok",
        job.title,
        name,
        form.__name__,
        code,
        f"{seconds:.1f}",
        message.strip()[-150:],
        sep=" | ",
    )
    return failed or (code == 0 and form in (huge, packed))


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (600, 600))
    jobs = [*JOBS, *OTHER_JOBS]
    for job in jobs:
        job.prepare(".", 300)
    cases = [
        (job, name, form)
        for job in jobs
        for name in job.inputs
        for form in (huge, wide, deep, packed)
        # A release may be of any size, and its checksum comes first. So may a database.
        if form is not huge or not (Path(f"{name}.release.json").exists() or name.endswith(".db"))
    ]
    sys.exit(sum(attempt(*case) for case in cases))
