"""Generated tables with a known rule, and plain-Python readings of a release."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from reticent.privacy.cells import parse_cell

QUASI = ["age", "job", "born", "zip", "score", "noise"]


def people(size, seed=0):
    """The class is "yes" from age 47 up in two of the jobs, and is flipped for one row in ten."""
    rng = np.random.default_rng(seed)
    age, job = rng.integers(18, 80, size), rng.choice(list("abcde"), size)
    rule = (age >= 47) & np.isin(job, ["b", "d"])
    score = np.round(rng.normal(50 + 4 * rule, 10), 1).astype(str)
    return pa.table(
        {
            "age": age,
            "job": job,
            "born": (np.datetime64("2020-01-01") - age * 365 - rng.integers(0, 3000, size)).astype(
                str
            ),
            "zip": [f"0{a}{b}11" for a, b in zip(1 + rule, rng.integers(0, 3, size), strict=True)],
            "score": np.where(rng.random(size) < 0.03, "", score),
            "noise": rng.integers(0, 9, size),
            "ill": rng.choice(["flu", "cold", "gout"], size),
            "wish": rng.choice([0, 0, 0, 30], size),
            "guard": rng.choice(["", "", "", "0"], size),
            "class": np.where(rule ^ (rng.random(size) < 0.1), "yes", "no"),
        }
    )


def groups(table, quasi):
    """The rows of each set of cells."""
    found = defaultdict(list)
    columns = {column.name: column.texts() for column in table.columns}
    for n in range(len(table)):
        found[tuple(columns[q][n] for q in quasi)].append({c: v[n] for c, v in columns.items()})
    return found


def fits(release, raw, quasi):
    """For each released group and raw row, whether the row could be behind the group's cells."""
    cells = list(groups(release.data, quasi))
    found = np.ones((len(cells), len(raw)), bool)
    for n, own in enumerate(cells):
        for name, cell in zip(quasi, own, strict=True):
            meanings = release.manifest.labels.get(name)
            covers = (read := parse_cell(cell, meanings)).covers(raw[name])
            if read.others:
                texts = [text for text in release.data[name].values if text != "*"]
                named = [parse_cell(text, meanings).covers(raw[name]) for text in texts]
                covers |= ~np.any(named, axis=0) & ~raw[name].missing
            found[n] &= covers[raw[name].codes]
    return found
