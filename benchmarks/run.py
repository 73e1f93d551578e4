"""Time every command and its Python function, run each peer, and rewrite docs/performance.md.

A peer that is absent is reported, and its rows stay as they were. The families' scripts say what
theirs need: ARX_JAR, RSCRIPT, MPYC_DEMOS, SPACY_MODEL, KDEGREE and RETICENT_POSTGRES.
"""

import argparse
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from harness import DATA, HERE, RETICENT, time_process
from workloads import JOBS

from reticent.cli.main import main

PAGE = HERE.parent / "docs" / "performance.md"
SMALL = 1000
#: Each script's parts that run beside a peer.
PEERS = {
    "anonymize": "command anjana search",
    "audit": "speed",
    "masks": "speed",
    "noise": "speed",
    "baskets": "pyfim mlxtend",
    "text": "speed",
    "graphs": "speed",
    "queries": "speed",
    "query_mining": "speed",
    "joint": "sums comparisons intersect million",
    "joint_mining": "id3 ridge paillier",
}


def seconds(figure):
    return f"{figure:.2f}" if figure >= 0.1 else f"{figure:.3f}"


def peer_rows(script, data):
    with tempfile.NamedTemporaryFile("r") as noted:
        command = [sys.executable, HERE / f"{script}.py", "--data", data, "--only"]
        environment = {**os.environ, "RETICENT_RATIOS": noted.name}
        if subprocess.run([*command, *PEERS[script].split()], env=environment).returncode:
            print(f"{script}.py failed, so some of its rows are not new.", file=sys.stderr)
        for job, ours, peer, theirs, target in map(json.loads, noted):
            ratio = theirs / ours
            shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.1f}"
            verdict = f"{target:g}" + " (missed)" * (ratio < target)
            yield [job, peer, seconds(ours), seconds(theirs), shown, verdict]


def in_process(job):
    """The seconds that the function and its saving take, once everything is loaded."""
    job.start_ledger()
    started = time.perf_counter()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        assert main([*job.words, "--force"]) == 0, errors.getvalue()
    return time.perf_counter() - started


def command_row(job, scratch):
    """Small, usual and tenfold inputs. The first run is untimed, since it may compile."""
    measured = []
    for size in (min(SMALL, job.usual // 10), job.usual, 10 * job.usual):
        (folder := scratch / str(size)).mkdir(exist_ok=True)
        job.prepare(folder, size)
        with chdir(folder):
            if not measured:
                in_process(job)
            job.start_ledger()
            took, megabytes = time_process([*RETICENT, *job.words, "--force"], runs=1)
            function = in_process(job)
        measured.append((took, function, megabytes))
    cells = [f"{seconds(a)} / {seconds(b)} / {c:,.0f}" for a, b, c in measured]
    growth = f"{measured[2][1] / measured[1][1]:.1f}"
    return [f"`{job.title}`", f"{job.usual:,}", *cells, growth]


def rewrite(heading, row):
    """Put a row in the table under a heading, in place of the one with its first two cells."""
    print(*row, sep=" | ", flush=True)
    page = PAGE.read_text("utf-8")
    table = re.search(rf"^## {heading}\n.*?\n((?:\|[^\n]*\n)+)", page, re.MULTILINE | re.DOTALL)
    lines = {tuple(line[2:].split(" | ")[:2]): line for line in table[1].splitlines()}
    lines[tuple(row[:2])] = "| " + " | ".join(row) + " |"
    text = "\n".join(lines.values()) + "\n"
    PAGE.write_text(page[: table.start(1)] + text + page[table.end(1) :], "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--peers", nargs="*", choices=list(PEERS), help="Only these scripts.")
    parser.add_argument("--commands", nargs="*", help="Only the jobs whose titles start so.")
    asked = parser.parse_args()
    everything = asked.peers is None and asked.commands is None
    if everything or asked.commands is not None:
        with tempfile.TemporaryDirectory() as scratch:
            for job in JOBS:
                if job.title.startswith(tuple(asked.commands or [""])):
                    rewrite("Every command", command_row(job, Path(scratch)))
    if everything or asked.peers is not None:
        for script in asked.peers or PEERS:
            for row in peer_rows(script, asked.data.resolve()):
                rewrite("Beside the peers", row)
