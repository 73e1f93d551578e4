"""The jobs that people wait for, beside the last release.

RETICENT_RELEASED names the ``src`` folder of a checkout of it.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pyarrow as pa
from harness import HERE, RETICENT, arguments, beside, print_table
from workloads import FILES
from workloads.generated import joined, write

PEER = "the last release"
MILLION = 1_000_000
PATIENTS = HERE.parent.resolve() / "examples" / "patients.csv"

#: Prints the seconds of reading a table, and then of deciding its columns' roles.
READ = """
import sys, time
try:
    from reticent.io.tables import read_table
    from reticent.privacy.roles import suggest_roles
except ImportError:
    from reticent.formats.tables import read_table
    from reticent.tables.roles import suggest_role
    suggest_roles = lambda table: list(map(suggest_role, table.columns))

started = time.perf_counter()
table = read_table(sys.argv[1])
read = time.perf_counter()
suggest_roles(table)
print(read - started, time.perf_counter() - read)
"""


def sides():
    """The environments that run this tree, and the release."""
    source = os.environ.get("RETICENT_RELEASED") or sys.exit("Set RETICENT_RELEASED.")
    return dict(os.environ), {**os.environ, "PYTHONPATH": source}


def anonymize(environment, table, options):
    """The whole command's seconds and CPU seconds, and its loss."""
    command = [
        *RETICENT,
        "anonymize",
        table,
        *options.split(),
        "-o",
        "out.csv",
        "--force",
        "--json",
    ]
    started, before = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    facts = json.loads(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return time.perf_counter() - started, used, facts["mean_cell_loss"]


def compare(job, table, options, target, environments=None):
    ours, theirs = (anonymize(each, table, options) for each in environments or sides())
    beside(job, ours[0], PEER, theirs[0], target)
    rows = [
        [who, f"{s:.2f}", f"{cpu:.2f}", f"{loss:.5f}"]
        for who, (s, cpu, loss) in [("Now", ours), ("Released", theirs)]
    ]
    print_table([job, "Seconds", "CPU seconds", "Mean cell loss"], rows)


def compiled():
    for environment in sides():
        anonymize(environment, PATIENTS, "--sensitive diagnosis")


def people(count):
    if not (path := Path(f"people{count}.csv")).exists():
        FILES["people.csv"](path, count)
    return path


def million():
    compiled()
    compare("`anonymize`: a million distinct rows", people(MILLION), "--sensitive diagnosis", 3.4)


def first_run():
    empty = [{**each, "NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=".")} for each in sides()]
    compare("The README's first command, compiling", PATIENTS, "--sensitive diagnosis", 2, empty)


def hard_table(count, **columns):
    rng = np.random.default_rng(0)
    known = {
        "age": rng.integers(18, 90, count),
        "sex": rng.choice(["F", "M"], count),
        "zip": rng.integers(10_000, 10_400, count),
    }
    write(pa.table(known | columns), path := Path("hard.csv"))
    return path


def shapes():
    compiled()
    rng, known = np.random.default_rng(1), "--quasi age,sex,zip"
    rare = np.where(rng.random(100_000) < 0.002, "yes", "no")
    anonymize(sides()[0], hard_table(2000, ill=rare[:2000]), f"{known} --sensitive ill")
    job = "`anonymize`: 100,000 rows, 0.2% of them yes"
    compare(job, hard_table(100_000, ill=rare), f"{known} --sensitive ill", 2)
    table = hard_table(40_000, code=joined("c", rng.integers(20_000, size=40_000), "z"))
    job = "`anonymize --t`: 40,000 rows, 17,000 sensitive values"
    compare(job, table, f"{known} --sensitive code --t 0.99", 2)
    table = hard_table(400_000, street=joined("s", rng.integers(200_000, size=400_000), "z"))
    compare("`anonymize`: 400,000 rows, 173,000 categories", table, f"{known},street", 2)


def reading():
    """Each in a fresh process, by turns."""
    rows = []
    for count in (1000, MILLION):
        command = [sys.executable, "-c", READ, people(count)]
        runs = [
            [subprocess.check_output(command, env=each).split() for each in sides()]
            for _ in range(5)
        ]
        (read, roles), (their_read, their_roles) = np.median(np.array(runs, float), axis=0)
        rows.append([f"{count:,}", *(f"{s:.3f}" for s in (read, their_read, roles, their_roles))])
    beside("Reading a million rows", read, PEER, their_read, 0.91)
    beside("Deciding the roles of their columns", roles, PEER, their_roles, 0.95)
    print_table(["Rows", "Reading s", "Released", "Roles s", "Released"], rows)
    compiled()
    runs = [[anonymize(e, PATIENTS, "--sensitive diagnosis")[0] for e in sides()] for _ in range(7)]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    beside("The README's first command, once compiled", ours, PEER, theirs, 0.95)
    print_table(["The README's first command, s", "Released"], [[f"{ours:.3f}", f"{theirs:.3f}"]])


PARTS = {part.__name__: part for part in (million, first_run, shapes, reading)}

if __name__ == "__main__":
    asked = arguments(__doc__, PARTS)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for part in asked.only:
            PARTS[part]()
