"""Private mining: accuracy against epsilon beside diffprivlib, and the recall of itemsets."""

import gzip
import json
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import harness
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tomli_w

import reticent
from reticent.io.tables import read_table
from reticent.privacy.ledger import Ledger

EPSILONS, RUNS = (0.03, 0.1, 0.3, 1, 3), 10
TABLES = {
    "Adult": ("adult/adult-full.csv.gz", 32_561, {"fnlwgt"}),
    "Census KDD": ("census-kdd/census-kdd.csv.gz", 199_523, {"instance_weight"}),
}
_ASKED = count(1)


def policy_for(folder, rows, columns, person=False):
    """These data sets are public, so their bounds and categories may come from their rows."""
    pq.write_table(rows, folder / "rows.parquet")
    policy = {
        "format": "reticent-policy",
        "version": 1,
        "data": {"source": "rows.parquet", "person": person, "rows_per_person": 1},
        "budget": {"epsilon": np.inf},
        "columns": {name: {**column, "purposes": ["develop"]} for name, column in columns.items()},
        "analysts": {"analyst": {"recipient": "ours", "purposes": ["develop"], "epsilon": np.inf}},
    }
    (folder / "policy.toml").write_text(tomli_w.dumps(policy))
    Ledger.create(folder / "policy.ledger")
    return folder / "policy.toml"


def asked(function, policy, epsilon, **options):
    """A hair less epsilon each time, or the stored answer would come back."""
    epsilon *= 1 - 1e-9 * next(_ASKED)
    return function(policy, analyst="analyst", purpose="develop", epsilon=epsilon, **options)


def classify(data, name, epsilons, runs):
    """Rows of: model, whose, mean accuracy at each epsilon, and the median seconds of a fit."""
    path, split, unused = TABLES[name]
    table = read_table(data / "tables" / path)
    table = table.select([column for column in table.names if column not in unused])
    target, test = table.names[-1], table.take(np.arange(split, len(table)))
    declared = {
        c.name: {"categories": c.values}
        if c.kind == "text"
        else {"bounds": [float(np.nanmin(c.numbers)), float(np.nanmax(c.numbers))]}
        for c in table.columns
    }
    train = pa.table({c.name: c.cells()[:split] for c in table.columns})
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        policy = policy_for(Path(scratch), train, declared)
        for model in ("tree", "bayes"):
            scores, seconds = [], []
            for epsilon in np.repeat(epsilons, runs).tolist():
                started = time.perf_counter()
                learned = asked(reticent.query_learn, policy, epsilon, target=target, model=model)
                seconds.append(time.perf_counter() - started)
                found = reticent.predict(learned, test).data[target]
                scores.append(np.mean(np.array(found.texts()) == test[target].texts()))
            means = np.reshape(scores, (-1, runs)).mean(1)
            results.append([model, "Reticent", *means, np.median(seconds)])
        coded = [c.codes if c.kind == "text" else c.numbers for c in table.columns]
        np.save(Path(scratch) / "rows.npy", np.column_stack(coded))
        peer = [harness.peer_python("noise"), harness.HERE / "query_mining_peer.py"]
        words = [Path(scratch) / "rows.npy", split, runs, *epsilons]
        results += json.loads(subprocess.check_output([*peer, *map(str, words)]))
    return results, np.bincount(test[target].codes).max() / len(test)


def accuracy(data, name="Adult", runs=RUNS):
    results, guess = classify(data, name, EPSILONS, runs)
    rows = [
        [*row[:2], *(f"{score:.1%}" for score in row[2:-1]), f"{row[-1]:.2f}"] for row in results
    ]
    header = [f"{name} (a guess: {guess:.1%})", "", *(f"ε = {e}" for e in EPSILONS), "Seconds"]
    harness.print_table(header, rows)


def speed(data):
    results, _ = classify(data, "Adult", [1], 3)
    seconds = {(model, whose): taken for model, whose, _, taken in results}
    rows = []
    for ours, theirs in (("tree", "forest"), ("bayes", "bayes")):
        pair = seconds[ours, "Reticent"], seconds[theirs, "diffprivlib"]
        ratio = harness.beside(
            f"Private {ours} on Adult", pair[0], f"diffprivlib {theirs}", pair[1]
        )
        rows.append([ours, theirs, *(f"{taken:.3f}" for taken in pair), f"{ratio:.1f}"])
    harness.print_table(["Ours", "Theirs", "Reticent (s)", "diffprivlib (s)", "Ratio"], rows)


def recall(data, runs=2):
    rows, epsilons = [], (0.1, 0.3, 1, 3)
    for name in ("groceries.csv", "retail.dat", "BMS-WebView-1.dat", "mushroom.dat"):
        lines = (
            gzip.decompress((data / "baskets" / f"{name}.gz").read_bytes()).decode().splitlines()
        )
        baskets = [line.split("," if ".csv" in name else None) for line in lines]
        items = [f"i{item.strip()}" for basket in baskets for item in basket]
        who = np.repeat(np.arange(len(baskets)), list(map(len, baskets)))
        with tempfile.TemporaryDirectory() as scratch:
            declared = {"item": {"categories": sorted(set(items))}}
            policy = policy_for(
                Path(scratch), pa.table({"who": who, "item": items}), declared, "who"
            )

            def found(epsilon, top, policy=policy):
                facts = asked(reticent.query_itemsets, policy, epsilon, item="item", top=top).facts
                return {tuple(line["items"]) for line in facts["itemsets"]}

            for top in (20, 100):
                true = found(np.inf, top)
                shares = (sum(len(true & found(e, top)) for _ in range(runs)) for e in epsilons)
                cells = [f"{share / runs / top:.0%}" for share in shares]
                rows.append([name.split(".")[0], f"{len(baskets):,}", top, *cells])
    harness.print_table(["Baskets", "People", "Top", *(f"ε = {e}" for e in epsilons)], rows)


PARTS = {
    "speed": speed,
    "accuracy": accuracy,
    "census": lambda data: accuracy(data, "Census KDD", 1),
    "recall": recall,
}

if __name__ == "__main__":
    given = harness.arguments(__doc__, PARTS)
    for part in given.only:
        PARTS[part](given.data)
