"""What every benchmark shares: timing, peak memory, peers' environments, and the results table."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
DATA = HERE.parent.parent / "shared" / "data"
RETICENT = [sys.executable, "-m", "reticent"]

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_maxrss / 1024, used.ru_utime + used.ru_stime, code)
"""


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float
    code: float


def arguments(description, parts):
    """The data folder, and which of the named parts to run."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    return parser.parse_args()


def time_call(call, runs=3):
    """The median seconds after one warm-up call, and the last result."""
    result, seconds = call(), []
    for _ in range(runs):
        started = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), result


def measure_process(command, **environment):
    """One run, which may fail."""
    words = [sys.executable, "-c", _MEASURE, *map(str, command)]
    line = subprocess.check_output(words, env={**os.environ, **environment})
    return Measured(*map(float, line.split()))


def time_process(command, runs=3, codes=(0,)):
    """A whole process's median seconds and peak megabytes. Other exit ``codes`` are failures."""
    measured = [measure_process(command) for _ in range(runs)]
    if any(each.code not in codes for each in measured):
        raise subprocess.CalledProcessError(int(measured[0].code), command)
    return tuple(statistics.median(figures) for figures in zip(*measured, strict=True))[:2]


def peer_python(name):
    """The interpreter of an environment that holds peers/NAME.txt, made on first use."""
    folder = Path(os.environ.get("RETICENT_PEERS", tempfile.gettempdir())) / f"reticent-peer-{name}"
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run(["uv", "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
        requirements = HERE / "peers" / f"{name}.txt"
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", python]
        subprocess.run([*install, "-r", requirements], check=True)
        ready.touch()
    return python


def beside(job, ours, peer, theirs, target=2):
    """Note one job's seconds beside a peer's for ``run.py``'s table, and return the ratio."""
    if path := os.environ.get("RETICENT_RATIOS"):
        with Path(path).open("a") as file:
            print(json.dumps([job, ours, peer, theirs, target]), file=file)
    return theirs / ours


def print_table(header, rows):
    print()
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)
