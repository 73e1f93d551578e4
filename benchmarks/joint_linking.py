"""Link by similar keys, as two whole `joint run` commands, beside anonlink's Bloom filters."""

import csv
import json
import subprocess
import tempfile
from pathlib import Path

from harness import HERE, arguments, beside, peer_python, print_table
from joint import agree, run_command, together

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


if __name__ == "__main__":
    rows = [compared(*WORK[name]) for name in arguments(__doc__, WORK).only]
    print_table(["Work", "Reticent", "anonlink"], rows)
