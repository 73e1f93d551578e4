"""Baskets: mining against mlxtend and pyfim, scale, hiding, error bars, and anonymity."""

import gzip
import json
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from harness import (
    HERE,
    RETICENT,
    arguments,
    beside,
    peer_python,
    print_table,
    time_call,
    time_process,
)

import reticent


def read_lists(path):
    with gzip.open(path, "rt") as file:
        return [line.strip().split("," if ".csv" in path.name else None) for line in file]


def cases(folder, name):
    return json.loads((folder / name).read_text())["cases"]


def peer_seconds(peer, path, least):
    command = [peer_python("baskets"), HERE / "baskets_peers.py", peer, path, str(least)]
    return json.loads(subprocess.check_output(command))


def cpu_call(call, runs):
    """Like ``time_call`` in CPU seconds, for a comparison too long to have the machine alone."""
    seconds = []
    for _ in range(runs + 1):
        started = time.process_time()
        result = call()
        seconds.append(time.process_time() - started)
    return statistics.median(seconds[1:]), result


def mine(folder, peer, timer):
    """Both start from the same Python lists."""
    rows, ratios, measured = [], [], []
    for case in cases(folder, "itemset_counts.json"):
        path, least = folder / case["file"], case["min_support"]
        lists = read_lists(path)
        run = partial(reticent.baskets_mine, lists, support=least)
        ours, found = timer(run, 5)
        spelled, _ = timer(lambda run=run: run().table, 5)
        assert len(found) == case["itemsets"]
        theirs = peer_seconds(peer, path, least)
        measured.append([ours, spelled, theirs])
        ratios.append([theirs / ours, theirs / spelled])
        times = [f"{1000 * seconds:,.1f}" for seconds in (ours, spelled, theirs)]
        rows.append([path.name, least, len(found), *times, *(f"{r:.1f}" for r in ratios[-1])])
    means = [f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)]
    ours, spelled, theirs = map(statistics.geometric_mean, zip(*measured, strict=True))
    target = 1.5 if peer == "pyfim" else 10
    beside(f"`baskets_mine`, geometric mean of {len(rows)} cases", ours, peer, theirs, target)
    beside("The same, also sorted and spelled as a table", spelled, peer, theirs, target)
    header = ["Data", "Count", "Itemsets", "ms", "ms with table", f"{peer} ms", "Ratio"]
    print_table([*header, "With table"], [*rows, ["Geometric mean", *[""] * 5, *means]])


def scale(folder):
    """Retail's baskets, drawn at random with replacement."""
    lines = np.array(gzip.decompress((folder / "retail.dat.gz").read_bytes()).splitlines(True), "O")
    rows, rng = [], np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        path, out = Path(scratch) / "baskets.txt", Path(scratch) / "out.csv"
        for count in (100_000, 1_000_000, 10_000_000):
            with path.open("wb") as file:
                for _ in range(count // 100_000):
                    file.write(b"".join(rng.choice(lines, 100_000)))
            command = [*RETICENT, "baskets", "mine", path, "--support", "0.1%", "-o", out]
            seconds, megabytes = time_process([*command, "--force"], runs=1)
            rows.append([f"{count:,}", f"{seconds:.1f}", f"{megabytes:,.0f}"])
    print_table(["Baskets", "Seconds", "Peak MB"], rows)


def hidings(folder, seeds, **options):
    for case in cases(folder, "sensitive.json"):
        settings = {"secrets": case["sensitive"], "support": case["min_support"], **options}
        releases, seconds = [], []
        for seed in range(seeds):
            started = time.perf_counter()
            releases.append(reticent.baskets_hide(folder / case["file"], seed=seed, **settings))
            seconds.append(time.perf_counter() - started)
        assert not any(r.facts["hiding_failure"] + r.facts["artificial_patterns"] for r in releases)
        yield case["file"], releases, statistics.median(seconds)


def hide(folder, margin):
    rows = []
    for name, releases, seconds in hidings(folder, 5, margin=margin):
        costs = [release.facts["misses_cost"] for release in releases]
        attacks = [release.audit(original=None).facts["attacks"] for release in releases]
        rates = [
            f"{statistics.mean(found[attack][figure] for found in attacks):.1%}"
            for attack, figure in [
                ("Just under the line", "success"),
                ("Highest lift", "success"),
                ("Highest lift", "baseline"),
            ]
        ]
        spread = f"{statistics.median(costs):.2%} ({min(costs):.2%} to {max(costs):.2%})"
        rows.append([name, margin, spread, f"{seconds:.1f}", *rates])
    header = ["Data", "Margin", "Misses cost", "Seconds", "Named by nearness", "By lift"]
    print_table([*header, "By chance"], rows)


def classics(folder):
    rows = []
    for method in ("sanit", "iga", "micf", "sensitivity"):
        runs = list(hidings(folder, 1, margin=0, method=method))
        rows.append([method, *(f"{done[0].facts['misses_cost']:.2%}" for _, done, _ in runs)])
    print_table(["Method", *(name for name, _, _ in runs)], rows)


def randomize(folder):
    """Groceries, over its 30 best sellers. Bars are checked on every item and frequent pair."""
    lists = read_lists(folder / "groceries.csv.gz")
    items = {
        item for item, _ in Counter(item for basket in lists for item in basket).most_common(30)
    }
    lists = [sorted(items.intersection(basket))[:6] for basket in lists] * 10
    rows = []
    for method, epsilon in [(m, e) for m in ("select-a-size", "mask") for e in (2, 5, 10)]:
        options = {"items": items, "length": 6, "epsilon": epsilon, "method": method}
        audits = [reticent.baskets_randomize(lists, **options, seed=s).audit() for s in range(20)]
        means = (statistics.mean(a.facts[name] for a in audits) for name in ("covered", "found"))
        rows.append([method, epsilon, *(f"{mean:.1%}" for mean in means)])
    print_table(["Method", "ε", "Inside the 95% bars", "Frequent at 1%, found again"], rows)


def anonymize(folder):
    rows = []
    for name in ("groceries.csv.gz", "BMS-WebView-1.dat.gz", "retail.dat.gz"):
        for m in (2, 3):
            started = time.process_time()
            release = reticent.baskets_anonymize(folder / name, k=5, m=m, seed=0)
            seconds = time.process_time() - started
            counts = Counter(
                part
                for basket in release.table
                for size in range(1, m + 1)
                for part in combinations(basket, size)
            )
            removed = f"{release.facts['suppressed']:.1%}"
            rows.append([name, m, min(counts.values()), removed, f"{seconds:.1f}"])
    print_table(["Data", "m", "k by enumeration", "Items removed", "CPU seconds"], rows)


PARTS = {
    "pyfim": lambda folder: mine(folder, "pyfim", time_call),
    "mlxtend": lambda folder: mine(folder, "mlxtend", cpu_call),
    "scale": scale,
    "hide": lambda folder: hide(folder, "0"),
    "margin": lambda folder: hide(folder, "10%"),
    "classics": classics,
    "randomize": randomize,
    "anonymize": anonymize,
}

if __name__ == "__main__":
    given = arguments(__doc__, PARTS)
    for part in given.only:
        PARTS[part](given.data / "baskets")
