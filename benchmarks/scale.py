"""Out-of-core work on a generated registry: time and peak memory as the rows grow.

With no arguments, it compares in memory with out of core on a million rows. The other parts take
minutes, and keep their inputs (1 GB) in the folder that RETICENT_SCALE names, or a temporary one.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import RETICENT, arguments, print_table

FOLDER = Path(os.environ.get("RETICENT_SCALE", Path(tempfile.gettempdir()) / "reticent-scale"))
MILLION = 1_000_000
JOB = ["--k", "5", "--sensitive", "diagnosis"]

_MEASURE = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
facts = json.loads(subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, check=True).stdout)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
seconds = {"wall": time.perf_counter() - started, "cpu": used.ru_utime + used.ru_stime}
print(json.dumps({**facts, **seconds, "megabytes": used.ru_maxrss / 1024}))
"""


def registry(number, rows=MILLION):
    """One block of people: a key, five quasi-identifiers and a diagnosis."""
    rng = np.random.default_rng(number)

    def skewed(values, skew=1.0):
        weights = np.arange(1, len(values) + 1) ** -skew
        picks = rng.choice(len(values), rows, p=weights / weights.sum()).astype(np.int32)
        return pa.array(values).take(picks)

    zips = np.random.default_rng(0).choice(np.arange(1000, 9999), 1000, replace=False)
    return pa.table(
        {
            "patient_id": 10**9 + number * rows + rng.permutation(rows),
            "age": rng.triangular(18, 45, 91, rows).astype(np.int16),
            "sex": skewed(["F", "M"], 0),
            "zip": skewed([f"0{code}" for code in zips], 0.6),
            "marital_status": skewed(["married", "single", "divorced", "widowed", "separated"]),
            "occupation": skewed([f"job{n}" for n in range(14)]),
            "diagnosis": skewed(["flu", "asthma", "gout", "ulcer", "migraine", "diabetes"]),
        }
    )


def source(millions):
    path = FOLDER / f"registry{millions}.parquet"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        with pq.ParquetWriter(draft := path.with_suffix(".draft"), registry(0, 1).schema) as file:
            for number in range(millions):
                file.write_table(registry(number))
        draft.rename(path)
    return path


def run(*words):
    command = [*RETICENT, *map(str, words), "--json"]
    return json.loads(subprocess.check_output([sys.executable, "-c", _MEASURE, *command]))


def anonymize(millions, method, memory):
    output = FOLDER / f"{method}{millions}.parquet"
    options = ["--method", method, "--memory", memory, "-o", output, "--force"]
    return run("anonymize", source(millions), *JOB, *options)


def costs(facts):
    return f"{facts['wall']:.1f}", f"{facts['cpu']:.1f}", f"{facts['megabytes']:,.0f}"


def compare(cases):
    rows = []
    for millions, method, memory in cases:
        facts = anonymize(millions, method, memory)
        levels = " ".join(map(str, facts.get("levels", {}).values()))
        found = (
            f"{facts['loss']:.5f}",
            f"{facts['rows_suppressed']:,}",
            levels,
            facts.get("parts", ""),
        )
        rows.append((millions, method, memory, *costs(facts), *found))
    header = "Million rows", "Method", "--memory", "Seconds", "CPU seconds", "Peak MB"
    print_table((*header, "Loss", "Suppressed", "Levels", "Parts"), rows)


def others():
    release, noisy = FOLDER / "global10.parquet", FOLDER / "noisy10.parquet"
    if not release.exists():
        anonymize(10, "global", "4GB")
    columns = ["--columns", "age,sex", "--bounds", "age=18:90", "--categories", "sex=F,M"]
    jobs = {
        "audit": ["audit", release],
        "perturb": ["perturb", source(10), *columns, "--epsilon", "2", "-o", noisy, "--force"],
    }
    out = ["-o", FOLDER / "other10.parquet", "--force"]
    counted = ["--rows", "zip", "--cols", "occupation", "-o", FOLDER / "counts10.csv", "--force"]
    jobs |= {
        "synthesize": ["synthesize", source(10), "--epsilon", "1", *out],
        "tabulate": ["tabulate", source(10), *counted],
        "plain values": ["anonymize", source(10), *JOB, "--cells", "values", *out],
    }
    rows = [(name, *costs(run(*words, "--memory", "1GB"))) for name, words in jobs.items()]
    print_table(("10 million rows in 1 GB", "Seconds", "CPU seconds", "Peak MB"), rows)


PARTS = {
    "million": lambda: compare([(1, "global", "16GB"), (1, "global", "500MB")]),
    "global": lambda: compare(
        [(10, "global", "4GB"), (10, "global", "3.5GB"), (100, "global", "4GB")]
    ),
    "local": lambda: compare([(10, "local", "4GB"), (10, "local", "3.5GB"), (10, "local", "1GB")]),
    "others": others,
}

if __name__ == "__main__":
    for name in arguments(__doc__, PARTS).only:
        PARTS[name]()
