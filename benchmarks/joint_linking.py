"""Link by similar keys, as two whole `joint run` commands, beside anonlink's Bloom filters.

`fits` compares joint regressions with statsmodels' on the pooled rows.
"""

import csv
import json
import subprocess
import tempfile
from pathlib import Path

from harness import HERE, arguments, beside, peer_python, print_table
from joint import agree, run_command, together

import reticent

THREE = "given_name,surname,date_of_birth"
WORK = {
    "febrl": ("FEBRL4, names and birth date", THREE, []),
    "addresses": ("FEBRL4, with address and postcode", f"{THREE},address_1,postcode", []),
    "small": ("20,000 generated people a side", THREE, ["20000"]),
    "large": ("200,000 generated people a side", THREE, ["200000"]),
}


def peer(*words):
    command = [peer_python("joint_linking"), HERE / "joint_linking_peers.py", *words]
    return subprocess.check_output(command)


def ours(folder, fields):
    agreement = agree(folder, "intersect", "ab", on=fields, match="similar", own_rows=True)
    _, seconds = together([run_command(agreement, side, folder / f"{side}.csv") for side in "ab"])
    sides = []
    for side in "ab":
        with agreement.with_name(f"{side}.csv").open(newline="") as file:
            sides.append({row["link"]: row["who"] for row in csv.DictReader(file)})
    right = len(sides[0].items() & sides[1].items())
    return right, len(sides[0]) - right, seconds


def compared(work, fields, size):
    with tempfile.TemporaryDirectory() as scratch:
        files = Path(scratch)
        peer("write", files, *size)
        results = ours(files, fields), json.loads(peer("anonlink", files, fields))
    beside(f"Link {work}", results[0][2], "anonlink", results[1][2])
    return [work, *(f"{right:,} true, {false:,} false, {s:.1f} s" for right, false, s in results)]


def fits():
    tasks = {
        "linear": ("regress", {"target": "tsize"}),
        "logistic": ("regress", {"target": "cens", "family": "logistic"}),
        "cox": ("cox", {"time": "time", "event": "cens"}),
    }
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        pooled = json.loads(peer("fits", scratch))
        files = [Path(scratch, f"{name}.csv") for name in "abc"]
        for family, (task, options) in tasks.items():
            columns = "age,pnodes,progrec,horTh"
            facts = reticent.joint_local(
                task, *files, columns=columns, dealer=True, **options
            ).facts
            gaps = (
                max(abs(own / pooled[family][name][n] - 1) for name, own in facts[key].items())
                for n, key in enumerate(["coefficients", "standard_errors"])
            )
            rows.append([family, *(f"{gap:.0e}" for gap in gaps)])
    print_table(["Fit", "Coefficients differ by", "Standard errors differ by"], rows)


if __name__ == "__main__":
    chosen = arguments(__doc__, [*WORK, "fits"]).only
    if rows := [compared(*WORK[name]) for name in chosen if name in WORK]:
        print_table(["Work", "Reticent", "anonlink"], rows)
    if "fits" in chosen:
        fits()
