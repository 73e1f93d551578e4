"""Error, accuracy, CPU time and memory of ``synthesize`` on public tables, beside MST and AIM."""

import json
import resource
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from harness import HERE, RETICENT, arguments, beside, peer_python, print_table, time_process
from sklearn.ensemble import HistGradientBoostingClassifier

TRIPLES = 300
#: Census columns of numbers, which get 32 equal bins as Adult's do.
CENSUS_NUMBERS = "age wage_per_hour capital_gains capital_losses dividends_from_stocks"
CENSUS_NUMBERS += " instance_weight weeks_worked_in_year"


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def load(data, name):
    """The rows, their public domain, and held-out rows if there are any."""
    tables = data / "tables"
    if name == "census-kdd":
        rows = read(tables / "census-kdd" / "census-kdd.csv.gz")
        domain = {column: {"values": sorted(set(rows[column]))} for column in rows}
        for column in CENSUS_NUMBERS.split():
            top = rows[column].astype(float).max() + 1
            domain[column] = {"edges": np.linspace(0, top, 33).tolist()}
        return rows, domain, None
    domain = json.loads((tables / name / "domain.json").read_text())["columns"]
    if name == "acs":
        return read(tables / "acs" / "national2019.csv.gz")[list(domain)], domain, None
    rows = read(tables / "adult" / "adult-full.csv.gz")
    return rows[::2], domain, rows[1::2]


def declared(domain):
    """The categories, and only the ends of the bins."""
    return {
        "categories": {name: own["values"] for name, own in domain.items() if "values" in own},
        "bounds": {
            name: [int(own["edges"][0]), int(np.ceil(own["edges"][-1])) - 1]
            for name, own in domain.items()
            if "edges" in own
        },
    }


def coded(rows, domain):
    """A row for each column. What is outside the domain gets a cell that no real row has."""
    columns = []
    for name, own in domain.items():
        words = own.get("values") or own.get("missing", [])
        codes = pd.Index(words).get_indexer(rows[name]) + 1
        if "edges" in own:
            numbers = pd.to_numeric(rows[name], errors="coerce").to_numpy(float)
            bins = len(words) + 1 + np.digitize(numbers, own["edges"])
            codes = np.where(np.isnan(numbers), codes, bins)
        columns.append(codes)
    return np.array(columns)


def three_way_error(real, drawn):
    triples = list(combinations(range(len(real)), 3))
    if len(real) > 30:
        triples = [triples[n] for n in np.random.default_rng(0).permutation(len(triples))[:TRIPLES]]
    sizes = np.maximum(real.max(axis=1), drawn.max(axis=1)) + 1
    errors = []
    for triple in map(list, triples):
        one, other = (
            np.bincount(np.ravel_multi_index(t[triple], sizes[triple]), None, sizes[triple].prod())
            / t.shape[1]
            for t in (real, drawn)
        )
        errors.append(np.abs(one - other).sum() / 2)
    return np.mean(errors)


def accuracy(drawn, tested, domain):
    """Gradient boosting for the last column."""
    listed = ["values" in own for own in domain.values()][:-1]
    model = HistGradientBoostingClassifier(categorical_features=listed, random_state=0)
    return model.fit(drawn[:-1].T, drawn[-1]).score(tested[:-1].T, tested[-1])


def timed(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _, megabytes = time_process(command, runs=1)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, megabytes


def ours(rows, domain, epsilon, folder):
    rows.to_csv(folder / "real.csv", index=False)
    public = declared(domain)
    entries = {name: {kind: own} for kind, each in public.items() for name, own in each.items()}
    lines = ['format = "reticent-codebook"', "version = 1", "person = 'none'", "[columns]"]
    for name, entry in entries.items():
        ((kind, own),) = entry.items()
        lines.append(f"{json.dumps(name)} = {{ {kind} = {json.dumps(own)} }}")
    (folder / "codebook.toml").write_text("\n".join(lines))
    command = ["synthesize", folder / "real.csv", "--codebook", folder / "codebook.toml"]
    cost = timed([*RETICENT, *command, "--epsilon", epsilon, "-o", folder / "out.csv", "--force"])
    return coded(read(folder / "out.csv"), domain), cost


def peer(method):
    """It gets the very bins that are scored."""

    def run(rows, domain, epsilon, folder):
        np.save(folder / "real.npy", coded(rows, domain))
        script = HERE / "synthesis_peer.py"
        cost = timed([peer_python("synthesis"), script, method, epsilon, folder])
        return np.load(folder / "drawn.npy"), cost

    return run


METHODS = {"Reticent": ours, "MST": peer("mst"), "AIM": peer("aim")}


def compare(data, name, epsilon, runs):
    rows, domain, held = load(data, name)
    results, seconds = [], {}
    for method, times in runs.items():
        figures = []
        for _ in range(times):
            with tempfile.TemporaryDirectory() as folder:
                drawn, cost = METHODS[method](rows, domain, epsilon, Path(folder))
            right = np.nan if held is None else accuracy(drawn, coded(held, domain), domain)
            figures.append([three_way_error(coded(rows, domain), drawn), right, *cost])
        error, right, seconds[method], megabytes = np.mean(figures, axis=0)
        shown = f"{error:.4f}", f"{right:.2%}", f"{seconds[method]:.1f}", f"{megabytes:.0f}"
        results.append([name, epsilon, method, times, *shown])
    for method in list(runs)[1:]:
        beside(
            f"Synthesis of {name}, epsilon {epsilon}", seconds["Reticent"], method, seconds[method]
        )
    header = ["Table", "Epsilon", "Method", "Runs", "3-way error", "Accuracy", "CPU s", "MB"]
    print_table(header, results)


PARTS = {
    "adult": [("adult", 1, {"Reticent": 5})],
    "acs": [("acs", 1, {"Reticent": 3})],
    "census": [("census-kdd", 1, {"Reticent": 1})],
    "mst": [("adult", epsilon, {"Reticent": 1, "MST": 1}) for epsilon in (0.2, 1, 10)],
    "aim": [("adult", 1, {"Reticent": 1, "AIM": 1})],
}

if __name__ == "__main__":
    options = arguments(__doc__, PARTS)
    for part in options.only:
        for case in PARTS[part]:
            compare(options.data, *case)
